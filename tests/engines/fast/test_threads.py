"""Large batches and evaluations are multithreaded, and match one thread bitwise."""

import multiprocessing
import os
import time

import numpy as np
import pytest
from engine_comparison import create_run
from random_runs import generate_modern_run, generate_run

import neurosim
from neurosim.engines.fast.hardware import count_threads, read_cpu_quota

NETWORK = neurosim.Network.layered([70, 45, 3], "tanh", init=0.1)
INPUTS, TARGETS = np.split(np.random.RandomState(1).rand(3001, 73), [70], axis=1)


def train_network(batch):
    network = NETWORK.copy()
    neurosim.train(network, INPUTS, TARGETS, rate=1e-5, batch=batch, epochs=3)
    return [edge["weight"] for *_, edge in network.iterate_edges()]


def uses_other_threads(function):
    """Return whether other threads used CPU time during `function`, beyond the clocks' skew."""
    thread_start, process_start = time.thread_time(), time.process_time()
    function()
    return time.process_time() - process_start > time.thread_time() - thread_start


def get_outputs(run):
    values, *errors = run.evaluate_samples(run.samples)
    return values.tobytes(), np.array(errors).tobytes()


@pytest.mark.parametrize("generate_case", [generate_run, generate_modern_run])
def test_random_runs_do_not_depend_on_the_thread_count(generate_case, monkeypatch):
    for seed in range(20):
        network, samples, settings = generate_case(seed, is_extreme=seed % 4 == 0)
        if network.context:
            continue
        samples = samples.select_rows(np.arange(5003) % len(samples))
        settings |= {"batch": 200 + 240 * seed, "epochs": 3, "rate": 1e-5}
        results = []
        for thread_count in 1, 2 + seed % 4:
            monkeypatch.setenv("OMP_NUM_THREADS", str(thread_count))
            run = create_run("fast", network, samples, **settings)
            # The object engine would take seconds to locate a divergence in such a batch.
            with run.hold_engine_state():
                if run.engine.sum_batch(samples) and seed % 4:
                    run.advance()
            results.append((get_outputs(run), run.updates, repr(run.get_state())))
        assert results[0] == results[1], f"seed {seed}"


@pytest.mark.parametrize(
    "function",
    [lambda: train_network("all"), lambda: neurosim.predict(NETWORK, INPUTS)],
    ids=["train", "predict"],
)
def test_large_workload_starts_threads(function, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert uses_other_threads(function)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_process_trains_after_its_parent_used_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    expected = train_network("all")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(train_network, ["all"]).get(timeout=60) == expected


@pytest.mark.parametrize(("setting", "expected"), [("3", 3), (" 4,2", 4), ("999", 64)])
def test_thread_count_is_read_from_omp_num_threads(setting, expected, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert count_threads() == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no CPU affinity")
@pytest.mark.parametrize("setting", ["", "0", "all"])
def test_thread_count_defaults_to_cpu_affinity(setting, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    cores = os.sched_getaffinity(0)
    assert count_threads() == min(len(cores), read_cpu_quota())
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert count_threads() == 1
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.parametrize(("text", "expected"), [("150000 100000\n", 2), ("max 100000\n", 64)])
def test_cpu_quota_is_rounded_up_to_cores(text, expected, tmp_path):
    (path := tmp_path / "cpu.max").write_text(text)
    assert read_cpu_quota(path) == expected
