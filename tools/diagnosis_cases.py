"""Misconfigured networks, each derived from a converging network by one injected fault."""

from collections.abc import Iterator
from functools import Placeholder, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurosim.scenario.document import apply_overrides
from neurosim.scenario.scenario import Scenario, build_scenario


class DiagnosisCase(NamedTuple):
    cause: str
    name: str
    document: dict  # of the faulty scenario

    def build_scenario(self, overrides=None) -> Scenario:
        return build_scenario(apply_overrides(self.document, overrides or {}), Path("case.toml"))


def create_document(data, hidden, activation, init, rate, epochs, **training):
    return {
        "network": {"hidden": hidden, "activation": activation, "init": init},
        "data": data,
        "training": {"rate": rate, "epochs": epochs, "shuffle": True, **training},
    }


def create_points(shape, count, seed):
    """Return inline data: `count` random 2-D points, with the target function `shape`."""
    x, y = np.random.RandomState(seed).uniform(-1, 1, (2, count))
    targets = {
        "circle": x * x + y * y < 0.6,
        "quadrants": x * y > 0,
        "line": x + 2 * y > 0.3,
        "band": abs(x - y) < 0.6,
        "plane": 2 * x - y,
        "saddle": x * x - y * y,
    }[shape]
    return {"inputs": np.c_[x, y].tolist(), "targets": targets.astype(float)[:, None].tolist()}


def create_curve(function, points=40, **keys):
    return {"task": "function", "function": function, "points": points, **keys}


def scale_inputs(document, scale, offset=0):
    return {"data.inputs": (np.array(document["data"]["inputs"]) * scale + offset).tolist()}


def edit_weights(document, edit):
    """Return overrides with explicit matrices, which `edit` changes in place."""
    weights, biases = DiagnosisCase("", "", document).build_scenario().network.to_matrices()
    edit(weights, biases)
    layers = [weights[0].shape[1], *map(len, weights)]
    matrices = [
        {"weights": w.tolist(), "biases": b.tolist()} for w, b in zip(weights, biases, strict=True)
    ]
    activation = document["network"]["activation"]
    return {"network": {"layers": layers, "activation": activation, "matrices": matrices}}


def set_biases(document, value, layer=0):
    return edit_weights(document, lambda weights, biases: biases[layer].fill(value))


def fill_weights(document, value):
    return edit_weights(document, lambda weights, biases: [a.fill(value) for a in weights + biases])


def add_hidden_layers(document, depth, width, activation, init):
    output = np.atleast_1d(document["network"]["activation"]).tolist()[-1]
    activations = [activation] * depth + [output]
    return {"network": {"hidden": [width] * depth, "activation": activations, "init": init}}


def remove_hidden_layers(document):
    output = np.atleast_1d(document["network"]["activation"]).tolist()[-1]
    return {"network.hidden": 0, "network.activation": output}


def find_local_minimum_seeds(document, first_seed, count) -> Iterator[dict]:
    """Yield `count` seed overrides for which accuracy is below 1 after ten times the epochs."""
    case = DiagnosisCase("", "", document)
    epochs = {"training.epochs": 10 * document["training"]["epochs"]}
    for seed in range(first_seed, first_seed + 200):
        run = case.build_scenario({"seed": seed, **epochs}).start()
        run.advance()
        if run.stopped == "epochs" and run.compute_score(run.samples).accuracy < 1:
            yield {"seed": seed}
            if not (count := count - 1):
                return


def generate_cases(documents, faults) -> Iterator[DiagnosisCase]:
    """Yield the cases of `faults`: (cause, key of `documents`, overrides or their factory)."""
    for cause, name, overrides in faults:
        keys = overrides(documents[name]) if callable(overrides) else overrides
        for each in [keys] if isinstance(keys, dict) else keys:
            yield DiagnosisCase(cause, name, apply_overrides(documents[name], each))


def set_key(cause, key, **values_by_document):
    return [(cause, name, {key: value}) for name, value in values_by_document.items()]


def apply_fault(cause, get_overrides, **arguments_by_document):
    return [
        (
            cause,
            name,
            partial(get_overrides, Placeholder, *arguments) if arguments else get_overrides,
        )
        for name, arguments in arguments_by_document.items()
    ]


