"""Delta-bar-delta (Jacobs, 1988)."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from neurosim.core.arithmetic import Number
from neurosim.core.optimizers.definition import Optimizer

if TYPE_CHECKING:
    from neurosim.core.equations import Equations


class DeltaBarDelta(Optimizer):
    """Per-weight learning rates. `pull` is Σ o·δ over the batch, and `trend` its mean.

    Attributes:
        kappa: The increment of the rate where `pull` and `trend` have the same sign.
        phi: The relative decrease of the rate where `pull` and `trend` have opposite signs.
        theta: The decay factor of the running mean.
    """

    name = "delta-bar-delta"
    state: ClassVar = {"rate": "σ", "trend": "trend"}
    pseudocode = "Adapt the learning rate of each edge"
    sum_quantity = ("pull", "pull")
    sums_gradient = False

    kappa: float = Field(default=0.25, gt=0, title="κ")
    phi: float = Field(default=0.5, ge=0, lt=1, title="φ")
    theta: float = Field(default=0.7, ge=0, lt=1, title="θ")

    def choose_constants(self, rate: float) -> dict[str, float]:
        return {"kappa": rate / 10 or 0.001}  # κ is added to the rate, so it must scale with it

    def update_state(self, parameter: Any, equations: Equations) -> Iterator[tuple[str, Number]]:
        pull, rate, trend = parameter.sum, parameter.rate, parameter.trend
        rates = (1 - self.phi) * rate, 1 * rate, rate + self.kappa
        yield "rate", equations.arithmetic.select_by_sign(pull * trend, *rates)
        yield "trend", (1 - self.theta) * pull + self.theta * trend

    def compute_change(self, parameter: Any, equations: Equations) -> Number:
        return parameter.rate * parameter.sum
