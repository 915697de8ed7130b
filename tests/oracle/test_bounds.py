"""Each common implementation of a function is within its bound, in each NumPy precision."""

import math

import numpy as np
import pytest
from activation_forms import DERIVATIVE_FORMS, FUNCTION_FORMS

from neurosim.core.activations import get_activation
from neurosim.oracle.bounds import BoundedArithmetic
from neurosim.oracle.number_formats import get_format

DTYPES = ["float64", "float32", "float16"]
LABELS = [*FUNCTION_FORMS, "leaky-relu:0.3", "elu:1.7"]


def sample_arguments(dtype, count=150):
    random = np.random.RandomState(1)
    magnitudes = [*10 ** random.uniform(-9, 0, count), *random.uniform(0, 10, count)]
    return (magnitudes * random.choice([-1, 1], 2 * count)).astype(dtype)


def assert_enclosed(actual, bounded_values):
    errors = [
        abs(float(a) - b.value) - b.radius for a, b in zip(actual, bounded_values, strict=True)
    ]
    assert max(errors) <= 0


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("label", LABELS)
def test_activation_forms_are_within_bounds(label, dtype):
    activation, x = get_activation(label), sample_arguments(dtype)
    bounds, a = BoundedArithmetic(get_format(dtype)), activation.parameter
    arguments = [bounds.make_bounded(float(value), 0.0) for value in x]
    outputs = [bounds.apply_activation(activation, each) for each in arguments]
    derivatives = [
        bounds.differentiate_activation(activation, *pair)
        for pair in zip(arguments, outputs, strict=True)
    ]
    with np.errstate(over="ignore"):
        for function in FUNCTION_FORMS[activation.name]:
            assert_enclosed(function(x, a), outputs)
            for derivative in DERIVATIVE_FORMS[activation.name]:
                is_normal = abs(x) > np.finfo(dtype).tiny * 100  # o does not underflow to 0
                actual = derivative(x, function(x, a), a)
                assert_enclosed(actual[is_normal], np.array(derivatives)[is_normal])
    assert max(each.radius for each in outputs) < 200 * np.finfo(dtype).eps


@pytest.mark.parametrize("dtype", DTYPES)
def test_logarithms_of_outputs_are_within_bounds(dtype):
    bounds, logistic = BoundedArithmetic(get_format(dtype)), get_activation("logistic")
    for x in sample_arguments(dtype, 30).reshape(-1, 3) / 2:
        xs = [bounds.make_bounded(float(value), 0.0) for value in x]
        logs = bounds.log_softmax(xs, bounds.softmax(xs))
        assert_enclosed(np.log(np.exp(x) / np.exp(x).sum()), logs)
        assert_enclosed(x - np.log(np.exp(x).sum()), logs)
        logs = [bounds.log_logistic(-z, 1 - bounds.apply_activation(logistic, z)) for z in xs]
        assert_enclosed(np.log(1 - 1 / (1 + np.exp(-x))), logs)
        assert_enclosed(-np.logaddexp(0, x), logs)


def test_softplus_bound_encloses_identity_above_20():
    bounds = BoundedArithmetic(get_format("float64"))
    x = bounds.make_number(20.5)
    assert_enclosed([20.5], [bounds.apply_activation(get_activation("softplus"), x)])


def test_division_by_interval_containing_zero_has_infinite_radius():
    bounds = BoundedArithmetic(get_format("float32"))
    uncertain_zero = bounds.make_bounded(0.0, 1e-9)
    assert (uncertain_zero / uncertain_zero).radius == math.inf


def test_fixed_point_overflow_is_unbounded():
    bounds = BoundedArithmetic(get_format("q4.12"))
    three, tenth = bounds.make_number(3.0), bounds.make_number(0.1)
    assert (three * tenth).radius < 0.01
    assert (three * three * tenth).radius == math.inf


@pytest.mark.parametrize("gradients", [[1025.0, 1.0], [200.0, 200.0]], ids=["square", "sum"])
@pytest.mark.parametrize("factor", [1.0, 0.001])
def test_quotient_by_a_second_moment_that_overflows_is_within_bounds(gradients, factor):
    """The quotient by an infinite root is 0, so the overflow does not appear in a reply."""
    bounds = BoundedArithmetic(get_format("float16"))
    moment, expected_moment = np.float16(0), bounds.zero
    for gradient in gradients:
        g, expected_g = np.float16(gradient), bounds.make_number(gradient)
        with np.errstate(over="ignore"):
            moment += np.float16(factor) * (g * g)
        expected_moment += bounds.make_number(factor) * (expected_g * expected_g)
        assert_enclosed([g / np.sqrt(moment)], [expected_g / bounds.sqrt(expected_moment)])


def test_product_exceeding_format_range_is_unbounded():
    """A probe can diverge in a coarse format, where a correct program then prints inf or NaN."""
    bounds = BoundedArithmetic(get_format("bfloat16"))
    assert (bounds.make_number(3e15) * bounds.make_number(2e29)).radius == math.inf
    assert (bounds.make_number(3e15) * bounds.make_number(2e22)).radius < 1e37
