"""Inferring the learning problem of a table: its targets, its inputs and its rows."""

from collections.abc import Iterator

import numpy as np

from neurosim.data.samples import Mask
from neurosim.data.table import Column, Table
from neurosim.data.table.limits import DEFAULT_LIMITS
from neurosim.data.table.missing import find_incomplete_rows
from neurosim.data.table_choices import TaskKind
from neurosim.errors import ErrorCollector, InputError, format_key
from neurosim.sources.tabular.coding import index_labels
from neurosim.sources.tabular.column_kinds import describe_unique_labels, has_mixed_labels
from neurosim.sources.tabular.exclusion import exclude_columns, find_exclusion_reason
from neurosim.sources.tabular.problem import TableProblem, TableVariable
from neurosim.sources.tabular.roles import (
    ColumnKeys,
    ProblemConfig,
    choose_targets,
    drop_trailing_annotations,
    list_likely_targets,
    resolve_columns,
)
from neurosim.sources.tabular.row_selection import reject_totals_row, select_usable_rows
from neurosim.sources.tabular.task_inference import infer_task


def infer_problem(table: Table, options: ProblemConfig) -> TableProblem:
    """Return the learning problem of `table`, or raise one InputError with all of its errors."""
    builder = _ProblemBuilder(table, options)
    with builder.errors.collect_errors():
        problem = builder.build_problem()
    if builder.errors:
        location = [f"{table.source}: {text}" for text in builder.describe_target(is_required=True)]
        raise InputError(*dict.fromkeys(builder.errors), *location)
    return problem


