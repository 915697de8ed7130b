"""Overwrite protection for the files that output flags specify."""

import io
import math
import os
from pathlib import Path

import pytest

import neurosim

RELEASED_MODEL = Path(__file__).parents[1] / "scenario" / "format1" / "jordan.toml"
TABLE = "x,label\n" + "1,a\n2,b\n" * 10
SWEEP = "sweep xor --set training.epochs=2 --jobs 1"
OUTPUT_COMMANDS = [
    "run hagan --save output.toml",
    "train bundled:iris.csv --epochs 1 --hidden 2 --save output.toml",
    f"{SWEEP} --save output.toml",
    f"{SWEEP} --out output.csv",
    pytest.param(
        f"{SWEEP} --vary training.rate=1,2 --folds 2 --out output.csv", marks=pytest.mark.exhaustive
    ),
    f"{SWEEP} --out output.json",
    "run hagan --plot output.svg",
    "show xor --picture output.svg",
    "show xor --picture output.png",
    pytest.param("show xor --picture output.pdf", marks=pytest.mark.exhaustive),
    "show xor --graphml output.graphml",
    "predict iris bundled:iris.csv --set training.epochs=1 --out output.csv",
]


@pytest.mark.parametrize("line", OUTPUT_COMMANDS)
def test_overwrite_requires_force_unless_file_is_generated(cli, line):
    path = Path(line.split()[-1])
    path.write_text(TABLE)
    result = cli(*line.split())
    assert (result.status, result.out, path.read_text()) == (2, "", TABLE)
    assert "--force" in result.err
    assert cli(*line.split(), "--force").status == 0
    assert path.read_bytes() != TABLE.encode()
    assert cli(*line.split()).status == 0


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("logo.svg", b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"></svg>'),
        ("thesis.pdf", b"%PDF-1.5\n%\xd0\xd4\xc5\xd8\n"),
        ("photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
    ],
)
def test_picture_flag_does_not_overwrite_third_party_image(cli, name, content):
    Path(name).write_bytes(content)
    assert cli("show", "xor", "--picture", name).status == 2
    assert Path(name).read_bytes() == content


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text + '\n[[expect]]\nerror = "<9"\n',
        lambda text: text + "# my best model\n",
        lambda text: text.replace("rate = 0.1", "rate = 0.2"),
    ],
    ids=["expectation", "comment", "value"],
)
def test_save_does_not_overwrite_edited_model(cli, edit):
    cli("run", "hagan", "--save", "model.toml")
    edited_text = edit(Path("model.toml").read_text("utf-8"))
    Path("model.toml").write_text(edited_text, "utf-8")
    for source in ("xor", "model.toml"):
        assert cli("run", source, "--save", "model.toml").status == 2
    assert Path("model.toml").read_text("utf-8") == edited_text


