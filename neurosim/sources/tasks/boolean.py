"""The truth table of the Boolean function that `task` names."""

from collections.abc import Callable

import numpy as np
from pydantic import Field

from neurosim.sources.source import Dataset, SourceContext
from neurosim.sources.tasks.task import (
    Bits,
    TaskSource,
    build_bit_samples,
    generate_bit_patterns,
    resolve_input_count,
)

MAX_BITS = 16
BOOLEAN_FUNCTIONS: dict[str, Callable[[Bits], object]] = {
    "and": lambda rows: rows.all(axis=1),
    "or": lambda rows: rows.any(axis=1),
    "nand": lambda rows: ~rows.all(axis=1),
    "nor": lambda rows: ~rows.any(axis=1),
    "xor": lambda rows: rows.sum(axis=1) % 2 == 1,
    "parity": lambda rows: rows.sum(axis=1) % 2 == 1,
    "majority": lambda rows: 2 * rows.sum(axis=1) > rows.shape[1],
    "symmetry": lambda rows: (rows == rows[:, ::-1]).all(axis=1),
}


class BooleanTask(TaskSource):
    bits: int | None = Field(default=None, ge=1, le=MAX_BITS)

    def build_dataset(self, context: SourceContext) -> Dataset:
        inputs = generate_bit_patterns(resolve_input_count("bits", self.bits, context, MAX_BITS))
        targets = np.asarray(BOOLEAN_FUNCTIONS[self.task](inputs))[:, None]
        return Dataset(build_bit_samples(inputs, targets, context))
