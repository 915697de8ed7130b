"""The keys of [network], and the network that they describe."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from neurosim.config import ConfigModel, PositiveFloat, PositiveInt, Proportion, try_parse_config
from neurosim.core.activations import LINEAR, Activation, get_activation
from neurosim.core.builders import Layers, WeightedEdge
from neurosim.core.context import Context
from neurosim.core.layers import count_neurons
from neurosim.core.matrices import read_matrices
from neurosim.core.network import Network
from neurosim.errors import InputError, raise_if_errors
from neurosim.scenario.weights import (
    FRACTION_PATTERN,
    MAX_WEIGHT_LENGTH,
    Matrices,
    parse_weight,
    parse_weight_array,
)
from neurosim.sources.paths import resolve_data_path
from neurosim.sources.source import Dataset
lazy from neurosim.core.exchange import read_onnx
lazy from neurosim.scenario.constructions import construct_staircase, construct_true_rows

WeightText = Annotated[str, Field(max_length=MAX_WEIGHT_LENGTH)]  # "1/3", or a parameter's name
FractionText = Annotated[WeightText, Field(pattern=FRACTION_PATTERN)]

KEYS_ALLOWED_WITH_FILE = ("file", "frozen", "neurons")
CONFLICTING_KEYS = {  # each key is mutually exclusive with the keys in its list
    "weights": ["hidden", "init", "bias", "shortcuts"],
    "matrices": ["init", "bias"],
    "construction": ["layers", "weights", "matrices", "init", "bias", "shortcuts", "context"],
}


class ContextConfig(ConfigModel):
    copies: Literal["hidden", "output"] = "hidden"
    decay: Proportion = Context.decay
    start: float = Context.start
    forced: bool = Context.forced

    def build_context(self) -> Context:
        if self.forced and self.copies != "output":
            raise InputError('context.forced: only outputs have targets; set copies = "output"')
        return Context(1 if self.copies == "hidden" else -1, self.decay, self.start, self.forced)


class NeuronConfig(ConfigModel):
    activation: str | None = Field(default=None, description='a name such as "logistic"')
    beta: PositiveFloat | None = Field(default=None, description="a number above 0")
    aggregation: str | None = Field(default=None, description='"sum", "product" or "max"')


class NetworkConfig(ConfigModel):
    file: str | None = Field(default=None, description="the path of an ONNX model")
    layers: list[PositiveInt | list[str] | dict[str, Any]] | None = Field(
        default=None, description='sizes, as in [2, 3, 1], or names, as in [["a", "b"], ["y"]]'
    )
    hidden: Annotated[int, Field(ge=0)] | list[PositiveInt] | None = Field(
        default=None, description="the size of the hidden layer, or a list of sizes"
    )
    activation: str | list[str] = Field(
        description='a name such as "logistic", or a list with one for each layer after the first'
    )
    beta: float | list[float] = 1.0
    weights: dict[str, dict[str, float | WeightText]] | None = Field(
        default=None,
        description="finite numbers in a row for each neuron: y = { a = 0.5, bias = 1 }",
    )
    parameters: dict[str, float | FractionText] | None = Field(
        default=None, description='a finite number for each name: { w = 0.5, v = "1/3" }'
    )
    matrices: list[dict[str, Any]] | None = Field(
        default=None, description="{ weights = …, biases = … } for each layer after the first"
    )
    neurons: dict[str, dict[str, Any]] = Field(
        default={}, description='a table for each neuron: { y = { aggregation = "product" } }'
    )
    init: Annotated[float, Field(ge=0)] | Literal["xavier", "he"] = Field(
        default=0.5, description='a number from 0, "xavier" or "he"'
    )
    bias: bool = True
    shortcuts: bool = False
    frozen: list[str] = Field(default=[], description='a list, as in ["bias", "x1->h1"]')
    fires_at_zero: bool = False
    context: ContextConfig | None = None
    construction: Literal["true-rows", "staircase"] | None = None

    @property
    def output_activation(self) -> Activation:
        """The last layer's activation; linear if its name is unknown (`build_network` raises)."""
        with suppress(InputError):
            return self._get_activation(-1)
        return LINEAR

    def get_layer_size(self, index: int) -> int | None:
        """Return the size of `layers[index]`, or None if the data determine it."""
        if not self.layers:
            return None
        with suppress(InputError):  # `build_network` reports an invalid table
            layer = count_neurons(self.layers)[index]
            return layer if isinstance(layer, int) else len(layer)
        return None

    @property
    def has_weights(self) -> bool:
        return self.weights is not None or self.matrices is not None

    def build_network(self, seed: int, dataset: Dataset | None = None) -> Network:
        """Return the network. `dataset` is required by a construction, or without `layers`."""
        errors = list(self._find_conflicting_keys())
        for name, table in self.neurons.items():
            try_parse_config(NeuronConfig, table, f"neurons.{name}", errors)
        raise_if_errors(errors)
        if self.construction:
            layers, weights = self._apply_construction(dataset)
        else:
            layers, weights = self._resolve_layers(dataset), self._list_edges()
        network = Network.layered(
            layers,
            self.activation,
            weights=weights,
            parameters=self.parameters and {k: parse_weight(w) for k, w in self.parameters.items()},
            matrices=self._parse_matrices(),
            neurons=self.neurons,
            beta=self.beta,
            fires_at_zero=self.fires_at_zero,
            init=self.init,
            bias=self.bias,
            shortcuts=self.shortcuts,
            context=self.context.build_context() if self.context else None,
            seed=seed,
        )
        raise_if_errors(self._freeze_edges(network))
        return network

    def _get_activation(self, index: int) -> Activation:
        names = [self.activation] if isinstance(self.activation, str) else self.activation
        return get_activation(names[index] if names else "")

    def _resolve_layers(self, dataset: Dataset | None) -> Layers:
        if self.hidden is None and self.layers is not None:
            return self.layers
        outer_layers = self.layers or (dataset.widths if dataset else None)
        if self.hidden is None or not outer_layers:
            raise InputError("layers: is missing; give sizes, as in [2, 3, 1], or lists of names")
        tables = list_hidden_tables(self.layers)
        return [outer_layers[0], *tables, *to_layer_sizes(self.hidden), outer_layers[-1]]

    def _list_edges(self) -> list[WeightedEdge] | None:
        if self.weights is None:
            return None
        return [
            (u, v, parse_weight(weight))
            for v, row in self.weights.items()
            for u, weight in row.items()
        ]

    def _parse_matrices(self) -> Matrices | None:
        return self.matrices and [
            {key: parse_weight_array(f"matrices[{number}].{key}", table[key])[0] for key in table}
            for number, table in enumerate(self.matrices, 1)
        ]

    def _apply_construction(
        self, dataset: Dataset | None
    ) -> tuple[Layers, list[WeightedEdge] | None]:
        if not dataset or dataset.samples.targets is None:
            raise InputError("construction: requires data.inputs and data.targets")
        data = dataset.samples.inputs, dataset.samples.targets
        activations = self._get_activation(0), self.output_activation
        if self.construction == "staircase":
            return read_matrices(
                *construct_staircase(*data, *activations, to_layer_sizes(self.hidden))
            )
        return read_matrices(*construct_true_rows(*data, *activations))

    def _find_conflicting_keys(self) -> Iterator[str]:
        pairs = [(key, other_key) for key, keys in CONFLICTING_KEYS.items() for other_key in keys]
        if self.construction == "true-rows":
            pairs.append(("construction", "hidden"))
        for key, other_key in pairs:
            if getattr(self, key) is not None and other_key in self.model_fields_set:
                yield f"{other_key}: conflicts with `{key}`; remove one of the two"

    def _freeze_edges(self, network: Network) -> Iterator[str]:
        """Freeze the edges in `frozen`, and yield a message for each invalid entry."""
        for entry in dict.fromkeys(self.frozen):
            if entry in network and network[entry] in network.outputs:
                yield f'frozen: no edge leaves the output {entry}; give an edge "u->{entry}"'
            is_name = entry in network or network.has_parameter(entry)
            names = [entry] if is_name else [name.strip() for name in entry.split("->", 1)]
            try:
                network.freeze(*names)
            except InputError as error:
                yield f'frozen: {error} (write "u->v", or "u" for all edges that leave u)'


