"""Runs the trials of a sweep, and records one row for each."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import Any

from neurosim.engines.selection import EngineChoice
from neurosim.errors import check_integer, check_type
from neurosim.scenario.runner import Outcome, run_scenario
from neurosim.sources.source import Part
from neurosim.studies.sweep.plan import SweepPlan
from neurosim.studies.sweep.ranking import TrialRow
from neurosim.studies.sweep.result import SweepResult, compute_part_scores
from neurosim.studies.sweep.trial import SweepTrial
from neurosim.studies.sweep.workers import ClusterConfig, map_unordered
from neurosim.training.slow_runs import MIN_SLOW_SECONDS, describe_fallback, warn_of_fallback

MeasureFunction = Callable[[Outcome], Mapping[str, Any]]

CONVERGED_STOP_REASONS = ("converged", "stop_error", "stop_within", "patience")
COLUMN_PREFIXES: dict[Part, str] = {"training": "", "validation": "validation.", "test": "test."}
FOLD_COLUMN_PREFIXES: dict[Part, str] = {"training": "", "test": "validation."}


def execute_sweep(
    plan: SweepPlan,
    *,
    measure: MeasureFunction | None = None,
    jobs: int | None = None,
    cluster: ClusterConfig | None = None,
    engine: EngineChoice = "auto",
    on_progress: Callable[[int, int], None] = lambda finished_count, total_count: None,
) -> SweepResult:
    """Run the trials of `plan`. On an exception, return the finished rows and set `failure`."""
    if jobs is not None:
        check_integer("jobs", jobs, 1)
    rows, failure, has_warned = {}, None, False
    run_trial = partial(_run_trial, engine=engine, measure=measure)
    try:
        with closing(map_unordered(run_trial, plan.trials, jobs, cluster)) as indexed_rows:
            for index, (row, seconds, fallback) in indexed_rows:
                rows[index] = row
                if fallback and not has_warned and seconds * len(plan.trials) > MIN_SLOW_SECONDS:
                    has_warned = True
                    warn_of_fallback(fallback)
                on_progress(len(rows), len(plan.trials))
    except (KeyboardInterrupt, Exception) as error:
        failure = error
    return SweepResult(plan, [rows[index] for index in sorted(rows)], engine, failure)


def _run_trial(
    trial: SweepTrial, engine: EngineChoice, measure: MeasureFunction | None
) -> tuple[TrialRow, float, str | None]:
    """Return the row of `trial`, its CPU time, and any engine fallback that needs a warning."""
    scenario, start_time = trial.build_scenario(), time.thread_time()
    outcome = run_scenario(scenario, engine)
    seconds = time.thread_time() - start_time
    row = _build_trial_row(trial, outcome, seconds)
    columns = measure(outcome) if measure else {}
    check_type("measure", columns, Mapping, "a return value that is a dict of columns")
    fallback = None if outcome.run.has_warned else describe_fallback(outcome.run)
    return row | dict(columns), seconds, fallback


def _build_trial_row(trial: SweepTrial, outcome: Outcome, seconds: float) -> TrialRow:
    scenario, result = outcome.scenario, outcome.result
    has_converged = result.stopped in CONVERGED_STOP_REASONS
    row = {
        **trial.setting.values,
        "seed": trial.seed,
        **({"fold": trial.fold.fold_index + 1} if trial.fold else {}),
        "stopped": result.stopped,
        "converged": has_converged if scenario.settings.can_stop_early else None,
        "epochs": result.epochs,
        "seconds": seconds,
    }
    with outcome.run.hold_engine_state():
        for part, prefix in (FOLD_COLUMN_PREFIXES if trial.fold else COLUMN_PREFIXES).items():
            if part in scenario.dataset.parts:
                scores = compute_part_scores(outcome, part)
                row |= {prefix + name: value for name, value in scores.items()}
    if not trial.fold:
        row |= outcome.measures
    if scenario.expectations:
        row["held"] = outcome.is_successful
    return row
