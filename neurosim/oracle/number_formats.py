"""The number formats that a program may compute in."""

import math
import re
from typing import NamedTuple

from neurosim.errors import suggest_alternative

FLOAT64_ROUNDOFF = 2.0**-53  # the reference values are computed in float64


class NumberFormat(NamedTuple):
    name: str
    roundoff: float  # the maximum relative error of one rounding; 0 in fixed point
    tiny: float  # the maximum absolute error of an underflow, or of a fixed-point truncation
    max_value: float
    library_roundings: int  # K: the error of exp, tanh and the formula around them, in roundings
    detectable_error: float = 0.1  # the relative error of a step that a pass must exclude

    @property
    def is_fixed_point(self) -> bool:
        return self.roundoff == 0


FLOAT_FORMATS = {
    "float64": NumberFormat("float64", 2.0**-53, 2.0**-1022, 1.7976931348623157e308, 10),
    "float32": NumberFormat("float32", 2.0**-24, 2.0**-126, 3.4028234663852886e38, 10),
    "float16": NumberFormat("float16", 2.0**-11, 2.0**-24, 65504.0, 4),
    "bfloat16": NumberFormat("bfloat16", 2.0**-8, 2.0**-126, 3.3895313892515355e38, 4, 0.35),
}
EXACT_FORMAT = NumberFormat("errorless", -FLOAT64_ROUNDOFF, 0.0, math.inf, 0)  # dyadic values


def get_format(name: str) -> NumberFormat:
    """Return a float format, or `qM.N`: M integer bits, with the sign, and N fraction bits."""
    if name in FLOAT_FORMATS:
        return FLOAT_FORMATS[name]
    if match := re.fullmatch("q([1-9][0-9]?)[.]([1-9][0-9]?)", name):
        return NumberFormat(name, 0.0, 2.0 ** -int(match[2]), 2.0 ** (int(match[1]) - 1), 4)
    suggestion = suggest_alternative(name, [*FLOAT_FORMATS, "q16.16"])
    raise ValueError(f"{name!r} is not a precision; {suggestion}")
