"""Sheets and quizzes with optimizers, maxima, masks, gradients and time steps."""

import io
from pathlib import Path

import pytest

ADAM_SCENARIO = """
network = { layers = [["x"], ["y"]], activation = "linear", weights.y = { x = 0.5 } }
data = { inputs = [0.2], targets = [0.15] }
training = { rate = 0.1, optimizer = "adam" }
"""  # δ = 0.05, g = −0.01, m = −0.001, v = 1e-7, and W = 0.6
GRAPH = """
network.layers = [["x", "z"], ["p", "q"], ["f"]]
network.activation = "linear"
network.weights = { p = { x = 0.5 }, q = { z = 0.4 }, f = { p = 1.5, q = 1.2 } }
data = { inputs = [[1.1, 1.3]], targets = [[2]] }
"""
MAX_SCENARIO = GRAPH + 'network.neurons.f.aggregation = "max"\ntraining.rate = 0.1'
PRODUCT_SCENARIO = GRAPH + 'network.neurons.f.aggregation = "product"\ntraining.loss = "output"'
DROPOUT_SCENARIO = (
    GRAPH.replace("targets", "masks = [[0, 1]], targets")
    + "training = { rate = 0.1, dropout = 0.5 }"
)
RECURRENT_SCENARIO = """
network = { layers = [1, 1, 1], activation = "tanh", context = {} }
data = { inputs = [1, 0, 1], targets = [0, 1, 0], sequences = [1, 2] }
training = { rate = 0.2, bptt = "all" }
"""
FOUR_DECIMALS = ("--set", "exercise.decimals=4", "--no-complete")


@pytest.fixture
def mark_lines(cli):
    def mark_lines(scenario, text, *flags):
        Path("scenario.toml").write_text(scenario)
        Path("sheet.txt").write_text(text, "utf-8")
        result = cli("mark", "scenario.toml", "sheet.txt", "--json", *flags).json
        assert not result["unread"]
        return {line["quantity"]: line["verdict"] for line in result["lines"]}

    return mark_lines


@pytest.mark.parametrize("flags", [(), FOUR_DECIMALS])
@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("moment2(x,y) = 1e-7", "right"),
        ("v(x,y) = 0.0000001", "right"),
        ("moment2(x,y) = 1.2e-7", "wrong"),
        ("moment2(x,y) = 0.0001", "wrong"),
        ("moment2(x,y) = 0.0000", "too few digits"),
        ("W(x,y) = 0.6000", "right"),
        ("W(x,y) = 0.6100", "wrong"),
    ],
)
def test_adam_is_marked_by_significant_digits(mark_lines, flags, line, verdict):
    assert list(mark_lines(ADAM_SCENARIO, line, *flags).values()) == [verdict]


@pytest.mark.parametrize("flags", [(), FOUR_DECIMALS])
@pytest.mark.parametrize(
    ("text", "verdicts"),
    [
        ("v(x,y) = 4.000e-7; W(x,y) = 0.5500", ["wrong", "follows"]),
        (
            "g(x,y) = 0.0300; m(x,y) = 0.003; v(x,y) = 9e-7; W(x,y) = 0.4",
            ["wrong", *["follows"] * 3],
        ),
    ],
)
def test_error_propagates_through_the_moments(mark_lines, flags, text, verdicts):
    assert list(mark_lines(ADAM_SCENARIO, text, *flags).values()) == verdicts


def test_error_that_changes_argmax_fails_one_line(mark_lines):
    text = """o(q) = 0.82; net(f) = 0.984; delta(f) = 1.016; delta(p) = 0; delta(q) = 1.2192
    W(x,p) = 0.5; W(z,q) = 0.5585; W(p,f) = 1.5; W(q,f) = 1.2833"""
    assert list(mark_lines(MAX_SCENARIO, text).values()) == ["wrong", *["follows"] * 8]


def test_error_in_a_mask_propagates(mark_lines):
    text = "mask(q) = 1; net(f) = 0.624; delta(q) = 1.6512; W(q,f) = 1.2716"
    assert list(mark_lines(DROPOUT_SCENARIO, text).values()) == ["wrong", *["follows"] * 3]


def test_error_in_a_neuron_gradient_propagates_without_delta(mark_lines):
    text = "grad(q) = 2.97; grad(p) = 1.25; grad(x) = 0.625; grad(x,p) = 1.375"
    assert mark_lines(PRODUCT_SCENARIO, text) == {
        "grad(p)": "wrong",  # 2·1.5·1.2·0.52 = 1.872
        "grad(q)": "wrong",  # 2·1.5·1.2·0.55 = 1.98
        "grad(x)": "follows",
        "grad(x,p)": "follows",
    }


def test_complete_sheet_omits_the_padding_of_a_short_window(mark_lines):
    assert not [q for q in mark_lines(RECURRENT_SCENARIO, "E = ", "--complete") if "@2" in q]
    assert "delta(h1@2)" in mark_lines(RECURRENT_SCENARIO, "Sample 2\nE = ", "--complete")


@pytest.mark.parametrize(
    ("scenario", "kinds", "answers", "expected"),
    [
        (ADAM_SCENARIO, "g,moment1,moment2,W", "-0.01 -0.001 1e-7 0.6", "β₂ = 0.999"),
        (DROPOUT_SCENARIO, "net", "0.55 0.52 1.248", "Given: mask(q) = 2"),
    ],
)
def test_quiz_prints_constants_and_masks(cli, monkeypatch, scenario, kinds, answers, expected):
    Path("scenario.toml").write_text(scenario)
    monkeypatch.setattr("sys.stdin", io.StringIO(answers.replace(" ", "\n")))
    result = cli("trace", "scenario.toml", "--quiz", "--only", kinds)
    assert result.status == 0
    assert expected in result.out
