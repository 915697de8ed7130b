import json
import math
import re
from pathlib import Path

import pytest

import neurosim
from neurosim.cli.console import stdout_console
from neurosim.core.activations.builtin import logistic

FUNCTIONS = {"logistic": logistic, "tanh": math.tanh, "exp": math.exp, "ln": math.log}
FUNCTIONS |= {"step": lambda x: x >= 0, "sgn": lambda x: (x > 0) - (x < 0)}
FUNCTIONS |= {"relu": lambda x: max(x, 0), "relu_": lambda x: x > 0}
FUNCTIONS |= {"sqrt": math.sqrt, "clip": lambda x: max(-1, min(x, 1))}
FUNCTIONS |= {"sin": math.sin, "sin_": math.cos}
TO_PYTHON_SYNTAX = str.maketrans(
    {"^": "**", "³": "**3"} | {"·": "*", "−": "-", "²": "**2", "′": "_"}
)
GRAPH_OPTIONS = """
    --set network.neurons={h1.aggregation='max',o1.aggregation='product'}
    --set network.parameters={w=0.2,w5=0.4} --set network.weights.o1.h1=w5
    --set network.weights.h1.i1=w --set network.weights.h2.i2=w
    --set training.loss=output --set training.rate=0 --set expect=[]
"""
BPTT_OPTIONS = "--set network.context.forced=false --set training.bptt=3 --set expect=[]"


def get_derivation_lines(output):
    return [line.strip() for line in output.out.splitlines() if line.startswith("  ")]


def test_trace_line_has_formula_substitution_and_result(cli):
    output = cli("trace", "mazur")
    assert get_derivation_lines(output)[0] == (
        "net(h1) = o(i1)·W(i1,h1) + o(i2)·W(i2,h1) + W(ũ,h1) = 0.05·0.15 + 0.1·0.2 + 0.35 = 0.3775"
    )
    assert re.findall(r"^(\d)\. ", output.out, re.MULTILINE) == ["2", "3", "4", "5"]


@pytest.mark.parametrize(
    "notation", ["graph", pytest.param("haykin", marks=pytest.mark.exhaustive), "nielsen"]
)
@pytest.mark.parametrize(
    "scenario",
    [
        pytest.param("linz", marks=pytest.mark.exhaustive),
        "hagan",
        "softmax",
        "pdp-xor",
        "sklearn-test-fit",
        "updated-weights",
        "cornell-perceptron",
        "goodfellow-xor --set training.rate=0.1 --set network.weights.y.h1=0.7",
        "pdp-xor --set training.delta_bar_delta={}",
        "mazur --set training.optimizer=adamw --set training.decay=0.1 --set training.loss=huber",
        "mazur --set training.optimizer=rmsprop --set training.dropout=0.3 --set training.loss=mae",
        "mazur --set training.optimizer=rprop --set network.activation=sin",
        f"mazur {GRAPH_OPTIONS}",
        f"jordan {BPTT_OPTIONS} --set training.loss=cross-entropy",
    ],
)
def test_substituted_formula_evaluates_to_result(cli, scenario, notation):
    output = cli("trace", *scenario.split(), "--updates", 2, "--digits", 17, "--notation", notation)
    derivations = [
        sides for line in get_derivation_lines(output) if len(sides := line.split(" = ")) == 4
    ]
    assert len(derivations) > 8
    for _, _, substituted_formula, result in derivations:
        assert eval(substituted_formula.translate(TO_PYTHON_SYNTAX), FUNCTIONS) == pytest.approx(
            float(result), abs=1e-14
        )


def test_json_trace_matches_event_stream_and_trained_weights(cli):
    output = cli("trace", "pdp-xor", "--set", "training.epochs=3", "--updates", 3, "--json")
    traced_events = [json.loads(line) for line in output.out.splitlines()]
    events = neurosim.load("pdp-xor", {"training.epochs": 3}).steps()
    assert [
        (each["update"], each["sample"], each["quantity"], each["value"]) for each in traced_events
    ] == [(event.update, event.sample, event.quantity, event.value) for event in events]
    trained_weights = cli("run", "pdp-xor", "--set", "training.epochs=3", "--json").json["weights"]
    assert (
        traced_events[-1] | {"sample": None, "value": trained_weights["out"]["bias"]}
        == traced_events[-1]
    )


def test_after_flag_resumes_from_specified_update(cli):
    output = cli("trace", "mazur", "--after", 1, "--only", "E", "--digits", 9)
    assert get_derivation_lines(output)[0].endswith("= 0.291027774")
    assert "stops after 1 update; this goes on" in cli("trace", "hagan", "--after", 1).out


