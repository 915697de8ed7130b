"""Optimizers, activations with parameters, coarse formats and large logits."""

import re
from functools import partial

import matrix_net
import numpy as np
import pytest
import student_net
from oracle_helpers import check_reply_function, check_student, get_suite
from student_bugs import MODERN_BUGS

import neurosim
from neurosim.oracle.options import CheckOptions


@pytest.mark.parametrize(
    ("id", "mode"),
    [
        pytest.param(id, mode, marks=pytest.mark.exhaustive if (row + column) % 2 else ())
        for row, id in enumerate(MODERN_BUGS)
        for column, mode in enumerate(["float64", "float32"])
    ],
)
def test_each_modern_variant_is_identified(id, mode):
    report = check_student([id], mode, layers="5-2-2", **MODERN_BUGS[id])
    assert (report.verdict, report.explanation, report.alternatives) == ("fail", [id], [])


@pytest.mark.parametrize("id", ["factor-2", "batch-mean"])
def test_constant_gradient_factor_is_identified_under_adam(id):
    report = check_student([id], "float32", optimizer="adam", features="batch")
    assert report.explanation == [id]


def test_cancelling_epsilon_conventions_are_identified_and_allowed():
    ids = ["factor-2", "mean-over-outputs", "epsilon-before-correction"]
    options = {
        "optimizer": "adam:epsilon=1e-7",
        "layers": "5-3-3",
        "hidden": "tanh",
        "output": "linear",
    }
    assert check_student(ids, "float32", **options).explanation == ids
    assert check_student(ids, "float32", allow=ids, **options)


def test_adaptive_probes_have_no_momentum():
    options = CheckOptions.from_keywords(optimizer="rmsprop", features="momentum,decay")
    assert {probe.momentum for probe in get_suite(options)} == {0}


@pytest.mark.parametrize(
    ("library", "name", "constants", "bugs"),
    [
        ("keras", "adam", "epsilon=1e-7", "factor-2 decoupled-decay epsilon-before-correction"),
        ("optax", "rmsprop", "rho=0.9", "epsilon-inside-root"),
    ],
)
def test_like_applies_library_constants_and_conventions(library, name, constants, bugs):
    bugs += " batch-mean decay-on-bias mean-over-outputs"
    compute_reply = partial(student_net.compute_reply, bugs=bugs, optimizer=f"{name}:{constants}")
    options = {"optimizer": name, "features": "batch,decay", "layers": "5-2-3"}
    assert check_reply_function(compute_reply, like=library, **options)


def test_leaky_relu_has_slope_1_at_zero_only_in_optax():
    bugs = ["relu-slope-1", "mean-over-outputs"]
    options = {"hidden": "leaky-relu", "output": "linear", "layers": "2-3-2"}
    assert check_student(bugs, like="optax", **options)
    assert check_student(bugs[:1], **options).explanation == bugs[:1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimizer": "adam:beta=0.9"}, "optimizer: beta: unknown key"),
        ({"optimizer": "adam:beta1"}, "expected constant=number"),
        ({"optimizer": "adam:beta1=1"}, "less than 1"),
        ({"optimizer": "rprop", "like": "sklearn"}, "supports sgd, adam"),
        ({"hidden": "tanh:2"}, "takes no parameter"),
        ({"precision": "q16"}, "is not a precision"),
        ({"persistent": True}, "applies to a command"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(neurosim.InputError, match=message):
        neurosim.check(lambda probe: "skip", **options)


@pytest.mark.parametrize(
    ("dtype", "verdict"), [("bfloat16", "pass"), ("q16.16", "pass"), ("q8.8t", "inconclusive")]
)
def test_low_precision_format_passes_or_is_inconclusive(dtype, verdict):
    compute_reply = partial(matrix_net.compute_reply, dtype=dtype)
    report = check_reply_function(compute_reply, precision=dtype.rstrip("t"), layers="2-3-1")
    assert report.verdict == verdict


@pytest.mark.parametrize("bug", ["updated-weights", "stale-delta"])
def test_small_faults_fail_in_bfloat16(bug):
    assert check_student([bug], precision="bfloat16", search_budget=0).verdict == "fail"


def test_unshifted_softmax_fails_only_with_large_logits(monkeypatch):
    compute_reply = partial(matrix_net.compute_reply, dtype="float32")
    check = partial(check_reply_function, compute_reply, 0, output="softmax", layers="2-3-3")
    assert "large-logits" not in check(features="large-logits").untested
    assert check(features="large-logits")
    functions = matrix_net.ACTIVATION_FUNCTIONS
    monkeypatch.setitem(functions, "softmax", lambda z: np.exp(z) / np.exp(z).sum(1, keepdims=True))
    assert check()
    report = check(features="large-logits")
    assert report.verdict == "fail" and "overflowed" in str(report)


def test_saved_probe_preserves_optimizer(cli):
    options = {"optimizer": "adam:beta1=0.8", "hidden": "leaky-relu", "output": "linear"}
    report = check_student(["constant-bias-correction"], layers="2-2-1", **options)
    report.save("probe.toml")
    difference, run_result = report.first_difference, cli("run", "probe.toml", "--json").json
    u, v = re.findall(r"\w\d|bias", difference.quantity)
    assert run_result["updates"] == difference.update == 2
    assert run_result["weights"][v][u] == pytest.approx(difference.expected, abs=1e-12)
    compute_reply = partial(student_net.compute_reply, optimizer=options["optimizer"])
    assert check_reply_function(compute_reply, scenario="probe.toml")
