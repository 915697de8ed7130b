"""Prints a diagnosis: in full for `analyse --diagnose`, and in one line after training."""

import shlex

from rich.text import Text

from neurosim.cli.console import HEADING_STYLE, NOTE_STYLE, print_line, stderr_console
from neurosim.cli.summary import print_field
from neurosim.formatting import escape_control_characters
from neurosim.scenario.runner import Outcome
from neurosim.studies.diagnosis.api import find_main_cause
from neurosim.studies.diagnosis.findings import Diagnosis, DiagnosisFinding
from neurosim.studies.diagnosis.trials import ScenarioBuilder

MAX_FLAGS_LENGTH = 300  # in characters, in the output of `print_main_cause`


def print_diagnosis(diagnosis: Diagnosis) -> None:
    print_line("\nDiagnosis", HEADING_STYLE)
    print_line(diagnosis.summary)
    for finding in diagnosis:
        print_line()
        print_field("cause", Text(finding.cause, NOTE_STYLE))
        print_field("evidence", finding.evidence)
        print(f"{'fix':<10}{_format_flags(finding)}")  # no line wrapping, for copy and paste


def print_main_cause(
    outcome: Outcome, is_json: bool, build_scenario: ScenarioBuilder | None = None
) -> None:
    """Print the top-ranked finding for `outcome`, if any; with `is_json`, to standard error."""
    if not (finding := find_main_cause(outcome.scenario, outcome.run, build_scenario)):
        return
    flags = _format_flags(finding)
    if len(flags) > MAX_FLAGS_LENGTH and not build_scenario:
        flags = "the flags from `neurosim analyse --diagnose`"
    line = f"diagnosis {finding.cause}: {finding.evidence}. Try {flags}"
    if is_json:
        stderr_console.print(line, soft_wrap=True)
    else:
        print(f"\n{line}")


def _format_flags(finding: DiagnosisFinding) -> str:
    return escape_control_characters(" ".join(f"--set {shlex.quote(k)}" for k in finding.fix))
