"""A number on a sheet: its value and its precision."""

import math
import re
from decimal import Context, Decimal
from typing import NamedTuple

from neurosim.errors import InputError

MIN_DIGITS = 2  # the minimum number of significant digits for credit
RELATIVE_TOLERANCE = 1e-12  # well above float64 rounding error
MAX_NUMBER_LENGTH = 200  # more characters than NUMBER can match
TO_ASCII = str.maketrans("−–‐‑,⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "----.-0123456789")
DECIMAL = r"[-+]?(?:[0-9]{1,30}\.?[0-9]{0,40}|\.[0-9]{1,40})"
NUMBER = re.compile(  # groups: mantissa, denominator, exponent
    rf"({DECIMAL})(?:/({DECIMAL})|(?:e|[x×*·]10(?:\^|\*\*|(?=-)))[({{]?([-+]?[0-9]{{1,2}})[)}}]?)?"
)


class NumberLiteral(NamedTuple):
    value: float
    decimals: int
    digits: int  # significant digits

    @property
    def unit(self) -> float:
        return float(10.0**-self.decimals)

    @property
    def is_single_digit(self) -> bool:
        """Whether `digits` and `decimals` are both below MIN_DIGITS, as in 0.6 or 0."""
        return max(self.digits, self.decimals) < MIN_DIGITS

    def pad_to_digits(self, digits: int) -> NumberLiteral:
        """Append trailing zeros until there are at least `digits` significant digits."""
        zero_count = max(0, digits - self.digits)
        return NumberLiteral(self.value, self.decimals + zero_count, self.digits + zero_count)

    def pad_to_decimals(self, decimals: int) -> NumberLiteral:
        return self.pad_to_digits(self.digits + decimals - self.decimals)

    def compute_preimage(self, truncate: bool = True) -> tuple[float, float]:
        """Return the range that rounds to this number or, with `truncate`, is truncated to it."""
        half_unit, tolerance = self.unit / 2, RELATIVE_TOLERANCE * abs(self.value)
        margin = self.unit * (1 - 1e-6) - 2 * tolerance if truncate else half_unit
        low_margin, high_margin = (
            max(half_unit, margin) if side * self.value >= 0 else half_unit for side in (-1, 1)
        )
        return self.value - low_margin - tolerance, self.value + high_margin + tolerance

    def is_rounding_of(self, low: float, high: float | None = None, truncate: bool = True) -> bool:
        """Whether the preimage contains `low`, or intersects the range from `low` to `high`."""
        minimum, maximum = self.compute_preimage(truncate)
        return low <= maximum and minimum <= (low if high is None else high)

    def is_equal_to(self, value: float) -> bool:
        return math.isclose(self.value, value, rel_tol=RELATIVE_TOLERANCE, abs_tol=1e-15)


def parse_number_literal(text: str) -> NumberLiteral:
    """Parse `text` in a format such as 0.38, .38, 0,38, −3.8e-1, 3.8×10^-1 and 19/50."""
    stripped_text = text.strip().strip("()*$`").rstrip(".,;…✓").strip()
    normalized_text = stripped_text[:MAX_NUMBER_LENGTH].lower().translate(TO_ASCII)
    match = NUMBER.fullmatch(re.sub(r"\s*([-+/x×*·^])\s*", r"\1", normalized_text))
    if not match or (match[2] and not Decimal(match[2])):
        raise InputError(f"{text.strip()!r} is not a number; end the line with `= result`")
    number = Decimal(f"{match[1]}e{match[3] or 0}")
    if match[2]:
        number = Context(prec=12).divide(number, Decimal(match[2]))
    _, digits, exponent = number.as_tuple()
    return NumberLiteral(float(number), -int(exponent), len(digits) if number else 0)