def test_bom_and_crlf_do_not_invalidate_checksum(cli):
    cli("run", "hagan", "--save", "model.toml")
    path = Path("model.toml")
    path.write_text(path.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert cli("run", path, "--save", path).status == 0


@pytest.mark.parametrize(
    ("addition", "status"), [("", 0), ("# note\n", 2), ('[[expect]]\nerror = "<9"\n', 2)]
)
def test_model_without_checksum_is_replaced_unless_annotated(cli, addition, status):
    Path("model.toml").write_text(RELEASED_MODEL.read_text("utf-8") + addition, "utf-8")
    assert cli("run", "hagan", "--save", "model.toml").status == status


def test_save_does_not_overwrite_output_of_new_or_exercise(cli):
    cli("run", "hagan", "--save", "model.toml")
    cli("new", "starter.toml")
    cli("new", "copy.toml", "--like", "model.toml")
    cli("exercise", "mazur", "--out", "week1")
    for path in (Path("starter.toml"), Path("copy.toml"), next(Path("week1").glob("*/*.toml"))):
        content = path.read_bytes()
        assert cli("run", "hagan", "--save", path).status == 2
        assert path.read_bytes() == content


@pytest.mark.parametrize(
    "line",
    [
        "run mine.toml --save mine.toml",
        "run model.toml --save table.csv",
        "train table.csv --save link.csv",
        "train table.csv --test-file test.csv --save test.csv",
        "sweep model.toml --save model.toml",
        "sweep table.csv --out table.csv",
        "sweep model.toml --vary data.file=table.csv,test.csv --out test.csv",
        "show model.toml --graphml table.csv",
    ],
)
def test_force_does_not_overwrite_input_file(cli, line):
    Path("table.csv").write_text(TABLE)
    Path("test.csv").write_text(TABLE)
    Path("link.csv").hardlink_to("table.csv")
    cli("new", "mine.toml")
    cli("train", "table.csv", "--epochs", 1, "--hidden", 0, "--save", "model.toml")
    contents = {path: path.read_bytes() for path in Path().iterdir()}
    assert "this is an input" in cli(*line.split(), "--force").err
    assert {path: path.read_bytes() for path in Path().iterdir()} == contents


def test_save_replaces_an_empty_file(cli):
    Path("model.toml").touch()
    assert cli("run", "hagan", "--save", "model.toml").status == 0


def test_force_does_not_overwrite_read_only_model(cli):
    cli("run", "hagan", "--save", "model.toml")
    Path("model.toml").chmod(0o444)
    if os.access("model.toml", os.W_OK):
        pytest.skip("this user can write to any file")
    assert "read-only" in cli("run", "xor", "--save", "model.toml", "--force").err


@pytest.mark.parametrize("command", ["save {}", "plot error {}"])
@pytest.mark.parametrize(
    "arguments",
    [
        "notes.svg",
        "--force notes.svg",
        pytest.param('"notes.svg" --force', marks=pytest.mark.exhaustive),
    ],
)
def test_debugger_replaces_an_unrelated_file_only_with_force(cli, monkeypatch, command, arguments):
    Path("notes.svg").write_text(TABLE)
    monkeypatch.setattr("sys.stdin", io.StringIO(f"epoch\n{command.format(arguments)}\n"))
    result = cli("debug", "xor")
    is_kept = Path("notes.svg").read_text("utf-8") == TABLE
    assert is_kept == ("--force" not in arguments) == ("--force" in result.err)


def test_python_save_replaces_an_unrelated_file_only_with_force(tmp_path):
    scenario, path = neurosim.load("mazur"), tmp_path / "table.csv"
    path.write_text(TABLE)
    with pytest.raises(neurosim.InputError, match="force=True"):
        neurosim.save(scenario, scenario.network, path)
    assert path.read_text() == TABLE
    neurosim.save(scenario, scenario.network, path, force=True)
    neurosim.save(scenario, scenario.network, path)
    assert neurosim.load(path).network.weight("h1", "o1") == 0.4


@pytest.mark.parametrize(
    ("name", "value"),
    [("scenario", "xor"), ("network", None), ("path", 3), ("path", "a\0b"), ("force", "no")],
)
def test_python_save_rejects_invalid_arguments(tmp_path, name, value):
    scenario = neurosim.load("xor")
    arguments = {"scenario": scenario, "network": scenario.network, "path": tmp_path / "model.toml"}
    with pytest.raises(neurosim.InputError, match=name):
        neurosim.save(**arguments | {name: value})


def test_python_save_rejects_non_finite_or_mismatched_network(tmp_path):
    scenario = neurosim.load("xor")
    diverged_network = scenario.network.copy()
    next(iter(diverged_network.iterate_edges()))[2]["weight"] = math.nan
    for network in (diverged_network, neurosim.load("hagan").network):
        with pytest.raises(neurosim.InputError):
            neurosim.save(scenario, network, tmp_path / "model.toml")
    assert not list(tmp_path.iterdir())
