"""Rprop (Riedmiller and Braun, 1993) without backtracking, matching PyTorch."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from neurosim.core.arithmetic import Number
from neurosim.core.optimizers.definition import Optimizer

if TYPE_CHECKING:
    from neurosim.core.equations import Equations


class Rprop(Optimizer):
    """ΔW = −rate·sign(p). Each weight's `rate` is its step size, and p its last gradient.

    Attributes:
        increase: The factor on the step size where g has the sign of p.
        decrease: The factor where g and p have opposite signs. ΔW of that update is 0.
        min_step, max_step: The limits of the step size.
    """

    name = "rprop"
    state: ClassVar = {"rate": "σ", "last_g": "p"}
    pseudocode = "Adapt the step size of each weight"
    default_rate = 0.01

    increase: float = Field(default=1.2, gt=1, title="η₊")
    decrease: float = Field(default=0.5, gt=0, lt=1, title="η₋")
    min_step: float = Field(default=1e-6, gt=0, title="Δmin")
    max_step: float = Field(default=50.0, gt=0, title="Δmax")

    def update_state(self, parameter: Any, equations: Equations) -> Iterator[tuple[str, Number]]:
        select, g = equations.arithmetic.select_by_sign, parameter.sum
        gradient_product = g * parameter.last_g
        rate = select(gradient_product, self.decrease, 1, self.increase) * parameter.rate
        rate = select(rate - self.min_step, 1 * self.min_step, rate, rate)
        yield "rate", select(rate - self.max_step, rate, rate, 1 * self.max_step)
        yield "last_g", select(gradient_product, equations.arithmetic.make_number(0), 1 * g, 1 * g)

    def compute_change(self, parameter: Any, equations: Equations) -> Number:
        return -parameter.rate * equations.arithmetic.sign(parameter.last_g)
