"""An optimizer and an activation defined outside the package work in every interface."""

import inspect
import io
import json
import math
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import Field

import neurosim
from neurosim.core.activations import ACTIVATIONS
from neurosim.core.optimizers import OPTIMIZERS, Adam


class NormalizedMomentum(neurosim.Optimizer):
    name = "normalized-momentum"
    state = {"average": "m"}  # noqa: RUF012
    pseudocode = "Update the running mean of each gradient"

    smoothing: float = Field(default=0.5, ge=0, lt=1, title="ρ")

    def update_state(self, parameter, equations):
        yield "average", self.smoothing * parameter.average + (1 - self.smoothing) * parameter.sum

    def compute_change(self, parameter, equations):
        mean = parameter.average
        return -parameter.rate * mean / equations.arithmetic.sqrt(1 + mean * mean)


def define_softsign():
    return neurosim.Activation(
        "softsign", lambda x: x / (1 + abs(x)), lambda x: 1 / (1 + abs(x)) ** 2, low=-1, high=1
    )


SCENARIO = """
[network]
layers = [["x"], ["out"]]
activation = "softsign"
weights = { out = { x = 0.5 } }
[data]
inputs = [[2]]
targets = [[-0.5]]
[training]
optimizer = { name = "normalized-momentum", smoothing = 0.25 }
rate = 1
epochs = 2
"""
# Derivation: net = 1, o = 1/2, φ′ = 1/4, δ = −1/4, g = 1/2, m = 3/8 and ΔW = −3/√73.
FIRST_WEIGHT = 0.5 - 3 / math.sqrt(73)


@pytest.fixture(autouse=True)
def scenario_file(cli):
    neurosim.register_activation(define_softsign())
    Path("custom.toml").write_text(SCENARIO)
    yield
    del ACTIVATIONS["softsign"]


@pytest.mark.parametrize("definition", [NormalizedMomentum, define_softsign])
def test_extension_definition_has_at_most_30_lines(definition):
    assert len(inspect.getsourcelines(definition)[0]) <= 30


def test_training_matches_extension_formulas():
    weight, mean = 0.5, 0
    for _ in range(20):
        net = 2 * weight
        gradient = 2 * (net / (1 + abs(net)) + 0.5) / (1 + abs(net)) ** 2
        mean = 0.25 * mean + 0.75 * gradient
        weight -= mean / math.hypot(1, mean)
    network = neurosim.Network.from_matrices([[[0.5]]], activation=define_softsign())
    optimizer = NormalizedMomentum(smoothing=0.25)
    result = neurosim.train(network, [[2]], [[-0.5]], rate=1, epochs=20, optimizer=optimizer)
    assert result.engine == "objects"
    assert network.weight("x1", "y1") == pytest.approx(weight, rel=1e-12)


def test_trace_prints_extension_formulas(cli):
    output = " ".join(cli("trace", "custom.toml").out.split())
    for expected in [
        "o(out) = net(out) / (1 + abs(net(out)))",
        "δ(out) = 1 / (1 + abs(net(out)))²·(y(out) − o(out))",
        "4a. Update the running mean of each gradient",
        "g(x,out) = g(x,out) − o(x)·δ(out)",
        "m(x,out) = ρ·m(x,out) + (1 − ρ)·g(x,out) = 0.25·0 + (1 − 0.25)·0.5 = 0.375",
        "ΔW(x,out) = −σ·m(x,out) / sqrt(1 + m(x,out)²)",
    ]:
        assert expected in output
    assert "m(out,x) =" in cli("trace", "custom.toml", "--notation=haykin", "--only=average").out
    assert r"{\surd}(1" in cli("trace", "custom.toml", "--format", "latex").out


def test_debugger_prints_explains_and_sets_optimizer_state(cli, monkeypatch):
    commands = "break average\ncontinue\nprint average(x,out)\nwhy m(x,out) 3\n"
    commands += "set m(x,out) = 0.75\nprint dW(x,out)\nback 3\ngoto update 1\nprint W(x,out)\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(commands))
    result = cli("debug", "custom.toml")
    assert "error" not in result.err
    lines = result.out.splitlines()
    assert {"average(x,out) = 0.375", "dW(x,out) = -0.6"} <= set(lines)
    assert any("─ g(x,out) = " in line for line in lines)
    assert any("─ δ(out) = " in line for line in lines)
    assert float(lines[-1].removeprefix("W(x,out) = ")) == pytest.approx(FIRST_WEIGHT)


def test_expectations_read_optimizer_state(cli):
    expectations = f"""
        [[expect]]
        after = 0
        "o(out)" = "0.5000"
        "g(x,out)" = "0.5000"
        [[expect]]
        after = 1
        "W(x,out)" = "{FIRST_WEIGHT:.9f}"
        "average(x,out)" = "0.3750"
    """
    Path("custom.toml").write_text(SCENARIO + expectations)
    assert cli("run", "custom.toml", "--json").json["expectations"] == {"passed": 4, "failed": 0}
    Path("custom.toml").write_text(SCENARIO + expectations.replace("0.3750", "0.3760"))
    assert cli("run", "custom.toml", "--json").json["expectations"] == {"passed": 3, "failed": 1}


def test_saved_model_restores_custom_activation_and_optimizer(cli):
    cli("run", "custom.toml", "--set", "training.epochs=1", "--save", "saved.toml")
    saved_scenario = neurosim.load("saved.toml")
    assert saved_scenario.network.weight("x", "out") == pytest.approx(FIRST_WEIGHT)
    assert saved_scenario.network["out"].activation.name == "softsign"
    assert saved_scenario.settings.get_optimizer() == NormalizedMomentum(smoothing=0.25)


