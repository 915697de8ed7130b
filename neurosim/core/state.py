"""The mutable training state as columns, for checkpoints and transfer between engines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from neurosim.core.arithmetic import Number
from neurosim.core.optimizers import Optimizer
from neurosim.core.scheduler import Scheduler

NEURON_FIELDS = ("net", "o", "delta", "y")


@dataclass(frozen=True)
class State:
    """A column per attribute. `restore_state` skips an attribute that has no column."""

    parameters: Mapping[str, Sequence[Number]]  # in the order of `EdgeIndex.parameters`
    neurons: Mapping[str, Sequence[Number]]  # in the order of `Network.neurons`, without ũ
    mistakes: int = 0
    correct_streak: int = 0
    update_count: int = 0  # t, for an optimizer


def get_parameter_fields(optimizer: Optimizer) -> dict[str, str]:
    """Return each attribute of a parameter that training changes, with its quantity kind."""
    fields = {"weight": "W", "previous": "previous", "sum": optimizer.sum_quantity[0]}
    return fields | {name: name for name in optimizer.state}


def capture_state(scheduler: Scheduler, convert: Callable[[Number], Any] = lambda x: x) -> State:
    """Return the state of `scheduler`, with `convert` applied to each value."""
    parameters, neurons = scheduler.index.parameters, scheduler.network.neurons[:-1]
    fields = get_parameter_fields(scheduler.rule.optimizer)
    return State(
        {name: [convert(getattr(each, name)) for each in parameters] for name in fields},
        {name: [convert(getattr(u, name)) for u in neurons] for name in NEURON_FIELDS},
        scheduler.mistakes,
        scheduler.correct_streak,
        scheduler.equations.update_count,
    )


def restore_state(scheduler: Scheduler, state: State) -> None:
    """Write `state` to `scheduler` and its network, converted to the scheduler's arithmetic."""
    make_number = scheduler.arithmetic.make_number
    kinds = get_parameter_fields(scheduler.rule.optimizer)
    for name, column in state.parameters.items():
        for parameter, value in zip(scheduler.index.parameters, column, strict=True):
            setattr(parameter, name, make_number(value, kinds[name], parameter))
    for name, column in state.neurons.items():
        for u, value in zip(scheduler.network.neurons[:-1], column, strict=True):
            setattr(u, name, make_number(value, name, u))
    scheduler.mistakes, scheduler.correct_streak = state.mistakes, state.correct_streak
    scheduler.equations.update_count = state.update_count
