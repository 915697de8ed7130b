"""Metrics of predictions against a table's targets, in the original labels and units."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosim.data.samples import Floats, Indices
from neurosim.sources.tabular.coding import Coding
from neurosim.sources.tabular.problem import TableProblem
from neurosim.training.scoring import Prediction


@dataclass(frozen=True, eq=False)
class ClassificationMetrics:
    name: str
    classes: list[str]
    confusion: NDArray[np.intp]  # a row for each true class, a column for each predicted class
    accuracy: float
    baseline: float  # the accuracy of predicting the majority class of the training set

    @classmethod
    def from_values(
        cls, name: str, labels: list[str], expected: Floats, actual: Floats, training_values: Floats
    ) -> ClassificationMetrics:
        confusion = np.zeros((len(labels), len(labels)), dtype=np.intp)
        np.add.at(confusion, (expected.astype(int), actual.astype(int)), 1)
        majority_class = np.bincount(training_values.astype(int)).argmax()
        accuracy = float((expected == actual).mean())
        baseline = float((expected == majority_class).mean())
        return cls(name, labels, confusion, accuracy, baseline)

    @property
    def outperforms_baseline(self) -> bool:
        return self.accuracy > self.baseline


@dataclass(frozen=True, eq=False)
class RegressionMetrics:
    name: str
    rmse: float
    r2: float  # NaN if the expected values are constant
    baseline: float  # the RMSE of predicting the mean of the training set

    @classmethod
    def from_values(
        cls, name: str, expected: Floats, actual: Floats, training_values: Floats
    ) -> RegressionMetrics:
        rmse, std = compute_rms(actual - expected), compute_rms(expected - expected.mean())
        ratio = rmse / std if np.ptp(expected) else math.nan
        return cls(name, rmse, 1 - ratio * ratio, compute_rms(expected - training_values.mean()))

    @property
    def outperforms_baseline(self) -> bool:
        return self.rmse < self.baseline


@dataclass(frozen=True)
class JointAccuracy:
    """The accuracy over several class targets: a row is correct only if every target is."""

    name: str
    accuracy: float
    baseline: float  # the accuracy of predicting the most frequent combination in training

    @classmethod
    def from_labels(
        cls, expected: Floats, actual: Floats, training_values: Floats
    ) -> JointAccuracy:
        """Return the joint accuracy of arrays with a row per sample and a column per target."""
        combinations, counts = np.unique(training_values, axis=0, return_counts=True)
        accuracy = float((expected == actual).all(axis=1).mean())
        baseline = float((expected == combinations[counts.argmax()]).all(axis=1).mean())
        return cls(f"all {expected.shape[1]} class columns", accuracy, baseline)


type TargetMetrics = ClassificationMetrics | RegressionMetrics | JointAccuracy


@dataclass(frozen=True, eq=False)
class Assessment:
    targets: list[ClassificationMetrics | RegressionMetrics]
    joint: JointAccuracy | None = None  # None with fewer than two class targets

    @property
    def regression_metrics(self) -> list[RegressionMetrics]:
        return [each for each in self.targets if isinstance(each, RegressionMetrics)]

    @property
    def pooled_regression(self) -> RegressionMetrics:
        """The pooled RMSE and the mean R² of all numeric targets."""
        metrics = self.regression_metrics
        r2_values = [each.r2 for each in metrics if not math.isnan(each.r2)]
        return RegressionMetrics(
            metrics[0].name if len(metrics) == 1 else f"{len(metrics)} columns",
            compute_rms(np.array([each.rmse for each in metrics])),
            sum(r2_values) / len(r2_values) if r2_values else math.nan,
            compute_rms(np.array([each.baseline for each in metrics])),
        )

    @property
    def pooled(self) -> list[TargetMetrics]:
        """One score for all numeric targets, and one for all class targets."""
        class_metrics = [each for each in self.targets if isinstance(each, ClassificationMetrics)]
        regression = [self.pooled_regression] if self.regression_metrics else []
        return [*regression, self.joint] if self.joint else [*regression, *class_metrics]

    def as_json(self) -> dict[str, Any]:
        if len(self.targets) == 1:
            return asdict(self.targets[0])
        joint_fields = {"joint": asdict(self.joint)} if self.joint else {}
        return asdict(self.pooled[0]) | joint_fields | {"targets": list(map(asdict, self.targets))}


def assess_predictions(
    problem: TableProblem,
    coding: Coding,
    prediction: Prediction,
    rows: Indices,
    training_rows: Indices,
) -> Assessment:
    """Score the `prediction` for `rows`. The baselines are fitted to `training_rows`."""
    targets, decoded_columns = problem.targets or problem.inputs, coding.decode(*prediction)
    if coding.exclusive:
        targets = [problem.merge_one_hot_targets()]
        decoded_columns = [np.argmax(decoded_columns, axis=0).astype(float)]
    metrics: list[ClassificationMetrics | RegressionMetrics] = []
    class_columns = []
    for index, (name, values, labels) in enumerate(targets):
        values = np.nan_to_num(values, nan=coding.outputs[index].mean)
        arrays = values[rows], decoded_columns[index], values[training_rows]
        if labels:
            metrics.append(ClassificationMetrics.from_values(name, labels, *arrays))
            class_columns.append(arrays)
        else:
            metrics.append(RegressionMetrics.from_values(name, *arrays))
    if len(class_columns) < 2:
        return Assessment(metrics)
    matrices = map(np.column_stack, zip(*class_columns, strict=True))
    return Assessment(metrics, JointAccuracy.from_labels(*matrices))


def compute_rms(values: Floats) -> float:
    return float(np.hypot.reduce(values.ravel(), initial=0) / math.sqrt(values.size))
