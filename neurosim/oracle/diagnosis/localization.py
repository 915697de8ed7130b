"""Locates a fault that no set of catalogued variants explains."""

import math
from collections.abc import Iterator

from neurosim.core.arithmetic import FLOAT64
from neurosim.core.neuron import BIAS
from neurosim.core.optimizers import Adam
from neurosim.errors import format_key
from neurosim.formatting import join_words
from neurosim.oracle.diagnosis.findings import select_base_comparisons
from neurosim.oracle.diagnosis.replay import (
    SIGNIFICANT_ERROR_BOUNDS,
    ReplayResults,
    WeightComparison,
    WeightGroup,
    are_correct,
    list_comparisons,
    list_mismatches,
)
from neurosim.oracle.options import FEATURES
from neurosim.oracle.probes.probe import STRESS_DESCRIPTIONS
from neurosim.oracle.support import PROTOCOL_ACTIVATIONS

FIXED_SIZE_ADVICE = "Look at fixed-size arrays, and at the remainder of an unrolled or vector loop."
STRESS_ADVICE = {
    "large-steps": "Look for a limit on the size of a step, a weight or the rate.",
    "large-batch": FIXED_SIZE_ADVICE,
    "wide": FIXED_SIZE_ADVICE,
    "large-logits": "Look for exp of a large net: in softmax, subtract the largest net first.",
}


def describe_fault_location(results: ReplayResults) -> Iterator[str]:
    """Yield hints on the layers, the updates and the features that have mismatches."""
    first_update = min(mismatch.update for mismatch in list_mismatches(results))
    if not any(reply.weights for reply in results):
        yield from _describe_incorrect_values(results, first_update)
        return
    if update_counts := estimate_update_counts(results):
        values = ", ".join(map(str, update_counts))
        yield f"Adam's first update uses t = {values} for different parameter arrays."
        yield "Increment t once for each update, outside the loop over the arrays."
        return
    yield from _describe_incorrect_layers(results)
    if first_update > 1:
        yield (
            f"It starts at update {first_update}, never earlier, so look at the state that"
            " persists between updates."
        )
        if first_update == 2 and any("moment2" in x.probe.rule.optimizer.state for x in results):
            yield (
                "This optimizer's first step depends only on the gradient's sign, so the gradient's"
                " magnitude may be wrong instead."
            )
    else:
        yield "It starts with the first update."
    failing_feature_sets = [x.probe.features for x in results if not are_correct(results[x])]
    universal_features = frozenset.intersection(*(reply.probe.features for reply in results))
    common_features = frozenset.intersection(*failing_feature_sets) - universal_features
    names = (*PROTOCOL_ACTIVATIONS, *FEATURES, *STRESS_DESCRIPTIONS)
    if triggers := [STRESS_DESCRIPTIONS.get(x, x) for x in names if x in common_features]:
        yield f"It shows only in probes with {join_words(triggers)}."
    yield from (advice for stress, advice in STRESS_ADVICE.items() if stress in common_features)
    if (factor := find_step_factor(results)) is not None:
        hint = f"Each wrong step is the expected step times {factor:.4g}."
        yield hint if factor else "The wrong weights never change."
    yield from _describe_network_mismatch(results)


def estimate_update_counts(results: ReplayResults) -> list[int]:
    """Return the t of each parameter array in the first probe's first update, if they all differ.

    For t ≠ 1, Adam's bias correction scales the first step by a known factor.
    """
    reply = next(iter(results))
    if not isinstance(adam := reply.probe.rule.optimizer, Adam):
        return []
    arrays: dict[tuple[int, bool], list[WeightComparison]] = {}
    for comparison in results[reply]:
        if comparison.update == 1:
            arrays.setdefault((comparison.depth, comparison.source == BIAS), []).append(comparison)

    def is_step_predicted(c: WeightComparison, t: int) -> bool:
        correction1, correction2 = adam.compute_corrections(t, FLOAT64)
        factor = (1 - adam.beta1) / correction1 * math.sqrt(correction2 / (1 - adam.beta2))
        return bool(abs(c.actual_step - factor * c.expected_step) <= 2 * c.bound)

    candidates = list(range(1, len(arrays) + 1))
    update_counts = [
        t
        for array in arrays.values()
        for t in candidates
        if all(is_step_predicted(comparison, t) for comparison in array)
    ]
    return candidates if candidates[1:] and sorted(update_counts) == candidates else []


