"""Samples in the array layout of both engines, and their validation."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosim.errors import ErrorCollector, InputError, check_type

Rows = NDArray[Any]  # C-ordered, a row for each sample: float64, or uint8 for one-hot codes
Indices = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

MAX_BLOCK_VALUES = 2**16  # per temporary array, so that memory is independent of the sample count


@dataclass(frozen=True, eq=False)
class Samples:
    inputs: Rows
    targets: Rows | None = None
    starts: Mask | None = None  # True where a sequence starts; None: a single sequence
    masks: Rows | None = None  # in training, 1 or 0 for each neuron under dropout
    target_counts: Indices | None = None  # each row's target count, excluding padding

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def row_width(self) -> int:
        return int(self.inputs.shape[1] + (0 if self.targets is None else self.targets.shape[1]))

    @cached_property
    def bounds(self) -> Indices:
        """The start index of each sequence, followed by the row count."""
        if self.starts is None:
            return np.array([0, len(self)])
        return np.flatnonzero(np.append(self.starts, True))

    def select_rows(self, rows: Indices | slice) -> Samples:
        """Return the samples at the indices `rows`, in the order of `rows`."""
        starts = None if self.starts is None else np.r_[True, self.starts[rows][1:]]
        targets, masks, counts = (
            None if each is None else each[rows]
            for each in (self.targets, self.masks, self.target_counts)
        )
        return Samples(self.inputs[rows], targets, starts, masks, counts)

    def get_sequence_prefix(self, row: int) -> Indices:
        """Return the indices from the start of the sequence containing `row` through `row`."""
        return np.arange(self.bounds[self.bounds <= row][-1], row + 1)

    def get_start_flags(self, rows: Indices) -> Mask:
        """Return whether each of `rows` starts a sequence."""
        return np.equal(rows, 0) if self.starts is None else self.starts[rows]


def count_rows_per_block(width: int) -> int:
    return max(1, MAX_BLOCK_VALUES // width)


def split_into_blocks(rows: Rows) -> list[Rows]:
    """Return views of `rows` with at most `MAX_BLOCK_VALUES` values each."""
    block_size = count_rows_per_block(rows.shape[1])
    return [rows[start : start + block_size] for start in range(0, len(rows), block_size)]


def make_samples(
    inputs: Any,
    targets: Any,
    widths: tuple[int | None, int | None],
    sequences: Sequence[int] | None = None,
    key_prefix: str = "",
) -> Samples:
    """Return samples from lists or arrays. `sequences` has the row count of each sequence."""
    errors = ErrorCollector()
    with errors.collect_errors(key_prefix):
        inputs = to_rows(inputs, "inputs", widths[0])
    with errors.collect_errors(key_prefix):
        targets = None if targets is None else to_rows(targets, "targets", widths[1])
    errors.raise_if_any()
    if sequences is None:
        return Samples(inputs, targets)
    check_type(f"{key_prefix}sequences", sequences, Sequence | np.ndarray, "a list of lengths")
    are_lengths_valid = all(isinstance(n, Real) and not (n < 1 or n % 1) for n in sequences)
    if not are_lengths_valid or sum(sequences) != len(inputs):
        raise InputError(
            f"{key_prefix}sequences: expected positive integer lengths that sum to {len(inputs)}"
            f" rows, got {sequences!r:.40}"
        )
    return Samples(inputs, targets, mark_sequence_starts(sequences))


def mark_sequence_starts(lengths: Sequence[int]) -> Mask:
    """Return whether each row starts a sequence, for consecutive sequences of `lengths`."""
    row_counts = np.array(lengths, dtype=np.int64)
    starts = np.zeros(row_counts.sum(), dtype=bool)
    starts[row_counts.cumsum() - row_counts] = True
    return starts


def to_rows(values: Any, key: str, width: int | None = None) -> Rows:
    """Return `values` as finite rows of `width`. A flat list is a column if `width` is 1."""
    if width is None:
        width = np.size(values[0])
    try:
        rows = np.asarray(values)
        if np.iscomplexobj(rows):  # the conversion would discard the imaginary parts
            raise TypeError
        if rows.dtype != np.uint8:
            rows = rows.astype(np.float64, copy=False)
    except TypeError, ValueError, OverflowError:
        raise InputError(f"{key}: {_describe_ragged_rows(values, width)}") from None
    if rows.ndim == 1:
        rows = rows[:, None] if width == 1 else rows[None, :]
    if rows.ndim > 2:
        raise InputError(
            f"{key}: has the shape {rows.shape}; flatten each sample to one row of {width} numbers,"
            " an image in the order channel, row, column"
        )
    if rows.ndim != 2 or not rows.size:
        raise InputError(f"{key}: expected one or more rows of {width} numbers, got {values!r:.40}")
    if rows.shape[1] != width:
        raise InputError(f"{key}: {_describe_width_mismatch(1, rows.shape[1], width)}")
    with np.errstate(all="ignore"):  # the sum is the fastest finiteness test, but may overflow
        is_finite = rows.dtype == np.uint8 or np.isfinite(rows.sum()) or np.isfinite(rows).all()
    if not is_finite:
        row, column = np.argwhere(~np.isfinite(rows))[0]
        raise InputError(f"{key}: row {row + 1} contains {rows[row, column]}, which is not finite")
    return np.ascontiguousarray(rows)


def to_masks(values: Any, key: str) -> Rows:
    """Return `values`, which must be rows of 0 and 1, as a uint8 array."""
    with suppress(ValueError):
        masks = np.array(values)
        if masks.ndim == 2 and masks.dtype.kind in "biuf" and np.isin(masks, (0, 1)).all():
            return masks.astype(np.uint8)
    raise InputError(f"{key}: expected rows of equal length with only 0 and 1, got {values!r:.40}")


def _describe_ragged_rows(values: Any, width: int) -> str:
    for k, row in enumerate(values if isinstance(values, list | tuple) else [], 1):
        if isinstance(row, list | tuple) and len(row) != width:
            return _describe_width_mismatch(k, len(row), width)
    return f"expected rows of {width} numbers, got {values!r:.40}"


def _describe_width_mismatch(row: int, actual: int, width: int) -> str:
    return f"row {row} has {actual} numbers, expected {width}, one for each neuron"
