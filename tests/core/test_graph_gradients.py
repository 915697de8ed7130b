"""Compares updates with shared parameters, products, maxima, dropout, convolution and unrolling
with mpmath's numerical derivatives of independent error functions."""

from itertools import chain, product
from random import Random

import mpmath
import numpy as np
import pytest
from mpmath import mpf

import neurosim
from neurosim import Context, Network
from neurosim.core.losses import LOSSES
from neurosim.core.quantities import Quantity
from neurosim.core.rule import Rule
from neurosim.core.scheduler import Sample
from neurosim.variants import create_scheduler


def apply_logistic(x):
    return 1 / (1 + mpmath.exp(-x))


def apply_gelu_tanh(x):
    return x / 2 * (1 + mpmath.tanh(mpmath.sqrt(2 / mpmath.pi) * (x + mpf("0.044715") * x**3)))


PHI = {
    "sigmoid": apply_logistic,
    "tanh": mpmath.tanh,
    "identity": lambda x: x,
    "leaky-relu:0.2": lambda x: x if x > 0 else x / 5,
    "elu": lambda x: x if x > 0 else mpmath.exp(x) - 1,
    "gelu": lambda x: x * mpmath.ncdf(x),
    "gelu-tanh": apply_gelu_tanh,
    "silu": lambda x: x * apply_logistic(x),
    "softplus": lambda x: mpmath.log(1 + mpmath.exp(x)),
    "sin": mpmath.sin,
    "cos": mpmath.cos,
    "exp": mpmath.exp,
}
AGGREGATION_FUNCTIONS = {"sum": mpmath.fsum, "product": mpmath.fprod, "max": max}
LOSS_FUNCTIONS = {
    "sse": lambda y, o, count: (y - o) ** 2,
    "mse": lambda y, o, count: (y - o) ** 2 / count,
    "mae": lambda y, o, count: abs(y - o) / count,
    "huber": lambda y, o, count: ((y - o) ** 2 / 2 if abs(y - o) < 1 else abs(y - o) - 0.5) / count,
    "output": lambda y, o, count: y * o,
}
ENGINES = ["objects", "auto"]


def list_seeds(default_count, exhaustive_count):
    exhaustive_seeds = range(default_count, exhaustive_count)
    return [
        *range(default_count),
        *(pytest.param(k, marks=pytest.mark.exhaustive) for k in exhaustive_seeds),
    ]


def compute_derivative(function, values, key):
    return mpmath.diff(lambda x: function(values | {key: x}), values[key])


class RandomGraph:
    """A random graph with shared parameters, and a random activation and aggregation per neuron."""

    def __init__(self, seed):
        random = Random(seed)
        sizes = [random.randint(2, 3) for _ in range(random.randint(3, 4))]
        self.layers = [[f"n{k}_{j}" for j in range(size)] for k, size in enumerate(sizes)]
        self.edges, self.neurons = [], {}
        for index, layer in enumerate(self.layers[1:], 1):
            sources = [*chain(*self.layers[:index]), "bias"]
            for v in layer:
                selected_sources = random.sample(sources, random.randint(1, 3))
                self.edges += [(u, v, f"w{random.randint(1, 8)}") for u in selected_sources]
                self.neurons[v] = {
                    "activation": random.choice(list(PHI)) if index < len(sizes) - 1 else "silu",
                    "aggregation": random.choice(list(AGGREGATION_FUNCTIONS)),
                    "beta": random.choice([1, 0.7]),
                }
        self.parameters = {name: random.uniform(-1, 1) for *_, name in self.edges}
        self.loss = random.choice(list(LOSS_FUNCTIONS))
        self.inputs = [[random.uniform(-1, 1) for _ in self.layers[0]] for _ in range(2)]
        self.targets = [[random.uniform(-2, 2) for _ in self.layers[-1]] for _ in range(2)]
        self.hidden_names = list(chain(*self.layers[1:-1]))
        self.masks = [[int(random.random() < 0.75) for _ in self.hidden_names] for _ in range(2)]

    def build_network(self):
        keys = {"weights": self.edges, "parameters": self.parameters, "neurons": self.neurons}
        return Network.layered(self.layers, "linear", **keys)

    def compute_error(self, values, row, dropout=0):
        """Return E of `row`. `values` holds the parameters, and optional offsets to neurons' o."""
        o = {u: x + values.get(u, 0) for u, x in zip(self.layers[0], self.inputs[row], strict=True)}
        o["bias"], masks = 1, dict(zip(self.hidden_names, self.masks[row], strict=True))
        for v, keys in self.neurons.items():
            terms = [o[u] * values[name] for u, target, name in self.edges if target == v]
            net = AGGREGATION_FUNCTIONS[keys["aggregation"]](terms)
            o[v] = PHI[keys["activation"]](keys["beta"] * net) + values.get(v, 0)
            if dropout and v in masks:
                o[v] *= masks[v] / (1 - mpf(dropout))
        pairs = zip(self.targets[row], map(o.get, self.layers[-1]), strict=True)
        return sum(
            LOSS_FUNCTIONS[self.loss](y, output, len(self.layers[-1])) for y, output in pairs
        )


