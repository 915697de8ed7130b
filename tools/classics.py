"""Repeat the classic experiments over seeds, and compare each result with its target.

    python tools/classics.py                  every experiment, and the parameter study
    python tools/classics.py parity reber     only these
    python tools/classics.py nettalk --corpus nettalk.data --common nettalk.list

Seeds count from 1. The output is Markdown, and the exit status is 1 if a target is missed.
"""

import argparse
import os
import sys
from pathlib import Path

from classics_experiments import EXPERIMENTS, ExperimentRunner, vary_xor_parameters


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    known_names = [*EXPERIMENTS, "try"]
    parser.add_argument("names", nargs="*", metavar="name", help=f"{', '.join(known_names)} (all)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes (every core)")
    parser.add_argument("--corpus", type=Path, help="Sejnowski's NETtalk corpus")
    parser.add_argument("--common", type=Path, help="its 1,000 common words, in one bracket")
    parser.add_argument("--optdigits", type=Path, help="optdigits.tra, the official training set")
    options = parser.parse_args()
    if unknown_names := [name for name in options.names if name not in known_names]:
        parser.error(
            f"name: unknown experiment {unknown_names[0]!r}; choose from {', '.join(known_names)}"
        )
    for file in filter(None, (options.corpus, options.common, options.optdigits)):
        if not file.is_file():
            parser.error(f"{file}: no such file")
    options.names = options.names or known_names
    return options


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


def main() -> int:
    options = parse_arguments()
    runner = ExperimentRunner(options.jobs, options.corpus, options.common, options.optdigits)
    has_missed_target = False
    if names := [name for name in options.names if name in EXPERIMENTS]:
        print_header("experiment", "measured", "target", "met")
    for name in names:
        for experiment, measurement, target, is_met in EXPERIMENTS[name](runner):
            status = "" if is_met is None else "yes" if is_met else "NO"
            print_row(experiment, measurement, target, status)
            has_missed_target |= status == "NO"
    if "try" in options.names:
        print_header("XOR with", "seeds that converge", "their epochs", "their ms")
        for row in vary_xor_parameters(runner):
            print_row(*row)
    return int(has_missed_target)


if __name__ == "__main__":
    sys.exit(main())
