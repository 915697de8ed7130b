"""Every variant in a scenario, on each arithmetic. tests/oracle compares them with programs."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path

import pytest

from neurosim import worked
from neurosim.core.equations import Equations
from neurosim.scenario.scenario import build_scenario, load
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.tracing.views import derive_view
from neurosim.variants import CATALOGUE, compose_equations, create_scheduler, list_applicable_forms

INPUTS = [[0.5, -0.3], [0.2, 0.9], [-0.7, 0.4]]
TARGETS = [[1, 0], [0, 1], [1, 0]]
RATIONAL_NETWORK = {
    "layers": [["a", "b"], ["h1", "h2"], ["y1", "y2"]],
    "activation": ["relu", "linear"],
    "beta": 0.8,
    "weights": {
        "h1": {"a": 0.6, "b": 1, "bias": 0},  # net is exactly 0 on the first sample
        "h2": {"a": 0.7, "b": 0.2, "bias": 0.1},
        "y1": {"h1": 0.4, "h2": -0.5, "a": 0.1, "bias": 0.2},
        "y2": {"h1": -0.3, "h2": 0.8, "bias": -0.1},
    },
}
NONLINEAR_NETWORK = {"layers": [2, 2, 2, 2], "shortcuts": True, "init": 3, "beta": 1.5}
THRESHOLD_NETWORK = {"layers": [2, 2], "activation": "step", "init": 0}
BACKPROP_SETTINGS = {"rate": 0.3, "momentum": 0.6, "decay": 0.1, "batch": 2}
SETUPS = [
    (RATIONAL_NETWORK, BACKPROP_SETTINGS),
    (
        NONLINEAR_NETWORK | {"activation": ["tanh", "logistic", "softmax"]},
        BACKPROP_SETTINGS | {"batch": 1},
    ),
    (NONLINEAR_NETWORK | {"activation": "logistic"}, BACKPROP_SETTINGS | {"batch": 1}),
    (THRESHOLD_NETWORK, {"rule": "perceptron", "rate": 0.5}),
]
LEAKY_RELU_NETWORK = {"layers": [2, 3, 2], "activation": "leaky-relu:0.1", "init": 3}
ADAMW_SETUP = (
    LEAKY_RELU_NETWORK,
    {"rate": 0.1, "decay": 0.1, "optimizer": "adamw", "dropout": 0.25},
)
SETUPS_BY_REQUIREMENT = {
    name: (LEAKY_RELU_NETWORK, {"rate": 0.1, "optimizer": name}) for name in ("rmsprop", "rprop")
}
ALL_SETUPS = [*SETUPS, ADAMW_SETUP, *SETUPS_BY_REQUIREMENT.values()]


def start_run(network, training, **overrides):
    document = {
        "network": network,
        "data": {"inputs": INPUTS, "targets": TARGETS},
        "training": training | {"epochs": 1, "arithmetic": "float64"} | overrides,
    }
    return build_scenario(document, Path("variant.toml")).start("objects")


def list_assignments(*setup, **overrides):
    return [(event.quantity, event.value) for event in start_run(*setup, **overrides).steps()]


@cache
def list_plain_assignments(setup_index):
    return list_assignments(*ALL_SETUPS[setup_index])


@pytest.mark.parametrize("variant_id", CATALOGUE)
def test_variant_changes_training_and_trace_matches_computed_values(variant_id):
    is_changed = False
    for setup in [
        *SETUPS,
        SETUPS_BY_REQUIREMENT.get(CATALOGUE[variant_id].requirement, ADAMW_SETUP),
    ]:
        assignments = list_assignments(*setup, variants=[variant_id])
        if assignments == list_plain_assignments(ALL_SETUPS.index(setup)):
            continue
        lines = list(
            derive_view(start_run(*setup, variants=[variant_id]), None, FormulaFormatter())
        )
        assert [(line.event.quantity, line.event.value) for line in lines] == assignments
        assert all(
            FormulaFormatter().format_sides(line.event.assigned, line.formula)
            for line in lines[-8:]
        )
        is_changed = True
    assert is_changed


@pytest.mark.parametrize("aggregation", ["product", "max"])
def test_every_form_runs_on_aggregating_neurons_with_biases(aggregation):
    neurons = {name: {"aggregation": aggregation} for name in ("h2", "y1")}
    run = start_run(RATIONAL_NETWORK | {"neurons": neurons}, BACKPROP_SETTINGS)
    for key in list_applicable_forms(run.network, run.rule):
        scheduler = create_scheduler(run.network.copy(), replace(run.rule, variants=(key,)))
        values = [value for *_, value in scheduler.run_update(run.get_next_batch())]
        assert values and all(map(math.isfinite, values)), key


def test_exponent_is_shown_as_t_only_if_it_is_the_update_count():
    def get_trace(*variants):
        keys = {"training.variants": list(variants)}
        return repr(worked(load("adam-by-hand", keys), only="dW"))

    assert "(1 − β₁^t)" in get_trace()
    assert "(1 − β₁²)" in get_trace("update-count-off-by-one")


@pytest.mark.parametrize("variant_id", CATALOGUE)
def test_variant_preserves_fractions_in_exact_arithmetic(variant_id):
    for setup in (SETUPS[0], SETUPS[-1]):
        exact_values = [
            value
            for _, value in list_assignments(*setup, variants=[variant_id], arithmetic="exact")
        ]
        assert {type(value) for value in exact_values} == {Fraction}
        assert exact_values == pytest.approx(
            [value for _, value in list_assignments(*setup, variants=[variant_id])]
        )


@pytest.mark.parametrize(
    ("variant_id", "mask", "delta_factor"),
    [
        ("dropout-unscaled", 1, 1),
        ("dropout-scaled-by-p", 4, 4),
        ("unscaled-backward-mask", 4 / 3, 1),
        ("no-backward-mask", 4 / 3, None),
    ],
)
def test_dropout_faults_change_the_mask_or_the_hidden_delta(variant_id, mask, delta_factor):
    # With E = o(y) and all weights 1, a hidden δ is −1 times the mask of the backward pass.
    names = [f"h{k}" for k in range(40)]
    weights = {**{u: {"a": 1, "b": 1} for u in names}, "y": dict.fromkeys(names, 1)}
    network = {"layers": [["a", "b"], names, ["y"]], "activation": "linear", "weights": weights}
    training = {"loss": "output", "rate": 0.1, "dropout": 0.25, "variants": [variant_id]}
    document = {"network": network, "data": {"inputs": INPUTS[:1]}, "training": training}
    run = build_scenario(document, Path("variant.toml")).start("objects")
    values = {event.quantity: event.value for event in run.steps()}
    pairs = {(values[f"mask({u})"], -values[f"delta({u})"]) for u in names}
    expected = [(0, 0), (mask, delta_factor)] if delta_factor else [(0, 1), (mask, 1)]
    assert sorted(pairs) == [pytest.approx(pair) for pair in expected]


def test_each_variant_has_formula_description_and_fix():
    for variant in CATALOGUE.values():
        assert variant.plain_formula != variant.formula
        assert variant.description.endswith(".") and variant.fix.endswith(".")


def test_variants_compose_in_any_order():
    assert compose_equations([]) is Equations
    assert compose_equations(CATALOGUE) is compose_equations(reversed(CATALOGUE))


def test_updated_weights_reproduces_mazur_published_error():
    run = load("mazur", {"training.variants": ["updated-weights"]}).start("objects")
    errors = (event.value for event in run.steps() if event.quantity == "E")
    next(errors)
    assert next(errors) == pytest.approx(0.291027924, abs=5e-10)
