"""Measurements of a network that suggest a cause. A trial run must confirm each cause."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from neurosim.core.neuron import Neuron
from neurosim.data.samples import Rows, Samples
from neurosim.engines.protocol import OutputField
from neurosim.training.run import Run

MAX_ROWS = 500  # the maximum number of rows propagated per measurement
MAX_DEAD_DERIVATIVE = 0.005
SATURATION_MARGIN = 0.025  # a fraction of the activation's range, at which φ′ ≈ 0.1·max φ′


class AffectedLayer(NamedTuple):
    """The layer in which the largest fraction of neurons has a symptom."""

    fraction: float
    layer: int  # from 1
    size: int

    @property
    def description(self) -> str:
        return (
            f"{round(self.fraction * self.size)} of the {self.size} neurons of layer {self.layer}"
        )


def select_measured_rows(run: Run, samples: Samples) -> Samples:
    """Return at most MAX_ROWS of `samples`: a seeded subset, or a prefix if `run` is recurrent."""
    if run.network.context or len(samples) <= MAX_ROWS:
        return samples.select_rows(slice(MAX_ROWS))
    return samples.select_rows(np.random.RandomState(0).randint(len(samples), size=MAX_ROWS))


def find_dead_layer(run: Run) -> AffectedLayer:
    """Return the layer of `run` with the largest fraction of rectifiers with φ′ ≈ 0 on all rows."""

    def is_dead(u: Neuron, net: float) -> bool:
        phi = u.activation
        is_inactive = phi.high == math.inf and net <= 0
        return is_inactive and abs(phi.phi_prime(u.beta * net)) < MAX_DEAD_DERIVATIVE

    def compute_fraction(layer: list[Neuron], nets: Rows) -> float:
        return sum(map(is_dead, layer, nets.max(axis=0).tolist(), strict=True)) / len(layer)

    return _find_worst_layer(run, "net", compute_fraction)


def find_saturated_layer(run: Run) -> AffectedLayer:
    """Return the layer of `run` with the largest fraction of outputs near an activation bound."""

    def compute_fraction(layer: list[Neuron], outputs: Rows) -> float:
        phi = layer[0].activation
        if phi.is_softmax or math.isinf(span := phi.high - phi.low):
            return 0
        distances = np.minimum(outputs - phi.low, phi.high - outputs)
        return float(np.mean(distances < SATURATION_MARGIN * span))

    return _find_worst_layer(run, "o", compute_fraction)


def find_symmetric_layer(run: Run) -> AffectedLayer:
    """Return the hidden layer of `run` with the largest fraction of neurons with duplicate nets."""

    def compute_fraction(layer: list[Neuron], nets: Rows) -> float:
        counts = np.unique(nets, axis=1, return_counts=True)[1]
        return float(counts[counts > 1].sum() / len(layer) * (layer is not run.network.outputs))

    return _find_worst_layer(run, "net", compute_fraction)


def _find_worst_layer(
    run: Run, field: OutputField, compute_fraction: Callable[[list[Neuron], Rows], float]
) -> AffectedLayer:
    samples, layers = select_measured_rows(run, run.samples), []
    with run.hold_engine_state(), np.errstate(all="ignore"):
        for index, layer in enumerate(run.network.layers[1:], 1):
            values = run.evaluate_samples(samples, field, index).values
            layers.append(AffectedLayer(compute_fraction(layer, values), index, len(layer)))
    return max(layers, key=lambda each: each.fraction)
