"""Faults of leaky ReLU and of dropout."""

from dataclasses import replace

from neurosim.core.activations import RELU, Activation
from neurosim.core.activations.modern import LEAKY_RELU
from neurosim.core.arithmetic import Number
from neurosim.core.neuron import Neuron
from neurosim.variants.variant import Fault

LEAKY_DERIVATIVE = "φ′ = a where net ≤ 0"
MASK = "mask = (1 or 0) / (1 − p)"
DROPPED_DELTA = "δ(u) = φ′(net)·mask·Σ δ(v)·W(u,v)"


class LeakySlope0(Fault):
    """Leaky ReLU has ReLU's derivative, which is 0 below zero."""

    id, requirement = "leaky-slope-0", "leaky-relu"
    plain_formula, formula = LEAKY_DERIVATIVE, "φ′ = 0 where net ≤ 0"
    fix = "Below zero, multiply the error by the slope a of the forward pass."

    def differentiate_activation(
        self, u: Neuron, activation: Activation, net: Number, o: Number
    ) -> Number:
        is_leaky = activation.name == LEAKY_RELU.name
        return super().differentiate_activation(u, RELU if is_leaky else activation, net, o)


def _differentiate_as_forward_pass(x: float, a: float) -> float:
    return 1.0 if x > 0 else a * x


class LeakySlopeTimesNet(Fault):
    """Below zero, leaky ReLU's derivative repeats the forward pass."""

    id, requirement = "leaky-slope-times-net", "leaky-relu"
    plain_formula, formula = LEAKY_DERIVATIVE, "φ′ = a·net where net ≤ 0"
    fix = "Below zero, the derivative is the constant a."

    def differentiate_activation(
        self, u: Neuron, activation: Activation, net: Number, o: Number
    ) -> Number:
        if activation.name == LEAKY_RELU.name:
            activation = replace(activation, derivative=_differentiate_as_forward_pass)
        return super().differentiate_activation(u, activation, net, o)


class DropoutUnscaled(Fault):
    """Dropout does not scale the outputs that it keeps."""

    id, requirement = "dropout-unscaled", "dropout"
    plain_formula, formula = MASK, "mask = 1 or 0"
    fix = "In training, divide each kept output by 1 − p."

    def compute_mask(self, u: Neuron, is_kept: int) -> Number:
        return self.arithmetic.make_number(is_kept)


class DropoutScaledByP(Fault):
    """Dropout divides by the probability of dropping a neuron, not by that of keeping it."""

    id, requirement = "dropout-scaled-by-p", "dropout"
    plain_formula, formula = MASK, "mask = (1 or 0) / p"
    fix = "Divide by 1 − p: p is the probability of dropping a neuron."

    def compute_mask(self, u: Neuron, is_kept: int) -> Number:
        make_number = self.arithmetic.make_number
        return make_number(is_kept) / make_number(self.dropout[u], "dropout")


class NoBackwardMask(Fault):
    """The backward pass ignores dropout's mask."""

    id, requirement = "no-backward-mask", "dropout"
    plain_formula, formula = DROPPED_DELTA, "δ(u) = φ′(net)·Σ δ(v)·W(u,v)"
    fix = "Keep the mask of the forward pass, and multiply the error by it."

    def compute_hidden_delta(self, u: Neuron) -> Number:
        mask, u.mask = u.mask, 1
        delta = super().compute_hidden_delta(u)
        u.mask = mask
        return delta


class UnscaledBackwardMask(Fault):
    """The backward pass applies dropout's mask without its factor 1 / (1 − p)."""

    id, requirement = "unscaled-backward-mask", "dropout"
    plain_formula, formula = DROPPED_DELTA, "δ(u) = φ′(net)·(1 or 0)·Σ δ(v)·W(u,v)"
    fix = "Divide the error by 1 − p, as the forward pass divides the output."

    def compute_hidden_delta(self, u: Neuron) -> Number:
        delta = super().compute_hidden_delta(u)
        if u not in self.dropout:
            return delta
        return (1 - self.arithmetic.make_number(self.dropout[u], "dropout")) * delta
