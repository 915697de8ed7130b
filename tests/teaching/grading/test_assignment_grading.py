"""`grade --assignment`, and `--user`."""

import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from function_faults import FAULTS, SOLUTION, inject_faults
from grading_helpers import SINGLE_PROBE, read_column, write_files

ASSIGNMENT_FLAGS = ("--assignment", "functions", "--jobs", 1)
AXIS_FAULT, SUMMED_LOSS = FAULTS[0], FAULTS[11]


def test_credit_is_computed_per_part_and_result(cli):
    submissions = {"a.py": SOLUTION, "b.py": inject_faults(AXIS_FAULT, SUMMED_LOSS), "c.py": "def"}
    write_files(submissions, "class")
    summary = cli("grade", "class", *ASSIGNMENT_FLAGS, "--feedback", "location", "--json").json
    assert read_column("result") == {"a.py": "pass", "b.py": "wrong", "c.py": "crash"}
    assert read_column("affine") == {"a.py": "1", "b.py": "0.75", "c.py": "0"}
    assert [row["score"] for row in summary["submissions"]] == [1, round(29 / 32, 4), 0]
    assert summary["faults"] == {"wrong-axis": 1}
    feedback = Path("grades/feedback/b.py/feedback.txt").read_text()
    assert "loss is" in feedback
    assert not any("axis" in path.read_text() for path in Path("grades/feedback/b.py").iterdir())


def test_changed_assignment_triggers_regrade(cli):
    source = (
        "import neurosim\nhw = neurosim.Assignment()\n"
        "hw.part('{}')(lambda student, case: [('output', student.f(case.inputs))])"
    )
    write_files({"hw.py": source.format("linear"), "a.py": "f = lambda x: x"}, "class")
    arguments = "grade", "class", "--assignment", "class/hw.py"
    cli(*arguments)
    assert read_column("result") == {"a.py": "pass"}
    write_files({"hw.py": source.format("relu")}, "class")
    cli(*arguments)
    assert read_column("result") == {"a.py": "wrong"}


def test_gradescope_output_lists_points_per_part(cli):
    write_files({"layers.py": inject_faults(AXIS_FAULT)}, "submission")
    cli("grade", "submission", *ASSIGNMENT_FLAGS, "--gradescope", "results.json")
    results = json.loads(Path("results.json").read_text())
    assert results["score"] == 31 == sum(test["score"] for test in results["tests"])
    assert results["tests"][0] == {"name": "affine", "score": 3, "max_score": 4, "status": "failed"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*ASSIGNMENT_FLAGS, "--", "sh", "{}"], "omit COMMAND"),
        (["--feedback", "location", "--", "sh", "{}"], "applies only to --assignment"),
        (["--assignment", "function"], "did you mean 'functions'"),
        ([*ASSIGNMENT_FLAGS, "--user", "no-such-user"], "not in the password database"),
    ],
)
def test_invalid_flags_are_rejected(cli, arguments, message):
    write_files({"a.py": ""}, "class")
    result = cli("grade", "class", *arguments)
    assert result.status == 2 and message in result.err


@pytest.mark.skipif(os.geteuid() or not shutil.which("setpriv"), reason="requires root and setpriv")
def test_submission_runs_as_user_without_write_access_to_results(cli, monkeypatch):
    with TemporaryDirectory() as name:  # pytest's directories are private
        Path(name).chmod(0o755)
        monkeypatch.chdir(name)
        write_files({"net.sh": "id -un >&2; touch forged; exit 1"}, "submission")
        arguments = "grade", "submission", *SINGLE_PROBE, "--user", "nobody", "--gradescope"
        command = "--build", "touch {}/built", "--", "sh", "{}/net.sh"
        cli(*arguments, "results.json", *command)
        output = json.loads(Path("results.json").read_text())["output"]
        assert "nobody" in output and "Permission denied" in output
        Path("results.json").chmod(0o666)
        assert "nobody has write access" in cli(*arguments, "results.json", *command).err
