"""The folds of a cross-validation."""

from typing import Literal, NamedTuple

import numpy as np

from neurosim.errors import InputError
from neurosim.scenario.scenario import Scenario
from neurosim.sources.source import Dataset, Folds
from neurosim.sources.tabular.stratification import split_fold

FoldCount = int | Literal["loo"] | None


class FoldSelection(NamedTuple):
    fold_index: int
    fold_count: int


def list_folds(scenario: Scenario, folds: FoldCount) -> list[FoldSelection | None]:
    """Return each fold of `scenario`, or `[None]` without cross-validation."""
    if folds is None:
        return [None]
    if scenario.network.context:
        raise InputError("folds: requires independent rows, but network.context is set; omit folds")
    row_count = get_folds(scenario.dataset, seed=0).max_fold_count
    fold_count = row_count if folds == "loo" else folds
    if isinstance(fold_count, str) or not 2 <= fold_count <= row_count:
        raise InputError(
            f"folds: expected 'loo', or at least 2 and no more than the {row_count:,} rows,"
            f" got {fold_count!r}"
        )
    return [FoldSelection(index, fold_count) for index in range(fold_count)]


def get_folds(dataset: Dataset, seed: int) -> Folds:
    """Return `dataset.folds`, which refit the scaling, or else stratified folds from `seed`."""
    if dataset.folds:
        return dataset.folds
    samples, targets = dataset.samples, dataset.samples.targets
    if targets is None or samples.starts is not None or dataset.generate_samples:
        raise InputError("folds: cross-validation requires fixed, independent rows with targets")
    distinct_targets, classes = np.unique(targets, axis=0, return_inverse=True)
    # If over half of the targets are distinct, all rows form a single stratum.
    strata = classes.ravel() * (2 * len(distinct_targets) <= len(samples))

    def select_fold(fold_index: int, fold_count: int) -> Dataset:
        parts = split_fold(np.arange(len(samples)), strata, fold_index, fold_count, seed)
        training_samples, held_out_samples = map(samples.select_rows, parts)
        return Dataset(training_samples, held_out_samples, dataset.validation)

    return Folds(len(samples), select_fold)