@pytest.mark.parametrize("seed", list_seeds(20, 40))
def test_random_graph_update_matches_numerical_gradient(seed):
    graph, dropout = RandomGraph(seed), 0.25 * (seed % 2)
    settings = {"rate": 0.5, "batch": 2, "loss": graph.loss, "dropout": dropout}
    masks, networks = graph.masks if dropout else None, [graph.build_network() for _ in ENGINES]
    for network, engine in zip(networks, ENGINES, strict=True):
        neurosim.train(network, graph.inputs, graph.targets, masks=masks, engine=engine, **settings)

    def compute_total_error(values):
        return sum(graph.compute_error(values, row, dropout) for row in range(2))

    for name, weight in graph.parameters.items():
        expected = weight - 0.5 * compute_derivative(compute_total_error, graph.parameters, name)
        for network in networks:
            assert network.weight(name) == pytest.approx(float(expected), abs=1e-12)


@pytest.mark.parametrize("seed", list_seeds(10, 20))
def test_neuron_and_parameter_gradients_match_numerical_derivatives(seed):
    graph = RandomGraph(seed)
    network = graph.build_network()
    scheduler = create_scheduler(network, Rule(loss=LOSSES[graph.loss], is_gradient_only=True))
    list(scheduler.run_update([Sample(graph.inputs[0], graph.targets[0])]))
    values = graph.parameters | dict.fromkeys(chain(*graph.layers), 0)
    for name in values:
        is_neuron = name in network
        names = (name,) if is_neuron else network.normalize_parameter_names(name)
        actual = Quantity("grad_o" if is_neuron else "grad", names).read_from(scheduler)
        expected = compute_derivative(lambda each: graph.compute_error(each, 0), values, name)
        assert actual == pytest.approx(float(expected), abs=1e-12)


def test_max_neuron_backpropagates_to_first_tied_term():
    network = Network.layered(
        [2, 1], "linear", init=0, bias=False, neurons={"y1": {"aggregation": "max"}}
    )
    neurosim.train(network, [[1, 1]], [[1]], rate=1)
    assert (network.weight("x1", "y1"), network.weight("x2", "y1")) == (1, 0)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("stride", "padding"), [(1, 0), (2, 1)])
