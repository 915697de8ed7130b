"""The defaults that depend on the optimizer."""

import pytest

from neurosim.core.optimizers import OPTIMIZERS, Optimizer
from neurosim.model.defaults import build_table_document, build_table_scenario
from neurosim.sources.paths import BUNDLED_DIRECTORY

IRIS = BUNDLED_DIRECTORY / "data" / "iris.csv"


@pytest.mark.parametrize(
    "overrides",
    [
        {"training.delta_bar_delta": {}},
        {"training.optimizer": "delta-bar-delta"},
        {"training.optimizer": {"name": "delta-bar-delta"}},
    ],
)
def test_delta_bar_delta_defaults_to_full_batch_and_scaled_kappa(overrides):
    settings = build_table_scenario(IRIS, {"training.rate": 0.02, **overrides}).settings
    assert (settings.batch, settings.get_optimizer().kappa) == ("all", 0.002)


def test_explicit_kappa_overrides_default():
    scenario = build_table_scenario(IRIS, {"training.delta_bar_delta.kappa": 0.3})
    assert scenario.settings.get_optimizer().kappa == 0.3


def test_gradient_summing_optimizer_has_no_default_momentum(monkeypatch):
    class GradientSum(Optimizer):
        pass

    GradientSum.name = "gradient-sum"  # assigned afterwards, to avoid global registration
    monkeypatch.setitem(OPTIMIZERS, GradientSum.name, GradientSum)
    training = build_table_document(IRIS, {"training.optimizer": GradientSum.name})["training"]
    assert GradientSum.sums_gradient
    assert training["optimizer"] == "gradient-sum"
    assert "momentum" not in training
