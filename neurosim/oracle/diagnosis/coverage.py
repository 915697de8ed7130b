"""Finds the catalogued faults that skipped probes or low output precision could mask."""

from dataclasses import replace
from functools import cache

from neurosim.oracle.catalogue import ENTRIES_BY_KEY, LAYOUTS, is_applicable, list_ids
from neurosim.oracle.diagnosis.findings import evaluate_parts
from neurosim.oracle.diagnosis.output_precision import OutputPrecision
from neurosim.oracle.diagnosis.replay import (
    SIGNIFICANT_ERROR_BOUNDS,
    Tolerance,
    compare_replies,
    compare_updates,
    simulate_reply,
)
from neurosim.oracle.diagnosis.report import CheckReport
from neurosim.oracle.probes.probe import Probe

CERTAIN_ERROR_BOUNDS = 2  # 1 for the faulty program's rounding error, 1 for the tolerance
NEGLIGIBLE_PRINT_ERROR = 1e-5  # for a weight of 1; the errors of %f and %g are smaller


def restrict_to_coverage(report: CheckReport, probes: list[Probe]) -> CheckReport:
    """Return `report` without any pass or correct part that an unexposed fault could affect.

    A fault is unexposed if the answered probes, as printed, would not reveal it, while all of
    `probes`, printed in full at the same precision, would.
    """
    answered_probes = [x for x in probes if report.outcomes[x.name] in ("right", "wrong")]
    is_complete = (
        answered_probes == probes and report.printing.get_error_bound(1.0) < NEGLIGIBLE_PRINT_ERROR
    )
    if is_complete or report.precision is None:
        return report
    tolerance = Tolerance(report.precision, report.options.activation_error)
    accepted_keys = frozenset(report.accepted).difference(LAYOUTS)
    get_reference = cache(lambda probe: simulate_reply(probe, accepted_keys))

    def exposes_fault(
        subset: list[Probe], key: str, output_precision: OutputPrecision, min_error: int
    ) -> bool:
        return any(
            comparison.error_in_bounds > min_error
            for probe in subset
            if probe.stress != "wide" and is_applicable(key, probe)
            for comparisons in compare_updates(
                replace(get_reference(probe), output_precision=output_precision),
                accepted_keys | {key},
                tolerance,
            )
            for comparison in comparisons
        )

    declared_ids = {*report.options.allow, *report.options.require, *report.explanation}
    declared_ids.update(*(probe.rule.variants for probe in probes))
    unexposed_keys = [
        key
        for key, entry in ENTRIES_BY_KEY.items()
        if entry.kind == "fault"
        and entry.id not in declared_ids
        and not exposes_fault(answered_probes, key, report.printing, CERTAIN_ERROR_BOUNDS)
        and exposes_fault(probes, key, OutputPrecision(), SIGNIFICANT_ERROR_BOUNDS)
    ]
    parts = dict(report.parts)
    for key in unexposed_keys:
        references = [get_reference(probe) for probe in probes if not probe.stress]
        faulty_parts = evaluate_parts(
            compare_replies(references, accepted_keys | {key}, tolerance), {key}
        )
        parts |= {part: None for part in parts if parts[part] and faulty_parts[part] is False}
    return replace(
        report,
        verdict="inconclusive" if unexposed_keys and report else report.verdict,
        unexposed=list(dict.fromkeys(list_ids(unexposed_keys))),
        parts=parts,
    )
