"""Parses the arguments that do not depend on the scenario: counts, numbers and paths."""

import math
import os
import re
from fractions import Fraction
from pathlib import Path

from neurosim.errors import InputError
from neurosim.render.plots.files import IMAGE_EXTENSIONS

SUBJECT_AND_PATH = re.compile(r"""(.*?\S\s)??\s*("[^"]+"|'[^']+'|\S+\.\w+)""")


def parse_count(text: str, minimum: int = 1) -> int:
    """Return the integer in `text`, such as 1000000, 1,000,000 or 1e6; 1 if `text` is empty."""
    if re.fullmatch(r"\d{1,3}([,_]\d{3}){1,6}|\d{1,20}(e\d{1,2})?|", text):
        digits, _, exponent = re.sub("[,_]", "", text or "1").partition("e")
        if (count := int(digits) * 10 ** int(exponent or 0)) >= minimum:
            return int(count)
    raise InputError(f"expected an integer count of at least {minimum}, got {text!r}")


def parse_finite_number(text: str) -> Fraction | float | None:
    try:
        value = Fraction(text.strip()) if "/" in text else float(text)
        return value if math.isfinite(value) else None
    except ValueError, ArithmeticError:
        return None


def split_force_flag(text: str) -> tuple[str, bool]:
    """Return `text` without any unquoted `--force`, and whether that flag was present."""
    remainder = re.sub(r"""("[^"]*"|'[^']*')|(?:^|\s)--force(?!\S)""", r"\1", text)
    return remainder.strip(), remainder != text


def parse_path(text: str) -> Path:
    if not text.isprintable():
        raise InputError(f"expected a path of printable characters, got {text!r}")
    # Path.expanduser would raise for a name such as ~draft.toml.
    return Path(os.path.expanduser(text.strip("\"'")))  # noqa: PTH111


def parse_plot(text: str) -> tuple[str, Path | None]:
    """Return the plot subject in `text`, and the output path or None."""
    match = SUBJECT_AND_PATH.fullmatch(text)
    if match and (match[1] or parse_path(match[2]).suffix.lower() in IMAGE_EXTENSIONS):
        return (match[1] or "error").strip(), parse_path(match[2])
    return text or "error", None
