"""`continue`: the search for the next breakpoint hit."""

from collections.abc import Collection

from neurosim.debugger.breakpoints import AssignmentBreakpoint, Breakpoint, MeasureBreakpoint
from neurosim.debugger.checkpoints import get_updates_per_chunk
from neurosim.debugger.positions import Position
from neurosim.debugger.session import DebugSession


class BreakpointSearch:
    def __init__(self, session: DebugSession, breakpoints: Collection[Breakpoint]) -> None:
        self.session, self.timeline, self.breakpoints = session, session.timeline, breakpoints
        self._assignment_breakpoints = [
            b for b in breakpoints if isinstance(b, AssignmentBreakpoint)
        ]
        self._measure_breakpoints = [b for b in breakpoints if isinstance(b, MeasureBreakpoint)]

    def run_to_next_hit(self) -> Breakpoint | None:
        """Run to the next hit and return its breakpoint, or stop at the end and return None."""
        session, timeline = self.session, self.timeline
        if not session.schedule.is_training:
            return self._step_through_update()
        max_updates = session.scenario.settings.max_epochs * session.schedule.updates_per_epoch
        if session.updates_past_end is not None:
            overrun_updates = session.overrun_samples // timeline.run.sampler.batch_size
            limit = session.updates + max(max_updates, overrun_updates)
            return self._search_until(limit) if self.breakpoints else None
        limit = timeline.end.updates if timeline.end else max_updates
        if hit := self._search_until(limit, stop_at_end=True):
            return hit
        end = timeline.end
        if self._measure_breakpoints and end and end.stopped in ("stop_error", "stop_within"):
            if hit := self._search_until(max_updates):  # may be met after the run's end
                return hit
            session.move_to(Position(end.updates))
        return None

    def _search_until(self, limit: int, stop_at_end: bool = False) -> Breakpoint | None:
        session, on_progress = self.session, self.timeline.on_progress
        session.move_to(session.schedule.normalize_position(session.position))
        with self.timeline.report_progress(lambda *_: on_progress(session.updates, limit)):
            while session.updates < limit:
                if stop_at_end and session.updates_past_end is not None:
                    break
                if hit := self._advance_chunk(limit):
                    return hit
                if session.updates == self.timeline.diverging_update_index:
                    return self._step_through_update()
        return None

    def _advance_chunk(self, limit: int) -> Breakpoint | None:
        """Skip hit-free updates up to `limit`, or search one update. Return any breakpoint hit."""
        session, timeline = self.session, self.timeline
        updates, assignments = session.position
        skip_count = 0
        if not (assignments or timeline.get_edits(updates)):  # a clone has no edits or offset
            max_count = min(get_updates_per_chunk(timeline.run), limit - updates)
            skip_counts = (
                b.count_skippable_updates(timeline, updates, max_count) for b in self.breakpoints
            )
            skip_count = min(skip_counts, default=max_count)
        if not skip_count and self._assignment_breakpoints and (hit := self._step_through_update()):
            return hit
        session.move_to_update(min(updates + max(1, skip_count), limit), stop_at_end=True)
        if session.updates == updates:
            return None
        return next(
            (b for b in self._measure_breakpoints if b.is_hit_at(timeline, session.updates)), None
        )

    def _step_through_update(self) -> Breakpoint | None:
        """Return the first breakpoint that a remaining assignment of this update hits, or None."""
        session, quantities = self.session, [each.quantity for each in self._assignment_breakpoints]
        matches_any_parameter = any(
            each.kind.subject == "parameter" and not each.quantity.names
            for each in self._assignment_breakpoints
        )
        session.require_formulas(
            None if matches_any_parameter else [each for each in quantities if each.names]
        )
        if all(each.kind.stage == "stored" for each in self._assignment_breakpoints):
            session.skip_to_last_sample()
        frame = session.frame
        while event := frame.step():
            self.timeline.on_progress(0, 1)
            if hit := next((b for b in self._assignment_breakpoints if b.is_hit_by(event)), None):
                session.move_to(session.position)
                return hit
        return None
