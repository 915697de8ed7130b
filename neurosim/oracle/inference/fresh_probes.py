"""Generates new random probes with the activations and the features of a template probe."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from neurosim.core.builders import name_layers
from neurosim.core.network import Network
from neurosim.core.neuron import BIAS
from neurosim.core.scheduler import Sample
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.probe import EdgeKey, Probe

UPDATE_COUNT = 4
LAYER_SIZES = (3, 4, 5, 6, 7)
BATCH_SIZES = (3, 4, 5, 7)


class FreshProbeGenerator:
    def __init__(self, options: CheckOptions) -> None:
        self.options, self.random = options, np.random.default_rng(options.seed)

    def generate_probe(self, template: Probe, is_square: bool = False) -> Probe:
        """Return a random probe based on `template`. Its layer sizes differ unless `is_square`."""
        if self.options.scenario:
            return self.perturb_probe(template)
        sizes = template.sizes
        if not self.options.layers:
            has_repeated_sizes = len(sizes) > len(LAYER_SIZES)
            sizes = self.random.choice(LAYER_SIZES, len(sizes), has_repeated_sizes).tolist()
            sizes = sizes[:1] * len(sizes) if is_square else sizes
        names = name_layers(sizes)
        weights = {
            (u, v): self.generate_number(1.8 / len(sources) ** 0.5)
            for sources, layer in pairwise(names)
            for v in layer
            for u in sources + [BIAS] * ("bias" in template.features)
        }
        batch_size = 1
        if "batch" in template.features:
            batch_sizes = [size for size in BATCH_SIZES if size not in sizes] or BATCH_SIZES
            batch_size = int(self.random.choice(batch_sizes))
        batches = [
            [self.generate_sample(template, sizes) for _ in range(batch_size)]
            for _ in range(UPDATE_COUNT)
        ]
        rate = template.rate * 0.6 / batch_size**0.5
        return self._build_probe(replace(template, stress=None), names, weights, batches, rate)

    def perturb_probe(self, template: Probe) -> Probe:
        """Return `template` with perturbed weights and inputs; signs and zeros are preserved."""
        weights = {edge: self.perturb_number(w) for edge, w in template.edges.items()}
        batches = [
            [
                sample._replace(inputs=list(map(self.perturb_number, sample.inputs)))
                for sample in batch
            ]
            for batch in template.batches
        ]
        names = [[u.name for u in layer] for layer in template.network.layers]
        return self._build_probe(template, names, weights, batches, template.rate)

    def generate_number(self, scale: float) -> float:
        magnitude = round(self.random.uniform(0.2, 1) * scale, 3)
        return magnitude if self.random.random() < 0.5 else -magnitude

    def perturb_number(self, number: float) -> float:
        return float(f"{number * self.random.uniform(0.8, 1.1):.3g}")

    def generate_sample(self, template: Probe, sizes: list[int]) -> Sample:
        activation = template.network.outputs[0].activation
        targets = [self.generate_number(1) for _ in range(sizes[-1])]
        if activation.is_softmax:
            targets = np.eye(sizes[-1])[np.argmax(targets)].tolist()
        elif activation.low == 0:
            targets = [
                float(y > 0) if template.loss == "cross-entropy" else abs(y) for y in targets
            ]
        return Sample([self.generate_number(1) for _ in range(sizes[0])], targets)

    def _build_probe(
        self,
        template: Probe,
        names: list[list[str]],
        weights: dict[EdgeKey, float],
        batches: list[list[Sample]],
        rate: float,
    ) -> Probe:
        if self.options.bias == "shared":
            weights |= {(BIAS, v): weights[BIAS, layer[0]] for layer in names[1:] for v in layer}
        network = Network.layered(
            names,
            [layer[0].activation for layer in template.network.layers[1:]],
            weights=[(u, v, w) for (u, v), w in weights.items()],
            beta=template.betas,
        )
        rule = template.rule
        if not self.options.scenario:
            rate, momentum, decay = map(self.perturb_number, (rate, rule.momentum, rule.decay))
            rule = replace(rule, rate=rate, momentum=momentum, decay=decay)
        return replace(template, name="fresh", network=network, rule=rule, batches=batches)
