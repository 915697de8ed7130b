"""Generates the edits of the equations: each mutant of each subtree, and joint edits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product

from neurosim.core.activations import LINEAR, LOGISTIC, RELU, TANH
from neurosim.oracle.inference import operators as ops
from neurosim.oracle.inference.model import Edit, EquationModel
from neurosim.oracle.inference.mutations import generate_mutants, restructure_node
from neurosim.oracle.inference.operands import BIAS, NET, OUTPUT, SIZES, UNKNOWN, X
from neurosim.oracle.inference.recording import LayerData
from neurosim.oracle.inference.trees import (
    NEURON,
    NEURON_EQUATIONS,
    SAMPLE,
    SOURCE,
    UPDATE,
    Operator,
    TreeNode,
    make_symbol,
)


def generate_edits(model: EquationModel, layer: LayerData, name: str) -> Iterator[Edit]:
    """Yield the edits of the equation `name` of `layer`."""
    tree = model.get_tree(name, layer)
    assert tree
    root_axes = {UPDATE, NEURON}
    if name in NEURON_EQUATIONS:
        root_axes.add(SAMPLE)
    elif not layer.is_bias:
        root_axes.add(SOURCE)
    has_batches = "batch" in layer.recording.features
    penalty = 0.04 * (name == "new W")  # an equivalent edit of ΔW is preferred
    visited_nodes: list[TreeNode] = []
    subtrees = list(tree.iterate_subtrees())
    for node, axes in _iterate_sites(tree, frozenset(root_axes)):
        occurrences: list[int | None] = [visited_nodes.count(node)]
        if node not in visited_nodes and subtrees.count(node) > 1:
            occurrences.append(None)
        visited_nodes.append(node)
        if node == make_symbol(name):  # only `previous` may refer to the symbol `name`
            continue
        mutants = list(generate_mutants(node, axes, name, tree, layer, has_batches))
        # A mutant of the root applies to any tree; a restructuring applies only to `node`.
        groups = [(None if node is tree else node, mutants), (node, list(restructure_node(node)))]
        for occurrence, (target, group) in product(occurrences, groups):
            for cost, *trees in group:
                for mutant in trees:
                    yield Edit((name,), TreeRewrite(target, occurrence, mutant), cost + penalty)


@dataclass(slots=True)
class TreeRewrite:
    target: TreeNode | None  # None for the root
    occurrence: int | None  # the index among the subtrees that equal `target`, or None for all
    mutant: TreeNode  # the replacement, in which X represents `target`

    def __call__(self, name: str, tree: TreeNode) -> TreeNode:
        replacement = self.mutant.replace_subtree(X, self.target or tree)
        if not self.target:
            return replacement
        return tree.replace_subtree(self.target, replacement, self.occurrence)

    def bind_unknown(self, value: TreeNode) -> TreeRewrite:
        return replace(self, mutant=self.mutant.replace_subtree(UNKNOWN, value))


def _iterate_sites(
    node: TreeNode, axes: frozenset[int]
) -> Iterator[tuple[TreeNode, frozenset[int]]]:
    """Yield each subtree of `node` with the axes whose indices are bound in that subtree."""
    yield node, axes
    for operand in node.operands:
        assert isinstance(node.head, Operator)
        yield from _iterate_sites(operand, axes.union(node.head.axes))


def generate_joint_edits(model: EquationModel, layer: LayerData) -> Iterator[Edit]:
    """Yield the edits that replace a symbol in several equations of `layer` at once."""
    names = tuple(layer.get_trees(model.conventions))
    constants = [key for key in layer.constants if key not in (*SIZES, "B", "β")]
    for a, b in combinations(map(make_symbol, constants), 2):
        yield Edit(names, partial(_swap_symbols, {a: b, b: a}), 1.9)
    stale_operators = [
        family[axis] for family in (ops.FIRST, ops.LAST, ops.MEAN) for axis in (SAMPLE, UPDATE)
    ]
    stored_symbols = [make_symbol(name, offset) for name in ("o", "net") for offset in (0, -1)]
    for equation_names in (("φ′", "G"), ("φ′", "δ", "G"), ("G",)):
        for operator in (*stale_operators, ops.PREVIOUS_SAMPLE, ops.PREVIOUS[UPDATE]):
            for symbols in (stored_symbols, stored_symbols[::2]):
                replacements = {symbol: operator(symbol) for symbol in symbols}
                yield Edit(equation_names, partial(_swap_symbols, replacements), 2.2)
    for family in (ops.FIRST, ops.LAGGED):  # a stale copy of the parameters
        replacements = {symbol: family[UPDATE](symbol) for symbol in (make_symbol("W"), BIAS)}
        yield Edit(("net",), partial(_swap_symbols, replacements), 2.2)
    for activation in (LOGISTIC, TANH, RELU, LINEAR):
        trees = {
            "o": ops.apply_activation(activation, NET),
            "φ′": ops.apply_short_derivative(activation, OUTPUT),
        }
        yield Edit(("o", "φ′"), partial(_replace_equation, trees), 1.8)


def _replace_equation(trees: dict[str, TreeNode], name: str, tree: TreeNode) -> TreeNode:
    return trees[name]


def _swap_symbols(replacements: dict[TreeNode, TreeNode], name: str, tree: TreeNode) -> TreeNode:
    return tree.rewrite_subtrees(lambda node: None if node.operands else replacements.get(node))
