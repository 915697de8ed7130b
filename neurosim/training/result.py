"""The result of a run."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from neurosim.core.arithmetic import to_float
from neurosim.training.history import History, HistoryRecorder, build_empty_history
from neurosim.training.progress import Divergence, StopReason
from neurosim.training.run import Run
lazy from neurosim.render.result_display import format_result_html, plot_history

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Result:
    """The result of `train`. `error` and `accuracy` are measured on the training set."""

    engine: str
    epochs: int
    updates: int
    stopped: StopReason | None
    error: float | None  # E summed over the set
    accuracy: float | None
    mistakes: int  # the perceptron's mistakes, summed over all epochs
    divergence: Divergence | None
    history: History = field(repr=False)

    def plot(self, path: str | Path | None = None, *, force: bool = False) -> Figure | None:
        """Draw `history`: to an image file, in a notebook, or else as text on standard output.

        Return the figure, if Matplotlib is installed. `force` replaces any file at `path`.
        """
        return plot_history(self.history, path, force)

    def _repr_html_(self) -> str:
        return format_result_html(self)


def summarize_run(run: Run, recorder: HistoryRecorder | None = None) -> Result:
    """Return the result of `run`. Without a `recorder`, the history is empty."""
    score = run.compute_score(run.samples)
    error = None if score.error is None else to_float(score.error)
    stop_reason, divergence = run.stopped, run.progress.divergence
    if run.updates and not divergence and not math.isfinite(error or 0):
        # The final weights are finite, but the outputs overflow.
        stop_reason, divergence = "diverged", Divergence(run.updates, "error", error or 0)
    return Result(
        engine=run.engine.name,
        epochs=run.epochs,
        updates=run.updates,
        stopped=stop_reason,
        error=error,
        accuracy=None if divergence else score.accuracy,
        mistakes=run.engine.mistakes,
        divergence=divergence,
        history=recorder.build_history(error) if recorder else build_empty_history(run),
    )
