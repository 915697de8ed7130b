"""The engines are equal bit for bit on the features that `generate_modern_run` combines."""

import numpy as np
import pytest
from engine_comparison import (
    assert_engines_agree,
    create_run,
    summarize_object_run,
    summarize_run,
    to_bits,
)
from random_runs import generate_modern_run

from neurosim import Context, Network
from neurosim.core.state import capture_state
from neurosim.data.samples import Samples, mark_sequence_starts
from neurosim.tracing.replay import ReplayEngine


@pytest.mark.parametrize(
    "seeds", [range(60), pytest.param(range(60, 400), marks=pytest.mark.exhaustive)]
)
@pytest.mark.parametrize("is_extreme", [False, True], ids=["normal", "extreme"])
def test_engines_match_on_random_modern_runs(is_extreme, seeds):
    for seed in seeds:
        network, samples, settings = generate_modern_run(seed, is_extreme)
        assert_engines_agree(network, samples, **settings)


def test_switching_engines_after_each_update_preserves_result():
    for seed in range(15):
        network, samples, settings = generate_modern_run(seed)
        expected = summarize_object_run(network, samples, **settings)
        run, other_run = (
            create_run(name, network, samples, **settings) for name in ("fast", "objects")
        )
        while not run.stopped:
            run.advance(1)
            other_run.restore_checkpoint(run.create_checkpoint())
            run, other_run = other_run, run
        assert summarize_run(run) == expected, f"seed {seed}"


def test_partial_batch_sums_match_scheduler_bitwise():
    for seed in range(30):
        network, samples, settings = generate_modern_run(seed)
        run = create_run("fast", network, samples, **settings | {"batch": 4})
        scheduler, batch = run.clone_scheduler(), run.get_next_batch()
        initial_state = capture_state(scheduler)
        remaining_term_count = len(batch) * len(scheduler.index.trainable_edges)
        for step, *_ in scheduler.run_batch(batch):
            remaining_term_count -= step == "accumulate"
            if step == "accumulate" and not remaining_term_count:
                break
        expected = capture_state(scheduler)
        engine = ReplayEngine(run.scheduled_network, run.rule, run.arithmetic, is_fast=True)
        actual = engine.sum_samples(initial_state, batch)
        assert to_bits(actual.parameters["sum"]) == to_bits(expected.parameters["sum"]), seed
        for field, values in expected.neurons.items():
            assert to_bits(actual.neurons[field]) == to_bits(values), (seed, field)


def generate_sequences(input_count, output_count, lengths):
    generator, row_count = np.random.RandomState(1), sum(lengths)
    targets = np.eye(output_count)[generator.randint(output_count, size=row_count)]
    return Samples(generator.randn(row_count, input_count), targets, mark_sequence_starts(lengths))


@pytest.mark.parametrize(
    ("layers", "output", "options", "settings"),
    [
        ([2, 35, 3], "softmax", {"context": Context()}, {"optimizer": "adam", "decay": 0.1}),
        ([3, 5, 9], "logistic", {"context": Context(-1)}, {"loss": "mse", "batch": 2}),
        ([3, 5, 2], "tanh", {"context": Context(-1, 0.5)}, {"momentum": 0.5, "loss": "huber"}),
        (
            [2, 3, 9, 3],
            "softmax",
            {"context": Context(2, 0.5), "shortcuts": True},
            {"dropout": 0.3},
        ),
        ([1, 1, 1], "linear", {"context": Context(), "bias": False}, {"optimizer": "rprop"}),
    ],
)
def test_engines_match_on_fully_connected_unrolled_networks(layers, output, options, settings):
    network = Network.layered(layers, ["tanh"] * (len(layers) - 2) + [output], **options)
    samples = generate_sequences(layers[0], layers[-1], [5, 1, 7])
    run = assert_engines_agree(network, samples, rate=0.05, epochs=2, bptt=3, **settings)
    assert run.stopped == "epochs"


