"""The portable functions are within 4 ulp of mpmath's values, and exact at the special values."""

import math
import random

import mpmath
import pytest

from neurosim.core.portable_math import exp, expm1, logistic, tanh

# For each function: the mpmath reference and the maximum argument.
REFERENCES = {
    exp: (mpmath.exp, math.log(1.7976931348623157e308)),
    expm1: (mpmath.expm1, 0),
    logistic: (lambda x: 1 / (1 + mpmath.exp(-x)), math.inf),
    tanh: (mpmath.tanh, math.inf),
}


def generate_arguments(count):
    """Return `count` random arguments per scale, and the saturation boundaries."""
    rng = random.Random(1)
    magnitudes = [scale * rng.random() for scale in (0.3, 2, 45, 760) for _ in range(count)]
    magnitudes += [2 ** rng.uniform(-1074, 12) for _ in range(count)]
    magnitudes += [rng.uniform(705, 746) for _ in range(count)]
    for boundary in 5e-324, 20, 40, 709.782712893384, 744.5, 1e300:
        magnitudes += [math.nextafter(boundary, 0), boundary, math.nextafter(boundary, math.inf)]
    return [sign * x for x in magnitudes for sign in (1.0, -1.0)]


@pytest.mark.parametrize("count", [100, pytest.param(30_000, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("function", REFERENCES)
def test_error_is_at_most_4_ulp(function, count):
    reference, max_argument = REFERENCES[function]
    with mpmath.workprec(100):
        for x in generate_arguments(count):
            if x <= max_argument:
                expected = reference(mpmath.mpf(x))
                assert abs(function(x) - expected) <= 4 * math.ulp(float(expected)), x


@pytest.mark.parametrize(
    ("function", "expected_by_argument"),
    [
        (exp, [(0.0, 1.0), (709.7827128933841, math.inf), (math.inf, math.inf), (-math.inf, 0.0)]),
        (expm1, [(0.0, 0.0), (-0.0, -0.0), (-math.inf, -1.0)]),
        (logistic, [(0.0, 0.5), (math.inf, 1.0), (-math.inf, 0.0)]),
        (tanh, [(0.0, 0.0), (-0.0, -0.0), (math.inf, 1.0), (-math.inf, -1.0)]),
    ],
)
def test_special_values_are_exact(function, expected_by_argument):
    for x, expected in [*expected_by_argument, (math.nan, math.nan)]:
        assert function(x).hex() == expected.hex(), x


def test_sigmoids_are_bounded_and_tanh_is_odd():
    for x in generate_arguments(1000):
        assert 0 <= logistic(x) <= 1
        assert 0 <= tanh(abs(x)) == -tanh(-abs(x)) <= 1
