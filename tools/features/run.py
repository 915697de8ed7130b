"""Time each feature at its usual size and at ten times that size, as a Markdown table.

python tools/features/run.py [AREA ...] [--match TEXT]

An AREA is the prefix of a file AREA_cases.py in this directory; the default is all of them.
"""

import argparse
import contextlib
import importlib
import os
import tempfile
import time
from pathlib import Path

from registry import CASES, FeatureBenchmark

AREAS = sorted(
    path.stem.removesuffix("_cases") for path in Path(__file__).parent.glob("*_cases.py")
)
MAX_REPETITIONS = 3
REPETITION_BUDGET_SECONDS = 1.5


def get_cpu_time() -> float:
    """Return the CPU seconds of this process and of its finished child processes."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def measure_case(case: FeatureBenchmark, size: int, clock=time.perf_counter) -> float:
    """Return the minimum duration of `case` at `size`, within REPETITION_BUDGET_SECONDS."""
    durations = []
    while len(durations) < MAX_REPETITIONS and sum(durations) < REPETITION_BUDGET_SECONDS:
        with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
            job = case.prepare(size)
            start = clock()
            job()
            durations.append(clock() - start)
    return min(durations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", choices=AREAS)
    parser.add_argument("--match", default="", help="only features whose name contains this")
    parser.add_argument("--cpu", action="store_true", help="CPU time in place of wall time")
    arguments = parser.parse_args()
    for area in arguments.areas or AREAS:
        importlib.import_module(f"{area}_cases")
    clock = get_cpu_time if arguments.cpu else time.perf_counter
    print("| feature | interface | usual size | seconds | at ten times the size |")
    print("|---|---|---|--:|--:|")
    for case in CASES:
        if arguments.match in case.feature:
            base_seconds, scaled_seconds = (
                measure_case(case, case.size * factor, clock) for factor in (1, 10)
            )
            size = f"{case.size:,} {case.unit}"
            row = f"| {case.feature} | {case.interface} | {size} |"
            print(f"{row} {base_seconds:.3g} | {scaled_seconds:.3g} |", flush=True)


if __name__ == "__main__":
    main()
