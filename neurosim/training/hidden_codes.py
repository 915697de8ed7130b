"""A hidden layer's outputs as a code: quantization, and the decoder network."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurosim.core.activations import LOGISTIC, Activation
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.errors import InputError

MAX_BITS = 52


class Route(NamedTuple):
    """The part of a network that samples are propagated through. Hidden layers count from 1."""

    start: int | None = None  # None: the inputs
    stop: int | None = None  # None: the outputs
    bits: int | None = None  # the precision of each value of the code


def round_codes(
    codes: ArrayLike, bits: int, activation: Activation = LOGISTIC
) -> NDArray[np.float64]:
    """Round each of `codes` to the nearest of 2^bits uniform levels in the activation's range."""
    low, span = activation.low, activation.high - activation.low
    if not 1 <= bits <= MAX_BITS:
        raise InputError(f"bits: {bits} is out of range; expected an integer from 1 to {MAX_BITS}")
    if math.isinf(span):
        raise InputError(
            f"bits: {activation.name} neurons have no bounded range to divide into levels;"
            " use logistic or tanh for the code"
        )
    interval_count = 2**bits - 1
    fractions = ((np.asarray(codes, dtype=float) - low) / span).clip(0, 1)
    return np.asarray(low + span * np.rint(fractions * interval_count) / interval_count)


def select_hidden_layer(network: Network, layer: int | None = None) -> int:
    """Return the validated hidden `layer`, counted from 1; by default the narrowest layer."""
    hidden_indices = range(1, len(network.layers) - 1)
    if not hidden_indices:
        raise InputError("the network has no hidden layer, so it has no code; add a hidden layer")
    if layer is None:
        return min(hidden_indices, key=lambda k: len(network.layers[k]))
    if layer not in hidden_indices:
        index_range = "1" if len(hidden_indices) == 1 else f"1 to {len(hidden_indices)}"
        raise InputError(f"there is no hidden layer {layer} in {network.shape}; give {index_range}")
    return layer


def build_decoder(network: Network, layer: int) -> Network:
    """Return the layers after the hidden `layer` as a network, with that layer as its inputs."""
    code_layer, *later_layers = network.layers[select_hidden_layer(network, layer) :]
    targets = {v for each in later_layers for v in each}
    sources = {*code_layer, *targets, network.bias}
    edges = [(u, v, edge["weight"]) for u, v, edge in network.iterate_edges() if v in targets]
    for u, v, _ in edges:
        if u not in sources:
            raise InputError(
                f"the edge {u}->{v} skips layer {layer}, so that layer alone cannot be decoded;"
                " use a network without shortcuts"
            )
    layers = [
        [Neuron(u.name) for u in code_layer],
        *([replace(u) for u in each] for each in later_layers),
    ]
    return Network(layers, [(u.name, v.name, weight) for u, v, weight in edges])
