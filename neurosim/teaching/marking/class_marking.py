"""Marks a directory of sheets in parallel, with one table row and one feedback text per sheet."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import cache, partial
from itertools import batched
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

from neurosim.errors import InputError
from neurosim.formatting import escape_control_characters
from neurosim.scenario.scenario import load
from neurosim.teaching.marking.api import MarkingOptions, SheetMarker
from neurosim.teaching.marking.report import generate_report, render_text
from neurosim.teaching.marking.result import MarkingResult
from neurosim.teaching.marking.solution.requirements import SCENARIO_FILE, SHEET_FILE
from neurosim.teaching.output_directory import is_hidden, is_output_directory
from neurosim.teaching.worker_pool import run_tasks
from neurosim.tracing.formatter import DEFAULT_DIGITS

SHEETS_PER_TASK = 20  # to amortize the start-up time of a worker process


class SheetFile(NamedTuple):
    path: Path  # relative to `ClassMarker.directory`
    scenario: str


@dataclass(frozen=True)
class SheetRow:
    sheet: str
    name: str = ""
    result: Literal["marked", "blank", "unreadable"] = "unreadable"
    score: float | None = None
    credit: int | None = None
    out_of: int | None = None
    wrong: list[str] = field(default_factory=list)
    method: list[str] = field(default_factory=list)
    note: str = ""


class MarkedSheet(NamedTuple):
    path: Path
    row: SheetRow
    feedback: str


def find_sheets(directory: Path, scenario: str) -> list[SheetFile]:
    """Return a `SheetFile` with `scenario` for each file under `directory`, recursively."""
    paths = [path for path in _walk_files(directory) if path.resolve() != Path(scenario).resolve()]
    if not paths:
        raise InputError(f"{directory}: expected a directory of sheets, found no files")
    return [SheetFile(path.relative_to(directory), scenario) for path in paths]


def find_exercise_sheets(directory: Path) -> list[SheetFile]:
    """Return the `sheet*` files of each version in `directory`, by default its sheet.txt."""
    sheets = []
    for version in sorted(directory.glob("[!.]*/")):
        paths = [path for path in sorted(version.glob("sheet*")) if path.name[-1] != "~"]
        if paths or (version / SCENARIO_FILE).exists():
            sheets += [
                SheetFile(path.relative_to(directory), str(version / SCENARIO_FILE))
                for path in paths or [version / SHEET_FILE]
            ]
    if not any(Path(sheet.scenario).exists() for sheet in sheets):
        raise InputError(
            f"{directory}: expected `exercise` output, found no subdirectory with {SCENARIO_FILE};"
            " for sheets on one scenario, name the scenario before the directory"
        )
    return sheets


def _walk_files(directory: Path) -> Iterator[Path]:
    """Yield the non-hidden input files under `directory`, and each unreadable directory."""
    try:
        paths = sorted(directory.iterdir())
    except OSError:
        yield directory
        return
    for path in paths:
        if is_hidden(path):
            continue
        if not path.is_dir(follow_symlinks=False):
            yield path
        elif not is_output_directory(path):
            yield from _walk_files(path)


@dataclass(frozen=True)
class ClassMarker:
    directory: Path
    overrides: dict[str, Any]
    options: MarkingOptions
    digits: int = DEFAULT_DIGITS

    def mark_sheets(
        self,
        sheets: Sequence[SheetFile],
        job_count: int | None,
        on_progress: Callable[[int, int], None],
    ) -> list[MarkedSheet]:
        tasks = [
            partial(self._mark_batch, b) for b in batched(sheets, SHEETS_PER_TASK, strict=False)
        ]
        marked_sheets: list[MarkedSheet] = []
        with closing(run_tasks(tasks, job_count)) as batches:
            for batch in batches:
                marked_sheets += batch
                on_progress(len(marked_sheets), len(sheets))
        return sorted(marked_sheets, key=lambda each: each.path)

    def _mark_batch(self, sheets: Sequence[SheetFile]) -> list[MarkedSheet]:
        get_marker = cache(lambda name: SheetMarker(load(name, self.overrides), self.options))
        return [self._mark_file(*sheet, get_marker) for sheet in sheets]

    def _mark_file(
        self, path: Path, scenario: str, get_marker: Callable[[str], SheetMarker]
    ) -> MarkedSheet:
        name, full_path = escape_control_characters(path.as_posix()), self.directory / path
        try:
            marker = get_marker(scenario)
            if full_path.is_symlink():  # the feedback would disclose the target's content
                raise InputError("is a symbolic link; replace it with a copy of the file")
            if full_path.exists() and not full_path.is_file():
                raise InputError("is not a regular file")
            result = marker.mark_file(full_path)
        except InputError as error:
            note = escape_control_characters(str(error)).removeprefix(f"{full_path}: ")
            feedback = f"{name} could not be marked: {note}"
            return MarkedSheet(path, SheetRow(name, note=note), feedback)
        feedback = render_text(generate_report(result, self.digits))
        return MarkedSheet(path, _build_sheet_row(name, result), feedback)


def _build_sheet_row(sheet: str, result: MarkingResult) -> SheetRow:
    skipped_numbers = sorted({line.line_number for line in result.skipped if line.penalty})
    note = f"unread lines: {' '.join(map(str, skipped_numbers))}" if skipped_numbers else ""
    lines = [mark.answer.line for mark in result.marks]
    if not any(line.number for line in lines):
        if skipped_numbers or not any(line.line_number for line in lines):
            return SheetRow(sheet, result.student_name, note=note or "no line is an answer")
        return SheetRow(sheet, result.student_name, "blank", 0, 0, result.max_credit)
    quantities = list(dict.fromkeys(result.incorrect_quantities))
    scores = round(result.score, 4), result.credit, result.max_credit
    return SheetRow(
        sheet, result.student_name, "marked", *scores, quantities, result.explanation, note
    )


def summarize_marks(rows: Sequence[SheetRow]) -> dict[str, Any]:
    """Return the JSON summary of `rows`. Each table of sheet counts is in descending order."""
    scores = [row.score or 0 for row in rows if row.result == "marked"]
    return {
        "sheets": list(map(asdict, rows)),
        "mean_score": fmean(scores) if scores else None,
        "results": dict(Counter(row.result for row in rows).most_common()),
        "slips": dict(Counter(each for row in rows for each in row.wrong).most_common()),
        "methods": dict(Counter(each for row in rows for each in row.method).most_common()),
    }
