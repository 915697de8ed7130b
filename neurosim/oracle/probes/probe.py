"""A probe: a small network, its settings and a few updates for a program to compute."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from neurosim.core.network import Network
from neurosim.core.neuron import BIAS
from neurosim.core.rule import Rule
from neurosim.core.scheduler import Sample
from neurosim.oracle.support import format_short_label
from neurosim.variants.requirements import evaluate_requirements

Array = NDArray[np.float64]
EdgeKey = tuple[str, str]  # the names of an edge's source and target
StressKind = Literal["large-steps", "large-batch", "wide", "large-logits"]
MAX_VECTOR_SIZE = 16
STRESS_DESCRIPTIONS = {
    "large-steps": "steps above 1",
    "large-batch": f"batches of more than {MAX_VECTOR_SIZE}",
    "wide": f"layers wider than {MAX_VECTOR_SIZE}",
}


@dataclass(frozen=True, eq=False, repr=False)
class Probe:
    """One test case. A function under test reads the attributes from `sizes` to `updates`."""

    name: str
    network: Network
    rule: Rule
    batches: list[list[Sample]]
    is_json: bool = False  # sent as a JSON list of edges instead of full matrices
    stress: StressKind | None = None  # the dimension in which this exceeds the ordinary probes

    @property
    def is_optional(self) -> bool:
        """Whether the probe may exceed the fixed-size arrays of a correct program."""
        return self.stress in ("wide", "large-batch")

    @property
    def sizes(self) -> list[int]:
        return [len(layer) for layer in self.network.layers]

    @property
    def activations(self) -> list[str]:
        return [layer[0].activation.name for layer in self.network.layers[1:]]

    @property
    def activation_labels(self) -> list[str]:
        """`activations`, with each parameter that is not the default."""
        return [format_short_label(layer[0].activation) for layer in self.network.layers[1:]]

    @property
    def betas(self) -> list[float]:
        return [float(layer[0].beta) for layer in self.network.layers[1:]]

    @property
    def rate(self) -> float:
        return self.rule.rate

    @property
    def momentum(self) -> float:
        return self.rule.momentum

    @property
    def decay(self) -> float:
        return self.rule.decay

    @property
    def loss(self) -> str:
        return self.rule.loss.name

    @property
    def weights(self) -> list[Array]:
        """A new matrix [to][from] for each layer after the first."""
        return self.network.to_matrices()[0]

    @property
    def biases(self) -> list[Array]:
        return self.network.to_matrices()[1]

    @property
    def updates(self) -> list[tuple[Array, Array]]:
        """Each update's inputs and targets, with a row for each sample."""
        return [
            (
                np.array([sample.inputs for sample in batch], float),
                np.array([sample.targets for sample in batch], float),
            )
            for batch in self.batches
        ]

    @cached_property
    def edges(self) -> dict[EdgeKey, float]:
        return {
            (u.name, v.name): float(edge["weight"]) for u, v, edge in self.network.iterate_edges()
        }

    @cached_property
    def matrix_slots(self) -> list[list[list[EdgeKey]]]:
        """Layer by layer, a row for each neuron: its incoming edges, then its bias."""
        names = [[u.name for u in layer] for layer in self.network.layers]
        return [
            [[(u, v) for u in [*source_names, BIAS]] for v in layer]
            for source_names, layer in pairwise(names)
        ]

    @cached_property
    def slots(self) -> list[EdgeKey]:
        """The edges in the order of the protocol."""
        if self.is_json:
            return list(self.edges)
        return [slot for matrix in self.matrix_slots for row in matrix for slot in row]

    @cached_property
    def initial_weights(self) -> list[float]:
        """The weights in the order of `slots`, with 0 for an edge that the network lacks."""
        return [self.edges.get(slot, 0.0) for slot in self.slots]

    @cached_property
    def depths(self) -> dict[str, int]:
        """Each neuron's layer index, counted backwards from the output layer (0)."""
        return {u.name: k for k, layer in enumerate(self.network.layers[::-1]) for u in layer}

    @cached_property
    def scratch_network(self) -> Network:
        """A copy of the network that replays may modify."""
        network = self.network.copy()
        # Cache the edge order: sorting the edges would dominate the time of a small replay.
        vars(network)["iterate_edges"] = list(network.iterate_edges()).__iter__
        return network

    @cached_property
    def replay_cost(self) -> int:
        """The edge count times the sample count."""
        return len(self.edges) * sum(map(len, self.batches))

    @cached_property
    def has_skip_edges(self) -> bool:
        slots = {slot for matrix in self.matrix_slots for row in matrix for slot in row}
        return not slots.issuperset(self.edges)

    @property
    def is_fully_connected(self) -> bool:
        """Whether the non-bias edges are exactly all pairs of neurons in adjacent layers."""
        slots = (slot for matrix in self.matrix_slots for row in matrix for slot in row[:-1])
        return not self.has_skip_edges and all(slot in self.edges for slot in slots)

    @cached_property
    def features(self) -> frozenset[str]:
        """The probe's activations, `CheckOptions.features` and satisfied variant requirements."""
        is_present = evaluate_requirements(self.network, self.rule) | {
            "hidden": len(self.sizes) > 2,
            "deep": len(self.sizes) > 3,
            "bias": any(u == BIAS for u, _ in self.edges),  # frozen ones too
            "outputs": self.sizes[-1] > 1,
            "samples": sum(map(len, self.batches)) > 1,
            "batch": any(len(batch) > 1 for batch in self.batches),
            "slope": not self.rule.is_perceptron,
            "perceptron": self.rule.is_perceptron,
            "graph": self.has_skip_edges,
            "wide": max(self.sizes) > MAX_VECTOR_SIZE,
            "large-batch": max(map(len, self.batches)) > MAX_VECTOR_SIZE,
            "large-steps": self.stress == "large-steps",
            "large-logits": self.stress == "large-logits",
        }
        return frozenset([*self.activations, *(name for name in is_present if is_present[name])])

    @cached_property
    def is_exact(self) -> bool:
        """Whether the probe is a perceptron whose values and ties are exact in any format."""
        if not self.rule.is_perceptron or self.momentum or self.decay:
            return False
        inputs = [x for batch in self.batches for sample in batch for x in sample.inputs]
        divisors = [self.sizes[-1], *map(len, self.batches)]
        return all(n in (1, 2, 4) for n in divisors) and all(
            abs(x) <= 16 and float(16 * x).is_integer()
            for x in [*inputs, *self.initial_weights, self.rate]
        )

    def truncate_after(self, update_count: int) -> Probe:
        """Return a copy with only the first `update_count` updates."""
        return replace(self, batches=self.batches[:update_count])

    def is_frozen(self, source: str, target: str) -> bool:
        return bool(self.network.get_edge(source, target).get("frozen"))

    def with_rule(self, **changes: Any) -> Probe:
        return replace(self, rule=replace(self.rule, **changes))

    def __repr__(self) -> str:
        return f"<Probe {self.name}: {self.network.shape}, {len(self.batches)} updates>"
