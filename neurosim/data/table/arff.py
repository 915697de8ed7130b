"""Weka's ARFF files, with dense or sparse rows."""

import re
from collections.abc import Sequence
from itertools import islice

from neurosim.data.table.layout import TableLayout
from neurosim.data.table.limits import TableLimits
from neurosim.errors import InputError

_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_COMMENT = re.compile(rf"({_QUOTED})|%.*")
_WORD = re.compile(rf"{_QUOTED}|\S+")
_VALUE = re.compile(rf"{_QUOTED}|[^\s,][^,\t]*")
_SPARSE_PAIR = re.compile(rf"(\d{{1,9}})\s+({_QUOTED}|[^\s,][^,]*)")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_SIGNATURE = re.compile(r"\s*@(relation|attribute)\s", re.IGNORECASE)


def is_arff(rows: Sequence[str]) -> bool:
    """Return whether the first 10 non-comment `rows` include at least two ARFF declarations."""
    content_rows = (row for row in rows if not row.lstrip().startswith("%"))
    return sum(bool(_SIGNATURE.match(row)) for row in islice(content_rows, 10)) > 1


def read_arff(source: TableLayout, limits: TableLimits) -> TableLayout:
    """Return the rows below @data, with the attributes as the header."""
    content_rows = (_COMMENT.sub(r"\1", row) if "%" in row else row for row in source.rows)
    pairs = zip(source.lines, map(str.strip, content_rows), strict=True)
    records = ((line, row) for line, row in pairs if row)
    names, labels = [], []
    for line, row in records:
        if row.lower() == "@data":
            break
        if match := _ATTRIBUTE.fullmatch(row):
            if (kind := match[2]).lower() == "relational":
                raise InputError(f"line {line}: relational ARFF attributes are not supported")
            names.append(_unquote_value(match[1]))
            labels.append(_split_values(kind[1:-1]) if kind.startswith("{") else [])
    rows = dict(records)
    if not (names and rows):
        raise InputError("an ARFF file requires @attribute lines, then @data and at least one row")
    limits.check_shape(len(rows), len(names))
    defaults = [each[0] if each else "0" for each in labels]
    cells = (_parse_row(row, line, defaults) for line, row in rows.items())
    layout = TableLayout.from_cells(names, cells, list(rows))
    # An attribute with two numeric labels is treated as numeric, so one input neuron encodes it.
    layout.nominal_indices = [index for index, each in enumerate(labels) if len(each) > 2]
    return layout


def _parse_row(row: str, line: int, defaults: list[str]) -> list[str]:
    if re.search(r",\s*\{[^{}]*\}$", row):
        raise InputError(f"line {line}: ARFF instance weights are not supported; remove them")
    if not row.startswith("{"):
        return _split_values(row)
    cells, body = defaults.copy(), row[1:].removesuffix("}")
    pairs = _SPARSE_PAIR.findall(body)
    if _SPARSE_PAIR.sub("", body).strip(", \t") or any(int(i) >= len(cells) for i, _ in pairs):
        raise InputError(
            f"line {line}: a sparse ARFF row requires pairs of an index (0 to {len(cells) - 1})"
            f" and a value, got {row[:40]!r}"
        )
    for index, value in pairs:
        cells[int(index)] = _unquote_value(value)
    return cells


def _split_values(text: str) -> list[str]:
    """Split `text` at commas, or at whitespace if it contains no comma."""
    return list(map(_unquote_value, (_VALUE if "," in text else _WORD).findall(text)))


def _unquote_value(value: str) -> str:
    value = value.strip()
    if value[0] not in "'\"" or value[0] != value[-1]:
        return value
    return re.sub(r"\\(.)", lambda match: " " if match[1] in "nrt" else match[1], value[1:-1])
