"""Interval arithmetic that encloses the results of rounding in a hand calculation."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, reduce
from operator import add
from typing import Any, NamedTuple

from neurosim.core.activations import LOGISTIC, Activation
from neurosim.core.arithmetic import FLOAT64, Arithmetic, Number, to_float

STEP_KINDS = ("grad", "dW", "W")
MAX_EXACT_DIGITS = 4  # a constant with at most this many significant digits is never rounded


class RoundingPrecision(NamedTuple):
    """A number of significant digits or of decimals. With both, the more precise applies."""

    digits: int | None = None
    decimals: int | None = None

    def round_value(self, x: float, truncate: bool, extra_digits: int = 0) -> float:
        if not 1e-200 < abs(x) < 1e200:
            return x
        choices = self.decimals, self.digits and self.digits - 1 - math.floor(math.log10(abs(x)))
        decimals = extra_digits + max(each for each in choices if each is not None)
        scale = 10.0 ** min(decimals, sys.float_info.max_10_exp)
        if abs(x) * scale > 1e16:  # beyond the precision of float64
            return x
        offset = 1e-9 if truncate else 0.5 + 1e-9
        return math.copysign(math.floor(abs(x) * scale + offset), x) / scale


# Cached, since the replays of one sheet repeat the same arguments.
_round_value = lru_cache(maxsize=2**14)(RoundingPrecision.round_value)


@lru_cache(maxsize=2**14)
def _bound_rounding(precision: RoundingPrecision, x: float) -> tuple[float, float]:
    """Return the range of `x` rounded or truncated at `precision` or a higher precision."""
    rounded_values = (precision.round_value(x, False, extra_digits) for extra_digits in range(3))
    results = [x, precision.round_value(x, truncate=True), *rounded_values]
    return min(results), max(results)


@lru_cache(maxsize=2**10)
def is_exact_to_digits(x: float, digits: int) -> bool:
    """Return whether rounding `x` to `digits` significant digits leaves it unchanged."""
    return x == float(f"{x:.{digits}g}")


class PerOperationRounding(NamedTuple):
    """The result of each operation may be rounded, truncated or unchanged."""

    precision: RoundingPrecision


class PerQuantityRounding(NamedTuple):
    """All quantities are rounded or all are truncated; intermediate results are exact."""

    precision: RoundingPrecision
    truncate: bool
    includes_steps: bool  # whether STEP_KINDS are rounded; students often add ΔW unrounded


RoundingMode = PerOperationRounding | PerQuantityRounding | None  # None: no rounding


class Interval:
    """A closed interval, mutable so that a sheet's value can replace the computed bounds."""

    __slots__ = ("arithmetic", "high", "low")

    def __init__(self, low: float, high: float, arithmetic: IntervalArithmetic) -> None:
        self.low, self.high, self.arithmetic = low, high, arithmetic

    def __add__(self, other: Number) -> Interval:
        low, high = _get_bounds(other)
        return self.arithmetic.enclose_values(self.low + low, self.high + high)

    def __mul__(self, other: Number) -> Interval:
        a, b, (low, high) = self.low, self.high, _get_bounds(other)
        return self.arithmetic.enclose_values(a * low, a * high, b * low, b * high)

    def __truediv__(self, other: Number) -> Interval:
        low, high = _get_bounds(other)
        if low <= 0 <= high:
            return Interval(-math.inf, math.inf, self.arithmetic)
        quotients = (a / b for a in _get_bounds(self) for b in (low, high))
        return self.arithmetic.enclose_values(*quotients)

    def __rtruediv__(self, other: Number) -> Interval:
        return Interval(other, other, self.arithmetic) / self

    def __neg__(self) -> Interval:
        return Interval(-self.high, -self.low, self.arithmetic)

    def __sub__(self, other: Number) -> Interval:
        return self.__add__(-other)

    def __rsub__(self, other: Number) -> Interval:
        return (-self).__add__(other)

    __radd__, __rmul__ = __add__, __mul__

    def __float__(self) -> float:
        return (self.low + self.high) / 2

    def __lt__(self, other: Number) -> bool:
        return float(self) < float(other)

    def __gt__(self, other: Number) -> bool:
        return float(self) > float(other)

    def __bool__(self) -> bool:
        return abs(float(self)) > 1e-12