def test_marking_propagates_error_through_optimizer_state(cli):
    sheet = "delta(out) = -0.2500\nm(x,out) = 0.7500\nW(x,out) = -0.1000\n"
    Path("sheet.txt").write_text(sheet)
    lines = cli("mark", "custom.toml", "sheet.txt", "--json").json["lines"]
    assert [line["verdict"] for line in lines] == ["right", "wrong", "follows"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"training.momentum": 0.5}, "training.momentum: .* training.optimizer"),
        ({"training.optimizer.smoothing": 2}, "training.optimizer: smoothing: 2 is invalid"),
        ({"training.optimizer": "normalised-momentum"}, "did you mean 'normalized-momentum'"),
        ({"training.delta_bar_delta": {}}, "training.optimizer: training.delta_bar_delta"),
    ],
)
def test_invalid_configuration_error_includes_keys(override, message):
    with pytest.raises(neurosim.InputError, match=message):
        neurosim.load("custom.toml", override)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"name": "adam"}, "name: 'adam' is built in"),
        ({"state": {"moment1": "q"}}, "state: adam uses the symbol m for moment1"),
        ({"state": {"weight": "w"}}, "state: the name 'weight' is reserved"),
        ({"__annotations__": {"betas": tuple}}, "betas: expected the type float, int or bool"),
    ],
)
def test_invalid_optimizer_is_rejected_at_its_definition(attributes, message):
    with pytest.raises(neurosim.InputError, match=message):
        type("Invalid", (neurosim.Optimizer,), {"__module__": __name__, "name": "new"} | attributes)
    assert "new" not in OPTIMIZERS and OPTIMIZERS["adam"] is Adam


def test_optimizer_subclass_without_name_is_rejected():
    class UnnamedOptimizer(NormalizedMomentum):
        pass

    with pytest.raises(neurosim.InputError, match="UnnamedOptimizer must define the attribute"):
        neurosim.load("custom.toml", {"training.optimizer": UnnamedOptimizer()})


def test_boolean_field_is_not_converted_to_a_number(monkeypatch):
    monkeypatch.setitem(OPTIMIZERS, "scaled", NormalizedMomentum)  # removed after the test

    class ScaledGradient(neurosim.Optimizer):
        name = "scaled"
        state = {"scaled": "s"}  # noqa: RUF012
        is_doubled: bool = True

        def update_state(self, parameter, equations):
            yield "scaled", (2 if self.is_doubled else 1) * parameter.sum

        def compute_change(self, parameter, equations):
            return -parameter.rate * parameter.scaled

    network = neurosim.Network.from_matrices([[[1]]], activation="linear")
    keys = {"rate": 0.25, "optimizer": ScaledGradient(), "arithmetic": "exact"}
    assert "s(x1,y1) = 2·g(x1,y1)" in repr(neurosim.worked(network, [[1]], [[0]], **keys))
    neurosim.train(network, [[1]], [[0]], **keys)
    assert network.weight("x1", "y1") == 0.5


SWEEP_SCRIPT = """
import json
import neurosim
from pydantic import Field

{optimizer}
{activation}
neurosim.register_activation(define_softsign())
for jobs in (1, 2):
    rows = neurosim.sweep("custom.toml", {{"training.rate": [0.5, 1]}}, seeds=1, jobs=jobs).rows
    print(json.dumps([row["error"] for row in rows]))
"""


def test_parallel_sweep_matches_serial_with_script_extensions():
    optimizer, activation = map(inspect.getsource, (NormalizedMomentum, define_softsign))
    script = SWEEP_SCRIPT.format(optimizer=optimizer, activation=activation)
    serial_output, parallel_output = subprocess.check_output(
        [sys.executable, "-c", script]
    ).splitlines()
    assert serial_output == parallel_output and len(set(json.loads(serial_output))) == 2


def test_table_training_applies_custom_activation_to_hidden_layer_only(cli):
    Path("table.csv").write_text("x,y\n" + "".join(f"{x},{x * x + 0.5}\n" for x in range(20)))
    cli("train", "table.csv", "--activation", "softsign", "--epochs", 1, "--save", "model.toml")
    network = neurosim.load("model.toml").network
    assert [layer[0].activation.name for layer in network.layers[1:]] == ["softsign", "linear"]


def test_optimizer_step_supports_functions_of_update_count(monkeypatch):
    monkeypatch.setitem(OPTIMIZERS, "annealed", NormalizedMomentum)  # removed after the test

    class AnnealedGradientDescent(neurosim.Optimizer):
        name = "annealed"

        def compute_change(self, parameter, equations):
            arithmetic, t = equations.arithmetic, equations.update_count
            factor = arithmetic.compute_power(parameter.rate, t + 1) / arithmetic.sqrt(t)
            return -factor * parameter.sum

    network = neurosim.Network.from_matrices([[[1]]], activation="linear")
    text = repr(neurosim.worked(network, [[1]], [[0]], rate=0.5, optimizer="annealed"))
    assert "ΔW(x1,y1) = −σ² / sqrt(1)·g(x1,y1)" in text


def test_overflow_in_a_derivative_is_a_divergence():
    phi = neurosim.Activation("flat", lambda x: 1.0, lambda x: math.exp(x))
    network = neurosim.Network.from_matrices([[[1]]], activation=phi)
    with pytest.warns(RuntimeWarning, match="delta"):
        assert neurosim.train(network, [[800]], [[0]], rate=1).stopped == "diverged"
