import pytest

import neurosim
from neurosim.scenario.document import list_bundled_scenarios
from neurosim.scenario.runner import run_scenario

SLOW_SCENARIOS = {"nettalk"}  # covered in tests/sources with fewer words


@pytest.mark.parametrize("name", sorted(list_bundled_scenarios().keys() - SLOW_SCENARIOS))
def test_bundled_scenario_meets_its_expectations(name):
    outcome = run_scenario(neurosim.load(name))
    assert outcome.checks
    assert outcome.failures == []


@pytest.mark.parametrize("name", ["mazur", "pdp-xor", "hagan", "sklearn-test-fit", "softmax"])
def test_bundled_scenario_meets_its_expectations_on_object_engine(name):
    assert run_scenario(neurosim.load(name), "objects").failures == []


def test_updated_weights_variant_reproduces_mazurs_published_outputs():
    outcome = run_scenario(neurosim.load("mazur", {"training.variants": ["updated-weights"]}))
    assert outcome.compute_outputs()[0] == pytest.approx([0.015912196, 0.984065734], abs=5e-10)


def test_vanishing_gradient_scenario_converges_with_relu_and_he():
    overrides = {"network.activation": "relu", "network.init": "he"}
    [check] = run_scenario(neurosim.load("vanishing-gradient", overrides)).checks
    assert check.actual < 0.01
