"""A progress bar that is shown if standard error is a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from neurosim.cli.console import stderr_console
lazy from neurosim.training.progress_bar import ProgressBar, delay_bar, open_terminal_bar
lazy from neurosim.training.run import Run


def show_progress(label: str) -> ProgressBar:
    """Return a context manager that yields `on_progress(completed, total)` for the bar `label`."""
    if not stderr_console.is_terminal:
        return nullcontext(lambda completed, total: None)
    return delay_bar(lambda: open_terminal_bar(label, stderr_console))


@contextmanager
def show_training_progress(
    label: str, update_count: int | None = None
) -> Iterator[Callable[[Run], None]]:
    """Yield an `on_progress` callback for `Run.advance`."""
    with show_progress(label) as on_progress:
        yield lambda run: on_progress(run.updates, update_count or run.max_updates)
