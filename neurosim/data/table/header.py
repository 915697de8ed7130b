"""Finding the title and the header above the rows of a table."""

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import takewhile
from typing import Literal

from neurosim.data.table.cells import is_mostly_numeric, is_number_like, is_text, normalize_label
from neurosim.data.table.layout import Cells, TableLayout, split_row
from neurosim.errors import InputError, format_key

type CellRole = Literal["name", "number", "label", "ambiguous"]


def extract_header(
    layout: TableLayout,
    header: bool | None,
    names: Collection[str],
    hints: Collection[str],
    has_row_names: bool = False,
) -> None:
    """Remove the title and the header from `layout.rows`, and set `layout.header`.

    See `read_table` for `names` and `hints`. With `has_row_names` (the format of R), the header
    may omit the name of the first column.
    """
    leading_rows = [
        split_row(row.removeprefix("# "), layout.separator) for row in layout.rows[:100]
    ]
    start = next((i for i, cells in enumerate(leading_rows) if _is_full_row(layout, cells)), 0)
    if _is_centered_title(leading_rows[start : start + 2]):
        start += 1
    first_row = layout.remove_padding(leading_rows[start]) or layout.get_cells(start)
    is_below_short_row = start > 0 and len(leading_rows[start - 1]) == layout.width - 1
    if (
        header is not False
        and is_below_short_row
        and (has_row_names or _has_row_names(layout, leading_rows[start - 1 :], start))
    ):
        start -= 1
        header, first_row = True, ["", *leading_rows[start]]
    if header is None:
        other_rows = layout.sample_cells(layout.rows[start + 1 :])
        header = _is_header(first_row, other_rows, names, hints, layout.lines[start])
    if header:
        layout.header = first_row
    _remove_leading_rows(layout, leading_rows[:start], first_row)


def _remove_leading_rows(layout: TableLayout, rows_above: list[Cells], first_row: Cells) -> None:
    """Remove the titles in `rows_above` from `layout`, and `first_row` if it is the header."""
    start, has_header = len(rows_above), layout.header is not None
    titles = list(takewhile(lambda cells: _is_title(layout, cells, first_row), rows_above))
    if titles:
        note = layout.describe_title(len(titles))
        if not has_header and any(titles[-1][1:]):
            note += f"; it does not name {layout.width} columns, so they are numbered"
        layout.notes.append(note)
    if has_header and len(titles) < start:
        raise InputError(
            f"line {layout.lines[len(titles)]}: a numeric row precedes the header on line "
            f"{layout.lines[start]}; move or delete the row, or give"
            f" {format_key('data.header', False)}"
        )
    removed_count = len(titles) + has_header
    del layout.rows[:removed_count], layout.lines[:removed_count]
    if not layout.rows:
        raise InputError(
            f"the table has only a header; add rows, or give {format_key('data.header', False)}"
        )


def _has_row_names(layout: TableLayout, rows: list[Cells], start: int) -> bool:
    """Return whether `rows` are in R's format: a header, then rows with unique row names."""
    names, first_row, *_ = rows
    row_names = [cells[0] for cells in rows[1:]]
    if row_names == [str(number) for number in range(1, len(rows))]:
        return len(row_names) > 2 and all(map(is_text, names))
    is_quoted = all(row.startswith('"') for row in layout.rows[start - 1 : start + len(row_names)])
    is_header = all(map(is_text, first_row)) and not all(map(is_text, rows[-1]))
    return is_quoted and not is_header and len(set(row_names)) == len(row_names)


def _is_centered_title(rows: list[Cells]) -> bool:
    """Return whether `rows[0]` has a single text cell and `rows[1]` has only column names."""
    text_counts = [sum(map(is_text, cells)) for cells in rows]
    is_title = not rows[0][0] and sum(map(bool, rows[0])) == text_counts[0] == 1
    return is_title and text_counts[-1] == len(rows[-1]) == len(rows[0]) > 2


def _is_full_row(layout: TableLayout, cells: Cells) -> bool:
    """Return whether `cells` span the table, unlike a title padded with empty cells."""
    if not layout.remove_padding(cells):
        return False
    return not cells[0] or is_number_like(cells[0]) or 2 * sum(map(bool, cells)) > layout.width


def _is_title(layout: TableLayout, cells: Cells, first_row: Cells) -> bool:
    """Return whether `cells`, which precede `first_row`, are a title and not a truncated row."""
    if not any(map(is_text, cells)):
        return not any(cells)
    if layout.header or not any(cells[1:]):
        return True
    if layout.separator == " ":
        return not is_mostly_numeric(cells)
    return sum(map(is_text, cells)) > sum(map(is_text, first_row)) and len(cells) != layout.width


def _is_header(
    first_row: Cells,
    other_rows: list[Cells],
    names: Collection[str],
    hints: Collection[str],
    line: int,
) -> bool:
    """Return whether `first_row` is the header; raise InputError if it is ambiguous."""
    text_cells = set(map(normalize_label, filter(is_text, first_row)))
    matching_names = text_cells.intersection(map(normalize_label, names))
    if names and 2 * len(matching_names) > min(len(names), len(first_row)):
        return True
    if not other_rows and any(map(is_number_like, first_row)):
        return False
    indices = defaultdict[CellRole | None, list[int]](list)
    for index, (cell, *values) in enumerate(zip(first_row, *other_rows, strict=True)):
        indices[_classify_first_cell(cell, values)].append(index)
    if _is_range_header(first_row, other_rows):
        indices["ambiguous"].append(0)
    # If labels of `first_row` recur below, one text cell in a numeric column may be a typo.
    min_name_count = 2 if indices["label"] else 1
    if len(indices["name"]) >= min_name_count and not indices["number"]:
        return True
    is_data_row = (indices["number"] or indices["label"]) and not indices["ambiguous"]
    if not indices["name"] and (names or is_data_row):
        return False
    if text_cells.intersection(map(normalize_label, hints)):
        return True
    index = [*indices["name"], *indices["ambiguous"], 0][0]
    raise InputError(
        f"line {line}, column {index + 1}: cannot determine whether {first_row[index][:40]!r} is a "
        "column name or a value; correct it if it is a typo, or give"
        f" {format_key('data.header', True)} or {format_key('data.header', False)}"
    )


def _classify_first_cell(cell: str, values: Cells) -> CellRole | None:
    """Return the role of `cell`, inferred from its column's `values`; None if undetermined."""
    if any(map(is_number_like, values)) and is_mostly_numeric(values):
        return "name" if is_text(cell) else "number" if is_number_like(cell) else None
    if not is_text(cell):
        return None
    label_counts = Counter(map(normalize_label, values))
    if normalize_label(cell) in label_counts:
        return "label"
    # `cell` is the only unique label of its column, such as "class" in the header "400,410,class".
    return "ambiguous" if min(label_counts.values(), default=0) >= 5 else None


def _is_range_header(first_row: Cells, other_rows: list[Cells]) -> bool:
    """Return whether `first_row` is pandas' default header 0, 1, 2, … above non-integer cells."""
    is_range = len(first_row) > 2 and first_row == [str(i) for i in range(len(first_row))]
    return is_range and not all(cell.isdigit() for cells in other_rows for cell in cells)
