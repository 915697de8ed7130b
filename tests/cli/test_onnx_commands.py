import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from neurosim import Network

MODELS = Path(__file__).parents[1] / "core" / "exchange" / "models"
PREDICTIONS = json.loads((MODELS / "predictions.json").read_text())


def write_table(path, header, rows):
    Path(path).write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]))


def write_scenario(model, *lines):
    shutil.copy(MODELS / model, "model.onnx")
    Path("scenario.toml").write_text("\n".join(['network.file = "model.onnx"', *lines]))


def test_predict_and_show_accept_onnx_file(cli):
    expected = PREDICTIONS["sklearn-pipeline.onnx"]
    write_table("new.csv", "abc", expected["inputs"])
    result = cli("predict", MODELS / "sklearn-pipeline.onnx", "new.csv", "--json").json
    assert result["columns"] == ["p_ash", "p_elm", "p_oak"]
    np.testing.assert_allclose(result["rows"], expected["outputs"], atol=2e-6)
    assert "3-4-3 relu, softmax" in cli("show", MODELS / "sklearn-pipeline.onnx").out


def test_saved_scenario_does_not_depend_on_onnx_file(cli):
    name = "dynamo-dense.onnx"
    inputs, (first_output, _) = (PREDICTIONS[name][key][0] for key in ("inputs", "outputs"))
    write_scenario(name, f"data.inputs = [{inputs}]")
    assert cli("run", "scenario.toml", "--save", "saved.toml").status == 0
    Path("model.onnx").unlink()
    value = cli("trace", "saved.toml", "--only", "o(y1)", "--json").json["value"]
    assert value == pytest.approx(first_output, abs=2e-6)


def test_imported_regressor_inputs_are_not_scaled(cli):
    expected = PREDICTIONS["sklearn-regressor.onnx"]
    write_table("rows.csv", "abcuv", np.hstack([expected["inputs"], expected["outputs"]]))
    keys = ['file = "rows.csv"', 'target = ["u", "v"]', 'task = "regression"', "test = 0"]
    write_scenario("sklearn-regressor.onnx", "[data]", *keys)
    assert cli("run", "scenario.toml", "--json").json["error"] < 1e-20


def test_imported_binary_classifier_is_scored_on_table(cli):
    rows = [[a, 5, 5, int(a > 5)] for a in (0, 1, 2, 3, 7, 8, 9, 10) * 2]
    write_table("rows.csv", "abcy", rows)
    write_scenario("sklearn-binary.onnx", 'data.file = "rows.csv"')
    assert cli("run", "scenario.toml", "--json").json["accuracy"] == 1


def test_exported_model_uses_original_table_units(cli):
    values = np.random.RandomState(1).normal([500, 0], [30, 0.01], (40, 2))
    rows = [[a, b, 7, "xy"[k % 2], 3 * a + 50 * (k % 2)] for k, (a, b) in enumerate(values)]
    write_table("rows.csv", ["a", "b", "constant", "kind", "price"], rows)
    assert cli("train", "rows.csv", "--epochs", 3, "--save", "model.toml").status == 0
    result = cli("show", "model.toml", "--onnx", "model.onnx")
    assert (result.out, result.err) == ("Wrote model.onnx\n", "")

    write_table("new.csv", ["a", "b", "constant", "kind"], [[480, 0, 7, "x"], [5e4, -1, 9, "y"]])
    expected = cli("predict", "model.toml", "new.csv", "--json").json["rows"]
    encoded_rows = np.array([[480.0, 0, 7, 1, 0], [5e4, -1, 9, 0, 1]])
    (actual,) = ReferenceEvaluator(onnx.load("model.onnx")).run(None, {"input": encoded_rows})
    np.testing.assert_allclose(actual, expected, rtol=1e-12)

    write_table("encoded.csv", ["kind=y", "kind=x", "constant", "b", "a"], encoded_rows[:, ::-1])
    onnx_table = cli("predict", "model.onnx", "encoded.csv", "--json").json
    assert onnx_table["columns"] == ["price"]
    np.testing.assert_allclose(onnx_table["rows"], expected, rtol=1e-12)


def test_export_of_an_untrained_network_prints_a_note(cli):
    assert "initial weights" in cli("show", "xor", "--onnx", "xor.onnx").err


