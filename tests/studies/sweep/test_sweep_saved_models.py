"""Sweeps of saved models. The test set excludes the training rows of retained weights."""

from pathlib import Path

import pytest

import neurosim
from neurosim.sources.paths import BUNDLED_DIRECTORY
from neurosim.studies.sweep import sweep


@pytest.fixture
def training_report(cli):
    """Train on a copy of Iris, save the model, and return the report."""
    Path("table.csv").write_bytes((BUNDLED_DIRECTORY / "data/iris.csv").read_bytes())
    flags = ("--hidden", 4, "--epochs", 15, "--save", "model.toml", "--json")
    return cli("train", "table.csv", *flags).json


def freeze_edges_from(name):
    path = Path("model.toml")
    path.write_text(path.read_text().replace("[network]\n", f'[network]\nfrozen = ["{name}"]\n'))


def delete_first_row():
    header, _, *rows = Path("table.csv").read_text().splitlines(keepends=True)
    Path("table.csv").write_text("".join([header, *rows]))


def list_test_rows(scenario):
    """Return the inputs of the test set, in the units of the table."""
    codes = scenario.dataset.fitted_keys["coding"]["inputs"]
    inputs = scenario.dataset.test.inputs * [code["spread"] for code in codes]
    return set(map(tuple, (inputs + [code["center"] for code in codes]).round(4).tolist()))


def test_saved_model_restarts_from_random_weights(training_report):
    first_row, second_row = sweep("model.toml", seeds=2, jobs=1).rows
    assert first_row["error"] == training_report["error"] != second_row["error"]


def test_hidden_size_variation_reshapes_saved_model(training_report):
    def get_shape(outcome):
        return {"shape": outcome.run.network.shape}

    rows = sweep("model.toml", {"network.hidden": [0, [3, 2]]}, measure=get_shape, jobs=1).rows
    assert [row["shape"] for row in rows] == ["4-3", "4-3-2-3"]


def test_network_key_that_is_not_a_table_is_rejected(training_report):
    with pytest.raises(neurosim.InputError, match="network: "):
        sweep("model.toml", {"network": [1]}, jobs=1)


def test_folds_are_rejected_only_with_frozen_saved_weights(training_report):
    assert len(sweep("model.toml", folds=2, jobs=1).rows) == 2
    freeze_edges_from("x1")
    with pytest.raises(neurosim.InputError, match=r"folds: the edges in network\.frozen"):
        sweep("model.toml", folds=2, jobs=1)


@pytest.mark.parametrize("is_frozen_in_file", [False, True])
def test_frozen_override_selects_retained_weights(training_report, is_frozen_in_file):
    def get_weight(outcome):
        return {"weight": outcome.scenario.network.weight("x1", "h1")}

    saved_weight = neurosim.load("model.toml").network.weight("x1", "h1")
    variations = {"network.frozen": [["x1"], []]}
    if is_frozen_in_file:
        freeze_edges_from("x1")
    rows = sweep("model.toml", variations, measure=get_weight, jobs=1).rows
    assert [row["weight"] == saved_weight for row in rows] == [True, False]
    with pytest.raises(neurosim.InputError, match=r"folds: the edges in network\.frozen"):
        sweep("model.toml", variations, folds=2, jobs=1)


def test_test_part_excludes_training_rows_of_frozen_edges_after_table_edit(training_report):
    saved_scenario = neurosim.load("model.toml")
    held_out_rows = list_test_rows(saved_scenario)
    freeze_edges_from("x1")
    delete_first_row()
    result = sweep("model.toml", seeds=2, jobs=1)
    network = result.best.run.network
    assert network.weight("x1", "h1") == saved_scenario.network.weight("x1", "h1")
    assert result.test["rows"] >= 29
    assert list_test_rows(result.best.scenario) <= held_out_rows


@pytest.mark.parametrize("has_frozen_edges", [False, True])
def test_edited_series_has_test_score_only_without_frozen_edges(cli, has_frozen_edges):
    Path("table.csv").write_text("x,y\n" + "".join(f"{t % 7},{t % 5 / 2}\n" for t in range(40)))
    Path("series.toml").write_text(
        'network = { hidden = 2, activation = "tanh" }\n'
        'data = { task = "sequences", file = "table.csv", target = "y", kind = "regression" }\n'
        "training = { rate = 0.1, epochs = 1 }\n"
    )
    assert cli("run", "series.toml", "--save", "model.toml").status == 0
    if has_frozen_edges:
        freeze_edges_from("x1")
    Path("table.csv").write_text(Path("table.csv").read_text().removesuffix("4,2.0\n") + "0,0.0\n")
    assert (sweep("model.toml", jobs=1).test is None) == has_frozen_edges
