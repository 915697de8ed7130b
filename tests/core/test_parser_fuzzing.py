"""Each parser of the core returns a value or raises InputError on mutated input."""

from contextlib import suppress
from copy import deepcopy
from decimal import Decimal
from math import inf, nan
from random import Random

import pytest

import neurosim
from neurosim import InputError, Network
from neurosim.core.activations import get_activation
from neurosim.core.matrix_form import parse_array_name
from neurosim.decimals import parse_decimal

pytestmark = [
    pytest.mark.parametrize("count", [100, pytest.param(5000, marks=pytest.mark.exhaustive)]),
    pytest.mark.filterwarnings("ignore:training diverged"),
]

CHARACTERS = "0129.:-e_/() dWbz∂δ²٣\n\0"
VALUES = [
    *(None, True, 0, 1, 2, -1, 0.5, 1e308, 10**30, 10**400, nan, inf, "", "all", "x1", "w", "max"),
    *([], [1], [[1]], [2, 2], ["a"], [None], (1, 2), {}, {"name": "adam"}, {1: 2}, b"1", 1j),
]
NETWORKS = [
    {
        "layers": [
            {"shape": [1, 1, 2]},
            {"convolution": [2, 2], "channels": 1, "stride": 1, "padding": 1},
            {"max_pool": [2, 2]},
            1,
        ],
        "activation": ["elu:0.5", "linear", "tanh"],
        "init": 0.5,
        "seed": 1,
    },
    {
        "layers": [["x1", "x2"], 1],
        "activation": "tanh",
        "weights": [["x1", "y1", "w"], ["x2", "y1", 0.5]],
        "parameters": {"w": 1},
        "neurons": {"y1": {"aggregation": "product", "beta": 2, "activation": "sin"}},
    },
    {
        "layers": [2, 1, 1],
        "activation": "relu",
        "beta": [1, 2],
        "matrices": [{"weights": [[1, 2]], "biases": [0]}, {"weights": [[1]]}],
    },
]
TRAINING = {
    "inputs": [[0, 1], [1, 0.5]],
    "targets": [[0], [1]],
    "validation": [[[1, 1]], [[0]]],
    "sequences": [1, 1],
    "masks": [[1], [0]],
    "dropout": [0.5],
    "optimizer": {"name": "adam", "beta1": 0.5},
    "rate": 0.1,
    "batch": 2,
    "noise": 0.1,
    "seed": 1,
    "engine": "auto",
}


def mutate_text(text, random):
    start = random.randint(0, len(text))
    inserted_text = "".join(random.choices(CHARACTERS, k=random.randint(0, 2)))
    return text[:start] + inserted_text + text[start + random.randint(0, 2) :]


def mutate_table(table, random):
    """Return a copy of `table` in which one value, at a random depth, is replaced."""
    parent = table = deepcopy(table)
    while True:
        key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not isinstance(parent[key], dict | list) or random.random() < 0.3:
            parent[key] = random.choice(VALUES)
            return table
        parent = parent[key]


def test_mutated_activation_label_is_rejected_or_round_trips(count):
    random = Random(1)
    for _ in range(count):
        with suppress(InputError):
            activation = get_activation(mutate_text("leaky-relu:1.5e-2", random))
            assert get_activation(activation.label) == activation


def test_mutated_array_name_is_rejected_or_round_trips(count):
    random, network = Random(1), Network.layered([1, 1], "tanh")
    for name in random.choices(["dE/dW2", "∂C/∂b1", "moment1(W1)", "δ2", "da/dz1", "x"], k=count):
        if array := parse_array_name(mutate_text(name, random), network):
            assert parse_array_name(str(array), network) == array


def test_parse_decimal_preserves_exact_value(count):
    random = Random(1)
    for _ in range(count):
        digits = "".join(random.choices("0123456789", k=random.randint(1, 25)))
        text = f"{random.randint(-9, 9)}.{digits}e{random.randint(-340, 300)}"
        assert Decimal(str(parse_decimal(text))) == Decimal(text)


def test_mutated_network_is_rejected_or_predicts(count):
    random = Random(1)
    for keywords in random.choices(NETWORKS, k=count):
        with suppress(InputError):
            network = Network.layered(**mutate_table(keywords, random))
            outputs = neurosim.predict(network, [[1] * len(network.inputs)])
            assert outputs.shape == (1, len(network.outputs))


def test_mutated_training_is_rejected_or_completes(count):
    random = Random(1)
    for _ in range(count):
        with suppress(InputError):
            network = Network.layered([2, 1, 1], "tanh")
            assert neurosim.train(network, **mutate_table(TRAINING, random)).stopped
