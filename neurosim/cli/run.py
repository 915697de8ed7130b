"""`neurosim run`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from neurosim.cli.console import print_errors, print_json, print_line
from neurosim.cli.options import (
    Digits,
    EngineOption,
    Force,
    Json,
    Overrides,
    complete_scenario,
    open_scenario,
)
from neurosim.cli.progress import show_training_progress
from neurosim.cli.report import print_run_report, print_summary_line
from neurosim.cli.tables import print_table
from neurosim.engines.selection import EngineChoice
from neurosim.errors import InputError
from neurosim.files import check_distinct_outputs
from neurosim.render.update_table import generate_update_table, is_short_perceptron_run
from neurosim.scenario import saving
from neurosim.scenario.runner import Outcome, run_scenario
from neurosim.scenario.scenario import Scenario, locate_scenario_errors
from neurosim.tracing.formatter import DEFAULT_DIGITS, FormulaFormatter
from neurosim.training.run import Run
lazy from neurosim.cli.diagnosis import print_main_cause
lazy from neurosim.cli.plots import RunPlotter

PlotOption = Annotated[list[Path] | None, Parameter(consume_multiple=True, metavar="[FILE]")]


def run_scenarios(
    *scenarios: Annotated[str, Parameter(name="SCENARIO", completer=complete_scenario)],
    overrides: Overrides = (),
    engine: EngineOption = "auto",
    save: Path | None = None,
    plot: PlotOption = None,
    force: Force = False,
    digits: Digits = DEFAULT_DIGITS,
    json: Json = False,
) -> int:
    """Train, report, and verify the expectations.

    Example: `neurosim run xor --set training.rate=1 --save trained.toml`

    Parameters
    ----------
    scenarios
        Scenario files, or names of bundled ones. With several, each is reported in one line.
    save
        Write the trained network to this scenario file.
    plot
        Draw the error curve and, for one or two inputs, the learned function: in the terminal, or
        to a .png, .svg or .pdf file.
    """
    if plot and not scenarios:  # as in `run --plot xor` and `run --plot xor.png xor`
        scenarios, plot = (str(plot[-1]),), plot[:-1]
    if plot and len(plot) > 1:
        raise InputError(f"--plot: expected one file, got {len(plot)}")
    plot_path = plot[0] if plot else None
    check_distinct_outputs({"--save": save, "--plot": plot_path})
    if not scenarios:
        raise InputError("SCENARIO: is missing; give a path or a name from `neurosim list`")
    if len(scenarios) > 1:
        if save or plot is not None:
            flag = "--save" if save else "--plot"
            raise InputError(f"{flag}: expected one scenario, got {len(scenarios)}")
        return _run_each_scenario(scenarios, overrides, engine, json)
    scenario = open_scenario(scenarios[0], overrides)
    plotter = None if plot is None else RunPlotter(scenario, engine, plot_path, json, force)
    on_progress = plotter.curve.record_error_if_due if plotter else None
    outcome = run_and_save(scenario, engine, save, force, on_progress)
    if json:
        print_json(outcome.as_json())
    else:
        print_run_report(outcome, digits)
        _print_update_table(outcome, digits)
        if save and not outcome.result.divergence:
            print_line(f"\nSaved to {save}")
    if plotter:
        plotter.output_charts(outcome)
    print_main_cause(outcome, json)
    return 0 if outcome.is_successful else 1


def run_and_save(
    scenario: Scenario,
    engine: EngineChoice,
    save: Path | None = None,
    force: bool = False,
    on_progress: Callable[[Run], None] | None = None,
) -> Outcome:
    if save:
        saving.check_saveable(scenario, save, force)
    with locate_scenario_errors(scenario.path), show_training_progress(scenario.name) as update_bar:

        def report_progress(run: Run) -> None:
            update_bar(run)
            if on_progress:
                on_progress(run)

        outcome = run_scenario(scenario, engine, report_progress)
    if divergence := outcome.result.divergence:
        print_errors(f"{scenario.name}: {divergence}" + ("; nothing was saved" if save else ""))
    elif save:
        saving.save(scenario, outcome.run.network, save, force=force)
    return outcome


def _run_each_scenario(
    names: tuple[str, ...], overrides: tuple[str, ...], engine: EngineChoice, json: bool
) -> int:
    """Run each scenario in `names`, even after an InputError; return the maximum exit status."""
    status, reports = 0, []
    for name in names:
        try:
            outcome = run_and_save(open_scenario(name, overrides), engine)
        except InputError as error:
            print_errors(*error.faults)
            status = 2
            continue
        status = max(status, 0 if outcome.is_successful else 1)
        if json:
            reports.append(outcome.as_json())
        else:
            print_summary_line(outcome, name_width=max(map(len, names)))
    if json:
        print_json(reports)
    return status


def _print_update_table(outcome: Outcome, digits: int) -> None:
    if is_short_perceptron_run(outcome.run):
        header, *rows = generate_update_table(
            outcome.scenario.start(), FormulaFormatter(digits=digits)
        )
        print_line()
        print_table(header, rows)
