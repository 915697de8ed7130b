"""The fast engine's results equal the object engine's bit for bit."""

import math
import random
from itertools import chain, product

import numpy as np
import pytest
from engine_comparison import (
    assert_engines_agree,
    create_run,
    iterate_fast_runs,
    summarize_object_run,
    summarize_run,
    to_bits,
)
from random_runs import generate_run

from neurosim.core.network import Network
from neurosim.data.samples import Samples


@pytest.mark.parametrize(
    "seeds", [range(80), pytest.param(range(80, 600), marks=pytest.mark.exhaustive)]
)
@pytest.mark.parametrize("is_extreme", [False, True], ids=["normal", "extreme"])
def test_engines_match_on_random_runs(is_extreme, seeds):
    for seed in seeds:
        network, samples, settings = generate_run(seed, is_extreme)
        assert_engines_agree(network, samples, **settings)


@pytest.mark.parametrize("is_extreme", [False, True], ids=["normal", "extreme"])
def test_engines_match_on_random_runs_in_small_chunks(is_extreme):
    """Small chunks and blocks reproduce the processing of a very large data set."""
    for seed in range(600, 630):
        network, samples, settings = generate_run(seed, is_extreme)
        expected = summarize_object_run(network, samples, **settings)
        for fast_run in iterate_fast_runs(network, samples, **settings):
            fast_run.engine.samples_per_chunk = 4
            fast_run.advance()
            assert summarize_run(fast_run) == expected, f"seed {seed}"
            with fast_run.hold_engine_state():
                blocks = list(fast_run.engine.evaluate_blocks(samples, "o", -1, 2))
            outputs = np.concatenate([block.values for block in blocks])
            assert to_bits(outputs) == expected["outputs"]
            assert to_bits(blocks[-1][1:]) == expected["errors"]


@pytest.mark.parametrize(
    ("activation", "settings", "reason"),
    [
        ("step", {"rule": "perceptron", "rate": 0.01}, "converged"),
        ("logistic", {"stop_error": 0.1, "rate": 1, "momentum": 0.5}, "stop_error"),
        ("logistic", {"stop_error": 1, "rate": 0.5, "loss": "cross-entropy"}, "stop_error"),
        ("logistic", {"stop_within": 0.3, "rate": 1, "batch": 3}, "stop_within"),
    ],
)
def test_engines_meet_stopping_criterion_in_identical_epoch(activation, settings, reason):
    and_samples = Samples(np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.eye(4)[:, 3:])
    network = Network.layered([2, 1], activation)
    run = assert_engines_agree(network, and_samples, epochs=1000, shuffle=True, **settings)
    assert run.stopped == reason
    assert run.epochs > 5


@pytest.mark.parametrize("batch_size", [1, 5, 66])
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_engines_match_on_wide_layers_and_multi_tile_batches(activation, batch_size):
    generator = np.random.RandomState(1)
    network = Network.layered([5, 139, 3], [activation, "softmax"], init=0.3)
    row_count = batch_size + 6
    samples = Samples(
        generator.randn(row_count, 5), np.eye(3)[generator.randint(3, size=row_count)]
    )
    assert_engines_agree(
        network, samples, rate=0.01, momentum=0.5 * (batch_size > 1), batch=batch_size
    )


@pytest.mark.parametrize("batch_size", [1, 6])
@pytest.mark.parametrize("settings", [{}, {"momentum": 0.9, "stop_error": 1e-9}, {"decay": 0.1}])
@pytest.mark.parametrize("first_weight", [0.1, -0.0])
def test_engines_match_on_sparse_inputs(first_weight, settings, batch_size):
    generator = np.random.RandomState(1)
    network = Network.layered([21, 11, 2], "logistic")
    for u in network.layers[1]:
        network.get_edge("x1", u.name)["weight"] = first_weight
    inputs = (generator.random_sample((13, 21)) < 0.15).astype(np.uint8)
    inputs[:, 0] = 0
    assert_engines_agree(
        network,
        Samples(inputs, generator.rand(13, 2)),
        rate=0.5,
        epochs=3,
        batch=batch_size,
        **settings,
    )


