import math
from pathlib import Path

import numpy as np
import pytest

import neurosim
from neurosim.scenario.scenario import build_scenario
from neurosim.studies.analysis import subject
from neurosim.studies.lesions import lesions
from neurosim.studies.representations import representations
from neurosim.studies.sensitivity import sensitivities

INPUTS, TARGETS = [[0.3, -0.8], [0.9, 0.4]], [[1, 0], [0, 1]]
STEP = 1e-6
# The fast path lacks this variant, and the object engine has the lower limit.
OBJECT_ENGINE = ["--set", "training.variants=[online-in-batch]", "--set", "network.hidden=99"]


def create_deep_run(output, loss, inputs=INPUTS):
    network = {"layers": [2, 3, 2, 2], "activation": ["tanh", "logistic", output], "beta": 1.5}
    document = {
        "network": network | {"shortcuts": True},
        "data": {"inputs": inputs, "targets": TARGETS},
        "training": {"rate": 0.1, "loss": loss, "variants": ["flat-spot"]},
    }
    return build_scenario(document, Path("deep.toml")).start()


def compute_objective(run, of):
    second_sample = run.samples.select_rows(slice(1, 2))
    if of == "y2":
        return run.evaluate_samples(second_sample).values[0, 1]
    return run.compute_score(second_sample if of == "E" else run.samples).error


@pytest.mark.parametrize("of", ["y2", "E", "error"])
@pytest.mark.parametrize(
    ("output", "loss"),
    [("logistic", "sse-half-step"), ("linear", "mse"), ("softmax", "cross-entropy")],
)
def test_sensitivities_match_finite_differences(output, loss, of):
    run = create_deep_run(output, loss)
    result, baseline_value = sensitivities(run, of, sample=2), compute_objective(run, of)
    assert result.value == pytest.approx(baseline_value)
    for (u, v, edge), each in zip(run.network.iterate_edges(), result.weights, strict=True):
        edge["weight"] = each.value * (1 + STEP)
        expected = (compute_objective(run, of) / baseline_value - 1) / STEP
        edge["weight"] = each.value
        assert each.quantity == f"W({u},{v})"
        assert each.sensitivity == pytest.approx(expected, abs=1e-5)
    for each, factors in zip(result.inputs, 1 + STEP * np.eye(2), strict=True):
        perturbed_value = compute_objective(
            create_deep_run(output, loss, (INPUTS * factors).tolist()), of
        )
        assert each.sensitivity == pytest.approx(
            (perturbed_value / baseline_value - 1) / STEP, abs=1e-5
        )


def test_recurrent_sensitivity_uses_context_of_preceding_steps():
    run = subject(neurosim.load("jordan"))
    assert sensitivities(run, "B", sample=4).value == run.evaluate_samples(run.samples).values[3, 1]


def test_hidden_outputs_match_the_published_values():
    result = representations(subject(neurosim.load("mazur"), after=0))
    assert result.values[0] == pytest.approx([0.593269992, 0.596884378], abs=1e-9)


def test_threshold_neuron_lesion_accuracy_matches_truth_table():
    result = lesions(subject(neurosim.load("xor-threshold")))
    assert result.intact.accuracy == 1
    assert {u: each.accuracy for u, each in result.without.items()} == {"or": 0.5, "and": 0.75}
    one_removed_score, both_removed_score = (
        score for score in result.damage if score.kind == "neurons"
    )
    assert 0.5 < one_removed_score.accuracy < 0.75
    assert (both_removed_score.amount, both_removed_score.accuracy, both_removed_score.error) == (
        2,
        0.5,
        1,
    )


def test_hidden_neuron_lesion_includes_context_unit():
    run = subject(neurosim.load("elman-xor", {"data.length": 30, "training.epochs": 2}))
    error = lesions(run, trials=1).without["h2"].error
    for u in ("h2", "c2"):
        for edge in run.network.graph.succ[run.network[u]].values():
            edge["weight"] = 0.0
    assert error == run.compute_score(run.samples).error


def test_accuracy_decreases_with_lesion_size_without_mutating_network():
    scenario = neurosim.load("digits", {"training.epochs": 10})
    run = subject(scenario)
    baseline_value = run.compute_score(run.samples).error
    result = lesions(run, scenario.dataset.test, trials=5)
    for kind in ("neurons", "edges", "noise"):
        accuracies = [each.accuracy for each in result.damage if each.kind == kind]
        assert accuracies[0] > result.intact.accuracy - 0.03
        assert accuracies[0] > accuracies[3] > accuracies[-1] > 0.1  # chance
    assert run.compute_score(run.samples).error == baseline_value


def test_command_runs_the_applicable_or_the_selected_analyses(cli):
    report = cli("analyse", "encoder-8-3-8", "--json").json
    assert np.shape(report["hidden"]["values"]) == (8, 3)
    assert len(report["sensitivity"]["weights"]) == 59
    assert list(report["lesions"]["without"]) == ["h1", "h2", "h3"]
    assert "sensitivity" not in cli("analyse", "xor-threshold", "--json").json
    text = cli("analyse", "encoder-8-3-8", "--hidden").out
    assert "8 different codes for 8 samples" in text
    assert "Lesions" not in text
    assert "more weights" in cli("analyse", "symmetry", "--rows", 3).out


def test_saved_model_is_analysed_without_training(cli):
    training_report = cli("run", "xor", "--save", "model.toml", "--json").json
    report = cli("analyse", "model.toml", "--of", "error", "--json").json
    assert report["updates"] == 0
    assert math.isclose(report["sensitivity"]["value"], training_report["error"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["xor", "--of", "h1"], "neither an output nor the error"),
        (["xor", "--sample", 9], "sample: expected 1 to 4, got 9"),
        (
            ["iris", "--after", 0, "--lesions", "--trials", 10000, *OBJECT_ENGINE],
            "exceed the limit",
        ),
        (["xor", "--layer", 2], "no hidden layer 2"),
        (["xor-threshold", "--sensitivity"], "no derivative"),
        (["perceptron-and", "--hidden"], "no hidden layer"),
    ],
)
def test_invalid_analysis_is_rejected(cli, arguments, message):
    output = cli("analyse", *arguments)
    assert (output.status, output.out) == (2, "")
    assert message in output.err


def test_table_model_report_fits_80_columns_and_names_the_inputs(cli):
    cli("train", "bundled:iris.csv", "--epochs", 5, "--save", "model.toml")
    text = cli("analyse", "model.toml", "--hidden", "--sensitivity").out
    assert "o(x3) petal_length" in text
    assert max(map(len, text.splitlines())) <= 80
