"""A network's error and accuracy on a set of samples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurosim.core.arithmetic import Number
from neurosim.core.network import Network
from neurosim.data.samples import Rows, Samples, split_into_blocks
from neurosim.engines.protocol import Engine, OutputField


@dataclass(frozen=True)
class Score:
    error: Number | None  # E summed over the set; None without targets
    accuracy: float | None  # the proportion of correct samples; None unless targets are classes


class Prediction(NamedTuple):
    outputs: NDArray[np.float64]
    ranking_values: NDArray[np.float64]  # a row's argmax is the predicted class


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelledSamples(Samples):
    """Samples whose `find_correct` decodes the outputs to labels and compares them."""

    find_correct: Callable[[Prediction], NDArray[np.bool_]]


def compute_score(engine: Engine, network: Network, samples: Samples) -> Score:
    """Return E and accuracy: by argmax for one-hot targets, per output for other binary ones."""
    if samples.targets is None:
        return Score(None, None)
    if isinstance(samples, LabelledSamples):
        outputs, error, _ = engine.evaluate_samples(samples)
        is_correct = samples.find_correct(build_prediction(engine, network, samples, outputs))
        return Score(error, float((is_correct & ~np.isnan(outputs).any(axis=1)).mean()))
    blocks = split_into_blocks(samples.targets)
    off_value = _find_off_value(blocks, network.outputs[0].activation.low)
    if off_value is None:
        return Score(engine.evaluate_samples(samples, field=None).error, None)
    is_one_hot = len(network.outputs) > 1 and all(map(has_one_hot_rows, blocks))
    field = _get_ranking_field(network) if is_one_hot else "o"
    evaluations, correct_count = engine.evaluate_blocks(samples, field, -1, len(blocks[0])), 0
    for targets, evaluation in zip(blocks, evaluations, strict=True):
        values, is_on = evaluation.values, targets == 1
        if is_one_hot:
            is_correct = values.argmax(axis=1) == is_on.argmax(axis=1)
        else:
            is_correct = ((values > (1 + off_value) / 2) == is_on).all(axis=1)
        correct_count += int((is_correct & ~np.isnan(values).any(axis=1)).sum())
    return Score(evaluation.error, correct_count / len(samples))


def build_prediction(
    engine: Engine, network: Network, samples: Samples, outputs: Rows
) -> Prediction:
    """Return the `outputs` for `samples` with their ranking values."""
    if _get_ranking_field(network) == "o":
        return Prediction(outputs, outputs)
    return Prediction(outputs, engine.evaluate_samples(samples, "net").values)


def _get_ranking_field(network: Network) -> OutputField:
    """Return the field that ranks the outputs: net for threshold outputs, whose o often ties."""
    return "net" if network.outputs[0].activation.is_threshold else "o"


def has_one_hot_rows(targets: Rows) -> bool:
    return bool((np.count_nonzero(targets == 1, axis=1) == 1).all())


def _find_off_value(blocks: list[Rows], low: float) -> int | None:
    """Return 0 or −1 if `blocks` contain only that value and 1, and otherwise None."""
    for value in (-1, 0) if low == -1 else (0, -1):
        if all(((targets == 1) | (targets == float(value))).all() for targets in blocks):
            return value
    return None
