import csv
import json
import random
import signal
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
import pytest

import neurosim
from neurosim.scenario.document import parse_variations
from neurosim.scenario.runner import run_scenario
from neurosim.sources.paths import BUNDLED_DIRECTORY
from neurosim.studies.sweep import sweep
from neurosim.studies.sweep.plan import plan_sweep

IRIS = "bundled:iris.csv"
SHORT_TRAINING = {"network.hidden": 4, "training.epochs": 15}
RATES = {"training.rate": [0.0001, 0.03]}
LINEAR_SCENARIO = """
[network]
layers = [1, 1]
activation = "linear"
[data]
inputs = [0, 1, 2, 3, 4]
targets = [1, 2, 2, 5, 4]
[training]
rate = 0.02
batch = "all"
epochs = 2000
"""


def test_rows_match_individual_runs_per_setting_and_seed():
    result = sweep("xor", {"training.rate": [1, 2], "network.beta": [1, 0.5]}, seeds=3, jobs=1)
    assert len(result.rows) == 12
    for row in result.rows:
        overrides = {key: row[key] for key in ("training.rate", "network.beta", "seed")}
        expected = run_scenario(neurosim.load("xor", overrides)).result
        assert (row["epochs"], row["error"]) == (expected.epochs, expected.error)
    for summary in result.ranking:
        rows = [row for row in result.rows if summary.setting.items() <= row.items()]
        assert summary.epochs == np.median([row["epochs"] for row in rows])
        assert summary.converged == np.mean([row["stopped"] != "epochs" for row in rows])


def test_leave_one_out_rmse_matches_least_squares(tmp_path):
    (tmp_path / "line.toml").write_text(LINEAR_SCENARIO)
    x, y = np.arange(5), np.array([1, 2, 2, 5, 4])
    residuals = [np.polyval(np.polyfit(x[x != k], y[x != k], 1), k) - y[k] for k in x]
    (summary,) = sweep(tmp_path / "line.toml", folds="loo", jobs=1).ranking
    assert summary.rmse == pytest.approx(np.sqrt(np.mean(np.square(residuals))))


@pytest.mark.parametrize("folds", [None, 3])
def test_ranking_is_independent_of_test_rows(tmp_path, folds):
    lines = (BUNDLED_DIRECTORY / "data" / "iris.csv").read_text().splitlines()
    lines[5::5] = ["9,9,9,9,setosa"] * 30
    (tmp_path / "corrupted.csv").write_text("\n".join(lines))
    overrides = SHORT_TRAINING | {"data.test_every": 5}
    clean_result, corrupted_result = (
        sweep(file, RATES, seeds=2, folds=folds, overrides=overrides, jobs=1)
        for file in (IRIS, tmp_path / "corrupted.csv")
    )
    assert [(s.setting, s.rmse, s.best_seed) for s in clean_result.ranking] == [
        (s.setting, s.rmse, s.best_seed) for s in corrupted_result.ranking
    ]
    assert corrupted_result.test["accuracy"] < clean_result.test["accuracy"]


def test_data_split_is_identical_across_seeds():
    def get_test_inputs(outcome):
        return {"test inputs": outcome.scenario.dataset.test.inputs.tobytes()}

    rows = sweep(IRIS, seeds=3, overrides=SHORT_TRAINING, measure=get_test_inputs, jobs=1).rows
    assert len({row["test inputs"] for row in rows}) == 1
    assert len({row["error"] for row in rows}) == 3


def test_diverged_run_is_recorded_and_ranked_last(cli):
    Path("line.toml").write_text(LINEAR_SCENARIO)
    output = cli("sweep", "line.toml", "--vary", "training.rate=9,.02", "--jobs", 1, "--json")
    assert output.status == 0
    assert [row["stopped"] for row in output.json["rows"]] == ["diverged", "epochs"]
    assert [each["diverged"] for each in output.json["ranking"]] == [0, 1]