XOR = {"task": "xor", "bits": 2}
IRIS = {"file": "bundled:iris.csv"}
DIGITS = {"file": "bundled:digits.csv", "scale": 16}
TUNING_DOCUMENTS = {
    "xor": create_document(XOR, 4, "logistic", 1.0, 0.5, 5000),
    "xor_2": create_document(XOR, 2, "logistic", 2.0, 0.5, 8000, stop_within=0.1),
    "xor_tanh": create_document(XOR, 2, "tanh", 1.0, 0.1, 2000, stop_within=0.2),
    "parity": create_document({"task": "parity", "bits": 3}, 8, "tanh", 0.7, 0.05, 1000),
    "encoder": create_document({"task": "encoder", "size": 8}, 4, "logistic", 0.5, 0.5, 2000),
    "sine": create_document(create_curve("sine"), 10, ["tanh", "linear"], 1.0, 0.02, 400),
    "abs": create_document(
        create_curve("abs"), 16, ["relu", "linear"], "he", 0.01, 200, optimizer="adam", batch=8
    ),
    "circle": create_document(
        create_points("circle", 80, 1),
        12,
        ["relu", "logistic"],
        "he",
        0.05,
        300,
        loss="cross-entropy",
    ),
    "quadrants": create_document(
        create_points("quadrants", 80, 2), 8, ["tanh", "logistic"], 1.0, 0.1, 400, momentum=0.8
    ),
    "plane": create_document(create_points("plane", 30, 3), 0, "linear", 0.5, 0.05, 50, loss="mse"),
    "iris": create_document(IRIS, 6, ["tanh", "softmax"], 0.5, 0.02, 60),
    "digits": create_document(DIGITS, 16, ["relu", "softmax"], "he", 0.02, 6),
    "noisy": create_document(
        create_curve("sine", 12, noise=0.4, validation=60),
        30,
        ["tanh", "linear"],
        3.0,
        0.01,
        8000,
        optimizer="adam",
        batch="all",
    ),
}
TUNING_FAULTS = [
    *set_key("rate-too-high", "training.rate", xor=100, parity=3, sine=1, abs=3, circle=5, plane=2),
    *set_key("rate-too-high", "training.rate", iris=20, digits=1),
    *set_key("rate-too-high", "training.rate", encoder=30, sine=0.25, abs=0.3, quadrants=3, iris=2),
    *set_key("rate-too-low", "training.rate", xor=0.005, encoder=0.005, sine=1e-4, abs=1e-5),
    *set_key("rate-too-low", "training.rate", quadrants=1e-4, plane=1e-5, iris=1e-5, digits=1e-5),
    *set_key("rate-too-low", "training.rate", xor_2=0.05, parity=0.002, circle=0.001, sine=0.001),
    *set_key("identical-units", "network.init", encoder=0, sine=0, circle=0, iris=0),
    *apply_fault("identical-units", fill_weights, parity=[0.3], quadrants=[0.3]),
    *set_key("saturated-units", "network.init", parity=30, encoder=30, quadrants=30),
    *set_key("saturated-units", "network.init", iris=20, sine=100),
    *set_key("saturated-units", "network.beta", xor=50),
    *apply_fault("saturated-units", set_biases, sine=[8]),
    *apply_fault("dead-units", set_biases, abs=[-6], circle=[-6], digits=[-6]),
    *apply_fault("dead-units", set_biases, abs=[-2.5]),
    *apply_fault(
        "vanishing-gradient",
        add_hidden_layers,
        sine=[8, 8, "logistic", "xavier"],
        iris=[6, 8, "logistic", 0.5],
        parity=[6, 8, "tanh", 0.05],
        circle=[5, 12, "logistic", 0.3],
        xor=[4, 4, "logistic", 0.5],
        abs=[10, 8, "logistic", 0.3],
    ),
    *apply_fault("unscaled-inputs", scale_inputs, circle=[500], quadrants=[10, 100], plane=[100]),
    *apply_fault("unscaled-inputs", scale_inputs, quadrants=[0.001]),
    *set_key("unscaled-inputs", "data.scale", digits="none", iris=0.01),
    *apply_fault(
        "not-separable", remove_hidden_layers, xor=[], parity=[], sine=[], circle=[], quadrants=[]
    ),
    *apply_fault("local-minimum", find_local_minimum_seeds, xor_2=[1, 3], xor_tanh=[1, 3]),
    *(("overfitting", "noisy", {"seed": seed}) for seed in (1, 2, 3)),
    ("overfitting", "noisy", {"data.function": "parabola", "data.noise": 0.2}),
]

