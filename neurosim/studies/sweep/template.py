"""Applies a sweep's settings to a scenario, a saved model or a table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from neurosim.config import parse_config
from neurosim.core.matrices import Initialization
from neurosim.errors import InputError
from neurosim.model.defaults import (
    build_table_document,
    choose_init_range,
    estimate_squared_norm,
)
from neurosim.scenario.document import (
    Document,
    apply_overrides,
    find_scenario_path,
    is_onnx_model,
    list_bundled_scenarios,
    read_document,
)
from neurosim.scenario.network import NetworkConfig, list_hidden_tables, to_layer_sizes
from neurosim.scenario.saving import is_saved_model
from neurosim.scenario.scenario import Scenario, ScenarioHeader, build_scenario
from neurosim.sources.registry import get_source_class
from neurosim.sources.tabular.source import TableSource
from neurosim.studies.sweep.extensions import find_extensions
from neurosim.studies.sweep.trial import SweepSetting

SHAPE_KEYS = {"network.hidden", "network.layers", "network.bias", "network.shortcuts"}
WEIGHT_KEYS = {"weights", "matrices", "parameters"}
DEFAULT_INIT: float = NetworkConfig.model_fields["init"].default


@dataclass(frozen=True)
class SettingTemplate:
    path: Path
    overrides: Mapping[str, Any]
    document: Document | None = None  # None if `path` is a table
    scenario: Scenario | None = None  # the file's scenario, if it lists its weights
    has_restarts: bool = False

    @classmethod
    def from_name(cls, name: str | Path, overrides: Mapping[str, Any], has_restarts: bool) -> Self:
        if _is_table(name):
            return cls(Path(name).absolute(), overrides)
        path = find_scenario_path(name).absolute()
        document, scenario = read_document(path), None
        if _lists_weights(document):
            file_keys = {key: value for key, value in overrides.items() if key.endswith("file")}
            scenario = build_scenario(apply_overrides(document, file_keys), path)
        return cls(path, overrides, document, scenario, has_restarts or is_saved_model(path))

    def discards_weights(self, varied_keys: Iterable[str]) -> bool:
        """Whether restarts, or a shape key in `varied_keys`, require reinitializing the weights."""
        changes_shape = bool(SHAPE_KEYS & {*self.overrides, *varied_keys})
        return self.scenario is not None and (self.has_restarts or changes_shape)

    def create_setting(self, values: dict[str, Any]) -> SweepSetting:
        overrides, reinitialization = {**self.overrides, **values}, None
        if self.document is None:
            document = build_table_document(self.path, overrides)
        elif self.scenario and self.discards_weights(values):
            document = apply_overrides(_remove_training(self.scenario, overrides), overrides)
            document, reinitialization = _split_init(document)
        else:
            document = apply_overrides(self.document, overrides)
        document = _resize_per_layer_lists(document)
        seed = parse_config(ScenarioHeader, document).seed
        if get_source_class(document.get("data")) is TableSource:
            # Restarts share one split, so that no test row is a validation row of another run.
            document = document | {"data": {"split_seed": seed, **document["data"]}}
        extensions = find_extensions(document)
        return SweepSetting(values, document, self.path, seed, reinitialization, extensions)


def _is_table(name: str | Path) -> bool:
    path = Path(name)
    is_bundled = str(name) in list_bundled_scenarios() and not path.is_file()
    if path.suffix == ".toml" or is_onnx_model(path) or is_bundled:
        return False
    return path.is_file() or bool(path.suffix)


def _lists_weights(document: Document) -> bool:
    network = document.get("network")
    return isinstance(network, dict) and not WEIGHT_KEYS.isdisjoint(network)


def _remove_training(scenario: Scenario, overrides: Mapping[str, Any]) -> Document:
    """Return the document of `scenario` without the results of training.

    The listed weights remain, to define the edges, unless `overrides` can change the shape.
    """
    network, data = dict(scenario.document["network"]), dict(scenario.document["data"])
    network["init"] = _choose_init(scenario, overrides)
    is_table = isinstance(scenario.source, TableSource)
    changes_shape = bool(SHAPE_KEYS & overrides.keys()) or (
        is_table and any(key.startswith(("data.", "network.activation")) for key in overrides)
    )
    if is_table and "data.target" in overrides:
        data.pop("task", None)
    if changes_shape:
        if "parameters" in network and any(scenario.network.list_shared_parameters()):
            raise InputError(
                f"network.parameters: a change of shape by {', '.join(overrides)} would discard"
                " the shared parameters; write a scenario for each shape"
            )
        network = {key: value for key, value in network.items() if key not in WEIGHT_KEYS}
        if is_table and "network.layers" not in overrides:
            network["hidden"] = _list_dense_hidden_sizes(scenario)
            if not scenario.network.layer_specs:
                network.pop("layers", None)
    # Frozen weights may have been trained, and then require the saved scaling and split.
    if changes_shape or not overrides.get("network.frozen", network.get("frozen")):
        for key in ("coding", "split") if is_table else ("split_digest",):
            data.pop(key, None)
    document = {key: value for key, value in scenario.document.items() if key != "expect"}
    return document | {"network": network, "data": data}


def _split_init(document: Document) -> tuple[Document, Initialization | None]:
    """If `document` lists weights, return it without `network.init`, and that key's value.

    `network.init` conflicts with listed weights, so it is applied after the network is built.
    """
    if not _lists_weights(document):
        return document, None
    network = dict(document["network"])
    keys = {"activation": "linear", "init": network.pop("init", DEFAULT_INIT)}
    return document | {"network": network}, parse_config(NetworkConfig, keys, "network").init


def _choose_init(scenario: Scenario, overrides: Mapping[str, Any]) -> Initialization:
    """Return the default of `network.init` for a scenario that lists its weights."""
    source = scenario.source
    if list_hidden_tables(scenario.document["network"].get("layers")):
        return "he"  # kernels and dense layers require different ranges
    if not isinstance(source, TableSource):
        return DEFAULT_INIT
    squared_norm = estimate_squared_norm(source.load_problem(scenario.path.parent), source)
    sizes = to_layer_sizes(overrides.get("network.hidden", _list_dense_hidden_sizes(scenario)))
    return choose_init_range(scenario.network.layers[1][0].activation.name, sizes, squared_norm)


def _list_dense_hidden_sizes(scenario: Scenario) -> list[int]:
    """Return the sizes of the hidden layers that follow any convolution and pooling."""
    table_count = len(list_hidden_tables(scenario.document["network"].get("layers")))
    return [len(layer) for layer in scenario.network.layers[1 + table_count : -1]]


def _resize_per_layer_lists(document: Document) -> Document:
    """Return `document` with its `activation` and `beta` lists resized to `network.hidden`."""
    network = document.get("network")
    if not isinstance(network, dict) or not isinstance(network.get("hidden"), int | list):
        return document
    depth, network = len(to_layer_sizes(network["hidden"])), dict(network)
    table_count = len(list_hidden_tables(network.get("layers")))
    for key in ("activation", "beta"):
        values = network.get(key)
        if isinstance(values, list) and len(values) > 1 and len(values) != table_count + depth + 1:
            network[key] = [*values[:table_count], *[values[0]] * depth, values[-1]]
    return document | {"network": network}
