import copy
import math
import pickle

import networkx as nx
import numpy as np
import pytest

import neurosim
from neurosim import InputError, Network


def list_layer_names(network):
    return [[u.name for u in layer] for layer in network.layers]


def test_layer_sizes_generate_default_neuron_names():
    network = Network.layered([2, 2, 1, 1], "tanh")
    assert list_layer_names(network) == [["x1", "x2"], ["h1", "h2"], ["h3"], ["y1"]]
    assert isinstance(network.graph, nx.DiGraph)
    assert network["bias"].o == 1


@pytest.mark.parametrize(
    ("options", "edge_count"), [({}, 13), ({"bias": False}, 9), ({"shortcuts": True}, 15)]
)
def test_bias_and_shortcuts_determine_edge_count(options, edge_count):
    assert Network.layered([2, 3, 1], "tanh", **options).graph.number_of_edges() == edge_count


def test_seed_reproduces_published_mersenne_twister_stream():
    network = Network.layered([1, 1], "tanh", init=1, seed=5489)
    assert network.weight("x1", "y1") == pytest.approx(2 * 0.8147236863931789 - 1, abs=1e-15)


def test_graph_weight_edit_affects_next_step():
    run = neurosim.load("mazur").start("objects")
    network, steps = run.network, run.steps()
    next(steps)
    network.graph.edges[network["i1"], network["h2"]]["weight"] = 10
    net = next(event.value for event in steps if event.quantity == "net(h2)")
    assert net == pytest.approx(0.05 * 10 + 0.1 * 0.3 + 0.35)


def test_matrices_round_trip():
    weights, biases = [[[1, 2], [3, 4], [5, 6]], [[7, 8, 9]]], [[0.1, 0.2, 0.3], [0.4]]
    network = Network.from_matrices(weights, biases, "linear")
    assert network.weight("x2", "h3") == 6
    assert [[each.tolist() for each in part] for part in network.to_matrices()] == [weights, biases]
    expected = np.dot(weights[1], np.dot(weights[0], [1, -1]) + biases[0]) + biases[1]
    assert neurosim.predict(network, [[1, -1]])[0] == pytest.approx(expected)


def test_from_graph_assigns_sinks_to_last_layer():
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(
        [("a", "early", 1), ("a", "h", 2), ("h", "late", 3), ("bias", "h", 4)]
    )
    network = Network.from_graph(graph, "linear")
    assert list_layer_names(network) == [["a"], ["h"], ["early", "late"]]
    assert neurosim.predict(network, [[1]]).tolist() == [[1, 18]]


@pytest.mark.parametrize(
    "copy_network",
    [
        Network.copy,
        copy.deepcopy,
        lambda n: pickle.loads(pickle.dumps(n)),
        lambda n: Network.from_graph(n.graph),
    ],
)
def test_copy_trains_identically_and_independently(copy_network):
    network = Network.layered([2, 2, 3], ["tanh", "softmax"], beta=[2, 1])
    network.freeze("x1")
    clone = copy_network(network)
    for each in network, clone:
        neurosim.train(each, [[1, 2]], [[0, 1, 0]], rate=1)
    assert neurosim.predict(network, [1, 2]).tolist() == neurosim.predict(clone, [1, 2]).tolist()


@pytest.mark.parametrize(
    ("build_network", "message"),
    [
        (lambda: Network.from_graph(nx.DiGraph([("a", "b"), ("b", "a")])), "cycle"),
        (lambda: Network.from_graph(nx.DiGraph([("a", "b")])), "the weight is None"),
        (lambda: Network.from_matrices([[[1, 2]], [[1, 2]]]), r"\[to\]\[from\]"),
        (lambda: Network.layered([2, 1], "logisitc"), "logistic"),
        (lambda: Network.layered([2, 2, 2], "softmax"), "output layer only"),
        (lambda: Network.layered([2000, 2000, 1], "tanh"), "2,000,000"),
        (lambda: Network.layered([10**12, 1], "tanh"), "2,000,000"),
        (lambda: Network.layered([2, 2, 1], "tanh", shortcuts=True).to_matrices(), "skips"),
    ],
)
def test_invalid_network_raises_input_error(build_network, message):
    with pytest.raises(InputError, match=message):
        build_network()


@pytest.mark.parametrize("activation", ["logistic", "tanh", "softmax"])
def test_activation_saturates_without_overflow(activation):
    network = Network.from_matrices([[[1], [-1]]], None, activation, beta=10)
    outputs = neurosim.predict(network, [[1e308], [-80]], engine="objects")
    low = -1 if activation == "tanh" else 0
    assert outputs.tolist() == [[1, low], [low, 1]]


def test_cross_entropy_is_finite_when_output_rounds_to_one():
    network = Network.from_matrices([[[50]]], None, "logistic")
    result = neurosim.train(network, [[1]], [[0]], rate=0, loss="cross-entropy", engine="objects")
    assert result.error == pytest.approx(math.log(1 + math.exp(50)))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda n: n.graph.add_edge(n["y1"], n["h1"], weight=1), "runs backward"),
        (lambda n: n.graph.add_edge("x1", "y1", weight=1), "the node x1 was added or removed"),
        (lambda n: n.graph.remove_node(n["h2"]), "the node h2 was added or removed"),
    ],
)
@pytest.mark.parametrize("engine", ["objects", "auto"])
def test_invalid_graph_edit_raises_input_error(edit, message, engine):
    network = Network.layered([2, 2, 1], "tanh")
    edit(network)
    with pytest.raises(InputError, match=message):
        neurosim.predict(network, [[1, 2]], engine=engine)
