"""Compares each update with mpmath's numerical derivative of an independent error function."""

import itertools
from random import Random

import mpmath
import networkx as nx
import pytest

import neurosim
from neurosim import Activation, Network, Neuron
from neurosim.core.activations import get_activation
from neurosim.core.losses import LOSSES
from neurosim.core.rule import Rule
from neurosim.core.scheduler import Sample
from neurosim.variants import create_scheduler

PHI = {
    "logistic": lambda x: 1 / (1 + mpmath.exp(-x)),
    "tanh": mpmath.tanh,
    "linear": lambda x: x,
    "relu": lambda x: max(x, 0),
}
SQUARED_ERROR_FACTORS = {"half-sse": 0.5, "sse": 1, "sse-half-step": 0.5}  # the factor on Σ(y − o)²


class RandomGraph:
    """A random acyclic graph with samples, in plain dicts."""

    def __init__(self, random, output, loss):
        sizes = [random.randint(1, 3) for _ in range(random.randint(1, 3))] + [random.randint(2, 3)]
        self.layers = [[f"n{k}_{j}" for j in range(size)] for k, size in enumerate(sizes)]
        self.phi = {u: random.choice(list(PHI)) for layer in self.layers for u in layer}
        self.phi |= dict.fromkeys(self.layers[-1], output)
        self.beta = {u: random.choice([1, 0.5, 1.7]) for u in self.phi}
        self.loss, self.weights = loss, {}
        for k, layer in enumerate(self.layers[1:], 1):
            sources = [*itertools.chain(*self.layers[:k]), "bias"]
            for v in layer:
                for u in random.sample(sources, random.randint(1, len(sources))):
                    self.weights[u, v] = random.uniform(-1, 1)
        self.frozen_edges = {edge for edge in self.weights if random.random() < 0.15}
        self.inputs = [[random.uniform(-1, 1) for _ in self.layers[0]] for _ in range(5)]
        proportions = [[random.uniform(0.1, 1) for _ in self.layers[-1]] for _ in range(5)]
        self.targets = [[share / sum(row) for share in row] for row in proportions]

    def build_network(self):
        layers = [
            [Neuron(u, get_activation(self.phi[u]), self.beta[u]) for u in each]
            for each in self.layers
        ]
        network = Network(layers, [(u, v, w) for (u, v), w in self.weights.items()])
        for edge in self.frozen_edges:
            network.freeze(*edge)
        return network

    def compute_error(self, weights, row):
        o = dict(zip(self.layers[0], self.inputs[row], strict=True)) | {"bias": 1}
        for v in itertools.chain(*self.layers[1:]):
            net = mpmath.fsum(o[u] * w for (u, to), w in weights.items() if to == v)
            o[v] = PHI.get(self.phi[v], mpmath.exp)(self.beta[v] * net)
        pairs = list(zip(self.targets[row], [o[v] for v in self.layers[-1]], strict=True))
        if self.phi[self.layers[-1][0]] == "softmax":
            return -sum(y * mpmath.log(power / sum(p for _, p in pairs)) for y, power in pairs)
        if self.loss == "cross-entropy":
            return -sum(y * mpmath.log(p) + (1 - y) * mpmath.log(1 - p) for y, p in pairs)
        return SQUARED_ERROR_FACTORS.get(self.loss, 1 / len(pairs)) * sum(
            (y - p) ** 2 for y, p in pairs
        )

    def run_gradient_descent(self, batch_size, rate, momentum, decay):
        weights = {edge: mpmath.mpf(w) for edge, w in self.weights.items()}
        steps = dict.fromkeys(weights.keys() - self.frozen_edges, 0)
        for batch_start in range(0, 5, batch_size):
            for edge in steps:
                derivative = sum(
                    self.compute_derivative(weights, edge, row)
                    for row in range(5)[batch_start : batch_start + batch_size]
                )
                decay_term = 0 if edge[0] == "bias" else decay * weights[edge]
                steps[edge] = -rate * (derivative + decay_term) + momentum * steps[edge]
            weights = {edge: w + steps.get(edge, 0) for edge, w in weights.items()}
        return weights

    def compute_derivative(self, weights, edge, row):
        return mpmath.diff(lambda w: self.compute_error(weights | {edge: w}, row), weights[edge])


