"""Elman's task: next-bit prediction where every third bit is the XOR of the previous two."""

from functools import partial

import numpy as np
from pydantic import Field

from neurosim.data.samples import Samples, mark_sequence_starts
from neurosim.sources.source import Dataset, SourceContext
from neurosim.sources.tasks.task import (
    TaskSource,
    create_random_state,
    encode_bits,
    encode_threshold,
)
from neurosim.training.run import Run

MAX_LENGTH = 10_000_000
TEST_LENGTH = 3000


class SequentialXorTask(TaskSource):
    length: int = Field(default=3000, ge=3, le=MAX_LENGTH)

    def build_dataset(self, context: SourceContext) -> Dataset:
        def generate_samples(length: int, random: np.random.RandomState) -> Samples:
            pairs = random.random_sample((length // 3 + 1, 2)) < 0.5
            triples = np.column_stack([pairs, pairs[:, 0] ^ pairs[:, 1]])
            bits = encode_bits(triples.reshape(-1, 1)[: length + 1], context)
            return Samples(bits[:-1], bits[1:], mark_sequence_starts([length]))

        def compute_accuracy(run: Run, offsets: list[int]) -> float:
            """Return the test accuracy over the steps at `offsets` in each triple."""
            threshold = encode_threshold(0.5, context)
            is_correct = (run.evaluate_samples(test).values > threshold) == (test.targets == 1)
            return float(is_correct.reshape(-1, 3)[:, offsets].mean())

        samples = generate_samples(self.length, create_random_state(context, "training"))
        test = generate_samples(TEST_LENGTH, create_random_state(context, "test"))
        measures = {
            "predictable": partial(compute_accuracy, offsets=[1]),
            "unpredictable": partial(compute_accuracy, offsets=[0, 2]),
        }
        return Dataset(samples, test, measures=measures)
