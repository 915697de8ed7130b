"""Compares each optimizer with a NumPy implementation of its published formula."""

import numpy as np
import pytest

import neurosim

RANDOM = np.random.RandomState(3)
X, Y = RANDOM.randn(6, 3), RANDOM.randn(6, 2)
RATE, DECAY = 0.1, 0.05


def compute_adam_step(g, state, t, root=lambda v: np.sqrt(v) + 1e-8):
    state["m"] = 0.9 * state.get("m", 0) + 0.1 * g
    state["v"] = 0.999 * state.get("v", 0) + 0.001 * g**2
    return -RATE * state["m"] / (1 - 0.9**t) / root(state["v"] / (1 - 0.999**t))


def compute_keras_adam_step(g, state, t):
    compute_adam_step(g, state, t)
    return -RATE * np.sqrt(1 - 0.999**t) / (1 - 0.9**t) * state["m"] / (np.sqrt(state["v"]) + 0.01)


def compute_rmsprop_step(g, state, t):
    state["v"] = 0.99 * state.get("v", 0) + 0.01 * g**2
    return -RATE * g / (np.sqrt(state["v"]) + 1e-8)


def compute_optax_adagrad_step(g, state, t):
    state["v"] = state.get("v", 0.1) + g**2
    return -RATE * g / np.sqrt(state["v"] + 0.01)


def compute_adagrad_step(g, state, t):
    state["v"] = state.get("v", 0) + g**2
    return -RATE * g / (np.sqrt(state["v"]) + 1e-10)


def compute_rprop_step(g, state, t):
    gradient_product = g * state.get("p", 0)
    factor = np.select([gradient_product > 0, gradient_product < 0], [1.2, 0.5], 1)
    state["size"] = np.clip(state.get("size", RATE) * factor, 0.02, 0.15)
    state["p"] = np.where(gradient_product < 0, 0, g)
    return -state["size"] * np.sign(state["p"])


CASES = {
    "adam": ("adam", [], compute_adam_step),
    "adamw": ("adamw", [], compute_adam_step),
    "keras adam": (
        {"name": "adam", "epsilon": 0.01},
        ["epsilon-before-correction"],
        compute_keras_adam_step,
    ),
    "rmsprop": ("rmsprop", [], compute_rmsprop_step),
    "adagrad": ("adagrad", [], compute_adagrad_step),
    "optax adagrad": (
        {"name": "adagrad", "epsilon": 0.01, "initial": 0.1},
        ["epsilon-inside-root"],
        compute_optax_adagrad_step,
    ),
    "rprop": ({"name": "rprop", "min_step": 0.02, "max_step": 0.15}, [], compute_rprop_step),
}


@pytest.mark.parametrize("engine", ["objects", "auto"])
@pytest.mark.parametrize("name", CASES)
def test_optimizer_matches_published_formula(name, engine):
    optimizer, variants, compute_step = CASES[name]
    network = neurosim.Network.layered([3, 2], "linear")
    weights, state = np.column_stack([each[0] for each in network.to_matrices()]), {}
    for t in range(1, 21):
        rows = slice(0, 3) if t % 2 else slice(3, 6)
        inputs = np.column_stack([X[rows], np.ones(3)])
        gradient = (inputs @ weights.T - Y[rows]).T @ inputs / 3
        decay = DECAY * weights * [1, 1, 1, 0]
        if name == "adamw":
            weights = weights + compute_step(gradient, state, t) - RATE * decay
        else:
            weights = weights + compute_step(gradient + decay, state, t)
    settings = {"rate": RATE, "decay": DECAY, "batch": 3, "epochs": 10, "engine": engine}
    neurosim.train(
        network, X, Y, optimizer=optimizer, variants=[*variants, "batch-mean"], **settings
    )
    actual = np.column_stack([each[0] for each in network.to_matrices()])
    np.testing.assert_allclose(actual, weights, rtol=0, atol=1e-12)
