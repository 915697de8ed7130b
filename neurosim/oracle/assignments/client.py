"""Runs a submission's process, and restarts the process after each fatal step."""

import pickle
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

from pydantic import TypeAdapter, ValidationError

from neurosim.oracle.assignments.plan import AssignmentPlan
from neurosim.oracle.assignments.users import RunAs
from neurosim.oracle.assignments.worker import (
    GRACE_SECONDS,
    MAX_RECORD_BYTES,
    StepRecord,
    WorkerRequest,
)
from neurosim.oracle.operations.binding import BindingReply
from neurosim.oracle.reporting import describe_timeout
from neurosim.oracle.transport import process
from neurosim.oracle.transport.protocol import ProgramError

WORKER_IMPORT = "from neurosim.oracle.assignments.worker import serve_request"
# Per-core BLAS threads' buffers and stacks would count toward the memory limit.
THREAD_LIMIT_PREFIX = ("env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1")
WORKER_IMPORT_COMMAND = (*THREAD_LIMIT_PREFIX, sys.executable, "-B", "-P", "-c", WORKER_IMPORT)
WORKER_COMMAND = (*WORKER_IMPORT_COMMAND[:-1], f"{WORKER_IMPORT}; serve_request()")
RECORD_ADAPTER = TypeAdapter(StepRecord)


class SubmissionRun:
    """`run_cases` fills `replies` for each case, and `failed_sources` for failing code."""

    def __init__(self, plan: AssignmentPlan, submission: Path, run_as: RunAs) -> None:
        self.plan, self.run_as = plan, run_as
        self.request = WorkerRequest(
            plan.source,
            plan.path,
            submission.absolute(),
            records_path=Path(),
            deadline=time.monotonic() + plan.time_limit,
            source_timeout=plan.timeout,
            part_timeouts={name: suite.options.timeout for name, suite in plan.suites.items()},
            cases=plan.collect_cases(),
        )
        self.replies: dict[tuple[str, int], BindingReply] = {}
        self.fatal_errors: dict[str, str] = {}  # by part
        self.failed_sources: dict[str, StepRecord] = {}

    def run_cases(self) -> None:
        request = self.request
        while request.cases:
            progress = len(request.cases), dict(request.retry_timeouts)
            records, failure = self._run_process()
            for record in records:
                self._process_record(record, failure)
            if time.monotonic() > request.deadline:
                cause = f"it exceeded the time limit of {self.plan.time_limit:g} s for all parts"
                self._fail_remaining_cases(BindingReply(error=cause, timed_out=True))
            elif progress == (len(request.cases), request.retry_timeouts):
                self._fail_remaining_cases(failure)

    def _fail_remaining_cases(self, failure: BindingReply) -> None:
        self.replies |= dict.fromkeys(self.request.cases, failure)
        self.request.cases.clear()

    def _process_record(self, record: StepRecord, failure: BindingReply) -> None:
        if record.deadline is not None:  # the process ended during this step
            timed_out = time.monotonic() > record.deadline
            error = describe_timeout(record.timeout) if timed_out else failure.error
            record.reply = replace(record.reply, error=error, timed_out=timed_out, is_fatal=True)
        if record.case_index is None:
            self._record_source_result(record)
        elif self.request.cases.pop((record.name, record.case_index), None):
            self._record_case_result(record.name, record.case_index, record.reply)

    def _run_process(self) -> tuple[list[StepRecord], BindingReply]:
        """Return the last record of each step, and the error for a step that did not end."""
        failure = BindingReply(error="its process exited", is_fatal=True)
        with NamedTemporaryFile(prefix="neurosim-") as file:
            self.run_as.grant_access(Path(file.name))
            request = pickle.dumps(replace(self.request, records_path=Path(file.name)))
            timeout = max(self.request.deadline - time.monotonic(), 0) + GRACE_SECONDS
            try:
                process.run_command(self.run_as.wrap_command(WORKER_COMMAND), request, timeout)
            except ProgramError as error:
                failure.error, failure.frames = error.cause, error.stderr.splitlines()[-3:]
            lines = file.read(MAX_RECORD_BYTES).splitlines()
        records = {}
        for line in lines:
            with suppress(ValidationError):  # the submission can write arbitrary data
                record = RECORD_ADAPTER.validate_json(line)
                records[record.name, record.case_index] = record
        return list(records.values()), failure

    def _record_source_result(self, record: StepRecord) -> None:
        """Store the error of `record`. If fatal, a restart skips or time-limits the source."""
        if record.reply.error:
            self.failed_sources.setdefault(record.name, record)
        if record.reply.is_fatal:
            is_interruptible = record.reply.timed_out and record.deadline is None
            timeout = min(GRACE_SECONDS, record.timeout) if is_interruptible else 0
            self.request.retry_timeouts[record.name] = timeout

    def _record_case_result(self, name: str, index: int, reply: BindingReply) -> None:
        """Store `reply`. If it is fatal, limit the part's other cases to as many results."""
        if len(reply.results) == self.request.max_yields.get(name) and not reply.error:
            reply.error = self.fatal_errors[name]
        self.replies[name, index] = reply
        if not reply.is_fatal:
            return
        self.fatal_errors[name] = reply.error
        self.request.max_yields[name] = len(reply.results)
        if not reply.results:
            for key in [key for key in self.request.cases if key[0] == name]:
                self.replies[key] = reply
                del self.request.cases[key]
