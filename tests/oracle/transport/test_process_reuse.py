"""Persistent programs, and probes in parallel."""

import sys
from pathlib import Path

import pytest
from oracle_helpers import PROGRAM_DIRECTORY, compile_c

from neurosim.oracle import check

# A program that logs each start, and replies once it has parsed a complete request.
PERSISTENT_PROGRAM = """
import os, sys
sys.path.append({directory!r})
import loop_net
print(os.getpid(), file=open("starts", "a"), flush=True)
text, answer_count = "", 0
def compute_stale_reply(text):
    import student_net
    return student_net.compute_reply(text, "stale-net")
for line in sys.stdin:
    text += line
    try:
        reply = loop_net.compute_reply(text)
    except (StopIteration, RuntimeError):
        continue
    answer_count += 1
    {statement}
    text = ""
    print(reply + "end", flush=True)
    if answer_count == {max_answers}:
        break
"""


def check_persistent_program(directory, statement="pass", max_answers=None):
    """Return the report and the ids of the processes that it started."""
    script = PERSISTENT_PROGRAM.format(
        directory=str(PROGRAM_DIRECTORY), statement=statement, max_answers=max_answers
    )
    command = [sys.executable, "-c", script]
    report = check(command, cwd=directory, persistent=True, layers="2-3")
    return report, (directory / "starts").read_text().split()


def test_persistent_process_serves_all_probes_and_is_terminated(tmp_path):
    report, [pid] = check_persistent_program(tmp_path)
    assert report and not Path("/proc", pid).exists()


def test_program_is_restarted_if_it_exits_after_end(tmp_path):
    report, pids = check_persistent_program(tmp_path, max_answers=4)
    assert report and (len(report.outcomes), len(pids)) == (10, 3)


def test_state_that_persists_between_probes_is_reported(tmp_path):
    report, _ = check_persistent_program(
        tmp_path, "reply = reply if answer_count == 1 else compute_stale_reply(text)"
    )
    assert report.verdict == "fail" and "must reset" in report.clues[-1]


def test_persistent_program_reading_to_eof_times_out_with_hint():
    report = check(["sh", "-c", "cat > /dev/null"], persistent=True, timeout=0.2)
    assert report.timed_out and "the line `end`" in report.error


@pytest.mark.parametrize(("jobs", "has_overlap"), [(1, False), (3, True)])
def test_programs_sharing_a_file_are_rerun_serially(tmp_path, jobs, has_overlap):
    program = compile_c(PROGRAM_DIRECTORY / "backprop.c", tmp_path / "net")
    script = f"mkdir lock || {{ touch overlap; exit 1; }}; sleep 0.05; {program}; rmdir lock"
    assert check(["sh", "-c", script], cwd=tmp_path, jobs=jobs, layers="2-3")
    assert (tmp_path / "overlap").exists() == has_overlap
