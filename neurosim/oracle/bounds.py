"""An arithmetic of values with error bounds that enclose any correct program's result.

A bound holds for any order of a sum or a product, in a format with unit roundoff u.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from neurosim.core.activations import LOGISTIC, TANH, Activation
from neurosim.core.activations.modern import ELU, SOFTPLUS
from neurosim.core.arithmetic import FLOAT64, Arithmetic, Number
from neurosim.oracle.activation_errors import ERROR_FACTORS, SOFTPLUS_THRESHOLD
from neurosim.oracle.bounded_value import BoundedValue
from neurosim.oracle.number_formats import FLOAT64_ROUNDOFF, NumberFormat

SIGMOID_ACTIVATIONS = (LOGISTIC, TANH)
CONSTANT_CACHE_SIZE = 8
MAX_DIVISOR_SCALING = 32  # a form of Adam multiplies its divisor by √(1 − β₂ᵗ), at least √0.001
REFERENCE_ERROR = 8 * FLOAT64_ROUNDOFF  # 4 units in the last place of exp, logistic and tanh


class BoundedArithmetic(Arithmetic):
    name = "bounds"

    def __init__(
        self, format: NumberFormat, rate: float = 1.0, activation_error: float = 0.0
    ) -> None:
        self.u, self.tiny = format.roundoff + FLOAT64_ROUNDOFF, format.tiny
        self.library_error = format.library_roundings * self.u + REFERENCE_ERROR
        self.activation_error = activation_error
        self.overflow_limit = format.max_value * min(rate or 1, 1)  # σ may be the last factor
        self.saturation_value = format.max_value if format.is_fixed_point else math.inf  # for exp
        self.absolute_error = self.tiny  # a library function's absolute error
        if format.is_fixed_point:
            self.absolute_error *= format.library_roundings
            self.library_error += self.absolute_error
        # A product may underflow before it is multiplied by σ, or after.
        self.underflow_error = format.tiny * (max(rate, 1 / rate) if rate else 1)
        self.zero = self.make_bounded(0.0, 0.0)
        # An optimizer computes 1 − β, βᵗ and 1/(1 − βᵗ) again for every weight.
        self.subtract_from = lru_cache(CONSTANT_CACHE_SIZE)(lambda a, b: (-b).__add__(a))
        self.invert = lru_cache(CONSTANT_CACHE_SIZE)(self.compute_reciprocal)
        self._compute_cached_power = lru_cache(CONSTANT_CACHE_SIZE)(super().compute_power)

    def compute_power(self, base: Number, exponent: int, kind: str = "") -> Number:
        return self._compute_cached_power(base, exponent)

    def compute_gamma(self, rounding_count: int) -> float:
        """Return the relative error of k = `rounding_count` roundings: (1 + u)ᵏ − 1."""
        first_order_error = rounding_count * self.u
        return (
            first_order_error / (1 - first_order_error)
            if first_order_error < 0.5
            else math.expm1(min(first_order_error, 700))
        )

    def make_bounded(self, value: float, radius: float) -> BoundedValue:
        return BoundedValue(self, value, radius, abs(value) + radius, 1)

    def make_number(self, value: Any, kind: str = "", subject: object = None) -> BoundedValue:
        if type(value) is BoundedValue:
            return value
        radius = self.u * abs(value) + self.tiny
        return BoundedValue(self, value, radius, abs(value) + radius, 1) if value else self.zero

    def dot(self, pairs: Iterable[tuple[Number, Number]]) -> BoundedValue:
        total = self.zero
        for a, b in pairs:
            total += a * b
        return total.widen_by(0.0)

    def compute_reciprocal(self, x: Number) -> BoundedValue:
        """Return 1/x, with an infinite radius if `x`, or a rescaled `x`, may be 0."""
        if type(x) is not BoundedValue:
            return self.make_number(1 / x)
        if (min_magnitude := abs(x.value) - x.radius) <= MAX_DIVISOR_SCALING * self.tiny:
            return self.make_bounded(1 / x.value if x.value else 0.0, math.inf)
        return self.make_bounded(
            1 / x.value, (x.radius / abs(x.value) + self.u) / min_magnitude + self.tiny
        )

    def select_by_sign(self, x: Number, negative: Number, zero: Number, positive: Number) -> Number:
        """Return the branch for the sign of `x`; if that is uncertain, bound all branches."""
        branches = [self.zero + branch for branch in (negative, zero, positive)]
        result = super().select_by_sign(x.value, *branches)
        if abs(x.value) > x.radius or not x.radius:
            return result
        radius = max(abs(branch.value - result.value) + branch.radius for branch in branches)
        return self.make_bounded(result.value, radius)

    def sqrt(self, x: BoundedValue) -> BoundedValue:
        value, radius = math.sqrt(x.value) if x.value >= 0 else math.nan, x.radius
        high = math.sqrt(max(0.0, x.value + radius))
        error = max(value - math.sqrt(max(0.0, x.value - radius)), high - value)
        return self.make_bounded(value, error + self.library_error * high + self.absolute_error)

    def find_maximum(self, xs: Sequence[BoundedValue]) -> int:
        """Return the index of the largest of `xs`, ignoring radii. Callers must avoid near ties."""
        return FLOAT64.find_maximum([x.value for x in xs])

    def compute_maximum(self, xs: Sequence[BoundedValue]) -> BoundedValue:
        return self.make_bounded(max(x.value for x in xs), max(x.radius for x in xs))

    def apply_activation(self, activation: Activation, x: BoundedValue) -> BoundedValue:
        if activation not in SIGMOID_ACTIVATIONS:
            return self._bound_function(activation, x, is_derivative=False)
        assert activation.derivative
        radius = x.radius
        max_derivative = activation.derivative(max(abs(x.value) - radius, 0.0))
        error = (max_derivative + self.u) * radius + self.library_error + self.activation_error
        error += self._bound_saturation(activation, x)
        return self.make_bounded(activation.function(x.value), error)

    def differentiate_activation(
        self, activation: Activation, x: BoundedValue, o: BoundedValue
    ) -> BoundedValue:
        """Bound φ′, whether a program computes it from `o` or from net."""
        if activation not in SIGMOID_ACTIVATIONS:
            if activation.name == ELU.name:  # the branch may be chosen by the sign of o
                x = x.widen_by(self.library_error)
            return self._bound_function(activation, x, is_derivative=True)
        assert activation.derivative_from_output
        derivative, radius = activation.derivative_from_output(o.value), o.radius
        curvature = abs(1 - 2 * o.value) if activation == LOGISTIC else 2 * abs(o.value)
        rounding_error = 2 * self.u * max(1, o.value * o.value) + 2 * self.library_error * abs(
            derivative
        )
        return self.make_bounded(
            derivative, (curvature + radius) * radius + rounding_error + self.activation_error
        )

    def softmax(self, xs: Sequence[BoundedValue]) -> list[BoundedValue]:
        """Bound each o as logistic(x − ln Σ exp(other x)), with an argument error of `shift`."""
        shift, exponent_error = self._bound_exponents(xs)
        growth = math.expm1(min(shift, 700))
        rounding_error = self.library_error + self.compute_gamma(len(xs)) + self.activation_error
        rounding_error += len(xs) * self.absolute_error
        return [
            self.make_bounded(o, min(1, o * (1 - o) * growth + o * exponent_error + rounding_error))
            for o in FLOAT64.softmax([x.value for x in xs])
        ]

    def log_logistic(self, x: BoundedValue, o: BoundedValue) -> BoundedValue:
        """Bound ln o, whether a program computes it from `o` or from `x`."""
        error = self._bound_logarithm(o.value, o.radius) + self.library_error * (1 + x.magnitude)
        return self.make_bounded(FLOAT64.log_logistic(x.value, o.value), error)

    def log_softmax(self, xs: Sequence[BoundedValue], os: Sequence[BoundedValue]) -> list[Number]:
        """Bound each ln o. The rounding error of a softmax is relative to o."""
        error = sum(self._bound_exponents(xs)) + self.compute_gamma(len(xs))
        output_error = self.activation_error + len(xs) * self.absolute_error
        return [
            self.make_bounded(
                log,
                error
                + self.library_error * (2 + abs(log))
                + self._bound_logarithm(o.value, output_error),
            )
            for log, o in zip(FLOAT64.log_softmax([x.value for x in xs], ()), os, strict=True)
        ]

    def _bound_saturation(self, activation: Activation, x: BoundedValue) -> float:
        """Return the error of a fixed-point exp that saturates inside `activation`."""
        max_exponent = (abs(x.value) + x.radius) * (1 if activation is LOGISTIC else 3)
        may_saturate = max_exponent > math.log(self.saturation_value / 2)
        return 2 / self.saturation_value * may_saturate * (activation.rounding_error == "absolute")

    @staticmethod
    def _bound_logarithm(x: float, radius: float) -> float:
        """Return the maximum change of ln x within `radius` of `x`."""
        return -math.log1p(-radius / x) if radius < x else math.inf

    def _bound_exponents(self, xs: Sequence[BoundedValue]) -> tuple[float, float]:
        """Return the error of a difference of two exponents, and one exponent's rounding error.

        An exponent is x − max x, or x − ln Σ exp x.
        """
        exponent_error = self.u * (max(x.magnitude for x in xs) + math.log(len(xs)))
        return 2 * max(x.radius for x in xs) + 2 * exponent_error, exponent_error

    def _bound_function(
        self, activation: Activation, x: BoundedValue, is_derivative: bool
    ) -> BoundedValue:
        """Bound φ or φ′ by its range on the interval of `x`, and its rounding error."""
        function = activation.phi_prime if is_derivative else activation.phi
        value, radius = function(x.value), x.radius
        if radius == math.inf and activation.rounding_error != "none":
            return self.make_bounded(value, math.inf)
        arguments = activation.find_extreme_arguments(x.value - radius, x.value + radius)
        try:
            extremes = [y for y in map(function, arguments) if not math.isnan(y)] or [value]
        except OverflowError:
            return self.make_bounded(value, math.inf)
        low, high = min(extremes), max(extremes)
        error = self.u * abs(value) if low != high or value != round(value, 0) else 0.0
        if activation.rounding_error != "none":
            max_x = abs(x.value) + radius
            if get_factors := ERROR_FACTORS.get(activation.name):
                factor = get_factors(max_x, activation.parameter or 0)[is_derivative]
            else:
                factor = activation.rounding_error == "absolute"
            error += self.library_error * max(abs(low), abs(high), factor) + self.absolute_error
            saturation_count = 1 + is_derivative  # 1 − tanh² z may be 4·logistic(2z)·logistic(−2z)
            error += factor * saturation_count * self._bound_saturation(activation, x)
            error += self.activation_error
            if activation == SOFTPLUS and x.value + radius > SOFTPLUS_THRESHOLD:
                error += math.exp(-SOFTPLUS_THRESHOLD)
        return self.make_bounded(value, max(value - low, high - value) + error)
