"""Breakpoints, and the number of updates that `continue` can skip without missing a hit."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from neurosim.core.arithmetic import Number, to_float
from neurosim.core.events import Event
from neurosim.core.quantities import KINDS, SCALARS, Quantity, QuantityKind
from neurosim.core.state import State, restore_state
from neurosim.debugger.timeline import Timeline
from neurosim.tracing.parser import is_of_kind
from neurosim.training.run import Run

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
    "<": operator.lt, ">": operator.gt,
}  # fmt: skip
MAX_LOOKAHEAD_CHECKS = 500  # evaluations of a condition in one `count_skippable_updates`


class BreakpointCondition(NamedTuple):
    operator: str
    bound: Number
    is_absolute: bool = False
    sign: int = 1  # −1 if the entered quantity (such as θ) negates the assigned quantity

    def is_met_by(self, value: Number) -> bool:
        """Return whether `value`, or any element of an array `value`, satisfies the condition."""
        operand = abs(value) if self.is_absolute else self.sign * value
        return bool(np.count_nonzero(OPERATORS[self.operator](operand, self.bound)))


@dataclass(frozen=True)
class AssignmentBreakpoint:
    """Stops after an assignment to `quantity`, or to any of its kind if it has no `names`."""

    label: str
    quantity: Quantity
    condition: BreakpointCondition | None = None

    @property
    def kind(self) -> QuantityKind:
        return KINDS.get(self.quantity.kind) or SCALARS[self.quantity.kind]

    def is_hit_by(self, event: Event) -> bool:
        return self._matches_quantity(event.assigned) and (
            self.condition is None or self.condition.is_met_by(event.value)
        )

    def count_skippable_updates(self, timeline: Timeline, updates: int, max_count: int) -> int:
        """Return the number of hit-free updates after update `updates`, at most `max_count`."""
        if self.condition is None:
            return 0
        run, end = timeline.clone_run_at(updates), updates + min(MAX_LOOKAHEAD_CHECKS, max_count)
        if self._is_readable_from_state(run, timeline.is_fast):
            read_values = self._make_state_reader(run, timeline.schedule.assigned_quantities)
            with run.hold_engine_state():
                while (skippable_end := run.updates) < end and not run.stopped:
                    run.advance(1)
                    if self.condition.is_met_by(read_values(run.engine.get_state())):
                        break
            return skippable_end - updates
        for event in run.steps():
            timeline.on_progress(0, 1)
            if event.update > end or self.is_hit_by(event):
                break
        return run.updates - updates

    def _is_readable_from_state(self, run: Run, is_fast: bool) -> bool:
        """Return whether the state of `run` after an update contains every value to check."""
        is_assigned_once = run.rule.is_online or (self.kind.stage == "stored" and is_fast)
        state = run.get_state()
        is_in_state = self.kind.attribute in (*state.neurons, *state.parameters)
        is_loss = self.kind.subject is None  # E is computed from the outputs and targets
        return is_assigned_once and (is_in_state or is_loss)

    def _matches_quantity(self, quantity: Quantity) -> bool:
        if self.quantity.names:
            return quantity == self.quantity
        return is_of_kind(quantity, self.quantity.kind)

    def _make_state_reader(self, run: Run, candidates: set[Quantity]) -> Callable[[State], Any]:
        """Return a function that reads a state's values of the matching `candidates`."""
        kind, is_of_neuron = self.kind, self.kind.subject == "neuron"
        scheduler = run.clone_scheduler()
        if not (attribute := kind.attribute):

            def compute_value(state: State) -> Number:
                restore_state(scheduler, replace(state, parameters={}))
                return self.quantity.read_from(scheduler)

            return compute_value
        subjects = scheduler.network.neurons[:-1] if is_of_neuron else scheduler.index.parameters
        quantities = (Quantity.from_subject(kind.name, subject) for subject in subjects)
        mask = np.array([q in candidates and self._matches_quantity(q) for q in quantities])
        get_columns = operator.attrgetter("neurons" if is_of_neuron else "parameters")
        return lambda state: np.array(get_columns(state)[attribute])[mask]


@dataclass(frozen=True)
class MeasureBreakpoint:
    """Checks a dataset measure after each epoch, or `mistakes` after each update."""

    label: str
    quantity: Quantity
    condition: BreakpointCondition

    def is_hit_at(self, timeline: Timeline, updates: int) -> bool:
        run, compute_measure = timeline.get_run_at(updates), timeline.measures[self.quantity.kind]
        is_due = updates % self._get_interval(timeline) == 0
        return is_due and self.condition.is_met_by(compute_measure(run))

    def count_skippable_updates(self, timeline: Timeline, updates: int, max_count: int) -> int:
        """Return the number of updates after `updates` until the next `is_hit_at` check."""
        interval, condition = self._get_interval(timeline), self.condition
        if interval > max_count // 2:
            return interval - updates % interval
        if self.quantity.kind == "error" and condition.operator == "<" and condition.bound > 0:
            run = timeline.clone_run_at(updates, stop_error=to_float(condition.bound))
            run.advance(max_count)
            return max(1, run.updates - updates)
        run = timeline.clone_run_at(updates)
        end = updates + min(max_count, MAX_LOOKAHEAD_CHECKS * interval)
        with run.hold_engine_state():
            while run.updates < end and not run.stopped:
                timeline.on_progress(0, 1)
                run.advance(interval - run.updates % interval)
                if condition.is_met_by(timeline.measures[self.quantity.kind](run)):
                    break
        return max(1, run.updates - updates)

    def _get_interval(self, timeline: Timeline) -> int:
        return 1 if self.quantity.kind == "mistakes" else timeline.schedule.updates_per_epoch


Breakpoint = AssignmentBreakpoint | MeasureBreakpoint
