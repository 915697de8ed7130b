"""Converts a reply to arrays: the inputs of each update, and the observed weights."""

from dataclasses import replace
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from neurosim.core.activations import Activation
from neurosim.oracle.catalogue import locate_weights
from neurosim.oracle.diagnosis.replay import ParsedReply
from neurosim.oracle.inference.tracing import (
    TRACED_MOMENTUM,
    Trees,
    get_optimizer_symbols,
    trace_equations,
)
from neurosim.oracle.inference.trees import (
    INDEX_NAMES,
    NEURON,
    NEURON_EQUATIONS,
    NEXT,
    SAMPLE,
    SOURCE,
    UPDATE,
    Array,
)
from neurosim.oracle.probes.probe import Probe

type Conventions = frozenset[str]  # keys of the catalogue

MAX_WEIGHT = 200.0  # an update that starts above this magnitude has diverged, and is excluded
ZERO = np.zeros((1,) * 5)


class UndefinedValueError(ValueError):
    """A formula refers to a quantity, layer or axis that is undefined in the evaluated layer."""


class BoundedArray(NamedTuple):
    value: Array
    radius: Array | float = 0.0


class ReplyRecording:
    """The initial updates of a reply that are finite and have the first update's batch size.

    Attributes:
        features: The union over all probes. The equations include their terms, even if 0.
        weight_layers: A `LayerData` for each layer of neurons, starting with the inputs.
        layers: The weights and then the biases of each layer, starting with the output layer.
    """

    def __init__(
        self, reply: ParsedReply, layouts: frozenset[str], features: frozenset[str]
    ) -> None:
        self.features = features
        self.probe = probe = reply.probe
        self.sizes, self.batch_size = probe.sizes, len(probe.batches[0])
        rows = np.array([probe.initial_weights, *reply.weights])
        self.update_count = _count_usable_updates(probe, rows)
        rows = rows[: self.update_count + 1]
        radii = np.vectorize(reply.output_precision.get_error_bound, otypes=[float])(rows)
        radii[0] = 0
        inputs, targets = self._stack_samples()
        self.weight_layers = [LayerData(self, 0, {"o": inputs, "net": inputs})]
        self.layers: list[LayerData] = []
        positions = dict(zip(probe.edges, locate_weights(probe, layouts), strict=True))
        for number, slots in enumerate(probe.matrix_slots, 1):
            locations = np.array([[positions.get(slot, (0, 0)) for slot in row] for row in slots])
            indices, signs = locations[None, None, ..., 0], locations[..., 1]
            data = _split_parameters(rows[:, indices] * signs, radii[:, indices])
            if number == len(self.sizes) - 1:
                data["y"] = targets
            self._add_layer(number, data)

    def _stack_samples(self) -> list[BoundedArray]:
        """Return the inputs and the targets of all updates."""
        batches = self.probe.batches[: self.update_count]
        samples = [[*sample.inputs, *sample.targets] for batch in batches for sample in batch]
        shape = self.update_count, self.batch_size, 1, self.sizes[0] + self.sizes[-1], 1
        return list(map(BoundedArray, np.split(np.reshape(samples, shape), self.sizes[:1], NEURON)))

    def _add_layer(self, number: int, data: dict[str, BoundedArray]) -> None:
        self.weight_layers.append(LayerData(self, number, data))
        if "bias" in self.probe.features:
            bias_data = data | {"W": data["b"], "observed W": data["observed b"]}
            self.layers.insert(0, LayerData(self, number, bias_data, is_bias=True))
        self.layers.insert(0, self.weight_layers[number])


