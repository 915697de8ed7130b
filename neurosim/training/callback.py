"""Training with a user callback after each epoch."""

import inspect
from collections.abc import Callable
from contextlib import suppress

from neurosim.core.network import Network
from neurosim.errors import InputError, check_type
from neurosim.training.history import Errors, HistoryRecorder, compute_errors
from neurosim.training.run import Run

type Callback = Callable[[int, Errors, Network], object]

SIGNATURE = "a function of (epoch, errors, network)"


def check_callback(callback: Callback) -> None:
    check_type("callback", callback, Callable, SIGNATURE)
    try:
        with suppress(ValueError):  # some built-in functions have no signature
            inspect.signature(callback).bind(0, None, None)
    except TypeError as error:
        raise InputError(f"callback: expected {SIGNATURE}; {error}") from None


def advance_with_callback(
    run: Run, recorder: HistoryRecorder, callback: Callback, on_progress: Callable[[Run], None]
) -> None:
    """Train `run` to completion, calling `callback` after each epoch on the updated graph."""
    while not run.stopped:
        run.advance(run.sampler.updates_per_epoch, on_progress)
        if run.progress.divergence:
            return
        point = recorder.points.get(run.epochs)
        errors = point if isinstance(point, Errors) else compute_errors(run)
        if callback(run.epochs, errors, run.network) and not run.stopped:
            recorder.points[run.epochs] = errors
            run.stop_training("callback")
