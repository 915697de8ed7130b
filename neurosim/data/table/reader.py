"""Reading a table from a file or a data frame."""

import csv
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

from neurosim.data.frames import list_series
from neurosim.data.table.arff import read_arff
from neurosim.data.table.cells import format_cell
from neurosim.data.table.compression import decompress_content
from neurosim.data.table.fann import read_fann
from neurosim.data.table.formats import (
    WORKBOOK_SIGNATURES,
    detect_text_format,
    reject_unsupported_format,
    skip_title,
)
from neurosim.data.table.header import extract_header
from neurosim.data.table.layout import SEPARATORS, TableLayout, infer_delimiters
from neurosim.data.table.libsvm import read_libsvm
from neurosim.data.table.limits import DEFAULT_LIMITS, TableLimits
from neurosim.data.table.table import Table, parse_table
from neurosim.data.table_choices import TableFormat
from neurosim.errors import InputError, format_key, locate_errors
from neurosim.files import decode_text, read_bytes
lazy from neurosim.data.table.workbook import read_workbook


def read_table(
    path: str | Path,
    encoding: str = "utf-8",
    header: bool | None = None,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    format: str | None = None,
    sheet: str | int | None = None,
    names: Collection[str] = (),
    hints: Collection[str] = (),
    limits: TableLimits = DEFAULT_LIMITS,
) -> Table:
    """Read a table. Options that are None are inferred; an ambiguous file raises InputError.

    `names` are the columns that a model expects: a first row containing `names` is the header.
    An otherwise ambiguous first row is the header if it contains one of `hints`.
    """
    _validate_options(format, separator, decimal)
    content = read_bytes(Path(path), limits.bytes)
    with _translate_errors(path):
        content, name = decompress_content(content, Path(path).name, limits)
        reject_unsupported_format(content)
        # The extension is ignored, because many programs export text under the name .xls.
        if format in ("excel", "ods") or content.startswith(WORKBOOK_SIGNATURES):
            layout = read_workbook(content, sheet, decimal, limits)
            format, separator = "csv", ","
        else:
            layout = TableLayout.from_lines(_decode_lines(content, encoding, limits))
            format = format or ("csv" if separator else detect_text_format(name, layout))
        del content  # lowers the peak memory
        if format == "arff":
            layout = read_arff(layout, limits)
        elif format == "libsvm":
            layout = read_libsvm(skip_title(layout), limits, names)
        elif format == "fann":
            layout = read_fann(skip_title(layout), limits)
        else:
            limits.check_counts(characters_per_line=max(map(len, layout.rows)))
            infer_delimiters(layout, separator and SEPARATORS.get(separator, separator))
            extract_header(layout, header, names, hints, has_row_names=format == "r")
            limits.check_shape(len(layout.rows), layout.width)
        if not layout.rows:
            raise InputError("the file has 0 samples; expected at least 1")
        return parse_table(str(path), layout, decimal)


def read_frame(frame: Any, decimal: str | None = None) -> Table:
    """Return `frame` as a table, without its index. Line numbers are one-based row numbers."""
    if not all(frame.shape):
        raise InputError(f"frame: expected at least one row and column, got shape {frame.shape}")
    with _translate_errors("frame"):
        DEFAULT_LIMITS.check_shape(*frame.shape)
        columns = [_format_series(series, decimal or ".") for series in list_series(frame)]
        names, lines = list(map(str, frame.columns)), list(range(1, len(frame) + 1))
        layout = TableLayout.from_cells(names, zip(*columns, strict=True), lines)
        if all(name.removeprefix("column_") == str(index) for index, name in enumerate(names)):
            layout.header = None  # the default names of pandas and polars
        return parse_table("frame", layout, decimal)


def _format_series(series: Any, decimal: str) -> list[str]:
    if hasattr(type(series), "isna"):  # replace the NA and NaT of pandas with None
        series = series.astype(object).mask(series.isna(), None)
    return [format_cell(value, decimal) for value in series.to_list()]


def _validate_options(format: str | None, separator: str | None, decimal: str | None) -> None:
    if format not in (None, *(formats := get_args(TableFormat))):
        raise InputError(f"format: expected one of {', '.join(formats)}, got {format!r}")
    if separator not in (None, *SEPARATORS, *SEPARATORS.values()):
        raise InputError(f"separator: expected ',', ';', '|', tab or space, got {separator!r}")
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal: expected '.' or ',', got {decimal!r}")


@contextmanager
def _translate_errors(source: object) -> Iterator[None]:
    """Raise the errors of the block as InputError, prefixed with the table's name `source`."""
    with locate_errors(source):
        try:
            yield
        except csv.Error as error:
            raise InputError(f"cannot be parsed as a table ({error}); save it as CSV") from None


def _decode_lines(content: bytes, encoding: str, limits: TableLimits) -> list[str]:
    key = format_key("data.encoding")
    fix = f"save the table as CSV in UTF-8, or give {key}, such as cp1252 or utf-16"
    try:
        text = decode_text(content, encoding, fix)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, cp1252 or utf-16") from None
    if "\0" in text:
        raise InputError(
            "contains NUL bytes; save the table as CSV, or give"
            f" {format_key('data.encoding', 'utf-16')}"
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n", limits.lines + 1)
    limits.check_counts(lines=len(lines) - 1)
    return lines if lines[-1] else lines[:-1]
