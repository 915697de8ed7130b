"""Runs an update on expressions for only the edges that the shown formulas refer to.

The scheduler runs on a copy of the network that has all neurons and few edges. An engine computes
each net and hidden δ on the whole network, so every neuron's value is exact. A parameter's
assignments depend only on the neurons' values and the parameter's state, so they are also exact.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from neurosim.core.aggregations import SUM
from neurosim.core.events import Event
from neurosim.core.network import Network
from neurosim.core.neuron import BIAS, Neuron
from neurosim.core.quantities import Quantity
from neurosim.core.scheduler import Sample
from neurosim.core.state import State, restore_state
from neurosim.engines.fast.support import VARIANTS
from neurosim.tracing.expressions import ExpressionArithmetic, to_expression
from neurosim.tracing.replay import NeuronColumns, ReplayEngine
from neurosim.training.run import Run
from neurosim.variants import create_scheduler

MIN_PRUNED_EDGES = 1000  # deriving a smaller network takes under 0.05 s per sample

type EdgeEnds = tuple[Neuron, Neuron]


def can_prune(run: Run, min_edges: int = MIN_PRUNED_EDGES) -> bool:
    """Return whether `run` can be pruned. Variants outside `VARIANTS` may access any edge."""
    network = run.scheduled_network
    return (
        network.graph.number_of_edges() >= min_edges
        and set(run.rule.variants).issubset(VARIANTS)
        and (run.is_training or not network.context)
    )


def get_edge_group(quantity: Quantity) -> Quantity | None:
    """Return the key of the edges that the formula of `quantity` depends on, or None.

    The key is W for the edges of a parameter, net for a neuron's incoming edges, grad_o for its
    outgoing edges, and theta for its bias.
    """
    if quantity.kind in ("net", "theta"):
        return quantity
    if quantity.kind in ("delta", "grad_o"):
        return Quantity("grad_o", quantity.names)
    return Quantity("W", quantity.names) if quantity.is_per_parameter else None


class PruningEngine(ReplayEngine):
    """The engine and the lookup tables that all pruned updates of one network share."""

    @cached_property
    def shared_names(self) -> dict[int, tuple[str, ...]]:
        """The names of each shared parameter, by the id of its attribute dictionary."""
        return self.network.map_shared_names()

    def list_group_edges(self, group: Quantity) -> Sequence[EdgeEnds]:
        """Return the edges for a key of `get_edge_group`."""
        network, graph = self.network, self.network.graph
        match group:
            case ("net", [name]):
                return list(graph.in_edges(network[name]))
            case ("grad_o", [name]):
                return list(graph.out_edges(network[name]))
            case ("theta", [name]) if not graph.has_edge(network.bias, network[name]):
                return []
        names = (BIAS, *group.names) if group.kind == "theta" else group.names
        shared_edges = self._shared_edges.get(id(network.get_parameter(*names)))
        return shared_edges or [(network[names[0]], network[names[1]])]

    @cached_property
    def required_edges(self) -> list[EdgeEnds]:
        """One edge into each sum, and every edge into a product or a maximum."""
        edges: list[EdgeEnds] = []
        for v in self.network.computing_neurons:
            sources = self.network.graph.pred[v]
            edges += (
                [(u, v) for u in sources] if v.aggregation != SUM else [(next(iter(sources)), v)]
            )
        return edges

    @cached_property
    def _shared_edges(self) -> dict[int, list[EdgeEnds]]:
        edges = defaultdict(list)
        for u, v, attributes in self.network.iterate_edges() if self.shared_names else ():
            if id(attributes) in self.shared_names:
                edges[id(attributes)].append((u, v))
        return edges


class PrunedNetwork(Network):
    """A copy with the edges of `groups`. Only the parameters among `groups` are trainable."""

    def __init__(self, pruner: PruningEngine, groups: Iterable[Quantity]) -> None:
        self._source = source = pruner.network
        self._shared_names, self.step_count = pruner.shared_names, source.step_count
        self._set_layers([[replace(u) for u in layer] for layer in source.layers], source.context)
        self.originals: dict[int, dict[str, Any]] = {}  # keyed by the id of the copy
        self._copies: dict[int, dict[str, Any]] = {}  # keyed by the id of the original
        trainable_edges: list[EdgeEnds] = []
        frozen_edges = list(pruner.required_edges)
        for group in groups:
            is_parameter = group.kind in ("W", "theta")
            (trainable_edges if is_parameter else frozen_edges).extend(
                pruner.list_group_edges(group)
            )
        neurons = dict(zip(source.neurons, self.neurons, strict=True))
        successors = dict(source.graph.adjacency())
        self._add_edges(
            (neurons[u], neurons[v], self._copy_attributes(successors[u][v], override))
            for edges, override in ((trainable_edges, {}), (frozen_edges, {"frozen": True}))
            for u, v in edges
        )

    def _copy_attributes(self, original: Any, override: dict[str, Any]) -> dict[str, Any]:
        if id(original) not in self._copies:
            self._copies[id(original)] = attribute_copy = original | override
            self.originals[id(attribute_copy)] = original
        return self._copies[id(original)]

    @property
    def recurrent(self) -> Network:
        return self if self._source.recurrent is self._source else self._source.recurrent

    def get_parameter(self, u: str, v: str | None = None) -> dict[str, Any]:
        return self._copies[id(self._source.get_parameter(u, v))]

    def list_shared_parameters(self) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
        for key in self._copies.keys() & self._shared_names.keys():
            yield self._shared_names[key], self._copies[key]


class ComputedUpdate:
    """The next update of `run`, computed numerically.

    Attributes:
        start: The state before the update.
        end: The state after the update, or None if it diverges and therefore cannot be pruned.
    """

    def __init__(self, pruner: PruningEngine, run: Run, batch: Sequence[Sample]) -> None:
        self.pruner, self.batch, self.index = pruner, batch, run.updates
        self.is_training, self.start = run.is_training, run.get_state()
        self.end = pruner.run_update(self.start, batch) if run.is_training else self.start


class PrunedUpdate:
    """A scheduler on expressions at the start of `update`, with the formulas of `quantities`."""

    def __init__(self, update: ComputedUpdate, quantities: Collection[Quantity]) -> None:
        self.update, pruner = update, update.pruner
        self._groups = set(filter(None, map(get_edge_group, quantities)))
        network = PrunedNetwork(pruner, self._groups)
        arithmetic = ExpressionArithmetic(pruner.arithmetic)
        self.scheduler = create_scheduler(network, pruner.rule, arithmetic)
        parameters = self.scheduler.index.parameters
        indices = pruner.find_parameter_indices(network.originals[id(vars(p))] for p in parameters)
        self.parameter_indices = dict(zip(parameters, indices, strict=True))  # in the whole network
        self._neuron_indices = {u.name: index for index, u in enumerate(network.neurons)}
        self.restore_state(update.start)

    def has_formula(self, quantity: Quantity) -> bool:
        group = get_edge_group(quantity)
        return group is None or group in self._groups

    def restore_state(self, state: State) -> None:
        """Restore `scheduler` from `state`, a state of the unpruned network."""
        columns = {
            name: [column[index] for index in self.parameter_indices.values()]
            for name, column in state.parameters.items()
        }
        # Only context units read a neuron's value from before the current sample.
        neurons = state.neurons if self.scheduler.network.context else {}
        restore_state(self.scheduler, replace(state, parameters=columns, neurons=neurons))
        self._neuron_columns: NeuronColumns = state.neurons

    def substitute_engine_values(self, events: Iterable[Event]) -> Iterator[Event]:
        """Yield the events of `scheduler`, with the engine's value for each sum over edges."""
        update, sample = self.update, None
        for event in events:
            kind, names = event.assigned
            if kind == "net" or event.step == "hidden":
                if sample is not self.scheduler.sample:
                    sample = self.scheduler.sample
                    start = replace(update.start, neurons=self._neuron_columns)
                    self._neuron_columns = update.pruner.propagate_sample(
                        start, sample, update.is_training
                    )
                expression = to_expression(event.value)  # aliases the neuron's attribute
                expression.value = self._neuron_columns[kind][self._neuron_indices[names[0]]]
            yield event
