"""FANN's training files: the counts of samples, inputs and targets, then the values."""

import re
from collections.abc import Sequence
from itertools import batched, chain, cycle, islice, repeat

from neurosim.data.table.cells import parse_cell_number
from neurosim.data.table.layout import TableLayout
from neurosim.data.table.limits import TableLimits
from neurosim.errors import InputError, format_key

_COUNTS = re.compile(r"\s*(\d{1,9})\s+([1-9]\d{0,8})\s+([1-9]\d{0,8})(?!\S)")


def is_fann(rows: Sequence[str]) -> bool:
    """Return whether the non-empty `rows` are in FANN format, even with incorrect counts."""
    if not (counts := _parse_counts(rows)):
        return False
    sample_count, input_count, target_count = counts
    width = input_count + target_count
    first_width, *widths = (len(row.split()) for row in rows)
    is_rectangular = set(widths) == {first_width}
    has_sample_lines = first_width == 3 and (
        widths[:1] == [width] or widths[:2] == [input_count, target_count]
    )
    if first_width + sum(widths) == 3 + sample_count * width:
        return has_sample_lines or not is_rectangular
    if has_sample_lines and set(widths[:2]) == {3}:  # ambiguous with a three-column table
        return all(2 * abs(parse_cell_number(row.split()[0])) < sample_count for row in rows[1:])
    return has_sample_lines


def read_fann(source: TableLayout, limits: TableLimits) -> TableLayout:
    """Return a layout with one row per sample, regardless of the line breaks in `source`."""
    if not (counts := _parse_counts(source.rows)):
        raise InputError(
            f"line {source.lines[0]}: expected the FANN counts of samples, inputs"
            f" and targets, got {source.rows[0][:40]!r}"
        )
    sample_count, input_count, target_count = counts
    width, widths = input_count + target_count, [len(row.split()) for row in source.rows]
    limits.check_shape(sample_count, width)
    if (number_count := sum(widths) - 3) != sample_count * width:
        raise InputError(
            f"line {source.lines[0]}: {sample_count:,} FANN samples require"
            f" {sample_count * width:,} values, got {number_count:,}"
            f"{_locate_irregular_line(widths, source.lines, input_count, target_count)}; correct"
            f" the counts or the values, or give {format_key('data.format', 'csv')} if this is not"
            " a FANN file"
        )
    cells = islice(chain.from_iterable(map(str.split, source.rows)), 3, None)
    cell_lines = chain.from_iterable(map(repeat, source.lines, widths, strict=True))
    rows = list(map(" ".join, batched(cells, width, strict=True)))
    lines = list(islice(cell_lines, 3, None, width))
    return TableLayout(
        rows, lines, " ", width, target_indices=range(input_count, width), notes=source.notes
    )


def _parse_counts(rows: Sequence[str]) -> list[int] | None:
    match = _COUNTS.match(" ".join(rows[:3]))
    return list(map(int, match.groups())) if match else None


def _locate_irregular_line(widths: list[int], lines: list[int], *counts: int) -> str:
    """Return a message suffix for the first of `lines` whose width does not match `counts`."""
    expected_widths = cycle([sum(counts)] if widths[1:2] == [sum(counts)] else counts)
    for actual, line, expected in zip(widths[1:], lines[1:], expected_widths, strict=False):
        if actual != expected:
            return f" (line {line} has {actual}, expected {expected})"
    return ""
