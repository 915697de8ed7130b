"""Assigning a table's rows to training, validation and test, with duplicates in the same part."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from neurosim.config import ConfigModel
from neurosim.data.samples import Indices, Mask
from neurosim.sources.tabular.fingerprints import (
    Hashes,
    compute_fingerprints,
    estimate_match_probability,
    hash_rows,
)
from neurosim.sources.tabular.problem import TableProblem
from neurosim.sources.tabular.stratification import (
    TEST_STREAM,
    VALIDATION_STREAM,
    Partition,
    split_fold,
    split_fraction,
)

MIN_DUPLICATE_FRACTION = 0.01  # fewer duplicates change a score by under a percentage point
CHANCE_FACTOR = 5  # the minimum ratio of observed to expected equal rows that implies duplicates


class SplitOptions(ConfigModel):
    """The keys of [data] that determine a split."""

    seed: int
    validation: float = 0.0
    test: float = 0.0
    test_every: int | None = None


class RowSplit(NamedTuple):
    training: Indices
    validation: Indices
    test: Indices

    @classmethod
    def from_training(cls, rows: Indices) -> RowSplit:
        return cls(rows, rows[:0], rows[:0])


@dataclass(frozen=True, eq=False)
class RowSplitter:
    problem: TableProblem
    options: SplitOptions
    groups_duplicates: bool = True

    @property
    def rows(self) -> Indices:
        return np.arange(len(self.problem))

    @cached_property
    def _hashes(self) -> Hashes:
        return _hash_problem(self.problem)

    @cached_property
    def _are_rows_distinct(self) -> bool:
        return bool(np.diff(np.sort(self._hashes)).all())

    @cached_property
    def fingerprints(self) -> Hashes:
        return compute_fingerprints(self._hashes)

    @cached_property
    def _match_probability(self) -> float:
        return estimate_match_probability([each.values for each in self.problem.inputs])

    def find_groups(self, rows: Indices) -> Indices:
        """Return the group ID of each of `rows`: the index of the first row with equal values."""
        if self._are_rows_distinct:
            return rows
        _, indices, inverse = np.unique(self._hashes[rows], return_index=True, return_inverse=True)
        fraction = 1 - len(indices) / len(rows)
        is_grouped = (
            self.groups_duplicates
            and fraction > MIN_DUPLICATE_FRACTION
            and self._exceeds_chance(fraction, len(rows) / 2)
        )
        return rows[indices[inverse]] if is_grouped else rows

    def count_groups(self, rows: Indices) -> int:
        return int((self.find_groups(rows) == rows).sum())

    def create_split(self) -> RowSplit:
        """Return a split whose test set is every n-th row, or else a fraction of each class."""
        if step := self.options.test_every:
            is_test = (self.find_groups(self.rows) + 1) % step == 0
            other_rows, test_rows = self.rows[~is_test], self.rows[is_test]
        else:
            other_rows, test_rows = self.hold_out_rows(self.rows, self.options.test, TEST_STREAM)
        return self.hold_out_validation(other_rows, test_rows)

    def hold_out_validation(self, other_rows: Indices, test_rows: Indices) -> RowSplit:
        parts = self.hold_out_rows(other_rows, self.options.validation, VALIDATION_STREAM)
        return RowSplit(*parts, test_rows)

    def create_fold_split(self, rows: Indices, fold: int, fold_count: int) -> RowSplit:
        """Split `rows`, with fold number `fold` (from 0) as the test set."""
        return self.hold_out_validation(*self._partition_groups(rows, split_fold, fold, fold_count))

    def hold_out_rows(self, rows: Indices, fraction: float, stream: int) -> Partition:
        return self._partition_groups(rows, split_fraction, fraction, stream)

    def find_trained_rows(self, problem: TableProblem, trained_hashes: Hashes) -> Mask:
        """Return a mask of the rows of `problem` whose fingerprints are in `trained_hashes`."""
        hashes = _hash_problem(problem)
        fingerprints = compute_fingerprints(hashes)
        matches = np.isin(hashes, hashes[np.isin(fingerprints, trained_hashes)])
        contains_all = np.isin(trained_hashes, fingerprints).all()
        if matches.any() and (
            contains_all or self._exceeds_chance(matches.mean(), len(trained_hashes))
        ):
            return matches
        return np.zeros_like(matches)

    def _exceeds_chance(self, fraction: float, comparison_count: float) -> bool:
        """Return whether `fraction` exceeds `CHANCE_FACTOR` times the chance rate of equal rows."""
        return fraction > CHANCE_FACTOR * comparison_count * self._match_probability

    def _partition_groups(
        self, rows: Indices, partition: Callable[..., Partition], *arguments: float
    ) -> Partition:
        """Apply `partition` to one row of each group; duplicates are assigned to the same part.

        `partition` is called with the rows, their strata, `arguments` and the seed.
        """
        if not len(rows):
            return rows, rows
        groups = self.find_groups(rows)
        first_rows = np.sort(rows[groups == rows])
        _, held_out_rows = partition(first_rows, self.problem.strata, *arguments, self.options.seed)
        is_held_out = np.isin(groups, held_out_rows)
        return rows[~is_held_out], rows[is_held_out]


def _hash_problem(problem: TableProblem) -> Hashes:
    return hash_rows([each.values for each in problem.inputs + problem.targets])
