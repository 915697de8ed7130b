"""Exercises with optimizers, shared parameters, dropout, bptt and computation graphs."""

import math
import re
from pathlib import Path

import pytest

import neurosim
from neurosim.core.events import generate_update_events
from neurosim.teaching.marking.marker import mark_sheet
from neurosim.variants import create_scheduler

DATA = "data = { inputs = [[1, 2], [0, 1]], targets = [[1], [0]] }\ntraining.rate = 0.1\n"
DENSE = DATA + 'network = { layers = [2, 1, 1], activation = "tanh" }\n'
RECURRENT = """
network = { layers = [1, 1, 1], activation = "tanh", context = { %s } }
data = { inputs = [1, 0, 1, 1, 0], targets = [0, 1, 0, 1, 1], sequences = [3, 2] }
training = { rate = 0.2, bptt = %s }
"""
GRAPH = """
network.layers = [["x", "y", "z"], ["q"], ["f"]]
network.activation = "linear"
network.weights = { q = { x = 1, y = 1 }, f = { q = 1, z = 1 } }
network.neurons.f.aggregation = "product"
network.frozen = ["x", "y", "z", "q"]
data.inputs = [[-2, 5, -4]]
training.loss = "output"
"""
TEMPLATES = {
    "adam": DENSE + 'training.optimizer = "adam"',
    "adam-batch": DENSE + 'training.optimizer = "adam"\ntraining.batch = 2\ntraining.decay = 0.1',
    "adamw": DENSE + 'training.optimizer = "adamw"\ntraining.decay = 0.1',
    "rmsprop": DENSE.replace("0.1", "0.01")  # RMSProp's first ΔW is 10 times the rate
    + 'training.optimizer = "rmsprop"\ntraining.loss = "huber"',
    "adagrad": DENSE + 'training.optimizer = "adagrad"\ntraining.loss = "mae"',
    "rprop": DENSE + 'training.optimizer = "rprop"',
    "dropout": DENSE.replace("2, 1, 1", "2, 2, 1")
    + "training.dropout = 0.3\ntraining.momentum = 0.5",
    "activations": DATA + 'network = { layers = [2, 2, 1], activation = ["gelu", "softplus"] }',
    "shared": DATA
    + """
network.layers = [["a", "b"], ["p", "q"], ["y"]]
network.activation = "silu"
network.parameters = { w = 0.5, w5 = 1 }
network.weights = { p = { a = "w", b = 1 }, q = { a = "w5", b = "w" }, y = { p = 1, q = 1 } }
network.neurons = { y.aggregation = "product", q.activation = "sin" }
""",
    "convolution": """
network.layers = [{ shape = [1, 2, 3] }, { convolution = [2, 2] }, { max_pool = [1, 2] }, 1]
network.activation = ["leaky-relu:0.1", "linear", "logistic"]
data = { inputs = [[1, 2, 3, 4, 5, 6]], targets = [[1]] }
training.rate = 0.5
""",
    "elman": RECURRENT % ("", '"all"'),
    "jordan": RECURRENT % ('copies = "output", decay = 0.5', 2),
    "graph": GRAPH,
    "gradients": """
network = { layers = [2, 1, 1], activation = ["exp", "elu"] }
data.inputs = [[1, 2]]
training.loss = "output"
""",
}
EXHAUSTIVE_TEMPLATES = ("adam", "adamw", "adagrad", "activations", "elman")
STATE_KINDS = ("moment1", "moment2", "last_g", "rate")


def describe_structure(network):
    return (
        [(u.name, u.activation, u.aggregation) for u in network.neurons],
        [
            (u.name, v.name, e.get("parameter"), e.get("frozen"))
            for u, v, e in network.iterate_edges()
        ],
        list(network.layer_specs),
        network.context,
    )


def write_exercise(cli, name):
    """Return an exercise from template `name`, asserting equal structure and frozen weights."""
    Path("template.toml").write_text(TEMPLATES[name])
    result = cli("exercise", "template.toml", "--out", "set")
    assert result.status == 0, result.err
    scenario, template = neurosim.load("set/001/scenario.toml"), neurosim.load("template.toml")
    assert describe_structure(scenario.network) == describe_structure(template.network)
    assert scenario.settings.bptt == template.settings.bptt
    assert {e["weight"] for *_, e in scenario.network.iterate_edges() if e.get("frozen")} <= {1}
    return scenario


