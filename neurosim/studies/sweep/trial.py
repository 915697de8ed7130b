"""One run of a sweep, in a picklable form for worker processes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from neurosim.config import parse_config
from neurosim.core.matrices import Initialization
from neurosim.scenario.document import Document
from neurosim.scenario.network import NetworkConfig, expand_network_file
from neurosim.scenario.scenario import Scenario, build_scenario, locate_scenario_errors
from neurosim.sources.inline import InlineSource
from neurosim.sources.registry import get_source_class
from neurosim.sources.tabular.source import TableSource
from neurosim.studies.initialization import reinitialize_weights
from neurosim.studies.sweep.extensions import UserExtensions
from neurosim.studies.sweep.folds import FoldSelection, get_folds


@dataclass(frozen=True)
class SweepSetting:
    """One combination of the varied keys. Hashable, and equal to its pickled copy."""

    values: dict[str, Any] = field(compare=False)  # by varied key
    document: Document = field(compare=False)
    path: Path
    first_seed: int
    reinitialization: Initialization | None  # if set, overrides the weights in `document`
    extensions: UserExtensions = field(compare=False)
    id: UUID = field(default_factory=uuid4)


class SweepTrial(NamedTuple):
    setting: SweepSetting
    seed: int
    fold: FoldSelection | None = None

    def build_scenario(self) -> Scenario:
        """Return the scenario of this run. With `fold`, the test set is the held-out fold."""
        setting, seed, fold = self
        scenario = _get_scenario_builder(setting)(seed)
        scenario = replace(scenario, document=setting.document | {"seed": seed})
        if setting.reinitialization is not None:
            reinitialize_weights(scenario.network, setting.reinitialization, seed)
        if not fold:
            return scenario
        dataset = get_folds(scenario.dataset, setting.first_seed).build_fold(*fold)
        return replace(scenario, dataset=dataset, expectations=[])


@lru_cache(maxsize=1)
def _get_scenario_builder(setting: SweepSetting) -> Callable[[int], Scenario]:
    """Load the files that all seeds share, and return a function from a seed to its scenario."""
    setting.extensions.register_all()
    document, path, table = setting.document, setting.path, setting.document.get("network")
    has_model = isinstance(table, dict) and isinstance(table.get("file"), str)
    # The data of these sources do not depend on the seed: a table has its `split_seed`.
    if get_source_class(document.get("data")) in (InlineSource, TableSource):
        template = build_scenario(document, path)
        config = None if has_model else parse_config(NetworkConfig, table, "network")
        return lambda seed: replace(
            template,
            header=template.header.model_copy(update={"seed": seed}),
            network=config.build_network(seed, template.dataset)
            if config
            else template.network.copy(),
        )
    if has_model:
        with locate_scenario_errors(path):
            table = expand_network_file(table, path.parent)
        document = document | {"network": {key: table[key] for key in table if key != "file"}}
    return lambda seed: build_scenario(document | {"seed": seed}, path)
