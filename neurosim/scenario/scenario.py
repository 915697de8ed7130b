"""Loads a scenario: validates each table of the file, then the tables against each other."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from neurosim.config import ConfigModel, EscapedText, to_builtin, try_parse_config
from neurosim.core.activations import LINEAR
from neurosim.core.arithmetic import EXACT
from neurosim.core.events import Event
from neurosim.core.network import Network
from neurosim.engines.selection import EngineChoice
from neurosim.errors import ErrorCollector, InputError, check_type, locate_errors
from neurosim.scenario.document import (
    Document,
    apply_overrides,
    find_scenario_path,
    is_onnx_model,
    read_document,
)
from neurosim.scenario.expectations import Expectation, parse_expectations
from neurosim.scenario.network import NetworkConfig, expand_network_file
from neurosim.sources.inline import InlineSource
from neurosim.sources.paths import BUNDLED_DIRECTORY
from neurosim.sources.registry import get_source_class
from neurosim.sources.source import Dataset, Source, SourceContext
from neurosim.training.compatibility import (
    fill_default_targets,
    find_mask_errors,
    find_settings_errors,
)
from neurosim.training.run import Run
from neurosim.training.settings import NO_TRAINING, Settings
from neurosim.training.unrolled_run import build_scheduled_network, create_run

FORMAT_VERSION = 1
TABLE_NAMES_BY_KEY = {
    **dict.fromkeys(NetworkConfig.model_fields, "network"),
    **dict.fromkeys([*InlineSource.model_fields, "file"], "data"),
    **dict.fromkeys(Settings.model_fields, "training"),
}


class ExerciseConfig(ConfigModel):
    """The precision, the number of updates and the quantities that an exercise requires."""

    decimals: int = Field(default=4, ge=1, le=12)
    updates: int = Field(default=1, ge=1)
    ask: list[str] = Field(default=[], description="a list of quantities or their kinds")


class ScenarioHeader(ConfigModel):
    """The top-level keys. `network`, `data`, `training` and `expect` are validated separately."""

    format: int = Field(default=FORMAT_VERSION, ge=1)
    title: EscapedText = ""
    source: EscapedText = ""
    about: EscapedText = ""
    group: EscapedText = ""  # the scenario's heading in the output of `list`
    seed: int = Field(default=1, ge=0, lt=2**32, description="an integer from 0 to 2³²−1")
    exercise: ExerciseConfig | None = None
    network: Any = None
    data: Any = None
    training: Any = None
    expect: Any = None


@dataclass(frozen=True, eq=False, repr=False)
class Scenario:
    path: Path
    document: Document  # with the overrides applied
    header: ScenarioHeader
    network: Network  # the initial weights; each run trains a copy
    source: Source
    dataset: Dataset
    settings: Settings
    expectations: list[Expectation]

    @property
    def name(self) -> str:
        return _get_display_name(self.path)

    @property
    def is_training(self) -> bool:
        return self.settings.max_epochs > 0

    @cached_property
    def scheduled_network(self) -> Network:
        """The network that the scheduler runs: the unrolled network under `bptt`."""
        return build_scheduled_network(self.network, self.dataset.samples, self.settings)

    def start(self, engine: EngineChoice = "auto") -> Run:
        """Return a new run, before its first update."""
        return create_run(
            self.network.copy(),
            self.dataset.samples,
            self.settings,
            validation=self.dataset.validation,
            generate_samples=self.dataset.generate_samples,
            seed=self.header.seed,
            engine=engine,
        )

    def steps(self) -> Iterator[Event]:
        """Yield an event for each assignment of a complete run."""
        return self.start("objects").steps()

    def __repr__(self) -> str:
        return f"<Scenario {self.name}: {self.network.shape}, {len(self.dataset.samples)} samples>"


def load(scenario: str | Path, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """Read a file or a bundled scenario. `overrides` are as in {"training.rate": 0.1}."""
    check_type("overrides", overrides, Mapping | None, 'a dict such as {"training.rate": 0.1}')
    path = find_scenario_path(scenario)
    document = apply_overrides(read_document(path), to_builtin(dict(overrides or {})))
    return build_scenario(document, path)


def build_scenario(document: Document, path: Path) -> Scenario:
    """Validate `document`, and raise all its errors at once. Data paths are relative to `path`."""
    with locate_scenario_errors(path):
        return _assemble_scenario(document, path)


def build_fitted_model(document: Document, path: Path) -> tuple[Network, Source, Settings] | None:
    """Return the network, source and settings without reading the data; None if not fitted."""
    with locate_scenario_errors(path):
        errors = ErrorCollector()
        _, header, network_config, settings, source = _parse_tables(document, path, errors)
        errors.raise_if_any()
        assert network_config and settings and source
        if not (network_config.has_weights and source.is_fitted):
            return None
        with errors.collect_errors("network."):
            network = network_config.build_network(header.seed)
        errors.raise_if_any()
    return network, source, settings


def locate_scenario_errors(path: Path) -> AbstractContextManager[None]:
    """Prefix the messages of an InputError from the block with the scenario's name."""
    return locate_errors(_get_display_name(path))


