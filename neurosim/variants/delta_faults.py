"""Faults in the two passes: in net, in φ′ and in the backward sum."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from itertools import pairwise, product
from typing import Any, ClassVar

from neurosim.core.activations import LOGISTIC, Activation
from neurosim.core.aggregations import SUM
from neurosim.core.arithmetic import Number
from neurosim.core.neuron import Neuron
from neurosim.core.parameters import Edge
from neurosim.variants.requirements import Requirement
from neurosim.variants.variant import Fault

HIDDEN_DELTA = "δ(u) = φ′(net)·Σ δ(v)·W(u,v)"
NET = "net = Σ o·W + bias"


def add_to_stale(stale_value: Number, term: Number) -> Number:
    """Return `stale_value` + `term`, without mixing an initial float 0 into another arithmetic."""
    return stale_value + term if stale_value else term


def filter_edges(
    edges: dict[Neuron, list[Edge]], predicate: Callable[[Edge], bool]
) -> dict[Neuron, list[Edge]]:
    return {u: list(filter(predicate, each)) for u, each in edges.items()}


class BiasIgnored(Fault):
    """The bias is omitted from net."""

    id = "bias-ignored"
    plain_formula, formula = NET, "net = Σ o·W"
    fix = "Add the bias to net in the forward pass."

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        # A product or max neuron retains its bias edge, because its partials are indexed by edge.
        self.incoming = filter_edges(
            self.incoming, lambda edge: not self.is_bias(edge) or edge.v.aggregation != SUM
        )


class StaleNet(Fault):
    """net is never cleared, so it accumulates across samples."""

    id, requirement = "stale-net", "samples"
    plain_formula, formula = NET, "net = previous net + Σ o·W + bias"
    fix = "Set net to 0 before you sum into it, for every sample."

    def compute_net(self, u: Neuron) -> Number:
        return add_to_stale(u.net, super().compute_net(u))


class LogisticSlopeEverywhere(Fault):
    """The logistic function's φ′ is used whatever the activation is."""

    id, requirement = "logistic-slope-everywhere", "not-logistic"
    plain_formula, formula = "φ′ = 1 − o² for tanh, 1 for linear, 0 or 1 for ReLU", "φ′ = o·(1 − o)"
    fix = "Choose the derivative by the layer's activation."

    def differentiate_activation(
        self, u: Neuron, activation: Activation, net: Number, o: Number
    ) -> Number:
        return super().differentiate_activation(u, LOGISTIC, net, o)


class OutputFormOnNet(Fault):
    """The formula for φ′ in terms of o is evaluated at net."""

    id = "output-form-on-net"
    requirement: ClassVar[Requirement] = "slope"
    plain_formula, formula = "φ′ = o·(1 − o), or 1 − o²", "φ′ = net·(1 − net), or 1 − net²"
    fix = "Pass the neuron's output o to the derivative, not its net input."

    def differentiate_activation(
        self, u: Neuron, activation: Activation, net: Number, o: Number
    ) -> Number:
        return super().differentiate_activation(u, activation, net, net)


class SlopeOfOutput(Fault):
    """φ′ is evaluated at o instead of net, so the activation is applied twice."""

    id, requirement = "slope-of-output", "slope"
    plain_formula, formula = "δ = φ′(net)·error", "δ = φ′(o)·error"
    fix = "Pass net to a derivative that applies φ itself, or use o·(1 − o) on o directly."

    def differentiate_activation(
        self, u: Neuron, activation: Activation, net: Number, o: Number
    ) -> Number:
        phi_of_o = self.arithmetic.apply_activation(activation, self.multiply_by_beta(u, o))
        return super().differentiate_activation(u, activation, o, phi_of_o)


class MissingBeta(Fault):
    """φ′ lacks the factor β from the chain rule."""

    id, requirement = "missing-beta", "beta"
    plain_formula, formula = "φ′ = β·o·(1 − o)", "φ′ = o·(1 − o)"
    fix = "Multiply every derivative by the layer's β."

    def apply_chain_rule(self, u: Neuron, x: Number) -> Number:
        return x


class SoftmaxDiagonal(Fault):
    """Softmax is differentiated as if each output depended on its own net alone."""

    id, requirement = "softmax-diagonal", "softmax"
    plain_formula, formula = "δ = y − o", "δ = o·(1 − o)·(y − o)"
    fix = "With softmax and cross-entropy, δ is y − o: multiply it by no derivative."

    def compute_output_delta(self, u: Neuron) -> Number:
        delta = super().compute_output_delta(u)
        if not u.activation.is_softmax:
            return delta
        return self.arithmetic.differentiate_activation(LOGISTIC, u.net, u.o) * delta


class NoHiddenSlope(Fault):
    """φ′ is omitted in the hidden layers."""

    id, requirement = "no-hidden-slope", "hidden"
    plain_formula, formula = HIDDEN_DELTA, "δ(u) = Σ δ(v)·W(u,v)"
    fix = "Multiply each hidden neuron's backward sum by its own φ′(net). For ReLU, test o > 0."

    def compute_hidden_delta(self, u: Neuron) -> Number:
        total = self.compute_backward_sum(u)
        return u.mask * total if u in self.dropout else total


