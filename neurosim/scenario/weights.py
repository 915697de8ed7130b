"""Parses and serializes weights: numbers, quoted fractions, and the arrays of `matrices`."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from neurosim.core.arithmetic import EXACT, Number, to_float
from neurosim.core.matrices import LayerArrays, LayerConnector
from neurosim.core.network import Network
from neurosim.core.neuron import BIAS
from neurosim.decimals import LongDecimal
from neurosim.errors import InputError

FRACTION_PATTERN = "^-?[0-9]+/[1-9][0-9]*$"
MAX_WEIGHT_LENGTH = 3000
MAX_ARRAY_DEPTH = 4

type Matrices = list[dict[str, Any]]


def parse_weight(weight: Any) -> Any:
    """Return "1/3" as a fraction, and a number or a parameter's name unchanged."""
    is_text = isinstance(weight, str) and len(weight) <= MAX_WEIGHT_LENGTH
    return Fraction(weight) if is_text and re.match(FRACTION_PATTERN, weight) else weight


def serialize_weight(weight: Number) -> float | str:
    """Return a float, or "p/q" if converting the fraction `weight` to float is inexact."""
    if isinstance(weight, Fraction) and EXACT.make_number(float(weight)) != weight:
        return f"{weight.numerator}/{weight.denominator}"
    return weight if isinstance(weight, LongDecimal) else float(weight)


def parse_weight_array(key: str, values: Any, depth: int = 0) -> tuple[Any, list[int]]:
    """Return `values` with fractions parsed, and their shape. Errors are prefixed with `key`."""
    if not isinstance(values, list) or depth == MAX_ARRAY_DEPTH:
        number = parse_weight(values)
        is_number = isinstance(number, int | float | Fraction) and not isinstance(number, bool)
        if not (is_number and math.isfinite(to_float(number))):
            text = str(values).lower() if isinstance(values, bool) else repr(values)
            raise InputError(f'{key}: expected a finite number, as in 0.5 or "1/3", got {text:.40}')
        return float(number) if isinstance(number, int) and abs(number) <= 2**53 else number, []
    items = [parse_weight_array(f"{key}[{k}]", item, depth + 1) for k, item in enumerate(values, 1)]
    item_shape = items[0][1] if items else []
    for number, (_, shape) in enumerate(items, 1):
        if shape != item_shape:
            raise InputError(
                f"{key}[{number}]: has the shape {shape}, but {key}[1] has {item_shape};"
                " give rows of equal length"
            )
    return [item for item, _ in items], [len(items), *item_shape]


def extract_matrices(
    network: Network, convert: Callable[[Number], Any], has_shortcuts: bool = False
) -> Matrices | None:
    """Return the weights of `network` as `matrices`, or None if its edges have no matrix form."""
    specs = network.layer_specs or [None] * len(network.layers)
    names = [[u.name for u in layer] for layer in network.layers]
    connector = LayerConnector(names, specs, has_shortcuts)
    # Connect arrays of indices into `values`, so that each edge gets the index of its weight.
    arrays, count = [], 0
    for shape, layer in zip(connector.list_weight_shapes(), network.layers[1:], strict=True):
        size = math.prod(shape)
        weights, biases = np.split(count + np.arange(size + shape[0]), [size])
        count += size + shape[0]
        has_biases = network.graph.has_edge(network[BIAS], layer[0])
        arrays.append(LayerArrays(weights.reshape(shape), biases if has_biases else None))
    connector.connect_layers(arrays)
    edges = {(u.name, v.name): edge for u, v, edge in network.graph.edges(data=True)}
    if len(edges) != len(connector.edges):
        return None
    values = np.full(count, 0.0, dtype=object)
    for u, v, index in connector.edges:
        name, edge = index if isinstance(index, str) else None, edges.get((u, v))
        if edge is None or edge.get("parameter") != name:
            return None
        if not (name and name.startswith("pool")):
            values[connector.parameters[name] if name else index] = convert(edge["weight"])
        elif edge["weight"] != 1 or not edge.get("frozen"):
            return None
    return [
        {
            key: values[indices].tolist()
            for key, indices in layer._asdict().items()
            if indices is not None and indices.size
        }
        for layer in arrays
    ]
