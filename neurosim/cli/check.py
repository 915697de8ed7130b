"""`neurosim check` and its related commands: `adapter`, `vectors` and `variants`."""

import shlex
from dataclasses import dataclass, fields
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter
from rich.text import Text

from neurosim.cli.console import (
    DIM_STYLE,
    ERROR_STYLE,
    HEADING_STYLE,
    NOTE_STYLE,
    SUCCESS_STYLE,
    get_line_width,
    print_json,
    print_labeled_text,
    print_line,
    stdout_console,
)
from neurosim.cli.flags import substitute_flags
from neurosim.cli.options import Json
from neurosim.errors import InputError, raise_if_errors, suggest_alternative
from neurosim.formatting import format_count
lazy from neurosim import oracle
lazy from neurosim.oracle.assignments.api import check_assignment
lazy from neurosim.oracle.c_header import format_c_header
lazy from neurosim.oracle.catalogue import LISTED_ENTRIES, build_json_entry
lazy from neurosim.oracle.options import CheckOptions
lazy from neurosim.oracle.probe_directory import check_replies, read_reply_options, write_vectors
lazy from neurosim.oracle.reporting import DisplayedReport
lazy from neurosim.oracle.saving import check_probe_path, list_command_files
lazy from neurosim.oracle.vectors import compute_vectors

VERDICT_STYLES = {
    "pass": SUCCESS_STYLE,
    "fail": ERROR_STYLE,
    "inconclusive": NOTE_STYLE,
    "error": ERROR_STYLE,
}
STARTER_FILES = {"c": "adapter.c", "python": "adapter.py.txt", "javascript": "adapter.js"}
MAX_REPORT_WIDTH = 100
PIPE_REPORT_WIDTH = 80


@Parameter(name="*")
@dataclass
class ProbeFlags:
    """The flags that select the probes and their bounds.

    Parameters
    ----------
    hidden
        The program's hidden activations, as in tanh,relu or leaky-relu:0.1. Default: logistic.
    output
        The program's output activations. Default: as the hidden layer.
    features
        Further features: deep, batch, momentum, decay, beta, graph, perceptron, large-logits.
    layers
        A fixed shape, as in 2-3-1.
    scenario
        A scenario whose network and data replace the probes.
    bias
        each; shared, for equal biases within a layer; or none.
    loss
        half-sse, sse, sse-half-step, mse or cross-entropy.
    optimizer
        sgd, adam, adamw, rmsprop, adagrad or rprop, with any constants, as in adam:beta2=0.99.
    like
        Require the conventions of pytorch, keras, optax or sklearn.
    require
        Variants that must be in use, as in batch-mean.
    precision
        float64, float32, float16, bfloat16, or fixed point, as in q16.16. Default: float64, and
        for a check then float32.
    activation_error
        The maximum absolute error of an approximate activation, such as a lookup table.
    format
        The protocol: text, or json for named edges.
    seed
        The seed of the probes' random numbers.
    persistent
        Start the program once for all probes. It prints the line `end` after each reply.
    """

    hidden: list[str] | None = None
    output: list[str] | None = None
    features: Annotated[list[str] | None, Parameter(name="--with")] = None
    layers: str | None = None
    scenario: str | None = None
    bias: str | None = None
    loss: str | None = None
    optimizer: str | None = None
    like: str | None = None
    require: list[str] | None = None
    precision: str | None = None
    activation_error: float | None = None
    format: str | None = None
    seed: int | None = None
    persistent: bool | None = None


CHECK_KEYS = [*(f.name for f in fields(ProbeFlags)), "allow", "timeout", "jobs", "assignment"]
CHECK_FLAGS = {key: "--" + key.replace("_", "-") for key in CHECK_KEYS} | {"features": "--with"}


@substitute_flags(CHECK_FLAGS)
def check_program(
    *program: str,
    assignment: str | None = None,
    feedback: Literal["full", "location"] | None = None,
    probe_flags: ProbeFlags | None = None,
    allow: list[str] | None = None,
    timeout: float = 10,
    jobs: int | None = None,
    replies: Path | None = None,
    save: Path | None = None,
    force: bool = False,
    json: Json = False,
) -> int:
    """Check whether a program computes backpropagation, and if not, what it computes.

    The program reads a probe and prints its weights; `neurosim adapter` prints a template.
    It runs with your permissions.

    Example: `neurosim check --with momentum -- python my_net.py`

    Parameters
    ----------
    program
        The command to run, after --. With --assignment, a .py file, a notebook or a directory.
    assignment
        Check functions or classes by this file, or by the bundled `functions` or `classes`.
    feedback
        With --assignment, location omits the formulas.
    allow
        Variants to accept, as in factor-2,batch-mean. See `neurosim variants`.
    timeout
        Seconds for each probe.
    jobs
        The number of probes to run in parallel. Default: one for each core.
    replies
        Check the logs in this directory from `neurosim vectors`, and run nothing.
    save
        Write the smallest failing probe to this scenario file.
    force
        Let --save replace a file that is not an earlier saved probe.
    """
    keywords: dict[str, Any] = vars(probe_flags or ProbeFlags()) | {
        "allow": allow,
        "timeout": timeout,
        "jobs": jobs,
    }
    if assignment is not None:
        raise_if_errors(
            f"{flag}: applies to programs, not to --assignment; omit it"
            for flag, value in (("--replies", replies), ("--save", save))
            if value
        )
        if len(program) != 1:
            raise InputError(
                "--assignment: expected one submission (a .py file, a notebook or a directory), got"
                f" {len(program)}; `neurosim grade` checks several"
            )
        result = check_assignment(assignment, program[0], feedback=feedback or "full", **keywords)
        return _print_check_report(result, json, MAX_REPORT_WIDTH)
    if feedback:
        raise InputError("--feedback: applies only to --assignment")
    if replies and program:
        raise InputError("--replies: checks logs and runs no program; omit the program")
    if not (replies or program):
        raise InputError("no program given; specify one, as in: neurosim check -- ./my-backprop")
    if replies:
        options = read_reply_options(replies, **keywords)
    else:
        options = CheckOptions.from_keywords(**keywords)
    if save:
        reply_files = [f for f in replies.glob("*") if f.suffix != ".toml"] if replies else []
        check_probe_path(save, options, [*reply_files, *list_command_files(program)], force)
    report = check_replies(replies, options) if replies else oracle.check(program, **keywords)
    if save and report.probe:
        report.save(save, force)
    status = _print_check_report(report, json, PIPE_REPORT_WIDTH)
    if not json:
        _print_save_hint(report, save)
    return status


