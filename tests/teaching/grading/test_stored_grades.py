"""A later run of `grade` preserves valid grades and invalidates stale grades."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from grading_helpers import PROGRAMS, SINGLE_PROBE, read_column, write_files

import neurosim
from neurosim.teaching.grading import submission


@pytest.fixture
def run_grade(cli, program):
    """Return a function that grades week1, whose correct `a` and `b` log starts in runs.log."""
    write_files({f"week1/{name}": f'echo {name} >> runs.log; {program} "$@"' for name in "ab"})

    def run_command(*flags, directory="week1", command=("sh", "{}"), probes=SINGLE_PROBE):
        Path("runs.log").write_text("")
        return cli("grade", directory, "--jobs", 1, *probes, *flags, "--", *command)

    return run_command


def read_tree(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def get_started_names():
    return set(Path("runs.log").read_text().split())


def test_different_source_directory_uses_separate_output_directory(run_grade, program):
    run_grade()
    week1_files = read_tree("grades")
    write_files({"week2/a": f"{program} --uphill", "late/week2/c": str(program)})
    assert "grades-week2" in run_grade(directory="week2").err
    assert run_grade("--json", directory="week2").json["out"] == "grades-week2"
    assert run_grade("--json", directory="late/week2").json["out"] == "grades-week2-2"
    assert read_column("result", "grades-week2/grades.csv") == {"a": "wrong"}
    output = run_grade("--out", "grades", directory="week2")
    assert (output.status, "week1" in output.err) == (2, True)
    assert read_tree("grades") == week1_files


def test_match_and_single_preserve_other_rows(run_grade, program):
    run_grade()
    write_files({"week1/a": f"{program} --uphill", "week1/c": str(program)})
    run_grade("--match", "a", command=("sh", "-e", "{}"))
    run_grade("--single", directory="week1/c")
    assert read_column("result") == {"a": "wrong", "b": "pass", "c": "pass"}


def test_row_of_removed_submission_is_preserved(run_grade):
    run_grade()
    Path("week1/b").unlink()
    run_grade()
    assert read_column("score") == {"a": "1", "b": "1"}
    assert read_column("note") == {"a": "", "b": "the submission was removed"}


def test_replaced_grades_and_manual_edits_are_backed_up(run_grade, program):
    run_grade()
    table = Path("grades/grades.csv")
    table.write_text(edited_table := table.read_text().replace("b,pass,1", "b,pass,0.9"))
    write_files({"week1/a": f"{program} --uphill"})
    run_grade()
    [backup] = Path("grades/history").iterdir()
    assert (backup / "grades.csv").read_text() == edited_table
    assert (backup / "feedback/a/feedback.txt").read_text().startswith("a: pass, 100%")


def test_unchanged_submissions_are_skipped_unless_regrade(run_grade, tmp_path, monkeypatch):
    write_files({"run.sh": 'sh "$1"'})
    command = ("sh", "run.sh", "{}")
    run_grade(command=command)
    write_files({"notes.txt": "unrelated"})
    run_grade(command=command)
    assert get_started_names() == set()
    moved_directory = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-moved"))
    monkeypatch.chdir(moved_directory)
    assert run_grade("--json", command=command).json["out"] == "grades"
    assert get_started_names() == set()
    run_grade("--regrade", command=command)
    assert get_started_names() == {"a", "b"}
    assert not Path("grades/history").exists()


PYTHON_HARNESS = "import os, sys, helper; os.execvp('sh', ['sh', sys.argv[1], helper.FLAG])"
HARNESSES = {  # the command, the file with FLAG in it, and any other files
    "named": pytest.param(
        ["sh", "run.sh", "{}"], {"run.sh": "sh $1 <FLAG>"}, marks=pytest.mark.exhaustive
    ),
    "inside an argument": pytest.param(
        ["sh", "-c", "sh run.sh {}"], {"run.sh": "sh $1 <FLAG>"}, marks=pytest.mark.exhaustive
    ),
    "name with spaces": (["sh", "-c", "sh 'my run.sh' {}"], {"my run.sh": "sh $1 <FLAG>"}),
    "sourced": (["sh", "run.sh", "{}"], {"lib.sh": "F=<FLAG>", "run.sh": ". ./lib.sh; sh $1 $F"}),
    "imported": (
        [sys.executable, "-BS", "run.py", "{}"],
        {"helper.py": "FLAG = '<FLAG>'", "run.py": PYTHON_HARNESS},
    ),
    "module": (
        [sys.executable, "-BS", "-m", "run", "{}"],
        {"helper.py": "FLAG = '<FLAG>'", "run.py": PYTHON_HARNESS},
    ),
    "computed name": (
        ["sh", "tools/run.sh", "{}"],
        {"tools/xy": "<FLAG>", "tools/run.sh": "sh $1 $(cat ${0%/*}/x?)"},
    ),
    "glob": (["sh", "-c", "sh {} $(cat *.conf)"], {"flags.conf": "<FLAG>"}),
}


@pytest.mark.parametrize(("command", "files"), HARNESSES.values(), ids=HARNESSES)
def test_changed_harness_invalidates_stored_grades(run_grade, command, files):
    def write_harness(flag):
        write_files({name: text.replace("<FLAG>", flag) for name, text in files.items()})

    write_harness("--one-step-momentum")  # no effect without momentum
    run_grade(command=command)
    assert read_column("result") == {"a": "pass", "b": "pass"}
    write_harness("--uphill")
    run_grade("--match", "a", command=command)
    assert (read_column("result"), get_started_names()) == ({"a": "wrong", "b": "stale"}, {"a"})
    assert read_column("score")["b"] == ""
    assert read_column("note")["b"].startswith("was pass with score 1 before ")


def test_next_run_grades_only_the_stale_rows_with_the_changed_harness(run_grade):
    command = ("sh", "run.sh", "{}")
    write_files({"run.sh": "sh $1"})
    run_grade(command=command)
    write_files({"run.sh": "sh $1 --uphill"})
    run_grade("--match", "a", command=command)
    assert read_column("result") == {"a": "wrong", "b": "stale"}
    run_grade(command=command)
    assert (read_column("faults"), get_started_names()) == ({"a": "uphill", "b": "uphill"}, {"b"})


@pytest.mark.parametrize(("flag", "header"), [("-Iinclude", "include/io.h"), ("-I.", "io.h")])
def test_changed_header_triggers_rebuild(run_grade, flag, header):
    source = (PROGRAMS / "backprop.c").read_text().replace("probe_io.h", "io.h")
    write_files({"c/a.c": source, header: (PROGRAMS / "probe_io.h").read_text()})
    flags = ("--build", f"cc {flag} {{}} -o {{}}.bin -lm")
    run_grade(*flags, directory="c", command=["{}.bin"])
    assert read_column("result") == {"a.c": "pass"}
    write_files({header: "#error"})
    run_grade(*flags, directory="c", command=["{}.bin"])
    assert read_column("result") == {"a.c": "no build"}


def test_changed_flags_mark_other_rows_stale_until_they_are_restored(run_grade):
    run_grade()
    run_grade("--match", "a", "--with", "momentum", probes=())
    assert read_column("momentum") == {"a": "1", "b": ""}
    run_grade("--match", "a")
    assert read_column("result") == {"a": "pass", "b": "pass"}


def test_changed_scenario_data_triggers_regrade(run_grade):
    scenario = """
        network = { layers = [2, 2, 1], activation = "logistic" }
        data = { file = "rows.csv" }
        training = { rate = 0.5 }
    """
    write_files({"task.toml": scenario, "rows.csv": "x,y,t\n0,1,yes\n1,0,no\n1,1,yes"})
    assert run_grade(probes=("--scenario", "task.toml")).status == 0
    assert read_column("result") == {"a": "pass", "b": "pass"}
    write_files({"rows.csv": "x,y,t\n0,1,no\n1,0,no\n1,1,yes"})
    run_grade(probes=("--scenario", "task.toml"))
    assert get_started_names() == {"a", "b"}


@pytest.mark.parametrize("is_changed", [True, pytest.param(False, marks=pytest.mark.exhaustive)])
def test_copied_package_triggers_regrade_only_if_source_changed(
    run_grade, tmp_path_factory, is_changed
):
    site = tmp_path_factory.mktemp("site")
    package = shutil.copytree(Path(neurosim.__file__).parent, site / "neurosim")
    with (package / "oracle/__init__.py").open("a") as file:
        file.write("CHANGED = True\n" * is_changed)
    run_grade(directory="week1/a")
    Path("runs.log").write_text("")
    script = f"import sys; sys.path.insert(0, {str(site)!r}); import neurosim.cli.app as app"
    arguments = ["grade", "week1/a", *SINGLE_PROBE, "--", "sh", "{}"]
    subprocess.run([sys.executable, "-c", f"{script}; app.main()", *arguments], check=True)
    assert get_started_names() == ({"a"} if is_changed else set())


def write_format_1_directory():
    """Write the output of neurosim 0.1.0 for `grade week1 -- sh {}`, without the feedback text."""
    digests = {
        "a": "38607945a567c6aec65c49fd1981b9ef71e7cc87a82f835eb99e6b5960e00ad2",
        "b": "8d9dc439fffcca146b570e266db452eca795ce7f3e5612c9a4da298339bcecad",
    }
    parts = {"output layer": False, "hidden layers": False, "biases": False}
    lines = ["submission,result,score,output layer,hidden layers,biases,faults,error"]
    for name, digest in digests.items():
        record = {"name": name, "result": "inconclusive", "parts": parts, "feedback": ""}
        record |= {"faults": [], "error": "", "probe": "", "fingerprint": digest}
        write_files({f"grades/feedback/{name}/grade.json": json.dumps(record)})
        write_files({f"week1/{name}": "echo skip"})
        lines.append(f"{name},inconclusive,0,0,0,0,,")
    write_files({"grades/grades.csv": "\n".join(lines)})


def test_format_1_directory_loads_all_rows(run_grade):
    write_format_1_directory()
    table = Path("grades/grades.csv").read_text()
    run_grade("--match", "a", probes=())
    assert read_column("note") == {
        "a": "",
        "b": "was inconclusive with score 0 before neurosim changed",
    }
    assert [path.read_text() for path in Path("grades/history").glob("*/*.csv")] == [table]


def test_format_1_directory_is_not_overwritten_by_different_source(run_grade):
    write_format_1_directory()
    week1_files = read_tree("grades")
    write_files({"week2/a": "echo skip"})
    assert run_grade("--json", directory="week2", probes=()).json["out"] == "grades-week2"
    assert read_tree("grades") == week1_files


def test_text_csv_and_json_reports_have_equal_scores(run_grade, program):
    run_grade()
    write_files({"week1/b": "changed", "week1/c": f"{program} --updated-weights"})
    summary = run_grade("--match", "c", "--json").json
    assert {row["name"]: row["score"] for row in summary["submissions"]} == {
        "a": 1,
        "b": None,
        "c": 0.6667,
    }
    assert read_column("score") == {"a": "1", "b": "", "c": "0.6667"}
    assert summary["mean_score"] == pytest.approx(5 / 6, abs=1e-4)
    assert summary["results"] == {"pass": 1, "stale": 1, "wrong": 1}
    assert "3 submissions, mean score 83%" in run_grade("--match", "c").out


def test_gradescope_replaces_only_earlier_results(run_grade):
    write_files({"run.sh": "sh $1 # input.json", "input.json": '{"score": 1}', "notes.txt": "mine"})
    options = {"directory": "week1/a", "command": ("sh", "run.sh", "{}")}
    assert [run_grade("--gradescope", "results.json", **options).status for _ in range(2)] == [0, 0]
    for target in ("run.sh", "input.json", "notes.txt", "grades/grades.csv"):
        content = Path(target).read_bytes()
        assert run_grade("--gradescope", target, **options).status == 2, target
        assert Path(target).read_bytes() == content


def test_inconclusive_verdict_scores_below_maximum(run_grade, monkeypatch):
    check = submission.check

    def return_inconclusive_report(*arguments, **options):
        return replace(check(*arguments, **options), verdict="inconclusive")

    monkeypatch.setattr(submission, "check", return_inconclusive_report)
    run_grade("--gradescope", "results.json", directory="week1/a")
    assert (read_column("result"), read_column("score")) == ({"a": "inconclusive"}, {"a": "0.75"})
    assert json.loads(Path("results.json").read_text())["score"] == 75
