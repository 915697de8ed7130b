"""A table, and parsing the rows of a layout into its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched, compress
from typing import Any

import numpy as np

from neurosim.data.table.cells import (
    EMPTY_MARKERS,
    infer_decimal_mark,
    is_mostly_numeric,
    normalize_label,
    parse_cell_numbers,
)
from neurosim.data.table.columns import Column
from neurosim.data.table.layout import TableLayout
from neurosim.errors import ErrorCollector, InputError, suggest_alternative

BLOCK_CELL_COUNT = 50_000  # the maximum number of cell strings in memory
MAX_LISTED_ROWS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Named columns of equal length."""

    source: str
    columns: list[Column]
    lines: list[int]  # the line number of each row
    has_header: bool
    targets: list[Column]  # the targets that the format defines (FANN and LIBSVM)
    nominal_columns: list[Column]  # the columns that the file declares as categorical
    sheet: str | None  # the selected sheet, if the workbook has several
    notes: list[str]  # messages about skipped lines and sheets

    def __len__(self) -> int:
        return len(self.lines)

    def __repr__(self) -> str:
        return f"<Table {self.source}: {len(self):,} rows of {', '.join(self.names)}>"

    @property
    def names(self) -> list[str]:
        """The names in the header, or else "1", "2", …"""
        return [column.name for column in self.columns]

    def column(self, key: str | int) -> Column:
        """Return the column named `key` (case-insensitive), or at one-based position `key`."""
        name = normalize_label(str(key))
        if isinstance(key, str) and name in self._columns_by_name:
            return self._columns_by_name[name]
        if name in self._columns_by_position:
            return self._columns_by_position[name]
        fix = f"give a number from 1 to {len(self.columns)}"
        if not self.has_header:
            fix = f"without a header, {fix}"
        elif not name.isdigit():
            fix = suggest_alternative(name, self.names)
        raise InputError(f"{self.source}: there is no column {key!r}; {fix}")

    @cached_property
    def _columns_by_name(self) -> dict[str, Column]:
        return {normalize_label(column.name): column for column in self.columns}

    @cached_property
    def _columns_by_position(self) -> dict[str, Column]:
        return {str(column.position): column for column in self.columns}


class MalformedRowsError(InputError):
    """Some rows have an incorrect cell count. `table` has the well-formed rows, for validation."""

    table: Table


def parse_table(source: str, layout: TableLayout, decimal: str | None) -> Table:
    """Parse the cells of `layout`. `source` is the name of the table in messages."""
    try:
        columns = _parse_columns(source, layout, decimal or layout.decimal)
    except InputError:
        raise _build_malformed_rows_error(source, layout, decimal) from None
    targets = [columns[index] for index in layout.target_indices]
    nominals = [columns[index] for index in layout.nominal_indices]
    if layout.header and any(layout.header):  # drop columns with neither a name nor values
        columns = [column for column in columns if column.header_cell or not column.missing.all()]
    has_header = bool(layout.header)
    return Table(
        source, columns, layout.lines, has_header, targets, nominals, layout.sheet, layout.notes
    )


def _parse_columns(source: str, layout: TableLayout, decimal: str | None) -> list[Column]:
    """Parse all rows. The column types and the default `decimal` are inferred from a sample."""
    sample = layout.sample_cells(layout.rows) or [layout.get_cells(0)]
    is_numeric = [is_mostly_numeric(cells) for cells in zip(*sample, strict=True)]
    if layout.separator != ",":  # the sample may have missed a few fractions among integers
        sample += layout.sample_cells([row for row in layout.rows if "," in row or "." in row])
    numeric_cells = (cell for cells in sample for cell in compress(cells, is_numeric))
    decimal = decimal or infer_decimal_mark(numeric_cells, layout.separator)

    values = np.empty((layout.width, len(layout.rows)))
    spellings: list[dict[str, int]] = [{} for _ in is_numeric]
    block_size = max(20, BLOCK_CELL_COUNT // layout.width)
    for rows in batched(range(len(layout.rows)), block_size, strict=False):
        span = slice(rows[0], rows[-1] + 1)
        block = _parse_plain_rows(layout.rows[span], layout.separator, is_numeric, decimal)
        for i, cells in enumerate(block or _parse_rows(layout, rows, is_numeric, decimal)):
            values[i, span] = cells if is_numeric[i] else _index_spellings(cells, spellings[i])
    return [
        Column(name, i + 1, is_numeric[i], values[i], list(spellings[i]), source, layout, decimal)
        for i, name in enumerate(_make_unique_names(layout))
    ]


def _parse_rows(
    layout: TableLayout, rows: Sequence[int], is_numeric: list[bool], decimal: str | None
) -> list[Any]:
    """Return the values of each numeric column, and the cells of each text column."""
    columns = enumerate(zip(*map(layout.get_cells, rows), strict=True))
    return [parse_cell_numbers(cells, decimal) if is_numeric[i] else cells for i, cells in columns]


def _parse_plain_rows(
    rows: list[str], separator: str, is_numeric: list[bool], decimal: str | None
) -> list[Any] | None:
    """Return the result of `_parse_rows` twice as fast, or None if NumPy cannot parse `rows`."""
    if decimal != "." or not all(rows) or any('"' in row for row in rows):
        return None
    fields = [(f"f{i}", float if each else object) for i, each in enumerate(is_numeric)]
    delimiter = None if separator == " " else separator
    try:
        block = np.loadtxt(rows, fields, comments=None, delimiter=delimiter, ndmin=1)
    except ValueError:
        return None
    if len(block) != len(rows):
        return None
    return [
        block[name] if dtype is float else list(map(str.strip, block[name]))
        for name, dtype in fields
    ]


def _index_spellings(cells: Sequence[str], indices: dict[str, int]) -> list[float]:
    """Return the index of each cell, or NaN if it is empty. New cells are added to `indices`."""
    return [
        np.nan if cell in EMPTY_MARKERS else indices.setdefault(cell, len(indices))
        for cell in cells
    ]


def _make_unique_names(layout: TableLayout) -> list[str]:
    """Return the column names; the position replaces an empty name and suffixes a duplicate."""
    names: dict[str, str] = {}
    for position, cell in enumerate(layout.header or [""] * layout.width, start=1):
        name = " ".join(cell.split()) or str(position)
        while normalize_label(name) in names:
            name += f".{position}"
        names[normalize_label(name)] = name
    return list(names.values())


def _build_malformed_rows_error(
    source: str, layout: TableLayout, decimal: str | None
) -> InputError:
    errors, rows, lines = ErrorCollector(), [], []
    for index, (row, line) in enumerate(zip(layout.rows, layout.lines, strict=True)):
        with errors.collect_errors():
            layout.get_cells(index)
            rows.append(row)
            lines.append(line)
    if len(errors) > MAX_LISTED_ROWS:
        errors[MAX_LISTED_ROWS:] = [f"{len(errors):,} rows do not have {layout.width} cells"]
    if not rows:
        return InputError(*errors)
    error = MalformedRowsError(*errors)
    error.table = parse_table(source, replace(layout, rows=rows, lines=lines), decimal)
    return error
