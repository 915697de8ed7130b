"""Models saved in format 1 open in every later version. Never regenerate format1/."""

import csv
import json
import tomllib
from pathlib import Path

import networkx
import numpy as np
import pytest

import neurosim
from neurosim.scenario.runner import run_scenario

FORMAT1_DIRECTORY = Path(__file__).parent / "format1"
# From version 0.1.0: each model's predictions for its first samples, and fields of `run --json`.
RESULTS = json.loads((FORMAT1_DIRECTORY / "results.json").read_text())
INPUT_FILES = {
    "classes": "fruit-new.csv",
    "amounts": "fruit-new.csv",
    "perceptron": "bits.csv",
    "jordan": "steps.csv",
    "pairs": "pairs.libsvm",  # which 0.1.0 read as plain columns
}


def parse_cells(text):
    rows = csv.reader(text.splitlines())
    return [cell if cell[0].isalpha() else float(cell) for row in rows for cell in row]


def read_expected_cells(model):
    """Return the recorded cells of `model` with rel=1e-12: 0.1.0 used libm's exp and tanh."""
    cells = parse_cells((FORMAT1_DIRECTORY / f"{model}.answers.csv").read_text())
    return [cell if isinstance(cell, str) else pytest.approx(cell, rel=1e-12) for cell in cells]


@pytest.mark.parametrize("model", INPUT_FILES)
def test_format1_model_reproduces_recorded_predictions(cli, model):
    result = cli(
        "predict",
        FORMAT1_DIRECTORY / f"{model}.toml",
        FORMAT1_DIRECTORY / INPUT_FILES[model],
        "--outputs",
    )
    assert parse_cells(result.out) == read_expected_cells(model)


@pytest.mark.parametrize("model", INPUT_FILES)
def test_format1_model_resumes_training(cli, model):
    result = cli("run", FORMAT1_DIRECTORY / f"{model}.toml", "--json")
    assert (result.status, result.json["updates"] > 0) == (0, True)


@pytest.mark.parametrize("model", RESULTS)
def test_saved_scenario_reproduces_recorded_predictions_and_training(model):
    scenario, expected = neurosim.load(FORMAT1_DIRECTORY / f"{model}.toml"), RESULTS[model]
    predictions = neurosim.predict(scenario.network, scenario.dataset.samples.inputs[:3])
    np.testing.assert_allclose(predictions.astype(float), expected["predictions"], rtol=1e-12)
    report = run_scenario(scenario).as_json()
    for field, value in expected["run"].items():
        value = np.array(value) if field == "queries" else value
        assert report[field] == pytest.approx(value, rel=1e-9), field
    if "test_error" in expected:
        assert report["test"]["error"] == pytest.approx(expected["test_error"], rel=1e-9)


def test_graphml_network_reproduces_recorded_predictions():
    graph = networkx.read_graphml(FORMAT1_DIRECTORY / "frozen.graphml")
    network = neurosim.Network.from_graph(graph, "logistic")
    expected = RESULTS["frozen"]["predictions"]
    np.testing.assert_allclose(neurosim.predict(network, [[0, 1], [1, 1]]), expected, rtol=1e-12)
    assert network.get_edge("x1", "h1")["frozen"]


def test_recorded_predictions_match_independent_forward_pass():
    document = tomllib.loads((FORMAT1_DIRECTORY / "classes.toml").read_text())
    weight, _, length = document["data"]["coding"]["inputs"]
    one_hot_red = [0, 0, 1, 0]
    o = [
        (140 - weight["center"]) / weight["spread"],
        *one_hot_red,
        (7.2 - length["center"]) / length["spread"],
    ]
    for layer in document["network"]["layers"][1:]:
        o = np.tanh([np.dot([*document["network"]["weights"][v].values()], [*o, 1]) for v in layer])
    assert read_expected_cells("classes")[4:8] == ["apple", *o]


def test_format1_libsvm_model_loads_after_resave(cli):
    assert cli("run", FORMAT1_DIRECTORY / "pairs.toml", "--save", "again.toml").status == 0
    assert cli("run", "again.toml").status == 0


def test_format1_libsvm_model_loads_with_test_file():
    overrides = {"data.test_file": "pairs.libsvm"}
    assert len(neurosim.load(FORMAT1_DIRECTORY / "pairs.toml", overrides).dataset.samples) == 6
