"""Compares early stopping, noise, decay and delta-bar-delta with NumPy and across engines."""

import numpy as np
import pytest

import neurosim
from neurosim.training.random_streams import RandomStreams

RANDOM = np.random.RandomState(0)
X, X_VALIDATION = RANDOM.randn(12, 3), RANDOM.randn(20, 3)
Y, Y_VALIDATION = (np.tanh(x[:, :2]) + 0.5 * RANDOM.randn(len(x), 2) for x in (X, X_VALIDATION))
DELTA_BAR_DELTA = {"kappa": 0.002, "phi": 0.4, "theta": 0.6}

on_both_engines = pytest.mark.parametrize("engine", ["objects", "fast"])


def build_network():
    return neurosim.Network.layered([3, 6, 2], ["tanh", "linear"], seed=4)


def get_matrices(network):
    """Return each layer's weights with the biases as the last column."""
    return [np.c_[w, b] for w, b in zip(*network.to_matrices(), strict=True)]


def train_network(engine, **settings):
    network = build_network()
    result = neurosim.train(network, X, Y, engine=engine, **settings)
    assert result.engine == engine
    return get_matrices(network), result


def append_bias_column(rows):
    return np.c_[rows, np.ones(len(rows))]


def run_forward_pass(weights, x):
    hidden_outputs = np.tanh(append_bias_column(x) @ weights[0].T)
    return hidden_outputs, append_bias_column(hidden_outputs) @ weights[1].T


def compute_gradients(weights, x, y):
    hidden_outputs, outputs = run_forward_pass(weights, x)
    errors = outputs - y
    hidden_deltas = errors @ weights[1][:, :-1] * (1 - hidden_outputs**2)
    return [hidden_deltas.T @ append_bias_column(x), errors.T @ append_bias_column(hidden_outputs)]


def run_online_epoch(weights, x, y, rate, decay=0.0):
    """Return the weights after one epoch of online training."""
    for row, target in zip(x, y, strict=True):
        gradients = compute_gradients(weights, row[None], target[None])
        weights = [
            w - rate * (g + decay * np.c_[w[:, :-1], np.zeros(len(w))])
            for w, g in zip(weights, gradients, strict=True)
        ]
    return weights


def assert_weights_close(actual, expected):
    for actual_layer, expected_layer in zip(actual, expected, strict=True):
        np.testing.assert_allclose(actual_layer, expected_layer, rtol=1e-9, atol=1e-12)


@on_both_engines
def test_decay_applies_to_all_weights_except_biases(engine):
    expected = get_matrices(build_network())
    for _ in range(3):
        expected = run_online_epoch(expected, X, Y, 0.05, decay=0.3)
    assert_weights_close(train_network(engine, rate=0.05, decay=0.3, epochs=3)[0], expected)


@on_both_engines
def test_noise_is_resampled_for_each_presentation(engine):
    expected = get_matrices(build_network())
    for noise in RandomStreams(7).generate_noise(0, 3 * len(X), 3).reshape(3, *X.shape):
        expected = run_online_epoch(expected, X + 0.2 * noise, Y, 0.05)
    actual, result = train_network(engine, rate=0.05, noise=0.2, epochs=3, seed=7)
    assert_weights_close(actual, expected)
    noiseless_error = ((Y - run_forward_pass(expected, X)[1]) ** 2).sum() / 2
    assert result.error == pytest.approx(noiseless_error, rel=1e-12)


def test_noise_is_standard_normal_and_independent():
    noise = RandomStreams(7).generate_noise(0, 40_000, 3)
    assert abs(noise.mean(axis=0)).max() < 0.02
    np.testing.assert_allclose(np.cov(np.c_[noise[1:], noise[:-1]].T), np.eye(6), atol=0.03)
    assert len(np.unique(noise)) == noise.size


