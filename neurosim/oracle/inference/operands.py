"""The constants, quantities and activations that a mutation may insert into an equation."""

from collections.abc import Iterator
from functools import cache
from itertools import takewhile

from neurosim.core.activations import ACTIVATIONS
from neurosim.oracle.inference import operators as ops
from neurosim.oracle.inference.recording import LayerData
from neurosim.oracle.inference.trees import (
    FORWARD_EQUATIONS,
    NEURON,
    NEURON_EQUATIONS,
    NEURON_QUANTITIES,
    NEXT,
    SAMPLE,
    SOURCE,
    UPDATE,
    Operator,
    Symbol,
    TreeNode,
    make_symbol,
    to_node,
)

# A cost, followed by the mutants with that cost. In a mutant, X represents the original subtree.
type Mutants = tuple[float, *tuple[TreeNode, ...]]

X, UNKNOWN = make_symbol("X"), make_symbol("c")  # the search solves for UNKNOWN
NET, OUTPUT, DERIVATIVE, TARGET, BIAS = map(make_symbol, ("net", "o", "φ′", "y", "b"))
SIZES = ("n_next", "K", "n_in", "n", "n_0", "L")


@cache
def get_axes(node: TreeNode) -> frozenset[int]:
    """Return the axes along which the value of `node` may vary."""
    head = node.head
    if isinstance(head, Operator):
        axes = frozenset().union(*map(get_axes, node.operands))
        return axes.difference(head.axes) if head in ops.SUM else axes
    if not isinstance(head, Symbol):
        return frozenset()
    if head.name in NEURON_QUANTITIES:
        return frozenset({UPDATE, head.axis} | ({SAMPLE} if head.name != "b" else set()))
    if head.name.endswith("W") or head.name in ("G", "g", "m", "v", "V"):
        return frozenset({UPDATE, NEURON, NEXT if head.axis == NEXT else SOURCE})
    return frozenset()


def generate_constants(name: str, layer: LayerData) -> Iterator[tuple[float, TreeNode]]:
    """Yield (cost, constant) for `layer`. Constants typical of equation `name` cost less."""
    is_neuron_equation = name in NEURON_EQUATIONS
    yield 1.2 - 0.1 * is_neuron_equation, to_node(2)
    for symbol, value in {**layer.constants, "t": 2}.items():
        is_typical = (symbol in (*SIZES, "β")) == is_neuron_equation
        if value not in (0, 1):
            cost = 1.1 if is_typical else 1.3
            yield cost + SIZES.index(symbol) / 100 if symbol in SIZES else cost, make_symbol(symbol)
            if symbol not in (*SIZES, "B", "t", "σ", "β") and not is_neuron_equation:
                yield 1.2, 1 - make_symbol(symbol)


@cache
def list_operands(
    name: str, is_bias: bool, axes: frozenset[int], is_output: bool
) -> list[tuple[float, TreeNode]]:
    """Return the quantities that equation `name` could read where `axes` are bound."""
    operands = list(_generate_neuron_operands(name, is_output))
    if name in NEURON_EQUATIONS:
        operands += [(1, make_symbol("W", 1), make_symbol("observed W", 1))]
        operands += [(2, make_symbol("W", 0, NEXT), make_symbol("δ", 2, NEXT))]
    elif name == "G":
        operands += _generate_gradient_operands(is_bias, is_output)
    else:
        operands += _generate_update_operands(name, is_bias)
    if is_bias and name not in NEURON_EQUATIONS:
        axes |= {SOURCE}
    return [
        (cost, operand)
        for cost, *trees in operands
        for operand in trees
        if get_axes(operand) <= axes
        and not (is_bias and isinstance(operand.head, Symbol) and operand.head.axis == SOURCE)
    ]


def _generate_neuron_operands(name: str, is_output: bool) -> Iterator[Mutants]:
    """Yield the neuron quantities of the current and the adjacent layers, along each axis."""
    for offset in (0, -1) if is_output else (0, -1, 1):
        quantities = _list_available_quantities(name, offset, is_output)
        for axis in (NEURON, SOURCE, NEXT):
            cost = 1 if axis == NEURON - offset else 2
            yield cost, *(make_symbol(each, offset, axis) for each in quantities)
        if "y" in quantities:
            error = make_symbol("y", offset) - make_symbol("o", offset)
            yield 1.1, error
            if is_output:
                yield 2, ops.SUM[NEURON](error * error)


def _list_available_quantities(name: str, offset: int, is_output: bool) -> list[str]:
    """Return the quantities of the layer at `offset` that are computed before `name`."""
    if offset == 0:
        quantities = [*takewhile(lambda each: each != name, NEURON_EQUATIONS), "b"]
    elif offset == 1 and name in FORWARD_EQUATIONS:
        quantities = ["b"]
    else:
        quantities = ["net", "o", "φ′", "b"]
    if name not in FORWARD_EQUATIONS:
        if offset == 1 or (offset == -1 and name == "G"):
            quantities.append("δ")
        if offset == (0 if is_output else 1):
            quantities.append("y")
    return quantities


def _generate_gradient_operands(is_bias: bool, is_output: bool) -> Iterator[Mutants]:
    yield 2, make_symbol("o", -2, SOURCE)
    if not is_output:
        yield 1.5, ops.SUM[NEXT](make_symbol("δ", 1) * make_symbol("W", 1))
    if is_bias:
        product = make_symbol("o", -1) * make_symbol("δ")
        for family in (ops.SUM, ops.MEAN, ops.FIRST, ops.LAST):
            yield 2, family[SOURCE](product)
    yield 1, make_symbol("W")


def _generate_update_operands(name: str, is_bias: bool) -> Iterator[Mutants]:
    weight, gradient, previous = make_symbol("W"), make_symbol("G"), ops.PREVIOUS[UPDATE]
    yield 1, weight, gradient
    yield 1.2, previous(gradient), previous(weight)
    yield 1, *(make_symbol(each) for each in ("g", "m", "v", "V") if each != name)
    yield 1.5, make_symbol("λ") * weight
    yield 1.6, make_symbol("σ") * make_symbol("λ") * weight
    if name in ("V", "ΔW") and is_bias:  # the bias reads a weight's state
        for family in (ops.FIRST, ops.LAST, ops.MEAN):
            step = family[SOURCE](make_symbol("weight step"))
            yield 2, step, previous(step)


def generate_activation_forms(name: str) -> Iterator[Mutants]:
    """Yield alternative activations and derivatives for equation `name`, in terms of net or o."""
    for x in (NET,) if name == "o" else (OUTPUT, NET):
        yield 1.5, 1 - x, 1 - x * x, x * (1 - x), (1 - x) * (1 - x), 1 + x * x
        yield 1.5, ops.GREATER(x, 0), ops.AT_LEAST(x, 0)
        yield 1.6, ops.SIGN(x), ops.MAXIMUM(x, 0), ops.EXP(x), ops.ABS(x)
        for activation in ACTIVATIONS.values():
            if not activation.is_threshold:
                yield 2, ops.apply_activation(activation, x), ops.apply_derivative(activation, x)
        yield 2.1, *(derivative(x) for derivative in ops.SHORT_DERIVATIVES)
        yield 2.5, ops.GREATER(x, 0) + UNKNOWN * ops.AT_LEAST(0, x)
        yield 2.5, ops.MAXIMUM(x, UNKNOWN * x), ops.GREATER(x, UNKNOWN)
    if name == "o":
        yield 2, ops.ACTIVATE(NET - BIAS) + BIAS
