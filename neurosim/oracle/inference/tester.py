"""Tests models on all recordings of a program, within a work budget."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile

import numpy as np

from neurosim.oracle.inference.evaluation import (
    EVALUATION_ERRORS,
    BoundedEvaluator,
    ModelEvaluator,
    QuantityKey,
    RoundingBound,
)
from neurosim.oracle.inference.model import EquationModel
from neurosim.oracle.inference.recording import Conventions, LayerData, ReplyRecording
from neurosim.oracle.inference.trees import NEURON_EQUATIONS, Array

STAGED_FEATURES = {"batch", "momentum", "decay", "beta"}
SHARED_QUANTITIES = (*NEURON_EQUATIONS, "G")  # in the order of computation
UNEXPLAINED_FRACTION = 5e-4  # of the baseline's error, since a fault can widen the bounds
WORK_BUDGET = 420_000  # tree nodes evaluated on a small layer: about two seconds
SMALL_LAYER = 3000  # weights × samples at which arithmetic and dispatch cost are equal
EVALUATION_SETUP_WORK = 8


class WorkBudgetError(Exception):
    """The search has exhausted WORK_BUDGET."""


class ModelTester:
    """The recordings, and the work budget for evaluating models on them.

    For speed, models are tested with tolerances that are derived from the correct equations.
    Only `is_within_bounds` computes a model's own error bounds.
    """

    def __init__(
        self, baseline: EquationModel, alternatives: list[Conventions], rounding: RoundingBound
    ) -> None:
        """`baseline` has no edits. `alternatives` are other sets of the allowed conventions."""
        self.baseline, self.alternatives, self.rounding = baseline, alternatives, rounding
        self.tolerances: dict[LayerData, Array] = {}
        self.layers: list[LayerData] = []  # in ascending complexity, to isolate faults
        self._test_order: list[LayerData] = []  # the layer that last refuted a model is first
        # At index k: the baseline's values of the first k of SHARED_QUANTITIES.
        self.shared_values: list[dict[QuantityKey, Array]] = [
            {} for _ in range(len(SHARED_QUANTITIES) + 1)
        ]
        self.remaining_work = float(WORK_BUDGET)

    def add_recording(self, recording: ReplyRecording) -> None:
        evaluator = BoundedEvaluator(self.baseline, self.rounding)
        for layer in recording.layers:
            errors, bound = evaluator.compare_parameters(layer)
            max_errors = np.abs(errors).max(axis=(1, 2, 3, 4), keepdims=True)
            self.tolerances[layer] = bound + np.median(bound) + UNEXPLAINED_FRACTION * max_errors
        for (name, layer), (value, _) in evaluator.values.items():
            if name in SHARED_QUANTITIES and name not in layer.data:
                for values in self.shared_values[SHARED_QUANTITIES.index(name) + 1 :]:
                    values[name, layer] = value
        self.layers = sorted(self.tolerances, key=_rank_layer)
        self._test_order = recording.layers + self._test_order

    def compute_errors(self, evaluator: ModelEvaluator, layer: LayerData) -> Array:
        """Return the errors of `layer` divided by its tolerances, or NaN if undefined."""
        tolerance, initial_node_count = self.tolerances[layer], evaluator.node_count
        try:
            errors: Array = (
                layer.observed_parameters.value - evaluator.predict_parameters(layer)
            ) / tolerance
        except EVALUATION_ERRORS:
            errors = tolerance * np.nan
        work = EVALUATION_SETUP_WORK + evaluator.node_count - initial_node_count
        self.remaining_work -= work * (1 + errors.size * layer.recording.batch_size / SMALL_LAYER)
        if self.remaining_work < 0:
            raise WorkBudgetError
        return errors if errors.shape == tolerance.shape else tolerance * np.nan

    def _create_evaluator(self, model: EquationModel) -> ModelEvaluator:
        """Return an evaluator of `model` with the unedited SHARED_QUANTITIES precomputed."""
        edited_names = {name for edit in model.edits for name in edit.names}
        if model.conventions != self.baseline.conventions:
            edited_names |= {"φ′"}
        index = sum(1 for _ in takewhile(lambda name: name not in edited_names, SHARED_QUANTITIES))
        if index < 2:  # net depends on the previous layer's o
            return ModelEvaluator(model)
        return ModelEvaluator(model, self.shared_values[index].copy())

    def find_failures(self, model: EquationModel) -> list[LayerData]:
        evaluator = self._create_evaluator(model)
        return [layer for layer in self.layers if not self._fits_layer(evaluator, layer)]

    def find_mispredicted_layers(
        self, model: EquationModel, known_failures: Collection[LayerData] = ()
    ) -> list[LayerData] | None:
        """Return the layers that `model` mispredicts; None if any is not in `known_failures`."""
        evaluator, failures = self._create_evaluator(model), []
        for index, layer in enumerate(self._test_order):
            if not self._fits_layer(evaluator, layer):
                if layer not in known_failures:
                    self._test_order.insert(0, self._test_order.pop(index))
                    return None
                failures.append(layer)
        return failures

    def is_predicted(self, model: EquationModel) -> bool:
        return self.find_mispredicted_layers(model) is not None

    @contextmanager
    def limit_work(self, fraction: float) -> Iterator[None]:
        """Abort the `with` block once `fraction` of `remaining_work` is consumed."""
        reserved_work = (1 - fraction) * self.remaining_work
        self.remaining_work -= reserved_work
        with suppress(WorkBudgetError):
            yield
        self.remaining_work += reserved_work

    def _fits_layer(self, evaluator: ModelEvaluator, layer: LayerData) -> bool:
        return is_within_tolerance(self.compute_errors(evaluator, layer))

    def is_within_bounds(self, model: EquationModel) -> bool:
        """Return whether `model` predicts every recording within its own error bounds."""
        evaluator = BoundedEvaluator(model, self.rounding)
        try:
            differences = map(evaluator.compare_parameters, self.layers)
            return all((np.abs(error) <= bound).all() for error, bound in differences)
        except EVALUATION_ERRORS:
            return False


def is_within_tolerance(errors: Array) -> bool:
    return bool(np.abs(errors).max() <= 1)


def get_stage(layer: LayerData) -> tuple[object, ...]:
    """Return a key that is equal for layers that expose the same faults."""
    probe = layer.recording.probe
    features = probe.features & STAGED_FEATURES
    return probe.stress, features, layer.depth, layer.is_bias, *probe.activations


def _rank_layer(layer: LayerData) -> tuple[int, ...]:
    probe = layer.recording.probe
    feature_count = len(probe.features & STAGED_FEATURES)
    return (
        bool(probe.stress),
        feature_count,
        layer.depth,
        layer.is_bias,
        -layer.observed_parameters.value.size,
    )