# Held-out cases: written after the diagnosis thresholds were tuned.
HELD_OUT_DOCUMENTS = {
    "symmetry": create_document(
        {"task": "symmetry", "bits": 4}, 6, "logistic", 1.0, 0.3, 1500, momentum=0.8
    ),
    "parity": create_document(
        {"task": "parity", "bits": 4},
        20,
        ["relu", "logistic"],
        "he",
        0.01,
        600,
        optimizer="adam",
        batch=4,
        loss="cross-entropy",
    ),
    "parity_3": create_document(
        {"task": "parity", "bits": 3}, 3, "logistic", 2.5, 0.5, 4000, momentum=0.5, stop_within=0.2
    ),
    "xor_mse": create_document(
        XOR, 2, ["tanh", "logistic"], 1.5, 0.3, 3000, loss="mse", batch="all", stop_within=0.2
    ),
    "encoder": create_document(
        {"task": "encoder", "size": 12},
        5,
        ["tanh", "softmax"],
        "xavier",
        0.1,
        300,
        optimizer="adagrad",
    ),
    "bump": create_document(
        create_curve("bump", 50),
        [12, 12],
        ["tanh", "tanh", "linear"],
        1.0,
        0.003,
        400,
        optimizer="rmsprop",
        batch=10,
        loss="huber",
    ),
    "parabola": create_document(
        create_curve("parabola", 30), 20, ["gelu", "linear"], 1.0, 0.01, 300, loss="sse"
    ),
    "sine": create_document(
        create_curve("sine", 60),
        8,
        ["logistic", "linear"],
        2.0,
        0.01,
        400,
        optimizer="rprop",
        batch="all",
    ),
    "saddle": create_document(
        create_points("saddle", 60, 11),
        [16, 8],
        ["relu", "relu", "linear"],
        "he",
        0.005,
        200,
        optimizer="adamw",
        batch=12,
        loss="mae",
    ),
    "band": create_document(
        create_points("band", 100, 12),
        10,
        ["relu", "logistic"],
        1.0,
        0.02,
        300,
        batch=5,
        momentum=0.7,
        loss="cross-entropy",
    ),
    "circle": create_document(create_points("circle", 120, 13), 7, "logistic", 1.5, 0.8, 400),
    "line": create_document(
        create_points("line", 50, 14), 0, "logistic", 0.5, 0.5, 200, loss="cross-entropy"
    ),
    "iris": create_document(
        IRIS, [8, 8], ["elu", "elu", "softmax"], "he", 0.01, 40, optimizer="adam", batch=16
    ),
    "digits": create_document(DIGITS, 20, "logistic", 0.3, 0.4, 8),
    "noisy_abs": create_document(
        create_curve("abs", 14, noise=0.25, validation=80),
        [24, 24],
        ["relu", "relu", "linear"],
        1.0,
        0.01,
        3000,
        optimizer="adam",
        batch="all",
    ),
    "noisy_bump": create_document(
        create_curve("bump", 16, noise=0.3, validation=50), 40, ["tanh", "linear"], 6.0, 0.01, 5000
    ),
}
HELD_OUT_FAULTS = [
    *set_key(
        "rate-too-high", "training.rate", symmetry=30, parity=2, encoder=50, bump=1, parabola=0.5
    ),
    *set_key("rate-too-high", "training.rate", saddle=1, band=4, circle=150, iris=3, digits=40),
    *set_key(
        "rate-too-low", "training.rate", symmetry=0.001, parity=2e-5, encoder=0.001, bump=2e-6
    ),
    *set_key(
        "rate-too-low",
        "training.rate",
        parabola=2e-5,
        band=5e-5,
        circle=0.005,
        line=0.0005,
        digits=0.002,
    ),
    *set_key(
        "identical-units", "network.init", parity=0, bump=0, parabola=0, saddle=0, iris=0, digits=0
    ),
    *apply_fault("identical-units", fill_weights, encoder=[0.1], band=[0.5]),
    *set_key(
        "saturated-units", "network.init", symmetry=25, circle=80, digits=15, bump=25, encoder=12
    ),
    *apply_fault("saturated-units", set_biases, circle=[-15]),
    *set_key("saturated-units", "network.beta", digits=40),
    *apply_fault("dead-units", set_biases, parity=[-5], saddle=[-4], band=[-3], parabola=[-10]),
    *apply_fault("dead-units", set_biases, saddle=[-20, 1]),
    *apply_fault(
        "vanishing-gradient",
        add_hidden_layers,
        symmetry=[5, 6, "logistic", 0.5],
        parabola=[7, 10, "logistic", "xavier"],
        band=[8, 10, "relu", 0.1],
        circle=[6, 7, "logistic", 1.0],
        digits=[5, 20, "logistic", 0.2],
        saddle=[12, 8, "logistic", 0.1],
    ),
    *apply_fault(
        "unscaled-inputs",
        scale_inputs,
        band=[200],
        circle=[50, 300],
        saddle=[1, 1000],
        line=[0.002],
    ),
    *apply_fault("unscaled-inputs", scale_inputs, circle=[0.01], band=[20, 50]),
    *set_key("unscaled-inputs", "data.scale", digits=0.0625, iris=5000),
    *apply_fault(
        "not-separable",
        remove_hidden_layers,
        symmetry=[],
        parity=[],
        bump=[],
        parabola=[],
        saddle=[],
        band=[],
    ),
    *apply_fault("local-minimum", find_local_minimum_seeds, parity_3=[100, 3], xor_mse=[100, 3]),
    *(
        ("overfitting", name, {"seed": seed})
        for name in ("noisy_abs", "noisy_bump")
        for seed in (21, 22, 23)
    ),
]

CASE_SETS = {
    "tuning": (TUNING_DOCUMENTS, TUNING_FAULTS),
    "held-out": (HELD_OUT_DOCUMENTS, HELD_OUT_FAULTS),
}
