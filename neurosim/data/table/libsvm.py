"""LIBSVM (svmlight) files: a target, then index:value pairs. An omitted value is 0."""

import re
from collections.abc import Collection, Iterator, Sequence

from neurosim.data.table.layout import TableLayout, sample_rows
from neurosim.data.table.limits import TableLimits
from neurosim.errors import InputError, format_key

_ROW = re.compile(
    r"\s*(?P<target>[^\s:#]+)(\s+qid:\d+)?(?P<pairs>(\s+\d{1,12}:[^\s:#]+)*+)\s*(#.*)?"
)
_PAIR = re.compile(r"(\d+):(\S+)")
_INDEX = re.compile(r"(\d+):")
_INPUT_NAME = re.compile(r"f(\d{1,9})")


def is_libsvm(rows: Sequence[str]) -> bool:
    """Return whether most of the non-empty `rows` are a target and index:value pairs."""
    rows = [row for row in sample_rows(rows) if not _is_comment(row)]
    matches = [_ROW.fullmatch(row) for row in rows]
    has_header = len(rows) > 1 and not matches[0] and len(rows[0].split()) == len(rows[1].split())
    pair_row_count = sum(bool(match and match["pairs"]) for match in matches)
    return not has_header and pair_row_count > matches.count(None)


def read_libsvm(source: TableLayout, limits: TableLimits, names: Collection[str]) -> TableLayout:
    """Return the columns label, f1, f2, …, including any of `names` that the file omits."""
    matches = dict(_match_rows(source))
    indices = {int(match[1]) for name in names if (match := _INPUT_NAME.fullmatch(name))}
    for match in matches.values():
        indices.update(map(int, _INDEX.findall(match["pairs"])))
    inputs = range(0 if 0 in indices else 1, max(indices, default=0) + 1)
    limits.check_shape(len(matches), 1 + len(inputs))

    def expand_row(line: int) -> list[str]:
        cells, pairs = ["0"] * len(inputs), _PAIR.findall(matches[line]["pairs"])
        if len({int(index) for index, _ in pairs}) < len(pairs):
            raise InputError(f"line {line}: duplicate feature index; each must be unique")
        for index, value in pairs:
            cells[int(index) - inputs.start] = value
        return [matches[line]["target"], *cells]

    header = ["label", *(f"f{index}" for index in inputs)]
    layout = TableLayout.from_cells(header, map(expand_row, matches), list(matches))
    layout.target_indices, layout.notes = range(1), source.notes
    return layout


def _is_comment(row: str) -> bool:
    return row.lstrip().startswith("#")


def _match_rows(source: TableLayout) -> Iterator[tuple[int, re.Match[str]]]:
    for line, row in zip(source.lines, source.rows, strict=True):
        if _is_comment(row):
            continue
        if not (match := _ROW.fullmatch(row)) or "," in match["target"]:
            raise InputError(
                f"line {line}: a LIBSVM row requires one target and then index:value pairs, got"
                f" {row[:40]!r}; correct it, or give {format_key('data.format', 'csv')} if"
                " this is not a LIBSVM file"
            )
        yield line, match
