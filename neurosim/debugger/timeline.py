"""Random access to the updates of a run: restore a checkpoint, then replay on the engine."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import lru_cache

import numpy as np

from neurosim.core.arithmetic import to_float
from neurosim.core.quantities import Quantity
from neurosim.core.scheduler import Sample
from neurosim.core.state import State
from neurosim.debugger.checkpoints import CheckpointStore, get_updates_per_chunk
from neurosim.debugger.frame import RATE, UpdateFrame, ValueEdit
from neurosim.debugger.positions import AssignmentSchedule, Position
from neurosim.debugger.pruned_frame import PrunedFrame
from neurosim.engines.objects import list_samples
from neurosim.engines.selection import EngineChoice
from neurosim.render.plots.learning_curve import LearningCurve
from neurosim.scenario.scenario import Scenario
from neurosim.scenario.seek import WITHOUT_STOPPING, get_resumed_progress
from neurosim.tracing.expressions import ExpressionArithmetic
from neurosim.tracing.pruning import ComputedUpdate, PruningEngine, can_prune
from neurosim.training.gradients import build_gradient_measures
from neurosim.training.progress import Checkpoint, Progress
from neurosim.training.run import Run

ProgressCallback = Callable[[int, int], None]  # (completed, total); may raise KeyboardInterrupt


class Timeline:
    """A scenario's run with the user's edits, continued past its end without stopping criteria.

    `run` is consistent with `edits`, even after an interrupt. The weights remain in the engine,
    because the graph is never modified and reloading the graph is slower than an update.
    """

    def __init__(self, scenario: Scenario, engine: EngineChoice, min_pruned_edges: int) -> None:
        self.scenario, self.engine = scenario, engine
        self.measures = {
            **scenario.dataset.all_measures,
            **build_gradient_measures(scenario.network),
        }
        self.on_progress: ProgressCallback = lambda completed, total: None
        self.edits: list[ValueEdit] = []  # sorted by position
        self.end: Progress | None = None  # where `neurosim run` stops; None until reached
        self.diverging_update_index: int | None = None  # None until a replay diverges
        # Run settings are immutable, so one Run is cached per rate and stopping criterion.
        self._get_run, self._get_clone = (lru_cache(maxsize=3)(self._start_run) for _ in range(2))
        self.run = run = self._get_run(scenario.settings.rate, False)
        self._engine_context = ExitStack()
        self._engine_context.enter_context(run.hold_engine_state())
        self.is_fast = run.engine.name == "fast"
        self.checkpoints, self.curve = CheckpointStore(run), LearningCurve(run)
        self.curve.record_error(run)
        self.schedule = AssignmentSchedule(run)
        self._can_prune = can_prune(run, min_pruned_edges)
        self.get_pruner = lru_cache(maxsize=1)(self._create_pruner)
        self._get_computed_update = lru_cache(maxsize=2)(self._compute_update)

    @contextmanager
    def report_progress(self, on_progress: ProgressCallback) -> Iterator[None]:
        """Replace `self.on_progress` for the duration of the block."""
        previous_callback, self.on_progress = self.on_progress, on_progress
        try:
            yield
        finally:
            self.on_progress = previous_callback

    def get_run_at(self, updates: int, stop_at_end: bool = False) -> Run:
        """Return the read-only run after `updates` updates, or before an earlier divergence."""
        self._replay_to(updates, stop_at_end)
        self.run.engine.store_to_graph()
        return self.run

    def create_frame(
        self, update_index: int, quantities: Collection[Quantity] | None
    ) -> UpdateFrame:
        """Return a frame at the update's start, with the formulas of `quantities` (None: all)."""
        if self._can_prune and quantities is not None and not self.get_edits(update_index):
            update = self._get_computed_update(update_index)
            if update.end:  # None if the update diverges
                return PrunedFrame(update, quantities, self.schedule)
        self.get_run_at(update_index)
        return self._create_next_frame()

    def clone_run_at(self, updates: int, stop_error: float | None = None) -> Run:
        """Return an unbounded clone of the run after `updates`, valid until the next call."""
        state = self.get_run_at(updates).create_checkpoint().state
        clone = self._get_clone(self._get_rate(updates), True, stop_error)
        clone.restore_checkpoint(Checkpoint(get_resumed_progress(self.run), state))
        return clone

    def get_edits(self, update_index: int) -> list[ValueEdit]:
        return [edit for edit in self.edits if edit.position.updates == update_index]

    def add_edit(self, edit: ValueEdit) -> None:
        self.edits.append(edit)
        self._invalidate_after(edit.position.updates)

    def undo_edits_after(self, position: Position) -> list[ValueEdit]:
        """Remove and return the edits after `position`."""
        if undone_edits := [edit for edit in self.edits if edit.position > position]:
            del self.edits[-len(undone_edits) :]
            self._invalidate_after(undone_edits[0].position.updates)
        return undone_edits

    def _replay_to(self, updates: int, stop_at_end: bool = False) -> None:
        if self.diverging_update_index is not None:
            updates = min(updates, self.diverging_update_index)
        self._seek_replay_start(updates)
        start = self.run.updates
        checkpoint_stops = self.checkpoints.plan_checkpoints(updates)
        curve_stops = self.curve.get_pending_updates(start + 1, updates)
        stops = checkpoint_stops | curve_stops | {edit.position.updates for edit in self.edits}
        for stop in sorted(stop for stop in stops if start < stop <= updates):
            while self.run.updates < stop:
                self.on_progress(self.run.updates - start, updates - start)
                if not self._advance_run(stop):
                    self.diverging_update_index = index = self.run.updates
                    self._restore_latest_checkpoint(index)  # the run stopped within an update
                    self._replay_to(index)
                    return
                if self.run.stopped and not self.end:
                    self.end = self.run.progress
                    self.checkpoints.add_checkpoint(self.run)
                    if stop_at_end:
                        return
            if stop in curve_stops:
                self.curve.record_error(self.run)
            if stop in checkpoint_stops:
                self.checkpoints.add_checkpoint(self.run)

    def _seek_replay_start(self, target: int) -> None:
        """Restore a checkpoint, unless `run` is already at least as close to `target`."""
        max_start = self.curve.find_replay_start(target)
        checkpoint_updates = self.checkpoints.get_latest_checkpoint(max_start).progress.updates
        if not checkpoint_updates <= self.run.updates <= max_start:
            self._restore_latest_checkpoint(max_start)

    def _invalidate_after(self, updates: int) -> None:
        self._get_computed_update.cache_clear()
        self.checkpoints.discard_after(updates)
        self.curve.discard_errors_after(updates)
        self.diverging_update_index = None
        if self.end and self.end.updates > updates:
            self.end = None
        if self.run.updates > updates:
            self._restore_latest_checkpoint(updates)

    def _get_rate(self, updates: int) -> float:
        """Return the learning rate after the edits of the first `updates` updates."""
        edits = (edit for edit in self.edits if edit.position.updates < updates)
        rates = [edit.value for edit in edits if edit.quantity == RATE]
        return to_float(rates[-1]) if rates else self.scenario.settings.rate

    def _restore_latest_checkpoint(self, max_updates: int) -> None:
        checkpoint = self.checkpoints.get_latest_checkpoint(max_updates)
        self._restore_run(checkpoint, self._get_rate(checkpoint.progress.updates))

    def _restore_run(self, checkpoint: Checkpoint, rate: float) -> None:
        is_unbounded = self.end is not None and checkpoint.progress.updates >= self.end.updates
        if (run := self._get_run(rate, is_unbounded)) is not self.run:
            self.run = run
            self._engine_context.close()
            self._engine_context.enter_context(run.hold_engine_state())
        self.run.restore_checkpoint(checkpoint)

    def _start_run(self, rate: float, is_unbounded: bool, stop_error: float | None = None) -> Run:
        stopping_settings = WITHOUT_STOPPING | {"stop_error": stop_error} if is_unbounded else {}
        settings = self.scenario.settings.model_copy(update={"rate": rate} | stopping_settings)
        return replace(self.scenario, settings=settings).start(self.engine)

    def _advance_run(self, max_updates: int) -> bool:
        """Run at least one update, up to `max_updates`. Return False on divergence."""
        edits = self.get_edits(self.run.updates)
        if any(edit.is_within_update for edit in edits):
            frame = self._create_next_frame()
            while frame.step():
                self.on_progress(0, 1)
            if not frame.has_diverged:
                self._resume_from(state := frame.get_state())
                self.run.commit_update(state)
            return not frame.has_diverged
        if edits:
            self._resume_from(self._create_next_frame().get_state())
        elif self.run.stopped:
            self._resume_from(self.run.create_checkpoint().state)
        self.run.advance(min(max_updates - self.run.updates, get_updates_per_chunk(self.run)))
        return self.run.stopped not in ("diverged", "untrained")

    def _resume_from(self, state: State) -> None:
        """Load `state`, clear the stop reason, and apply the next update's edits of the rate."""
        checkpoint = Checkpoint(get_resumed_progress(self.run), state)
        self._restore_run(checkpoint, self._get_rate(self.run.updates + 1))

    def _create_pruner(self, rate: float) -> PruningEngine:
        rule = replace(self.run.rule, rate=rate)
        return PruningEngine(
            self.scenario.scheduled_network, rule, self.run.arithmetic, self.is_fast
        )

    def _compute_update(self, update_index: int) -> ComputedUpdate:
        run = self.get_run_at(update_index)
        return ComputedUpdate(self.get_pruner(run.rule.rate), run, self._get_next_batch())

    def _get_next_batch(self) -> list[Sample]:
        run, samples = self.run, get_resumed_progress(self.run).samples
        if run.is_training:
            return run.sampler.get_batch(run.convert_samples(samples), run.updates)
        return list_samples(samples, np.arange(len(samples)))

    def _create_next_frame(self) -> UpdateFrame:
        run, batch = self.run, self._get_next_batch()
        scheduler = run.clone_scheduler(ExpressionArithmetic(run.arithmetic))
        return UpdateFrame(
            scheduler, run.updates, batch, self.schedule, self.get_edits(run.updates)
        )
