"""Evaluates, without a variant search, which parts are correct and which are untested."""

import math
from collections.abc import Collection

import numpy as np

from neurosim.oracle.catalogue import ENTRIES_BY_KEY, list_ids
from neurosim.oracle.diagnosis.replay import (
    SIGNIFICANT_ERROR_BOUNDS,
    ParsedReply,
    ReplayResults,
    WeightComparison,
    are_correct,
    list_mismatches,
)
from neurosim.oracle.options import FEATURES, THRESHOLD_ACTIVATIONS
from neurosim.oracle.probes.probe import STRESS_DESCRIPTIONS
from neurosim.oracle.support import PROTOCOL_ACTIVATIONS

OUTPUT_PART, HIDDEN_PART, BIAS_PART = "output layer", "hidden layers", "biases"
FEATURES_BY_PART = {"momentum": "momentum", "batches": "batch", "decay": "decay"}
PARTS = (OUTPUT_PART, HIDDEN_PART, BIAS_PART, *FEATURES_BY_PART)


def select_base_comparisons(results: ReplayResults) -> list[WeightComparison]:
    """Return the comparisons of the simplest probes, by which layers and biases are evaluated."""
    ordinary_replies = [reply for reply in results if not reply.probe.stress]
    basic_replies = [
        x for x in ordinary_replies if x.probe.features.isdisjoint(FEATURES_BY_PART.values())
    ]
    return [c for reply in basic_replies or ordinary_replies or results for c in results[reply]]


def is_conclusive(results: ReplayResults) -> bool:
    """Return whether a small error in an ordinary step is detectable in every kind of layer."""
    comparisons = [
        c for reply in results if reply.probe.stress != "large-steps" for c in results[reply]
    ]
    if not all(reply.is_finite or not are_correct(results[reply]) for reply in results):
        return False  # a NaN that no bound excludes
    groups = [c for c in comparisons if c.depth], [c for c in comparisons if not c.depth]
    updated_groups = [group for group in groups if any(c.expected != c.before for c in group)]
    return bool(updated_groups) and all(any(c.is_sensitive for c in g) for g in updated_groups)


def are_errors_marginal(results: ReplayResults) -> bool:
    """Return whether every mismatch is below SIGNIFICANT_ERROR_BOUNDS."""
    return all(c.error_in_bounds < SIGNIFICANT_ERROR_BOUNDS for c in list_mismatches(results))


def has_uniform_steps(replies: list[ParsedReply]) -> bool:
    """Return whether over 60% of the first |ΔW|/σ are within 20% of the median, as with Adam."""
    steps = np.array(
        [
            abs(each.actual_step) / reply.probe.rate
            for reply in replies
            if reply.weights and not (reply.probe.rule.is_perceptron or reply.probe.stress)
            for each in reply.list_observations()[0]
            if abs(each.actual_step) > 1e-3 * reply.probe.rate and math.isfinite(each.actual)
        ]
    )
    return bool(len(steps)) and bool(np.mean(abs(steps / np.median(steps) - 1) < 0.2) > 0.6)


def list_untested(results: ReplayResults) -> list[str]:
    """Return the activations, features and stress probes that `results` do not test."""
    informative_replies = [
        reply
        for reply, comparisons in results.items()
        if reply.probe.stress == "large-logits"  # a saturated neuron may have no step
        or any(comparison.is_sensitive or not comparison.is_correct for comparison in comparisons)
    ]
    covered_features = {name for reply in informative_replies for name in reply.probe.features}
    names = [
        *(name for name in PROTOCOL_ACTIVATIONS if name not in THRESHOLD_ACTIVATIONS),
        *FEATURES,
    ]
    names += [x for x in STRESS_DESCRIPTIONS if x != "large-batch" or "batch" in covered_features]
    if "optimizer" in covered_features:
        names.remove("momentum")
    if results and not any(reply.weights for reply in results):
        kinds = {kind for reply in results for kind in reply.intermediates}
        names.append("updates")
        names += [name for kind, name in (("G", "gradients"), ("E", "losses")) if kind not in kinds]
    return [name for name in names if name not in covered_features]


def evaluate_parts(results: ReplayResults, faults: Collection[str]) -> dict[str, bool | None]:
    """Return whether each part is correct, or None if untested. A fault fails only its part."""
    results = {
        reply: [c for c in comparisons if c.kind in ("W", "G")]
        for reply, comparisons in results.items()
    }
    base_checks = select_base_comparisons(results)
    incorrect_groups = {c.group for c in base_checks if not c.is_correct}
    biases = [c for c in base_checks if c.group.is_bias]
    # The biases of a layer with an incorrect δ do not test the bias update.
    testable_biases = [c for c in biases if (c.group.is_hidden, False) not in incorrect_groups]
    parts = {
        OUTPUT_PART: _evaluate_comparisons([c for c in base_checks if c.group == (False, False)]),
        HIDDEN_PART: _evaluate_comparisons([c for c in base_checks if c.group == (True, False)]),
        BIAS_PART: _evaluate_comparisons(testable_biases or biases),
    }
    part_features = set(FEATURES_BY_PART.values())
    for part, feature in FEATURES_BY_PART.items():
        replies = [reply for reply in results if feature in reply.probe.features]
        isolated_replies = [x for x in replies if x.probe.features & part_features == {feature}]
        comparisons = [c for reply in isolated_replies or replies for c in results[reply]]
        if faults and comparisons:
            parts[part] = all(ENTRIES_BY_KEY[key].requirement != feature for key in faults)
        else:
            testable_comparisons = [c for c in comparisons if c.group not in incorrect_groups]
            parts[part] = _evaluate_comparisons(testable_comparisons or comparisons)
    requirements = {ENTRIES_BY_KEY[id].requirement for id in list_ids(faults)}
    if faults and requirements <= {*part_features, "hidden"}:
        parts[BIAS_PART] = True if biases else None
    return parts


def _evaluate_comparisons(comparisons: list[WeightComparison]) -> bool | None:
    return are_correct(comparisons) if comparisons else None
