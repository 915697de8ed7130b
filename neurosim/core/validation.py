"""Validation of a network at construction and after edits. `find_*` yields error messages."""

import math
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import chain
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from neurosim.core.activations import Activation
from neurosim.core.aggregations import Aggregation
from neurosim.core.arithmetic import to_float
from neurosim.core.context import Context
from neurosim.core.neuron import BIAS, Neuron
from neurosim.errors import InputError, check_type, raise_if_errors, suggest_alternative

if TYPE_CHECKING:
    from neurosim.core.network import Network

MAX_EDGES = 2_000_000
MAX_SUGGESTIONS = 20  # each suggestion takes time linear in the number of neurons

Layers = Sequence[Sequence[Neuron]]
Edges = Sequence[tuple[str, str, Any]]


def check_size(count: int, noun: str = "edges") -> None:
    if count > MAX_EDGES:
        raise InputError(
            f"layers: {count:,} {noun} exceed the limit of {MAX_EDGES:,}; use smaller layers"
        )


def check_seed(seed: Any) -> None:
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
        raise InputError(f"seed: {seed!r} is out of range; give an integer from 0 to 2³²−1")


def check_nodes(network: Network) -> None:
    """Raise InputError if an edit has made the nodes, the layers or the context invalid."""
    if len(network.graph) != len(network.neurons) or not all(
        map(network.graph.has_node, network.neurons)
    ):
        changed_nodes = set(network.neurons).symmetric_difference(network.graph)
        raise InputError(
            f"graph: the node {min(map(str, changed_nodes))} was added or removed; connect neurons"
            ' such as network["h1"], or create a new network with Network.from_graph'
        )
    layer_neurons = [*chain(*network.layers), network.bias]
    if layer_neurons != network.neurons or [u.name for u in layer_neurons] != list(network):
        raise InputError(
            "layers: a neuron was added, moved, removed or renamed; make a new network with"
            " Network.from_graph"
        )
    if network.bias.o != 1:
        raise InputError(
            f"bias.o: expected 1, got {network.bias.o!r:.40}; for a bias input of -1, negate the"
            " weights of the edges that leave the bias node"
        )
    raise_if_errors(find_layer_errors(network.layers))
    in_degrees = network.graph.in_degree(network.computing_neurons)
    targets = {v.name for v, degree in in_degrees if degree}
    raise_if_errors(find_disconnected_neurons(network.layers, targets))
    check_context(network)


def check_context(network: Network) -> None:
    check_type("context", network.context, Context | None, "a neurosim.Context")
    if network.context and not (
        0 < abs(network.context.layer) < len(network.layers)
        and len(network.layers[network.context.layer]) <= len(network.layers[0])
    ):
        raise InputError(
            f"context.layer: {network.context.layer} must index a layer after the first, with a"
            " context unit in the first layer for each of its neurons"
        )


def check_edges(network: Network) -> None:
    """Raise InputError if an edit has made an edge or a weight invalid."""
    edges = [(str(u), str(v), edge.get("weight")) for u, v, edge in network.graph.edges(data=True)]
    raise_if_errors(find_edge_errors(network.layers, edges))


def find_layer_errors(layers: Layers) -> Iterator[str]:
    if len(layers) < 2 or not all(layers):
        yield "layers: expected at least two layers, each with at least one neuron"
        return
    for name, count in Counter(u.name for layer in layers for u in layer).items():
        if name == BIAS:
            yield f"layers: {BIAS!r} is the bias node's name; remove it from the layers"
        elif count > 1:
            yield f"layers: {name!r} occurs {count} times; give each neuron a unique name"
        elif not _is_valid_name(name):
            yield f"layers: {name!r} is not a valid name; use printable text without outer spaces"
    neurons = [*layer for layer in layers[1:]]  # inputs use no activation or β
    for u in neurons:
        if not isinstance(u.aggregation, Aggregation):
            yield f"aggregation: expected an Aggregation on {u}, got {u.aggregation!r:.40}"
        if not isinstance(u.activation, Activation):
            yield f"activation: expected a neurosim.Activation on {u}, got {u.activation!r:.40}"
            return
    if any(u.activation.is_softmax for layer in layers[1:-1] for u in layer):
        yield 'activation: softmax is for the output layer only, as in ["tanh", "softmax"]'
    softmax_count = sum(u.activation.is_softmax for u in layers[-1])
    if softmax_count and not 1 < softmax_count == len(layers[-1]):
        yield (
            "activation: softmax requires a whole layer of two or more neurons, got"
            f" {softmax_count} of {len(layers[-1])}; for one output use logistic"
        )
    for u in neurons:
        if not (isinstance(u.beta, (float, Real)) and 0 < to_float(u.beta) < math.inf):
            yield f"beta: expected a finite number above 0, got {u.beta!r:.40}"
            return


def find_edge_errors(layers: Layers, edges: Edges) -> Iterator[str]:
    depths = {u.name: index for index, layer in enumerate(layers) for u in layer} | {BIAS: 0}
    keys_of_unknown_names: dict[str, str] = {}
    for u, v, weight in edges:
        if v not in depths:
            keys_of_unknown_names.setdefault(v, f"weights.{v}")
        elif u not in depths:
            keys_of_unknown_names.setdefault(u, f"weights.{v}.{u}")
        elif depths[u] >= depths[v]:
            yield (
                f"weights.{v}.{u}: the edge {u}->{v} runs backward or within a layer, and could"
                " create a cycle; an edge's target must be in a later layer than its source"
            )
        elif not (isinstance(weight, float | Real) and math.isfinite(to_float(weight))):
            yield f"weights.{v}.{u}: the weight is {weight!s:.40}; give a finite number"
    for index, (name, key) in enumerate(keys_of_unknown_names.items()):
        hint = "list it in the layers"
        if index < MAX_SUGGESTIONS:
            hint = suggest_alternative(name, depths)
        yield f"{key}: there is no neuron {name!r}; {hint}"


def find_disconnected_neurons(layers: Layers, targets: Container[str]) -> Iterator[str]:
    """Yield a message for each non-input neuron whose name is not in `targets`."""
    for u in chain(*layers[1:]):
        if u.name not in targets:
            yield f"weights: {u} has no incoming edge; add one, or remove it from the layers"


def find_parameter_errors(
    neuron_names: Container[str], edges: Edges, parameters: Mapping[str, Any]
) -> Iterator[str]:
    """Yield a message for each undefined name in `edges`, and each unused one of `parameters`."""
    edges_by_name = {weight: (u, v) for u, v, weight in edges if isinstance(weight, str)}
    unknown_names = [name for name in edges_by_name if name not in parameters]
    for name in unknown_names[:MAX_SUGGESTIONS]:
        u, v = edges_by_name[name]
        hint = "give a finite number"
        if parameters:
            hint = suggest_alternative(name, map(str, parameters))
        yield f"weights.{v}.{u}: the weight is {name!r:.40}, which is not in `parameters`; {hint}"
    for name in parameters:
        if name in neuron_names or not (isinstance(name, str) and _is_valid_name(name)):
            yield f"parameters.{name}: expected printable text that is not a neuron's name"
        elif name not in edges_by_name:
            yield f"parameters.{name}: no edge uses it; reference it in `weights`, or remove it"


def _is_valid_name(name: str) -> bool:
    return bool(name) and name.isprintable() and name == name.strip()
