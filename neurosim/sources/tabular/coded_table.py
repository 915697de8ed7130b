"""Reading a table with the columns and labels of an existing `Coding`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neurosim.core.neuron import Neuron
from neurosim.data.frames import renumber_default_names
from neurosim.data.samples import Floats, Mask, Samples
from neurosim.data.table import Column, Table
from neurosim.data.table_choices import MissingPolicy, TaskKind
from neurosim.errors import ErrorCollector, InputError
from neurosim.formatting import format_count
from neurosim.sources.source import PredictionInput
from neurosim.sources.table_config import TableConfig
from neurosim.sources.tabular.coding import Coding, ColumnCoding, encode_columns, index_labels
from neurosim.sources.tabular.problem import TableProblem, TableVariable
from neurosim.sources.tabular.row_selection import (
    format_names,
    select_predictable_rows,
    select_usable_rows,
)


def read_coded_problem(
    table: Table, coding: Coding, missing: MissingPolicy | None, is_test: bool = False
) -> TableProblem:
    """Return the problem of the training table of a saved model, or of a test file."""
    codes, input_count = coding.inputs + coding.targets, len(coding.inputs)
    columns, notes = coding.find_columns(table, codes), list[str]()
    for index, code in enumerate(codes):
        policy = missing
        if index >= input_count and not (is_test and _has_known_label(columns[index], code)):
            policy = "error"  # the model has no output for a new class; only test rows are dropped
        columns[index] = _mask_unseen_labels(columns[index], code.labels, policy, notes)
    inputs, targets = columns[:input_count], columns[input_count:]
    if is_test and missing in (None, "mean"):  # an all-missing column is imputed too
        notes += [f"filled in all of column {c.name}" for c in inputs if c.missing.all()]
        inputs = [column for column in inputs if not column.missing.all()]
    is_usable, row_notes = select_usable_rows(table, inputs, targets, missing)
    values = _read_values(codes, columns, is_usable)
    if coding.exclusive:
        is_invalid = is_usable & (np.sum(values[input_count:], axis=0) != 1)
        if is_invalid.any():
            location = targets[0].locate_cell(is_invalid.argmax())
            raise InputError(f"{location}: the targets are one-hot; expected exactly one 1 per row")
    variables = [
        TableVariable(code.name, column_values[is_usable], code.labels)
        for code, column_values in zip(codes, values, strict=True)
    ]
    return TableProblem(
        table,
        _get_task(coding),
        variables[:input_count],
        variables[input_count:],
        notes + row_notes,
    )


def read_coded_inputs(table: Table, coding: Coding, missing: MissingPolicy) -> PredictionInput:
    """Return the encoded inputs of `table`, for prediction."""
    label_notes: list[str] = []
    pairs = zip(coding.inputs, coding.find_columns(table, coding.inputs), strict=True)
    columns = [
        _mask_unseen_labels(column, code.seen_labels, missing, label_notes)
        for code, column in pairs
    ]
    values = _read_values(coding.inputs, columns)
    is_predictable, notes = select_predictable_rows(table, columns, missing)
    notes += label_notes + _describe_outliers(coding.inputs, values)
    samples = Samples(encode_columns(coding.inputs, values))
    return PredictionInput(samples, notes, is_predictable=is_predictable)


def read_numeric_input(
    neurons: list[Neuron], file: Path, config: TableConfig, extra_column_count: int = 0
) -> PredictionInput:
    """Read a column for each neuron, by name or else by index. Extra columns may follow."""
    if config.missing == "mean":
        raise InputError("missing: 'mean' requires a model of a table; use 'drop'")
    names = [u.name for u in neurons]
    table = config.load_table(file, names)
    names = renumber_default_names(names, table.names)
    coding = Coding(
        columns=names + [f" {index}" for index in range(extra_column_count)],
        named=not set(map(str.casefold, names)).isdisjoint(map(str.casefold, table.names)),
        inputs=[ColumnCoding(name=name) for name in names],
    )
    return read_coded_inputs(table, coding, config.missing or "error")


def _has_known_label(column: Column, code: ColumnCoding) -> bool:
    return bool(code.labels) and not column.mask_unknown_labels(code.labels).missing.all()


def _get_task(coding: Coding) -> TaskKind:
    if not coding.targets:
        return "autoassociation"
    return "classification" if all(code.labels for code in coding.targets) else "regression"


def _read_values(
    codes: Sequence[ColumnCoding], columns: Sequence[Column], is_used: Mask | bool = True
) -> list[Floats]:
    """Return each column's values or label indices; raise one InputError for all columns."""
    errors, values = ErrorCollector(), []
    for code, column in zip(codes, columns, strict=True):
        with errors.collect_errors():
            if code.labels:
                values.append(index_labels(column, code.labels)[0])
            else:
                values.append(column.numbers(is_required=True, is_used=is_used))
    errors.raise_if_any()
    return values


def _mask_unseen_labels(
    column: Column, known_labels: Sequence[str], missing: str | None, notes: list[str]
) -> Column:
    """Return `column` with labels outside `known_labels` as missing; report them in `notes`."""
    if not known_labels:
        return column
    column = column.mask_na_labels(known_labels)
    if missing == "error":
        return column
    masked_column = column.mask_unknown_labels(known_labels)
    if len(rows := np.flatnonzero(masked_column.missing & ~column.missing)):
        labels = dict.fromkeys(repr(column.get_cell(row)[:40]) for row in rows)
        notes.append(
            f"column {column.name} has a label that training never saw in"
            f" {format_count(len(rows), 'row')}, treated as missing: {format_names(list(labels))}"
        )
    return masked_column


def _describe_outliers(codes: list[ColumnCoding], columns: list[Floats]) -> list[str]:
    """Return a note on the values in `columns` that encoding clips, or an empty list."""
    counts = {
        code.name: int((abs(values - code.center) > code.limit * code.spread).sum())
        for code, values in zip(codes, columns, strict=True)
        if code.limit and code.spread
    }
    if not any(counts.values()):
        return []
    return [
        f"far outside the training range: {format_count(sum(counts.values()), 'value')}, most"
        f" in column {max(counts, key=lambda name: counts[name])}; those predictions are unreliable"
    ]
