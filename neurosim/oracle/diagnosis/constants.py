"""Fits the constants of optimizers and activations, and rounds them to few significant digits."""

import math
from collections.abc import Callable, Mapping
from decimal import Decimal

import numpy as np

from neurosim.oracle.probes.probe import Array

type Constants = Mapping[str, float]
type ResidualFunction = Callable[[Constants], Array]

DECAY_FACTORS = ("beta1", "beta2", "rho")  # near 1, so 1 − x is fitted and rounded
MAX_ITERATIONS, MAX_DIGITS = 10, 4
DIFFERENCE_STEP, MAX_LOG_STEP, MIN_LOG_STEP = 1e-3, 2.0, 1e-6
MAX_ROUNDING_COST = 3  # the factor by which rounding a constant may increase the error


def _to_magnitude(key: str, value: float) -> float:
    """Return 1 − `value` if `key` is in DECAY_FACTORS, else `value`. This is an involution."""
    return float(1 - Decimal(repr(value))) if key in DECAY_FACTORS else value


def fit_constants(
    compute_residuals: ResidualFunction, start: Constants, defaults: Constants
) -> Constants:
    """Return `start` with each positive constant in `defaults` fitted and rounded."""
    keys = [key for key in defaults if _to_magnitude(key, start[key]) > 0]

    def measure_error(constants: Constants) -> float:
        return float(np.abs(compute_residuals(constants)).sum())

    constants = _minimize_residuals(compute_residuals, start, keys) if keys else start
    for key in keys:
        limit = MAX_ROUNDING_COST * measure_error(constants) + 1e-9
        magnitude = _to_magnitude(key, constants[key])
        roundings = (float(f"{magnitude:.{digits}g}") for digits in range(1, MAX_DIGITS + 1))
        for value in (defaults[key], *(_to_magnitude(key, x) for x in roundings)):
            if measure_error(candidate := {**constants, key: value}) <= limit:
                break
        constants = candidate
    return constants


def _minimize_residuals(
    compute_residuals: ResidualFunction, start: Constants, keys: list[str]
) -> Constants:
    """Run Gauss-Newton on the logarithms of the constants in `keys`."""
    max_logs = [0.0 if key in (*DECAY_FACTORS, "decrease") else math.inf for key in keys]

    def to_constants(logs: Array) -> Constants:
        values = map(_to_magnitude, keys, np.exp(logs).tolist(), strict=True)
        return {**start, **dict(zip(keys, values, strict=True))}

    logs = np.log([_to_magnitude(key, start[key]) for key in keys])
    residuals, best_constants = compute_residuals(start), start
    min_error = np.abs(residuals).sum()
    for _ in range(MAX_ITERATIONS):
        shifts = logs - DIFFERENCE_STEP * np.eye(len(keys))
        jacobian = np.array([residuals - compute_residuals(to_constants(x)) for x in shifts])
        if not np.isfinite(jacobian).all():
            break
        step = np.linalg.lstsq(jacobian.T / DIFFERENCE_STEP, -residuals, rcond=1e-6)[0]
        logs = np.minimum(logs + step.clip(-MAX_LOG_STEP, MAX_LOG_STEP), max_logs)
        previous_error, residuals = np.abs(residuals).sum(), compute_residuals(to_constants(logs))
        if (error := np.abs(residuals).sum()) < min_error:
            min_error, best_constants = error, to_constants(logs)
        if abs(step).max() < MIN_LOG_STEP or abs(error - previous_error) < 0.01 * error:
            break
    return best_constants


def measure_complexity(constants: Constants, defaults: Constants) -> int:
    """Count the digits of the constants that differ from `defaults`; a power of ten is simplest."""
    magnitudes = [
        _to_magnitude(key, constants[key]) for key in defaults if constants[key] != defaults[key]
    ]
    mantissas = [Decimal(repr(x)).normalize().as_tuple().digits for x in magnitudes]
    return sum(len(digits) + (digits != (1,)) for digits in mantissas)
