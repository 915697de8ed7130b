"""After any sequence of moves, the values match a sequential run on the object engine."""

import random
from itertools import islice

import pytest

import neurosim
from neurosim.core.quantities import Quantity
from neurosim.debugger.breakpoints import (
    AssignmentBreakpoint,
    BreakpointCondition,
    MeasureBreakpoint,
)
from neurosim.debugger.checkpoints import MAX_CHECKPOINTS
from neurosim.debugger.inspector import ValueInspector
from neurosim.debugger.positions import Position
from neurosim.debugger.search import BreakpointSearch
from neurosim.debugger.session import DebugSession

CASES = [
    ("mazur", {}),
    ("xor", {"training.momentum": 0.5, "training.noise": 0.1}),
    ("xor", {"training.batch": 3, "training.decay": 0.01}),
    ("xor", {"training.batch": 3, "training.variants": ["online-in-batch"]}),
    ("xor", {"training.batch": "all", "training.delta_bar_delta": {}}),
    ("perceptron-and", {}),
    ("nielsen-adder", {}),
    ("softmax", {}),
    ("jordan", {}),
    ("raam-stack", {}),
]


def list_weights(network):
    return [edge["weight"] for *_, edge in network.iterate_edges()]


def list_current_weights(session):
    with ValueInspector(session).open_current_run() as run:
        return list_weights(run.network)


def run_on_object_engine(name, updates=None, overrides=None):
    run = neurosim.load(name, overrides).start("objects")
    run.advance(updates)
    return run


@pytest.mark.parametrize(("name", "overrides"), CASES)
def test_random_moves_reproduce_the_event_stream(name, overrides):
    check_random_moves(neurosim.load(name, overrides))


def test_random_moves_reproduce_events_for_feature_combinations(mixed_feature_scenario):
    check_random_moves(mixed_feature_scenario)


def test_conditional_breakpoint_stops_at_maximum_of_each_kind(mixed_feature_scenario):
    events = list(mixed_feature_scenario.steps())
    for kind in dict.fromkeys(event.assigned.kind for event in events):
        expected = max((e for e in events if e.assigned.kind == kind), key=lambda e: e.value)
        condition = BreakpointCondition(">=", expected.value)
        expected_breakpoint = AssignmentBreakpoint("", expected.assigned, condition)
        session = DebugSession(mixed_feature_scenario, skip_threshold=0)
        assert (
            BreakpointSearch(session, [expected_breakpoint]).run_to_next_hit()
            is expected_breakpoint
        )
        assert session.frame.last_event == expected


def check_random_moves(scenario):
    expected = list(islice(scenario.steps(), 1500))
    session, index, rng = DebugSession(scenario, skip_threshold=0), 0, random.Random(1)
    for _ in range(25):
        target = rng.choice([index - 1, index + 1, rng.randrange(len(expected))])
        if target == index or not 0 < target < len(expected):
            continue
        session.move_to(session.schedule.shift_position(session.position, target - index))
        index = target
        if session.frame.last_event:
            assert session.frame.last_event == expected[index - 1]
        else:
            assert expected[index].update == session.updates + 1 > expected[index - 1].update


