"""Formats the report on an operation as text, with the failing cases as Python."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from neurosim.formatting import escape_lines, format_count
from neurosim.oracle.operations.binding import Case
from neurosim.oracle.operations.comparison import ResultMismatch
from neurosim.oracle.operations.faults import describe_fault
from neurosim.oracle.operations.report import OperationReport
from neurosim.oracle.reporting import wrap_text
from neurosim.variants import FORMS

CODE_WIDTH = 96


def format_operation_report(report: OperationReport, width: int) -> str:
    name = report.name or report.operation
    heading = f"{report.verdict.upper()}  {name}: {summarize_results(report)}."
    return escape_lines("\n\n".join([wrap_text(heading, width), *_format_details(report, width)]))


def summarize_results(report: OperationReport, includes_correct: bool = True) -> str:
    """Return the results by outcome, as in "loss wrong; input_gradient right"."""
    if not report.yielded:
        return "no result"
    incorrect_names = {mismatch.result for mismatch in report.mismatches}
    groups: dict[str, list[str]] = {"wrong": []}
    for name, is_correct in report.parts.items():
        if is_correct or name in incorrect_names:
            outcome = "right" if is_correct else "wrong"
        elif name in report.yielded and is_correct is None:
            outcome = "not established"
        else:
            outcome = "not reached" if report.error else "not tested"
        groups.setdefault(outcome, []).append(name)
    return "; ".join(
        f"{', '.join(names)} {outcome}"
        for outcome, names in groups.items()
        if names and (outcome != "right" or includes_correct)
    )


def _format_details(report: OperationReport, width: int) -> Iterator[str]:
    """Yield the paragraphs after the heading."""
    yield from _describe_coverage(report)
    for key in report.variant_keys:
        yield "\n".join(_describe_variant(report, key, width))
    for index in report.failing_case_indices:
        yield from _describe_case(report, index, width)


def _describe_coverage(report: OperationReport) -> Iterator[str]:
    if report.verdict == "pass":
        case_count = format_count(len(report.cases) - report.skipped_count, "case")
        variants = f", with {', '.join(report.accepted)}" if report.accepted else ""
        yield f"Checked on {case_count}, to within the rounding of {report.precision}{variants}."
    elif report.verdict == "inconclusive":
        reason = f"The bounds of {report.precision} are too wide, or a result needs another."
        yield reason if report.yielded else "The binding yielded no result."
    if report.skipped_count and report.yielded:
        yield f"The binding skipped {format_count(report.skipped_count, 'case')}."


def _describe_variant(report: OperationReport, key: str, width: int) -> Iterator[str]:
    variant = FORMS[key]
    yield wrap_text(f"{variant.id}: {variant.description}", width, variant.kind)
    if variant.kind == "convention":
        yield wrap_text(f"If that is intended, allow {variant.id}.", width, "")
    elif not report.formulas:
        yield wrap_text(variant.plain_formula, width, "expected")
        yield wrap_text(variant.formula, width, "found")


def _describe_case(report: OperationReport, index: int, width: int) -> Iterator[str]:
    for mismatch in report.mismatches:
        if mismatch.case_index == index:
            yield "\n".join(_describe_mismatch(report, mismatch, width))
    if report.error and report.error_case_index == index:
        yield format_error(report.error, report.frames)
        if not report.yielded and report.error.startswith("it raised AttributeError: module"):
            return  # the function is not defined
    yield "The smallest case that shows this:"
    yield format_case_code(report.cases[index], report.call_code)


def format_error(error: str, frames: list[str]) -> str:
    return "\n".join([error[:1].upper() + error[1:], *(f"  {frame}" for frame in frames)])


def _describe_mismatch(
    report: OperationReport, mismatch: ResultMismatch, width: int
) -> Iterator[str]:
    yield wrap_text(f"{mismatch.quantity} {mismatch.predicate}.", width)
    is_first = mismatch is next(x for x in report.mismatches if x.key == mismatch.key)
    formulas = [formula for formula in report.formulas if formula.key == mismatch.key and is_first]
    for id in filter(None, [mismatch.fault, *(id for x in formulas for id in x.faults)]):
        yield wrap_text(f"{id}: {describe_fault(id)}", width, "fault")
    for formula in formulas:
        if formula.expected:
            yield wrap_text(f"{formula.subject} = {formula.expected}", width, "expected")
        yield wrap_text(f"{formula.subject} = {formula.found}", width, "found")
        for index, line in enumerate(formula.legend):
            yield wrap_text(line, width, "" if index else "where")


def format_case_code(case: Case, call_code: str) -> str:
    """Return Python source that defines `case` at full precision, followed by `call_code`."""
    lines = [
        "import numpy as np",
        "from types import SimpleNamespace",
        "",
        "case = SimpleNamespace(",
    ]
    lines += [
        f"    {name}={_format_case_value(value, len(name) + 5)},"
        for name, value in vars(case).items()
    ]
    return "\n".join([*lines, ")", call_code]).rstrip()


def _format_case_value(value: Any, indent: int) -> str:
    if isinstance(value, np.ndarray):
        prefix = " " * (indent + len("np.array("))
        text = np.array2string(
            value,
            CODE_WIDTH,
            separator=", ",
            prefix=prefix,
            threshold=sys.maxsize,
            formatter={"float_kind": lambda x: repr(float(x))},
        )
        return f"np.array({text})".replace("\n\n\n", "\n").replace("\n\n", "\n")
    if isinstance(value, list) and isinstance(value[0], np.ndarray):
        separator = ",\n" + " " * (indent + 1)
        return f"[{separator.join(_format_case_value(item, indent + 1) for item in value)}]"
    return repr(value)