class LayerData:
    """The weights or the biases of one layer of a recording.

    Attributes:
        number: The index of the layer, with 0 for the inputs.
        depth: The index counted backwards, with 0 for the output layer.
        constants: The hyperparameters and the layer sizes, by symbol.
        data: Each quantity that no equation computes, by symbol. With `is_bias`, W is the bias.
        get_trees: Returns the correct equations under a set of conventions.
    """

    def __init__(
        self,
        recording: ReplyRecording,
        number: int,
        data: dict[str, BoundedArray],
        is_bias: bool = False,
    ) -> None:
        self.recording, self.number, self.is_bias = recording, number, is_bias
        self.depth = len(recording.sizes) - 1 - number
        self.get_trees = cache(self._trace_equations)
        self.constants = _collect_constants(recording, number) if number else {}
        self.data = data | {name: BoundedArray(to_array(x)) for name, x in self.constants.items()}
        self._sizes = {UPDATE: recording.update_count, SAMPLE: recording.batch_size}
        for axis in (NEXT, NEURON, SOURCE):
            if 0 <= (index := number + NEURON - axis) < len(recording.sizes):
                self._sizes[axis] = recording.sizes[index]
        for axis, size in self._sizes.items():
            indices = np.arange(1.0, size + 1).reshape(size, 1, 1, 1, 1).swapaxes(0, axis)
            self.data[INDEX_NAMES[axis]] = BoundedArray(indices)

    @property
    def activation(self) -> Activation:
        if not self.number:
            raise UndefinedValueError("layer 0 is the input layer and has no activation")
        return self.recording.probe.network.layers[self.number][0].activation

    @property
    def group(self) -> str:
        return f"{'hidden' if self.depth else 'output'} {'biases' if self.is_bias else 'weights'}"

    @property
    def observed_parameters(self) -> BoundedArray:
        """The parameters that the program reported after each update."""
        return self.data["observed W"]

    @property
    def has_momentum_or_decay(self) -> bool:
        return bool(self.constants["α"] or self.constants["λ"])

    def get_owner(self, name: str) -> LayerData:
        """Return the `LayerData` that computes `name`; neuron quantities belong to the weights."""
        is_shared = self.is_bias and name in NEURON_EQUATIONS
        return self.recording.weight_layers[self.number] if is_shared else self

    def get_relative_layer(self, offset: int) -> LayerData:
        if not -self.number <= offset <= self.depth:
            raise UndefinedValueError(f"layer index {self.number + offset} is out of range")
        return self.recording.weight_layers[self.number + offset]

    def get_size(self, axis: int) -> int:
        if axis not in self._sizes:
            raise UndefinedValueError(f"layer {self.number} has no axis {axis}")
        return self._sizes[axis]

    def _trace_equations(self, conventions: Conventions) -> Trees:
        rule, features = self.recording.probe.rule, self.recording.features
        rule = replace(
            rule,
            rate=1.0,
            momentum=TRACED_MOMENTUM if "momentum" in features else 0.0,
            decay=float("decay" in features),
            variants=tuple(sorted({*rule.variants, *conventions})),
        )
        weight_trees, bias_trees = trace_equations(
            rule, self.activation, not self.depth, "beta" in features, "bias" in features
        )
        return bias_trees if self.is_bias else weight_trees


def _count_usable_updates(probe: Probe, rows: Array) -> int:
    for index, (old_w, new_w) in enumerate(pairwise(rows)):
        has_same_size = len(probe.batches[index]) == len(probe.batches[0])
        if not (has_same_size and np.abs(old_w).max() < MAX_WEIGHT and np.isfinite(new_w).all()):
            return index
    return len(rows) - 1


def _split_parameters(values: Array, radii: Array) -> dict[str, BoundedArray]:
    """Split a layer's matrices `values` into old and observed W and b (the last column)."""
    data = {}
    for name, columns in (("W", slice(-1)), ("b", slice(-1, None))):
        for prefix, updates in (("", slice(-1)), ("observed ", slice(1, None))):
            index = updates, ..., columns
            data[prefix + name] = BoundedArray(values[index], radii[index])
    old, new = data["W"], data["observed W"]
    return data | {"weight step": BoundedArray(new.value - old.value, new.radius + old.radius)}


def _collect_constants(recording: ReplyRecording, number: int) -> dict[str, float]:
    rule, sizes = recording.probe.rule, recording.sizes
    constants = {"σ": rule.rate, "α": rule.momentum, "λ": rule.decay, "B": recording.batch_size}
    constants |= {"K": sizes[-1], "L": len(sizes) - 1, "n_0": sizes[0]}
    symbols = get_optimizer_symbols(rule)
    constants |= {symbols[key]: value for key, value in rule.optimizer.get_constants().items()}
    constants["β"] = recording.probe.betas[number - 1]
    return constants | dict(zip(("n_in", "n", "n_next"), sizes[number - 1 :], strict=False))


@lru_cache(maxsize=1024)
def to_array(number: float) -> Array:
    return ZERO + number if number else ZERO
