"""RMSprop (Tieleman and Hinton, 2012), matching PyTorch's implementation."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from neurosim.core.arithmetic import Number
from neurosim.core.optimizers.definition import Optimizer

if TYPE_CHECKING:
    from neurosim.core.equations import Equations


class RMSprop(Optimizer):
    """ΔW = −σ·g / (√v + ε), where v is the running mean of g² with the decay factor `rho`."""

    name = "rmsprop"
    state: ClassVar = {"moment2": "v"}
    pseudocode = "Update the mean square of each gradient"
    default_rate = 0.001

    rho: float = Field(default=0.99, ge=0, lt=1, title="ρ")
    epsilon: float = Field(default=1e-8, gt=0, title="ε")

    def update_state(self, parameter: Any, equations: Equations) -> Iterator[tuple[str, Number]]:
        g = parameter.sum
        yield "moment2", self.rho * parameter.moment2 + (1 - self.rho) * (g * g)

    def compute_change(self, parameter: Any, equations: Equations) -> Number:
        root = equations.compute_root(parameter.moment2, self.epsilon)
        return -parameter.rate * parameter.sum / root
