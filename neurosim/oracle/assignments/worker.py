"""The worker process of a submission. It receives the cases without their expected values.

It reads a pickled `WorkerRequest` from standard input, and appends a line of JSON to a file before
and after each step, so that the caller knows in which step it terminated.
"""

import faulthandler
import json
import os
import pickle
import random
import resource
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import NoReturn

import numpy as np

from neurosim.oracle.assignments.definition import execute_assignment
from neurosim.oracle.assignments.loader import open_submission
from neurosim.oracle.operations.binding import (
    MAX_YIELDS,
    BindingReply,
    Case,
    StepTimeoutError,
    record_results,
)
from neurosim.oracle.reporting import describe_timeout

GRACE_SECONDS = 1.0  # after a timeout, until a step that ignores the exception is killed
MAX_TIME_FRACTION = 1 / 3  # the fraction of the remaining time that one step may use
MAX_STEP_SECONDS = 10**6  # the system's timers reject much larger values
MAX_RECORD_BYTES = 32_000_000  # the most that the caller reads from one process
RESTART_RECORD_BYTES = MAX_RECORD_BYTES // 4  # the remainder is reserved for the last case


@dataclass
class WorkerRequest:
    assignment_source: bytes
    assignment_path: Path
    submission: Path
    records_path: Path
    deadline: float  # on the monotonic clock, which all processes share
    source_timeout: float
    part_timeouts: dict[str, float]
    cases: dict[tuple[str, int], Case]  # the remaining cases, by part and index
    max_yields: dict[str, int] = field(default_factory=dict)  # by part
    retry_timeouts: dict[str, float] = field(default_factory=dict)  # by source; 0 means skip


@dataclass
class StepRecord:
    """The state of one step: a case of a part or, if `case_index` is None, a file or a cell."""

    name: str
    case_index: int | None
    reply: BindingReply
    is_cell: bool = False
    timeout: float = 0.0
    deadline: float | None = None  # None once the step has ended


class SubmissionWorker:
    def __init__(self, request: WorkerRequest) -> None:
        self.request = request
        self.assignment = execute_assignment(request.assignment_source, request.assignment_path)
        self.records_descriptor = os.open(request.records_path, os.O_WRONLY | os.O_APPEND)
        self.null_descriptor = os.open(os.devnull, os.O_RDWR)
        self.record_bytes, self.pid = 0, os.getpid()

    def run_steps(self) -> None:
        """Load the submission and run its cases, until the process must be restarted."""
        self._restrict_process()
        if student := self._load_submission():
            self._run_cases(student)

    def _load_submission(self) -> ModuleType | None:
        request = self.request
        with self._run_step(StepRecord(request.submission.name, None, BindingReply())) as reply:
            student, sources = open_submission(request.submission)
        if reply.error:
            return None
        for source in sources:
            record = StepRecord(Path(source.name).name, None, BindingReply(), source.is_cell)
            if timeout := request.retry_timeouts.get(record.name, request.source_timeout):
                with self._run_step(record, timeout) as reply:
                    exec(source.compile_code(), vars(student))
                if reply.is_fatal and not reply.timed_out:
                    return None
        return student

    def _run_cases(self, student: ModuleType) -> None:
        request = self.request
        for (name, index), case in request.cases.items():
            binding = partial(self.assignment.parts[name].binding, student)
            record, max_yields = (
                StepRecord(name, index, BindingReply()),
                request.max_yields.get(name),
            )
            with self._run_step(record, request.part_timeouts[name]) as reply:
                for _ in record_results(binding, case, reply, max_yields or MAX_YIELDS):
                    self._write_record(record)
            if reply.is_fatal or self.record_bytes > RESTART_RECORD_BYTES:
                return

    def _restrict_process(self) -> None:
        """Discard all output, limit the memory, and seed the global random generators."""
        for descriptor in range(3):
            os.dup2(self.null_descriptor, descriptor)
        with suppress(ValueError, OverflowError):  # the current limit is lower, or unsupported
            resource.setrlimit(resource.RLIMIT_DATA, (self.assignment.memory_limit << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.environ["MPLBACKEND"] = "agg"  # otherwise plt.show() would block
        del sys.argv[1:]
        random.seed(0)
        np.random.seed(0)

    @contextmanager
    def _run_step(self, record: StepRecord, timeout: float = 10) -> Iterator[BindingReply]:
        remaining_time = self.request.deadline - time.monotonic()
        record.timeout = max(
            min(timeout, MAX_TIME_FRACTION * remaining_time, MAX_STEP_SECONDS), 1e-3
        )
        record.deadline = time.monotonic() + record.timeout
        self._write_record(record)
        faulthandler.dump_traceback_later(
            record.timeout + GRACE_SECONDS, file=self.null_descriptor, exit=True
        )
        signal.signal(signal.SIGALRM, partial(_raise_timeout, record.timeout))
        try:
            signal.setitimer(signal.ITIMER_REAL, record.timeout)
            try:
                yield record.reply
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except BaseException as error:
            record.reply.record_error(error)
        record.deadline = None
        self._write_record(record)

    def _write_record(self, record: StepRecord) -> None:
        if os.getpid() != self.pid:  # the submission has forked
            os._exit(0)
        line = json.dumps(record, default=vars, ensure_ascii=False) + "\n"
        self.record_bytes += os.write(self.records_descriptor, line.encode(errors="replace"))


def _raise_timeout(timeout: float, *_: object) -> NoReturn:
    raise StepTimeoutError(describe_timeout(timeout))


def serve_request() -> NoReturn:
    SubmissionWorker(pickle.load(sys.stdin.buffer)).run_steps()
    os._exit(0)  # without waiting for the submission's threads and exit handlers
