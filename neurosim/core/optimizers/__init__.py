"""Optimizers, one per module. Defining a subclass of `Optimizer` with a `name` registers it."""

from neurosim.core.optimizers.adagrad import Adagrad
from neurosim.core.optimizers.adam import Adam, AdamW
from neurosim.core.optimizers.definition import OPTIMIZERS, Optimizer, parse_optimizer
from neurosim.core.optimizers.delta_bar_delta import DeltaBarDelta
from neurosim.core.optimizers.gradient_descent import GradientDescent
from neurosim.core.optimizers.rmsprop import RMSprop
from neurosim.core.optimizers.rprop import Rprop

__all__ = [
    "OPTIMIZERS",
    "Adagrad",
    "Adam",
    "AdamW",
    "DeltaBarDelta",
    "GradientDescent",
    "Optimizer",
    "RMSprop",
    "Rprop",
    "parse_optimizer",
]
