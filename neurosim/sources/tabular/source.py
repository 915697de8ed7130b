"""Data from a table: [data] with a `file`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import Field

from neurosim.config import Proportion
from neurosim.core.network import Network
from neurosim.data.table.table import MalformedRowsError, Table
from neurosim.errors import ErrorCollector, InputError, format_key
from neurosim.formatting import format_count
from neurosim.sources.paths import resolve_data_path
from neurosim.sources.source import Dataset, PredictionInput, PredictionTable, Source, SourceContext
from neurosim.sources.table_config import TableConfig
from neurosim.sources.tabular.coded_table import read_coded_inputs, read_coded_problem
from neurosim.sources.tabular.coding import Coding, count_coded_neurons
from neurosim.sources.tabular.dataset_builder import DatasetBuilder
from neurosim.sources.tabular.fitting import CodingFitter, InputScaling
from neurosim.sources.tabular.problem import TableProblem
from neurosim.sources.tabular.problem_builder import infer_problem
from neurosim.sources.tabular.roles import ProblemConfig, resolve_columns
from neurosim.sources.tabular.split_record import SplitRecord, infer_record
from neurosim.sources.tabular.splitter import RowSplit, RowSplitter, SplitOptions
from neurosim.training.scoring import Prediction


class TableSource(Source, ProblemConfig):
    scale: InputScaling = Field(
        default="standard", description='"standard", "range", "none", or a divisor above 0'
    )
    test: Proportion = 0.2
    test_every: int | None = Field(default=None, ge=2)  # every n-th row, instead of a fraction
    test_file: str | None = None  # a separate table for the test set
    validation: Proportion = 0.0  # a fraction of the non-test rows
    split_seed: int | None = Field(default=None, ge=0, lt=2**32)  # None: the scenario's seed
    coding: Coding | None = None  # fitted to the training set; written by `save`
    split: SplitRecord | None = None  # the row hashes of each part; written by `save`

    def build_dataset(self, context: SourceContext) -> Dataset:
        problem = self.load_problem(context.directory)
        if problem.task != "classification" and context.output_activation.is_threshold:
            raise InputError(
                f"network.activation: {context.output_activation.name} outputs support only"
                f" classification; for {problem.task} use linear, tanh or logistic, or give"
                f" {format_key('data.task', 'classification')}"
            )
        if context.input_names and not self.coding:
            problem = problem.order_inputs(context.input_names)
        splitter, split, record, notes = self._split_rows(problem, context.seed)
        builder = DatasetBuilder(problem, splitter, self._create_fitter(context))
        if self.test_file:
            coding = self.coding or builder.fitter.fit_coding(problem, splitter.rows)
            path = resolve_data_path(self.test_file, context.directory)
            table = self._load_coded_table(self.model_copy(update={"sheet": None}), path, coding)
            test_problem = read_coded_problem(table, coding, self.missing, is_test=True)
            if record.complete:
                is_unseen, test_notes = record.select_unseen_rows(test_problem, splitter)
                builder = replace(builder, problem=problem.append_rows(test_problem, is_unseen))
                split = split._replace(test=np.arange(len(problem), len(builder.problem)))
                notes += test_notes
        dataset = builder.build_dataset(split, self.coding)
        return replace(
            dataset,
            fitted_keys={**dataset.fitted_keys, "split": record.model_dump(exclude_defaults=True)},
            notes=[*dataset.notes, *notes],
            is_validation_held_out=record.is_validation_held_out,
        )

    def load_training_table(self, directory: Path) -> Table:
        path = resolve_data_path(self.file, directory)
        if self.coding:
            return self._load_coded_table(self, path, self.coding)
        return self.load_table(path, hints=self.header_hints)

    def _load_coded_table(self, config: TableConfig, path: Path, coding: Coding) -> Table:
        """Return the table at `path` for a saved `coding`.

        Version 0.1.0 read LIBSVM files as delimited text, so its codings have pairs as labels.
        """
        labels = (label for column in coding.inputs for label in column.labels)
        is_plain = not coding.named and any(re.match(r"\d+:", x) for x in labels)
        if is_plain and not config.format and path.suffix == Path(self.file).suffix:
            config = config.model_copy(update={"format": "csv"})
        return config.load_table(path, coding.columns)

    def load_problem(self, directory: Path) -> TableProblem:
        """Return the learning problem that these keys define."""
        try:
            table = self.load_training_table(directory)
        except MalformedRowsError as error:  # also report the errors of the well-formed rows
            errors = ErrorCollector(error.faults)
            if not self.coding:
                with errors.collect_errors():
                    infer_problem(error.table, self)
            raise InputError(*errors) from None
        if not self.coding:  # the cache key excludes the split and scaling keys
            return _infer_problem_cached(table, ProblemConfig.model_construct(**dict(self)))
        targets = set(resolve_columns(table, self.target))
        if targets and targets != set(self.coding.find_columns(table, self.coding.targets)):
            raise InputError("data.target: differs from the saved target; `train` a new model")
        return read_coded_problem(table, self.coding, self.missing)

    def find_network_errors(self, network: Network) -> Iterator[str]:
        if network.context:
            yield (
                "network.context: a table's rows are split and shuffled at random;"
                ' set data.task = "sequences"'
            )

    @property
    def is_fitted(self) -> bool:
        return self.coding is not None

    def read_prediction_input(
        self, file: Path, network: Network, config: TableConfig
    ) -> PredictionInput:
        coding = self._get_validated_coding(network)
        table = self._load_coded_table(config, file, coding)
        return read_coded_inputs(table, coding, config.missing or self.missing or "mean")

    def format_prediction(self, prediction: Prediction, network: Network) -> PredictionTable:
        coding = self._get_validated_coding(network)
        codes, values = coding.outputs, coding.decode(*prediction)
        names = [code.name if coding.named else f"column {code.name}" for code in codes]
        cells = (code.to_cells(each) for code, each in zip(codes, values, strict=True))
        return PredictionTable(names, list(zip(*cells, strict=True)))

    def _create_fitter(self, context: SourceContext) -> CodingFitter:
        is_unscaled = context.is_imported and "scale" not in self.model_fields_set
        return CodingFitter(
            context.output_activation,
            "none" if is_unscaled else self.scale,
            masks_unseen_labels=self.uses_v2_rules,
            imported_output_count=context.output_count if context.is_imported else None,
        )

    def _split_rows(
        self, problem: TableProblem, default_seed: int
    ) -> tuple[RowSplitter, RowSplit, SplitRecord, list[str]]:
        """Return the splitter, the new or restored split of `problem`, its record, and notes."""
        seed = default_seed if self.split_seed is None else self.split_seed
        base_options = SplitOptions(seed=seed, validation=self.validation)
        test_options = base_options.model_copy(
            update={"test": self.test, "test_every": self.test_every}
        )
        splitter, notes = RowSplitter(problem, base_options if self.test_file else test_options), []
        if self.coding:
            old_record = self.split or infer_record(
                splitter, self.coding, [splitter.options, test_options]
            )
            split, record = old_record.restore_split(splitter)
            if self.test or self.test_every or self.test_file:
                notes = list(old_record.describe_changes(splitter, split))
        else:
            split = splitter.create_split()
            record = SplitRecord.from_split(splitter, split)
        if duplicate_count := len(problem) - splitter.count_groups(splitter.rows):
            count_text = format_count(duplicate_count, "duplicate row")
            notes.append(f"{count_text}: equal rows stay in the same part")
        return splitter, split, record, notes

    def _get_validated_coding(self, network: Network) -> Coding:
        coding, sizes = self.coding, (len(network.inputs), len(network.outputs))
        if not coding or tuple(map(count_coded_neurons, (coding.inputs, coding.outputs))) != sizes:
            raise InputError(
                "data.coding: is missing, or does not match the network; save the model again"
            )
        return coding


_infer_problem_cached = lru_cache(maxsize=1)(infer_problem)  # repeated by each run of a sweep
