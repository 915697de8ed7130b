"""The [[expect]] tables: expected values of quantities after a number of updates."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from neurosim.config import ConfigModel, PositiveInt, parse_config, try_parse_config
from neurosim.core.network import Network
from neurosim.core.quantities import Quantity
from neurosim.core.scheduler import Sample
from neurosim.data.samples import to_rows
from neurosim.errors import ErrorCollector, InputError, suggest_alternative
from neurosim.scenario.expected_value import ExpectedValue
from neurosim.sources.source import NO_TEST_SCORE, Dataset
from neurosim.tracing.parser import QuantityParser
from neurosim.training.settings import Settings
lazy from neurosim.training.unrolled_run import split_into_windows


class EvaluationPoint(ConfigModel):
    """The update and the sample at which an expectation is evaluated."""

    after: int | None = Field(default=None, ge=0)  # in updates; None is the end of training
    sample: PositiveInt | None = None
    input: list[float] | None = None
    target: list[float] | None = None

    def get_sample(self) -> int | Sample | None:
        return Sample(self.input, self.target or ()) if self.input else self.sample


@dataclass(frozen=True)
class Expectation:
    point: EvaluationPoint
    expected_values: list[tuple[Quantity, ExpectedValue]]


def parse_expectations(
    tables: object, network: Network, dataset: Dataset, settings: Settings, errors: ErrorCollector
) -> list[Expectation]:
    """Return the valid expectations. Append a message to `errors` for each invalid one."""
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        errors.append("expect: expected an array of tables; begin each with [[expect]]")
        return []
    expectations = []
    parser = QuantityParser(network, settings.get_optimizer(), measures=dataset.all_measures)
    for number, table in enumerate(tables, 1):
        location = f"expect[{number}]"
        point_keys = {key: table[key] for key in EvaluationPoint.model_fields if key in table}
        point = try_parse_config(EvaluationPoint, point_keys, location, errors) or EvaluationPoint()
        with errors.collect_errors(f"{location}."):
            _check_sample(point, network, dataset)
        if point.input and not point.target and not settings.has_targets:
            point = point.model_copy(update={"target": [1.0] * len(network.outputs)})
        expected_values = []
        for key, value in _flatten_keys(table, parser):
            if key in point_keys:
                continue
            with errors.collect_errors(f"{location}: "):
                for quantity, item in _parse_entry(key, value, parser):
                    _check_defined(quantity, point, network, dataset, settings)
                    expected_values.append((quantity, _parse_expected_value(key, item)))
        if len(table) == len(point_keys):
            errors.append(f'{location}: has no quantity; add one, as in "o(y1)" = "0.5"')
        expectations.append(Expectation(point, expected_values))
    return expectations


def _flatten_keys(table: Mapping[str, Any], parser: QuantityParser) -> Iterator[tuple[str, Any]]:
    """Yield the items of `table` with dotted keys; TOML parses `test.accuracy` as a subtable."""
    for key, value in table.items():
        is_quantity = "(" in key or key in parser.scalars
        if isinstance(value, dict) and not is_quantity and "printed" not in value:
            yield from ((f"{key}.{subkey}", item) for subkey, item in value.items())
        else:
            yield key, value


def _parse_entry(key: str, value: Any, parser: QuantityParser) -> list[tuple[Quantity, Any]]:
    """Return (quantity, expected value) pairs for `key`: one per element of a vector or matrix."""
    if not (array := parser.parse_array(key)):
        return [(_parse_quantity(key, parser), value)]
    form, options = parser.matrix_form, value if isinstance(value, dict) else {}
    items = np.array(options.get("printed", value), dtype=object)
    if items.shape != (shape := form.get_shape(array)):
        layout = "a list for each neuron" if array.is_matrix else "one list"
        raise InputError(
            f"{key}: expected the shape {list(shape)}, as {layout}, got {list(items.shape)}"
        )
    return [
        (form.get_quantity(array, *index), options | {"printed": item} if options else item)
        for index, item in np.ndenumerate(items)
    ]


def _parse_quantity(key: str, parser: QuantityParser) -> Quantity:
    known_keys = [*EvaluationPoint.model_fields, *parser.scalars.values()]
    if "(" not in key and key not in known_keys and not parser.parse_parameter_symbol(key):
        raise InputError(f"unknown key or quantity {key!r}; {suggest_alternative(key, known_keys)}")
    return parser.parse_quantity(key)


def _parse_expected_value(key: str, value: object) -> ExpectedValue:
    if not isinstance(value, dict):
        value = {"printed": str(value) if type(value) is int else value}
    return parse_config(ExpectedValue, value, key)


def _check_sample(point: EvaluationPoint, network: Network, dataset: Dataset) -> None:
    samples, noun = dataset.samples, "row"
    if network is not network.recurrent and samples.targets is not None:
        samples, noun = split_into_windows(samples, network.step_count), "window"
    if point.sample and point.sample > len(samples):
        raise InputError(f"sample: there is no {noun} {point.sample}; expected 1 to {len(samples)}")
    if (point.sample and point.input) or (point.target and not point.input):
        raise InputError("input: give either `sample`, or `input` with an optional `target`")
    for key, neurons in (("input", network.inputs), ("target", network.outputs)):
        if (values := getattr(point, key)) is None:
            continue
        if network.step_count > 1 and len(values) != len(neurons):
            raise InputError(
                f"{key}: expected {len(neurons)} values, for the {network.step_count} steps of"
                f" training.bptt, got {len(values)}"
            )
        to_rows([values], key, len(neurons))


def _check_defined(
    quantity: Quantity,
    point: EvaluationPoint,
    network: Network,
    dataset: Dataset,
    settings: Settings,
) -> None:
    has_target = point.target if point.input else dataset.samples.targets is not None
    needs_delta = quantity.stage in ("backward", "update")
    if (needs_delta or quantity.kind in ("E", "E_share", "y")) and not has_target:
        raise InputError(f"{quantity} requires a target; set data.targets or `input` and `target`")
    has_threshold = any(u.activation.is_threshold for u in network.computing_neurons)
    if needs_delta and has_threshold and settings.rule != "perceptron":
        raise InputError(f'{quantity} is undefined for threshold units unless rule = "perceptron"')
    if quantity.kind.startswith("test.") and not dataset.test:
        reasons = [note for note in dataset.notes if note.startswith(NO_TEST_SCORE)]
        reason = reasons[0] if reasons else "these data have no test set; give data.test"
        raise InputError(f"{quantity}: {reason}")
    needs_rate = quantity.kind == "dW" or (quantity.stage == "update" and not settings.has_targets)
    if needs_rate and not settings.rate:
        raise InputError(f"{quantity} requires a learning rate; give training.rate")
    if quantity.kind == "mask":
        _check_mask(quantity, point, network, dataset, settings)


def _check_mask(
    quantity: Quantity,
    point: EvaluationPoint,
    network: Network,
    dataset: Dataset,
    settings: Settings,
) -> None:
    layers = zip(network.layers[1:], settings.list_dropout(network), strict=False)
    if not any(p and network[quantity.names[0]] in layer for layer, p in layers):
        raise InputError(f"{quantity}: training.dropout does not apply to {quantity.names[0]}")
    if point.input or (point.sample and dataset.samples.masks is None):
        raise InputError(
            f"{quantity}: `input`, and `sample` without data.masks, are evaluated without dropout;"
            " remove that key to get the next update's mask"
        )
