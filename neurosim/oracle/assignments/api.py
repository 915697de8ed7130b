"""Checks a submission against an assignment, directly or as a parametrized pytest test."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

lazy import pytest

from neurosim.errors import InputError, check_type
from neurosim.oracle.assignments.client import SubmissionRun
from neurosim.oracle.assignments.definition import Assignment
from neurosim.oracle.assignments.plan import AssignmentPlan, build_plan, format_call_code, load_plan
from neurosim.oracle.assignments.report import AssignmentReport
from neurosim.oracle.assignments.users import RunAs
from neurosim.oracle.assignments.worker import StepRecord
from neurosim.oracle.operations.api import check_feedback_level, parametrize_test
from neurosim.oracle.operations.binding import BindingReply, call_binding
from neurosim.oracle.operations.diagnosis import diagnose_operation

type FilePath = str | PathLike[str]


def check_assignment(
    assignment: FilePath, submission: FilePath, *, feedback: str = "full", **options: Any
) -> AssignmentReport:
    """Check a `.py` file, a package or a notebook in a subprocess.

    `assignment` is a file or the name of a bundled assignment. `options` apply to every part.
    """
    check_feedback_level(feedback)
    check_type("submission", submission, str | PathLike, "a path")
    plan = load_plan(assignment, options)
    if not Path(submission).exists():
        raise InputError(f"submission: {str(submission)!r} does not exist")
    report = check_submission(plan, Path(submission).resolve(), RunAs())
    return report.apply_feedback_level(feedback)


def assignment_tests(
    assignment: FilePath, submission: FilePath, *, feedback: str = "full", **options: Any
) -> Callable[..., None]:
    """Return a pytest test with a case for each part: `test_hw1 = assignment_tests(…)`."""
    run_check = partial(check_assignment, assignment, submission, feedback=feedback, **options)
    get_report = cache(run_check)

    def run_test(name: str) -> None:
        report = get_report()
        if not report.parts[name] or (not report and all(report.parts.values())):
            pytest.fail(str(replace(report, parts={name: report.parts[name]})), pytrace=False)

    return parametrize_test(run_test, load_plan(assignment, options).suites)


def check_submission(plan: AssignmentPlan, submission: Path, run_as: RunAs) -> AssignmentReport:
    run = SubmissionRun(plan, submission, run_as)
    run.run_cases()
    return _build_report(plan, run.replies, list(run.failed_sources.values()))


def check_student(
    assignment: Assignment, student: object, feedback: str, options: Mapping[str, Any]
) -> AssignmentReport:
    check_feedback_level(feedback)
    if isinstance(student, str | PathLike):
        raise InputError(f"student: expected a module, got {student!r:.40}; use check_assignment")
    plan = build_plan(assignment, options)
    replies = {
        (name, index): call_binding(partial(assignment.parts[name].binding, student), case)
        for (name, index), case in plan.collect_cases().items()
    }
    return _build_report(plan, replies).apply_feedback_level(feedback)


def _build_report(
    plan: AssignmentPlan,
    replies: Mapping[tuple[str, int], BindingReply],
    failed_sources: Sequence[StepRecord] = (),
) -> AssignmentReport:
    reports, parts = {}, plan.assignment.parts
    for name, suite in plan.suites.items():
        report = diagnose_operation(suite, [replies[name, k] for k in range(len(suite.cases))])
        call_code = "" if report else format_call_code(parts[name].binding)
        reports[name] = replace(report, name=name, call_code=call_code)
    points = {name: part.points for name, part in parts.items()}
    return AssignmentReport(reports, points, list(failed_sources))
