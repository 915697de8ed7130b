"""Sends each probe to a program, and assembles the report."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from neurosim.oracle.diagnosis.coverage import restrict_to_coverage
from neurosim.oracle.diagnosis.diagnoser import SEARCH_BUDGET, diagnose_replies, parse_weights
from neurosim.oracle.diagnosis.replay import ParsedReply
from neurosim.oracle.diagnosis.report import CheckReport, ProbeOutcome
from neurosim.oracle.diagnosis.values import parse_value_replies, select_unambiguous_rows
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.probes.suite import build_probes
from neurosim.oracle.transport.clients import CommandClient
from neurosim.oracle.transport.protocol import ProgramError, RawReply
lazy from neurosim.oracle.diagnosis.suggestions import (
    CheckTrial,
    merge_reports,
    reinterpret_replies,
    suggest_options,
)
lazy from neurosim.oracle.inference.inferrer import infer_formulas

type ReplyFunction = Callable[[Probe], RawReply]


def run_probes(
    get_reply: ReplyFunction,
    probes: list[Probe],
    options: CheckOptions,
    search_budget: int = SEARCH_BUDGET,
    accepts_new_probes: bool = True,
) -> CheckReport:
    """Return the report on `probes`. Unless `accepts_new_probes`, trials reuse their replies."""

    def run_trial(new_options: CheckOptions, previous: CheckTrial) -> CheckTrial:
        report, replies = previous
        budget = search_budget // 2
        if new_options.activation_error == report.options.activation_error:
            if accepts_new_probes and _has_fixed_activations(get_reply, replies, new_options):
                return _check_probes(get_reply, build_probes(new_options), new_options, budget)
            replies = reinterpret_replies(replies, new_options)
        return diagnose_replies(replies, new_options, report.outcomes, budget), replies

    report, replies = _check_probes(get_reply, probes, options, search_budget)
    if report.verdict != "fail" or report.has_update_count_fault:
        return report
    accepted_ids = report.accepted
    report, (trial, trial_replies) = suggest_options(report, replies, run_trial)
    # A bias gradient that is summed over the neurons passes as a shared bias too.
    has_other_options = report.suggested_options not in ({}, {"bias": "shared"})
    is_explained = report.explanation or has_other_options or report.missing
    if is_explained or not (accepts_new_probes and search_budget):
        return report
    if trial.has_update_count_fault:
        return merge_reports(report, trial)
    if trial.verdict == "fail" and trial.options.optimizer_name != options.optimizer_name:
        formulas = infer_formulas(trial_replies, trial.accepted, trial.options, get_reply)
        if formulas:
            return merge_reports(report, replace(trial, inferred=formulas))
    formulas = infer_formulas(replies, accepted_ids, options, get_reply)
    if report.suggested_options and any("weights" in each.parameters for each in formulas):
        return report
    return replace(report, inferred=formulas)


def _has_fixed_activations(
    get_reply: ReplyFunction, replies: list[ParsedReply], options: CheckOptions
) -> bool:
    """Return False if a reply changes when its probe uses the activations of `options`.

    Such a program reads the activation codes, so new probes would only avoid its faulty branch.
    """
    changed_probes = {
        (reply.probe.activations[0], reply.probe.activations[-1]): (reply, new_reply.probe)
        for reply, new_reply in zip(replies, reinterpret_replies(replies, options), strict=True)
        if reply.probe.activations != new_reply.probe.activations and not reply.probe.stress
    }
    with suppress(ProgramError):
        return all(
            get_reply(reply.probe) == get_reply(replace(probe, rule=reply.probe.rule))
            for reply, probe in changed_probes.values()
        )
    return False


def _check_probes(
    get_reply: ReplyFunction, probes: list[Probe], options: CheckOptions, search_budget: int
) -> CheckTrial:
    """Return the report and the parsed replies. An error on a required probe ends the check."""
    raw_replies, errors = _collect_replies(get_reply, probes)
    names, checked_probes = [probe.name for probe in probes], probes
    if fatal_errors := {probe: errors[probe] for probe in errors if not probe.is_optional}:
        report = CheckReport("error", options, dict.fromkeys(names, "not run"))
        return _add_errors(report, fatal_errors), []
    if any(reply.weights for reply in raw_replies.values()):
        replies = list(parse_weights(raw_replies))
    else:
        replies = list(parse_value_replies(raw_replies))
        ambiguous_probes = [
            x for x, reply in raw_replies.items() if not select_unambiguous_rows(x, reply)
        ]
        checked_probes = [probe for probe in probes if probe not in ambiguous_probes]
    if replies:
        report = diagnose_replies(replies, options, names, search_budget)
        report = restrict_to_coverage(report, checked_probes)
    else:
        report = CheckReport("inconclusive", options, dict.fromkeys(names, "skipped"))
    report = replace(report, optional=[probe.name for probe in probes if probe.is_optional])
    return _add_errors(report, errors) if errors else report, replies


def _collect_replies(
    get_reply: ReplyFunction, probes: list[Probe]
) -> tuple[dict[Probe, RawReply], dict[Probe, ProgramError]]:
    """Return the replies that are not skips, and the errors. Stop at a required probe's error."""
    replies: dict[Probe, RawReply] = {}
    errors: dict[Probe, ProgramError] = {}
    if isinstance(get_reply, CommandClient):
        get_reply.prefetch_replies(probes)
    for probe in probes:
        try:
            reply = get_reply(probe)
            if not (reply.weights or reply.intermediates):
                continue
            if bool(reply.weights) != bool(next(iter(replies.values()), reply).weights):
                raise ProgramError("the program printed lines W for some probes; expected all")
            replies[probe] = reply
        except ProgramError as error:
            errors[probe] = error
            if not probe.is_optional:
                break
    return replies, errors


def _add_errors(report: CheckReport, errors: dict[Probe, ProgramError]) -> CheckReport:
    """Return `report` with the first of `errors`. A failure keeps its verdict and its diagnosis."""
    probe, error = next(iter(errors.items()))
    outcomes: dict[str, ProbeOutcome] = {each.name: "error" for each in errors}
    report = replace(report, outcomes=report.outcomes | outcomes, program_error=error)
    return report if report.verdict == "fail" else replace(report, verdict="error", probe=probe)
