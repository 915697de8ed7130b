"""Graceful degradation: a network's score with neurons or edges removed, or with weight noise."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

import numpy as np

from neurosim.core.arithmetic import to_float
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.core.state import State
from neurosim.data.samples import Rows, Samples
from neurosim.errors import InputError
from neurosim.training.evaluator import Evaluator
from neurosim.training.run import Run
from neurosim.training.weights import list_weights

LesionKind = Literal["neurons", "edges", "noise"]

LESION_FRACTIONS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.75)
DEFAULT_TRIALS, MAX_TRIALS = 20, 10_000
MAX_PRODUCTS = 5 * 10**12  # lesions × edges × samples: several minutes on the fast engine
MAX_OBJECT_PRODUCTS = 10**9  # the corresponding limit for the object engine
RANDOM_STREAM = 104  # distinct from the streams of training and of the tasks


@dataclass(frozen=True)
class LesionScore:
    error: float  # E summed over the samples
    accuracy: float | None


@dataclass(frozen=True)
class MeanLesionScore(LesionScore):
    """The means over the trials of one kind and amount."""

    kind: LesionKind
    amount: float  # the number removed, or the noise's standard deviation over the weights' RMS
    worst_error: float


@dataclass(frozen=True)
class LesionAnalysis:
    samples: int
    trials: int
    intact: LesionScore
    without: dict[str, LesionScore]  # by the name of the one hidden neuron removed
    damage: list[MeanLesionScore]


def lesions(
    run: Run,
    samples: Samples | None = None,
    *,
    trials: int = DEFAULT_TRIALS,
    seed: int = 1,
    on_progress: Callable[[int, int], None] = lambda finished_count, total_count: None,
) -> LesionAnalysis:
    """Score `trials` random lesions of each kind and amount, on a copy of the run's network."""
    samples = samples or run.samples
    if samples.targets is None:
        raise InputError("data.targets: is missing; lesion analysis requires targets to compute E")
    if not run.settings.has_targets:
        raise InputError('training.loss: lesions require a loss with targets, got "output"')
    if not 1 <= trials <= MAX_TRIALS:
        raise InputError(f"trials: expected 1 to {MAX_TRIALS:,}, got {trials}")
    generator = _LesionGenerator(run.network, seed)
    levels, weight_count = list(generator.list_levels()), len(generator.weights)
    lesion_count = len(generator.hidden_neurons) + trials * len(levels)
    evaluator, finished_counts = Evaluator(_untie_parameters(run.network), run.settings), count()
    limit = MAX_OBJECT_PRODUCTS if evaluator.engine.name == "objects" else MAX_PRODUCTS
    if lesion_count * len(samples) * weight_count > limit:
        raise InputError(
            f"{lesion_count:,} lesions of {weight_count:,} weights on {len(samples):,} samples"
            f" exceed the limit of {limit:,} products; use fewer trials or samples"
        )

    def score_weights(weights: Rows) -> LesionScore:
        on_progress(next(finished_counts), lesion_count)
        evaluator.engine.set_state(State({"weight": array("d", weights.tobytes())}, {}))
        score = evaluator.compute_score(samples)
        return LesionScore(to_float(score.error), score.accuracy)

    def score_level(kind: LesionKind, amount: float) -> MeanLesionScore:
        scores = [score_weights(generator.sample_lesion(kind, amount)) for _ in range(trials)]
        errors = [score.error for score in scores]
        accuracies = [score.accuracy for score in scores if score.accuracy is not None]
        accuracy = float(np.mean(accuracies)) if accuracies else None
        mean_error, max_error = float(np.mean(errors)), float(np.max(errors))
        return MeanLesionScore(mean_error, accuracy, kind, amount, max_error)

    with evaluator.hold_engine_state():
        scores_by_neuron = {
            u.name: score_weights(generator.remove_neurons([u])) for u in generator.hidden_neurons
        }
        mean_scores = [score_level(*level) for level in levels]
        intact_score = score_weights(generator.weights)
    return LesionAnalysis(len(samples), trials, intact_score, scores_by_neuron, mean_scores)


def _untie_parameters(network: Network) -> Network:
    """Return a copy of `network` without shared parameters, so that edges are independent."""
    if not network.named_parameters:
        return network.copy()
    layers = [[replace(u) for u in layer] for layer in network.layers]
    edges = [(u.name, v.name, edge["weight"]) for u, v, edge in network.iterate_edges()]
    return Network(layers, edges, network.context)


class _LesionGenerator:
    """Returns lesioned copies of a network's weights, in the order of its edges."""

    def __init__(self, network: Network, seed: int) -> None:
        self.hidden_neurons = [u for layer in network.layers[1:-1] for u in layer]
        edges = list(network.iterate_edges())
        self.weights = np.array([to_float(edge["weight"]) for *_, edge in edges])
        parameters = list_weights(network)
        self._parameter_weights = np.array([to_float(each["weight"]) for each in parameters])
        indices = {id(attributes): index for index, attributes in enumerate(parameters)}
        edge_indices = np.array([indices.get(id(edge), -1) for *_, edge in edges])
        self._weighted_edges = np.flatnonzero(edge_indices >= 0)  # excludes pooling edges
        self._parameter_indices = edge_indices[self._weighted_edges]
        self._random = np.random.RandomState([seed, RANDOM_STREAM])
        # A context unit is removed together with the neuron that it copies.
        copied_layer = network.layers[network.context.layer] if network.context else []
        sources_by_context_unit = dict(zip(network.context_units, copied_layer, strict=True))
        self._neuron_indices = {u: index for index, u in enumerate(network.neurons)}
        self._source_indices = np.array(
            [self._neuron_indices[sources_by_context_unit.get(u, u)] for u, _, _ in edges]
        )

    def list_levels(self) -> Iterator[tuple[LesionKind, float]]:
        yield from (("neurons", amount) for amount in _list_counts(len(self.hidden_neurons)))
        yield from (("edges", amount) for amount in _list_counts(len(self._weighted_edges)))
        yield from (("noise", amount) for amount in LESION_FRACTIONS)

    def remove_neurons(self, neurons: Sequence[Neuron]) -> Rows:
        is_removed = np.zeros(len(self._neuron_indices), bool)
        is_removed[[self._neuron_indices[u] for u in neurons]] = True
        return np.where(is_removed[self._source_indices], 0.0, self.weights)

    def sample_lesion(self, kind: LesionKind, amount: float) -> Rows:
        weights, edges, random = self.weights.copy(), self._weighted_edges, self._random
        if kind == "neurons":
            indices = random.permutation(len(self.hidden_neurons))[: int(amount)]
            return self.remove_neurons([self.hidden_neurons[index] for index in indices])
        if kind == "edges":
            weights[edges[random.permutation(len(edges)) < amount]] = 0
        elif len(edges):  # the edges of a shared parameter get the same noise
            deviation = amount * float(np.sqrt(np.mean(self._parameter_weights**2)))
            noise = random.normal(0, deviation, len(self._parameter_weights))
            weights[edges] += noise[self._parameter_indices]
        return weights


def _list_counts(total_count: int) -> list[int]:
    """Return `LESION_FRACTIONS` of `total_count` as distinct positive integers."""
    return sorted({round(fraction * total_count) for fraction in LESION_FRACTIONS} - {0})
