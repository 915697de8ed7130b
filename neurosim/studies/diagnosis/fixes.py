"""Candidate fixes, as keys that are valid for a given scenario."""

import json
import re
from typing import Any

import numpy as np

from neurosim.core.aggregations import SUM
from neurosim.core.matrices import Initialization
from neurosim.data.samples import Rows
from neurosim.scenario.scenario import Scenario
from neurosim.sources.inline import InlineSource
from neurosim.training.weights import list_weights

type FixKeys = dict[str, Any]  # dotted keys with their new values

WEIGHT_KEYS = frozenset(("weights", "matrices", "parameters", "construction"))
NEW_HIDDEN_SIZE = 16
QUOTED_BARE_KEY = re.compile(r'(?<=[{,])"([A-Za-z0-9]+)"(?==)')


def format_assignments(keys: FixKeys) -> list[str]:
    """Return KEY=VALUE for each key, as `parse_overrides` reads it."""
    return [f"{k}={v if isinstance(v, str) else _format_toml_value(v)}" for k, v in keys.items()]


def _format_toml_value(value: Any) -> str:
    """Return `value` as inline TOML, which is JSON with an equals sign after each key."""
    return QUOTED_BARE_KEY.sub(r"\1", json.dumps(value, ensure_ascii=False, separators=(",", "=")))


def round_significant(value: float, digits: int = 2) -> float:
    return float(f"{value:.{digits}g}")


def is_in_memory(scenario: Scenario) -> bool:
    """Return whether `scenario` was built from Python objects, not from a document."""
    return not scenario.document["data"]


def change_initialization(scenario: Scenario, init: Initialization) -> FixKeys:
    """Return keys that apply `init`, replacing the whole [network] table if it lists weights."""
    table, network = scenario.document["network"], scenario.network
    if WEIGHT_KEYS.isdisjoint(table):
        return {} if table.get("init") == init else {"network.init": init}
    table = {key: value for key, value in table.items() if key not in WEIGHT_KEYS}
    if not (network.layer_specs or table.keys() & {"frozen", "neurons"}):
        table["layers"] = [len(layer) for layer in [network.inputs, *network.layers[1:]]]
    if not network.graph.out_degree(network.bias):
        table["bias"] = False
    layer_indices = {u: index for index, layer in enumerate(network.layers) for u in layer}
    edges = (edge for edge in network.graph.edges if edge[0] is not network.bias)
    if any(layer_indices[v] > layer_indices[u] + 1 for u, v in edges):
        table["shortcuts"] = True
    return {"network": table | {"init": init}}


def change_seed(scenario: Scenario, seed: int) -> FixKeys:
    """Return keys that reinitialize with `seed`, preserving the weight scale and the data split."""
    keys: FixKeys = {"seed": seed}
    if is_in_memory(scenario) or not WEIGHT_KEYS.isdisjoint(scenario.document["network"]):
        weights = [float(each["weight"]) for each in list_weights(scenario.network)]
        keys |= change_initialization(
            scenario, round_significant(2 * float(np.abs(weights).mean()), 1)
        )
    if getattr(scenario.source, "split_seed", 0) is None:
        keys["data.split_seed"] = scenario.header.seed
    return keys


def change_activation(scenario: Scenario, name: str, old_label: str | None = None) -> FixKeys:
    """Return keys that set activation `name` in hidden layers, or those with `old_label`."""
    network = scenario.network
    labels = [layer[0].activation.label for layer in network.layers[1:]]
    for index, layer in enumerate(network.layers[1:]):
        is_selected = labels[index] == old_label if old_label else layer is not network.outputs
        if is_selected and layer[0].aggregation == SUM:
            labels[index] = name
    neuron_keys = scenario.document["network"].get("neurons", {})
    has_output_activations = all(
        "activation" in neuron_keys.get(u.name, {}) for u in network.outputs
    )
    is_uniform = has_output_activations and set(labels[:-1]) == {name}
    return {"network.activation": name if is_uniform else labels}


def standardize_rows(rows: Rows, reference: Rows) -> Rows:
    """Scale `rows` so that each column of `reference` would have mean 0 and deviation 1."""
    reference = reference.astype(float)
    deviations = np.where(np.ptp(reference, axis=0), reference.std(axis=0), 1)
    return np.asarray((rows.astype(float) - reference.mean(axis=0)) / deviations)


def standardize_inputs(scenario: Scenario) -> FixKeys:
    """Return keys that standardize the inputs. For inline data, the values are scaled rows."""
    if is_in_memory(scenario) or not isinstance(scenario.source, InlineSource):
        return {"data.scale": "standard"}
    dataset = scenario.dataset
    parts = {
        "data.inputs": dataset.samples,
        "data.validation.inputs": dataset.validation,
        "data.test.inputs": dataset.test,
        "data.queries": dataset.queries,
    }
    return {
        key: (standardize_rows(samples.inputs, dataset.samples.inputs).round(3) + 0.0).tolist()
        for key, samples in parts.items()
        if samples
    }


def use_adam(scenario: Scenario, rate: float) -> FixKeys:
    momentum = {"training.momentum": 0} if scenario.settings.momentum else {}
    return {"training.optimizer": "adam", "training.rate": rate, **momentum}


def resize_hidden_layer(scenario: Scenario, size: int) -> FixKeys:
    """Return keys that add `size` hidden neurons to a single layer, and use backpropagation."""
    output, settings = scenario.network.outputs[0].activation, scenario.settings
    label = output.label if not output.is_threshold else "tanh" if output.low else "logistic"
    keys: FixKeys = change_initialization(scenario, "xavier") | {
        "network.hidden": size,
        "network.activation": ["tanh", label] if size else [label],
    }
    if isinstance(scenario.document["network"].get("beta"), list):
        keys["network.beta"] = 1
    if "network" in keys:  # drop the keys that refer to removed edges or to thresholds
        keys["network"] = {key: keys["network"][key] for key in ("layers", "init")}
    elif scenario.document["network"].get("frozen"):
        keys["network.frozen"] = []
    if settings.rule == "perceptron":
        keys |= {"training.rule": "backprop", "training.epochs": settings.max_epochs}
    return keys | ({"training.arithmetic": "float64"} if settings.arithmetic == "exact" else {})
