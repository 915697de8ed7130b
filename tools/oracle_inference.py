"""Score the formula inference on faults outside the catalogue: python tools/oracle_inference.py"""

import argparse
import statistics
import sys
import time
from collections import Counter
from pathlib import Path
from unittest import mock

sys.path += [
    str(Path(__file__).parents[1] / "tests" / name)
    for name in ("programs", "oracle", "oracle/inference")
]

from formula_scoring import list_fault_files, list_faults, score_fault
from oracle_helpers import PRECISION_MODES, SEARCH_BUDGET

from neurosim.oracle import runner
from neurosim.oracle.inference.inferrer import infer_formulas


def measure_inference(fault, *arguments, **options):
    """Return the score of `fault`, and the CPU seconds spent in `infer_formulas`."""
    durations = []

    def infer_formulas_with_timing(*arguments):
        start = time.process_time()
        formulas = infer_formulas(*arguments)
        durations.append(time.process_time() - start)
        return formulas

    with mock.patch.object(runner, "infer_formulas", infer_formulas_with_timing):
        return score_fault(fault, *arguments, **options), sum(durations)


def print_scores(faults, title, mode, arguments):
    budget = SEARCH_BUDGET if arguments.catalogue else 1
    results = [measure_inference(fault, mode, budget, seed=arguments.seed) for fault in faults]
    scores, times = zip(*results, strict=True)
    for fault, (outcome, _, report), seconds in zip(faults, scores, times, strict=True):
        if outcome != "correct" or arguments.verbose:
            print(
                f"  {fault.__name__}: {outcome}, {seconds:.2f} s",
                *report.explanation,
                *report.suggested_flags,
            )
        if arguments.verbose > 1:
            print(report, end="\n\n")
        elif outcome != "correct":
            print(f"    expected {fault.expected}, only: {fault.condition}")
            for formula in report.inferred:
                print(f"    found {formula.parameters}: {formula.found}, only: {formula.condition}")
    counts = {"correct": 0, "none": 0, "incorrect": 0} | Counter(score.outcome for score in scores)
    print(
        f"{title}, {mode}: {', '.join(f'{n} {outcome}' for outcome, n in counts.items())};"
        f" inference median {statistics.median(times):.2f} s of CPU, maximum {max(times):.2f} s;"
        f" whole check at most {max(score.seconds for score in scores):.2f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", action="append", choices=PRECISION_MODES, help="default: all")
    parser.add_argument("--file", default="", help="only files whose name contains this")
    parser.add_argument("--fault", nargs="+", help="only the faults with these class names")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--catalogue", action="store_true", help="search the catalogue first")
    parser.add_argument("--verbose", "-v", action="count", default=0, help="twice for the reports")
    arguments = parser.parse_args()
    for name in (name for name in list_fault_files() if arguments.file in name):
        faults = [x for x in list_faults(name) if x.__name__ in (arguments.fault or [x.__name__])]
        for mode in (arguments.mode or PRECISION_MODES) if faults else ():
            print_scores(faults, name, mode, arguments)


if __name__ == "__main__":
    main()
