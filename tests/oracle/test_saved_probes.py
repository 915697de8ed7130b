"""`check --save` and `vectors --out` replace only generated files, and never an input."""

import json
from pathlib import Path

import pytest
import student_net

FAULTY_COMMAND = ("--", "echo", "no reply")
SCENARIO = """format = 1
[network]
layers = [2, 2, 1]
activation = "logistic"
[data]
file = "01-scenario.txt"
[training]
rate = 0.5
"""


def test_save_replaces_an_earlier_saved_probe(cli):
    cli("check", "--save", "probe.toml", *FAULTY_COMMAND)
    original = Path("probe.toml").read_text()
    assert cli("check", "--seed", "2", "--save", "probe.toml", *FAULTY_COMMAND).status == 1
    assert Path("probe.toml").read_text() != original


@pytest.mark.parametrize("origin", ["typed", "model", "edited probe"])
def test_save_requires_force_unless_file_is_unedited_probe(cli, origin):
    path = Path("file.toml")
    if origin == "model":
        cli("run", "mazur", "--save", path)
    else:
        if origin == "edited probe":
            cli("check", "--scenario", "xor", "--save", path, *FAULTY_COMMAND)
        with path.open("a") as file:
            file.write("# notes\n")
    content = path.read_text()
    result = cli("check", "--scenario", "xor", "--save", path, *FAULTY_COMMAND)
    assert (result.status, path.read_text()) == (2, content) and "--force" in result.err
    assert cli("check", "--scenario", "xor", "--save", path, "--force", *FAULTY_COMMAND).status == 1
    assert path.read_text() != content


@pytest.mark.parametrize(
    "arguments",
    [
        ("check", "--save", "net.py", "--force", "--", "sh", "-c", "python net.py"),
        ("check", "--scenario", "s.toml", "--save", "s.toml", "--force", *FAULTY_COMMAND),
        ("check", "--scenario", "s.toml", "--save", "01-scenario.txt", "--force", *FAULTY_COMMAND),
        ("vectors", "s.toml", "--out", ".", "--force"),
    ],
)
def test_force_never_replaces_an_input(cli, arguments):
    inputs = {"net.py": "pass", "s.toml": SCENARIO, "01-scenario.txt": "a,b,y\n0,1,1\n1,1,0\n"}
    for name, content in inputs.items():
        Path(name).write_text(content)
    assert "is an input" in cli(*arguments).err
    assert {name: Path(name).read_text() for name in inputs} == inputs


@pytest.mark.parametrize("name", ["vectors.h", "01-scenario.txt"])
def test_vectors_require_force_to_overwrite_edited_or_unrelated_file(cli, name):
    cli("vectors", "--layers", "1-1", "--out", "board")
    Path("board", name).write_text("notes")
    assert "--force" in cli("vectors", "mazur", "--out", "board").err
    assert Path("board", name).read_text() == "notes"
    assert cli("vectors", "mazur", "--out", "board", "--force").status == 0
    assert Path("board", name).read_text() != "notes"


def test_logs_without_stress_probes_or_checksums_are_checked(cli):
    cli("vectors", "--out", "board")
    options = json.loads(Path("board/options.json").read_text())
    del options["checksums"]
    Path("board/options.json").write_text(json.dumps(options))
    for name in ("10-large-steps.txt", "11-wide.txt"):
        Path("board", name).unlink()
    for probe in Path("board").glob("*.txt"):
        probe.with_suffix(".log").write_text(student_net.compute_reply(probe.read_text()))
    report = cli("check", "--replies", "board", "--json").json
    assert report["verdict"] == "pass" and {"wide", "large-steps"} <= set(report["untested"])
