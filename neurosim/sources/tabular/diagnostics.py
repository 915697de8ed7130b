"""Diagnostic warnings about a model of a table, in addition to its metrics."""

from collections.abc import Iterator

from neurosim.data.samples import Samples
from neurosim.errors import format_key
from neurosim.formatting import format_count
from neurosim.sources.source import Dataset
from neurosim.sources.tabular.metrics import Assessment, ClassificationMetrics
from neurosim.training.run import Run
from neurosim.training.weights import list_weights

ERROR_TOLERANCE = 0.1  # ε, the acceptable error rate
MAX_MEMORIZED_ROWS = 20_000  # a larger training set is unlikely to be memorized


def find_model_warnings(assessment: Assessment, dataset: Dataset, run: Run) -> Iterator[str]:
    """Yield the warnings for `run`. `assessment` has the metrics of the last part of `dataset`."""
    if not dataset.test:
        yield "no rows are held out for a test, so generalization is not measured"
    if not any(target.outperforms_baseline for target in assessment.targets):
        yield (
            f"the model does not beat the baseline; check {format_key('data.target')}, or try"
            f" another {format_key('training.rate')}"
        )
    elif isinstance(target := assessment.targets[0], ClassificationMetrics):
        counts = target.confusion
        for index in ((counts.diagonal() == 0) & (counts.sum(axis=1) > 0)).nonzero()[0][:3]:
            rows_text = format_count(int(counts[index].sum()), "row")
            yield f"class {target.classes[index]!r} has a recall of 0 on its {rows_text}"
    overlap = _compute_overlap(dataset.test, dataset.samples) if dataset.test else 0
    if overlap > ERROR_TOLERANCE:
        yield f"{overlap:.0%} of the test rows repeat a training row, which can inflate the score"
    checkpoint = run.progress.best
    if run.stopped == "epochs" and checkpoint and checkpoint.epoch == run.epochs:
        yield "the validation error was still falling in the last epoch; train for more epochs"
    weight_count, row_count = len(list_weights(run.network)), len(dataset.samples)
    if row_count < weight_count / ERROR_TOLERANCE:
        yield (
            f"by the rule of thumb N ≥ W/ε, {weight_count:,} weights call for"
            f" {weight_count / ERROR_TOLERANCE:,.0f} training rows to keep errors under"
            f" ε = {ERROR_TOLERANCE:.0%}; there are {row_count:,}"
        )


def _compute_overlap(test_samples: Samples, training_samples: Samples) -> float:
    """Return the fraction of `test_samples` whose inputs occur in `training_samples`."""
    if len(training_samples) > MAX_MEMORIZED_ROWS:
        return 0
    training_inputs = set(map(bytes, training_samples.inputs))
    return sum(bytes(row) in training_inputs for row in test_samples.inputs) / len(test_samples)
