"""The norm of each layer's gradient."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from neurosim.core.arithmetic import FLOAT64, Number
from neurosim.core.network import Network
from neurosim.core.rule import Rule
from neurosim.core.state import State
from neurosim.data.samples import Samples
from neurosim.engines.protocol import DivergenceError, TrainingChunk
from neurosim.engines.selection import create_engine
from neurosim.errors import InputError
from neurosim.training.run import Run


def compute_gradient_norms(run: Run, samples: Samples | None = None) -> list[float]:
    """Return ‖∂E/∂W‖ of the trainable weights into each layer after the first.

    E is summed over `samples`, by default the training set, without dropout, noise, decay or
    variants. A parameter shared by layers counts in the earliest layer. Overflow gives NaN.
    """
    network, samples = run.network, run.convert_samples(samples or run.samples)
    if any(u.activation.is_threshold for u in network.computing_neurons):
        raise InputError("gradient: threshold units have no derivative")
    if samples.targets is None:
        raise InputError("gradient: the samples have no targets")
    layer_indices = {
        id(edge): index
        for index, layer in reversed(list(enumerate(network.layers[1:])))
        for v in layer
        for edge in network.graph.pred[v].values()
        if not edge.get("frozen")
    }
    if (sums := _sum_weight_changes(run, samples)) is None:
        return [math.nan] * (len(network.layers) - 1)
    gradients: list[list[float]] = [[] for _ in network.layers[1:]]
    for attributes, total in zip(run.engine.get_parameter_attributes(), sums, strict=True):
        if id(attributes) in layer_indices:
            gradients[layer_indices[id(attributes)]].append(total)
    return [run.rule.loss.gradient_scale * math.hypot(*layer) for layer in gradients]


def build_gradient_measures(network: Network) -> dict[str, Callable[[Run], float]]:
    """Return the measures gradient.1, gradient.2, …: the norm of each layer."""

    def read_norm(index: int, run: Run) -> float:
        return compute_gradient_norms(run)[index]

    return {f"gradient.{k + 1}": partial(read_norm, k) for k in range(len(network.layers) - 1)}


def _sum_weight_changes(run: Run, samples: Samples) -> Sequence[Number] | None:
    """Return each parameter's ΔW for one full batch at the rate 1, on a copy of the network."""
    weights = run.get_state().parameters["weight"]
    rule = Rule(rate=1.0, loss=run.rule.loss, is_online=False)
    engine, _ = create_engine("auto", run.scheduled_network.copy(), rule, FLOAT64)
    engine.set_state(State({"weight": weights}, {}))
    samples = replace(samples, masks=None)
    if sum_batch := getattr(engine, "sum_batch", None):  # the fast engine's training discards sums
        state = sum_batch(samples)
        return state.parameters["sum"] if state else None
    try:
        engine.train_chunk(TrainingChunk(samples, np.arange(len(samples))[None], len(samples)))
    except DivergenceError:
        return None
    return engine.get_state().parameters["sum"]