@pytest.mark.parametrize("flags", [["show", "--onnx"], ["show", "--graphml"], ["run", "--save"]])
def test_output_flag_rejects_referenced_onnx_file(cli, flags):
    write_scenario("sklearn-binary.onnx", "data.inputs = [[1, 2, 3]]")
    result = cli(flags[0], "scenario.toml", flags[1], "model.onnx", "--force")
    assert "this is an input" in result.err
    assert Path("model.onnx").read_bytes() == (MODELS / "sklearn-binary.onnx").read_bytes()


@pytest.mark.parametrize(
    "line",
    [
        "run model.onnx --save",
        "show scenario.toml --onnx",
        "predict model.onnx new.csv --out",
        "sweep scenario.toml --set training.rate=1 --set data.targets=[[1,0]] --jobs 1 --save",
    ],
)
def test_output_flag_rejects_onnx_external_data_file(cli, line):
    write_scenario("sklearn-binary.onnx", "data.inputs = [[1, 2, 3]]")
    write_table("new.csv", "abc", [[1, 2, 3]])
    Network.layered([3, 2], "logistic").to_onnx("model.onnx", force=True)
    options = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    onnx.save(onnx.load("model.onnx"), "model.onnx", **options)
    content = Path("weights.bin").read_bytes()
    assert "this is an input" in cli(*line.split(), "weights.bin", "--force").err
    assert Path("weights.bin").read_bytes() == content


def test_onnx_file_runs_with_data_file_override(cli):
    write_table("rows.csv", "abcy", [[a, 5, 5, int(a > 5)] for a in (0, 1, 2, 3, 7, 8, 9, 10)])
    result = cli("run", MODELS / "sklearn-binary.onnx", "--set", "data.file=rows.csv", "--json")
    assert result.json["accuracy"] == 1


def test_key_conflicting_with_network_file_is_rejected(cli):
    write_scenario("sklearn-binary.onnx", "network.hidden = 3", "data.inputs = [[1, 2, 3]]")
    assert "network.hidden: conflicts with `file`" in cli("show", "scenario.toml").err


def test_new_like_onnx_file_references_the_model(cli):
    assert cli("new", "mine.toml", "--like", MODELS / "sklearn-binary.onnx").status == 0
    assert "3-4-2" in cli("show", "mine.toml").out


def test_new_scenario_references_model_by_relative_path(cli):
    Path("first/scenarios").mkdir(parents=True)
    shutil.copy(MODELS / "sklearn-binary.onnx", "first/model.onnx")
    cli("new", "first/scenarios/mine.toml", "--like", "first/model.onnx")
    Path("first").rename("second")
    assert "3-4-2" in cli("show", "second/scenarios/mine.toml").out


def test_table_columns_match_imported_inputs_by_name(cli):
    network = Network.layered([["a", "kind=x", "kind=y", "b"], ["y"]], "linear")
    for name, weight in {"a": 1, "kind=x": 10, "kind=y": 20, "b": 100, "bias": 0}.items():
        network.get_edge(name, "y")["weight"] = weight
    network.to_onnx("model.onnx")
    rows = [
        [k % 3, "xy"[k % 2], k / 2, 100 * (k % 3) + 10 + 10 * (k % 2) + k / 2] for k in range(9)
    ]
    write_table("rows.csv", ["B", "kind", "a", "y"], rows)
    flags = "--set", "network.file=model.onnx", "--rate", 0, "--epochs", 1, "--json"
    assert cli("train", "rows.csv", *flags).json["training"]["rmse"] < 1e-12


def test_sweep_accepts_onnx_file(cli):
    keys = "--set", "data.targets=[[1, 0]]", "--vary", "training.rate=0.1,0.2", "--jobs", 1
    assert "2 runs" in cli("sweep", MODELS / "sklearn-binary.onnx", *keys).out


def test_show_prints_pooling_layer_activation(cli):
    layers = [{"shape": [1, 2, 2]}, {"max_pool": [2, 2]}, 1]
    Network.layered(layers, ["relu", "tanh"]).to_onnx("model.onnx")
    assert "1×2×2-1×1×1-1 relu, tanh, max pooling" in cli("show", "model.onnx").out