@pytest.mark.parametrize("engine", ["auto", pytest.param("objects", marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize(("name", "overrides"), [case for case in CASES if "adder" not in case[0]])
def test_move_past_end_matches_run_with_more_epochs(name, overrides, engine):
    session = DebugSession(neurosim.load(name, overrides | {"training.epochs": 2}), engine)
    updates = 2 * session.schedule.updates_per_epoch + 3
    session.move_to(Position(updates))
    reference_run = run_on_object_engine(name, updates, overrides | {"training.epochs": 100})
    assert (reference_run.updates, session.updates_past_end) == (updates, 3)
    assert list_current_weights(session) == list_weights(reference_run.network)


@pytest.mark.parametrize("name", ["xor", "perceptron-and", "overfitting"])
def test_continue_and_run_stop_at_same_update(name):
    run, session = neurosim.load(name).start(), DebugSession(neurosim.load(name))
    run.advance()
    assert BreakpointSearch(session, []).run_to_next_hit() is None
    assert (session.updates, session.updates_past_end) == (run.updates, 0)
    assert list_current_weights(session) == list_weights(run.network)


def test_checkpoint_and_curve_sizes_are_bounded_after_long_moves():
    session, rng = DebugSession(neurosim.load("xor")), random.Random(2)
    for updates in [1_000_000, *(rng.randrange(20_000) for _ in range(15)), 999_999]:
        session.move_to(Position(updates))
        assert len(session.timeline.checkpoints) <= MAX_CHECKPOINTS
        assert len(session.timeline.curve.errors) <= 256
    overrides = {"training.epochs": 250_000, "training.stop_within": 0.0}
    run = neurosim.load("xor", overrides).start()
    run.advance(999_999)
    assert list_current_weights(session) == list_weights(run.network)


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize(
    ("quantity", "condition"),
    [
        (Quantity("delta", ("h1",)), BreakpointCondition("<", 1e-3, is_absolute=True)),
        (Quantity("W", ("x1", "h1")), BreakpointCondition("<", -0.1)),
        (Quantity("E"), BreakpointCondition("<", 0.1)),
        (Quantity("o"), BreakpointCondition("<", 0.2)),  # of any neuron but the inputs
        (Quantity("dW", ("h1", "y1")), BreakpointCondition("<", -0.1)),
    ],
)
def test_conditional_breakpoint_stops_at_first_matching_assignment(quantity, condition, batch):
    scenario = neurosim.load("xor", {"training.batch": batch, "training.rate": 2})
    transform = abs if condition.is_absolute else float
    matching_events = (
        e for e in scenario.steps() if quantity in (e.assigned, Quantity(e.assigned.kind))
    )
    hits = (e for e in matching_events if transform(e.value) < condition.bound)
    session = DebugSession(scenario, skip_threshold=0)
    expected_breakpoint = AssignmentBreakpoint("", quantity, condition)
    for expected in (next(hits), next(hits)):
        assert (
            BreakpointSearch(session, [expected_breakpoint]).run_to_next_hit()
            is expected_breakpoint
        )
        assert session.frame.last_event == expected


@pytest.mark.parametrize("operator", ["<", "<="])  # the engine evaluates <, and Python <=
def test_error_breakpoint_matches_stop_error_criterion(operator):
    session = DebugSession(neurosim.load("xor"))
    assert BreakpointSearch(
        session, [MeasureBreakpoint("", Quantity("error"), BreakpointCondition(operator, 0.1))]
    ).run_to_next_hit()
    run = neurosim.load("xor", {"training.stop_error": 0.1}).start()
    run.advance()
    assert (session.updates, run.stopped) == (run.updates, "stop_error")


def test_breakpoint_on_optimizer_state_stops_at_first_match():
    scenario = neurosim.load("xor", {"training.batch": "all", "training.delta_bar_delta": {}})
    quantity = Quantity("rate", ("x1", "h1"))
    expected = next(e for e in scenario.steps() if e.assigned == quantity and e.value > 3)
    session = DebugSession(scenario)
    expected_breakpoint = AssignmentBreakpoint("", quantity, BreakpointCondition(">", 3))
    assert BreakpointSearch(session, [expected_breakpoint]).run_to_next_hit() is expected_breakpoint
    assert session.frame.last_event == expected and expected.update > 1


def test_interrupted_move_preserves_consistent_state():
    session = DebugSession(neurosim.load("xor"))

    def raise_interrupt(completed, total):
        if completed > 1000:
            raise KeyboardInterrupt

    session.timeline.on_progress = raise_interrupt
    with pytest.raises(KeyboardInterrupt):
        session.move_to(Position(5000))
    assert 1000 < session.updates < 5000
    assert list_current_weights(session) == list_weights(
        run_on_object_engine("xor", session.updates).network
    )
