"""Searches for false positives of the oracle: python tools/oracle_false_alarms.py"""

import argparse
import sys
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

sys.path += [str(Path(__file__).parents[1] / "tests" / name) for name in ("programs", "oracle")]

from correct_programs import build_correct_programs, check_random_suite, maximize_error

from neurosim.oracle.transport.protocol import format_request


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=35_000, help="runs of a program on a probe")
    parser.add_argument("--first-seed", type=int, default=0, help="the seed of the first suite")
    parser.add_argument("--climbs", type=int, default=0, help="directed searches for each program")
    parser.add_argument("--steps", type=int, default=300, help="steps of each search")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        programs = build_correct_programs(Path(directory))
        return count_false_positives(programs, arguments) + count_bound_violations(
            programs, arguments
        )


def count_false_positives(programs, arguments):
    verdicts, run_count = {name: Counter() for name in programs}, 0
    for seed in count(arguments.first_seed):
        if run_count >= arguments.runs:
            break
        for name, report in check_random_suite(programs, seed):
            verdicts[name][report.verdict] += 1
            run_count += len(report.outcomes)
            if report.verdict in ("fail", "error"):
                print(f"False positive on {name}, seed {seed}:\n{report}\n")
    for name, counts in verdicts.items():
        print(f"{name:22}{dict(counts)}")
    total = sum(verdicts.values(), Counter())
    print(f"{total.total():,} checks, {run_count:,} runs of a program: {dict(total)}\n", flush=True)
    return total["fail"] + total["error"]


def count_bound_violations(programs, arguments):
    violation_count = 0
    for name, program in programs.items() if arguments.climbs else ():
        maxima = (
            maximize_error(program, seed, arguments.steps) for seed in range(arguments.climbs)
        )
        max_error, probe = max(maxima, key=lambda maximum: maximum[0])
        print(f"{name:22}the maximum error found is {max_error:.6f} of its bound", flush=True)
        if max_error > 1:
            print(format_request(probe))
            violation_count += 1
    return violation_count


if __name__ == "__main__":
    sys.exit(bool(main()))
