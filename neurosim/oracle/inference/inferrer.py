"""The entry point: searches for a model of a program, and confirms it on fresh probes."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import chain, combinations, cycle, islice

import numpy as np

from neurosim.oracle.catalogue import ENTRIES_BY_KEY, LAYOUTS
from neurosim.oracle.diagnosis.output_precision import parse_printed_number
from neurosim.oracle.diagnosis.replay import ParsedReply
from neurosim.oracle.inference.evaluation import EVALUATION_ERRORS, ModelEvaluator, RoundingBound
from neurosim.oracle.inference.fresh_probes import FreshProbeGenerator
from neurosim.oracle.inference.model import EquationModel
from neurosim.oracle.inference.recording import Conventions, LayerData, ReplyRecording
from neurosim.oracle.inference.result import InferredFormula, ModelDescriber
from neurosim.oracle.inference.search import ModelSearch
from neurosim.oracle.inference.tester import STAGED_FEATURES, ModelTester, WorkBudgetError
from neurosim.oracle.inference.trees import Array
from neurosim.oracle.number_formats import get_format
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.transport.protocol import ProgramError, RawReply

OPERATION_ROUNDINGS = 4  # the error of one operation on a layer, such as exp or a sum
MAX_REPLAY_COST = 100_000
SEPARATING_PROBE_COUNT = 8  # each is sent only if two models' predictions differ
SEARCH_FRACTION = 0.85  # of the work budget; the rest is for the confirmation
CONVENTION_FRACTION = 0.7  # of the remaining budget, for single edits of a step with momentum
MAX_ALTERNATIVES = 15  # sets of allowed conventions; 15 covers all subsets of 4 conventions
MIN_EFFECT = 10  # in tolerances; a smaller error cannot distinguish similar formulas


def infer_formulas(
    replies: list[ParsedReply],
    accepted_ids: Collection[str],
    options: CheckOptions,
    get_reply: Callable[[Probe], RawReply],
) -> list[InferredFormula]:
    """Return the formulas that a failing program computes, or [] unless fresh probes confirm them.

    `accepted_ids` lists the allowed variants that the program appears to use.
    """
    replies = [reply for reply in replies if reply.weights and _is_supported(reply.probe)]
    if replies:
        with np.errstate(all="ignore"), suppress(WorkBudgetError, ProgramError):
            return FormulaInferrer(replies, accepted_ids, options, get_reply).infer_formulas()
    return []


class FormulaInferrer:
    def __init__(
        self,
        replies: list[ParsedReply],
        accepted_ids: Collection[str],
        options: CheckOptions,
        get_reply: Callable[[Probe], RawReply],
    ) -> None:
        self.get_reply, self.generator = get_reply, FreshProbeGenerator(options)
        self.output_precision = replies[0].output_precision
        self.layouts = frozenset(accepted_ids).intersection(LAYOUTS)
        self.allowed_ids = _select_conventions(options.allow)
        self.features = frozenset(chain.from_iterable(reply.probe.features for reply in replies))
        self.baseline = EquationModel(_select_conventions(accepted_ids))
        number_format = get_format(options.precisions[-1])
        rounding = RoundingBound(
            OPERATION_ROUNDINGS * number_format.roundoff,
            number_format.tiny + options.activation_error,
        )
        alternatives = list(islice(self.iterate_alternatives(), MAX_ALTERNATIVES))
        self.tester = ModelTester(self.baseline, alternatives, rounding)
        for reply in replies:
            self.add_reply(reply)
        self.probes = _list_probes(self.tester.layers)
        self.failing_probes = _list_probes(self.tester.find_failures(self.baseline))
        self.templates = [probe for probe in self.failing_probes if not probe.stress] or self.probes

    def add_reply(self, reply: ParsedReply) -> ReplyRecording | None:
        recording = ReplyRecording(reply, self.layouts, self.features)
        if not recording.update_count:
            return None
        self.tester.add_recording(recording)
        return recording

    def send_probe(self, probe: Probe) -> ReplyRecording | None:
        weights = [list(map(parse_printed_number, row)) for row in self.get_reply(probe).weights]
        reply = ParsedReply(probe, weights, self.output_precision, {})
        if self.output_precision.is_truncated:
            reply = reply.with_output_precision(self.output_precision)
        return self.add_reply(reply) if weights else None

    def infer_formulas(self) -> list[InferredFormula]:
        if not self.failing_probes:
            return []
        # The suite's probes are small, so many edits would fit a single probe by chance.
        stages = [probe.features & STAGED_FEATURES for probe in self.templates]
        for index in sorted({0, stages.index(stages[-1])}):  # of the first and the last stage
            self.send_probe(self.generator.generate_probe(self.templates[index]))
        for _ in range(2):  # the second search includes the probes that refuted every model
            models: list[EquationModel] = []
            with self.tester.limit_work(SEARCH_FRACTION):
                models = self.search_models()
            if not models:
                break
            if model := self.confirm_models(models):
                keys = model.conventions & (self.allowed_ids | self.baseline.conventions)
                return ModelDescriber(model, EquationModel(keys), self.tester).list_formulas()
        return []

    def search_models(self) -> list[EquationModel]:
        """Return the models that fit all recordings, the most plausible first.

        The baseline stores no velocity V separately from ΔW, so a fault that requires V is found
        as an edit of the convention `nesterov` or `decoupled-decay`.
        """
        tester, baseline, models = self.tester, self.baseline, []
        layer = tester.find_failures(baseline)[0]
        if layer.has_momentum_or_decay and "momentum" in self.features:
            key = "decoupled-decay" if layer.constants["λ"] else "nesterov"
            variant = EquationModel(baseline.conventions | {key})
            with tester.limit_work(CONVENTION_FRACTION):
                models = ModelSearch(tester, baseline).find_models(is_one_patch=True)
                models = models or ModelSearch(tester, variant).find_models(is_one_patch=True)
        models = models or ModelSearch(tester, baseline).find_models()
        return [*islice(self.apply_conventions(models[0]), 1), *models] if models else []

    def apply_conventions(self, model: EquationModel) -> Iterator[EquationModel]:
        """Yield the models in which allowed conventions replace some edits of `model`."""
        candidates = (
            EquationModel(conventions, edits)
            for edit_count in range(1, len(model.edits))
            for edits in combinations(model.edits, edit_count)
            for conventions in self.tester.alternatives
        )
        return filter(self.tester.is_predicted, candidates)

    def iterate_alternatives(self) -> Iterator[Conventions]:
        """Yield the baseline's conventions with 1, 2, … of `allowed_ids` toggled."""
        for count in range(1, len(self.allowed_ids) + 1):
            for keys in combinations(sorted(self.allowed_ids), count):
                yield self.baseline.conventions.symmetric_difference(keys)

    def confirm_models(self, models: list[EquationModel]) -> EquationModel | None:
        """Return the first of `models` that predicts all fresh and separating probes, or None."""
        generator, tester = self.generator, self.tester
        fresh_probes = [
            generator.perturb_probe(self.failing_probes[0]),
            generator.perturb_probe(self.failing_probes[-1]),
            generator.generate_probe(self.templates[-1]),
            generator.generate_probe(self.templates[len(self.templates) // 2], is_square=True),
        ]
        recordings = list(filter(None, map(self.send_probe, fresh_probes)))
        evaluator = ModelEvaluator(self.baseline)
        effects = [
            max(np.abs(tester.compute_errors(evaluator, layer)).max() for layer in recording.layers)
            for recording in recordings
        ]
        if sum(effect > MIN_EFFECT for effect in effects) < 2:
            return None
        models = list(filter(tester.is_predicted, models))
        for template in islice(cycle(self.probes[::-2]), SEPARATING_PROBE_COUNT):
            if len(models) < 2:
                break
            if self.do_models_disagree(models, probe := generator.generate_probe(template)):
                if not self.send_probe(probe):
                    return None
                models = list(filter(tester.is_predicted, models))
        return next(filter(tester.is_within_bounds, models), None)

    def do_models_disagree(self, models: list[EquationModel], probe: Probe) -> bool:
        """Return whether the predictions of `models` differ on `probe` with perturbed weights."""
        shape = len(probe.batches), len(probe.slots)
        rows = probe.initial_weights + self.generator.random.uniform(-0.2, 0.2, shape)
        reply = ParsedReply(probe, rows.tolist(), self.output_precision, {})
        recording = ReplyRecording(reply, self.layouts, self.features)

        def predict_all_layers(model: EquationModel) -> Array:
            predictions = map(ModelEvaluator(model).predict_parameters, recording.layers)
            return np.concatenate([each.ravel() for each in predictions])

        try:
            first_prediction, *other_predictions = map(predict_all_layers, models)
            return not all(np.allclose(first_prediction, x, 1e-6, 1e-6) for x in other_predictions)
        except EVALUATION_ERRORS:
            return True


def _list_probes(layers: list[LayerData]) -> list[Probe]:
    return list(dict.fromkeys(layer.recording.probe for layer in layers))


def _select_conventions(keys: Collection[str]) -> Conventions:
    return frozenset(key for key in keys if ENTRIES_BY_KEY[key].kind == "convention")


def _is_supported(probe: Probe) -> bool:
    """Return whether `probe` backpropagates through dense layers of one activation each."""
    network = probe.network
    columns = slice(None) if "bias" in probe.features else slice(-1)
    slots = {slot for matrix in probe.matrix_slots for row in matrix for slot in row[columns]}
    return (
        not probe.rule.is_perceptron
        and "rate" not in probe.rule.optimizer.state  # Rprop and delta-bar-delta branch on signs
        and _select_conventions(probe.rule.variants) == set(probe.rule.variants)
        and probe.replay_cost <= MAX_REPLAY_COST
        and slots == set(probe.edges)
        and not any(edge.get("frozen") for _, _, edge in network.iterate_edges())
        and all(len({(u.activation, u.beta) for u in layer}) == 1 for layer in network.layers[1:])
    )
