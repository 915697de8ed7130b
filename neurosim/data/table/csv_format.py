"""Formatting CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

from neurosim.data.table.cells import find_valid_marks


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Return `rows` as CSV, with an apostrophe before text that a spreadsheet would evaluate."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_escape_formula, row) for row in rows)
    return text.getvalue()


def _escape_formula(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    cell, text = cell.replace("\r", "\n"), cell.strip()
    is_formula = len(text) > 1 and text[0] in "=+-@" and not find_valid_marks(text)
    return f"'{cell}" if is_formula else cell
