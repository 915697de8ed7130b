"""Recall a bit at a cue, after steps of noise: a task that requires gradients through time."""

import numpy as np
from pydantic import Field

from neurosim.data.samples import Samples, mark_sequence_starts
from neurosim.sources.source import Dataset, SourceContext
from neurosim.sources.tasks.task import TaskSource, create_random_state
from neurosim.training.run import Run

TEST_SEQUENCE_COUNT = 200


class DelayedRecallTask(TaskSource):
    delay: int = Field(default=10, ge=0, le=1000)  # the number of noise steps
    count: int = Field(default=200, ge=1, le=10_000)  # the number of training sequences
    noise: float = Field(default=0.3, ge=0)  # the standard deviation of the noise

    def build_dataset(self, context: SourceContext) -> Dataset:
        step_count = self.delay + 2

        def generate_samples(count: int, random: np.random.RandomState) -> Samples:
            """Return `count` sequences. Input 1 is the bit, then noise; input 2 is the cue."""
            inputs, targets = np.zeros((count, step_count, 2)), np.zeros((count, step_count))
            inputs[:, 0, 0] = targets[:, -1] = np.where(random.random_sample(count) < 0.5, -1, 1)
            inputs[:, 1:-1, 0] = random.normal(0, self.noise, (count, self.delay))
            inputs[:, -1, 1] = 1
            starts = mark_sequence_starts([step_count] * count)
            return Samples(inputs.reshape(-1, 2), targets.reshape(-1, 1), starts)

        def compute_recall(run: Run) -> float:
            """Return the proportion of test sequences whose last output is within ½ of the bit."""
            assert test.targets is not None
            deviations = abs(run.evaluate_samples(test).values - test.targets)
            return float((deviations[step_count - 1 :: step_count] < 0.5).mean())

        samples = generate_samples(self.count, create_random_state(context, "training"))
        test = generate_samples(TEST_SEQUENCE_COUNT, create_random_state(context, "test"))
        return Dataset(samples, test, measures={"recall": compute_recall})
