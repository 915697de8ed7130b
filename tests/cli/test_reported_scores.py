"""Reported scores: no leakage through IDs or duplicates, and equal values in text and JSON."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest

from neurosim import load, save
from neurosim.model.defaults import build_table_scenario

RANDOM = np.random.RandomState(0)
NOISE = RANDOM.randn(2, 60).round(4)
SORTED_LABELS = ["ill"] * 30 + ["well"] * 30
SPARSE_IDS = np.sort(RANDOM.choice(900, 60, replace=False)) + 100
PERMUTATION = RANDOM.permutation(60)
FAST_FLAGS = ("--hidden", 4, "--epochs", 20)


def write_table(header, columns, name="table.csv"):
    rows = [*filter(None, [header]), *zip(*columns, strict=True)]
    Path(name).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return name


def load_dataset(file):
    return build_table_scenario(file, {"network.hidden": 1}).dataset


def count_inputs(report):
    return len(report["weights"]["h1"]) - 1


@pytest.mark.parametrize(
    "order",
    [np.arange(60), PERMUTATION],
    ids=["sorted", "shuffled"],
)
@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, SPARSE_IDS) for name in ("rownames", "row.names", "", "...1", "Unnamed: 0.1")),
        *((name, SPARSE_IDS) for name in ("Sr. No", "id_number", "__index_level_0__", None)),
        ("", [f"car{index}x" for index in range(60)]),
        ("", [*range(40), *range(20)]),
        ("patient", range(501, 561)),
        (None, range(60)),
    ],
)
def test_row_id_column_is_excluded_with_note(cli, name, values, order):
    columns = [np.array(each)[order] for each in (values, *NOISE, SORTED_LABELS)]
    file = write_table(None if name is None else [name, "a", "b", "state"], columns)
    dataset = load_dataset(file)
    assert dataset.widths == (2, 1)
    assert "left out column" in dataset.notes[0]


def test_rank_column_is_excluded_from_regression(cli):
    file = write_table(["rank", "a", "score"], [range(1, 61), NOISE[0], np.sort(NOISE[1])[::-1]])
    assert load_dataset(file).widths == (1, 1)


def test_id_input_requires_keep_flag(cli):
    file = write_table(["id", "state"], [SPARSE_IDS, SORTED_LABELS])
    assert "--keep 1" in cli("train", file).err
    assert count_inputs(cli("train", file, "--keep", "id", *FAST_FLAGS, "--json").json) == 1


@pytest.mark.parametrize("marker", ["NA", "n/a", "#N/A", "NaN", "NULL", "?", ""])
def test_rows_without_a_target_are_dropped_with_a_note(cli, marker):
    labels = [marker if index % 10 == 0 else label for index, label in enumerate(SORTED_LABELS)]
    file = write_table(["a", "b", "state"], [*NOISE, labels])
    scenario = build_table_scenario(file, {"network.hidden": 1})
    save(scenario, scenario.network, "model.toml")
    for dataset in (scenario.dataset, load("model.toml").dataset):
        assert dataset.fitted_keys["coding"]["targets"][0]["labels"] == ["ill", "well"]
        assert sum(map(len, dataset.parts.values())) == 54
        assert "left out 6 of 60 rows without a target" in dataset.notes[0]


def test_one_hot_accuracy_is_equal_across_commands(cli):
    classes = np.arange(60) % 10
    file = write_table(["a", "b", *"cdefghijkl"], [*NOISE, *np.eye(10, dtype=int)[classes].T])
    flags = "--target", ",".join("cdefghijkl"), "--set", "data.test_every=3"
    flags += "--set", "network.hidden=16", "--set", "data.validation=0"
    flags += "--set", "training.epochs=200"
    test = cli("train", file, *flags, "--save", "model.toml", "--json").json["test"]
    predictions = np.loadtxt(
        io.StringIO(cli("predict", "model.toml", file).out), delimiter=",", skiprows=1
    )
    expected = (predictions.argmax(axis=1) == classes)[2::3].mean()
    assert (test["accuracy"], test["baseline"]) == (expected, 0.1)
    assert test["classes"] == list("cdefghijkl")
    for arguments in (("train", file, *flags), ("run", "model.toml", "--set", "training.epochs=0")):
        text = cli(*arguments).out
        assert f"accuracy {expected:.1%} on 20 test rows" in text
        assert "accuracy 10.0% by always" in text
    lesions = cli("analyse", "model.toml", "--lesions", "--trials", 1, "--json").json["lesions"]
    assert (lesions["intact"]["accuracy"], lesions["part"]) == (expected, "test")
    assert cli("sweep", file, *flags, "--json").json["best"]["test"]["accuracy"] == expected


@pytest.mark.parametrize(("target_count", "labels"), [(2, "xyz"), (9, "xy")])
def test_joint_accuracy_requires_all_class_targets_to_match(cli, target_count, labels):
    bins = np.linspace(-0.5, 0.5, len(labels) - 1)
    noise = np.random.RandomState(1).randn(target_count, 60) / 4
    targets = np.array(list(labels))[np.digitize(NOISE[0] + noise, bins)]
    names = [f"t{index}" for index in range(target_count)]
    file = write_table(["a", "b", *names], [*NOISE, *targets])
    flags = "--target", ",".join(names), "--set", "data.test_every=3", *FAST_FLAGS
    report = cli("train", file, *flags, "--save", "model.toml", "--json").json
    _, *predictions = csv.reader(io.StringIO(cli("predict", "model.toml", file).out))
    expected = (np.array(predictions) == targets.T).all(axis=1)[2::3].mean()
    assert report["test"]["accuracy"] == expected
    assert report["accuracy"] == report["training"]["accuracy"]
    text = " ".join(cli("train", file, *flags).out.split())
    assert f"accuracy {expected:.1%} on 20 test rows" in text
    assert all(note in text for note in report["notes"])