@pytest.mark.parametrize("settings", [{}, {"optimizer": "adam", "batch": 35, "dropout": 0.2}])
def test_engines_match_on_convolution_and_pooling(settings):
    convolution = {"convolution": [2, 2], "channels": 2, "padding": 1}
    layers = [{"shape": [1, 2, 3]}, convolution, convolution, {"max_pool": [2, 2]}, 3]
    network = Network.layered(layers, ["relu", "relu", "linear", "softmax"])
    samples = generate_sequences(6, 3, [37])
    assert assert_engines_agree(network, samples, rate=0.05, **settings).stopped == "epochs"


@pytest.mark.parametrize(
    "convolutions",
    [
        [{"convolution": [2, 2], "channels": 35, "stride": 2, "padding": 1}],
        [{"convolution": [1, 2]}, {"convolution": [2, 1], "channels": 9}],
        [{"convolution": [1, 1], "channels": 3}, {"convolution": [2, 3], "channels": 5}],
        [{"convolution": [5, 5], "channels": 2, "padding": 2}],
    ],
    ids=["several strips", "one channel", "one position", "same sources at each position"],
)
def test_engines_match_on_each_convolution_layout(convolutions):
    network = Network.layered([{"shape": [1, 2, 3]}, *convolutions, 2], "tanh")
    assert_engines_agree(network, generate_sequences(6, 2, [6]), rate=0.05, batch=5)


def test_stopping_criterion_ignores_the_padding_of_a_window():
    network = Network.layered([1, 3, 1], "logistic", context=Context())
    samples = Samples(np.ones((4, 1)), np.ones((4, 1)), mark_sequence_starts([3, 1]))
    run = assert_engines_agree(network, samples, rate=0.5, epochs=99, bptt=3, stop_within=0.15)
    assert run.stopped == "stop_within"
    assert run.epochs > 5


def test_overflow_of_a_gradient_is_detected_under_rprop():
    """Rprop applies only the gradient's sign, and the next update overwrites the gradient."""
    network = Network.layered([1, 1], "linear", weights=[("x1", "y1", 0.0)])
    samples = Samples(np.array([[1e200], [1]]), np.array([[1e200], [1]]))
    assert assert_engines_agree(network, samples, rate=0.1, optimizer="rprop").stopped == "diverged"


def test_engines_match_after_edits_between_updates():
    for seed in range(15):
        network, samples, settings = generate_modern_run(seed)
        summaries = []
        for engine in "objects", "fast":
            run = create_run(engine, network, samples, **settings | {"epochs": 2})
            run.advance(1)
            edges = [attributes for *_, attributes in run.network.iterate_edges()]
            edges[0]["frozen"], edges[-1]["weight"] = True, 0.25
            run.advance()
            summaries.append(summarize_run(run))
        assert summaries[0] == summaries[1], f"seed {seed}"


def test_overflow_of_a_scaled_output_is_detected_where_delta_is_zero():
    weights = [("x1", "y1", "w"), ("x2", "y1", "w")]
    network = Network.layered([2, 1], "linear", weights=weights, parameters={"w": 0.0})
    samples = Samples(np.array([[1e200, 1]]), np.zeros((1, 1)))
    assert assert_engines_agree(network, samples, rate=1e200).stopped == "diverged"


@pytest.mark.parametrize(("name", "beta1"), [("adam", 0.9), ("adam", 0.75), ("adamw", 0.6)])
def test_engines_match_on_adam_with_subnormal_moment(name, beta1):
    """After the first sample g is 0, and m decays to a fixed point of the rounded β₁·m."""
    weights = [("x1", "y1", 0.5), ("x2", "y1", 0.0), ("x3", "y1", 0.5)]
    inputs = np.zeros((500, 3))
    inputs[0], inputs[:, 2] = [-1e-305, 1e-320, 0], np.linspace(1e-150, 1e-130, 500)
    run = assert_engines_agree(
        Network.layered([3, 1], "linear", weights=weights),
        Samples(inputs, np.ones((500, 1))),
        optimizer={"name": name, "beta1": beta1},
        rate=0.01,
        decay=0.1 * (name == "adamw"),
    )
    assert 0 < run.get_state().parameters["moment1"][0] < 1e-322
