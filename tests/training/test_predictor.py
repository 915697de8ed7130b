import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import neurosim
from neurosim.core.activations.registry import BUILT_IN_ACTIVATIONS

ROWS = np.random.RandomState(1).randn(5, 3)


def create_network(activation="tanh", **keywords):
    return neurosim.Network.layered([3, 4, 2], activation, **keywords)


@pytest.mark.parametrize("engine", ["auto", "objects"])
@pytest.mark.parametrize(
    "inputs",
    [
        *(ROWS, ROWS[0], ROWS[:1], ROWS[:3], ROWS.T[0, :3], ROWS[:3].T[0], ROWS[0].tolist()),
        *((1, 0, True), ROWS[0].astype(np.float32), np.array([1, 2, 3], np.uint8)),
        pd.DataFrame(ROWS, columns=["x3", "x1", "x2"]),
    ],
)
def test_predictor_matches_predict_bitwise(inputs, engine):
    network = create_network()
    expected = neurosim.predict(network, inputs)
    actual = neurosim.Predictor(network, engine=engine)(inputs)
    assert (actual.shape, actual.tobytes()) == (expected.shape, expected.tobytes())


def test_each_call_on_a_recurrent_network_starts_a_sequence():
    network = create_network(context=neurosim.Context())
    predictor = neurosim.Predictor(network)
    for inputs, sequences in [(ROWS, None), (ROWS[0], None), (ROWS[0], None), (ROWS, [2, 3])]:
        expected = neurosim.predict(network, inputs, sequences=sequences)
        assert predictor(inputs, sequences=sequences).tobytes() == expected.tobytes()


def test_threshold_predictor_defaults_to_exact_arithmetic():
    weights = [("x1", "y1", 0.1), ("x2", "y1", 0.2), ("bias", "y1", -0.3)]
    network = neurosim.Network.layered([2, 1], "step", weights=weights)
    assert neurosim.Predictor(network)([1, 1]) == 0
    assert neurosim.Predictor(network, arithmetic="float64")([1, 1]) == 1


@pytest.mark.parametrize(
    "inputs",
    [
        [1, 2],
        [1, np.nan, 3],
        [1, 2j, 3],
        [[1, 2, np.inf]],
        ["a", 1, 2],
        [[1, 2, 3], [1]],
        [],
        None,
        np.array(1),
    ],
)
def test_predictor_and_predict_raise_identical_errors(inputs):
    with pytest.raises(neurosim.InputError) as expected:
        neurosim.predict(create_network(), inputs)
    with pytest.raises(neurosim.InputError) as actual:
        neurosim.Predictor(create_network())(inputs)
    assert str(actual.value) == str(expected.value)


@pytest.mark.parametrize("engine", ["auto", "objects"])
def test_predictor_is_unaffected_by_later_training_and_edits(engine):
    network = create_network()
    predictor, expected = (
        neurosim.Predictor(network, engine=engine),
        neurosim.predict(network, ROWS),
    )
    neurosim.train(network, ROWS, np.zeros((5, 2)), rate=0.5)
    network["h1"].beta = 3
    assert (neurosim.predict(network, ROWS) != expected).all()
    assert predictor(ROWS).tobytes() == expected.tobytes()
    assert pickle.loads(pickle.dumps(predictor))(ROWS).tobytes() == expected.tobytes()


@pytest.mark.parametrize("activation", BUILT_IN_ACTIVATIONS, ids=str)
def test_predictor_pickle_round_trips_for_every_built_in_activation(activation):
    predictor = neurosim.Predictor(neurosim.Network.layered([3, 2], activation))
    clone = pickle.loads(pickle.dumps(predictor))
    assert repr(clone) == repr(predictor)  # the repr includes the engine
    assert clone(ROWS).tobytes() == predictor(ROWS).tobytes()


@pytest.mark.parametrize(("engine", "hidden_count"), [("auto", 100), ("objects", 20)])
def test_predictor_is_thread_safe(engine, hidden_count):
    network = neurosim.Network.layered([3, hidden_count, hidden_count, 2], "tanh")
    rows, predictor = np.tile(ROWS, (40, 1)), neurosim.Predictor(network, engine=engine)
    with ThreadPoolExecutor(4) as pool:
        outputs = np.concatenate(list(pool.map(predictor, rows)))
    assert outputs.tobytes() == np.tile(neurosim.predict(network, ROWS), (40, 1)).tobytes()
