"""Check correct implementations of every operation over many seeds, and count false alarms.

    python tools/function_false_alarms.py [--runs 70000] [--first-seed 1]

A run is one binding on one case. The styles in tests/programs/function_styles.py share each seed's
cases and references. Each style runs in float64 and float32, and is checked in that precision only.
"""

import argparse
import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np

import neurosim

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/programs"))
from function_styles import STYLES, cast_case


def check_styles(seed):
    """Yield a description and a report for each style and precision, on the cases of `seed`."""
    np.random.seed(seed)  # for the masks of dropout
    for operation, options, bindings in STYLES:
        for precision in ("float64", "float32"):
            for index, binding in enumerate(bindings):
                keywords = options | {"precision": precision, "seed": seed}
                report = neurosim.check_operation(
                    operation, cast_case(binding, precision), **keywords
                )
                yield f"{operation}, style {index}, {keywords}", report


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=70_000)
    parser.add_argument("--first-seed", type=int, default=1)
    arguments = parser.parse_args()
    verdicts, run_count = Counter(), 0
    for seed in count(arguments.first_seed):
        for description, report in check_styles(seed):
            verdicts[report.verdict] += 1
            run_count += len(report.cases)
            if not report:
                print(f"{description}: {report.verdict}: {report.error or report.first_difference}")
        if run_count >= arguments.runs:
            break
    false_alarm_count = verdicts.total() - verdicts["pass"]
    print(
        f"{false_alarm_count} false alarms in {verdicts.total():,} checks, which are {run_count:,}"
        f" runs on seeds {arguments.first_seed} to {seed}; {time.process_time():.0f} s of CPU"
    )
    return bool(false_alarm_count)


if __name__ == "__main__":
    sys.exit(main())
