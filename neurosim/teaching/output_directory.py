"""The output directory of `mark` or `grade`. Replaced files are first copied to `history/`."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from neurosim.data.table import csv_text
from neurosim.files import write_atomically

GRADES_FILE, MARKS_FILE, SOURCE_FILE = "grades.csv", "marks.csv", "source.json"
FEEDBACK_DIRECTORY, HISTORY_DIRECTORY = "feedback", "history"
RECORD_DIRECTORY = "records"  # records contain the fault ids, which the feedback may omit
SYSTEM_FILE_NAMES = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")


def is_hidden(path: Path) -> bool:
    """Whether `path` is a dotfile or operating system or interpreter metadata."""
    return path.name.startswith(".") or path.name in SYSTEM_FILE_NAMES


def is_output_directory(path: Path) -> bool:
    names = SOURCE_FILE, GRADES_FILE, MARKS_FILE
    return (path / FEEDBACK_DIRECTORY).is_dir() and any((path / name).exists() for name in names)


def generate_default_paths(default: Path, source_directory: Path) -> Iterator[Path]:
    """Yield `default`, then DEFAULT-SOURCE, DEFAULT-SOURCE-2, and so on."""
    name = f"{default}-{source_directory.resolve().name}"
    yield from (default, Path(name))
    yield from (Path(f"{name}-{number}") for number in count(2))


class OutputDirectory:
    """The table and the feedback for one source directory of sheets or submissions."""

    def __init__(self, directory: Path, table_name: str) -> None:
        self.directory = directory
        self.table_path = directory / table_name
        self.feedback_directory = directory / FEEDBACK_DIRECTORY
        timestamp = datetime.now().strftime("%Y-%m-%d-%H%M%S-%f")
        self.backup_directory = directory / HISTORY_DIRECTORY / timestamp

    def owns_path(self, path: Path) -> bool:
        """Whether a run may write `path`."""
        subdirectories = FEEDBACK_DIRECTORY, RECORD_DIRECTORY, HISTORY_DIRECTORY
        names = self.table_path.name, SOURCE_FILE, *subdirectories
        return any(path.resolve().is_relative_to(self.directory.resolve() / name) for name in names)

    @contextmanager
    def hold_lock(self) -> Iterator[None]:
        """Create `self.directory`, and hold an exclusive lock on it within the context."""
        self.directory.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.directory, os.O_RDONLY)
        try:
            with suppress(OSError):  # some network file systems cannot lock a directory
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def read_source_paths(self) -> list[Path]:
        """Return the recorded absolute and relative source paths, or [] without a valid record."""
        with suppress(OSError, ValueError, TypeError, KeyError):
            source = json.loads((self.directory / SOURCE_FILE).read_bytes())
            return [Path(source["absolute"]), (self.directory / source["relative"]).resolve()]
        return []

    def write_source_path(self, source_directory: Path) -> None:
        self.feedback_directory.mkdir(exist_ok=True)
        relative_path = source_directory.relative_to(self.directory.resolve(), walk_up=True)
        source = {"absolute": str(source_directory), "relative": str(relative_path)}
        write_atomically(self.directory / SOURCE_FILE, json.dumps(source))

    def back_up_feedback(self, relative_path: Path | str) -> None:
        """Copy the file or directory `feedback/relative_path` to `backup_directory`."""
        backup_path = self.backup_directory / FEEDBACK_DIRECTORY / relative_path
        backup_path.parent.mkdir(parents=True, exist_ok=True)
        (self.feedback_directory / relative_path).copy(backup_path, follow_symlinks=False)

    def write_table(self, rows: Iterable[Iterable[object]]) -> None:
        """Write `rows` to `table_path`. Back up the old table if a line would be removed."""
        content = csv_text(rows).encode()
        if self.table_path.exists():
            removed_lines = {*self.table_path.read_bytes().splitlines()} - {*content.splitlines()}
            if any(map(self.needs_backup, removed_lines)):
                self.backup_directory.mkdir(parents=True, exist_ok=True)
                backup_count = len(list(self.backup_directory.glob("*.csv")))
                suffix = f"-{backup_count + 1}" if backup_count else ""
                name = f"{self.table_path.stem}{suffix}.csv"
                shutil.copy(self.table_path, self.backup_directory / name)
        write_atomically(self.table_path, content)

    def needs_backup(self, table_line: bytes) -> bool:
        return True
