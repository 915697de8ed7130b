"""Advances a scenario's run to any update count, even past its stopping criteria."""

from collections.abc import Callable
from dataclasses import replace

from neurosim.scenario.scenario import Scenario
from neurosim.training.progress import Checkpoint, Progress
from neurosim.training.run import Run
from neurosim.training.settings import MAX_EPOCHS

MIN_FAST_EDGES = 1000  # with fewer edges, a traced update is faster than loading the fast path
WITHOUT_STOPPING = {"epochs": MAX_EPOCHS, "stop_error": None, "stop_within": None, "patience": None}


def get_resumed_progress(run: Run) -> Progress:
    """Return the progress that `run` would have if it had not stopped."""
    if not (run.stopped and run.is_training):
        return run.progress
    return Progress(run.generate_samples(run) if run.generate_samples else run.samples, run.updates)


def create_run_at(
    scenario: Scenario,
    updates: int,
    on_progress: Callable[[int, int], None] = lambda completed, total: None,
) -> tuple[Run, int | None]:
    """Return the run after `updates`, and the update at which it would have stopped, if any."""
    is_small = scenario.network.graph.number_of_edges() < MIN_FAST_EDGES
    run = scenario.start("objects" if is_small and not updates else "auto")
    run.advance(updates, lambda run: on_progress(run.updates, updates))
    if run.stopped in (None, "untrained", "diverged"):
        return run, None
    settings = scenario.settings.model_copy(update=WITHOUT_STOPPING)
    new_run = replace(scenario, settings=settings).start()
    new_run.restore_checkpoint(Checkpoint(get_resumed_progress(run), run.get_state()))
    new_run.advance(updates - run.updates, lambda run: on_progress(run.updates, updates))
    return new_run, run.updates
