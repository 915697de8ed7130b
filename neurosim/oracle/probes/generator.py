"""Generates a probe's weights and samples from its design."""

from collections import deque
from dataclasses import dataclass
from itertools import cycle, pairwise

import numpy as np

from neurosim.core.builders import name_layers
from neurosim.core.network import Network
from neurosim.core.neuron import BIAS
from neurosim.core.rule import Rule
from neurosim.core.scheduler import Sample
from neurosim.oracle.options import THRESHOLD_ACTIVATIONS
from neurosim.oracle.probes.designs import ProbeDesign
from neurosim.oracle.probes.probe import EdgeKey
from neurosim.variants import create_scheduler

BETAS = (1.6, 0.7, 1.2)
SATURATED_NETS = {"logistic": 5.4, "tanh": 2.9}  # beyond any clipping; exp(2·net) fits in float16
SMALL_INPUT_SCALES = (1, 1e-6, 1e-2, 1e-8, 1e-4)
MAX_ATTEMPTS = 30
MIN_STEP, MAX_STEP = 0.06, 2.5  # each layer's largest step should be in this range
LARGE_STEP = 5.0
MAX_RATE = 300.0  # keeps the steps of the other layers within the range of float16


@dataclass
class ProbeGenerator:
    """Generates one probe. Saved logs depend on the order in which it uses `random`."""

    design: ProbeDesign
    hidden: str
    output: str
    rule: Rule
    bias: str
    random: np.random.RandomState

    def __post_init__(self) -> None:
        self.layer_names = name_layers(self.design.sizes)
        self.labels = [self.hidden] * (len(self.layer_names) - 2) + [self.output]
        self.activations = [label.partition(":")[0] for label in self.labels]
        self.is_threshold = self.output in THRESHOLD_ACTIVATIONS
        self.inactive_output = -1.0 if self.output == "sign" else 0.0

    def generate_case(self) -> tuple[Network, list[list[Sample]]]:
        """Return the first random case with steps in MIN_STEP..MAX_STEP, else the top-scoring."""
        candidates = []
        sizes = self.design.sizes
        for _ in range(MAX_ATTEMPTS if max(sizes) < 10 and len(sizes) < 10 else 2):
            batches = [
                [self.generate_sample() for _ in range(size)] for size in self.design.batch_sizes
            ]
            network = self.build_network(batches[0][0])
            steps = self.measure_steps(network, batches, includes_biases=True)
            score = min(steps) if max(steps) < MAX_STEP or self.is_threshold else -max(steps)
            candidates.append((score, network, batches))
            if score > MIN_STEP:
                break
        _, network, batches = max(candidates, key=lambda candidate: candidate[0])
        if shift := self.design.output_bias_shift:
            for v in self.layer_names[-1]:
                edge = network.get_edge(BIAS, v)
                edge["weight"] = round(edge["weight"] + shift, 4)
        return network, batches

    def measure_steps(
        self, network: Network, batches: list[list[Sample]], includes_biases: bool
    ) -> list[float]:
        """Return the largest |ΔW| of each layer after the first, in training on `batches`."""
        scheduler = create_scheduler(network.copy(), self.rule)
        steps = [0.0] * len(scheduler.computing_layers)
        for batch in batches:
            deque(scheduler.run_update(batch), maxlen=0)
            for k, layer in enumerate(scheduler.computing_layers):
                for edge in (edge for v in layer for edge in scheduler.index.incoming[v]):
                    if includes_biases or edge.u.name != BIAS:
                        steps[k] = max(steps[k], abs(edge.parameter.previous))
        return steps

    def calibrate_rate(self, network: Network, batches: list[list[Sample]]) -> float:
        """Return the rate at which a non-bias weight in each layer changes by LARGE_STEP."""
        step = min(self.measure_steps(network, batches, includes_biases=False))
        rate = self.rule.rate * LARGE_STEP / step if step else MAX_RATE
        return round(min(float(rate), MAX_RATE), 1)

    def generate_numbers(self, count: int, scale: float = 1.0) -> list[float]:
        """Return `count` rounded random values of magnitude 0.25 to 1, times `scale`."""
        signs = self.random.choice([-1, 1], count)
        if self.is_threshold:
            return list(map(float, signs * self.random.randint(1, 5, count) / 4))
        digits = 2 if scale == 1 else 4
        return [
            round(float(x), digits) for x in signs * self.random.uniform(0.25, 1, count) * scale
        ]

    def generate_sample(self) -> Sample:
        inputs = self.generate_numbers(self.design.sizes[0])
        if self.design.special_case == "negative":
            inputs = [abs(x) for x in inputs]
        if self.design.special_case == "labels":
            inputs[self.random.randint(len(inputs))] = float(len(inputs) == 1)
        if self.design.special_case == "small-inputs":
            pairs = zip(inputs, cycle(SMALL_INPUT_SCALES))
            inputs = [float(f"{x * scale:.2g}") for x, scale in pairs]
        return Sample(inputs, self.generate_targets(self.design.sizes[-1]))

    def generate_targets(self, count: int) -> list[float]:
        values = self.generate_numbers(count)
        if self.output == "softmax":
            return list(map(float, self.random.permutation(count) == 0))
        if self.is_threshold:
            return [1.0 if x > 0 else self.inactive_output for x in values]
        if self.output in ("tanh", "linear"):
            return values
        has_labels = self.design.special_case == "labels" or self.design.name == "small-weights"
        if has_labels or self.rule.loss.name == "cross-entropy":
            return [float(x > 0) for x in values]
        return [round(0.5 + x / 2, 2) for x in values]

    def build_network(self, first_sample: Sample) -> Network:
        weights = self.generate_weights()
        self.apply_special_case(weights, first_sample)
        if self.bias == "shared":
            for layer in self.layer_names[1:]:
                weights |= {(BIAS, v): weights[BIAS, layer[0]] for v in layer}
        edges = [(u, v, w) for (u, v), w in weights.items()]
        betas = [
            BETAS[k % 3] if self.design.has_beta else 1.0 for k in range(len(self.activations))
        ]
        network = Network.layered(self.layer_names, self.labels, weights=edges, beta=betas)
        if self.design.special_case == "graph":
            network.freeze(self.layer_names[0][0], self.layer_names[1][-1])
        return network

    def generate_weights(self) -> dict[EdgeKey, float]:
        weights: dict[EdgeKey, float] = {}
        for k, (source_names, layer) in enumerate(pairwise(self.layer_names), 1):
            if self.design.special_case == "graph":  # all earlier layers, minus one neuron
                source_names = [u for earlier in self.layer_names[:k] for u in earlier]
                source_names = source_names[1:] if k > 1 else source_names
            sources = source_names if self.bias == "none" else [*source_names, BIAS]
            scale = 1.0 if len(source_names) < 8 else 2 / len(source_names) ** 0.5
            for v in layer:
                slots = [(u, v) for u in sources]
                weights |= zip(slots, self.generate_numbers(len(slots), scale), strict=True)
        return weights

    def apply_special_case(self, weights: dict[EdgeKey, float], first_sample: Sample) -> None:
        """Modify `weights` and `first_sample` to produce the design's special case."""
        special_case, layer = self.design.special_case, set(self.layer_names[1])
        if special_case == "negative" and self.activations[0] != "relu":
            weights |= {(u, v): -abs(w) for (u, v), w in weights.items() if v in layer}
        if special_case == "small-weights":
            scaled_slots = [(u, v) for u, v in weights if v in layer or u == BIAS]
            weights |= {slot: round(weights[slot] / 10, 5) for slot in scaled_slots}
        if special_case == "zero":
            rectifier = "relu" if "relu" in self.activations else "leaky-relu"
            zeroed_neuron = self.layer_names[1 + self.activations.index(rectifier)][0]
            weights |= {(u, v): 0.0 for u, v in weights if v == zeroed_neuron}
        if special_case == "saturated" and self.activations[0] in SATURATED_NETS:
            self.set_first_net(weights, first_sample, SATURATED_NETS[self.activations[0]])
        if special_case in ("tie-on", "tie-off"):
            assert isinstance(first_sample.targets, list)
            first_sample.targets[0] = 1.0 if special_case == "tie-on" else self.inactive_output
            weights |= dict.fromkeys(weights, 0.0)  # a tie in any layout, with or without biases

    def set_first_net(
        self, weights: dict[EdgeKey, float], first_sample: Sample, net: float
    ) -> None:
        """Adjust the first weight so that its neuron's net input on `first_sample` is `net`."""
        assert isinstance(first_sample.inputs, list)
        first_sample.inputs[0] = 1.0
        v = self.layer_names[1][0]
        outputs = dict(zip(self.layer_names[0], first_sample.inputs, strict=True))
        current_net = sum(
            w * outputs.get(u, 1.0) for (u, target), w in weights.items() if target == v
        )
        slot = self.layer_names[0][0], v
        weights[slot] = round(weights[slot] + net - current_net, 2)
