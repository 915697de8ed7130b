"""Random versions of a scenario with one-decimal values, in which common faults are detectable."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurosim.core.aggregations import MAX
from neurosim.core.arithmetic import to_float
from neurosim.core.events import Event, generate_forward_events, generate_update_events
from neurosim.core.parameters import Edge
from neurosim.core.quantities import Quantity
from neurosim.core.scheduler import Sample, Scheduler
from neurosim.errors import InputError
from neurosim.teaching.exercises.sampling import ExerciseVersion, VersionSampler
from neurosim.teaching.marking.solution.answer_key import is_update_result
from neurosim.teaching.marking.solution.calculation import check_weight_steps
from neurosim.teaching.marking.solution.derived_events import DerivedEventInserter
from neurosim.training.run import Run
from neurosim.variants import CATALOGUE, create_scheduler, list_applicable_forms

COMMON_FAULTS = [name for name, variant in CATALOGUE.items() if variant.kind == "fault"]
COMMON_FAULTS += ["factor-2", "mean-over-outputs", "batch-mean", "cross-entropy"]
DECIMAL_CHOICES = range(4, 9)  # the smallest sufficient value becomes `exercise.decimals`
MIN_FAULT_UNITS = 4  # in the last decimal: a fault's effect must exceed that of rounding
MIN_STEP_UNITS = 10  # in the last decimal: a weight's change must have two digits
MAX_STEP, MAX_GRADIENT = 3, 30
MIN_OPTIMIZER_EFFECT = 1e-4  # Adam cancels a factor on its step, except for a residual due to ε
PILOT_VERSION_COUNT = 60  # versions sampled to select `faults` and `decimals`
MAX_ATTEMPT_COUNT = 3000  # for one version
MAX_WEIGHT_STEPS = 150


class VersionMetrics(NamedTuple):
    """The computed values of a version that `_is_valid` checks."""

    results: list[float]  # the required values; by default the final weights and gradients
    steps: NDArray[np.float64]  # the magnitude of each ΔW
    gradients: NDArray[np.float64]  # the magnitude of each required gradient
    margins: list[float]  # of each max neuron, for each sample
    has_hidden_delta: bool  # False if δ is 0 in every hidden neuron, as when each ReLU is inactive


def requires_update(required: frozenset[Quantity]) -> bool:
    """Whether `required` includes an update's result. An empty `required` includes each W."""
    return not required or any(map(is_update_result, required))


