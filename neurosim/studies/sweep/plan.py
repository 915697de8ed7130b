"""The trials of a sweep: each setting with each seed and fold."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from neurosim.errors import InputError
from neurosim.scenario.saving import list_input_files
from neurosim.scenario.scenario import Scenario
from neurosim.studies.sweep.folds import FoldCount, list_folds
from neurosim.studies.sweep.template import SettingTemplate
from neurosim.studies.sweep.trial import SweepSetting, SweepTrial

MAX_RUNS = 100_000


@dataclass(frozen=True)
class SweepPlan:
    first_scenario: Scenario
    trials: list[SweepTrial]
    notes: list[str]

    def list_input_files(self) -> list[Path]:
        settings = dict.fromkeys(trial.setting for trial in self.trials)
        return [file for each in settings for file in list_input_files(each.document, each.path)]


def plan_sweep(
    name: str | Path,
    vary: Mapping[str, Sequence[Any]],
    seeds: int,
    folds: FoldCount,
    overrides: Mapping[str, Any],
) -> SweepPlan:
    """Return the plan for the scenario or table `name`, after validating each setting of `vary`."""
    combinations = _list_combinations(vary, seeds)
    has_restarts = seeds > 1 or bool(folds) or "network.init" in vary
    template = SettingTemplate.from_name(name, overrides, has_restarts)
    trials: list[SweepTrial] = []
    for setting in map(template.create_setting, combinations):
        scenario = SweepTrial(setting, setting.first_seed).build_scenario()
        _check_setting(setting, scenario, folds)
        if not trials:
            first_scenario = scenario
        selections = list_folds(scenario, folds)
        _check_run_count(len(combinations) * seeds * len(selections))
        for offset, fold in product(range(seeds), selections):
            trials.append(SweepTrial(setting, (setting.first_seed + offset) % 2**32, fold))
    notes = list(first_scenario.dataset.notes)
    if template.discards_weights(vary):
        notes.append("every run draws new weights, in place of the file's")
    return SweepPlan(first_scenario, trials, notes)


def _list_combinations(vary: Mapping[str, Sequence[Any]], seeds: int) -> list[dict[str, Any]]:
    """Return each distinct combination of the values in `vary`."""
    if "seed" in vary:
        raise InputError("vary: seed is not a setting; set seeds to the number of restarts")
    for key, values in vary.items():
        if not values:
            raise InputError(f"vary: expected at least one value for {key}, got none")
    _check_run_count(math.prod(map(len, vary.values())) * seeds)
    combinations = (dict(zip(vary, values, strict=True)) for values in product(*vary.values()))
    return list({repr(each): each for each in combinations}.values())


def _check_setting(setting: SweepSetting, scenario: Scenario, folds: FoldCount) -> None:
    if not scenario.settings.has_targets:
        raise InputError(
            'training.loss: "output" has no targets, so there is no accuracy or RMSE to rank by;'
            " run each setting as a separate scenario"
        )
    keeps_saved_split = bool({"coding", "split"} & setting.document["data"].keys())
    if folds and setting.reinitialization is not None and keeps_saved_split:
        raise InputError(
            "folds: the edges in network.frozen retain saved weights, which may have been trained"
            " on every fold; remove network.frozen, or sweep without folds"
        )


def _check_run_count(run_count: int) -> None:
    if run_count > MAX_RUNS:
        raise InputError(
            f"{run_count:,} runs exceed the limit of {MAX_RUNS:,}; use fewer values, seeds or folds"
        )
