"""Replays a probe in the scheduler, and compares each weight of the reply with its bound."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from neurosim.core.arithmetic import FLOAT64, Arithmetic, Number
from neurosim.core.neuron import BIAS
from neurosim.core.rule import Rule
from neurosim.core.scheduler import Sample, Scheduler
from neurosim.oracle.bounded_value import BoundedValue
from neurosim.oracle.bounds import BoundedArithmetic
from neurosim.oracle.catalogue import LAYOUTS, locate_weights
from neurosim.oracle.diagnosis.output_precision import OutputPrecision
from neurosim.oracle.number_formats import EXACT_FORMAT, get_format
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.transport.protocol import PrintedRows
from neurosim.variants import create_scheduler

VariantKeys = frozenset[str]  # a hypothesis: forms of variants, and layouts
SIGNIFICANT_ERROR_BOUNDS = 4  # the minimum error, in bounds, to identify or expose a fault


class WeightGroup(NamedTuple):
    is_hidden: bool
    is_bias: bool


# Indexed by [is_hidden][is_bias]. Preallocated, since allocation costs more than a comparison.
WEIGHT_GROUPS = [[WeightGroup(a, b) for b in (False, True)] for a in (False, True)]


class WeightComparison(NamedTuple):
    """The actual and expected value of a weight after an update; without weights, of G, E or o.

    An observation lacks the last three fields, which `compare_updates` sets for each hypothesis.
    """

    update: int  # from 1
    source: str
    target: str
    depth: int  # the target's layer index, counted backwards from the output layer (0)
    before: float
    actual: float
    print_error: float
    kind: str = "W"
    sample: int | None = None  # for o and E: within the update, from 1
    expected: float = math.nan
    bound: float = math.nan
    detectable_error: float = math.nan  # `NumberFormat.detectable_error`

    @property
    def is_correct(self) -> bool:
        """Whether the error is within the bound. An infinite bound allows NaN too, as from 0/0."""
        if self.bound == math.inf:
            return math.isfinite(self.expected)
        return abs(self.actual - self.expected) <= self.bound

    @property
    def group(self) -> WeightGroup:
        return WEIGHT_GROUPS[self.depth > 0][self.source == BIAS]

    @property
    def actual_step(self) -> float:
        return self.actual - self.before

    @property
    def expected_step(self) -> float:
        return self.expected - self.before

    @property
    def error(self) -> float:
        return abs(self.actual - self.expected)

    @property
    def is_sensitive(self) -> bool:
        """Whether a step with a relative error of `detectable_error` would exceed the bound."""
        return self.detectable_error * abs(self.expected_step) - self.error > self.bound

    @property
    def relative_error(self) -> float:
        """The error divided by the sum of the expected and the actual step, from 0 to 1."""
        steps = abs(self.expected_step) + abs(self.actual_step)
        return self.error / steps if 0 < steps < math.inf else 1.0

    @property
    def error_in_bounds(self) -> float:
        """The absolute error divided by the bound."""
        if not math.isfinite(self.error):
            return 0.0 if self.is_correct else math.inf
        return self.error / max(self.bound, 1e-300)


@dataclass(frozen=True, eq=False)
class ParsedReply:
    probe: Probe
    weights: list[list[float]]  # after each update, in the order of the protocol
    output_precision: OutputPrecision
    intermediates: PrintedRows

    def with_output_precision(self, output_precision: OutputPrecision) -> ParsedReply:
        weights = [
            [x + output_precision.estimate_truncation(x) for x in row] for row in self.weights
        ]
        return replace(self, weights=weights, output_precision=output_precision)

    @cached_property
    def is_finite(self) -> bool:
        return all(math.isfinite(each.actual) for each in chain(*self.list_observations()))

    @cached_property
    def _observations(self) -> dict[VariantKeys, list[list[WeightComparison]]]:
        return {}

    def list_observations(self, keys: VariantKeys = frozenset()) -> list[list[WeightComparison]]:
        """Return each update's observations, read with the layouts in `keys`."""
        if (layouts := keys.intersection(LAYOUTS)) not in self._observations:
            self._observations[layouts] = list(self._generate_observations(layouts))
        return self._observations[layouts]

    def _generate_observations(self, layouts: VariantKeys) -> Iterator[list[WeightComparison]]:
        probe, get_error = self.probe, self.output_precision.get_error_bound
        edges = list(zip(probe.edges, locate_weights(probe, layouts), strict=True))
        for update, (old, new) in enumerate(pairwise([probe.initial_weights, *self.weights]), 1):
            yield [
                WeightComparison(
                    update, u, v, probe.depths[v], sign * old[k], sign * new[k], get_error(new[k])
                )
                for (u, v), (k, sign) in edges
            ]

    def predict_updates(
        self, keys: VariantKeys, arithmetic: Arithmetic, rule: Rule | None = None
    ) -> Iterator[list[Number]]:
        """Yield each update's expected values, in the order of `list_observations`."""
        for scheduler, batch in replay_updates(self, keys, arithmetic, rule):
            deque(scheduler.run_update(batch), maxlen=0)
            yield [edge.weight for edge in scheduler.index.edges]


class Tolerance(NamedTuple):
    precision: str
    activation_error: float = 0.0

    def create_arithmetic(self, probe: Probe) -> BoundedArithmetic:
        format = EXACT_FORMAT if probe.is_exact else get_format(self.precision)
        return BoundedArithmetic(format, probe.rate, self.activation_error)


