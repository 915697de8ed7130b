"""Faults in the update: in the step, the biases, the batch, momentum and decay."""

from collections.abc import Sequence
from typing import Any, ClassVar

from neurosim.core.arithmetic import Number
from neurosim.core.parameters import Edge, Parameter
from neurosim.variants.conventions import BATCH_STEP, DECAY_STEP, MOMENTUM_STEP
from neurosim.variants.requirements import Requirement
from neurosim.variants.variant import Fault

STEP = "ΔW(u,v) = σ·o(u)·δ(v)"
BIAS_STEP = "ΔW(bias,v) = σ·δ(v)"


class NetInsteadOfOutput(Fault):
    """The step uses a hidden neuron's net instead of its output."""

    id = "net-for-output"
    plain_formula, formula = STEP, "ΔW(u,v) = σ·net(u)·δ(v)"
    fix = "Multiply δ by the source neuron's output, after its activation."

    def compute_change(self, edge: Edge, rate: Number) -> Number:
        if not self.incoming[edge.u]:  # an input or the bias
            return super().compute_change(edge, rate)
        return rate * edge.u.net * edge.target.delta


class MissingInputFactor(Fault):
    """The step lacks the output of the edge's source neuron as a factor."""

    id = "missing-input-factor"
    plain_formula, formula = STEP, "ΔW(u,v) = σ·δ(v)"
    fix = "Multiply each weight's step by the output of its edge's source neuron."

    def compute_change(self, edge: Edge, rate: Number) -> Number:
        return rate * edge.target.delta


class Uphill(Fault):
    """The step has the wrong sign, so the error grows."""

    id = "uphill"
    plain_formula, formula = STEP, "ΔW(u,v) = −σ·o(u)·δ(v)"
    fix = "Add the step if your error is y − o; subtract it if your error is o − y."

    def compute_change(self, edge: Edge, rate: Number) -> Number:
        return -super().compute_change(edge, rate)


class RateTwice(Fault):
    """The learning rate is applied twice."""

    id = "rate-twice"
    plain_formula, formula = STEP, "ΔW(u,v) = σ·σ·o(u)·δ(v)"
    fix = "Multiply by σ once: in the update, and not also in δ or the gradient."

    def compute_change(self, edge: Edge, rate: Number) -> Number:
        return edge.parameter.rate * super().compute_change(edge, rate)


class BiasUphill(Fault):
    """The step of each bias has the wrong sign."""

    id, requirement = "bias-uphill", "bias"
    plain_formula, formula = BIAS_STEP, "ΔW(bias,v) = −σ·δ(v)"
    fix = "Update a bias as a weight whose input is +1. Only a threshold θ has the input −1."

    def compute_change(self, edge: Edge, rate: Number) -> Number:
        change = super().compute_change(edge, rate)
        return -change if self.is_bias(edge) else change


class BiasWithoutRate(Fault):
    """Biases are updated by δ, without the learning rate."""

    id, requirement = "bias-without-rate", "bias"
    plain_formula, formula = BIAS_STEP, "ΔW(bias,v) = δ(v)"
    fix = "Multiply the bias's step by σ too."

    def compute_change(self, edge: Edge, rate: Number) -> Number:
        return super().compute_change(edge, 1 if self.is_bias(edge) else rate)


class BiasPerInput(Fault):
    """A bias is updated once for each of its neuron's inputs."""

    id, requirement = "bias-per-input", "bias"
    plain_formula, formula = BIAS_STEP, "ΔW(bias,v) = n·σ·δ(v), for a neuron with n inputs"
    fix = "Move the bias's update out of the loop over the inputs."

    def compute_change(self, edge: Edge, rate: Number) -> Number:
        change = super().compute_change(edge, rate)
        if not self.is_bias(edge):
            return change
        return sum(not self.is_bias(other_edge) for other_edge in self.incoming[edge.v]) * change