class _ProblemBuilder:
    """The steps of `infer_problem`. Errors are collected for all columns in `errors`."""

    def __init__(self, table: Table, options: ProblemConfig) -> None:
        self.table, self.options, self.errors = table, options, ErrorCollector()
        self.inputs: list[Column] = []
        self.targets: list[Column] = []
        self.categorical_positions = self._resolve_positions(options.categorical)
        self.kept_positions = self.categorical_positions | self._resolve_positions(options.keep)
        self.label_positions = set(self.categorical_positions)  # extended by inference
        self.has_skipped_target = False  # whether the last column is an annotation

    def build_problem(self) -> TableProblem:
        self._assign_roles()
        has_targets = np.ones(len(self.table), bool) & ~find_incomplete_rows(self.targets)
        label_notes = self._find_label_columns(has_targets)
        self.inputs, exclusion_notes = self._exclude_inputs(has_targets)
        is_usable, notes = self._select_rows(has_targets)
        task, task_reason = self._choose_task()
        inputs = self._read_variables(self.inputs, is_usable, are_classes=False)
        targets = self._read_variables(self.targets, is_usable, task == "classification")
        self.errors += self._find_target_errors(task, targets)
        self.errors += _find_size_errors(inputs + targets, self.table)
        notes += exclusion_notes
        notes += [label_notes[name] for name, _, _ in inputs + targets if name in label_notes]
        notes += self.describe_target()
        return TableProblem(self.table, task, inputs, targets, notes, task_reason)

    def describe_target(self, is_required: bool = False) -> list[str]:
        """Return a note on an assumed target, if `is_required` or the target is ambiguous."""
        if self.options.target or self.table.targets or not (self.targets and self.inputs):
            return []
        alternatives = list_likely_targets(self.inputs, self.targets[0])
        is_ambiguous = self.has_skipped_target or (alternatives and self.options.uses_v2_rules)
        if not (is_required or is_ambiguous):
            return []
        examples = f", such as {' or '.join(alternatives)}" if alternatives else ""
        return [
            f"assumed that the target is column {self.targets[0].name};"
            f" {format_key('data.target')} selects another{examples}"
        ]

    def _resolve_positions(self, keys: ColumnKeys) -> set[int]:
        with self.errors.collect_errors():
            return {column.position for column in resolve_columns(self.table, keys)}
        return set()

    def _assign_roles(self) -> None:
        ignored_positions = self._resolve_positions(self.options.ignore)
        columns = [
            column for column in self.table.columns if column.position not in ignored_positions
        ]
        self.targets = [
            column.mask_na_labels() for column in self._choose_targets(columns, ignored_positions)
        ]
        target_positions = {column.position for column in self.targets}
        for column in columns:
            if column.position not in target_positions:
                masks_na = (
                    self.options.uses_v2_rules and column.position not in self.categorical_positions
                )
                self.inputs.append(column.mask_na_labels() if masks_na else column)
        if not self.inputs:
            raise InputError(
                f"{self.table.source}: no column is left as an input, of"
                f" {len(self.table.columns)} found; ignore fewer, or give"
                f" {format_key('data.separator')} if the columns were not split correctly"
            )

    def _choose_targets(self, columns: list[Column], ignored_positions: set[int]) -> list[Column]:
        table, options = self.table, self.options
        targets = resolve_columns(table, options.target)
        if conflicts := [column.name for column in targets if column.position in ignored_positions]:
            raise InputError(f"{table.source}: column {conflicts[0]} is both a target and ignored")
        if targets and options.task == "autoassociation":
            raise InputError(
                f"{table.source}: autoassociation has no {format_key('data.target')};"
                f" {format_key('data.ignore')} excludes a column"
            )
        if targets or options.task == "autoassociation":
            return targets
        candidates = columns
        if options.uses_v2_rules:
            candidates = drop_trailing_annotations(columns, table, self.kept_positions)
        self.has_skipped_target = len(candidates) < len(columns)
        return choose_targets(table, candidates, options.target_names)

    def _find_label_columns(self, is_used: Mask) -> dict[str, str]:
        """Find the numeric columns that hold labels; return a note for each, by its name."""
        nominal_columns = self.table.nominal_columns if self.options.uses_v2_rules else []
        self.label_positions.update(column.position for column in nominal_columns)
        mixed_columns = [
            column
            for column in self.inputs + self.targets
            if not self._has_labels(column) and has_mixed_labels(column, is_used)
        ]
        self.label_positions.update(column.position for column in mixed_columns)
        return {
            column.name: f"column {column.name} is categorical: it has labels such as"
            f" {column.get_cell(np.isinf(column.values).argmax())[:40]!r}"
            for column in mixed_columns
        }

    def _has_labels(self, column: Column) -> bool:
        return not column.is_numeric or column.position in self.label_positions

    def _exclude_inputs(self, is_used: Mask) -> tuple[list[Column], list[str]]:
        reasons = {
            column: find_exclusion_reason(column, self._has_labels(column), is_used, self.options)
            for column in self.inputs
            if column.position not in self.kept_positions
        }
        return exclude_columns(self.inputs, self.targets, reasons)

    def _select_rows(self, has_targets: Mask) -> tuple[Mask, list[str]]:
        is_usable, notes, policy = has_targets, list[str](), self.options.missing
        with self.errors.collect_errors():
            is_usable, notes = select_usable_rows(self.table, self.inputs, self.targets, policy)
        with self.errors.collect_errors():
            reject_totals_row(self.inputs + self.targets, is_usable)
        return is_usable, notes

    def _choose_task(self) -> tuple[TaskKind, str]:
        if self.options.task:
            return self.options.task, ""
        with self.errors.collect_errors():
            return infer_task(self.targets, set(filter(self._has_labels, self.targets)))
        return "regression", ""  # so that the remaining checks can run

    def _read_variables(
        self, columns: list[Column], is_usable: Mask, are_classes: bool
    ) -> list[TableVariable]:
        rows = slice(None) if is_usable.all() else is_usable  # a slice avoids a copy
        variables = []
        for column in columns:
            with self.errors.collect_errors():
                if are_classes or self._has_labels(column):
                    values, labels = index_labels(column)
                else:
                    values, labels = column.numbers(is_used=is_usable), []
                variables.append(TableVariable(column.name, values[rows], labels))
        return variables

    def _find_target_errors(self, task: TaskKind, variables: list[TableVariable]) -> Iterator[str]:
        fix = f"choose another {format_key('data.target')}"
        if task == "regression" and all(map(self._has_labels, self.targets)):
            yield (
                f"{self.targets[0].locate_cell(0)}: regression requires numeric targets, but"
                f" {self.targets[0].get_cell(0)[:40]!r} is a label; {fix}, or"
                f" give {format_key('data.task', 'classification')}"
            )
        for column in self.targets:
            is_class = task == "classification" or self._has_labels(column)
            is_inferred = is_class and column.position not in self.categorical_positions
            if is_inferred and (reason := describe_unique_labels(column)):
                yield (
                    f"{column.locate_cell(0)}: the target {reason}; {fix}, or"
                    f" give {format_key('data.categorical', column.position)} if they are classes"
                )
        for name, values, _ in variables:
            if len(values) and values.min() == values.max():
                yield (
                    f"{self.table.source}: the target, column {name}, is constant; expected at"
                    f" least 2 distinct values; {fix}"
                )


def _find_size_errors(variables: list[TableVariable], table: Table) -> Iterator[str]:
    if sum(len(each.values) * each.width for each in variables) > DEFAULT_LIMITS.cells:
        widest_variable = max(variables, key=lambda each: len(each.labels))
        yield (
            f"{table.source}: the one-hot encoded table exceeds the limit of"
            f" {DEFAULT_LIMITS.cells:,} values; ignore column {widest_variable.name}, which has"
            f" {len(widest_variable.labels):,} labels"
        )