def test_out_and_save_flags_write_rows_and_best_model(cli):
    flags = f"sweep {IRIS} --vary network.hidden=1,[4,4] --set training.epochs=40 --jobs 1".split()
    report = cli(*flags, "--folds", 3, "--out", "rows.csv", "--save", "best.toml").out
    cli(*flags, "--folds", 3, "--out", "rows.json")
    report_json = json.loads(Path("rows.json").read_text())
    rows = list(csv.DictReader(Path("rows.csv").read_text().splitlines()))
    assert [float(row["validation.rmse"]) for row in rows] == [
        row["validation.rmse"] for row in report_json["rows"]
    ]
    saved_report = cli("run", "best.toml", "--set", "training.epochs=0", "--json").json
    assert saved_report["test"]["error"] == report_json["best"]["test"]["error"]
    assert (
        f"network.hidden={report_json['ranking'][0]['setting']['network.hidden']}, seed" in report
    )


def test_sweep_accepts_table_flags_and_rejects_input_as_output_path(cli):
    text = "kind;x\n" + "a;1,5\nb;-2\n" * 10 + "a;?\n"
    Path("table.csv").write_text(text)
    flags = ["sweep", "table.csv", "--target", "kind", "--missing", "drop", "--jobs", "1"]
    assert cli(*flags, "--json").json["best"]["test"]["accuracy"] == 1
    assert [cli(*flags, option, "table.csv").status for option in ("--out", "--save")] == [2, 2]
    assert Path("table.csv").read_text() == text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--vary training.rat=1,2", "did you mean 'rate'"),
        ("--vary training.rate=1,-1", "training.rate"),
        ("--vary training.rate", "KEY=a,b,c"),
        ("--vary seed=1,2", "set seeds"),
        ("--folds 9", "4 rows"),
        pytest.param("--folds " + "9" * 5000, "expected an integer", id="long-folds"),
        ("--seeds 1000000", "limit"),
        ("--out rows.txt", ".csv or .json"),
    ],
)
def test_invalid_flag_is_rejected_before_any_run(cli, flags, message):
    output = cli("sweep", "xor", *flags.split())
    assert output.status == 2
    assert message in output.err


GRID_KEYS = ["training.rate", "network.hidden", "network.layers", "network.init", "network", "data"]
GRID_KEYS += ["network.activation", "network.frozen", "network.file", "data.task", "title", "", "."]
GRID_TOKENS = ["0", "2", "-1", ".5", "nan", "true", "tanh", "[2,1]", "{}", "{a=1}", "x1", "٣"]
GRID_TOKENS += [",", ",", ",", "[", "]", "{", "}", '"', "'", "=", " ", "\n", "\0", "2020-01-01"]


@pytest.mark.parametrize("scenario", ["xor", "mazur"])  # mazur lists its weights
def test_fuzzed_grid_is_planned_or_rejected_with_an_input_error(scenario):
    rng, plan_count = random.Random(1), 0
    for _ in range(150):
        text = f"{rng.choice(GRID_KEYS)}={''.join(rng.choices(GRID_TOKENS, k=rng.randint(1, 3)))}"
        with suppress(neurosim.InputError):
            plan_sweep(scenario, parse_variations([text]), 2, None, {})
            plan_count += 1
    assert 0 < plan_count < 150


@pytest.mark.parametrize("data", ['task = "xor"', "inputs = [[0, 1]], targets = [[1]]"])
def test_onnx_model_is_cached_across_seeds(tmp_path, data):
    def delete_model(outcome):
        (tmp_path / "model.onnx").unlink(missing_ok=True)
        return {"weight": outcome.scenario.network.weight("x1", "h1")}

    network = neurosim.Network.layered([2, 2, 1], "logistic")
    network.to_onnx(tmp_path / "model.onnx")
    (tmp_path / "tune.toml").write_text(
        f'network.file = "model.onnx"\ndata = {{ {data} }}\ntraining = {{ rate = 1, epochs = 2 }}'
    )
    rows = sweep(tmp_path / "tune.toml", seeds=3, measure=delete_model, jobs=1).rows
    assert [row["weight"] for row in rows] == [network.weight("x1", "h1")] * 3


