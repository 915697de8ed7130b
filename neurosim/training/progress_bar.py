"""A progress bar in a terminal or a notebook, shown only after DISPLAY_DELAY_SECONDS."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, partial
from importlib import import_module
lazy import html

lazy from rich import progress
lazy from rich.console import Console

DISPLAY_DELAY_SECONDS = 0.5
NOTEBOOK_REFRESH_SECONDS = 0.2

type ProgressCallback = Callable[[int, int], None]  # receives the completed and the total count
type ProgressBar = AbstractContextManager[ProgressCallback]


def is_notebook() -> bool:
    """Return whether this process is a Jupyter kernel."""
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


def show_python_progress(label: str) -> ProgressBar:
    """Show a bar in a notebook, or in a terminal unless either standard stream is redirected."""
    if is_notebook():
        return delay_bar(partial(open_notebook_bar, label))
    if all(stream and stream.isatty() for stream in (sys.stdout, sys.stderr)):
        return delay_bar(lambda: open_terminal_bar(label, Console(stderr=True), True))
    return nullcontext(lambda completed, total: None)


@contextmanager
def delay_bar(open_bar: Callable[[], ProgressBar]) -> Iterator[ProgressCallback]:
    """Call `open_bar` at the first progress report after DISPLAY_DELAY_SECONDS."""
    start_time = time.monotonic()
    with ExitStack() as stack:
        get_bar = cache(lambda: stack.enter_context(open_bar()))

        def on_progress(completed_count: int, total_count: int) -> None:
            if time.monotonic() - start_time > DISPLAY_DELAY_SECONDS:
                get_bar()(completed_count, total_count)

        yield on_progress


@contextmanager
def open_terminal_bar(
    label: str, console: Console, redirects_stdout: bool = False
) -> Iterator[ProgressCallback]:
    """Show a bar on `console`. With `redirects_stdout`, printed text appears above it."""
    title = progress.TextColumn("{task.description}", markup=False)
    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    bar = progress.Progress(
        title, *columns, console=console, transient=True, redirect_stdout=redirects_stdout
    )
    task = bar.add_task(label)
    with bar:
        yield lambda completed, total: bar.update(task, completed=completed, total=total)


@contextmanager
def open_notebook_bar(label: str) -> Iterator[ProgressCallback]:
    """Show a bar in plain HTML, since Rich's notebook bar requires ipywidgets."""
    handle = import_module("IPython.display").display({"text/plain": ""}, raw=True, display_id=True)
    refresh_time = 0.0

    def on_progress(completed_count: int, total_count: int) -> None:
        nonlocal refresh_time
        if time.monotonic() >= refresh_time:
            refresh_time = time.monotonic() + NOTEBOOK_REFRESH_SECONDS
            bar = f'<progress value="{completed_count}" max="{total_count}"></progress>'
            text = f"{html.escape(label)} {bar} {completed_count / total_count:.0%}"
            handle.update({"text/html": text}, raw=True)

    try:
        yield on_progress
    finally:
        handle.update({"text/plain": ""}, raw=True)
