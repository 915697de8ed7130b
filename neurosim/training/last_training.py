"""The record that `train` stores on a network, for the next `train` and for `diagnose`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from neurosim.core.arithmetic import Number
from neurosim.core.network import Network
from neurosim.core.state import State
from neurosim.data.samples import Samples
from neurosim.training.edits import transfer_state
from neurosim.training.run import Run
from neurosim.training.settings import MAX_EPOCHS, Settings
from neurosim.variants import CATALOGUE


class LastTraining(NamedTuple):
    settings: Settings  # `epochs` is summed over consecutive calls with otherwise equal settings
    seed: int
    validation: Samples | None
    parameters: Sequence[dict[str, Any]]  # the attribute dictionary for each weight
    initial_weights: Sequence[Number]
    final_weights: Sequence[Number]
    next_epoch: int  # the position in the random streams: the epochs started in all calls
    optimizer_state: State | None  # None after a divergence


def resume_training(run: Run) -> None:
    """Restore into a new `run` the optimizer state and stream position of the last `train`."""
    record: LastTraining | None = run.network.last_training
    if not (
        record and record.optimizer_state and record.settings.get_optimizer() == run.rule.optimizer
    ):
        return
    run.sampler.first_epoch, state = record.next_epoch, record.optimizer_state
    if record.settings.rate != run.rule.rate:  # a new rate replaces the adapted rates
        columns = {name: column for name, column in state.parameters.items() if name != "rate"}
        state = replace(state, parameters=columns)
    transfer_state(state, record.parameters, run.engine)


def record_last_training(run: Run, seed: int, initial_weights: Sequence[Number]) -> None:
    """Set `last_training` on the network of `run`, which started from `initial_weights`."""
    record: LastTraining | None = run.network.last_training
    settings, sampler = run.settings, run.sampler
    if run.stopped == "callback":
        settings = settings.model_copy(update={"epochs": run.epochs})
    if (
        record
        and record.settings.model_copy(update={"epochs": settings.epochs}) == settings
        and _are_identical(record.final_weights, initial_weights)
    ):
        epochs = min(record.settings.max_epochs + settings.max_epochs, MAX_EPOCHS)
        settings = settings.model_copy(update={"epochs": epochs})
        initial_weights = record.initial_weights
    run.network.last_training = LastTraining(
        settings,
        seed,
        run.validation,
        run.engine.get_parameter_attributes(),
        initial_weights,
        run.engine.get_weights(),
        sampler.first_epoch - (-run.updates // sampler.updates_per_epoch),
        None if run.stopped == "diverged" else _get_optimizer_state(run),
    )


def _get_optimizer_state(run: Run) -> State:
    """Return the engine's state with only the columns that a later update reads."""
    rule, state = run.rule, run.engine.get_state()
    names = list(rule.optimizer.state)
    if rule.momentum:
        names.append("previous")
    if any(CATALOGUE[key].keeps_sum for key in rule.variants):
        names.append("sum")
    columns = {name: state.parameters[name] for name in names}
    return State(columns, {}, update_count=state.update_count)


def copy_before_last_training(network: Network) -> Network | None:
    """Return a copy of `network` with its pre-`train` weights; None if it was edited since."""
    record: LastTraining | None = network.last_training
    if not record or len(record.initial_weights) != len(record.parameters):
        return None
    indices = {id(attributes): index for index, attributes in enumerate(record.parameters)}
    clone = network.copy()
    for (*_, edge), (*_, new_edge) in zip(
        network.iterate_edges(), clone.iterate_edges(), strict=True
    ):
        index = indices.get(id(edge))
        if index is None or repr(float(edge["weight"])) != repr(float(record.final_weights[index])):
            return None  # `repr` makes NaN equal to itself
        new_edge["weight"] = record.initial_weights[index]
    return clone


def _are_identical(first_weights: Any, second_weights: Any) -> bool:
    """Return whether the two weight vectors are equal. Arrays are compared as bytes, for speed."""
    if isinstance(first_weights, list) or isinstance(second_weights, list):
        return list(first_weights) == list(second_weights)
    return bytes(first_weights) == bytes(second_weights)
