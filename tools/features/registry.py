"""The registry of timed features, and functions that their cases share."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

type Job = Callable[[], object]
type Preparation = Callable[[int], Job]


@dataclass(frozen=True)
class FeatureBenchmark:
    feature: str
    interface: str
    size: int
    unit: str
    prepare: Preparation


CASES: list[FeatureBenchmark] = []


def register_case(
    feature: str, interface: str, size: int, unit: str
) -> Callable[[Preparation], Preparation]:
    """Register `prepare(size)`, which writes its inputs and returns the job to time.

    `prepare` is called in an empty working directory for every repetition, and is not timed.
    The work of the job must be proportional to `size`.
    """

    def append_case(prepare: Preparation) -> Preparation:
        CASES.append(FeatureBenchmark(feature, interface, size, unit, prepare))
        return prepare

    return append_case


def create_command_job(*arguments: object, status: int = 0, stdin: str = "") -> Job:
    """Return a job that runs neurosim in a new process, and requires the exit `status`."""

    def run_command() -> None:
        command = [sys.executable, "-m", "neurosim", *map(str, arguments)]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True)
        if result.returncode != status:
            raise RuntimeError(f"{command} exited with {result.returncode}: {result.stderr}")

    return run_command


def write_scenario(layers: list[int], sample_count: int = 8, training: str = "") -> Path:
    """Write a logistic network with random samples. `training` is appended to [training]."""
    random = np.random.default_rng(1)
    path = Path("network.toml")
    path.write_text(f"""
        network = {{ layers = {layers}, activation = "logistic", init = 0.05 }}
        data.inputs = {random.random((sample_count, layers[0])).round(3).tolist()}
        data.targets = {random.random((sample_count, layers[-1])).round(3).tolist()}
        [training]
        rate = 0.1
        {training}
    """)
    return path