def test_after_flag_beyond_last_update_matches_extended_run(cli):
    resumed_output = cli("trace", "hagan", "--after", 7, "--json")
    longer_run_output = cli("trace", "hagan", "--after", 7, "--json", "--set", "training.epochs=9")
    assert (resumed_output.out, longer_run_output.err) == (longer_run_output.out, "")
    assert '"update": 8' in resumed_output.out and "past its end" in resumed_output.err
    assert len(cli("trace", "adaline", "--after", 10**4, "--table").out.splitlines()) < 12
    assert "stops after 1 update" in cli("trace", "hagan", "--updates", 2).err
    diverged_output = cli("trace", "hagan", "--after", 400, "--set", "training.rate=1e6")
    assert (diverged_output.status, "diverged" in diverged_output.err) == (1, True)


@pytest.mark.parametrize(
    ("only", "expected"),
    [
        ("delta", ["δ(o1)", "δ(o2)", "δ(h1)", "δ(h2)"]),
        ("h1,net", ["net(h1)"]),
        ("W(h1,o2)", ["W(h1,o2)"]),
        ("i1", ["ΔW(i1,h1)", "W(i1,h1)", "ΔW(i1,h2)", "W(i1,h2)"]),
    ],
)
def test_only_flag_selects_neurons_kinds_and_quantities(cli, only, expected):
    assert [
        line.split(" = ")[0] for line in get_derivation_lines(cli("trace", "mazur", "--only", only))
    ] == expected


def test_nielsen_delta_sign_matches_mazur_example(cli):
    (line,) = get_derivation_lines(
        cli("trace", "mazur", "--notation", "nielsen", "--only", "delta(o1)")
    )
    assert line.startswith("δ(o1) = a(o1)·(1 − a(o1))·(a(o1) − y(o1)) = ")
    assert line.endswith("= 0.138499")


def test_long_sums_are_abbreviated_without_full_flag(cli):
    arguments = ("trace", "xor", "--set", "network.hidden=20", "--only", "net(y1)")
    assert "…16 more…" in cli(*arguments).out
    assert "--full" in cli(*arguments).out
    assert get_derivation_lines(cli(*arguments, "--full"))[0].count("W(") == 21


@pytest.mark.parametrize("columns", [60, 140])
def test_lines_fit_terminal_width(cli, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setattr(stdout_console, "_width", columns)
    output = cli("trace", "xor", "--set", "network.hidden=20", "--full")
    assert max(map(len, output.out.splitlines())) <= columns


def test_perceptron_table_has_one_row_per_update(cli):
    header, _, start_row, *rows = map(
        str.split, cli("trace", "perceptron-and", "--table").out.splitlines()
    )
    assert header[-3:] == ["W(x1,y)", "W(x2,y)", "θ(y)"]
    assert (start_row, len(rows)) == (["start", "0.3", "-0.1", "0.2"], 20)
    assert rows[2] == ["1", "1", "0", "0", "0.1", "1", "-1", "0.2", "-0.1", "0.2"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (f"mazur {GRAPH_OPTIONS} --only w", ["∂E/∂W(w)"]),
        (f"mazur {GRAPH_OPTIONS} --only w5", ["∂E/∂W(h1,o1)"]),
        (f"mazur {GRAPH_OPTIONS} --only i1,grad", ["∂E/∂o(i1)", "∂E/∂W(w)", "∂E/∂W(i1,h2)"]),
        (f"jordan {BPTT_OPTIONS} --only A,delta", ["δ(A@1)", "δ(A@2)", "δ(A@3)"]),
        (f"jordan {BPTT_OPTIONS} --only net(A@2)", ["net(A@2)"]),
        ("mazur --set training.dropout=0.5 --only mask", ["mask(h1)", "mask(h2)"]),
        ("mazur --set training.optimizer=adam --only moment2(i1,h1)", ["v(i1,h1)"]),
    ],
)
def test_only_flag_selects_parameters_steps_and_gradients(cli, arguments, expected):
    lines = get_derivation_lines(cli("trace", *arguments.split()))
    assert [line.split(" = ")[0] for line in lines] == expected


@pytest.mark.parametrize("only", ["theta", "mask"])
def test_only_flag_rejects_unassigned_kind(cli, only):
    assert f"--only: no step assigns {only}" in cli("trace", "mazur", "--only", only).err


def test_heading_includes_padded_window_length(cli):
    output = cli("trace", "jordan", *BPTT_OPTIONS.split(), "--after", 1)
    assert "Sample 2, a window of 1 step padded to 3: " in output.out


def test_long_bptt_loss_is_formatted_as_flat_abbreviated_sum(cli):
    Path("long.toml").write_text(f"""
        network = {{layers = [1, 1, 1], activation = "tanh", context = {{copies = "hidden"}}}}
        data = {{inputs = {[[1]] * 1100}, targets = {[[0]] * 1100}}}
        training = {{rate = 0.001, bptt = "all"}}
    """)
    assert "…1,095 more…" in cli("trace", "long.toml", "--only", "E", "--notation", "nielsen").out
