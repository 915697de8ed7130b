"""Conversion between edges and an array of weights for each layer, in PyTorch's layout."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, batched, starmap, zip_longest
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurosim.core.arithmetic import Number
from neurosim.core.builders import LayerNames, WeightedEdge, name_layers
from neurosim.core.layers import Convolution, LayerSpec, MaxPooling, Shape, compute_shapes
from neurosim.core.neuron import BIAS
from neurosim.core.random_state import generate_uniform
from neurosim.core.validation import check_size
from neurosim.errors import InputError, raise_if_errors

if TYPE_CHECKING:
    from neurosim.core.network import Network

type Initialization = float | Literal["xavier", "he"]


class LayerArrays(NamedTuple):
    weights: NDArray[Any]  # [to][from], [out][in][row][column], or empty for pooling
    biases: Any  # [to] or [out], or None for a layer without bias edges


def name_kernel_weight(layer_index: int, index: Sequence[int]) -> str:
    """Return the parameter name, 1-based, for `index` = [out, in, row, column] or [out]."""
    return f"{'K' if len(index) > 1 else 'b'}{layer_index}[{','.join(str(k + 1) for k in index)}]"


def name_pooling_weight(layer_index: int) -> str:
    return f"pool{layer_index}"


def list_pooling_constants(network: Network) -> list[str]:
    """Return the names of the frozen parameters on the edges into pooling layers."""
    specs = enumerate(network.layer_specs)
    return [name_pooling_weight(index) for index, spec in specs if isinstance(spec, MaxPooling)]


def compute_init_limit(init: Initialization, shape: Shape) -> float:
    """Return the half-width of the uniform distribution `init` for an array of `shape`."""
    fan_in, fan_out = math.prod(shape[1:]), shape[0] * math.prod(shape[2:])
    if isinstance(init, str):
        return math.sqrt(6 / (fan_in + fan_out if init == "xavier" else fan_in))
    return init


@dataclass
class LayerConnector:
    """Builds the edges between named layers. An edge's weight is a number or a parameter name."""

    names: LayerNames
    specs: Sequence[LayerSpec]
    has_shortcuts: bool = False
    edges: list[WeightedEdge] = field(default_factory=list)
    parameters: dict[str, Number] = field(default_factory=dict)

    def list_weight_shapes(self) -> list[Shape]:
        """Return the shape of the weight array of each layer after the first."""
        sizes, image_shapes = list(map(len, self.names)), compute_shapes(self.specs)
        fan_ins = list(accumulate(sizes)) if self.has_shortcuts else sizes
        shapes = [
            _get_kernel_shape(spec, image_shapes[index])
            if spec
            else (sizes[index + 1], fan_ins[index])
            for index, spec in enumerate(self.specs[1:])
        ]
        check_size(
            sum(n * math.prod(shape[1:]) for n, shape in zip(sizes[1:], shapes, strict=True))
        )
        return shapes

    def initialize_arrays(
        self, init: Initialization, has_bias: bool, seed: int
    ) -> list[LayerArrays]:
        """Sample each row of weights, followed by its bias. Xavier and He set the biases to 0."""
        shapes = self.list_weight_shapes()
        counts = [shape[0] * (math.prod(shape[1:]) + has_bias) for shape in shapes]
        blocks = np.split(generate_uniform(sum(counts), seed), np.cumsum(counts))
        arrays = []
        for shape, values in zip(shapes, blocks, strict=False):
            fan_in = math.prod(shape[1:])
            rows = values.reshape(shape[0], fan_in + has_bias) * compute_init_limit(init, shape)
            rows += 0.0  # converts −0 to +0
            weights = rows[:, :fan_in].reshape(shape)
            biases = np.zeros(shape[0]) if isinstance(init, str) else rows[:, -1]
            arrays.append(LayerArrays(weights, biases if has_bias else None))
        return arrays

    def parse_arrays(self, tables: Any) -> list[LayerArrays]:
        """Return the arrays of `tables`, a `{weights, biases}` for each non-input layer."""
        shapes = self.list_weight_shapes()
        if not isinstance(tables, Sequence) or len(tables) != len(shapes):
            raise InputError(
                f"matrices: expected a list of {len(shapes)} tables, one for each layer after the"
                " first"
            )
        arrays = []
        for number, (table, shape) in enumerate(zip(tables, shapes, strict=True), 1):
            key, allowed_keys = f"matrices[{number}]", {"weights", "biases"} if shape[0] else set()
            if not isinstance(table, Mapping) or not allowed_keys.issuperset(table):
                expected = "{ weights = …, biases = … }" if shape[0] else "{} for pooling"
                raise InputError(f"{key}: expected {expected}, got {table!r:.60}")
            weights = _parse_array(f"{key}.weights", table.get("weights", []), shape)
            biases = table.get("biases")
            biases = None if biases is None else _parse_array(f"{key}.biases", biases, shape[:1])
            arrays.append(LayerArrays(weights, biases))
        return arrays

    def connect_layers(self, arrays: Sequence[LayerArrays]) -> None:
        """Add the incoming edges and named parameters of each non-input layer from `arrays`."""
        image_shapes = compute_shapes(self.specs)
        for index, (spec, layer_arrays) in enumerate(zip(self.specs[1:], arrays, strict=True), 1):
            if isinstance(spec, MaxPooling):
                self._connect_pooling(index, spec, image_shapes[index - 1])
            elif isinstance(spec, Convolution):
                self._connect_convolution(index, spec, image_shapes[index - 1], layer_arrays)
            else:
                self._connect_dense(index, layer_arrays)

    def _connect_pooling(self, index: int, spec: MaxPooling, source_shape: Shape) -> None:
        sources, targets = self.names[index - 1 : index + 1]
        self.parameters[name := name_pooling_weight(index)] = 1
        self.edges += [(sources[u], targets[v], name) for u, v in spec.list_edges(source_shape)]

    def _connect_convolution(
        self, index: int, spec: Convolution, source_shape: Shape, arrays: LayerArrays
    ) -> None:
        sources, targets = self.names[index - 1 : index + 1]
        names = {k: name_kernel_weight(index, k) for k in np.ndindex(arrays.weights.shape)}
        for u, v, k in spec.list_edges(source_shape):
            self.parameters[names[k]] = arrays.weights.item(k)  # omitted if it only covers padding
            self.edges.append((sources[u], targets[v], names[k]))
        if arrays.biases is not None:
            channels = batched(targets, len(targets) // spec.channels, strict=True)
            for c, channel in enumerate(channels):
                self.parameters[name := name_kernel_weight(index, [c])] = arrays.biases.item(c)
                self.edges += [(BIAS, v, name) for v in channel]

    def _connect_dense(self, index: int, arrays: LayerArrays) -> None:
        source_layers = self.names[0 if self.has_shortcuts else index - 1 : index]
        sources, targets = [u for layer in source_layers for u in layer], self.names[index]
        for v, row in zip(targets, arrays.weights.tolist(), strict=True):
            self.edges += [(u, v, w) for u, w in zip(sources, row, strict=True)]
        if arrays.biases is not None:
            self.edges += [
                (BIAS, v, b) for v, b in zip(targets, arrays.biases.tolist(), strict=True)
            ]


def _get_kernel_shape(spec: LayerSpec, source: Shape) -> Shape:
    """Return [out, in, rows, columns], or the shape of an empty array for pooling."""
    return (spec.channels, source[0], *spec.convolution) if isinstance(spec, Convolution) else (0,)


def _parse_array(key: str, values: Any, shape: Shape) -> NDArray[Any]:
    """Return `values` as an object array of `shape`, so that fractions remain exact."""
    array = np.array(values, dtype=object)
    if array.shape != shape:
        layout = {1: "[to]", 2: "[to][from]", 4: "[out][in][row][column]"}[len(shape)]
        raise InputError(
            f"{key}: expected the shape {list(shape)}, as {layout}, got {list(array.shape)}"
        )
    return array


def read_matrices(
    weights: Sequence[ArrayLike], biases: Sequence[ArrayLike] | None
) -> tuple[LayerNames, list[WeightedEdge]]:
    """Return the neuron names and the edges for each layer's `weights` and `biases`."""
    try:
        matrices = [np.asarray(matrix, dtype=float) for matrix in weights]
        vectors = [] if biases is None else [np.asarray(b, dtype=float).ravel() for b in biases]
    except TypeError, ValueError:
        raise InputError("weights, biases: expected numbers in rows of equal length") from None
    if not matrices or any(matrix.ndim != 2 for matrix in matrices):
        raise InputError("weights: expected a list of matrices, one for each non-input layer")
    sizes = [matrices[0].shape[1], *map(len, matrices)]
    raise_if_errors(
        f"weights: matrix {index + 1} has {matrix.shape[1]} columns, but the previous layer has"
        f" {sizes[index]} neurons; matrices are [to][from]"
        for index, matrix in enumerate(matrices)
        if matrix.shape[1] != sizes[index]
    )
    if biases is not None and list(map(len, vectors)) != sizes[1:]:
        raise InputError(
            f"biases: expected vectors of the lengths {sizes[1:]}, got {list(map(len, vectors))}"
        )
    connector = LayerConnector(name_layers(sizes), [None] * len(sizes))
    connector.connect_layers(list(starmap(LayerArrays, zip_longest(matrices, vectors))))
    return connector.names, connector.edges


def read_arrays(network: Network) -> list[LayerArrays]:
    """Return the weights and the biases of each layer after the first. A missing edge is 0."""
    specs = network.layer_specs or [None] * len(network.layers)
    return [
        read_kernel(network, index) if spec else _read_matrix(network, index)
        for index, spec in enumerate(specs[1:], 1)
    ]


def read_kernel(network: Network, layer_index: int) -> LayerArrays:
    """Return the weights and the biases of the convolution or pooling layer at `layer_index`."""
    specs = network.layer_specs
    shape = _get_kernel_shape(specs[layer_index], compute_shapes(specs)[layer_index - 1])
    arrays = LayerArrays(np.zeros(shape), np.zeros(shape[:1]))
    for array in arrays:
        for index in np.ndindex(array.shape):
            if network.has_parameter(name := name_kernel_weight(layer_index, index)):
                array[index] = network.weight(name)
    return arrays


def _read_matrix(network: Network, layer_index: int) -> LayerArrays:
    columns = {u: k for k, u in enumerate([*network.layers[layer_index - 1], network.bias])}
    matrix = np.zeros((len(network.layers[layer_index]), len(columns)))
    for row, v in zip(matrix, network.layers[layer_index], strict=True):
        for u, edge in network.graph.pred[v].items():
            if u not in columns:
                raise InputError(f"{u}->{v} skips a layer, so the network has no weight matrices")
            row[columns[u]] = edge["weight"]
    return LayerArrays(matrix[:, :-1].copy(), matrix[:, -1].copy())
