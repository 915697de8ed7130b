"""The report suggests the flags under which a program is correct, and it passes with them."""

import html
from functools import partial
from pathlib import Path

import matrix_net
import pytest
import student_net
from oracle_helpers import check_reply_function, check_student, mark_exhaustive
from probe_io import replace_activations

import neurosim


def hard_code_activations(compute_reply, hidden, output):
    return lambda text: compute_reply(replace_activations(text, hidden, output))


def create_matrix_program(**keywords):
    return partial(matrix_net.compute_reply, **keywords)


def create_student_program(bugs, **keywords):
    return partial(student_net.compute_reply, bugs=bugs, **keywords)


@pytest.mark.parametrize(
    ("compute_reply", "flags"),
    [
        (create_matrix_program(optimizer="adam", dtype="float32"), "--optimizer adam"),
        (
            create_matrix_program(optimizer="adam:beta1=0.85,beta2=0.99,epsilon=1e-7"),
            "--optimizer adam:beta1=0.85,beta2=0.99,epsilon=1e-07",
        ),
        (
            hard_code_activations(
                create_matrix_program(parameters={"leaky-relu": 0.2}), "leaky-relu", "softmax"
            ),
            "--hidden leaky-relu:0.2 --output softmax",
        ),
        (create_student_program("shared-bias-step"), "--bias shared"),
        (create_student_program("bias-ignored,bias-frozen"), "--bias none"),
        (create_matrix_program(dtype="q16.16t"), "--precision q16.16"),
        mark_exhaustive(create_matrix_program(dtype="bfloat16"), "--precision bfloat16"),
        mark_exhaustive(
            create_matrix_program(optimizer="rmsprop:rho=0.95", fmt="%f"),
            "--optimizer rmsprop:rho=0.95",
        ),
        mark_exhaustive(create_matrix_program(optimizer="adagrad"), "--optimizer adagrad"),
        mark_exhaustive(create_matrix_program(optimizer="rprop"), "--optimizer rprop"),
        mark_exhaustive(
            hard_code_activations(create_matrix_program(optimizer="adam"), "gelu", "linear"),
            "--hidden gelu --output linear --optimizer adam",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_report_suggests_flags_without_fault_for_correct_program(compute_reply, flags):
    report = check_reply_function(compute_reply)
    assert (report.verdict, report.explanation) == ("fail", [])
    assert report.as_json()["suggested_flags"] == flags.split()
    assert all(f"{key}=" in str(report) for key in report.suggested_options)
    assert "wrong" not in (str(report) + " ".join(report.clues)).lower()
    assert "wrong" in report.outcomes.values() and False in report.parts.values()  # no credit
    assert check_reply_function(compute_reply, **report.suggested_options)


@pytest.mark.parametrize(
    ("compute_reply", "flags", "explanation"),
    [
        (
            create_student_program("no-bias-correction", optimizer="adam"),
            "--optimizer adam",
            ["no-bias-correction"],
        ),
        (
            hard_code_activations(
                create_student_program("cross-entropy,updated-weights"), "tanh", "logistic"
            ),
            "--hidden tanh --output logistic",
            ["cross-entropy", "updated-weights"],
        ),
        mark_exhaustive(
            create_student_program("updated-weights", optimizer="adam"),
            "--optimizer adam",
            ["updated-weights"],
        ),
        mark_exhaustive(
            create_student_program("raw-error-back", dtype="float16"),
            "--precision float16",
            ["raw-error-back"],
        ),
        mark_exhaustive(
            create_student_program(
                "factor-2,epsilon-before-correction", optimizer="adam:epsilon=1e-7"
            ),
            "--optimizer adam:epsilon=1e-07 --allow factor-2,epsilon-before-correction",
            ["factor-2", "epsilon-before-correction"],
        ),
    ],
)
def test_report_includes_both_suggested_flags_and_variants(compute_reply, flags, explanation):
    report = check_reply_function(compute_reply)
    assert (report.suggested_flags, report.explanation) == (flags.split(), explanation)


def test_adamw_is_suggested_for_adam_with_decoupled_decay():
    compute_reply = create_matrix_program(optimizer="adamw")
    report = check_reply_function(compute_reply, optimizer="adam", features="decay")
    assert report.suggested_flags == ["--optimizer", "adamw"]


def test_flags_are_suggested_from_stored_logs(cli):
    cli("vectors", "--layers", "2-3", "--out", "board")
    for path in Path("board").glob("*.txt"):
        reply = matrix_net.compute_reply(path.read_text(), optimizer="rmsprop:rho=0.9")
        path.with_suffix(".log").write_text(reply)
    result = cli("check", "--replies", "board", "--json")
    assert result.json["suggested_flags"] == ["--optimizer", "rmsprop:rho=0.9"]


def test_missing_required_variant_fails():
    assert check_student([], allow="batch-mean", features="batch")
    assert check_student(["batch-mean"], require="batch-mean")
    report = check_student([], require="batch-mean", search_budget=0)
    assert (report.verdict, report.missing, report.suggested_flags) == ("fail", ["batch-mean"], [])
    assert "does not follow batch-mean" in str(report)


def test_fault_is_identified_combined_with_required_layout():
    report = check_student(["bias-first", "uphill"], require="bias-first")
    assert (set(report.explanation), report.accepted) == ({"bias-first", "uphill"}, ["bias-first"])


def test_required_variant_without_applicable_probe_is_rejected():
    with pytest.raises(neurosim.InputError, match="epsilon-inside-root has no effect"):
        check_student([], require="epsilon-inside-root")


def test_html_report_escapes_program_output():
    def train(probe):
        raise ValueError("<script>alert(1)</script>")

    markup = neurosim.check(train)._repr_html_()
    assert "<script" not in markup and html.escape("<script>alert(1)") in markup
    assert ">ERROR</strong>" in markup
