"""Compares context units with a matrix implementation of a recurrent network."""

import numpy as np
import pytest

import neurosim
from neurosim import Context, Network

RANDOM = np.random.RandomState(5)
INPUTS, TARGETS = RANDOM.uniform(-1, 1, (9, 2)), RANDOM.uniform(0, 1, (9, 2))
LENGTHS, STARTS = [4, 2, 3], (0, 4, 6)
CONTEXTS = {
    "elman": Context(),
    "elman with decay": Context(decay=0.3, start=0.0),
    "jordan": Context(layer=-1, decay=0.5),
    "forced jordan": Context(layer=-1, decay=0.5, start=0.1, forced=True),
}


def run_matrix_epoch(weights, context, rate, batch_size=1):
    """Train `weights` in place for one epoch, and return the outputs."""
    (w1, w2), (b1, b2) = weights
    outputs, pending_changes = [], []
    for t, (x, y) in enumerate(zip(INPUTS, TARGETS, strict=True)):
        if t in STARTS:
            c = np.full(len(w1[0]) - 2, context.start)
        u = np.r_[x, c]
        h = 1 / (1 + np.exp(-(w1 @ u + b1)))
        o = 1 / (1 + np.exp(-(w2 @ h + b2)))
        d2 = o * (1 - o) * (y - o)
        d1 = h * (1 - h) * (w2.T @ d2)
        pending_changes.append((np.outer(d1, u), np.outer(d2, h), d1, d2))
        if len(pending_changes) == batch_size or t == len(INPUTS) - 1:
            for array, changes in zip(
                (w1, w2, b1, b2), zip(*pending_changes, strict=True), strict=True
            ):
                array += rate * sum(changes)
            pending_changes = []
        copied_values = h if context.layer == 1 else y if context.forced and rate else o
        c = copied_values + context.decay * c
        outputs.append(o)
    return np.array(outputs)


@pytest.mark.parametrize("engine", ["objects", "fast"])
@pytest.mark.parametrize("batch_size", [1, 4])
@pytest.mark.parametrize("kind", CONTEXTS)
def test_training_and_prediction_match_matrix_reference(kind, batch_size, engine):
    network = Network.layered([2, 3, 2], "logistic", context=CONTEXTS[kind], init=1.5)
    weights = network.to_matrices()
    settings = {
        "rate": 0.7,
        "epochs": 5,
        "batch": batch_size,
        "stop_error": 1e-9,
    }  # evaluates each epoch
    neurosim.train(network, INPUTS, TARGETS, sequences=LENGTHS, engine=engine, **settings)
    for _ in range(5):
        run_matrix_epoch(weights, CONTEXTS[kind], 0.7, batch_size)

    for actual, expected in zip(network.to_matrices(), weights, strict=True):
        for layer in (0, 1):
            np.testing.assert_allclose(actual[layer], expected[layer], rtol=0, atol=1e-13)
    outputs = neurosim.predict(network, INPUTS, sequences=LENGTHS, engine=engine)
    np.testing.assert_allclose(outputs, run_matrix_epoch(weights, CONTEXTS[kind], 0), atol=1e-13)


def test_shuffle_preserves_step_order_within_sequences():
    scenario = neurosim.load(
        "reber", {"data.strings": 5, "network.hidden": 1, "training.epochs": 1}
    )
    rows = [event.sample - 1 for event in scenario.steps() if event.quantity == "E"]
    starts = scenario.dataset.samples.starts
    assert rows != sorted(rows) == list(range(len(starts)))
    assert all(starts[row] or row == rows[k - 1] + 1 for k, row in enumerate(rows))


def test_trace_prints_context_reset_and_copy(cli):
    elman_trace = cli("trace", "elman-xor", "--updates", 2, "--only", "c1").out
    assert elman_trace.index("o(c1) = 0.5\n") < elman_trace.index("o(c1) = o(h1) = ")
    jordan_trace = cli("trace", "jordan", "--after", 2, "--only", "o(c1)").out
    assert "o(c1) = y(A) + μ·o(c1) = 1 + 0.5·1 = 1.5" in jordan_trace


def test_shuffle_preserves_order_of_single_sequence():
    scenario = neurosim.load("jordan", {"training.shuffle": True, "training.epochs": 3})
    assert [event.sample for event in scenario.steps() if event.quantity == "E"] == [1, 2, 3, 4] * 3
