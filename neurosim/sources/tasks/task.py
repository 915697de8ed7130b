"""The base class of tasks, and the random generators and bit encoding that they share."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from neurosim.core.activations import Activation
from neurosim.data.samples import Rows, Samples
from neurosim.errors import InputError
from neurosim.sources.source import Source, SourceContext

Bits = NDArray[np.bool_]

STREAM_IDS = {"training": 101, "validation": 102, "test": 103}  # unused by shuffling and noise


class TaskSource(Source):
    task: str


def create_random_state(
    context: SourceContext, part: Literal["training", "validation", "test"]
) -> np.random.RandomState:
    """Return a separate generator for `part`, so that resizing a part does not affect others."""
    return np.random.RandomState([context.seed, STREAM_IDS[part]])


def resolve_input_count(key: str, value: int | None, context: SourceContext, limit: int) -> int:
    """Return the `value` of `data.KEY`, which defaults to the size of the first layer."""
    count = value or context.input_count
    if not count or count > limit:
        raise InputError(
            f"data.{key}: expected inputs up to the limit of {limit:,}, got {count or 'none'}"
        )
    return count


def generate_bit_patterns(bit_count: int) -> Bits:
    """Return all rows of `bit_count` bits, in ascending binary order."""
    return (np.arange(2**bit_count)[:, None] & 2 ** np.arange(bit_count)[::-1]).astype(bool)


def encode_bits(bits: Rows, context: SourceContext) -> Rows:
    """Return `bits` as ±1 if the output activation's minimum is −1, otherwise as 0 and 1."""
    if context.output_activation.low == -1:
        return np.where(bits, 1.0, -1.0)
    return bits.astype(np.uint8, copy=False)


def encode_threshold(threshold: float, context: SourceContext) -> float:
    """Return `threshold`, which is between 0 and 1, on the scale of `encode_bits`."""
    return 2 * threshold - 1 if context.output_activation.low == -1 else threshold


def build_bit_samples(inputs: Bits, targets: Bits, context: SourceContext) -> Samples:
    return Samples(encode_bits(inputs, context), encode_bits(targets, context))


def binarize_outputs(outputs: Rows, activation: Activation) -> Bits:
    """Compare `outputs` with the midpoint of the activation's range, or 0 if it is unbounded."""
    midpoint = (activation.low + activation.high) / 2
    return np.greater(outputs, midpoint if math.isfinite(midpoint) else 0)
