"""The first incorrect value of a failing probe, with the derivation of the expected value."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from neurosim.core.arithmetic import FLOAT64
from neurosim.core.events import generate_update_events
from neurosim.core.quantities import Quantity
from neurosim.core.state import capture_state, restore_state
from neurosim.oracle.bounded_value import BoundedValue
from neurosim.oracle.catalogue import LAYOUTS, list_ids
from neurosim.oracle.diagnosis.output_precision import OutputPrecision, parse_printed_number
from neurosim.oracle.diagnosis.replay import (
    SIGNIFICANT_ERROR_BOUNDS,
    ParsedReply,
    Tolerance,
    VariantKeys,
    WeightComparison,
    replay_updates,
    simulate_reply,
)
from neurosim.oracle.number_formats import get_format
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.transport.protocol import INTERMEDIATE_KINDS
from neurosim.tracing.derivations import derive_events
from neurosim.tracing.expressions import ExpressionArithmetic, get_value
from neurosim.tracing.formatter import FormulaFormatter

MAX_DERIVATION_LINES = 7
VALUE_DERIVATIONS = {"o": ["net", "o"], "G": ["delta"], "E": []}  # for a reply without weights
BoundedAssignment = tuple[Quantity, BoundedValue]


@dataclass(frozen=True)
class FirstDifference:
    """The first incorrect value. Its attributes are the JSON fields of `first_difference`."""

    probe: Probe
    update: int
    sample: int | None  # within the update, from 1; None for a weight
    quantity: str
    expected: float
    found: float
    bound: float
    before: float | None  # a weight's value before the update
    working: list[list[str]]  # the derivation: each equation as a list of its sides
    overflow: bool  # `found` is not finite because a value is out of range
    variants: list[str]  # the required and allowed variants that `expected` includes

    @property
    def digits(self) -> int:
        return _count_distinguishing_digits(self.expected, self.found)


def _count_distinguishing_digits(expected: float, actual: float) -> int:
    """Return enough significant digits to distinguish `expected` from `actual`."""
    return next((n + 1 for n in range(5, 16) if f"{expected:.{n}g}" != f"{actual:.{n}g}"), 17)


def find_first_difference(
    reply: ParsedReply, comparisons: list[WeightComparison], keys: VariantKeys, tolerance: Tolerance
) -> FirstDifference:
    """Return the first mismatch in the algorithm's order: net, o or δ, then W from the output."""
    mismatches = [comparison for comparison in comparisons if not comparison.is_correct]
    mismatch = mismatches[0]
    if reply.weights:
        mismatch = min(
            mismatches,
            key=lambda c: (c.update, c.depth, c.error_in_bounds < SIGNIFICANT_ERROR_BOUNDS),
        )
        assignments = list(_generate_intermediates(reply, keys, tolerance, mismatch.update))
        may_overflow = _has_overflow(mismatches, assignments, tolerance)
        has_overflow = may_overflow and not math.isfinite(mismatch.actual)
        actual = mismatch.actual - reply.output_precision.estimate_truncation(mismatch.actual)
        intermediate_mismatches = _find_intermediate_mismatches(reply, assignments, mismatch.update)
        mismatch = next(intermediate_mismatches, mismatch._replace(actual=actual))
    else:
        has_overflow = reply.probe.stress == "large-logits" and not math.isfinite(mismatch.actual)
    names = ",".join(filter(None, (mismatch.source, mismatch.target)))
    return FirstDifference(
        probe=reply.probe,
        update=mismatch.update,
        sample=mismatch.sample,
        quantity=f"{mismatch.kind}({names})" if names else mismatch.kind,
        expected=mismatch.expected,
        found=mismatch.actual,
        bound=mismatch.bound,
        before=mismatch.before if mismatch.kind == "W" else None,
        working=_derive_expected_value(reply, keys, mismatch),
        overflow=has_overflow,
        variants=_list_effective_variants(reply.probe.truncate_after(mismatch.update), keys),
    )


def _select_derived_quantities(reply: ParsedReply, mismatch: WeightComparison) -> set[Quantity]:
    """Return the quantities whose derivations explain `mismatch`; none for a frozen weight."""
    rule, edge = reply.probe.rule, (mismatch.source, mismatch.target)
    if mismatch.kind != "W":
        kinds = [mismatch.kind] if reply.weights else VALUE_DERIVATIONS[mismatch.kind]
        return {Quantity(kind, (mismatch.target,)) for kind in kinds}
    if reply.probe.is_frozen(*edge):
        return set()
    edge_kinds = ["W", "dW"]
    if rule.optimizer.sums_gradient:
        edge_kinds += [rule.optimizer.sum_quantity[0], *rule.optimizer.state]
    neuron_kinds = INTERMEDIATE_KINDS if rule.is_perceptron else ["delta"]
    return {
        *(Quantity(kind, edge) for kind in edge_kinds),
        *(Quantity(kind, (mismatch.target,)) for kind in neuron_kinds),
    }


