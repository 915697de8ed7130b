"""The `Activation` class."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from fractions import Fraction
from functools import Placeholder, cached_property, partial
from numbers import Rational
from typing import Any, Literal

from neurosim.errors import InputError

Function = Callable[..., Any]

RATIONALITY_TEST_ARGUMENTS = [Fraction(numerator, 7) for numerator in (-30, -10, -2, 2, 10, 30)]


@dataclass(frozen=True, repr=False)
class Activation:
    """A function φ and its derivative φ′, both of the argument β·net. Compared by value.

    Attributes:
        derivative: None for a threshold, which is not differentiable.
        derivative_from_output: φ′ in terms of o = φ(x). Takes precedence over `derivative`.
        low, high: The range of φ.
        parameter: If not None, the second argument of `function` and `derivative`.
        turning_points: Each x at which φ or φ′ changes between increasing and decreasing.
        turning_period: If not None, a period whose multiples are also turning points.
        rounding_error: How the error of a correct implementation scales: not at all, with |φ|, or
            with max(1, |φ|).
        is_rectifier: Whether φ is linear on each side of 0, so that φ′ depends only on a sign.
    """

    name: str
    function: Function
    derivative: Function | None = None
    derivative_from_output: Function | None = None
    low: float = -math.inf
    high: float = math.inf
    _: KW_ONLY
    parameter: float | None = None
    turning_points: tuple[float, ...] = ()
    turning_period: float | None = None
    rounding_error: Literal["none", "relative", "absolute"] = "absolute"
    fires_at_zero: bool = False
    is_softmax: bool = False
    is_rectifier: bool = False

    def __post_init__(self) -> None:
        derivatives = filter(None, (self.derivative, self.derivative_from_output))
        if not (isinstance(self.name, str) and all(map(callable, (self.function, *derivatives)))):
            raise InputError('activation: give a name, φ and φ′, as in Activation("sin", sin, cos)')

    @cached_property
    def phi(self) -> Function:
        """φ as a function of x alone."""
        return self._bind_parameter(self.function)

    @cached_property
    def phi_prime(self) -> Function:
        """φ′ as a function of x alone."""
        assert self.derivative
        return self._bind_parameter(self.derivative)

    @property
    def label(self) -> str:
        """The `name` or `name:parameter` that `get_activation` parses to this activation."""
        return self.name if self.parameter is None else f"{self.name}:{self.parameter!r}"

    @property
    def is_threshold(self) -> bool:
        return self.derivative is None

    @cached_property
    def with_exact_parameter(self) -> Activation:
        """A copy whose `parameter` is a Fraction, for exact arithmetic."""
        parameter: Any = self.parameter and Fraction(str(self.parameter))
        return replace(self, parameter=parameter)

    @cached_property
    def is_rational(self) -> bool:
        """Whether φ and φ′ map the fractions in `RATIONALITY_TEST_ARGUMENTS` to fractions."""
        exact_copy = self.with_exact_parameter
        functions = (
            [exact_copy.phi] if self.is_threshold else [exact_copy.phi, exact_copy.phi_prime]
        )
        try:
            return all(is_exact(f(x)) for f in functions for x in RATIONALITY_TEST_ARGUMENTS)
        except TypeError, ValueError, ArithmeticError:  # NumPy's functions reject fractions
            return False

    def find_extreme_arguments(self, low: float, high: float) -> list[float]:
        """Return the arguments at which φ or φ′ can be extreme on the interval [low, high]."""
        points = list(self.turning_points)
        if period := self.turning_period:  # sin and cos reach every extremum within four points
            first_index = math.ceil(low / period) if math.isfinite(low) else 0
            points += [(first_index + index) * period for index in range(4)]
        return [low, high, *(x for x in points if low < x < high)]

    def _bind_parameter(self, function: Function) -> Function:
        return (
            function if self.parameter is None else partial(function, Placeholder, self.parameter)
        )

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<Activation {self.label}>"


def is_exact(value: Any) -> bool:
    """Return whether `value` is a fraction or a short literal such as 0.01, not a rounded float."""
    return isinstance(value, Rational) or float(f"{value:.6g}") == value
