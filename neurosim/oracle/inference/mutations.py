"""The mutations of one subtree. A higher cost marks a rarer fault, which is tried later."""

from collections.abc import Iterator

from neurosim.core.activations import LOGISTIC, TANH
from neurosim.oracle.inference import operators as ops
from neurosim.oracle.inference.operands import (
    DERIVATIVE,
    OUTPUT,
    SIZES,
    TARGET,
    UNKNOWN,
    Mutants,
    X,
    generate_activation_forms,
    generate_constants,
    get_axes,
    list_operands,
)
from neurosim.oracle.inference.recording import LayerData
from neurosim.oracle.inference.trees import (
    ADD,
    DIVIDE,
    INDEX_NAMES,
    MULTIPLY,
    NEURON,
    NEURON_EQUATIONS,
    NEXT,
    POWER,
    SAMPLE,
    SOURCE,
    SUBTRACT,
    UPDATE,
    UPDATE_NUMBER,
    Operator,
    TreeNode,
    make_symbol,
    to_node,
)

ARITHMETIC = (ADD, SUBTRACT, MULTIPLY, DIVIDE)
INDICES = list(map(make_symbol, INDEX_NAMES))
SIZE_NAMES = {SAMPLE: "B", NEXT: "n_next", NEURON: "n", SOURCE: "n_in"}


def generate_mutants(
    node: TreeNode,
    axes: frozenset[int],
    name: str,
    tree: TreeNode,
    layer: LayerData,
    has_batches: bool,
) -> Iterator[Mutants]:
    """Yield replacements for `node`, a subtree of `tree` in which `axes` are bound."""
    is_root = node is tree
    node_axes = axes if is_root else get_axes(node) & axes
    is_factor = node.head is not MULTIPLY or is_root  # scaling one factor scales its product
    yield 0.5 if name == "ΔW" else 1, to_node(0)
    yield 1, -X, to_node(1), X * X, 1 - X, 1 / X
    yield 2, X + 1, X - 1, X * X / 2
    yield 2.5, X + UNKNOWN
    yield 2.4, UNKNOWN
    for cost, constant in generate_constants(name, layer):
        if not node_axes:
            yield cost, constant
        if is_factor or not node_axes:
            yield cost, constant * X, X / constant
        if node_axes and (is_root or name not in NEURON_EQUATIONS):
            yield 2.2, X + constant, X - constant, constant
    if not node_axes:
        yield 2, ops.SQRT(X), ops.TRUNCATE(X), POWER(X, UPDATE_NUMBER)
        return
    yield 2.3, UNKNOWN * X
    yield from _apply_functions(name, is_root)
    loop_axes = node_axes if has_batches else node_axes - {SAMPLE}
    yield from _apply_index_operators(loop_axes)
    yield from _generate_stale_state_mutants(loop_axes, name, has_batches)
    for cost, operand in list_operands(name, layer.is_bias, axes, layer.depth == 0):
        yield cost, operand
        if is_factor and cost < 2:
            yield cost + 0.1, operand * X
            yield 2.1, X + operand, X - operand, X / operand
    if name not in NEURON_EQUATIONS:  # a subtree that `tree` already contains
        for other in tree.iterate_subtrees():
            if other.head in ARITHMETIC and get_axes(other) and get_axes(other) <= axes | {SOURCE}:
                yield 2.2, X + other
    if is_root and name in ("o", "φ′"):
        yield from generate_activation_forms(name)
    if is_root and name == "δ" and not layer.depth:  # another activation or loss at the output
        error = TARGET - ops.ACTIVATE(OUTPUT)
        for each in (X, error):
            yield 2, OUTPUT * (each - ops.SUM[NEURON](OUTPUT * each))
        yield 2, DERIVATIVE * error


def restructure_node(node: TreeNode) -> Iterator[Mutants]:
    """Yield `node` with an operand dropped or swapped, another operator, or reassociated."""
    head = node.head
    if head not in ops.SUM:
        yield 0.9, *node.operands
    else:
        axis = ops.SUM.index(head)
        for family in (ops.MEAN, ops.FIRST, ops.LAST, ops.MAX, ops.CUMULATIVE):
            yield 0.9, family[axis](*node.operands)
        if axis == NEURON:
            yield 0.9, ops.SUM[SAMPLE](*node.operands)
    if isinstance(head, Operator) and head in ARITHMETIC:
        yield from _restructure_arithmetic(head, *node.operands)


def _restructure_arithmetic(head: Operator, left: TreeNode, right: TreeNode) -> Iterator[Mutants]:
    yield 0.95, *(other(left, right) for other in ARITHMETIC if other is not head)
    if head in (SUBTRACT, DIVIDE):
        yield 0.95, head(right, left)
    if head is MULTIPLY and left == DERIVATIVE:  # φ′ is applied to the error
        for derivative in (ops.DIFFERENTIATE, ops.SHORT_DERIVATIVES[0]):
            yield 2, derivative(right), derivative(right) * right
            # A program that propagates ∂E/∂o has the error with the opposite sign.
            yield 2, -derivative(-right), derivative(-right) * right
        if right.head is ops.SUM[NEXT]:
            repeat_count = make_symbol("n_next") - make_symbol("#w") + 1
            for factor in (make_symbol("φ′", 1), POWER(left, repeat_count)):
                yield 2, ops.SUM[NEXT](factor * right.operands[0])
    if head is DIVIDE and not get_axes(right):  # integer division
        has_factor = left.head is MULTIPLY and not get_axes(left.operands[0])
        factor, other_factor = left.operands if has_factor else (to_node(1), left)
        yield 1.5, ops.TRUNCATE(factor / right) * other_factor
    if isinstance(operator := right.head, Operator) and operator in ARITHMETIC:
        a, b = right.operands
        yield 1.5, operator(head(left, a), b), operator(a, head(left, b))
        yield 1.5, operator(a, head(left, b)) if head is SUBTRACT else operator(head(left, b), a)
    if isinstance(operator := left.head, Operator) and operator in ARITHMETIC:
        a, b = left.operands
        yield 1.5, operator(a, head(b, right)), operator(head(a, right), b)


