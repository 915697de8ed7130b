"""Checks a command or a Python function, directly or as a parametrized pytest test."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

lazy import pytest

from neurosim.errors import InputError, check_type
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.transport.clients import (
    Command,
    CommandClient,
    TrainingFunction,
    call_function,
    parse_command,
)

# Lazy, so that a persistent program starts up during these imports.
lazy from neurosim.oracle.diagnosis.report import CheckReport
lazy from neurosim.oracle.probes.suite import build_probes
lazy from neurosim.oracle.runner import run_probes

PERSISTENT_STATE_ADVICE = (
    "A new process gives another reply. A persistent program must reset momentum, the optimizer's"
    " state and its update count for each probe."
)


def check(
    program: TrainingFunction | Command, *, cwd: str | Path | None = None, **options: Any
) -> CheckReport:
    """Check whether a function or a command computes backpropagation, and if not, what it does.

    A function takes a `Probe`, and yields `(weights, biases)` after each update, or returns
    "skip". A command is a list of arguments, or a string that is split as a shell would; it runs
    in `cwd`. The options are the flags of `neurosim check`, with `features` for `--with`.
    """
    _, run_check = _prepare_check(program, cwd, options)
    return run_check()


def probe_tests(
    program: TrainingFunction | Command, *, cwd: str | Path | None = None, **options: Any
) -> Callable[[str], None]:
    """Return a pytest test with a case for each probe: `test_mine = probe_tests(train)`."""
    get_probes, run_check = _prepare_check(program, cwd, options)
    # The diagnosis requires every reply, so the first case runs all probes.
    get_report = cache(run_check)
    failed_probes: list[str] = []

    @pytest.mark.parametrize("probe", [probe.name for probe in get_probes()])
    def test_probe(probe: str) -> None:
        report = get_report()
        if report.verdict == "inconclusive" or report.outcomes[probe] not in ("right", "skipped"):
            failed_probes.append(probe)
            reference = f"Probe {probe} did not pass; see the report of case {failed_probes[0]}."
            pytest.fail(str(report) if probe == failed_probes[0] else reference, pytrace=False)
        if report.outcomes[probe] == "skipped":
            pytest.skip("the program skipped this probe")

    return staticmethod(test_probe)  # so that pytest also collects it in a class


def _prepare_check(
    program: TrainingFunction | Command, cwd: str | Path | None, keywords: dict[str, Any]
) -> tuple[Callable[[], list[Probe]], Callable[[], CheckReport]]:
    """Validate every argument. Return functions that build the probes and run the check."""
    options = CheckOptions.from_keywords(**keywords)
    check_type("cwd", cwd, str | PathLike | None, "the path of a directory")
    directory = Path(cwd) if cwd else None
    get_probes = cache(partial(build_probes, options))
    if callable(program):
        if options.persistent:
            raise InputError("persistent: applies to a command, but `program` is a function")
        if options.format != "text":
            raise InputError("format: a function receives matrices; 'json' requires a command")
        get_reply = partial(call_function, program)
        return get_probes, lambda: run_probes(get_reply, get_probes(), options)
    arguments = parse_command(program)
    return get_probes, lambda: _check_command(
        CommandClient(arguments, options, directory), get_probes
    )


def _check_command(client: CommandClient, get_probes: Callable[[], list[Probe]]) -> CheckReport:
    """Return the report on `client`, after testing whether its first failure is reproducible.

    It is not if parallel processes share a file, or if a persistent process keeps state.
    """
    options = client.options
    with closing(client):
        client.start_program()
        probes = get_probes()
        report = run_probes(client, probes, options)
        failed_probes = [x for x in probes if report.outcomes[x.name] in ("wrong", "error")]
        if not failed_probes or failed_probes[0] is probes[0] or report.suggested_options:
            return report
        if options.persistent and report.verdict == "fail":
            if not client.is_reproducible(failed_probes[0]):
                return replace(report, clues=[*report.clues, PERSISTENT_STATE_ADVICE])
        elif client.has_run_in_parallel and not client.is_reproducible(failed_probes[0]):
            client.restart_serially()
            return run_probes(client, probes, options)
        return report
