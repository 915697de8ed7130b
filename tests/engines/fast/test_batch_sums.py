"""`FastEngine.sum_batch` returns the scheduler's sums, and leaves the weights unchanged."""

from dataclasses import replace

import numpy as np
import pytest
from engine_comparison import create_run, to_bits
from random_runs import generate_run

from neurosim import Network
from neurosim.core.state import capture_state
from neurosim.data.samples import Samples
from neurosim.engines.objects import list_samples
from neurosim.engines.protocol import TrainingChunk

pytestmark = pytest.mark.usefixtures("instruction_set")


def sum_with_scheduler(run):
    """Return the state just before the first assignment that follows the batch's last sample."""
    scheduler = run.clone_scheduler()
    batch = list_samples(run.samples, np.arange(len(run.samples)))
    remaining_term_count = len(batch) * len(scheduler.index.trainable_edges)
    for step, *_ in scheduler.run_batch(batch):
        remaining_term_count -= step == "accumulate"
        if step == "accumulate" and not remaining_term_count:
            break
    return capture_state(scheduler)


def test_batch_sums_match_scheduler_bitwise():
    for seed in range(40):
        network, samples, settings = generate_run(seed)
        run = create_run("fast", network, samples, **settings | {"batch": 2})
        expected = sum_with_scheduler(run)
        with run.hold_engine_state():
            actual = run.engine.sum_batch(samples)
        assert to_bits(actual.parameters["sum"]) == to_bits(expected.parameters["sum"]), seed
        for field, values in expected.neurons.items():
            assert to_bits(actual.neurons[field]) == to_bits(values), (seed, field)
        assert replace(actual, parameters={}, neurons={}) == replace(
            expected, parameters={}, neurons={}
        )


def test_sum_batch_does_not_affect_next_update():
    samples = Samples(*np.random.RandomState(1).rand(2, 4, 3))
    network, chunk = Network.layered([3, 3], "tanh"), TrainingChunk(samples, np.array([[0, 1]]), 2)
    states = []
    for sum_count in 0, 2:
        run = create_run("fast", network, samples, rate=0.5, batch=2, momentum=0.5)
        with run.hold_engine_state():
            for _ in range(sum_count):
                run.engine.sum_batch(samples)
            run.engine.train_chunk(chunk)
            states.append(run.engine.get_state())
    assert states[0] == states[1]


@pytest.mark.parametrize(("weight", "target"), [(1e200, 1.0), (0.0, 1e200)], ids=["net", "sum"])
def test_sum_batch_returns_none_on_overflow(weight, target):
    network = Network.layered([1, 1], "linear", weights=[("x1", "y1", weight)])
    samples = Samples(np.full((2, 1), 1e200), np.full((2, 1), target))
    run = create_run("fast", network, samples, rate=1, batch=2)
    with run.hold_engine_state():
        assert run.engine.sum_batch(samples) is None
