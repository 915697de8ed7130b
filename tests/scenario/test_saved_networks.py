import tomllib
from fractions import Fraction

import numpy as np
import pytest

import neurosim
from neurosim.core.optimizers import Adam, DeltaBarDelta
from neurosim.errors import InputError

GRAPH = """
[network]
layers = [["x", "y"], ["p", "q"], ["f"]]
activation = "tanh"
parameters = { w = 0.5, alias = 0.25, constant = "1/3" }
weights.p = { x = "w", y = "w" }
weights.q = { x = "alias", y = "constant", bias = 0.1 }
weights.f = { p = "constant", q = 0.7 }
neurons.p = { activation = "leaky-relu:0.2", beta = 2 }
neurons.f.aggregation = "product"
frozen = ["constant", "bias"]
[data]
inputs = [[1, 2], [-1, 0.5]]
targets = [[0.5], [0]]
[training]
rate = 0.1
epochs = 2
"""
CONVOLUTION = """
[network]
layers = [
  { shape = [1, 2, 3] }, { convolution = [2, 2], channels = 2, padding = 1 },
  { max_pool = [2, 2] }, 1,
]
activation = "tanh"
frozen = ["K1[1,1,1,1]"]
neurons.h2.beta = 3
[data]
inputs = [[1, 2, 0, -1, 0.5, 1], [0, 1, 1, 2, -2, 0]]
targets = [[0.5], [0]]
[training]
rate = 0.1
epochs = 2
"""


def load_text(directory, text, overrides=None):
    (directory / "scenario.toml").write_text(text)
    return neurosim.load(directory / "scenario.toml", overrides)


def describe_network(network):
    neurons = [(u.name, u.activation, u.beta, u.aggregation) for u in network.computing_neurons]
    return neurons, [(u.name, v.name, edge) for u, v, edge in network.iterate_edges()]


def assert_round_trip(scenario, network, path):
    """Assert that `network` and its saved copy train identically; return the [network] table."""
    neurosim.save(scenario, network, path)
    loaded_network, samples = neurosim.load(path).network, scenario.dataset.samples
    assert describe_network(loaded_network) == describe_network(network)
    for each in (network, loaded_network):
        neurosim.train(each, samples.inputs, samples.targets, rate=0.1, epochs=2)
    assert np.array_equal(
        *(neurosim.predict(each, samples.inputs) for each in (network, loaded_network))
    )
    return tomllib.loads(path.read_text())["network"]


def test_named_parameters_and_neuron_keys_are_saved(tmp_path):
    scenario = load_text(tmp_path, GRAPH)
    table = assert_round_trip(scenario, scenario.network, tmp_path / "saved.toml")
    assert table["parameters"] == {"w": 0.5, "alias": 0.25, "constant": "1/3"}
    assert table["frozen"] == ["constant", "bias"]


@pytest.mark.parametrize("has_bias", [True, False])
def test_convolution_is_saved_as_layer_tables_and_matrices(tmp_path, has_bias):
    scenario = load_text(tmp_path, CONVOLUTION, {"network.bias": has_bias})
    scenario.network.get_parameter("K1[2,1,1,2]")["weight"] = Fraction(1, 3)
    table = assert_round_trip(scenario, scenario.network, tmp_path / "saved.toml")
    assert table["layers"][:3] == scenario.document["network"]["layers"][:3]
    assert table["matrices"][0]["weights"][1][0][0][1] == "1/3"
    assert (table["matrices"][1], table["frozen"]) == ({}, ["K1[1,1,1,1]"])


@pytest.mark.parametrize(
    "edit",
    [
        lambda network: network.graph.remove_edge(network["x1"], network["h2"]),
        lambda network: network.graph.add_edge(network["x1"], network["y1"], weight=0.5),
        lambda network: network.get_parameter("pool2").update(weight=2.0),
        lambda network: network.get_parameter("pool2").pop("frozen"),
    ],
)
def test_edited_convolution_is_saved_as_edges(tmp_path, edit):
    scenario = load_text(tmp_path, CONVOLUTION)
    edit(scenario.network)
    assert "weights" in assert_round_trip(scenario, scenario.network, tmp_path / "saved.toml")


@pytest.mark.parametrize(
    ("key", "optimizer"),
    [("optimizer", Adam(beta1=0.5)), ("delta_bar_delta", DeltaBarDelta(kappa=0.25))],
)
def test_optimizer_object_is_saved_with_its_constants(tmp_path, key, optimizer):
    scenario = load_text(tmp_path, GRAPH, {f"training.{key}": optimizer})
    neurosim.save(scenario, scenario.network, tmp_path / "saved.toml")
    assert neurosim.load(tmp_path / "saved.toml").settings.get_optimizer() == optimizer


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, "w"], [1, 2]], r"network.matrices\[1\].weights\[1\]\[2\]: .* got 'w'"),
        ([[1, 2], [True, 2]], r"weights\[2\]\[1\]: .* got true"),
        ([[1, 2], [1, float("nan")]], r"weights\[2\]\[2\]: .* got nan"),
        ([[1, 2], [1, "1/0"]], r"weights\[2\]\[2\]: .* got '1/0'"),
        ([[1, 2], [1]], r"weights\[2\]: has the shape \[1\], but .* has \[2\]"),
    ],
)
def test_invalid_matrix_entry_error_includes_index(rows, message):
    network = {"layers": [2, 2], "activation": "logistic", "matrices": [{"weights": rows}]}
    with pytest.raises(InputError, match=message):
        neurosim.load("mazur", {"network": network, "expect": []})


@pytest.mark.parametrize(
    ("key", "value"), [("beta", True), ("beta", "2"), ("activation", 1), ("agregation", "max")]
)
def test_invalid_neuron_key_error_includes_key(key, value):
    with pytest.raises(InputError, match=rf"network.neurons.h1.{key}: "):
        neurosim.load("mazur", {f"network.neurons.h1.{key}": value})
