"""A column of a table, read as numbers or as categories."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from neurosim.data.samples import Floats, Mask
from neurosim.data.table.cells import (
    NA_MARKERS,
    find_valid_marks,
    has_unit,
    infer_decimal_mark,
    normalize_label,
    parse_cell_number,
    parse_cell_numbers,
)
from neurosim.data.table.layout import TableLayout
from neurosim.errors import InputError, format_key, suggest_alternative

BOOLEAN_KEYS = {(0.0, ""): (math.inf, "false"), (1.0, ""): (math.inf, "true")}

LabelKey = tuple[float, str]


@dataclass(eq=False)
class Column:
    """A table column. Cells are validated on access, so an ignored column raises no error."""

    name: str
    position: int  # one-based
    is_numeric: bool
    values: Floats = field(repr=False)  # `parse_cell_number` results, or indices into `spellings`
    spellings: list[str] = field(repr=False)  # the distinct cells of a text column
    source: str = field(repr=False)  # the name of the table in messages
    layout: TableLayout = field(repr=False)
    decimal: str | None = field(repr=False)

    @property
    def missing(self) -> Mask:
        return np.isnan(self.values)

    @property
    def header_cell(self) -> str | None:
        """The name in the file, which may be empty; None if the table has no header."""
        return self.layout.header[self.position - 1] if self.layout.header else None

    def mask_na_labels(self, known_labels: Sequence[str] = ()) -> Column:
        """Return the column with the `NA_MARKERS` that are not in `known_labels` as missing."""
        markers = set(NA_MARKERS) - set(map(normalize_label, known_labels))
        is_kept = [normalize_label(spelling) not in markers for spelling in self.spellings]
        if all(is_kept):
            return self
        values = self._map_spellings(np.where(is_kept, np.cumsum(is_kept) - 1, np.nan))
        return replace(self, values=values, spellings=list(compress(self.spellings, is_kept)))

    def locate_cell(self, row: int | np.intp) -> str:
        """Return the file, line and column of the cell in `row`, as a message prefix."""
        name = "" if self.name == str(self.position) else f" ({self.name})"
        return f"{self.source}: line {self.layout.lines[row]}, column {self.position}{name}"

    def get_cell(self, row: int | np.intp) -> str:
        """Return the original text of the cell in `row`."""
        if self.spellings and not np.isnan(self.values[row]):  # avoids splitting a long row
            return self.spellings[int(self.values[row])]
        return self.layout.get_cells(int(row))[self.position - 1]

    def numbers(self, is_required: bool = False, is_used: Mask | bool = True) -> Floats:
        """Return the values, NaN where missing; raise InputError if a used cell is not a number.

        The error suggests ignoring the column unless `is_required`.
        """
        values = self.values
        if not self.is_numeric:
            values = self._map_spellings(parse_cell_numbers(self.spellings, self.decimal))
        if len(invalid_rows := np.flatnonzero(np.isinf(values) & is_used)):
            raise InputError(self._describe_invalid_numbers(invalid_rows, is_required))
        return values

    def categories(self, known: Sequence[str] | None = None) -> tuple[NDArray[np.intp], list[str]]:
        """Return each row's index into the labels (−1 where missing), and the labels.

        With `known`, any other label raises InputError. Without `known`, the column's labels are
        sorted, each in its most frequent spelling.
        """
        codes, labels = self._match_labels(known)
        if len(unknown_rows := np.flatnonzero((codes < 0) & ~self.missing)):
            cell = self.get_cell(unknown_rows[0])
            raise InputError(
                f"{self.locate_cell(unknown_rows[0])}: the label {cell!r} is not in the"
                f" training data; {suggest_alternative(cell, labels)}"
            )
        return codes, labels

    def mask_unknown_labels(self, known_labels: Sequence[str]) -> Column:
        """Return the column with every label that is not in `known_labels` as missing."""
        is_known = self._match_labels(known_labels)[0] >= 0
        return replace(self, values=np.where(is_known, self.values, np.nan))

    def _describe_invalid_numbers(self, rows: NDArray[np.intp], is_required: bool) -> str:
        cell = self.get_cell(rows[0])
        if marks := find_valid_marks(cell):
            cause = "depends on the decimal mark" if len(marks) > 1 else "has another decimal mark"
            fix = f"correct it, or give {format_key('data.decimal', marks[0])}"
            fix += "".join(f" or {mark!r}" for mark in marks[1:])
        else:
            cause = "is not a finite number"
            fix = "remove the unit" if has_unit(cell) else "correct it, write ? if it is missing"
            if not is_required:
                fix += f", or give {format_key('data.ignore', self.position)}"
                fix += f" or {format_key('data.categorical', self.position)}"
        if len(rows) > 1:
            cause += f" (the first of {len(rows):,} such cells)"
        return f"{self.locate_cell(rows[0])}: {cell[:40]!r} {cause}; {fix}"

    def _match_labels(
        self, known_labels: Sequence[str] | None
    ) -> tuple[NDArray[np.intp], list[str]]:
        """Return the result of `categories`, with −1 for a label not in `known_labels`."""
        indices, spellings = self._factorize_cells()
        keys = [_compute_label_key(spelling, self.decimal) for spelling in spellings]
        if known_labels is None:
            counts = np.bincount(indices[indices >= 0], minlength=len(spellings))
            order = np.argsort(-counts, kind="stable")[::-1]
            spelling_by_key = {keys[i]: spellings[i] for i in order}
            known_labels = [spelling_by_key[key] for key in sorted(spelling_by_key)]
        labels = list(known_labels)
        codes_by_key = _index_label_keys(labels, self.decimal)
        return np.array([*(codes_by_key.get(key, -1) for key in keys), -1])[indices], labels

    def _map_spellings(self, values_by_spelling: Floats) -> Floats:
        """Return the value of each row's spelling, or NaN where the cell is missing."""
        return np.asarray(np.append(values_by_spelling, np.nan)[self._get_indices()])

    def _get_indices(self) -> NDArray[np.intp]:
        return np.nan_to_num(self.values, nan=-1).astype(np.intp)

    def _factorize_cells(self) -> tuple[NDArray[np.intp], list[str]]:
        """Return each row's index into the distinct spellings, and the spellings."""
        if not self.is_numeric:
            return self._get_indices(), self.spellings
        indices = np.full(len(self.values), -1)
        rows = np.flatnonzero(np.isfinite(self.values))
        _, first_indices, indices[rows] = np.unique(
            self.values[rows], return_index=True, return_inverse=True
        )
        text_rows = np.flatnonzero(np.isinf(self.values))
        indices[text_rows] = len(first_indices) + np.arange(len(text_rows))
        return indices, [self.get_cell(row) for row in [*rows[first_indices], *text_rows]]


def _compute_label_key(label: str, decimal: str | None) -> LabelKey:
    """Return the key for comparing and sorting labels: 1 equals 1.0, and Yes equals yes."""
    value = parse_cell_number(label, decimal)
    return (value, "") if math.isfinite(value) else (math.inf, normalize_label(label))


def _index_label_keys(labels: list[str], decimal: str | None) -> dict[LabelKey, int]:
    """Return the index of the label that each key matches.

    `labels` may come from a file with the other decimal mark, or from an ARFF file that version
    0.1.0 read with its quotes. An exact match is inserted last, so it has precedence.
    """
    marks = (infer_decimal_mark(labels, ","), decimal)
    indices = {
        _compute_label_key(label.strip(quote), mark): index
        for quote in ("'", "")
        for mark in marks
        for index, label in enumerate(labels)
    }
    for number_key, word_key in BOOLEAN_KEYS.items():  # the cell 1 matches the label TRUE
        indices.setdefault(number_key, indices.get(word_key, -1))
    return indices
