"""Applies a fix to a scenario: to its document or, if it was built in Python, to its objects."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from neurosim.config import parse_config
from neurosim.core.activations import get_activation
from neurosim.core.network import Network
from neurosim.data.samples import Samples
from neurosim.errors import raise_if_errors
from neurosim.scenario.document import apply_overrides
from neurosim.scenario.scenario import Scenario, build_scenario
from neurosim.sources.source import Dataset
from neurosim.studies.diagnosis.fixes import is_in_memory, standardize_rows
from neurosim.studies.initialization import reinitialize_weights
from neurosim.training.compatibility import find_settings_errors
from neurosim.training.settings import Settings


def override_scenario(scenario: Scenario, overrides: Mapping[str, Any]) -> Scenario:
    """Return a copy of `scenario` with `overrides`, which has only keys that `fixes` produces."""
    document = apply_overrides(scenario.document, overrides)
    if not is_in_memory(scenario):
        return build_scenario(document, scenario.path)
    header = scenario.header.model_copy(update={"seed": document.get("seed", scenario.header.seed)})
    network = _override_network(scenario.network, document["network"], header.seed)
    dataset = scenario.dataset
    if "scale" in document["data"]:
        dataset = _standardize_dataset(dataset)
    settings = parse_config(Settings, document["training"])
    raise_if_errors(find_settings_errors(network, settings, bool(dataset.validation)))
    return replace(scenario, header=header, network=network, dataset=dataset, settings=settings)


def _override_network(source: Network, keys: Mapping[str, Any], seed: int) -> Network:
    """Return a copy of `source` with the `keys` of [network] applied."""
    if "hidden" in keys:
        sizes = [len(source.inputs), *filter(None, [keys["hidden"]]), len(source.outputs)]
        network = Network.layered(sizes, keys["activation"], context=source.context)
    else:
        network = source.copy()
    for layer, name in zip(network.layers[1:], keys.get("activation", ()), strict=False):
        if name != layer[0].activation.label:
            for u in layer:
                u.activation = get_activation(name)
    for u in network.computing_neurons:
        u.beta = keys.get("beta", u.beta)
    if "init" in keys:
        reinitialize_weights(network, keys["init"], seed)
    return network


def _standardize_dataset(dataset: Dataset) -> Dataset:
    def standardize_part(part: Samples) -> Samples:
        return replace(part, inputs=standardize_rows(part.inputs, dataset.samples.inputs))

    validation = dataset.validation and standardize_part(dataset.validation)
    return replace(dataset, samples=standardize_part(dataset.samples), validation=validation)
