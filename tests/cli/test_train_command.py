"""End-to-end tests of `neurosim train` and `neurosim predict`."""

import csv
import io
import tomllib
from pathlib import Path

import numpy as np
import pytest

from neurosim.sources.paths import BUNDLED_DIRECTORY

HEADER, *IRIS_ROWS = csv.reader((BUNDLED_DIRECTORY / "data" / "iris.csv").read_text().splitlines())
FAST_FLAGS = ("--hidden", 6, "--epochs", 60, "--rate", 0.02)


def write_csv(name, rows, separator=","):
    with Path(name).open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return name


def parse_csv_output(result):
    assert result.status == 0, result.err
    return list(csv.reader(io.StringIO(result.out)))


@pytest.fixture
def model(cli):
    """Return the path of a saved model whose training table has been deleted."""
    cli("train", write_csv("iris.csv", [HEADER, *IRIS_ROWS]), *FAST_FLAGS, "--save", "model.toml")
    Path("iris.csv").unlink()
    return "model.toml"


def test_report_lists_defaults_and_metrics(cli):
    report = cli("train", "bundled:iris.csv").out
    for expected in ("classification of species", "30 to test", "515 weights", "33.3%", "5,150"):
        assert expected in report
    assert "Confusion matrix" in report


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--activation logistic",
        "--activation tanh",
        "--activation softmax --hidden 0",
        "--hidden 16,16 --momentum 0.9",
        "--batch 16 --noise 0.05",
        "--delta-bar-delta",
        "--scale none",
        "--loss cross-entropy",
        "--set network.layers=[4,3,3]",
    ],
)
def test_defaults_reach_90_percent_accuracy_with_each_flag(cli, flags):
    test = cli("train", "bundled:iris.csv", *flags.split(), "--json").json["test"]
    assert test["accuracy"] >= 0.9
    assert np.sum(test["confusion"], axis=1).tolist() == [10, 10, 10]
    assert np.trace(test["confusion"]) / 30 == test["accuracy"]


def test_perceptron_converges_on_linearly_separable_classes(cli):
    file = write_csv("two.csv", [HEADER, *IRIS_ROWS[:100]])
    report = cli("train", file, "--rule", "perceptron", "--json").json
    assert (report["stopped"], report["test"]["accuracy"]) == ("converged", 1)
    assert list(report["weights"]) == ["y1"]


@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic", "tanh,linear"])
def test_regression_predicts_in_original_units(cli, activation):
    rows = [["x", "price"], *([x, 5000 + 100 * x * x] for x in np.linspace(-3, 3, 90))]
    cli("train", write_csv("prices.csv", rows), "--activation", activation, "--save", "m.toml")
    header, *predictions = parse_csv_output(
        cli("predict", "m.toml", write_csv("new.csv", [["x"], [0], [2]]))
    )
    assert header == ["price"]
    assert [float(price) for (price,) in predictions] == pytest.approx([5000, 5400], abs=40)


def test_coincidental_duplicate_test_rows_produce_note(cli):
    rows = [["a", "b", "or"], *([a, b, a | b] for a in (0, 1) for b in (0, 1) for _ in range(10))]
    assert (
        "100% of the test rows repeat" in cli("train", write_csv("or.csv", rows), *FAST_FLAGS).out
    )
    assert "repeat" not in cli("train", "bundled:iris.csv", *FAST_FLAGS).out


def test_small_table_has_no_test_part(cli):
    Path("xor.data").write_text("4 2 1\n-1 -1\n-1\n-1 1\n1\n1 -1\n1\n1 1\n-1\n")
    assert "no rows are held out" in cli("train", "xor.data", "--save", "m.toml").out
    assert parse_csv_output(cli("predict", "m.toml", "xor.data"))[1:] == [
        ["-1"],
        ["1"],
        ["1"],
        ["-1"],
    ]


