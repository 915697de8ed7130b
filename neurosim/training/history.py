"""The training and validation error over a run, at a bounded number of epochs."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurosim.core.arithmetic import Number, to_float
from neurosim.core.state import State
from neurosim.data.samples import Samples
from neurosim.engines.objects import ObjectEngine
from neurosim.engines.protocol import Engine
from neurosim.training.run import Run

MIN_POINTS, DEFAULT_POINTS, MAX_POINTS = 8, 100, 200
MAX_STORED_WEIGHTS = 2_000_000  # in all deferred points together: 16 MB on the fast path
MAX_COPIED_BYTES = 64_000_000  # of the samples, for the deferred points
LARGE_DATA_INTERVAL = 4  # the minimum epochs between points, for samples above MAX_COPIED_BYTES


class Errors(NamedTuple):
    """E summed over the training set and over the validation set."""

    error: float
    validation_error: float | None


type Point = Errors | Callable[[], Errors]  # a function defers the evaluation
type SampleSets = tuple[Samples, Samples | None]  # training and validation, in the engine's format


@dataclass(eq=False, repr=False)
class History:
    """Arrays of equal length. Epoch 0 is before training."""

    epoch: NDArray[np.int64]
    sample_counts: tuple[int, int]  # of the training and the validation set
    _points: Sequence[Point]

    @property
    def error(self) -> NDArray[np.float64]:
        return np.array([point.error for point in self._evaluate_points()])

    @property
    def validation_error(self) -> NDArray[np.float64] | None:
        """E of the validation set at each of `epoch`; None without a validation set."""
        errors = [point.validation_error for point in self._evaluate_points()]
        return np.array(errors) if self.sample_counts[1] else None

    def _evaluate_points(self) -> list[Errors]:
        points = [point() if callable(point) else point for point in self._points]
        self._points = points  # releases the references to the engine and the samples
        return points

    def __reduce__(self) -> tuple[Any, ...]:
        return History, (self.epoch, self.sample_counts, self._evaluate_points())

    def __repr__(self) -> str:
        return f"<History of {len(self.epoch)} points>"


class HistoryRecorder:
    """Records the history of an unstarted run as it advances.

    An evaluation costs a fraction of an epoch, and most histories are never read. A point is
    therefore usually a copy of the weights, which is evaluated on a copy of the samples when the
    history is first read.
    """

    def __init__(self, run: Run, has_callback: bool = False) -> None:
        """Attach to `run`. `has_callback` disables deferral, as a callback may edit the network."""
        self.run, settings = run, run.settings
        self.points: dict[int, Point] = {}  # by epoch
        self.next_epoch = 0  # the run pauses at the end of this epoch
        is_large = _count_bytes(_get_sample_sets(run)) > MAX_COPIED_BYTES
        is_deferred = not (has_callback or run.generate_samples or is_large or _is_cheap(run))
        self._evaluate_weights = _create_deferred_evaluator(run) if is_deferred else None

        weight_count = len(run.engine.frozen_flags) if is_deferred else 1
        self._max_points = min(max(MAX_STORED_WEIGHTS // weight_count, MIN_POINTS), MAX_POINTS)
        interval_count = min(DEFAULT_POINTS, self._max_points - 1)
        self._max_interval = max(1, -(-settings.max_epochs // interval_count))
        is_end_unknown = settings.can_stop_early or has_callback
        self._min_interval = 1 if is_end_unknown else self._max_interval
        if is_large and not has_callback:
            self._min_interval = max(self._min_interval, LARGE_DATA_INTERVAL)

        run.recorder = self
        with run.hold_engine_state():
            self.record_epoch(is_last=not run.is_training)

    def record_epoch(self, is_last: bool) -> None:
        """Record a point if one is due. `run` calls this before restoring its best weights."""
        epoch = self.run.epochs
        if is_last and self.run.progress.best:  # otherwise `build_history` records this point
            self.points[epoch] = self._create_point()
        if is_last or epoch < self.next_epoch:
            return
        self.points[epoch] = self._create_point()
        interval = max(self._min_interval, min(epoch // 16, self._max_interval))
        if len(self.points) > self._max_points:
            self.points = dict(list(self.points.items())[::2])
            self._min_interval = 2 * interval
        self.next_epoch = epoch + interval

    def build_history(self, final_error: float | None) -> History:
        """Return the history and detach from `run`. `final_error` is E of the current weights."""
        run, best_epoch = self.run, self.run.progress.best
        run.recorder = None
        if run.stopped != "diverged":
            validation_error = _evaluate_error(run.engine, _get_sample_sets(run)[1])
            final_point = Errors(final_error or 0.0, validation_error)
            self.points[best_epoch.epoch if best_epoch else run.epochs] = final_point
        epochs = sorted(self.points)
        return History(np.array(epochs), count_samples(run), [self.points[k] for k in epochs])

    def _create_point(self) -> Point:
        if self._evaluate_weights:
            return partial(self._evaluate_weights, self.run.engine.get_weights())
        return compute_errors(self.run)


def build_empty_history(run: Run) -> History:
    return History(np.array([], np.int64), count_samples(run), [])


def count_samples(run: Run) -> tuple[int, int]:
    return len(run.samples), len(run.validation or ())


def compute_errors(run: Run) -> Errors:
    """Return the errors of the weights that the engine of `run` holds."""
    return _evaluate_sets(run.engine, _get_sample_sets(run))


def _is_cheap(run: Run) -> bool:
    """Return whether evaluating all points takes less than about a millisecond."""
    point_count = min(run.settings.max_epochs, DEFAULT_POINTS)
    return sum(count_samples(run)) * point_count <= run.engine.samples_per_chunk // 100


def _create_deferred_evaluator(run: Run) -> Callable[[Sequence[Number]], Errors]:
    """Return a function from weights to errors, unaffected by later edits to `run`'s data."""
    sample_sets = deepcopy(_get_sample_sets(run))
    engine, rule, arithmetic = run.engine, run.rule, run.arithmetic
    # The object engine computes on the graph, so it requires a copy of the network.
    network = run.scheduled_network.copy() if isinstance(engine, ObjectEngine) else None
    get_engine = cache(lambda: ObjectEngine(network, rule, arithmetic) if network else engine)

    def evaluate_weights(weights: Sequence[Number]) -> Errors:
        get_engine().set_state(State({"weight": weights}, {}))
        return _evaluate_sets(get_engine(), sample_sets)

    return evaluate_weights


def _get_sample_sets(run: Run) -> SampleSets:
    return run.convert_samples(run.samples), run.validation and run.convert_samples(run.validation)


def _count_bytes(sample_sets: SampleSets) -> int:
    arrays = [array for each in sample_sets if each for array in (each.inputs, each.targets)]
    return sum(array.nbytes for array in arrays if array is not None)


def _evaluate_sets(engine: Engine, sample_sets: SampleSets) -> Errors:
    training_set, validation_set = sample_sets
    return Errors(
        _evaluate_error(engine, training_set) or 0.0, _evaluate_error(engine, validation_set)
    )


def _evaluate_error(engine: Engine, samples: Samples | None) -> float | None:
    return to_float(engine.evaluate_samples(samples, field=None).error) if samples else None
