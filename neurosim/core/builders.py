"""Helpers that convert the arguments of `Network.layered` to layers of neurons."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from numbers import Integral, Real
from typing import Any

import numpy as np

from neurosim.core.activations import LINEAR, Activation, get_activation, make_fire_at_zero
from neurosim.core.aggregations import MAX, SUM, get_aggregation
from neurosim.core.arithmetic import Number, to_float
from neurosim.core.layers import LayerSpec, MaxPooling, count_neurons
from neurosim.core.neuron import Neuron
from neurosim.core.validation import check_size
from neurosim.errors import InputError, check_type, suggest_alternative

type PerLayer[T] = T | Sequence[T]  # one value for all non-input layers, or one value per layer
Layers = Sequence[int | Sequence[str] | Mapping[str, Any]]
LayerNames = list[list[str]]
WeightedEdge = tuple[str, str, Number]  # source, target, and a weight or a parameter name
NEURON_KEYS = ("activation", "beta", "aggregation")


def check_initialization(init: Any, bias: Any) -> None:
    check_type("bias", bias, Integral | np.bool_, "True or False")
    is_number = isinstance(init, Real) and math.isfinite(to_float(init))
    if not (is_number or (isinstance(init, str) and init in ("xavier", "he"))):
        raise InputError(f'init: expected a finite number, "xavier" or "he", got {init!r:.40}')


def find_conflicts(specs: Sequence[LayerSpec], **arguments: object) -> Iterator[str]:
    """Yield a message for each pair of `arguments` that are not None and cannot be combined."""
    keys = {key for key, value in arguments.items() if value is not None}
    if {"weights", "matrices"} <= keys:
        yield "matrices: conflicts with `weights`, which also defines the edges; remove one key"
    if "parameters" in keys and "weights" not in keys:
        yield "parameters: requires `weights` to reference them; add `weights`, or remove the key"
    for key in ("weights", "shortcuts", "context"):
        if any(specs[1:]) and key in keys:
            yield f"{key}: cannot be combined with convolution or pooling in `layers`; remove it"


def name_layers(layers: Layers, context_layer: int | None = None) -> LayerNames:
    """Return the names in each layer: x1, h1, y1 by default, and c1 for `context_layer`."""
    if not isinstance(layers, Sequence | np.ndarray) or len(layers) < 2:
        raise InputError(f"layers: expected at least two, as in [2, 3, 1], got {layers!r:.40}")
    layers = count_neurons(layers)
    check_size(
        sum(abs(int(size)) for size in layers if isinstance(size, int | np.integer)), "neurons"
    )
    x, h, y, c = (map(f"{letter}{{}}".format, count(1)) for letter in "xhyc")
    names = list(map(_name_layer, layers, [x, *[h] * (len(layers) - 2), y], strict=True))
    if context_layer is not None:
        if not 0 < abs(context_layer) < len(layers):
            raise InputError(
                f"context: expected the index of a non-input layer, got {context_layer} for"
                f" {len(layers)} layers"
            )
        names[0] += islice(c, len(names[context_layer]))
    return names


def _name_layer(layer: Any, default_names: Iterator[str]) -> list[str]:
    if isinstance(layer, Integral):
        return list(islice(default_names, max(int(layer), 0)))
    if isinstance(layer, list | tuple) and all(isinstance(name, str) for name in layer):
        return list(layer)
    raise InputError(f"layers: {layer!r:.40} is neither a size nor a list of names")


def create_neurons(
    names: LayerNames,
    specs: Sequence[LayerSpec],
    activation: PerLayer[str | Activation],
    beta: PerLayer[float],
) -> list[list[Neuron]]:
    """Return the neurons by layer. Pooling uses MAX, and LINEAR unless `activation` is a list."""
    labels = _expand_per_layer("activation", activation, len(names) - 1)
    activations = list(map(get_activation, labels))
    betas = _expand_per_layer("beta", beta, len(names) - 1)
    layers = [list(map(Neuron, names[0]))]
    for layer, spec, phi, layer_beta in zip(names[1:], specs[1:], activations, betas, strict=True):
        aggregation = MAX if isinstance(spec, MaxPooling) else SUM
        if aggregation is MAX and isinstance(activation, str | Activation):
            phi = LINEAR
        layers.append([Neuron(name, phi, layer_beta, aggregation=aggregation) for name in layer])
    return layers


def configure_neurons(
    layers: list[list[Neuron]], tables: Mapping[str, Mapping[str, Any]], fires_at_zero: bool
) -> None:
    """Apply each neuron's table in `tables`, and then `fires_at_zero` to every neuron."""
    check_type("neurons", tables, Mapping, "a table for each neuron's name")
    neurons = {u.name: u for layer in layers[1:] for u in layer}
    for name, table in tables.items():
        if name not in neurons:
            hint = suggest_alternative(name, neurons)
            raise InputError(f"neurons.{name}: there is no such non-input neuron; {hint}")
        if not (isinstance(table, Mapping) and set(table) <= set(NEURON_KEYS)):
            raise InputError(
                f"neurons.{name}: expected a table of {', '.join(NEURON_KEYS)}, got {table!r:.60}"
            )
        try:
            apply_neuron_keys(neurons[name], table)
        except InputError as error:
            raise InputError(f"neurons.{name}.{error}") from None
    if fires_at_zero:
        for u in neurons.values():
            u.activation = make_fire_at_zero(u.activation)


def apply_neuron_keys(u: Neuron, table: Mapping[str, Any]) -> None:
    """Set the attributes of `u` from the `NEURON_KEYS` that are in `table`."""
    u.activation = get_activation(table.get("activation", u.activation))
    u.aggregation = get_aggregation(table.get("aggregation", u.aggregation.name))
    u.beta = table.get("beta", u.beta)


def _expand_per_layer(key: str, value: Any, layer_count: int) -> list[Any]:
    """Return `value` repeated `layer_count` times, or as a list if it is a sequence."""
    if not isinstance(value, list | tuple | np.ndarray):
        return [value] * layer_count
    if len(value) != layer_count:
        raise InputError(
            f"{key}: has {len(value)} entries; expected one value, or {layer_count}: one for each"
            " non-input layer"
        )
    return list(value)
