"""Predicates on the content of a column: labels among numbers, dates, IDs and free text."""

import re

import numpy as np

from neurosim.data.samples import Floats, Mask
from neurosim.data.table import Column
from neurosim.data.table.cells import find_valid_marks, is_text

MIN_ROW_COUNT = 10  # with fewer rows, these patterns may occur by chance
SAMPLE_ROW_COUNT = 1000
DATE_SAMPLE_SIZE = 20
MAX_LABEL_FRACTION = 0.6
MAX_COMMENT_FRACTION = 0.25
MAX_MIXED_LABELS = 20
MIN_MIXED_CELLS, MIN_CODE_FRACTION = 3, 0.05  # below these, invalid cells are treated as typos
MIN_PHRASE_COUNT, MIN_PHRASE_WORDS = 20, 4

_ID_NAME = re.compile(
    r"""(?i:
        \# | n[or]\.? | (row|rec(ord)?|s|s[lr]|serial|case|obs|sample)[\W_]*(no|nr|num(ber)?)\.?
        | _*(row[\W_]?)?(index|idx)(_level_\d)?_* | level_\d | row[\W_]?(names?|labels?|id)
        | unnamed:\ \d+(\.\d+)? | \.\.\.\d+ | [ug]uid | identifier | (.*[\W_])?id | id[\W_].*
    ) | .*[a-z]I[dD]""",
    re.VERBOSE,
)
_NUMERIC_DATE = re.compile(r"(\d{4}([-./])\d\d?\2\d\d?|\d\d?([-./])\d\d?\3(\d\d){1,2})([ T]\d.*)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(\.|st|nd|rd|th)?"
_MONTH_NAME_DATE = re.compile(
    rf"(\w+,? )?({_DAY}[ -]{_MONTH}|{_MONTH} {_DAY}),?[ -](\d\d){{1,2}}(,? \d.*)?", re.IGNORECASE
)


def has_mixed_labels(column: Column, is_used: Mask) -> bool:
    """Return whether a numeric column holds labels (2, 4, 5more) or codes (1037, A/1005)."""
    invalid_rows = np.flatnonzero(np.isinf(column.values) & is_used)
    if len(invalid_rows) < MIN_MIXED_CELLS:
        return False
    cells = [column.get_cell(row) for row in invalid_rows[:SAMPLE_ROW_COUNT]]
    numbers, spellings = np.unique(column.values[np.isfinite(column.values)]), set(cells)
    if (numbers % 1).any() or any(map(find_valid_marks, spellings)):
        return False
    if 2 * len(spellings) <= len(cells) and len(numbers) + len(spellings) <= MAX_MIXED_LABELS:
        return True
    code_count = sum(is_text(cell) and any(map(str.isdigit, cell)) for cell in spellings)
    return bool(
        code_count >= max(MIN_MIXED_CELLS, len(cells) / 4)
        and len(invalid_rows) >= MIN_CODE_FRACTION * is_used.sum()
    )


def has_month_name_dates(column: Column) -> bool:
    """Return whether the column holds dates such as 8 March 2024, Mar 8, 2024 or 08-Mar-24."""
    return not column.is_numeric and _matches_leading_cells(column, _MONTH_NAME_DATE, 1)


def has_numeric_dates(column: Column) -> bool:
    """Return whether the column holds dates such as 2024-03-08, 8.3.2024 or 3/8/24."""
    return not is_all_numbers(column) and _matches_leading_cells(
        column, _NUMERIC_DATE, MIN_ROW_COUNT
    )


def _matches_leading_cells(column: Column, pattern: re.Pattern[str], min_count: int) -> bool:
    rows = np.flatnonzero(~column.missing)[:DATE_SAMPLE_SIZE]
    return len(rows) >= min_count and all(pattern.fullmatch(column.get_cell(row)) for row in rows)


def is_named_id(column: Column) -> bool:
    """Return whether the column has an ID-like or empty name, and distinct values."""
    if column.header_cell != "" and not _ID_NAME.fullmatch(column.name):
        return False
    values = column.values[~column.missing][:SAMPLE_ROW_COUNT]
    # pandas and R write the index without a name; after a concatenation its values repeat.
    is_index = column.header_cell == "" and column.position == 1
    return len(values) >= MIN_ROW_COUNT and _has_distinct_integers(
        values, 0.25 if is_index else 0.9
    )


def is_annotation(column: Column) -> bool:
    """Return whether the column contains row IDs, dates or sparse comments."""
    present_count = np.count_nonzero(~column.missing)
    if present_count < min(MIN_ROW_COUNT, MAX_COMMENT_FRACTION * len(column.values)):
        return True
    return is_named_id(column) or has_numeric_dates(column) or has_month_name_dates(column)


def describe_unique_labels(column: Column, is_strict: bool = False) -> str | None:
    """Return a clause for a message if nearly every label is unique, or else None.

    `is_strict` disregards missing cells, and detects free text mixed with a frequent label.
    """
    indices, labels = column.categories()
    row_count = int((indices >= 0).sum()) if is_strict else len(indices)
    is_unique = len(labels) > max(5, MAX_LABEL_FRACTION * row_count)
    if is_strict and not is_unique:
        singletons = np.flatnonzero(np.bincount(indices[indices >= 0]) == 1)
        phrase_count = sum(len(labels[k].split()) >= MIN_PHRASE_WORDS for k in singletons)
        is_unique = phrase_count > max(MIN_PHRASE_COUNT, len(labels) / 2)
    if not is_unique:
        return None
    return f"has {len(labels):,} distinct labels in {row_count:,} rows, as names and free text do"


def is_all_numbers(column: Column) -> bool:
    return column.is_numeric and not np.isinf(column.values).any()


def _has_distinct_integers(values: Floats, min_fraction: float) -> bool:
    """Return whether `values` are integers or label indices, over `min_fraction` distinct."""
    if (values[np.isfinite(values)] % 1).any():
        return False
    return len(np.unique(values)) > max(min_fraction * len(values), MIN_ROW_COUNT - 2)


def _is_integer_key(column: Column) -> bool:
    """Return whether the values of `column` are integers, over 90% of them distinct."""
    return (
        len(column.values) >= MIN_ROW_COUNT
        and _has_distinct_integers(column.values[:SAMPLE_ROW_COUNT], 0.9)
        and is_all_numbers(column)
    )


def is_unnamed_key(column: Column) -> bool:
    return column.header_cell is None and column.position == 1 and _is_integer_key(column)


def is_counter(column: Column) -> bool:
    """Return whether the sorted values of `column` are integers, over 90% of them consecutive."""
    if not _is_integer_key(column):
        return False
    sorted_values = np.sort(column.values)
    return bool((sorted_values[1:] == sorted_values[:-1] + 1).mean() > 0.9)


def is_sorted_by(target: Column, column: Column) -> bool:
    """Return whether `target` is monotonic, or in long runs, with the rows sorted by `column`."""
    values = target.values[np.argsort(column.values)]
    values = values[~np.isnan(values)]
    left, right = values[:-1], values[1:]
    if target.is_numeric and ((left <= right).all() or (left >= right).all()):
        return True
    counts = np.unique(values, return_counts=True)[1]
    expected_changes = len(values) - np.square(counts).sum() / len(values)  # in a random order
    return bool((left != right).sum() <= expected_changes / 4)
