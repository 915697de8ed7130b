"""The chain rule, matrix notation and parameter names, verified by recomputation in NumPy."""

import json
import re

import numpy as np
import pytest

import neurosim
from neurosim.scenario.seek import create_run_at
from neurosim.tracing.arrays import ArrayQuantity
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.tracing.notation import GRAPH, MATRIX, NIELSEN
from neurosim.tracing.views import derive_view
from neurosim.variants import CATALOGUE

SCENARIO = """
[network]
layers = [3, 2, 3, 2]
activation = "tanh"
[data]
inputs = [[0.5, -1, 2], [1, 0.25, -0.5]]
targets = [[1, 0], [0, 1]]
[training]
rate = 0.3
epochs = 5
"""
SHARED_WEIGHT_OVERRIDES = {"network.weights.o2.h1": "w5", "network.weights.h2.i2": "w5"}
CONFIGURATIONS = {
    "online": {},
    "batch": {"training.batch": 2, "training.momentum": 0.9, "training.decay": 0.1},
    "momentum": {"training.momentum": 0.9, "training.decay": 0.1, "network.beta": 2},
    "softmax": {"network.activation": ["relu", "linear", "softmax"]},
    "cross-entropy": {"network.activation": "logistic", "training.loss": "cross-entropy"},
    "adam": {"training.optimizer": "adam", "training.decay": 0.1, "training.loss": "mse"},
    "delta-bar-delta": {"training.optimizer": "delta-bar-delta", "training.loss": "huber"},
    "rprop": {"training.optimizer": "rprop", "training.loss": "mae"},
    "dropout": {"training.dropout": 0.25, "network.bias": False},
    "half-step": {"training.loss": "sse-half-step"},
    "frozen": {"network.frozen": ["x1"], "training.momentum": 0.5},
    "exact": {"network.activation": "relu", "training.arithmetic": "exact"},
    "gradient-only": {"training.loss": "output", "training.rate": 0},
    "variants": {"training.variants": ["updated-weights", "factor-2"]},
}
FUNCTIONS = {
    "tanh": np.tanh,
    "exp": np.exp,
    "ln": np.log,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sgn": np.sign,
    "clip": lambda x: np.clip(x, -1, 1),
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "softmax": lambda x: np.exp(x) / np.exp(x).sum(),
    "relu": lambda x: np.maximum(x, 0),
    "relu_prime": lambda x: (x > 0) * 1.0,
    "max": max,
    "total": lambda x: float(x.sum()),
}
PYTHON_SYNTAX = {"−": "-", "·": "*", "⊙": "@", "²": "**2", "^": "**", "Σ": "total", "′": "_prime"}


class NotationMatrix(np.ndarray):
    """`*` is the matrix product, as · is in the output, and `@` represents ⊙."""

    def __mul__(self, other):
        return (
            np.matmul(self, other)
            if isinstance(other, NotationMatrix)
            else np.multiply(self, other)
        )

    def __matmul__(self, other):
        assert self.shape == other.shape
        return np.multiply(self, other)


def evaluate_side(text):
    def parse_matrix(rows):
        return np.array([row.split() for row in rows.split(";")], float).view(NotationMatrix)

    source = re.sub("⟦(.*?)⟧", r"matrix('\1')", text).translate(str.maketrans(PYTHON_SYNTAX))
    return eval(source, FUNCTIONS | {"matrix": parse_matrix})


@pytest.fixture
def load_scenario(tmp_path):
    (path := tmp_path / "network.toml").write_text(SCENARIO)
    return lambda overrides: neurosim.load(path, overrides)


def list_equations(scenario, notation, gradients=False, is_full=False):
    """Return the quantity and the formatted sides of each equation of the second update."""
    run, _ = create_run_at(scenario, 1 if scenario.settings.rate else 0)
    formatter = FormulaFormatter(notation, 17, is_full)
    return [
        (each.event.assigned, formatter.format_sides(each.event.assigned, each.formula))
        for each in derive_view(run, 1, formatter, gradients)
        if not each.is_optional
    ]


