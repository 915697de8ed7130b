"""Building the `Dataset` of a table from a split of its rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from neurosim.data.samples import Indices, Mask, Samples
from neurosim.sources.source import Dataset, Folds, Part, PartAssessor
from neurosim.sources.tabular.coding import Coding, encode_columns
from neurosim.sources.tabular.fitting import CodingFitter
from neurosim.sources.tabular.metrics import Assessment, assess_predictions
from neurosim.sources.tabular.problem import TableProblem, select_variable_rows
from neurosim.sources.tabular.row_selection import format_names
from neurosim.sources.tabular.splitter import RowSplit, RowSplitter
from neurosim.training.quantity_reader import Measures
from neurosim.training.run import Run
from neurosim.training.scoring import LabelledSamples, Prediction

MIN_CLASS_SIZE = 5  # a smaller class is too small to both train and test on


@dataclass(frozen=True, eq=False)
class DatasetBuilder:
    problem: TableProblem  # the rows of `splitter`, followed by the rows of any test file
    splitter: RowSplitter
    fitter: CodingFitter

    def build_dataset(self, split: RowSplit, saved_coding: Coding | None = None) -> Dataset:
        """Encode each part with `saved_coding`, by default fitted to the training set."""
        coding = saved_coding or self.fitter.fit_coding(self.problem, split.training)
        rows_by_part = {part: rows for part, rows in split._asdict().items() if len(rows)}
        parts = {part: self._encode_samples(coding, rows) for part, rows in rows_by_part.items()}
        fold_rows = np.sort(np.r_[split.training, split.validation])

        def assess_part(run: Run, part: Part) -> Assessment:
            prediction, rows = run.predict(parts[part]), rows_by_part[part]
            return assess_predictions(self.problem, coding, prediction, rows, split.training)

        def build_fold(index: int, fold_count: int) -> Dataset:
            return self.build_dataset(self.splitter.create_fold_split(fold_rows, index, fold_count))

        fitted_keys: dict[str, object] = {
            "task": self.problem.task,
            "split_seed": self.splitter.options.seed,
            "coding": coding.model_dump(exclude_defaults=True),
        }
        if sheet := self.problem.table.sheet:
            fitted_keys["sheet"] = sheet
        return Dataset(
            parts["training"],
            parts.get("test"),
            parts.get("validation"),
            measures=self._build_measures(assess_part, parts["test"]) if "test" in parts else {},
            fitted_keys=fitted_keys,
            description=self.problem.describe_task(),
            notes=[*self.problem.notes, *self._find_data_warnings(coding)],
            assess_part=assess_part,
            folds=Folds(self.splitter.count_groups(fold_rows), build_fold),
        )

    def _encode_samples(self, coding: Coding, rows: Indices) -> Samples:
        inputs = encode_columns(coding.inputs, select_variable_rows(self.problem.inputs, rows))
        # Held-out targets may exceed the range of the outputs. Metrics use the unclipped values.
        bounds = self.fitter.output.low, self.fitter.output.high
        if not coding.targets:
            return Samples(inputs, inputs.clip(*bounds) if self.fitter.scale == "range" else inputs)
        expected = select_variable_rows(self.problem.targets, rows)
        targets = encode_columns(coding.targets, expected).clip(*bounds)
        if not all(code.labels for code in coding.targets):
            return Samples(inputs, targets)

        def find_correct(prediction: Prediction) -> Mask:
            return np.asarray((np.array(expected) == coding.decode(*prediction)).all(axis=0))

        return LabelledSamples(inputs, targets, find_correct=find_correct)

    def _build_measures(self, assess_part: PartAssessor, test: Samples) -> Measures:
        def compute_mse(run: Run) -> float:
            return float(np.mean((run.evaluate_samples(test).values - test.inputs) ** 2))

        if self.problem.task == "regression":
            return {
                "test.rmse": lambda run: assess_part(run, "test").pooled_regression.rmse,
                "test.r2": lambda run: assess_part(run, "test").pooled_regression.r2,
            }
        return {"test.mse": compute_mse} if self.problem.task == "autoassociation" else {}

    def _find_data_warnings(self, coding: Coding) -> Iterator[str]:
        if constant_names := [code.name for code in coding.inputs if not code.spread]:
            yield f"constant in training, so without effect: column {format_names(constant_names)}"
        for code in (each for each in coding.inputs if each.unseen):
            labels_text = format_names([repr(label[:40]) for label in code.unseen])
            yield f"in no training row, so treated as missing in column {code.name}: {labels_text}"
        targets = (
            [self.problem.merge_one_hot_targets()] if coding.exclusive else self.problem.targets
        )
        for name, values, labels in (each for each in targets if each.labels):
            counts = np.bincount(values.astype(int), minlength=len(labels))
            rare_labels = [
                repr(label) for k, label in enumerate(labels) if counts[k] < MIN_CLASS_SIZE
            ]
            if rare_labels and len(values) >= 4 * MIN_CLASS_SIZE:
                subject = "the target" if coding.exclusive else f"column {name}"
                names = format_names(rare_labels)
                yield f"{subject} has fewer than {MIN_CLASS_SIZE} rows of {names}: too few to learn"
