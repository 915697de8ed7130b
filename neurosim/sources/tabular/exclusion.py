"""Excluding the input columns that cannot generalize, with a note on each.

In a sorted table an ID leaks the target, and neither an ID nor a date recurs in new data.
"""

import numpy as np

from neurosim.data.samples import Mask
from neurosim.data.table import Column
from neurosim.errors import InputError, format_key
from neurosim.sources.tabular.column_kinds import (
    describe_unique_labels,
    has_month_name_dates,
    has_numeric_dates,
    is_counter,
    is_named_id,
    is_sorted_by,
    is_unnamed_key,
)
from neurosim.sources.tabular.roles import ProblemConfig

MAX_MISSING_FRACTION = 0.6


def find_exclusion_reason(
    column: Column, has_labels: bool, is_used: Mask, options: ProblemConfig
) -> str | None:
    """Return the reason to exclude `column`, independent of other columns, or None."""
    is_id = is_named_id(column)
    if has_numeric_dates(column) or (
        options.uses_v2_rules and not is_id and has_month_name_dates(column)
    ):
        return "holds dates; to use them, write them as numbers"
    if is_id:
        return _append_keep_hint(column, "is a row ID")
    missing_count, row_count = np.count_nonzero(column.missing & is_used), is_used.sum()
    if not options.missing and missing_count > MAX_MISSING_FRACTION * row_count:
        return _append_keep_hint(column, f"is missing in {missing_count:,} of {row_count:,} rows")
    if has_labels and (reason := describe_unique_labels(column, is_strict=options.uses_v2_rules)):
        return _append_keep_hint(column, reason)
    return None


def exclude_columns(
    inputs: list[Column], targets: list[Column], reasons: dict[Column, str | None]
) -> tuple[list[Column], list[str]]:
    """Return `inputs` without row-index columns and columns with an exclusion reason, and notes.

    `reasons` has the result of `find_exclusion_reason` for each column that may be excluded.
    """
    exclusions = {column: reason for column, reason in reasons.items() if reason}
    row_indices = {
        column: reason
        for column in reasons
        if column not in exclusions and (reason := _describe_row_index(column, targets))
    }
    if len(exclusions) + len(row_indices) < len(inputs):  # the only input may be x = 1, 2, 3, …
        exclusions |= row_indices
    kept_columns = [column for column in inputs if column not in exclusions]
    if not kept_columns:
        raise InputError(
            *(f"{c.locate_cell(0)}: no input is left; this column {exclusions[c]}" for c in inputs)
        )
    notes = [f"left out column {c.name}, which {reason}" for c, reason in exclusions.items()]
    if len(kept_columns) > 1:
        notes += _describe_possible_ids([column for column in kept_columns if column in reasons])
    return kept_columns, notes


def _describe_row_index(column: Column, targets: list[Column]) -> str | None:
    if is_counter(column):
        if column.header_cell is None and np.nanmin(column.values) in (0, 1):
            return _append_keep_hint(column, "is a row ID")
    elif not is_unnamed_key(column):
        return None
    if any(is_sorted_by(target, column) for target in targets):
        return _append_keep_hint(column, "numbers the rows in the order of the target")
    return None


def _describe_possible_ids(columns: list[Column]) -> list[str]:
    descriptions = {column: "numbers the rows" for column in columns if is_counter(column)}
    for column in filter(is_unnamed_key, columns):
        descriptions.setdefault(column, "holds integers that rarely repeat")
    return [
        f"column {column.name} {description}; if it is an ID, give"
        f" {format_key('data.ignore', column.position)}"
        for column, description in descriptions.items()
    ]


def _append_keep_hint(column: Column, reason: str) -> str:
    return f"{reason}; to use it, give {format_key('data.keep', column.position)}"
