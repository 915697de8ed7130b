"""The result of checking a submission."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

from neurosim.formatting import escape_lines
from neurosim.oracle.assignments.worker import StepRecord
from neurosim.oracle.operations.formatter import format_error, summarize_results
from neurosim.oracle.operations.report import OperationReport
from neurosim.oracle.reporting import DisplayedReport, Verdict

VERDICT_PRECEDENCE: tuple[Verdict, ...] = ("fail", "error", "inconclusive", "pass")
MAX_LISTED_SOURCES = 10


@dataclass(frozen=True, repr=False, eq=False)
class AssignmentReport(DisplayedReport):
    parts: dict[str, OperationReport]
    part_points: dict[str, float]  # the maximum points, by part
    failed_sources: list[StepRecord] = field(default_factory=list)  # files and cells that raised

    @property
    def verdict(self) -> Verdict:
        """The parts' highest-precedence verdict. A failed file adds "error"; a cell does not."""
        verdicts = {report.verdict for report in self.parts.values()}
        if self._failed_files:
            verdicts.add("error")
        return min(verdicts, key=VERDICT_PRECEDENCE.index)

    @property
    def _failed_files(self) -> list[StepRecord]:
        return [source for source in self.failed_sources if not source.is_cell]

    @property
    def points(self) -> float:
        return sum(map(self._get_points, self.parts))

    def _get_points(self, name: str) -> float:
        return self.parts[name].credit * self.part_points[name]

    @property
    def max_points(self) -> float:
        return sum(self.part_points[name] for name in self.parts)

    @property
    def explanation(self) -> list[str]:
        return list(dict.fromkeys(id for each in self.parts.values() for id in each.explanation))

    @property
    def error(self) -> str | None:
        """The first error that reduces the credit, with its file or part."""
        errors = [(source.name, source.reply.error) for source in self._failed_files]
        errors += [(name, report.error) for name, report in self.parts.items() if report.error]
        return ": ".join(errors[0]) if errors else None

    @property
    def timed_out(self) -> bool:
        files_timed_out = any(source.reply.timed_out for source in self._failed_files)
        return files_timed_out or any(report.timed_out for report in self.parts.values())

    def apply_feedback_level(self, feedback: str) -> Self:
        parts = {name: each.apply_feedback_level(feedback) for name, each in self.parts.items()}
        return replace(self, parts=parts)

    def format_summary(self) -> str:
        """Return the verdict, a line for each part, and the errors of files and cells."""
        total = _format_score(self.points, self.max_points)
        lines = [f"{self.verdict.upper()}  {total} points.", ""]
        name_width = max(map(len, self.parts))
        for name, report in self.parts.items():
            points = _format_score(self._get_points(name), self.part_points[name])
            summary = "right" if report else summarize_results(report, False) or "ended in an error"
            lines.append(f"  {name:<{name_width}}  {points:>10}  {summary}")
        return escape_lines("\n\n".join(["\n".join(lines), *self._describe_sources()]))

    def _describe_sources(self) -> Iterator[str]:
        for source in self.failed_sources[:MAX_LISTED_SOURCES]:
            error = format_error(source.reply.error, source.reply.frames)
            yield f"{source.name} did not run to its end. {error}"
        if (omitted_count := len(self.failed_sources) - MAX_LISTED_SOURCES) > 0:
            yield f"{omitted_count} more cells did not run to their end."

    def text(self, width: int = 80) -> str:
        """Return the summary and the failing parts; after a file error, only those with results."""
        reports = [
            x for x in self.parts.values() if not x and (x.yielded or not self._failed_files)
        ]
        return "\n\n".join([self.format_summary(), *(report.text(width) for report in reports)])

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "points": self.points,
            "max_points": self.max_points,
            "explanation": self.explanation,
            "parts": {
                name: report.as_json()
                | {"points": self._get_points(name), "max_points": self.part_points[name]}
                for name, report in self.parts.items()
            },
            "load_errors": {source.name: source.reply.error for source in self.failed_sources},
            "error": self.error,
        }


def _format_score(points: float, max_points: float) -> str:
    return f"{round(points, 2):.10g} of {round(max_points, 2):.10g}"