def check_equations(equations):
    """Assert that each substituted formula equals its result and uses the assigned arrays."""
    results = {}
    for _, (symbol, *sides, result) in equations:
        if sides[1:]:
            expected, actual = evaluate_side(result), evaluate_side(sides[-1])
            assert np.shape(actual) == np.shape(expected), symbol
            np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-13, err_msg=symbol)
            for name in re.findall(r"(?:∂L/∂[Wbaz]|(?<![∂(])[δz])\d(?!ᵀ)", sides[0]):
                assert name == symbol or results[name] in sides[-1], (symbol, name)
        results[symbol] = result


@pytest.mark.parametrize("name", CONFIGURATIONS)
@pytest.mark.parametrize(
    ("notation", "gradients"),
    [
        (MATRIX, False),
        (GRAPH, True),
        pytest.param(MATRIX, True, marks=pytest.mark.exhaustive),
        pytest.param(NIELSEN, True, marks=pytest.mark.exhaustive),
    ],
)
def test_substituted_equations_evaluate_to_results(load_scenario, name, notation, gradients):
    equations = list_equations(load_scenario(CONFIGURATIONS[name]), notation, gradients)
    check_equations(equations)
    assert sum(len(sides) == 4 for _, sides in equations) > 10
    if notation is MATRIX and name not in ("delta-bar-delta", "rprop", "frozen", "variants"):
        assert all(isinstance(each, ArrayQuantity) or not each.names for each, _ in equations)


@pytest.mark.exhaustive
@pytest.mark.parametrize("variant", CATALOGUE)
@pytest.mark.parametrize("batch", [1, 2])
def test_formatted_equations_hold_under_each_variant(load_scenario, monkeypatch, variant, batch):
    monkeypatch.setitem(FUNCTIONS, "clip", lambda x: np.clip(x, -0.98, 0.98))  # of clipped-slope
    overrides = {"training.variants": [variant], "training.batch": batch}
    scenario = load_scenario(CONFIGURATIONS["momentum"] | overrides)
    expected = {each: sides[-1] for each, sides in list_equations(scenario, GRAPH)}
    check_equations(list_equations(scenario, MATRIX))
    check_equations(equations := list_equations(scenario, GRAPH, gradients=True))
    actual = {each: sides[-1] for each, sides in equations if each.kind == "W"}
    assert actual.items() <= expected.items()


@pytest.mark.parametrize("notation", [GRAPH, MATRIX])
def test_shared_parameter_gradient_sums_over_edges(notation):
    equations = list_equations(
        neurosim.load("mazur", SHARED_WEIGHT_OVERRIDES), notation, gradients=True
    )
    check_equations(equations)
    formulas = [sides[1] for each, sides in equations if str(each) == "grad(w5)"]
    assert {formula.count(" + ") for formula in formulas} == {2}


@pytest.mark.parametrize("name", ["convolution-by-hand", "bptt-by-hand", "sigmoid-neuron"])
def test_chain_rule_holds_without_a_matrix_form(name):
    equations = list_equations(neurosim.load(name), GRAPH, gradients=True, is_full=True)
    check_equations(equations)
    assert any(each.kind == "dnet/dW" for each, _ in equations)


def test_matrix_json_matches_numpy_backpropagation(cli):
    lines = cli("trace", "mazur", "--notation", "matrix", "--json").out.splitlines()
    actual = {event["quantity"]: event["value"] for event in map(json.loads, lines)}
    x, y, logistic = np.array([0.05, 0.1]), np.array([0.01, 0.99]), FUNCTIONS["logistic"]
    w1, w2 = np.array([[0.15, 0.2], [0.25, 0.3]]), np.array([[0.4, 0.45], [0.5, 0.55]])
    a2 = logistic(w2 @ (a1 := logistic(w1 @ x + 0.35)) + 0.6)
    delta2 = (a2 - y) * a2 * (1 - a2)
    delta1 = w2.T @ delta2 * a1 * (1 - a1)
    expected = {"a2": a2, "delta1": delta1, "dE/dW2": np.outer(delta2, a1)}
    for name, value in (expected | {"W1": w1 - 0.5 * np.outer(delta1, x)}).items():
        np.testing.assert_allclose(actual[name], value, rtol=1e-12)


