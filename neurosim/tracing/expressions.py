"""An arithmetic of expression trees, which records the formulas that the equations evaluate."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partialmethod
from operator import add, mul, pow, sub, truediv
from typing import Any

from neurosim.core.activations import Activation
from neurosim.core.arithmetic import Arithmetic, Number
from neurosim.core.quantities import Quantity

OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": add,
    "-": sub,
    "*": mul,
    "/": truediv,
    "^": pow,
}


@dataclass(slots=True, eq=False)
class Expression:
    """A `value` computed as `operator` applied to `operands`; a leaf if `operands` is empty."""

    value: Number
    operator: str = ""  # a key of OPERATIONS, "neg", "sum", or the name of a function
    operands: Sequence[Expression] = field(default=(), repr=False)
    name: Quantity | None = None  # other formulas show the name instead of the operands

    @property
    def kind(self) -> str | None:
        return self.name.kind if self.name else None

    def find_named_operands(self) -> Iterator[Expression]:
        """Yield the outermost named expressions among the descendants."""
        for operand in self.operands:
            yield from [operand] if operand.name else operand.find_named_operands()

    def _apply_operator(self, operator: str, other: Number, reflected: bool = False) -> Expression:
        a, b = (to_expression(other), self) if reflected else (self, to_expression(other))
        return Expression(OPERATIONS[operator](a.value, b.value), operator, (a, b))

    def __add__(self, other: Number) -> Expression:
        """Return `self + other`, flattening nested sums to keep the tree depth constant."""
        total = self._apply_operator("+", other)
        if not self.name and self.operator in ("+", "sum") and self.operands[1:]:
            total.operator, total.operands = "sum", (*self.operands, total.operands[1])
        return total

    __sub__ = partialmethod(_apply_operator, "-")
    __mul__ = partialmethod(_apply_operator, "*")
    __truediv__ = partialmethod(_apply_operator, "/")
    __pow__ = partialmethod(_apply_operator, "^")
    __radd__ = partialmethod(_apply_operator, "+", reflected=True)
    __rsub__ = partialmethod(_apply_operator, "-", reflected=True)
    __rmul__ = partialmethod(_apply_operator, "*", reflected=True)
    __rtruediv__ = partialmethod(_apply_operator, "/", reflected=True)

    def __neg__(self) -> Expression:
        return Expression(-self.value, "neg", (self,))

    def __abs__(self) -> Expression:
        return Expression(abs(self.value), "abs", (self,))

    def __bool__(self) -> bool:
        return bool(self.value)


def to_expression(number: Number) -> Expression:
    return number if isinstance(number, Expression) else Expression(number)


def get_value(number: Number) -> Number:
    return number.value if isinstance(number, Expression) else number


def substitute_nodes(
    expression: Expression, get_replacement: Callable[[Expression], Expression | None]
) -> Expression:
    """Return a copy of `expression` with `get_replacement` applied to the outermost matches."""
    if (replacement := get_replacement(expression)) is not None:
        return replacement
    if expression.name or not expression.operands:
        return expression
    copies = {id(x): substitute_nodes(x, get_replacement) for x in expression.operands}
    operands = [copies[id(x)] for x in expression.operands]  # x·x remains a square
    return Expression(expression.value, expression.operator, operands)


@lru_cache(maxsize=256)
def _uses_only_operators(function: Callable[[Any], Any]) -> bool:
    """Return whether `function` accepts an Expression, which has no ordering or `__float__`."""
    try:
        function(Expression(0.375))
    except TypeError, AttributeError, ArithmeticError:
        return False
    return True


def _build_call(name: str, function: Any, x: Expression, value: Number) -> Expression:
    """Return `value` with the formula of `function` if it uses only operators, else `name(x)`."""
    if not _uses_only_operators(function):
        return Expression(value, name, (x,))
    try:
        formula = function(x)
    except ArithmeticError:
        return Expression(value, name, (x,))
    return (
        Expression(value, "sum", (formula,))
        if isinstance(formula, Expression)
        else Expression(value)
    )


class ExpressionArithmetic(Arithmetic):
    """Builds expressions, and delegates the computation of every value to the arithmetic `base`."""

    name = "expressions"

    def __init__(self, base: Arithmetic) -> None:
        self.base = base

    def make_number(self, value: Any, kind: str = "", subject: Any = None) -> Expression:
        name = Quantity.from_subject(kind, subject) if kind else None
        return Expression(self.base.make_number(get_value(value)), name=name)

    def dot(self, pairs: Iterable[tuple[Number, Number]]) -> Expression:
        products = [to_expression(a) * b for a, b in pairs]
        factors = ((each.operands[0].value, each.operands[1].value) for each in products)
        return Expression(self.base.dot(factors), "sum", products)

    def select_by_sign(self, x: Number, negative: Number, zero: Number, positive: Number) -> Number:
        return self.base.select_by_sign(get_value(x), negative, zero, positive)

    def compute_power(self, base: Number, exponent: int, kind: str = "") -> Expression:
        operands = to_expression(base), Expression(exponent, name=Quantity(kind) if kind else None)
        return Expression(self.base.compute_power(get_value(base), exponent), "^", operands)

    def compute_maximum(self, xs: Sequence[Expression]) -> Expression:
        return Expression(super().compute_maximum(xs).value, "max", xs)

    def apply_activation(self, activation: Activation, x: Number) -> Expression:
        value = self.base.apply_activation(activation, get_value(x))
        return _build_call(activation.name, activation.phi, to_expression(x), value)

    def differentiate_activation(
        self, activation: Activation, x: Expression, o: Expression
    ) -> Expression:
        derivative_from_output = activation.derivative_from_output
        if derivative_from_output and _uses_only_operators(derivative_from_output):
            return to_expression(derivative_from_output(o))
        value = self.base.differentiate_activation(activation, get_value(x), get_value(o))
        return _build_call(f"{activation.name}′", activation.phi_prime, to_expression(x), value)

    def softmax(self, xs: Sequence[Expression]) -> list[Expression]:
        powers = [Expression(None, "exp", (x,)) for x in xs]  # `base` computes the values
        total = Expression(None, "sum", powers)
        values = self.base.softmax([x.value for x in xs])
        return [Expression(o, "/", (power, total)) for o, power in zip(values, powers, strict=True)]

    def log_logistic(self, x: Expression, o: Expression) -> Expression:
        return Expression(self.base.log_logistic(x.value, o.value), "ln", (o,))

    def log_softmax(self, xs: Sequence[Expression], os: Sequence[Expression]) -> list[Expression]:
        logs = self.base.log_softmax([x.value for x in xs], [o.value for o in os])
        return [Expression(log, "ln", (o,)) for log, o in zip(logs, os, strict=True)]
