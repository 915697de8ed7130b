"""Samples that are listed in the scenario file."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from neurosim.config import ConfigModel, PositiveInt
from neurosim.data.samples import Samples, make_samples, to_masks, to_rows
from neurosim.decimals import LongDecimal
from neurosim.errors import ErrorCollector, InputError
from neurosim.sources.source import Dataset, Source, SourceContext

InlineRows = Annotated[
    list[list[float] | float],
    Field(description="a flat row of finite numbers for each sample, as in [[0, 1], [1, 0.5]]"),
]


class HoldoutConfig(ConfigModel):
    inputs: InlineRows = Field(min_length=1)
    targets: InlineRows = Field(min_length=1)
    sequences: list[PositiveInt] | None = None


class InlineSource(Source):
    inputs: InlineRows = []  # noqa: RUF012
    targets: InlineRows = []  # noqa: RUF012
    sequences: list[PositiveInt] | None = None  # the length of each sequence, in rows
    masks: list[list[int]] | None = None  # explicit dropout masks
    queries: InlineRows = []  # noqa: RUF012
    test: HoldoutConfig | None = None
    validation: HoldoutConfig | None = None

    def build_dataset(self, context: SourceContext) -> Dataset:
        if not self.inputs and (self.targets or not self.queries):
            raise InputError("data.inputs: is missing; give rows of numbers, a `file` or a `task`")
        errors, widths = ErrorCollector(), (context.input_count, context.output_count)

        def build_samples(part: InlineSource | HoldoutConfig | None, prefix: str) -> Samples | None:
            with errors.collect_errors():
                if part and part.inputs:
                    targets = part.targets or None
                    return make_samples(part.inputs, targets, widths, part.sequences, prefix)
            return None

        samples, queries = build_samples(self, "data."), None
        if samples and self.masks is not None:
            samples = replace(samples, masks=to_masks(self.masks, "data.masks"))
        if samples and samples.targets is not None:
            widths = samples.inputs.shape[1], samples.targets.shape[1]
        test = build_samples(self.test, "data.test.")
        validation = build_samples(self.validation, "data.validation.")
        if self.queries:
            with errors.collect_errors():
                queries = Samples(to_rows(self.queries, "data.queries", widths[0]))
        errors.raise_if_any()
        if samples:
            return Dataset(samples, test, validation, queries)
        assert queries
        return Dataset(queries, test, validation)

    def restore_precision(self, dataset: Dataset) -> Dataset:
        """Return `dataset` with the digits lost in float64 conversion, for exact arithmetic."""
        tables = {
            "samples": {"inputs": self.inputs or self.queries, "targets": self.targets},
            "queries": {"inputs": self.queries},
            "test": dict(self.test or {}),
            "validation": dict(self.validation or {}),
        }
        for part, table in tables.items():
            for key in ("inputs", "targets"):
                numbers = np.array(table.get(key, []), dtype=object)
                if any(isinstance(number, LongDecimal) for number in numbers.flat):
                    samples = getattr(dataset, part)
                    samples = replace(samples, **{key: numbers.reshape(len(samples), -1)})
                    dataset = replace(dataset, **{part: samples})
        return dataset
