"""The sensitivity S = (∂F/F)/(∂w/w): the relative change in F per relative change in w."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.core.quantities import Quantity
from neurosim.core.rule import Rule
from neurosim.core.scheduler import Scheduler
from neurosim.data.samples import Indices, Samples
from neurosim.engines.objects import list_samples
from neurosim.errors import InputError, suggest_alternative
from neurosim.training.run import Run
from neurosim.training.weights import list_weights
from neurosim.variants import create_scheduler

MAX_PRODUCTS = 50_000_000  # edges × samples: about half a minute on the object engine


@dataclass(frozen=True)
class SensitivityEntry:
    quantity: str  # a weight, or the output of an input or context unit
    value: float  # NaN for an input, if F is summed over samples
    derivative: float  # ∂F/∂w
    sensitivity: float  # NaN if F is 0

    @property
    def sort_key(self) -> tuple[float, float]:
        return 0 if math.isnan(self.sensitivity) else abs(self.sensitivity), abs(self.derivative)


@dataclass(frozen=True)
class SensitivityAnalysis:
    of: str  # F
    sample: int | None  # from 1; None if F is summed over the training set
    value: float
    weights: list[SensitivityEntry]  # one for each parameter, in the order of the edges
    inputs: list[SensitivityEntry]


def sensitivities(run: Run, of: str | None = None, sample: int = 1) -> SensitivityAnalysis:
    """Return the sensitivity of F to each weight and input of `run`.

    `of` selects F: an output or "E" on row `sample`, or "error" for E summed over all rows.
    Under `bptt` a row is a window, and the derivative is backpropagated through its steps.
    """
    network, samples = run.scheduled_network, run.convert_samples(run.samples)
    if any(u.activation.is_threshold for u in network.computing_neurons):
        raise InputError("sensitivity: threshold units have no derivative; use lesions instead")
    # Variants are omitted, since they would alter the derivative.
    scheduler = create_scheduler(network.copy(), Rule(loss=run.rule.loss))
    has_targets = run.samples.targets is not None
    of = of or ("E" if has_targets else network.outputs[0].name)
    output = _find_output(scheduler.network.outputs, of, has_targets)
    sample_number = None if of == "error" else sample
    edges, inputs = scheduler.index.edges, scheduler.network.layers[0]
    weight_ids = set(map(id, list_weights(scheduler.network.recurrent)))
    parameters = [p for p in scheduler.index.parameters if id(vars(p)) in weight_ids]
    f_value, weight_gradient = 0.0, np.zeros(len(parameters))
    input_gradient, input_products = np.zeros((2, len(inputs)))
    for row in _select_rows(network, samples, sample_number, len(edges)):
        (current_sample,) = list_samples(samples, np.array([row]))
        deque(scheduler.forward(current_sample, is_training=False), maxlen=0)
        if sample_number in (None, row + 1):
            f_value += _backpropagate_objective(scheduler, output)
            weight_gradient += [sum(e.u.o * e.target.delta for e in p.edges) for p in parameters]
            derivatives = np.array([scheduler.equations.compute_backward_sum(u) for u in inputs])
            input_gradient += derivatives
            input_products += derivatives * [u.o for u in inputs]

    def build_entry(
        name: Quantity, value: float, derivative: float, product: float
    ) -> SensitivityEntry:
        return SensitivityEntry(
            str(name), value, derivative, product / f_value if f_value else math.nan
        )

    weight_entries = [
        build_entry(Quantity.from_subject("W", p), float(p.weight), d, d * p.weight)
        for p, d in zip(parameters, weight_gradient.tolist(), strict=True)
    ]
    input_entries = [
        build_entry(Quantity.from_subject("o", u), u.o if sample_number else math.nan, d, product)
        for u, d, product in zip(
            inputs, input_gradient.tolist(), input_products.tolist(), strict=True
        )
    ]
    f_name = f"o({output})" if output else of
    return SensitivityAnalysis(f_name, sample_number, f_value, weight_entries, input_entries)


def _find_output(outputs: list[Neuron], of: str, has_targets: bool) -> Neuron | None:
    """Return the output neuron that `of` names, or None if it names the error."""
    if of in ("E", "error"):
        if not has_targets:
            raise InputError(f"of: {of} requires targets; use an output, such as {outputs[0]}")
        return None
    for u in outputs:
        if of in (u.name, f"o({u})"):
            return u
    suggestion = suggest_alternative(of, ["E", "error", *map(str, outputs)])
    raise InputError(f"of: {of!r} is neither an output nor the error; {suggestion}")


def _select_rows(
    network: Network, samples: Samples, sample: int | None, edge_count: int
) -> Indices:
    """Return the rows to propagate: all, or `sample` preceded by its sequence's earlier steps."""
    if sample is None:
        rows = np.arange(len(samples))
    elif not 1 <= sample <= len(samples):
        raise InputError(f"sample: expected 1 to {len(samples)}, got {sample}")
    elif network.context:
        rows = samples.get_sequence_prefix(sample - 1)
    else:
        rows = np.array([sample - 1])
    if len(rows) * edge_count > MAX_PRODUCTS:
        raise InputError(
            f"{len(rows):,} samples of {edge_count:,} weights exceed the limit of"
            f" {MAX_PRODUCTS:,} products; use E with a low sample number"
        )
    return rows


def _backpropagate_objective(scheduler: Scheduler, output: Neuron | None) -> float:
    """Return F, and set each δ to ∂F/∂net. F is `output`'s o, or E if `output` is None."""
    equations, network = scheduler.equations, scheduler.network
    group = next((each for each in network.output_groups if output in each), [])
    for index, u in enumerate(network.outputs):
        if output is None and index < equations.target_count:
            # Under `sse-half-step`, δ is the negated derivative of E/2.
            u.delta = -scheduler.rule.loss.gradient_scale * equations.compute_output_delta(u)
        elif output and u.activation.is_softmax and u in group:
            u.delta = u.beta * output.o * ((u is output) - u.o)
        else:
            u.delta = equations.compute_derivative(u) if u is output else 0.0
    for layer in reversed(network.layers[1:-1]):
        for u in layer:
            u.delta = equations.compute_hidden_delta(u)
    return float(output.o if output else equations.compute_loss())
