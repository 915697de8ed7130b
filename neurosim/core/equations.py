"""The equations, each written once, over any arithmetic.

The order of operations is part of the specification: the fast path reproduces it bitwise.
Each equation is a separate method, so that a variant overrides one method and variants compose.
"""

from collections.abc import Sequence
from typing import NamedTuple

from neurosim.core.activations import Activation
from neurosim.core.aggregations import SUM
from neurosim.core.arithmetic import FLOAT64, Arithmetic, Number
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.core.parameters import Edge, EdgeIndex, Parameter
from neurosim.core.rule import Rule


class DroppedOutput(NamedTuple):
    """The `source` of an outgoing edge of a neuron with dropout."""

    u: Neuron

    @property
    def o(self) -> Number:
        return self.u.o * self.u.mask


class AggregatedDelta(NamedTuple):
    """The `target` of the incoming edge at index `position` of a product or max neuron."""

    v: Neuron
    position: int
    equations: Equations

    @property
    def delta(self) -> Number:
        return self.v.delta * self.equations.get_partials(self.v)[self.position]


class Equations:
    def __init__(self, network: Network, rule: Rule, arithmetic: Arithmetic = FLOAT64) -> None:
        self.network, self.rule, self.arithmetic = network, rule, arithmetic
        self.index = EdgeIndex(network, rule.optimizer.state)
        self.incoming, self.outgoing = self.index.incoming, self.index.outgoing
        self.optimizer = optimizer = rule.optimizer.convert_constants(arithmetic)
        self.momentum = arithmetic.make_number(rule.momentum, "momentum")
        self.decay = arithmetic.make_number(rule.decay, "decay")
        self.sums_gradient = optimizer.sums_gradient  # a pydantic attribute is slow to read
        is_decoupled = optimizer.has_decoupled_decay or not self.sums_gradient
        self.step_has_decay = bool(rule.decay) and is_decoupled
        self.update_count = 0  # t, including the update in progress
        self.target_count = len(network.outputs)  # outputs from this index on are padding
        self.output_groups = network.output_groups
        self._partials: dict[Neuron, list[Number]] = {}
        self.dropout = rule.get_dropout_by_neuron(network)
        for u in self.dropout:
            for edge in self.outgoing[u]:
                edge.source = DroppedOutput(u)
        for v in (v for v in network.computing_neurons if v.aggregation != SUM):
            for position, edge in enumerate(self.incoming[v]):
                edge.target = AggregatedDelta(v, position, self)

    def is_overridden(self, *method_names: str) -> bool:
        """Return whether a variant overrides any of `method_names`."""
        return any(getattr(type(self), name) is not vars(Equations)[name] for name in method_names)

    # The forward pass

    def compute_net(self, u: Neuron) -> Number:
        """net_u = Σ o_v·W(v,u), or the product or the maximum of these terms"""
        terms = [(edge.source.o, edge.weight) for edge in self.incoming[u]]
        if u.aggregation is SUM:
            return self.arithmetic.dot(terms)
        self._partials.pop(u, None)
        return u.aggregation.compute_net(terms, self.arithmetic)

    def compute_mask(self, u: Neuron, is_kept: int) -> Number:
        """mask_u = (1 or 0) / (1 − p)"""
        make_number = self.arithmetic.make_number
        return make_number(is_kept) / (1 - make_number(self.dropout[u], "dropout"))

    def compute_output(self, u: Neuron) -> Number:
        """o_u = φ(β·net_u)"""
        return self.arithmetic.apply_activation(u.activation, self.multiply_by_beta(u, u.net))

    def compute_softmax(self, layer: list[Neuron]) -> list[Number]:
        """o_u = exp(β·net_u) / Σ exp(β·net_v)"""
        return self.arithmetic.softmax([self.multiply_by_beta(u, u.net) for u in layer])

    def compute_context(self, unit: Neuron, copied_value: Number, decay: float) -> Number:
        """o_c = the value copied from the previous step + μ·o_c"""
        if not decay:
            return 1 * copied_value
        return copied_value + self.arithmetic.make_number(decay, "context_decay") * unit.o

    def multiply_by_beta(self, u: Neuron, x: Number) -> Number:
        return x if u.beta == 1.0 else self.arithmetic.make_number(u.beta, "beta") * x

    def compute_loss(self) -> Number:
        """E, for the sample just presented; in an unrolled network, summed over its steps"""
        loss, groups = self.rule.loss, self.output_groups
        total = loss.compute_value(groups[0], self)
        for outputs in groups[1 : self.target_count // len(groups[0])]:
            total = total + loss.compute_value(outputs, self)
        return total

    def compute_loss_share(self, u: Neuron) -> Number:
        """The term that the output `u` contributes to E"""
        loss, network = self.rule.loss, self.network
        if u not in network.outputs[: self.target_count]:
            return self.arithmetic.make_number(0)
        if u.activation.is_softmax:
            layer = next(outputs for outputs in self.output_groups if u in outputs)
            xs = [self.multiply_by_beta(v, v.net) for v in layer]
            return -(u.y * self.arithmetic.log_softmax(xs, [v.o for v in layer])[layer.index(u)])
        share = loss.compute_value([u], self)
        return share / network.outputs_per_step if loss.is_mean else share

    # The backward pass

    def compute_derivative(self, u: Neuron) -> Number:
        """φ′(net_u), including the factor β"""
        return self.apply_chain_rule(u, self.differentiate_activation(u, u.activation, u.net, u.o))

    def differentiate_activation(
        self, u: Neuron, activation: Activation, net: Number, o: Number
    ) -> Number:
        """The derivative of `activation` at β·net, where its value is `o`"""
        x = self.multiply_by_beta(u, net)
        return self.arithmetic.differentiate_activation(activation, x, o)

    apply_chain_rule = multiply_by_beta  # β is the inner derivative

    def compute_output_derivative(self, u: Neuron) -> Number:
        return self.compute_derivative(u)

    def compute_error(self, u: Neuron) -> Number:
        """y − o_u, or its counterpart under another loss"""
        return self.rule.loss.compute_error(u, self)

    def compute_output_delta(self, u: Neuron) -> Number:
        """δ_u = φ′(net_u)·(y − o_u). The derivative of cross-entropy cancels all of φ′ but β."""
        if self.rule.loss.includes_derivative:
            return self.apply_chain_rule(u, self.compute_error(u))
        return self.compute_output_derivative(u) * self.compute_error(u)

    def compute_backward_sum(self, u: Neuron) -> Number:
        """Σ δ_v·W(u,v)"""
        return self.arithmetic.dot([self.get_backward_term(edge) for edge in self.outgoing[u]])

    def get_backward_term(self, edge: Edge) -> tuple[Number, Number]:
        """The two factors of one term of the backward sum"""
        return edge.target.delta, edge.weight

    def get_partials(self, v: Neuron) -> list[Number]:
        """∂net_v/∂(o·W) for each incoming edge, computed once after each forward pass"""
        if v not in self._partials:
            terms = [(edge.source.o, edge.weight) for edge in self.incoming[v]]
            self._partials[v] = v.aggregation.compute_partials(terms, self.arithmetic)
        return self._partials[v]

    def compute_hidden_delta(self, u: Neuron) -> Number:
        """δ_u = φ′(net_u)·Σ δ_v·W(u,v), and under dropout (φ′·mask_u)·Σ δ_v·W(u,v)"""
        derivative = self.compute_derivative(u)
        if u in self.dropout:
            derivative = derivative * u.mask
        return derivative * self.compute_backward_sum(u)

    def compute_perceptron_delta(self, u: Neuron) -> Number:
        """δ_u = sign(y − o_u)"""
        return self.arithmetic.sign(u.y - u.o)

    # The gradients and the chain rule's factors, which are computed only on request

    def compute_local_derivative(self, u: Neuron) -> Number:
        """∂o_u/∂net_u. Under softmax this is the Jacobian's diagonal."""
        if u.activation.is_softmax:
            return self.apply_chain_rule(u, u.o * (1 - u.o))
        is_output = u in self.network.outputs
        return self.compute_output_derivative(u) if is_output else self.compute_derivative(u)

    def compute_net_derivative(self, edge: Edge) -> Number:
        """∂net_v/∂W(u,v) = o_u, times a partial derivative if v takes a product or a maximum"""
        if edge.target is edge.v:
            return 1 * edge.source.o
        return edge.source.o * self.get_partials(edge.v)[edge.target.position]

    def compute_net_gradient(self, u: Neuron) -> Number:
        """∂E/∂net_u = −δ_u"""
        return self._convert_to_gradient(u.delta)

    def compute_gradient(self, parameter: Parameter) -> Number:
        """∂E/∂W = −o_u·δ_v for one sample, summed over the edges that use the parameter"""
        terms = [(edge.source.o, edge.target.delta) for edge in parameter.edges]
        total = self.arithmetic.dot(terms) if len(terms) > 1 else terms[0][0] * terms[0][1]
        return self._convert_to_gradient(total)

    def compute_neuron_gradient(self, u: Neuron) -> Number:
        """∂E/∂o_u = −Σ δ_v·W(u,v), or for an output the derivative of the loss"""
        if u in self.network.outputs[: self.target_count]:
            return self.rule.loss.compute_output_gradient(u, self)
        total = self.compute_backward_sum(u)
        return self._convert_to_gradient(u.mask * total if u in self.dropout else total)

    def _convert_to_gradient(self, descent: Number) -> Number:
        scale = self.rule.loss.gradient_scale
        return -(descent if scale == 1 else scale * descent)

    # The sum over a batch

    def compute_change(self, edge: Edge, rate: Number) -> Number:
        """σ·o_u·δ_v: one sample's contribution to ΔW(u,v)"""
        return rate * edge.source.o * edge.target.delta

    def split_batch[Batch: Sequence[object]](self, batch: Batch) -> list[Batch]:
        """The groups of samples after each of which the weights change"""
        return [batch]

    def clear_sum(self, total: Number) -> Number:
        """The initial value of the sum, given the final value `total` of the previous batch"""
        return self.arithmetic.make_number(0)

    def add_to_sum(self, total: Number, term: Number) -> Number:
        return total + term

    def reduce_batch(self, total: Number, batch_size: int) -> Number:
        """The batch's contribution, given the sum `total` over its samples"""
        return total

    def complete_sum(self, parameter: Parameter, batch_size: int) -> Number:
        """g = the batch's gradient + λ·W. A sum that is not a gradient is left as it is."""
        if not self.sums_gradient:
            return parameter.sum
        gradient = self.reduce_batch(parameter.sum, batch_size)
        if self.rule.decay and not self.step_has_decay and self.is_decayed(parameter):
            return gradient + self.compute_weight_decay(parameter, 1)
        return gradient

    def compute_batch_change(self, parameter: Parameter, batch_size: int) -> Number:
        """The optimizer's ΔW for a whole batch, before momentum and decay"""
        change = self.optimizer.compute_change(parameter, self)
        return change if self.sums_gradient else self.reduce_batch(change, batch_size)

    def compute_root(self, moment2: Number, epsilon: Number) -> Number:
        """√v + ε: the denominator of Adam, RMSprop and Adagrad"""
        return self.arithmetic.sqrt(moment2) + epsilon

    def divide_moments(
        self, moment1: Number, moment2: Number, scale1: Number, scale2: Number, epsilon: Number
    ) -> Number:
        """m̂ / (√v̂ + ε), where m̂ = m / scale1 and v̂ = v / scale2"""
        return moment1 / scale1 / self.compute_root(moment2 / scale2, epsilon)

    # The step

    def compute_step(self, parameter: Parameter, change: Number) -> Number:
        """ΔW = change − σ·λ·W + α·(previous ΔW), without the terms that are zero"""
        if self.step_has_decay:
            change = self.subtract_decay(parameter, change)
        if self.rule.momentum:
            change = self.add_momentum(parameter, change)
        return change

    def is_decayed(self, parameter: Parameter) -> bool:
        return not parameter.is_bias

    def subtract_decay(self, parameter: Parameter, change: Number) -> Number:
        if not self.is_decayed(parameter):
            return change
        return change - self.compute_weight_decay(parameter, parameter.rate)

    def compute_weight_decay(self, parameter: Parameter, rate: Number) -> Number:
        return rate * self.decay * parameter.weight

    def add_momentum(self, parameter: Parameter, change: Number) -> Number:
        return change + self.momentum * parameter.previous

    def compute_velocity(self, parameter: Parameter, change: Number, step: Number) -> Number:
        """The value that the next update uses as its previous ΔW"""
        return step
