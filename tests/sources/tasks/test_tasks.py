import math
import re
from pathlib import Path

import numpy as np
import pytest

from neurosim import InputError, load
from neurosim.scenario.runner import run_scenario
from neurosim.scenario.scenario import build_scenario
from neurosim.sources.tasks.reber import SYMBOLS, find_legal_successors, generate_strings

# Derived from the published automaton by state elimination.
REBER_PATTERN = re.compile(r"B(TS*X(S|X(T*VPX)*T*V(V|PS))|P(T*VPX)*T*V(V|PS))E")


def build_task_scenario(data, activation="logistic", **network):
    network = {"activation": activation, **(network or {"hidden": 2})}
    return build_scenario({"network": network, "data": data}, Path("task.toml"))


def format_bits(rows):
    return "".join(str(int(x)) for x in rows.ravel())


@pytest.mark.parametrize(
    ("task", "expected"),
    {
        "and": "00000001",
        "or": "01111111",
        "nand": "11111110",
        "nor": "10000000",
        "xor": "01101001",
        "parity": "01101001",
        "majority": "00010111",
        "symmetry": "10100101",
    }.items(),
)
def test_boolean_task_generates_its_truth_table(task, expected):
    samples = build_task_scenario({"task": task, "bits": 3}).dataset.samples
    assert [format_bits(row) for row in samples.inputs] == [f"{k:03b}" for k in range(8)]
    assert format_bits(samples.targets) == expected


def test_bits_match_input_count_and_output_range():
    samples = build_task_scenario({"task": "xor"}, "tanh", layers=[2, 2, 1]).dataset.samples
    assert samples.inputs.tolist() == [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    assert samples.targets.tolist() == [[-1], [1], [1], [-1]]


def test_symmetry_measures_use_first_neuron_weights():
    row = dict(zip(["x1", "x2", "x3", "x4"], [6.0, -2.0, 2.0, -4.0], strict=True))
    scenario = build_task_scenario({"task": "symmetry"}, layers=[4, 1], weights={"y1": row})
    assert run_scenario(scenario).measures == {"imbalance": pytest.approx(2 / 14), "ratio.2": 2.5}


def test_function_task_adds_noise_to_training_targets_only():
    data = {"task": "function", "function": "sine", "points": 4000, "noise": 0.3, "validation": 9}
    dataset = build_task_scenario(data, ["tanh", "linear"]).dataset
    noise = dataset.samples.targets - np.sin(math.pi * dataset.samples.inputs)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.3), abs=0.015)
    assert dataset.test.targets == pytest.approx(np.sin(math.pi * dataset.test.inputs), abs=1e-15)
    assert len(dataset.validation) == 9


def test_curve_measures_of_zero_network_equal_curve_magnitude():
    scenario = build_task_scenario(
        {"task": "function", "function": "sine"}, "linear", hidden=0, init=0.0
    )
    assert run_scenario(scenario).measures == pytest.approx(
        {"curve.error": 0.5, "curve.worst": 1}, abs=2e-3
    )


def test_every_third_bit_is_the_xor_of_the_previous_two():
    dataset = load("elman-xor").dataset
    bits = dataset.samples.inputs.reshape(-1, 3)
    assert (bits[:, 0] ^ bits[:, 1] == bits[:, 2]).all()
    assert (dataset.samples.targets[:-1] == dataset.samples.inputs[1:]).all()
    assert 0.45 < (dataset.test.inputs == dataset.samples.inputs).mean() < 0.55


def test_reber_strings_and_successors_match_the_grammar():
    strings = generate_strings(2000, np.random.RandomState(1))
    assert all(map(REBER_PATTERN.fullmatch, strings))
    assert np.mean([len(string) for string in strings]) == pytest.approx(8, abs=0.3)
    masks = find_legal_successors(["BTSXXVPSE"])
    successors = ["".join(np.array(list(SYMBOLS))[row]) for row in masks]
    assert successors == ["TP", "SX", "SX", "SX", "TV", "PV", "SX", "E"]


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("xor-shortcut", {"network.shortcuts": False}),
        ("delta-bar-delta", {"training.delta_bar_delta": {"kappa": 1e-9, "phi": 0}}),
        ("universal-approximation", {"network.hidden": 10}),
        ("overfitting", {"training.decay": 0.001}),
        ("elman-xor", {"network.frozen": [f"c{k}" for k in range(1, 9)], "network.init": 0.0}),
        ("reber", {"training.epochs": 0}),
        ("jordan", {"network.context.decay": 0}),
        ("raam-stack", {"training.epochs": 3}),
        ("raam-trees", {"training.epochs": 50}),
    ],
)
def test_scenario_expectations_fail_under_ablation(name, overrides):
    assert run_scenario(load(name, overrides)).failures


def test_raam_results_are_equal_on_both_engines():
    scenario = load("raam-stack", {"data.depth": 3, "training.epochs": 4})
    object_report, fast_report = (
        run_scenario(scenario, engine).as_json() for engine in ("objects", "fast")
    )
    assert object_report | {"engine": 0, "outputs": 0} == fast_report | {"engine": 0, "outputs": 0}


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("parity", {"data.task": "parrity"}, "did you mean 'parity'"),
        ("parity", {"data.task": "regresion"}, "did you mean 'regression'"),
        ("parity", {"data.bits": 40}, r"data\.bits: 40 .* 16"),
        ("or", {"network.layers": [40, 1]}, r"data\.bits: .* limit of 16"),
        ("boolean-construction", {"data.column": "011"}, "for each of 2, 4, 8"),
        ("overfitting", {"data.function": "x**2"}, "not the name of a curve"),
        ("overfitting", {"data.points": 10**9}, "1000000"),
        ("elman-xor", {"data.length": 10**9}, "10000000"),
        ("reber", {"data.strings": 10**9}, "500000"),
        ("raam-stack", {"data.depth": 60}, "14"),
        ("raam-stack", {"network.hidden": 5}, "network.layers: 11-5-11 .* use 6-5-6"),
        ("raam-stack", {"network.activation": "tanh"}, "logistic"),
        ("raam-trees", {"data.trees": ["(D N V)"]}, r"data\.trees\[1\]: .* not a tree"),
        ("raam-trees", {"data.new": ["(D Q)"]}, "'Q' is not a terminal"),
        ("raam-trees", {"network.layers": [8, 4, 8]}, "up to 4 distinct"),
        ("nettalk", {"data.window": 4}, "expected an odd number of letters, got 4"),
        ("nettalk", {"data.words": ["qqq"]}, "no entry for qqq"),
    ],
)
def test_invalid_task_keys_are_rejected(name, overrides, message):
    with pytest.raises(InputError, match=message):
        load(name, overrides)
