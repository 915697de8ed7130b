"""A network: ordered layers of neurons on a networkx DiGraph, with W(u,v) on its edges."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import networkx as nx

from neurosim.core import builders
from neurosim.core.activations import Activation
from neurosim.core.arithmetic import Number
from neurosim.core.builders import Layers, PerLayer, WeightedEdge
from neurosim.core.context import Context
from neurosim.core.graph_import import Graph, assign_layers, list_edges_and_parameters
from neurosim.core.layers import LayerSpec, parse_layer_specs
from neurosim.core.matrices import (
    Initialization,
    LayerConnector,
    list_pooling_constants,
    read_arrays,
    read_matrices,
)
from neurosim.core.neuron import BIAS, Neuron
from neurosim.core.validation import (
    check_context,
    check_nodes,
    check_size,
    find_disconnected_neurons,
    find_edge_errors,
    find_layer_errors,
    find_parameter_errors,
)
from neurosim.errors import InputError, check_type, raise_if_errors, suggest_alternative
lazy from neurosim.core.exchange import read_onnx, write_onnx
lazy from neurosim.render.plots.svg import render_network_svg


class Network:
    """Ordered neurons, and a graph whose edges have `weight`, and any `frozen` and `parameter`."""

    step_count = 1  # of an unrolled network
    layer_specs: Sequence[LayerSpec] = ()  # empty without convolution or pooling
    last_training: Any = None  # the `LastTraining` that the last call of `train` recorded
    column_names: dict[str, str] = {}  # noqa: RUF012 (by neuron, if it was trained on a frame)

    def __init__(
        self,
        layers: Sequence[Sequence[Neuron]],
        weights: Iterable[WeightedEdge],
        context: Context | None = None,
        parameters: Mapping[str, Number] | None = None,
    ) -> None:
        """Connect `layers` by `weights`: edges (u, v, W), with W a number or a parameter name.

        Edges that name the same key of `parameters` share it. Context units are last in layer 0.
        """
        raise_if_errors(find_layer_errors(layers))
        check_type("parameters", parameters, Mapping | None, "a table of names and numbers")
        try:
            edges = [(str(u), str(v), weight) for u, v, weight in weights]
        except TypeError, ValueError:
            raise InputError("weights: expected triples (u, v, W)") from None
        check_size(len(edges))
        self._set_layers(layers, context)
        parameters = parameters or {}
        raise_if_errors(find_parameter_errors(self, edges, parameters))
        numeric_edges = [(u, v, parameters[w] if isinstance(w, str) else w) for u, v, w in edges]
        targets = {v for _, v, _ in edges}
        raise_if_errors(
            [*find_edge_errors(layers, numeric_edges), *find_disconnected_neurons(layers, targets)]
        )
        shared_dicts = {name: {"weight": w, "parameter": name} for name, w in parameters.items()}
        neurons = self._neurons_by_name
        self._add_edges(
            (neurons[u], neurons[v], shared_dicts[w] if isinstance(w, str) else {"weight": w})
            for u, v, w in edges
        )
        check_context(self)

    def _set_layers(self, layers: Sequence[Sequence[Neuron]], context: Context | None) -> None:
        self.layers = [list(layer) for layer in layers]
        self.bias = Neuron(BIAS, o=1)  # an integer is exact in every arithmetic
        self.neurons = [*chain(*layers), self.bias]
        self._neurons_by_name = {u.name: u for u in self.neurons}
        self._has_named_parameters = False
        self.graph: nx.DiGraph[Neuron] = nx.DiGraph(context=context)
        self.graph.add_nodes_from(self.neurons)

    def _add_edges(self, edges: Iterable[tuple[Neuron, Neuron, dict[str, Any]]]) -> None:
        """Insert `edges` directly: `add_edge` would copy a shared attribute dictionary."""
        graph: Any = self.graph
        successors, predecessors = graph._succ, graph._pred
        for u, v, attributes in edges:
            successors[u][v] = predecessors[v][u] = attributes
            if "parameter" in attributes:
                self._has_named_parameters = True

    @classmethod
    def layered(
        cls,
        layers: Layers,
        activation: PerLayer[str | Activation],
        *,
        weights: Iterable[WeightedEdge] | None = None,
        parameters: Mapping[str, Number] | None = None,
        matrices: Sequence[Mapping[str, ArrayLike]] | None = None,
        neurons: Mapping[str, Mapping[str, Any]] | None = None,
        beta: PerLayer[float] = 1.0,
        fires_at_zero: bool = False,
        init: Initialization = 0.5,
        bias: bool = True,
        shortcuts: bool = False,
        context: Context | None = None,
        seed: int = 1,
    ) -> Self:
        """Build layers from sizes, names or tables. The keywords are the keys of [network]."""
        check_type("context", context, Context | None, "a neurosim.Context")
        builders.check_initialization(init, bias)
        names = builders.name_layers(layers, context.layer if context else None)
        specs = parse_layer_specs(layers)
        conflicts = builders.find_conflicts(
            specs,
            weights=weights,
            matrices=matrices,
            parameters=parameters,
            context=context,
            shortcuts=shortcuts or None,
        )
        raise_if_errors(conflicts)
        neuron_layers = builders.create_neurons(names, specs, activation, beta)
        builders.configure_neurons(neuron_layers, neurons or {}, fires_at_zero)
        raise_if_errors(find_layer_errors(neuron_layers))
        if weights is None:
            connector = LayerConnector(names, specs, bool(shortcuts))
            if matrices is None:
                connector.connect_layers(connector.initialize_arrays(init, bool(bias), seed))
            else:
                connector.connect_layers(connector.parse_arrays(matrices))
            weights, parameters = connector.edges, connector.parameters
        network = cls(neuron_layers, weights, context, parameters)
        network.layer_specs = specs if any(specs) else ()
        for name in list_pooling_constants(network):
            network.freeze(name)
        return network

    @classmethod
    def from_graph(cls, graph: Graph, activation: str | Activation = "logistic") -> Self:
        """Build from an acyclic `graph` with `weight`. Sources become inputs, and sinks outputs."""
        layers = assign_layers(graph, activation)
        keys = [field.name for field in fields(Context) if f"context_{field.name}" in graph.graph]
        context_fields = {key: graph.graph[f"context_{key}"] for key in keys}
        context = Context(**context_fields) if context_fields else graph.graph.get("context")
        edges, parameters = list_edges_and_parameters(graph)
        network = cls(layers, edges, context, parameters)
        for u, v, edge in graph.edges(data=True):
            if edge.get("frozen"):
                network.freeze(str(u), str(v))
        return network

    @classmethod
    def from_matrices(
        cls,
        weights: Sequence[ArrayLike],
        biases: Sequence[ArrayLike] | None = None,
        activation: PerLayer[str | Activation] = "logistic",
        beta: PerLayer[float] = 1.0,
    ) -> Self:
        """Build from a matrix [to][from] and a vector of biases for each layer after the first."""
        names, edges = read_matrices(weights, biases)
        return cls.layered(names, activation, weights=edges, beta=beta)

    @classmethod
    def from_onnx(cls, path: str | Path) -> Self:
        """Build from an ONNX model that is a chain of dense, convolution and pooling layers."""
        return cls.layered(**read_onnx(path))

    def to_onnx(self, path: str | Path, *, precision: str = "float64", force: bool = False) -> None:
        """Write an ONNX model to `path`. Overwriting another tool's file requires `force`."""
        write_onnx(self, path, force, precision=precision)

    def to_matrices(self) -> tuple[list[NDArray[np.float64]], list[NDArray[np.float64]]]:
        """Return each layer's weights and biases, in PyTorch's layout. A missing edge is 0."""
        arrays = read_arrays(self)
        return [weights for weights, _ in arrays], [biases for _, biases in arrays]

    def copy(self) -> Self:
        """Return an equal network with new neurons and edges, and no training history."""
        check_nodes(self)
        clone = object.__new__(type(self))
        clone._set_layers([[replace(u) for u in layer] for layer in self.layers], self.context)
        clone.layer_specs, clone.column_names = self.layer_specs, self.column_names
        neurons = dict(zip(self.neurons, clone.neurons, strict=True))
        copies: dict[int, dict[str, Any]] = {}  # edges that share a dictionary share its copy
        clone._add_edges(
            (neurons[u], neurons[v], copies.setdefault(id(attributes), attributes.copy()))
            for u, v, attributes in self.iterate_edges()
        )
        return clone

    @property
    def recurrent(self) -> Network:
        """The recurrent network of an unrolled network, and otherwise `self`."""
        return self

    @property
    def context(self) -> Context | None:
        """The configuration of the context units. The graph stores it, for `from_graph`."""
        return self.graph.graph.get("context")

    @context.setter
    def context(self, context: Context | None) -> None:
        self.graph.graph["context"] = context

    @property
    def context_units(self) -> list[Neuron]:
        return self.layers[0][-len(self.layers[self.context.layer]) :] if self.context else []

    @property
    def inputs(self) -> list[Neuron]:
        return self.layers[0][: len(self.layers[0]) - len(self.context_units)]

    @property
    def outputs(self) -> list[Neuron]:
        return self.layers[-1]

    @property
    def outputs_per_step(self) -> int:
        return len(self.layers[-1]) // self.step_count

    @property
    def output_groups(self) -> list[list[Neuron]]:
        """The outputs grouped by step. Softmax and the loss apply to each group separately."""
        outputs, size = self.outputs, self.outputs_per_step
        return [outputs[start : start + size] for start in range(0, len(outputs), size)]

    @property
    def computing_neurons(self) -> list[Neuron]:
        """The neurons that have a net input: all except the first layer and ũ."""
        return self.neurons[len(self.layers[0]) : -1]

    @property
    def is_threshold(self) -> bool:
        return all(u.activation.is_threshold for u in self.computing_neurons)

    def iterate_edges(self) -> Iterator[tuple[Neuron, Neuron, dict[str, Any]]]:
        """Yield (u, v, attributes) in summation order: by v, then by u, with the bias last."""
        neuron_indices = {u: k for k, u in enumerate(self.neurons)}
        incoming = dict(self.graph.reverse(copy=False).adjacency())  # plain dicts, unlike `pred`
        for v in self.computing_neurons:
            for u in sorted(incoming[v], key=neuron_indices.__getitem__):
                yield u, v, incoming[v][u]

    def get_edge(self, u: str, v: str) -> dict[str, Any]:
        """Return the attributes of the edge from u to v."""
        if not self.graph.has_edge(self[u], self[v]):
            raise InputError(f"there is no edge from {u} to {v}")
        return self.graph.succ[self[u]][self[v]]

    @property
    def named_parameters(self) -> Mapping[str, list[tuple[Neuron, Neuron]]]:
        """The edges that use each named parameter."""
        cache = self.graph.__networkx_cache__  # cleared whenever an edge is added or removed
        if "parameters" not in cache:
            cache["parameters"] = {}
            for u, v, attributes in self.iterate_edges() if self._has_named_parameters else ():
                if "parameter" in attributes:
                    cache["parameters"].setdefault(attributes["parameter"], []).append((u, v))
        return cache["parameters"]  # type: ignore[no-any-return]

    def has_parameter(self, name: str) -> bool:
        return isinstance(name, str) and name in self.named_parameters

    def get_parameter(self, u: str, v: str | None = None) -> dict[str, Any]:
        """Return the attributes of the edge from u to v, or of the parameter named `u`."""
        if v is not None:
            return self.get_edge(u, v)
        parameters = self.named_parameters
        if not self.has_parameter(u):
            hint = suggest_alternative(u, parameters) if parameters else "give an edge's u and v"
            raise InputError(f"there is no parameter {u!r}; {hint}")
        return self.graph.edges[parameters[u][0]]

    def normalize_parameter_names(self, *names: str) -> tuple[str, ...]:
        """Return the canonical `names`: (name,) if the parameter is shared, otherwise (u, v)."""
        name = self.get_parameter(*names).get("parameter", "")
        if not (edges := self.named_parameters.get(name)):
            return names
        return (name,) if len(edges) > 1 else tuple(map(str, edges[0]))

    def list_shared_parameters(self) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
        """Yield the normalized names and the attributes of each parameter with several edges."""
        for name, edges in self.named_parameters.items():
            if len(edges) > 1:
                yield (name,), self.graph.edges[edges[0]]

    def map_shared_names(self) -> dict[int, tuple[str, ...]]:
        """Return the names of each shared parameter, by the id of its attribute dictionary."""
        return {id(attributes): names for names, attributes in self.list_shared_parameters()}

    def weight(self, u: str, v: str | None = None) -> Number:
        """Return W(u,v), or the weight of the parameter named `u`."""
        return self.get_parameter(u, v)["weight"]

    def freeze(self, u: str, v: str | None = None) -> None:
        """Freeze the edge from `u` to `v`; without `v`, the parameter `u` or all edges from `u`."""
        if v is None and not self.has_parameter(u):
            for attributes in self.graph.succ[self[u]].values():
                attributes["frozen"] = True
        else:
            self.get_parameter(u, v)["frozen"] = True

    def __contains__(self, name: object) -> bool:
        return name in self._neurons_by_name

    def __iter__(self) -> Iterator[str]:
        return iter(self._neurons_by_name)

    def __getitem__(self, name: str) -> Neuron:
        if not isinstance(name, str) or name not in self._neurons_by_name:
            raise InputError(f"there is no neuron {name!r}; {suggest_alternative(str(name), self)}")
        return self._neurons_by_name[name]

    @property
    def shape(self) -> str:
        """The sizes of the layers, as in 2-3-1."""
        return "-".join(str(len(layer)) for layer in self.layers)

    def __repr__(self) -> str:
        return f"<Network {self.shape}, {self.graph.number_of_edges()} weights>"

    def _repr_svg_(self) -> str:
        """Return the network's SVG diagram for a notebook. The renderer is a higher layer."""
        return render_network_svg(self)
