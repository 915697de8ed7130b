"""Training on tables, prediction, and the tasks that read a file."""

from pathlib import Path

import numpy as np
import pandas as pd
from registry import create_command_job, register_case

import neurosim
from neurosim.data.table import read_table
from neurosim.model.defaults import build_table_scenario


def write_mixed_table(row_count):
    """Write and return a table: ID, date, 8 numeric columns with NaNs, 2 text columns, class."""
    random = np.random.default_rng(1)
    values = random.normal(size=(row_count, 8)).round(4)
    classes = np.where(values[:, 0] > values[:, 1] ** 2, "yes", "no")
    values[random.random(values.shape) < 0.02] = np.nan
    frame = pd.DataFrame(values, columns=list("abcdefgh")).assign(
        date=[f"2024-03-{day}" for day in random.integers(10, 29, row_count)],
        city=[f"Town {index}, North" for index in random.integers(25, size=row_count)],
        size=random.choice(["small", "medium", "large"], row_count),
        label=classes,
    )
    frame.to_csv("table.csv", index_label="id")
    return frame


def write_model():
    write_mixed_table(500)
    scenario = build_table_scenario("table.csv")
    neurosim.save(scenario, scenario.network, "model.toml")


@register_case("`train` for 10 epochs, text and missing values", "command", 2000, "rows")
def prepare_train(row_count):
    write_mixed_table(row_count)
    return create_command_job("train", "table.csv", "--epochs", 10, "--save", "model.toml")


@register_case("load a table scenario, 100 rows", "Python", 200, "columns")
def prepare_wide_table(column_count):
    values = np.random.default_rng(1).integers(1000, size=(100, column_count))
    np.savetxt("table.csv", np.c_[values, np.arange(100) % 3], "%d", ",")
    Path("wide.toml").write_text('network.hidden = 2\ndata.file = "table.csv"')
    return lambda: neurosim.load("wide.toml", {"network.activation": "tanh"})


@register_case("`predict`, text and missing values", "command", 3000, "rows")
def prepare_predict(row_count):
    write_model()
    write_mixed_table(row_count)
    return create_command_job("predict", "model.toml", "table.csv", "--out", "predictions.csv")


@register_case("`predict` on a pandas frame", "Python", 2000, "rows")
def prepare_predict_frame(row_count):
    write_model()
    model, frame = neurosim.open_model("model.toml"), write_mixed_table(row_count)
    return lambda: model.predict(frame)


@register_case("read LIBSVM, 20 of 200 features", "Python", 500, "rows")
def prepare_libsvm(row_count):
    pairs = (
        " ".join(f"{index}:0.{row}" for index in range(1 + row % 10, 201, 10))
        for row in range(row_count)
    )
    Path("table.svm").write_text("".join(f"1 {line}\n" for line in pairs))
    return lambda: read_table("table.svm")


@register_case("read ARFF, 20 attributes", "Python", 2000, "rows")
def prepare_arff(row_count):
    header = "@relation r\n" + "".join(f"@attribute a{index} real\n" for index in range(20))
    values = np.random.default_rng(1).normal(size=(row_count, 20))
    np.savetxt("table.arff", values, "%.4f", ",", header=header + "@data", comments="")
    return lambda: read_table("table.arff")


@register_case("load the `sequences` task", "Python", 5000, "rows")
def prepare_sequences(row_count):
    values = np.random.default_rng(1).normal(size=(row_count, 4))
    np.savetxt("steps.csv", np.c_[np.arange(row_count) // 5, values], "%.6g", ",")
    Path("steps.toml").write_text("""
        network = { hidden = 4, activation = "tanh", context = {} }
        data = { task = "sequences", file = "steps.csv", sequence = 1 }
    """)
    return lambda: neurosim.load("steps.toml")
