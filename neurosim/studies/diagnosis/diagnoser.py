"""Tests each hypothesis with trial runs, and ranks the confirmed causes."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from neurosim.formatting import format_count
from neurosim.scenario.scenario import Scenario
from neurosim.studies.diagnosis import fixes, hypotheses
from neurosim.studies.diagnosis.findings import Cause, DiagnosisFinding, format_metric
from neurosim.studies.diagnosis.fixes import FixKeys
from neurosim.studies.diagnosis.hypotheses import CauseHypothesis
from neurosim.studies.diagnosis.trials import (
    DIVERGED_FIT,
    FAILURE_THRESHOLD,
    LEARNED_THRESHOLD,
    TrialResult,
    TrialRunner,
    get_held_out_samples,
)
from neurosim.training.run import Run

MIN_GAIN_FRACTION = 0.75  # of the best gain; fixes below this fraction are ranked by gain
MAX_HELD_OUT_RATIO = 0.85  # regularized held-out error divided by the original held-out error
SEED_COUNT, MIN_SUCCESSFUL_SEEDS = 6, 2
ADAM_RATES = (0.01, 0.001)
MIN_SEPARABILITY_UPDATES = 5000


class ConfirmedCause(NamedTuple):
    cause: Cause
    symptom: str
    trial: TrialResult
    is_isolated: bool = True  # False: the fix also had to replace the optimizer


def _has_generalization_gap(baseline: TrialResult) -> bool:
    threshold = max(LEARNED_THRESHOLD, 2 * baseline.training.unexplained)
    return bool(baseline.held_out and baseline.held_out.unexplained > threshold)


class TrainingDiagnoser:
    def __init__(
        self, scenario: Scenario, run: Run, baseline: TrialResult, runner: TrialRunner
    ) -> None:
        """`baseline` is the result of the finished `run` of `scenario`."""
        self.scenario, self.run, self.baseline, self.runner = scenario, run, baseline, runner
        self._max_gain = min(baseline.training.unexplained, 1 + LEARNED_THRESHOLD)

    def find_causes(self, needs_only_first: bool = False) -> list[DiagnosisFinding]:
        findings = list(self._test_overfitting())
        if self.baseline.has_learned or (findings and needs_only_first):
            return findings
        causes = []
        for each in self._test_training_causes():
            causes.append(each)
            ranks_first = self._compute_gain(each.trial) >= MIN_GAIN_FRACTION * self._max_gain
            if needs_only_first and each.is_isolated and ranks_first:
                break
        return findings + [self._build_finding(each) for each in self._rank_causes(causes)]

    def _rank_causes(self, causes: list[ConfirmedCause]) -> list[ConfirmedCause]:
        """Return the best entry for each cause. Ties keep the order of `causes`."""
        best_gain = max((self._compute_gain(each.trial) for each in causes), default=0)

        def get_sort_key(each: ConfirmedCause) -> tuple[float, bool]:
            gain = self._compute_gain(each.trial)
            is_near_best = gain >= MIN_GAIN_FRACTION * best_gain
            return -math.inf if is_near_best else -gain, not each.is_isolated

        best_by_cause: dict[Cause, ConfirmedCause] = {}
        for each in sorted(causes, key=get_sort_key):
            best_by_cause.setdefault(each.cause, each)
        return list(best_by_cause.values())

    def _test_training_causes(self) -> Iterator[ConfirmedCause]:
        """Yield the confirmed causes, the most specific first."""
        network = self.run.network
        if not any(u.activation.is_threshold for u in network.computing_neurons):
            yield from self._test_gradient_causes()
        if len(network.layers) == 2:
            yield from self._test_separability()

    def _test_gradient_causes(self) -> Iterator[ConfirmedCause]:
        scenario, run, initial_run = self.scenario, self.run, self.scenario.start()
        yield from self._test_hypotheses(
            hypotheses.generate_initial_hypotheses(scenario, initial_run)
        )
        rate_hypotheses = hypotheses.generate_rate_hypotheses(run, initial_run)
        rate_causes = list(self._test_hypotheses(rate_hypotheses, may_use_adam=False))
        dead_units = list(
            self._test_hypotheses(hypotheses.generate_final_hypotheses(scenario, run))
        )
        local_minimum, is_robust = self._test_local_minimum()
        # A changed rate can avoid a local minimum by chance, and a high rate can cause dead units.
        if is_robust and not dead_units:
            yield from local_minimum
        yield from (each for each in rate_causes if each.cause == "rate-too-high")
        yield from dead_units
        yield from rate_causes
        if is_robust or not rate_causes:
            yield from local_minimum

    def _test_hypotheses(
        self, candidates: Iterable[CauseHypothesis], may_use_adam: bool = True
    ) -> Iterator[ConfirmedCause]:
        for cause, symptom, candidate_fixes in candidates:
            if trial := self._find_best_fix(candidate_fixes):
                yield ConfirmedCause(cause, symptom, trial)
            if may_use_adam and not (trial and trial.training.unexplained <= LEARNED_THRESHOLD):
                # The rate was chosen for the faulty network, and may be invalid after the fix.
                adam_fixes = (fixes.use_adam(self.scenario, rate) for rate in ADAM_RATES)
                if trial := self._find_best_fix(candidate_fixes[-1] | each for each in adam_fixes):
                    yield ConfirmedCause(cause, symptom, trial, is_isolated=False)

    def _find_best_fix(self, candidates: Iterable[FixKeys]) -> TrialResult | None:
        """Return the first trial of `candidates` that learns, or else the best improvement."""
        improvements = []
        for trial in filter(None, map(self.runner.try_fix, candidates)):
            if self._is_improvement(trial):
                if trial.has_learned and trial.training.unexplained <= LEARNED_THRESHOLD / 2:
                    return trial
                improvements.append(trial)
        return max(improvements, key=lambda t: (t.has_learned, self._compute_gain(t)), default=None)

    def _is_improvement(self, trial: TrialResult | None) -> bool:
        """Whether `trial` halves `unexplained`, or lowers a value ≥ FAILURE_THRESHOLD by 0.2."""
        old_fraction = self.baseline.training.unexplained
        if not trial or trial.training.error >= self.baseline.training.error:
            return False
        if trial.has_met_criterion:  # after early stopping, `error` is not comparable
            return True
        new_fraction = trial.training.unexplained
        if old_fraction >= FAILURE_THRESHOLD:
            return new_fraction <= max(min(old_fraction / 2, 1), min(old_fraction, 1) - 0.2)
        held_out, old_held_out = trial.held_out, self.baseline.held_out
        fits_noise = held_out and old_held_out and held_out.unexplained >= old_held_out.unexplained
        return new_fraction <= old_fraction / 2 and not fits_noise

    def _compute_gain(self, trial: TrialResult) -> float:
        return self._max_gain - trial.training.unexplained

    def _test_local_minimum(self) -> tuple[list[ConfirmedCause], bool]:
        """Return the cause, if any, and whether several seeds learn while more epochs do not."""
        scenario, runner = self.scenario, self.runner
        if self.baseline.training is DIVERGED_FIT or len(scenario.network.layers) == 2:
            return [], False
        seeds = [(scenario.header.seed + offset) % 2**32 for offset in range(1, SEED_COUNT + 1)]
        trials = list(filter(None, (runner.try_fix(fixes.change_seed(scenario, k)) for k in seeds)))
        if not (successes := list(filter(self._is_improvement, trials))):
            return [], False
        is_stationary = True
        for rate in (scenario.settings.rate, scenario.settings.rate / 10):
            settings = scenario.settings.model_copy(update={"rate": rate})
            continued_scenario = replace(scenario, network=self.run.network, settings=settings)
            is_stationary &= not self._is_improvement(runner.try_scenario(continued_scenario, []))
        symptom = (
            f"the same settings do much better from {len(successes)} of {len(trials)} other seeds"
        )
        if is_stationary:
            symptom += ", and more training does not help"
        cause = ConfirmedCause("local-minimum", symptom, max(successes, key=self._compute_gain))
        return [cause], is_stationary and len(successes) >= MIN_SUCCESSFUL_SEEDS

    def _test_separability(self) -> Iterator[ConfirmedCause]:
        """Yield `not-separable` if a hidden layer outperforms an equally trained single layer."""
        scenario, baseline = self.scenario, self.baseline
        epochs = math.ceil(MIN_SEPARABILITY_UPDATES / self.run.sampler.updates_per_epoch)
        long_training = fixes.use_adam(scenario, ADAM_RATES[0])
        if epochs > scenario.settings.max_epochs:
            long_training["training.epochs"] = epochs
        control_trial = self.runner.try_fix(fixes.resize_hidden_layer(scenario, 0) | long_training)
        if not control_trial or 1 in (control_trial.accuracy, baseline.accuracy):
            return
        layer_fix = fixes.resize_hidden_layer(scenario, fixes.NEW_HIDDEN_SIZE)
        trial = self._find_best_fix([layer_fix, layer_fix | long_training])
        best_trial = min(control_trial, baseline, key=lambda each: each.training.unexplained)
        limit = best_trial.training.unexplained
        if trial and max(LEARNED_THRESHOLD, 2 * trial.training.unexplained) < limit:
            symptom = f"without hidden neurons, the best of two runs has {describe_fit(best_trial)}"
            yield ConfirmedCause("not-separable", symptom, trial, is_isolated=False)

    def _test_overfitting(self) -> Iterator[DiagnosisFinding]:
        baseline, dataset = self.baseline, self.scenario.dataset
        held_out = get_held_out_samples(self.scenario)
        if not (_has_generalization_gap(baseline) and held_out and baseline.held_out):
            return
        old_error, part = baseline.held_out.error, "validation" if dataset.validation else "test"
        candidates = hypotheses.list_regularizers(self.scenario, self.run)
        errors = [
            (trial.held_out.error, _add_epoch_limit(trial))
            for trial in map(self.runner.try_fix, candidates)
            if trial and trial.held_out and trial.epochs >= 1
            if trial.training.unexplained < FAILURE_THRESHOLD  # excludes underfitting
        ]
        error, fix = min(errors, default=(math.inf, []))
        if error <= MAX_HELD_OUT_RATIO * old_error:
            training_mean = baseline.training.error / len(dataset.samples)
            evidence = (
                f"the error for each sample is {format_metric(training_mean)} in training and"
                f" {format_metric(old_error / len(held_out))} on the {part} set; the fix lowers the"
                f" {part} error from {format_metric(old_error)} to {format_metric(error)}"
            )
            yield DiagnosisFinding("overfitting", evidence, fix)

    def _build_finding(self, confirmed_cause: ConfirmedCause) -> DiagnosisFinding:
        cause, symptom, trial, _ = confirmed_cause
        old_error, epochs = self.baseline.training.error, math.ceil(trial.epochs)
        change = f"lowers the error from {format_metric(old_error)} to"
        evidence = (
            f"{symptom}; the fix {change if math.isfinite(old_error) else 'reaches the error'}"
            f" {format_metric(trial.training.error)} in {format_count(epochs, 'epoch')}"
        )
        return DiagnosisFinding(cause, evidence, trial.fix)


def describe_fit(trial: TrialResult) -> str:
    accuracy = "" if trial.accuracy is None else f" and the accuracy {trial.accuracy:.1%}"
    return f"the error {format_metric(trial.training.error)}{accuracy}"


def _add_epoch_limit(trial: TrialResult) -> list[str]:
    """Return `trial.fix`, plus `training.epochs` if truncation acted as early stopping."""
    if not trial.is_truncated:
        return trial.fix
    other_keys = [each for each in trial.fix if not each.startswith("training.epochs=")]
    return [*other_keys, f"training.epochs={int(trial.epochs)}"]
