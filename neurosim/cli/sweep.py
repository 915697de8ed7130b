"""`neurosim sweep`."""

import math
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from neurosim.cli.console import DIM_STYLE, format_json, print_errors, print_json, print_line
from neurosim.cli.flags import substitute_flags
from neurosim.cli.options import (
    POSITIVE,
    Digits,
    EngineOption,
    Force,
    Json,
    Overrides,
    complete_scenario,
)
from neurosim.cli.progress import show_progress
from neurosim.cli.summary import print_field, print_notes, print_notes_to_stderr, print_title
from neurosim.cli.table_options import (
    COLUMN_FLAGS,
    DEFAULT_COLUMN_OPTIONS,
    DEFAULT_TABLE_OPTIONS,
    TABLE_FLAGS,
    ColumnOptions,
    TableOptions,
    to_data_overrides,
)
from neurosim.cli.tables import print_table
from neurosim.data.table import csv_text
from neurosim.errors import InputError
from neurosim.files import (
    check_distinct_outputs,
    check_replaceable,
    check_writable,
    match_header,
    write_atomically,
)
from neurosim.formatting import escape_control_characters, format_count
from neurosim.scenario import saving
from neurosim.scenario.document import parse_overrides, parse_variations
from neurosim.scenario.runner import Outcome
from neurosim.studies.sweep.execution import execute_sweep
from neurosim.studies.sweep.folds import FoldCount
from neurosim.studies.sweep.plan import SweepPlan, plan_sweep
from neurosim.studies.sweep.ranking import SettingSummary, get_ranked_part
from neurosim.studies.sweep.result import SweepResult
from neurosim.studies.sweep.workers import ClusterConfig, WorkerError
from neurosim.tracing.formatter import format_number

MAX_PRINTED_SETTINGS = 40
# Matches the header of an --out file in JSON or CSV format.
RESULTS_HEADER = (
    rb'\{"scenario": "[^\n]*", "ranked_by": '
    rb"|([^\n]*,)?seed,(fold,)?stopped,converged,epochs,seconds,"
)


@substitute_flags(TABLE_FLAGS | COLUMN_FLAGS)
def sweep_scenario(
    scenario: Annotated[str, Parameter(completer=complete_scenario)],
    /,
    *,
    vary: Annotated[tuple[str, ...], Parameter(metavar="KEY=A,B,C")] = (),
    seeds: Annotated[int, POSITIVE] = 1,
    folds: Annotated[str | None, Parameter(metavar="K|loo")] = None,
    out: Path | None = None,
    save: Path | None = None,
    force: Force = False,
    jobs: int | None = None,
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None,
    columns: ColumnOptions = DEFAULT_COLUMN_OPTIONS,
    table: TableOptions = DEFAULT_TABLE_OPTIONS,
    overrides: Overrides = (),
    engine: EngineOption = "auto",
    digits: Digits = 4,
    json: Json = False,
) -> int:
    """Compare settings, over restarts and folds. The test set does not affect the ranking.

    Example: `neurosim sweep xor --vary training.rate=0.5,1,2 --seeds 20`

    Parameters
    ----------
    scenario
        A scenario file, the name of a bundled one, or a table as for `train`.
    vary
        A key and its values. Several give every combination.
    seeds
        The number of restarts of each setting, each from different initial weights.
    folds
        Cross-validate on this many folds; loo leaves one row out at a time.
    out
        Write a row for each run to this .csv or .json file.
    save
        Write the best model to this scenario file.
    jobs
        The number of worker processes. Default: one for each core.
    scheduler
        Run on this Dask cluster.
    """
    all_overrides = to_data_overrides(columns, table) | parse_overrides(overrides)
    plan = plan_sweep(scenario, parse_variations(vary), seeds, _parse_folds(folds), all_overrides)
    _check_output_paths(plan, out, save, force)
    cluster = ClusterConfig(scheduler) if scheduler else None
    with show_progress(scenario) as on_progress:
        result = execute_sweep(
            plan, jobs=jobs, cluster=cluster, engine=engine, on_progress=on_progress
        )
    if result.rows:
        _write_report(result, out, digits, json)
    if result.failure:
        return _report_failure(result, result.failure, save)
    return _save_best_model(result.best, save, force, json) if save else 0


def _write_report(result: SweepResult, out: Path | None, digits: int, json: bool) -> None:
    try:
        if out and out.suffix == ".json":
            write_atomically(out, format_json(result.to_json()) + "\n")
        elif out:
            write_atomically(out, csv_text(result.to_table()))
    finally:  # print the ranking even if the file cannot be written
        if json:
            print_notes_to_stderr(result.plan.notes)
            print_json(result.to_json())
        else:
            _print_ranking(result, digits)
            _print_best_run(result, digits)


