"""The base class of the tasks for a recursive autoassociative memory (RAAM)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from neurosim.core.network import Network
from neurosim.data.trees import Forest
from neurosim.errors import ErrorCollector, InputError
from neurosim.sources.source import Dataset, SourceContext
from neurosim.sources.tasks.task import TaskSource
from neurosim.training.raam import AutoAssociativeMemory, make_sample_generator
from neurosim.training.run import Run

MAX_INPUTS = 1000

MemoryFactory = Callable[..., AutoAssociativeMemory[Any]]


@dataclass(frozen=True, kw_only=True)
class MemoryDataset(Dataset):
    create_memory: MemoryFactory

    def find_network_errors(self, network: Network, checks_range: bool = True) -> Iterator[str]:
        errors = ErrorCollector()
        with errors.collect_errors("network."):
            self.create_memory(network)
        yield from errors


class MemoryTask(TaskSource):
    bits: list[Annotated[int, Field(ge=1, le=32)]] = Field(
        default=[], max_length=32, description="the precisions to test recall at, as in [4, 2]"
    )

    def build_memory_dataset(
        self,
        forest: Forest,
        code_width: int,
        create_memory: MemoryFactory,
        items_by_measure: Mapping[str, Sequence[Any]],
    ) -> Dataset:
        """Return a dataset with a measure per entry of `items_by_measure` and of `bits`."""

        def compute_recall(run: Run, items: Sequence[Any], bits: int | None = None) -> float:
            return create_memory(run.network, bits=bits, engine=run.engine.name).recall(items)

        measures = {
            name: partial(compute_recall, items=items)
            for name, items in items_by_measure.items()
            if items
        }
        measures |= {f"recall.{n}-bit": partial(measures["recall"], bits=n) for n in self.bits}
        placeholders = forest.build_samples(lambda rows: np.full((len(rows), code_width), 0.5))
        return MemoryDataset(
            placeholders,
            generate_samples=make_sample_generator(forest),
            measures=measures,
            create_memory=create_memory,
        )


def require_input_count(context: SourceContext, example: str) -> int:
    if not (context.input_count and 2 <= context.input_count <= MAX_INPUTS):
        raise InputError(
            f"network.layers: expected three sizes, as in {example}, each at most {MAX_INPUTS:,}"
        )
    return context.input_count