def round_value(value, decimals, keeps_digits):
    if keeps_digits and value:
        decimals = max(decimals, decimals - 1 - math.floor(math.log10(abs(value))))
    return round(value, decimals), decimals


def calculate_with_rounding(scenario, error_key=None):
    """Return each value by update and quantity, each rounded before it is used.

    `error_key` is the key of the one value that is miscalculated.
    """
    run, exercise, values = scenario.start("objects"), scenario.header.exercise, {}
    scheduler = create_scheduler(run.scheduled_network, run.rule)
    has_state = run.rule.optimizer.sums_gradient
    for update in range(1, exercise.updates + 1):
        batch = run.sampler.get_batch(run.convert_samples(run.samples), update - 1)
        for event in generate_update_events(scheduler, batch, update):
            quantity, value = event.assigned, event.value
            key = update, None if quantity.is_per_parameter else event.sample, event.quantity
            is_sum = event.step in ("clear", "accumulate") or quantity.kind == "g"
            if key == error_key and not is_sum:
                value = 1.5 * value + (0 if value and quantity.kind in STATE_KINDS else 0.07)
            value, decimals = round_value(value, exercise.decimals, has_state)
            values[key] = f"{value:.{decimals}f}"
            if attribute := "sum" if is_sum else quantity.definition.attribute:
                setattr(quantity.get_subject(scheduler), attribute, value)
    return values


def fill_sheet(values):
    """Return the blank sheet completed with `values`, and the key of each answer line."""
    lines, keys = [], []
    for line in Path("set/001/sheet.txt").read_text().splitlines():
        if match := re.match(r"Update (\d+)", line):
            update = sample = int(match[1])
        elif line.startswith("Sample"):
            sample = int(line.split()[1])
        elif line.endswith(" = "):
            candidates = ((update, each, line[:-3]) for each in (sample, None))
            keys.append(next(filter(values.__contains__, candidates)))
            line += values[keys[-1]]
        lines.append(line)
    return "\n".join(lines), keys


def list_uncredited_lines(scenario, text):
    run, exercise = scenario.start("objects"), scenario.header.exercise
    result = mark_sheet(run, text, exercise=exercise, explain=False)
    assert not result.skipped
    uncredited_marks = [m for m in result.marks if m.verdict not in ("right", "rounded", "follows")]
    return [(str(mark.answer.quantity), mark.verdict) for mark in uncredited_marks]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.exhaustive] if name in EXHAUSTIVE_TEMPLATES else [])
        for name in TEMPLATES
    ],
)
def test_solution_has_full_score_and_single_error_fails_one_line(cli, name):
    scenario = write_exercise(cli, name)
    text, keys = fill_sheet(calculate_with_rounding(scenario))
    Path("answers.txt").write_text(text)
    result = cli("mark", scenario.path, "answers.txt", "--json").json
    assert (result["credit"], result["out_of"]) == (len(keys), len(keys))
    error_keys = {key[2].partition("(")[0]: key for key in reversed(keys) if key[2][:2] != "g("}
    for error_key in error_keys.values():  # the first line of each kind
        text, _ = fill_sheet(calculate_with_rounding(scenario, error_key))
        assert list_uncredited_lines(scenario, text) == [(error_key[2], "wrong")]


def test_dropout_question_includes_masks(cli):
    scenario = write_exercise(cli, "dropout")
    assert [sorted(row) for row in scenario.document["data"]["masks"]] == [[0, 1], [0, 1]]
    assert Path("set/001/question.md").read_text().count("Masks:") == 2
    assert "mask" not in Path("set/001/sheet.txt").read_text()


def test_gradient_only_sheet_requires_gradients_and_no_weights(cli):
    write_exercise(cli, "graph")
    quantities = re.findall(r"(?m)^(\S+) = $", Path("set/001/sheet.txt").read_text())
    assert quantities == [
        *("net(q)", "o(q)", "net(f)", "o(f)", "E"),
        *(f"grad({u})" for u in "fqxyz"),
    ]
