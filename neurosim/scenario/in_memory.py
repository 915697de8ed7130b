"""A scenario for a network and samples that were built in Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from neurosim.core.network import Network
from neurosim.core.validation import check_seed
from neurosim.errors import InputError
from neurosim.scenario.scenario import Scenario, ScenarioHeader, load
from neurosim.sources.inline import InlineSource
from neurosim.sources.source import Dataset
from neurosim.training.api import parse_training_arguments
from neurosim.training.settings import NO_TRAINING


def resolve_scenario(
    subject: Scenario | Network | str | Path,
    inputs: ArrayLike | None,
    targets: ArrayLike | None,
    keys: Mapping[str, Any],
) -> Scenario:
    """Return the scenario for the arguments of `worked` or `diagnose`."""
    if isinstance(subject, Network):
        if inputs is None:
            raise InputError(
                "inputs: is missing; a Network argument requires samples, as in"
                " (network, inputs, targets, rate=0.5)"
            )
        return _build_network_scenario(subject, inputs, targets, keys)
    arguments = {"inputs": inputs, "targets": targets, **keys}
    if names := [name for name, value in arguments.items() if value is not None]:
        raise InputError(
            f"{names[0]}: is not a valid keyword for a scenario, which defines its samples and"
            ' keys; override them with neurosim.load(name, {"training.rate": 0.1})'
        )
    return subject if isinstance(subject, Scenario) else load(subject)


def _build_network_scenario(
    network: Network, inputs: ArrayLike, targets: ArrayLike | None, keys: Mapping[str, Any]
) -> Scenario:
    """Return a scenario that trains with `keys`; forward-only without `keys` and `targets`."""
    keys = dict(keys)
    check_seed(seed := keys.pop("seed", 1))
    data = {key: keys.pop(key, None) for key in ("validation", "sequences", "masks")}
    is_forward_only = targets is None and not keys
    samples, validation, settings = parse_training_arguments(
        network, inputs, targets, dict(NO_TRAINING) if is_forward_only else keys, **data
    )
    header = ScenarioHeader(title=f"A {network.shape} network", seed=int(seed))
    dataset = Dataset(samples, validation=validation)
    document = {"network": {}, "data": {}, "training": keys}
    return Scenario(
        Path("network"), document, header, network.copy(), InlineSource(), dataset, settings, []
    )
