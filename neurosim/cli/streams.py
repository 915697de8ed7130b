"""Standard streams that suppress write errors, so output files and exit status are unaffected."""

import io
import os
import sys
from collections.abc import Buffer, Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

BUFFER_BYTES = 8192  # small, because a closed pipe is detected only when the buffer is flushed


class StdoutFailedError(Exception):
    """Raised by `abort_on_stdout_failure` to stop printing after a write error on stdout."""


class GuardedOutput(io.RawIOBase):
    """Forward writes to `raw`; record the first OSError and discard all subsequent writes."""

    def __init__(self, raw: io.RawIOBase) -> None:
        self.raw = raw
        self.error: OSError | None = None

    def write(self, data: Buffer) -> int | None:
        if self.error is None:
            try:
                return self.raw.write(data)
            except OSError as error:
                self.error = error
        return memoryview(data).nbytes

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self.raw.fileno()

    def isatty(self) -> bool:
        return self.raw.isatty()


def guard_standard_streams() -> None:
    """Route `sys.stdout` and `sys.stderr` through `GuardedOutput`."""
    sys.stdout, sys.stderr = _guard_stream(sys.stdout), _guard_stream(sys.stderr)


def _guard_stream(stream: Any) -> TextIO:
    if stream is None:  # the descriptor was closed at startup, as by `>&-`
        return Path(os.devnull).open("w", encoding="utf-8")
    raw = getattr(stream.buffer, "raw", stream.buffer)  # under `python -u` the buffer is raw
    return io.TextIOWrapper(
        io.BufferedWriter(GuardedOutput(raw), BUFFER_BYTES),
        encoding=stream.encoding,
        line_buffering=stream.line_buffering or stream.write_through,
    )


def get_stdout_error() -> OSError | None:
    """Return the error of the first failed write to standard output, or None."""
    raw = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    return raw.error if isinstance(raw, GuardedOutput) else None


def abort_on_stdout_failure[T](items: Iterable[T]) -> Iterator[T]:
    """Yield `items`, but raise `StdoutFailedError` once a write to standard output has failed."""
    for item in items:
        if get_stdout_error():
            raise StdoutFailedError
        yield item
