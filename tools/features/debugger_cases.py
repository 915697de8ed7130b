"""The debugger. In-process cases include drawing the screen, and exclude loading the scenario."""

import gc
from functools import cache

from registry import Job, create_command_job, register_case, write_scenario

import neurosim
from neurosim.debugger.session import DebugSession
from neurosim.debugger.ui.commands import DebuggerCommands
from neurosim.debugger.ui.screen import ScreenRenderer
from neurosim.tracing.formatter import FormulaFormatter


def create_debugger_job(scenario, *lines: str) -> Job:
    """Start a session as `neurosim debug` does, and return a job that runs the command `lines`."""
    gc.set_threshold(100_000, 10, 1)
    commands = DebuggerCommands(DebugSession(scenario), FormulaFormatter())
    screen = ScreenRenderer(commands.inspector, commands.formatter)
    screen.render_full(80, 23, [], [])
    gc.collect()
    gc.freeze()

    def run_lines() -> None:
        for line in lines:
            name, _, argument = line.partition(" ")
            list(getattr(commands, f"do_{name}")(argument) or screen.render_full(80, 23, [], []))

    return run_lines


@register_case("`debug`, loading and one `step`", "command", 3000, "edges")
def prepare_start(edge_count):
    return create_command_job("debug", write_scenario([93, edge_count // 100, 6]), stdin="step")


@register_case("`sample` on a wide input layer", "debugger", 10_000, "edges")
@cache  # loading is much slower than the job, and each repetition runs the next sample
def prepare_sample(edge_count):
    return create_debugger_job(neurosim.load(write_scenario([edge_count // 10, 10, 1])), "sample")


@register_case("`next 7`, `why` and `back`, with Adam in batches", "debugger", 1500, "edges")
def prepare_inspection(edge_count):
    path = write_scenario([23, edge_count // 50, 19, 3], training='optimizer = "adam"\nbatch = 3')
    return create_debugger_job(neurosim.load(path), "next 7", "why delta(h7) 3", "back")


@register_case("`set` a weight within an update, then `epoch`", "debugger", 500, "edges")
def prepare_edit(edge_count):
    scenario = neurosim.load(write_scenario([43, edge_count // 50, 6]))
    return create_debugger_job(scenario, "step 3", "set W(x1,h1) = 0.5", "epoch")


@register_case("`goto`, then `back`, on `xor`", "debugger", 100_000, "updates")
def prepare_goto(update_count):
    return create_debugger_job(neurosim.load("xor"), f"goto update {update_count}", "back")


@register_case("`continue` with a condition on δ", "debugger", 400, "updates")
def prepare_continue(update_count):
    path = write_scenario([7, 5, 2], training=f"epochs = {update_count // 8}")
    return create_debugger_job(neurosim.load(path), "break abs(delta(h1)) > 5", "continue")
