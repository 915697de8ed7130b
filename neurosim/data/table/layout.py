"""The rows of a table as text, and inferring their separator and width."""

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise

from neurosim.data.table.cells import find_valid_marks, join_cells
from neurosim.errors import InputError, format_key
from neurosim.formatting import format_count

SEPARATORS = {"tab": "\t", ";": ";", ",": ",", "|": "|", "space": " "}  # in tie-break order

Cells = list[str]


@dataclass
class TableLayout:
    """The unsplit rows of a table, with its separator and header."""

    rows: list[str]
    lines: list[int]  # the line number at which each row starts
    separator: str  # a space matches any sequence of spaces and tabs
    width: int = 0
    header: Cells | None = None
    decimal: str | None = None  # the decimal mark, if the format defines it
    target_indices: Sequence[int] = ()  # the columns that the format defines as targets
    nominal_indices: Sequence[int] = ()  # the columns that the file declares as labels
    sheet: str | None = None  # the selected sheet, if the workbook has several
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_lines(cls, lines: list[str]) -> TableLayout:
        """Return a layout of the non-empty `lines`, with their line numbers."""
        layout = cls(lines, list(range(1, len(lines) + 1)), " ")
        _drop_empty_rows(layout, " ")
        return layout

    @classmethod
    def from_cells(
        cls, header: Cells, rows: Iterable[Sequence[str]], lines: list[int]
    ) -> TableLayout:
        """Return the layout of a format that defines its own header and cells."""
        return cls(list(map(join_cells, rows)), lines, ",", len(header), header, decimal=".")

    def describe_title(self, row_count: int) -> str:
        return f"skipped the text above the table, up to line {self.lines[row_count - 1]}"

    def remove_padding(self, cells: Cells) -> Cells | None:
        """Return `cells` without empty padding, or None unless `width` cells remain."""
        if len(cells) > self.width and self.separator == "\t" and any(cells[self.width :]):
            cells = [cell for cell in cells if cell]  # tabs doubled to keep columns aligned
        has_all_columns = len(cells) >= self.width and not any(cells[self.width :])
        return cells[: self.width] if has_all_columns else None

    def get_cells(self, row: int) -> Cells:
        """Return the cells at index `row`; raise InputError unless their count is `width`."""
        cells = split_row(self.rows[row], self.separator)
        if row_cells := self.remove_padding(cells):
            return row_cells
        raise InputError(
            f"line {self.lines[row]}, column {min(len(cells), self.width) + 1}: the row has"
            f" {format_count(len(cells), 'cell')}, expected {self.width}; correct or delete the"
            " line, write ? for a missing value, quote text that contains the separator, or give"
            f" {format_key('data.separator')}"
        )

    def sample_cells(self, rows: list[str]) -> list[Cells]:
        """Return the cells of the well-formed rows in an evenly spaced sample of `rows`."""
        split_rows = (
            self.remove_padding(split_row(row, self.separator)) for row in sample_rows(rows)
        )
        return [cells for cells in split_rows if cells]


def infer_delimiters(layout: TableLayout, separator: str | None) -> None:
    """Set `layout.separator` (inferred if None) and `layout.width`; merge and drop rows."""
    layout.separator = separator or _infer_separator(sample_rows(layout.rows))
    if layout.separator == " " and layout.rows[0].startswith('"'):  # R escapes with a backslash
        layout.rows = [row.replace('\\"', '""') for row in layout.rows]
    _join_quoted_lines(layout)
    _drop_empty_rows(layout, layout.separator + '"')
    layout.width = _infer_width(layout)


def split_row(row: str, separator: str) -> Cells:
    """Return the stripped cells of `row`, as a non-empty list."""
    if '"' not in row and separator == " ":
        return row.split() or [""]
    if '"' not in row:
        return list(map(str.strip, row.split(separator)))
    if separator == " ":
        row = row.replace("\t", " ").strip()
    cells = next(csv.reader([row], delimiter=separator, skipinitialspace=True))
    return list(map(str.strip, cells))


def sample_rows(rows: Sequence[str]) -> list[str]:
    """Return up to 100 leading and 100 evenly spaced rows; fewer if the rows are long."""
    count = max(10, min(100, 20_000 // max(map(len, rows[:100]), default=1)))
    return [*rows[:count], *rows[count :: len(rows) // count + 1]]


def _drop_empty_rows(layout: TableLayout, padding: str) -> None:
    blank_characters = padding + " \t\xa0\f\x1a"
    indices = [i for i, row in enumerate(layout.rows) if row.lstrip(blank_characters)]
    if not indices:
        raise InputError("the file is empty; expected a row for each sample")
    if len(indices) < len(layout.rows):
        layout.rows = [layout.rows[i] for i in indices]
        layout.lines = [layout.lines[i] for i in indices]


def _infer_separator(rows: Sequence[str]) -> str:
    """Return the separator that splits most rows and yields the most numeric text."""
    scores = {}
    for separator in SEPARATORS.values():
        split_rows = [split_row(row, separator) for row in rows]
        is_split = [len(cells) > 1 for cells in split_rows]
        splits_majority = 2 * sum(is_split) > len(rows)
        # In a short file, the lines of a title may outnumber the rows.
        splits_short_table = is_split[-1] and separator != " " and len(rows) < 20
        if splits_majority or splits_short_table:
            numbers = filter(find_valid_marks, chain.from_iterable(split_rows))
            weight = 0.5 if separator == " " else 1  # spaces also occur in cells, as in "type 1"
            scores[separator] = weight * sum(map(len, numbers))
    return max(scores, key=lambda separator: scores[separator], default=";")


def _join_quoted_lines(layout: TableLayout) -> None:
    """Merge the lines that a quoted cell spans into one row."""
    if not any('"' in row and row.count('"') % 2 for row in layout.rows):
        return
    rows = layout.rows
    if layout.separator == " ":
        rows = [row.replace("\t", " ") for row in rows]
    reader = csv.reader(rows, delimiter=layout.separator, skipinitialspace=True, strict=True)
    starts = [0]
    try:
        starts.extend(reader.line_num for _ in reader)
    except csv.Error:
        raise InputError(
            f"line {layout.lines[starts[-1]]}: a quoted cell is unterminated; "
            'end it with a quote, and escape a quote inside a quoted cell as ""'
        ) from None
    layout.rows = [" ".join(layout.rows[a:b]) for a, b in pairwise(starts)]
    layout.lines = [layout.lines[start] for start in starts[:-1]]


def _infer_width(layout: TableLayout) -> int:
    """Return the most frequent cell count, excluding trailing empty columns."""
    split_rows = [split_row(row, layout.separator) for row in sample_rows(layout.rows)]
    counts = Counter(len(cells) for cells in split_rows if any(cells))
    modal_width = max(counts, key=lambda length: (counts[length], length), default=1)
    modal_rows = (cells for cells in split_rows if len(cells) == modal_width)
    return max((i for cells in modal_rows for i, cell in enumerate(cells) if cell), default=0) + 1
