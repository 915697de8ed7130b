"""A seed gives identical trained weights on every platform; tools/check-portability reruns this.

The rates are so large that training is chaotic, so any rounding difference changes a digest.
"""

import hashlib
import math
import struct

import numpy as np
import pytest

import neurosim
from neurosim.engines.fast.support import is_extension_built

if is_extension_built():
    from neurosim.engines.fast.hardware import list_instruction_sets

CONVOLUTION = [{"shape": [1, 3, 3]}, {"convolution": [2, 2], "channels": 2}, {"max_pool": [2, 1]}]

# The arguments of `Network.layered`, the settings, and the first digits of the weights' SHA-256.
RUNS = {
    "logistic": (
        ([9, 5, 3], "logistic"),
        {"rate": 3, "momentum": 0.5, "decay": 0.003},
        "2d8e6c64635e9a4f",
    ),
    "tanh": (([9, 9, 3], "tanh"), {"rate": 0.4, "batch": 4, "decay": 0.05}, "a02a24c9d74ab95c"),
    "adam": (
        ([9, 4, 4, 3], ["elu", "silu", "softmax"]),
        {"optimizer": "adam", "rate": 0.3, "batch": 5, "dropout": 0.2, "decay": 0.01},
        "86a6ddb8cbbbf795",
    ),
    "convolution": (
        ([*CONVOLUTION, 3], ["tanh", "gelu-tanh", "softmax"]),
        {"rate": 0.4, "decay": 0.01},
        "56aa5dc94a9dc097",
    ),
    "bptt": (
        ([9, 5, 3], ["tanh", "softmax"]),
        {"rate": 0.4, "bptt": 4, "decay": 0.01},
        "a51650a49942b3f3",
    ),
}


def train_weights(name, engine, is_perturbed=False):
    """Return the weights after 5,000 samples. `is_perturbed` changes the rate by 1 ulp."""
    arguments, settings, _ = RUNS[name]
    context = neurosim.Context() if "bptt" in settings else None
    network = neurosim.Network.layered(*arguments, context=context)
    generator = np.random.RandomState(1)
    inputs, targets = generator.rand(40, 9) * 4 - 2, np.eye(3)[generator.randint(3, size=40)]
    if is_perturbed:
        settings = settings | {"rate": math.nextafter(settings["rate"], 0)}
    neurosim.train(network, inputs, targets, epochs=125, shuffle=True, engine=engine, **settings)
    return [edge["weight"] for *_, edge in network.iterate_edges()]


def compute_digest(weights):
    return hashlib.sha256(struct.pack(f"<{len(weights)}d", *weights)).hexdigest()[:16]


@pytest.mark.parametrize("instruction_set", list_instruction_sets() if is_extension_built() else [])
@pytest.mark.parametrize("name", RUNS)
def test_fast_engine_matches_recorded_digest(name, instruction_set, monkeypatch):
    monkeypatch.setenv("NEUROSIM_INSTRUCTION_SET", instruction_set)
    assert compute_digest(train_weights(name, "fast")) == RUNS[name][-1]


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", RUNS)
def test_object_engine_matches_recorded_digest(name):
    assert compute_digest(train_weights(name, "objects")) == RUNS[name][-1]


@pytest.mark.skipif(not is_extension_built(), reason="the object engine takes seconds")
@pytest.mark.parametrize("name", RUNS)
def test_training_amplifies_one_ulp_perturbation(name):
    difference = np.subtract(train_weights(name, "fast"), train_weights(name, "fast", True))
    assert abs(difference).max() > 0.1
