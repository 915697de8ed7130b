"""`neurosim.diagnose`, and the diagnosis of a finished run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from neurosim.core.network import Network
from neurosim.data.samples import Samples
from neurosim.formatting import format_count
from neurosim.scenario.in_memory import resolve_scenario
from neurosim.scenario.scenario import Scenario
from neurosim.studies.diagnosis.diagnoser import TrainingDiagnoser, describe_fit
from neurosim.studies.diagnosis.findings import Diagnosis, DiagnosisFinding
from neurosim.studies.diagnosis.overrides import override_scenario
from neurosim.studies.diagnosis.symptoms import select_measured_rows
from neurosim.studies.diagnosis.trials import (
    DIVERGED_FIT,
    FAILURE_THRESHOLD,
    LEARNED_THRESHOLD,
    ScenarioBuilder,
    TrialResult,
    TrialRunner,
    estimate_setup_seconds,
    estimate_update_seconds,
    get_held_out_samples,
    has_missed_criterion,
    measure_fit,
    measure_run,
)
from neurosim.training.last_training import copy_before_last_training
from neurosim.training.progress_bar import show_python_progress
from neurosim.training.run import Run


class TimeBudget(NamedTuple):
    """The time limit for all trials: the maximum of the limits that the three fields define."""

    seconds: float
    run_multiple: float  # a multiple of the estimated training time
    setup_multiple: float  # a multiple of the estimated time to build the scenario

    def compute_seconds(self, run: Run) -> float:
        return max(
            self.seconds,
            self.run_multiple * run.updates * estimate_update_seconds(run),
            self.setup_multiple * estimate_setup_seconds(run),
        )


FULL_BUDGET, BRIEF_BUDGET = TimeBudget(8, 1, 20), TimeBudget(0.4, 0.2, 4)
# For a run that has partly learned. With noisy data, every run exhausts this budget.
MINIMAL_BUDGET = TimeBudget(0.2, 0.1, 0)
MAX_EXAMPLE_SAMPLES = 32  # a run with at most this many samples in total is not diagnosed
MIN_POOR_UNEXPLAINED, MIN_GOOD_ACCURACY = 0.4, 0.9
DEFAULT_KEYS = {"rate": 0.1, "epochs": 1000, "shuffle": True}


def diagnose(
    network: Network | Scenario | str | Path,
    inputs: ArrayLike | None = None,
    targets: ArrayLike | None = None,
    **keys: Any,
) -> Diagnosis:
    """Train a copy of `network` on `inputs` and `targets`, and return the causes of failure.

    `keys` are the keywords of `train`. If `network` has been trained, the last `train` call is
    repeated, with its initial weights and with its keywords as defaults.
    """
    if isinstance(network, Network):
        network, keys = _complete_arguments(network, keys)
    scenario = resolve_scenario(network, inputs, targets, keys)
    run = scenario.start()
    with show_python_progress("training") as on_progress:
        run.advance(on_progress=lambda run: on_progress(run.updates, run.max_updates))
    with show_python_progress("trials") as on_progress:
        return diagnose_run(scenario, run, on_progress)


def _complete_arguments(network: Network, keys: dict[str, Any]) -> tuple[Network, dict[str, Any]]:
    if (initial_network := copy_before_last_training(network)) is None:
        rule = "perceptron" if network.is_threshold else "backprop"
        return network, {**DEFAULT_KEYS, "rule": rule, **keys}
    record = network.last_training
    settings = {key: getattr(record.settings, key) for key in record.settings.model_fields_set}
    validation = record.validation and (record.validation.inputs, record.validation.targets)
    return initial_network, {**settings, "seed": record.seed, "validation": validation, **keys}


def diagnose_run(
    scenario: Scenario,
    run: Run,
    on_progress: Callable[[int, int], None] = lambda completed, total: None,
) -> Diagnosis:
    """Return the diagnosis of the finished `run` of `scenario`, within FULL_BUDGET."""
    if reason := _find_skip_reason(run):
        return Diagnosis([], f"There is nothing to diagnose: {reason}.")
    baseline = measure_run(scenario, run)
    build_scenario = partial(override_scenario, scenario)
    runner = TrialRunner(run, build_scenario, FULL_BUDGET.compute_seconds(run), on_progress)
    findings = TrainingDiagnoser(scenario, run, baseline, runner).find_causes()
    return Diagnosis(findings, _summarize_diagnosis(run, baseline, runner, bool(findings)))


def find_main_cause(
    scenario: Scenario, run: Run, build_scenario: ScenarioBuilder | None = None
) -> DiagnosisFinding | None:
    """Return the top-ranked finding within a reduced budget if `run` has a poor fit, or None."""
    if _find_skip_reason(run) or not _has_poor_result(scenario, run):
        return None
    baseline = measure_run(scenario, run)
    residual_fraction = baseline.training.unexplained
    is_accurate = residual_fraction <= LEARNED_THRESHOLD and baseline.accuracy in (None, 1)
    if is_accurate and baseline.has_missed_criterion:  # only more epochs are needed
        return None
    has_failed = residual_fraction >= FAILURE_THRESHOLD or baseline.has_missed_criterion
    seconds = (BRIEF_BUDGET if has_failed else MINIMAL_BUDGET).compute_seconds(run)
    runner = TrialRunner(run, build_scenario or partial(override_scenario, scenario), seconds)
    if runner.is_exhausted:
        return None
    findings = TrainingDiagnoser(scenario, run, baseline, runner).find_causes(needs_only_first=True)
    return findings[0] if findings else None


def _find_skip_reason(run: Run) -> str | None:
    if not run.is_training:
        return "the network is not trained"
    if not run.settings.has_targets:
        return "the loss has no targets"
    is_short = run.max_updates * run.sampler.batch_size <= MAX_EXAMPLE_SAMPLES
    if run.max_updates == 1 or (is_short and run.stopped != "diverged"):
        return f"training has only {format_count(run.max_updates, 'update')}"
    return None


def _has_poor_result(scenario: Scenario, run: Run) -> bool:
    """Whether `run` needs a diagnosis. For speed, the fit is measured on a subset of the rows."""
    if run.stopped == "diverged" or has_missed_criterion(run):
        return True

    def is_poor_fit(samples: Samples) -> bool:
        fit = measure_fit(run, select_measured_rows(run, samples))
        if fit.unexplained <= MIN_POOR_UNEXPLAINED:
            return False
        # With a rare class, even a constant output has a high accuracy.
        min_accuracy = MIN_GOOD_ACCURACY if fit.unexplained < FAILURE_THRESHOLD else 1
        return (run.compute_score(samples).accuracy or 0) < min_accuracy

    held_out_samples = None if run.settings.patience else get_held_out_samples(scenario)
    with run.hold_engine_state():
        return is_poor_fit(run.samples) or bool(held_out_samples and is_poor_fit(held_out_samples))


def _summarize_diagnosis(
    run: Run, baseline: TrialResult, runner: TrialRunner, has_cause: bool
) -> str:
    epochs = format_count(run.epochs, "epoch")
    ending = (
        "diverges" if baseline.training is DIVERGED_FIT else f"ends with {describe_fit(baseline)}"
    )
    summary = f"At the rate {run.settings.rate:g}, training {ending} after {epochs}."
    if has_cause:
        return summary
    if baseline.has_learned:
        return f"{summary} The network has learned."
    limit = " that the budget allows" * runner.is_exhausted
    return (
        f"{summary} None of the {format_count(runner.trial_count, 'trial')}{limit} does much"
        " better: the data may be noisy, or need more neurons or epochs."
    )