def _report_failure(result: SweepResult, failure: BaseException, save: Path | None) -> int:
    """Print `failure` and the number of finished runs, and return the exit status."""
    if isinstance(failure, InputError | MemoryError):
        raise failure
    progress = f"after {len(result.rows):,} of {format_count(len(result.plan.trials), 'run')}"
    progress += ", so no model was saved" if save else ""
    if isinstance(failure, KeyboardInterrupt):
        print_errors(f"interrupted {progress}")
        return 130
    cause = failure if isinstance(failure, WorkerError) else repr(failure)
    print_errors(f"stopped {progress}: {cause}")
    return 2


def _save_best_model(best: Outcome, path: Path, force: bool, is_quiet: bool) -> int:
    if best.result.divergence:
        print_errors(f"{path}: not saved, because the best run diverged; lower training.rate")
        return 1
    saving.save(best.scenario, best.run.network, path, force=force)
    if not is_quiet:
        print_line(f"\nSaved to {path}")
    return 0


def _parse_folds(text: str | None) -> FoldCount:
    if text in ("loo", "leave-one-out"):
        return "loo"
    try:
        return None if text is None else int(text)
    except ValueError:
        raise InputError(
            f"--folds: expected an integer, or loo for leave-one-out, got {text!r:.40}"
        ) from None


def _check_output_paths(plan: SweepPlan, out: Path | None, save: Path | None, force: bool) -> None:
    if out and out.suffix not in (".csv", ".json"):
        raise InputError(f"--out: expected the extension .csv or .json, got {out}")
    check_distinct_outputs({"--out": out, "--save": save})
    if out:
        check_writable(out, plan.list_input_files())
        check_replaceable(out, match_header(RESULTS_HEADER), "the output of a sweep", force)
    if save:
        saving.check_save_path(save, plan.list_input_files(), force)


def _print_ranking(result: SweepResult, digits: int) -> None:
    ranking, fold = result.ranking, result.plan.trials[0].fold
    print_title(result.plan.first_scenario)
    print_line()
    size = f"{format_count(len(result.rows), 'run')} of {format_count(len(ranking), 'setting')}"
    folds = f", in {fold.fold_count:,} folds" if fold else ""
    print_field("sweep", size + folds)
    print_field("ranked by", f"{_describe_criterion(result)}; medians over seeds")
    print_notes(result.plan.notes)
    print_line()
    cells = [_format_summary(summary, digits) for summary in ranking[:MAX_PRINTED_SETTINGS]]
    header = [title for title in cells[0] if any(row[title] for row in cells)]
    rows = [[str(rank), *(row[title] for title in header)] for rank, row in enumerate(cells, 1)]
    print_table(["", *header], rows, text_column_count=1 + len(ranking[0].setting))
    if omitted_count := len(ranking) - len(rows):
        print_line(f"… and {omitted_count:,} more; --json has them all", DIM_STYLE)


def _describe_criterion(result: SweepResult) -> str:
    if result.plan.trials[0].fold:
        return "the folds that were left out"
    if get_ranked_part(result.rows) == "validation":
        return "the validation set"
    if result.ranking[0].converged:
        return "the share that converged, then by epochs"
    return "the training set, which favours overfitting (--folds 5 does not)"


def _format_summary(summary: SettingSummary, digits: int) -> dict[str, str]:
    """Return the cells by column title. "quartiles" follows the ranked score's column."""

    def format_rmse(value: float) -> str:
        return format_number(value, digits) if math.isfinite(value) else "–"

    accuracy, converged_fraction = summary.accuracy, summary.converged
    quartiles = " to ".join(
        format_rmse(value) if accuracy is None else f"{value:.1%}"
        for value in summary.quartiles or ()
    )
    return {
        **{key: _format_setting(value) for key, value in summary.setting.items()},
        "accuracy": "" if accuracy is None else f"{accuracy:.1%}",
        **({} if accuracy is None else {"quartiles": quartiles}),
        "RMSE": format_rmse(summary.rmse),
        "quartiles": quartiles,
        "converged": "" if converged_fraction is None else f"{converged_fraction:.1%}",
        "diverged": f"{summary.diverged or ''}",
        "epochs": f"{summary.epochs:,.0f}",
        "seconds": f"{summary.seconds:.3f}",
    }


def _format_setting(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else escape_control_characters(str(value))


def _print_best_run(result: SweepResult, digits: int) -> None:
    setting = {**result.ranking[0].setting, "seed": result.ranking[0].best_seed}
    print_line()
    print_field("best", ", ".join(f"{key}={_format_setting(setting[key])}" for key in setting))
    if (test := result.test) and test["rmse"] is not None:
        accuracy = test["accuracy"]
        rmse = f"RMSE {format_number(test['rmse'], digits)}"
        score = rmse if accuracy is None else f"accuracy {accuracy:.1%}"
        print_field("test", f"{score} on {format_count(test['rows'], 'row')}")
