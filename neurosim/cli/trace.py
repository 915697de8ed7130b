"""`neurosim trace`."""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Annotated, Literal

from neurosim.cli import options
from neurosim.cli.console import DIM_STYLE, get_line_width, print_errors, print_json, print_line
from neurosim.cli.flags import substitute_flags
from neurosim.cli.options import NON_NEGATIVE, POSITIVE, Digits, Json, Overrides, ScenarioName
from neurosim.cli.progress import show_progress, show_training_progress
from neurosim.cli.streams import StdoutFailedError, abort_on_stdout_failure, get_stdout_error
from neurosim.cli.summary import (
    describe_network,
    describe_training,
    print_field,
    print_notes,
    print_notes_to_stderr,
    print_title,
)
from neurosim.errors import InputError
from neurosim.formatting import format_count
from neurosim.render.outline import get_event_fields, insert_headings
from neurosim.render.selection import build_trace_view
from neurosim.render.text import render_trace
from neurosim.scenario.scenario import Scenario, locate_scenario_errors
from neurosim.scenario.seek import create_run_at
from neurosim.tracing.arrays import ArrayValue
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.formatter import DEFAULT_DIGITS, FormulaFormatter
from neurosim.training.run import Run
lazy from neurosim.cli.quiz import run_quiz
lazy from neurosim.cli.tables import print_table
lazy from neurosim.render.handout import generate_solution_blocks
lazy from neurosim.render.latex import render_latex
lazy from neurosim.render.markdown import render_markdown
lazy from neurosim.render.page.document import render_page
lazy from neurosim.render.update_table import generate_update_table
lazy from neurosim.scenario.timed_run import run_with_timeout

FLAGS = {key: f"--{key}" for key in ("full", "gradients", "notation", "only", "table", "updates")}
FLAGS |= {"html": "--format html", "training.batch": "--set"}
ROWS_PER_PAGE = 200  # a table is printed in pages, to bound memory
SILENT_RUN_TIMEOUT_SECONDS = 2
BROKEN_PIPE_STATUS = 141  # 128 + SIGPIPE, as a shell reports it


@substitute_flags(FLAGS)
def trace_scenario(
    name: ScenarioName,
    /,
    *,
    after: Annotated[int, NON_NEGATIVE] = 0,
    updates: Annotated[int | None, POSITIVE] = None,
    only: tuple[str, ...] = (),
    gradients: bool = False,
    full: bool = False,
    table: bool = False,
    format: Literal["text", "markdown", "latex", "html"] = "text",
    quiz: bool = False,
    notation: options.NotationOption = "graph",
    digits: Digits = DEFAULT_DIGITS,
    overrides: Overrides = (),
    json: Json = False,
) -> int:
    """Print every assignment with its formula, the substituted values, and the result.

    Example: `neurosim trace mazur --after 100 --only delta`

    Parameters
    ----------
    after
        The number of updates to run first without output, past the run's end if necessary.
    updates
        The number of updates to show. The default is 1, or all with --table.
    only
        Select a neuron (h1), a parameter (w5), a kind of quantity (delta), one quantity
        (W(i1,h1)), or a layer's array (W2).
    gradients
        Derive each weight's gradient by the chain rule, and the update from that gradient.
    full
        Print every term of long sums, and every element of large matrices.
    table
        Print a row for each sample, as textbooks do for the perceptron.
    format
        markdown and latex produce a worked solution with the network diagram;
        html produces one interactive page, which also shows the whole training.
    quiz
        Prompt for each value in order, and mark the answers.
    """
    views = {"--json": json, "--table": table, "--format": format != "text", "--quiz": quiz}
    if len(view_flags := [flag for flag, is_set in views.items() if is_set]) > 1:
        raise InputError(f"{' and '.join(view_flags)} are mutually exclusive")
    if table and only:
        raise InputError("--table and --only are mutually exclusive")
    scenario = options.open_scenario(name, overrides)
    view = build_trace_view(scenario, updates or 1, only, gradients, notation, digits, full or json)
    if (table or quiz) and view.gradients:
        raise InputError(f"{view_flags[0]} does not support gradients (--gradients or --only)")
    with locate_scenario_errors(scenario.path):
        run, notes = seek_run(scenario, after)
    (print_notes_to_stderr if json or format != "text" else print_notes)(notes)
    formatter = view.formatter
    if quiz:
        return run_quiz(scenario, run, view.update_count, view.selection, formatter)
    update_count: int | None = view.update_count
    if table and not updates:  # the whole run or, past its end, one epoch
        update_count = run.sampler.updates_per_epoch if notes else None
    derivations = abort_on_stdout_failure(view.generate_derivations(run))
    try:
        if json:
            _print_events(derivations)
        elif table:
            rows = generate_update_table(run, formatter, update_count)
            _print_table(abort_on_stdout_failure(rows))
        elif format == "html":
            with show_training_progress(scenario.name) as on_progress:
                page = render_page(scenario, run, view, on_progress)
            print(page, end="")
        elif format == "text":
            _print_trace(scenario, run, derivations, formatter)
        else:
            render_document = render_latex if format == "latex" else render_markdown
            blocks = generate_solution_blocks(scenario, run, derivations, formatter)
            for line in render_document(blocks, formatter):
                print(line)
    except StdoutFailedError:  # repeat the updates without output, to detect a divergence
        max_updates = update_count and after + update_count
        try:
            run = run_with_timeout(scenario, max_updates, SILENT_RUN_TIMEOUT_SECONDS, bool(notes))
        except TimeoutError:
            return BROKEN_PIPE_STATUS
    if run.progress.divergence:
        print_errors(f"{scenario.name}: {run.progress.divergence}")
        return 1
    if (
        scenario.is_training
        and updates
        and run.updates < after + updates
        and not get_stdout_error()
    ):
        note = (
            f"{_describe_end(scenario, run.updates)}; --after {run.updates} goes on past its end."
        )
        print_notes_to_stderr([note])
    return 0


def seek_run(scenario: Scenario, after: int) -> tuple[Run, list[str]]:
    """Return the run after `after` updates, and a note if training stops before that count."""
    if after and not scenario.is_training:
        raise InputError(f"--after: {scenario.name} has no training; set training.rate")
    with show_progress(scenario.name) as on_progress:
        run, end = create_run_at(scenario, after, on_progress)
    notes = [] if end is None else [f"{_describe_end(scenario, end)}; this goes on past its end."]
    return run, notes


def _describe_end(scenario: Scenario, end: int) -> str:
    return f"{scenario.name} stops after {format_count(end, 'update')}"


def _print_events(derivations: Iterable[Derivation]) -> None:
    for event in (derivation.event for derivation in derivations):
        value = event.value.to_list() if isinstance(event.value, ArrayValue) else event.value
        print_json(get_event_fields(event) | {"value": value})


def _print_trace(
    scenario: Scenario, run: Run, derivations: Iterable[Derivation], formatter: FormulaFormatter
) -> None:
    print_title(scenario)
    print_line()
    print_field("network", describe_network(run.network))
    print_field("training", describe_training(scenario))
    items = insert_headings(run, derivations, formatter.digits)
    for line in render_trace(items, formatter, get_line_width()):
        print_line(line)
    if run.rule.is_perceptron:
        print_line("\n--table prints the whole run, a row for each sample.", DIM_STYLE)


def _print_table(rows: Iterator[list[str]]) -> None:
    header = next(rows)
    for page in batched(rows, ROWS_PER_PAGE, strict=False):
        print_table(header, page)