def test_convolution_and_pooling_updates_match_numerical_gradient(stride, padding, engine):
    convolution = {"convolution": [2, 3], "channels": 2, "stride": stride, "padding": padding}
    layers = [{"shape": [2, 4, 5]}, convolution, {"max_pool": [2, 2]}, 1]
    network = Network.layered(layers, "tanh")
    image = np.random.RandomState(1).uniform(-1, 1, (2, 4, 5))
    (kernel, _, dense_weights), (biases, _, dense_bias) = network.to_matrices()
    padded_image = np.pad(image, [(0, 0), (padding, padding), (padding, padding)])
    windows = np.lib.stride_tricks.sliding_window_view(padded_image, (2, 3), (1, 2))[
        :, ::stride, ::stride
    ]
    values = {index: kernel[index] for index in np.ndindex(kernel.shape)} | dict(enumerate(biases))

    def compute_error(values):
        weights = np.array([values[index] for index in np.ndindex(kernel.shape)], dtype=object)
        nets = np.tensordot(weights.reshape(kernel.shape), windows, ([1, 2, 3], [0, 3, 4]))
        pooled_outputs = [
            mpmath.tanh(nets[channel, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2].max() + values[channel])
            for channel, i, j in product(
                range(2), range(nets.shape[1] // 2), range(nets.shape[2] // 2)
            )
        ]
        return (
            0.5 - mpmath.tanh(mpmath.fdot(pooled_outputs, dense_weights[0]) + dense_bias[0])
        ) ** 2 / 2

    neurosim.train(network, [image.ravel()], [[0.5]], rate=1, engine=engine)
    (new_kernel, *_), (new_biases, *_) = network.to_matrices()
    for key, value in values.items():
        actual = new_kernel[key] if isinstance(key, tuple) else new_biases[key]
        assert actual == pytest.approx(
            float(value - compute_derivative(compute_error, values, key)), abs=1e-12
        )


INPUTS = np.random.RandomState(2).uniform(-1, 1, (8, 2))
TARGETS = np.eye(2)[[0, 1, 1, 0, 1, 0, 0, 1]]
LENGTHS = [5, 3]


def run_recurrent_network(weights, context, output, rows, state):
    """Return E summed over the consecutive `rows`, and the final context `state`."""
    error = 0
    for row in rows:
        o = {"x1": INPUTS[row, 0], "x2": INPUTS[row, 1], "c1": state[0], "c2": state[1], "bias": 1}

        def compute_nets(names, o=o):
            return [sum(o[u] * w for (u, v), w in weights.items() if v == name) for name in names]

        o["h1"], o["h2"] = hidden_outputs = list(map(mpmath.tanh, compute_nets(["h1", "h2"])))
        outputs = nets = compute_nets(["y1", "y2"])
        if output == "softmax":
            error += mpmath.log(sum(map(mpmath.exp, nets))) - mpmath.fdot(nets, TARGETS[row])
        else:
            outputs = list(map(apply_logistic, nets))
            error += sum((y - each) ** 2 for y, each in zip(TARGETS[row], outputs, strict=True)) / 2
        copied_outputs = hidden_outputs if context.layer == 1 else outputs
        state = [new + context.decay * old for new, old in zip(copied_outputs, state, strict=True)]
    return error, state


RECURRENT_CASES = [  # the context, the output activation, and the `bptt` of the default test run
    (Context(), "logistic", "all"),
    (Context(decay=0.3, start=0.1), "softmax", 2),
    (Context(-1), "logistic", 1),
    (Context(-1, decay=0.5), "logistic", 2),
]


@pytest.mark.parametrize(
    ("context", "output", "bptt"),
    [
        pytest.param(context, output, bptt, marks=[pytest.mark.exhaustive] * (bptt != default))
        for context, output, default in RECURRENT_CASES
        for bptt in (1, 2, "all")
    ],
)
def test_bptt_update_matches_numerical_gradient_per_window(context, output, bptt):
    initial_network = Network.layered(
        [2, 2, 2], ["tanh", output], context=context, init=1, shortcuts=True
    )
    weights = {(u.name, v.name): edge["weight"] for u, v, edge in initial_network.iterate_edges()}
    step_count, sequences = 5 if bptt == "all" else bptt, [range(5), range(5, 8)]
    for sequence in sequences:
        state = [context.start] * 2
        for start in range(0, len(sequence), step_count):
            arguments = context, output, sequence[start : start + step_count], state
            state = run_recurrent_network(weights, *arguments)[1]
            weights = {
                edge: weight
                - 0.5
                * compute_derivative(
                    lambda w, a=arguments: run_recurrent_network(w, *a)[0], weights, edge
                )
                for edge, weight in weights.items()
            }
    errors = [
        run_recurrent_network(weights, context, output, each, [context.start] * 2)[0]
        for each in sequences
    ]
    settings = {"rate": 0.5, "bptt": bptt, "loss": None if output == "softmax" else "mse"}
    for engine in ENGINES:
        network = initial_network.copy()
        result = neurosim.train(
            network, INPUTS, TARGETS, sequences=LENGTHS, engine=engine, **settings
        )
        for edge, weight in weights.items():
            assert network.weight(*edge) == pytest.approx(float(weight), abs=1e-12)
        assert result.error == pytest.approx(float(sum(errors)), abs=1e-11)


@pytest.mark.parametrize("engine", ENGINES)
def test_bptt_context_receives_unmasked_output_of_dropped_neuron(engine):
    matrices = [{"weights": [[1, 1]]}, {"weights": [[1]]}]
    network = Network.layered([1, 1, 1], "linear", matrices=matrices, context=Context(start=0))
    settings = {"rate": 0.125, "dropout": 0.5, "bptt": "all", "engine": engine}
    neurosim.train(network, [1, 0], [0, 0], masks=[[0], [1]], **settings)
    # o(h1) is 1 in both steps, masked to 0 and 2, so y1@2 = 2 and ∂E/∂W(h1,y1) = 2·2.
    assert network.weight("h1", "y1") == 1 - 0.125 * 4
