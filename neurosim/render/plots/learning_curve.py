"""The training and validation error over a run, in bounded memory."""

import math

from neurosim.core.arithmetic import Number
from neurosim.data.samples import Samples
from neurosim.training.run import Run

MAX_POINTS = 128  # a sufficiently long run has at least MAX_POINTS / 2 points
COARSE_STRIDE = 4  # the coarse curve's interval, in points


def is_evaluation_cheap(run: Run) -> bool:
    """Return whether the training set of `run` is small enough to evaluate after any update."""
    return len(run.samples) <= run.engine.samples_per_chunk // 50


def compute_point_interval(update_count: int, min_interval: int = 1) -> int:
    """Return the updates per point: `min_interval` × 2ⁿ, so earlier points remain aligned."""
    return min_interval << (max(update_count - 1, 0) // (min_interval * MAX_POINTS)).bit_length()


class LearningCurve:
    """The training `errors` and the `validation_errors`, both keyed by update count."""

    def __init__(self, run: Run) -> None:
        self.errors: dict[int, Number] = {}
        self.validation_errors: dict[int, Number] = {}
        self._min_interval = 1 if is_evaluation_cheap(run) else run.sampler.updates_per_epoch

    def get_pending_updates(self, start: int, end: int) -> set[int]:
        """Return unrecorded updates in [`start`, `end`], plus coarse points for an early stop."""
        interval = compute_point_interval(end, self._min_interval)
        updates, update = set(range(start + -start % interval, end + 1, interval)), start
        while (update := update + -update % self._get_coarse_interval(update)) <= end:
            updates.add(update)
            update += 1
        return updates - self.errors.keys()

    def find_replay_start(self, end: int) -> int:
        """Return the update from which a replay completes the coarse curve up to `end`."""
        interval = self._get_coarse_interval(end)
        starts = (k - interval for k in range(interval, end + 1, interval) if k not in self.errors)
        return next(starts, end) if self.errors else end

    def record_error(self, run: Run) -> None:
        if run.samples.targets is not None:
            self.errors[run.updates] = evaluate_error(run, run.samples)
        if run.validation:
            self.validation_errors[run.updates] = evaluate_error(run, run.validation)
        if len(self.errors) > 2 * MAX_POINTS:
            self._keep_errors(self.get_errors_until(run.updates))

    def get_errors_until(self, end: int) -> dict[int, Number]:
        """Return evenly spaced errors up to update `end`, including the last recorded error."""
        interval = compute_point_interval(end, self._min_interval)
        updates = sorted(k for k in self.errors if k <= end)
        first_by_bucket = {k // interval: k for k in reversed(updates)}
        return {k: self.errors[k] for k in sorted({*first_by_bucket.values(), *updates[-1:]})}

    def record_error_if_due(self, run: Run) -> None:
        """Record the error if `run` has stopped or entered a new interval."""
        interval = compute_point_interval(run.updates, self._min_interval)
        if run.stopped or run.updates // interval > max(self.errors, default=0) // interval:
            self.record_error(run)

    def is_dense(self, end: int) -> bool:
        return len(self.get_errors_until(end)) > min(MAX_POINTS // 2, end // self._min_interval)

    def discard_errors_after(self, end: int) -> None:
        self._keep_errors({k: error for k, error in self.errors.items() if k <= end})

    def _keep_errors(self, errors: dict[int, Number]) -> None:
        self.errors = errors
        self.validation_errors = {k: e for k, e in self.validation_errors.items() if k in errors}

    def _get_coarse_interval(self, end: int) -> int:
        return COARSE_STRIDE * compute_point_interval(end, self._min_interval)


def evaluate_error(run: Run, samples: Samples | None) -> Number:
    """Return E summed over `samples`, or NaN if there are no samples or no targets."""
    if not samples or samples.targets is None:
        return math.nan
    return run.evaluate_samples(samples, field=None).error


def record_curve(run: Run, end: int) -> LearningCurve:
    """Advance the unstarted `run` to update `end`, and return its learning curve."""
    curve = LearningCurve(run)
    with run.hold_engine_state():
        for update in sorted({*curve.get_pending_updates(0, end), end}):
            run.advance(update - run.updates)
            curve.record_error(run)
    return curve
