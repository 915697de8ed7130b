from fractions import Fraction
from pathlib import Path

import pytest

import neurosim
from neurosim.scenario.expected_value import ExpectedValue

VALID_SCENARIO = """
[network]
layers = [["a", "b"], ["h"], ["y"]]
activation = "logistic"
[network.weights]
h = { a = 0.5, b = -0.5, bias = 0.1 }
y = { h = 1 }
[data]
inputs = [[0, 1], [1, 1]]
targets = [[0], [1]]
[training]
rate = 0.5
"""


def write_file(text, name="case.toml"):
    Path(name).write_text(text, "utf-8")
    return name


@pytest.mark.parametrize(
    ("old_text", "new_text", "message"),
    [
        ("rate =", "rat =", "training.rat: unknown key; did you mean 'rate'?"),
        ("[training]", "[trainig]", "trainig: unknown key; did you mean 'training'?"),
        ('"logistic"', '"logistc"', "network.activation: 'logistc' is unknown; did you mean"),
        (
            "{ h = 1 }",
            "{ hh = 1 }",
            "network.weights.y.hh: there is no neuron 'hh'; did you mean 'h'",
        ),
        ("a = 0.5", "y = 0.5", "network.weights.h.y: the edge y->h runs backward"),
        ("y = { h = 1 }", "", "network.weights: y has no incoming edge"),
        ("[1, 1]]", "[1]]", "data.inputs: row 2 has 1 numbers"),
        ("[1, 1]]", "[1, nan]]", "data.inputs[2][2]: nan is invalid"),
        ("a = 0.5", "a = true", "network.weights.h.a: true is invalid"),
        ("rate = 0.5", "rate = true", "training.rate: true is invalid"),
        ('"logistic"', '"step"', "training.rule: backpropagation cannot pass through threshold"),
        ("[[0], [1]]", "[[-1], [1]]", "data.targets: row 1 has the target -1 for y"),
        ("targets = [[0], [1]]", "", "data.targets: is missing"),
        ("rate = 0.5", "rate = 0,5", "line 12"),
        ("[network]\n", "format = 2\n[network]\n", "format: 2 is newer"),
        ("[network]\n", "[network]\ninit = 1\n", "network.init: conflicts with `weights`"),
        ("[network]\n", '[network]\nfrozen = ["a->y"]\n', "there is no edge from a to y"),
        ("rate = 0.5", 'rate = 1\n[[expect]]\n"o(z)" = "1"', "expect[1]: there is no neuron 'z'"),
        ("rate = 0.5", 'rate = 1\n[[expect]]\n"o(y)" = 0.50', "in quotes"),
        ("rate = 0.5", 'rate = 1\n[[expect]]\nafer = 1\nE = "1"', "did you mean 'after'?"),
        ("rate = 0.5", 'rate = 1\n[[expect]]\nsample = 3\nE = "1"', "there is no row 3"),
        ("rate = 0.5", 'rate = 1\n[[expect]]\ninput = [1, 1]\nE = "1"', "E requires a target"),
    ],
)
def test_invalid_scenario_exits_2_with_file_and_key_in_error(cli, old_text, new_text, message):
    result = cli("run", write_file(VALID_SCENARIO.replace(old_text, new_text)))
    assert (result.status, result.out) == (2, "")
    assert "case.toml: " in result.err
    assert message in result.err


def test_override_replaces_a_named_weight():
    network = neurosim.load("mazur", {"network.weights.h1.i1": 0.9}).network
    assert (network.weight("i1", "h1"), network.weight("w2")) == (0.9, 0.2)


def test_all_errors_of_a_file_are_reported_together(cli):
    text = VALID_SCENARIO.replace('"logistic"', '"tanh"\nbetta = 2').replace(
        "[[0], [1]]", "[[0], [2]]"
    )
    result = cli("run", write_file(text + 'loss = "cross-entropy"\nmomentun = 0.1\n'))
    keys = [line.split(": ")[2] for line in result.err.splitlines()]
    assert sorted(keys) == ["data.targets", "network.betta", "training.loss", "training.momentun"]


def test_crlf_and_bom_do_not_change_the_result(cli):
    Path("windows.toml").write_bytes(VALID_SCENARIO.replace("\n", "\r\n").encode("utf-8-sig"))
    lf_report, crlf_report = (
        cli("run", name, "--json").json for name in (write_file(VALID_SCENARIO), "windows.toml")
    )
    assert crlf_report["weights"] == lf_report["weights"]


