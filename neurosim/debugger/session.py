"""The current position in a run, and the moves and edits that start from it."""

from bisect import bisect_left
from collections.abc import Collection

from neurosim.core.arithmetic import Number, to_float
from neurosim.core.quantities import Quantity
from neurosim.debugger.frame import MAX_HISTORY_SIZE, MAX_RECENT_DERIVATIONS, UpdateFrame, ValueEdit
from neurosim.debugger.positions import Position
from neurosim.debugger.pruned_frame import PrunedFrame
from neurosim.debugger.timeline import Timeline
from neurosim.engines.selection import EngineChoice
from neurosim.errors import InputError
from neurosim.scenario.scenario import Scenario
from neurosim.tracing.pruning import MIN_PRUNED_EDGES, get_edge_group
from neurosim.training.settings import MAX_EPOCHS

MAX_RECENT_EDGES = 2000  # total over the recent formulas that a pruned frame retains


class DebugSession:
    def __init__(
        self,
        scenario: Scenario,
        engine: EngineChoice = "auto",
        skip_threshold: int = MAX_HISTORY_SIZE,  # in edges × samples; costlier moves skip samples
        overrun_samples: int = 100_000,  # minimum search length past the run's end
        min_pruned_edges: int = MIN_PRUNED_EDGES,
    ) -> None:
        self.scenario, self.timeline = scenario, Timeline(scenario, engine, min_pruned_edges)
        self.schedule = self.timeline.schedule
        self.skip_threshold, self.overrun_samples = skip_threshold, overrun_samples
        self.undone_edits: list[ValueEdit] = []  # cleared when reported
        self._updates = 0
        self._frame: UpdateFrame | None = None  # created on first access
        self._required_quantities: set[Quantity] | None = set()  # since the last move; None is all

    @property
    def frame(self) -> UpdateFrame:
        """The frame at the current position, including the formula of the last assignment."""
        frame = self._frame
        if not frame or (frame.last_event and not frame.has_formula(frame.last_event.assigned)):
            self._frame = frame = self.create_frame(self.position)
        return frame

    def require_formulas(self, quantities: Collection[Quantity] | None) -> UpdateFrame:
        """Return `frame`, with the formulas of `quantities` (None: all) until the next move."""
        if quantities is None:
            self._required_quantities = None
        elif self._required_quantities is not None:
            self._required_quantities.update(quantities)
        frame = self._frame
        if isinstance(frame, PrunedFrame) and (
            quantities is None or not all(map(frame.has_formula, quantities))
        ):
            self._frame = self.create_frame(self.position)
        return self.frame

    def create_frame(self, position: Position) -> UpdateFrame:
        """Return a new frame at `position`, or at an earlier divergence."""
        return self._advance_frame(self._start_frame(position), position.assignments, is_new=True)

    @property
    def position(self) -> Position:
        return self._frame.position if self._frame else Position(self._updates)

    @property
    def updates(self) -> int:
        """The number of completed updates; an update counts after its last assignment."""
        if self._frame and self._frame.has_diverged:
            return self._updates
        return self.schedule.normalize_position(self.position).updates

    @property
    def updates_past_end(self) -> int | None:
        """The number of updates started since the run's end, or None before that end."""
        end, (updates, assignments) = self.timeline.end, self.position
        if not self.schedule.is_training:
            return 0 if assignments == self.schedule.count_assignments(0) else None
        started_count = updates + bool(assignments)
        return started_count - end.updates if end and self.updates >= end.updates else None

    def move_to(self, target: Position) -> None:
        """Move to `target` or to an earlier divergence, and undo the edits after `target`."""
        if target.updates > 0 and not self.schedule.is_training:
            raise InputError("cannot move to an update without training; use `step` or `sample`")
        if target.updates >= MAX_EPOCHS:
            raise InputError(f"update {target.updates:,} exceeds the maximum of {MAX_EPOCHS - 1:,}")
        undone_edits = self.timeline.undo_edits_after(target)
        self.undone_edits += undone_edits
        target, self._required_quantities = max(target, Position(0)), set()
        if undone_edits or target < self.position or target.updates != self._updates:
            self.move_to_update(target.updates)
        if self.position < target or target.assignments:  # a search may have skipped formulas
            assignment_count = self.schedule.count_assignments(self._updates)
            diverges = self._updates < target.updates
            self._advance_to(assignment_count if diverges else target.assignments)
        if self.schedule.is_training:
            self.timeline.get_run_at(self.updates)  # sets `timeline.end` if the run ends here

    def move_to_update(self, updates: int, stop_at_end: bool = False) -> None:
        """Move to `Position(updates)` or, if interrupted, to the last completed update."""
        try:
            reached_updates = self.timeline.get_run_at(updates, stop_at_end).updates
        except KeyboardInterrupt:
            reached_updates = self.timeline.run.updates
            if self._updates < reached_updates <= updates or updates <= self._updates:
                self._updates, self._frame = min(reached_updates, updates), None
            raise
        self._updates, self._frame, self._required_quantities = reached_updates, None, set()

    def _start_frame(self, target: Position) -> UpdateFrame:
        """Return a frame at the start of `target`'s update, with the formulas for `target`."""
        quantities: Collection[Quantity] | None = self._required_quantities
        if quantities is not None:
            quantities = [*quantities, *self._list_recent_quantities(target)]
        return self.timeline.create_frame(target.updates, quantities)

    def _list_recent_quantities(self, position: Position) -> list[Quantity]:
        """Return the quantities last assigned before `position`, bounded by MAX_RECENT_EDGES."""
        recent_quantities = self.schedule.list_recent_quantities(position, MAX_RECENT_DERIVATIONS)
        network, edge_count = self.scenario.scheduled_network, 0
        for index, quantity in enumerate(recent_quantities):
            if (group := get_edge_group(quantity)) and not group.is_per_parameter:
                edges = network.graph.pred if group.kind == "net" else network.graph.succ
                edge_count += len(edges[network[group.names[0]]])
            if index and edge_count > MAX_RECENT_EDGES:
                return recent_quantities[:index]
        return recent_quantities

    def _advance_to(self, assignments: int) -> None:
        target, frame = Position(self._updates, assignments), self._frame
        if frame and all(map(frame.has_formula, self._list_recent_quantities(target))):
            self._frame = self._advance_frame(frame, assignments)
        else:
            self._frame = self.create_frame(target)

    def _advance_frame(self, frame: UpdateFrame, target: int, is_new: bool = False) -> UpdateFrame:
        """Return `frame` after `target` assignments, or a new frame that has skipped samples."""
        timeline, (update_count, assignments) = self.timeline, frame.position
        sample_starts = self.schedule.get_offsets(update_count).sample_starts
        edits = (edit for edit in timeline.get_edits(update_count) if edit.is_within_update)
        limit = min([target, *(edit.position.assignments for edit in edits)])
        sample_index = max(0, bisect_left(sample_starts, limit) - 1)  # contains `limit`
        cost = (sample_index - bisect_left(sample_starts, assignments)) * self.schedule.edge_count
        can_skip = timeline.is_fast if frame.is_training else not frame.network.context
        if can_skip and cost > self.skip_threshold:
            frame = frame if is_new else self._start_frame(Position(update_count, target))
            frame = self._advance_frame(frame, sample_starts[0])
            engine = timeline.get_pruner(to_float(frame.rate))
            frame.skip_samples(sample_index, sample_starts[sample_index], engine)
        while frame.position.assignments < target and frame.step():
            timeline.on_progress(frame.position.assignments, target)
        return frame

    def skip_to_last_sample(self) -> None:
        self._advance_to(max(self.position.assignments, self.get_last_sample_start()))

    def get_last_sample_start(self) -> int:
        """Return the last sample's offset, or 0 if a variant may assign weights earlier."""
        can_skip = self.timeline.is_fast or not self.schedule.is_training
        return self.schedule.get_offsets(self._updates).sample_starts[-1] if can_skip else 0

    def set_value(self, quantity: Quantity, value: Number) -> None:
        """Set `quantity` to `value`; normalize the position first for a stored or sample value."""
        position = self.position
        applies_to_next = quantity.stage == "stored" or self.frame.is_input_or_target(quantity)
        self.move_to(self.schedule.normalize_position(position) if applies_to_next else position)
        self.require_formulas(None).set_value(quantity, value)
        self.timeline.add_edit(ValueEdit(self.position, quantity, value))
