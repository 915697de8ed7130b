"""Time `neurosim train` against a script with scikit-learn's MLP, each as a whole process.

    python tools/train_speed.py DIRECTORY [--seeds 3] [--rows REGEX] [--only uci large sweep]

DIRECTORY holds the UCI files that are named below. It needs the `bench` extra, and prints
a Markdown table of mean accuracies and median times, as neurosim / scikit-learn.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

NEUROSIM = [sys.executable, "-P", "-m", "neurosim"]
SWEEP = ["sweep", "bundled:digits.csv", "--vary", "network.hidden=32,64", "--seeds", "16", "--json"]

# One test row of a small table is several percentage points, so accuracy uses more seeds.
SMALL_FILE_BYTES, ACCURACY_SEEDS = 100_000, list(range(1, 21))

# For each table: its file, neurosim's flags, options of read_csv, the target, the columns to drop.
UCI_FILES = {
    "iris": ("iris.data", "", {}, -1, []),
    "wine": ("wine.data", "--target 1", {}, 0, []),
    "seeds": ("seeds_dataset.txt", "", {"sep": r"\s+"}, -1, []),
    "breast cancer": (
        "breast-cancer-wisconsin.data",
        "--ignore 1 --missing drop",
        {"na_values": "?"},
        -1,
        [0],
    ),
    "optdigits": ("optdigits.tra", "", {"skiprows": 1}, -1, []),
}

# The MLP's defaults, plus early stopping on a large table, where it is otherwise far slower.
SKLEARN_SCRIPT = """
import json, sys
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

file, seeds, options, target, dropped = json.loads(sys.argv[1])
table = pd.read_csv(file, header=None, **options).drop(columns=dropped).dropna()
labels = table.pop(table.columns[target])
for seed in seeds:
    parts = train_test_split(table, labels, test_size=0.2, stratify=labels, random_state=seed)
    x, x_test, y, y_test = parts
    network = MLPClassifier(random_state=seed, early_stopping=len(x) > 10_000)
    model = make_pipeline(StandardScaler(), network).fit(x, y)
    print(f"test accuracy {model.score(x_test, y_test):.4%}", flush=True)
"""

NEUROSIM_SCRIPT = """
import json, sys
from neurosim.cli.app import run_command_line

for seed in json.loads(sys.argv[1]):
    run_command_line([*sys.argv[2:], "--seed", str(seed)])
"""

# Five classes: overlapping or separated Gaussian clusters, or a noisy network of 30 tanh neurons.
# Or two: the sign of a noisy sum of products, with 40 irrelevant columns.
GENERATOR_SCRIPT = """
import sys
import numpy as np

file, kind, rows = sys.argv[1], sys.argv[2], int(sys.argv[3])
random = np.random.RandomState(1)
first, second = random.randn(50, 30) / 5, random.randn(30, 5)
x = random.randn(rows, 50)
if kind == "network":
    y = (np.tanh(x @ first) @ second + 0.3 * random.randn(rows, 5)).argmax(axis=1)
elif kind == "products":
    y = (x[:, :5] * x[:, 5:10]).sum(axis=1) + 0.3 * random.randn(rows) > 0
else:
    y = random.randint(5, size=rows)
    x += random.randn(5, 50)[y] * {"overlapping": 0.5, "separated": 2}[kind]
