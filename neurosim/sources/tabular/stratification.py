"""Stratified hold-out sets and cross-validation folds."""

import numpy as np

from neurosim.data.samples import Indices, Mask

TEST_STREAM, VALIDATION_STREAM, FOLD_STREAM = 11, 12, 13  # distinct from the training streams

type Partition = tuple[Indices, Indices]  # the remaining rows, and the held-out rows


def split_fraction(
    rows: Indices, strata: Indices, fraction: float, stream: int, seed: int
) -> Partition:
    """Return the remaining rows and a held-out `fraction`. Every stratum keeps a remaining row."""
    order = _shuffle_within_strata(rows, strata, seed, stream)
    is_held_out: Mask = np.diff(np.floor(np.arange(len(rows) + 1) * fraction + 0.5)) > 0
    _, starts = np.unique(strata[order], return_index=True)
    is_held_out[starts[np.logical_and.reduceat(is_held_out, starts)]] = False
    return np.sort(order[~is_held_out]), np.sort(order[is_held_out])


def split_fold(rows: Indices, strata: Indices, fold: int, fold_count: int, seed: int) -> Partition:
    """Return the rows outside and inside fold number `fold`, counted from 0."""
    order = _shuffle_within_strata(rows, strata, seed, FOLD_STREAM)
    is_held_out = np.arange(len(rows)) % fold_count == fold
    return np.sort(order[~is_held_out]), np.sort(order[is_held_out])


def _shuffle_within_strata(rows: Indices, strata: Indices, seed: int, stream: int) -> Indices:
    """Return `rows` shuffled and grouped by stratum: an evenly spaced subset is stratified."""
    sort_keys = np.random.RandomState([seed, stream]).random_sample(len(rows))
    return rows[np.lexsort((sort_keys, strata[rows]))]