def expand_network_file(table: Any, directory: Path) -> Any:
    """Return the [network] `table` merged with the keys read from its ONNX `file`."""
    if not (isinstance(table, dict) and isinstance(table.get("file"), str)):
        return table
    raise_if_errors(
        f"network.{key}: conflicts with `file`, which defines the network; remove one of the two"
        for key in table
        if key in NetworkConfig.model_fields and key not in KEYS_ALLOWED_WITH_FILE
    )
    return table | read_onnx(resolve_data_path(table["file"], directory))


def to_layer_sizes(hidden: int | list[int] | None) -> list[int]:
    """Return the value of `network.hidden` as a list of layer sizes."""
    return hidden if isinstance(hidden, list) else [hidden] if hidden else []


def list_hidden_tables(layers: Any) -> list[dict[str, Any]]:
    """Return the hidden convolution and pooling entries of `layers`. `hidden` follows them."""
    hidden_layers = layers[1:-1] if isinstance(layers, list) else []
    return [layer for layer in hidden_layers if isinstance(layer, dict)]


def get_weight_rows(network: Network) -> dict[str, dict[str, Any]]:
    """Return the weights as [to][from], the layout of the key `network.weights`."""
    rows: dict[str, dict[str, Any]] = {v.name: {} for v in network.computing_neurons}
    for u, v, edge in network.iterate_edges():
        rows[v.name][u.name] = edge["weight"]
    return rows
