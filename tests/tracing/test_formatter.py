import pytest

from neurosim.core.quantities import Quantity
from neurosim.tracing.expressions import Expression
from neurosim.tracing.formatter import FormulaFormatter

A, B, C = (
    Expression(value, name=Quantity(name)) for name, value in [("a", 2), ("b", -3), ("c", 4)]
)


@pytest.mark.parametrize(
    ("expression", "symbolic", "numeric"),
    [
        (-A * C, "−a·c", "−2·4"),
        (-B * C / A, "−b·c / a", "−(-3)·4 / 2"),
        (B * C, "b·c", "(-3)·4"),
        (A * -C, "a·(−c)", "2·(−4)"),
        (B - -A * C, "b − (−a·c)", "-3 − (−2·4)"),
        ((-A) ** 2, "(−a)²", "(−2)²"),
        (1 / A**2, "1 / a²", "1 / 2²"),
        (1 / (B * B), "1 / b²", "1 / (-3)²"),
        (1 / (A * C), "1 / (a·c)", "1 / (2·4)"),
        ((A**2) ** 3, "(a²)³", "(2²)³"),
    ],
)
def test_parentheses_follow_operator_precedence(expression, symbolic, numeric):
    sides = FormulaFormatter().format_sides(Quantity("result"), expression)
    assert sides[1:3] == [symbolic, numeric]