def _list_effective_variants(probe: Probe, keys: VariantKeys) -> list[str]:
    """Return the ids of the probe's variants and of `keys` that affect its weights."""
    keys, probe = keys.union(probe.rule.variants), probe.with_rule(variants=())
    for key in sorted(keys.difference(LAYOUTS)):
        if simulate_reply(probe, keys).weights == simulate_reply(probe, keys - {key}).weights:
            keys -= {key}
    return list_ids(keys)


def _has_overflow(
    comparisons: list[WeightComparison], assignments: list[BoundedAssignment], tolerance: Tolerance
) -> bool:
    """Return whether a weight or exp(2·net) exceeds the range of the number format."""
    max_value = get_format(tolerance.precision).max_value
    nets = [abs(number.value) for quantity, number in assignments if quantity.kind == "net"]
    if any(not 2 * net < math.log(max_value) for net in nets):
        return True
    return any(math.isinf(c.actual) or not abs(c.expected) < max_value for c in comparisons)


def _generate_intermediates(
    reply: ParsedReply, keys: VariantKeys, tolerance: Tolerance, update: int
) -> Iterator[BoundedAssignment]:
    """Yield each net, o and δ of `update`, with its bound."""
    updates = replay_updates(reply, keys, tolerance.create_arithmetic(reply.probe))
    for update_number, (scheduler, batch) in enumerate(islice(updates, update), 1):
        for _, kind, subject, value in scheduler.run_update(batch):
            if update_number == update and kind in INTERMEDIATE_KINDS:
                yield Quantity.from_subject(kind, subject), value


def _find_intermediate_mismatches(
    reply: ParsedReply, assignments: list[BoundedAssignment], update: int
) -> Iterator[WeightComparison]:
    """Yield each net, o or δ that the program printed in `update`, and that is incorrect."""
    columns = {u.name: k for k, u in enumerate(reply.probe.network.computing_neurons)}
    sample_offset = sum(map(len, reply.probe.batches[: update - 1]))
    precision_by_kind = {
        kind: OutputPrecision.from_printed(token for row in rows for token in row)
        for kind, rows in reply.intermediates.items()
    }
    sign = 0.0  # δ may have either sign, if it is consistent
    for index, (quantity, number) in enumerate(assignments):
        (kind, (name,)), sample = quantity, index // (len(INTERMEDIATE_KINDS) * len(columns))
        if kind in reply.intermediates and len(reply.intermediates[kind][0]) == len(columns):
            row = reply.intermediates[kind][sample_offset + sample]
            expected, actual = number.value, parse_printed_number(row[columns[name]])
            if kind == "delta":
                sign = sign or (math.copysign(1, expected * actual) if expected * actual else 0.0)
                actual *= sign or 1
            print_error = precision_by_kind[kind].get_error_bound(actual)
            bound = 2 * number.radius + print_error * (1 + reply.output_precision.is_truncated)
            if not abs(actual - expected) <= bound:
                observation = WeightComparison(update, "", name, 0, 0.0, actual, print_error, kind)
                yield observation._replace(sample=sample + 1, expected=expected, bound=bound)


def _derive_expected_value(
    reply: ParsedReply, keys: VariantKeys, mismatch: WeightComparison
) -> list[list[str]]:
    """Return the equations that lead to `mismatch.expected`, each as a list of its sides."""
    update, quantities = mismatch.update, _select_derived_quantities(reply, mismatch)
    digits = _count_distinguishing_digits(mismatch.expected, mismatch.actual)
    formatter = FormulaFormatter(digits=digits)
    steps = replay_updates(reply, keys, ExpressionArithmetic(FLOAT64))
    for scheduler, batch in islice(steps, update - 1):
        deque(scheduler.run_update(batch), maxlen=0)
    scheduler, batch = next(steps)
    # Replace the earlier updates' expressions by named values.
    restore_state(scheduler, capture_state(scheduler, get_value))
    equations = (
        formatter.format_sides(line.event.assigned, line.formula)
        for line in derive_events(scheduler, generate_update_events(scheduler, batch, update))
        if line.event.assigned in quantities and line.event.step != "clear"
    )
    # The mean of a batch of one sample simplifies to the identity g = g.
    lines = [sides for sides in equations if sides[1:2] != sides[:1]]
    if mismatch.sample:  # each sample has a line for each quantity
        return lines[(mismatch.sample - 1) * len(quantities) :][: len(quantities)]
    return lines[-MAX_DERIVATION_LINES:]
