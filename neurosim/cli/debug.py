"""`neurosim debug`."""

import gc
import io
import sys

from neurosim.cli import options
from neurosim.cli.debug_shell import DebuggerShell
from neurosim.cli.options import Digits, EngineOption, Overrides, ScenarioName
from neurosim.debugger.session import DebugSession
from neurosim.debugger.ui.commands import DebuggerCommands
from neurosim.errors import InputError
from neurosim.tracing.formatter import DEFAULT_DIGITS, FormulaFormatter
from neurosim.tracing.notation import NOTATIONS


def debug(
    name: ScenarioName,
    /,
    *,
    notation: options.NotationOption = "graph",
    digits: Digits = DEFAULT_DIGITS,
    engine: EngineOption = "auto",
    overrides: Overrides = (),
) -> None:
    """Step through learning, forward and back. `help` at the prompt lists the commands.

    If standard input is a pipe, the output is plain text and the debugger exits at end of input.

    Example: `neurosim debug mazur`
    """
    if sys.stdin is None:
        raise InputError("standard input is closed; expected commands from a terminal or a pipe")
    scenario = options.open_scenario(name, overrides)
    gc.freeze()  # later collections skip the scenario's graph
    session = DebugSession(scenario, engine)
    gc.collect()  # frees the copy of the network that the schedule was recorded on
    gc.freeze()
    gc.set_threshold(100_000, 10, 1)  # each move back creates a cyclic copy of the network
    is_interactive = sys.stdin.isatty()
    if isinstance(sys.stdin, io.TextIOWrapper):
        encoding = None if is_interactive else "utf-8-sig"
        sys.stdin.reconfigure(encoding=encoding, errors="replace", newline=None)
    bound_notation = NOTATIONS[notation].bind_network(scenario.network)
    commands = DebuggerCommands(session, FormulaFormatter(bound_notation, digits))
    DebuggerShell(commands, is_interactive).run_loop()
