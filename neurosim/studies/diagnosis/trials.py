"""Trial runs of a scenario with a fix, within a budget of estimated time."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from neurosim.core.arithmetic import to_float
from neurosim.data.samples import Samples
from neurosim.errors import InputError
from neurosim.scenario.document import parse_overrides
from neurosim.scenario.scenario import Scenario
from neurosim.studies.diagnosis.fixes import FixKeys, format_assignments
from neurosim.training.run import Run

type ScenarioBuilder = Callable[[Mapping[str, Any]], Scenario]  # from additional overrides

LEARNED_THRESHOLD = 0.1  # the maximum `FitMetrics.unexplained` of a network that has learned
FAILURE_THRESHOLD = 0.9  # the minimum `FitMetrics.unexplained` of a network that has not learned
TRIALS_PER_BUDGET = 20  # the time limit of one trial is `budget_seconds` / TRIALS_PER_BUDGET


class FitMetrics(NamedTuple):
    """The goodness of fit of a network on a set of samples."""

    error: float  # E summed over the set
    # 1 − R²: the squared error divided by that of the best constant output, comparable across
    # losses. For constant targets, the baseline is the output, 0 or 1, with the larger error.
    unexplained: float


DIVERGED_FIT = FitMetrics(math.inf, math.inf)


@dataclass(frozen=True)
class TrialResult:
    fix: list[str]
    training: FitMetrics
    held_out: FitMetrics | None  # on the validation set, or else on the test set
    accuracy: float | None
    epochs: float
    is_truncated: bool  # by the budget
    has_met_criterion: bool
    has_missed_criterion: bool

    @property
    def has_learned(self) -> bool:
        is_accurate = (
            self.training.unexplained <= LEARNED_THRESHOLD and not self.has_missed_criterion
        )
        return is_accurate or self.has_met_criterion


def has_missed_criterion(run: Run) -> bool:
    settings = run.settings
    has_criterion = (
        settings.stop_error or settings.stop_within is not None or run.rule.is_perceptron
    )
    return bool(has_criterion) and run.stopped == "epochs"


def measure_fit(run: Run, samples: Samples) -> FitMetrics:
    assert samples.targets is not None
    if run.stopped == "diverged":
        return DIVERGED_FIT
    outputs, error, _ = run.evaluate_samples(samples)
    targets = samples.targets.astype(float)
    baseline = np.square(targets - targets.mean(axis=0)).sum()
    if not np.ptp(targets, axis=0).any():
        baseline = np.maximum(np.square(targets), np.square(1 - targets)).sum()
    with np.errstate(all="ignore"):
        fit = FitMetrics(to_float(error), float(np.square(targets - outputs).sum() / baseline))
    return fit if math.isfinite(sum(fit)) else DIVERGED_FIT


def get_held_out_samples(scenario: Scenario) -> Samples | None:
    return scenario.dataset.validation or scenario.dataset.test


def measure_run(scenario: Scenario, run: Run, fix: list[str] | None = None) -> TrialResult:
    held_out = get_held_out_samples(scenario)
    with run.hold_engine_state():
        training = measure_fit(run, run.samples)
        return TrialResult(
            fix or [],
            training,
            measure_fit(run, held_out) if held_out else None,
            None if training is DIVERGED_FIT else run.compute_score(run.samples).accuracy,
            run.updates / run.sampler.updates_per_epoch,
            is_truncated=not run.stopped,
            has_met_criterion=run.stopped in ("converged", "stop_error", "stop_within"),
            has_missed_criterion=has_missed_criterion(run),
        )


def estimate_update_seconds(run: Run) -> float:
    """Estimate the seconds per update of `run` from its size, independently of the machine."""
    sample_seconds = 0.1 / run.engine.samples_per_chunk
    step_seconds = 4e-9 * len(run.engine.frozen_flags) * bool(run.rule.optimizer.state)
    epoch_seconds = 1e-3 if run.generate_samples else 1e-4 if run.settings.patience else 0
    return (
        2 * sample_seconds * run.sampler.batch_size
        + step_seconds
        + epoch_seconds / run.sampler.updates_per_epoch
    )


def estimate_setup_seconds(run: Run) -> float:
    """Estimate the seconds to rebuild the scenario of `run` and to measure its fit."""
    value_count = len(run.samples) * run.samples.row_width
    evaluation_seconds = 0.1 * len(run.samples) / run.engine.samples_per_chunk
    edge_count = run.scheduled_network.graph.number_of_edges()
    return 4e-3 + 5e-6 * edge_count + 4e-8 * value_count + evaluation_seconds


class TrialRunner:
    def __init__(
        self,
        run: Run,
        build_scenario: ScenarioBuilder,
        budget_seconds: float,
        on_progress: Callable[[int, int], None] = lambda completed, total: None,
    ) -> None:
        self._build_scenario, self._on_progress = build_scenario, on_progress
        self._budget_seconds = self._remaining_seconds = budget_seconds
        self._setup_seconds = estimate_setup_seconds(run)
        self.trial_count = 0

    @property
    def is_exhausted(self) -> bool:
        return self._remaining_seconds < self._setup_seconds

    def try_fix(self, keys: FixKeys) -> TrialResult | None:
        """Train with `keys`. Return None if they are invalid, or if the budget is exhausted."""
        # An expectation may name an edge that the fix removes.
        for fix in map(format_assignments, (keys, {**keys, "expect": []})):
            if self.is_exhausted:
                break
            try:
                scenario = self._build_scenario(parse_overrides(fix))
            except InputError:
                continue
            return self.try_scenario(scenario, fix)
        return None

    def try_scenario(self, scenario: Scenario, fix: list[str]) -> TrialResult | None:
        if self.is_exhausted:
            return None
        settings = scenario.settings.model_copy(update={"arithmetic": "float64"})
        run = replace(scenario, settings=settings).start()
        update_seconds, epoch_length = estimate_update_seconds(run), run.sampler.updates_per_epoch
        seconds = min(self._budget_seconds / TRIALS_PER_BUDGET, self._remaining_seconds)
        max_updates = max(1, int(seconds / update_seconds))
        with run.hold_engine_state():
            run.advance(max_updates - max_updates % epoch_length or max_updates)
            trial = measure_run(scenario, run, fix)
        self._remaining_seconds -= self._setup_seconds + run.updates * update_seconds
        self.trial_count += 1
        self._on_progress(round(100 * (1 - self._remaining_seconds / self._budget_seconds)), 100)
        return trial
