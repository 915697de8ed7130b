"""Formats an expression tree as text."""

from collections import Counter
from collections.abc import Iterable, Iterator

from neurosim.oracle.inference.trees import (
    ADD,
    AXIS_NAMES,
    DIVIDE,
    MULTIPLY,
    NEGATE,
    NEURON,
    NEURON_QUANTITIES,
    POWER,
    SUBTRACT,
    Operator,
    Symbol,
    TreeNode,
)

LAYER_NAMES = {-2: "second previous", -1: "previous", 0: "same", 1: "next", 2: "second next"}
SYMBOL_DESCRIPTIONS = {
    "B": "B is the batch size",
    "K": "K is the number of outputs",
    "L": "L is the number of weight matrices",
    "n": "n is the size of v's layer",
    "n_in": "n_in is the size of the previous layer",
    "n_0": "n_0 is the number of inputs",
    "n_next": "n_next is the size of the next layer",
    "t": "t counts the updates from 1",
    "i": "i counts the samples of a batch from 1",
    "V": "V is the velocity",
    "g": "g is the gradient ∂E/∂W",
    "m": "m is the optimizer's running mean of the gradient",
    "v": "v as a number is the optimizer's running mean or sum of the squared gradient",
    **{f"#{index}": f"#{index} is the index of {index}, from 1" for index in "uvw"},
}
BIAS_NAMES = {"W": "b", "ΔW": "Δb", "new W": "new b"}
LEADING_CONSTANTS = ("σ", "α", "λ", "β", "B", "K", "L", "n", "n_0", "n_in", "n_next", "t")


def format_node(node: TreeNode, is_bias: bool = False) -> str:
    """Return the text of `node`. With `is_bias`, W is formatted as b."""
    head = node.head
    if isinstance(head, Symbol):
        return _format_indexed_symbol(head, is_bias)
    if isinstance(head, float):
        return format_sum([(head, f"{abs(head):.6g}")])
    assert isinstance(head, Operator)
    if head in (ADD, SUBTRACT, MULTIPLY, DIVIDE, NEGATE):
        return format_sum(_format_summands(node, 1, is_bias))
    if head is POWER:
        base, exponent = (_format_factor(x, is_bias, is_atomic=True) for x in node.operands)
        return f"{base}ᵗ" if exponent == "t" else f"{base}^{exponent}"
    return head.template.format(*(format_node(operand, is_bias) for operand in node.operands))


def format_sum(summands: Iterable[tuple[float, str]]) -> str:
    """Return the sum of `summands`, pairs of (sign, unsigned term). The empty sum is 0."""
    text = "".join(f" − {term}" if sign < 0 else f" + {term}" for sign, term in summands)
    return ("−" if text.startswith(" −") else "") + text[3:] or "0"


def format_quotient(numerators: list[str], denominators: list[str]) -> str:
    """Return the quotient of `numerators` and `denominators`, as in `2·σ/(B·K)`."""
    numerator, denominator = "·".join(numerators) or "1", "·".join(denominators)
    if len(denominators) > 1:
        return f"{numerator}/({denominator})"
    return f"{numerator}/{denominator}" if denominator else numerator


def list_descriptions(tree: TreeNode) -> Iterator[str]:
    """Yield the meaning of each operator and symbol of `tree` that is not standard notation."""
    for node in tree.iterate_subtrees():
        if isinstance(node.head, Operator) and node.head.description:
            yield node.head.description
        elif isinstance(node.head, Symbol) and node.head.name in SYMBOL_DESCRIPTIONS:
            yield SYMBOL_DESCRIPTIONS[node.head.name]


def _format_indexed_symbol(symbol: Symbol, is_bias: bool) -> str:
    name, offset, axis = symbol
    layer_suffix = "" if axis == NEURON - offset else f" in the {LAYER_NAMES[offset]} layer"
    if name in NEURON_QUANTITIES:
        return f"{name}({AXIS_NAMES[axis]}{layer_suffix})"
    if axis != NEURON:
        return f"{name.replace('observed', 'new')}(v,w{layer_suffix})"
    if name not in BIAS_NAMES:
        return name.replace("weight step", "ΔW(u,v)")
    return f"{BIAS_NAMES[name]}(v)" if is_bias else f"{name}(u,v)"


def _format_summands(node: TreeNode, sign: int, is_bias: bool) -> Iterator[tuple[float, str]]:
    """Yield the sign and the text of each summand of `node`, with constant factors first."""
    if node.head in (ADD, SUBTRACT):
        yield from _format_summands(node.operands[0], sign, is_bias)
        yield from _format_summands(node.operands[1], sign if node.head is ADD else -sign, is_bias)
        return
    powers: Counter[TreeNode] = Counter()
    product_sign = sign * _collect_factors(node, 1, powers)
    factors = sorted(powers, key=_rank_factor)
    numerators, denominators = (
        [
            _format_factor(factor, is_bias) + {1: "", 2: "²", 3: "³"}.get(power, f"^{power}")
            for factor in factors
            if (power := side * powers[factor]) > 0
        ]
        for side in (1, -1)
    )
    yield product_sign, format_quotient(numerators, denominators)


def _collect_factors(node: TreeNode, power: int, powers: Counter[TreeNode]) -> int:
    """Add the exponent of each factor of `node` to `powers`, and return the product's sign."""
    if node.head in (MULTIPLY, DIVIDE):
        left, right = node.operands
        sign = _collect_factors(left, power, powers)
        return sign * _collect_factors(right, power if node.head is MULTIPLY else -power, powers)
    if node.head is NEGATE:
        return -_collect_factors(node.operands[0], power, powers)
    if isinstance(node.head, float) and node.head < 0:
        return -_collect_factors(TreeNode(-node.head), power, powers)
    if node.head != 1:
        powers[node] += power
    return 1


def _rank_factor(node: TreeNode) -> int:
    """Return the sort key of the factor `node`: literals, then constants, then variables."""
    names = node.collect_names()
    if not names <= set(LEADING_CONSTANTS):
        return len(LEADING_CONSTANTS)
    return max(map(LEADING_CONSTANTS.index, names), default=-1)


def _format_factor(node: TreeNode, is_bias: bool, is_atomic: bool = False) -> str:
    compound_operators = (ADD, SUBTRACT, MULTIPLY, DIVIDE, NEGATE) if is_atomic else (ADD, SUBTRACT)
    text = format_node(node, is_bias)
    return f"({text})" if node.head in compound_operators else text
