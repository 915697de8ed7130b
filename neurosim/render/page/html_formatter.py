"""Formulas as HTML, in which each operand is a link to its source."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from typing import ClassVar

from neurosim.core.arithmetic import Number
from neurosim.core.quantities import Quantity
from neurosim.tracing.expressions import Expression
from neurosim.tracing.formatter import FormulaFormatter, FormulaFragment, format_number

LINK_TAG = re.compile(r"</?a\b[^>]*>")


def format_signed(value: Number, digits: int) -> str:
    """Return `value` with `digits` significant digits and a typographic minus sign."""
    text = format_number(value, digits)
    return f"−{text[1:]}" if text.startswith("-") else text


@dataclass(frozen=True, kw_only=True)
class HtmlFormatter(FormulaFormatter):
    get_source: Callable[[Quantity, Number], int]  # returns an operand's line index

    # &nbsp; prevents a line break after a sign.
    TOKENS: ClassVar = FormulaFormatter.TOKENS | {"+": " +&nbsp;", "-": " −&nbsp;"}

    def format_quantity(self, quantity: Quantity) -> str:
        return escape(super().format_quantity(quantity))

    def format_scalar(self, value: Number) -> str:
        return format_signed(value, self.digits)

    def format_array(self, rows: Sequence[Sequence[str]]) -> str:
        cells = "".join(f"<span>{cell}</span>" for row in rows for cell in row)
        return f'<span class="matrix" style="--columns:{len(rows[0])}">{cells}</span>'

    def format_call(self, function: str, argument: str) -> str:
        return super().format_call(escape(function), argument)

    def format_power(self, base: str, exponent: str) -> str:
        return f"{base}<sup>{exponent}</sup>"

    def format_sides(self, quantity: Quantity, formula: Expression) -> list[str]:
        symbol, *sides = super().format_sides(quantity, formula)
        groups = groupby(sides, lambda side: LINK_TAG.sub("", side))
        return [symbol, *(next(group) for _, group in groups)]

    def format_leaf(self, leaf: Expression, is_symbolic: bool) -> FormulaFragment:
        html, precedence = super().format_leaf(leaf, is_symbolic)
        if leaf.name:
            html = f'<a data-source="{self.get_source(leaf.name, leaf.value)}">{html}</a>'
        return FormulaFragment(html, precedence)
