from fractions import Fraction

import numpy as np
import pytest

import neurosim
from neurosim import InputError, Network

INPUTS, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
STATEFUL_SETTINGS = {
    "training.momentum": 0.8,
    "training.batch": 3,
    "training.noise": 0.1,
    "training.epochs": 9,
}


def get_weights(run):
    return [edge["weight"] for *_, edge in run.network.iterate_edges()]


def build_single_weight_network(weight, activation="linear"):
    return Network.from_matrices([[[weight]]], None, activation)


@pytest.mark.parametrize("engine", ["objects", "auto"])
def test_paused_run_matches_uninterrupted_run_bitwise(engine):
    scenario = neurosim.load("xor", STATEFUL_SETTINGS)
    uninterrupted_run, paused_run, stepped_run = (scenario.start(engine) for _ in range(3))
    uninterrupted_run.advance()
    for update_count in (1, 4, 2, 100):
        paused_run.advance(update_count)
        paused_run.compute_score(paused_run.samples)
    list(stepped_run.steps())
    assert get_weights(uninterrupted_run) == get_weights(paused_run) == get_weights(stepped_run)
    assert (uninterrupted_run.updates, uninterrupted_run.epochs, uninterrupted_run.stopped) == (
        18,
        9,
        "epochs",
    )


def test_checkpoint_restores_momentum_and_order():
    run = neurosim.load("xor", STATEFUL_SETTINGS).start()
    run.advance(5)
    checkpoint = run.create_checkpoint()
    run.advance()
    expected = get_weights(run)
    run.restore_checkpoint(checkpoint)
    run.advance()
    assert get_weights(run) == expected


def list_presented_rows(overrides):
    events = neurosim.load("xor", {"training.epochs": 6, **overrides}).steps()
    return np.reshape([event.sample for event in events if event.quantity == "E"], (6, 4)).tolist()


def test_shuffle_order_varies_by_epoch_and_is_determined_by_seed():
    orders = list_presented_rows({})
    assert all(sorted(order) == [1, 2, 3, 4] for order in orders)
    assert len(set(map(tuple, orders))) > 1
    assert orders == list_presented_rows({}) != list_presented_rows({"seed": 2})
    assert list_presented_rows({"training.shuffle": False}) == [[1, 2, 3, 4]] * 6


@pytest.mark.parametrize(
    ("criterion", "epochs"), [({"stop_within": 0.125}, 3), ({"stop_error": 0.125**2 / 2}, 4)]
)
def test_run_stops_at_first_epoch_that_meets_the_criterion(criterion, epochs):
    """The deviation halves per epoch. `stop_within` is inclusive, and `stop_error` exclusive."""
    result = neurosim.train(
        build_single_weight_network(0), [1], [1], rate=0.5, epochs=100, **criterion
    )
    assert (result.epochs, result.stopped) == (epochs, *criterion)


def test_exact_arithmetic_matches_textbook_weights_unlike_float64():
    final_weights = {}
    for arithmetic in ("exact", "float64"):
        run = neurosim.load("perceptron-and", {"training.arithmetic": arithmetic}).start()
        run.advance()
        final_weights[arithmetic] = get_weights(run)[:2]
    assert final_weights["exact"] == [Fraction(1, 10), Fraction(1, 10)]
    assert final_weights["float64"] == pytest.approx([0.2, 0.1])


def test_perceptron_counts_mistakes_and_stops_after_error_free_epoch():
    result = neurosim.train(
        build_single_weight_network(-2.5, "sign"), [1, -1], [1, -1], rule="perceptron", rate=1
    )
    assert (result.mistakes, result.epochs, result.stopped) == (3, 3, "converged")


@pytest.mark.parametrize(
    ("variant", "weight"), [(None, 0), ("tie-is-mistake", -1), ("factor-2", 0)]
)
def test_correctly_classified_tie_updates_only_under_tie_is_mistake(variant, weight):
    network = build_single_weight_network(0, "sign")
    variants = [variant] if variant else []
    neurosim.train(network, [1], [-1], rule="perceptron", rate=1, epochs=1, variants=variants)
    assert network.weight("x1", "y1") == weight


def test_denominator_above_the_limit_raises():
    with pytest.raises(InputError, match="1,000 digits"):
        neurosim.train(
            build_single_weight_network(0), [0.3], [1], rate=0.1, epochs=10**6, arithmetic="exact"
        )


@pytest.mark.parametrize("engine", ["objects", "auto"])
def test_divergence_warning_includes_update_and_first_non_finite_quantity(engine):
    with pytest.warns(RuntimeWarning, match=r"update 2: net\(y1\) became -inf"):
        result = neurosim.train(
            build_single_weight_network(1), [1e120], [0], rate=1, epochs=9, engine=engine
        )
    assert (result.stopped, result.updates) == ("diverged", 1)


def test_accuracy_is_none_for_non_class_targets():
    network = Network.from_matrices([[[1, 1]]], [[-0.5]], "logistic")
    assert neurosim.train(network, INPUTS, XOR, rate=0).accuracy == 0.75
    assert neurosim.train(network, INPUTS, [0, 0.3, 1, 1], rate=0).accuracy is None


def test_training_retains_last_sample_state_and_does_not_mutate_inputs():
    network, inputs = build_single_weight_network(2), np.array([[1.0], [3.0]])
    neurosim.train(network, inputs, [2, 7], rate=0.1)
    neurosim.predict(network, [100])
    assert (network["y1"].net, network["y1"].delta) == (6, 1)
    assert inputs.tolist() == [[1], [3]]


def test_threshold_prediction_is_exact_and_preserves_float_weights():
    network = Network.from_matrices([[[0.1, 0.2]]], [[-0.3]], "step")
    assert neurosim.predict(network, [1, 1]) == 0  # in floats, 0.1 + 0.2 > 0.3
    assert network.weight("x1", "y1") == 0.1


@pytest.mark.parametrize(
    ("inputs", "targets", "keys", "message"),
    [
        ([[0, 0], [1]], [0, 1], {}, "row 2 has 1 numbers"),
        ([[0, float("nan")]], [0], {}, "finite"),
        (INPUTS, [0, 1], {}, "2 rows for 4"),
        (INPUTS, [-1, 1, 1, -1], {}, "logistic gives values from 0 to 1"),
        (INPUTS, XOR, {"epoch": 3}, "did you mean 'epochs'"),
        (INPUTS, XOR, {"rule": "perceptron"}, "sign or step"),
        (INPUTS, XOR, {"arithmetic": "exact"}, "no exact values"),
        (INPUTS, XOR, {"seed": -1}, "seed"),
    ],
)
def test_invalid_training_argument_raises_input_error(inputs, targets, keys, message):
    with pytest.raises(InputError, match=message):
        neurosim.train(Network.layered([2, 1], "logistic"), inputs, targets, rate=0.1, **keys)


def test_exact_training_at_rate_zero_preserves_weights(cli):
    flags = [
        "--set",
        "training.rate=0",
        "--set",
        "training.epochs=3",
        "--set",
        "expect=[]",
        "--json",
    ]
    initial_weights = cli("show", "perceptron-and", "--json").json["network"]["weights"]
    assert cli("run", "perceptron-and", *flags).json["weights"] == initial_weights
