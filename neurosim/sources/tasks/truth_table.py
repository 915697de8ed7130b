"""An arbitrary Boolean function, specified by the output column of its truth table."""

import numpy as np
from pydantic import Field, field_validator

from neurosim.sources.source import Dataset, SourceContext
from neurosim.sources.tasks.boolean import MAX_BITS
from neurosim.sources.tasks.task import TaskSource, build_bit_samples, generate_bit_patterns


class TruthTableTask(TaskSource):
    column: str = Field(description='the function\'s value for each row, as in "0110"')

    @field_validator("column", mode="before")
    @classmethod
    def _parse_column(cls, value: object) -> str:
        column = "".join(str(value).split())  # TOML parses an unquoted 1001 as an integer
        if set(column) - {"0", "1"} or len(column) not in 2 ** np.arange(1, MAX_BITS + 1):
            expected = f"a 0 or 1 for each of 2, 4, 8, … or {2**MAX_BITS:,} rows"
            raise ValueError(f"expected {expected}, got {len(column):,} characters: {column!r:.40}")
        return column

    def build_dataset(self, context: SourceContext) -> Dataset:
        targets = np.array([[digit == "1"] for digit in self.column])
        inputs = generate_bit_patterns(len(targets).bit_length() - 1)
        return Dataset(build_bit_samples(inputs, targets, context))
