"""Sweeps: a scenario run with each of several settings, seeds and folds."""

from neurosim.studies.sweep.api import Interrupted, sweep
from neurosim.studies.sweep.workers import WorkerError

__all__ = ["Interrupted", "WorkerError", "sweep"]