np.savetxt(file, np.c_[x, y], delimiter=",", fmt="%.6g")
"""
GENERATED_TABLES = [
    ("overlapping clusters", "overlapping", 50_000),
    ("overlapping clusters", "overlapping", 100_000),
    ("overlapping clusters", "overlapping", 200_000),
    ("separated clusters", "separated", 100_000),
    ("a noisy tanh network", "network", 100_000),
    ("a sum of products", "products", 100_000),
]


class CommandMeasurement(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str


def measure_command(command: list[str]) -> CommandMeasurement:
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(output)
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return CommandMeasurement(wall, cpu, usage.ru_maxrss / 1024, output)


def compute_mean_accuracy(runs: list[CommandMeasurement]) -> float:
    """Return the mean percentage on the lines that begin with `test`."""
    lines = (line for run in runs for line in run.output.splitlines() if line.startswith("test "))
    return mean(float(line.split()[2].rstrip("%")) for line in lines)


def format_ratio(field: str, runs: list[list[CommandMeasurement]]) -> list[str]:
    """Return the cells for the median times of both programs, and for their ratio."""
    neurosim_time, sklearn_time = (median(getattr(run, field) for run in each) for each in runs)
    return [f"{neurosim_time:.2f} / {sklearn_time:.2f}", f"{sklearn_time / neurosim_time:.1f}"]


def compare_table(
    title: str, file: Path, seed_count: int, clock: str, options: str, *pandas_arguments: object
) -> None:
    """Print the table's row. The programs alternate, so that a change of load affects both."""

    def run_sklearn(seeds: list[int]) -> CommandMeasurement:
        arguments = json.dumps([str(file), seeds, *pandas_arguments])
        return measure_command([sys.executable, "-c", SKLEARN_SCRIPT, arguments])

    arguments, runs = ["train", str(file), *options.split()], [[], []]
    for seed in range(1, seed_count + 1):
        runs[0].append(measure_command([*NEUROSIM, *arguments, "--seed", str(seed)]))
        runs[1].append(run_sklearn([seed]))
    scored_runs = runs
    if file.stat().st_size < SMALL_FILE_BYTES:
        command = [sys.executable, "-P", "-c", NEUROSIM_SCRIPT, str(ACCURACY_SEEDS), *arguments]
        scored_runs = [[measure_command(command)], [run_sklearn(ACCURACY_SEEDS)]]
    accuracies = " / ".join(f"{compute_mean_accuracy(each):.1f}" for each in scored_runs)
    megabytes = " / ".join(f"{max(run.megabytes for run in each):.0f}" for each in runs)
    cells = [title, accuracies, *format_ratio(clock, runs), megabytes]
    print("|", " | ".join(cells), "|", flush=True)


def compare_generated_tables(seed_count: int, clock: str, pattern: str) -> None:
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory, "table.csv")
        for description, kind, row_count in GENERATED_TABLES:
            if re.search(pattern, title := f"{description}, {row_count:,} × 50"):
                generator = [sys.executable, "-c", GENERATOR_SCRIPT]
                measure_command([*generator, str(file), kind, str(row_count)])
                compare_table(title, file, seed_count, clock, "", {}, -1, [])


def compare_core_counts() -> None:
    one_core_time, two_core_time = (
        min(measure_command([*NEUROSIM, *SWEEP, "--jobs", jobs]).wall for _ in range(2))
        for jobs in "12"
    )
    print(f"\nneurosim {' '.join(SWEEP)}: ", end="")
    print(f"{one_core_time:.2f} s on one core, {two_core_time:.2f} s on two: ", end="")
    print(f"{one_core_time / two_core_time:.2f}×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--seeds", type=int, default=3, help="timed runs of each UCI file")
    parser.add_argument("--generated-seeds", type=int, default=1, help="for each generated table")
    parser.add_argument("--rows", default="", help="a regular expression for the rows' titles")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall")
    parser.add_argument(
        "--only", nargs="+", choices=["uci", "large", "sweep"], default=["uci", "large"]
    )
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if {"uci", "large"} & set(arguments.only):
        print("| table | test accuracy, % | seconds | speedup | peak MB |")
        print("|---|--:|--:|--:|--:|", flush=True)
    for title, (name, *options) in UCI_FILES.items():
        if "uci" in arguments.only and re.search(arguments.rows, title):
            file = arguments.directory / name
            compare_table(title, file, arguments.seeds, arguments.clock, *options)
    if "large" in arguments.only:
        compare_generated_tables(arguments.generated_seeds, arguments.clock, arguments.rows)
    if "sweep" in arguments.only:
        compare_core_counts()


if __name__ == "__main__":
    main()
