"""The user's activations and optimizers, which a worker process must register again."""

from typing import NamedTuple

from neurosim.core.activations import ACTIVATIONS, Activation, register_activation
from neurosim.core.activations.registry import BUILT_IN_ACTIVATIONS
from neurosim.core.optimizers import OPTIMIZERS, Optimizer
from neurosim.core.optimizers.definition import is_built_in, register_optimizer
from neurosim.scenario.document import Document


class UserExtensions(NamedTuple):
    activations: list[Activation]
    optimizers: list[type[Optimizer]]

    def register_all(self) -> None:
        for activation in self.activations:
            register_activation(activation)
        for optimizer in self.optimizers:
            register_optimizer(optimizer)


def find_extensions(document: Document) -> UserExtensions:
    """Return the extensions named in `document`, so that unused extensions are never pickled."""
    activations = [each for each in ACTIVATIONS.values() if each not in BUILT_IN_ACTIVATIONS]
    optimizers = [each for each in OPTIMIZERS.values() if not is_built_in(each)]
    text = repr(document) if activations or optimizers else ""
    return UserExtensions(
        [each for each in activations if each.name in text],
        [each for each in optimizers if each.name in text],
    )
