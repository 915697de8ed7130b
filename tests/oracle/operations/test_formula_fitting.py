import numpy as np
import pytest

from neurosim.oracle.operations.fitting import RegressionData, find_formulas


def generate_regression_data(function, seed, rate=0.37, momentum=0.59, batch_size=3):
    """Return `function` of 30 random terms, rounded to six decimals."""
    arrays = np.random.default_rng(seed).normal(size=(30, 6, 7))
    terms = {f"x{index}": array for index, array in enumerate(arrays)} | {"1": 1.0}
    constants = {"σ": rate, "α": momentum, "1 − α": 1 - momentum, "B": batch_size, "2": 2}
    values = function(arrays, rate, momentum, batch_size)
    return RegressionData(np.round(values, 6), 5e-7, terms, constants)


def infer_formula(data, validation_data):
    return next(
        (each for each in find_formulas(data) if each.fits_observations(validation_data)), None
    )


def infer_from_function(function):
    return infer_formula(
        generate_regression_data(function, 1), generate_regression_data(function, 2, 0.83, 0.23, 5)
    )


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x, s, a, b: 0 * x[0], "0"),
        (lambda x, s, a, b: x[4], "x4"),
        (lambda x, s, a, b: -2 * s * x[4] / b**2, "−2·σ·x4/B²"),
        (lambda x, s, a, b: s * (1 - a) ** 2 * x[1] + a * x[9], "σ·(1 − α)²·x1 + α·x9"),
        (lambda x, s, a, b: x[1] / (2 * b) - 0.013 * x[2] + s, "x1/(2·B) − 0.013·x2 + σ"),
    ],
)
def test_smallest_sum_is_found_and_formatted(function, expected):
    assert str(infer_from_function(function)) == expected


@pytest.mark.parametrize(
    "function",
    [
        lambda x, *_: x[0] * x[1],
        lambda x, *_: x[:4].sum(axis=0),
        lambda x, *_: x[0] * np.nan,
        lambda x, s, *_: np.sin(s) * x[0],
    ],
)
def test_no_formula_is_found_for_inexpressible_values(function):
    assert infer_from_function(function) is None


def test_validation_data_disambiguates_equal_constants():
    def halve_first_term(x, *_):
        return x[0] / 2

    data = generate_regression_data(halve_first_term, 1, batch_size=2)
    assert {"x0/B", "x0/2"} <= set(map(str, find_formulas(data)))
    assert str(infer_formula(data, generate_regression_data(halve_first_term, 2))) == "x0/2"
