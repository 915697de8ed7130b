"""The policy for missing values, in training and in prediction."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from neurosim.data.samples import Mask
from neurosim.data.table.columns import Column
from neurosim.data.table_choices import MissingPolicy
from neurosim.errors import InputError, format_key


def find_incomplete_rows(columns: Sequence[Column]) -> Mask:
    """Return a mask of the rows in which any of `columns` is missing."""
    return np.asarray(np.any([column.missing for column in columns], axis=0))


def find_first_missing(columns: Sequence[Column], is_incomplete: Mask) -> tuple[Column, int]:
    """Return the column and row index of the first missing value in the selected rows."""
    row = int(is_incomplete.argmax())
    return next(column for column in columns if column.missing[row]), row


def apply_missing_policy(inputs: Sequence[Column], is_selected: Mask, policy: str) -> Mask:
    """Return the selected rows that remain under `policy` for missing `inputs`.

    "error" raises InputError, "drop" omits the row, and "mean" leaves imputation to the caller.
    """
    if policy not in get_args(MissingPolicy):
        raise InputError(f"missing: expected 'error', 'drop' or 'mean', got {policy!r}")
    is_incomplete = is_selected & find_incomplete_rows(inputs)
    if policy == "error" and is_incomplete.any():
        column, row = find_first_missing(inputs, is_incomplete)
        raise InputError(
            f"{column.locate_cell(row)}: a value is missing; {is_incomplete.sum():,} of"
            f" {len(is_selected):,} rows have a missing input; give"
            f" {format_key('data.missing', 'drop')} to skip those rows or, for a model of a table,"
            f" {format_key('data.missing', 'mean')} to impute the values"
        )
    return is_selected & ~is_incomplete if policy == "drop" else is_selected


def usable_rows(
    inputs: Sequence[Column], targets: Sequence[Column] = (), missing: str | None = None
) -> Mask:
    """Return a mask of the rows that have all `targets` and remain under the policy `missing`.

    The default policy is "error".
    """
    columns = [*inputs, *targets]
    for column in columns:
        if column.missing.all():
            raise InputError(
                f"{column.locate_cell(0)}: the whole column is empty; add its values, "
                f"or give {format_key('data.ignore', column.position)}"
            )
    has_targets = np.ones_like(columns[0].missing) & ~find_incomplete_rows(targets)
    if not has_targets.any():
        raise InputError(
            f"{targets[0].locate_cell(0)}: every row has a missing target; list fewer columns in"
            f" {format_key('data.target')}"
        )
    is_usable = apply_missing_policy(inputs, has_targets, missing or "error")
    if not is_usable.any():
        column, row = find_first_missing(inputs, has_targets)
        raise InputError(
            f"{column.locate_cell(row)}: a value is missing, and every row has a missing input; use"
            f" {format_key('data.missing', 'mean')} or"
            f" {format_key('data.ignore', column.position)}"
        )
    return is_usable
