"""Helpers that train on both engines and compare the results bit for bit."""

import struct

import numpy as np
import pytest

from neurosim.engines.fast.hardware import list_instruction_sets
from neurosim.training import unrolled_run
from neurosim.training.settings import Settings


def to_bits(values):
    """Return strings that distinguish −0 from 0, and are equal for all NaNs."""
    return ["nan" if x != x else struct.pack(">d", x).hex() for x in np.ravel(values).tolist()]


def create_run(engine, network, samples, **settings):
    options = {
        key: settings.pop(key) for key in ("validation", "generate_samples") if key in settings
    }
    settings = Settings(arithmetic="float64", **settings)
    return unrolled_run.create_run(network.copy(), samples, settings, engine=engine, **options)


def summarize_run(run):
    network, divergence = run.network, run.progress.divergence
    values, error, max_deviation = run.evaluate_samples(run.samples)
    state = run.get_state()
    return {
        "update_count": state.update_count,
        "optimizer": {name: to_bits(state.parameters[name]) for name in run.rule.optimizer.state},
        "stopped": (run.stopped, run.updates, divergence and str(divergence)),
        "mistakes": (run.engine.mistakes, run.engine.correct_streak),
        "weights": to_bits([edge["weight"] for _, _, edge in network.iterate_edges()]),
        "neurons": {
            u.name: to_bits([u.net, u.o, u.delta, u.y]) for u in run.scheduled_network.neurons
        },
        "outputs": to_bits(values),
        "errors": to_bits([error, max_deviation]),
    }


def iterate_fast_runs(network, samples, **settings):
    """Yield a new run on each instruction set that this processor supports."""
    for name in list_instruction_sets():
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setenv("NEUROSIM_INSTRUCTION_SET", name)
            run = create_run("fast", network, samples, **settings)
        yield run


def summarize_object_run(network, samples, **settings):
    run = create_run("objects", network, samples, **settings)
    run.advance()
    return summarize_run(run)


def assert_engines_agree(network, samples, **settings):
    """Assert that each instruction set matches the object engine. Return the last fast run."""
    expected = summarize_object_run(network, samples, **settings)
    for fast_run in iterate_fast_runs(network, samples, **settings):
        fast_run.advance()
        assert summarize_run(fast_run) == expected, settings
    return fast_run
