"""Ranks the settings of a sweep. The ranking never reads test scores."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

TrialRow = dict[str, Any]  # the results of one run, by column


class PooledScore(NamedTuple):
    """The scores of one seed over its folds. Unlike E, both are loss-independent."""

    accuracy: float | None
    rmse: float

    @property
    def sort_key(self) -> tuple[float, float]:
        return -(self.accuracy or 0), self.rmse


@dataclass(frozen=True)
class SettingSummary:
    """Medians over the seeds of one setting, with each seed's folds pooled."""

    setting: dict[str, Any]
    runs: int
    accuracy: float | None
    rmse: float
    quartiles: tuple[float, float] | None  # of the accuracy, or else of the RMSE
    converged: float | None  # the fraction of runs that met the stopping criterion, if any
    diverged: int
    epochs: float
    seconds: float
    best_seed: int


def get_ranked_part(rows: Sequence[TrialRow]) -> str:
    """Return the part of the data whose scores determine the ranking."""
    return "validation" if all("validation.rmse" in row for row in rows) else "training"


def rank_settings(rows: Sequence[TrialRow], varied_keys: Sequence[str]) -> list[SettingSummary]:
    """Return a summary of `rows` for each setting of `varied_keys`, sorted best first.

    Without held-out rows, convergence and epochs take precedence over the score.
    """
    prefix = "validation." if get_ranked_part(rows) == "validation" else ""

    def get_sort_key(summary: SettingSummary) -> tuple[float, ...]:
        score_key = PooledScore(summary.accuracy, summary.rmse).sort_key
        if not prefix and summary.converged:
            return -summary.converged, summary.epochs, *score_key
        return 0, 0, *score_key

    groups = _group_rows(rows, lambda row: repr([row[key] for key in varied_keys]))
    summaries = (_summarize_setting(group, varied_keys, prefix) for group in groups)
    return sorted(summaries, key=get_sort_key)


def _summarize_setting(
    rows: list[TrialRow], varied_keys: Sequence[str], prefix: str
) -> SettingSummary:
    seed_groups = _group_rows(rows, lambda row: row["seed"])
    scores_by_seed = {folds[0]["seed"]: _pool_scores(folds, prefix) for folds in seed_groups}
    quartile_scores = scores = list(scores_by_seed.values())
    has_accuracy = any(score.accuracy is not None for score in scores)
    if len(scores) == 1 and rows[0].get("validation.rows", 0) > 1:  # folds, except leave-one-out
        quartile_scores = [_pool_scores([row], prefix) for row in rows]
    values = sorted((each.accuracy or 0) if has_accuracy else each.rmse for each in quartile_scores)
    quartile_index = len(values) // 4
    converged_flags = [row["converged"] for row in rows if row["converged"] is not None]
    return SettingSummary(
        setting={key: rows[0][key] for key in varied_keys},
        runs=len(rows),
        accuracy=_compute_median(score.accuracy or 0 for score in scores) if has_accuracy else None,
        rmse=_compute_median(score.rmse for score in scores),
        quartiles=(values[quartile_index], values[-1 - quartile_index]) if values[1:] else None,
        converged=sum(converged_flags) / len(converged_flags) if converged_flags else None,
        diverged=sum(row["stopped"] == "diverged" for row in rows),
        epochs=_compute_median(row["epochs"] for row in rows),
        seconds=_compute_median(row["seconds"] for row in rows),
        best_seed=min(scores_by_seed, key=lambda seed: scores_by_seed[seed].sort_key),
    )


def _pool_scores(folds: list[TrialRow], prefix: str) -> PooledScore:
    """Return the score over all samples of `folds`. A diverged run counts as accuracy 0."""
    sizes, accuracies, rmses = (
        [row[prefix + name] for row in folds] for name in ("rows", "accuracy", "rmse")
    )
    total_size = sum(sizes)
    weighted_rmses = (
        (math.inf if rmse is None else rmse) * math.sqrt(size / total_size)
        for rmse, size in zip(rmses, sizes, strict=True)
    )
    correct_count = sum(
        round((accuracy or 0) * size) for accuracy, size in zip(accuracies, sizes, strict=True)
    )
    has_accuracy = any(accuracy is not None for accuracy in accuracies)
    accuracy = correct_count / total_size if has_accuracy else None
    return PooledScore(accuracy, math.hypot(*weighted_rmses))


def _compute_median(values: Iterable[float]) -> float:
    return float(np.median(list(values)))


def _group_rows(
    rows: Sequence[TrialRow], get_key: Callable[[TrialRow], Hashable]
) -> list[list[TrialRow]]:
    groups: dict[Hashable, list[TrialRow]] = {}
    for row in rows:
        groups.setdefault(get_key(row), []).append(row)
    return list(groups.values())
