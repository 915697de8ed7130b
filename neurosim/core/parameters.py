"""The graph's edges and weights as objects, in summation order.

An `Edge` and a `Parameter` use the graph's attribute dictionary as their `__dict__`, so `weight`
and `frozen` alias the graph's values. Edges that have the same dictionary share one
parameter.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

from neurosim.core.arithmetic import Number
from neurosim.core.network import Network
from neurosim.core.neuron import BIAS, Neuron


class Parameter:
    """A weight, the edges that use it, and its optimizer state."""

    __slots__ = ("__dict__", "edges", "is_bias", "label", "previous", "rate", "sum")

    weight: Number  # W
    frozen: bool = False
    rate: Number  # σ
    sum: Number  # the running value of `Optimizer.sum_quantity` over the batch
    previous: Number  # the last step ΔW, for momentum

    def __init__(self, attributes: dict[str, Any]) -> None:
        self.__dict__ = attributes
        self.edges: list[Edge] = []
        self.is_bias = True  # whether all of `edges` leave the bias node
        self.label: tuple[str, ...] = ()  # the names of a shared parameter

    @property
    def names(self) -> tuple[str, ...]:
        """The arguments of the parameter's quantities, as in W(i1,h1) or W(w5)."""
        return self.label or (self.edges[0].u.name, self.edges[0].v.name)


class Edge:
    """The edge from u to v.

    Attributes:
        source: The object whose `o` is the edge's input: u, or a `DroppedOutput` under dropout.
        target: The object whose `delta` is backpropagated: v, or an `AggregatedDelta`.
    """

    __slots__ = ("__dict__", "parameter", "source", "target", "u", "v")

    weight: Number  # W(u,v)

    def __init__(self, u: Neuron, v: Neuron, parameter: Parameter) -> None:
        self.u, self.v, self.parameter = u, v, parameter
        self.source: Any = u
        self.target: Any = v
        self.__dict__ = parameter.__dict__
        parameter.edges.append(self)
        parameter.is_bias &= u.name == BIAS


class EdgeIndex:
    """A network's edges and parameters, and the incoming and outgoing edges of each neuron."""

    def __init__(self, network: Network, state_names: Iterable[str] = ()) -> None:
        """Index `network`, and add an attribute to each parameter for each of `state_names`."""
        parameter_class = _define_parameter_class(frozenset(state_names))
        # Separate passes keep the edges adjacent in memory, which makes a large network faster.
        ends = list(network.iterate_edges())
        attributes_by_id = {id(attributes): attributes for *_, attributes in ends}
        parameters = {key: parameter_class(each) for key, each in attributes_by_id.items()}
        self.edges = [Edge(u, v, parameters[id(attributes)]) for u, v, attributes in ends]
        self.incoming: dict[Neuron, list[Edge]] = {u: [] for u in network.neurons}
        self.outgoing: dict[Neuron, list[Edge]] = {u: [] for u in network.neurons}
        for edge in self.edges:
            self.incoming[edge.v].append(edge)
            self.outgoing[edge.u].append(edge)
        self.parameters = list(parameters.values())
        self.trainable_parameters = [each for each in self.parameters if not each.frozen]
        self.trainable_edges = [edge for edge in self.edges if not edge.parameter.frozen]
        self._network, self._parameters = network, parameters
        for names, attributes in network.list_shared_parameters():
            parameters[id(attributes)].label = names

    def get_parameter(self, *names: str) -> Parameter:
        """Return the parameter for `names`: a parameter name, or an edge's source and target."""
        return self._parameters[id(self._network.get_parameter(*names))]


@cache
def _define_parameter_class(state_names: frozenset[str]) -> type[Parameter]:
    """Return a subclass that stores `state_names` in slots, not in the graph's dictionary."""
    slots = state_names.difference(Parameter.__slots__)
    return type("Parameter", (Parameter,), {"__slots__": slots}) if slots else Parameter
