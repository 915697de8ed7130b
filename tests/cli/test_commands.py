import os
import subprocess
import sys
from pathlib import Path

import pytest

from neurosim.cli.app import COMMANDS

NEUROSIM_COMMAND = [sys.executable, "-m", "neurosim"]
DIVERGING_ARGUMENTS = ("hagan", "--set", "training.rate=50", "--set", "training.epochs=999")


@pytest.mark.parametrize("command", [name for group in COMMANDS.values() for name in group])
def test_command_help_contains_example(cli, command):
    result = cli(command, "--help")
    assert result.status == 0
    assert "Example" in result.out


def test_new_writes_runnable_file_and_does_not_overwrite(cli):
    assert cli("new", "mine.toml").status == 0
    assert cli("run", "mine.toml").status == 0
    assert cli("new", "mine.toml", "--like", "mazur").status == 2
    assert "My network" in Path("mine.toml").read_text("utf-8")


def test_list_and_show_describe_the_bundled_scenarios(cli):
    assert "mazur" in [entry["name"] for entry in cli("list", "--json").json]
    assert cli("show", "mazur", "--json").json["network"]["weights"]["o2"]["h2"] == 0.55
    assert "i1 0.15" in cli("show", "mazur").out
    assert "did you mean 'mazur'" in cli("show", "mazr").err


def test_run_json_describes_the_trained_network(cli):
    report = cli("run", "mazur", "--json").json
    assert (report["epochs"], report["updates"], report["stopped"]) == (10000, 10000, "epochs")
    assert report["error"] == pytest.approx(3.510187782978859e-05, rel=1e-9)
    assert report["accuracy"] is None
    assert report["expectations"] == {"passed": 22, "failed": 0}


def test_invalid_scenario_does_not_stop_remaining_runs(cli):
    result = cli("run", "hagan", "missing.toml", "softmax")
    assert (result.status, result.out.count("✓")) == (2, 2)


def test_run_report_marks_errata_of_the_source(cli):
    assert "0.291027774 [1]" in cli("run", "mazur").out


def test_run_reports_that_xor_is_not_linearly_separable(cli):
    assert "not linearly separable" in cli("run", "perceptron-xor").out


def test_diverged_run_exits_1_with_strict_json_and_writes_no_model(cli):
    result = cli("run", *DIVERGING_ARGUMENTS, "--json", "--save", "model.toml")
    assert (result.status, result.json["stopped"]) == (1, "diverged")
    assert "Infinity" not in result.out and "NaN" not in result.out
    assert result.json["divergence"]["quantity"] in result.err
    assert not Path("model.toml").exists()
    assert (
        cli("trace", *DIVERGING_ARGUMENTS, "--updates", 999, "--only", "E").err
        == result.err.split("; nothing")[0] + "\n"
    )


def test_neuron_names_are_not_interpreted_as_markup(cli):
    layers = 'network.layers=[["[bold]a", ":smile:"], 2, ["[/x]"]]'
    for command in ("show", "trace"):
        result = cli(command, "xor", "--set", layers, "--set", "expect=[]").out
        assert all(name in result for name in ("[bold]a", ":smile:", "[/x]"))


def test_symbols_are_transliterated_on_ascii_stdout():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    process = subprocess.run(
        [*NEUROSIM_COMMAND, "trace", "mazur"], capture_output=True, env=environment
    )
    assert b"dW(h1,o1) = sigma*o(h1)*delta(o1)" in process.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run xor --set rate=1", "xor: rate: belongs in [training], as training.rate"),
        ("run xor --set data.test={inputs=[],targets=[1]}", "data.test.inputs: is empty"),
        ("run xor perceptron-and --engine fast", "perceptron-and: engine:"),
        ('run xor --set network.frozen=["y1"]', "no edge leaves the output y1"),
        ('run xor --set expect=[{E={printed=">0",within=1}}]', "no effect on a bound"),
        ("trace mazur --only theta(h1)", "no step assigns theta(h1)"),
        ("trace perceptron-and --table --only net", "are mutually exclusive"),
    ],
)
def test_invalid_arguments_report_location_and_cause(cli, line, message):
    result = cli(*line.split())
    assert result.status == 2
    assert message in result.err


def test_set_accepts_list_of_unquoted_strings(cli):
    document = cli("show", "xor", "--json", "--set", "network.activation=[tanh, logistic]").json
    assert document["network"]["activation"] == ["tanh", "logistic"]


def test_new_rejects_binary_template(cli, tmp_path):
    (tmp_path / "picture.png").write_bytes(b"\x89PNG")
    assert "is not UTF-8" in cli("new", "--like", "picture.png").err
