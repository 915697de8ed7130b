"""Checks a binding in this process, directly or as a parametrized pytest test."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

lazy import pytest

from neurosim.errors import InputError, check_type
from neurosim.oracle.operations.binding import Binding, call_binding
from neurosim.oracle.operations.diagnosis import diagnose_operation
from neurosim.oracle.operations.report import OperationReport
from neurosim.oracle.operations.suite import get_suite

FEEDBACK_LEVELS = ("full", "location")


def check_feedback_level(feedback: object) -> None:
    if feedback not in FEEDBACK_LEVELS:
        raise InputError(f"feedback: expected 'full' or 'location', got {feedback!r:.40}")


def check_operation(
    operation: str, binding: Binding, *, feedback: str = "full", **options: Any
) -> OperationReport:
    """Return a report on whether a function computes `operation`, with inferred formulas if not.

    `binding` takes a case, calls the function, and yields `(name, value)` for each result.
    `options` are the keywords of `check`. With `feedback="location"`, the report has no formulas.
    """
    check_type("binding", binding, Callable, "a function of a case")
    check_feedback_level(feedback)
    suite = get_suite(operation, options)
    report = diagnose_operation(suite, [call_binding(binding, case) for case in suite.cases])
    return report.apply_feedback_level(feedback)


def operation_tests(
    operation: str, binding: Binding, *, feedback: str = "full", **options: Any
) -> Callable[..., None]:
    """Return a pytest test with a case for each result: `test_relu = operation_tests(…)`."""
    get_report = cache(lambda: check_operation(operation, binding, feedback=feedback, **options))

    def run_test(name: str) -> None:
        report = get_report()
        is_omitted = report.yielded and name not in report.yielded and not report.error
        if is_omitted:
            pytest.skip(f"the binding does not yield {name}")
        if not report.parts[name] or (report.error and all(report.parts.values())):
            pytest.fail(str(report), pytrace=False)

    return parametrize_test(run_test, get_suite(operation, options).operation.results)


def parametrize_test(run_test: Callable[[str], None], names: Iterable[str]) -> Callable[..., None]:
    """Return a test of `run_test`, parametrized by `names`, for use in a module or a class."""

    @pytest.mark.parametrize("name", list(names))
    def test_name(name: str) -> None:
        run_test(name)

    return staticmethod(test_name)
