"""`grade` awards partial credit, isolates crashes, escapes names and overwrites no input."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from grading_helpers import PROGRAMS, SINGLE_PROBE, read_column, write_files

from neurosim.teaching.grading.grader import GradingRun
from neurosim.teaching.grading.submission import GradingConfig

UNSAFE_NAME = "=cmd; touch injected $(touch injected).sh"


def read_cells(name, *columns):
    return tuple(read_column(column)[name] for column in columns)


def test_workers_write_one_row_per_submission(cli, program, monkeypatch):
    scripts = {
        "correct": f"{program}",
        "crash": "echo failure details >&2; exit 3",
        "endless-output": "yes",
        ".DS_Store": "",
    }
    write_files(scripts, "class")
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("a worker was forked"))
    cli("grade", "class", *SINGLE_PROBE, "--jobs", 2, "--", "sh", "{}")
    assert {name: read_cells(name, "result", "score") for name in read_column("result")} == {
        "correct": ("pass", "1"),
        "crash": ("crash", "0"),
        "endless-output": ("crash", "0"),
    }
    assert "failure details" in Path("grades/feedback/crash/feedback.txt").read_text("utf-8")


def test_worker_feedback_formats_options_as_flags(cli):
    write_files({"a": "echo skip", "b": "echo skip"}, "class")
    cli("grade", "class", *SINGLE_PROBE, "--jobs", 2, "--", "sh", "{}")
    assert "--hidden, --output" in Path("grades/feedback/a/feedback.txt").read_text("utf-8")


def test_fault_fails_only_affected_part_and_file_name_is_not_executed(cli, program):
    scripts = {
        UNSAFE_NAME: f"{program} --updated-weights",
        "wrong-momentum": f"{program} --one-step-momentum",
    }
    write_files(scripts, "class")
    flags = ("--with", "momentum", "--jobs", 1, "--json")
    output = cli("grade", "class", *flags, "--", "sh", "-c", "sh {}")
    assert output.json["faults"] == {"one-step-momentum": 1, "updated-weights": 1}
    assert read_cells("wrong-momentum", "result", "score", "momentum") == ("wrong", "0.75", "0")
    cells = read_cells(f"'{UNSAFE_NAME}", "result", "score", "hidden layers")
    assert cells == ("wrong", "0.75", "0")
    assert not Path("injected").exists()

    probe = Path("grades/feedback", UNSAFE_NAME, "probe.txt").read_bytes()
    faulty_reply = subprocess.check_output([program, "--updated-weights"], input=probe)
    assert faulty_reply != subprocess.check_output([program], input=probe)


def test_build_start_error_includes_unmodified_path(cli):
    write_files({"class/a/init": "not executable"})
    cli("grade", "class", *SINGLE_PROBE, "--build", "{}/init", "--", "{}/net")
    assert read_cells("a", "result") == ("no build",)
    assert "/a/init could not be started" in read_column("error")["a"]


def test_hanging_submission_times_out(cli):
    write_files({"class/a": "sleep 60"})
    cli("grade", "class", *SINGLE_PROBE, "--timeout", 0.1, "--", "sh", "{}")
    assert read_cells("a", "result", "score") == ("timeout", "0")


def test_crash_in_one_feature_fails_only_that_part(cli, program):
    has_no_momentum = 'echo "$p" | sed -n 4p | grep -q " 0.0 0.0"'
    write_files({"class/a": f'p=$(cat); {has_no_momentum} && echo "$p" | {program}'})
    cli("grade", "class", "--with", "momentum,batch", "--", "sh", "{}")
    assert read_cells("a", "result", "momentum", "score") == ("crash", "0", "0.8")


def test_skipped_probes_score_zero(cli, program):
    script = f'p=$(cat); echo "$p" | grep -qx "1 1.0" && echo skip || echo "$p" | {program}'
    write_files({"class/a": script})
    cli("grade", "class", "--hidden", "logistic,tanh", "--", "sh", "{}")
    assert read_cells("a", "result", "score") == ("inconclusive", "0")


def test_interrupted_run_preserves_completed_grades_and_resumes(program):
    write_files({name: f"echo {name} >> runs; {program}" for name in "abc"}, "class")
    config = GradingConfig(["sh", "{}"], options={"scenario": "xor"})
    run = GradingRun(config, sorted(Path("class").iterdir()), Path("grades"))

    def interrupt_after_first_grade():
        grades = run.grade_submissions(job_count=1)
        next(grades)
        grades.close()

    interrupt_after_first_grade()
    assert list(read_column("result")) == ["a"]

    Path("runs").unlink()
    list(run.grade_submissions(job_count=1))
    assert list(read_column("result")) == ["a", "b", "c"]
    assert set(Path("runs").read_text().split()) == {"b", "c"}

    write_files({"class/a": f"{program} --uphill"})
    interrupt_after_first_grade()
    assert read_column("result") == {"a": "stale", "b": "pass", "c": "pass"}
    list(run.grade_submissions(job_count=1))
    assert read_column("faults")["a"] == "uphill"


@pytest.mark.usefixtures("program")  # skips the test without a compiler
@pytest.mark.parametrize(
    ("source", "expected_score"),
    [((PROGRAMS / "backprop.c").read_text(), 30), ("?", 0)],
    ids=["correct", "syntax error"],
)
def test_gradescope_results_sum_to_the_score(cli, source, expected_score):
    write_files({"net.c": source, "probe_io.h": (PROGRAMS / "probe_io.h").read_text()}, "class")
    flags = ("--build", "cc {}/net.c -o {}/net -lm", "--gradescope", "results.json", "--points", 30)
    assert cli("grade", "class", *SINGLE_PROBE, *flags, "--", "{}/net").status == 0
    results = json.loads(Path("results.json").read_text())
    assert results["score"] == sum(test["score"] for test in results["tests"]) == expected_score
    assert sum(test["max_score"] for test in results["tests"]) == 30
    assert results["output"].startswith("PASS" if expected_score else "NO BUILD")
    assert not Path("class/net").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "./prog"], "command: must contain {}"),
        (["--build", "no-such-compiler {}", "--", "{}"], "is not an executable"),
        (
            [*SINGLE_PROBE, "--out", "class", "--", "sh", "{}"],
            "output directory class contains a submission",
        ),
        ([*SINGLE_PROBE, "--out", "term", "--", "sh", "{}"], "of unknown origin"),
        ([*SINGLE_PROBE, "--gradescope", "class/a", "--", "sh", "{}"], "is an input"),
        (["--with", "momentun", "--", "sh", "{}"], "did you mean"),
    ],
)
def test_invalid_command_or_output_path_is_rejected(cli, arguments, message):
    write_files({"class/a": "true", "term/grades.csv": "other grades"})
    output = cli("grade", "class", *arguments)
    assert output.status == 2
    assert message in output.err
