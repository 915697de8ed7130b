"""Positions in a run. The target of any move is computed without running an update."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, groupby
from operator import attrgetter
from typing import Literal, NamedTuple

from neurosim.core.events import Event, generate_forward_events, generate_update_events
from neurosim.core.network import Network
from neurosim.core.quantities import Quantity
from neurosim.core.scheduler import Sample, Scheduler, Step
from neurosim.training.run import Run

MoveUnit = Literal["assignment", "layer", "step", "sample"]
# Each executed pseudocode step, with its assignment count per layer.
StepLengths = list[tuple[Step, tuple[int, ...]]]


class Position(NamedTuple):
    """A position in a run. An update's end and the next update's start have equal states."""

    updates: int  # the number of completed updates
    assignments: int = 0  # the number of assignments executed in the next update


class UpdateOffsets(NamedTuple):
    """Offsets in one update, counted in assignments."""

    ends: dict[MoveUnit, Sequence[int]]  # the last sample of a batch ends with the update
    sample_starts: list[int]
    steps: list[Step]  # parallel to ends["step"]

    @classmethod
    def from_steps(cls, steps: StepLengths) -> UpdateOffsets:
        ends = list(accumulate(sum(lengths) for _, lengths in steps))
        layer_ends = list(accumulate(length for _, lengths in steps for length in lengths))
        starts = [k for k, (step, _) in zip([0, *ends], steps, strict=False) if step == "forward"]
        offsets, sample_ends = range(1, ends[-1] + 1), [*starts[1:], ends[-1]]
        return cls(
            {"assignment": offsets, "layer": layer_ends, "step": ends, "sample": sample_ends},
            starts,
            [step for step, _ in steps],
        )


def generate_events(
    scheduler: Scheduler, batch: Sequence[Sample], update: int, is_training: bool
) -> Iterator[Event]:
    """Return the events of one update on `batch`; without `is_training`, of forward passes."""
    if is_training:
        return generate_update_events(scheduler, batch, update)
    return generate_forward_events(scheduler, batch)


def _count_by_layer(quantities: Sequence[Quantity], network: Network) -> tuple[int, ...]:
    """Return the count of `quantities` in each layer, or one count if parameters are shared."""
    if quantities[-1].is_per_parameter and any(network.list_shared_parameters()):
        return (len(quantities),)
    indices = {u.name: index for index, layer in enumerate(network.layers) for u in layer}
    layers = (indices[q.names[-1]] if q.names else len(network.layers) - 1 for q in quantities)
    return tuple(len(list(group)) for _, group in groupby(layers))


class AssignmentSchedule:
    """The order of assignments, which is identical in all updates of equal batch size."""

    def __init__(self, run: Run) -> None:
        self.is_training, sample_count = run.is_training, run.sampler.sample_count
        self.has_updates = run.is_training and not run.rule.is_gradient_only
        self.arithmetic = run.arithmetic
        self.edge_count = run.scheduled_network.graph.number_of_edges()
        self.step_quantities: dict[Step, list[Quantity]] = {}  # in the order of assignment
        batch_size = run.sampler.batch_size if self.is_training else sample_count
        self.updates_per_epoch = -(-sample_count // batch_size)
        scheduler, sample = run.clone_scheduler(), run.get_next_batch()[0]
        steps_1 = steps_2 = self._record_steps(scheduler, [sample._replace(row=0)])
        if batch_size > 1:
            steps_2 = self._record_steps(scheduler, [sample._replace(row=row) for row in (0, 1)])
        self.first_step = steps_1[0][0]
        # `steps_n` is for a batch of n. Each additional sample inserts `sample_steps` at `index`.
        index = next((i for i, step in enumerate(steps_1) if step != steps_2[i]), len(steps_1))
        sample_steps = steps_2[index : index + len(steps_2) - len(steps_1)]
        self._full_batch, self._last_batch = (
            UpdateOffsets.from_steps(steps_1[:index] + sample_steps * (size - 1) + steps_1[index:])
            for size in (batch_size, sample_count % batch_size or batch_size)
        )

    @cached_property
    def assigned_quantities(self) -> set[Quantity]:
        """The quantities that an update assigns."""
        return set().union(*self.step_quantities.values())

    def _record_steps(self, scheduler: Scheduler, batch: Sequence[Sample]) -> StepLengths:
        steps = []
        events = generate_events(scheduler, batch, 1, self.is_training)
        for (step, _), group in groupby(events, key=attrgetter("step", "sample")):
            self.step_quantities[step] = quantities = [event.assigned for event in group]
            steps.append((step, _count_by_layer(quantities, scheduler.network)))
        return steps

    def find_position_after(self, position: Position, event: Event) -> Position:
        """Return the position after the next assignment of `event.assigned` in `event.step`."""
        offsets, quantities = self.get_offsets(position.updates), self.step_quantities[event.step]
        ends = offsets.ends["step"]
        for index in range(bisect_right(ends, position.assignments), len(ends)):
            if offsets.steps[index] == event.step:
                start = ends[index] - len(quantities)
                with suppress(ValueError):
                    offset = quantities.index(event.assigned, max(0, position.assignments - start))
                    return Position(position.updates, start + offset + 1)
        raise LookupError(f"{event.assigned} is not assigned after {position}")

    def list_recent_quantities(self, position: Position, max_count: int) -> list[Quantity]:
        """Return up to `max_count` quantities of the step before `position`, in reverse order."""
        if not position.assignments:
            return []
        offsets = self.get_offsets(position.updates)
        index = bisect_left(offsets.ends["step"], position.assignments)
        quantities = self.step_quantities[offsets.steps[index]]
        end = len(quantities) - (offsets.ends["step"][index] - position.assignments)
        return quantities[max(0, end - max_count) : end][::-1]

    def count_layer_assignments(self, position: Position) -> int:
        """Return the assignment count of the layer that ends at `position`, or 0 if none does."""
        ends = self.get_offsets(position.updates).ends["layer"]
        index = bisect_left(ends, position.assignments)
        is_end = ends[index] == position.assignments
        return ends[index] - (ends[index - 1] if index else 0) if is_end else 0

    def get_offsets(self, update_index: int) -> UpdateOffsets:
        return self._full_batch if (update_index + 1) % self.updates_per_epoch else self._last_batch

    def count_assignments(self, update_index: int) -> int:
        return self.get_offsets(update_index).ends["step"][-1]

    def normalize_position(self, position: Position) -> Position:
        """Return the next update's start if `position` is an update's end, else `position`."""
        is_at_end = position.assignments == self.count_assignments(position.updates)
        return Position(position.updates + 1) if self.is_training and is_at_end else position

    def shift_position(
        self, position: Position, count: int, unit: MoveUnit = "assignment"
    ) -> Position:
        """Return `position` shifted by `count` × `unit`; `updates` is −1 if before the start."""

        def get_ends(update_index: int) -> Sequence[int]:
            return self.get_offsets(update_index).ends[unit]

        units_per_update, last_update = len(get_ends(0)), self.updates_per_epoch - 1
        units_per_epoch = units_per_update * last_update + len(get_ends(last_update))
        epochs, updates = divmod(position.updates, self.updates_per_epoch)
        completed_count = bisect_right(get_ends(position.updates), position.assignments)
        index = epochs * units_per_epoch + updates * units_per_update + completed_count + count - 1
        if index < 0:
            return Position(0 if index == -1 else -1)
        index = index if self.is_training else min(index, units_per_update - 1)
        epochs, index = divmod(index, units_per_epoch)
        updates = epochs * self.updates_per_epoch + index // units_per_update
        target = Position(updates, get_ends(updates)[index % units_per_update])
        return self.normalize_position(target) if count < 0 else target
