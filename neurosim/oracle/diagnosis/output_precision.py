"""The precision with which a program printed its numbers."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from neurosim.formatting import format_count

FULL_PRECISION_DIGITS = 15
# (decimals, relative representation error): of float32 up to 6 decimals, then of float64.
ROUNDING_TOLERANCES = [(n, 2.0**-22 if n <= 6 else 2.0**-51) for n in range(1, 12)]


class OutputPrecision(NamedTuple):
    """The maximum counts of decimals and of significant digits over the numbers in a reply.

    `%f` fixes `decimals` and `%g` fixes `digits`. The larger error bound covers both, and also a
    format that drops trailing zeros.
    """

    decimals: float = math.inf
    digits: float = math.inf
    is_truncated: bool = False  # as on a microcontroller whose printf has no %f

    @classmethod
    def from_printed(cls, numbers: Iterable[str | float]) -> OutputPrecision:
        counts = [
            _count_digits(number)
            for number in numbers
            if isinstance(number, str) and "n" not in number.lower()  # neither inf nor nan
        ]
        if not counts:
            return cls()
        # A zero does not determine the significant digits, nor 0e+00 the decimals.
        decimals, digits = zip(*([each for each in counts if each[1]] or counts), strict=True)
        return cls(max(decimals), max(1, *digits))

    @classmethod
    def from_rounded(cls, numbers: list[float]) -> OutputPrecision:
        """Infer the decimals of numbers rounded before printing, such as 0.8824309999999999."""
        for decimals, tolerance in ROUNDING_TOLERANCES:
            if all(abs(x - round(x, decimals)) <= tolerance * abs(x) for x in numbers):
                return cls(decimals)
        return cls()

    @property
    def is_coarse(self) -> bool:
        return min(self.decimals, self.digits) < FULL_PRECISION_DIGITS

    def get_error_bound(self, number: float) -> float:
        """Return the maximum printing error of `number`: half a unit in the last place."""
        if self.decimals == math.inf or not math.isfinite(number):
            return 0.0
        exponent = math.floor(math.log10(abs(number))) + 1 - self.digits if number else -math.inf
        unit: float = 10.0 ** (
            min(exponent, 300) if exponent > -self.decimals else min(-self.decimals, 300)
        )
        return unit if self.is_truncated and not number else unit / 2

    def estimate_truncation(self, number: float) -> float:
        """Return the midpoint of the range that truncation may have removed from `number`."""
        if not (self.is_truncated and number):
            return 0.0
        return math.copysign(self.get_error_bound(number), number)

    def __str__(self) -> str:
        if self.decimals > self.digits:
            return format_count(int(self.digits), "significant digit")
        text = format_count(max(0, int(self.decimals)), "decimal")
        return f"{text}, truncated" if self.is_truncated else text


def _count_digits(token: str) -> tuple[int, int]:
    """Return the number of decimals, and the number of significant digits, which is 0 for zero."""
    mantissa, _, exponent = token.lower().partition("e")
    integer, _, fraction = mantissa.partition(".")
    return len(fraction) - int(exponent or 0), len((integer + fraction).lstrip("+-0"))


def parse_printed_number(token: str | float) -> float:
    """Return `token` as a float. Accepts -nan(ind), which C prints on Windows."""
    return float(token.partition("(")[0] if isinstance(token, str) else token)
