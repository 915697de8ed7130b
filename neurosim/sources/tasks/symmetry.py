"""Mirror symmetry of a bit pattern, with measures of the first hidden neuron's weights."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from neurosim.data.samples import Rows
from neurosim.sources.source import Dataset, SourceContext
from neurosim.sources.tasks.boolean import BooleanTask
from neurosim.training.run import Run


class SymmetryTask(BooleanTask):
    def build_dataset(self, context: SourceContext) -> Dataset:
        dataset = super().build_dataset(context)
        ranks = range(2, dataset.samples.inputs.shape[1] // 2 + 1)
        ratios = {f"ratio.{rank}": partial(_compute_ratio, rank=rank) for rank in ranks}
        return replace(dataset, measures={"imbalance": _compute_imbalance, **ratios})


def _get_first_neuron_weights(run: Run) -> Rows:
    edges = run.network.graph.pred[run.network.computing_neurons[0]]
    return np.array([float(edges[u]["weight"]) if u in edges else 0 for u in run.network.inputs])


def _compute_imbalance(run: Run) -> float:
    """Return 0 if mirrored weights are equal and opposite, and 1 if they have the same signs."""
    weights = _get_first_neuron_weights(run)
    return _divide_or_nan(np.abs(weights + weights[::-1]).sum(), 2 * np.abs(weights).sum())


def _compute_ratio(run: Run, rank: int) -> float:
    """Return the magnitude of the `rank`-th smallest mirrored pair, relative to the smallest."""
    weights = _get_first_neuron_weights(run)
    magnitudes = np.sort(np.abs(weights - weights[::-1])[: len(weights) // 2])
    return _divide_or_nan(magnitudes[rank - 1], magnitudes[0])


def _divide_or_nan(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else math.nan
