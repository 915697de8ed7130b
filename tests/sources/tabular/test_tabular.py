"""[data] with a `file`: roles, parts and scaling."""

from pathlib import Path

import numpy as np
import pytest

from neurosim import InputError
from neurosim.model.defaults import build_table_scenario
from neurosim.scenario.runner import run_scenario
from neurosim.scenario.scenario import build_scenario

RANDOM = np.random.RandomState(0)
X = RANDOM.randn(200, 2)
SIDES = np.where(X[:, 0] > X[:, 1], "left", "right")


@pytest.fixture
def write_table(tmp_path):
    def write_columns(name="table.csv", **columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        (tmp_path / name).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        return tmp_path / name

    return write_columns


def load_dataset(file, output="tanh", seed=1, **keys):
    network = {"hidden": 2, "activation": ["tanh", output]}
    document = {"seed": seed, "network": network, "data": {"file": str(file), **keys}}
    return build_scenario(document, Path("scenario.toml")).dataset


def get_row_indices(dataset):
    """Return the rows of each part, for an unscaled table whose first column is the row index."""
    return {part: set(each.inputs[:, 0].astype(int)) for part, each in dataset.parts.items()}


def test_parts_are_disjoint_and_stratified(write_table):
    file = write_table(row=range(200), kind=["a"] * 150 + ["b"] * 40 + ["c"] * 10)
    dataset = load_dataset(file, scale="none", validation=0.25)
    assert sorted(row for rows in get_row_indices(dataset).values() for row in rows) == list(
        range(200)
    )
    assert (dataset.test.targets == 1).sum(axis=0).tolist() == [30, 8, 2]
    assert (dataset.validation.targets == 1).sum(axis=0).tolist() == [30, 8, 2]
    assert (
        get_row_indices(load_dataset(file, seed=2, scale="none"))["test"]
        != get_row_indices(dataset)["test"]
    )


def test_single_row_class_is_assigned_to_training(write_table):
    file = write_table(x=range(30), kind=[*"aabbcd", *"e" * 24])
    dataset = load_dataset(file, test=0.5, validation=0.5)
    assert (dataset.samples.targets == 1).any(axis=0).all()
    assert "'a', 'b', 'c', 'd'" in dataset.notes[-1]


def test_test_every_and_test_file_select_test_part(write_table):
    file = write_table(row=range(10), kind="ababababab")
    assert get_row_indices(load_dataset(file, scale="none", test_every=5))["test"] == {4, 9}
    test_file = write_table("other.csv", kind="BA", row=[32, 64])
    dataset = load_dataset(file, "logistic", scale=16, test_file=str(test_file))
    assert (dataset.test.inputs.tolist(), dataset.test.targets.tolist()) == ([[2], [4]], [[1], [0]])
    assert len(dataset.samples) == 10


def test_scaling_is_fitted_to_training_rows_per_fold(write_table):
    dataset = load_dataset(write_table(x=X[:, 0] * 50 + 7, side=SIDES), validation=0.2)
    for each in (dataset, dataset.folds.build_fold(0, 4), dataset.folds.build_fold(3, 4)):
        assert each.samples.inputs.mean() == pytest.approx(0, abs=1e-12)
        assert each.samples.inputs.std() == pytest.approx(1)
        (code,) = each.fitted_keys["coding"]["inputs"]
        unscaled_inputs = each.test.inputs * code["spread"] + code["center"]
        assert abs(unscaled_inputs - (X[:, 0] * 50 + 7)).min(axis=1).max() < 1e-9


def test_folds_partition_non_test_rows(write_table):
    dataset = load_dataset(write_table(row=range(200), side=SIDES), scale="none", validation=0.2)
    parts, folds = (
        get_row_indices(dataset),
        [get_row_indices(dataset.folds.build_fold(k, 7)) for k in range(7)],
    )
    non_test_rows = parts["training"] | parts["validation"]
    assert sorted(row for fold in folds for row in fold["test"]) == sorted(non_test_rows)
    assert all(
        fold["training"] | fold["validation"] == non_test_rows - fold["test"] for fold in folds
    )


@pytest.mark.parametrize(
    ("output", "labels", "targets"),
    [
        ("tanh", "ab", [[-1], [1]]),
        ("sign", "ab", [[-1], [1]]),
        ("logistic", "ab", [[0], [1]]),
        ("softmax", "ab", [[1, 0], [0, 1]]),
        ("tanh", "abc", [[1, -1, -1], [-1, 1, -1], [-1, -1, 1]]),
    ],
)
def test_classes_are_coded_for_the_output_activation(write_table, output, labels, targets):
    file = write_table(x=range(len(labels)), kind=labels)
    assert load_dataset(file, output, test=0.0, header=True).samples.targets.tolist() == targets


@pytest.mark.parametrize(
    ("output", "expected_range"), [("tanh", [-0.8, 0.8]), ("logistic", [0.1, 0.9])]
)
def test_numeric_targets_are_scaled_into_the_output_range(write_table, output, expected_range):
    targets = load_dataset(write_table(x=X[:, 0], y=X[:, 1] * 900), output).samples.targets
    assert [targets.min(), targets.max()] == pytest.approx(expected_range)


def test_text_inputs_are_one_hot_and_missing_values_are_mean_imputed(write_table):
    file = write_table(x=[1, 3, "?", 8, 100], hue=["red", "Blue", "RED", "", "blue"], y="ababa")
    dataset = load_dataset(file, scale="none", test_every=5, missing="mean")
    assert dataset.samples.inputs.tolist() == [[1, 0, 1], [3, 1, 0], [4, 0, 1], [8, 0, 0]]


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (SIDES, "classification"),
        (np.arange(200) % 10, "classification"),
        (np.arange(200) % 2 / 2, "classification"),
        (X[:, 1], "regression"),
        (np.arange(200) % 50, "regression"),
        (np.rint(5 + 1.2 * X[:, 1]), "regression"),
    ],
    ids=["words", "digits", "two fractions", "fractions", "many integers", "grades"],
)
def test_task_is_inferred_from_the_target(write_table, values, task):
    assert load_dataset(write_table(x=X[:, 0], y=values)).description.startswith(task)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"y": [f"n{k}x" for k in range(200)]}, "another data.target"),
        ({"y": [3] * 200}, "is constant"),
        ({"z": ["?", *range(199)], "y": SIDES}, "1 of 200 rows.*data.missing = .drop"),
    ],
)
def test_unusable_columns_are_rejected(write_table, columns, message):
    with pytest.raises(InputError, match=message):
        load_dataset(write_table(x=X[:, 0], **columns), missing="error")