class UpdatedWeights(Fault):
    """Errors are sent back through weights that have already been updated."""

    id, requirement = "updated-weights", "hidden"
    plain_formula, formula = HIDDEN_DELTA, "δ(u) = φ′(net)·Σ δ(v)·(W(u,v) + ΔW(u,v))"
    fix = "Compute the δ of every layer first, and only then change any weight."

    def get_backward_term(self, edge: Edge) -> tuple[Number, Number]:
        delta, weight = super().get_backward_term(edge)
        if edge.parameter.frozen:
            return delta, weight
        return delta, weight + self.compute_step(edge.parameter, self.preview_change(edge))

    def preview_change(self, edge: Edge) -> Number:
        """Return the optimizer's ΔW for this sample alone, and leave its state unchanged."""
        if not self.optimizer.sums_gradient:
            return self.compute_change(edge, edge.parameter.rate)
        parameter = copy(edge.parameter)
        parameter.sum = -self.compute_change(edge, 1)
        parameter.sum = self.complete_sum(parameter, 1)
        for name, value in self.optimizer.update_state(parameter, self):
            setattr(parameter, name, value)
        return self.compute_batch_change(parameter, 1)


class TransposedBackward(Fault):
    """The backward sum swaps the two indices of the weight matrix."""

    id, requirement = "transposed-backward", "hidden"
    plain_formula, formula = HIDDEN_DELTA, "δ(u) = φ′(net)·Σ δ(v)·W(v,u)"
    fix = "Transpose the matrix of the forward pass: if that computes W·o, use Wᵀ·δ."

    def transpose_indices(self, i: int, j: int, fan_in: int, fan_out: int) -> tuple[int, int]:
        """Return the indices that are read for the edge from source `i` to target `j`."""
        return (j, i) if fan_in == fan_out else (i, j)  # other shapes would raise an error

    @cached_property
    def transposed_edges(self) -> dict[Edge, Edge | None]:
        edges = {
            (edge.u, edge.v): edge for edge_list in self.incoming.values() for edge in edge_list
        }
        transposed_edges: dict[Edge, Edge | None] = {}
        for previous_layer, layer in pairwise(self.network.layers[1:]):
            sources = [*previous_layer, self.network.bias]
            grid = {
                (i, j): edges[u, v]
                for (i, u), (j, v) in product(enumerate(sources), enumerate(layer))
                if (u, v) in edges
            }
            shape = len(previous_layer), len(layer)
            transposed_edges |= {
                edge: grid.get(self.transpose_indices(*indices, *shape))
                for indices, edge in grid.items()
            }
        return transposed_edges

    def get_backward_term(self, edge: Edge) -> tuple[Number, Number]:
        transposed_edge = self.transposed_edges.get(edge, edge)
        if transposed_edge:
            _, weight = super().get_backward_term(transposed_edge)
        else:
            weight = self.arithmetic.make_number(0)
        return super().get_backward_term(edge)[0], weight


class SkipEdgesIgnored(Fault):
    """The backward sum omits the edges that skip a layer."""

    id, requirement = "skip-edges-ignored", "graph"
    plain_formula, formula = (
        "Σ δ(v)·W(u,v) over every edge that leaves u",
        "Σ over the next layer only",
    )
    fix = "Sum over all of a neuron's outgoing edges, whichever layer they reach."

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        layer_indices = {u: k for k, layer in enumerate(self.network.layers) for u in layer}
        self.outgoing = filter_edges(
            self.outgoing, lambda edge: layer_indices[edge.v] - 1 == layer_indices.get(edge.u)
        )


class LastTermOnly(Fault):
    """The backward sum keeps only its last term."""

    id, requirement = "last-term-only", "hidden"
    plain_formula, formula = HIDDEN_DELTA, "δ(u) = φ′(net)·δ(v)·W(u,v), for the last v only"
    fix = "Use += instead of = in the loop that sums δ(v)·W(u,v)."

    def compute_backward_sum(self, u: Neuron) -> Number:
        return self.arithmetic.dot([self.get_backward_term(edge) for edge in self.outgoing[u][-1:]])


class StaleDelta(Fault):
    """A hidden neuron's backward sum is never cleared, so it accumulates across samples."""

    id, requirement = "stale-delta", "samples"
    plain_formula, formula = HIDDEN_DELTA, "δ(u) = φ′(net)·(previous value + Σ δ(v)·W(u,v))"
    fix = "Set the sum to 0 before you add δ(v)·W(u,v) to it, for every neuron and sample."

    def compute_backward_sum(self, u: Neuron) -> Number:
        return add_to_stale(self.get_stale_value(u), super().compute_backward_sum(u))

    def get_stale_value(self, u: Neuron) -> Number:
        return u.delta


class RawErrorBack(Fault):
    """Errors are backpropagated before they have been multiplied by φ′."""

    id, requirement = "raw-error-back", "hidden"
    plain_formula, formula = HIDDEN_DELTA, "δ(u) = φ′(net)·Σ error(v)·W(u,v)"
    fix = "Backpropagate δ(v) = φ′(net)·error(v), the same δ that updates v's weights."

    def compute_backward_sum(self, u: Neuron) -> Number:
        self.backward_sums[u] = super().compute_backward_sum(u)
        return self.backward_sums[u]

    def get_backward_term(self, edge: Edge) -> tuple[Number, Number]:
        error = (
            self.backward_sums[edge.v]
            if edge.v in self.backward_sums
            else self.compute_error(edge.v)
        )
        return error, super().get_backward_term(edge)[1]