OUTPUTS = [
    *itertools.product(PHI, ["half-sse", "sse", "mse", "sse-half-step"]),
    ("logistic", "cross-entropy"),
    ("softmax", "cross-entropy"),
]


STEPS = [(1, 0, 0), (2, 0.7, 0.05), (5, 0, 0.1)]  # batch, momentum and decay


@pytest.mark.parametrize(
    ("output", "loss", "batch_size", "momentum", "decay"),
    [
        pytest.param(*output, *step, marks=[pytest.mark.exhaustive] * (step != STEPS[index % 3]))
        for index, output in enumerate(OUTPUTS)
        for step in STEPS
    ],
)
def test_updates_match_mpmath_gradient_descent(output, loss, batch_size, momentum, decay):
    case = RandomGraph(Random(f"{output} {loss} {batch_size}"), output, loss)
    network = case.build_network()
    settings = {"batch": batch_size, "rate": 0.3, "momentum": momentum, "decay": decay}
    result = neurosim.train(
        network, case.inputs, case.targets, loss=loss, engine="objects", **settings
    )
    expected = case.run_gradient_descent(batch_size, settings["rate"], momentum, decay)
    for edge, weight in expected.items():
        assert network.weight(*edge) == pytest.approx(float(weight), abs=1e-12)
    reported_error = sum(case.compute_error(expected, row) for row in range(5)) * (
        1 + (loss == "sse-half-step")
    )
    assert result.error == pytest.approx(float(reported_error), rel=1e-11)


@pytest.mark.parametrize("seed", range(10))
def test_weights_are_independent_of_edge_order_bitwise(seed):
    random = Random(seed)
    case = RandomGraph(random, "tanh", "half-sse")
    original_network = case.build_network()
    case.weights = dict(random.sample(list(case.weights.items()), len(case.weights)))
    shuffled_network = case.build_network()
    shuffled_network.graph = shuffled_network.graph.copy()  # the copy reorders the edges again
    for network in (original_network, shuffled_network):
        neurosim.train(network, case.inputs, case.targets, rate=0.4, epochs=3, engine="objects")
    assert [original_network.weight(*e) for e in case.weights] == [
        shuffled_network.weight(*e) for e in case.weights
    ]


def test_net_is_summed_left_to_right_with_bias_last():
    graph = nx.DiGraph()
    graph.add_nodes_from(["a", "b", "c", "y"])
    graph.add_weighted_edges_from(
        [("bias", "y", 3), ("c", "y", -1e16), ("b", "y", 1), ("a", "y", 1e16)]
    )
    network = Network.from_graph(graph, "linear")
    assert neurosim.predict(network, [[1, 1, 1]], engine="objects") == 3  # 1e16 + 1 is 1e16


def test_custom_activation_reproduces_hagan_exercise_e11_12():
    cube = Activation("cube", lambda x: x**3, lambda x: 3 * x**2)
    network = Network.from_matrices([[[1, -1], [1, 0]], [[1, 1]]], [[1, 2], [1]], [cube, "linear"])
    neurosim.train(network, [[-1, 1]], [[-1]], rate=0.5, loss="mse")
    weights, biases = network.to_matrices()
    assert [network[u].delta for u in ("h1", "h2", "y1")] == [-12, -12, -4]
    # Brandon Morgan's solution prints 6 instead of −6: a sign error in 0 − 0.5·12·1.
    assert [each.tolist() for each in weights] == [[[7, -7], [7, -6]], [[3, -1]]]
    assert [each.tolist() for each in biases] == [[-5, -4], [-1]]


@pytest.mark.parametrize("loss", ["half-sse", "sse", "mse", "sse-half-step"])
def test_grad_equals_derivative_of_reported_error(loss):
    case = RandomGraph(Random(loss), "tanh", loss)
    scheduler = create_scheduler(case.build_network(), Rule(loss=LOSSES[loss]))
    list(scheduler.run_update([Sample(case.inputs[0], case.targets[0])]))  # at the rate 0
    for edge in scheduler.index.edges:
        derivative = case.compute_derivative(case.weights, (edge.u.name, edge.v.name), row=0)
        expected = 2 * derivative if loss == "sse-half-step" else derivative
        assert scheduler.equations.compute_gradient(edge.parameter) == pytest.approx(
            float(expected), abs=1e-13
        )
