import numpy as np
import pytest

import neurosim
from neurosim.core.activations import LINEAR, TANH
from neurosim.training.hidden_codes import round_codes

X = np.random.RandomState(0).randn(6, 4)


@pytest.fixture
def network():
    return neurosim.Network.layered([4, 5, 2, 3], "tanh", init=1.5)


def propagate_layers(network, rows, start_layer, stop_layer):
    for weights, biases in list(zip(*network.to_matrices(), strict=True))[start_layer:stop_layer]:
        rows = np.tanh(rows @ weights.T + biases)
    return rows


def test_round_codes_selects_nearest_level():
    assert round_codes([0.1, 0.49, 0.51, 1.2], 1).tolist() == [0, 0, 1, 1]
    assert round_codes([0.1, 0.2, 0.6, 0.9], 2) == pytest.approx([0, 1 / 3, 2 / 3, 1])
    assert round_codes([-0.9, -0.2, 0.2], 2, TANH) == pytest.approx([-1, -1 / 3, 1 / 3])


@pytest.mark.parametrize(("start", "stop"), [(None, 1), (None, 2), (1, 2), (1, None), (2, None)])
def test_layer_range_matches_matrix_reference(network, start, stop):
    inputs = propagate_layers(network, X, 0, start or 0)
    actual = neurosim.predict(network, inputs, from_layer=start, to_layer=stop)
    np.testing.assert_allclose(actual, propagate_layers(network, X, 0, stop), atol=1e-12)


def test_bits_quantize_the_narrowest_layer_on_every_route(network):
    code = propagate_layers(network, X, 0, 2)
    signs, expected = np.sign(code), propagate_layers(network, np.sign(code), 2, None)
    assert neurosim.predict(network, X, to_layer=2, bits=1).tolist() == signs.tolist()
    np.testing.assert_allclose(neurosim.predict(network, code, from_layer=2, bits=1), expected)
    np.testing.assert_allclose(neurosim.predict(network, X, bits=1), expected)


@pytest.mark.parametrize(
    ("route", "message"),
    [
        ({"to_layer": 3}, "no hidden layer 3"),
        ({"to_layer": 0}, "no hidden layer 0"),
        ({"bits": 0}, "from 1 to 52"),
        ({"from_layer": 2}, "expected 2"),
    ],
)
def test_invalid_layer_or_bits_is_rejected(network, route, message):
    with pytest.raises(neurosim.InputError, match=message):
        neurosim.predict(network, X, **route)


def test_round_codes_rejects_unbounded_activation():
    with pytest.raises(neurosim.InputError, match="no bounded range"):
        round_codes([0.5], 4, LINEAR)


def test_decoding_rejects_layer_bypassed_by_shortcuts():
    network = neurosim.Network.layered([2, 1, 1], "tanh", shortcuts=True)
    with pytest.raises(neurosim.InputError, match="x1->y1 skips layer 1"):
        neurosim.predict(network, [[0.5]], from_layer=1)


def test_bits_use_the_range_of_each_neurons_activation():
    neurons = {"h2": {"activation": "tanh"}}
    network = neurosim.Network.layered([4, 2, 3], "logistic", init=1.5, neurons=neurons)
    [weights, _], [biases, _] = network.to_matrices()
    expected = np.where(X @ weights.T + biases > 0, 1, [0, -1])
    assert neurosim.predict(network, X, to_layer=1, bits=1).tolist() == expected.tolist()
