"""Running a scenario under a timeout."""

import time

from neurosim.scenario.scenario import Scenario
from neurosim.scenario.seek import create_run_at
from neurosim.training.run import Run


def run_with_timeout(
    scenario: Scenario, update_count: int | None, timeout_seconds: float, ignores_stopping: bool
) -> Run:
    """Return a new run after `update_count` updates (None: all), or raise TimeoutError."""
    deadline = time.monotonic() + timeout_seconds

    def check_deadline(*_: object) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    if ignores_stopping and update_count:
        return create_run_at(scenario, update_count, check_deadline)[0]
    run = scenario.start()
    run.advance(update_count, check_deadline)
    return run
