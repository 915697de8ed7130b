"""The conventions and the default constants of each library that `like` can name."""

from collections.abc import Mapping
from typing import NamedTuple


class OptimizerDefaults(NamedTuple):
    constants: Mapping[str, float] = {}  # overrides of neurosim's defaults
    conventions: tuple[str, ...] = ()


class LibraryDefaults(NamedTuple):
    conventions: tuple[str, ...]  # independent of the loss and the optimizer
    optimizers: Mapping[str, OptimizerDefaults]
    doubles_error: bool = True  # whether its squared error lacks the factor ½
    averages_outputs: bool = True
    # The conventions of leaky ReLU at 0, or None if they depend on the backend.
    leaky_conventions: tuple[str, ...] | None = ()


NO_OVERRIDES = OptimizerDefaults()
KERAS_ADAM = OptimizerDefaults({"epsilon": 1e-7}, ("epsilon-before-correction",))
ADAGRAD_INSIDE_ROOT = OptimizerDefaults({"epsilon": 1e-7, "initial": 0.1}, ("epsilon-inside-root",))
LIBRARIES = {
    "pytorch": LibraryDefaults(
        ("batch-mean", "decay-on-bias"),
        dict.fromkeys(("sgd", "adam", "adamw", "rmsprop", "adagrad", "rprop"), NO_OVERRIDES),
    ),
    "keras": LibraryDefaults(
        ("batch-mean", "decay-on-bias", "decoupled-decay"),
        {
            "sgd": NO_OVERRIDES,
            "adam": KERAS_ADAM,
            "adamw": KERAS_ADAM,
            "rmsprop": OptimizerDefaults({"rho": 0.9, "epsilon": 1e-7}, ("epsilon-inside-root",)),
            "adagrad": ADAGRAD_INSIDE_ROOT,
        },
        leaky_conventions=None,
    ),
    "optax": LibraryDefaults(
        ("batch-mean", "decay-on-bias"),
        {
            **dict.fromkeys(("sgd", "adam", "adamw"), NO_OVERRIDES),
            "rmsprop": OptimizerDefaults({"rho": 0.9}, ("epsilon-inside-root",)),
            "adagrad": ADAGRAD_INSIDE_ROOT,
            "rprop": OptimizerDefaults(conventions=("delayed-rprop-step",)),
        },
        doubles_error=False,
        leaky_conventions=("relu-slope-1",),
    ),
    "sklearn": LibraryDefaults(
        ("batch-mean", "decay-over-batch"),
        {
            "sgd": OptimizerDefaults(conventions=("nesterov",)),
            "adam": OptimizerDefaults(conventions=("epsilon-before-correction",)),
        },
        doubles_error=False,
        averages_outputs=False,
    ),
}
