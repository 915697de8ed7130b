"""Adagrad (Duchi, Hazan and Singer, 2011), matching PyTorch's implementation."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from neurosim.core.arithmetic import Number
from neurosim.core.optimizers.definition import Optimizer

if TYPE_CHECKING:
    from neurosim.core.equations import Equations


class Adagrad(Optimizer):
    """ΔW = −σ·g / (√v + ε), where v is `initial` plus the cumulative sum of g²."""

    name = "adagrad"
    state: ClassVar = {"moment2": "v"}
    pseudocode = "Add the square of each gradient to its sum"
    default_rate = 0.05

    epsilon: float = Field(default=1e-10, gt=0, title="ε")
    initial: float = Field(default=0.0, ge=0, title="v₀")

    def get_initial_state(self, name: str, rate: float) -> float:
        return self.initial

    def update_state(self, parameter: Any, equations: Equations) -> Iterator[tuple[str, Number]]:
        yield "moment2", parameter.moment2 + parameter.sum * parameter.sum

    def compute_change(self, parameter: Any, equations: Equations) -> Number:
        root = equations.compute_root(parameter.moment2, self.epsilon)
        return -parameter.rate * parameter.sum / root
