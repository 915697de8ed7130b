"""The rows of grades.csv, `--json` and the text report, and Gradescope's results.json."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from neurosim.teaching.grading.gradebook import STALE_RESULT
from neurosim.teaching.grading.submission import Grade

DEFAULT_POINTS = 100  # for a program; an assignment defines its points


@dataclass(frozen=True)
class GradeRow:
    name: str
    result: str
    score: float | None = None  # None if the grade is stale
    parts: Mapping[str, float] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    error: str = ""
    note: str = ""

    @classmethod
    def from_grade(cls, grade: Grade, change: str | None, is_present: bool) -> GradeRow:
        """Return the row of `grade`. It is stale if `change` names an input that changed since."""
        score = round(grade.score, 4)
        notes = [] if is_present else ["the submission was removed"]
        if change:
            notes.insert(0, f"was {grade.result} with score {score:g} before {change} changed")
            return cls(grade.name, STALE_RESULT, note="; ".join(notes))
        details = grade.parts, grade.faults, grade.error
        return cls(grade.name, grade.result, score, *details, note="; ".join(notes))


def format_table(rows: Iterable[GradeRow], parts: Sequence[str]) -> Iterator[list[str]]:
    yield ["submission", "result", "score", *parts, "faults", "error", "note"]
    for row in rows:
        score = "" if row.score is None else f"{row.score:g}"
        credits = (f"{row.parts[part]:.4g}" if part in row.parts else "" for part in parts)
        yield [row.name, row.result, score, *credits, " ".join(row.faults), row.error, row.note]


def summarize_grades(rows: Sequence[GradeRow]) -> dict[str, Any]:
    """Return the content of `--json`, from which the text report is also printed."""
    scores = [row.score for row in rows if row.score is not None]
    faults = (f for row in rows for f in row.faults or ["unnamed"] * (row.result == "wrong"))
    return {
        "submissions": list(map(asdict, rows)),
        "mean_score": fmean(scores) if scores else None,
        "results": _count_values(row.result for row in rows),
        "faults": _count_values(faults),
    }


def _count_values(values: Iterable[str]) -> dict[str, int]:
    """Return the counts in descending order, with ties in alphabetical order."""
    return dict(Counter(sorted(values)).most_common())


def is_gradescope_results(path: Path) -> bool:
    """Whether `path` is empty or a results.json, and so may be overwritten."""
    with suppress(OSError, ValueError):
        content = path.read_bytes()
        results = json.loads(content) if content else {"score": 0}
        return isinstance(results, dict) and "score" in results
    return False


def build_gradescope_results(grade: Grade, points: float | None) -> dict[str, Any]:
    """Return the content of results.json: a test for each part, and the feedback as plain text."""
    points = points or sum(grade.points.values()) or DEFAULT_POINTS
    scale = points / sum(grade.weights.values())
    probe_text = f"\n\nTo see it again, give your program this input:\n\n{grade.probe}"
    return {
        "score": round(points * grade.score, 4),
        "output": grade.feedback + (probe_text if grade.probe else ""),
        "output_format": "text",
        "tests": [
            {
                "name": part,
                "score": round(scale * grade.weights[part] * credit, 4),
                "max_score": round(scale * grade.weights[part], 4),
                "status": "passed" if credit == 1 else "failed",
            }
            for part, credit in grade.credits.items()
        ],
    }
