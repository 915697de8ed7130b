"""The arithmetics: the numeric types and operations that evaluate the equations.

A formula may use +, −, * and / on an arithmetic's numbers, and the methods of `Arithmetic`.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from neurosim.core.activations.definition import Activation, is_exact
from neurosim.core.activations.modern import EXP
from neurosim.core.portable_math import exp
from neurosim.errors import InputError

# A float, a fraction, a value with an error bound or an expression, depending on the arithmetic.
Number = Any

MAX_EXACT_DIGITS = 1000
_MAX_DENOMINATOR = 10**MAX_EXACT_DIGITS

# Declared as activations, so that every arithmetic evaluates them by `apply_activation`.
SQRT = Activation(
    "sqrt",
    lambda x: math.sqrt(x) if x >= 0 else math.nan,
    lambda x: 0.5 / math.sqrt(x),
    low=0,
    turning_points=(0,),
    rounding_error="relative",
)
SIGNUM = Activation("sgn", lambda x: float((x > 0) - (x < 0)), rounding_error="none")


def to_float(value: Number) -> float:
    """Return the float nearest to `value`, or ±inf if `value` exceeds the float range."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


class Arithmetic:
    """Float64, and the base class of every other arithmetic."""

    name = "float64"
    is_finite = staticmethod(math.isfinite)

    def make_number(self, value: Any, kind: str = "", subject: Any = None) -> Number:
        """Convert `value`, which is the quantity `kind` of `subject` (a neuron or a parameter)."""
        return float(value)

    def dot(self, pairs: Iterable[tuple[Number, Number]]) -> Number:
        """Return Σ a·b over `pairs` in order; the built-in `sum` uses compensated summation."""
        total = 0.0
        for a, b in pairs:
            total += a * b
        return total

    def exp(self, x: Number) -> Number:
        return self.apply_activation(EXP, x)

    def sqrt(self, x: Number) -> Number:
        return self.apply_activation(SQRT, x)

    def sign(self, x: Number) -> Number:
        """Return −1, 0 or 1."""
        return self.apply_activation(SIGNUM, x)

    def select_by_sign(self, x: Number, negative: Number, zero: Number, positive: Number) -> Number:
        """Return `negative`, `zero` or `positive` by the sign of `x`. NaN selects `zero`."""
        return positive if x > 0 else negative if x < 0 else zero

    def compute_power(self, base: Number, exponent: int, kind: str = "") -> Number:
        """Return base^exponent by squaring. `exponent` ≥ 1 is the quantity `kind`."""
        result = base
        for bit in f"{exponent:b}"[1:]:
            result = result * result * base if bit == "1" else result * result
        return result

    def find_maximum(self, xs: Sequence[Number]) -> int:
        """Return the index of the first maximum of `xs`."""
        max_index = 0
        for index, x in enumerate(xs):
            max_index = self.select_by_sign(x - xs[max_index], max_index, max_index, index)
        return max_index

    def compute_maximum(self, xs: Sequence[Number]) -> Number:
        return xs[self.find_maximum(xs)]

    def apply_activation(self, activation: Activation, x: Number) -> Number:
        """Return φ(x)."""
        try:
            return activation.phi(x)
        except OverflowError:  # Python's ** and math.exp raise where C returns inf
            return math.inf

    def differentiate_activation(self, activation: Activation, x: Number, o: Number) -> Number:
        """Return φ′(x), where `o` is φ(x)."""
        if activation.derivative_from_output:
            return activation.derivative_from_output(o)
        try:
            return activation.phi_prime(x)
        except OverflowError:
            return math.inf

    def softmax(self, xs: Sequence[Number]) -> list[Number]:
        powers, total = self._compute_powers(xs)
        return [power / total for power in powers]

    def log_logistic(self, x: Number, o: Number) -> Number:
        """Return ln o for `o` = logistic(x), computed from `x` because `o` can round to 0 or 1."""
        return min(x, 0.0) - math.log1p(exp(-abs(x)))

    def log_softmax(self, xs: Sequence[Number], os: Sequence[Number]) -> list[Number]:
        """Return each ln o, where `os` is softmax(xs)."""
        maximum, log_total = max(xs), math.log(self._compute_powers(xs)[1])
        return [x - maximum - log_total for x in xs]

    def _compute_powers(self, xs: Sequence[float]) -> tuple[list[float], float]:
        """Return each exp(x − max xs), which cannot overflow, and their sum."""
        maximum = max(xs)
        powers = [1.0 if x == maximum else exp(x - maximum) for x in xs]
        return powers, self.dot((power, 1.0) for power in powers)


class ExactArithmetic(Arithmetic):
    """Fractions with the exact values of decimal literals: 0.1 is one tenth."""

    name = "exact"

    def make_number(self, value: Any, kind: str = "", subject: Any = None) -> Fraction:
        return value if isinstance(value, Fraction) else Fraction(str(value))

    def dot(self, pairs: Iterable[tuple[Number, Number]]) -> Fraction:
        return sum((self.make_number(a) * self.make_number(b) for a, b in pairs), Fraction(0))

    def apply_activation(self, activation: Activation, x: Number) -> Fraction:
        value = activation.with_exact_parameter.phi(x) if activation.is_rational else math.nan
        return self._require_exact_value(activation, x, value)

    def differentiate_activation(self, activation: Activation, x: Number, o: Number) -> Fraction:
        derivative = super().differentiate_activation(activation.with_exact_parameter, x, o)
        return self._require_exact_value(activation, x, derivative)

    def softmax(self, xs: Sequence[Number]) -> list[Number]:
        raise InputError('training.arithmetic: softmax is not rational; use "float64"')

    def _require_exact_value(self, activation: Activation, x: Number, value: Number) -> Fraction:
        """Return `value` as a Fraction; raise InputError if inexact, as a piecewise φ can be."""
        if not is_exact(value):
            raise InputError(
                f"training.arithmetic: {activation.name} is not rational at {to_float(x):g}; use"
                ' "float64"'
            )
        return self.make_number(value)

    @staticmethod
    def is_finite(value: Number) -> bool:
        """Return whether `value` fits a float. Raise InputError beyond `MAX_EXACT_DIGITS`."""
        if value.denominator > _MAX_DENOMINATOR:
            raise InputError(
                f"training.arithmetic: a denominator exceeds {MAX_EXACT_DIGITS:,} digits; train"
                ' for fewer epochs, or use "float64"'
            )
        return math.isfinite(to_float(value))


FLOAT64 = Arithmetic()
EXACT = ExactArithmetic()
ARITHMETICS = {arithmetic.name: arithmetic for arithmetic in (FLOAT64, EXACT)}
