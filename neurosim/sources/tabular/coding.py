"""Encoding columns as neuron values, by scaling or one-hot, and decoding outputs."""

import math
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from neurosim.config import ConfigModel
from neurosim.data.samples import Floats
from neurosim.data.table import Column, Table
from neurosim.data.table.cells import normalize_label
from neurosim.errors import InputError, suggest_alternative

MAX_Z_SCORE = 8.0  # one extreme outlier would otherwise saturate every neuron
MAX_LISTED_COLUMNS = 10
BLOCK_ROW_COUNT = 4000  # rows encoded at a time, to fit in the CPU cache


class ColumnCoding(ConfigModel):
    """The encoding of a column: (x − center) / spread, or a neuron for each label."""

    name: str
    center: float = 0.0
    spread: float = Field(default=1.0, ge=0)  # 0: constant in training; always encoded as 0
    limit: float | None = Field(default=None, gt=0)  # the maximum absolute encoded value
    mean: float = 0.0  # the value imputed for a missing cell
    labels: list[str] = []  # noqa: RUF012
    unseen: list[str] = []  # noqa: RUF012 (the labels in no training row; encoded as missing)
    off: float = 0.0  # the value of an inactive neuron; an active one is 1
    single: bool = False  # one neuron for two labels, active for `labels[1]`

    @model_validator(mode="after")
    def _validate_label_count(self) -> Self:
        if self.single and len(self.labels) != 2:
            raise ValueError(f"`single` requires 2 labels, got {len(self.labels)}")
        return self

    @property
    def width(self) -> int:
        return 1 if self.single or not self.labels else len(self.labels)

    @property
    def seen_labels(self) -> list[str]:
        unseen_labels = set(self.unseen)
        return [label for label in self.labels if label not in unseen_labels]

    def encode(self, values: Floats) -> Floats:
        if self.labels:
            is_active = values[:, None] == np.arange(self.single, len(self.labels))
            if self.unseen:
                is_active[:, np.isin(self.labels[self.single :], self.unseen)] = False
            return np.where(is_active, 1.0, self.off)
        is_missing = np.isnan(values)
        imputed = np.where(is_missing, self.mean, values) if is_missing.any() else values
        with np.errstate(over="ignore"):
            z_scores = (imputed - self.center) / (self.spread or math.inf)
        return (z_scores.clip(-self.limit, self.limit) if self.limit else z_scores)[:, None]

    def decode(self, outputs: Floats, ranking_values: Floats) -> Floats:
        """Invert `encode`. The label is the argmax of `ranking_values`."""
        if not self.labels:
            return outputs[:, 0] * self.spread + self.center
        indices = (
            outputs[:, 0] > (1 + self.off) / 2 if self.single else ranking_values.argmax(axis=1)
        )
        return indices.astype(float)

    def to_cells(self, values: Floats) -> list[str] | list[float]:
        """Return `values` with label indices replaced by labels."""
        return [self.labels[k] for k in values.astype(int)] if self.labels else values.tolist()


class Coding(ConfigModel):
    """[data.coding] in a saved model: the columns of the training table and their encodings."""

    columns: list[str]  # including ignored columns
    named: bool  # whether the names come from a header
    inputs: list[ColumnCoding] = Field(min_length=1)
    targets: list[ColumnCoding] = []  # noqa: RUF012 (none: the targets are the inputs)
    exclusive: bool = False  # exactly one of the target columns is 1 in each row

    @model_validator(mode="after")
    def _validate_column_names(self) -> Self:
        if unknown_names := {code.name for code in self.inputs + self.targets} - set(self.columns):
            raise ValueError(f"{min(unknown_names)!r} is missing from `columns`; add the name")
        return self

    @property
    def outputs(self) -> list[ColumnCoding]:
        return self.targets or self.inputs

    def decode(self, outputs: Floats, ranking_values: Floats) -> list[Floats]:
        """Return the values of each target column."""
        if self.exclusive:
            return list(np.eye(len(self.targets))[ranking_values.argmax(axis=1)].T)
        ends = np.cumsum([code.width for code in self.outputs])[:-1]
        blocks = np.hsplit(outputs, ends), np.hsplit(ranking_values, ends)
        return list(map(ColumnCoding.decode, self.outputs, *blocks, strict=True))

    def find_columns(self, table: Table, codes: Sequence[ColumnCoding]) -> list[Column]:
        """Return the columns for `codes`: by name, or by position if either header is absent."""
        required_names = [code.name for code in codes]
        by_name = self.named and table.has_header
        names = table.names if by_name else self._infer_names_by_position(table, required_names)
        columns_by_name = dict(zip(map(normalize_label, names), table.columns, strict=True))
        if absent_names := [
            name for name in required_names if normalize_label(name) not in columns_by_name
        ]:
            errors = self._describe_absent_columns(absent_names, names)
            raise InputError(*(f"{table.source}: {message}" for message in errors))
        return [columns_by_name[normalize_label(name)] for name in required_names]

    def _describe_absent_columns(self, absent_names: list[str], names: list[str]) -> Iterator[str]:
        known_names = set(self.columns)
        new_names = [name for name in names if name not in known_names]
        for name in absent_names[:MAX_LISTED_COLUMNS]:
            hint = f", or rename it: {suggest_alternative(name, new_names)}" if new_names else ""
            yield f"the model requires a column {name!r}; add it{hint}"
        if len(absent_names) > MAX_LISTED_COLUMNS:
            yield f"{len(absent_names):,} columns are missing in total"

    def _infer_names_by_position(self, table: Table, required_names: list[str]) -> list[str]:
        """Return all names, the non-target names or `required_names`, by the width of `table`."""
        targets, required_set = {code.name for code in self.targets}, set(required_names)
        layouts = (
            self.columns,
            [name for name in self.columns if name not in targets],
            [name for name in self.columns if name in required_set],
        )
        for names in layouts:
            if len(names) == len(table.columns):
                return names
        raise InputError(
            f"{table.source}: has {len(table.columns)} columns, and no header to match by name;"
            f" expected the {len(required_names)} required columns, or all {len(self.columns)}"
            " of the training table, in the same order"
        )


def count_coded_neurons(codes: Sequence[ColumnCoding]) -> int:
    return sum(code.width for code in codes)


def encode_columns(codes: Sequence[ColumnCoding], columns: Sequence[Floats]) -> Floats:
    """Return a matrix with a row for each sample and a column for each neuron."""
    rows = np.empty((len(columns[0]), count_coded_neurons(codes)))
    for start in range(0, len(rows), BLOCK_ROW_COUNT):
        block = slice(start, start + BLOCK_ROW_COUNT)
        pairs = zip(codes, columns, strict=True)
        rows[block] = np.concatenate([code.encode(values[block]).T for code, values in pairs]).T
    return rows


def index_labels(column: Column, known: Sequence[str] | None = None) -> tuple[Floats, list[str]]:
    """Return `column.categories(known)` with NaN in place of −1."""
    indices, labels = column.categories(known)
    return np.where(indices < 0, np.nan, indices), labels
