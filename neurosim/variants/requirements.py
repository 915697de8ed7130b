"""The features that a computation needs for a variant to affect it."""

from typing import Literal

from neurosim.core.activations import LOGISTIC
from neurosim.core.activations.modern import LEAKY_RELU
from neurosim.core.network import Network
from neurosim.core.optimizers import OPTIMIZERS, Optimizer
from neurosim.core.rule import Rule

Requirement = Literal[
    "anything", "hidden", "bias", "outputs", "samples", "batch", "momentum", "decay", "beta",
    "slope", "not-logistic", "rectifier", "leaky-relu", "softmax", "threshold", "graph",
    "optimizer", "adam", "rmsprop", "rprop", "dropout",
]  # fmt: skip


def evaluate_requirements(network: Network, rule: Rule) -> dict[str, bool]:
    """Return whether each requirement is met. The caller evaluates any omitted requirement."""
    neurons, bias_edges = network.computing_neurons, network.graph.succ[network.bias].values()
    activations = {u.activation for u in neurons}
    return evaluate_optimizer_requirements(rule.optimizer) | {
        "anything": True,
        "momentum": bool(rule.momentum),
        "decay": bool(rule.decay),
        "dropout": any(rule.dropout),
        "batch": not rule.is_online,
        "bias": any(not edge.get("frozen") for edge in bias_edges),
        "beta": any(u.beta != 1 for u in neurons),
        "not-logistic": any(
            not x.is_threshold and x.function != LOGISTIC.function for x in activations
        ),
        "rectifier": any(x.is_rectifier for x in activations),
        "leaky-relu": any(x.name == LEAKY_RELU.name for x in activations),
        "softmax": any(x.is_softmax for x in activations),
        "threshold": any(x.is_threshold for x in activations),
    }


def evaluate_optimizer_requirements(optimizer: Optimizer) -> dict[str, bool]:
    """Return whether `optimizer` is an instance of each named optimizer, and sums gradients."""
    is_instance = {name: isinstance(optimizer, cls) for name, cls in OPTIMIZERS.items()}
    return is_instance | {"optimizer": optimizer.sums_gradient}
