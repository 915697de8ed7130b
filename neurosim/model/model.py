"""Prediction with the network of a scenario. A saved model requires no training data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from neurosim.config import parse_config
from neurosim.core.network import Network
from neurosim.data.frames import is_frame
from neurosim.engines.selection import EngineChoice
from neurosim.errors import InputError, check_type, format_key
from neurosim.formatting import format_count
from neurosim.scenario.document import apply_overrides, find_scenario_path, read_document
from neurosim.scenario.saving import is_saved_model, list_input_files
from neurosim.scenario.scenario import Scenario, build_fitted_model, build_scenario
from neurosim.sources.source import PredictionInput, PredictionTable, Source
from neurosim.sources.table_config import FrameConfig, TableConfig
from neurosim.training.api import predict_route
from neurosim.training.hidden_codes import Route, select_hidden_layer
from neurosim.training.result import summarize_run
from neurosim.training.run import Run
from neurosim.training.scoring import Prediction
from neurosim.training.settings import Settings
lazy from neurosim.sources.tabular.coded_table import read_numeric_input

# A `Route` may exclude the hidden layers or context units that these settings refer to.
PREDICTION_SETTINGS = {"epochs": 0, "patience": None, "dropout": 0.0, "bptt": None}


@dataclass(frozen=True, eq=False)
class TrainedModel:
    files: list[Path]  # the scenario file and its data files
    network: Network
    source: Source
    settings: Settings
    notes: list[str]

    def predict(
        self,
        file: str | Path | Any,
        config: TableConfig | None = None,
        route: Route | None = None,
        *,
        outputs: bool = False,
        engine: EngineChoice = "auto",
    ) -> tuple[PredictionTable, list[str]]:
        """Return a prediction for each row of `file`, and notes. `outputs` adds raw outputs.

        `file` is a path, or a pandas or polars frame.
        """
        check_type("config", config, TableConfig | None, "options for reading a table")
        check_type("route", route, Route | None, "a range of layers")
        check_type("outputs", outputs, bool, "True or False")
        route, config = route or Route(), config or TableConfig()
        if is_frame(file):
            if not self._reads_tables(route):
                raise InputError("file: expected a path; this model reads text, not a frame")
            file, config = "frame", FrameConfig(**dict(config), frame=file)
        check_type("file", file, str | PathLike, "a path, or a pandas or polars frame")
        if "\0" in str(file):
            raise InputError(f"file: a path cannot contain a NUL character, got {file!r:.40}")
        prediction_input = self._read_input(Path(file), config, route)
        settings = self.settings.model_copy(update=PREDICTION_SETTINGS)
        prediction = predict_route(route, self.network, prediction_input.samples, settings, engine)
        table = self._format_prediction(prediction, prediction_input, route, outputs)
        if (mask := prediction_input.is_predictable) is not None and not mask.all():
            empty_row, pairs = [None] * len(table.header), zip(table.rows, mask, strict=True)
            table = table._replace(rows=[row if is_kept else empty_row for row, is_kept in pairs])
        return table, [*self.notes, *prediction_input.notes]

    def _reads_tables(self, route: Route) -> bool:
        is_numeric = type(self.source).read_prediction_input is Source.read_prediction_input
        return is_numeric or isinstance(self.source, TableConfig) or route.start is not None

    def _read_input(self, file: Path, config: TableConfig, route: Route) -> PredictionInput:
        if route.start is None:
            return self.source.read_prediction_input(file, self.network, config)
        code = self.network.layers[select_hidden_layer(self.network, route.start)]
        return read_numeric_input(code, file, config)

    def _format_prediction(
        self, prediction: Prediction, prediction_input: PredictionInput, route: Route, outputs: bool
    ) -> PredictionTable:
        layer = self.network.layers[-1 if route.stop is None else route.stop]
        if route.stop is not None:
            return PredictionTable.from_outputs(layer, prediction)
        table = (
            prediction_input.format_prediction(prediction)
            if prediction_input.format_prediction
            else self.source.format_prediction(prediction, self.network)
        )
        if not outputs or table == (raw_table := PredictionTable.from_outputs(layer, prediction)):
            return table
        if len(raw_table.rows) != len(table.rows):
            counts = f"{len(raw_table.rows):,} steps for {len(table.rows):,} predictions"
            raise InputError(f"outputs: requires one step per prediction, got {counts}")
        rows = [[*row, *raw_row] for row, raw_row in zip(table.rows, raw_table.rows, strict=True)]
        return PredictionTable([*table.header, *raw_table.header], rows)


def open_model(
    scenario: str | Path,
    overrides: Mapping[str, Any] | None = None,
    engine: EngineChoice = "auto",
    on_progress: Callable[[Run], None] | None = None,
) -> TrainedModel:
    """Return the model of `scenario`, training it first if the file has no weights."""
    check_type("overrides", overrides, Mapping | None, "a mapping from dotted keys to values")
    check_type("engine", engine, str, '"auto", "objects" or "fast"')
    check_type("on_progress", on_progress, Callable | None, "a function")
    path = find_scenario_path(scenario)
    document = apply_overrides(read_document(path), overrides or {})
    if fitted_model := build_fitted_model(document, path):
        network, source, settings = fitted_model
        is_untrained = settings.max_epochs and settings.rate and not is_saved_model(path)
        note = "using the initial weights in the file;"
        note += f" {format_key('neurosim.save')} writes trained ones"
        files = list_input_files(document, path)
        return TrainedModel(files, network, source, settings, [note] if is_untrained else [])
    return _train_model(build_scenario(document, path), engine, on_progress)


def _train_model(
    scenario: Scenario, engine: EngineChoice, on_progress: Callable[[Run], None] | None
) -> TrainedModel:
    run, notes = scenario.start(engine), list(scenario.dataset.notes)
    if scenario.is_training:
        run.advance(on_progress=on_progress)
        if divergence := summarize_run(run).divergence:
            raise InputError(f"{scenario.name}: {divergence}")
        epochs = format_count(run.epochs, "epoch")
        notes.append(
            f"{scenario.name} was first trained for {epochs};"
            f" {format_key('neurosim.save')} keeps a model"
        )
    data = {**scenario.document["data"], **scenario.dataset.fitted_keys}
    source = parse_config(type(scenario.source), data, "data")
    files = list_input_files(scenario.document, scenario.path)
    return TrainedModel(files, run.network, source, scenario.settings, notes)
