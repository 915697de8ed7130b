"""A network's matrix form: the scalar quantities in arrays such as W2, z1 and dE/dW2.

Layer 0 holds the inputs. The matrix W1 maps layer 0 to layer 1, and is indexed [to][from].
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from neurosim.core.aggregations import SUM
from neurosim.core.network import Network
from neurosim.core.neuron import BIAS
from neurosim.core.quantities import KINDS, Quantity
from neurosim.errors import InputError
from neurosim.formatting import transliterate_text

# The quantity kind for each array name without its layer index.
VECTOR_HEADS = {"z": "net", "a": "o", "delta": "delta", "mask": "mask", "da/dz": "do/dnet"}
VECTOR_HEADS |= {"dE/da": "grad_o", "dE/dz": "dE/dnet"}
PARAMETER_PREFIXES = {"": "W", "d": "dW", "dE/d": "grad"}  # before W or b
ARRAY_NAME = re.compile(r"(?P<head>[A-Za-z/]+)(?P<layer>[0-9]{1,4})")
NESTED_NAME = re.compile(r"(?P<kind>\w+)\((?P<head>[Wb])(?P<layer>[0-9]{1,4})\)")  # moment1(W2)


class LayerArray(NamedTuple):
    """One kind of quantity of a whole layer: of its neurons, its weights or its biases."""

    kind: str
    layer: int
    is_bias: bool = False

    @property
    def is_matrix(self) -> bool:
        return KINDS[self.kind].subject == "parameter" and not self.is_bias

    def __str__(self) -> str:
        """Return the canonical name, which `parse_array_name` parses."""
        if KINDS[self.kind].subject == "neuron":
            heads = {kind: head for head, kind in VECTOR_HEADS.items()}
            return f"{heads[self.kind]}{self.layer}" if self.kind in heads else self.kind
        name = f"{'b' if self.is_bias else 'W'}{self.layer}"
        prefixes = {kind: prefix for prefix, kind in PARAMETER_PREFIXES.items()}
        return prefixes[self.kind] + name if self.kind in prefixes else f"{self.kind}({name})"


def parse_array_name(text: str, network: Network) -> LayerArray | None:
    """Return the array that `text` names, or None. The loss symbol may be E, L or C."""
    name = re.sub("^d[LC]/", "dE/", transliterate_text(text).replace(" ", ""))
    if name in ("x", "y"):
        return LayerArray("o", 0) if name == "x" else LayerArray("y", len(network.layers) - 1)
    if match := NESTED_NAME.fullmatch(name):
        kind = KINDS.get(match["kind"])
        if kind and kind.subject == "parameter":
            return LayerArray(kind.name, int(match["layer"]), match["head"] == "b")
    elif match := ARRAY_NAME.fullmatch(name):
        head, layer = match["head"], int(match["layer"])
        if head in VECTOR_HEADS:
            return LayerArray(VECTOR_HEADS[head], layer)
        if head[-1] in "Wb" and head[:-1] in PARAMETER_PREFIXES:
            return LayerArray(PARAMETER_PREFIXES[head[:-1]], layer, head[-1] == "b")
    return None


class MatrixForm:
    def __init__(self, network: Network) -> None:
        self.check_network(network)
        self.network = network
        self.positions = {  # the layer and the row of each neuron, by name
            u.name: (index, row)
            for index, layer in enumerate(network.layers)
            for row, u in enumerate(layer)
        }
        self._shared_names = network.map_shared_names()

    def check_network(self, network: Network) -> None:
        """Raise InputError if a layer of `network` does not compute φ(W·a + b)."""
        if reason := next(_find_irregularities(network), None):
            raise InputError(f"the network has no matrix form: {reason}")

    def has_biases(self, layer: int) -> bool:
        return self.network.graph.has_edge(self.network.bias, self.network.layers[layer][0])

    def list_weight_arrays(self, layer: int) -> list[LayerArray]:
        """Return W and any b of `layer`; an empty list for layer 0."""
        biases = [LayerArray("W", layer, is_bias=True)] * self.has_biases(layer)
        return [LayerArray("W", layer), *biases] if layer else []

    def get_shape(self, array: LayerArray) -> tuple[int, ...]:
        """Return (rows, columns) or (rows,). Raise InputError if the network lacks `array`."""
        layers = self.network.layers
        min_layer = 0 if array.kind in ("o", "grad_o") else 1
        if not min_layer <= array.layer < len(layers):
            raise InputError(
                f"expected a layer from {min_layer} to {len(layers) - 1}, got {array.layer}"
            )
        if array.is_bias and not self.has_biases(array.layer):
            raise InputError(f"layer {array.layer} has no biases")
        row_count = len(layers[array.layer])
        return (row_count, len(layers[array.layer - 1])) if array.is_matrix else (row_count,)

    def get_quantity(self, array: LayerArray, row: int, column: int = 0) -> Quantity:
        """Return the element of `array` at `row` and `column`. δ is −∂E/∂net."""
        network = self.network
        v = network.layers[array.layer][row]
        if KINDS[array.kind].subject == "neuron":
            return Quantity(array.kind, v.names)
        u = network.bias if array.is_bias else network.layers[array.layer - 1][column]
        names = self._shared_names.get(id(network.graph.succ[u][v]), (u.name, v.name))
        return Quantity(array.kind, names)

    def list_quantities(self, array: LayerArray) -> list[list[Quantity]]:
        """Return the rows of `array`. A vector is a column, so each of its rows has one element."""
        row_count, column_count = (*self.get_shape(array), 1)[:2]
        return [
            [self.get_quantity(array, row, column) for column in range(column_count)]
            for row in range(row_count)
        ]


def _find_irregularities(network: Network) -> Iterator[str]:
    """Yield each reason that a layer of `network` does not compute φ(W·a + b)."""
    if network is not network.recurrent:
        yield "training.bptt unrolls the network into a copy of each layer for each step"
    if any(network.layer_specs[1:]):
        yield "its convolution or pooling layers are not fully connected"
    for index, layer in enumerate(network.layers[1:], 1):
        first_neuron, sources = layer[0], network.layers[index - 1]
        allowed_sources, predecessors = {*sources, network.bias}, network.graph.pred
        for v in layer:
            if v.aggregation != SUM:
                yield f"{v} computes the {v.aggregation.name} of its weighted inputs, not their sum"
            actual_sources = set(predecessors[v])
            if shortcuts := actual_sources - allowed_sources:
                yield f"the edge {min(map(str, shortcuts))}->{v} skips a layer"
            if missing_sources := allowed_sources - actual_sources - {network.bias}:
                source_name = min(map(str, missing_sources))
                yield f"there is no edge {source_name}->{v}, which W{index} would hold"
            if (network.bias in actual_sources) != (network.bias in predecessors[first_neuron]):
                yield f"only one of {first_neuron} and {v}, both in layer {index}, has a {BIAS}"
            if (v.activation, v.beta) != (first_neuron.activation, first_neuron.beta):
                yield f"{first_neuron} and {v}, both in layer {index}, differ in activation or beta"
