"""Shared parameters, convolution, dropout and BPTT in run, predict, train, sweep and analyse."""

import math
from pathlib import Path

import numpy as np
import pytest

import neurosim
from neurosim.studies.analysis import subject
from neurosim.studies.lesions import lesions
from neurosim.studies.sensitivity import sensitivities
from neurosim.studies.sweep.plan import plan_sweep

NETWORK_DIRECTORY = Path(__file__).parents[1] / "scenario" / "networks"
GATE, CONVOLUTION, RECURRENT = (
    NETWORK_DIRECTORY / f"{name}.toml" for name in ("gate", "convolution", "recurrent")
)


def test_gradient_only_run_reports_the_gradients_of_each_sample(cli):
    report = cli("run", GATE, "--json").json  # f = (w·x + w·y)·z
    gradients = [[row[f"grad({name})"] for name in "xzw"] for row in report["gradients"]]
    assert gradients == [[-4, 3, -12], [0, 2, 0]]
    assert (report["parameters"], report["expectations"]["failed"]) == ({"w": 1}, 0)
    assert "grad(w) -12 0" in " ".join(cli("run", GATE).out.split())


def test_json_includes_matrices_only_for_matrix_scenario(cli):
    assert cli("run", CONVOLUTION, "--json", "--set", "training.epochs=0").json["matrices"] == [
        {"weights": [[[[1, 1 / 3], [0, -1]]]], "biases": [0.1]},
        {},
        {"weights": [[0.5]], "biases": [0]},
    ]
    assert not {"matrices", "parameters", "gradients"} & set(cli("run", "linz", "--json").json)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (GATE, "1 product neuron, 3 weights on 4 edges training backpropagation without an update"),
        (CONVOLUTION, "7 weights on 26 edges training backpropagation, rate 0.1, adam, beta1 0.8"),
        (RECURRENT, "training backpropagation through time over 2 steps, rate 0.1, dropout 0.2"),
    ],
)
def test_summary_describes_the_network_and_its_training(cli, path, expected):
    result = cli("run", path)
    assert result.status == 0 and expected in " ".join(result.out.split())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('sample=4, E="1"', "there is no window 4; expected 1 to 3"),
        ('input=[1], "o(y1@1)"="1"', "expected 2 values, for the 2 steps of training.bptt"),
        ('"mask(y1@1)"="1"', "training.dropout does not apply to y1@1"),
        ('sample=1, "mask(h1@1)"="1"', "evaluated without dropout"),
    ],
)
def test_expectation_that_is_undefined_for_the_run_is_rejected(cli, table, message):
    assert message in cli("run", RECURRENT, "--set", f"expect=[{{{table}}}]").err


def test_hidden_codes_round_trip_with_dropout_and_bptt(cli):
    Path("rows.csv").write_text("x1\n1\n0\n")
    cli("run", RECURRENT, "--save", "model.toml")
    cli("predict", "model.toml", "rows.csv", "--to-layer", 1, "--out", "codes.csv")
    decoded_table = cli("predict", "model.toml", "codes.csv", "--from-layer", 1, "--json").json
    assert decoded_table == cli("predict", "model.toml", "rows.csv", "--json").json


@pytest.mark.parametrize(
    "flags",
    [
        *(f"--optimizer {name}" for name in ("adam", "adagrad", "rprop")),
        *(
            pytest.param(f"--optimizer {name}", marks=pytest.mark.exhaustive)
            for name in ("adamw", "rmsprop")
        ),
        "--activation gelu --init he --dropout 0.2 --loss huber",
    ],
)
def test_train_defaults_exceed_baseline_with_each_optimizer(cli, flags):
    arguments = f"train bundled:iris.csv --hidden 16 --epochs 8 --json {flags}".split()
    test = cli(*arguments).json["test"]
    assert test["accuracy"] > 1.5 * test["baseline"]


def test_sweep_preserves_convolution_layers_of_table_model(cli):
    layers = "network.layers=[{shape=[1,2,2]}, {convolution=[1,2]}, {max_pool=[2,1]}, 3]"
    cli("train", "bundled:iris.csv", "--epochs", 1, "--set", layers, "--save", "model.toml")
    network = plan_sweep("model.toml", {"network.hidden": [5]}, 1, None, {}).first_scenario.network
    assert network.shape == "4-2-1-5-3"
    names = [layer[0].activation.name for layer in network.layers[1:]]
    assert names == ["tanh", "linear", "tanh", "softmax"]


def test_sweep_reinitializes_kernel_weights_and_preserves_pooling_weight():
    overrides = {"network.init": "he"}
    plan = plan_sweep(CONVOLUTION, {}, 2, None, overrides)
    for trial in plan.trials:
        network = trial.build_scenario().network
        draws = np.random.RandomState(trial.seed).uniform(-1, 1, 4)
        weights, biases = network.to_matrices()
        assert weights[0].ravel() == pytest.approx(draws * math.sqrt(6 / 4))
        assert (biases[0], network.weight("pool2")) == (0, 1)


def test_sweep_rejects_a_shape_that_discards_shared_parameters(cli):
    assert "network.parameters" in cli("sweep", GATE, "--vary", "network.hidden=1,2").err
    assert "training.loss" in cli("sweep", GATE, "--seeds", 2).err


@pytest.mark.parametrize(
    ("path", "overrides"), [(CONVOLUTION, {}), (RECURRENT, {"training.bptt": "all"})]
)
def test_sensitivity_equals_the_finite_difference(path, overrides):
    run = subject(neurosim.load(path, overrides), after=0)
    entries = sensitivities(run, of="error").weights
    assert len(entries) == (7 if path == CONVOLUTION else 11)
    for entry in entries:
        text = entry.quantity[2:-1]
        parameter = run.network.get_parameter(*([text] if "[" in text else text.split(",")))
        errors = []
        for step in (1e-6, -1e-6, 0):
            parameter["weight"] = entry.value + step
            errors.append(run.compute_score(run.samples).error)
        assert entry.derivative == pytest.approx((errors[0] - errors[1]) / 2e-6, abs=1e-7)


def test_convolution_neuron_lesion_preserves_shared_kernel():
    scenario = neurosim.load(CONVOLUTION, {"data.inputs": [[1, 2, 0, 0, 1, 3, 2, 1, 0]] * 2})
    result = lesions(subject(scenario, after=0), trials=1)
    # The largest outputs are o(h4) = 2.1 and o(h1) = 2/3 + 0.1. The targets are 1 and 0.
    for score, maximum in ((result.intact, 2.1), (result.without["h4"], 2 / 3 + 0.1)):
        output = 1 / (1 + math.exp(-0.5 * maximum))
        assert score.error == pytest.approx(((1 - output) ** 2 + output**2) / 2)