class StaleGradient(Fault):
    """The gradient is never cleared, so each update repeats all those before it."""

    id = "stale-gradient"
    requirement: ClassVar[Requirement] = "samples"
    plain_formula, formula = (
        BATCH_STEP + " over this update",
        "ΔW = Σ σ·o·δ over all updates so far",
    )
    fix = "Set the gradients to 0 before each update (in PyTorch, zero_grad)."
    keeps_sum = True

    def clear_sum(self, total: Number) -> Number:
        super().clear_sum(total)
        return total

    def add_stale_sum(self, parameter: Parameter, change: Number) -> Number:
        """Return `change`, plus the stale `parameter.sum` in online learning."""
        return parameter.sum + change if self.rule.is_online else change

    def compute_step(self, parameter: Parameter, change: Number) -> Number:
        return super().compute_step(parameter, self.add_stale_sum(parameter, change))

    def compute_velocity(self, parameter: Parameter, change: Number, step: Number) -> Number:
        change = self.add_stale_sum(parameter, change)
        if self.rule.is_online:
            parameter.sum = change
        return super().compute_velocity(parameter, change, step)


class BatchLastOnly(Fault):
    """Only the last sample of a batch counts."""

    id, requirement = "batch-last-only", "batch"
    plain_formula, formula = BATCH_STEP, "ΔW = σ·o·δ of the last sample"
    fix = "Accumulate the gradient with += instead of =, and clear it outside that loop."

    def add_to_sum(self, total: Number, change: Number) -> Number:
        return change


class OnlineInBatch(Fault):
    """The weights change after each sample, although the samples form one batch."""

    id, requirement = "online-in-batch", "batch"
    plain_formula, formula = (
        "W := W + Σ σ·o·δ, after the batch",
        "W := W + σ·o·δ, after each sample",
    )
    fix = "Accumulate the steps of the whole batch, and change the weights once, after it."
    full_batch_size = 0

    def split_batch(self, batch: Sequence[object]) -> list[Any]:
        self.full_batch_size = len(batch)
        return [[sample] for sample in batch]

    def reduce_batch(self, total: Number, batch_size: int) -> Number:
        return super().reduce_batch(total, self.full_batch_size or batch_size)


class MomentumIgnored(Fault):
    """Momentum has no effect."""

    id, requirement = "momentum-ignored", "momentum"
    plain_formula, formula = MOMENTUM_STEP, "ΔW = σ·o·δ"
    fix = "Store each weight's step, keep it between updates, and add α times it to the next."

    def has_momentum(self, parameter: Parameter) -> bool:
        return False

    def add_momentum(self, parameter: Parameter, change: Number) -> Number:
        return change


class OneStepMomentum(Fault):
    """The stored previous step lacks its own momentum term."""

    id, requirement = "one-step-momentum", "momentum"
    plain_formula, formula = MOMENTUM_STEP, "ΔW = σ·o·δ + α·(previous σ·o·δ)"
    fix = "Store the whole step, after α·(previous ΔW) has been added to it."

    def compute_velocity(self, parameter: Parameter, change: Number, step: Number) -> Number:
        return (
            super().compute_velocity(parameter, change, step) - self.momentum * parameter.previous
        )


class MomentumTimesRate(Fault):
    """The momentum term is multiplied by the learning rate as well."""

    id, requirement = "momentum-times-rate", "momentum"
    plain_formula, formula = MOMENTUM_STEP, "ΔW = σ·(o·δ + α·(previous ΔW))"
    fix = "Keep α·(previous ΔW) outside the parentheses that σ multiplies."

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.momentum = self.arithmetic.make_number(self.rule.rate, "rate") * self.momentum


class DecayUphill(Fault):
    """Decay has the wrong sign, so it makes the weights grow."""

    id, requirement = "decay-uphill", "decay"
    plain_formula, formula = DECAY_STEP, "ΔW = σ·o·δ + σ·λ·W"
    fix = "Subtract σ·λ·W from the weight."

    def compute_weight_decay(self, parameter: Parameter, rate: Number) -> Number:
        return -super().compute_weight_decay(parameter, rate)


class DecayIgnored(Fault):
    """Decay has no effect."""

    id, requirement = "decay-ignored", "decay"
    plain_formula, formula = DECAY_STEP, "ΔW = σ·o·δ"
    fix = "Subtract σ·λ·W from each weight that is not a bias."

    def compute_weight_decay(self, parameter: Parameter, rate: Number) -> Number:
        return self.arithmetic.make_number(0)


class BiasFrozen(Fault):
    """Biases are never updated."""

    id, requirement = "bias-frozen", "bias"
    plain_formula, formula = BIAS_STEP, "ΔW(bias,v) = 0"
    fix = "Update each bias as a weight whose input is 1."

    def compute_step(self, parameter: Parameter, change: Number) -> Number:
        if parameter.is_bias:
            return self.arithmetic.make_number(0)
        return super().compute_step(parameter, change)
