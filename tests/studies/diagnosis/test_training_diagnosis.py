"""The diagnosis of misconfigured networks. tools/diagnosis_accuracy.py has more cases."""

import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

import neurosim
from neurosim import Network
from neurosim.scenario.document import parse_overrides
from neurosim.scenario.runner import run_scenario
from neurosim.studies.diagnosis.api import find_main_cause
from neurosim.studies.diagnosis.fixes import format_assignments

sys.path.append(str(Path(__file__).parents[3] / "tools"))
from diagnosis_accuracy import compute_final_error
from diagnosis_cases import CASE_SETS, generate_cases

INPUTS, TARGETS = [[0, 0], [0, 1], [1, 0], [1, 1]], [[0], [1], [1], [0]]
QUICK_CASES = {
    "dead-units": "abs",
    "saturated-units": "parity",
    "identical-units": "parity",
    "vanishing-gradient": "parity",
    "rate-too-high": "plane",
    "rate-too-low": "xor",
    "unscaled-inputs": "plane",
    "not-separable": "xor",
    "local-minimum": "xor_tanh",
    "overfitting": "noisy",
}


@pytest.mark.parametrize(("cause", "name"), QUICK_CASES.items())
def test_main_finding_matches_injected_cause_and_fix_reduces_error(cause, name):
    documents, faults = CASE_SETS["tuning"]
    case = next(generate_cases(documents, [each for each in faults if each[:2] == (cause, name)]))
    scenario = case.build_scenario()
    finding = find_main_cause(scenario, run_scenario(scenario).run)
    assert finding.cause == cause
    assert compute_final_error(case, finding.fix) < compute_final_error(case, [])


@pytest.mark.parametrize("name", ["xor", "iris", "hagan", "adaline", "product-gate", "linz"])
def test_diagnosis_is_empty_for_converged_or_short_scenario(name, cli):
    assert cli("analyse", name, "--diagnose", "--json").json["diagnosis"] == []
    assert "diagnosis" not in cli("run", name).out


def test_json_fix_passed_as_set_flags_reaches_full_accuracy(cli):
    (finding,) = cli("analyse", "perceptron-xor", "--diagnose", "--json").json["diagnosis"]
    assert (finding["cause"], list(finding)) == ("not-separable", ["cause", "evidence", "fix"])
    flags = [word for key in finding["fix"] for word in ("--set", key)]
    assert cli("run", "perceptron-xor", "--json", *flags).json["accuracy"] == 1


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run linz --set training.rate=0.00001", "rate-too-low"),
        ("train bundled:iris.csv --hidden 8 --epochs 20 --init 0", "identical-units"),
        ("train bundled:iris.csv --hidden 8 --epochs 20 --scale 0.001", "unscaled-inputs"),
    ],
)
def test_failed_training_prints_fix_flags_that_halve_error(command, cause, cli):
    failed_output = cli(*command.split(), "--json")
    (line,) = (line for line in failed_output.err.splitlines() if line.startswith("diagnosis"))
    assert line.startswith(f"diagnosis {cause}:")
    fixed_output = cli(*command.split(), "--json", *shlex.split(line.partition(". Try ")[2]))
    assert (
        fixed_output.json["error"] < failed_output.json["error"] / 2
        and "diagnosis" not in fixed_output.err
    )


def test_diagnose_repeats_last_training_after_divergence():
    network = Network.layered([2, 4, 1], ["tanh", "linear"])
    with pytest.warns(RuntimeWarning):
        result = neurosim.train(network, INPUTS, TARGETS, rate=50, epochs=500)
    finding = neurosim.diagnose(network, INPUTS, TARGETS)[0]
    assert finding.cause == "rate-too-high"
    assert f"update {result.divergence.update} overflows" in finding.evidence


def test_diagnose_accumulates_epochs_of_train_calls_until_weight_edit():
    network = Network.layered([2, 4, 1], "tanh", init=1)
    for _ in range(3):
        neurosim.train(network, INPUTS, TARGETS, rate=0.2, epochs=200)
    assert "600 epochs. The network has learned" in repr(
        neurosim.diagnose(network, INPUTS, TARGETS)
    )
    network.get_edge("x1", "h1")["weight"] += 0.01
    assert "1,000 epochs" in repr(neurosim.diagnose(network, INPUTS, TARGETS))


def test_diagnose_reports_reproducible_error_without_mutating_network():
    network, keys = Network.layered([2, 4, 1], "logistic", init=0), {"rate": 1, "epochs": 2000}
    finding = neurosim.diagnose(network, INPUTS, TARGETS, batch="all", **keys)[0]
    assert (finding.cause, finding.fix) == ("identical-units", ["network.init=xavier"])
    assert not any(map(np.any, network.to_matrices()[0]))
    fixed_network = Network.layered([2, 4, 1], "logistic", init="xavier")
    error = neurosim.train(fixed_network, INPUTS, TARGETS, batch="all", shuffle=True, **keys).error
    assert f"to {error:.3g} in" in finding.evidence


@pytest.mark.parametrize(
    ("layers", "scale", "cause", "key"),
    [
        ([2, 1], 1, "not-separable", "network.hidden=16"),
        ([2, 4, 1], 1000, "unscaled-inputs", "data.scale=standard"),
    ],
)
def test_diagnose_suggests_hidden_layer_or_input_scaling(layers, scale, cause, key):
    inputs = scale * (np.array(INPUTS) + 1)
    finding = neurosim.diagnose(Network.layered(layers, "tanh"), inputs, TARGETS)[0]
    assert (finding.cause, key in finding.fix) == (cause, True)


def test_fix_with_nested_tables_round_trips():
    keys = {"network": {"layers": [2, 1], "neurons": {'a,"b"=': {"beta": 0.5}, "é": {}}}}
    assert parse_overrides(format_assignments(keys)) == keys


def test_diagnosis_is_empty_for_noisy_targets():
    random = np.random.RandomState(0)
    inputs = random.uniform(-1, 1, (300, 1))
    targets = inputs + random.normal(0, 0.5, inputs.shape)
    network = Network.layered([1, 1], "linear")
    assert neurosim.diagnose(network, inputs, targets, rate=0.01, epochs=20) == []
