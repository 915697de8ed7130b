"""Samples weights, inputs and targets with one decimal, and masks, for a template's network."""

from itertools import batched, groupby
from typing import NamedTuple

import numpy as np

from neurosim.core.activations import SOFTMAX
from neurosim.core.aggregations import SUM
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.core.parameters import EdgeIndex
from neurosim.core.scheduler import Sample
from neurosim.training.run import Run

WEIGHTS = [tenths / 10 for tenths in range(-9, 10) if tenths]
INPUTS = [-2, -1.5, -1, -0.5, 0.5, 1, 1.5, 2]
UNBOUNDED_TARGETS = [-1, -0.5, 0.5, 1, 1.5, 2]


class ExerciseVersion(NamedTuple):
    network: Network  # unrolled under `bptt`, where each sample is a window
    batches: list[tuple[Sample, ...]]

    @property
    def samples(self) -> list[Sample]:
        return [sample for batch in self.batches for sample in batch]


class VersionSampler:
    def __init__(self, run: Run, update_count: int, seed: int) -> None:
        self.run, self.update_count = run, update_count
        self.random = np.random.RandomState(seed)
        # In pooling and in a computation graph, the frozen weights are part of the structure.
        self._keeps_frozen_weights = run.rule.is_gradient_only or any(
            u.aggregation != SUM for u in run.network.computing_neurons
        )
        self._has_unit_targets = not run.rule.loss.has_targets and np.all(run.samples.targets == 1)
        max_sequence_length = np.diff(run.samples.bounds).max()
        self._is_truncated = (
            run.settings.bptt and max_sequence_length > run.scheduled_network.step_count
        )

    def sample_version(self) -> ExerciseVersion:
        network, batch_size = self.run.scheduled_network.copy(), self.run.sampler.batch_size
        index = EdgeIndex(network.recurrent)
        parameters = index.trainable_parameters if self._keeps_frozen_weights else index.parameters
        weights = self._sample_values(WEIGHTS, len(parameters))
        for parameter, weight in zip(parameters, weights, strict=True):
            parameter.weight = weight
        samples = [
            Sample(
                self._sample_values(INPUTS, len(network.inputs)),
                [y for outputs in network.output_groups for y in self._sample_targets(outputs)],
                row,
                starts_sequence=not (row and self._is_truncated),
                masks=self._sample_masks(network),
            )
            for row in range(batch_size * self.update_count)
        ]
        return ExerciseVersion(network, list(batched(samples, batch_size, strict=True)))

    def _sample_values(self, choices: list[float], count: int) -> list[float]:
        return [choices[index] for index in self.random.randint(len(choices), size=count)]

    def _sample_targets(self, outputs: list[Neuron]) -> list[float]:
        if self._has_unit_targets:
            return [1] * len(outputs)
        if outputs[0].activation == SOFTMAX:
            class_index = self.random.randint(len(outputs))
            return [int(index == class_index) for index in range(len(outputs))]
        targets = []
        for activation, group in groupby(u.activation for u in outputs):
            choices = [y for y in UNBOUNDED_TARGETS if y > activation.low]
            if activation.high == 1:
                choices = [int(activation.low), 1]
            targets += self._sample_values(choices, len(list(group)))
        return targets

    def _sample_masks(self, network: Network) -> list[int]:
        """Return masks that drop round(p·n) of a layer's n neurons, clamped to [1, n − 1]."""
        masks = []
        for layer, probability in zip(network.layers[1:], self.run.rule.dropout, strict=False):
            if probability:
                dropped_count = min(max(1, round(probability * len(layer))), len(layer) - 1)
                masks += [int(k >= dropped_count) for k in self.random.permutation(len(layer))]
        return masks
