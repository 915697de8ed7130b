"""Replies without W: G, E and o are checked directly."""

import json
import math
import re
from functools import partial

import matrix_net
import pytest
import student_net
from oracle_helpers import check_reply_function
from probe_io import format_line, parse_probe


def edit_rows(kinds, edit_row, edited_kind):
    def compute_reply(text):
        rows = map(str.split, matrix_net.compute_reply(text, values=kinds).splitlines())
        return "".join(
            format_line(kind, (edit_row if kind == edited_kind else list)(list(map(float, row))))
            for kind, *row in rows
        )

    return compute_reply


def scale_row(factor):
    return lambda row: [factor * x for x in row]


@pytest.mark.parametrize(
    ("kinds", "expected_untested"),
    [("G", {"losses"}), ("o", {"gradients", "losses"}), ("oEG", set())],
)
def test_value_replies_pass_and_omitted_kinds_are_untested(kinds, expected_untested):
    compute_reply = partial(matrix_net.compute_reply, values=kinds, dtype="float32", fmt="%g")
    report = check_reply_function(
        compute_reply, output="logistic,softmax", features="batch,momentum,decay", layers="2-3-3"
    )
    assert report and report.parts["hidden layers"] is (True if "G" in kinds else None)
    assert {*report.untested} & {"gradients", "losses"} == expected_untested
    assert {"updates", "momentum", "decay"} <= set(report.untested)
    assert "updates" in str(report) and report.skipped_required_probes  # so a grade is incomplete


def test_o_row_with_only_output_neurons_passes():
    assert check_reply_function(edit_rows("o", lambda row: row[-2:], "o"), layers="2-3-2")


def test_negated_gradient_is_identified():
    report = check_reply_function(edit_rows("EG", scale_row(-1), "G"))
    assert report.explanation == ["uphill"]
    assert report.first_difference.quantity.startswith("G(") and "G(" in str(report)


def test_incorrect_loss_fails_despite_correct_gradients():
    report = check_reply_function(edit_rows("EG", scale_row(1.1), "E"), search_budget=0)
    assert (report.verdict, report.first_difference.quantity) == ("fail", "E")
    assert report.parts["hidden layers"] and "Every G is right." in report.clues


def test_per_sample_loss_passes_only_with_matching_loss_option():
    def compute_reply(text):  # Σ(y − o)², without the factor ½
        targets = [y for batch in parse_probe(text).updates for _, y in batch]
        rows = matrix_net.compute_reply(text, values="o").splitlines()
        outputs = [map(float, row.split()[-2:]) for row in rows]
        return "".join(
            format_line("E", math.dist(o, y) ** 2) for o, y in zip(outputs, targets, strict=True)
        )

    options = {"features": "batch", "layers": "2-3-2"}
    assert check_reply_function(compute_reply, loss="sse", **options)
    report = check_reply_function(compute_reply, **options)
    assert (report.verdict, report.first_difference.quantity) == ("fail", "E")


def test_training_program_without_w_lines_reports_print_hint():
    def compute_reply(text):
        lines = student_net.compute_reply(text, prints_intermediates=True).splitlines()
        return "\n".join(line for line in lines if line.startswith("o"))

    assert "print W" in check_reply_function(compute_reply, search_budget=0).clues[-1]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("G 1 2", "1 line with 9 numbers"),
        ("o 1 2 3\nW 1 2", "has 2 numbers"),
        ("E 1\nE 1", "2 lines E"),
    ],
)
def test_malformed_values_are_an_error(reply, cause):
    assert cause in check_reply_function(lambda text: reply).error


def test_json_gradients_match_analytic_values(tmp_path):
    path = tmp_path / "line.toml"
    path.write_text(
        'network = { layers = [["x"], ["y"]], activation = "linear",'
        " weights = { y = { x = 0.5, bias = 0.25 } } }\n"
        "data = { inputs = [[2]], targets = [[0.25]] }\ntraining.rate = 0.1\n"
    )

    def check_gradient(gradient):  # o = 1.25, so o − y = 1 and E = 0.5, in each of four batches
        reply = json.dumps({"G": [gradient] * 4, "E": [0.5] * 4})
        reply = re.sub(r"\.[05]", r"\g<0>00000", reply)
        return check_reply_function(lambda text: reply, scenario=path, format="json")

    assert check_gradient([2.0, 1.0])
    assert check_gradient([1.0, 1.0]).explanation == ["missing-input-factor"]
