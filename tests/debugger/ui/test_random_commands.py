"""Seeded command sequences: valid commands checked against a Scheduler, and fuzzed input."""

import random
from contextlib import suppress
from functools import partial
from itertools import count, islice

import pytest

import neurosim
from neurosim.core.events import generate_update_events
from neurosim.debugger.session import DebugSession
from neurosim.debugger.ui.commands import DebuggerCommands
from neurosim.debugger.ui.completion import list_quantity_completions
from neurosim.debugger.ui.help import COMMAND_NAMES
from neurosim.debugger.ui.screen import ScreenRenderer
from neurosim.errors import InputError
from neurosim.tracing.expressions import get_value
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.tracing.notation import NOTATIONS

CASES = [
    ("mazur", {}),
    ("xor", {"momentum": 0.5, "noise": 0.1}),
    ("xor", {"batch": 3, "decay": 0.01, "momentum": 0.9, "variants": ["batch-mean", "factor-2"]}),
    ("xor", {"batch": 3, "variants": ["online-in-batch"]}),
    ("xor", {"batch": "all", "delta_bar_delta": {}}),
    ("perceptron-and", {}),
    ("perceptron-xor", {"batch": "all", "arithmetic": "float64"}),
    ("jordan", {"batch": 3}),
]


def apply_edit(scheduler, quantity, value):
    if quantity.kind == "rate":
        for parameter in scheduler.index.parameters:
            parameter.rate = value
    else:
        setattr(
            quantity.get_subject(scheduler), {"W": "weight", "delta": "delta"}[quantity.kind], value
        )
    scheduler.equations._partials.clear()  # cached partials may depend on the edited value


def replay_sequentially(scenario, edits, position):
    """Return the last event before `position`, and the weights at `position`."""
    run = scenario.start("objects")
    scheduler, event = run.clone_scheduler(), None
    for updates in range(position.updates + 1):
        batch = run.sampler.get_batch(run.convert_samples(run.samples), updates)
        events = generate_update_events(scheduler, batch, updates + 1)
        for assignments in count():
            for edit in edits:
                if edit.position == (updates, assignments):
                    apply_edit(scheduler, edit.quantity, edit.value)
            if position == (updates, assignments):
                return event if assignments else None, [e.weight for e in scheduler.index.edges]
            if not (event := next(events, None)):
                break
    raise AssertionError(f"the run has no {position}")


def choose_command(session, rng):
    weight_names = [f"W({u},{v})" for u, v, _ in session.scenario.network.iterate_edges()]
    count_argument, event = rng.choice([1, 1, 2, 7]), session.frame.last_event
    delta = event and event.assigned.kind == "delta" and event.quantity
    rate = weight_names[0] if session.frame.scheduler.rule.is_gradient_only else "rate"
    return rng.choice(
        [
            *((name, count_argument) for name in ("step", "next", "sample", "back")),
            *[
                ("back", 20 * count_argument),
                ("epoch", 1),
                ("goto", f"update {count_argument - 1}"),
                ("continue", ""),
            ],
            *[
                ("set", f"{target} = {count_argument}/8")
                for target in (delta or rate, rng.choice(weight_names))
            ],
        ]
    )


@pytest.mark.parametrize(("name", "training_settings"), CASES)
def test_random_moves_and_edits_match_a_sequential_replay(name, training_settings):
    overrides = {
        f"training.{key}": value for key, value in (training_settings | {"epochs": 2}).items()
    }
    check_random_commands(neurosim.load(name, overrides), 25)


def test_random_commands_match_sequential_replay_for_feature_combinations(mixed_feature_scenario):
    check_random_commands(mixed_feature_scenario, 20)


def check_random_commands(scenario, command_count):
    session, rng = DebugSession(scenario, skip_threshold=0), random.Random(1)
    commands, edits = DebuggerCommands(session, FormulaFormatter()), []
    for _ in range(command_count):
        command, argument = choose_command(session, rng)
        if (
            command == "back"
            and session.schedule.shift_position(session.position, -argument).updates < 0
        ):
            edits.clear()  # including the edits at Position(0)
        getattr(commands, f"do_{command}")(str(argument))
        edits = [edit for edit in edits if edit.position <= session.position]
        if command == "set":
            edits.append(session.timeline.edits[-1])
        weights = [get_value(edge.weight) for edge in session.frame.scheduler.index.edges]
        expected = replay_sequentially(scenario, edits, session.position)
        assert (session.frame.last_event, weights) == expected, (command, argument, edits)


