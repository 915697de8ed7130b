"""The result of a check."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from neurosim.oracle.catalogue import ENTRIES_BY_KEY
from neurosim.oracle.diagnosis.difference import FirstDifference
from neurosim.oracle.diagnosis.findings import PARTS, list_untested
from neurosim.oracle.diagnosis.output_precision import OutputPrecision
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.reporting import DisplayedReport, Verdict
from neurosim.oracle.transport.protocol import ProgramError, format_request
lazy from neurosim.oracle.diagnosis.failure_formatter import FailureFormatter
lazy from neurosim.oracle.diagnosis.formatter import ReportFormatter
lazy from neurosim.oracle.inference.result import InferredFormula
lazy from neurosim.oracle.saving import check_probe_path, write_probe

ProbeOutcome = Literal["right", "wrong", "skipped", "error", "not run"]


@dataclass(frozen=True, repr=False)
class CheckReport(DisplayedReport):
    """The result of a check. It is truthy only for a pass; `str(report)` is the diagnosis."""

    verdict: Verdict
    options: CheckOptions
    outcomes: dict[str, ProbeOutcome]  # by probe name
    precision: str | None = None
    printing: OutputPrecision = field(default_factory=OutputPrecision)
    explanation: list[str] = field(default_factory=list)  # ids of variants and layouts
    alternatives: list[list[str]] = field(default_factory=list)  # other matching id sets
    remarks: dict[str, str] = field(default_factory=dict)  # describes non-default forms, by id
    accepted: list[str] = field(default_factory=list)  # the allowed variants in use
    first_difference: FirstDifference | None = None
    probe: Probe | None = None  # the smallest failing probe, or the probe that caused an error
    clues: list[str] = field(default_factory=list)  # hints that locate an unexplained fault
    inferred: list[InferredFormula] = field(default_factory=list)  # for an unexplained fault
    parts: dict[str, bool | None] = field(default_factory=lambda: dict.fromkeys(PARTS))
    untested: list[str] = field(default_factory=lambda: list_untested({}))
    unexposed: list[str] = field(default_factory=list)  # faults that the replies cannot exclude
    optional: list[str] = field(default_factory=list)  # names of the probes that may be skipped
    program_error: ProgramError | None = None  # from the first probe with the outcome "error"
    has_update_count_fault: bool = False  # whether Adam's t differs between parameter arrays
    missing: list[str] = field(default_factory=list)  # the required variants not in use
    # The subset of E, G and o that is checked if the program printed no W.
    checked_kinds: list[str] = field(default_factory=list)
    suggested_options: dict[str, Any] = field(default_factory=dict)  # keywords of `check`
    suggested_verdict: Verdict | None = None  # the verdict with `suggested_options`

    @property
    def error(self) -> str | None:
        return self.program_error.cause if self.program_error else None

    @property
    def stderr(self) -> str:
        return self.program_error.stderr if self.program_error else ""

    @property
    def timed_out(self) -> bool:
        return bool(self.program_error and self.program_error.timed_out)

    def list_probes(self, *outcomes: ProbeOutcome) -> list[str]:
        """Return the names of the probes that have one of `outcomes`."""
        return [name for name, outcome in self.outcomes.items() if outcome in outcomes]

    @property
    def skipped_required_probes(self) -> list[str]:
        """The names of the probes that are not optional, and whose weights were not printed."""
        names = self.outcomes if self.checked_kinds else self.list_probes("skipped")
        return [name for name in names if name not in self.optional]

    @property
    def unexpected_ids(self) -> list[str]:
        """The ids in `explanation` that the options neither allow nor require."""
        return [id for id in self.explanation if id not in self.accepted]

    @property
    def unexpected_kinds(self) -> set[str]:
        return {ENTRIES_BY_KEY[id].kind for id in self.unexpected_ids}

    @property
    def suggested_keywords(self) -> dict[str, Any]:
        """`suggested_options`, with `allow` if conventions are the only deviations."""
        if self.unexpected_kinds != {"convention"}:
            return dict(self.suggested_options)
        return self.suggested_options | {"allow": (*self.options.allow, *self.unexpected_ids)}

    @property
    def suggested_flags(self) -> list[str]:
        """The command-line arguments with which the program passes, or its fault is identified."""
        arguments = []
        for key, value in self.suggested_keywords.items():
            text = ",".join(value) if isinstance(value, tuple) else str(value)
            arguments += ["--" + key.replace("_", "-"), text]
        return arguments

    @property
    def shows_difference(self) -> bool:
        """Whether the text includes `first_difference`, which requires an incorrect equation."""
        kinds = self.unexpected_kinds
        if self.suggested_options:
            return "fault" in kinds or bool(self.inferred and self.suggested_verdict == "fail")
        return self.verdict == "fail" and kinds != {"layout"}

    def text(self, width: int = 80) -> str:
        formatter_class = FailureFormatter if self.verdict == "fail" else ReportFormatter
        return formatter_class(self, width).format_report()

    @property
    def request(self) -> str | None:
        """The standard input that reproduces the failure."""
        return format_request(self.probe) if self.probe else None

    def as_json(self) -> dict[str, Any]:
        difference = None
        if first := self.first_difference:
            keys = "update sample quantity expected found bound overflow before variants"
            difference = {
                "probe": first.probe.name,
                **{key: getattr(first, key) for key in keys.split()},
                "working": [" = ".join(sides) for sides in first.working],
            }
        return {
            "verdict": self.verdict,
            "precision": self.precision,
            "explanation": self.explanation,
            "first_difference": difference,
            "untested": self.untested,
            "unexposed": self.unexposed,
            "suggested_flags": self.suggested_flags,
            "missing": self.missing,
            "alternatives": self.alternatives,
            "accepted": self.accepted,
            "remarks": self.remarks,
            "printing": str(self.printing) if self.printing.is_coarse else None,
            "parts": self.parts,
            "clues": self.clues,
            "inferred": [formula.as_json() for formula in self.inferred],
            "probes": self.outcomes,
            "request": self.request,
            "error": self.error,
            "stderr": self.stderr,
        }

    def save(self, path: str | Path, force: bool = False) -> None:
        """Write `probe` as a scenario for `trace` and `debug`. `force` replaces any file."""
        if not self.probe:
            raise ValueError("cannot save a probe: the report has no failing probe")
        check_probe_path(Path(path), self.options, [], force)
        write_probe(self.probe, self.first_difference, Path(path))
