"""Adam (Kingma and Ba, 2015) and AdamW (Loshchilov and Hutter, 2019), matching PyTorch."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from neurosim.core.arithmetic import Arithmetic, Number
from neurosim.core.optimizers.definition import Optimizer

if TYPE_CHECKING:
    from neurosim.core.equations import Equations


class Adam(Optimizer):
    """ΔW = −σ·m̂ / (√v̂ + ε), where m̂ = m / (1 − β₁ᵗ) and v̂ = v / (1 − β₂ᵗ).

    Attributes:
        beta1, beta2: The decay factors of m and v, the running means of g and g².
        epsilon: The constant added to the denominator to prevent division by 0.
    """

    name = "adam"
    state: ClassVar = {"moment1": "m", "moment2": "v"}
    pseudocode = "Update the two moments of each gradient"
    default_rate = 0.003

    beta1: float = Field(default=0.9, ge=0, lt=1, title="β₁")
    beta2: float = Field(default=0.999, ge=0, lt=1, title="β₂")
    epsilon: float = Field(default=1e-8, gt=0, title="ε")

    def update_state(self, parameter: Any, equations: Equations) -> Iterator[tuple[str, Number]]:
        g = parameter.sum
        yield "moment1", self.beta1 * parameter.moment1 + (1 - self.beta1) * g
        yield "moment2", self.beta2 * parameter.moment2 + (1 - self.beta2) * (g * g)

    def compute_corrections(
        self, t: int, arithmetic: Arithmetic, kind: str = ""
    ) -> tuple[Number, Number]:
        """Return 1 − β₁ᵗ and 1 − β₂ᵗ. Formulas show `t` as the quantity `kind`, if given."""
        power = arithmetic.compute_power
        return 1 - power(self.beta1, t, kind), 1 - power(self.beta2, t, kind)

    def compute_change(self, parameter: Any, equations: Equations) -> Number:
        corrections = self.compute_corrections(equations.update_count, equations.arithmetic, "t")
        moments = parameter.moment1, parameter.moment2
        return -parameter.rate * equations.divide_moments(*moments, *corrections, self.epsilon)


class AdamW(Adam):
    """Adam with the decay σ·λ·W subtracted from the step, and not added to g."""

    name = "adamw"
    has_decoupled_decay = True
