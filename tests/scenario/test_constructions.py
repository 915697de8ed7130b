import math
from itertools import pairwise, product

import numpy as np
import pytest

import neurosim
from neurosim import InputError, load
from neurosim.scenario.runner import run_scenario


@pytest.mark.parametrize(
    "activation",
    [
        "step",
        ["sign", "step"],
        *(pytest.param(each, marks=pytest.mark.exhaustive) for each in ("sign", ["step", "sign"])),
    ],
)
def test_true_rows_computes_three_bit_functions_with_one_unit_per_true_row(activation):
    for column in list(product("01", repeat=8))[1::11]:
        overrides = {"data.column": "".join(column), "network.activation": activation, "expect": []}
        scenario = load("boolean-construction", overrides)
        outputs = neurosim.predict(scenario.network, scenario.dataset.samples.inputs)
        assert (outputs.ravel() == 1).tolist() == [digit == "1" for digit in column]
        assert len(scenario.network.layers[1]) == column.count("1")


def test_true_rows_supports_multiple_outputs():
    half_adder = {
        "inputs": [[0, 0], [0, 1], [1, 0], [1, 1]],
        "targets": [[0, 0], [1, 0], [1, 0], [0, 1]],
    }
    outcome = run_scenario(load("boolean-construction", {"data": half_adder, "expect": []}))
    assert outcome.compute_outputs().tolist() == half_adder["targets"]


@pytest.mark.parametrize("hidden", ["logistic", "tanh", "step", "sign"])
def test_staircase_error_decreases_with_hidden_size(hidden):
    xs, sizes, max_errors = np.random.RandomState(1).uniform(-1, 1, (2000, 1)), (5, 20, 80), []
    for size in sizes:
        overrides = {"network.hidden": size, "network.activation": [hidden, "linear"]}
        network = load("universal-approximation", overrides).network
        max_errors.append(np.abs(neurosim.predict(network, xs) - np.sin(math.pi * xs)).max())
        assert max_errors[-1] <= math.pi / size + 1e-5  # the maximum slope times half an interval
    assert all(after < before / 3 for before, after in pairwise(max_errors))


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("boolean-construction", {"network.activation": "tanh"}, "threshold units"),
        ("boolean-construction", {"data.column": "0000"}, "no row is true"),
        ("boolean-construction", {"network.hidden": 3}, "conflicts with `construction`"),
        ("boolean-construction", {"data": {"inputs": [0.5], "targets": [1]}}, "all 0 or 1"),
        ("universal-approximation", {"network.activation": "tanh"}, "linear outputs"),
        ("universal-approximation", {"network.hidden": [2, 2]}, "size of one layer"),
        ("universal-approximation", {"network.hidden": 10**12}, "limit"),
        ("universal-approximation", {"data": {"task": "or", "bits": 2}}, "one input"),
    ],
)
def test_invalid_construction_is_rejected(name, overrides, message):
    with pytest.raises(InputError, match=message):
        load(name, overrides)
