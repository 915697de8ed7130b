"""Formats an expression twice: with symbols, and with their values substituted."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar, NamedTuple

from neurosim.core.arithmetic import Number, to_float
from neurosim.core.quantities import Quantity
from neurosim.tracing.arrays import ArrayQuantity, ArrayValue
from neurosim.tracing.expressions import Expression
from neurosim.tracing.notation import GRAPH, Notation
from neurosim.tracing.signs import negate_deltas

DEFAULT_DIGITS = 6
MAX_SUM_TERMS = 8  # longer sums and lists of arguments are abbreviated
SUM, NEGATIVE_NUMBER, NEGATION, PRODUCT, POWER, ATOM = range(6)  # in ascending precedence


class FormulaFragment(NamedTuple):
    text: str
    precedence: int = ATOM

    def format_operand(self, min_precedence: int) -> str:
        """Return the text, in parentheses if its precedence is below `min_precedence`."""
        return self.text if self.precedence >= min_precedence else f"({self.text})"


def format_number(value: Number, digits: int = DEFAULT_DIGITS) -> str:
    """Return `value` to `digits` significant digits; from 17 on, the shortest exact `repr`."""
    number = to_float(value) + 0.0  # no negative zero
    return repr(number if digits >= 17 else float(f"{number:.{digits}g}")).removesuffix(".0")


def format_shape(sizes: Sequence[int]) -> str:
    return "×".join(map(str, sizes))


@dataclass(frozen=True)
class FormulaFormatter:
    """Formats plain text. A subclass for another format overrides TOKENS and public methods."""

    notation: Notation = GRAPH
    digits: int = DEFAULT_DIGITS
    shows_all_terms: bool = False  # never abbreviate a sum or elide an array

    TOKENS: ClassVar = {"+": " + ", "-": " − ", "*": "·", "/": " / ", "neg": "−", "square": "²"}
    ARRAY_TOKENS: ClassVar = {"@": "·", "⊙": " ⊙ ", "rows": "⋮", "columns": "…", "both": "⋱"}

    def format_quantity(self, quantity: Quantity) -> str:
        return self.notation.format_quantity(quantity)

    def format_value(self, value: Number) -> str:
        if isinstance(value, ArrayValue):
            return self.format_array(self._list_cells(value))
        return self.format_scalar(value)

    def format_scalar(self, value: Number) -> str:
        return format_number(value, self.digits)

    def format_array(self, rows: Sequence[Sequence[str]]) -> str:
        """Return `rows` on one line, which `render.matrix_text` converts to a multiline layout."""
        return f"⟦{'; '.join(map(' '.join, rows))}⟧"

    def format_call(self, function: str, argument: str) -> str:
        return f"{function}({argument})"

    def format_power(self, base: str, exponent: str) -> str:
        return base + {"2": "²", "3": "³"}.get(exponent, f"^{exponent}")

    def format_ellipsis(self, term_count: int) -> str:
        return f"…{term_count:,} more…"

    def format_equality(self, quantity: Quantity, value: Number) -> str:
        return f"{self.format_quantity(quantity)} = {self.format_value(value)}"

    def format_sides(self, quantity: Quantity, formula: Expression) -> list[str]:
        """Return the symbol, formula, substituted formula and result, without repetitions."""
        value = self.notation.convert_value(quantity, formula.value)
        if self.notation.delta_sign < 0 and not isinstance(quantity, ArrayQuantity):
            formula = negate_deltas(formula, quantity.kind == "delta")
        sides = [
            self._format_expression(formula, is_symbolic).text for is_symbolic in (True, False)
        ]
        sides.append(self.format_value(value))
        return [self.format_quantity(quantity), *(side for side, _ in groupby(sides))]

    def format_leaf(self, leaf: Expression, is_symbolic: bool) -> FormulaFragment:
        """Return the name of `leaf` if `is_symbolic` and it is named, and otherwise its value."""
        if is_symbolic and leaf.name:
            return FormulaFragment(self.format_quantity(leaf.name))
        text = self.format_value(leaf.value)
        return FormulaFragment(text, NEGATIVE_NUMBER if text.startswith(("-", "−")) else ATOM)

    def _list_cells(self, value: ArrayValue) -> list[list[str]]:
        tokens, rows = self.ARRAY_TOKENS, []
        for row in value.rows:
            if all(x is None for x in row):
                rows.append([tokens["both" if x is None else "rows"] for x in value.rows[0]])
            else:
                rows.append(
                    [tokens["columns"] if x is None else self.format_scalar(x) for x in row]
                )
        return rows

    def _format_expression(self, expression: Expression, is_symbolic: bool) -> FormulaFragment:
        operator, operands = expression.operator, expression.operands
        if expression.name or not operator:
            return self.format_leaf(expression, is_symbolic)
        if operator == "ellipsis":
            return FormulaFragment(self.format_ellipsis(expression.value))
        if operator in ("+", "sum"):
            return self._format_sum(operands, is_symbolic)
        terms = self._abbreviate_terms(operands)
        fragments = [self._format_expression(term, is_symbolic) for term in terms]
        return self._format_operation(expression, fragments)

    def _format_operation(
        self, expression: Expression, fragments: Sequence[FormulaFragment]
    ) -> FormulaFragment:
        """Return `expression` formatted from `fragments`, its formatted operands."""
        operator, operands = expression.operator, expression.operands
        token = self.TOKENS.get(operator) or self.ARRAY_TOKENS.get(operator, "")
        left, right = fragments[0], fragments[-1]
        match operator:
            case "⊙":  # ⊙ has no standard precedence, so it is always parenthesized
                left_text = left.text if operands[0].operator == "⊙" else left.format_operand(POWER)
                return FormulaFragment(
                    left_text + token + right.format_operand(POWER), NEGATIVE_NUMBER
                )
            case "^":
                text = self.format_power(left.format_operand(ATOM), right.text)
                return FormulaFragment(text, POWER)
            case "-":
                return FormulaFragment(left.text + token + right.format_operand(PRODUCT), SUM)
            case "*" if any(map(_is_literal_one, operands)):  # such as the bias node's output
                return right if _is_literal_one(operands[0]) else left
            case "/" if _is_literal_one(operands[1]):  # the mean over one output
                return left
            case "*" if operands[0] is operands[1]:
                return FormulaFragment(left.format_operand(ATOM) + self.TOKENS["square"], POWER)
            case "*" | "/" | "@":  # (−a)·b equals −(a·b), so −a·b has a negation's precedence
                right_text = right.format_operand(POWER if operator == "/" else PRODUCT)
                precedence = NEGATION if left.precedence == NEGATION else PRODUCT
                return FormulaFragment(
                    left.format_operand(NEGATION) + token + right_text, precedence
                )
            case "neg":
                return FormulaFragment(token + left.format_operand(PRODUCT), NEGATION)
        arguments = ", ".join(fragment.text for fragment in fragments)
        return FormulaFragment(self.format_call(operator, arguments))

    def _format_sum(self, terms: Sequence[Expression], is_symbolic: bool) -> FormulaFragment:
        first_term, *other_terms = self._abbreviate_terms(terms) or [Expression(0)]
        fragment = self._format_expression(first_term, is_symbolic)
        texts = [fragment.text]
        for term in other_terms:
            is_negated = term.operator == "neg" and not term.name
            summand = self._format_expression(term.operands[0] if is_negated else term, is_symbolic)
            texts += [self.TOKENS["-" if is_negated else "+"], summand.format_operand(PRODUCT)]
        return FormulaFragment("".join(texts), SUM) if other_terms else fragment

    def _abbreviate_terms(self, terms: Sequence[Expression]) -> Sequence[Expression]:
        if len(terms) <= MAX_SUM_TERMS or self.shows_all_terms:
            return terms
        return [*terms[:3], Expression(len(terms) - 5, "ellipsis"), *terms[-2:]]


def _is_literal_one(expression: Expression) -> bool:
    return not expression.name and not expression.operator and expression.value == 1
