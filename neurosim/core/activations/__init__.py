"""Activation functions: the `Activation` class, the registry and the built-in instances."""

from neurosim.core.activations.builtin import (
    LINEAR,
    LOGISTIC,
    RELU,
    SIGN,
    SOFTMAX,
    STEP,
    TANH,
    make_fire_at_zero,
)
from neurosim.core.activations.definition import Activation
from neurosim.core.activations.registry import ACTIVATIONS, get_activation, register_activation

__all__ = [
    "ACTIVATIONS",
    "LINEAR",
    "LOGISTIC",
    "RELU",
    "SIGN",
    "SOFTMAX",
    "STEP",
    "TANH",
    "Activation",
    "get_activation",
    "make_fire_at_zero",
    "register_activation",
]
