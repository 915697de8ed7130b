"""The messages after a move: undone edits, divergence, and the run's end."""

from collections.abc import Iterator

from neurosim.core.arithmetic import to_float
from neurosim.debugger.session import DebugSession
from neurosim.formatting import format_count
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.training.progress import Divergence

STOP_REASONS = {"epochs": "its last epoch", "converged": "an epoch without a mistake"}


def collect_status_messages(session: DebugSession, formatter: FormulaFormatter) -> Iterator[str]:
    """Yield the messages, and clear `session.undone_edits` so that each is reported once."""
    if symbols := [formatter.format_quantity(edit.quantity) for edit in session.undone_edits]:
        session.undone_edits.clear()
        yield f"Undid the change to {', '.join(dict.fromkeys(symbols))}."
    event, end = session.frame.last_event, session.timeline.end
    if event and session.frame.has_diverged:
        yield f"Here {Divergence(event.update, event.quantity, to_float(event.value))}."
    elif session.updates_past_end is None:
        return
    elif not end:
        yield "That was the last sample; this scenario has no training."
    elif session.updates_past_end:
        yield f"This is past the run's end, which came after {format_count(end.updates, 'update')}."
    else:
        reason = STOP_REASONS.get(str(end.stopped), f"by {end.stopped}")
        best_epoch_note = f", on the weights of epoch {end.best.epoch:,}" if end.best else ""
        yield f"The run ends here ({reason}){best_epoch_note}; step, epoch and goto go on."
