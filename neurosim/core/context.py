"""The configuration of a recurrent network's context units."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from neurosim.errors import check_type


@dataclass(frozen=True)
class Context:
    """Context units c1, c2, …: extra inputs that hold a layer's outputs of the previous step."""

    layer: int = 1  # the index of the copied layer: 1 is Elman's network, −1 Jordan's
    decay: float = 0.0  # μ, the factor on a unit's previous value
    start: float = 0.5  # each unit's value at the start of a sequence
    forced: bool = False  # teacher forcing: in training, copy the targets, not the outputs

    def __post_init__(self) -> None:
        check_type("context.layer", self.layer, Integral, "a layer index")
        check_type("context.decay", self.decay, Real, "a number")
        check_type("context.start", self.start, Real, "a number")
        check_type("context.forced", self.forced, bool | np.bool_, "True or False")