ReplayResults = dict[ParsedReply, list[WeightComparison]]


def list_comparisons(results: ReplayResults) -> list[WeightComparison]:
    return list(chain.from_iterable(results.values()))


def list_mismatches(results: ReplayResults) -> list[WeightComparison]:
    return [comparison for comparison in list_comparisons(results) if not comparison.is_correct]


def are_correct(comparisons: Iterable[WeightComparison]) -> bool:
    return all(comparison.is_correct for comparison in comparisons)


def _extend_rule(rule: Rule, keys: VariantKeys) -> Rule:
    return replace(rule, variants=(*rule.variants, *keys.difference(LAYOUTS)))


def replay_updates(
    reply: ParsedReply, keys: VariantKeys, arithmetic: Arithmetic, rule: Rule | None = None
) -> Iterator[tuple[Scheduler, list[Sample]]]:
    """Yield the scheduler, loaded with the reply's weights, and the batch of each update.

    The caller runs the update. Reloading keeps rounding errors from accumulating. All other state,
    such as momentum, is kept by the scheduler. `rule` overrides `reply.probe.rule`.
    """
    probe, positions = reply.probe, locate_weights(reply.probe, keys.intersection(LAYOUTS))
    rule = _extend_rule(rule or probe.rule, keys)
    scheduler = create_scheduler(probe.scratch_network, rule, arithmetic)
    for u in scheduler.network.neurons[:-1]:
        u.net = u.o = u.delta = u.y = 0.0
    edges, make_number = scheduler.index.edges, arithmetic.make_number
    for update_index, batch in enumerate(probe.batches):
        if not (update_index and reply.weights):
            for edge, (index, sign) in zip(edges, positions, strict=True):
                edge.weight = make_number(sign * probe.initial_weights[index], "W", edge.parameter)
        elif not probe.is_exact:  # print rounding would break a tie
            for edge, each in zip(
                edges, reply.list_observations(keys)[update_index - 1], strict=True
            ):
                parameter = edge.parameter
                weight = make_number(each.actual, "W", parameter)
                if type(weight) is BoundedValue:
                    weight = weight.widen_by(each.print_error)
                    if rule.momentum:  # a program may derive ΔW from two rounded weights
                        parameter.previous = parameter.previous.widen_by(edge.weight.rounding_error)
                edge.weight = weight
        yield scheduler, batch


def generate_sample_ends(scheduler: Scheduler, batch: list[Sample]) -> Iterator[None]:
    """Run one update, and yield each time that the neurons hold a sample's net, o and δ."""
    neuron_count = len(scheduler.network.computing_neurons)
    deltas = (kind for _, kind, _, _ in scheduler.run_update(batch) if kind == "delta")
    for delta_count, _ in enumerate(deltas, 1):
        if delta_count % neuron_count == 0:
            yield


def compare_updates(
    reply: ParsedReply, keys: VariantKeys, tolerance: Tolerance
) -> Iterator[list[WeightComparison]]:
    """Yield each update's comparisons, ending with the first update that is not finite."""
    format = get_format(tolerance.precision)
    roundoff, limit = format.roundoff, format.detectable_error
    predictions = reply.predict_updates(keys, tolerance.create_arithmetic(reply.probe))
    for observations, numbers in zip(reply.list_observations(keys), predictions, strict=False):
        comparisons = []
        for each, number in zip(observations, numbers, strict=True):
            # The shortest digits that identify a float32 may differ from it by half an ulp.
            spacing_error = roundoff * min(abs(number.value), abs(each.actual))
            bound = number.radius + each.print_error + spacing_error
            # It sets the last three fields, and is faster than `_replace`.
            comparisons.append(WeightComparison(*each[:-3], number.value, bound, limit))
        yield comparisons
        if not all(math.isfinite(each.actual) for each in observations):
            return


def simulate_reply(probe: Probe, keys: VariantKeys) -> ParsedReply:
    """Return the full-precision reply of a float64 program with the variants in `keys`."""
    scheduler = create_scheduler(probe.network.copy(), _extend_rule(probe.rule, keys), FLOAT64)
    rows = []
    for batch in probe.batches:
        deque(scheduler.run_update(batch), maxlen=0)
        weights = {(edge.u.name, edge.v.name): edge.weight for edge in scheduler.index.edges}
        rows.append([float(weights.get(slot, 0.0)) for slot in probe.slots])
    return ParsedReply(probe, rows, OutputPrecision(), {})


def compare_replies(
    replies: list[ParsedReply], keys: VariantKeys, tolerance: Tolerance
) -> ReplayResults:
    """Return every comparison of each reply."""
    return {reply: list(chain(*compare_updates(reply, keys, tolerance))) for reply in replies}


def compare_until_mismatch(
    replies: Iterable[ParsedReply], keys: VariantKeys, tolerance: Tolerance
) -> ReplayResults:
    """Return every comparison of each reply, or an empty dict at the first mismatch."""
    results: ReplayResults = {}
    for reply in replies:
        for comparisons in compare_updates(reply, keys, tolerance):
            if not are_correct(comparisons):
                return {}
            results.setdefault(reply, []).extend(comparisons)
    return results
