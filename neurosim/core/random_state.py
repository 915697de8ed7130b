"""A seeded RandomState. Its stream is the same in every version of NumPy; Generator's is not."""

import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from neurosim.core.validation import check_seed, check_size

_local = threading.local()


def seed_generator(seed: int | Sequence[int]) -> np.random.RandomState:
    """Return the thread-local generator reseeded with `seed`; construction is 20 times slower."""
    if not hasattr(_local, "generator"):
        _local.generator = np.random.RandomState(0)
    generator: np.random.RandomState = _local.generator
    generator.seed(seed)
    return generator


def generate_uniform(count: int, seed: int) -> NDArray[np.float64]:
    """Return `count` uniform random values in [−1, 1) from `seed`, for initial weights."""
    check_size(count)
    check_seed(seed)
    return seed_generator(seed).uniform(-1, 1, count)
