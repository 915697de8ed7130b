"""The precision assumed for a number on a sheet, and the rounding that may have produced it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import median_low
from typing import Self

from neurosim.teaching.marking.intervals import (
    PerOperationRounding,
    PerQuantityRounding,
    RoundingMode,
    RoundingPrecision,
)
from neurosim.teaching.marking.parsing.number_literal import MIN_DIGITS, NumberLiteral

DEFAULT_DECIMALS = 4  # sufficient without `required_decimals`; the minimum of an exercise
MIN_MARGIN_DECIMALS = 3  # with fewer decimals, a margin of one unit would accept arbitrary values
REQUIRED_MARGIN_UNITS = 2  # an equivalent formula may round once more, then multiply by 2
MIN_EXTRA_DIGITS = 3  # beyond a per-quantity precision; with fewer, false matches are likely
MIN_OPTIMIZER_DIGITS = 3  # with fewer, the interval of m / √v would accept arbitrary steps
ZERO_DECIMALS = 30  # the decimals assumed for 0, which has no significant digits
PER_QUANTITY_MODES = {  # by the number of digits or decimals
    count: [
        PerQuantityRounding(precision, truncate, includes_steps)
        for precision in (RoundingPrecision(count), RoundingPrecision(MIN_DIGITS, count))
        for truncate, includes_steps in product((False, True), repeat=2)
    ]
    for count in (4, 3)
}


@dataclass(frozen=True)
class PrecisionPolicy:
    required_decimals: int | None  # None: the precision is inferred per line
    median_decimals: int  # of the sheet's inexact lines
    median_digits: int

    @classmethod
    def from_numbers(cls, numbers: Sequence[NumberLiteral], required_decimals: int | None) -> Self:
        decimals = median_low([each.decimals for each in numbers] or [DEFAULT_DECIMALS])
        digits = median_low([each.digits for each in numbers] or [DEFAULT_DECIMALS])
        return cls(required_decimals, max(MIN_DIGITS, decimals), max(MIN_DIGITS, digits))

    def list_interpretations(self, number: NumberLiteral) -> list[NumberLiteral]:
        """Return `number` with each plausible count of trailing zeros, the most precise first."""
        if self.required_decimals is not None:
            return [number.pad_to_decimals(self.required_decimals)]
        if not number.value and self.median_decimals >= ZERO_DECIMALS:
            return [number.pad_to_decimals(self.median_decimals)]
        literal = number
        if number.decimals < MIN_MARGIN_DECIMALS:  # pad 0.4 to 0.40, and 0 to 0.00
            literal = (
                number.pad_to_digits(MIN_DIGITS)
                if number.value
                else number.pad_to_decimals(MIN_DIGITS)
            )
        return list(dict.fromkeys([literal.pad_to_decimals(self.median_decimals), literal]))

    def is_sufficient(self, number: NumberLiteral) -> bool:
        """Whether `number` has enough decimals to earn credit, regardless of its magnitude."""
        return self.required_decimals is not None or number.decimals >= DEFAULT_DECIMALS

    def scale_to(self, number: NumberLiteral) -> Self:
        """Return the policy for `number` if the decimals count from its first significant digit."""
        leading_zeros = max(0, number.decimals - number.digits) if number.value else ZERO_DECIMALS
        return replace(
            self,
            required_decimals=self.required_decimals and self.required_decimals + leading_zeros,
            median_decimals=self.median_digits + leading_zeros,
        )

    def list_rounding_modes(self, number: NumberLiteral, keeps_digits: bool) -> list[RoundingMode]:
        """Return the rounding modes of intermediate results that are permitted for `number`.

        With `keeps_digits`, the required decimals are also a minimum number of significant digits.
        """
        if required_decimals := self.required_decimals:
            digits = max(required_decimals, MIN_OPTIMIZER_DIGITS) if keeps_digits else None
            return [PerOperationRounding(RoundingPrecision(digits, required_decimals))]
        if keeps_digits:
            digits = max(MIN_OPTIMIZER_DIGITS, min(number.digits, self.median_digits))
            return [PerOperationRounding(RoundingPrecision(digits))]
        decimals = max(MIN_DIGITS, min(number.decimals, self.median_decimals))
        is_coarser = number.decimals < self.median_decimals
        digits = max(number.digits, MIN_DIGITS if is_coarser else self.median_digits)
        precisions = RoundingPrecision(decimals=decimals), RoundingPrecision(digits=digits)
        modes: list[RoundingMode] = [*map(PerOperationRounding, precisions)]
        for count, roundings in PER_QUANTITY_MODES.items():
            if count >= DEFAULT_DECIMALS or number.decimals >= count + MIN_EXTRA_DIGITS:
                modes += roundings
        return modes

    def get_margin(self, number: NumberLiteral) -> float:
        """Return the tolerance of `number` for equivalent formulas that round differently."""
        if self.required_decimals is not None:
            return REQUIRED_MARGIN_UNITS * 10.0**-self.required_decimals
        return number.unit if number.decimals >= MIN_MARGIN_DECIMALS else 0.0
