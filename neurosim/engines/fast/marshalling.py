"""Conversion of networks, rules and samples to the arguments of the C kernels."""

import math
from array import array
from itertools import chain, count, groupby, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurosim.core.aggregations import MAX, SUM
from neurosim.core.context import Context
from neurosim.core.network import Network
from neurosim.core.rule import Rule
from neurosim.data.samples import Samples
from neurosim.engines.fast import support
from neurosim.engines.protocol import StoppingCriteria

Array = NDArray[Any]


class EdgeArrays(NamedTuple):
    """The edges in the order of `Network.iterate_edges`, which is several times slower."""

    sources: NDArray[np.int32]
    destinations: NDArray[np.int32]
    frozen_flags: NDArray[np.bool_]
    parameter_indices: NDArray[np.int32] | None  # None if no parameter is shared


def marshal_edges(network: Network) -> tuple[EdgeArrays, tuple[dict[str, Any], ...]]:
    """Return the edges, and the graph's attribute dictionary for each parameter, by first use."""
    get_index = dict(zip(network.neurons, count(), strict=False)).__getitem__
    reversed_graph = network.graph.reverse(copy=False)
    incoming = list(map(itemgetter(1), reversed_graph.adjacency()))
    in_degrees = np.fromiter(map(len, incoming), np.int32)
    destinations = np.fromiter(map(get_index, reversed_graph), np.int32).repeat(in_degrees)
    edge_count = len(destinations)
    source_indices = array("i")
    # The neurons of a dense layer have the same sources, which are looked up once.
    for neurons, repeats in groupby(map(tuple, incoming)):
        source_indices.extend(array("i", map(get_index, neurons)) * len(list(repeats)))
    sources = np.frombuffer(source_indices, np.int32)
    attributes = tuple(chain.from_iterable(edges.values() for edges in incoming))
    keys = destinations.astype(np.int64) << 32 | sources
    if (keys[1:] < keys[:-1]).any():
        order = keys.argsort()
        attributes = tuple(map(attributes.__getitem__, order.data))
        sources, destinations = sources[order], destinations[order]
    frozen_flags = np.fromiter(map(dict.get, attributes, repeat("frozen")), bool, edge_count)
    parameter_indices = None
    if any(network.list_shared_parameters()):
        parameters = dict(zip(map(id, attributes), attributes, strict=True))
        indices = dict(zip(parameters, count(), strict=False))
        parameter_indices = np.fromiter(map(indices.get, map(id, attributes)), np.int32, edge_count)
        attributes = tuple(parameters.values())
    return EdgeArrays(sources, destinations, frozen_flags, parameter_indices), attributes


def marshal_neurons(network: Network) -> tuple[Array, ...]:
    """Return the layer widths, and the columns of a `NetworkDescription` for the neurons."""
    input_count, neurons = len(network.layers[0]), network.computing_neurons
    neuron_count = input_count + len(neurons)
    activations, betas = np.zeros(neuron_count, np.uint8), np.ones(neuron_count)
    indices = (support.find_activation_index(u.activation) for u in neurons)
    activations[input_count:] = np.fromiter(indices, np.uint8)
    betas[input_count:] = [u.beta for u in neurons]
    parameters, max_flags = np.zeros(neuron_count), np.zeros(neuron_count, bool)
    parameters[input_count:] = [u.activation.parameter for u in neurons]  # None becomes NaN
    max_flags[input_count:] = [u.aggregation is not SUM and u.aggregation == MAX for u in neurons]
    widths = np.array([len(layer) for layer in network.layers], np.int32)
    return widths, activations, betas, parameters, max_flags


def marshal_rule(rule: Rule) -> tuple[Any, ...]:
    return (
        *(rule.rate, rule.momentum, rule.decay),
        *(support.LOSSES.index(rule.loss), rule.is_perceptron, rule.is_online),
        tuple(variant in rule.variants for variant in support.VARIANTS),
    )


def marshal_optimizer(rule: Rule) -> tuple[int, array[float], array[float]]:
    """Return the optimizer's index, its constants, and the initial value of each state column."""
    optimizer = rule.optimizer
    return (
        support.OPTIMIZERS.index(type(optimizer)),
        array("d", optimizer.get_constants().values()),
        array("d", [optimizer.get_initial_state(name, rule.rate) for name in optimizer.state]),
    )


def marshal_context(network: Network) -> tuple[int, float, float, bool, int]:
    context = network.context or Context(layer=0)
    layer = context.layer % len(network.layers)
    return layer, context.decay, context.start, context.forced, network.step_count


def marshal_dropout(network: Network, rule: Rule) -> array[float]:
    """Return the dropout probability of each layer of `network`."""
    return array("d", [0, *rule.dropout, *[0] * (len(network.layers) - 1 - len(rule.dropout))])


def marshal_samples(samples: Samples, is_training: bool = False) -> tuple[Array | None, ...]:
    targets = None if samples.targets is None else _marshal_table(samples.targets)
    starts = None if samples.starts is None else np.ascontiguousarray(samples.starts, bool)
    masks = _marshal_table(samples.masks) if is_training and samples.masks is not None else None
    return _marshal_table(samples.inputs), targets, starts, samples.target_counts, masks


def marshal_criteria(criteria: StoppingCriteria) -> tuple[Any, ...]:
    """Return the arguments for `criteria`. A bound of None becomes −∞, which no error meets."""
    bounds = criteria.max_error, criteria.max_deviation
    return (
        marshal_samples(criteria.samples),
        *(-math.inf if bound is None else bound for bound in bounds),
        criteria.has_no_mistakes,
    )


def _marshal_table(rows: Array) -> Array:
    table = np.ascontiguousarray(rows, np.uint8 if rows.dtype == np.uint8 else np.float64)
    return table if table.flags.aligned else table.copy()
