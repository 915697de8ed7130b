"""The fast engine. C arrays hold the weights between `load_from_graph` and `store_to_graph`."""

import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosim.core.arithmetic import Number
from neurosim.core.network import Network
from neurosim.core.rule import Rule
from neurosim.core.state import NEURON_FIELDS, State
from neurosim.core.validation import check_edges
from neurosim.data.samples import Samples
from neurosim.engines.fast import _kernels, marshalling, support
from neurosim.engines.fast.hardware import count_threads, select_instruction_set
from neurosim.engines.protocol import (
    DivergenceError,
    Engine,
    Evaluation,
    OutputField,
    TrainingChunk,
    TrainingInterrupted,
    read_frozen_flags,
)

UPDATE_COUNT, MISTAKE_COUNT, CORRECT_STREAK = range(3)  # indices of `Counters` in c/network.h
O_COLUMN = support.COLUMNS.index("o")


class FastEngine(Engine):
    name = "fast"

    def __init__(
        self, network: Network, rule: Rule, create_object_engine: Callable[[], Engine]
    ) -> None:
        """Marshal `network` and `rule`. `create_object_engine` is used to locate a divergence."""
        edges, self._parameters = marshalling.marshal_edges(network)
        self._handle = _kernels.create_network(
            select_instruction_set(network, rule),
            count_threads(),
            marshalling.marshal_neurons(network),
            edges,
            marshalling.marshal_rule(rule),
            marshalling.marshal_optimizer(rule),
            marshalling.marshal_context(network),
            marshalling.marshal_dropout(network, rule),
        )
        self._network, self._create_object_engine = network, create_object_engine
        self._layers, self._neurons = network.layers, network.neurons[:-1]  # ũ has no values
        self.frozen_flags = edges.frozen_flags.tobytes()
        if edges.parameter_indices is not None:
            self.frozen_flags = read_frozen_flags(self._parameters)
        self._columns = (*support.COLUMNS, *rule.optimizer.state)
        self._state_fields = ["weight", *["previous"] * bool(rule.momentum), *rule.optimizer.state]
        self._counters = array("q", [0, 0, 0])
        self._has_loaded = self._is_dirty = False
        edge_nanoseconds = len(edges.sources) // (8 if edges.parameter_indices is None else 2)
        sample_nanoseconds = edge_nanoseconds + 10 * len(network.computing_neurons)
        self.samples_per_chunk = max(1, 10**8 // sample_nanoseconds)
        # With small batches, the optimizer's step dominates the time per update.
        step_nanoseconds = 4 * len(self._parameters)
        self._max_updates = (
            max(1, 10**8 // step_nanoseconds) if rule.optimizer.state else sys.maxsize
        )

    @property
    def mistakes(self) -> int:
        return self._counters[MISTAKE_COUNT]

    @property
    def correct_streak(self) -> int:
        return self._counters[CORRECT_STREAK]

    def load_from_graph(self) -> None:
        try:
            weights = array("d", list(map(itemgetter("weight"), self._parameters)))
        except KeyError, TypeError, OverflowError:
            check_edges(self._network)
            raise
        # In later loads, a non-finite weight may be the result of a divergence.
        if not self._has_loaded and not np.isfinite(weights).all():
            check_edges(self._network)
        self._has_loaded = True
        self._write_column("weight", weights)
        for field in NEURON_FIELDS:
            self._write_column(field, map(attrgetter(field), self._neurons))

    def store_to_graph(self) -> None:
        if not self._is_dirty:  # evaluation alone leaves the weights' types unchanged
            return
        for attributes, weight in zip(self._parameters, self._read_column("weight"), strict=True):
            attributes["weight"] = weight
        for field in NEURON_FIELDS:
            start = 0 if field == "o" else len(self._layers[0])  # inputs have only o
            pairs = zip(self._neurons, self._read_column(field), strict=True)
            for u, value in islice(pairs, start, None):
                setattr(u, field, value)
        self._is_dirty = False

    def train_chunk(self, chunk: TrainingChunk) -> int:
        """Train on `chunk` in C. On divergence, roll back and retry with half the updates."""
        max_updates, initial_count = self._max_updates, self._counters[UPDATE_COUNT]
        try:
            while max_updates:
                update_count, is_finite = self._run_chunk(chunk, max_updates)
                if is_finite:
                    return update_count
                max_updates = update_count // 2
        except BaseException as cause:
            if update_count := self._counters[UPDATE_COUNT] - initial_count:
                raise TrainingInterrupted(update_count, cause) from None
            raise
        return self._train_on_object_engine(chunk.get_first_update())

    def sum_batch(self, samples: Samples) -> State | None:
        """Run the batch variant over `samples`, and stop before the weights are updated.

        Return each parameter's `sum` of the optimizer's terms (0 if it is frozen), with the
        neurons' values after the last sample; or None if a value is not finite.
        """
        chunk = TrainingChunk(samples, np.arange(len(samples))[None], len(samples))
        _, is_finite = self._run_chunk(chunk, max_updates=1, is_sum_only=True)
        sums = np.where(np.frombuffer(self.frozen_flags, bool), 0, self._read_column("sum"))
        if not (is_finite and np.isfinite(sums).all()):
            return None
        return self._create_state({"sum": sums.tolist()})

    def evaluate_blocks(
        self, samples: Samples, field: OutputField, layer: int, block_size: int
    ) -> Iterator[Evaluation]:
        arrays, row_count = marshalling.marshal_samples(samples), len(samples.inputs)
        layer, column = layer % len(self._layers), self._columns.index(field or "o")
        errors = 0.0, 0.0
        for start in range(0, max(1, row_count), block_size):
            end = min(row_count, start + block_size)
            values = np.empty((end - start if field else 0, len(self._layers[layer])))
            errors = _kernels.evaluate_samples(
                self._handle, arrays, (start, end), errors, layer, column, values if field else None
            )
            yield Evaluation(values, *errors)

    def compute_outputs(self, inputs: NDArray[np.float64]) -> NDArray[np.float64]:
        row_count, layer = len(inputs), len(self._layers) - 1
        values, arrays = np.empty((row_count, len(self._layers[layer]))), (inputs, *(None,) * 4)
        _kernels.evaluate_samples(
            self._handle, arrays, (0, row_count), (0, 0), layer, O_COLUMN, values
        )
        return values

    def get_weights(self) -> Sequence[Number]:
        return self._read_column("weight")

    def get_parameter_attributes(self) -> Sequence[dict[str, Any]]:
        return self._parameters

    def get_state(self) -> State:
        return self._create_state({field: self._read_column(field) for field in self._state_fields})

    def set_state(self, state: State) -> None:
        for field, values in {**state.parameters, **state.neurons}.items():
            if field in self._state_fields or field in NEURON_FIELDS:
                self._write_column(field, values)
        self._counters[UPDATE_COUNT] = state.update_count
        self._counters[MISTAKE_COUNT] = state.mistakes
        self._counters[CORRECT_STREAK] = state.correct_streak
        self._is_dirty = True

    def _create_state(self, parameters: dict[str, Sequence[Number]]) -> State:
        neurons = {field: self._read_column(field) for field in NEURON_FIELDS}
        update_count = self._counters[UPDATE_COUNT]
        return State(parameters, neurons, self.mistakes, self.correct_streak, update_count)

    def _read_column(self, field: str) -> array[float]:
        size = len(self._neurons if field in NEURON_FIELDS else self._parameters)
        values = array("d", [0]) * size
        _kernels.copy_column(self._handle, self._columns.index(field), values, False)
        return values

    def _write_column(self, field: str, values: Iterable[Number]) -> None:
        floats = values if isinstance(values, array) else np.fromiter(values, float)
        _kernels.copy_column(self._handle, self._columns.index(field), floats, True)

    def _run_chunk(
        self, chunk: TrainingChunk, max_updates: int, is_sum_only: bool = False
    ) -> tuple[int, bool]:
        """Return the number of updates attempted, and whether they were finite and committed."""
        self._is_dirty = True
        criteria = chunk.criteria if len(chunk.order) > 1 else None  # C tests between epochs
        return _kernels.train_chunk(
            self._handle,
            marshalling.marshal_samples(chunk.samples, is_training=True),
            np.ascontiguousarray(chunk.order),
            chunk.batch_size,
            max_updates,
            is_sum_only,
            self._counters,
            *(marshalling.marshal_criteria(criteria) if criteria else ()),
        )

    def _train_on_object_engine(self, update: TrainingChunk) -> int:
        """Rerun `update` in the scheduler, which stops at the first non-finite quantity."""
        engine = self._create_object_engine()
        engine.set_state(self.get_state())
        try:
            engine.train_chunk(update)
        except DivergenceError:
            self.set_state(engine.get_state())
            raise
        self.set_state(engine.get_state())
        return 1
