"""Engine selection."""

from functools import partial
from typing import Literal, get_args

from neurosim.core.arithmetic import Arithmetic
from neurosim.core.network import Network
from neurosim.core.rule import Rule
from neurosim.core.validation import check_edges
from neurosim.engines.objects import ObjectEngine
from neurosim.engines.protocol import Engine
from neurosim.errors import InputError, check_choice
lazy from neurosim.engines.fast.engine import FastEngine
lazy from neurosim.engines.fast.support import find_unsupported_features

EngineChoice = Literal["auto", "objects", "fast"]


def create_engine(
    choice: EngineChoice, network: Network, rule: Rule, arithmetic: Arithmetic
) -> tuple[Engine, str | None]:
    """Return the engine for `choice`, and the reason for any fallback to the object engine."""
    check_choice("engine", choice, get_args(EngineChoice))
    create_object_engine = partial(ObjectEngine, network, rule, arithmetic)
    if choice == "objects":
        return create_object_engine(), None
    reason = next(find_unsupported_features(network, rule, arithmetic), None)
    if reason is None:
        try:
            return FastEngine(network, rule, create_object_engine), None
        except ValueError:  # C rejected an edited graph; `check_edges` names the edge
            check_edges(network)
            raise
    if choice == "fast":
        raise InputError(f"engine: the fast path cannot be used, because {reason}; use auto")
    return create_object_engine(), reason
