"""The events of a sheet's updates, for a given arithmetic and set of variants."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from neurosim.core.arithmetic import Arithmetic, Number
from neurosim.core.equations import Equations
from neurosim.core.events import Event, generate_update_events
from neurosim.core.quantities import SCALARS, Quantity
from neurosim.core.scheduler import Sample, Scheduler
from neurosim.core.state import State, restore_state
from neurosim.errors import InputError, format_key
from neurosim.formatting import format_count
from neurosim.teaching.marking.intervals import IntervalArithmetic
from neurosim.teaching.marking.solution.derived_events import (
    DerivedEventInserter,
    IntervalEquations,
)
from neurosim.training.run import Run
from neurosim.variants import compose_equations

MAX_WEIGHT_STEPS = 1000


class ProblemDataEvent(Event):
    """An input, a target, a constant, a mask or a frozen weight. Never a required answer."""


class PaddingEvent(ProblemDataEvent):
    """An assignment in a time step beyond the end of a sequence."""


def check_weight_steps(run: Run, update_count: int, limit: int, suggestion: str) -> None:
    edge_count = run.scheduled_network.graph.number_of_edges()
    step_count = edge_count * run.sampler.batch_size * update_count
    if step_count > limit:
        raise InputError(
            f"expected at most {limit:,} weight steps (edges × batch size × updates), got"
            f" {step_count:,}; use a smaller network or batch, or {suggestion}"
        )


def check_markable(run: Run, update_count: int) -> None:
    """Raise InputError if `run` has diverged, or `update_count` updates exceed MAX_WEIGHT_STEPS."""
    if run.progress.divergence:
        raise InputError(f"the next update cannot be calculated: {run.progress.divergence}")
    suggestion = f"skip updates with {format_key('after')}"
    check_weight_steps(run, update_count, MAX_WEIGHT_STEPS, suggestion)


def _is_padding(scheduler: Scheduler, quantity: Quantity) -> bool:
    """Whether `quantity` belongs to a time step (h1@3) beyond the end of the current window."""
    network = scheduler.network
    if not quantity.names or quantity.is_per_parameter:
        return False
    step = int(quantity.names[0].rpartition("@")[2])
    return step * network.outputs_per_step > len(scheduler.sample.targets)


@dataclass(frozen=True)
class HandCalculation:
    run: Run  # before the first update
    update_count: int
    required_decimals: int | None = None
    required: frozenset[Quantity] = frozenset()  # empty: the default quantities of a sheet
    optional: frozenset[Quantity] = frozenset()  # additional quantities to emit events for

    def __post_init__(self) -> None:
        check_markable(self.run, self.update_count)

    @property
    def precision_instruction(self) -> str:
        """The required decimals as text, plus significant digits for an adaptive optimizer."""
        if not (decimals := self.required_decimals):
            return "Carry more."
        precision = format_count(decimals, "decimal place")
        if self.run.rule.optimizer.sums_gradient:
            precision += f", and at least {format_count(decimals, 'significant digit')}"
        return f"Carry {precision}."

    @cached_property
    def _batches(self) -> list[list[Sample]]:
        indices = range(self.run.updates, self.run.updates + self.update_count)
        samples = self.run.convert_samples(self.run.samples)
        return [self.run.sampler.get_batch(samples, index) for index in indices]

    @cached_property
    def _state(self) -> State:
        return self.run.create_checkpoint().state

    @cached_property
    def _constants(self) -> dict[Quantity, float]:
        """The rule's constants as configured, since a variant may rescale them."""
        scheduler = Scheduler(Equations(self.run.network.copy(), self.run.rule))
        kinds = [kind for kind in SCALARS.values() if kind.stage == "stored"]
        return {Quantity(kind.name): kind.reader(scheduler, None) for kind in kinds if kind.reader}

    def start_scheduler(
        self, arithmetic: Arithmetic, variants: tuple[str, ...]
    ) -> tuple[Scheduler, Iterator[Event]]:
        """Return a new scheduler with the additional `variants`, and the events that advance it."""
        rule = replace(self.run.rule, variants=(*self.run.rule.variants, *variants))
        base = IntervalEquations if isinstance(arithmetic, IntervalArithmetic) else Equations
        equations = compose_equations(rule.variants, base)
        scheduler = Scheduler(equations(self.run.scheduled_network.copy(), rule, arithmetic))
        restore_state(scheduler, self._state)
        return scheduler, self._generate_events(scheduler)

    def _generate_events(self, scheduler: Scheduler) -> Iterator[Event]:
        """Yield each event before its value is used, so that the caller can modify an interval."""
        first_net = Quantity("net", scheduler.network.layers[1][0].names)
        is_unrolled = scheduler.network.step_count > 1
        inserter = DerivedEventInserter(scheduler, self.required | self.optional)
        for event in inserter.insert_events(self._generate_assignments(scheduler)):
            position = event.update, event.sample, event.step
            if event.assigned == first_net:
                for quantity, value in self._list_problem_data(scheduler):
                    if quantity in self.optional:
                        value_copy = 1 * value  # a replay modifies an event's interval in place
                        yield ProblemDataEvent(*position, quantity, value_copy)
            if is_unrolled and _is_padding(scheduler, event.assigned):
                yield PaddingEvent(*position, event.assigned, event.value)
            elif event.assigned.kind == "mask":
                yield ProblemDataEvent(*position, event.assigned, event.value)
            else:
                yield event

    def _generate_assignments(self, scheduler: Scheduler) -> Iterator[Event]:
        if not self.run.is_training:
            yield from self.run.generate_events(scheduler)
            return
        for update, batch in enumerate(self._batches, self.run.updates + 1):
            yield from generate_update_events(scheduler, batch, update)

    def _list_problem_data(self, scheduler: Scheduler) -> Iterator[tuple[Quantity, Number]]:
        network, make_number = scheduler.network, scheduler.arithmetic.make_number
        yield from ((Quantity.from_subject("o", u), u.o) for u in network.inputs)
        if scheduler.sample.targets:
            yield from ((Quantity.from_subject("y", u), u.y) for u in network.outputs)
        yield from ((quantity, make_number(value)) for quantity, value in self._constants.items())
        for parameter in scheduler.index.parameters:
            if parameter.frozen or not self.run.is_training or self.run.rule.is_gradient_only:
                yield Quantity.from_subject("W", parameter), parameter.weight
                yield Quantity.from_subject("dW", parameter), make_number(0)
