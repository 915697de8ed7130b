"""Conventions: alternative definitions of the algorithm in textbooks and libraries."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from neurosim.core.activations import LOGISTIC, TANH, Activation, make_fire_at_zero
from neurosim.core.arithmetic import Number
from neurosim.core.neuron import Neuron
from neurosim.core.parameters import Parameter
from neurosim.variants.requirements import Requirement
from neurosim.variants.variant import Convention

OUTPUT_DELTA = "δ = φ′(net)·(y − o)"
BATCH_STEP = "ΔW = Σ σ·o·δ"
MOMENTUM_STEP = "ΔW = σ·o·δ + α·(previous ΔW)"
DECAY_STEP = "ΔW = σ·o·δ − σ·λ·W"

CLIPS = {
    LOGISTIC: Activation("clip", lambda o: min(max(o, 0.01), 0.99), rounding_error="none"),
    TANH: Activation("clip", lambda o: min(max(o, -0.98), 0.98), rounding_error="none"),
}


class FiresAtZero(Convention):
    """A threshold unit fires where net is exactly 0."""

    id, requirement = "fires-at-zero", "threshold"
    plain_formula, formula = "fire where net > 0", "fire where net ≥ 0"
    fix = "Test net > 0, not net >= 0."

    def compute_output(self, u: Neuron) -> Number:
        return self.arithmetic.apply_activation(
            make_fire_at_zero(u.activation), self.multiply_by_beta(u, u.net)
        )


class TieIsMistake(Convention):
    """The perceptron also updates where net is exactly 0."""

    id, requirement = "tie-is-mistake", "threshold"
    plain_formula, formula = "update where o ≠ y", "update where y·net ≤ 0"
    fix = "Compute o first, and update only where it differs from y."

    def compute_perceptron_delta(self, u: Neuron) -> Number:
        if u.net:
            return super().compute_perceptron_delta(u)
        return self.arithmetic.make_number(self.arithmetic.select_by_sign(u.y, -1, -1, 1))


class Factor2(Convention):
    """δ is doubled: the gradient of Σ(y − o)², or the perceptron's step σ·(y − o)·x on ±1."""

    id = "factor-2"
    plain_formula, formula = OUTPUT_DELTA, "δ = 2·φ′(net)·(y − o)"
    fix = "Multiply the loss by ½, or remove the 2 from its derivative."

    def compute_error(self, u: Neuron) -> Number:
        return 2 * super().compute_error(u)

    def compute_perceptron_delta(self, u: Neuron) -> Number:
        return 2 * super().compute_perceptron_delta(u)


class MeanOverOutputs(Convention):
    """δ is divided by the number of outputs."""

    id, requirement = "mean-over-outputs", "outputs"
    plain_formula, formula = OUTPUT_DELTA, "δ = φ′(net)·(y − o) / K"
    fix = "Sum the loss over the outputs; do not take its mean."

    def compute_error(self, u: Neuron) -> Number:
        return super().compute_error(u) / self.network.outputs_per_step

    def compute_perceptron_delta(self, u: Neuron) -> Number:
        return super().compute_perceptron_delta(u) / len(self.network.outputs)


class BatchMean(Convention):
    """A batch's gradient is divided by its size."""

    id, requirement = "batch-mean", "batch"
    plain_formula, formula = BATCH_STEP, "ΔW = (Σ σ·o·δ) / B"
    fix = "Sum over the batch; do not take the mean."

    def reduce_batch(self, total: Number, batch_size: int) -> Number:
        return super().reduce_batch(total, batch_size) / batch_size


class CrossEntropy(Convention):
    """The output's δ has no φ′, as under the cross-entropy loss."""

    id = "cross-entropy"
    requirement: ClassVar[Requirement] = "slope"
    plain_formula, formula = OUTPUT_DELTA, "δ = y − o"
    fix = "For squared error, multiply the output's error by φ′(net)."

    def compute_output_delta(self, u: Neuron) -> Number:
        return self.apply_chain_rule(u, self.compute_error(u))


class FlatSpot(Convention):
    """0.1 is added to φ′ at the output, so that a saturated output still learns."""

    id, requirement = "flat-spot", "slope"
    plain_formula, formula = OUTPUT_DELTA, "δ = (φ′(net) + 0.1)·(y − o)"
    fix = "Add nothing to φ′."

    def compute_output_derivative(self, u: Neuron) -> Number:
        return super().compute_output_derivative(u) + self.arithmetic.make_number(0.1)


def _compute_right_derivative(derivative: Any, x: float, *parameter: float) -> Number:
    return derivative(x or 1, *parameter)


class ReluSlope1(Convention):
    """ReLU's derivative is 1 where net is exactly 0."""

    id, requirement = "relu-slope-1", "rectifier"
    plain_formula, formula = "φ′ = 1 where net > 0", "φ′ = 1 where net ≥ 0"
    fix = "Test net > 0, not net >= 0."

    def differentiate_activation(
        self, u: Neuron, activation: Activation, net: Number, o: Number
    ) -> Number:
        if activation.is_rectifier:
            derivative = partial(_compute_right_derivative, activation.derivative)
            activation = replace(activation, derivative=derivative)
        return super().differentiate_activation(u, activation, net, o)


