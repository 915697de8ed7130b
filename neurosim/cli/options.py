"""The parameters that several commands share."""

import glob
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from cyclopts import Parameter, validators

from neurosim.scenario.document import list_bundled_scenarios, parse_overrides
from neurosim.tracing.notation import NotationName
lazy from neurosim.scenario.scenario import Scenario, load


def complete_scenario(context: Any) -> list[str]:
    """Return shell completions: bundled names, scenario files and directories."""
    prefix = glob.escape(context.incomplete)
    return [*list_bundled_scenarios(), *glob.glob(f"{prefix}*.toml"), *glob.glob(f"{prefix}*/")]  # noqa: PTH207


ScenarioName = Annotated[
    str,
    Parameter(
        name="SCENARIO",
        help="A scenario file, or the name of a bundled one.",
        completer=complete_scenario,
    ),
]
Overrides = Annotated[
    tuple[str, ...],
    Parameter(name="--set", help="Override a key, as in training.rate=0.1.", metavar="KEY=VALUE"),
]
Json = Annotated[bool, Parameter(name="--json", help="Print JSON, and nothing else.")]
Force = Annotated[bool, Parameter(help="Replace any existing output file, but never an input.")]
Digits = Annotated[
    int, Parameter(help="Significant digits to print.", validator=validators.Number(gte=1, lte=17))
]
EngineOption = Annotated[
    Literal["auto", "objects", "fast"],
    Parameter(help="Neuron objects, or C over edge arrays. The results are the same."),
]
NotationOption = Annotated[NotationName, Parameter(help="The notation for symbols.")]
NON_NEGATIVE = Parameter(validator=validators.Number(gte=0))
POSITIVE = Parameter(validator=validators.Number(gte=1))


def open_scenario(name: str, overrides: Sequence[str] = ()) -> Scenario:
    return load(name, parse_overrides(overrides))
