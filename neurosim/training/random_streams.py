"""Permutations, noise and dropout masks, as functions of the seed and the position in the run.

Values are generated in blocks, each seeded by its index, so a run can resume at any position.
"""

from functools import lru_cache
from itertools import combinations

import numpy as np

from neurosim.core.random_state import seed_generator
from neurosim.data.samples import Indices, Rows

BLOCK_SIZE = 2**14  # values
ORDER_STREAM, NOISE_STREAM, DROPOUT_STREAM = 1, 2, 3  # the initial weights use the seed alone


def argsort_rows(values: Rows) -> Indices:
    """Return the stable argsort of each row of `values`; by a faster sort if there are no ties."""
    if values.shape[1] > 64 and np.diff(np.sort(values)).all():
        return values.argsort()
    if not 1 < values.shape[1] <= 4:
        return values.argsort(kind="stable")
    # The pairwise comparisons determine a row's order, so one row per bit pattern is sorted.
    outcomes, pairs = np.zeros(len(values), np.uint8), list(combinations(values.T.copy(), 2))
    for left_column, right_column in pairs:
        outcomes += outcomes + (left_column > right_column)
    rows = np.zeros(2 ** len(pairs), np.intp)
    rows[outcomes] = np.arange(len(values))
    return values[rows].argsort(kind="stable").take(outcomes, axis=0)


class RandomStreams:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self._get_permutation_block = lru_cache(maxsize=1)(self._generate_permutation_block)
        self._get_row_block = lru_cache(maxsize=2)(self._generate_row_block)

    def generate_permutations(self, size: int, epoch: int) -> Indices:
        """Return the permutation for `epoch` (from 0), and for the later epochs of its block."""
        epochs_per_block = max(1, BLOCK_SIZE // size)
        block, offset = divmod(epoch, epochs_per_block)
        return self._get_permutation_block(block, epochs_per_block, size)[offset:]

    def generate_noise(self, start: int, row_count: int, width: int) -> Rows:
        """Return `row_count` × `width` standard normal values from the stream position `start`."""
        return self._generate_rows(NOISE_STREAM, start, row_count, width)

    def generate_masks(self, start: int, row_count: int, probabilities: Rows) -> Rows:
        """Return `row_count` masks from position `start`; column k is 0 with `probabilities[k]`."""
        integers = self._generate_rows(DROPOUT_STREAM, start, row_count, len(probabilities))
        masks: Rows = (integers >= (probabilities * 2**32).astype(np.uint32)).view(np.uint8)
        return masks

    def _generate_rows(self, stream: int, start: int, row_count: int, width: int) -> Rows:
        block_rows = max(1, BLOCK_SIZE // width)
        blocks = range(start // block_rows, (start + row_count - 1) // block_rows + 1)
        rows = np.concatenate([self._get_row_block(stream, k, block_rows, width) for k in blocks])
        return rows[start % block_rows :][:row_count]

    def _generate_permutation_block(self, block: int, epoch_count: int, size: int) -> Indices:
        return argsort_rows(self._seek_to(ORDER_STREAM, block).random_sample((epoch_count, size)))

    def _generate_row_block(self, stream: int, block: int, row_count: int, width: int) -> Rows:
        generator = self._seek_to(stream, block)
        if stream == NOISE_STREAM:
            return generator.standard_normal((row_count, width))
        return generator.randint(2**32, size=(row_count, width), dtype=np.uint32)

    def _seek_to(self, stream: int, block: int) -> np.random.RandomState:
        return seed_generator([self.seed, stream, *divmod(block, 2**32)])
