"""The result of checking one operation."""

from dataclasses import dataclass, replace
from typing import Any, Self

from neurosim.oracle.operations.binding import Case
from neurosim.oracle.operations.comparison import ResultMismatch
from neurosim.oracle.operations.faults import INPUT_MUTATION, WRONG_SHAPE
from neurosim.oracle.operations.formulas import ResultFormula
from neurosim.oracle.reporting import DisplayedReport, Verdict
from neurosim.variants import FORMS
lazy from neurosim.oracle.operations.formatter import format_case_code, format_operation_report


@dataclass(frozen=True, repr=False, eq=False)
class OperationReport(DisplayedReport):
    operation: str
    cases: list[Case]
    parts: dict[str, bool | None]  # by the name of each result
    yielded: list[str]  # the results that the binding yielded on some case
    precision: str
    accepted: list[str]  # the allowed and required variants in use
    variant_keys: list[str]  # the variants that reproduce every result
    mismatches: list[ResultMismatch]  # per array: the first mismatch and the first mask fault
    formulas: list[ResultFormula]
    skipped_count: int  # the cases on which the binding yielded nothing, without an error
    error: str | None
    error_case_index: int
    frames: list[str]
    timed_out: bool
    name: str = ""  # the name of the assignment's part
    call_code: str = ""  # Python source that calls the function on `case`

    @property
    def verdict(self) -> Verdict:
        if self.mismatches:
            return "fail"
        if self.error:
            return "error"
        is_established = self.yielded and all(self.parts[name] for name in self.yielded)
        return "pass" if is_established else "inconclusive"

    @property
    def credit(self) -> float:
        """The fraction of correct results among `yielded` or, after an error, among `parts`."""
        names = list(self.parts) if self.error else self.yielded
        return sum(bool(self.parts[name]) for name in names) / max(len(names), 1)

    @property
    def explanation(self) -> list[str]:
        """The ids of the variants and the faults that were identified."""
        ids = [
            *(FORMS[key].id for key in self.variant_keys),
            *(id for formula in self.formulas for id in formula.faults),
            *(mismatch.fault for mismatch in self.mismatches if mismatch.fault),
        ]
        return list(dict.fromkeys(ids))

    @property
    def inferred(self) -> list[dict[str, str]]:
        return [{"result": x.key, "expected": x.expected, "found": x.found} for x in self.formulas]

    @property
    def untested(self) -> list[str]:
        return [name for name, is_correct in self.parts.items() if is_correct is None]

    @property
    def first_difference(self) -> dict[str, Any] | None:
        """The first mismatch of the smallest failing case."""
        if not self.mismatches:
            return None
        mismatch = min(self.mismatches, key=lambda mismatch: mismatch.case_index)
        return {"quantity": mismatch.quantity, "message": mismatch.predicate, **mismatch.details}

    @property
    def failing_case_indices(self) -> list[int]:
        """The sorted indices of the cases with a mismatch or the error."""
        indices = {mismatch.case_index for mismatch in self.mismatches}
        return sorted(indices | {self.error_case_index} if self.error else indices)

    @property
    def code(self) -> str | None:
        """Python source that defines the smallest failing case."""
        indices = self.failing_case_indices
        return format_case_code(self.cases[indices[0]], self.call_code) if indices else None

    def apply_feedback_level(self, feedback: str) -> Self:
        """Return the report, without formulas and named faults if `feedback` is "location"."""
        if feedback == "full":
            return self
        mismatches = [
            mismatch
            if mismatch.fault in (INPUT_MUTATION, WRONG_SHAPE)
            else replace(mismatch, fault="")
            for mismatch in self.mismatches
        ]
        return replace(self, variant_keys=[], formulas=[], mismatches=mismatches)

    def text(self, width: int = 80) -> str:
        return format_operation_report(self, width)

    def as_json(self) -> dict[str, Any]:
        keys = "operation verdict parts precision accepted explanation inferred first_difference"
        return {key: getattr(self, key) for key in [*keys.split(), "untested", "error", "code"]}
