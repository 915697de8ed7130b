"""A training run: epochs until a stopping criterion is met. It can pause at any update."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from neurosim.core.arithmetic import to_float
from neurosim.core.events import Event, generate_forward_events, generate_update_events
from neurosim.core.network import Network
from neurosim.core.scheduler import Sample, Scheduler
from neurosim.core.state import State, capture_state, restore_state
from neurosim.data.samples import Samples
from neurosim.engines.objects import list_samples
from neurosim.engines.protocol import DivergenceError, TrainingChunk, TrainingInterrupted
from neurosim.engines.selection import EngineChoice
from neurosim.errors import InputError, check_integer, raise_if_errors
from neurosim.training.batch_sampler import BatchSampler
from neurosim.training.compatibility import find_mask_errors
from neurosim.training.edits import get_structure_key, is_engine_current, transfer_state
from neurosim.training.evaluator import Evaluator
from neurosim.training.progress import Checkpoint, Divergence, Progress, StopReason
from neurosim.training.settings import Settings
from neurosim.training.slow_runs import (
    MIN_SLOW_SECONDS,
    describe_fallback,
    estimate_object_seconds,
    warn_of_fallback,
)
from neurosim.training.stopping import build_criteria, find_stop_reason, track_validation_error
from neurosim.variants import create_scheduler

if TYPE_CHECKING:
    from neurosim.training.history import HistoryRecorder


class Run(Evaluator):
    recorder: HistoryRecorder | None = None
    has_warned = False  # whether the warning about the object-engine fallback was issued

    def __init__(
        self,
        network: Network,
        samples: Samples,
        settings: Settings,
        *,
        validation: Samples | None = None,
        generate_samples: Callable[[Run], Samples] | None = None,
        seed: int = 1,
        engine: EngineChoice = "auto",
    ) -> None:
        """Train `network` in place. `generate_samples` replaces the samples before each epoch."""
        self.validation, self.generate_samples = validation, generate_samples
        self._has_validation = validation is not None
        super().__init__(network, settings, engine)
        raise_if_errors(find_mask_errors(network, samples, settings))
        is_one_sequence = network.context and samples.starts is None  # disables shuffling
        probabilities = self.rule.get_dropout_by_neuron(self.scheduled_network).values()
        dropout = list(probabilities) if samples.masks is None else []
        sample_count = len(self.convert_samples(samples))
        self.sampler = BatchSampler(sample_count, settings, seed, not is_one_sequence, dropout)
        self.is_training = settings.max_epochs > 0
        self.progress = Progress(samples, stopped=None if self.is_training else "untrained")
        if generate_samples:
            with self.hold_engine_state():
                self.progress = self.progress._replace(samples=generate_samples(self))

    @property
    def samples(self) -> Samples:
        return self.progress.samples

    def convert_samples(self, samples: Samples) -> Samples:
        """Return `samples` in the input format of `scheduled_network`."""
        return samples

    @property
    def updates(self) -> int:
        return self.progress.updates

    @property
    def epochs(self) -> int:
        """The number of complete epochs."""
        return self.updates // self.sampler.updates_per_epoch

    @property
    def max_updates(self) -> int:
        return self.settings.max_epochs * self.sampler.updates_per_epoch

    @property
    def stopped(self) -> StopReason | None:
        return self.progress.stopped

    def advance(
        self, updates: int | None = None, on_progress: Callable[[Run], None] | None = None
    ) -> None:
        """Run `updates` more updates, or all. `on_progress` is called several times a second."""
        end = self.max_updates
        if updates is not None:
            check_integer("updates", updates)
            end = min(end, self.updates + updates)
        self._apply_network_edits()
        with self.hold_engine_state():
            while not self.stopped and self.updates < end:
                self.warn_if_slow(end)
                try:
                    self._record_updates(self.engine.train_chunk(self._get_chunk(end)))
                except DivergenceError as error:
                    self._record_divergence(error)
                except TrainingInterrupted as interruption:
                    self._record_updates(interruption.updates)
                    raise interruption.cause from None
                if on_progress:
                    on_progress(self)

    def steps(self) -> Iterator[Event]:
        """Train to completion on the network's objects, yielding an event for each assignment."""
        if not self.is_training:
            yield from self.generate_events(self._create_scheduler())
        engine = None
        while not self.stopped:
            self._apply_network_edits()
            state = self.get_state()
            if engine is not self.engine:  # at the start, and after an edit
                engine, scheduler = self.engine, self._create_scheduler()
            restore_state(scheduler, state)
            for event in self.generate_events(scheduler):
                yield event
                if event.assigned.names and not self.arithmetic.is_finite(event.value):
                    self._record_divergence(DivergenceError(0, event.quantity, event.value))
                    return
            self.commit_update(capture_state(scheduler))

    def generate_events(self, scheduler: Scheduler) -> Iterator[Event]:
        """Run the next update on `scheduler`; without training, each sample's forward pass."""
        if self.is_training:
            return generate_update_events(scheduler, self.get_next_batch(), self.updates + 1)
        rows = np.arange(len(self.samples))
        return generate_forward_events(scheduler, list_samples(self.samples, rows))

    def get_next_batch(self) -> list[Sample]:
        return self.sampler.get_batch(self.convert_samples(self.samples), self.updates)

    def commit_update(self, state: State) -> None:
        """Record the next update, which an external scheduler ran with the result `state`."""
        self.engine.set_state(state)  # before the rebuild: `state` has the unedited columns
        self.engine.store_to_graph()
        self._apply_network_edits()
        with self.hold_engine_state():
            self._record_updates(1)

    def stop_training(self, reason: StopReason) -> None:
        """Record `reason`, and restore the best weights if early stopping has any."""
        self.progress = self.progress._replace(stopped=reason)
        if best_epoch := self.progress.best:
            with self.hold_engine_state():
                state = replace(self.engine.get_state(), parameters={"weight": best_epoch.weights})
                self.engine.set_state(state)

    def create_checkpoint(self) -> Checkpoint:
        return Checkpoint(self.progress, self.get_state())

    def restore_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Restore `checkpoint`, which may be from an equivalent run on either engine."""
        with self.hold_engine_state():
            self.progress = checkpoint.progress
            self.engine.set_state(checkpoint.state)

    def warn_if_slow(self, end: int) -> None:
        """Warn once if `auto` fell back to the object engine and `end` updates will be slow."""
        if self.has_warned or not self.fallback_reason:
            return
        if self.settings.can_stop_early:  # then only the current epoch is guaranteed
            end = min(end, (self.epochs + 1) * self.sampler.updates_per_epoch)
        if estimate_object_seconds(self, end * self.sampler.batch_size) > MIN_SLOW_SECONDS:
            self.has_warned = True
            warn_of_fallback(str(describe_fallback(self)))

    def _create_scheduler(self) -> Scheduler:
        return create_scheduler(self.scheduled_network, self.rule, self.arithmetic)

    def _build_engine(self) -> None:
        super()._build_engine()
        self._structure_key = get_structure_key(self.network)

    def _apply_network_edits(self) -> None:
        """Rebuild the engine if the network was edited since it was built."""
        engine, network = self.engine, self.network
        if self._holds_state or self.stopped:
            return
        if not is_engine_current(engine, network, self._structure_key):
            if len(network.inputs) != self.samples.inputs.shape[1]:
                raise InputError("context: the edit changes the number of inputs; start a new run")
            self._build_engine()
            transfer_state(engine.get_state(), engine.get_parameter_attributes(), self.engine)
            self.progress = self.progress._replace(best=None, improvement=None)

    def _get_chunk(self, end: int) -> TrainingChunk:
        sampler = self.sampler
        limit = min(end - self.updates, max(1, self.engine.samples_per_chunk // sampler.batch_size))
        if self.settings.patience or self.generate_samples:  # these run after every epoch
            limit = min(limit, sampler.updates_per_epoch)
        if self.recorder:
            limit = min(limit, self.recorder.next_epoch * sampler.updates_per_epoch - self.updates)
        samples = self.convert_samples(self.samples)
        chunk = sampler.get_chunk(samples, self.updates, limit)
        return chunk._replace(criteria=build_criteria(self.settings, samples))

    def _record_updates(self, update_count: int) -> None:
        self.progress = self.progress._replace(updates=self.updates + update_count)
        if self.updates % self.sampler.updates_per_epoch:
            return
        if self.settings.patience and self.validation:
            self.progress = track_validation_error(self, self.validation)
        reason = find_stop_reason(self) or self.stopped
        if self.recorder:
            self.recorder.record_epoch(is_last=bool(reason))
        if reason:
            self.stop_training(reason)
        elif self.generate_samples:
            self.progress = self.progress._replace(samples=self.generate_samples(self))

    def _record_divergence(self, error: DivergenceError) -> None:
        updates = self.updates + error.updates
        divergence = Divergence(updates + 1, error.quantity, to_float(error.value))
        self.progress = self.progress._replace(
            updates=updates, stopped="diverged", divergence=divergence
        )
