"""Faults of Adam, RMSprop and Adagrad."""

from typing import Any

from neurosim.core.arithmetic import Number
from neurosim.core.optimizers import Adam, RMSprop
from neurosim.variants.variant import Fault

type Corrections = tuple[Number, Number]  # the divisors of m and v

CORRECTION = "m̂ = m / (1 − β₁ᵗ), v̂ = v / (1 − β₂ᵗ)"
MEAN_SQUARE = "v = ρ·v + (1 − ρ)·g²"


class AdamFault(Fault):
    requirement = "adam"
    optimizer: Adam
    plain_formula = CORRECTION

    def replace_corrections(self, scale1: Number, scale2: Number) -> Corrections:
        """Return the faulty divisors of m and v, given the correct `scale1` and `scale2`."""
        return scale1, scale2

    def divide_moments(
        self, moment1: Number, moment2: Number, scale1: Number, scale2: Number, epsilon: Number
    ) -> Number:
        scale1, scale2 = self.replace_corrections(scale1, scale2)
        return super().divide_moments(moment1, moment2, scale1, scale2, epsilon)


class NoBiasCorrection(AdamFault):
    """Adam uses its moments without the bias correction."""

    id, formula = "no-bias-correction", "m̂ = m, v̂ = v"
    fix = "Divide m by 1 − β₁ᵗ and v by 1 − β₂ᵗ, where t counts the updates from 1."

    def replace_corrections(self, scale1: Number, scale2: Number) -> Corrections:
        return self.arithmetic.make_number(1), self.arithmetic.make_number(1)


class FirstMomentUncorrected(NoBiasCorrection):
    """Only m lacks its correction."""

    def replace_corrections(self, scale1: Number, scale2: Number) -> Corrections:
        return self.arithmetic.make_number(1), scale2


class SecondMomentUncorrected(NoBiasCorrection):
    """Only v lacks its correction."""

    def replace_corrections(self, scale1: Number, scale2: Number) -> Corrections:
        return scale1, self.arithmetic.make_number(1)


class ConstantBiasCorrection(AdamFault):
    """Adam's bias correction divides by 1 − β in every update."""

    id, formula = "constant-bias-correction", "m̂ = m / (1 − β₁), v̂ = v / (1 − β₂)"
    fix = "Raise β₁ and β₂ to the power t, and add 1 to t in every update."

    def replace_corrections(self, scale1: Number, scale2: Number) -> Corrections:
        return self.optimizer.compute_corrections(1, self.arithmetic)


class UpdateCountOffByOne(AdamFault):
    """Adam's t is 2 in the first update."""

    id, formula = "update-count-off-by-one", "m̂ = m / (1 − β₁ᵗ⁺¹), v̂ = v / (1 − β₂ᵗ⁺¹)"
    fix = "Start t at 0 and add 1 before the bias correction, so that it is 1 in the first update."

    def replace_corrections(self, scale1: Number, scale2: Number) -> Corrections:
        return self.optimizer.compute_corrections(self.update_count + 1, self.arithmetic)


class CorrectedMomentsStored(AdamFault):
    """Adam's bias correction overwrites the moments that the next update uses."""

    id, formula = "corrected-moments-stored", "m := m / (1 − β₁ᵗ), v := v / (1 − β₂ᵗ)"
    fix = "Keep m̂ and v̂ in variables of their own, and store the uncorrected m and v."

    def compute_batch_change(self, parameter: Any, batch_size: int) -> Number:
        change = super().compute_batch_change(parameter, batch_size)
        if isinstance(self.optimizer, Adam):
            scale1, scale2 = self.optimizer.compute_corrections(self.update_count, self.arithmetic)
            parameter.moment1 = parameter.moment1 / scale1
            parameter.moment2 = parameter.moment2 / scale2
        return change


class SwappedBetas(Fault):
    """Adam's β₁ and β₂ are exchanged."""

    id, requirement = "swapped-betas", "adam"
    plain_formula = "m = β₁·m + (1 − β₁)·g, v = β₂·v + (1 − β₂)·g²"
    formula = "m = β₂·m + (1 − β₂)·g, v = β₁·v + (1 − β₁)·g²"
    fix = "Use β₁ for the mean of g, and β₂ for the mean of g²."

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if isinstance(adam := self.optimizer, Adam):
            self.optimizer = adam.model_copy(update={"beta1": adam.beta2, "beta2": adam.beta1})


class CoupledDecay(Fault):
    """AdamW's decay is added to the gradient, as in Adam."""

    id, requirement = "coupled-decay", "decay"
    plain_formula, formula = "ΔW = −σ·m̂ / (√v̂ + ε) − σ·λ·W", "g = ∂E/∂W + λ·W"
    fix = "Subtract σ·λ·W from the weight, and keep it out of g, m and v."

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.step_has_decay &= not self.optimizer.has_decoupled_decay


class UnweightedSquare(Fault):
    """RMSprop adds g² to its mean square without the factor 1 − ρ."""

    id, requirement = "unweighted-square", "rmsprop"
    plain_formula, formula = MEAN_SQUARE, "v = ρ·v + g²"
    fix = "Multiply g² by 1 − ρ."

    def compute_root(self, moment2: Number, epsilon: Number) -> Number:
        if isinstance(self.optimizer, RMSprop):
            moment2 = moment2 / (1 - self.optimizer.rho)
        return super().compute_root(moment2, epsilon)


class SwappedRho(Fault):
    """RMSprop's ρ and 1 − ρ are exchanged."""

    id, requirement = "swapped-rho", "rmsprop"
    plain_formula, formula = MEAN_SQUARE, "v = (1 − ρ)·v + ρ·g²"
    fix = "Multiply the old v by ρ, and g² by 1 − ρ."

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if isinstance(rmsprop := self.optimizer, RMSprop):
            self.optimizer = rmsprop.model_copy(update={"rho": 1 - rmsprop.rho})


class MissingRoot(Fault):
    """The step is divided by v, without the square root."""

    id, requirement = "missing-root", "optimizer"
    plain_formula, formula = "√v + ε", "v + ε"
    fix = "Divide by the square root of v."

    def compute_root(self, moment2: Number, epsilon: Number) -> Number:
        return moment2 + epsilon


class OptimizerStateReset(Fault):
    """The optimizer's state is not kept between updates."""

    id, requirement = "optimizer-state-reset", "optimizer"
    plain_formula = "m and v continue from the previous update"
    formula = "m and v restart from their initial values"
    fix = "Store each weight's new m and v, and initialize them only once."

    def complete_sum(self, parameter: Any, batch_size: int) -> Number:
        optimizer = self.rule.optimizer
        for name in optimizer.state:
            value = optimizer.get_initial_state(name, self.rule.rate)
            setattr(parameter, name, self.arithmetic.make_number(value, name, parameter))
        return super().complete_sum(parameter, batch_size)
