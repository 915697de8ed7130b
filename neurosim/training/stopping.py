"""The stopping criteria, tested at the end of each epoch."""

from typing import TYPE_CHECKING

from neurosim.data.samples import Samples
from neurosim.engines.protocol import StoppingCriteria
from neurosim.training.progress import BestEpoch, Improvement, Progress, StopReason
from neurosim.training.settings import Settings

if TYPE_CHECKING:
    from neurosim.training.run import Run


def build_criteria(settings: Settings, samples: Samples) -> StoppingCriteria | None:
    """Return the criteria at which an engine must pause for `find_stop_reason`, or None."""
    max_error, max_deviation = settings.stop_error, settings.stop_within
    is_perceptron = settings.rule == "perceptron"
    if is_perceptron or max_error or max_deviation is not None:
        return StoppingCriteria(samples, max_error, max_deviation, is_perceptron)
    return None


def track_validation_error(run: Run, validation: Samples) -> Progress:
    """Return the progress of `run`, with `best` and `improvement` updated for this epoch."""
    progress, engine = run.progress, run.engine
    error = engine.evaluate_samples(run.convert_samples(validation), field=None).error
    if progress.best is None or error < progress.best.error:
        progress = progress._replace(best=BestEpoch(run.epochs, error, engine.get_weights()))
    min_gain = run.arithmetic.make_number(run.settings.min_gain) * len(validation)
    if progress.improvement is None or error < progress.improvement.error - min_gain:
        progress = progress._replace(improvement=Improvement(run.epochs, error))
    return progress


def find_stop_reason(run: Run) -> StopReason | None:
    """Return the first criterion that `run` meets at the end of an epoch, or None."""
    settings, make_number = run.settings, run.arithmetic.make_number
    samples, improvement = run.convert_samples(run.samples), run.progress.improvement
    if settings.rule == "perceptron" and run.engine.correct_streak >= len(samples):
        return "converged"
    if settings.stop_error or settings.stop_within is not None:
        _, error, deviation = run.engine.evaluate_samples(samples, field=None)
        if settings.stop_error and error < make_number(settings.stop_error):
            return "stop_error"
        if settings.stop_within is not None and deviation <= make_number(settings.stop_within):
            return "stop_within"
    if settings.patience and improvement and run.epochs >= improvement.epoch + settings.patience:
        return "patience"
    return "epochs" if run.epochs >= settings.max_epochs else None
