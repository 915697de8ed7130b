"""Sequences from a table with one row for each step."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from neurosim.config import Proportion
from neurosim.core.network import Network
from neurosim.data.samples import Indices, Samples
from neurosim.data.table import Table
from neurosim.errors import InputError
from neurosim.sources.source import Dataset, PredictionInput, PredictionTable, SourceContext
from neurosim.sources.table_config import TableConfig
from neurosim.sources.tabular.coding import Coding, encode_columns
from neurosim.sources.tabular.fitting import CodingFitter
from neurosim.sources.tabular.problem import TableProblem, select_variable_rows
from neurosim.sources.tabular.roles import ColumnKeys, resolve_columns
from neurosim.sources.tabular.source import TableSource
from neurosim.sources.tabular.split_record import matches_scaling
from neurosim.sources.tasks.holdout import CHANGED_DIGEST, build_holdout_dataset
from neurosim.sources.tasks.task import Bits, TaskSource
from neurosim.training.scoring import Prediction


class SequencesTask(TaskSource, TableConfig):
    file: str = Field(description="the path of a table with a row for each step")
    sequence: str | int | None = None  # the column that identifies each row's sequence
    target: ColumnKeys = ()
    next: bool = False  # the targets are also inputs, and are predicted one step ahead
    kind: Literal["classification", "regression"] | None = None
    ignore: ColumnKeys = ()
    keep: ColumnKeys = ()
    categorical: ColumnKeys = ()
    scale: Literal["standard", "range", "none"] = "standard"
    test: Proportion = 0.2  # the fraction held out at the end of the file
    coding: Coding | None = None
    split_digest: str | None = None  # the SHA-256 of both parts' samples; written by `save`

    def build_dataset(self, context: SourceContext) -> Dataset:
        problem = self._read_problem(context.directory)
        starts = self._find_sequence_starts(table := problem.table)
        steps = np.flatnonzero(np.r_[~starts[1:], False] | (not self.next))
        if not len(steps):
            raise InputError(f"{table.source}: data.next requires a sequence of at least 2 rows")
        training_rows, test_rows = self._split_steps(steps, starts)
        output = context.output_activation
        fitter = CodingFitter(output, self.scale)
        fitted_rows = np.union1d(training_rows, training_rows + self.next)
        coding, digest = self.coding or fitter.fit_coding(problem, fitted_rows), self.split_digest
        if self.coding and not digest and not matches_scaling(problem, coding, fitted_rows):
            digest = CHANGED_DIGEST

        def build_samples(rows: Indices) -> Samples:
            inputs = encode_columns(coding.inputs, select_variable_rows(problem.inputs, rows))
            target_values = select_variable_rows(problem.targets, rows + self.next)
            targets = encode_columns(coding.targets, target_values).clip(output.low, output.high)
            return Samples(inputs, targets, np.r_[True, starts[rows[1:]]])

        return build_holdout_dataset(
            build_samples,
            (training_rows, test_rows),
            digest,
            problem.notes,
            coding=coding.model_dump(exclude_defaults=True),
        )

    @property
    def is_fitted(self) -> bool:
        return self.coding is not None

    def read_prediction_input(
        self, file: Path, network: Network, config: TableConfig
    ) -> PredictionInput:
        table_input = self._to_tabular().read_prediction_input(file, network, config)
        assert self.coding
        starts = self._find_sequence_starts(config.load_table(file, self.coding.columns))
        return table_input._replace(samples=replace(table_input.samples, starts=starts))

    def format_prediction(self, prediction: Prediction, network: Network) -> PredictionTable:
        return self._to_tabular().format_prediction(prediction, network)

    def _to_tabular(self) -> TableSource:
        """Return a source for the same table that treats its rows as independent."""
        roles: dict[str, Any] = {
            "task": "autoassociation" if self.next else self.kind,
            "target": () if self.next else self.target,
            "ignore": self.ignore if self.sequence is None else (*self.ignore, self.sequence),
        }
        return TableSource.model_construct(**dict(self) | roles)

    def _read_problem(self, directory: Path) -> TableProblem:
        table_source = self._to_tabular()
        table = table_source.load_training_table(directory)
        ignored_columns = set(resolve_columns(table, self.ignore))
        for column in table.columns:
            if column not in ignored_columns and column.missing.any():
                raise InputError(
                    f"{column.locate_cell(int(column.missing.argmax()))}: a value is missing, and a"
                    " sequence cannot skip a step; add the value, or ignore the column"
                )
        problem = table_source.load_problem(directory)
        if len(problem) < len(table):
            raise InputError(
                f"{table.source}: the target is NA in {len(table) - len(problem):,} of"
                f" {len(table):,} rows, and a sequence cannot skip a step; add the values"
            )
        if problem.targets:
            return problem
        names = {column.name for column in resolve_columns(table, self.target)}
        targets = [variable for variable in problem.inputs if variable.name in names or not names]
        if len(targets) < len(names):
            raise InputError("data.target: with `next`, a target is an input and cannot be ignored")
        return replace(problem, targets=targets)

    def _find_sequence_starts(self, table: Table) -> Bits:
        if self.sequence is None:
            return np.equal(np.arange(len(table)), 0)
        column = table.column(self.sequence)
        sequence_ids, _ = column.categories()
        starts = np.diff(sequence_ids, prepend=-2).astype(bool)
        first_rows = np.unique(sequence_ids, return_index=True)[1]
        if len(repeated_starts := np.setdiff1d(np.flatnonzero(starts), first_rows)):
            row = repeated_starts[0]
            raise InputError(
                f"{column.locate_cell(row)}: the rows of sequence"
                f" {column.get_cell(row)!r:.40} are not"
                " contiguous; sort the rows by this column, or give each sequence a unique name"
            )
        return starts

    def _split_steps(self, steps: Indices, starts: Bits) -> tuple[Indices, Indices]:
        """Hold out the last sequences, or the last steps if there is only one sequence."""
        first_steps = np.flatnonzero(starts[steps])
        boundaries = first_steps if len(first_steps) > 1 else np.arange(len(steps))
        training_count = max(1, round(len(boundaries) * (1 - self.test)))
        index = boundaries[training_count] if training_count < len(boundaries) else len(steps)
        return steps[:index], steps[index:]
