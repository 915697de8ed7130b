"""Fitting the encoding of each column to the training rows."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from neurosim.config import PositiveFloat
from neurosim.core.activations import SOFTMAX, Activation
from neurosim.data.samples import Floats, Indices, Mask
from neurosim.sources.tabular.coding import MAX_Z_SCORE, Coding, ColumnCoding
from neurosim.sources.tabular.problem import TableProblem, TableVariable

InputScaling = Literal["standard", "range", "none"] | PositiveFloat

TARGET_MARGIN = 0.1  # the unused fraction at each end of a bounded activation's range


@dataclass(frozen=True)
class CodingFitter:
    output: Activation
    scale: InputScaling
    masks_unseen_labels: bool = False
    imported_output_count: int | None = None  # None unless the network is imported

    def fit_coding(self, problem: TableProblem, rows: Indices) -> Coding:
        has_outlier_target = np.zeros(len(rows), dtype=bool)
        for values in (target.values[rows] for target in problem.targets if not target.labels):
            has_outlier_target |= values != _clip_outliers(values)
        return Coding(
            columns=problem.table.names,
            named=problem.table.has_header,
            inputs=[self._fit_input(each, rows, has_outlier_target) for each in problem.inputs],
            targets=[self._fit_target(each, rows, problem) for each in problem.targets],
            exclusive=problem.is_one_hot,
        )

    def _fit_input(
        self, variable: TableVariable, rows: Indices, is_protected: Mask
    ) -> ColumnCoding:
        name, values, labels = variable
        if not labels:
            return _fit_numeric_input(name, values[rows], self.scale, is_protected)
        unseen_labels = []
        if self.masks_unseen_labels:  # an unseen label's weights are never trained
            unseen_labels = [labels[i] for i in np.setdiff1d(np.arange(len(labels)), values[rows])]
        return ColumnCoding(name=name, labels=labels, unseen=unseen_labels)

    def _fit_target(
        self, target: TableVariable, rows: Indices, problem: TableProblem
    ) -> ColumnCoding:
        name, values, labels = target
        if not labels and self.imported_output_count:
            return ColumnCoding(name=name)
        if not labels:
            return _fit_numeric_target(name, values[rows], self.output.low, self.output.high)
        needs_two_outputs = self.imported_output_count == 2 * len(problem.targets) or (
            self.output == SOFTMAX and not problem.is_one_hot
        )
        is_single = len(labels) == 2 and not needs_two_outputs
        return ColumnCoding(
            name=name, labels=labels, off=max(-1.0, self.output.low), single=is_single
        )


def _fit_numeric_input(
    name: str, values: Floats, scale: InputScaling, is_protected: Mask
) -> ColumnCoding:
    """Fit the scaling of a numeric input to the training `values`.

    The spread is widened so that no value in the `is_protected` rows is clipped.
    """
    if (is_missing := np.isnan(values)).any():
        values, is_protected = values[~is_missing], is_protected[~is_missing]
    if not len(values):
        return ColumnCoding(name=name, spread=0.0)
    center, spread = _compute_mean_and_std(values)
    mean = center
    if scale == "standard":
        if not np.array_equal(clipped_values := _clip_outliers(values), values):
            center, spread = _compute_mean_and_std(clipped_values)
        min_spreads = abs(values[is_protected] / MAX_Z_SCORE - center / MAX_Z_SCORE)
        spread = float(min_spreads.max(initial=spread))
        return ColumnCoding(name=name, center=center, spread=spread, limit=MAX_Z_SCORE, mean=mean)
    if scale == "range":
        return ColumnCoding(
            name=name, center=float(values.min()), spread=float(np.ptp(values)), mean=mean
        )
    return ColumnCoding(name=name, spread=1.0 if scale == "none" else scale, mean=mean)


def _fit_numeric_target(name: str, values: Floats, low: float, high: float) -> ColumnCoding:
    """Fit the scaling of a numeric target, for outputs that range from `low` to `high`."""
    mean, spread = _compute_mean_and_std(values)
    center = mean if math.isinf(low) else float(values.min())
    if math.isfinite(high):
        spread = float(np.ptp(values)) / ((1 - 2 * TARGET_MARGIN) * (high - low))
        center -= spread * (low + TARGET_MARGIN * (high - low))
    return ColumnCoding(name=name, center=center, spread=spread, mean=mean)


def compute_mean(values: Floats) -> float:
    """Return the mean of the non-NaN `values`, or 0 if all are NaN, as in `ColumnCoding.mean`."""
    values = values[~np.isnan(values)]
    return _compute_mean_and_std(values)[0] if len(values) else 0.0


def _compute_mean_and_std(values: Floats) -> tuple[float, float]:
    """Return the mean and the standard deviation, without overflow or underflow."""
    if values.min() == values.max():
        return float(values[0]), 0.0
    magnitude = 2.0 ** (math.frexp(np.abs(values).max())[1] - 1)
    scaled_values = values / magnitude
    return float(scaled_values.mean() * magnitude), float(scaled_values.std() * magnitude)


def _clip_outliers(values: Floats) -> Floats:
    """Clip `values` to [P5 − 3·R, P95 + 3·R], where R is the percentile range P95 − P5."""
    rank = len(values) // 20
    low, high = (float(np.partition(values, index)[index]) for index in (rank, -1 - rank))
    return values.clip(low - 3 * (high - low), high + 3 * (high - low)) if low < high else values
