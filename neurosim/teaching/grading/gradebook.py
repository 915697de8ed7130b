"""The output directory of `neurosim grade`. It stores a record and feedback for each submission."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from neurosim.files import write_atomically
from neurosim.oracle import CheckReport
from neurosim.teaching.grading.submission import Grade
from neurosim.teaching.output_directory import GRADES_FILE, RECORD_DIRECTORY, OutputDirectory

FORMAT_1_RECORD_FILE, FEEDBACK_FILE = "grade.json", "feedback.txt"
PROBE_FILE, SCENARIO_FILE = "probe.txt", "probe.toml"
STALE_RESULT = "stale"  # the result of a row whose grade is out of date


@dataclass(frozen=True)
class Fingerprint:
    """SHA-256 digests of the inputs of a grade."""

    version: str  # neurosim's source
    probes: str  # the probes, and the oracle's options
    command: str  # the run command, the build command and the timeouts
    submission: str
    files: dict[str, str]  # the harness, by path


@dataclass(frozen=True)
class GradeRecord:
    grade: Grade
    fingerprint: Fingerprint | None  # None in format 1
    format_1_digest: str | None = None


class Gradebook(OutputDirectory):
    def __init__(self, directory: Path) -> None:
        super().__init__(directory, GRADES_FILE)
        self.record_directory = directory / RECORD_DIRECTORY

    def needs_backup(self, table_line: bytes) -> bool:
        """Return False for a stale row, which has no score."""
        return f",{STALE_RESULT},,".encode() not in table_line

    def read_records(self) -> dict[str, GradeRecord]:
        """Return the stored grades, by the file name of the submission."""
        names = sorted(path.name for path in self.feedback_directory.glob("*"))
        return {name: record for name in names if (record := self._read_record(name))}

    def _read_record(self, name: str) -> GradeRecord | None:
        format_1_path = self.feedback_directory / name / FORMAT_1_RECORD_FILE
        path = format_1_path if format_1_path.exists() else self.record_directory / name
        with suppress(OSError, ValueError, TypeError, KeyError):
            content = json.loads(path.read_bytes())
            grade = Grade(**{x.name: content[x.name] for x in fields(Grade) if x.name in content})
            if isinstance(fingerprint := content["fingerprint"], dict):
                return GradeRecord(grade, Fingerprint(**fingerprint))
            return GradeRecord(grade, None, fingerprint)
        return None

    def write_record(
        self, name: str, grade: Grade, fingerprint: Fingerprint, report: CheckReport | None
    ) -> None:
        """Write the feedback and then the record, so that a record implies complete feedback."""
        directory, old_record = self.feedback_directory / name, self._read_record(name)
        old_key = old_record and (old_record.fingerprint, old_record.grade.result)
        if directory.exists() and old_key != (fingerprint, grade.result):
            self.back_up_feedback(name)
        self.record_directory.mkdir(exist_ok=True)
        (self.record_directory / name).unlink(missing_ok=True)
        directory.mkdir(exist_ok=True)
        for file_name in (FORMAT_1_RECORD_FILE, PROBE_FILE, SCENARIO_FILE):
            (directory / file_name).unlink(missing_ok=True)
        feedback = f"{_format_credits(grade)}\n\n{grade.feedback}\n"
        if report is not None and grade.probe:
            write_atomically(directory / PROBE_FILE, grade.probe)
            report.save(directory / SCENARIO_FILE)
            feedback += (
                f"\nTo see it again, give your program {PROBE_FILE} on its standard input.\n"
                f"`neurosim trace {SCENARIO_FILE}` works the same probe out correctly.\n"
            )
        write_atomically(directory / FEEDBACK_FILE, feedback)
        record = asdict(grade) | {"fingerprint": asdict(fingerprint)}
        write_atomically(self.record_directory / name, json.dumps(record))


def _format_credits(grade: Grade) -> str:
    lines = [f"{grade.name}: {grade.result}, {grade.score:.0%}"]
    credits = {} if grade.points else grade.credits  # an assignment's feedback lists them
    for part, has_credit in credits.items():
        lines.append(f"  {part:<15}{'works' if has_credit else 'no credit'}")
    return "\n".join(lines)
