"""Computes the values of an update, or of a part of it, on a separate engine."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from neurosim.core.arithmetic import Arithmetic, Number
from neurosim.core.network import Network
from neurosim.core.rule import Rule
from neurosim.core.scheduler import Sample
from neurosim.core.state import State
from neurosim.data.samples import Samples
from neurosim.engines.objects import ObjectEngine
from neurosim.engines.protocol import DivergenceError, TrainingChunk
lazy from neurosim.engines.fast.engine import FastEngine

type NeuronColumns = Mapping[str, Sequence[Number]]  # as in `State.neurons`


class ReplayEngine:
    """Each method computes from the state `start`, and leaves `network` unchanged."""

    def __init__(self, network: Network, rule: Rule, arithmetic: Arithmetic, is_fast: bool) -> None:
        def create_object_engine() -> ObjectEngine:
            return ObjectEngine(network.copy(), rule, arithmetic)

        self.rule, self.arithmetic = rule, arithmetic
        self._engine: FastEngine | ObjectEngine
        if is_fast:
            self._engine, self.network = FastEngine(network, rule, create_object_engine), network
        else:  # ObjectEngine mutates its network, so it receives a copy
            self._engine = create_object_engine()
            self.network = self._engine.scheduler.network

    def run_update(self, start: State, batch: Sequence[Sample]) -> State | None:
        """Return the state after the update on `batch`, or None if it diverges."""
        self._engine.set_state(start)
        order = np.arange(len(batch))[None]
        try:
            self._engine.train_chunk(TrainingChunk(self._to_samples(batch), order, len(batch)))
        except DivergenceError:
            return None
        return self._engine.get_state()

    def sum_samples(self, start: State, samples: Sequence[Sample]) -> State | None:
        """Return `FastEngine.sum_batch` of `samples`. Requires `is_fast` and batch training."""
        assert not isinstance(self._engine, ObjectEngine)
        self._engine.set_state(start)
        return self._engine.sum_batch(self._to_samples(samples))

    def propagate_sample(self, start: State, sample: Sample, is_training: bool) -> NeuronColumns:
        """Return the values after the forward pass and, if `is_training`, the backward pass."""
        engine = self._engine
        if isinstance(engine, ObjectEngine):
            engine.set_state(start)
            deque(engine.scheduler.forward(sample, is_training), maxlen=0)
            deque(engine.scheduler.backward() if is_training else (), maxlen=0)
            return engine.get_state().neurons
        if is_training:
            run_passes = self.run_update if self.rule.is_online else self.sum_samples
            state = run_passes(start, [sample])
            assert state, "propagate_sample requires a non-diverging update"
            return state.neurons
        engine.set_state(start)
        samples, layers = Samples(np.array([sample.inputs])), self.network.layers
        nets = (engine.evaluate_samples(samples, "net", k) for k in range(1, len(layers)))
        return {"net": [*sample.inputs, *chain(*(each.values[0].tolist() for each in nets))]}

    def find_parameter_indices(self, attributes: Iterable[dict[str, Any]]) -> list[int]:
        """Return the index in a state's columns for each attribute dictionary of `network`."""
        sorted_ids, indices = self._parameter_ids
        ids = np.fromiter(map(id, attributes), np.uintp)
        return indices[sorted_ids.searchsorted(ids)].tolist()  # type: ignore[no-any-return]

    @cached_property
    def _parameter_ids(self) -> tuple[Any, Any]:
        ids = np.fromiter(map(id, self._engine.get_parameter_attributes()), np.uintp)
        return np.sort(ids), ids.argsort()

    def _to_samples(self, batch: Sequence[Sample]) -> Samples:
        inputs, targets, _, starts, masks = zip(*batch, strict=True)
        output_count, target_counts = len(self.network.outputs), list(map(len, targets))
        padded_targets = np.array([[*row, *[0] * (output_count - len(row))] for row in targets])
        mask_rows = np.array(masks, np.uint8) if len(masks[0]) else None
        return Samples(
            np.array(inputs), padded_targets, np.array(starts), mask_rows, np.array(target_counts)
        )