@pytest.mark.parametrize("has_bias", [True, False])
@pytest.mark.parametrize("batch_size", [1, 11, pytest.param(41, marks=pytest.mark.exhaustive)])
def test_engines_match_on_wide_layer_with_sparse_inputs(batch_size, has_bias):
    generator = np.random.RandomState(1)
    network = Network.layered([19, 117, 2], "logistic", bias=has_bias)
    inputs = (generator.random_sample((41, 19)) < 0.15) * generator.randn(41, 19)
    assert_engines_agree(
        network, Samples(inputs, generator.rand(41, 2)), rate=0.1, batch=batch_size
    )


@pytest.mark.parametrize("has_skip_edges", [False, True])
def test_engines_match_on_multi_block_sums_in_both_passes(has_skip_edges):
    """One block of the inputs is sparse and one is dense; one sample is not in a group."""
    generator = np.random.RandomState(1)
    inputs = generator.randn(9, 70)
    inputs[:, :64] *= generator.rand(9, 64) < 0.2
    names = [[f"n{k}.{j}" for j in range(width)] for k, width in enumerate([70, 5, 67, 3])]
    layer_pairs = [(0, 1), (1, 2), (2, 3), *[(1, 3)] * has_skip_edges]
    weights = [
        (u, v, generator.uniform(-0.3, 0.3))
        for source, destination in layer_pairs
        for u, v in product(
            names[source] + ["bias"] * (destination == source + 1), names[destination]
        )
    ]
    network = Network.layered(names, "tanh", weights=weights)
    assert_engines_agree(
        network, Samples(inputs, generator.rand(9, 3)), rate=0.01, batch=9, epochs=2
    )


@pytest.mark.parametrize("settings", [{}, {"momentum": 0.9}, {"decay": 0.1}])
def test_engines_match_on_chain_of_narrow_layers(settings):
    generator = np.random.RandomState(1)
    activations = ["tanh", "logistic", "relu", "logistic", "tanh"]
    network = Network.layered([9, 8, 3, 5, 7, 6], activations, init=1)
    samples = Samples(generator.randn(20, 9), generator.rand(20, 6))
    assert_engines_agree(network, samples, rate=0.1, epochs=2, **settings)


@pytest.mark.parametrize("batch_size", [1, 3])
@pytest.mark.parametrize("settings", [{}, {"momentum": 0.9}, {"stop_error": 1e-9}])
def test_engines_match_on_sparse_layers(settings, batch_size):
    rng, names = random.Random(1), [[f"n{k}.{j}" for j in range(21)] for k in range(5)]
    weights = [
        (u, v, rng.uniform(-1, 1))
        for k in range(1, 5)
        for v in names[k]
        for u in rng.sample(["bias", *chain(*names[:k])], rng.randint(1, 5))
    ]
    network = Network.layered(names, "tanh", weights=weights)
    samples = Samples(*np.random.RandomState(1).rand(2, 7, 21))
    assert_engines_agree(network, samples, rate=0.1, epochs=3, batch=batch_size, **settings)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("momentum", [0.3, 0.6], ids=["to zero", "to the smallest subnormal"])
def test_engines_match_on_deferred_momentum_through_underflow(momentum):
    network = Network.layered([16, 3], "linear", bias=False)
    inputs = np.zeros((1700, 16))
    inputs[0], inputs[400, 1], inputs[-1, 2] = 1, 1, 1
    targets = np.random.RandomState(1).randn(1700, 3)
    samples, settings = Samples(inputs, targets), {"rate": 0.01, "momentum": momentum}
    object_run, fast_run = (
        create_run(engine, network, samples, **settings) for engine in ("objects", "fast")
    )
    object_run.advance()
    fast_run.advance()
    steps = object_run.create_checkpoint().state.parameters["previous"]
    assert abs(steps[0]) == (5e-324 if momentum > 0.5 else 0)
    assert to_bits(fast_run.create_checkpoint().state.parameters["previous"]) == to_bits(steps)
    assert summarize_run(fast_run) == summarize_run(object_run)


@pytest.mark.parametrize("batch_size", [1, 3])
def test_engines_match_on_divergence_after_many_updates(batch_size):
    generator = np.random.RandomState(1)
    samples = Samples(generator.randn(7, 5), generator.randn(7, 4))
    run = assert_engines_agree(
        Network.layered([5, 4], "linear"), samples, rate=1.5, batch=batch_size, epochs=10**6
    )
    assert run.stopped == "diverged"
    assert run.updates > 100


