"""The correct calculation, and the step of it that each answer refers to."""

from collections import defaultdict
from functools import cache, cached_property
from typing import NamedTuple, Self

from neurosim.core.arithmetic import to_float
from neurosim.core.events import Event
from neurosim.core.quantities import Quantity
from neurosim.teaching.marking.parsing.headings import SheetPosition
from neurosim.teaching.marking.parsing.number_literal import NumberLiteral
from neurosim.teaching.marking.parsing.sheet import SheetLine
from neurosim.teaching.marking.solution.calculation import HandCalculation, ProblemDataEvent
from neurosim.tracing.derivations import Derivation, derive_events
from neurosim.tracing.expressions import ExpressionArithmetic


def is_update_result(quantity: Quantity) -> bool:
    """Whether `quantity` is W, ΔW or optimizer state, as opposed to a per-sample quantity."""
    return quantity.is_per_parameter and quantity.stage in ("stored", "update")


class SheetAnswer(NamedTuple):
    """A line, resolved to an update, a sample and a quantity that the scheduler assigns."""

    line: SheetLine
    update: int
    sample: int | None  # None without a sample heading
    quantity: Quantity
    sign: int = 1  # −1 if the line's value is the negated quantity, such as θ

    @classmethod
    def from_event(
        cls, event: Event, line_number: int = 0, text: str = "", number: NumberLiteral | None = None
    ) -> Self:
        line = SheetLine(line_number, SheetPosition(), event.assigned, text, number)
        return cls(line, event.update, event.sample, event.assigned)


class AnswerKey:
    """The events of a calculation under `variants`. A step is an index into `events`."""

    def __init__(self, calculation: HandCalculation, variants: tuple[str, ...] = ()) -> None:
        self.calculation, self.variants = calculation, variants
        _, events = calculation.start_scheduler(calculation.run.arithmetic, variants)
        self.events = list(events)
        self.values = [to_float(event.value) for event in self.events]
        self.get_extension = cache(lambda form: AnswerKey(calculation, (*variants, form)))

    @cached_property
    def derivations(self) -> list[Derivation]:
        arithmetic = ExpressionArithmetic(self.calculation.run.arithmetic)
        return list(derive_events(*self.calculation.start_scheduler(arithmetic, self.variants)))

    @cached_property
    def _steps(self) -> dict[tuple[int, Quantity], list[int]]:
        """The steps that assign each quantity in each update."""
        index: dict[tuple[int, Quantity], list[int]] = defaultdict(list)
        for step, event in enumerate(self.events):
            steps = index[event.update, event.assigned]
            is_partial_sum = event.step == "accumulate" and steps
            if is_partial_sum and self.events[steps[-1]].sample == event.sample:
                steps.pop()  # a shared parameter's sum before the sample's last term
            if event.step != "clear":
                steps.append(step)
        return index

    @cached_property
    def required_steps(self) -> list[int]:
        return list(filter(self.is_required, range(len(self.events))))

    @cached_property
    def required_kinds(self) -> list[str]:
        return list(dict.fromkeys(self.events[step].assigned.kind for step in self.required_steps))

    def is_required(self, step: int) -> bool:
        """Whether a blank sheet has a line for `step`."""
        event, rule = self.events[step], self.calculation.run.rule
        quantity = event.assigned
        if isinstance(event, ProblemDataEvent):
            return False
        if required_quantities := self.calculation.required:
            is_last = self._steps[event.update, quantity][-1:] == [step]
            return quantity in required_quantities and (is_last or not is_update_result(quantity))
        if quantity.definition and quantity.definition.is_derived:
            return event.step == "gradient"
        if rule.is_gradient_only:
            return event.step == "forward"
        if rule.optimizer.sums_gradient and quantity.kind in ("g", *rule.optimizer.state):
            return step == self._steps[event.update, quantity][-1]
        return quantity.kind == "W" or not quantity.is_per_parameter

    def is_unchanged(self, step: int) -> bool:
        """Whether `step` assigns the previous value of its quantity, or 0 if it has none."""
        quantity = self.events[step].assigned
        earlier_values = (
            self.values[k] for k in range(step)[::-1] if self.events[k].assigned == quantity
        )
        return self.values[step] in (next(earlier_values, 0), self.get_old_weight(step))

    def find_step(self, answer: SheetAnswer) -> int | None:
        """Return the step of `answer`. Under a sample's heading, ΔW may be the partial sum."""
        steps = self._steps.get((answer.update, answer.quantity), [])
        sample_steps = [step for step in steps if answer.sample == self.events[step].sample][:1]
        if is_update_result(answer.quantity):
            value = answer.sign * answer.line.number.value if answer.line.number else 0
            candidates = steps[-1:] + sample_steps
            return min(candidates, key=lambda step: abs(self.values[step] - value), default=None)
        return next(iter(sample_steps if answer.sample else steps), None)

    def get_old_weight(self, step: int) -> float | None:
        """Return the weight that `step` adds to, or None if `step` is not a weight update."""
        if self.events[step].assigned.kind != "W":
            return None
        formula = self.derivations[step].formula
        return to_float(formula.operands[0].value) if formula.operator == "+" else None
