"""Detecting the format of a file from its extension or its content."""

import re
from dataclasses import replace
from pathlib import PurePath

from neurosim.data.table.arff import is_arff
from neurosim.data.table.compression import ZIP_SIGNATURE
from neurosim.data.table.fann import is_fann
from neurosim.data.table.layout import TableLayout
from neurosim.data.table.libsvm import is_libsvm
from neurosim.errors import InputError

FORMATS_BY_SUFFIX = {
    ".arff": "arff",
    ".fann": "fann",
    **dict.fromkeys((".libsvm", ".svm", ".svmlight"), "libsvm"),
}
WORKBOOK_SIGNATURES = (ZIP_SIGNATURE, b"\xd0\xcf\x11\xe0")
UNSUPPORTED_SIGNATURES = {
    rb"PAR1\x15": "Parquet",
    rb"ARROW1\0": "Arrow",
    rb"\x89HDF": "HDF5",
    rb"\x93NUMPY": "NumPy",
    rb"SQLite format 3\0": "SQLite",
    rb"\x08[\x03-\x1f]\x12": "ONNX",
    rb"(?s).{257}ustar[\0 ]": "tar",
    rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"[^"]*"\s*:': "JSON",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)[\s>]": "HTML or XML",
}

_NUMERIC_ROW = re.compile(r"\s*([-+.\d]|[^#\s]+\s+\d+:\S)")


def reject_unsupported_format(content: bytes) -> None:
    for signature, name in UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, content):
            raise InputError(f"the {name} format is not supported; save the table as CSV")


def detect_text_format(name: str, layout: TableLayout) -> str:
    """Return the format of the file `name`, whose non-empty lines are `layout.rows`."""
    if format_name := FORMATS_BY_SUFFIX.get(PurePath(name).suffix.lower()):
        return format_name
    if is_arff(layout.rows):
        return "arff"
    start = _count_title_rows(layout.rows)
    if start and len(layout.rows[start - 1].lstrip("#").split()) == len(layout.rows[start].split()):
        start = 0  # the row is a header, which FANN and LIBSVM do not have
    rows = layout.rows[start:]
    return "fann" if is_fann(rows) else "libsvm" if is_libsvm(rows) else "csv"


def skip_title(layout: TableLayout) -> TableLayout:
    """Return `layout` without the title rows that precede its FANN or LIBSVM data."""
    if not (start := _count_title_rows(layout.rows)):
        return layout
    note = layout.describe_title(start)
    return replace(layout, rows=layout.rows[start:], lines=layout.lines[start:], notes=[note])


def _count_title_rows(rows: list[str]) -> int:
    """Return the index of the first row that starts with a number or has an index:value pair."""
    return next((i for i, row in enumerate(rows[:20]) if _NUMERIC_ROW.match(row)), 0)
