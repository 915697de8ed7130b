"""Verify the peers' results for a workload, and time them."""

import gc
import time
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import import_module
from math import ceil, inf
from types import ModuleType

import numpy as np
from report import LIBRARIES
from workloads import Workload

TOLERANCE = 1e-9  # relative to the largest weight change, or to the largest output
MIN_SECONDS = 0.12  # the minimum duration of a timed run
ROUND_COUNT = 3
MAX_SLOWDOWN = 1.5  # a peer slower than the fastest library by this factor is timed only once


class Timer:
    """Times a `with` block. On one core it measures CPU time, which depends less on load."""

    def __init__(self, uses_all_cores: bool) -> None:
        self.clock = time.perf_counter if uses_all_cores else time.process_time
        # A library's idle threads spin briefly, which would slow the next peer.
        self.delay_seconds = 0.2 * uses_all_cores

    def __enter__(self):
        time.sleep(self.delay_seconds)
        self.start = self.clock()

    def __exit__(self, *exception):
        self.seconds = self.clock() - self.start


@dataclass
class Measurement:
    """The results of one peer on one workload."""

    peer: ModuleType
    workload: Workload
    epochs: int  # of a timed run
    error: float | None  # the relative error of a short run; None if it is unknown
    microseconds: float = inf  # per sample, in the fastest run

    def record_time(self, timer: Timer, epochs: int) -> None:
        sample_count = epochs * len(self.workload.inputs)
        self.microseconds = min(self.microseconds, 1e6 * timer.seconds / sample_count)

    def time_run(self, timer: Timer) -> None:
        """Time one run of at least `MIN_SECONDS`."""
        self.peer.run_workload(self.workload, self.epochs, timer)
        while timer.seconds < MIN_SECONDS:
            self.epochs = ceil(self.epochs * 1.2 * MIN_SECONDS / max(timer.seconds, 1e-5))
            self.peer.run_workload(self.workload, self.epochs, timer)
        self.record_time(timer, self.epochs)


def measure_peers(peers: dict[str, ModuleType], workload: Workload, timer: Timer) -> dict:
    """Return a `Measurement` for each of `peers`. The fastest are interleaved to equalize load."""
    gc.collect()
    gc.freeze()  # otherwise each collection would traverse the peers' modules
    results = {name: measure_peer(name, peer, workload, timer) for name, peer in peers.items()}
    min_microseconds = min(
        (results[name].microseconds for name in results if name in LIBRARIES), default=inf
    )
    for _ in range(ROUND_COUNT - 1):
        for name, result in results.items():
            if name.startswith("neurosim") or result.microseconds < MAX_SLOWDOWN * min_microseconds:
                result.time_run(timer)
    return results


def measure_peer(name: str, peer: ModuleType, workload: Workload, timer: Timer) -> Measurement:
    """Verify `peer` on a short run of `workload`, and then time one run with `timer`."""
    # Each peer shuffles differently, so the result is verified without shuffling.
    unshuffled_workload = replace(workload, shuffle=False) if workload.shuffle else workload
    epochs = 1 if workload.targets is None or len(workload.inputs) >= 100 * workload.batch else 3
    actual = peer.run_workload(unshuffled_workload, epochs, timer)
    expected = getattr(peer, "compute_expected", compute_reference)(unshuffled_workload, epochs)
    error = None if expected is None else compute_relative_error(actual, expected, workload)
    is_full_run = name.startswith("neurosim")
    result = Measurement(peer, workload, workload.epochs if is_full_run else epochs, error)
    if is_full_run or workload.shuffle or timer.seconds < 5 * MIN_SECONDS:
        result.time_run(timer)
    else:
        result.record_time(timer, epochs)
    return result


@lru_cache(2)  # the initial and the trained weights
def compute_reference(workload: Workload, epochs: int) -> list:
    reference = import_module(f"{workload.peer_package}.{workload.reference_peer}")
    return reference.run_workload(workload, epochs)


def compute_relative_error(actual: list, expected: list, workload: Workload) -> float:
    """Return the maximum difference divided by the maximum change; 1 for unchanged weights."""
    initial_weights = (
        0 if workload.targets is None else flatten_arrays(compute_reference(workload, 0))
    )
    return float(
        abs(flatten_arrays(actual) - flatten_arrays(expected)).max()
        / abs(flatten_arrays(expected) - initial_weights).max()
    )


def flatten_arrays(arrays: list) -> np.ndarray:
    return np.concatenate([np.ravel(array) for array in arrays])
