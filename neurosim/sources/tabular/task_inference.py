"""Inferring from the target columns whether the task is classification or regression."""

from collections.abc import Collection

import numpy as np

from neurosim.data.table import Column
from neurosim.data.table_choices import TaskKind

MAX_INTEGER_CLASSES = 30  # more distinct integers imply regression


def infer_task(targets: list[Column], label_columns: Collection[Column]) -> tuple[TaskKind, str]:
    """Return the task and its reason: regression if any of `targets` implies regression."""
    results = [
        _infer_column_task(each, each in label_columns, len(targets) > 1) for each in targets
    ]
    return next((result for result in results if result[0] == "regression"), results[0])


def _infer_column_task(
    column: Column, is_categorical: bool, has_other_targets: bool
) -> tuple[TaskKind, str]:
    if is_categorical:
        return "classification", "it holds labels"
    values, counts = np.unique(column.numbers()[~column.missing], return_counts=True)
    if len(values) <= 2:
        return "classification", "it has two values"
    if (values % 1).any():
        return "regression", "it holds fractions"
    reason = f"it holds {len(values):,} distinct integers"
    if has_other_targets or len(values) > min(MAX_INTEGER_CLASSES, counts.sum() / 3):
        return "regression", reason
    if _is_bell_shaped(counts):
        return "regression", f"{reason} with a bell-shaped distribution"
    return "classification", f"it holds only {len(values)} distinct integers"


def _is_bell_shaped(counts: np.ndarray) -> bool:
    """Return whether `counts` are unimodal with low tails, which indicates ordinal values."""
    if len(counts) < 5:
        return False
    mode, tolerance = int(counts.argmax()), np.sqrt(counts.max())
    ascent, descent = np.diff(counts[: mode + 1]), np.diff(counts[mode:])
    has_low_tails = 2 * max(counts[0], counts[-1]) < counts[mode]
    return bool(has_low_tails and (ascent > -tolerance).all() and (descent < tolerance).all())
