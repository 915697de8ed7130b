"""The output directory of `mark`: marks.csv, and a feedback file for each sheet."""

import csv
import io
from collections.abc import Sequence
from dataclasses import astuple, fields
from pathlib import Path

from neurosim.data.table import csv_text
from neurosim.errors import InputError
from neurosim.files import write_atomically
from neurosim.teaching.marking.class_marking import MarkedSheet, SheetRow
from neurosim.teaching.output_directory import (
    GRADES_FILE,
    MARKS_FILE,
    OutputDirectory,
    generate_default_paths,
)

DEFAULT_OUTPUT_DIRECTORY = Path("marks")
HEADER = [field.name for field in fields(SheetRow)]
REMOVED_NOTE = "from an earlier run; the sheet was removed"


class Markbook(OutputDirectory):
    def __init__(self, directory: Path, sheet_directory: Path) -> None:
        super().__init__(directory, MARKS_FILE)
        self.sheet_directory = sheet_directory.resolve()

    def find_conflict(self) -> str | None:
        """Return the reason that this directory cannot store the marks, or None."""
        if self.directory.resolve() == self.sheet_directory or self.owns_path(self.sheet_directory):
            return "contains the sheets"
        if self.directory.exists() and not self.directory.is_dir():
            return "is a file"
        if (self.directory / GRADES_FILE).exists():
            return f"contains {GRADES_FILE} from `grade`"
        if sources := self.read_source_paths():
            is_same_source = self.sheet_directory in sources
            return None if is_same_source else f"contains the marks of {sources[0]}"
        conflicting_path = next(filter(self.owns_path, self.directory.glob("*")), None)
        return f"already contains {conflicting_path.name}" if conflicting_path else None

    def check_writable(self) -> None:
        if conflict := self.find_conflict():
            raise InputError(f"output directory {self.directory} {conflict}; use another path")

    def write_marks(self, sheets: Sequence[MarkedSheet]) -> None:
        """Write the feedback and row of each of `sheets`. Rows of removed sheets are retained."""
        with self.hold_lock():
            self.check_writable()  # a concurrent run may have written to the directory
            self.write_source_path(self.sheet_directory)
            for sheet, path in zip(sheets, _list_feedback_paths(sheets), strict=True):
                self._write_feedback(path, f"{sheet.feedback}\n".encode())
            rows = [
                [" ".join(cell) if isinstance(cell, list) else cell for cell in astuple(sheet.row)]
                for sheet in sheets
            ]
            names = {row[0] for row in csv.reader(io.StringIO(csv_text(rows)))}
            removed_rows = [[*r[:-1], REMOVED_NOTE] for r in self._read_rows() if r[0] not in names]
            self.write_table([HEADER, *rows, *removed_rows])

    def _read_rows(self) -> list[list[str]]:
        """Return the stored rows, or [] for an unknown header, which `write_table` backs up."""
        if not self.table_path.exists():
            return []
        text = self.table_path.read_text("utf-8-sig", errors="replace")
        header, *rows = [*csv.reader(io.StringIO(text))] or [[]]
        is_known = header[: len(HEADER)] == HEADER
        return [row[: len(HEADER)] for row in rows if is_known and len(row) >= len(HEADER)]

    def _write_feedback(self, relative_path: Path, content: bytes) -> None:
        path = self.feedback_directory / relative_path
        if path.is_file():
            if path.read_bytes() == content:
                return
            self.back_up_feedback(relative_path)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)


def _list_feedback_paths(sheets: Sequence[MarkedSheet]) -> list[Path]:
    """Return a unique .txt path for each of `sheets`, by appending .txt: ada.md.txt."""
    used_paths = {sheet.path for sheet in sheets if sheet.path.suffix == ".txt"}
    paths = []
    for sheet in sheets:
        path = sheet.path
        if path.suffix != ".txt":
            while path.suffix != ".txt" or path in used_paths:
                path = Path(f"{path}.txt")
            used_paths.add(path)
        paths.append(path)
    return paths


def open_markbook(sheet_directory: Path, output_directory: Path | None) -> Markbook:
    """Return the markbook in `output_directory`, by default the first usable marks[-NAME]."""
    if output_directory:
        markbook = Markbook(output_directory, sheet_directory)
        markbook.check_writable()
        return markbook
    paths = generate_default_paths(DEFAULT_OUTPUT_DIRECTORY, sheet_directory)
    markbooks = (Markbook(path, sheet_directory) for path in paths)
    return next(markbook for markbook in markbooks if not markbook.find_conflict())
