"""A correct program never fails. tools/oracle_false_alarms.py runs more cases."""

import math
import re
import shutil
from functools import partial

import graph_net
import loop_net
import matrix_net
import numpy as np
import pytest
import student_net
from correct_programs import (
    MODERN_ACTIVATIONS,
    build_correct_programs,
    check_random_suite,
    maximize_error,
)
from oracle_helpers import ALL_FEATURE_OPTIONS, check_reply_function, check_student, mark_exhaustive

from neurosim.oracle.diagnosis.output_precision import OutputPrecision
from neurosim.oracle.number_formats import FLOAT_FORMATS

FINE_PRECISIONS = ("float64", "float32")


@pytest.mark.parametrize("seed", [5, 2, mark_exhaustive(0)])
def test_programs_in_every_style_and_precision_pass(tmp_path, seed):
    """The seeds select modern activations, an optimizer, and neither."""
    programs = build_correct_programs(
        tmp_path if shutil.which("cc") else None, ["C float, fast-math"]
    )
    reports = dict(check_random_suite(programs, seed))
    assert {report.verdict for report in reports.values()} <= {"pass", "inconclusive"}
    assert all(reports[name] for name in reports if programs[name].precision in FINE_PRECISIONS)


@pytest.mark.parametrize(
    ("name", "seed"),
    [("NumPy float32", 7), mark_exhaustive("NumPy float16", 1), mark_exhaustive("loops", 1)],
)
def test_hill_climbing_finds_no_bound_violation(name, seed):
    assert 0 < maximize_error(build_correct_programs()[name], seed, steps=100)[0] <= 1


def test_hill_climbing_detects_underestimated_roundoff(monkeypatch):
    modified_format = FLOAT_FORMATS["float16"]._replace(roundoff=2.0**-14)
    monkeypatch.setitem(FLOAT_FORMATS, "float16", modified_format)
    assert maximize_error(build_correct_programs()["NumPy float16"], seed=1, steps=120)[0] > 1


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_report_precision_matches_program_dtype(dtype):
    report = check_reply_function(
        partial(matrix_net.compute_reply, dtype=dtype), **ALL_FEATURE_OPTIONS
    )
    expected_untested = [*MODERN_ACTIVATIONS, "graph", "large-logits", "wide"]
    assert (report.verdict, report.precision, report.untested) == ("pass", dtype, expected_untested)


def test_float32_program_fails_at_float64_with_a_precision_hint():
    report = check_student([], "float32", precision="float64", search_budget=0)
    assert (report.verdict, report.explanation) == ("fail", [])
    assert report.suggested_flags == ["--precision", "float32"]


@pytest.mark.parametrize("loss", ["half-sse", "sse", "mse", "sse-half-step", "cross-entropy"])
def test_json_protocol_supports_graphs_and_losses(loss):
    report = check_reply_function(
        graph_net.compute_reply, format="json", features="graph,batch", loss=loss
    )
    assert report and "graph" not in report.untested


@pytest.mark.parametrize("name", ["mazur", "xor", "perceptron-and", "softmax"])
def test_correct_program_passes_on_a_scenario(name):
    assert check_reply_function(graph_net.compute_reply, scenario=name, format="json")


def test_exact_integers_do_not_imply_coarse_printing():
    compute_reply = partial(student_net.compute_reply, fmt="%g")
    assert check_reply_function(compute_reply, scenario="perceptron-xor")
    report = check_reply_function(partial(compute_reply, bugs="uphill"), scenario="perceptron-xor")
    assert report.explanation == ["uphill"]


def reformat_replies(format_number, bugs=""):
    def compute_reply(text):
        reply = student_net.compute_reply(text, bugs)
        return re.sub(r"(?<= )\S+", lambda number: format_number(float(number[0])), reply)

    return compute_reply


@pytest.mark.parametrize(
    ("format_number", "expected_text"),
    [
        (lambda x: f"{x:.12f}"[:-8], "printing 4 decimals, truncated"),
        (lambda x: repr(round(x * 1e6) * 1e-6), "printing 6 decimals"),
        (lambda x: repr(float(np.float32(round(x, 5)))), "printing 5 decimals"),
    ],
    ids=["truncated", "rounded, with noise", "rounded, then widened"],
)
def test_truncated_and_prerounded_numbers_pass(format_number, expected_text):
    report = check_reply_function(reformat_replies(format_number))
    assert report and expected_text in report.text(200)


def test_fault_is_identified_from_truncated_output():
    report = check_reply_function(reformat_replies(lambda x: f"{x:.12f}"[:-8], "raw-error-back"))
    assert report.explanation == ["raw-error-back"]
    assert report.first_difference.found == pytest.approx(round(report.first_difference.found, 4))


def test_scenario_variants_are_required():
    assert check_student("updated-weights,bias-ignored", scenario="updated-weights")
    assert check_student(["fires-at-zero"], scenario="cornell-perceptron").verdict == "pass"
    assert "requires fires-at-zero" in str(
        check_student([], scenario="cornell-perceptron", search_budget=0)
    )


@pytest.mark.parametrize(
    ("bias", "bugs"), [("none", "bias-ignored"), ("shared", ""), ("shared", "shared-bias-step")]
)
def test_absent_and_shared_biases_pass(bias, bugs):
    assert check_student(bugs, bias=bias, features="momentum,perceptron")


def test_lookup_table_passes_with_the_suggested_activation_error(monkeypatch):
    rounded_functions = (lambda z: round(1 / (1 + math.exp(-z)), 3), math.tanh)
    monkeypatch.setitem(loop_net.SIGMOID_FORMS, "library", rounded_functions)
    compute_reply = partial(loop_net.compute_reply, derivatives="output")
    report = check_reply_function(compute_reply, search_budget=0)
    assert report.suggested_flags == ["--activation-error", "0.001"]
    assert check_reply_function(compute_reply, activation_error=1e-3)


@pytest.mark.parametrize(
    ("output_text", "number", "error_bound"),
    [
        ("0.6 0.123456", 0.6, 5e-7),
        ("0.600000 -12.345678", 0.6, 5e-7),
        ("0.6 1.23457e-05 123.457", 123.457, 5e-4),
        ("6.00e-01 0.00e+00", 0.6, 5e-4),
    ],
)
def test_output_precision_is_inferred_from_all_tokens(output_text, number, error_bound):
    assert OutputPrecision.from_printed(output_text.split()).get_error_bound(
        number
    ) == pytest.approx(error_bound)


def test_fixed_point_adam_with_epsilon_underflow_is_inconclusive():
    optimizer = "adam:epsilon=1e-4"
    compute_reply = partial(matrix_net.compute_reply, dtype="q16.16t", optimizer=optimizer, style=6)
    report = check_reply_function(
        compute_reply, precision="q16.16", optimizer=optimizer, layers="3-4"
    )
    assert report.verdict == "inconclusive"


def test_fixed_point_gelu_whose_exp_saturates_in_the_derivative_passes():
    compute_reply = partial(matrix_net.compute_reply, dtype="q8.24t", style=179)
    options = {"hidden": "logistic,gelu-tanh,elu", "features": "batch,momentum,decay,beta"}
    assert check_reply_function(
        compute_reply, precision="q8.24", seed=719392921, output="logistic", **options
    )
