"""The scheduler's assignments as events: the input of every view of training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from neurosim.core.arithmetic import Number
from neurosim.core.quantities import Quantity
from neurosim.core.scheduler import Assignments, Sample, Scheduler, Step


@dataclass(slots=True)
class Event:
    update: int  # the update number, from 1
    sample: int | None  # the data row, from 1; None for a step that applies to the whole batch
    step: Step  # the pseudocode step
    assigned: Quantity
    value: Number

    @property
    def quantity(self) -> str:
        """The canonical name of `assigned`, as in `delta(o1)`."""
        return str(self.assigned)


def generate_update_events(
    scheduler: Scheduler, batch: Sequence[Sample], update: int
) -> Iterator[Event]:
    """Run update number `update` on `batch`, and yield its events."""
    return _generate_events(scheduler, scheduler.run_update(batch), update)


def generate_forward_events(scheduler: Scheduler, samples: Sequence[Sample]) -> Iterator[Event]:
    """Run only the forward pass on each of `samples`, and yield its events."""
    for sample in samples:
        yield from _generate_events(scheduler, scheduler.forward(sample, False), update=1)


def _generate_events(
    scheduler: Scheduler, assignments: Assignments, update: int
) -> Iterator[Event]:
    """Yield an event for each of `assignments`, and for E and the gradients, which are derived."""
    rule, last_output = scheduler.rule, scheduler.network.outputs[-1]
    last_delta_neuron = scheduler.network.layers[1][-1]
    for step, kind, subject, value in assignments:
        is_per_sample = rule.is_online or step not in ("clear", "adapt", "update")
        row = scheduler.sample.row + 1 if is_per_sample else None
        yield Event(update, row, step, Quantity(kind, subject.names), value)
        ends_forward_pass = kind == "o" and subject is last_output
        if ends_forward_pass and scheduler.sample.targets and last_output.activation.derivative:
            yield Event(update, row, step, Quantity("E"), scheduler.equations.compute_loss())
        if rule.is_gradient_only and kind == "delta" and subject is last_delta_neuron:
            for quantity, gradient in _list_gradients(scheduler):
                yield Event(update, row, "gradient", quantity, gradient)


def _list_gradients(scheduler: Scheduler) -> Iterator[tuple[Quantity, Number]]:
    """Yield ∂E/∂o of each neuron, from the outputs to the inputs, and then each ∂E/∂W."""
    equations = scheduler.equations
    for layer in reversed(scheduler.network.layers):
        for u in layer:
            yield Quantity("grad_o", u.names), equations.compute_neuron_gradient(u)
    for parameter in scheduler.index.trainable_parameters:
        yield Quantity("grad", parameter.names), equations.compute_gradient(parameter)
