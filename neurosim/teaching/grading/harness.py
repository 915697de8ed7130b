"""Finds the files outside a submission that its grade depends on.

No portable call reports which files a program opens, so this follows references in text: from the
command line to files, and from those to further files. A false positive only causes a regrade.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from neurosim.teaching.output_directory import is_output_directory

MAX_SCANNED_BYTES = 1_000_000  # of each file
PSEUDO_FILE_SYSTEMS = ("/proc", "/sys", "/dev/fd")
SEARCH_PATH_VARIABLES = ("PYTHONPATH", "NODE_PATH", "CLASSPATH", "CPATH")
# Build tools read these from the working directory by default.
BUILD_FILES = "Makefile makefile GNUmakefile CMakeLists.txt package.json pyproject.toml Cargo.toml"
OUTPUT_REDIRECTION = re.compile(r"(?<=[\s\d])>>? *[\w./-]+")
QUOTED_STRING = re.compile(r"""(?<=["'])[^"'\n]+(?=["'])""")
PATH_TOKEN = re.compile(r"[\w.*/+~@-]+")
IMPORT_STATEMENT = re.compile(r"^.*\b(?:import|require)\b.*", re.MULTILINE)


def list_files(root: Path) -> Iterator[Path]:
    """Yield `root`, or the files below it in order. No symbolic link is followed upward."""
    pending_paths, visited_paths = [root], set(root.resolve().parents)
    while pending_paths:
        path = pending_paths.pop()
        if any(map((real_path := path.resolve()).is_relative_to, PSEUDO_FILE_SYSTEMS)):
            continue
        if path.is_file():
            yield path
        elif real_path not in visited_paths:
            visited_paths.add(real_path)
            pending_paths += reversed(_list_directory(path))


def _list_directory(directory: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(path for path in directory.iterdir() if not _is_generated(path))
    return []


def _is_generated(path: Path) -> bool:
    return (
        path.name in ("__pycache__", ".git", ".DS_Store")
        or (path / "pyvenv.cfg").exists()
        or is_output_directory(path)
    )


def _read_source(path: Path) -> str:
    """Return the start of a text file, or "" for a binary or unreadable one."""
    with suppress(OSError), path.open("rb") as file:
        if b"\0" not in (content := file.read(MAX_SCANNED_BYTES)):
            return content.decode(errors="replace")
    return ""


def _split_paths(text: str) -> set[str]:
    """Return the strings in `text` that may be input paths."""
    text = OUTPUT_REDIRECTION.sub(" ", text)
    tokens = [*PATH_TOKEN.findall(text), *QUOTED_STRING.findall(text)]
    return {re.sub(r"^-[IL]", "", token) for token in tokens}


class Harness:
    """Collects in `paths` the files and directories that `arguments` use for every submission."""

    def __init__(self, arguments: Sequence[str], submission_directory: Path) -> None:
        self._working_directory = Path.cwd()
        self._submission_directory = submission_directory
        self._program_directories = {Path(entry).resolve() for entry in os.get_exec_path()}
        self._list_directory = cache(_list_directory)
        self._search_directories = {self._working_directory} | {
            Path(entry).resolve()
            for variable in SEARCH_PATH_VARIABLES
            for entry in os.environ.get(variable, "").split(os.pathsep)
        }
        command_line = "\n".join(arguments)
        tokens = {*arguments, *_split_paths(command_line)} - {""}
        # In "{}/net", the token "/net" continues the submission's path and is not absolute.
        tokens = {token for token in tokens if "{}" + token not in command_line}
        names = [*tokens, *filter(None, map(shutil.which, tokens))]
        pending_paths = [Path(os.path.normpath(Path(name).absolute())) for name in names]
        # References are followed only from files below these roots, which bounds the search.
        self._source_roots = {submission_directory, *self._search_directories} | {
            path.resolve().parent
            for path in pending_paths
            if path.is_file() and path.parent.resolve() not in self._program_directories
        }
        self._search_directories |= set(filter(Path.is_dir, pending_paths))
        pending_paths += self._find_references(
            f"{command_line} {BUILD_FILES}", self._search_directories
        )
        self.paths: set[Path] = set()
        while pending_paths:
            pending_paths += self._add_path(pending_paths.pop())

    def _add_path(self, path: Path) -> Iterator[Path]:
        """Add `path` if it exists, and yield the paths that it references."""
        if path in self.paths or not path.exists() or _is_generated(path) or self._is_shared(path):
            return
        self.paths.add(path)
        for file in filter(self._is_course_file, list_files(path)):
            directory = file.resolve().parent
            directories = {directory, *self._search_directories}
            yield from self._find_references(_read_source(file), directories)
            if directory.is_relative_to(self._working_directory):
                yield directory  # include the whole directory, unless `_is_shared`

    def _is_course_file(self, file: Path) -> bool:
        """Whether `file` belongs to the course, and not to an installed program or library."""
        is_installed = file.parent.resolve() in self._program_directories - self._source_roots
        return not is_installed and any(map(file.resolve().is_relative_to, self._source_roots))

    def _is_shared(self, path: Path) -> bool:
        """Whether `path` contains the working directory, the submissions or a PATH directory."""
        contents = (self._working_directory, self._submission_directory, *self._program_directories)
        return any(directory.is_relative_to(path.resolve()) for directory in contents)

    def find_imports(self, submission: Path) -> set[Path]:
        """Return the other paths that `submission` includes or imports, directly or not."""
        directories = {submission.parent, *self._search_directories}
        visited_paths, pending_paths = {submission}, [submission]
        while pending_paths:
            for file in filter(self._is_course_file, list_files(pending_paths.pop())):
                references = self._find_references(_read_source(file), directories, is_strict=True)
                new_paths = {x for x in references if not self._is_shared(x)} - visited_paths
                visited_paths |= new_paths
                pending_paths += new_paths
        return visited_paths - {submission}

    def _find_references(
        self, text: str, directories: Iterable[Path], is_strict: bool = False
    ) -> Iterator[Path]:
        """Yield the entries of `directories` that `text` refers to by name, stem or `*.suffix`.

        With `is_strict`, a bare word matches only in an import statement.
        """
        tokens = _split_paths(text)
        names = {part for token in tokens for part in token.split("/") if "." in part}
        word_source = "\n".join(IMPORT_STATEMENT.findall(text)) if is_strict else " ".join(tokens)
        words = set(re.findall(r"\w[\w-]*", word_source))
        for directory in directories:
            for entry in self._list_directory(directory):
                if entry.name in names or entry.stem in words or f"*{entry.suffix}" in names:
                    yield entry
            nested_paths = (directory / token for token in tokens if "/" in token)
            for path in filter(Path.is_file, nested_paths):
                if not any(map(is_output_directory, path.parents)):
                    yield Path(os.path.normpath(path))