@on_both_engines
@pytest.mark.parametrize(("epochs", "stop_reason"), [(200, "patience"), (60, "epochs")])
def test_early_stopping_restores_best_weights(engine, epochs, stop_reason):
    history, errors, patience = [get_matrices(build_network())], [], 30
    while len(errors) < epochs and (not errors or len(errors) <= np.argmin(errors) + patience):
        history.append(run_online_epoch(history[-1], X, Y, 0.05))
        errors.append(((run_forward_pass(history[-1], X_VALIDATION)[1] - Y_VALIDATION) ** 2).sum())
    best_epoch = np.argmin(errors) + 1
    assert 1 < best_epoch < len(errors)
    validation = X_VALIDATION, Y_VALIDATION
    actual, result = train_network(
        engine, rate=0.05, epochs=epochs, patience=patience, validation=validation
    )
    assert (result.epochs, result.stopped) == (len(errors), stop_reason)
    assert_weights_close(actual, history[best_epoch])


@on_both_engines
def test_delta_bar_delta_matches_jacobs_formula(engine):
    weights = get_matrices(build_network())
    rates, means = [np.full_like(w, 0.02) for w in weights], [np.zeros_like(w) for w in weights]
    for _ in range(15):
        for w, g, rate, mean in zip(
            weights, compute_gradients(weights, X, Y), rates, means, strict=True
        ):
            rate[g * mean > 0] += DELTA_BAR_DELTA["kappa"]
            rate[g * mean < 0] *= 1 - DELTA_BAR_DELTA["phi"]
            mean[:] = (1 - DELTA_BAR_DELTA["theta"]) * g + DELTA_BAR_DELTA["theta"] * mean
            w -= rate * g
    assert rates[0].min() < 0.02 < rates[0].max()
    actual, _ = train_network(
        engine, rate=0.02, batch="all", epochs=15, delta_bar_delta=DELTA_BAR_DELTA
    )
    assert_weights_close(actual, weights)


@pytest.mark.parametrize("batch_size", [1, 5, "all"])
@pytest.mark.parametrize(
    "settings",
    [
        {"patience": 2},
        {
            "decay": 0.1,
            "noise": 0.3,
            "patience": 2,
            "delta_bar_delta": DELTA_BAR_DELTA,
            "momentum": 0.5,
        },
    ],
    ids="+".join,
)
def test_engines_match_bitwise(settings, batch_size):
    common_settings = {
        "rate": 0.04,
        "epochs": 20,
        "shuffle": True,
        "validation": (X_VALIDATION, Y_VALIDATION),
    }
    (object_weights, object_result), (fast_weights, fast_result) = (
        train_network(engine, batch=batch_size, **common_settings, **settings)
        for engine in ("objects", "fast")
    )
    assert [w.tolist() for w in object_weights] == [w.tolist() for w in fast_weights]
    assert (object_result.epochs, object_result.stopped, object_result.error) == (
        fast_result.epochs,
        fast_result.stopped,
        fast_result.error,
    )


@on_both_engines
def test_decrease_below_min_gain_does_not_reset_patience(engine):
    history, errors, improvement = [get_matrices(build_network())], [], (0, np.inf)
    while len(errors) < improvement[0] + 3:
        history.append(run_online_epoch(history[-1], X, Y, 0.05))
        errors.append(
            ((run_forward_pass(history[-1], X_VALIDATION)[1] - Y_VALIDATION) ** 2).sum()
            / 2
            / len(X_VALIDATION)
        )
        if errors[-1] < improvement[1] - 0.05:
            improvement = len(errors), errors[-1]
    assert np.argmin(errors) + 1 > improvement[0] > 1
    early_stopping = {"patience": 3, "min_gain": 0.05, "validation": (X_VALIDATION, Y_VALIDATION)}
    actual, result = train_network(engine, rate=0.05, epochs=200, **early_stopping)
    assert (result.epochs, result.stopped) == (len(errors), "patience")
    assert_weights_close(actual, history[np.argmin(errors) + 1])
