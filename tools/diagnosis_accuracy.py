"""Measure the top-1 accuracy and the false positives of the diagnosis.

Usage: python tools/diagnosis_accuracy.py [SET ...], with sets from diagnosis_cases, or "bundled".
"""

import sys
import time

from diagnosis_cases import CASE_SETS, DiagnosisCase, generate_cases

import neurosim
from neurosim.scenario.document import list_bundled_scenarios, parse_overrides
from neurosim.scenario.runner import run_scenario
from neurosim.studies.diagnosis.api import diagnose_run, find_main_cause

MIN_SUCCESS_RATE = 0.9
BUNDLED_FAILURES = {
    "overfitting": "overfitting",
    "perceptron-xor": "not-separable",
    "vanishing-gradient": "vanishing-gradient",
}


def compute_final_error(case: DiagnosisCase, fix: list[str]) -> float:
    """Return the final error of `case` with `fix`: the validation error for overfitting."""
    scenario = case.build_scenario(parse_overrides(fix))
    outcome = run_scenario(scenario)
    if outcome.result.divergence:
        return float("inf")
    if case.cause == "overfitting":
        return outcome.run.compute_score(scenario.dataset.validation).error
    return outcome.result.error


def measure_case_set(name: str) -> bool:
    results = []
    for case in generate_cases(*CASE_SETS[name]):
        scenario = case.build_scenario()
        run = run_scenario(scenario).run
        diagnosis, finding = diagnose_run(scenario, run), find_main_cause(scenario, run)
        is_named = bool(diagnosis) and diagnosis[0].cause == case.cause
        old_error = compute_final_error(case, [])
        is_fixed = is_named and compute_final_error(case, diagnosis[0].fix) < old_error
        results.append(
            (
                is_named,
                is_fixed,
                bool(finding),
                bool(finding and finding.cause == case.cause),
            )
        )
        if not is_fixed:
            print(f"MISSED {case.cause} in {case.name}: {diagnosis!r:.900}")
    named_count, fixed_count, printed_count, correct_print_count = map(
        sum, zip(*results, strict=True)
    )
    print(
        f"{name}: of {len(results)} cases, {named_count} have the true cause first, and its fix"
        f" lowers the error in {fixed_count}; `run` prints a line for {printed_count}, the true"
        f" cause in {correct_print_count}"
    )
    return fixed_count >= MIN_SUCCESS_RATE * len(results)


def measure_bundled_scenarios() -> bool:
    names, error_count, max_seconds = list_bundled_scenarios(), 0, 0.0
    for name in names:
        scenario = neurosim.load(name)
        run = run_scenario(scenario).run
        start = time.process_time()
        finding = find_main_cause(scenario, run)
        max_seconds = max(max_seconds, seconds := time.process_time() - start)
        diagnosis, expected = diagnose_run(scenario, run), BUNDLED_FAILURES.get(name)
        actual = diagnosis[0].cause if diagnosis else None
        error_count += actual != expected or bool(finding and finding.cause != expected)
        if actual or expected or finding or seconds > 0.05:
            print(f"{name}: {actual}; `run` prints {finding and finding.cause} in {seconds:.2f} s")
    print(f"bundled: {error_count} of {len(names)} errors; `run` adds up to {max_seconds:.2f} s")
    return not error_count


if __name__ == "__main__":
    outcomes = [
        measure_bundled_scenarios() if name == "bundled" else measure_case_set(name)
        for name in sys.argv[1:] or [*CASE_SETS, "bundled"]
    ]
    sys.exit(not all(outcomes))
