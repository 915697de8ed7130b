"""`neurosim mark`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from rich.text import Text

from neurosim.cli import options
from neurosim.cli.console import (
    DIM_STYLE,
    ERROR_STYLE,
    HEADING_STYLE,
    NOTE_STYLE,
    SUCCESS_STYLE,
    get_line_width,
    print_json,
    print_line,
)
from neurosim.cli.flags import substitute_flags
from neurosim.cli.options import NON_NEGATIVE, POSITIVE, Digits, Json, Overrides, ScenarioName
from neurosim.cli.progress import show_progress
from neurosim.cli.summary import print_notes, print_notes_to_stderr
from neurosim.cli.tables import print_table
from neurosim.cli.trace import seek_run
from neurosim.errors import InputError
from neurosim.formatting import escape_control_characters, format_count
from neurosim.render.outline import Heading
from neurosim.render.text import render_derivation, render_heading
from neurosim.scenario.document import parse_overrides
from neurosim.teaching.marking.api import MarkingOptions, SheetMarker
from neurosim.teaching.marking.class_marking import (
    ClassMarker,
    find_exercise_sheets,
    find_sheets,
    summarize_marks,
)
from neurosim.teaching.marking.markbook import Markbook, open_markbook
from neurosim.teaching.marking.report import (
    FormulaBlock,
    ReportBlock,
    StyledText,
    TableBlock,
    generate_report,
)
from neurosim.teaching.marking.solution.requirements import SCENARIO_FILE, SHEET_FILE
from neurosim.tracing.formatter import DEFAULT_DIGITS
from neurosim.tracing.notation import NotationName

MAX_LISTED_ROWS = 10
MARKING_FLAGS: dict[str, str] = {"after": "--after"}
STYLES = {
    "plain": "",
    "heading": HEADING_STYLE,
    "success": SUCCESS_STYLE,
    "error": ERROR_STYLE,
    "note": NOTE_STYLE,
    "hint": DIM_STYLE,
}


@substitute_flags(MARKING_FLAGS)
def mark_answers(
    name: ScenarioName,
    sheet: Path | None = None,
    /,
    *,
    after: Annotated[int, NON_NEGATIVE] = 0,
    complete: Annotated[bool | None, Parameter(negative="--no-complete")] = None,
    notation: NotationName | None = None,
    out: Path | None = None,
    jobs: Annotated[int | None, POSITIVE] = None,
    digits: Digits = DEFAULT_DIGITS,
    overrides: Overrides = (),
    json: Json = False,
) -> int:
    """Mark a calculation by hand, or a class's. An error costs one line, and rounding is free.

    Example: `neurosim mark mazur answers.txt`, or `neurosim mark week3` for what `exercise` wrote

    Parameters
    ----------
    sheet
        A text file with lines such as net(h1) = 0.38 or W2 = [0.35 0.41; 0.51 0.56], or a
        directory of them. Omit it if SCENARIO is a directory that `exercise` wrote.
    after
        The sheet begins after this many updates.
    complete
        Score out of every line of a blank sheet, and not only out of those written.
        Default: on for an exercise.
    notation
        The sheet's notation. Default: the one that parses the most lines.
    out
        The directory for a class's marks.csv and feedback. Default: marks, or marks-DIRECTORY if
        that holds the marks of another directory.
    jobs
        The number of processes that mark a class. Default: one for each core.
    """
    marking_options = MarkingOptions(after, complete, notation)
    if sheet is None and (Path(name) / SCENARIO_FILE).exists():  # one version of an exercise
        name, sheet = str(Path(name, SCENARIO_FILE)), Path(name, SHEET_FILE)
    if sheet is None:
        if not Path(name).is_dir():
            raise InputError(
                f"{name}: expected SCENARIO SHEET, SCENARIO DIRECTORY, or a directory that"
                " `exercise` wrote"
            )
        sheet, sheets = Path(name), find_exercise_sheets(Path(name))
    else:
        scenario = options.open_scenario(name, overrides)
        run, notes = seek_run(scenario, after)
        (print_notes_to_stderr if json else print_notes)(notes)
        marker = SheetMarker(scenario, marking_options, run)
        if not sheet.is_dir():
            if out:
                raise InputError(f"--out: requires a directory of sheets, got the file {sheet}")
            result = marker.mark_file(sheet)
            print_json(result.to_json()) if json else print_blocks(generate_report(result, digits))
            return int(not result.has_passed)
        sheets = find_sheets(sheet, name)
    markbook = open_markbook(sheet, out)
    class_marker = ClassMarker(sheet, parse_overrides(overrides), marking_options, digits)
    with show_progress("marking") as on_progress:
        marked_sheets = class_marker.mark_sheets(sheets, jobs, on_progress)
    markbook.write_marks(marked_sheets)
    rows = [each.row for each in marked_sheets]
    summary = summarize_marks(rows) | {"out": str(markbook.directory)}
    print_json(summary) if json else _print_class_summary(summary, markbook)
    return 0


def print_blocks(blocks: Iterable[ReportBlock | Heading]) -> None:
    for block in blocks:
        match block:
            case Heading():
                print_line(render_heading(block))
            case StyledText(text, role):
                print_line(escape_control_characters(text), STYLES[role])
            case FormulaBlock(sides):
                print_line(render_derivation(sides, get_line_width()))
            case TableBlock(header, rows):
                cells = ([Text(cell.text, STYLES[cell.role]) for cell in row] for row in rows)
                print_table(header, cells, text_column_count=len(header))


def _print_class_summary(summary: dict[str, Any], markbook: Markbook) -> None:
    counts = ", ".join(f"{count:,} {result}" for result, count in summary["results"].items())
    heading = f"{format_count(len(summary['sheets']), 'sheet')}: {counts}"
    if summary["mean_score"] is not None:
        heading += f"; mean score {summary['mean_score']:.0%}"
    print_line(heading, HEADING_STYLE)
    for title, key in (("wrong line", "slips"), ("method", "methods")):
        if rows := [[name, str(count)] for name, count in summary[key].items()]:
            print_line()
            print_table([title, "sheets"], rows[:MAX_LISTED_ROWS], text_column_count=1)
    print_line()
    for row in [row for row in summary["sheets"] if row["note"]][:MAX_LISTED_ROWS]:
        print_line(f"{row['sheet']}: {row['note']}", NOTE_STYLE)
    feedback = f"feedback for each in {markbook.feedback_directory}"
    print_line(f"Wrote {markbook.table_path}, and {feedback}.", DIM_STYLE)
    if markbook.backup_directory.exists():
        print_line(f"The replaced marks are in {markbook.backup_directory}.", DIM_STYLE)