class ClippedSlope(Convention):
    """Inside φ′, o is clipped to [0.01, 0.99], or to ±0.98 for tanh, as in FANN."""

    id = "clipped-slope"
    requirement: ClassVar[Requirement] = "slope"
    plain_formula, formula = (
        "φ′ = o·(1 − o)",
        "φ′ = c·(1 − c), where c is o clipped to [0.01, 0.99]",
    )
    fix = "Compute φ′ from the unclipped o."

    def differentiate_activation(
        self, u: Neuron, activation: Activation, net: Number, o: Number
    ) -> Number:
        return super().differentiate_activation(u, activation, net, self.clip_output(activation, o))

    def clip_output(self, activation: Activation, o: Number) -> Number:
        return self.arithmetic.apply_activation(CLIPS[activation], o) if activation in CLIPS else o


class Nesterov(Convention):
    """The step adds α times the new velocity v instead of the previous one."""

    id, requirement = "nesterov", "momentum"
    plain_formula, formula = MOMENTUM_STEP, "ΔW = σ·o·δ + α·v, where v = σ·o·δ + α·(previous v)"
    fix = "Disable Nesterov momentum, and use the velocity as the step."

    def compute_step(self, parameter: Parameter, change: Number) -> Number:
        velocity = super().compute_step(parameter, change)
        if not self.has_momentum(parameter):
            return velocity
        return velocity + self.momentum * (velocity - parameter.previous)

    def compute_velocity(self, parameter: Parameter, change: Number, step: Number) -> Number:
        return super().compute_step(parameter, change)


class DampedMomentum(Convention):
    """The new change is scaled by 1 − α before momentum is added."""

    id = "damped-momentum"
    requirement: ClassVar[Requirement] = "momentum"
    plain_formula, formula = MOMENTUM_STEP, "ΔW = (1 − α)·σ·o·δ + α·(previous ΔW)"
    fix = "Remove the factor 1 − α."

    def add_momentum(self, parameter: Parameter, change: Number) -> Number:
        alpha = self.arithmetic.make_number(self.rule.momentum, "momentum")
        return super().add_momentum(parameter, (1 - alpha) * change)


class MomentumSkipsBias(Convention):
    """Biases have no momentum."""

    id, requirement = "momentum-skips-bias", "momentum"
    plain_formula, formula = "ΔW(bias,v) = σ·δ + α·(previous ΔW)", "ΔW(bias,v) = σ·δ"
    fix = "Store the previous step of each bias too."

    def has_momentum(self, parameter: Parameter) -> bool:
        return super().has_momentum(parameter) and not parameter.is_bias

    def add_momentum(self, parameter: Parameter, change: Number) -> Number:
        return change if parameter.is_bias else super().add_momentum(parameter, change)


class DecayOnBias(Convention):
    """Biases decay too."""

    id, requirement = "decay-on-bias", "decay"
    plain_formula, formula = "ΔW(bias,v) = σ·δ", "ΔW(bias,v) = σ·δ − σ·λ·W"
    fix = "Exclude the biases from weight decay."

    def is_decayed(self, parameter: Parameter) -> bool:
        return True


class DecayOverBatch(Convention):
    """λ is divided by the size of the batch."""

    id, requirement = "decay-over-batch", "decay"
    plain_formula, formula = "ΔW = Σ σ·o·δ − σ·λ·W", "ΔW = Σ σ·o·δ − σ·λ·W / B"
    fix = "Apply the decay once for each update, undivided."
    batch_size = 1  # 1 until `reduce_batch` completes a batch

    def clear_sum(self, total: Number) -> Number:
        self.batch_size = 1
        return super().clear_sum(total)

    def reduce_batch(self, total: Number, batch_size: int) -> Number:
        self.batch_size = batch_size
        return super().reduce_batch(total, batch_size)

    def compute_weight_decay(self, parameter: Parameter, rate: Number) -> Number:
        return super().compute_weight_decay(parameter, rate) / self.batch_size


class DecoupledDecay(Convention):
    """Decay is applied separately, and is not stored in the velocity."""

    id, requirement = "decoupled-decay", "decay"
    plain_formula = "ΔW = σ·o·δ − σ·λ·W + α·(previous ΔW)"
    formula = "ΔW = v − σ·λ·W, where v = σ·o·δ + α·(previous v)"
    fix = "Add the decay to the gradient, before momentum or the optimizer stores it."

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.step_has_decay = bool(self.rule.decay)

    def subtract_decay(self, parameter: Parameter, change: Number) -> Number:
        return change

    def compute_step(self, parameter: Parameter, change: Number) -> Number:
        velocity = super().compute_step(parameter, change)
        return super().subtract_decay(parameter, velocity) if self.step_has_decay else velocity

    def compute_velocity(self, parameter: Parameter, change: Number, step: Number) -> Number:
        return super().compute_velocity(parameter, change, super().compute_step(parameter, change))
