"""Builds the small network of a reference from arrays, and runs it on the scheduler."""

from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurosim.core.activations import LINEAR, Activation
from neurosim.core.aggregations import SUM, Aggregation
from neurosim.core.builders import WeightedEdge
from neurosim.core.equations import Equations
from neurosim.core.losses import LOSSES
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.core.rule import Rule
from neurosim.core.scheduler import Sample, Scheduler
from neurosim.oracle.bounds import BoundedArithmetic
from neurosim.oracle.inference.trees import Array
from neurosim.variants import create_scheduler

type Names = NDArray[np.object_]  # of neurons or of parameters
type Variants = frozenset[str]  # keys of the catalogue


def propagate_samples(
    scheduler: Scheduler, inputs: Array, targets: Array, mask_value: int = 1
) -> Iterator[Equations]:
    """Yield the equations after the forward and the backward pass of each row of `inputs`."""
    mask = [mask_value] * len(scheduler.equations.dropout)
    for x, y in zip(inputs, targets, strict=True):
        deque(scheduler.forward(Sample(x.ravel().tolist(), y.ravel().tolist(), masks=mask)), 0)
        if not scheduler.network.is_threshold:
            deque(scheduler.backward(), 0)
        yield scheduler.equations


class ReferenceBuilder:
    """Builds and runs the network of one reference, under `variants`.

    Layers and parameters are arrays of names, so that broadcasting lists the edges.
    """

    def __init__(self, arithmetic: BoundedArithmetic, variants: Variants) -> None:
        self.arithmetic, self.variants = arithmetic, variants
        self.layers: list[list[Neuron]] = []
        self.edges: list[WeightedEdge] = []
        self.weights: dict[str, float] = {}
        self.parameter_arrays: dict[str, Names] = {}  # by the name of the result
        self._names = map("n{}".format, count())

    def add_layer(
        self,
        shape: tuple[int, ...],
        activation: Activation = LINEAR,
        aggregation: Aggregation = SUM,
    ) -> Names:
        names = self._create_names(shape)
        self.layers.append([Neuron(u, activation, aggregation=aggregation) for u in names.flat])
        return names

    def add_elementwise_layer(self, sources: Names, activation: Activation = LINEAR) -> Names:
        targets = self.add_layer(sources.shape, activation)
        self.connect_neurons(sources, targets)
        return targets

    def add_parameters(self, result: str, values: Array) -> Names:
        """Return a new parameter name for each of `values`. `result` names their gradient array."""
        names = self.parameter_arrays[result] = self._create_names(values.shape)
        self.weights |= zip(names.flat, values.ravel().tolist(), strict=True)
        return names

    def connect_neurons(self, sources: ArrayLike, targets: Names, weights: Any = 1) -> None:
        """Add an edge for each element of the broadcast arguments whose source is not 0."""
        arrays = [np.asarray(each, object) for each in (sources, targets, weights)]
        self.edges += [(u, v, weight) for u, v, weight in np.broadcast(*arrays) if u]

    def create_scheduler(self, rule: Rule, network: Network | None = None) -> Scheduler:
        """Return a scheduler for `network` or the added layers. Non-integer weights get bounds."""
        if network is None:
            network = Network(self.layers, self.edges, parameters=self.weights)
        scheduler = create_scheduler(network, rule, self.arithmetic)
        for parameter in scheduler.index.parameters:
            if not isinstance(parameter.weight, int):
                parameter.weight = self.arithmetic.make_number(parameter.weight)
        return scheduler

    def compute_results(
        self,
        inputs: Array,
        output_gradient: Array,
        dropout: tuple[float, ...] = (),
        mask_value: int = 1,
    ) -> dict[str, Any]:
        """Return the output, and the gradients of Σ output_gradient·output."""
        rule = Rule(loss=LOSSES["output"], dropout=dropout, variants=tuple(self.variants))
        scheduler = self.create_scheduler(rule)
        parameters = {name: scheduler.index.get_parameter(name) for name in self.weights}
        totals = dict.fromkeys(parameters, self.arithmetic.zero)
        outputs, gradients = [], []
        for equations in propagate_samples(scheduler, inputs, output_gradient, mask_value):
            outputs.append([u.o for u in scheduler.outputs])
            gradients.append([equations.compute_neuron_gradient(u) for u in scheduler.inputs])
            for name, parameter in parameters.items():
                totals[name] += equations.compute_gradient(parameter)
        reduce_totals = np.frompyfunc(
            lambda name: scheduler.equations.reduce_batch(totals[name], len(inputs)), 1, 1
        )
        return {
            "output": np.reshape(outputs, output_gradient.shape),
            "input_gradient": np.reshape(gradients, inputs.shape),
            **{result: reduce_totals(names) for result, names in self.parameter_arrays.items()},
        }

    def _create_names(self, shape: tuple[int, ...]) -> Names:
        return np.fromiter(self._names, object, int(np.prod(shape))).reshape(shape)
