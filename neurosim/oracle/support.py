"""The features that protocol version 1 supports, and the scenario keys that it does not."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from neurosim.core.activations import Activation, get_activation
from neurosim.core.aggregations import SUM
from neurosim.variants import CATALOGUE

if TYPE_CHECKING:
    from neurosim.scenario.scenario import Scenario

# An activation's index is its code in the text format.
PROTOCOL_ACTIVATIONS = (
    "logistic", "tanh", "linear", "relu", "softmax", "sign", "step",
    "leaky-relu", "elu", "gelu", "gelu-tanh", "silu", "softplus",
)  # fmt: skip
PROTOCOL_OPTIMIZERS = ("sgd", "adam", "adamw", "rmsprop", "adagrad", "rprop")
PROTOCOL_LOSSES = ("half-sse", "sse", "sse-half-step", "mse", "cross-entropy")
UNSUPPORTED_VARIANTS = {id for id, each in CATALOGUE.items() if each.requirement == "dropout"}


def format_short_label(activation: Activation) -> str:
    """Return the label of `activation`, without its parameter if that is the default."""
    return activation.name if activation == get_activation(activation.name) else activation.label


def find_unsupported_keys(scenario: Scenario) -> Iterator[tuple[str, str]]:
    """Yield each key that a probe cannot express, and the feature that it selects."""
    network, settings = scenario.network, scenario.settings
    layers = network.layers[1:]
    if network.layer_specs[1:] and network.layer_specs[1]:
        yield "network.layers", "convolution or pooling"
    else:
        if any(network.list_shared_parameters()):
            yield "network.parameters", "shared parameters"
        if any(u.aggregation != SUM for u in network.computing_neurons):
            yield "network.neurons", "product or max neurons"
    if any(len({(u.activation, u.beta) for u in layer}) > 1 for layer in layers):
        yield "network.neurons", "different activations or β within a layer"
    else:
        for name in sorted({u.activation.name for u, *_ in layers} - {*PROTOCOL_ACTIVATIONS}):
            yield "network.activation", f"the activation {name}"
    if network.context:
        yield "network.context", "context units"
    if settings.bptt:
        yield "training.bptt", "backpropagation through time"
    if (name := settings.get_optimizer().name) not in PROTOCOL_OPTIMIZERS:
        yield f"training.{settings.optimizer_key}", f"the optimizer {name}"
    if settings.loss and settings.loss not in PROTOCOL_LOSSES:
        yield "training.loss", f"the loss {settings.loss}"
    if settings.list_dropout(network):
        yield "training.dropout", "dropout"
    for variant_id in sorted(UNSUPPORTED_VARIANTS.intersection(settings.variants)):
        yield "training.variants", f"the variant {variant_id}"
