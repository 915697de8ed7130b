"""Runs a program, with limits on time and output, and kills its remaining descendants."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from neurosim.oracle.reporting import describe_timeout
from neurosim.oracle.transport.protocol import MAX_REPLY_BYTES, ProgramError

SUPERVISOR_SCRIPT = Path(__file__).with_name("supervisor.py")
PERSISTENT_ADVICE = (
    "; a persistent program must not read to the end of its input, and must print the line `end`"
    " and flush its output after each reply"
)

# Starting a supervisor takes longer than most probes, so they are reused. The key is the owner's
# process id, because a forked child must not share its parent's supervisors.
_idle_supervisors: defaultdict[int, list[subprocess.Popen[bytes]]] = defaultdict(list)


def run_command(
    command: Sequence[str], request: bytes, timeout: float, cwd: Path | None = None
) -> tuple[bytes, str]:
    """Return the standard output and the tail of the standard error, or raise ProgramError."""
    with closing(SupervisedCommand(command, cwd)) as supervised_command:
        supervised_command.send_request(request, timeout)
        return supervised_command.receive_output()


class SupervisedCommand:
    """Runs a command on one request at a time. If persistent, one process serves all."""

    def __init__(self, command: Sequence[str], cwd: Path | None, is_persistent: bool = False):
        self.command, self.cwd, self.is_persistent = command, cwd, is_persistent
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._timeout, self._is_busy = 0.0, False

    def send_request(self, request: bytes, timeout: float) -> None:
        """Pass `request` to the supervisor, and return without waiting for the program."""
        self._supervisor = self._supervisor or _acquire_supervisor()
        self._timeout, self._is_busy = timeout, True
        arguments = {
            "request": request,
            "timeout": timeout,
            "max_bytes": MAX_REPLY_BYTES,
            "is_persistent": self.is_persistent,
            "args": list(self.command),
            "cwd": str(Path(self.cwd or "").absolute()),
            "env": dict(os.environ),
        }
        assert self._supervisor.stdin
        with suppress(BrokenPipeError):  # `receive_output` reports the error
            pickle.dump(arguments, self._supervisor.stdin)
            self._supervisor.stdin.flush()

    def receive_output(self) -> tuple[bytes, str]:
        """Wait for the result of `send_request`, and return it as `run_command` does."""
        assert self._supervisor and self._supervisor.stdout
        try:
            result = pickle.load(self._supervisor.stdout)
        except EOFError, pickle.UnpicklingError:
            self.close()
            raise ProgramError("its supervisor process was killed") from None
        self._is_busy = False
        if isinstance(result, OSError):
            cause = _describe_start_error(self.command[0], result, self.cwd)
            raise ProgramError(cause, has_started=False)
        if isinstance(result, Exception):
            raise result
        status, stdout, stderr_tail = result
        stderr = stderr_tail.decode(errors="replace")
        if status not in (0, "end"):
            raise ProgramError(self._describe_status(status), stderr, status == "timeout")
        return stdout, stderr

    def close(self) -> None:
        """Kill the program if it is still running."""
        if self._supervisor and (self._is_busy or self.is_persistent):
            _stop_supervisor(self._supervisor)
        elif self._supervisor:
            _idle_supervisors[os.getpid()].append(self._supervisor)
        self._supervisor = None

    def _describe_status(self, status: int | str) -> str:
        if status == "timeout":
            advice = PERSISTENT_ADVICE if self.is_persistent else ""
            return describe_timeout(self._timeout) + advice
        if isinstance(status, str):
            return f"it printed more than {MAX_REPLY_BYTES // 10**6} MB, and was stopped"
        if status < 0:
            return f"it crashed: {signal.strsignal(-status) or 'killed'} (signal {-status})"
        return f"it ended with exit status {status}"


def _acquire_supervisor() -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        while (supervisor := _idle_supervisors[os.getpid()].pop()).poll() is not None:
            _stop_supervisor(supervisor)
        return supervisor
    # In a new session, the supervisor survives a signal to the caller's process group.
    return subprocess.Popen(
        [sys.executable, "-I", "-S", SUPERVISOR_SCRIPT],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )


def _stop_supervisor(supervisor: subprocess.Popen[bytes]) -> None:
    """Terminate `supervisor`, and wait until it has killed its program and exited."""
    with suppress(BrokenPipeError), supervisor:
        supervisor.terminate()


@atexit.register
def _stop_idle_supervisors() -> None:
    for supervisor in _idle_supervisors.pop(os.getpid(), []):
        _stop_supervisor(supervisor)


def _describe_start_error(program: str, error: OSError, cwd: Path | None) -> str:
    is_local_file = ((cwd or Path()) / program).is_file()
    if is_local_file and program.endswith((".py", ".js", ".c", ".cpp", ".java")):
        advice = f"prefix its interpreter, as in `python {program}`, or compile it"
    elif " " in program and not is_local_file:
        advice = "check its path, and do not quote the command together with its arguments"
    elif isinstance(error, FileNotFoundError):
        advice = f"write ./{program}" if is_local_file and "/" not in program else "check its path"
    else:
        advice = "check that it is an executable program"
    return f"{program} could not be started ({error.strerror}); {advice}"
