"""[data.split] in a saved model: the row hashes that keep training rows out of the test set."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator

from neurosim.config import ConfigModel
from neurosim.data.samples import Indices, Mask
from neurosim.formatting import format_count
from neurosim.sources.source import NO_TEST_SCORE
from neurosim.sources.tabular.coding import Coding
from neurosim.sources.tabular.fingerprints import Hashes, decode_fingerprints, encode_fingerprints
from neurosim.sources.tabular.fitting import compute_mean
from neurosim.sources.tabular.problem import TableProblem
from neurosim.sources.tabular.splitter import RowSplit, RowSplitter, SplitOptions
from neurosim.sources.tabular.stratification import TEST_STREAM

CONTROL_SPLIT_COUNT = 20  # random splits that must not reproduce the stored scaling


def _validate_fingerprints(text: str) -> str:
    try:
        decode_fingerprints(text)
    except ValueError:
        raise ValueError("expected Base64-encoded 64-bit hashes; restore the file") from None
    return text


Fingerprints = Annotated[str, AfterValidator(_validate_fingerprints)]


class SplitRecord(ConfigModel):
    options: SplitOptions
    row_count: int
    training: Fingerprints = ""  # cumulative over all runs, including rows deleted since
    validation: Fingerprints = ""
    test: Fingerprints = ""
    complete: bool = True  # False: the model was also trained on unrecorded rows

    @classmethod
    def from_split(cls, splitter: RowSplitter, split: RowSplit) -> Self:
        parts = {
            part: encode_fingerprints(splitter.fingerprints[rows])
            for part, rows in split._asdict().items()
        }
        return cls.model_validate(
            {"options": splitter.options, "row_count": len(splitter.rows), **parts}
        )

    @property
    def trained_hashes(self) -> Hashes:
        """The fingerprints of the rows that affected the weights, by updates or early stopping."""
        return np.union1d(*map(decode_fingerprints, (self.training, self.validation)))

    @property
    def is_validation_held_out(self) -> bool:
        validation_hashes = decode_fingerprints(self.validation)
        return not np.isin(validation_hashes, decode_fingerprints(self.training)).any()

    def restore_split(self, splitter: RowSplitter) -> tuple[RowSplit, SplitRecord]:
        """Return the recorded split of `splitter.rows`, and the record after training on it.

        An unknown row may be an edited training row, so it is excluded from the test set.
        """
        split, fingerprints = self._assign_recorded_parts(splitter), splitter.fingerprints
        training_fingerprints = [decode_fingerprints(self.training), fingerprints[split.training]]
        if splitter.options.validation != self.options.validation or not len(split.validation):
            non_test_rows = np.union1d(split.training, split.validation)
            split = splitter.hold_out_validation(non_test_rows, split.test)
            training_fingerprints.append(fingerprints[non_test_rows])
        training_fingerprints.append(
            np.setdiff1d(self.trained_hashes, fingerprints[split.validation])
        )
        encoded_text = encode_fingerprints(np.concatenate(training_fingerprints))
        update = {"training": encoded_text, "complete": self.complete}
        return split, self.from_split(splitter, split).model_copy(update=update)

    def _assign_recorded_parts(self, splitter: RowSplitter) -> RowSplit:
        rows, fingerprints = splitter.rows, splitter.fingerprints
        groups = splitter.find_groups(rows)
        is_test = np.isin(fingerprints, decode_fingerprints(self.test))
        test_rows = rows[is_test & ~np.isin(groups, groups[~is_test])]
        if splitter.options != self.options:
            requested_count = len(splitter.create_split().test)
            if requested_count < len(test_rows):
                _, test_rows = splitter.hold_out_rows(
                    test_rows, requested_count / len(test_rows), TEST_STREAM
                )
        other_rows = np.setdiff1d(rows, test_rows)
        is_validation = np.isin(fingerprints[other_rows], decode_fingerprints(self.validation))
        if is_validation.all():  # only held-out rows are left in the table
            return RowSplit.from_training(rows)
        return RowSplit(other_rows[~is_validation], other_rows[is_validation], test_rows)

    def select_unseen_rows(
        self, test_problem: TableProblem, splitter: RowSplitter
    ) -> tuple[Mask, list[str]]:
        """Return a mask of the rows of `test_problem` that were not trained on, and notes."""
        is_trained = splitter.find_trained_rows(test_problem, self.trained_hashes)
        notes = list(test_problem.notes)
        if is_trained.any():
            total_text = format_count(len(test_problem), "row")
            notes.append(
                f"left out {is_trained.sum():,} of {total_text} that the model is trained on"
            )
        return ~is_trained, [f"in the test file: {note}" for note in notes]

    def describe_changes(self, splitter: RowSplitter, split: RowSplit) -> Iterator[str]:
        """Yield a note for each reason why `split` may differ from `splitter.options`."""
        if not self.complete:
            yield (
                f"{NO_TEST_SCORE}: the model has no record of its training rows, and its stored"
                " scaling does not confirm the split; restore the original table and split keys,"
                " or `train` a new model"
            )
            return
        known_hashes = np.union1d(self.trained_hashes, decode_fingerprints(self.test))
        unknown_count = int((~np.isin(splitter.fingerprints, known_hashes)).sum())
        if unknown_count or len(splitter.rows) != self.row_count:
            yield (
                f"the table has changed since the model was saved: {len(splitter.rows):,} rows,"
                f" formerly {self.row_count:,}; the test uses only rows that were held out then"
            )
        if unknown_count:
            yield (
                f"{format_count(unknown_count, 'new or edited row')} joined the training set;"
                " to test on new rows, set data.test_file"
            )
        options = splitter.options
        if options != self.options and (options.test or options.test_every):
            yield (
                "the split keys have changed since the model was saved; the test uses only"
                f" {format_count(len(split.test), 'row')} that it was never trained on"
            )


def infer_record(splitter: RowSplitter, coding: Coding, options: list[SplitOptions]) -> SplitRecord:
    """Reconstruct the record of a model that was saved with only the seed of its split.

    The split under one of `options` is accepted if its training rows reproduce the means in
    `coding` and other rows do not. Verification requires a numeric column.
    """
    for each in options:
        old_splitter = replace(splitter, options=each, groups_duplicates=False)
        split = old_splitter.create_split()
        if matches_scaling(old_splitter.problem, coding, split.training) and (
            _is_scaling_distinctive(old_splitter, coding, len(split.training))
        ):
            return SplitRecord.from_split(old_splitter, split)
    record = SplitRecord.from_split(splitter, RowSplit.from_training(splitter.rows))
    return record.model_copy(update={"complete": False})


def _is_scaling_distinctive(splitter: RowSplitter, coding: Coding, training_count: int) -> bool:
    fraction = max(1 - training_count / len(splitter.rows), 0.1)
    control_splits = (
        splitter.hold_out_rows(splitter.rows, fraction, stream=1000 + index)[0]
        for index in range(CONTROL_SPLIT_COUNT)
    )
    return not any(matches_scaling(splitter.problem, coding, rows) for rows in control_splits)


def matches_scaling(problem: TableProblem, coding: Coding, rows: Indices) -> bool:
    """Return whether `rows` reproduce the mean of each numeric column in `coding`."""
    variables = problem.inputs + problem.targets
    return all(
        abs(compute_mean(values[rows]) - code.mean) <= 1e-13 * np.nanmax(abs(values))
        for code, (_, values, labels) in zip(coding.inputs + coding.targets, variables, strict=True)
        if not labels
    )
