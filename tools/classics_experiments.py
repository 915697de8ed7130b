"""The experiments of classics.py. Each is a bundled scenario, swept over seeds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import neurosim
from neurosim.data.table import csv_text, read_table
from neurosim.sources.paths import BUNDLED_DIRECTORY
from neurosim.studies.sweep import sweep


class ExperimentResult(NamedTuple):
    experiment: str
    measurement: str
    target: str = ""
    is_met: bool | None = None  # None if the experiment has no target or was not run


class SeedRows(list):
    """A row for each seed."""

    def get_median(self, key):
        return median(row[key] for row in self) if self else float("nan")

    def select_rows(self, key, minimum=1):
        return SeedRows(row for row in self if row[key] >= minimum)


@dataclass
class ExperimentRunner:
    jobs: int
    corpus: Path | None = None
    common: Path | None = None
    optdigits: Path | None = None

    def run_seeds(self, scenario, seeds, overrides=None, measure=None) -> SeedRows:
        result = sweep(scenario, seeds=seeds, overrides=overrides, measure=measure, jobs=self.jobs)
        return SeedRows(result.rows)


def report_seed_count(
    experiment, passed_runs: SeedRows, runs: SeedRows, minimum=None, suffix=""
) -> ExperimentResult:
    measurement = f"{len(passed_runs)} of {len(runs)} seeds{suffix}"
    if minimum is None:
        return ExperimentResult(experiment, measurement)
    return ExperimentResult(
        experiment, measurement, f"{minimum} of {len(runs)}", len(passed_runs) >= minimum
    )


def report_median(experiment, runs: SeedRows, key, minimum=None) -> ExperimentResult:
    value = runs.get_median(key)
    measurement = f"{value:.1%}" + (f", median of {len(runs)}" if len(runs) > 1 else "")
    if minimum is None:
        return ExperimentResult(experiment, measurement)
    return ExperimentResult(experiment, measurement, f"{minimum * 100:g}%", value >= minimum)


def is_decreasing(values) -> bool:
    return all(a > b for a, b in pairwise(values))


def measure_gates(runner: ExperimentRunner) -> Iterator[ExperimentResult]:
    converged_runs = [
        runner.run_seeds(name, 100).select_rows("converged") for name in ("or", "and", "xor")
    ]
    or_epochs, and_epochs, xor_epochs = (runs.get_median("epochs") for runs in converged_runs)
    yield ExperimentResult(
        "OR, AND, XOR",
        f"{or_epochs:,.0f}, {and_epochs:,.0f} and {xor_epochs:,.0f} epochs",
        "that order",
        or_epochs < and_epochs < xor_epochs,
    )
    yield ExperimentResult("XOR converges", f"{len(converged_runs[2])} of 100 seeds")
    runs = runner.run_seeds("xor-shortcut", 100)
    passed_runs = runs.select_rows("converged")
    epochs_suffix = f", {passed_runs.get_median('epochs'):.0f} epochs"
    yield report_seed_count("XOR with one hidden unit", passed_runs, runs, 95, epochs_suffix)


def measure_encoder(runner: ExperimentRunner) -> Iterator[ExperimentResult]:
    runs = runner.run_seeds("encoder-8-3-8", 50)
    yield report_seed_count("8-3-8, all patterns correct", runs.select_rows("accuracy"), runs, 48)
    yield report_seed_count("8-3-8, eight binary codes", runs.select_rows("codes", 8), runs, 25)


def measure_symmetry(runner: ExperimentRunner) -> Iterator[ExperimentResult]:
    runs = runner.run_seeds("symmetry", 50)
    converged_runs = runs.select_rows("converged")
    yield report_seed_count(
        "symmetry",
        converged_runs,
        runs,
        suffix=f", {converged_runs.get_median('epochs'):,.0f} epochs",
    )
    ratio_2, ratio_3 = converged_runs.get_median("ratio.2"), converged_runs.get_median("ratio.3")
    is_close = abs(ratio_2 / 2 - 1) < 0.05 and abs(ratio_3 / 4 - 1) < 0.05
    yield ExperimentResult(
        "symmetry, weights", f"1 : {ratio_2:.2f} : {ratio_3:.2f}", "1 : 2 : 4, within 5%", is_close
    )


def measure_parity(runner: ExperimentRunner) -> Iterator[ExperimentResult]:
    runs = runner.run_seeds("parity", 30)
    yield report_seed_count("4-bit parity", runs.select_rows("converged"), runs, 25)


def measure_delta_bar_delta(runner: ExperimentRunner) -> Iterator[ExperimentResult]:
    adaptive_epochs, fixed_rate_epochs = (
        runner.run_seeds("delta-bar-delta", 50, overrides).get_median("epochs")
        for overrides in ({}, {"training.delta_bar_delta": None})
    )
    measurement = f"{adaptive_epochs:,.0f} epochs against {fixed_rate_epochs:,.0f}"
    yield ExperimentResult(
        "delta-bar-delta", measurement, "10 times fewer", 10 * adaptive_epochs <= fixed_rate_epochs
    )


def measure_approximation(runner: ExperimentRunner) -> Iterator[ExperimentResult]:
    sizes = ({"network.hidden": size} for size in (10, 40, 160))
    max_errors = [
        runner.run_seeds("universal-approximation", 1, overrides).get_median("curve.worst")
        for overrides in sizes
    ]
    measurement = ", ".join(f"{error:.3f}" for error in max_errors)
    yield ExperimentResult(
        "maximum error with 10, 40, 160 units", measurement, "decreasing", is_decreasing(max_errors)
    )


def measure_overfitting(runner: ExperimentRunner) -> Iterator[ExperimentResult]:
    baseline = runner.run_seeds("overfitting", 100).get_median("curve.error")
    yield ExperimentResult("overfitting, error against the curve", f"{baseline:.3f}, median of 100")
    for regularizer, overrides, minimum in (
        ("early stopping", {"training.patience": 500}, 0.3),
        ("weight decay", {"training.decay": 0.001}, 0.3),
        ("input noise", {"training.noise": 0.1}, 0.15),
    ):
        error = runner.run_seeds("overfitting", 100, overrides).get_median("curve.error")
        gain = 1 - error / baseline
        measurement = f"{error:.3f}, {gain:.0%} lower"
        yield ExperimentResult(
            f"with {regularizer}", measurement, f"{minimum:.0%} lower", gain >= minimum
        )


def measure_digits(runner: ExperimentRunner) -> Iterator[ExperimentResult]:
    yield report_median(
        "digits, every fifth held out", runner.run_seeds("digits", 20), "test.accuracy", 0.97
    )
    if not runner.optdigits:
        yield ExperimentResult("digits, official split", "not run: give --optdigits")
        return
    with TemporaryDirectory() as directory:  # the training and test files require identical headers
        file, names = (
            Path(directory, "training.csv"),
            read_table(BUNDLED_DIRECTORY / "data/digits.csv").names,
        )
        columns = [column.numbers().astype(int) for column in read_table(runner.optdigits).columns]
        file.write_text(csv_text([names, *zip(*columns, strict=True)]), "utf-8")
        data = {"file": str(file), "test_file": "bundled:digits.csv", "scale": 16}
        runs = runner.run_seeds("digits", 20, {"data": data})
    yield report_median("digits, official split", runs, "test.accuracy", 0.955)


def measure_compression(runner: ExperimentRunner) -> Iterator[ExperimentResult]:
    def measure_quantized_error(outcome):
        images = outcome.scenario.dataset.test.inputs
        return {
            "4-bit": np.mean((neurosim.predict(outcome.run.network, images, bits=4) - images) ** 2)
        }

    dataset = neurosim.load("compression").dataset
    mean = dataset.samples.inputs.mean(axis=0)
    axes = np.linalg.svd(dataset.samples.inputs - mean, full_matrices=False)[2][:16]
    centred_inputs = dataset.test.inputs - mean
    pca_error = np.mean((centred_inputs @ axes.T @ axes - centred_inputs) ** 2)
    overrides = {"network.activation": "linear", "training.rate": 0.01, "training.epochs": 100}
    linear_error = runner.run_seeds("compression", 10, overrides).get_median("test.mse")
    measurement = f"{linear_error:.5f} against {pca_error:.5f}"
    yield ExperimentResult(
        "compression, linear against PCA", measurement, "within 1%", linear_error < 1.01 * pca_error
    )
    runs = runner.run_seeds("compression", 10, measure=measure_quantized_error)
    for name, key in ("logistic", "test.mse"), ("4-bit codes", "4-bit"):
        error = runs.get_median(key)
        yield ExperimentResult(f"compression, {name}", f"{error:.4f}", "under 0.010", error < 0.01)


def measure_nettalk(runner: ExperimentRunner) -> Iterator[ExperimentResult]:
    yield report_median(
        "NETtalk, bundled lexicon", runner.run_seeds("nettalk", 3), "test.accuracy", 0.87
    )
    if not runner.corpus:
        yield ExperimentResult("NETtalk, the corpus", "not run: give --corpus")
        return
    corpus = {"data.file": str(runner.corpus.absolute())}
    runs = runner.run_seeds("nettalk", 3, corpus)
    yield report_median("NETtalk, the corpus", runs, "test.accuracy", 0.91)
    seconds = runs.get_median("seconds")
    yield ExperimentResult("its training", f"{seconds:.0f} s", "60 s", seconds < 60)
    runs = runner.run_seeds("nettalk", 3, corpus | {"training.rate": 0.5, "training.variants": []})
    yield report_median("at rate 0.5, without `flat-spot`", runs, "test.accuracy")
    words = 1000
    if runner.common:
        words = re.findall(r"\(([A-Z\s]+)\)", runner.common.read_text("utf-8"))[-1].split()
    runs = runner.run_seeds("nettalk", 5, corpus | {"data.words": words, "training.rate": 0.5})
    kind = "common" if runner.common else "random"
    yield report_median(f"NETtalk, 1,000 {kind} words", runs, "accuracy", 0.98)
    yield report_median("and the rest of the corpus", runs, "test.accuracy", 0.8)


def measure_elman(runner: ExperimentRunner) -> Iterator[ExperimentResult]:
    short_training = {"training.rate": 0.3, "training.epochs": 100}
    for name, overrides in ("sequential XOR", {}), ("at rate 0.3, 100 passes", short_training):
        runs = runner.run_seeds("elman-xor", 50, overrides)
        result = report_median(name, runs, "predictable", 0.99)
        passed_count = len(runs.select_rows("predictable", 0.99))
        yield result._replace(measurement=f"{result.measurement}; {passed_count} reach 99%")


def measure_reber(runner: ExperimentRunner) -> Iterator[ExperimentResult]:
    single_pass = {"data.strings": 60_000, "training.epochs": 1}
    for name, overrides, minimum in (
        ("Reber grammar, 60,000 strings", single_pass, 18),
        ("with 3 hidden units", single_pass | {"network.hidden": 3}, None),
        ("with 3,000 strings, 20 times each", {}, None),
    ):
        runs = runner.run_seeds("reber", 20, overrides)
        yield report_seed_count(name, runs.select_rows("legal"), runs, minimum)


def measure_jordan(runner: ExperimentRunner) -> Iterator[ExperimentResult]:
    runs = runner.run_seeds("jordan", 20)
    yield report_seed_count("Jordan network", runs.select_rows("accuracy"), runs, 18)


def measure_raam(runner: ExperimentRunner) -> Iterator[ExperimentResult]:
    runs = runner.run_seeds("raam-stack", 20)
    yield report_median("RAAM stack, recall", runs, "recall", 1)
    recalls = [runs.get_median(f"recall.{bits}-bit") for bits in (4, 3, 2, 1)]
    measurement = ", ".join(f"{recall:.0%}" for recall in recalls)
    yield ExperimentResult(
        "with codes of 4, 3, 2, 1 bits", measurement, "decreasing", is_decreasing(recalls)
    )
    runs = runner.run_seeds("raam-trees", 10)
    yield report_seed_count("RAAM trees, all seven", runs.select_rows("recall"), runs, 10)
    yield report_seed_count("any of four new trees", runs.select_rows("recall.new", 0.25), runs)


def vary_xor_parameters(runner: ExperimentRunner) -> Iterator[tuple[str, ...]]:
    """Vary the hidden layer's size, the rate and β, one at a time."""
    values_by_key = {
        "network.hidden": [2, 4, 8, 32, 128],
        "training.rate": [0.1, 0.5, 2, 8, 32],
        "network.beta": [0.5, 1, 2, 4, 8],
    }
    for key, values in values_by_key.items():
        overrides = {"training.epochs": 50_000}
        rows = sweep("xor", {key: values}, seeds=50, overrides=overrides, jobs=runner.jobs).rows
        for value in values:
            converged_runs = SeedRows(row for row in rows if row[key] == value).select_rows(
                "converged"
            )
            medians = (
                f"{converged_runs.get_median('epochs'):,.0f}",
                f"{1000 * converged_runs.get_median('seconds'):.1f}",
            )
            yield (
                f"`{key}` {value}",
                f"{len(converged_runs)} of 50",
                *(medians if converged_runs else ("", "")),
            )


EXPERIMENTS = {
    "gates": measure_gates,
    "encoder": measure_encoder,
    "symmetry": measure_symmetry,
    "parity": measure_parity,
    "delta-bar-delta": measure_delta_bar_delta,
    "approximation": measure_approximation,
    "overfitting": measure_overfitting,
    "digits": measure_digits,
    "compression": measure_compression,
    "nettalk": measure_nettalk,
    "elman": measure_elman,
    "reber": measure_reber,
    "jordan": measure_jordan,
    "raam": measure_raam,
}
