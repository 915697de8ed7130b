"""One update, executed on expressions and paused after an assignment."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from neurosim.core.aggregations import SUM
from neurosim.core.arithmetic import Number
from neurosim.core.events import Event
from neurosim.core.neuron import BIAS
from neurosim.core.parameters import Parameter
from neurosim.core.quantities import KINDS, Quantity
from neurosim.core.scheduler import Sample, Scheduler
from neurosim.core.state import State, capture_state, restore_state
from neurosim.debugger.positions import AssignmentSchedule, Position, generate_events
from neurosim.tracing.derivations import Derivation, derive_events
from neurosim.tracing.expressions import Expression, get_value, to_expression
from neurosim.tracing.replay import ReplayEngine

RATE, LOSS, BIAS_OUTPUT = Quantity("rate"), Quantity("E"), Quantity("o", (BIAS,))
# Maps a chain-rule factor to the kind of assignment that it requires at its (target) neuron.
FACTOR_DEPENDENCIES = {"do/dnet": "o", "dnet/dW": "net", "dE/dnet": "delta"}
MAX_HISTORY_SIZE = 50_000  # edges × samples; above this, earlier samples' operands are freed
MAX_RECENT_DERIVATIONS = 16


class ValueEdit(NamedTuple):
    """A value that the user has set at `position`."""

    position: Position
    quantity: Quantity
    value: Number

    @property
    def is_within_update(self) -> bool:
        """Whether a replay must step through the update; engines stop only between updates."""
        return bool(self.position.assignments) or self.quantity.stage != "stored"


class PartialBatch(list[Sample]):
    """A batch whose iterator skips the first `skipped_count` samples, which `len` includes."""

    skipped_count = 0

    def __iter__(self) -> Iterator[Sample]:
        return islice(super().__iter__(), self.skipped_count, None)


class UpdateFrame:
    def __init__(
        self,
        scheduler: Scheduler,
        update_index: int,
        batch: Sequence[Sample],
        schedule: AssignmentSchedule,
        edits: Iterable[ValueEdit] = (),
    ) -> None:
        """Create a frame on `scheduler`, which uses expressions. `edits` apply by position."""
        self.arithmetic, self.is_training = schedule.arithmetic, schedule.is_training
        self.scheduler, self.network, self.rate = scheduler, scheduler.network, scheduler.rule.rate
        self.position = Position(update_index)
        self.batch, self.sample = PartialBatch(batch), batch[0]
        self.recent_derivations: deque[Derivation] = deque(maxlen=MAX_RECENT_DERIVATIONS)
        self.step_derivations: dict[int, Derivation] = {}  # for this step, keyed by offset
        self.last_edit_offset = 0
        self.edited_expressions: list[Expression] = []
        self.has_updated_weights = False
        self._sample_values: dict[Quantity, Expression] = {}  # assigned for `sample`
        self._parameter_values: dict[Quantity, Expression] = {}  # assigned in this update
        self._replaced_weights: dict[Parameter, Expression] = {}  # the weights that δ used
        self._edits = list(edits)
        self._input_indices = {u: index for index, u in enumerate(scheduler.inputs)}
        self._keeps_history = len(batch) * schedule.edge_count <= MAX_HISTORY_SIZE
        self._apply_due_edits()

    @property
    def last_event(self) -> Event | None:
        return self.recent_derivations[-1].event if self.recent_derivations else None

    @property
    def has_diverged(self) -> bool:
        """Whether the last assigned value is non-finite, which terminates a run."""
        event = self.last_event
        return bool(event and event.assigned.names and not self.arithmetic.is_finite(event.value))

    def describe_divergence(self) -> str:
        return f"update {self.position.updates + 1:,} has diverged; run `back` or `goto` first"

    def step(self) -> Event | None:
        """Execute the next assignment and return its event, or None at the end of the update."""
        if self.has_diverged or not (derivation := next(self._derivations, None)):
            return None
        last_event, event = self.last_event, derivation.event
        if last_event and (last_event.step, last_event.sample) != (event.step, event.sample):
            self.step_derivations.clear()
        position = self._find_position_after(event)
        has_skipped = position.assignments > self.position.assignments + 1
        if has_skipped or (last_event and not self.has_formula(last_event.assigned)):
            self.recent_derivations.clear()
        self.recent_derivations.append(derivation)
        self.position, self.step_derivations[position.assignments - 1] = position, derivation
        self._apply_due_edits()
        return derivation.event

    def has_formula(self, quantity: Quantity) -> bool:
        """Return whether this frame computes `quantity` from all of its operands."""
        return True

    def skip_samples(self, sample_count: int, offset: int, engine: ReplayEngine) -> None:
        """Run the first `sample_count` samples on `engine`, and seek to the assignment `offset`."""
        if self.is_training:
            state = engine.sum_samples(self._get_unpruned_state(), self.batch[:sample_count])
            if not state:
                return  # `step` detects the non-finite value
            update_count = self.scheduler.equations.update_count  # excludes this update
            self._restore_unpruned_state(replace(state, update_count=update_count))
            for parameter in self.scheduler.index.trainable_parameters:
                self._parameter_values[parameter.sum.name] = parameter.sum
        self.batch.skipped_count = sample_count
        self.position = self.position._replace(assignments=offset)

    def get_state(self) -> State:
        return capture_state(self.scheduler, get_value)

    def has_assigned(self, quantity: Quantity) -> bool:
        return quantity in self._sample_values or quantity in self._parameter_values

    def is_input_or_target(self, quantity: Quantity) -> bool:
        return quantity.kind == "y" or (
            quantity.kind == "o" and quantity.get_subject(self.scheduler) in self._input_indices
        )

    def is_padding(self, quantity: Quantity) -> bool:
        """Return whether `quantity` is the target of a padding step in a truncated window."""
        is_target = quantity.kind == "y" and bool(self.sample.targets)
        return is_target and self._locate_in_sample(quantity)[1] >= len(self.sample.targets)

    def get_expression(self, quantity: Quantity) -> Expression | None:
        """Return the expression of `quantity`, or None if `quantity` is not computed yet."""
        if self.is_padding(quantity):
            return Expression(0, name=quantity)
        if self.is_input_or_target(quantity) and not self._sample_values:
            field, index = self._locate_in_sample(quantity)
            value = self.arithmetic.make_number(getattr(self.sample, field)[index])
            return Expression(value, name=quantity)
        if quantity == RATE:
            return Expression(self.rate)
        if self._is_readable(quantity):
            weights = self._replaced_weights if quantity.stage == "backward" else {}
            return self._read_with_weights(quantity, weights)
        return self._sample_values.get(quantity, self._parameter_values.get(quantity))

    def list_dependencies(self, quantity: Quantity) -> list[Quantity]:
        """Return the assigned quantities that `quantity` depends on, such as δ for a gradient."""
        if kind := FACTOR_DEPENDENCIES.get(quantity.kind):
            return [Quantity(kind, quantity.names[-1:])]
        if quantity.kind == "E_share":  # softmax depends on every output
            return [Quantity.from_subject("o", self.network.outputs[-1])]
        if quantity.is_per_parameter and quantity.stage == "backward":
            edges = quantity.get_subject(self.scheduler).edges
            neurons = [edge.v for edge in edges]
        elif quantity.kind == "grad_o":
            successors = self.network.graph.succ[quantity.get_subject(self.scheduler)]
            neurons = list(successors) or self.network.outputs
        else:
            return [quantity]
        return [Quantity.from_subject("delta", v) for v in neurons]

    def set_value(self, quantity: Quantity, value: Number) -> None:
        expression = Expression(self.arithmetic.make_number(value), name=quantity)
        if quantity == RATE:
            self.rate = value
            for parameter in self.scheduler.index.parameters:
                parameter.rate = expression
        elif self.is_input_or_target(quantity) and not self.position.assignments:
            field, index = self._locate_in_sample(quantity)
            row = list(getattr(self.sample, field))
            row[index] = value
            self.sample = self.batch[0] = self.sample._replace(**{field: row})  # type: ignore[arg-type]
        elif attribute := KINDS[quantity.kind].attribute:
            setattr(quantity.get_subject(self.scheduler), attribute, expression)
            if quantity.stage != "stored":
                self._sample_values[quantity] = expression
        else:  # ΔW or g may be a local variable of the scheduler, so its expression is mutated
            new_value, expression = expression.value, self._parameter_values[quantity]
            expression.value, expression.operator, expression.operands = new_value, "", ()
        self.edited_expressions.append(expression)
        self.last_edit_offset = self.position.assignments
        for v in self.network.computing_neurons:
            if v.aggregation != SUM:  # called only to invalidate v's cached partials
                self.scheduler.equations.compute_net(v)

    def _read_with_weights(
        self, quantity: Quantity, weights: dict[Parameter, Expression]
    ) -> Expression:
        """Return the expression of `quantity`, evaluated with `weights` temporarily substituted."""
        current_weights = {parameter: parameter.weight for parameter in weights}
        try:
            for parameter, weight in weights.items():
                parameter.weight = weight
            return to_expression(quantity.read_from(self.scheduler))
        finally:
            for parameter, weight in current_weights.items():
                parameter.weight = weight

    def _is_readable(self, quantity: Quantity) -> bool:
        """Return whether `quantity` can be read from the scheduler's current state."""
        if quantity == LOSS:  # a network of threshold units never assigns E
            last_output = self.network.outputs[-1]
            is_complete = self.has_assigned(Quantity.from_subject("o", last_output))
            return last_output.activation.is_threshold and is_complete and bool(self.sample.targets)
        if quantity not in (dependencies := self.list_dependencies(quantity)):
            return all(map(self.has_assigned, dependencies))
        is_stored = quantity.stage == "stored" or quantity == BIAS_OUTPUT
        return is_stored or self.is_input_or_target(quantity)

    def _locate_in_sample(self, quantity: Quantity) -> tuple[str, int]:
        """Return the `Sample` field name and the index of `quantity`, an input or a target."""
        u = quantity.get_subject(self.scheduler)
        if quantity.kind == "y":
            return "targets", self.network.outputs.index(u)
        return "inputs", self._input_indices[u]

    def _apply_due_edits(self) -> None:
        for position, quantity, value in self._edits:
            if position == self.position:
                self.set_value(quantity, value)

    def _get_unpruned_state(self) -> State:
        return self.get_state()

    def _restore_unpruned_state(self, state: State) -> None:
        restore_state(self.scheduler, state)

    def _find_position_after(self, event: Event) -> Position:
        return Position(self.position.updates, self.position.assignments + 1)

    def _generate_events(self) -> Iterator[Event]:
        update = self.position.updates + 1
        return generate_events(self.scheduler, self.batch, update, self.is_training)

    @cached_property
    def _derivations(self) -> Iterator[Derivation]:
        events = map(self._record_event, self._generate_events())
        return derive_events(self.scheduler, events, keeps_operands=True)

    def _record_event(self, event: Event) -> Event:
        if event.step == "forward" and self.scheduler.sample is not self.sample:
            self.sample = self.scheduler.sample
            self._discard_operands(*self._sample_values.values())
            self._sample_values.clear()
            self._replaced_weights.clear()
        if event.assigned.kind == "W":  # the formula is W + ΔW
            self.has_updated_weights = True
            parameter = event.assigned.get_subject(self.scheduler)
            self._replaced_weights[parameter] = event.value.operands[0]
        is_of_sample = event.assigned.stage in ("forward", "backward")
        values = self._sample_values if is_of_sample else self._parameter_values
        if event.assigned in values:
            self._discard_operands(values[event.assigned])
        values[event.assigned] = event.value = to_expression(event.value)
        return event

    def _discard_operands(self, *expressions: Expression) -> None:
        for expression in () if self._keeps_history else expressions:
            expression.operands = ()
