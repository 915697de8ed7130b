"""The warning that a long run has fallen back to the object engine."""

import os
import warnings
from pathlib import Path

from neurosim.core.arithmetic import EXACT
from neurosim.training.evaluator import Evaluator

MIN_SLOW_SECONDS = 2
SECONDS_PER_EDGE = 5e-7  # to train on one sample, in floats on the object engine
SAMPLE_COST_IN_EDGES = 20
EXACT_COST_FACTOR = 20
PACKAGE_PREFIX = f"{Path(__file__).parents[1]}{os.sep}"


def estimate_object_seconds(run: Evaluator, sample_count: int) -> float:
    edge_count = run.scheduled_network.graph.number_of_edges()
    factor = EXACT_COST_FACTOR if run.arithmetic is EXACT else 1
    return sample_count * (edge_count + SAMPLE_COST_IN_EDGES) * SECONDS_PER_EDGE * factor


def describe_fallback(run: Evaluator) -> str | None:
    """Return the warning text for `run`'s fallback to the object engine, or None without one."""
    if not run.fallback_reason:
        return None
    hint = 'set arithmetic = "float64" for the fast path, or ' if run.arithmetic is EXACT else ""
    return (
        f"training uses the slow object engine, because {run.fallback_reason}; {hint}choose the"
        ' engine "objects" to silence this warning'
    )


def warn_of_fallback(description: str) -> None:
    warnings.warn(description, RuntimeWarning, skip_file_prefixes=(PACKAGE_PREFIX,))
