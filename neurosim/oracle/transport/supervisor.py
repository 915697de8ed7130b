"""The process that runs programs for `process.py` and kills their remaining descendants.

It reads pickled requests from standard input and writes pickled results to standard output. The
kernel closes that input when the caller dies, even by SIGKILL, and the program is then killed.
It runs as a script and imports only the standard library, to start quickly.
"""

import ctypes
import os
import pickle
import re
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

CHUNK_BYTES = 1 << 16
STDERR_TAIL_BYTES = 4096
POLL_SECONDS = 0.02  # between checks for an exit while a descendant holds the pipes open
PR_SET_CHILD_SUBREAPER = 36

END_PATTERN = re.compile(rb"^[ \t]*end[ \t\r]*\n", re.MULTILINE)
END_SEARCH_BYTES = 64  # the overlap between chunks in the search for END_PATTERN

# The exit status, "end", "timeout" or "overflow"; stdout; stderr.
type ProcessResult = tuple[int | str, bytes, bytes]


@contextmanager
def start_program(**options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Start `subprocess.Popen(**options)`, and kill it and its descendants on exit."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True, **options
    ) as process:
        try:
            yield process
        finally:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            _kill_adopted_processes()
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])


class ProgramRunner(ExitStack):
    """Holds a persistent program between requests."""

    process: subprocess.Popen[bytes] | None = None

    def run_program(
        self, request: bytes, timeout: float, max_bytes: int, is_persistent: bool, **options: Any
    ) -> ProcessResult:
        """Write `request` to the program, and read until it exits or, if persistent, prints end."""
        if is_persistent and not request:  # start the program without a request
            self.process = self.enter_context(start_program(**options))
            return "end", b"", b""
        is_reused = bool(self.process)
        process = self.process or self.enter_context(start_program(**options))
        exchange = PipeExchange(process, request, is_persistent)
        status = exchange.transfer_data(timeout, max_bytes)
        self.process = process if status == "end" else None
        if not self.process:
            self.close()
        if is_reused and status == 0 and not exchange.stdout.strip():  # exited after `end`
            return self.run_program(request, timeout, max_bytes, is_persistent, **options)
        return status, bytes(exchange.stdout), exchange.stderr


class PipeExchange:
    """Writes the request and reads both outputs, without blocking on any pipe."""

    def __init__(self, process: subprocess.Popen[bytes], request: bytes, is_persistent: bool):
        self.process, self.unsent_bytes = process, memoryview(request)
        self.is_persistent, self.has_ended = is_persistent, False
        self.stdout, self.stderr, self.byte_count = bytearray(), b"", 0

    def transfer_data(self, timeout: float, max_bytes: int) -> int | str:
        """Return the exit status, "end", or the name of the limit that the program exceeded."""
        process, deadline = self.process, time.monotonic() + timeout
        assert process.stdin and process.stdout and process.stderr
        os.set_blocking(process.stdin.fileno(), False)
        with selectors.DefaultSelector() as pipes:
            # The caller sends nothing during a run, so readable input means end of file.
            pipes.register(sys.stdin, selectors.EVENT_READ, lambda _: sys.exit())
            pipes.register(process.stdin, selectors.EVENT_WRITE, self._write_request)
            pipes.register(process.stdout, selectors.EVENT_READ, self._read_stdout)
            pipes.register(process.stderr, selectors.EVENT_READ, self._read_stderr)
            while time.monotonic() < deadline:
                status = process.poll()
                interval = POLL_SECONDS if len(pipes.get_map()) > 1 else 0.001
                events = pipes.select(interval if status is None else 0)
                if status is not None and not events:
                    return status
                for key, _ in events:
                    if not key.data(key.fd):
                        pipes.unregister(key.fileobj)
                        if key.fileobj is process.stdin and not self.is_persistent:
                            process.stdin.close()
                if self.byte_count > max_bytes:
                    return "overflow"
                if self.has_ended:
                    # A program that left part of the request unread cannot be reused.
                    return 0 if self.unsent_bytes else "end"
        return "timeout"

    def _write_request(self, pipe: int) -> bool:
        try:
            self.unsent_bytes = self.unsent_bytes[os.write(pipe, self.unsent_bytes[:CHUNK_BYTES]) :]
        except BrokenPipeError:  # a program that skips the probe need not read all of it
            return False
        return bool(self.unsent_bytes)

    def _read_chunk(self, pipe: int) -> bytes:
        chunk = os.read(pipe, CHUNK_BYTES)
        self.byte_count += len(chunk)
        return chunk

    def _read_stdout(self, pipe: int) -> bool:
        start = max(0, len(self.stdout) - END_SEARCH_BYTES)
        self.stdout += (chunk := self._read_chunk(pipe))
        self.has_ended = self.is_persistent and bool(END_PATTERN.search(self.stdout, start))
        return bool(chunk)

    def _read_stderr(self, pipe: int) -> bool:
        self.stderr = (self.stderr + (chunk := self._read_chunk(pipe)))[-STDERR_TAIL_BYTES:]
        return bool(chunk)


def _kill_adopted_processes() -> None:
    """Kill the descendants that left the process group, as `timeout` and `setsid` do.

    On Linux, each orphaned descendant is reparented to this subreaper.
    """
    while killed_pids := [pid for pid in _list_children() if _kill_process(pid)]:
        for pid in killed_pids:
            os.waitpid(pid, 0)


def _list_children() -> list[int]:
    with suppress(FileNotFoundError), open("/proc/thread-self/children") as file:  # noqa: PTH123
        return list(map(int, file.read().split()))
    return []


def _kill_process(pid: int) -> bool:
    with suppress(PermissionError):  # `pid` belongs to another user
        os.kill(pid, signal.SIGKILL)
        return True
    return False


def serve_requests() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    with (
        suppress(EOFError, pickle.UnpicklingError, BrokenPipeError),  # the caller has exited
        os.fdopen(sys.stdout.fileno(), "wb", closefd=False) as output,
        ProgramRunner() as runner,
    ):
        while True:
            arguments = pickle.load(sys.stdin.buffer)
            result: ProcessResult | Exception
            try:
                result = runner.run_program(**arguments)
            except (OSError, ValueError) as error:
                result = error
            pickle.dump(result, output)
            output.flush()


if __name__ == "__main__":
    serve_requests()
