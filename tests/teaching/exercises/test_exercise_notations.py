"""Exercises in each notation and with `--ask`. Expected values are from `neurosim trace`."""

import json
import re
from pathlib import Path

import pytest

import neurosim
from neurosim.tracing.notation import NOTATIONS
from neurosim.tracing.parser import QuantityParser

SCENARIO = "set/001/scenario.toml"
CASES = [
    ("mazur", "matrix", "--ask o,grad,W"),
    ("perceptron-and", "haykin", "--ask o"),
    ("xor-threshold", "matrix", "--ask forward"),
]
EXHAUSTIVE_CASES = [
    *(
        (template, notation, flags)
        for notation in NOTATIONS
        for template, flags in (
            ("mazur", ""),
            ("mazur", "--gradients"),
            ("han-kamber", "--gradients"),
            ("mazur", "--ask forward"),
            ("mazur", "--ask delta,grad,dW,grad_o,do/dnet"),
            ("xor", "--set training.batch=2 --ask o,grad,dW,W"),
            ("adam-by-hand", ""),
            ("adam-by-hand", "--gradients"),
            ("dropout-by-hand", "--gradients"),
            ("softmax", "--gradients"),
            ("aima-momentum", ""),
        )
    ),
    *(
        (template, notation, flags)
        for notation in ("graph", "nielsen", "names")
        for template, flags in (
            ("mazur", "--ask E_share,dnet/dW"),
            ("mazur", "--ask W(h1,o1),E,dE/dw6"),
            ("convolution-by-hand", "--gradients"),
            ("bptt-by-hand", ""),
            ("product-gate", ""),
        )
    ),
]


def read_solution_values(cli, notation, kinds):
    """Return the last value of each symbol in the trace, by update and sample."""
    updates = neurosim.load(SCENARIO).header.exercise.updates
    values = {}
    for flags in ([], ["--gradients"], *(["--only", kind] for kind in kinds)):
        common_arguments = ("trace", SCENARIO, "--notation", notation, "--updates", updates, *flags)
        if (output := cli(*common_arguments, "--json")).status:
            continue
        for event in map(json.loads, output.out.splitlines()):
            for sample in (event["sample"], None):
                values[event["update"], sample, event["quantity"]] = event["value"]
    return values


def fill_sheet(cli, notation, kinds):
    """Return the blank sheet in `notation` with trace values, resolved by `QuantityParser`."""
    run = neurosim.load(SCENARIO).start("objects")
    symbols = NOTATIONS[notation].bind_network(run.network)
    parser = QuantityParser(run.scheduled_network, run.rule.optimizer, symbols)
    values, lines = read_solution_values(cli, notation, kinds), []
    update = sample = None
    for line in Path("set/001/sheet.txt").read_text("utf-8").splitlines():
        if heading := re.match(r"(Update|Sample) (\d+)", line):
            number = int(heading[2])
            update, sample = (number, None) if heading[1] == "Update" else (update, number)
        elif line.endswith(" = "):
            symbol = re.sub(r"φ′\(z(\d)\)", r"da/dz\1", line[:-3])
            symbol = re.sub(
                r"^m(?=\([Wb]\d)", "moment1", re.sub(r"^v(?=\([Wb]\d)", "moment2", symbol)
            )
            if notation == "matrix" and (array := parser.parse_array(symbol)):
                line += str(values[update, sample, str(array)])
            else:
                quantity = parser.parse_parameter_symbol(symbol) or parser.parse_quantity(symbol)
                line += str(symbols.convert_value(quantity, values[update, sample, str(quantity)]))
        lines.append(line + " Ada" * (line == "Name:"))
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("template", "notation", "flags"),
    [*CASES, *(pytest.param(*case, marks=pytest.mark.exhaustive) for case in EXHAUSTIVE_CASES)],
)
def test_sheet_with_trace_values_has_full_score(cli, template, notation, flags):
    output = cli("exercise", template, "--notation", notation, *flags.split(), "--out", "set")
    assert output.status == 0, output.err
    kinds = [kind for kind in ("dW", "dnet/dW", "dE/dnet") if kind in flags]
    result = neurosim.mark(SCENARIO, fill_sheet(cli, notation, kinds)).to_json()
    assert (result["score"], result["unread"], result["name"]) == (1, [], "Ada")
    assert all(line["counts"] for line in result["lines"])
    assert cli("mark", "set", "--json").json["results"] == {"blank": 1}


def list_symbols():
    return re.findall(r"(?m)^(\S+) = $", Path("set/001/sheet.txt").read_text("utf-8"))


def test_ask_restricts_sheet_and_score_to_selected_quantities(cli):
    cli("exercise", "mazur", "--ask", "o,grad", "--notation", "matrix", "--out", "set")
    assert list_symbols() == ["a1", "a2", "∂L/∂W1", "∂L/∂W2"]
    assert cli("mark", "set/001", "--json").json["out_of"] == 4 + 8


def test_forward_sheet_includes_loss_for_template_without_targets(cli):
    Path("template.toml").write_text(
        'network = { layers = [1, 1], activation = "tanh" }\ndata.inputs = [[1]]'
    )
    cli("exercise", "template.toml", "--ask", "forward", "--out", "set")
    assert list_symbols() == ["net(y1)", "o(y1)", "E"]


def test_forward_exercise_solution_omits_backward_pass(cli):
    cli("exercise", "aima-momentum", "--ask", "forward", "--out", "set")
    assert {symbol.partition("(")[0] for symbol in list_symbols()} == {"net", "o", "E"}
    assert r"\delta" not in Path("set/001/solution.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mazur", "--ask", "gard"], "did you mean 'grad'"),
        (["mazur", "--ask", "W(bias,h1)"], "does not calculate"),
        (["perceptron-and", "--ask", "grad"], "does not calculate"),
        (["convolution-by-hand", "--notation", "matrix"], "no matrix form"),
    ],
)
def test_unsupported_selector_or_notation_is_rejected(cli, arguments, cause):
    output = cli("exercise", *arguments, "--out", "set")
    assert (output.status, cause in output.err, Path("set").exists()) == (2, True, False)
