"""Differences between libraries' optimizers. The plain equations match PyTorch."""

from functools import cached_property
from typing import Any

from neurosim.core.arithmetic import Number
from neurosim.core.optimizers import Rprop
from neurosim.core.parameters import Parameter
from neurosim.variants.variant import Convention


class EpsilonBeforeCorrection(Convention):
    """Adam adds ε to √v before the bias correction, as in Keras and scikit-learn."""

    id, requirement = "epsilon-before-correction", "adam"
    plain_formula = "ΔW = −σ·m̂ / (√v̂ + ε)"
    formula = "ΔW = −σ·(√(1 − β₂ᵗ) / (1 − β₁ᵗ))·m / (√v + ε)"
    fix = "Divide v by 1 − β₂ᵗ first, and add ε to the root of that."

    def divide_moments(
        self, moment1: Number, moment2: Number, scale1: Number, scale2: Number, epsilon: Number
    ) -> Number:
        return self.arithmetic.sqrt(scale2) / scale1 * moment1 / self.compute_root(moment2, epsilon)


class EpsilonInsideRoot(Convention):
    """ε is added under the root, as in the RMSprop and Adagrad of Keras and optax."""

    id, requirement = "epsilon-inside-root", "optimizer"
    plain_formula, formula = "√v + ε", "√(v + ε)"
    fix = "Take the root first, and then add ε."

    def compute_root(self, moment2: Number, epsilon: Number) -> Number:
        return self.arithmetic.sqrt(moment2 + epsilon)


class DelayedRpropStep(Convention):
    """Rprop applies each step one update late, as in optax."""

    id, requirement = "delayed-rprop-step", "rprop"
    plain_formula = "ΔW = −D·sign(g), or 0 where g changes sign"
    formula = "ΔW = −(previous D)·sign(previous g), or 0 where g changes sign"
    fix = "Update with the new step size and the sign of the new gradient."

    @cached_property
    def delayed_changes(self) -> dict[Parameter, Number]:
        return {}

    def complete_sum(self, parameter: Any, batch_size: int) -> Number:
        gradient = super().complete_sum(parameter, batch_size)
        if isinstance(self.optimizer, Rprop):
            change = self.optimizer.compute_change(parameter, self)
            self.delayed_changes[parameter] = self.arithmetic.select_by_sign(
                gradient * parameter.last_g, self.arithmetic.make_number(0), change, change
            )
        return gradient

    def compute_batch_change(self, parameter: Parameter, batch_size: int) -> Number:
        change = super().compute_batch_change(parameter, batch_size)
        return self.delayed_changes.get(parameter, change)
