import math

import networkx as nx
import numpy as np
import pytest

from neurosim import Activation, InputError, Network, StackMemory, load, predict, train

X, Y = [[0.7, 0.1], [1, 0]], [0, 1]


def build_network(**options):
    return Network.layered([2, 2, 1], "logistic", **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: train(build_network(), X, None, rate=1), "targets: training requires"),
        (lambda: train(build_network(), X, Y, rate=1, validation=(X, None)), "expected a pair"),
        (lambda: train(build_network(), X, Y, rate=1, seed=1.5), "seed: 1.5"),
        (lambda: train(build_network(), X, Y, rate=1, engine=None), "engine: None"),
        (lambda: train(build_network(), [[1j, 0]], [[1]], rate=1), "inputs: expected rows of 2"),
        (lambda: train(build_network(), [[[[0, 1]]]], [[1]], rate=1), "flatten each sample"),
        (lambda: build_network(seed=None), "seed: None"),
        (lambda: build_network(beta="steep"), "beta"),
        (lambda: build_network(beta=10**400), "beta: expected a finite number"),
        (lambda: build_network(init=10**400), "init: expected a finite number"),
        (lambda: build_network(weights=[(["x1"], "h1", 1)]), "there is no neuron"),
        (lambda: Activation(math.sin, math.cos), "give a name"),
        (lambda: Network.from_matrices([[[1, 2], [3]]]), "rows of equal length"),
        (lambda: Network.from_graph(nx.MultiDiGraph([(1, 2), (1, 2)])), "networkx.DiGraph"),
    ],
)
def test_invalid_argument_error_includes_its_name(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_float32_weight_does_not_round_the_sums():
    float32_network, float64_network = build_network(), build_network()
    float32_network.get_edge("x1", "h1")["weight"] = np.float32(0.3)
    float64_network.get_edge("x1", "h1")["weight"] = float(np.float32(0.3))
    assert (predict(float32_network, X, engine="objects") == predict(float64_network, X)).all()


def test_numpy_values_are_accepted_as_lists_and_numbers():
    memory = StackMemory(Network.layered([3, 2, 3], "logistic"))
    assert memory.learn([[1]], rate=0.1, epochs=np.int64(2)).epochs == 2
    scenario = load("xor", {"seed": np.int64(2), "network.layers": np.array([2, 3, 1])})
    assert (scenario.header.seed, scenario.network.shape) == (2, "2-3-1")
    array_network = Network.from_matrices(np.ones((2, 2, 2)), np.ones((2, 2)), "linear")
    assert predict(array_network, [[1, 2]]).tolist() == [[9, 9]]


@pytest.mark.parametrize("engine", ["objects", "auto"])
def test_nan_output_is_scored_as_incorrect(engine):
    network = Network.from_matrices([[[1e300, -1e300]]], activation="linear")
    result = train(network, [[1e300, 1e300]], [0], rate=0, epochs=0, engine=engine)
    assert result.accuracy == 0