@pytest.mark.parametrize(
    "values",
    [X[:, 0] * 1e200, X[:, 0] * 1e-200, X[:, 0] + 1e9, np.r_[999_999, X[1:, 0]]],
    ids=["huge", "tiny", "far from zero", "one outlier"],
)
def test_accuracy_is_robust_to_column_scale_and_outliers(write_table, values):
    file = write_table(a=values, b=X[:, 1], same=[4] * 200, side=SIDES)
    assert run_scenario(build_table_scenario(file)).test.accuracy >= 0.9


@pytest.mark.parametrize(
    "extra_columns",
    [
        {"": range(200)},
        {"Customer ID": range(1000, 1600, 3)},
        {"userId": [f"u{k}x" for k in range(200)]},
        {"day": [f"2024-03-{k // 7 + 1:02}" for k in range(200)]},
        {"Datum": [f"{k // 7 + 1}.3.2024" for k in range(200)]},
    ],
)
def test_id_and_date_columns_are_excluded(write_table, extra_columns):
    dataset = load_dataset(write_table(**extra_columns, x=X[:, 0], y=sorted(SIDES)))
    assert dataset.samples.inputs.shape[1] == 1
    assert dataset.notes[0].startswith("left out column")


@pytest.mark.parametrize(
    "extra_columns", [{"acid": range(0, 600, 3)}, {"shop_id": [1, 2] * 100}, {"year": range(200)}]
)
def test_id_like_feature_column_is_not_excluded(write_table, extra_columns):
    assert (
        load_dataset(write_table(**extra_columns, x=X[:, 0], y=SIDES)).samples.inputs.shape[1] == 2
    )


def test_totals_row_is_rejected(write_table):
    x, y = (np.r_[each, each.sum()] for each in X.T)
    with pytest.raises(InputError, match=r"line 202.*totals"):
        load_dataset(write_table(x=x, y=y))


def test_input_outliers_are_not_clipped_where_the_target_is_an_outlier(write_table):
    x = np.exp(2 * X[:, 0])
    dataset = load_dataset(write_table(x=x, y=3 * x), "linear", test=0)
    assert np.corrcoef(dataset.samples.inputs.T, dataset.samples.targets.T)[0, 1] == pytest.approx(
        1
    )


def test_large_table_defaults_learn_a_nonlinear_boundary(write_table):
    a, b = np.random.RandomState(1).randn(2, 10_000).round(3)
    scenario = build_table_scenario(write_table(a=a, b=b, same=a * b > 0), {"training.epochs": 20})
    assert run_scenario(scenario).test.accuracy > 0.97


def test_rare_class_is_classified_correctly(write_table):
    is_rare = np.arange(200) % 25 == 0
    outcome = run_scenario(
        build_table_scenario(write_table(a=X[:, 0] + 7 * is_rare, b=X[:, 1], rare=is_rare))
    )
    assert outcome.test.accuracy == 1


def test_regression_metrics_use_original_target_units(write_table):
    y = 1000 + 300 * X[:, 0] + 20 * X[:, 1]
    outcome = run_scenario(
        build_table_scenario(
            write_table(x=X[:, 0], y=y), {"data.test_every": 5, "data.validation": 0}
        )
    )
    expected, training_targets = y[4::5], np.delete(y, np.s_[4::5])
    predictions = (
        outcome.compute_outputs(outcome.scenario.dataset.test)[:, 0] * training_targets.std()
        + training_targets.mean()
    )
    test = outcome.as_json()["test"]
    assert test["rmse"] == pytest.approx(np.sqrt(np.mean((predictions - expected) ** 2)))
    assert test["r2"] == pytest.approx(1 - test["rmse"] ** 2 / expected.var())
    assert test["baseline"] == pytest.approx(
        np.sqrt(np.mean((expected - training_targets.mean()) ** 2))
    )
    assert test["rmse"] < 30


def test_context_units_are_rejected_with_a_hint_to_use_sequences(write_table):
    with pytest.raises(InputError, match='task = "sequences"'):
        build_table_scenario(write_table(x=X[:, 0], side=SIDES), {"network.context": {}})


def test_test_file_without_a_known_class_is_rejected_with_the_label(write_table):
    test_file = write_table("other.csv", x=[1, 2], side=["to-left", "to-right"])
    with pytest.raises(InputError, match=r"line 2.*'to-left' is not in the training data"):
        load_dataset(write_table(x=X[:, 0], side=SIDES), test_file=str(test_file))


def test_error_lists_at_most_ten_absent_columns(write_table):
    file = write_table(**{f"x{index}": X[:20, 0] + index for index in range(30)}, side=SIDES[:20])
    test_file = write_table("other.csv", z=[1, 2], side=["left", "right"])
    with pytest.raises(InputError, match="30 columns are missing") as error_info:
        load_dataset(file, test_file=str(test_file))
    assert len(error_info.value.faults) == 11
