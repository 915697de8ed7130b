"""Sessions with pruned frames and with full frames have identical output."""

import math
import random

import pytest

import neurosim
from neurosim.debugger.positions import Position
from neurosim.debugger.pruned_frame import PrunedFrame
from neurosim.debugger.session import DebugSession
from neurosim.debugger.ui.commands import DebuggerCommands
from neurosim.debugger.ui.completion import list_quantity_completions
from neurosim.debugger.ui.screen import ScreenRenderer
from neurosim.errors import InputError
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.tracing.notation import GRAPH, MATRIX

WIDE_NETWORK = {"network.layers": [2, 8, 7, 1], "training.epochs": 3}


def choose_command(parser, rng):
    heads = [head for head in list_quantity_completions(parser, "") if head.endswith("(")]
    quantity = rng.choice(list_quantity_completions(parser, rng.choice(heads)) or ["E"])
    return rng.choice(
        [
            *((name, str(rng.choice([1, 2, 9]))) for name in ("step", "next", "sample", "back")),
            *[("print", quantity), ("why", f"{quantity} 3"), ("why", ""), ("watch", quantity)],
            *[("weights", ""), ("break", quantity), ("continue", ""), ("delete", "")],
            *[("set", f"{quantity} = 0.25"), ("print", "error"), ("print", "W1")],
        ]
    )


def run_command(commands, name, argument):
    """Return the output or error of the command `name`, then the plain and the full screen."""
    try:
        lines = list(getattr(commands, f"do_{name}")(argument) or ())
    except InputError as error:
        lines = [error]
    screen = ScreenRenderer(commands.inspector, commands.formatter)
    watches = [*commands.format_watches()]
    lines += [*screen.render_plain(200, watches), *screen.render_full(100, 40, [], [])]
    return [*map(str, lines), commands.session.position, commands.session.frame.last_event]


def compare_sessions(scenario, notation=GRAPH, engine="auto", command_count=8):
    rng = random.Random(repr(scenario.document))
    formatter = FormulaFormatter(notation.bind_network(scenario.network), 17)
    pruned_commands, full_commands = (
        DebuggerCommands(
            DebugSession(scenario, engine, overrun_samples=9, min_pruned_edges=edge_threshold),
            formatter,
        )
        for edge_threshold in (0, math.inf)
    )
    assert isinstance(pruned_commands.session.frame, PrunedFrame)
    for _ in range(command_count):
        command = choose_command(full_commands.parser, rng)
        assert run_command(pruned_commands, *command) == run_command(full_commands, *command), (
            command
        )


def test_pruned_and_full_sessions_match_for_feature_combinations(mixed_feature_scenario):
    compare_sessions(mixed_feature_scenario)


@pytest.mark.exhaustive
@pytest.mark.parametrize("engine", ["auto", "objects"])
def test_pruned_and_full_sessions_match_over_80_commands(mixed_feature_scenario, engine):
    compare_sessions(mixed_feature_scenario, engine=engine, command_count=80)


@pytest.mark.parametrize(
    ("name", "overrides", "notation", "engine"),
    [
        ("xor", WIDE_NETWORK | {"training.momentum": 0.5}, MATRIX, "auto"),
        ("xor", WIDE_NETWORK | {"training.batch": 3, "training.decay": 0.1}, GRAPH, "objects"),
        ("perceptron-and", {}, GRAPH, "auto"),
        ("perceptron-and", {"training.arithmetic": "float64"}, GRAPH, "auto"),
        (
            "nielsen-adder",
            {"training.arithmetic": "float64", "training.epochs": 0, "training.rate": 1},
            GRAPH,
            "auto",
        ),
        ("softmax", {}, MATRIX, "auto"),
    ],
)
def test_pruned_and_full_sessions_match_for_bundled_scenarios(name, overrides, notation, engine):
    compare_sessions(neurosim.load(name, overrides), notation, engine)


@pytest.mark.parametrize("engine", ["auto", "objects"])
def test_pruned_frame_with_skipped_samples_matches_sequential_events(engine):
    scenario = neurosim.load(
        "xor", WIDE_NETWORK | {"training.batch": "all", "training.optimizer": "adam"}
    )
    expected, rng = list(scenario.steps()), random.Random(1)
    session = DebugSession(scenario, engine, skip_threshold=0, min_pruned_edges=0)
    for index in rng.sample(range(len(expected)), 25):
        session.move_to(session.schedule.shift_position(Position(0), index + 1))
        assert session.frame.last_event == expected[index]


def test_diverging_update_stops_at_the_first_non_finite_assignment():
    scenario = neurosim.load("xor", {"network.activation": "linear", "training.rate": 1e60})
    commands = DebuggerCommands(DebugSession(scenario, min_pruned_edges=0), FormulaFormatter())
    commands.do_continue("")
    *_, expected = scenario.steps()
    assert commands.session.frame.last_event.assigned == expected.assigned
    assert commands.session.frame.has_diverged
