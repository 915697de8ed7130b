"""Layers and weights from a user's networkx graph, or from GraphML that neurosim wrote."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

lazy import networkx as nx

from neurosim.core.activations import Activation, make_fire_at_zero
from neurosim.core.arithmetic import Number
from neurosim.core.builders import WeightedEdge, apply_neuron_keys
from neurosim.core.neuron import BIAS, Neuron
from neurosim.errors import InputError

type Graph = nx.DiGraph[Any]


def list_edges_and_parameters(graph: Graph) -> tuple[list[WeightedEdge], dict[str, Number]]:
    """Return the arguments `weights` and `parameters` of `Network` for `graph`."""
    edges: list[WeightedEdge] = []
    parameters: dict[str, Number] = {}
    for u, v, edge in graph.edges(data=True):
        weight, name = _read_weight(edge), edge.get("parameter")
        if name is not None and parameters.setdefault(str(name), weight) != weight:
            raise InputError(
                f"graph: the edges of the parameter {name!r} have the weights"
                f" {parameters[str(name)]} and {weight}; make them equal"
            )
        edges.append((str(u), str(v), weight if name is None else str(name)))
    return edges, parameters


def _read_weight(edge: dict[str, Any]) -> Number:
    """Return `exact_weight` of `edge` if it rounds to `weight`, and otherwise `weight`."""
    if "exact_weight" in edge:
        with suppress(KeyError, ValueError, ArithmeticError):
            if float(exact_weight := Fraction(edge["exact_weight"])) == edge["weight"]:
                return exact_weight
    return edge.get("weight")


def assign_layers(graph: Graph, default_activation: str | Activation) -> list[list[Neuron]]:
    """Return the layers of `graph`: each node at its longest-path depth, and the sinks last."""
    if not isinstance(graph, nx.DiGraph) or graph.is_multigraph():
        raise InputError(f"graph: expected a networkx.DiGraph, got {type(graph).__name__}")
    if not nx.is_directed_acyclic_graph(graph):
        cycle = "".join(f"{edge[0]} -> " for edge in nx.find_cycle(graph))
        raise InputError(f"graph: {cycle}… is a cycle; remove one of its edges")
    # A stored `layer` attribute takes precedence, even where a hidden neuron is a sink.
    stored_layers = nx.get_node_attributes(graph, "layer") if "layer_count" in graph.graph else {}
    depths: dict[Any, int] = {}
    for v in nx.topological_sort(graph):
        depths[v] = max(
            (max(depths[u] + 1, stored_layers.get(v, 0)) for u in graph.pred[v]), default=0
        )
    layers: list[list[Neuron]] = [[] for _ in range(max(depths.values(), default=0) + 1)]
    for node, attributes in graph.nodes(data=True):
        if str(node) != BIAS:
            is_hidden = (
                node in stored_layers and stored_layers[node] < graph.graph["layer_count"] - 1
            )
            is_output = depths[node] > 0 and not graph.succ[node] and not is_hidden
            neuron = _create_neuron(node, attributes, default_activation)
            layers[-1 if is_output else depths[node]].append(neuron)
    return [layers[0], *filter(None, layers[1:])]


def _create_neuron(
    node: Any, attributes: dict[str, Any], default_activation: str | Activation
) -> Neuron:
    if isinstance(node, Neuron):
        return replace(node)
    u = Neuron(str(node))
    apply_neuron_keys(u, {"activation": default_activation} | attributes)
    if attributes.get("fires_at_zero"):
        u.activation = make_fire_at_zero(u.activation)
    return u
