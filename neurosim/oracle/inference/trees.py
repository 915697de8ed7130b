"""Expression trees over whole layers. Every value is an array with the five axes below.

v is a neuron of the current layer, u of the previous layer, and w of the next layer.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]

UPDATE, SAMPLE, NEXT, NEURON, SOURCE = range(5)
AXIS_NAMES = ("t", "batch", "w", "v", "u")
INDEX_NAMES = ("t", "i", "#w", "#v", "#u")  # the symbols of the indices, which count from 1
FORWARD_EQUATIONS = ("net", "o")
NEURON_EQUATIONS = (*FORWARD_EQUATIONS, "φ′", "δ")  # the other equations compute a parameter's step
NEURON_QUANTITIES = (*NEURON_EQUATIONS, "y", "b")


@dataclass(frozen=True, eq=False)
class Operator:
    template: str  # with {} for each operand
    function: Callable[..., Any]
    description: str = ""  # for the legend of a report
    axes: tuple[int, ...] = ()  # along which the operand is broadcast for `function`
    is_macro: bool = False  # whether `function` maps a LayerData and the operands to a tree

    def __call__(self, *operands: TreeNode | float) -> TreeNode:
        return TreeNode(self, tuple(map(to_node, operands)))


class Symbol(NamedTuple):
    name: str
    offset: int = 0  # relative layer index: -1 for u, 1 for w
    axis: int = NEURON  # the array axis that indexes the symbol's neurons


@dataclass(frozen=True, eq=False)
class FoldedConstant:
    """The precomputed value of a subtree, which is valid in one layer only."""

    value: Any


@dataclass(frozen=True, slots=True)
class TreeNode:
    head: Operator | Symbol | FoldedConstant | float
    operands: tuple[TreeNode, ...] = ()

    def __add__(self, other: TreeNode | float) -> TreeNode:
        return ADD(self, other)

    def __radd__(self, other: float) -> TreeNode:
        return ADD(other, self) if other else self

    def __sub__(self, other: TreeNode | float) -> TreeNode:
        return SUBTRACT(self, other)

    def __rsub__(self, other: float) -> TreeNode:
        return SUBTRACT(other, self)

    def __mul__(self, other: TreeNode | float) -> TreeNode:
        return self if other == 1 else MULTIPLY(self, other)

    def __rmul__(self, other: float) -> TreeNode:
        return self if other == 1 else MULTIPLY(other, self)

    def __truediv__(self, other: TreeNode | float) -> TreeNode:
        return self if other == 1 else DIVIDE(self, other)

    def __rtruediv__(self, other: float) -> TreeNode:
        return DIVIDE(other, self)

    def __neg__(self) -> TreeNode:
        return NEGATE(self)

    def iterate_subtrees(self) -> Iterator[TreeNode]:
        """Yield this node and its descendants, in preorder."""
        yield self
        for operand in self.operands:
            yield from operand.iterate_subtrees()

    def collect_names(self) -> set[str]:
        """Return the names of the symbols in the tree."""
        return {node.head.name for node in self.iterate_subtrees() if isinstance(node.head, Symbol)}

    def count_nodes(self) -> int:
        return 1 + sum(operand.count_nodes() for operand in self.operands)

    def rewrite_subtrees(self, function: Callable[[TreeNode], TreeNode | None]) -> TreeNode:
        """Replace each outermost subtree for which `function` returns a tree."""
        if replacement := function(self):
            return replacement
        if not self.operands:
            return self
        return TreeNode(
            self.head, tuple([operand.rewrite_subtrees(function) for operand in self.operands])
        )

    def replace_subtree(
        self, old: TreeNode, new: TreeNode, occurrence: int | None = None
    ) -> TreeNode:
        """Return the tree with `new` for `old`: everywhere, or only at the index `occurrence`."""
        counter = count()

        def replace_match(node: TreeNode) -> TreeNode | None:
            is_match = node.head == old.head and node == old  # the first comparison is faster
            return new if is_match and occurrence in (None, next(counter)) else None

        return self.rewrite_subtrees(replace_match)


def to_node(value: TreeNode | float) -> TreeNode:
    return value if isinstance(value, TreeNode) else TreeNode(float(value))


def make_symbol(name: str, offset: int = 0, axis: int | None = None) -> TreeNode:
    """Return the leaf `name`. `axis` defaults to the axis of the layer at `offset`."""
    return TreeNode(Symbol(name, offset, NEURON - offset if axis is None else axis))


UPDATE_NUMBER = make_symbol("t")
ADD = Operator("{} + {}", np.add)
SUBTRACT = Operator("{} − {}", np.subtract)
MULTIPLY = Operator("{}·{}", np.multiply)
DIVIDE = Operator("{}/{}", np.divide)
NEGATE = Operator("−{}", np.negative)
POWER = Operator("{}^{}", np.power)
