"""Print the fast path's memory use in bytes per edge, beyond the graph and the data. Linux only.

Each figure is the peak increase of the resident set during `neurosim.train`, in a forked process.
"""

import ctypes
import re
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import neurosim
from neurosim import Network

create_layered_network = partial(Network.layered, activation="tanh", init=0.01)


def create_sparse_network(width: int, in_degree: int) -> Network:
    """Return ten layers, in which each neuron has `in_degree` sources among all earlier layers."""
    random = np.random.RandomState(1)
    names = [[f"n{k * width + j}" for j in range(width)] for k in range(10)]
    weights = [
        (f"n{(start + j * 7) % (k * width)}", v, 0.01)
        for k in range(1, 10)
        for v, start in zip(names[k], random.randint(k * width, size=width), strict=True)
        for j in range(in_degree)
    ]
    return create_layered_network(names, weights=weights)


NETWORKS = {  # each has about 250,000 edges
    "350-350-350": partial(create_layered_network, [350] * 3),
    "270 layers of 30": partial(create_layered_network, [30] * 270),
    "sparse, 10 edges a neuron": partial(create_sparse_network, 2778, 10),
    "12,500 layers of 4": partial(create_layered_network, [4] * 12_500),
    "250,000-1": partial(create_layered_network, [250_000, 1]),
    "125,000 layers of 1": partial(create_layered_network, [1] * 125_000),
}
SETTINGS = {
    "online": {},
    "batches, momentum": {"batch": 2, "momentum": 0.9},
    "batches, momentum, delta-bar-delta": {"batch": 2, "momentum": 0.9, "delta_bar_delta": {}},
}


def read_status_bytes(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure_training(network: Network, settings: dict) -> int:
    """Return the peak increase of the resident set in bytes."""
    random = np.random.RandomState(1)
    samples = random.rand(4, len(network.inputs)), random.rand(4, len(network.outputs))
    ctypes.CDLL(None).malloc_trim(0)  # reuse of freed pages would hide a part of the increase
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
    initial_bytes = read_status_bytes("VmRSS")
    neurosim.train(network, *samples, rate=1e-7, epochs=3, engine="fast", **settings)
    return read_status_bytes("VmHWM") - initial_bytes


def measure_in_subprocess(network: Network, settings: dict) -> int:
    context = get_context("fork")
    results = context.SimpleQueue()
    process = context.Process(target=lambda: results.put(measure_training(network, settings)))
    process.start()
    process.join()
    if process.exitcode:
        raise RuntimeError(f"the measurement exited with status {process.exitcode}")
    return results.get()


def main() -> None:
    measure_training(create_layered_network([2, 2]), {})  # so that lazy imports are not measured
    print(f"| network | {' | '.join(SETTINGS)} |\n|---|{'--:|' * len(SETTINGS)}")
    for name, create_network in NETWORKS.items():
        network = create_network()
        sizes = [measure_in_subprocess(network, settings) for settings in SETTINGS.values()]
        edge_count = network.graph.size()
        print(f"| {name} | {' | '.join(f'{size / edge_count:,.0f}' for size in sizes)} |")


if __name__ == "__main__":
    main()