@pytest.mark.parametrize(("name", "gradients"), [("adam", False), ("batch", True)])
def test_elided_matrices_match_leading_and_trailing_elements_of_full_matrices(
    load_scenario, name, gradients
):
    scenario = load_scenario(CONFIGURATIONS[name] | {"network.layers": [3, 8, 9, 2]})

    def elide_items(items, ellipsis):
        return items if len(items) <= 6 else [*items[:3], ellipsis, *items[-2:]]

    def elide_matrix(match):
        rows = [elide_items(row.split(), "…") for row in match[1].split("; ")]
        ellipsis_row = ["⋱" if cell == "…" else "⋮" for cell in rows[0]]
        return f"⟦{'; '.join(map(' '.join, elide_items(rows, ellipsis_row)))}⟧"

    check_equations(full_equations := list_equations(scenario, MATRIX, gradients, is_full=True))
    expected = [
        [re.sub("⟦(.*?)⟧", elide_matrix, side) for side in sides] for _, sides in full_equations
    ]
    assert [sides for _, sides in list_equations(scenario, MATRIX, gradients)] == expected


def test_matrix_output_prints_one_line_per_row(cli):
    assert cli("trace", "mazur", "--notation", "matrix", "--only", "z1").out.splitlines()[-2:] == [
        "  z1 = W1·a0 + b1 = ⎡0.15  0.2⎤·⎡0.05⎤ + ⎡0.35⎤ = ⎡0.3775⎤",
        "                    ⎣0.25  0.3⎦ ⎣0.1 ⎦   ⎣0.35⎦   ⎣0.3925⎦",
    ]


def test_gradient_trace_matches_mazur_example(cli):
    text = cli("trace", "mazur", "--gradients", "--notation", "names", "--only", "w5").out
    assert "∂E/∂o(o1)·∂o/∂net(o1)·∂net/∂w5 = 0.741365·0.186816·0.59327 = 0.082167" in text
    assert "w5 = w5 − σ·∂E/∂w5 = 0.4 − 0.5·0.082167 = 0.358916" in text


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("do/dnet(o1)", ["do/dnet(o1)"]),
        ("dE/do", ["grad(o1)", "grad(o2)", "grad(h1)", "grad(h2)"]),
        ("dE/dw5", ["grad(h1,o1)"]),
        ("E(o2)", ["E(o2)"]),
        ("delta1", ["delta(h1)", "delta(h2)"]),
    ],
)
def test_only_flag_selects_factors_and_layers(cli, selector, expected):
    lines = cli("trace", "mazur", "--only", selector, "--json").out.splitlines()
    assert [json.loads(line)["quantity"] for line in lines] == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("xor-shortcut --notation matrix", "skips a layer"),
        ("bptt-by-hand --notation matrix", "training.bptt"),
        ("convolution-by-hand --notation matrix --format latex", "not fully connected"),
        ("mazur --notation matrix --set network.neurons.h1.aggregation=product", "the product"),
        ("mazur --notation matrix --set network.neurons.h1.activation=tanh", "differ in"),
        ("mazur --only W3", "expected a layer from 1 to 2"),
        ("perceptron-and --gradients", "has no gradient"),
    ],
)
def test_unsupported_view_is_rejected_with_the_reason(cli, arguments, message):
    result = cli("trace", *arguments.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_expectations_accept_factors_parameter_names_and_matrices(cli, tmp_path):
    expectations = """
[[expect]]
after = 0
"E(o1)" = "0.274811083"
"dE/do(o1)" = "0.74136507"
"do/dnet(o1)" = "0.186815602"
"dnet/dW(w5)" = "0.593269992"
"dE/dw5" = "0.082167041"
delta2 = { printed = ["0.1385", "-0.0381"], scale = -1 }
[[expect]]
after = 1
w5 = "0.35891648"
W2 = [["0.3589", "0.4087"], ["0.5113", "0.9"]]
"""
    text = cli("new", "--like", "mazur").out.partition("[[expect]]")[0]
    (path := tmp_path / "mine.toml").write_text(text + expectations)
    report = cli("run", str(path), "--set", "training.epochs=1", "--json").json
    assert report["expectations"] == {"passed": 11, "failed": 1}


@pytest.mark.parametrize("loss", ["half-sse", "mse", "mae", "huber", "cross-entropy"])
def test_per_output_losses_sum_to_total_loss(loss):
    equations = list_equations(neurosim.load("mazur", {"training.loss": loss}), GRAPH, True)
    values = {sides[0]: float(sides[-1]) for _, sides in equations}
    assert values["E(o1)"] + values["E(o2)"] == pytest.approx(values["E"], rel=1e-12)