def test_onnx_model_is_read_once_for_a_table(tmp_path, monkeypatch):
    def record_load(*arguments, **keywords):
        loads.append(arguments)
        return load_model(*arguments, **keywords)

    neurosim.Network.layered([4, 3], "logistic").to_onnx(tmp_path / "model.onnx")
    (tmp_path / "tune.toml").write_text(
        f'network.file = "model.onnx"\ndata.file = "{IRIS}"\ntraining = {{ rate = 1, epochs = 1 }}'
    )
    loads, load_model = [], neurosim.scenario.network.read_onnx
    monkeypatch.setattr(neurosim.scenario.network, "read_onnx", record_load)
    assert len(sweep(tmp_path / "tune.toml", seeds=2, jobs=1).rows) == 2
    assert len(loads) == 1


def test_sigterm_writes_the_finished_rows(cli, monkeypatch):
    def send_sigterm(finished_count, total_count):
        if finished_count == 3:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr("neurosim.cli.sweep.show_progress", lambda _: nullcontext(send_sigterm))
    assert cli("sweep", "xor", "--seeds", 9, "--jobs", 1, "--out", "rows.csv").status == 130
    assert len(Path("rows.csv").read_text().splitlines()) == 1 + 3


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("scenario", 3),
        ("vary", {"training.rate": 0.5}),
        ("vary", {"network.activation": "tanh"}),
        ("vary", {"training.rate": np.array(0.5)}),
        ("vary", {1: [0.5]}),
        ("vary", ["training.rate"]),
        ("seeds", "3"),
        ("seeds", 2.5),
        ("seeds", True),
        ("seeds", 0),
        ("folds", "five"),
        ("folds", 2.0),
        ("overrides", "training.rate=1"),
        ("measure", "accuracy"),
        ("measure", lambda outcome: 0.5),
        ("jobs", "2"),
        ("jobs", 0),
        ("scheduler", 8786),
        ("engine", "gpu"),
    ],
)
def test_invalid_argument_raises_input_error_naming_the_parameter(name, value):
    with pytest.raises(neurosim.InputError, match=f"^{name}: expected"):
        sweep(**{"scenario": "xor", name: value})


def test_numpy_values_and_ranges_are_valid_arguments():
    variations = {"training.rate": np.array([1.0, 2.0]), "training.epochs": range(1, 3)}
    rows = sweep("xor", variations, seeds=np.int64(1), jobs=1).rows
    settings = [[row["training.rate"], row["epochs"]] for row in rows]
    assert json.loads(json.dumps(settings)) == [[1, 1], [1, 2], [2, 1], [2, 2]]


def test_text_report_values_match_json_report(cli):
    flags = f"sweep {IRIS} --vary network.hidden=1,4 --set training.epochs=9 --seeds 3 --jobs 1"
    text = cli(*flags.split(), "--out", "report.json", "--digits", 17).out
    report = json.loads(Path("report.json").read_text())
    lines = [line.split() for line in text.splitlines() if line.split()[:1] in (["1"], ["2"])]
    for cells, summary in zip(lines, report["ranking"], strict=True):
        assert int(cells[1]) == summary["setting"]["network.hidden"]
        percentages = [float(cells[index].rstrip("%")) / 100 for index in (2, 3, 5, 7)]
        expected = [summary["accuracy"], *summary["quartiles"], summary["converged"]]
        assert percentages == pytest.approx(expected, abs=0.0005)
        assert (float(cells[6]), int(cells[8])) == (summary["rmse"], summary["epochs"])
    test_scores = report["best"]["test"]
    assert f"accuracy {test_scores['accuracy']:.1%} on {test_scores['rows']} rows" in text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"a,b",c', ["a,b", "c"]),
        ("'a,[', 'b'", ["a,[", "b"]),
        (r'"a\",b",c', ['a",b', "c"]),
        ('["a,]"],[1,2]', [["a,]"], [1, 2]]),
        ("Ada's,Bob's", ["Ada's", "Bob's"]),
    ],
)
def test_variations_are_not_split_inside_quotes(text, expected):
    assert parse_variations([f"title={text}"]) == {"title": expected}
