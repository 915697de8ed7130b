"""Rewrites a formula for a notation whose δ has the opposite sign."""

from neurosim.tracing.expressions import Expression

# By operator, the index of an operand in which the operation is an odd function.
ODD_OPERAND_INDEX = {"*": 1, "/": 0, "sgn": 0, "clip": 0}


def negate_deltas(formula: Expression, assigns_delta: bool) -> Expression:
    """Return `formula` with −δ for each δ, and negated as a whole if `assigns_delta`."""
    is_negated, expression = _factor_out_sign(formula)
    return _negate_expression(expression) if is_negated != assigns_delta else expression


def _factor_out_sign(expression: Expression) -> tuple[bool, Expression]:
    """Return (is negated, remainder) for `expression` with −δ substituted for each δ."""
    if expression.kind == "delta":
        return True, Expression(0 - expression.value, name=expression.name)
    if expression.name or not expression.operands:
        return False, expression
    pairs = [_factor_out_sign(operand) for operand in expression.operands]
    signs, operands = zip(*pairs, strict=True)
    match operator := expression.operator:
        case "neg":
            return not signs[0], operands[0]
        case "*" if expression.operands[0] is expression.operands[1]:  # preserves the square
            return False, Expression(None, operator, operands[:1] * 2)
        case "*" | "/":
            return signs[0] != signs[1], Expression(None, operator, operands)
        case "+" | "-":
            is_addition = (signs[0] == signs[1]) == (operator == "+")
            return signs[0], Expression(None, "+" if is_addition else "-", operands)
        case "sum" if all(signs):
            return True, Expression(None, "sum", operands)
    signed_operands = [_negate_expression(each) if sign else each for sign, each in pairs]
    return False, Expression(None, operator, signed_operands)


def _negate_expression(expression: Expression) -> Expression:
    negation = _swap_difference(expression)
    return Expression(None, "neg", (expression,)) if negation is None else negation


def _swap_difference(expression: Expression) -> Expression | None:
    """Return `expression` negated by swapping a difference (y − o to o − y), or None."""
    operator, operands = expression.operator, list(expression.operands)
    if expression.name or not operands:
        return None
    if operator == "-":
        return Expression(None, "-", operands[::-1])
    index = 0 if operator == "*" and operands[1].name else ODD_OPERAND_INDEX.get(operator)
    if index is None or (negation := _swap_difference(operands[index])) is None:
        return None
    operands[index] = negation
    return Expression(None, operator, operands)
