"""Correct functions pass in every style, and scaled results fail for every operation."""

import numpy as np
import pytest
from function_styles import STYLES, cast_case, scale_results

from neurosim import check_operation
from neurosim.oracle.operations.references.registry import get_operation_class

STYLE_FIELDS = "operation", "options", "bindings"


def list_styles():
    """Return STYLES as parameters; `network` without `layers` is slow and marked exhaustive."""
    return [
        pytest.param(*style, id=style[0], marks=[pytest.mark.exhaustive] * is_slow)
        for style in STYLES
        for is_slow in [style[0] == "network" and "layers" not in style[1]]
    ]


def list_styles_by_class():
    """Return STYLES as parameters, marking all but the last of each operation class exhaustive."""
    last_styles = {get_operation_class(style[0]): style for style in STYLES}.values()
    return [
        pytest.param(
            *style, id=style[0], marks=[pytest.mark.exhaustive] * (style not in last_styles)
        )
        for style in STYLES
        if style[0] != "network" or "layers" in style[1]
    ]


@pytest.mark.parametrize(STYLE_FIELDS, list_styles())
@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.exhaustive)])
def test_correct_bindings_pass_in_float64_and_float32(operation, options, bindings, seed):
    np.random.seed(seed)
    for binding in bindings:
        report = check_operation(operation, binding, **options, seed=seed)
        assert report.precision == "float64" and all(report.parts.values()), report
        report = check_operation(operation, cast_case(binding, "float32"), **options, seed=seed)
        assert report, report


@pytest.mark.parametrize(STYLE_FIELDS, list_styles_by_class())
def test_one_percent_error_fails_without_named_fault(operation, options, bindings):
    np.random.seed(1)
    report = check_operation(operation, scale_results(bindings[0], 1.01), **options)
    assert set(report.parts.values()) == {False}
    assert report.explanation == []


def get_binding(operation):
    return next(bindings[0] for name, _, bindings in STYLES if name == operation)


def test_network_with_softmax_outputs_passes():
    options = {"hidden": "relu", "output": "softmax", "layers": "2-2-3"}
    assert check_operation("network", get_binding("network"), **options)


def test_declared_precision_is_enforced():
    binding = cast_case(get_binding("affine"), "float32")
    assert check_operation("affine", binding).precision == "float32"
    assert check_operation("affine", binding, precision="float64").verdict == "fail"


def test_insufficient_precision_is_inconclusive():
    report = check_operation("affine", get_binding("affine"), precision="q8.2")
    assert (report.verdict, report.credit) == ("inconclusive", 0)


def test_large_logits_feature_detects_softmax_overflow():
    naive_softmax = cast_case(get_binding("softmax"), "float32")
    report = check_operation("softmax", naive_softmax, features="large-logits")
    assert "output[0, 0] is nan" in str(report)


@pytest.mark.parametrize(
    ("loss", "compute_elements"),
    [
        ("mse", lambda o, y: (o - y) ** 2),
        ("mae", lambda o, y: abs(o - y)),
        ("cross-entropy", lambda o, y: -y * np.log(o) - (1 - y) * np.log(1 - o)),
    ],
)
def test_like_pytorch_requires_the_mean_over_all_elements(loss, compute_elements):
    def check_reduction(reduce):
        def bind_loss(case):
            yield "loss", reduce(compute_elements(case.inputs, case.targets))

        return check_operation(loss, bind_loss, like="pytorch").verdict

    assert (check_reduction(np.mean), check_reduction(np.sum)) == ("pass", "fail")
