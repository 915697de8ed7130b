"""`neurosim grade`."""

import json as json_module
import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter, validators

from neurosim.cli.check import CHECK_FLAGS, ProbeFlags
from neurosim.cli.console import DIM_STYLE, HEADING_STYLE, print_json, print_line
from neurosim.cli.flags import substitute_flags
from neurosim.cli.options import Json
from neurosim.cli.progress import show_progress
from neurosim.cli.summary import print_notes_to_stderr
from neurosim.cli.tables import print_table
from neurosim.errors import InputError
from neurosim.files import write_atomically
from neurosim.formatting import format_count
from neurosim.oracle.assignments.plan import locate_assignment
from neurosim.oracle.assignments.users import RunAs
from neurosim.teaching.grading.assignment import AssignmentConfig
from neurosim.teaching.grading.gradebook import STALE_RESULT, Gradebook
from neurosim.teaching.grading.grader import DEFAULT_OUTPUT_DIRECTORY, GradingRun, find_submissions
from neurosim.teaching.grading.report import build_gradescope_results, summarize_grades
from neurosim.teaching.grading.submission import Grade, GradingConfig

POSITIVE_NUMBER = Parameter(validator=validators.Number(gt=0, lt=10**6))


@substitute_flags(CHECK_FLAGS)
def grade_directory(
    directory: Path,
    /,
    *command: str,
    assignment: str | None = None,
    feedback: Literal["full", "location"] | None = None,
    user: str | None = None,
    build: str = "",
    out: Path | None = None,
    match: str = "*",
    regrade: bool = False,
    single: bool = False,
    gradescope: Path | None = None,
    points: Annotated[float | None, POSITIVE_NUMBER] = None,
    probe_flags: ProbeFlags | None = None,
    allow: list[str] | None = None,
    timeout: Annotated[float, POSITIVE_NUMBER] = 10,
    time_limit: Annotated[float, POSITIVE_NUMBER] = 60,
    jobs: Annotated[int | None, POSITIVE_NUMBER] = None,
    json: Json = False,
) -> None:
    """Check each submission with the oracle, and write feedback, grades and a count of the faults.

    Submissions run with your permissions, unless you give --user or COMMAND starts a container.

    Example: `neurosim grade handed-in --assignment hw1.py`

    Example: `neurosim grade handed-in --with momentum --build 'cc {} -o {}.bin -lm' -- {}.bin`

    Parameters
    ----------
    directory
        Each file or subdirectory in it is a submission.
    command
        The command that runs a submission, after --, with {} for its path.
    assignment
        Grade functions or classes by this file, or by the bundled `functions` or `classes`.
    feedback
        With --assignment, location omits the formulas.
    user
        Run the submissions as this user, who must be unable to write the grades. Requires root.
    build
        A command to run first. With it, {} is a private copy of the submission.
    out
        The directory for grades.csv and the feedback. Default: grades, or grades-DIRECTORY if
        that holds the grades of another directory.
    match
        Grade only the names that match, as in '*.c'. The other rows stay in the table.
    regrade
        Also grade the submissions for which no file or flag has changed.
    single
        DIRECTORY is itself the one submission.
    gradescope
        Grade a single submission, and write this results.json.
    points
        The full score in results.json. Default: the assignment's points, or 100.
    allow
        Variants to accept, as in factor-2,batch-mean. See `neurosim variants`.
    timeout
        Seconds for each probe, case or notebook cell.
    time_limit
        Seconds for all of one submission's probes, and separately for its build.
    jobs
        The number of submissions to grade in parallel. Default: one for each core.
    """
    try:
        build_command = shlex.split(build)
    except ValueError as error:
        raise InputError(f"--build: {error}; check its quotes") from None
    options = vars(probe_flags or ProbeFlags()) | {"allow": allow, "timeout": timeout}
    settings = options, time_limit, RunAs(user)
    config = GradingConfig(command, build_command, *settings)
    if assignment is not None:
        if command or build:
            raise InputError("--assignment: loads the submissions itself; omit COMMAND and --build")
        file = str(locate_assignment(assignment))
        config = AssignmentConfig([file], (), *settings, feedback=feedback or "full")
    elif feedback:
        raise InputError("--feedback: applies only to --assignment")
    if (single or gradescope or directory.is_file()) and directory.exists():
        submissions = [directory.resolve()]
    else:
        submissions = find_submissions(
            directory, match, out, config.command[:1] if assignment else ()
        )
    grading = GradingRun(config, submissions, out)
    gradebook = grading.gradebook
    if gradescope:
        grading.validate_results_path(gradescope)
    if out is None and gradebook.directory != DEFAULT_OUTPUT_DIRECTORY:
        print_notes_to_stderr(
            [f"{DEFAULT_OUTPUT_DIRECTORY} holds other grades; using {gradebook.directory}"]
        )
    grades = _grade_with_progress(grading, jobs, regrade)
    if gradescope:
        write_atomically(
            gradescope, json_module.dumps(build_gradescope_results(grades[0], points), indent=2)
        )
    summary: dict[str, Any] = summarize_grades(grading.rows) | {"out": str(gradebook.directory)}
    if stale_count := summary["results"].get(STALE_RESULT):
        stale_grades = format_count(stale_count, "stale grade")
        print_notes_to_stderr(
            [f"no score for {stale_grades} outside this run; see the column `note`"]
        )
    if json:
        print_json(summary)
    else:
        _print_grade_summary(summary, gradebook)


def _grade_with_progress(grading: GradingRun, job_count: int | None, regrade: bool) -> list[Grade]:
    grades, total_count = [], len(grading.submissions)
    try:
        with (
            show_progress("grading") as on_progress,
            closing(grading.grade_submissions(job_count, regrade)) as grade_stream,
        ):
            for finished_grade in grade_stream:
                grades.append(finished_grade)
                on_progress(len(grades), total_count)
    except KeyboardInterrupt:
        status = f"{len(grades):,} of {total_count:,} are graded and saved in"
        print_notes_to_stderr(
            [f"{status} {grading.gradebook.directory}; repeat the command to resume"]
        )
        raise
    return grades


def _print_grade_summary(summary: dict[str, Any], gradebook: Gradebook) -> None:
    heading = format_count(len(summary["submissions"]), "submission")
    if summary["mean_score"] is not None:
        heading += f", mean score {summary['mean_score']:.0%}"
    print_line(heading, HEADING_STYLE)
    for title, counts in (("result", summary["results"]), ("fault", summary["faults"])):
        if counts:
            print_line()
            rows = ([name, str(count)] for name, count in counts.items())
            print_table([title, "submissions"], rows, text_column_count=1)
    print_line()
    print_line(
        f"Wrote {gradebook.table_path}, and feedback for each in {gradebook.feedback_directory}.",
        DIM_STYLE,
    )
    if gradebook.backup_directory.exists():
        print_line(f"The replaced grades are in {gradebook.backup_directory}.", DIM_STYLE)
