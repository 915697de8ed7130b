"""The progress of a run, as immutable values that a checkpoint can share."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from neurosim.core.arithmetic import Number
from neurosim.core.state import State
from neurosim.data.samples import Samples

StopReason = Literal[
    "untrained",  # the settings have no epochs
    "epochs",  # all epochs are complete
    "converged",  # the perceptron completed an epoch without a mistake
    "stop_error",
    "stop_within",
    "patience",  # the validation error stopped decreasing
    "callback",  # the callback of `train` returned true
    "diverged",
]


class Divergence(NamedTuple):
    update: int  # from 1
    quantity: str  # the first non-finite quantity
    value: float

    def __str__(self) -> str:
        return (
            f"training diverged in update {self.update:,}: {self.quantity} became {self.value};"
            " lower the rate, or scale the inputs down"
        )


class BestEpoch(NamedTuple):
    """The epoch with the lowest validation error so far."""

    epoch: int
    error: Number
    weights: Sequence[Number]


class Improvement(NamedTuple):
    """The last epoch that lowered the validation error by more than `min_gain`."""

    epoch: int
    error: Number


class Progress(NamedTuple):
    samples: Samples  # the current epoch's samples
    updates: int = 0
    stopped: StopReason | None = None
    divergence: Divergence | None = None
    best: BestEpoch | None = None
    improvement: Improvement | None = None


class Checkpoint(NamedTuple):
    progress: Progress
    state: State
