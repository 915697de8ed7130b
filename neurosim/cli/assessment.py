"""Printing the metrics of a model of a table, in the original labels and units."""

import math

import numpy as np
from rich.text import Text

from neurosim.cli.console import DIM_STYLE, ERROR_STYLE, SUCCESS_STYLE, print_line
from neurosim.cli.summary import print_field, print_notes
from neurosim.cli.tables import print_table
from neurosim.formatting import escape_control_characters, format_count
from neurosim.scenario.runner import Outcome
from neurosim.sources.tabular.metrics import (
    Assessment,
    ClassificationMetrics,
    RegressionMetrics,
    TargetMetrics,
)
from neurosim.tracing.formatter import format_number

MAX_MATRIX_CLASSES, MAX_LISTED_TARGETS, MAX_LISTED_CONFUSIONS = 20, 8, 10  # for one terminal page


def print_assessment(outcome: Outcome, digits: int) -> None:
    """Print the metrics of each part, and the baseline and confusion matrix of the last part."""
    dataset, assessments = outcome.scenario.dataset, outcome.assessments
    if not assessments:
        print_notes(outcome.notes)
        return
    for part, assessment in assessments.items():
        label = {"training": "result", "validation": "validated", "test": "test"}[part]
        rows_text = f" on {format_count(len(dataset.parts[part]), f'{part} row')}"
        print_field(label, _format_assessment(assessment, digits) + rows_text)
    _print_baseline(assessment, digits)
    for name, value in outcome.measures.items():
        if name not in ("test.rmse", "test.r2"):  # printed with the test set's metrics
            print_field("measure", f"{name} {format_number(value, digits)}")
    print_notes(outcome.notes)
    _print_confusion(assessment)


def _format_metrics(target: TargetMetrics, digits: int) -> str:
    if not isinstance(target, RegressionMetrics):
        return f"accuracy {target.accuracy:.1%}"
    r2 = "undefined" if math.isnan(target.r2) else f"{target.r2:.3f}"
    return f"RMSE {format_number(target.rmse, digits)}, R² {r2}"


def _format_assessment(assessment: Assessment, digits: int) -> str:
    """Format the metrics of each target; above `MAX_LISTED_TARGETS`, the pooled metrics."""
    metrics = _select_metrics(assessment)
    if len(metrics) == 1:
        return _format_metrics(metrics[0], digits)
    return "; ".join(
        f"{escape_control_characters(each.name)}: {_format_metrics(each, digits)}"
        for each in metrics
    )


def _print_baseline(assessment: Assessment, digits: int) -> None:
    for index, metrics in enumerate(_select_metrics(assessment)):
        if isinstance(metrics, RegressionMetrics):
            text = f"RMSE {format_number(metrics.baseline, digits)} by always predicting the mean"
        else:
            unit = "class" if isinstance(metrics, ClassificationMetrics) else "combination"
            text = f"accuracy {metrics.baseline:.1%} by always predicting the most frequent {unit}"
        print_field("" if index else "baseline", text)


def _select_metrics(assessment: Assessment) -> list[TargetMetrics]:
    if len(assessment.targets) > MAX_LISTED_TARGETS:
        return assessment.pooled
    return [*assessment.targets, *filter(None, [assessment.joint])]


def _print_confusion(assessment: Assessment) -> None:
    target, *other_targets = assessment.targets
    if other_targets or not isinstance(target, ClassificationMetrics):
        return
    print_line()
    labels, counts = list(map(escape_control_characters, target.classes)), target.confusion
    if len(labels) > MAX_MATRIX_CLASSES:
        _print_top_confusions(labels, counts)
        return
    print_line(
        "Confusion matrix: a row for each true class, a column for each predicted class", DIM_STYLE
    )
    header = labels
    if sum(map(len, labels)) > 60:
        header = [f"({k})" for k in range(1, len(labels) + 1)]
        labels = [f"{number} {label}" for number, label in zip(header, labels, strict=True)]
    rows: list[list[str | Text]] = []
    for k, (label, row) in enumerate(zip(labels, counts.tolist(), strict=True)):
        cells = [
            Text(str(n), SUCCESS_STYLE if j == k else ERROR_STYLE if n else DIM_STYLE)
            for j, n in enumerate(row)
        ]
        rows.append([label, *cells, f"{row[k] / sum(row):.0%}" if sum(row) else "–"])
    print_table(["", *header, "recall"], rows, text_column_count=1)


def _print_top_confusions(labels: list[str], counts: np.ndarray) -> None:
    confusions = [
        (int(counts[i, j]), labels[i], labels[j]) for i, j in np.argwhere(counts) if i != j
    ]
    if top_confusions := sorted(confusions, key=lambda each: -each[0])[:MAX_LISTED_CONFUSIONS]:
        print_line("The most frequent errors; --json has the whole confusion matrix", DIM_STYLE)
        print_table(
            ["true", "predicted", "rows"],
            [[a, b, str(n)] for n, a, b in top_confusions],
            text_column_count=2,
        )
