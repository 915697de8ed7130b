"""Compatibility checks of a network, its samples and the settings. Each yields messages."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from neurosim.core.network import Network
from neurosim.core.unrolling import find_unrolling_errors
from neurosim.data.samples import Rows, Samples, split_into_blocks
from neurosim.formatting import format_count
from neurosim.training.settings import Settings


def find_settings_errors(
    network: Network, settings: Settings, has_validation: bool
) -> Iterator[str]:
    activations = {u.activation for u in network.computing_neurons}
    hidden_count = len(network.recurrent.layers) - 2
    if isinstance(settings.dropout, list) and len(settings.dropout) != hidden_count:
        yield (
            f"training.dropout: has {len(settings.dropout)} entries, but network.layers has"
            f" {format_count(hidden_count, 'hidden layer')}; give one probability, or one for each"
        )
        return
    if settings.dropout and not hidden_count:
        yield "training.dropout: requires a hidden layer, but network.layers has none; remove it"
    if settings.bptt:
        yield from find_unrolling_errors(network.recurrent)
    rule = settings.build_rule(network)
    if rule.is_perceptron and (settings.bptt or rule.dropout):
        yield 'training.rule: the perceptron does not support bptt or dropout; use "backprop"'
    if not settings.has_targets and (settings.stop_error or settings.stop_within is not None):
        yield (
            f'training.loss: "{settings.loss}" has no targets for stop_error or stop_within;'
            " remove them"
        )
    if rule.is_perceptron:
        yield from _find_perceptron_errors(network)
    elif settings.max_epochs and any(each.is_threshold for each in activations):
        yield (
            "training.rule: backpropagation cannot pass through threshold units (sign, step),"
            ' which have no derivative; set rule = "perceptron", or use logistic or tanh'
        )
    for message in rule.loss.find_errors({u.activation for u in network.outputs}):
        yield f"training.loss: {message}"
    if settings.optimizer and settings.delta_bar_delta:
        yield "training.optimizer: training.delta_bar_delta also sets the optimizer; remove one key"
    if rule.momentum and rule.optimizer.sums_gradient:
        yield (
            f"training.momentum: does not apply to training.optimizer = {rule.optimizer.name!r};"
            " remove one of the keys"
        )
    if settings.patience and not has_validation:
        yield "training.patience: requires validation samples; add them, or remove the key"
    if settings.arithmetic == "exact":
        for name in sorted({each.name for each in activations if not each.is_rational}):
            yield (
                f"training.arithmetic: the activation {name} is not rational, so it has no exact"
                ' values as fractions; use "float64"'
            )


def _find_perceptron_errors(network: Network) -> Iterator[str]:
    if not all(u.activation.is_threshold for u in network.outputs):
        yield 'training.rule: the perceptron requires sign or step outputs; or use "backprop"'
    hidden_neurons = (u for layer in network.layers[1:-1] for u in layer)
    if any(
        not edge.get("frozen") for u in hidden_neurons for edge in network.graph.pred[u].values()
    ):
        yield (
            "training.rule: the perceptron rule cannot train hidden neurons; remove the hidden"
            " layers, or freeze the edges into them"
        )


def find_target_errors(
    network: Network, samples: Samples, key: str = "data.targets", checks_range: bool = True
) -> Iterator[str]:
    targets = samples.targets
    if targets is None:
        return
    if len(targets) != len(samples):
        yield f"{key}: has {len(targets)} rows for {len(samples)} rows of inputs; give one for each"
    offset = 0
    for block in split_into_blocks(targets) if checks_range else ():
        for row, message in _find_targets_out_of_range(network, block):
            yield f"{key}: row {offset + row + 1} {message}"
            return
        offset += len(block)


def find_mask_errors(network: Network, samples: Samples, settings: Settings) -> Iterator[str]:
    masks = samples.masks
    if masks is None:
        return
    width = len(settings.build_rule(network).get_dropout_by_neuron(network))
    if not width:
        yield "data.masks: requires the probability training.dropout; set it, or remove the masks"
    elif masks.shape != (len(samples), width):
        yield (
            f"data.masks: expected {format_count(len(samples), 'row')} of {width} values, 0 or 1"
            f" for each hidden neuron under dropout; got the shape {list(masks.shape)}"
        )


def fill_default_targets(network: Network, samples: Samples, settings: Settings) -> Samples:
    """Return `samples`, with targets of 1 if they are missing and the loss requires none."""
    if settings.has_targets or samples.targets is not None:
        return samples
    return replace(samples, targets=np.ones((len(samples), len(network.outputs))))


def _find_targets_out_of_range(network: Network, targets: Rows) -> Iterator[tuple[int, str]]:
    """Yield the index of a row with a target that its output cannot produce, and a message."""
    for u, column, minimum, maximum in zip(
        network.outputs, targets.T, targets.min(axis=0), targets.max(axis=0), strict=True
    ):
        phi = u.activation
        if phi.is_threshold:
            is_invalid = (column != phi.low) & (column != phi.high)
            valid_range = f"only {phi.low:g} or {phi.high:g}"
        elif minimum < phi.low or maximum > phi.high:
            is_invalid = (column < phi.low) | (column > phi.high)
            valid_range = f"values from {phi.low:g} to {phi.high:g}"
        else:
            continue
        if is_invalid.any():
            row = int(is_invalid.argmax())
            message = f"has the target {column[row]:g} for {u}, but {phi.name} gives {valid_range}"
            yield row, f"{message}; rescale the targets, or change the output activation"
    if network.outputs[0].activation.is_softmax:
        sums = targets.sum(axis=1, dtype=float)
        if (is_invalid := np.abs(sums - 1) > 1e-6).any():
            row = int(is_invalid.argmax())
            yield row, f"sums to {sums[row]:g}; softmax targets must sum to 1"