def test_move_to_end_of_large_batch_skips_earlier_samples():
    scenario = neurosim.load("digits", {"training.batch": 25})
    session, progress_calls = DebugSession(scenario), []
    session.timeline.on_progress = lambda *arguments: progress_calls.append(arguments)
    assignments = session.schedule.count_assignments(0) - 1
    session.move_to(session.schedule.shift_position(session.position, assignments))
    assert session.frame.last_event == next(islice(scenario.steps(), assignments - 1, None))
    assert len(progress_calls) < assignments / 5


FUZZED_COMMANDS = [word for word, name in COMMAND_NAMES.items() if name not in ("quit", "save")]
TOKENS = [
    *["W(x1,h1)", "dW(h1,y1)", "delta(h1)", "o(x1)", "y(y1)", "net(y1)", "theta(h1)", "E", "rate"],
    *["grad(bias,h2)", "error", "accuracy", "test.error", "mistakes", "epochs", "momentum", "h1"],
    *["rate(x1,h1)", "pull(x1,h1)", "trend(x1,h1)", "o(bias)", "w(h1,x1)", "b(h1)", "δ", "dW"],
    *["= 1", "= 1e308", "= -0", "< 0.3", "!= 0", ">= 1/3", "abs(", ")", "(", "|", ",", "=", "<"],
    *["0", "2", "-1", "1e999", "٣", "²", "update 2", "epoch", "surface", "\0", "\x1b[2J", "[red]"],
]


def generate_random_lines(rng, line_count):
    for _ in range(line_count):
        command = rng.choice(FUZZED_COMMANDS + TOKENS[:9])
        yield " ".join([command, *rng.choices(TOKENS, k=rng.choice([0, 1, 1, 2, 2, 3]))])


@pytest.mark.parametrize("notation", ["graph", "haykin"])
def test_fuzzed_input_reports_errors_without_ending_the_session(debug, monkeypatch, notation):
    monkeypatch.setattr(
        "neurosim.cli.debug.DebugSession", partial(DebugSession, overrun_samples=20)
    )
    lines = [*generate_random_lines(random.Random(2), 200), "back 1e9", "print W(x1,h1)"]
    result = debug("xor", "\n".join(lines), "--notation", notation, "--set", "training.epochs=3")
    assert result.err.count("error:") > 50
    assert result.values[-1] == neurosim.load("xor").network.weight("x1", "h1")


def test_completions_are_printable_and_positions_render(mixed_feature_scenario):
    rng = random.Random(mixed_feature_scenario.path.read_text())
    formatter = FormulaFormatter(
        rng.choice([each for each in NOTATIONS.values() if not each.is_by_layer])
    )
    commands = DebuggerCommands(DebugSession(mixed_feature_scenario), formatter)
    parser, screen = commands.parser, ScreenRenderer(commands.inspector, formatter)
    heads = [head for head in list_quantity_completions(parser, "") if head.endswith("(")]
    # "b(" has no completions in a network without biases.
    heads = list(filter(partial(list_quantity_completions, parser), heads))
    for head in rng.sample(heads, 10):
        commands.do_step(str(rng.randrange(1, 30)))
        lines = screen.render_full(80, 24, list(commands.format_watches()), [])
        assert any("▶" in line for line in lines)
        text = rng.choice(list_quantity_completions(parser, head))
        try:
            (line,) = commands.do_print(text)
        except InputError as error:
            assert "dropout does not apply" in str(error) or "never computed by" in str(error)
            continue
        value = formatter.format_value(float(line.rpartition(" = ")[2]))
        assert f"= {value}" in "".join(map(str, commands.do_why(f"{text} 1")))
        commands.do_watch(text)
        with suppress(InputError):  # not every quantity has a curve
            assert list(commands.do_plot(text))