def _describe_incorrect_values(results: ReplayResults, first_update: int) -> Iterator[str]:
    incorrect_kinds = {c.kind for c in list_mismatches(results)}
    if correct_kinds := {c.kind for c in list_comparisons(results)} - incorrect_kinds:
        yield f"Every {' and every '.join(sorted(correct_kinds))} is right."
    if incorrect_kinds == {"G"}:
        gradients = {reply: [c for c in results[reply] if c.kind == "G"] for reply in results}
        yield from _describe_incorrect_layers(gradients)
    if first_update > 1:
        yield (
            "The first batch is always right. Without lines W, every batch is evaluated at the"
            " weights of the request: if the program updates them, print W."
        )


def _describe_incorrect_layers(results: ReplayResults) -> Iterator[str]:
    """Yield hints on the incorrect layers, from the same comparisons as `evaluate_parts`."""
    comparisons = select_base_comparisons(results)
    incorrect_groups = {c.group for c in comparisons if not c.is_correct}
    correct_groups = {c.group for c in comparisons} - incorrect_groups
    if incorrect_groups and correct_groups:
        # An incorrect δ also changes its layer's biases, even if the bias update is correct.
        causes = {
            g for g in incorrect_groups if not g.is_bias or (g.is_hidden, False) in correct_groups
        }
        yield f"Wrong: {_format_groups(causes)}."
        yield f"Right: {_format_groups(correct_groups)}."
    elif incorrect_groups:
        yield "Every layer is wrong. Look first at the forward pass and at the output's δ."
    else:
        groups = _format_groups({c.group for c in list_mismatches(results)})
        yield f"The basic probes are right. In the others, the errors are in {groups}."


def _describe_network_mismatch(results: ReplayResults) -> Iterator[str]:
    """Yield indications that the program's biases or frozen edges differ from the probes'."""
    biases = [c.actual for c in list_comparisons(results) if c.source == BIAS]
    if biases and not any(biases):
        option = format_key("bias", "none")
        yield f"Every bias in the replies is 0. If the program has none, add {option}."
    if not biases and any(
        weight
        for reply in results
        for slot, weight in zip(reply.probe.slots, reply.weights[0], strict=True)
        if slot not in reply.probe.edges
    ):
        yield "This network has no biases, but the program seems to train some."
    if any(
        not c.is_correct and reply.probe.is_frozen(c.source, c.target)
        for reply, comparisons in results.items()
        for c in comparisons
    ):
        yield "The program changes edges that are frozen."


def _format_groups(groups: set[WeightGroup]) -> str:
    phrases = []
    for is_hidden, layers in ((False, "the output layer's"), (True, "the hidden layers'")):
        if kinds := [
            "biases" if g.is_bias else "weights" for g in sorted(groups) if g.is_hidden == is_hidden
        ]:
            phrases.append(f"{layers} {join_words(kinds)}")
    return ", and ".join(phrases)


def find_step_factor(results: ReplayResults) -> float | None:
    """Return c ≠ 1 if every step of the incorrect groups is c times the expected step."""
    incorrect_groups = {c.group for c in list_mismatches(results)}
    comparisons = [c for c in list_comparisons(results) if c.group in incorrect_groups]
    reference = max(comparisons, key=lambda c: abs(c.expected_step) / (c.bound or 1e-300))
    step = reference.expected_step
    if not abs(step) > 10 * reference.bound or reference.error_in_bounds < SIGNIFICANT_ERROR_BOUNDS:
        return None
    factor = reference.actual_step / step
    for comparison in comparisons:
        prediction = comparison.before + factor * comparison.expected_step
        if not abs(comparison.actual - prediction) <= 2 * (1 + abs(factor)) * comparison.bound:
            return None
    return factor if abs(factor * step) > reference.bound else 0.0
