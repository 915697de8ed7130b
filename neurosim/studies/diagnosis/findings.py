"""The result of a diagnosis."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from neurosim.core.arithmetic import Number
from neurosim.tracing.formatter import format_number
lazy from neurosim.render.result_display import format_html_table

type Cause = Literal[
    "dead-units",
    "saturated-units",
    "identical-units",
    "vanishing-gradient",
    "rate-too-high",
    "rate-too-low",
    "unscaled-inputs",
    "not-separable",
    "local-minimum",
    "overfitting",
]


def format_metric(value: Number) -> str:
    """Format `value` with 3 digits, for `DiagnosisFinding.evidence`."""
    return format_number(value, 3)


@dataclass(frozen=True)
class DiagnosisFinding:
    cause: Cause
    evidence: str
    fix: list[str]  # each KEY=VALUE


class Diagnosis(list[DiagnosisFinding]):
    """The findings, the most likely first. `summary` states how training ended."""

    def __init__(self, findings: Iterable[DiagnosisFinding] = (), summary: str = "") -> None:
        super().__init__(findings)
        self.summary = summary

    def __repr__(self) -> str:
        lines = (f"{each.cause}: {each.evidence}\n  fix: {shlex.join(each.fix)}" for each in self)
        return "\n".join([self.summary, *lines])

    def _repr_html_(self) -> str:
        rows = [(each.cause, each.evidence, " ".join(each.fix)) for each in self]
        table = format_html_table(rows, ("cause", "evidence", "fix")) if rows else ""
        return format_html_table([[self.summary]]) + table