def _print_check_report(report: DisplayedReport, json: bool, pipe_width: int) -> int:
    """Print `report`, wrapped to the terminal or to `pipe_width`. Return the exit status."""
    if json:
        print_json(report.as_json())
    else:
        width = get_line_width()
        text = Text(report.text(pipe_width if width > 10_000 else min(width, MAX_REPORT_WIDTH)))
        for verdict, style in VERDICT_STYLES.items():
            text.highlight_regex(f"(?m)^{verdict.upper()}(?=  )", f"bold {style}")
        stdout_console.print(text, soft_wrap=True)  # wrapped code could not be pasted
    return int(not report)


def _print_save_hint(report: oracle.CheckReport, save_path: Path | None) -> None:
    if save_path and report.probe:
        command = f"neurosim debug {shlex.quote(str(save_path))}"
        print_line(f"Saved the probe. Step through it with: {command}", DIM_STYLE)
    elif save_path:
        print_line("No probe failed, so none was saved.", DIM_STYLE)
    elif report.shows_difference:
        hint = "--save probe.toml writes that probe for `neurosim trace` and `debug`."
        print_line(hint, DIM_STYLE)


def print_adapter(language: Literal["c", "python", "javascript"], /) -> None:
    """Print a short program that implements the protocol, with one function to complete.

    Example: `neurosim adapter python > my_net.py`
    """
    path = files("neurosim") / "oracle/starters" / STARTER_FILES[language]
    print(path.read_text("utf-8"), end="")


@substitute_flags(CHECK_FLAGS)
def export_vectors(
    name: Annotated[str | None, Parameter(name="SCENARIO")] = None,
    /,
    *,
    probe_flags: ProbeFlags | None = None,
    out: Path | None = None,
    header: bool = False,
    force: bool = False,
    json: Json = False,
) -> None:
    """Print every net, o, δ and W of the probes or of a scenario, each with its bound.

    Example: `neurosim vectors --precision float32 --out probes`

    Parameters
    ----------
    name
        A scenario that replaces the probes.
    out
        Write vectors.json, vectors.h and a file for each probe to this directory.
    header
        Print the C header, and not JSON.
    force
        Let --out replace files that `vectors` did not write, or that were edited since.
    """
    if header and json and out is None:
        raise InputError("--header and --json: are mutually exclusive output formats; omit one")
    options = CheckOptions.from_keywords(
        **vars(probe_flags or ProbeFlags()) | ({"scenario": name} if name else {})
    )
    if out is None:
        document = compute_vectors(options)
        if header:
            print(format_c_header(document), end="")
        else:
            print_json(document)
        return
    names = write_vectors(options, out, force)
    if json:
        print_json({"files": names})
    else:
        probes, example = format_count(len(names[2:-1]), "probe"), Path(names[2])
        print_line(f"Wrote vectors.json, vectors.h and {probes} to {out}.")
        print_line(f"Save the reply to {example} as {example.stem}.log beside it, and so on.")
        print_line(f"Then run: neurosim check --replies {shlex.quote(str(out))}")


def list_variants(*ids: str, json: Json = False) -> None:
    """List the conventions, layouts and faults.

    A check can identify all but the faults of dropout. All but the layouts work in a
    scenario's `training.variants`.

    Example: `neurosim variants updated-weights`

    Parameters
    ----------
    ids
        The variants to show. Default: all.
    """
    raise_if_errors(
        f"{id!r} is not a variant; {suggest_alternative(id, LISTED_ENTRIES)}"
        for id in ids
        if id not in LISTED_ENTRIES
    )
    entries = [LISTED_ENTRIES[id] for id in ids or LISTED_ENTRIES]
    if json:
        print_json([build_json_entry(entry) for entry in entries])
        return
    for index, entry in enumerate(entries):
        if index:
            print_line()
        print_line(Text.assemble((entry.id, HEADING_STYLE), (f"  {entry.kind}", DIM_STYLE)))
        rows = {
            "": entry.description,
            "plain": entry.plain_formula,
            "this": entry.formula,
            "fix": entry.fix,
        }
        for label, text in rows.items():
            print_labeled_text(Text(f"  {label:<7}" if label else "  ", DIM_STYLE), Text(text))
