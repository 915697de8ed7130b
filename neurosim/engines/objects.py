"""The object engine: the scheduler, run to the end of each update."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched
from typing import Any

import numpy as np

from neurosim.core.arithmetic import Arithmetic, Number, to_float
from neurosim.core.network import Network
from neurosim.core.quantities import Quantity
from neurosim.core.rule import Rule
from neurosim.core.scheduler import Sample
from neurosim.core.state import State, capture_state, restore_state
from neurosim.core.validation import check_edges
from neurosim.data.samples import Indices, Samples
from neurosim.engines.protocol import (
    DivergenceError,
    Engine,
    Evaluation,
    OutputField,
    TrainingChunk,
    read_frozen_flags,
)
from neurosim.variants import create_scheduler

MAX_LISTED_ROWS = 1024  # rows that are converted to Python lists at a time


def list_samples(samples: Samples, rows: Indices) -> list[Sample]:
    """Return `rows` of `samples` as the scheduler's `Sample` tuples."""
    targets = [()] * len(rows) if samples.targets is None else samples.targets[rows].tolist()
    inputs, starts = samples.inputs[rows].tolist(), samples.get_start_flags(rows).tolist()
    if samples.target_counts is not None:
        targets = [row[:n] for row, n in zip(targets, samples.target_counts[rows], strict=True)]
    masks = [()] * len(rows) if samples.masks is None else samples.masks[rows].tolist()
    return list(map(Sample, inputs, targets, rows.tolist(), starts, masks, strict=True))


class LazyBatch(Sequence[Sample]):
    """Rows of `samples` that are converted lazily, to bound memory use."""

    def __init__(self, samples: Samples, rows: Indices) -> None:
        self._samples, self._rows = samples, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Sample]:
        for start in range(0, len(self), MAX_LISTED_ROWS):
            yield from list_samples(self._samples, self._rows[start : start + MAX_LISTED_ROWS])

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]


def _list_batches(chunk: TrainingChunk) -> Sequence[Sequence[Sample]]:
    """Return the first one or more batches of `chunk`."""
    if chunk.batch_size > MAX_LISTED_ROWS:
        return [LazyBatch(chunk.samples, chunk.get_first_update().order[0])]
    order = chunk.order[:1] if chunk.criteria else chunk.order
    if len(order) == 1:
        epochs = [list_samples(chunk.samples, order[0])]
    else:  # the epochs share the converted rows
        rows = list_samples(chunk.samples, np.arange(len(chunk.samples)))
        epochs = [[rows[index] for index in epoch] for epoch in order.tolist()]
    return [batch for epoch in epochs for batch in batched(epoch, chunk.batch_size, strict=False)]


class ObjectEngine(Engine):
    name = "objects"

    def __init__(self, network: Network, rule: Rule, arithmetic: Arithmetic) -> None:
        check_edges(network)
        self.scheduler = create_scheduler(network, rule, arithmetic)
        self.frozen_flags = read_frozen_flags(self.get_parameter_attributes())
        self.samples_per_chunk = max(1, 100_000 // len(self.scheduler.index.edges))

    @property
    def mistakes(self) -> int:
        return self.scheduler.mistakes

    @property
    def correct_streak(self) -> int:
        return self.scheduler.correct_streak

    def load_from_graph(self) -> None:
        # Evaluation leaves the weights' types unchanged, but float32 would round each sum.
        if self.scheduler.rule.rate or any(isinstance(w, np.generic) for w in self.get_weights()):
            self._convert_weights()

    def _convert_weights(self) -> None:
        for parameter in self.scheduler.index.parameters:
            parameter.weight = self.scheduler.arithmetic.make_number(parameter.weight)

    def store_to_graph(self) -> None:
        """Do nothing: the scheduler modifies the graph in place."""

    def train_chunk(self, chunk: TrainingChunk) -> int:
        if not self.scheduler.rule.rate:  # `load_from_graph` treats the rate 0 as evaluation
            self._convert_weights()
        is_finite, batches = self.scheduler.arithmetic.is_finite, _list_batches(chunk)
        for index, batch in enumerate(batches):
            for _, kind, subject, value in self.scheduler.run_update(batch):
                if not is_finite(value):
                    raise DivergenceError(index, str(Quantity(kind, subject.names)), value)
        return len(batches)

    def evaluate_blocks(
        self, samples: Samples, field: OutputField, layer: int, block_size: int
    ) -> Iterator[Evaluation]:
        scheduler = self.scheduler
        neurons, samples = scheduler.network.layers[layer], replace(samples, masks=None)
        error = max_deviation = scheduler.arithmetic.make_number(0)
        saved_values = [(u, u.net, u.o, u.y) for u in scheduler.network.neurons]
        try:
            for start in range(0, max(1, len(samples)), block_size):
                rows = np.arange(start, min(start + block_size, len(samples)))
                values = np.empty((len(rows) if field else 0, len(neurons)))
                for index, sample in enumerate(LazyBatch(samples, rows)):
                    for _ in scheduler.forward(sample, is_training=False):
                        pass
                    if field:
                        values[index] = [to_float(getattr(u, field)) for u in neurons]
                    if sample.targets:
                        error = error + scheduler.equations.compute_loss()
                    for u in scheduler.outputs[: len(sample.targets)]:
                        deviation = abs(u.y - u.o)
                        if deviation > max_deviation or deviation != deviation:  # or NaN
                            max_deviation = deviation
                yield Evaluation(values, error, max_deviation)
        finally:
            for u, net, o, y in saved_values:
                u.net, u.o, u.y = net, o, y

    def get_weights(self) -> list[Number]:
        return [parameter.weight for parameter in self.scheduler.index.parameters]

    def get_parameter_attributes(self) -> list[dict[str, Any]]:
        return list(map(vars, self.scheduler.index.parameters))

    def get_state(self) -> State:
        return capture_state(self.scheduler)

    def set_state(self, state: State) -> None:
        restore_state(self.scheduler, state)
