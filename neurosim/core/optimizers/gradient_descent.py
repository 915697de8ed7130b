"""Gradient descent, as defined in the lecture notes."""

from typing import TYPE_CHECKING

from neurosim.core.arithmetic import Number
from neurosim.core.optimizers.definition import Optimizer
from neurosim.core.parameters import Parameter

if TYPE_CHECKING:
    from neurosim.core.equations import Equations


class GradientDescent(Optimizer):
    """ΔW = Σ (σ·o)·δ over the batch. The online variant supports only this optimizer."""

    name = "sgd"
    sum_quantity = ("dW", "ΔW")
    sums_gradient = False

    def compute_change(self, parameter: Parameter, equations: Equations) -> Number:
        return parameter.sum
