"""Classifying and parsing the text of a cell: a number, a label or a missing value."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from neurosim.data.samples import Floats

EMPTY_MARKERS = ("", "?")
NA_MARKERS = (*EMPTY_MARKERS, "na", "n/a", "#n/a", "nan", "null")

_NAN_BY_MARKER = dict.fromkeys((*EMPTY_MARKERS, "NA"), "nan")
_SWAP_MARKS = str.maketrans(",.", ".,")
_GROUPED_DIGITS = re.compile(r"[-+]?[1-9]\d{0,2}(?:[,'’\s]\d{3})+(?:\.\d*)?")
_NUMBER_LIKE = re.compile(
    r"[-+−(]?[$€£]?\s?[-+−]?"
    r"[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?"
    r"(?:[%$€£)]|\s[a-zA-Zµ°/]{1,3})?"  # a unit suffix
)


def parse_cell_number(cell: str, decimal: str | None = ".") -> float:
    """Return the value of `cell`: NaN if it is missing, and infinity if it is invalid.

    If `decimal` is None (ambiguous), a cell with a point or a comma is invalid.
    """
    if decimal == ",":
        cell = cell.translate(_SWAP_MARKS)
    elif decimal is None and ("," in cell or "." in cell):
        return math.inf
    try:
        return math.inf if "_" in cell else float(cell)
    except ValueError:
        cell = cell.strip()
    if cell.lower() in NA_MARKERS:
        return math.nan
    if "−" in cell:
        return parse_cell_number(cell.replace("−", "-"))
    return float(re.sub(r"[^-\d.]", "", cell)) if _GROUPED_DIGITS.fullmatch(cell) else math.inf


def parse_cell_numbers(cells: Sequence[str], decimal: str | None) -> Floats:
    """Apply `parse_cell_number` to `cells`, without a Python call per cell if `float` suffices."""
    if decimal == "." and "_" not in "".join(cells):
        with suppress(ValueError):
            texts = map(_NAN_BY_MARKER.get, cells, cells, strict=True)  # the default is the cell
            return np.fromiter(map(float, texts), float)
    return np.array([parse_cell_number(cell, decimal) for cell in cells])


def find_valid_marks(cell: str) -> list[str]:
    """Return the decimal marks with which `cell` parses as a finite number."""
    return [mark for mark in ".," if math.isfinite(parse_cell_number(cell, mark))]


def is_number_like(cell: str) -> bool:
    """Return whether `cell` denotes a number, even in an unsupported form such as 5%."""
    return bool(_NUMBER_LIKE.fullmatch(cell))


def has_unit(cell: str) -> bool:
    return is_number_like(cell) and bool(re.search(r"[%$€£]|\s\D+$", cell))


def is_text(cell: str) -> bool:
    """Return whether `cell` is neither number-like nor missing."""
    return not is_number_like(cell) and cell.lower() not in NA_MARKERS


def is_mostly_numeric(cells: Iterable[str]) -> bool:
    """Return whether at least as many `cells` are number-like as are text."""
    present_cells = [cell for cell in cells if cell.lower() not in NA_MARKERS]
    return 2 * sum(map(is_number_like, present_cells)) >= len(present_cells)


def infer_decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """Return the decimal mark that most `cells` require, or None if ambiguous, as in 1,234."""
    marked_cells = [cell for cell in cells if "," in cell or "." in cell]
    valid_marks = map(find_valid_marks, marked_cells)
    if counts := Counter(marks[0] for marks in valid_marks if len(marks) == 1):
        return max(".,", key=lambda mark: counts[mark])
    # In locales that separate with semicolons, the point in 1.234 groups thousands.
    ambiguous_cells = (cell for cell in marked_cells if "," in cell or separator == ";")
    return None if any(map(is_number_like, ambiguous_cells)) else "."


def normalize_label(label: str) -> str:
    """Return `label` case-folded, in NFKC and with whitespace collapsed, for comparison."""
    return " ".join(unicodedata.normalize("NFKC", label).split()).casefold()


def format_cell(value: object, decimal: str) -> str:
    """Return `value`, from a workbook or a frame, as CSV text with the mark `decimal`."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value)


def join_cells(cells: Sequence[str]) -> str:
    """Return `cells` as one line of CSV."""
    line = ",".join(cells)
    if '"' in line or line.count(",") >= len(cells):
        line = '"' + '","'.join([cell.replace('"', '""') for cell in cells]) + '"'
    return line.replace("\r", " ").replace("\n", " ")
