"""The causes that a run's symptoms suggest, each with the fixes that would confirm it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from neurosim.scenario.scenario import Scenario
from neurosim.studies.diagnosis import fixes
from neurosim.studies.diagnosis.findings import Cause, format_metric
from neurosim.studies.diagnosis.fixes import FixKeys, round_significant
from neurosim.studies.diagnosis.symptoms import (
    AffectedLayer,
    find_dead_layer,
    find_saturated_layer,
    find_symmetric_layer,
    select_measured_rows,
)
from neurosim.training.gradients import compute_gradient_norms
from neurosim.training.run import Run

MIN_AFFECTED_FRACTION = 0.5
MIN_INITIAL_DEAD_FRACTION = 0.75  # up to 0.5 is normal with random initial weights
MAX_INPUT_RMS, MIN_INPUT_DEVIATION = 4, 0.1
MIN_GRADIENT_RATIO = 0.01
RATE_FACTORS = (10, 100, 3, 30, 1000, 10**4, 10**6)


class CauseHypothesis(NamedTuple):
    cause: Cause
    symptom: str
    fixes: list[FixKeys]  # each changes only the settings related to `cause`


def generate_initial_hypotheses(scenario: Scenario, run: Run) -> Iterator[CauseHypothesis]:
    """Yield hypotheses for the untrained `run`. An earlier cause can produce a later symptom."""
    network = scenario.network
    dead_layer, symmetric_layer = find_dead_layer(run), find_symmetric_layer(run)
    is_rectified = math.isinf(network.layers[1][0].activation.high)
    init_fix = fixes.change_initialization(scenario, "he" if is_rectified else "xavier")
    # After a dead layer, each net is only a bias.
    follows_dead_layer = dead_layer.fraction == 1 and dead_layer.layer < symmetric_layer.layer
    if symmetric_layer.fraction >= MIN_AFFECTED_FRACTION and not follows_dead_layer:
        symptom = f"{symmetric_layer.description} start with the same net on every sample"
        yield CauseHypothesis(
            "identical-units", symptom, [init_fix, fixes.change_initialization(scenario, 1)]
        )
    if symptom := _describe_unscaled_inputs(run):
        yield CauseHypothesis("unscaled-inputs", symptom, [fixes.standardize_inputs(scenario)])
    if dead_layer.fraction >= MIN_INITIAL_DEAD_FRACTION:
        yield _build_dead_units_hypothesis(scenario, dead_layer, "start")
    if (layer := find_saturated_layer(run)).fraction >= MIN_AFFECTED_FRACTION:
        symptom = (
            f"{layer.fraction:.0%} of the outputs of layer {layer.layer} start at an end of"
            " their range, where φ′ is near 0"
        )
        is_steep = any(u.beta > 1 for u in network.computing_neurons)
        beta_fixes = [{"network.beta": 1}, init_fix | {"network.beta": 1}] if is_steep else []
        yield CauseHypothesis("saturated-units", symptom, [*beta_fixes, init_fix])
    if len(network.layers) > 2:
        first_norm, *later_norms = compute_gradient_norms(
            run, select_measured_rows(run, run.samples)
        )
        if 0 < first_norm < MIN_GRADIENT_RATIO * (max_norm := max(later_norms)):
            symptom = (
                f"at the start, the gradient's norm is {format_metric(first_norm)} in layer 1 and"
                f" {format_metric(max_norm)} in layer {later_norms.index(max_norm) + 2}"
            )
            replacements = [
                fixes.change_initialization(scenario, "xavier")
                | fixes.change_activation(scenario, "tanh"),
                fixes.change_initialization(scenario, "he")
                | fixes.change_activation(scenario, "relu"),
            ]
            yield CauseHypothesis("vanishing-gradient", symptom, [init_fix, *replacements])


def generate_rate_hypotheses(run: Run, initial_run: Run) -> Iterator[CauseHypothesis]:
    rate, divergence = run.settings.rate, run.progress.divergence
    old_error, new_error = (
        format_metric(each.evaluate_samples(each.samples, None).error)
        for each in (initial_run, run)
    )
    symptom = f"at the rate {rate:g}, training takes the error from {old_error} to {new_error}"
    if divergence:
        symptom = f"at the rate {rate:g}, update {divergence.update:,} overflows"
    if rate:
        rates = [round_significant(rate / factor) for factor in RATE_FACTORS]
        yield CauseHypothesis("rate-too-high", symptom, [{"training.rate": each} for each in rates])
    if not divergence:
        rates = [round_significant((rate or 1e-3) * factor) for factor in RATE_FACTORS]
        yield CauseHypothesis("rate-too-low", symptom, [{"training.rate": each} for each in rates])


def generate_final_hypotheses(scenario: Scenario, run: Run) -> Iterator[CauseHypothesis]:
    """Yield hypotheses for the symptoms of the finished `run`."""
    if (
        not run.progress.divergence
        and (dead_layer := find_dead_layer(run)).fraction >= MIN_AFFECTED_FRACTION
    ):
        yield _build_dead_units_hypothesis(scenario, dead_layer, "end")


def _build_dead_units_hypothesis(
    scenario: Scenario, dead_layer: AffectedLayer, phase: str
) -> CauseHypothesis:
    label = scenario.network.layers[dead_layer.layer][0].activation.label
    leaky_fix = fixes.change_activation(scenario, "leaky-relu:0.1", old_label=label)
    init_fix = fixes.change_initialization(scenario, "he")
    symptom = f"{dead_layer.description} {phase} with φ′ near 0 on every sample"
    return CauseHypothesis("dead-units", symptom, [leaky_fix, init_fix, init_fix | leaky_fix])


def _describe_unscaled_inputs(run: Run) -> str:
    inputs = select_measured_rows(run, run.samples).inputs.astype(float)
    with np.errstate(all="ignore"):
        rms_values, deviations = np.sqrt(np.square(inputs).mean(axis=0)), inputs.std(axis=0)
    is_large = rms_values.max() > MAX_INPUT_RMS
    if not (np.ptp(inputs, axis=0).any() and (is_large or deviations.max() < MIN_INPUT_DEVIATION)):
        return ""
    index = int((rms_values if is_large else deviations).argmax())
    return (
        f"input {index + 1} has the mean {format_metric(inputs[:, index].mean())} and the standard"
        f" deviation {format_metric(deviations[index])}"
    )


def list_regularizers(scenario: Scenario, run: Run) -> list[FixKeys]:
    """Return the candidate fixes for overfitting."""
    settings = scenario.settings
    candidates: list[FixKeys] = []
    if not settings.patience:
        if scenario.dataset.validation:
            candidates.append({"training.patience": max(5, min(run.epochs // 10, 500))})
        epoch_counts = (run.epochs // divisor for divisor in (4, 16, 64))
        candidates += [{"training.epochs": count} for count in epoch_counts if count]
    batch_size = 1 if run.rule.optimizer.has_decoupled_decay else run.sampler.batch_size
    decays = (round_significant(batch_size * decay, 1) for decay in (0.001, 0.01, 0.1))
    return candidates + [{"training.decay": decay} for decay in decays if decay > settings.decay]
