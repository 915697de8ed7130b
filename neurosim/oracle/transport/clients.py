"""Obtains the reply to a probe from a command or from a Python function."""

import math
import operator
import os
import shlex
import time
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.errors import InputError
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.transport.process import SupervisedCommand
from neurosim.oracle.transport.protocol import ProgramError, RawReply, format_request, parse_reply

TrainingFunction = Callable[[Probe], Any]
Command = str | PathLike[str] | Sequence[str | PathLike[str]]
MAX_JOBS = 64


def parse_command(command: object) -> list[str]:
    """Return the argument list of `command`, or raise InputError."""
    if isinstance(command, str):
        try:
            command = shlex.split(command)
        except ValueError as error:
            raise InputError(f"program: cannot split {command!r} into arguments: {error}") from None
    items = [command] if isinstance(command, PathLike) else command
    if not (isinstance(items, list | tuple) and all(isinstance(x, str | PathLike) for x in items)):
        expected = "a function, a command line or a list of strings"
        raise InputError(f"program: expected {expected}, got {command!r:.40}")
    arguments = list(map(fspath, items))
    if not arguments:
        raise InputError("program: expected a command to check, got an empty one")
    for argument in arguments:
        if "\0" in argument:
            raise InputError(f"program: the argument {argument!r:.40} contains a NUL character")
    return arguments


class CommandClient:
    """A function from a probe to a command's reply. `options.time_limit` starts on creation."""

    def __init__(self, arguments: list[str], options: CheckOptions, cwd: Path | None) -> None:
        self.options = options
        self.deadline = time.monotonic() + (options.time_limit or math.inf)
        job_count = 1 if options.persistent else options.jobs or os.process_cpu_count() or 1
        self.commands = [
            SupervisedCommand(arguments, cwd, options.persistent)
            for _ in range(min(job_count, MAX_JOBS))
        ]
        self.results: dict[Probe, RawReply | ProgramError] = {}
        self.has_run_in_parallel = False

    def start_program(self) -> None:
        """Start a persistent program early, so that it loads while the caller builds the probes."""
        if self.options.persistent:
            with suppress(ProgramError):  # the first probe reports the error
                self.commands[0].send_request(b"", self.options.timeout)
                self.commands[0].receive_output()

    def __call__(self, probe: Probe) -> RawReply:
        if probe not in self.results:
            self.prefetch_replies([probe])
        if isinstance(result := self.results[probe], ProgramError):
            raise result
        return result

    def prefetch_replies(self, probes: Sequence[Probe]) -> None:
        """Run `probes[0]`, then the other `probes` in parallel, until a required probe fails."""
        idle_commands, jobs = list(self.commands), deque[tuple[Probe, SupervisedCommand]]()
        queue, max_jobs = deque(probe for probe in probes if probe not in self.results), 1
        while queue or jobs:
            while queue and len(jobs) < max_jobs:
                jobs.append((probe := queue.popleft(), command := idle_commands.pop()))
                timeout = min(self.options.timeout, self.deadline - time.monotonic())
                command.send_request(format_request(probe).encode(), timeout)
            self.has_run_in_parallel |= len(jobs) > 1
            probe, command = jobs.popleft()
            self.results[probe] = result = self._receive_result(probe, command)
            if isinstance(result, ProgramError) and not probe.is_optional:
                queue.clear()
            idle_commands.append(command)
            max_jobs = len(self.commands)

    def _receive_result(self, probe: Probe, command: SupervisedCommand) -> RawReply | ProgramError:
        stderr = ""
        try:
            output, stderr = command.receive_output()
            return parse_reply(probe, output)
        except ProgramError as error:
            error.stderr = error.stderr or stderr
            if time.monotonic() < self.deadline:
                return error
            cause = f"it exceeded the time limit of {self.options.time_limit:g} s for all probes"
            return ProgramError(cause, error.stderr, timed_out=True)

    def is_reproducible(self, probe: Probe) -> bool:
        """Return whether running `probe` serially in a new process reproduces its result."""
        self.close()
        expected = self.results.pop(probe)
        self.prefetch_replies([probe])
        actual = self.results[probe]
        return expected == actual or all(isinstance(x, ProgramError) for x in (expected, actual))

    def restart_serially(self) -> None:
        """Discard all results, and run all later probes serially."""
        self.close()
        self.commands, self.results = self.commands[:1], {}

    def close(self) -> None:
        for command in self.commands:
            command.close()


def call_function(function: TrainingFunction, probe: Probe) -> RawReply:
    """Return the weights that `function` yields for `probe`, or raise ProgramError."""
    update_count = len(probe.batches)
    try:
        result = function(probe)
        if isinstance(result, str) and result == "skip":
            return RawReply([])
        if result is None:
            raise ProgramError("the function returned None; yield (weights, biases) per update")
        rows = [_flatten_update(probe, update) for update in islice(result, update_count + 1)]
    except ProgramError:
        raise
    except Exception as error:
        cause = f"the function raised {type(error).__name__}"
        raise ProgramError(cause, traceback.format_exc()) from error
    if len(rows) != update_count:
        row_count = f"more than {update_count}" if len(rows) > update_count else len(rows)
        raise ProgramError(
            f"the function yielded {row_count} sets of weights, expected {update_count};"
            " yield (weights, biases) once after each update"
        )
    is_list = isinstance(result, list) and update_count > 1
    if is_list and all(map(operator.is_, result[0][0], result[-1][0], strict=True)):
        raise ProgramError("the returned updates alias the same arrays; return copies, or yield")
    return RawReply(rows)


def _flatten_update(probe: Probe, update: Any) -> list[float]:
    """Return one update's (weights, biases) as a row in the order of the protocol."""
    shapes = [matrix.shape for matrix in probe.weights]
    try:
        weights, biases = update
        if [np.shape(matrix) for matrix in weights] == shapes:
            layers = zip(weights, biases, strict=True)
            rows = [np.column_stack([matrix, np.ravel(bias)]).ravel() for matrix, bias in layers]
            return list(map(float, np.concatenate(rows)))
    except TypeError, ValueError:
        pass
    raise ProgramError(
        "the function must yield (weights, biases) after each update: a list of matrices [to][from]"
        f" with the shapes {shapes}, and a list of vectors"
    )
