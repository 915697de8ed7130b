"""`neurosim train`."""

from pathlib import Path
from typing import Annotated, Literal, TypeVar

from cyclopts import Parameter

from neurosim.cli.console import print_json, print_line
from neurosim.cli.diagnosis import print_main_cause
from neurosim.cli.flags import substitute_flags
from neurosim.cli.options import Digits, EngineOption, Force, Json, Overrides
from neurosim.cli.report import print_run_report
from neurosim.cli.run import run_and_save
from neurosim.cli.summary import print_notes_to_stderr
from neurosim.cli.table_options import (
    COLUMN_FLAGS,
    DEFAULT_COLUMN_OPTIONS,
    DEFAULT_TABLE_OPTIONS,
    TABLE_FLAGS,
    ColumnOptions,
    TableOptions,
    to_data_overrides,
)
from neurosim.core.losses import LOSSES
from neurosim.model.defaults import build_table_scenario
from neurosim.scenario.document import parse_overrides, parse_value

TABLE_LOSSES = [name for name, loss in LOSSES.items() if loss.has_targets]
LossName = Literal[*TABLE_LOSSES]  # type: ignore[valid-type]
T = TypeVar("T")
DataOption = Annotated[T | None, Parameter(group="Data")]
NetworkOption = Annotated[T | None, Parameter(group="Network")]
TrainingOption = Annotated[T | None, Parameter(group="Training")]


@substitute_flags(TABLE_FLAGS | COLUMN_FLAGS | {"training.rate": "--rate"})
def train_on_table(
    data: str,
    /,
    *,
    save: Path | None = None,
    force: Force = False,
    seed: int | None = None,
    columns: ColumnOptions = DEFAULT_COLUMN_OPTIONS,
    scale: DataOption[str] = None,
    test: DataOption[float] = None,
    test_file: DataOption[Path] = None,
    validation: DataOption[float] = None,
    table: TableOptions = DEFAULT_TABLE_OPTIONS,
    hidden: NetworkOption[str] = None,
    activation: NetworkOption[str] = None,
    beta: NetworkOption[float] = None,
    init: NetworkOption[str] = None,
    rule: TrainingOption[Literal["backprop", "perceptron"]] = None,
    optimizer: TrainingOption[str] = None,
    rate: TrainingOption[float] = None,
    momentum: TrainingOption[float] = None,
    epochs: TrainingOption[int] = None,
    batch: TrainingOption[str] = None,
    loss: TrainingOption[LossName] = None,
    patience: TrainingOption[int] = None,
    decay: TrainingOption[float] = None,
    noise: TrainingOption[float] = None,
    dropout: TrainingOption[str] = None,
    delta_bar_delta: TrainingOption[bool] = None,
    overrides: Overrides = (),
    engine: EngineOption = "auto",
    digits: Digits = 4,
    json: Json = False,
) -> int:
    """Train a network on a table, and test it on held-out rows.

    Defaults depend on the table, and the report lists them.

    Example: `neurosim train bundled:iris.csv --save iris.toml`

    Parameters
    ----------
    data
        A table with a row for each sample.
    save
        Write the model to this scenario file.
    seed
        The seed of the split, the initial weights and the order of the rows.
    scale
        The input scaling: standard, range, none, or a number to divide by.
    test
        The fraction of the rows to test on.
    test_file
        Test on this table instead.
    validation
        The fraction of the other rows for early stopping; 0 turns that off.
    hidden
        The sizes of the hidden layers, as in 32,16; 0 for none.
    activation
        For all layers, or for hidden and output ones, as in relu,softmax.
    beta
        The steepness of the activation.
    init
        Initial weights are uniform between −init and init; or he, or xavier.
    rule
        The learning rule. The perceptron has no hidden layer.
    optimizer
        sgd, adam, adamw, rmsprop, adagrad or rprop.
    rate
        The learning rate σ.
    momentum
        The momentum coefficient α, for sgd.
    epochs
        The maximum number of epochs.
    batch
        Rows for each update: a number, or all.
    loss
        The loss function.
    patience
        Stop after this many epochs without a lower validation error.
    decay
        Weight decay λ.
    noise
        The standard deviation of noise on the scaled inputs.
    dropout
        The probability of dropping a hidden neuron; or one for each layer, as in 0.2,0.5.
    delta_bar_delta
        Adapt a learning rate for each weight.
    """
    flags = {
        "seed": seed,
        "data.scale": scale and parse_value(scale),
        "data.test": test,
        "data.test_file": test_file and str(test_file.absolute()),
        "data.validation": validation,
        **to_data_overrides(columns, table),
        "network.hidden": _parse_scalar_or_list(hidden),
        "network.activation": _parse_scalar_or_list(activation),
        "network.beta": beta,
        "network.init": init and parse_value(init),
        "training.rule": rule,
        "training.optimizer": optimizer and parse_value(optimizer),
        "training.rate": rate,
        "training.momentum": momentum,
        "training.epochs": epochs,
        "training.batch": batch and parse_value(batch),
        "training.loss": loss,
        "training.patience": patience,
        "training.decay": decay,
        "training.noise": noise,
        "training.dropout": _parse_scalar_or_list(dropout),
        "training.delta_bar_delta": {} if delta_bar_delta else None,
    }
    keys = {key: value for key, value in flags.items() if value is not None}
    keys |= parse_overrides(overrides)
    scenario = build_table_scenario(data, keys)
    outcome = run_and_save(scenario, engine, save, force)
    if json:
        print_notes_to_stderr(scenario.dataset.notes)
        print_json(outcome.as_json())
    else:
        print_run_report(outcome, digits)
        if save and not outcome.result.divergence:
            print_line(f"\nSaved to {save}")
    print_main_cause(outcome, json, lambda fix: build_table_scenario(data, {**keys, **fix}))
    return 0 if outcome.is_successful else 1


def _parse_scalar_or_list(text: str | None) -> object:
    if text is None:
        return None
    values = [parse_value(part) for part in text.strip("[]").split(",")]
    return values if len(values) > 1 else values[0]
