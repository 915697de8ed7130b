"""Measure the marking error rates on simulated sheets: python tools/marking_simulation.py"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "teaching" / "marking"))

from class_simulation import ERROR_UNITS, simulate_class, write_exercises

MAX_CREDITED_ERROR_RATE = 0.01
MAX_FABRICATED_SCORE = 0.2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=2000)
    parser.add_argument("--versions", type=int, default=30, help="of each exercise template")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--no-precision", action="store_true", help="mark as if there were no [exercise] table"
    )
    parser.add_argument(
        "--matrices", action="store_true", help="write by layer, in a random convention"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        paths = write_exercises(Path(directory), arguments.versions, arguments.seed)
        outcomes = simulate_class(
            paths,
            arguments.students,
            arguments.seed,
            not arguments.no_precision,
            arguments.matrices,
        )
    for kind, line_count in sorted(outcomes.correct_line_counts.items()):
        print(
            f"{kind}: {outcomes.uncredited_line_counts[kind]} of {line_count:,} correct lines"
            f" uncredited; {outcomes.credited_error_counts[kind]} of"
            f" {outcomes.error_counts[kind]:,} errors credited"
        )
    error_rate = outcomes.credited_error_counts.total() / outcomes.error_counts.total()
    max_fabricated_score = max(outcomes.fabricated_scores)
    print(
        f"correct lines without credit: {outcomes.uncredited_line_counts.total()} of"
        f" {outcomes.correct_line_counts.total():,}"
    )
    print(f"errors of {ERROR_UNITS} units credited: {error_rate:.2%}")
    print(f"highest score of a fabricated sheet: {max_fabricated_score:.1%}")
    return int(
        outcomes.uncredited_line_counts.total() > 0
        or error_rate >= MAX_CREDITED_ERROR_RATE
        or max_fabricated_score > MAX_FABRICATED_SCORE
    )


if __name__ == "__main__":
    sys.exit(main())
