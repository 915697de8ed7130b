"""No worker or submission outlives `grade` or `check`, for any cause of termination."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from grading_helpers import SINGLE_PROBE, read_column, write_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
HANGING_SCRIPT = "setsid sleep 60 >&- 2>&- & timeout 60 sh -c 'touch started.$$; exec sleep 60'"
CHECK_ARGUMENTS = ["check", "--", "sh", "class/a"]
PARALLEL_ARGUMENTS = ["grade", "class", "--jobs", "2", "--", "sh", "{}"]
BUILD_ARGUMENTS = ["grade", "class", "--jobs", "1", "--build", "sh {}", "--", "{}"]
EXHAUSTIVE_MARK = pytest.mark.exhaustive


def wait_until(condition):
    deadline = time.monotonic() + 50
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def list_processes_in(directory):
    """Return the live processes, other than this one, with `directory` as working directory."""
    links = Path("/proc").glob("[0-9]*/cwd")
    pids = {int(link.parent.name) for link in links if os.path.realpath(link) == str(directory)}
    return pids - {os.getpid()}


@contextmanager
def start_command(directory, arguments, program_count):
    """Yield the process once `program_count` submissions are running. Kill it on exit."""
    write_files(dict.fromkeys("abc", HANGING_SCRIPT), directory / "class")
    (directory / "temporary").mkdir()
    flags = [*SINGLE_PROBE, "--timeout", "60"]
    with subprocess.Popen(
        [sys.executable, "-m", "neurosim", arguments[0], *flags, *arguments[1:]],
        cwd=directory,
        env=os.environ | {"TMPDIR": str(directory / "temporary")},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            wait_until(lambda: len(list(directory.glob("started.*"))) == program_count)
            assert len(list_processes_in(directory)) > 3 * program_count
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("arguments", "program_count", "send_signal"),
    [
        pytest.param(CHECK_ARGUMENTS, 1, os.killpg, id="check-killpg"),
        pytest.param(PARALLEL_ARGUMENTS, 2, os.kill, id="workers-kill"),
        pytest.param(CHECK_ARGUMENTS, 1, os.kill, id="check-kill", marks=EXHAUSTIVE_MARK),
        pytest.param(PARALLEL_ARGUMENTS, 2, os.killpg, id="workers-killpg", marks=EXHAUSTIVE_MARK),
        pytest.param(BUILD_ARGUMENTS, 1, os.killpg, id="build-killpg", marks=EXHAUSTIVE_MARK),
    ],
)
def test_sigkill_terminates_all_descendants(tmp_path, arguments, program_count, send_signal):
    with start_command(tmp_path, arguments, program_count) as process:
        send_signal(process.pid, signal.SIGKILL)
    wait_until(lambda: not list_processes_in(tmp_path))
    assert len(list(tmp_path.glob("started.*"))) == program_count


@pytest.mark.parametrize(
    ("signal_number", "job_count"),
    [
        (signal.SIGINT, 2),
        (signal.SIGTERM, 1),
        pytest.param(signal.SIGTERM, 2, marks=EXHAUSTIVE_MARK),
    ],
)
def test_interrupt_terminates_submissions_and_removes_temporary_copies(
    tmp_path, signal_number, job_count
):
    arguments = ["grade", "class", "--jobs", str(job_count), "--build", "sh {}", "--", "{}"]
    with start_command(tmp_path, arguments, job_count) as process:
        os.killpg(process.pid, signal_number)
        stderr = process.communicate(timeout=50)[1]
    assert "0 of 3 are graded" in stderr
    assert (process.returncode, "Traceback" in stderr) == (130, False)
    wait_until(lambda: not list_processes_in(tmp_path))
    assert list((tmp_path / "temporary").iterdir()) == []


def test_sigkill_during_build_terminates_descendants_and_clears_stale_score(cli, tmp_path):
    write_files({"class/a": "echo skip"})
    cli("grade", "class", *SINGLE_PROBE, "--", "sh", "{}")
    earlier_processes = list_processes_in(tmp_path)
    with start_command(tmp_path, BUILD_ARGUMENTS, 1) as process:
        process.kill()
    # This process's idle supervisors may have been started in the same directory.
    wait_until(lambda: list_processes_in(tmp_path) <= earlier_processes)
    assert (read_column("result"), read_column("score")) == ({"a": "stale"}, {"a": ""})
