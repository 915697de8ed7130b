"""The engine protocol. `training` selects the samples and stops a run; an engine computes."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from neurosim.core.arithmetic import Number
from neurosim.core.state import State
from neurosim.data.samples import Indices, Samples

OutputField = Literal["o", "net"] | None  # the neurons' attribute that an evaluation returns


class StoppingCriteria(NamedTuple):
    """An engine must pause after an epoch that meets any of these criteria on `samples`."""

    samples: Samples
    max_error: float | None  # met if Σ E < max_error
    max_deviation: float | None  # met if every |y − o| ≤ max_deviation
    has_no_mistakes: bool  # if True, met by an epoch without perceptron mistakes


class TrainingChunk(NamedTuple):
    """The updates of one engine call: whole epochs, or a part of one epoch."""

    samples: Samples
    order: Indices  # a row of sample indices for each epoch
    batch_size: int  # each row of `order` is split into batches; the last may be smaller
    criteria: StoppingCriteria | None = None

    def get_first_update(self) -> TrainingChunk:
        return self._replace(order=self.order[:1, : self.batch_size])


class Evaluation(NamedTuple):
    values: NDArray[np.float64]  # of the requested field, a row for each sample
    error: Number  # Σ E from left to right; 0 without targets
    max_deviation: Number  # the largest |y − o|


class DivergenceError(ArithmeticError):
    """`quantity` was assigned the non-finite `value`, after `updates` whole updates of a chunk."""

    def __init__(self, updates: int, quantity: str, value: Number) -> None:
        super().__init__(updates, quantity, value)
        self.updates, self.quantity, self.value = updates, quantity, value


class TrainingInterrupted(BaseException):
    """`cause`, such as Ctrl-C, was raised after `updates` updates of a chunk were committed."""

    def __init__(self, updates: int, cause: BaseException) -> None:
        super().__init__(updates, cause)
        self.updates, self.cause = updates, cause


def read_frozen_flags(parameters: Sequence[dict[str, Any]]) -> bytes:
    """Return a byte for each of `parameters`: 1 if it is frozen, otherwise 0."""
    return bytes(map(bool, map(dict.get, parameters, repeat("frozen"))))


class Engine(Protocol):
    name: str
    samples_per_chunk: int  # the number of samples processed in roughly 0.1 s
    frozen_flags: bytes  # one per parameter, at the engine's construction

    @property
    def mistakes(self) -> int: ...
    @property
    def correct_streak(self) -> int: ...

    def load_from_graph(self) -> None:
        """Read the weights and the neurons' values from the network."""

    def store_to_graph(self) -> None:
        """Write the weights to the graph, and net, o and δ to its neurons."""

    def train_chunk(self, chunk: TrainingChunk) -> int:
        """Run at least the first update of `chunk`, and return the number of updates run."""

    def evaluate_samples(
        self, samples: Samples, field: OutputField = "o", layer: int = -1
    ) -> Evaluation:
        """Run a forward pass that leaves the training state unchanged."""
        (evaluation,) = self.evaluate_blocks(samples, field, layer, max(1, len(samples)))
        return evaluation

    def compute_outputs(self, inputs: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the last layer's o for the C-contiguous `inputs`, with minimal call overhead."""
        return self.evaluate_samples(Samples(inputs)).values

    def evaluate_blocks(
        self, samples: Samples, field: OutputField, layer: int, block_size: int
    ) -> Iterator[Evaluation]:
        """Evaluate `block_size` rows at a time. `error` and `max_deviation` are cumulative."""

    def get_weights(self) -> Sequence[Number]:
        """Return each parameter's weight, in the order of `State.parameters`."""

    def get_parameter_attributes(self) -> Sequence[dict[str, Any]]:
        """Return the graph's attribute dictionary of each parameter, in `get_weights` order."""

    def get_state(self) -> State: ...

    def set_state(self, state: State) -> None: ...
