"""A value with a radius that encloses any correct program's result, and its operators."""

import math
from typing import TYPE_CHECKING

from neurosim.core.arithmetic import Number

if TYPE_CHECKING:
    from neurosim.oracle.bounds import BoundedArithmetic


class BoundedValue:
    """A sum of products with an error bound. `radius` adds the summation's rounding error."""

    __slots__ = ("bounds", "magnitude", "propagated_error", "term_count", "value")

    def __init__(
        self,
        bounds: BoundedArithmetic,
        value: float,
        propagated_error: float,
        magnitude: float,
        term_count: int,
    ):
        self.bounds, self.value, self.term_count = bounds, value, term_count
        self.propagated_error = propagated_error  # the sum of the terms' radii
        self.magnitude = magnitude  # Σ max |term|; 0 for an exact zero

    @property
    def rounding_error(self) -> float:
        """The maximum summation error in any order, plus one extra rounding."""
        if self.term_count == 1:
            return 0.0
        return self.bounds.compute_gamma(self.term_count) * self.magnitude

    @property
    def radius(self) -> float:
        if not self.magnitude < self.bounds.overflow_limit:  # also true for NaN, from 0·∞
            return math.inf
        if self.term_count == 1:
            return self.propagated_error
        return self.propagated_error + self.bounds.compute_gamma(self.term_count) * self.magnitude

    def widen_by(self, margin: float) -> BoundedValue:
        radius = self.radius + margin
        return BoundedValue(self.bounds, self.value, radius, abs(self.value) + radius, 1)

    def __add__(self, other: Number) -> BoundedValue:
        b = other if type(other) is BoundedValue else self.bounds.make_bounded(other, 0.0)
        if not (self.magnitude and b.magnitude):
            return self if self.magnitude else b
        return BoundedValue(
            self.bounds,
            self.value + b.value,
            self.propagated_error + b.propagated_error,
            self.magnitude + b.magnitude,
            self.term_count + b.term_count,
        )

    def __mul__(self, other: Number) -> BoundedValue:
        """Return the product, deferring the longer sum's rounding: a program may distribute."""
        a, b, bounds = self, other, self.bounds
        if type(b) is not BoundedValue:
            if b == 1:
                return a
            b = bounds.make_bounded(b, 0.0)
        if a.term_count < b.term_count:
            a, b = b, a
        radius = b.propagated_error if b.term_count == 1 else b.radius
        max_factor = abs(b.value) + radius
        magnitude = a.magnitude * max_factor
        if not magnitude:
            return bounds.zero
        limit = bounds.overflow_limit
        if not (magnitude < limit and a.magnitude < limit and max_factor < limit):
            return bounds.make_bounded(a.value * b.value, math.inf)
        underflow_error = bounds.underflow_error * (a.term_count + a.magnitude) * (1 + max_factor)
        propagated_error = (
            abs(a.value) * radius
            + max_factor * a.propagated_error
            + bounds.u * magnitude
            + underflow_error
        )
        return BoundedValue(bounds, a.value * b.value, propagated_error, magnitude, a.term_count)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> BoundedValue:
        return BoundedValue(
            self.bounds, -self.value, self.propagated_error, self.magnitude, self.term_count
        )

    def __sub__(self, other: Number) -> BoundedValue:
        return self.__add__(-other)

    def __rsub__(self, other: Number) -> BoundedValue:
        difference: BoundedValue = self.bounds.subtract_from(other, self)
        return difference

    def __truediv__(self, divisor: Number) -> BoundedValue:
        return self if divisor == 1 else self * self.bounds.invert(divisor)

    def __rtruediv__(self, dividend: Number) -> BoundedValue:
        return self.bounds.invert(self).__mul__(dividend)

    def __gt__(self, other: float) -> bool:
        return self.value > other

    def __bool__(self) -> bool:
        """Return False only if the value and the radius are both 0."""
        return bool(self.value or self.radius)

    def __repr__(self) -> str:
        return f"{self.value} ± {self.radius:.2g}"
