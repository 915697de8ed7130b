"""Prepares a scenario for the analyses."""

from collections.abc import Callable

from neurosim.scenario.saving import is_saved_model
from neurosim.scenario.scenario import Scenario
from neurosim.sources.tabular.coding import Coding
from neurosim.training.run import Run


def subject(
    scenario: Scenario, after: int | None = None, on_progress: Callable[[Run], None] | None = None
) -> Run:
    """Return a run of `scenario` after `after` updates: by default all, or 0 for a saved model."""
    run = scenario.start()
    run.advance(0 if after is None and is_saved_model(scenario.path) else after, on_progress)
    return run


def get_input_columns(scenario: Scenario) -> dict[str, str]:
    """Return the table column of each input quantity, such as {"o(x1)": "sepal_length"}."""
    if "coding" not in scenario.dataset.fitted_keys:
        return {}
    names = [
        code.name + label
        for code in Coding(**scenario.dataset.fitted_keys["coding"]).inputs
        for label in [f" = {label}" for label in code.labels] or [""]
    ]
    return {f"o({u})": name for u, name in zip(scenario.network.inputs, names, strict=True)}


def list_applicable_analyses(scenario: Scenario) -> list[str]:
    network = scenario.network
    is_applicable = {
        "hidden": len(network.layers) > 2,
        "sensitivity": not any(u.activation.is_threshold for u in network.computing_neurons),
        "lesions": scenario.dataset.samples.targets is not None and scenario.settings.has_targets,
    }
    return [name for name in is_applicable if is_applicable[name]]
