"""The encoder problem: each one-hot pattern is its own target."""

import numpy as np
from pydantic import Field

from neurosim.sources.source import Dataset, SourceContext
from neurosim.sources.tasks.task import (
    TaskSource,
    binarize_outputs,
    build_bit_samples,
    resolve_input_count,
)
from neurosim.training.run import Run

MAX_PATTERNS = 4096


class EncoderTask(TaskSource):
    size: int | None = Field(default=None, ge=2, le=MAX_PATTERNS)

    def build_dataset(self, context: SourceContext) -> Dataset:
        rows = np.eye(resolve_input_count("size", self.size, context, MAX_PATTERNS), dtype=bool)
        return Dataset(build_bit_samples(rows, rows, context), measures={"codes": _count_codes})


def _count_codes(run: Run) -> float:
    """Return the number of distinct binarized outputs of the first hidden layer."""
    codes = run.evaluate_samples(run.samples, layer=1).values
    return len(np.unique(binarize_outputs(codes, run.network.layers[1][0].activation), axis=0))
