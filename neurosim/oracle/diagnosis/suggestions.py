"""Searches for options under which a failing program passes, or its fault is identified."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from neurosim.core.neuron import BIAS
from neurosim.errors import InputError
from neurosim.oracle.diagnosis.estimation import ModelEstimator
from neurosim.oracle.diagnosis.findings import is_conclusive
from neurosim.oracle.diagnosis.localization import find_step_factor
from neurosim.oracle.diagnosis.replay import (
    ParsedReply,
    Tolerance,
    compare_replies,
    compare_until_mismatch,
)
from neurosim.oracle.diagnosis.report import CheckReport
from neurosim.oracle.number_formats import FLOAT_FORMATS
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.suite import adapt_probe
from neurosim.oracle.support import PROTOCOL_LOSSES

type CheckTrial = tuple[CheckReport, list[ParsedReply]]
type Keywords = dict[str, Any]

MAX_TRIALS = 4
TABLE_ERRORS = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2)
MAX_FRACTION_BITS = 30


def suggest_options(
    report: CheckReport,
    replies: list[ParsedReply],
    run_trial: Callable[[CheckOptions, CheckTrial], CheckTrial],
) -> tuple[CheckReport, CheckTrial]:
    """Return `report`, revised if other options explain the program, and the last trial.

    `run_trial` checks the program under new options, given the previous trial.
    """
    trial, best_report = (report, replies), report
    for _ in range(MAX_TRIALS):
        options = trial[0].options
        try:
            keywords = next(filter(None, _propose_keywords(*trial)), {})
            if (new_options := options.with_keywords(**keywords)) == options:
                break
            trial = run_trial(new_options, trial)
        except InputError:  # `keywords` conflict with a declared option
            break
        is_too_coarse = trial[0].verdict == "inconclusive" and "precision" in keywords
        if trial[0] or trial[0].explanation or is_too_coarse:
            best_report = trial[0]
    return report if best_report is report else merge_reports(report, best_report), trial


def merge_reports(report: CheckReport, trial: CheckReport) -> CheckReport:
    """Return the diagnosis of `trial`, with the verdict, the outcomes and the parts of `report`."""
    changes = {key: x for key, x in trial.options if x != getattr(report.options, key)}
    source = trial if trial.verdict == "fail" else replace(report, explanation=[], alternatives=[])
    return replace(
        source,
        options=report.options,
        outcomes=report.outcomes,
        optional=report.optional,
        program_error=report.program_error,
        parts=report.parts,
        untested=trial.untested,
        clues=[],
        suggested_options=changes,
        suggested_verdict=trial.verdict,
    )


def _propose_keywords(report: CheckReport, replies: list[ParsedReply]) -> Iterator[Keywords]:
    """Yield the changed options that each estimate proposes, or {} if it proposes none."""
    options, unexpected_ids = report.options, set(report.unexpected_ids)
    if report.verdict != "fail" or report.missing:
        return
    if {"bias-ignored", "bias-frozen"} <= unexpected_ids:
        yield {"bias": "none"}
    if "decoupled-decay" in unexpected_ids and options.optimizer_name == "adam":
        yield {"optimizer": (options.optimizer or "").replace("adam", "adamw")}
    if unexpected_ids:
        return
    if options.bias == "each" and not options.scenario:
        yield _propose_bias(replies)
    yield _propose_precision(replies, options)
    if not options.scenario:
        yield _propose_loss(report, replies)
        yield ModelEstimator(replies, options, frozenset(report.accepted)).estimate_keywords()
    yield _propose_activation_error(report, replies)


def _propose_bias(replies: list[ParsedReply]) -> Keywords:
    """Propose `bias` if all biases are 0, or their values or steps are equal within each layer."""
    layers: dict[tuple[int, int], list[tuple[float, float]]] = {}
    for index, reply in enumerate(replies):
        for each in reply.list_observations()[0]:
            if each.source == BIAS and not reply.probe.rule.is_perceptron:
                layers.setdefault((index, each.depth), []).append((each.actual, each.before))
    columns = [np.array(layer).T for layer in layers.values() if layer[1:]]
    if not columns or not np.isfinite(np.concatenate(columns, axis=1)).all():
        return {}
    if not any(actual.any() for actual, _ in columns):
        return {"bias": "none"}
    have_equal_values = not any(np.ptp(actual) for actual, _ in columns)
    steps = [actual - before for actual, before in columns]
    have_equal_steps = sum(map(np.ptp, steps)) < 0.01 * sum(abs(step).max() for step in steps)
    return {"bias": "shared"} if have_equal_values or have_equal_steps else {}


@np.errstate(all="ignore")
def _propose_precision(replies: list[ParsedReply], options: CheckOptions) -> Keywords:
    """Propose as `precision` the coarsest format that represents every printed value."""
    observations = [
        each
        for reply in replies
        if not reply.probe.rule.is_perceptron
        for update in reply.list_observations()
        for each in update
        if each.actual and math.isfinite(each.actual) and each.actual != each.before
    ]
    if not observations:
        return {}
    values = np.array([each.actual for each in observations])
    errors = np.array([each.print_error for each in observations]) + np.spacing(abs(values))
    spacings = {
        name: np.maximum(np.ldexp(format.roundoff, np.frexp(values)[1]), format.tiny)
        for name, format in FLOAT_FORMATS.items()
    }
    for bits in range(1, MAX_FRACTION_BITS + 1):
        width = 16 if bits < 16 and abs(values).max() <= 2 ** (15 - bits) else 32
        spacings[f"q{width - bits}.{bits}"] = np.full(len(values), 2.0**-bits)

    def represents_values(name: str) -> bool:
        spacing = spacings[name]
        if name in ("float16", "float32") and all(  # printed in their shortest form
            float(str(np.dtype(name).type(x))) == x for x in values
        ):
            return bool(np.median(spacing / errors) > 2)
        distances = abs(values - np.round(values / spacing) * spacing)
        return bool(np.median(spacing / errors) > 4 and (distances <= errors).all())

    names = sorted(spacings, key=lambda name: -np.log(spacings[name]).mean())
    name = next(filter(represents_values, names), "float64")
    return {} if name in ("float64", *options.precisions) else {"precision": name}


def _propose_loss(report: CheckReport, replies: list[ParsedReply]) -> Keywords:
    """Propose a `loss` under which the printed E is correct, or {} if E is not printed."""
    for loss in PROTOCOL_LOSSES if "E" in report.checked_kinds else ():
        options = report.options.model_copy(update={"loss": loss})
        if _would_pass(report, reinterpret_replies(replies, options), options.activation_error):
            return {"loss": loss}
    return {}


def _propose_activation_error(report: CheckReport, replies: list[ParsedReply]) -> Keywords:
    """Propose the smallest of TABLE_ERRORS as `activation_error` with which `replies` pass."""
    tolerance = Tolerance(report.options.precisions[-1], report.options.activation_error)
    errors = [error for error in TABLE_ERRORS if error > tolerance.activation_error]
    error = next((error for error in errors if _would_pass(report, replies, error)), None)
    if not error:
        return {}
    # An approximation does not scale the steps by a constant factor.
    factor = find_step_factor(compare_replies(replies, frozenset(report.accepted), tolerance))
    return {"activation_error": error} if factor is None else {}


def _would_pass(report: CheckReport, replies: list[ParsedReply], activation_error: float) -> bool:
    tolerance = Tolerance(report.options.precisions[-1], activation_error)
    return is_conclusive(compare_until_mismatch(replies, frozenset(report.accepted), tolerance))


def reinterpret_replies(replies: list[ParsedReply], options: CheckOptions) -> list[ParsedReply]:
    """Return `replies` with their probes adapted to a program that hard-codes `options`."""
    if options.scenario:
        return replies
    return [replace(reply, probe=adapt_probe(reply.probe, options)) for reply in replies]
