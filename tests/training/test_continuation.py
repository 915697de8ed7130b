"""Consecutive calls of `train` continue one run."""

import numpy as np
import pytest

from neurosim import Context, Network, train

INPUTS, TARGETS = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
STOCHASTIC_SETTINGS = {"rate": 0.1, "shuffle": True, "noise": 0.1}


def build_network(**options):
    return Network.layered([2, 3, 1], "logistic", **options)


def get_weights(network):
    return [edge["weight"] for *_, edge in network.iterate_edges()]


@pytest.mark.parametrize(
    "settings",
    [
        {"momentum": 0.9},
        {"momentum": 0.5, "dropout": 0.25},
        {"optimizer": "adam", "batch": 3},
        {"optimizer": "rprop", "batch": "all"},
        {"delta_bar_delta": {}, "momentum": 0.5},
        {"variants": ["stale-gradient"]},
        {"optimizer": "rmsprop", "bptt": 2, "sequences": [3, 1]},
    ],
    ids=str,
)
def test_single_epoch_calls_on_alternating_engines_match_one_call(settings):
    single_call_network, multi_call_network = (
        build_network(context=Context() if "bptt" in settings else None) for _ in range(2)
    )
    train(
        single_call_network,
        INPUTS,
        TARGETS,
        epochs=6,
        engine="objects",
        **STOCHASTIC_SETTINGS,
        **settings,
    )
    for index in range(6):
        engine = "auto" if index % 3 else "objects"
        train(multi_call_network, INPUTS, TARGETS, engine=engine, **STOCHASTIC_SETTINGS, **settings)
    assert get_weights(multi_call_network) == get_weights(single_call_network)


def test_network_copy_and_optimizer_change_reset_state():
    network = build_network()
    train(network, INPUTS, TARGETS, optimizer="adam", **STOCHASTIC_SETTINGS)
    network_copy, rebuilt_network = network.copy(), Network.from_matrices(*network.to_matrices())
    for each in (network, rebuilt_network):
        train(each, INPUTS, TARGETS, optimizer="rmsprop", **STOCHASTIC_SETTINGS)
    assert get_weights(network) == get_weights(rebuilt_network)
    initial_weights = np.array(get_weights(network_copy))
    train(network_copy, INPUTS, TARGETS, optimizer="adam", rate=0.1, batch="all")
    assert abs(get_weights(network_copy) - initial_weights) == pytest.approx(
        0.1, rel=1e-2
    )  # Adam's first step


def test_dropout_rate_matches_probability_and_is_disabled_in_evaluation():
    """With linear neurons and E = o, each kept hidden neuron adds 1/(1 − p) to its bias."""
    weights = [np.zeros((50, 1)), np.zeros((50, 50)), np.ones((1, 50))]
    network = Network.from_matrices(weights, [np.zeros(50), np.zeros(50), [0]], "linear")
    for u in list(network)[:-1]:
        network.freeze(u)
    result = train(
        network, np.zeros((400, 1)), loss="output", rate=1, dropout=[0, 0.25], batch="all"
    )
    kept_counts = -network.to_matrices()[1][1] * 0.75
    assert kept_counts == pytest.approx(kept_counts.round())
    assert kept_counts.mean() == pytest.approx(300, abs=5)  # the standard error is 1.2
    assert 5 < kept_counts.std() < 13  # √(400·0.25·0.75) = 8.7
    assert result.error == pytest.approx(-400 * (kept_counts.sum() / 0.75 + 400))
