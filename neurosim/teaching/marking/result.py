"""The marks of one sheet, and its score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from neurosim.core.arithmetic import to_float
from neurosim.teaching.marking.line_grader import LineMark
from neurosim.teaching.marking.parsing.sheet import SkippedLine
from neurosim.tracing.notation import Notation
lazy from neurosim.teaching.marking.report import generate_report, render_html, render_text


@dataclass(frozen=True, repr=False)
class MarkingResult:
    marks: list[LineMark]  # in the order of the algorithm
    notation: Notation  # with the sheet's sign of δ
    explanation: list[str]  # variant ids
    alternatives: list[str]  # variants that fit as well as the last of `explanation`
    required_decimals: int | None
    precision_instruction: str
    skipped: Sequence[SkippedLine] = ()
    is_complete: bool = False  # True: `max_credit` counts the required lines, not `skipped`
    conventions: Mapping[str, str] = field(default_factory=dict)  # descriptions by convention
    student_name: str = ""

    @property
    def incorrect_marks(self) -> list[LineMark]:
        return [mark for mark in self.marks if mark.verdict == "wrong"]

    @property
    def incorrect_quantities(self) -> list[str]:
        return [str(mark.answer.line.quantity) for mark in self.incorrect_marks]

    @property
    def credit(self) -> int:
        return sum(mark.is_scored and mark.has_credit for mark in self.marks)

    @property
    def max_credit(self) -> int:
        skipped_count = 0 if self.is_complete else sum(line.penalty for line in self.skipped)
        return sum(mark.is_scored for mark in self.marks) + skipped_count

    @property
    def score(self) -> float:
        return self.credit / self.max_credit if self.max_credit else 0.0

    @property
    def has_passed(self) -> bool:
        return self.score == 1 and not any(line.penalty for line in self.skipped)

    def get_correct_value(self, mark: LineMark) -> Any:
        """Return the correct value for `mark`, in the sheet's sign convention."""
        event = mark.derivation.event
        return mark.answer.sign * self.notation.convert_value(event.assigned, event.value)

    def to_json(self) -> dict[str, Any]:
        lines = [
            {
                "line": mark.answer.line.line_number or None,
                "update": mark.derivation.event.update,
                "sample": mark.derivation.event.sample,
                "quantity": str(mark.answer.line.quantity),
                "element": mark.answer.line.element or None,
                "written": mark.answer.line.text,
                "correct": to_float(self.get_correct_value(mark)),
                "verdict": mark.verdict,
                "counts": mark.is_scored,
            }
            for mark in self.marks
        ]
        return {
            "wrong": self.incorrect_quantities,
            "explanation": self.explanation,
            "score": self.score,
            "credit": self.credit,
            "out_of": self.max_credit,
            "decimals": self.required_decimals,
            "alternatives": self.alternatives,
            "notation": self.notation.name,
            "delta_sign": self.notation.delta_sign,
            "readings": dict(self.conventions),
            "name": self.student_name,
            "lines": lines,
            "unread": [
                {"line": line.line_number, "text": line.text, "why": line.reason}
                for line in self.skipped
            ],
        }

    def __repr__(self) -> str:
        return render_text(generate_report(self))

    def _repr_html_(self) -> str:
        return render_html(generate_report(self))
