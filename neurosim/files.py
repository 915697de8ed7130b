"""Reading files, validating output paths, and atomic writes."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from neurosim.errors import InputError, format_key, locate_errors

HEADER_BYTES = 65_536


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Return the content of a file or pipe; raise InputError if it exceeds `max_bytes`."""
    try:
        if path.stat().st_size <= max_bytes:
            with path.open("rb") as file:  # `read(n)` allocates n bytes, so n is only for a pipe
                content = file.read(-1 if path.is_file() else max_bytes + 1)
            if len(content) <= max_bytes:
                return content
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    raise InputError(f"{path}: is larger than the limit of {max_bytes / 1e6:g} MB")


def read_text(path: Path, max_bytes: int) -> str:
    """Return the text of a UTF-8 file of at most `max_bytes`, without any byte-order mark."""
    with locate_errors(path):
        return decode_text(read_bytes(path, max_bytes), "UTF-8", "save the file as UTF-8")


def decode_text(content: bytes, encoding: str, fix: str) -> str:
    """Return `content` without any byte-order mark; if it is invalid, the error suggests `fix`."""
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"line {line} is not {encoding} text; {fix}") from None


def format_relative_path(path: Path, directory: Path) -> str:
    """Return `path` relative to `directory`, with forward slashes."""
    return path.resolve().relative_to(directory.resolve(), walk_up=True).as_posix()


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise InputError if `path` cannot be written or is one of `inputs`."""
    if "\0" in str(path):
        raise InputError(f"{str(path)!r}: a path cannot contain a NUL character")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the directory {path.parent} does not exist; create it first")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is not a regular file; specify a file to write")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path}: this is an input, and would be overwritten; choose another name")
    # An atomic rename ignores the target file's permissions, so they are checked here.
    for required_path in (path.resolve().parent, path):
        if required_path.exists() and not os.access(required_path, os.W_OK):
            raise InputError(f"{path}: cannot be written: {required_path} is read-only")


def check_replaceable(
    path: Path, is_own_output: Callable[[Path], bool], description: str, force: bool
) -> None:
    """Unless `force` is set, reject a non-empty file at `path` that fails `is_own_output`."""
    if force or not path.is_file() or not path.stat().st_size:
        return
    if not (os.access(path, os.R_OK) and is_own_output(path)):
        raise InputError(
            f"{path}: exists and is not {description}; choose another name, or replace it with"
            f" {format_key('force', True)}"
        )


def match_header(pattern: bytes) -> Callable[[Path], bool]:
    """Return a predicate that tests whether a file's first bytes match the regex `pattern`."""

    def has_header(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern, file.read(HEADER_BYTES), re.DOTALL))

    return has_header


def check_distinct_outputs(paths_by_flag: dict[str, Path | None]) -> None:
    """Raise InputError if two of the paths resolve to the same file."""
    flags_by_path: dict[str, str] = {}
    for flag, path in paths_by_flag.items():
        if path and (other_flag := flags_by_path.setdefault(os.path.realpath(path), flag)) != flag:
            raise InputError(f"{path}: {other_flag} and {flag} must name different files")


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write `content` to `path` by renaming a temporary file, so no partial write is visible."""
    check_writable(path)
    target_path = path.resolve()
    temporary_path = target_path.with_name(f".{target_path.name[:100]}.{os.getpid()}.tmp")
    try:
        with temporary_path.open("wb") as file:
            if target_path.exists():
                temporary_path.chmod(target_path.stat().st_mode)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target_path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
    finally:
        temporary_path.unlink(missing_ok=True)
