"""Decimal literals with more digits than a float has, which exact arithmetic preserves."""

import math
from decimal import Decimal
from typing import Any

from neurosim.errors import InputError

MAX_DIGITS = 1000


class LongDecimal(float):
    """The float nearest to the literal `text`. `str` returns `text`."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


def parse_decimal(text: str) -> float:
    """Return a float, or a `LongDecimal` if a float would lose digits of `text`."""
    value = float(text)
    if repr(value) == text or not math.isfinite(value):
        return value
    if len(text) > MAX_DIGITS or abs(float(text.lower().partition("e")[2] or 0)) > MAX_DIGITS:
        raise InputError(f"the number {text:.20}… exceeds {MAX_DIGITS:,} digits; round it")
    return value if Decimal(text) == Decimal(repr(value)) else LongDecimal(text)


def restore_long_decimals(result: Any, source: Any) -> Any:
    """Return `result` with each rounded float restored from `source`."""
    if result is source:
        return result
    if isinstance(result, float) and isinstance(source, LongDecimal):
        return source
    if isinstance(result, float) and isinstance(source, int) and abs(source) > 2**53:
        return parse_decimal(str(source))
    if isinstance(result, list) and isinstance(source, list):
        return list(map(restore_long_decimals, result, source, strict=True))
    if isinstance(result, dict) and isinstance(source, dict):
        return {key: restore_long_decimals(result[key], source.get(key)) for key in result}
    return result