def test_engines_match_on_divergence_with_deferred_momentum():
    generator = np.random.RandomState(1)
    inputs = (generator.random_sample((9, 20)) < 0.3) * 1.0
    inputs[-1] = 1e308
    samples = Samples(inputs, generator.randn(9, 3))
    run = assert_engines_agree(
        Network.layered([20, 3], "linear", init=9), samples, rate=0.1, momentum=0.9
    )
    assert run.progress.divergence[:2] == (9, "net(y1)")


def test_overflow_in_the_last_update_is_detected():
    samples = Samples(np.array([[1.0], [1e100]]), np.array([[1.0], [1e250]]))
    run = assert_engines_agree(Network.layered([1, 1], "linear"), samples, rate=0.5)
    assert run.progress.divergence == (2, "dW(x1,y1)", math.inf)


@pytest.mark.parametrize(
    ("weight", "x", "y", "settings"),
    [
        (1e-200, 1e200, 1e150, {"rate": 1}),
        (0.5, 1.0, 1e80, {"rate": 1e250}),
        (1e80, 0.0, 1.0, {"rate": 1, "decay": 1e250}),
        (1e300, 0.0, 1.0, {"rate": 1, "decay": 1e20}),
        (0.5, 1.0, 1e80, {"rate": 0.1, "delta_bar_delta": {"kappa": 1e250}}),
    ],
    ids=["input", "rate", "decay", "weight", "kappa"],
)
def test_step_overflow_from_one_large_factor_is_detected(weight, x, y, settings):
    network = Network.layered([1, 1], "linear", weights=[("x1", "y1", weight)])
    run = assert_engines_agree(
        network, Samples(np.array([[x]]), np.array([[y]])), epochs=3, **settings
    )
    assert run.progress.divergence.quantity == "dW(x1,y1)"


def test_overflow_inside_a_saturating_activation_is_not_a_divergence():
    network = Network.layered([1, 1], "tanh", beta=1e10, weights=[("x1", "y1", 1.0)])
    run = assert_engines_agree(
        network, Samples(np.array([[1e300]]), np.array([[0.5]])), rate=0.1, epochs=2
    )
    assert run.stopped == "epochs"


def test_infinite_output_does_not_propagate_through_a_missing_edge():
    network = Network.layered([2, 8, 8], "linear")
    network.get_edge("x1", "h1")["weight"] = 1e300
    network.graph.remove_edge(network["h1"], network["y1"])
    samples = Samples(np.array([[1e300, 1.0]] * 5))
    outputs = (
        assert_engines_agree(network, samples, rate=0.0, epochs=0).evaluate_samples(samples).values
    )
    assert np.isfinite(outputs[:, 0]).all()
    assert np.isinf(outputs[:, 1:]).all()


@pytest.mark.usefixtures("instruction_set")
def test_infinite_weight_times_zero_input_is_nan():
    network = Network.layered([20, 8], "logistic")
    run = create_run("fast", network, Samples(np.zeros((5, 20))), rate=0, epochs=0)
    run.evaluate_samples(run.samples)
    run.network.get_edge("x3", "y2")["weight"] = math.inf  # simulates a diverged run
    outputs = run.evaluate_samples(run.samples).values
    assert np.isnan(outputs).tolist() == [[k == 1 for k in range(8)]] * 5


@pytest.mark.usefixtures("instruction_set")
def test_engines_match_on_evaluation_of_each_layer_and_field():
    for seed in range(12):
        network, samples, settings = generate_run(seed)
        object_run, fast_run = (
            create_run(engine, network, samples, **settings) for engine in ("objects", "fast")
        )
        for field, layer in product(["o", "net", None], range(-1, len(network.layers))):
            if (field, layer) == ("net", 0):  # inputs have no net
                continue
            actual, expected = (
                run.evaluate_samples(samples, field, layer) for run in (fast_run, object_run)
            )
            assert actual.values.shape == expected.values.shape
            assert list(map(to_bits, actual)) == list(map(to_bits, expected))


def test_switching_engines_at_any_update_preserves_result():
    for seed in range(25):
        network, samples, settings = generate_run(seed)
        reference_run, *runs = (
            create_run(engine, network, samples, **settings)
            for engine in ("objects", "fast", "objects")
        )
        reference_run.advance()
        rng = random.Random(seed)
        while not runs[0].stopped:
            runs[0].advance(rng.randint(1, 7))
            runs[1].restore_checkpoint(runs[0].create_checkpoint())
            runs.reverse()
        assert summarize_run(runs[0]) == summarize_run(runs[1]) == summarize_run(reference_run)
