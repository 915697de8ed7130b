"""The expected value or bound of one quantity, at the precision of its publication."""

import math
import operator
import re
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from neurosim.config import ConfigModel, EscapedText
from neurosim.core.arithmetic import EXACT, Number, to_float

COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
CONDITION = re.compile(r"([<>]=?)? *([-+]?(?:\d{1,99}\.?\d{0,99}|\.\d{1,99})(?:[eE][-+]?\d{1,3})?)")
ASCII_SIGNS = str.maketrans({"−": "-", "–": "-", "≥": ">=", "≤": "<="})


def _normalize_condition(text: str) -> str:
    condition = text.translate(ASCII_SIGNS).strip()
    if not CONDITION.fullmatch(condition):
        raise ValueError(f'{text!r} is not a number or a bound; write "0.3775" or ">= 0.95"')
    return condition


ConditionText = Annotated[
    str,
    AfterValidator(_normalize_condition),
    Field(description='the number in quotes, as in "0.50", which preserves its precision'),
]


class ExpectedValue(ConfigModel):
    printed: ConditionText
    scale: float = 1.0  # `printed` is the value multiplied by `scale`
    within: float | None = Field(default=None, ge=0)
    corrected: ConditionText | None = None
    why: EscapedText = ""

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        if self.corrected and not self.why:
            raise ValueError("`corrected` requires `why`, which describes the error in `printed`")
        if self.within is not None and (self.corrected or self.printed).startswith(("<", ">")):
            raise ValueError("`within` has no effect on a bound; remove it, or change the bound")
        if not self.scale:
            raise ValueError("`scale` must not be 0, which would make all values equal")
        return self

    def is_satisfied_by(self, value: Number) -> bool:
        """Return whether `value` meets the bound or tolerance (default: ½ of the last digit)."""
        if not math.isfinite(to_float(value)):
            return False
        match = CONDITION.fullmatch(self.corrected or self.printed)
        assert match
        comparison, text = match.groups()
        actual, expected = EXACT.make_number(value) * EXACT.make_number(self.scale), Fraction(text)
        if comparison:
            return bool(COMPARISONS[comparison](actual, expected))
        half_unit = Fraction(10) ** int(Decimal(text).as_tuple().exponent) / 2
        tolerance = half_unit if self.within is None else EXACT.make_number(self.within)
        # `printed` may have more digits than a float.
        ulp = Fraction(math.ulp(value)) if isinstance(value, float) else 0
        return abs(actual - expected) <= ulp + tolerance
