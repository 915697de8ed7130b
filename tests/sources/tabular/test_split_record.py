"""The test set of a saved model is disjoint from its training rows."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from neurosim import load, save
from neurosim.model.defaults import build_table_scenario
from neurosim.sources.tabular.fingerprints import hash_rows

RANDOM = np.random.RandomState(0)
ROWS = [
    ",".join([*map(str, RANDOM.randn(6).round(4)), RANDOM.choice(["a", "b"])]) for _ in range(130)
]
ROWS, NEW_ROWS = ROWS[:100], ROWS[100:]
FORMAT1_DIRECTORY = Path(__file__).parents[2] / "scenario" / "format1"
EVALUATION_FLAGS = ("--set", "training.epochs=0", "--json")


def write_rows(rows, name="table.csv"):
    Path(name).write_text("\n".join(["u,v,w,x,y,z,label", *rows]))
    return name


def get_rows(dataset, *parts):
    parts_samples = [dataset.parts[part] for part in parts if part in dataset.parts]
    return {tuple(row) for samples in parts_samples for row in samples.inputs.round(9)}


@pytest.fixture
def saved_dataset(cli):
    """Save model.toml, and return its dataset."""
    scenario = build_table_scenario(write_rows(ROWS), {"network.hidden": 2, "training.epochs": 1})
    save(scenario, scenario.network, "model.toml")
    return scenario.dataset


@pytest.mark.parametrize(
    "rows",
    [ROWS[1:], ROWS[::-1], NEW_ROWS + ROWS, [row.replace(",", "0, ") for row in ROWS]],
    ids=["deleted", "reordered", "inserted", "reformatted"],
)
def test_test_part_is_preserved_after_table_edit(saved_dataset, rows):
    write_rows(rows)
    test_rows = get_rows(load("model.toml").dataset, "test")
    assert test_rows <= get_rows(saved_dataset, "test")
    assert len(test_rows) >= 19


@pytest.mark.parametrize(
    ("overrides", "test_count"),
    [
        ({"data.split_seed": 5}, 20),
        ({"data.test": 0.5}, 20),
        ({"data.test": 0.1}, 10),
        ({"data.test": 0}, 0),
        ({"data.test_every": 2}, 20),
        ({"data.validation": 0.5}, 20),
        ({"data.test_file": "table.csv"}, 0),
    ],
)
def test_overrides_do_not_move_training_rows_to_test_part(saved_dataset, overrides, test_count):
    test_rows = get_rows(load("model.toml", overrides).dataset, "test")
    assert test_rows <= get_rows(saved_dataset, "test")
    assert len(test_rows) == test_count


def test_unchanged_table_produces_no_note(saved_dataset):
    assert load("model.toml").dataset.notes == []


def test_edited_rows_are_excluded_from_test_part(cli, saved_dataset):
    write_rows([row.replace(",", "1,", 1) for row in ROWS])
    report = cli("run", "model.toml", *EVALUATION_FLAGS).json
    assert {"test", "validation"}.isdisjoint(report)
    analysis = cli("analyse", "model.toml", "--lesions", "--trials", 1, "--json")
    assert analysis.json["lesions"]["part"] == "training"
    assert "100 new or edited rows" in analysis.err


def test_test_accuracy_is_consistent_across_commands_after_row_deletion(cli):
    flags = "--validation", 0, "--epochs", 300, "--save", "model.toml", "--json"
    training_report = cli("train", write_rows(ROWS), *flags).json
    accuracy = training_report["test"]["accuracy"]
    assert training_report["accuracy"] > 0.95 > 0.75 > accuracy
    with Path("model.toml").open("a") as file:
        file.write('[[expect]]\n"test.accuracy" = "< 0.75"\n')
    write_rows(ROWS[1:])
    result = cli("run", "model.toml", *EVALUATION_FLAGS)
    assert result.status == 0
    assert result.json["test"]["accuracy"] == pytest.approx(accuracy, abs=0.05)
    lesions = cli("analyse", "model.toml", "--lesions", "--trials", 1, "--json").json["lesions"]
    assert lesions["intact"]["accuracy"] == result.json["test"]["accuracy"]


def test_split_record_accumulates_training_rows_across_runs(cli, saved_dataset):
    cli("run", "model.toml", "--set", "data.test=0", "--save", "model.toml")
    assert load("model.toml", {"data.test": 0.2}).dataset.test is None
    write_rows(NEW_ROWS[:20])
    cli("run", "model.toml", "--save", "model.toml")
    overrides = {"data.test_file": write_rows(ROWS[:50] + NEW_ROWS, "other.csv")}
    assert len(load("model.toml", overrides).dataset.test) == 10


def test_training_rows_are_excluded_from_the_test_file(cli):
    test_file = write_rows(ROWS[:40] + NEW_ROWS, "other.csv")
    dataset = build_table_scenario(write_rows(ROWS), {"data.test_file": test_file}).dataset
    assert len(dataset.test) == 30
    assert "left out 40 of 70 rows" in dataset.notes[-1]


@pytest.mark.parametrize("overrides", [{}, {"data.test_every": 3}])
def test_duplicate_rows_share_one_part_and_one_fold(cli, overrides):
    dataset = build_table_scenario(write_rows(ROWS * 2), overrides).dataset
    for each in (dataset, dataset.folds.build_fold(0, 4)):
        assert get_rows(each, "test").isdisjoint(get_rows(each, "training", "validation"))
        assert get_rows(each, "validation").isdisjoint(get_rows(each, "training"))
    assert len(dataset.test) == (66 if overrides else 40)


def test_corrupt_record_is_rejected(cli, saved_dataset):
    result = cli("run", "model.toml", "--set", "data.split.test=abc")
    assert (result.status, "data.split.test" in result.err) == (2, True)


def test_row_hashes_are_stable():
    """The expected hash is the first output of SplitMix64 with seed 0."""
    assert hash_rows([np.array([0.0, -0.0])]).tolist() == [0xE220A8397B1DCDAF] * 2


@pytest.mark.parametrize("model", ["classes.toml", "amounts.toml"])
def test_model_without_split_record_requires_matching_scaling_for_test_score(cli, model):
    shutil.copy(FORMAT1_DIRECTORY / model, model)
    header, *rows = (FORMAT1_DIRECTORY / "fruit.csv").read_text().splitlines()
    Path("fruit.csv").write_text("\n".join([header, *rows]))
    assert cli("run", model, *EVALUATION_FLAGS).json["test"]["rows"] == 12
    for override in ("data.split_seed=2", "data.test=0.5", "data.test_file=fruit.csv"):
        assert "test" not in cli("run", model, "--set", override, *EVALUATION_FLAGS).json
    Path("fruit.csv").write_text("\n".join([header, *rows[1:]]))
    for file in (model, "again.toml"):
        report = cli("run", file, "--save", "again.toml", *EVALUATION_FLAGS).json
        assert {"test", "validation"}.isdisjoint(report)
        assert "no test score" in report["notes"][0]


def test_single_input_training_row_is_excluded_from_test_file(cli):
    rows = [f"{x},{x * x}" for x in np.random.RandomState(1).rand(60)]
    Path("table.csv").write_text("\n".join(["x,y", *rows[:50]]))
    Path("other.csv").write_text("\n".join(["x,y", *rows[49:]]))
    assert (
        len(build_table_scenario("table.csv", {"data.test_file": "other.csv"}).dataset.test) == 10
    )
