"""The roles of columns: the keys that specify them, and the default target."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, ValidateAs

from neurosim.data.table import Column, Table
from neurosim.data.table.cells import normalize_label
from neurosim.data.table_choices import TaskKind
from neurosim.errors import ErrorCollector
from neurosim.sources.table_config import TableConfig
from neurosim.sources.tabular.column_kinds import is_annotation

ColumnKeys = Annotated[
    tuple[str | int, ...],
    ValidateAs(
        list[str | int] | str | int, lambda keys: tuple(keys) if isinstance(keys, list) else (keys,)
    ),
    Field(description="a column's name or number, or a list of them"),
]

TARGET_NAMES = ("label", "class", "target")
MAX_LIKELY_CLASSES = 10
MAX_LISTED_TARGETS = 4

_LIKELY_NAME = re.compile(
    r"y|(.*[\W_])?(label|class|target|outcome|response|result|category|species|diagnosis|status"
    r"|survived|churn|default|fraud|quality|score|rating)s?|.*price",
    re.IGNORECASE,
)


class ProblemConfig(TableConfig):
    """The keys of [data] that determine a `TableProblem`."""

    file: str = Field(description="the path of a table")
    task: TaskKind | None = None
    target: ColumnKeys = ()
    ignore: ColumnKeys = ()
    keep: ColumnKeys = ()  # inputs that are exempt from automatic exclusion
    categorical: ColumnKeys = ()
    inference_version: Literal[1, 2] = 1  # `train` sets 2; the default preserves older files

    @property
    def uses_v2_rules(self) -> bool:
        return self.inference_version > 1

    @property
    def target_names(self) -> tuple[str, ...]:
        """The names that make a column the default target."""
        return TARGET_NAMES if self.uses_v2_rules else ()

    @property
    def header_hints(self) -> tuple[str, ...]:
        """The column names that identify a row as the header."""
        keys = (*self.target, *self.ignore, *self.categorical, *self.keep)
        parts = (part for key in map(str, keys) for part in (key, *key.split(",")))
        return (*parts, *self.target_names)


def resolve_columns(table: Table, keys: ColumnKeys) -> list[Column]:
    """Return the columns for `keys`. A comma separates keys, unless it is part of a name."""
    names, errors, columns = set(map(normalize_label, table.names)), ErrorCollector(), []
    for key in keys:
        is_single_key = isinstance(key, int) or normalize_label(key) in names
        for part in [key] if is_single_key else str(key).split(","):
            with errors.collect_errors():
                columns.append(table.column(part))
    errors.raise_if_any()
    return list(dict.fromkeys(columns))


def drop_trailing_annotations(
    columns: list[Column], table: Table, kept_positions: set[int]
) -> list[Column]:
    """Return `columns` without trailing ID, date and comment columns, keeping at least two."""
    kept_columns = columns.copy()
    while len(kept_columns) > 2:
        column = kept_columns[-1]
        is_target = column in table.targets or normalize_label(column.name) in TARGET_NAMES
        if is_target or column.position in kept_positions or not is_annotation(column):
            break
        kept_columns.pop()
    return kept_columns


def choose_targets(table: Table, candidates: list[Column], names: Sequence[str]) -> list[Column]:
    """Return `table.targets`, or the only candidate named in `names`, or else the last column."""
    format_targets = set(table.targets)
    if defined_targets := [column for column in candidates if column in format_targets]:
        return defined_targets
    named_targets = [column for column in candidates if normalize_label(column.name) in names]
    return named_targets if len(named_targets) == 1 else candidates[-1:]


def list_likely_targets(inputs: Sequence[Column], target: Column) -> list[str]:
    """Return alternatives to `target`: target-like names, and the last or first of `inputs`."""
    candidates = [column for column in inputs if _LIKELY_NAME.fullmatch(column.name)]
    if inputs[-1].position > target.position:
        candidates.append(inputs[-1])
    elif not _LIKELY_NAME.fullmatch(target.name) and _has_classes(inputs[0]):
        candidates.append(inputs[0])
    return list(dict.fromkeys(column.name for column in candidates))[:MAX_LISTED_TARGETS]


def _has_classes(column: Column) -> bool:
    values = column.values[~column.missing]
    return 1 < len(np.unique(values)) <= min(MAX_LIKELY_CLASSES, len(values) / 3)