def _get_display_name(path: Path) -> str:
    return path.stem if path.parent == BUNDLED_DIRECTORY else str(path)


class ParsedTables(NamedTuple):
    """The model of each table of `document`, or None for an invalid table."""

    document: Document
    header: ScenarioHeader
    network: NetworkConfig | None
    settings: Settings | None
    source: Source | None


def _parse_tables(document: Document, path: Path, errors: ErrorCollector) -> ParsedTables:
    if type(version := document.get("format")) is int and version > FORMAT_VERSION:
        raise InputError(
            f"format: {version} is newer than the supported {FORMAT_VERSION}; upgrade neurosim"
        )
    header_keys = {}
    for key, value in document.items():
        if table_name := TABLE_NAMES_BY_KEY.get(key):
            errors.append(f"{key}: belongs in [{table_name}], as {table_name}.{key}")
        else:
            header_keys[key] = value
    header = try_parse_config(ScenarioHeader, header_keys, "", errors) or ScenarioHeader()
    network_config = None
    with errors.collect_errors():
        table = expand_network_file(document.get("network", {}), path.parent)
        network_config = try_parse_config(NetworkConfig, table, "network", errors)
    settings: Settings | None = NO_TRAINING
    if "training" in document:
        settings = try_parse_config(Settings, document["training"], "training", errors)
    if is_onnx_model(path):
        document = _add_default_sample(document, network_config)
    data, source = document.get("data", {}), None
    with errors.collect_errors():
        source = try_parse_config(get_source_class(data), data, "data", errors)
    # Only inline data are exact decimals, so other sources default to float64.
    if settings and not (settings.arithmetic or isinstance(source, InlineSource)):
        settings = settings.model_copy(update={"arithmetic": "float64"})
    return ParsedTables(document, header, network_config, settings, source)


def _add_default_sample(document: Document, config: NetworkConfig | None) -> Document:
    """Return the ONNX `document` with one all-zero sample, unless overrides specify the data."""
    data = document["data"]
    if not isinstance(data, dict) or data.keys() & {"file", "task"}:
        return document
    input_count = (config and config.get_layer_size(0)) or 1
    return document | {"data": {"inputs": [[0] * input_count]} | data}


def _assemble_scenario(document: Document, path: Path) -> Scenario:
    """Build each component whose dependencies are valid, to report all independent errors."""
    errors = ErrorCollector()
    document, header, config, settings, source = _parse_tables(document, path, errors)
    dataset = network = None
    if source:
        with errors.collect_errors():
            dataset = source.build_dataset(_build_source_context(config, path.parent, header.seed))
    if config and (dataset or config.layers or config.hidden is None):
        with errors.collect_errors("network."):
            network = config.build_network(header.seed, dataset)

    if network and dataset and settings:
        dataset = replace(dataset, samples=fill_default_targets(network, dataset.samples, settings))
    if network and dataset:
        errors += dataset.find_network_errors(network, not settings or settings.has_targets)
    if network and source:
        errors += source.find_network_errors(network)
    if network and settings:
        errors += find_settings_errors(network, settings, not dataset or bool(dataset.validation))
    if dataset and settings and settings.max_epochs and dataset.samples.targets is None:
        errors.append("data.targets: is missing; training requires a target row for each input row")
    if network and dataset and settings and not (errors and (settings.bptt or settings.dropout)):
        errors += find_mask_errors(network, dataset.samples, settings)
        with errors.collect_errors():
            scheduled_network = build_scheduled_network(network, dataset.samples, settings)
            tables = document.get("expect", [])
            expectations = parse_expectations(tables, scheduled_network, dataset, settings, errors)
    errors.raise_if_any()

    assert network and source and dataset and settings
    if isinstance(source, InlineSource) and settings.get_arithmetic(network) is EXACT:
        dataset = source.restore_precision(dataset)
    return Scenario(path, document, header, network, source, dataset, settings, expectations)


def _build_source_context(
    config: NetworkConfig | None, directory: Path, seed: int
) -> SourceContext:
    if not config:
        return SourceContext(directory, seed, LINEAR)
    names = config.layers[0] if config.file and config.layers else None
    return SourceContext(
        directory,
        seed,
        config.output_activation,
        config.get_layer_size(0),
        config.get_layer_size(-1),
        is_imported=bool(config.file),
        input_names=names if isinstance(names, list) else (),
    )
