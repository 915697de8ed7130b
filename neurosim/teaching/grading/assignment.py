"""Grades a submission of functions or classes by the parts of an assignment."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from neurosim.oracle.assignments.api import check_submission
from neurosim.oracle.assignments.client import WORKER_IMPORT_COMMAND
from neurosim.oracle.assignments.plan import AssignmentPlan, load_plan
from neurosim.oracle.operations.api import check_feedback_level
from neurosim.oracle.operations.formatter import format_case_code
from neurosim.teaching.grading.submission import RESULTS_BY_VERDICT, Grade, GradingConfig


@dataclass(frozen=True, kw_only=True)
class AssignmentConfig(GradingConfig):
    """Grades by an assignment. `command` holds its path, from which the harness is derived."""

    feedback: str = "full"

    def _load_plan(self) -> AssignmentPlan:
        """Return the plan. Each process caches its cases and references for all submissions."""
        return load_plan(self.command[0], {**self.options, "time_limit": self.time_limit})

    def validate_commands(self) -> None:
        check_feedback_level(self.feedback)
        self.run_as.validate_user(WORKER_IMPORT_COMMAND)

    def describe_probes(self) -> tuple[list[str], object]:
        plan = self._load_plan()
        cases = [format_case_code(case, "") for each in plan.suites.values() for case in each.cases]
        options = {key: value for key, value in self.options.items() if key != "timeout"}
        return list(plan.suites), (options, self.feedback, cases, plan.source)

    def grade_submission(self, path: Path, parts: Sequence[str]) -> tuple[Grade, None]:
        """Return the grade. Its `faults` are complete at every level of `feedback`."""
        report = check_submission(self._load_plan(), path, self.run_as)
        grade = Grade(
            path.name,
            "timeout" if report.timed_out else RESULTS_BY_VERDICT[report.verdict],
            {name: part.credit for name, part in report.parts.items()},
            report.apply_feedback_level(self.feedback).text(),
            report.explanation,
            (report.error or "").partition("\n")[0],
            points=report.part_points,
        )
        return grade, None
