"""The registry of activations, keyed by name."""

import math
from contextlib import suppress
from dataclasses import replace

from neurosim.core.activations.builtin import CLASSIC_ACTIVATIONS
from neurosim.core.activations.definition import Activation
from neurosim.core.activations.modern import MODERN_ACTIVATIONS
from neurosim.errors import InputError, check_type, suggest_alternative

BUILT_IN_ACTIVATIONS = (*CLASSIC_ACTIVATIONS, *MODERN_ACTIVATIONS)
ACTIVATIONS = {activation.name: activation for activation in BUILT_IN_ACTIVATIONS}
SYNONYMS = {"sigmoid": "logistic", "identity": "linear"}


def register_activation(activation: Activation) -> None:
    """Make `activation` available by name to the scenarios that this process loads."""
    check_type("activation", activation, Activation, "a neurosim.Activation")
    if ACTIVATIONS.get(activation.name) in BUILT_IN_ACTIVATIONS or ":" in activation.name:
        raise InputError(f"activation: {activation.name!r} is built in or contains ':'; rename it")
    ACTIVATIONS[activation.name] = activation


def get_activation(label: str | Activation) -> Activation:
    """Return the activation for `name` or `name:parameter`. An `Activation` is returned as is."""
    if isinstance(label, Activation):
        return label
    name, colon, parameter_text = str(label).partition(":")
    name = SYNONYMS.get(name, name)
    if name not in ACTIVATIONS:
        suggestion = suggest_alternative("step" if name == "heaviside" else name, ACTIVATIONS)
        raise InputError(f"activation: {label!r} is unknown; {suggestion}")
    activation = ACTIVATIONS[name]
    if not colon:
        return activation
    if activation.parameter is None:
        raise InputError(f"activation: {name} takes no parameter, got {label!r}")
    with suppress(ValueError):
        if math.isfinite(parameter := float(parameter_text)):
            return replace(activation, parameter=parameter)
    raise InputError(f"activation: expected a number, as in {activation.label!r}, got {label!r}")
