"""The catalogue of variants: alternative implementations of the equations."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from neurosim.core.arithmetic import FLOAT64, Arithmetic
from neurosim.core.equations import Equations
from neurosim.core.network import Network
from neurosim.core.rule import Rule
from neurosim.core.scheduler import Scheduler

# Import order is wrapping order: conventions, then faults of δ, then faults of the step.
from neurosim.variants import (  # noqa: F401
    conventions,
    delta_faults,
    forms,
    layer_faults,
    loss_forms,
    optimizer_conventions,
    optimizer_faults,
    step_faults,
)
from neurosim.variants.requirements import evaluate_requirements
from neurosim.variants.variant import CATALOGUE, FORMS, Variant

__all__ = [
    "CATALOGUE",
    "FORMS",
    "Variant",
    "compose_equations",
    "create_scheduler",
    "list_applicable_forms",
]


def create_scheduler(network: Network, rule: Rule, arithmetic: Arithmetic = FLOAT64) -> Scheduler:
    """Return a scheduler whose equations have the variants of `rule`."""
    return Scheduler(compose_equations(rule.variants)(network, rule, arithmetic))


def list_applicable_forms(network: Network, rule: Rule) -> list[str]:
    """Return the keys of `FORMS` whose requirement `network` and `rule` do not violate."""
    is_met = evaluate_requirements(network, rule)
    return [key for key, form in FORMS.items() if is_met.get(form.requirement, True)]


def compose_equations(keys: Iterable[str], base: Any = Equations) -> type[Equations]:
    """Return `base` wrapped by the variants in `keys`. The order of `keys` has no effect."""
    return _compose_equations(frozenset(keys), base)


@lru_cache(maxsize=4096)
def _compose_equations(keys: frozenset[str], base: Any) -> type[Equations]:
    get_index = list(FORMS).index
    sorted_keys = sorted(
        keys, key=lambda key: (get_index(FORMS[key].id), get_index(key)), reverse=True
    )
    bases = (*(FORMS[key] for key in sorted_keys), base)
    cls: type[Equations] = type("Equations", bases, {}, is_listed=False) if keys else base
    return cls
