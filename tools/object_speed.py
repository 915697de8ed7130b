"""Time the object engine, `Predictor` and the history, each relative to its baseline.

python tools/object_speed.py [SECTION ...] [--against PYTHON]

The section `micrograd` needs the `bench` extra. `--against` compares the object engine with that of
another installation, given by the path of its interpreter, and runs no section.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

os.environ["OMP_NUM_THREADS"] = "1"  # NumPy reads it on import

import numpy as np
lazy from micrograd.nn import MLP

import neurosim
from neurosim.data.samples import Samples
from neurosim.training.result import summarize_run
from neurosim.training.run import Run
from neurosim.training.settings import Settings

RATE = 0.001
# Each workload has the layers, the number of samples and the number of epochs.
OBJECT_WORKLOADS = [
    ([2, 2, 1], 4, 300),
    ([2, 2, 1], 400, 3),
    ([11, 9, 4], 60, 3),
    ([64, 32, 10], 10, 3),
]
HISTORY_WORKLOADS = [
    ([2, 2, 1], 4, 500_000),
    ([64, 32, 10], 1500, 50),
    ([784, 64, 10], 5000, 1),
    ([784, 64, 10], 5000, 10),
    ([784, 64, 10], 20_000, 1),  # too large for the history to copy
    ([784, 64, 10], 20_000, 10),
]
PREDICTOR_LAYERS = [[784, 100, 10], [2, 2, 1], [64, 32, 10], [30, 200, 200, 3]]
# The program uses only the documented interface, so that it runs in every version.
TIMING_PROGRAM = f"""
import time, timeit, numpy, neurosim
for layers, sample_count, epochs in {OBJECT_WORKLOADS}:
    random, network = numpy.random.RandomState(1), neurosim.Network.layered(layers, "logistic")
    data = random.rand(sample_count, layers[0]), random.rand(sample_count, layers[-1])
    job = lambda: neurosim.train(network, *data, rate=0.1, epochs=epochs, engine="objects")
    print(min(timeit.repeat(job, number=1, repeat=9, timer=time.process_time)))
"""


def measure_min_times(*jobs: Callable[[], object], rounds: int, calls: int = 1) -> list[float]:
    """Return the minimum seconds per call of each of `jobs`, interleaved to equalize load."""
    times = [[] for _ in jobs]
    for _ in range(rounds):
        for job, job_times in zip(jobs, times, strict=True):
            start = time.perf_counter()
            for _ in range(calls):
                job()
            job_times.append((time.perf_counter() - start) / calls)
    return [min(job_times) for job_times in times]


def generate_samples(layers: list[int], sample_count: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.RandomState(1)
    return random.rand(sample_count, layers[0]), random.rand(sample_count, layers[-1])


def compare_installations(other_python: str) -> None:
    def measure_workloads(python: str) -> list[float]:
        output = subprocess.check_output([python, "-P", "-c", TIMING_PROGRAM])
        return list(map(float, output.split()))

    rounds = [list(map(measure_workloads, (sys.executable, other_python))) for _ in range(3)]
    for workload, neurosim_seconds, baseline_seconds in zip(
        OBJECT_WORKLOADS, *np.min(rounds, axis=0), strict=True
    ):
        print(
            f"{workload}: {neurosim_seconds * 1e3:.1f} ms, other {baseline_seconds * 1e3:.1f} ms,"
            f" ratio {neurosim_seconds / baseline_seconds:.2f}"
        )


def train_micrograd(model: MLP, inputs: list, targets: list) -> None:
    parameters = model.parameters()
    for x, y in zip(inputs, targets, strict=True):
        outputs = model(x) if len(y) > 1 else [model(x)]
        loss = sum((o - target) ** 2 for o, target in zip(outputs, y, strict=True)) * 0.5
        for parameter in parameters:
            parameter.grad = 0
        loss.backward()
        for parameter in parameters:
            parameter.data -= RATE * parameter.grad


def compare_with_micrograd() -> None:
    for layers, sample_count in ([2, 2, 1], 2000), ([11, 9, 4], 200), ([64, 32, 10], 20):
        data = [rows.tolist() for rows in generate_samples(layers, sample_count)]
        network = neurosim.Network.layered(layers, ["relu", "linear"])  # matches micrograd's MLP
        neurosim_time, micrograd_time = measure_min_times(
            partial(neurosim.train, network, *data, rate=RATE, epochs=10, engine="objects"),
            partial(train_micrograd, MLP(layers[0], layers[1:]), *data),
            rounds=5,
        )
        neurosim_time, micrograd_time = (
            neurosim_time * 1e6 / (10 * sample_count),
            micrograd_time * 1e6 / sample_count,
        )
        print(
            f"{network.shape}: {neurosim_time:.1f} µs a sample, micrograd {micrograd_time:.1f} µs,"
            f" {micrograd_time / neurosim_time:.1f} times faster"
        )


def predict_with_numpy(matrices: list, row: np.ndarray) -> np.ndarray:
    for weights, biases in matrices:
        row = 1 / (1 + np.exp(-(weights @ row + biases)))
    return row


def compare_predictor() -> None:
    for layers in PREDICTOR_LAYERS:
        network, row = (
            neurosim.Network.layered(layers, "logistic"),
            generate_samples(layers, 1)[0][0],
        )
        matrices = list(zip(*network.to_matrices(), strict=True))
        jobs = partial(neurosim.Predictor(network), row), partial(predict_with_numpy, matrices, row)
        np.testing.assert_allclose(jobs[0]()[0], jobs[1]())
        neurosim_seconds, numpy_seconds = measure_min_times(*jobs, rounds=9, calls=300)
        print(
            f"Predictor, {network.shape}: {neurosim_seconds * 1e6:.1f} µs a row,"
            f" NumPy {numpy_seconds * 1e6:.1f} µs"
        )


def train_without_history(network: neurosim.Network, inputs, targets, **keys) -> None:
    run = Run(network, Samples(inputs, targets), Settings(**keys))
    with run.hold_engine_state():
        run.advance()
        summarize_run(run)


def compare_history() -> None:
    for layers, sample_count, epochs in HISTORY_WORKLOADS:
        network = neurosim.Network.layered(layers, "logistic", init=0.1)
        arguments = network, *generate_samples(layers, sample_count)
        baseline_seconds, history_seconds = measure_min_times(
            partial(train_without_history, *arguments, rate=0.1, epochs=epochs),
            partial(neurosim.train, *arguments, rate=0.1, epochs=epochs),
            rounds=3,
        )
        print(
            f"{network.shape}, {sample_count:,} samples, epochs={epochs}: {history_seconds:.3f} s,"
            f" without a history and the validation of the arguments {baseline_seconds:.3f} s"
        )


SECTIONS = {
    "micrograd": compare_with_micrograd,
    "predictor": compare_predictor,
    "history": compare_history,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS)
    parser.add_argument("--against", metavar="PYTHON")
    options = parser.parse_args()
    if options.against:
        compare_installations(options.against)
    else:
        for section in options.sections or SECTIONS:
            SECTIONS[section]()
