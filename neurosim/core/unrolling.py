"""Backpropagation through time, as a network with a copy of each neuron for each step."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

from neurosim.core.context import Context
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.core.validation import check_size


class UnrolledNetwork(Network):
    """`step_count` steps of `recurrent` as one acyclic network, which shares its parameters.

    The copy of h1 for step 2 is h1@2. The inputs are those of every step in order, followed by
    the context units of step 1; the last layer has the outputs of every step.

    Attributes:
        source_layers: For each hidden layer, the index of the layer that it copies, or None.
    """

    def __init__(self, recurrent: Network, step_count: int, has_dropout: bool = False) -> None:
        context = recurrent.context
        assert context
        check_size(step_count * recurrent.graph.number_of_edges(), "edges in the unrolled network")
        self._recurrent, self.step_count, self._has_dropout = recurrent, step_count, has_dropout
        self.source_layers: list[int | None] = []
        self._hidden_layers: list[list[Neuron]] = []
        self._new_edges: list[tuple[Neuron, Neuron, dict[str, Any]]] = []
        inputs, outputs = [], []
        units = first_units = _copy_neurons(recurrent.context_units, 1)
        for step in range(1, step_count + 1):
            inputs += (step_inputs := _copy_neurons(recurrent.inputs, step))
            copies = dict(zip(recurrent.layers[0], step_inputs + units, strict=True))
            for index, layer in enumerate(recurrent.layers[1:], 1):
                copies |= zip(layer, _copy_neurons(layer, step), strict=True)
                self._copy_incoming_edges(layer, [copies[u] for u in layer], copies)
                if layer is not recurrent.outputs:
                    self._add_hidden_layer([copies[u] for u in layer], index)
            outputs += [copies[u] for u in recurrent.outputs]
            units = self._build_next_context(context, copies, step + 1)
        layers = [inputs + first_units, *self._hidden_layers, outputs]
        context_index = next(index for index, layer in enumerate(layers) if layer[0] is units[0])
        self._set_layers(layers, Context(context_index, start=context.start))
        self._add_edges((self[u.name], v, attributes) for u, v, attributes in self._new_edges)

    @property
    def recurrent(self) -> Network:
        return self._recurrent

    def _add_hidden_layer(self, layer: list[Neuron], source_index: int | None) -> None:
        self._hidden_layers.append(layer)
        self.source_layers.append(source_index)

    def _copy_incoming_edges(
        self, base_neurons: list[Neuron], targets: list[Neuron], copies: dict[Neuron, Neuron]
    ) -> None:
        for base_neuron, v in zip(base_neurons, targets, strict=True):
            incoming = self.recurrent.graph.pred[base_neuron].items()
            self._new_edges += [(copies.get(u, u), v, attributes) for u, attributes in incoming]

    def _build_next_context(
        self, context: Context, copies: dict[Neuron, Neuron], step: int
    ) -> list[Neuron]:
        """Return the neurons that replace the context units in `step`."""
        recurrent = self.recurrent
        base_neurons, old_units = recurrent.layers[context.layer], recurrent.context_units
        sources, names = [copies[u] for u in base_neurons], [f"{u}@{step}" for u in old_units]
        # Outputs must be sinks, and the context holds the unmasked o, so duplicates are its source.
        if base_neurons is recurrent.outputs or self._has_dropout:
            copy_names = [f"{u}′@{step - 1}" for u in base_neurons] if context.decay else names
            sources = [replace(u, name=name) for u, name in zip(sources, copy_names, strict=True)]
            self._copy_incoming_edges(base_neurons, sources, copies)
            self._add_hidden_layer(sources, None)
        if not context.decay:
            return sources
        units = list(map(Neuron, names))
        for source, old_unit, unit in zip(sources, old_units, units, strict=True):
            for u, weight in ((source, 1), (copies[old_unit], context.decay)):
                self._new_edges.append((u, unit, {"weight": weight, "frozen": True}))
        self._add_hidden_layer(units, None)
        return units

    def copy(self) -> Self:
        clone = type(self)(self.recurrent.copy(), self.step_count, self._has_dropout)
        for u, source in zip(clone.neurons, self.neurons, strict=True):
            u.net, u.o, u.delta, u.y = source.net, source.o, source.delta, source.y
        return clone

    def list_shared_parameters(self) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
        """Yield every parameter of `recurrent`, with its names in that network."""
        for u, v, attributes in self.recurrent.iterate_edges():
            yield self.recurrent.normalize_parameter_names(u.name, v.name), attributes

    def get_parameter(self, u: str, v: str | None = None) -> dict[str, Any]:
        return super().get_parameter(u, v) if v in self else self.recurrent.get_parameter(u, v)

    def normalize_parameter_names(self, *names: str) -> tuple[str, ...]:
        attributes = self.get_parameter(*names)
        return next(
            (key for key, each in self.list_shared_parameters() if each is attributes), names
        )

    def has_parameter(self, name: str) -> bool:
        return self.recurrent.has_parameter(name)


def _copy_neurons(neurons: list[Neuron], step: int) -> list[Neuron]:
    return [Neuron(f"{u}@{step}", u.activation, u.beta, aggregation=u.aggregation) for u in neurons]


def find_unrolling_errors(network: Network) -> Iterator[str]:
    """Yield the reasons that `network` cannot be trained through time."""
    context = network.context
    if not context:
        yield "training.bptt: requires context units; add network.context, or remove the key"
    elif context.forced:
        yield (
            "training.bptt: with network.context.forced the context holds targets, so no gradient"
            " is backpropagated through time; remove one of the keys"
        )
    elif network.layers[context.layer][0].activation.is_softmax:
        yield (
            "training.bptt: δ cannot be backpropagated through softmax outputs; set"
            ' network.context.copies = "hidden"'
        )
