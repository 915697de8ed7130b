"""Replays the calculation in interval arithmetic, substituting the values on a sheet."""

from dataclasses import dataclass, field
from functools import cache

from neurosim.core.aggregations import MAX
from neurosim.core.neuron import Neuron
from neurosim.core.parameters import Edge
from neurosim.core.quantities import Quantity
from neurosim.teaching.marking.intervals import (
    STEP_KINDS,
    Interval,
    IntervalArithmetic,
    PerQuantityRounding,
    RoundingMode,
)
from neurosim.teaching.marking.parsing.number_literal import NumberLiteral
from neurosim.teaching.marking.solution.answer_key import AnswerKey
from neurosim.teaching.marking.solution.calculation import ProblemDataEvent

ALL_ERRORS = -1  # sentinel for `ignored_step`: no error is propagated


@dataclass
class SheetValues:
    """A sheet's numbers, and the classification of the lines graded so far, by step index."""

    numbers: dict[int, NumberLiteral]
    error_steps: list[int] = field(default_factory=list)  # not derivable from the earlier lines
    affected_steps: set[int] = field(default_factory=set)  # `error_steps` and their dependents
    rounded_steps: set[int] = field(default_factory=set)  # require intermediate rounding


class IntervalReplay:
    """Replays the calculation of `key`. `ignored_step` is an error that is not propagated."""

    def __init__(
        self, key: AnswerKey, sheet: SheetValues, rounding: RoundingMode, ignored_step: int | None
    ) -> None:
        self.sheet, self.ignored_step = sheet, ignored_step
        self.arithmetic = IntervalArithmetic(rounding)
        self.scheduler, self.events = key.calculation.start_scheduler(self.arithmetic, key.variants)
        self.step, self.event = 0, next(self.events)
        self.computed_values: dict[Quantity, Interval] = {}  # the latest values before `step`
        self._has_net_answer = False  # of the latest neuron

    def advance_to(self, step: int) -> Interval:
        """Return the interval that `step` computes. `step` must not decrease between calls."""
        while self.step < step:
            self._substitute_number(self.event.value)
            self._infer_net_sign()
            if not isinstance(self.event, ProblemDataEvent):
                self.computed_values[self.event.assigned] = self.event.value
            self.step, self.event = self.step + 1, next(self.events)
        interval: Interval = self.event.value
        return interval

    def is_gated(self) -> bool:
        """Whether masks or max neurons zero the gradient of the current step's subject."""
        equations, quantity = self.scheduler.equations, self.event.assigned

        @cache
        def is_neuron_gated(u: Neuron) -> bool:
            edges = equations.outgoing[u]
            return not u.mask or (bool(edges) and all(map(is_edge_gated, edges)))

        def is_edge_gated(edge: Edge) -> bool:
            is_below_maximum = (
                edge.v.aggregation == MAX
                and not equations.get_partials(edge.v)[edge.target.position]
            )
            return is_below_maximum or not edge.u.mask or is_neuron_gated(edge.v)

        subject = quantity.get_subject(self.scheduler)
        if quantity.is_per_parameter:
            return all(map(is_edge_gated, subject.edges))
        return quantity.stage == "backward" and is_neuron_gated(subject)

    def _infer_net_sign(self) -> None:
        """If the sheet omits a rectifier's net and has an incorrect o, derive φ′ from that o."""
        quantity = self.event.assigned
        if quantity.kind == "net":
            self._has_net_answer = self.step in self.sheet.numbers
        elif (
            quantity.kind == "o"
            and self.step in self.sheet.error_steps
            and not self._has_net_answer
        ):
            u = quantity.get_subject(self.scheduler)
            is_rectifier = u.activation and u.activation.is_rectifier
            if is_rectifier and self.ignored_step not in (ALL_ERRORS, self.step):
                u.net = self.event.value

    def _substitute_number(self, interval: Interval) -> None:
        """Set `interval`, in place, to the range of operands that later steps may have used."""
        sheet, step, rounding = self.sheet, self.step, self.arithmetic.rounding
        number, kind = sheet.numbers.get(step), self.event.assigned.kind
        if not number or (self.ignored_step in (ALL_ERRORS, step) and step in sheet.affected_steps):
            self.arithmetic.round_quantity(interval, kind)
            return
        low, high = number.compute_preimage()
        if isinstance(rounding, PerQuantityRounding):
            interval.low = interval.high = number.value
            if kind not in STEP_KINDS:
                self.arithmetic.round_quantity(interval, kind)
            return
        if step in sheet.rounded_steps:
            low, high = min(low, interval.low), max(high, interval.high)
        elif step not in sheet.error_steps and number.is_rounding_of(interval.low, interval.high):
            # Later steps use either `number.value` or the unrounded value.
            low = min(number.value, max(low, interval.low))
            high = max(number.value, min(high, interval.high))
        elif rounding is None or number.is_single_digit or not number.value:
            low = high = number.value
        if rounding and kind != "W" and not isinstance(self.event, ProblemDataEvent):
            operand_range = self.arithmetic.enclose_values(low, high)  # rounded again when used
            low, high = operand_range.low, operand_range.high
        interval.low, interval.high = low, high
