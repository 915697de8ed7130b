"""The C extension. It checks every array and index, and raises ValueError for an invalid one."""

from array import array
from typing import Any, NewType

from numpy.typing import NDArray

Handle = NewType("Handle", object)
type _Array = NDArray[Any]
type _Samples = tuple[_Array | None, ...]  # inputs, targets, start flags, target counts, masks

def get_instruction_set(index: int, /) -> str | None:
    """Return the supported instruction set at `index`, by ascending width; None if out of range."""

def create_network(
    instruction_set_index: int,
    max_thread_count: int,
    neurons: tuple[_Array, ...],
    edges: tuple[_Array, _Array, _Array, _Array | None],
    rule: tuple[Any, ...],
    optimizer: tuple[int, array[float], array[float]],
    context: tuple[int, float, float, bool, int],
    dropout: array[float],
    /,
) -> Handle:
    """Return the network for a `NetworkDescription` of c/layout.h, with weights of 0."""

def copy_column(
    handle: Handle, column: int, values: array[float] | _Array, is_write: bool, /
) -> None:
    """Copy `values` to `column` if `is_write`, else the reverse, in parameter or neuron order."""

def train_chunk(
    handle: Handle,
    samples: _Samples,
    order: _Array,
    batch_size: int,
    max_updates: int,
    is_sum_only: bool,  # leave the batch's sums in the column "sum", and the weights unchanged
    counters: array[int],  # committed updates, mistakes and correct streak; updated in place
    criteria_samples: _Samples = ...,
    max_error: float = ...,
    max_deviation: float = ...,
    has_no_mistakes: bool = ...,
    /,
) -> tuple[int, bool]:
    """Return the attempted update count and whether all were finite; if not, roll all back."""

def evaluate_samples(
    handle: Handle,
    samples: _Samples,
    rows: tuple[int, int],
    errors: tuple[float, float],
    layer: int,
    column: int,
    output: _Array | None,
    /,
) -> tuple[float, float]:
    """Return `errors` (Σ E and max |y − o|) accumulated over the sample range `rows`."""
