"""Selecting the usable rows of a table, with notes on dropped rows and imputed values."""

import numpy as np

from neurosim.data.samples import Mask
from neurosim.data.table import Column, Table, usable_rows
from neurosim.data.table.missing import (
    apply_missing_policy,
    find_first_missing,
    find_incomplete_rows,
)
from neurosim.errors import InputError
from neurosim.formatting import format_count
from neurosim.sources.tabular.column_kinds import MIN_ROW_COUNT, is_all_numbers

MAX_LISTED_NAMES = 6


def select_usable_rows(
    table: Table, inputs: list[Column], targets: list[Column], missing: str | None
) -> tuple[Mask, list[str]]:
    """Return a mask of the usable rows, and notes on dropped rows and imputed values."""
    is_usable = usable_rows(inputs, targets, missing or "mean")
    notes, total_text = list(table.notes), format_count(len(table), "row")
    is_unlabelled = find_incomplete_rows(targets)
    if unlabelled_count := int(is_unlabelled.sum()):
        column, row = find_first_missing(targets, is_unlabelled)
        notes.append(
            f"left out {unlabelled_count:,} of {total_text} without a target, first on line"
            f" {table.lines[row]}: column {column.name} is {column.get_cell(row) or 'empty'}"
        )
    if dropped_count := int((~is_usable).sum()) - unlabelled_count:
        notes.append(f"dropped {dropped_count:,} of {total_text} for a missing value")
    counts = {column.name: np.count_nonzero(column.missing & is_usable) for column in inputs}
    if count_texts := [f"{count:,} in column {name}" for name, count in counts.items() if count]:
        values_text = format_count(int(sum(counts.values())), "missing value")
        notes.append(f"filled in {values_text}: {format_names(count_texts)}")
    return is_usable, notes


def select_predictable_rows(
    table: Table, inputs: list[Column], missing: str
) -> tuple[Mask, list[str]]:
    """Return a mask of the rows that get a prediction under the policy `missing`, and notes."""
    is_predictable = apply_missing_policy(inputs, np.ones(len(table), bool), missing)
    notes = list(table.notes)
    if incomplete_count := int(find_incomplete_rows(inputs).sum()):
        rows_text = format_count(incomplete_count, "row")
        if missing == "mean":
            notes.append(f"filled in missing values in {rows_text}")
        else:
            notes.append(f"the prediction is empty in {rows_text} with a missing value")
    return is_predictable, notes


def reject_totals_row(columns: list[Column], is_usable: Mask) -> None:
    """Raise InputError if the last row contains the column totals, which are extreme outliers."""
    numeric_columns = [column for column in columns if is_all_numbers(column)]
    if (
        len(numeric_columns) > 1
        and len(is_usable) > MIN_ROW_COUNT
        and is_usable[-1]
        and all(map(_ends_with_total, numeric_columns))
    ):
        raise InputError(
            f"{numeric_columns[0].locate_cell(-1)}: the last row contains column totals; delete it"
        )


def _ends_with_total(column: Column) -> bool:
    last_value = column.values[-1]
    with np.errstate(over="ignore", invalid="ignore"):
        total = np.nansum(column.values[:-1])
    return bool(last_value and np.isclose(total, last_value, rtol=0.001, atol=0))


def format_names(names: list[str]) -> str:
    omitted_count = len(names) - MAX_LISTED_NAMES
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(names[:MAX_LISTED_NAMES]) + suffix
