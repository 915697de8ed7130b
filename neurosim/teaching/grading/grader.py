"""Grades a directory of submissions in parallel, and reuses stored grades that are up to date."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from neurosim.errors import InputError
from neurosim.files import check_writable
from neurosim.formatting import escape_lines
from neurosim.teaching.grading.fingerprint import Fingerprinter, compute_format_1_digest
from neurosim.teaching.grading.gradebook import Fingerprint, Gradebook, GradeRecord
from neurosim.teaching.grading.harness import Harness, list_files
from neurosim.teaching.grading.report import GradeRow, format_table, is_gradescope_results
from neurosim.teaching.grading.submission import Grade, GradingConfig
from neurosim.teaching.output_directory import MARKS_FILE, generate_default_paths, is_hidden
from neurosim.teaching.worker_pool import run_tasks

DEFAULT_OUTPUT_DIRECTORY = Path("grades")
# An error is never reused, because the grading machine may have caused it.
REUSABLE_RESULTS = ("pass", "incomplete", "wrong", "inconclusive")


def find_submissions(
    directory: Path, pattern: str, output_directory: Path | None, excluded_paths: Sequence[str] = ()
) -> list[Path]:
    """Return the entries that match `pattern`, except hidden files, grades and `excluded_paths`."""
    if not directory.is_dir():
        raise InputError(f"{directory}: no such directory; expected a directory of submissions")
    submissions = [
        path
        for path in sorted(directory.iterdir())
        if path.match(pattern) and not is_hidden(path)
        if path.resolve() != (output_directory or DEFAULT_OUTPUT_DIRECTORY).resolve()
        if not Gradebook(path).read_source_paths()
        if not (path.exists() and any(map(path.samefile, excluded_paths)))
    ]
    if not submissions:
        raise InputError(f"{directory}: no submission matches the pattern {pattern}")
    return submissions


class GradingRun:
    """One run over `submissions`, which are entries of one directory."""

    def __init__(
        self, config: GradingConfig, submissions: Sequence[Path], output_directory: Path | None
    ) -> None:
        self.config, self.submissions = config, submissions
        config.validate_commands()
        self.parts, self.probes = config.describe_probes()
        self.source_directory = submissions[0].parent.resolve()
        self.harness = Harness([*config.command, *config.build], self.source_directory)
        self._is_default_output = output_directory is None
        defaults = generate_default_paths(DEFAULT_OUTPUT_DIRECTORY, self.source_directory)
        for directory in [output_directory] if output_directory else defaults:
            self.gradebook = Gradebook(directory)
            if not self._is_default_output or not self._find_conflict():
                break
        self._validate_output_directory()
        config.run_as.check_protected(self.gradebook.directory)
        self.rows: list[GradeRow] = []  # the rows last written to the table

    def _find_conflict(self) -> str | None:
        """Describe the content of the output directory if it belongs to another source."""
        gradebook = self.gradebook
        if (gradebook.directory / MARKS_FILE).exists():
            return "the marks of answer sheets"
        if sources := gradebook.read_source_paths():
            return None if self.source_directory in sources else f"the grades of {sources[0]}"
        if gradebook.table_path.exists() and not gradebook.feedback_directory.exists():
            return f"a {gradebook.table_path.name} of unknown origin"
        # Format 1 records no source. An explicit output directory or an unchanged submission
        # identifies it.
        records = gradebook.read_records() if self._is_default_output else {}
        if records and not any(
            records[path.name].format_1_digest == compute_format_1_digest(self.config, path)
            for path in self.submissions
            if path.name in records
        ):
            return "the grades of an unknown directory"
        return None

    def _list_inputs(self) -> list[Path]:
        scenario = self.config.options.get("scenario")
        return [*self.harness.paths, *([Path(scenario)] if scenario else [])]

    def _validate_output_directory(self) -> None:
        directory = self.gradebook.directory.resolve()
        paths = [path.resolve() for path in self.submissions]
        if any(directory.is_relative_to(path) or path.is_relative_to(directory) for path in paths):
            reason = "contains a submission, or is inside one"
        elif path := next(filter(self.gradebook.owns_path, self._list_inputs()), None):
            reason = f"contains the input {path}, which could be replaced"
        elif conflict := self._find_conflict():
            reason = f"contains {conflict}, which would be replaced"
        else:
            return
        raise InputError(f"output directory {self.gradebook.directory} {reason}; choose another")

    def validate_results_path(self, path: Path) -> None:
        """Raise `InputError` if writing Gradescope's results to `path` would destroy data."""
        submitted_files = (file for entry in self.submissions for file in list_files(entry))
        check_writable(path, [*submitted_files, *self._list_inputs()])
        self.config.run_as.check_protected(path)
        if self.gradebook.owns_path(path):
            raise InputError(f"{path}: is reserved by the output directory; choose another name")
        if path.exists() and not is_gradescope_results(path):
            raise InputError(f"{path}: exists and is not a results.json; choose another name")

    def grade_submissions(
        self, job_count: int | None = None, regrade: bool = False
    ) -> Generator[Grade]:
        """Yield each grade once it is saved. The table is written even after an interrupt."""
        gradebook = self.gradebook
        with gradebook.hold_lock():
            self._validate_output_directory()  # another run may have written to it
            gradebook.write_source_path(self.source_directory)
            if self.config.run_as.name:  # the feedback contains expected values
                gradebook.directory.chmod(0o700)
        fingerprinter = Fingerprinter(self.config, self.probes, self.harness, gradebook.directory)
        fingerprints = {
            path.name: fingerprinter.compute_fingerprint(self.source_directory / path.name)
            for path in self.submissions
        }
        reused_grades = {
            name: record.grade
            for name, record in gradebook.read_records().items()
            if not regrade and name in fingerprints and record.fingerprint == fingerprints[name]
            if record.grade.result in REUSABLE_RESULTS
        }
        grade_path = partial(_grade_and_save, self.config, self.parts, gradebook)
        tasks = [
            partial(grade_path, path, fingerprints[path.name])
            for path in self.submissions
            if path.name not in reused_grades
        ]
        try:
            # Mark the stale rows now: after SIGKILL, the `finally` block does not run.
            self._write_table(fingerprinter, fingerprints)
            yield from reused_grades.values()
            with closing(run_tasks(tasks, job_count)) as grades:
                yield from grades
        finally:
            self._write_table(fingerprinter, fingerprints)

    def _write_table(
        self, fingerprinter: Fingerprinter, fingerprints: dict[str, Fingerprint]
    ) -> None:
        def build_row(name: str, record: GradeRecord) -> GradeRow:
            path, change = self.source_directory / name, None
            if name not in fingerprints:
                change = fingerprinter.find_change(record.fingerprint, path)
            elif record.fingerprint != fingerprints[name]:
                change = fingerprinter.find_change(record.fingerprint, path) or "the harness"
            return GradeRow.from_grade(record.grade, change, path.exists())

        with self.gradebook.hold_lock():
            self.rows = [build_row(*item) for item in self.gradebook.read_records().items()]
            self.gradebook.write_table(format_table(self.rows, self.parts))


def _grade_and_save(
    config: GradingConfig,
    parts: Sequence[str],
    gradebook: Gradebook,
    path: Path,
    fingerprint: Fingerprint,
) -> Grade:
    grade, report = config.grade_submission(path, parts)
    name, feedback, error = map(escape_lines, (grade.name, grade.feedback, grade.error))
    probe = (report.request or "") if report is not None else ""
    grade = replace(grade, name=name, feedback=feedback, error=error, probe=probe)
    gradebook.write_record(path.name, grade, fingerprint, report)
    return grade