def test_one_hot_targets_predict_exactly_one_class(cli):
    rows = [[*row[:4], *(int(k // 50 == j) for j in range(3))] for k, row in enumerate(IRIS_ROWS)]
    cli("train", write_csv("t.csv", rows), "--target", "5,6,7", *FAST_FLAGS, "--save", "m.toml")
    predictions = np.array(parse_csv_output(cli("predict", "m.toml", "t.csv"))[1:], dtype=int)
    assert (predictions.sum(axis=1) == 1).all()
    assert (predictions.argmax(axis=1) == np.arange(150) // 50).mean() > 0.9


def test_localized_and_plain_csv_produce_identical_weights(cli):
    localized_rows = [[cell.replace(".", ",") for cell in row] for row in IRIS_ROWS]
    localized_rows[7][4] = " SETOSA"
    file = write_csv("de.csv", [["Blumen"], [], HEADER, *localized_rows], ";")
    clean_result, localized_result = (
        cli("train", each, *FAST_FLAGS, "--json") for each in ("bundled:iris.csv", file)
    )
    assert localized_result.json["weights"] == clean_result.json["weights"]
    assert "skipped the text above the table" in localized_result.err


def test_both_engines_produce_identical_model(cli):
    flags = "--hidden 3 --epochs 3 --noise 0.1 --json --engine"
    object_report, fast_report = (
        cli("train", "bundled:iris.csv", *flags.split(), engine).json
        for engine in ("objects", "fast")
    )
    assert object_report | {"engine": "fast"} == fast_report


def test_resumed_model_preserves_scaling_and_split(cli):
    initial_report = cli(
        "train", "bundled:iris.csv", *FAST_FLAGS, "--save", "a.toml", "--json"
    ).json
    reloaded_report = cli(
        "run", "a.toml", "--set", "training.epochs=0", "--set", "seed=9", "--json"
    ).json
    assert (reloaded_report["outputs"], reloaded_report["test"]) == (
        initial_report["outputs"],
        initial_report["test"],
    )
    resumed_report = cli("run", "a.toml", "--save", "b.toml", "--json").json
    assert resumed_report["error"] < initial_report["error"]
    old_document, new_document = (
        tomllib.loads(Path(name).read_text()) for name in ("a.toml", "b.toml")
    )
    assert old_document["data"] == new_document["data"]


def test_saved_model_rejects_a_different_target(cli, model):
    write_csv("iris.csv", [HEADER, *IRIS_ROWS])
    result = cli("run", model, "--set", "data.target=1")
    assert result.status == 2
    assert "differs from the saved target" in result.err


def test_divergence_exits_1_and_writes_no_model(cli):
    flags = "--target 1 --rate 50 --activation linear --save m.toml"
    result = cli("train", "bundled:iris.csv", *flags.split())
    assert (result.status, Path("m.toml").exists()) == (1, False)
    assert "lower the rate" in result.err


def test_train_and_predict_do_not_overwrite_input_files(cli, model):
    file = write_csv("iris.csv", [HEADER, *IRIS_ROWS])
    assert cli("train", file, "--save", file).status == 2
    assert cli("predict", model, file, "--out", file).status == 2
    assert cli("predict", model, file, "--out", model).status == 2


def test_predict_matches_columns_by_name_or_position(cli, model):
    expected = parse_csv_output(cli("predict", model, "bundled:iris.csv"))
    assert np.mean([[row[4]] for row in IRIS_ROWS] == np.array(expected[1:])) > 0.9
    reordered_rows = [[str(k), *row[3::-1]] for k, row in enumerate([HEADER, *IRIS_ROWS])]
    reordered_rows[0] = [name.upper() for name in ["id", *reordered_rows[0][1:]]]
    for rows in (reordered_rows, IRIS_ROWS, [row[:4] for row in IRIS_ROWS]):
        assert parse_csv_output(cli("predict", model, write_csv("new.csv", rows))) == expected


def test_predict_error_includes_missing_column_name(cli, model):
    result = cli("predict", model, write_csv("new.csv", [[*HEADER[:3], "petal_w"], [1, 2, 3, 4]]))
    assert result.status == 2
    assert "'petal_width'" in result.err


def test_predict_writes_one_line_per_row_and_reports_outliers(cli, model):
    file = write_csv("new.csv", [HEADER[:4], [5, 3, "?", 0.2], [5, 3, 1.4, 0.2], [50, 3, 1, 0]])
    assert "--missing drop" in cli("predict", model, file, "--missing", "error").err
    result = cli("predict", model, file, "--missing", "drop")
    assert parse_csv_output(result)[1:3] == [[""], ["setosa"]]
    assert "1 value, most in column sepal_length" in result.err
    assert parse_csv_output(cli("predict", model, file, "--missing", "mean"))[1] != [""]


def test_labels_are_escaped_in_markup_and_csv(cli):
    file = write_csv("t.csv", [["x", "y"], *([x, "=1+1" if x < 4 else "[red]"] for x in range(8))])
    assert "[red]" in cli("train", file, "--save", "m.toml").out
    assert parse_csv_output(cli("predict", "m.toml", file))[1::7] == [["'=1+1"], ["[red]"]]


def test_predict_supports_inline_data_and_trains_a_scenario_without_weights(cli):
    predictions = parse_csv_output(
        cli("predict", "mazur", write_csv("in.csv", [["i2", "i1"], [0.1, 0.05]]))
    )
    assert predictions[0] == ["o1", "o2"]
    assert list(map(float, predictions[1])) == pytest.approx([0.75136507, 0.772928465])
    result = cli("predict", "xor", write_csv("in.csv", [[0, 1], [1, 1]]), "--json")
    assert np.round(result.json["rows"]).tolist() == [[1], [0]]
    assert "first trained" in result.err


def test_predict_with_inline_data_reports_each_invalid_column(cli):
    result = cli(
        "predict", "mazur", write_csv("in.csv", [["i1", "i2"], [1, 2], [3, "a"], ["b", 4]])
    )
    assert result.status == 2
    assert "line 4, column 1 (i1): 'b'" in result.err
    assert "line 3, column 2 (i2): 'a'" in result.err


@pytest.mark.parametrize("scale", ["0", "-2", "large"])
def test_invalid_scale_is_rejected_with_the_valid_values(cli, scale):
    result = cli("train", "bundled:iris.csv", f"--scale={scale}")
    assert result.status == 2
    assert "data.scale" in result.err
    assert '"standard", "range", "none", or a divisor above 0' in result.err


def test_encoding_then_decoding_equals_a_full_forward_pass(cli):
    flags = "--task autoassociation --ignore species --hidden 2 --activation tanh,linear"
    cli("train", "bundled:iris.csv", *flags.split(), "--save", "m.toml")
    cli("predict", "m.toml", "bundled:iris.csv", "--to-layer", 1, "--bits", 4, "--out", "c.csv")
    assert len(np.unique(np.loadtxt("c.csv", delimiter=",", skiprows=1))) <= 16
    decoded_rows = parse_csv_output(cli("predict", "m.toml", "c.csv", "--from-layer", 1))
    assert decoded_rows == parse_csv_output(
        cli("predict", "m.toml", "bundled:iris.csv", "--bits", 4)
    )
    assert decoded_rows[0] == HEADER[:4]
    residuals = np.array(decoded_rows[1:], dtype=float) - np.array(IRIS_ROWS)[:, :4].astype(float)
    assert np.sqrt(np.mean(residuals**2)) < 0.4


def test_numeric_and_class_targets_train_together(cli):
    report = cli("train", "bundled:iris.csv", "--target", "petal_width,species", "--json").json
    width, species = report["test"]["targets"]
    assert width["r2"] > 0.8
    assert species["accuracy"] > 0.8


CELLS = ["", "?", "0", "1", "-1e308", "1e308", "1e-320", "2,5", "inf", "a", "[b]", "1.2.2024", "5%"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "seed",
    [*range(10), *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(10, 25))],
)
def test_random_table_produces_usable_model_or_input_error(cli, seed):
    random = np.random.RandomState(seed)
    size = random.choice([2, 3, 12, 45])
    choices = [range(size), random.randn(size), *(random.choice(CELLS, k) for k in (2, 3, 3))]
    columns = [random.choice(choices[k], size, k > 1) for k in random.randint(5, size=3)]
    file = write_csv("any.csv", [["id", "x", "y"], *zip(*columns, strict=True)])
    missing = random.choice(["drop", "mean"])
    flags = ("--hidden", 2, "--epochs", 2, "--missing", missing, "--save", "model.toml")
    result = cli("train", file, *flags)
    if result.status:
        assert result.err.startswith("error: any.csv")
    else:
        assert len(parse_csv_output(cli("predict", "model.toml", file))) == 1 + size
