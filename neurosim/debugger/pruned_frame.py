"""A frame for large networks, which executes the assignments of selected parameters only."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from neurosim.core.events import Event
from neurosim.core.quantities import Quantity
from neurosim.core.state import State, capture_state
from neurosim.debugger.frame import UpdateFrame
from neurosim.debugger.positions import AssignmentSchedule, Position
from neurosim.tracing.expressions import get_value
from neurosim.tracing.pruning import ComputedUpdate, PrunedUpdate


class PrunedFrame(UpdateFrame):
    """A read-only frame whose `step` skips the assignments of pruned parameters."""

    def __init__(
        self, update: ComputedUpdate, quantities: Collection[Quantity], schedule: AssignmentSchedule
    ) -> None:
        """Include the formulas of `quantities`, and the last assignment of each step."""
        last_quantities = (each[-1] for each in schedule.step_quantities.values())
        quantities = [*quantities, *(each for each in last_quantities if each.is_per_parameter)]
        self._pruned_update, self._schedule = PrunedUpdate(update, quantities), schedule
        self._updated_count = 0  # the unpruned index of the last updated parameter, plus 1
        super().__init__(self._pruned_update.scheduler, update.index, update.batch, schedule)

    def has_formula(self, quantity: Quantity) -> bool:
        return self._pruned_update.has_formula(quantity)

    def get_state(self) -> State:
        """Return the unpruned network's state, with `weight` as its only parameter column."""
        update, updated_count = self._pruned_update.update, self._updated_count
        assert update.end
        old_weights, new_weights = (s.parameters["weight"] for s in (update.start, update.end))
        weights = [*new_weights[:updated_count], *old_weights[updated_count:]]
        return replace(capture_state(self.scheduler, get_value), parameters={"weight": weights})

    def _get_unpruned_state(self) -> State:
        return self._pruned_update.update.start

    def _restore_unpruned_state(self, state: State) -> None:
        self._pruned_update.restore_state(state)

    def _generate_events(self) -> Iterator[Event]:
        for event in self._pruned_update.substitute_engine_values(super()._generate_events()):
            if event.assigned.kind == "W":
                parameter = event.assigned.get_subject(self.scheduler)
                self._updated_count = self._pruned_update.parameter_indices[parameter] + 1
            yield event

    def _find_position_after(self, event: Event) -> Position:
        return self._schedule.find_position_after(self.position, event)
