"""Builds one submission, checks it with the oracle, and gives credit for its correct parts."""

import re
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any, Literal

from neurosim.errors import InputError
from neurosim.oracle import CheckReport, check
from neurosim.oracle.assignments.users import RunAs
from neurosim.oracle.diagnosis.findings import BIAS_PART, FEATURES_BY_PART, HIDDEN_PART, OUTPUT_PART
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.suite import build_probes
from neurosim.oracle.transport import process
from neurosim.oracle.transport.protocol import ProgramError, format_request

GradeResult = Literal["pass", "incomplete", "wrong", "inconclusive", "crash", "timeout", "no build"]
RESULTS_BY_VERDICT: dict[str, GradeResult] = {
    "pass": "pass",
    "fail": "wrong",
    "error": "crash",
    "inconclusive": "inconclusive",
}
PLACEHOLDER = "{}"  # for the submission's path
# The feature that a probe requires in order to test each part.
REQUIRED_FEATURES = {
    OUTPUT_PART: "anything",
    HIDDEN_PART: "hidden",
    BIAS_PART: "bias",
    **FEATURES_BY_PART,
}
UNSAFE_CHARACTER = re.compile(r"[^\w./+-]", re.ASCII)  # may be syntax to a shell or a mount option


@dataclass(frozen=True)
class Grade:
    name: str
    result: GradeResult
    parts: Mapping[str, float]  # each part's correct fraction; a bool for a program
    feedback: str
    faults: list[str] = field(default_factory=list)  # the variants that explain the failure
    error: str = ""
    probe: str = ""  # the request of the failing probe
    points: Mapping[str, float] = field(default_factory=dict)  # by part, for an assignment

    @property
    def credits(self) -> dict[str, float]:
        """`parts`, plus a failed "other probes" if all parts are correct without a pass."""
        has_other_failure = not self.points and self.result != "pass" and all(self.parts.values())
        return {**self.parts} | ({"other probes": False} if has_other_failure else {})

    @property
    def weights(self) -> Mapping[str, float]:
        return self.points or dict.fromkeys(self.credits, 1)

    @property
    def score(self) -> float:
        return fmean(self.credits.values(), list(self.weights.values()))


@dataclass(frozen=True)
class GradingConfig:
    command: Sequence[str]
    build: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)  # keyword arguments of `check`
    time_limit: float = 60  # seconds for the build, and again for all the probes
    run_as: RunAs = field(default_factory=RunAs)

    def validate_commands(self) -> None:
        """Raise `InputError` if a command would fail for every submission."""
        for name, arguments in (("command", self.command or [""]), ("build", self.build)):
            if arguments and not any(PLACEHOLDER in argument for argument in arguments):
                raise InputError(
                    f"{name}: must contain {{}} for the submission's path, as in `python {{}}` or"
                    f" `cc {{}} -o {{}}.bin -lm`; got {' '.join(arguments)!r}"
                )
            if arguments and PLACEHOLDER not in arguments[0] and not shutil.which(arguments[0]):
                raise InputError(f"{name}: {arguments[0]} is not an executable; check its path")
        if {"&&", "||", "|", ";"} & set(self.build):
            raise InputError("build: shell operators require a shell: \"sh -c 'cd {} && make'\"")
        self.run_as.validate_user()

    def describe_probes(self) -> tuple[list[str], object]:
        """Return the parts that earn credit, and a value that differs whenever the probes do."""
        options = CheckOptions.from_keywords(**self.options, time_limit=self.time_limit)
        probes = build_probes(options)
        features = frozenset().union(*(probe.features for probe in probes))
        flags = vars(options) | dict.fromkeys(("timeout", "time_limit", "scenario"))
        # The requests cover a scenario's data files.
        requests = [(format_request(probe), probe.rule) for probe in probes]
        parts = [part for part, feature in REQUIRED_FEATURES.items() if feature in features]
        return parts, (flags, requests)

    def grade_submission(
        self, path: Path, parts: Sequence[str]
    ) -> tuple[Grade, CheckReport | None]:
        """Return the grade, and the oracle's first report unless the build failed."""
        try:
            with _prepare_submission(self, path) as prepared_path:
                command = self.format_command(self.command, prepared_path)
                report, last_report = _run_checks(self, command)
        except ProgramError as error:
            cause = re.sub("^it ", "the build ", error.cause)
            feedback = f"NO BUILD  Nothing was checked: {cause}.\n\n{error.stderr}".rstrip()
            no_credit = dict.fromkeys(parts, False)
            return Grade(path.name, "no build", no_credit, feedback, error=cause), None
        feedback, faults = report.text(), last_report.unexpected_ids
        if last_report is not report:
            feedback += f"\n\nWithout the features of that probe:\n\n{last_report.text()}"
        credits = {part: bool(last_report.parts.get(part)) for part in parts}
        grade = Grade(path.name, _get_result(report), credits, feedback, faults, report.error or "")
        return grade, report

    def format_command(self, arguments: Sequence[str], path: Path) -> list[str]:
        return self.run_as.wrap_command([x.replace(PLACEHOLDER, str(path)) for x in arguments])


def _run_checks(config: GradingConfig, command: list[str]) -> tuple[CheckReport, CheckReport]:
    """Return the first and the last report. Each retry omits the features that caused an error."""
    deadline = time.monotonic() + config.time_limit
    run_check = partial(check, command, **config.options, jobs=1)
    report = first_report = run_check(time_limit=config.time_limit)
    features = set(first_report.options.features)
    while report.verdict == "error" and report.probe and features & report.probe.features:
        remaining_time = deadline - time.monotonic()
        if report.probe.is_optional or remaining_time <= 0:
            break
        features -= report.probe.features
        report = run_check(features=features, time_limit=remaining_time)
    return first_report, report


@contextmanager
def _prepare_submission(config: GradingConfig, path: Path) -> Iterator[Path]:
    """Yield the path to run: a copy if there is a build or an argument embeds an unsafe path."""
    is_embedded = any(PLACEHOLDER in each and each != PLACEHOLDER for each in config.command)
    if not config.build and not (is_embedded and UNSAFE_CHARACTER.search(str(path.absolute()))):
        yield path.absolute()
        return
    with TemporaryDirectory(prefix="neurosim-", ignore_cleanup_errors=True) as directory:
        copy = Path(directory, UNSAFE_CHARACTER.sub("_", path.name))
        try:
            shutil.copytree(path, copy, symlinks=True) if path.is_dir() else shutil.copy(path, copy)
        except OSError as error:
            raise ProgramError(f"it could not copy the submission ({error})") from None
        config.run_as.grant_access(Path(directory))
        if config.build:
            process.run_command(config.format_command(config.build, copy), b"", config.time_limit)
        yield copy


def _get_result(report: CheckReport) -> GradeResult:
    if report.verdict == "error" and report.timed_out:
        return "timeout"
    if report.verdict == "pass" and report.skipped_required_probes:
        return "incomplete"
    return RESULTS_BY_VERDICT[report.verdict]