class VersionGenerator:
    """An infinite iterable of distinct versions, determined by `seed`."""

    def __init__(
        self, run: Run, update_count: int, seed: int, required: frozenset[Quantity] = frozenset()
    ) -> None:
        """Select the faults and decimals. A non-empty `required` limits the values compared."""
        check_weight_steps(run, update_count, MAX_WEIGHT_STEPS, "fewer updates")
        self.run, self.required = run, required
        self._sample_version = VersionSampler(run, update_count, seed).sample_version
        pilot_versions = [self._sample_version() for _ in range(PILOT_VERSION_COUNT)]
        self.faults = self._select_faults(pilot_versions[: PILOT_VERSION_COUNT // 4])
        if requires_update(required) and not (self.faults or run.rule.is_gradient_only):
            raise InputError("every ΔW is 0; expected training.rate > 0 and an unfrozen edge")
        self._test_order = list(self.faults)
        choices = (n for n in DECIMAL_CHOICES if self._has_two_valid_versions(pilot_versions, n))
        self.decimals = next(choices, DECIMAL_CHOICES[-1])

    def _select_faults(self, versions: list[ExerciseVersion]) -> list[str]:
        """Return the common faults that have an effect in at least one of `versions`."""
        baselines = [(version, self._compute_metrics(version)) for version in versions]
        active_baselines = [
            (version, metrics) for version, metrics in baselines if metrics.has_hidden_delta
        ]
        min_effect = MIN_OPTIMIZER_EFFECT if self.run.rule.optimizer.sums_gradient else 1e-12
        applicable_forms = list_applicable_forms(self.run.network, self.run.rule)
        return [
            fault
            for fault in COMMON_FAULTS
            if fault in applicable_forms
            and fault not in self.run.rule.variants
            and any(
                self._measure_effect(fault, *each) > min_effect
                for each in active_baselines or baselines
            )
        ]

    def __iter__(self) -> Iterator[ExerciseVersion]:
        seen_keys: set[str] = set()
        while True:
            for version in islice(iter(self._sample_version, None), MAX_ATTEMPT_COUNT):
                weights = [edge["weight"] for *_, edge in version.network.iterate_edges()]
                key = repr([weights, version.batches])
                if key not in seen_keys and self._is_valid(version, self.decimals):
                    break
            else:
                raise InputError(
                    f"found only {len(seen_keys):,} versions that detect every common fault;"
                    " change training.rate or the network's size, or reduce the count"
                )
            seen_keys.add(key)
            yield version

    def _compute_metrics(self, version: ExerciseVersion, *faults: str) -> VersionMetrics:
        rule = replace(self.run.rule, variants=(*self.run.rule.variants, *faults))
        scheduler = create_scheduler(version.network.copy(), rule, self.run.arithmetic)
        parameters, equations = scheduler.index.parameters, scheduler.equations
        for parameter in parameters:
            parameter.weight = scheduler.arithmetic.make_number(parameter.weight)
        weights, gradients, margins = [[to_float(each.weight) for each in parameters]], [], []
        max_neurons = [u for u in scheduler.network.computing_neurons if u.aggregation == MAX]
        hidden_neurons = set(scheduler.network.computing_neurons) - set(scheduler.network.outputs)
        has_hidden_delta = False
        answers: dict[object, float] = {}
        for update, batch in enumerate(version.batches, 1):
            for event in self._generate_events(scheduler, batch):
                if (quantity := event.assigned) in self.required:
                    sample = None if is_update_result(quantity) else event.sample
                    answers[update, sample, quantity] = to_float(event.value)
                if event.step == "gradient" or (quantity.kind == "grad" and self.required):
                    gradients.append(to_float(event.value))
                elif quantity.kind == "delta" and event.value:
                    has_hidden_delta |= quantity.get_subject(scheduler) in hidden_neurons
                elif quantity.kind == "E":
                    margins += [_measure_margin(equations.incoming[u]) for u in max_neurons]
            weights.append([to_float(each.weight) for each in parameters])
            if rule.optimizer.sums_gradient:
                gradients += [to_float(each.sum) for each in parameters]
        steps = np.abs(np.diff(weights, axis=0)).ravel()
        if not requires_update(self.required):
            steps = np.zeros(1)  # no required answer depends on ΔW
        results = [*answers.values()] if self.required else [*weights[-1], *gradients]
        return VersionMetrics(results, steps, np.abs(gradients), margins, has_hidden_delta)

    def _generate_events(self, scheduler: Scheduler, batch: Sequence[Sample]) -> Iterator[Event]:
        if self.run.is_training:
            events = generate_update_events(scheduler, batch, 1)
        else:
            events = generate_forward_events(scheduler, batch)
        if not self.required:
            return events
        return DerivedEventInserter(scheduler, self.required).insert_events(events)

    def _measure_effect(
        self, fault: str, version: ExerciseVersion, expected: VersionMetrics
    ) -> float:
        """Return the largest difference between the results under `fault` and `expected`."""
        actual = self._compute_metrics(version, fault)
        return max(abs(a - b) for a, b in zip(expected.results, actual.results, strict=True))

    def _has_two_valid_versions(self, versions: list[ExerciseVersion], decimals: int) -> bool:
        valid_versions = (version for version in versions if self._is_valid(version, decimals))
        return len(list(islice(valid_versions, 2))) == 2

    def _is_valid(self, version: ExerciseVersion, decimals: int) -> bool:
        """Whether each step, gradient, maximum and fault's effect is detectable at `decimals`."""
        unit, metrics = 10.0**-decimals, self._compute_metrics(version)
        magnitudes = np.concatenate([metrics.steps, metrics.gradients])
        if not metrics.steps.max() <= MAX_STEP or not np.all(metrics.gradients <= MAX_GRADIENT):
            return False
        if np.any((magnitudes > 1e-12) & (magnitudes < MIN_STEP_UNITS * unit)):
            return False
        if np.any((metrics.gradients > 0) & (metrics.gradients <= 1e-12)):  # cancellation
            return False
        if min(metrics.margins, default=math.inf) < MIN_STEP_UNITS * unit:
            return False
        for index, fault in enumerate(self._test_order):
            if not self._measure_effect(fault, version, metrics) >= MIN_FAULT_UNITS * unit:
                self._test_order.insert(0, self._test_order.pop(index))  # likely to fail again
                return False
        return True


def _measure_margin(edges: list[Edge]) -> float:
    """Return the difference of the two largest terms of `edges`, or ∞ if both are exactly 0."""
    terms = sorted((to_float(edge.source.o * edge.weight) for edge in edges), reverse=True)
    return terms[0] - terms[1] if any(terms[:2]) and terms[1:] else math.inf