@pytest.mark.parametrize(
    ("keys", "value", "is_satisfied"),
    [
        ({"printed": "0.38"}, 0.3849, True),
        ({"printed": "0.38"}, 0.3851, False),
        ({"printed": "0.380"}, 0.3806, False),
        ({"printed": "−2.4e-3"}, -0.00244, True),
        ({"printed": "2.4e-3"}, 0.00246, False),
        ({"printed": "0.5", "scale": -2}, -0.25, True),
        ({"printed": "0.5", "within": 0.01}, 0.52, False),
        ({"printed": "0.5", "corrected": "0.7", "why": "a typo"}, 0.5, False),
        ({"printed": ">= 0.95"}, 0.95, True),
        ({"printed": "> 0.95"}, 0.95, False),
        ({"printed": "< 1"}, float("nan"), False),
    ],
)
def test_expected_value_checks_tolerance_or_bound(keys, value, is_satisfied):
    assert ExpectedValue(**keys).is_satisfied_by(value) is is_satisfied


def test_incorrect_or_unreached_expectation_fails(cli):
    expect = (
        '[[expect]]\nafter = 0\n"net(h)" = "-0.4"\n"o(a)" = "1"\n[[expect]]\nafter = 3\nE = ">= 0"'
    )
    result = cli("run", write_file(VALID_SCENARIO + expect), "--json")
    assert (result.status, result.json["expectations"]) == (1, {"passed": 1, "failed": 2})


def test_expectation_with_explicit_input_does_not_affect_training(cli):
    expect = """[[expect]]
    after = 0
    input = [0.2, 0.4]
    target = [1]
    "o(h)" = "0.500000"
    "grad(h,y)" = "-0.0443617"
    "theta(h)" = "-0.1000"
    """  # o(y) = logistic(0.5) = 0.622459, and ∂E/∂W = −0.5·o·(1 − o)²
    report = cli("run", write_file(VALID_SCENARIO + expect), "--json").json
    assert report["expectations"] == {"passed": 3, "failed": 0}
    assert report["weights"] == cli("run", write_file(VALID_SCENARIO), "--json").json["weights"]


def test_save_overwrites_only_unedited_model(cli):
    arguments = "run", write_file(VALID_SCENARIO), "--save", "saved.toml"
    assert (cli(*arguments).status, cli(*arguments).status) == (0, 0)
    edited_text = Path("saved.toml").read_text().replace("rate = 0.5", "rate = 0.25")
    write_file(edited_text, "saved.toml")
    assert (cli(*arguments).status, Path("saved.toml").read_text()) == (2, edited_text)


@pytest.mark.parametrize("name", ["mazur", "xor", "linz", "perceptron-and", "nielsen-adder"])
def test_save_and_load_preserve_weights_exactly(cli, name):
    trained_report = cli("run", name, "--save", "saved.toml", "--json").json
    reloaded_report = cli(
        "run", "saved.toml", "--set", "training.rate=0", "--set", "training.epochs=0", "--json"
    ).json
    assert (reloaded_report["weights"], reloaded_report["outputs"]) == (
        trained_report["weights"],
        trained_report["outputs"],
    )
    assert reloaded_report["expectations"] == {"passed": 0, "failed": 0}


def test_training_a_saved_model_equals_uninterrupted_training(cli):
    cli("run", "mazur", "--set", "training.epochs=3", "--save", "saved.toml")
    resumed_report = cli("run", "saved.toml", "--save", "saved.toml", "--json").json
    assert (
        resumed_report["weights"]
        == cli("run", "mazur", "--set", "training.epochs=6", "--json").json["weights"]
    )


def test_save_preserves_fraction_without_exact_float(cli):
    text = """
    network = { layers = [1, 3], activation = "linear", init = 0, bias = false }
    data = { inputs = [1], targets = [[1, 1, 1]] }
    training = { rate = 1, loss = "mse", arithmetic = "exact" }
    """
    cli("run", write_file(text), "--save", "saved.toml")
    assert neurosim.load("saved.toml").network.weight("x1", "y1") == Fraction(2, 3)


def test_save_does_not_overwrite_the_input_scenario(cli):
    result = cli("run", write_file(VALID_SCENARIO), "--save", "case.toml")
    assert (result.status, Path("case.toml").read_text()) == (2, VALID_SCENARIO)


def test_interrupted_save_preserves_old_file_and_removes_temporary_file(cli, monkeypatch):
    def raise_interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        cli("run", "hagan", "--save", write_file("old", "saved.toml"), "--force")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("saved.toml", "old")]