def compute_hull(*intervals: Interval) -> Interval:
    """Return the smallest interval that contains all of `intervals`."""
    low, high = min(each.low for each in intervals), max(each.high for each in intervals)
    return Interval(low, high, intervals[0].arithmetic)


def _get_bounds(number: Number) -> tuple[float, float]:
    return (number.low, number.high) if isinstance(number, Interval) else (number, number)


class IntervalArithmetic(Arithmetic):
    name = "intervals"

    def __init__(self, rounding: RoundingMode) -> None:
        self.rounding = rounding

    def enclose_values(self, *values: float) -> Interval:
        """Return the smallest interval containing `values`, widened by per-operation rounding."""
        low, high = min(values), max(values)
        if isinstance(self.rounding, PerOperationRounding):
            precision = self.rounding.precision
            low, high = _bound_rounding(precision, low)[0], _bound_rounding(precision, high)[1]
        return Interval(low, high, self)

    def round_quantity(self, interval: Interval, kind: str) -> None:
        """Apply per-quantity rounding to `interval` in place."""
        mode = self.rounding
        if isinstance(mode, PerQuantityRounding) and (
            mode.includes_steps or kind not in STEP_KINDS
        ):
            interval.low = _round_value(mode.precision, interval.low, mode.truncate)
            interval.high = _round_value(mode.precision, interval.high, mode.truncate)

    def make_number(self, value: Any, kind: str = "", subject: object = None) -> Interval:
        x = to_float(value)
        if is_exact_to_digits(x, MAX_EXACT_DIGITS):
            return Interval(x, x, self)
        self.round_quantity(interval := self.enclose_values(x), kind)
        return interval

    def dot(self, pairs: Iterable[tuple[Number, Number]]) -> Interval:
        lows, highs = zip(*[_get_bounds(a * b) for a, b in pairs], (0, 0), strict=True)
        return self.enclose_values(sum(lows), sum(highs))

    def apply_activation(self, activation: Activation, x: Number) -> Interval:
        arguments = activation.find_extreme_arguments(*_get_bounds(x))
        if activation.is_threshold:  # in decimal arithmetic, 0.3 − 0.1 − 0.2 is 0
            return self.enclose_values(*(activation.phi(round(each, 12)) for each in arguments))
        values = [FLOAT64.apply_activation(activation, each) for each in arguments]
        values = [value for value in values if not math.isnan(value)] or values
        if activation == LOGISTIC:  # exp(−x) is often rounded as an intermediate result
            values += [1 / (1 + power) for power in _get_bounds(self._compute_exp(-x))]
        return self.enclose_values(*values)

    def differentiate_activation(self, activation: Activation, x: Number, o: Number) -> Number:
        if activation.derivative_from_output:
            return activation.derivative_from_output(o)
        arguments = activation.find_extreme_arguments(*_get_bounds(x))
        return self.enclose_values(*(activation.phi_prime(round(each, 12)) for each in arguments))

    def compute_power(self, base: Number, exponent: int, kind: str = "") -> Interval:
        """Return `base`^`exponent` unrounded, since rounding could make the divisor 1 − β₂ᵗ 0."""
        low, high = (bound**exponent for bound in _get_bounds(base))
        return Interval(low, high, self)

    def find_maximum(self, xs: Sequence[Number]) -> int:
        """Return the index of the largest of `xs`, ignoring float64 errors in a tie."""
        return FLOAT64.find_maximum([round(float(x), 12) for x in xs])

    def softmax(self, xs: Sequence[Interval]) -> list[Interval]:
        maximum = max(map(float, xs))
        powers = [self._compute_exp(x if -2 < maximum < 30 else x - maximum) for x in xs]
        total = reduce(add, powers)
        return [power / total for power in powers]

    def log_logistic(self, x: Number, o: Number) -> Interval:
        return self._apply_monotone(lambda bound: math.log(max(bound, 1e-300)), o)

    def log_softmax(self, xs: Sequence[Number], os: Sequence[Number]) -> list[Interval]:
        return list(map(self.log_logistic, xs, os, strict=True))

    def _compute_exp(self, x: Number) -> Interval:
        return self._apply_monotone(lambda bound: math.exp(min(bound, 700)), x)

    def _apply_monotone(self, function: Callable[[float], float], x: Number) -> Interval:
        return self.enclose_values(*map(function, _get_bounds(x)))
