"""Inference of column roles, rows and task from a table, with its notes and errors."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from neurosim import load
from neurosim.model.defaults import build_table_scenario

TABLES = Path(__file__).parent / "tables"
FAST_FLAGS = ("--hidden", 3, "--epochs", 5)


def write_columns(name="table.csv", **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    Path(name).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return name


def load_dataset(file, **keys):
    return build_table_scenario(file, {f"data.{key}": value for key, value in keys.items()}).dataset


def get_column_names(dataset, role="inputs"):
    return [code["name"] for code in dataset.fitted_keys["coding"][role]]


@pytest.mark.parametrize(
    ("file", "keys", "inputs", "row_count", "task", "note"),
    [
        ("rownames_with_gaps.csv", {}, "a b", 40, "state into 2", "is a row ID"),
        ("shuffled_index.csv", {}, "a b", 40, "state into 2", "is a row ID"),
        ("one_hot_noise.data", {}, "1 2", 40, "10 one-hot columns into 10", ""),
        ("fann_one_line.data", {}, "1 2", 12, "column 3 into 2", ""),
        ("dense.libsvm", {}, "f1 f2 f3", 40, "label into 2", ""),
        ("na_in_target.csv", {}, "a b", 34, "state into 2", "left out 6 of 40 rows"),
        ("missing_target_and_inputs.csv", {}, "a b", 39, "state into 2", "20 in column a"),
        ("label_first.csv", {}, "p1 p2", 40, "label into 2", "another, such as p2"),
        ("numbered_labels.csv", {}, "age insured", 40, "regression", "insured is categorical"),
        ("text_only.csv", {"target": "PLAY"}, "outlook wind", 14, "play into 2", ""),
        ("three_errors.csv", {"target": "survived"}, "age", 30, "survived into 2", "ticket, which"),
    ],
)
def test_table_inference_selects_the_expected_inputs_rows_and_task(
    file, keys, inputs, row_count, task, note
):
    dataset = load_dataset(TABLES / file, **keys)
    assert get_column_names(dataset) == inputs.split()
    assert sum(map(len, dataset.parts.values())) == row_count
    assert task in dataset.description
    assert note in " ".join(dataset.notes)


def test_all_table_formats_produce_identical_weights(cli):
    expected = cli("train", TABLES / "clean.csv", *FAST_FLAGS, "--json").json
    assert expected["test"]["name"] == "state"
    for file in ("clean.xlsx", "clean.csv.gz", "clean.arff", "clean_r_write_table.txt"):
        actual = cli("train", TABLES / file, *FAST_FLAGS, "--json").json
        assert (actual["weights"], actual["test"]) == (expected["weights"], expected["test"]), file


def test_unseen_and_missing_labels_have_identical_predictions(cli):
    cli("train", TABLES / "unseen_train.csv", *FAST_FLAGS, "--save", "m.toml")
    result = cli("predict", "m.toml", TABLES / "unseen_new.csv", "--outputs")
    missing_label_file = write_columns(a=[1.5, 6.5, 7.5], city=["Oslo", "NA", "Rome"])
    assert result.out == cli("predict", "m.toml", missing_label_file, "--outputs").out
    assert (len(result.out.splitlines()), "'Lima'" in result.err) == (4, True)
    assert cli("predict", "m.toml", TABLES / "unseen_new.csv", "--missing", "error").status == 2


def test_unseen_test_file_labels_are_encoded_as_missing(cli):
    file = write_columns(a=["?", "?"], city=["Lima", "Oslo"], state=["ill", "new"])
    dataset = load_dataset(TABLES / "unseen_train.csv", test_file=str(Path(file).absolute()))
    assert dataset.test.inputs.tolist() == [pytest.approx([0, 0, 0], abs=1e-12)]
    assert all(label in " ".join(dataset.notes) for label in ("'Lima'", "'new'"))


def test_imputation_and_labels_are_fitted_to_training_rows_per_fold(cli):
    x = np.arange(60.0) ** 2 + 0.5
    cities = [f"city{k}x" if k % 3 == 0 else "Oslo" for k in range(60)]
    file = write_columns(row=x, x=["?", *x[1:]], city=cities, y="ab" * 30)
    dataset = load_dataset(file, scale="none")
    for each in (dataset, dataset.folds.build_fold(1, 3)):
        training_inputs, inputs = (
            each.samples.inputs,
            np.vstack([s.inputs for s in each.parts.values()]),
        )
        expected = training_inputs[training_inputs[:, 0] > 1, 0].mean()
        assert inputs[inputs[:, 0] < 1, 1] == pytest.approx([expected])
        is_untrained = ~training_inputs.any(axis=0)
        assert is_untrained.any()
        assert not inputs[:, is_untrained].any()


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([f"C{k % 4}" if k % 5 == 0 else "" for k in range(100)], "missing in 80 of 100 rows"),
        ([""] * 100, "missing in 100 of 100 rows"),
        ([f"n{k}x" if k % 2 else "NA" for k in range(100)], "50 distinct labels in 50 rows"),
        ([f"it was day {k}" if k % 3 == 0 else "none" for k in range(100)], "free text"),
        ([f"PC {k}" if k % 4 == 0 else 7 * k for k in range(100)], "100 distinct labels"),
        ([f"{k % 9 + 1} March 2024" for k in range(100)], "holds dates"),
    ],
)
def test_unusable_column_is_excluded_with_a_note(cli, values, reason):
    dataset = load_dataset(write_columns(x=np.arange(100) / 7, z=values, y="ab" * 50))
    assert get_column_names(dataset) == ["x"]
    assert reason in dataset.notes[0]


@pytest.mark.parametrize(
    ("keys", "row_count"),
    [({"missing": "mean"}, 100), ({"missing": "drop"}, 20), ({"keep": "z"}, 100)],
)
def test_missing_or_keep_key_retains_sparse_column(cli, keys, row_count):
    z = [k / 3 if k % 5 == 0 else "" for k in range(100)]
    dataset = load_dataset(write_columns(x=np.arange(100) / 7, z=z, y="ab" * 50), **keys)
    assert (get_column_names(dataset), sum(map(len, dataset.parts.values()))) == (
        ["x", "z"],
        row_count,
    )


def test_target_defaults_to_last_column_if_target_names_are_ambiguous(cli):
    dataset = load_dataset(write_columns(Class="ab" * 10, target="cdde" * 5, x=np.arange(20) / 3))
    assert get_column_names(dataset, "targets") == ["x"]
    assert "such as Class or target" in dataset.notes[-1]


def test_error_output_lists_all_errors_and_assumed_target(cli):
    x = [k / 4 for k in range(20)]
    file = write_columns(a=["2o", *x], b=[*x, "5%"], c=["?", *x], d=[1] * 21)
    Path(file).write_text(Path(file).read_text() + "1,2\n")
    result = cli("train", file, "--ignore", "q", "--missing", "error")
    for expected in ("'2o'", "'5%'", "2 cells", "'q'", "is missing", "constant", "is column d"):
        assert expected in result.err


def test_predict_reports_every_absent_column(cli):
    cli("train", TABLES / "clean.csv", *FAST_FLAGS, "--save", "m.toml")
    errors = cli("predict", "m.toml", write_columns(p=[1], q=[2]), "--header").err
    assert ("column 'a'" in errors, "column 'b'" in errors) == (True, True)


def test_scenario_without_inference_version_uses_v1_rules(cli):
    file = write_columns(label="ab" * 10, region=["NA", "EU", "AS", "NA"] * 5, x=np.arange(20) / 3)
    Path("old.toml").write_text(
        f'[network]\nhidden = 2\nactivation = "tanh"\n[data]\nfile = "{file}"'
    )
    cli("run", "old.toml", "--save", "old-model.toml")
    cli("train", file, *FAST_FLAGS, "--save", "new-model.toml")
    old_data, new_data = (
        tomllib.loads(Path(f"{n}-model.toml").read_text())["data"] for n in ("old", "new")
    )
    assert (old_data["coding"]["targets"][0]["name"], new_data["coding"]["targets"][0]["name"]) == (
        "x",
        "label",
    )
    assert old_data["coding"]["inputs"][1]["labels"] == ["AS", "EU", "NA"]
    assert (new_data["coding"]["inputs"][0]["labels"], new_data["inference_version"]) == (
        ["AS", "EU"],
        2,
    )
    assert load("old-model.toml").dataset.samples.inputs[:, 2:].sum(axis=1).all()
    region_coding = load_dataset(file, categorical="region").fitted_keys["coding"]["inputs"][0]
    assert region_coding["labels"] == ["AS", "EU", "NA"]


def test_nominal_arff_attribute_is_one_hot_encoded(cli):
    rows = "".join(f"{k % 3},{k / 7},{'ab'[k % 2]}\n" for k in range(12))
    header = "@relation r\n@attribute k {0,1,2}\n@attribute x real\n@attribute y {a,b}\n@data\n"
    Path("t.arff").write_text(header + rows)
    assert load_dataset("t.arff").samples.inputs.shape[1] == 4


@pytest.mark.parametrize(
    "last_column",
    [
        {"id": range(40)},
        {"date": [f"2024-{k % 12 + 1}-{k // 2 + 1}" for k in range(40)]},
        {"remark": ["call back", "moved", *[""] * 38]},
        {"remark": [""] * 40},
    ],
)
def test_trailing_annotation_is_not_the_default_target(last_column):
    columns = {"x": [k / 7 for k in range(40)], "side": ["left", "right"] * 20}
    dataset = load_dataset(write_columns(**columns, **last_column))
    assert (get_column_names(dataset), get_column_names(dataset, "targets")) == (["x"], ["side"])
    assert any("assumed that the target is column side" in note for note in dataset.notes)


def test_one_and_zero_match_trained_boolean_labels(cli):
    write_columns(flag=[True, False] * 10, x=[k / 7 for k in range(20)], y=["on", "off"] * 10)
    cli("train", "table.csv", *FAST_FLAGS, "--save", "model.toml")
    word_result, number_result = (
        cli("predict", "model.toml", write_columns(name, flag=flags, x=[1, 1]), "--outputs")
        for name, flags in (("words.csv", [True, False]), ("numbers.csv", [1, 0]))
    )
    assert (number_result.out, number_result.err) == (word_result.out, "")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b'{"x":1,"y":"a"}\n{"x":2,"y":"b"}\n', "JSON"),
        (b'[\n  {\n    "x": 1,\n    "y": "a"\n  }\n]', "JSON"),
        (b'<table border="1">\n<tr><td>1</td></tr>', "HTML or XML"),
        (b"table.csv".ljust(257, b"\0") + b"ustar\0", "tar"),
        (b"\x08\x0a\x12\x07pytorch", "ONNX"),
    ],
)
def test_unsupported_format_error_includes_format_name(cli, content, name):
    Path("table.txt").write_bytes(content)
    assert f"the {name} format is not supported" in cli("train", "table.txt").err