def _apply_functions(name: str, is_root: bool) -> Iterator[Mutants]:
    yield 1.4, ops.ABS(X), ops.SIGN(X), ops.ACTIVATE(X)
    yield 2, ops.TRUNCATE(X), ops.ROUND(X), ops.SQRT(X), ops.EXP(X), ops.LOG(X)
    yield 2, ops.DIFFERENTIATE(X), ops.SHORT_DERIVATIVES[0](X)
    yield 2, ops.MAXIMUM(X, 0), ops.MINIMUM(X, 0), ops.GREATER(X, 0)
    yield 2.1, ops.apply_activation(LOGISTIC, X), ops.apply_activation(TANH, X)
    yield 2.4, ops.CLIP(X, UNKNOWN)
    yield 2.5, ops.MINIMUM(X, UNKNOWN), ops.MAXIMUM(X, UNKNOWN)
    norm, t = ops.NORM(X), UPDATE_NUMBER
    if name in NEURON_EQUATIONS:
        yield 2.1, 2 * X - 1, (X + 1) / 2, ops.SOFTMAX(X), X - ops.MAX[NEURON](X)
        yield 2.1, X / ops.SUM[NEURON](X), X - ops.MEAN[NEURON](X), ops.EQUAL(X, ops.MAX[NEURON](X))
    elif not is_root:
        yield 2, X / norm, norm, norm * norm, norm * norm / 2
    else:
        yield 2, X / norm
        yield 2.5, X * ops.MINIMUM(1, UNKNOWN / norm)
        yield 2.6, POWER(UNKNOWN, t) * X, POWER(UNKNOWN, t - 1) * X
        yield 2.5, X / (1 + UNKNOWN * t), X / (1 + UNKNOWN * (t - 1))
        yield 2, X / ops.SQRT(t)


def _apply_index_operators(node_axes: frozenset[int]) -> Iterator[Mutants]:
    for axis in sorted(node_axes):
        for family in ops.COMMON_FAMILIES:
            # Inside a sum, a shift is equivalent to omitting the last index, which is preferred.
            penalty = 0.3 * (family is ops.PREVIOUS and axis != UPDATE)
            yield 1.3 + penalty, family[axis](X)
        yield 2, *(family[axis](X) for family in ops.RARE_FAMILIES)
        if axis == UPDATE:
            continue
        index, size = INDICES[axis], make_symbol(SIZE_NAMES[axis])
        for end in (1, size):  # a loop that omits an index, or has a single iteration
            yield 1.4, ops.UNEQUAL(index, end) * X
            yield 1.5, ops.EQUAL(index, end) * X
        if axis != SAMPLE:  # a loop with an incorrect upper bound
            limits = [*map(make_symbol, SIZES[:4]), to_node(16), 4 * ops.TRUNCATE(size / 4)]
            yield 2, *(ops.AT_LEAST(limit, index) * X for limit in limits if limit != size)
    for axis in (NEXT, NEURON):
        if {axis, axis + 1} <= node_axes:
            yield 1.4, *(operator(X) for operator in ops.define_matrix_operators(axis))
            yield 2, ops.EQUAL(INDICES[axis], INDICES[axis + 1]) * X
    for inner_axis in (SOURCE, SAMPLE):  # a reduction without an axis
        if {inner_axis, NEURON} <= node_axes:
            yield 2, *(family[NEURON](family[inner_axis](X)) for family in (ops.SUM, ops.MEAN))


def _generate_stale_state_mutants(
    node_axes: frozenset[int], name: str, has_batches: bool
) -> Iterator[Mutants]:
    """Yield the faults in which a value persists from one sample or update to the next."""
    if SAMPLE in node_axes and name == "G":  # the running sum is scaled inside the loop
        repeat_count = make_symbol("B") - INDICES[SAMPLE]
        for factor in (1 / make_symbol("B"), to_node(0.5), *map(make_symbol, "σα")):
            yield 2, POWER(factor, repeat_count) * X, POWER(factor, repeat_count + 1) * X
    if SAMPLE in node_axes:
        yield 1.25, ops.PREVIOUS_SAMPLE(X), ops.CUMULATIVE_SAMPLES(X)
    if name != "new W":  # an accumulator that is never reset
        is_per_sample = name in NEURON_EQUATIONS and has_batches
        previous = ops.PREVIOUS_SAMPLE if is_per_sample else ops.PREVIOUS[UPDATE]
        yield 2, X + previous(make_symbol(name)), X + previous(X)
