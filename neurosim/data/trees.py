"""Binary trees, and the samples from which a recursive autoassociator learns them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate, pairwise

import numpy as np

from neurosim.data.samples import Rows, Samples
from neurosim.errors import InputError, suggest_alternative

type Tree = str | tuple[Tree, Tree]

MAX_TREE_DEPTH = 100


def parse_tree(text: str) -> Tree:
    """Parse nested pairs in parentheses, such as (D (A N))."""
    syntax_error = InputError(
        f"{text!r:.60} is not a tree; expected nested pairs, such as (D (A N))"
    )
    stack: list[list[Tree]] = [[]]  # the children parsed so far, for each open parenthesis
    for token in re.findall(r"[()]|[^\s(),]+", text):
        if token == "(":
            stack.append([])
        elif token != ")":
            stack[-1].append(token)
        elif len(stack) > 1 and len(stack[-1]) == 2:
            left, right = stack.pop()
            stack[-1].append((left, right))
        else:
            raise syntax_error
        if len(stack) > MAX_TREE_DEPTH + 1:
            raise InputError(f"{text!r:.40}… exceeds the maximum depth of {MAX_TREE_DEPTH}")
    if len(stack) != 1 or len(stack[0]) != 1:
        raise syntax_error
    return stack[0][0]


def format_tree(tree: Tree) -> str:
    return tree if isinstance(tree, str) else f"({format_tree(tree[0])} {format_tree(tree[1])})"


def iterate_leaves(tree: Tree) -> Iterator[str]:
    if isinstance(tree, str):
        yield tree
    else:
        for child in tree:
            yield from iterate_leaves(child)


class Forest:
    """The distinct nodes of a set of trees, sorted by height, so that children precede parents."""

    def __init__(self, trees: Iterable[Tree], leaves: Mapping[str, Rows], input_count: int) -> None:
        """`leaves` has the code of each terminal. A pair's codes are truncated to `input_count`."""
        self._heights: dict[Tree, int] = dict.fromkeys(leaves, 0)
        self._leaves, self._input_count = leaves, input_count
        trees = list(trees)
        if not max(map(self._compute_height, trees), default=0):
            raise InputError("no pair to encode; expected a tree such as (D N), or a stack")
        nodes = sorted(self._heights, key=self._heights.__getitem__)
        indices = {node: index for index, node in enumerate(nodes)}
        pairs = nodes[len(leaves) :]
        self._children = np.array([[indices[child] for child in pair] for pair in pairs])
        self._level_ends = list(accumulate(np.bincount(list(self._heights.values())).tolist()))
        self._roots = [indices[tree] for tree in trees]

    def build_samples(self, encode: Callable[[Rows], Rows]) -> Samples:
        """Return the concatenated child codes of each pair, as both inputs and targets."""
        codes = self._encode_levels(encode, len(self._level_ends) - 2)
        rows = self._concatenate_codes(codes, self._children)
        return Samples(rows, rows)

    def encode_roots(self, encode: Callable[[Rows], Rows]) -> Rows:
        """Return the code of each tree."""
        return self._encode_levels(encode, len(self._level_ends) - 1)[self._roots]

    def _encode_levels(self, encode: Callable[[Rows], Rows], level_count: int) -> Rows:
        leaf_codes, level_ends = np.array(list(self._leaves.values())), self._level_ends
        codes = np.empty((level_ends[-1], leaf_codes.shape[1]))
        codes[: len(leaf_codes)] = leaf_codes
        for start, end in pairwise(level_ends[: level_count + 1]):
            children = self._children[start - len(leaf_codes) : end - len(leaf_codes)]
            codes[start:end] = encode(self._concatenate_codes(codes, children))
        return codes

    def _concatenate_codes(self, codes: Rows, children: Rows) -> Rows:
        rows = codes[children].reshape(len(children), -1)
        return np.ascontiguousarray(rows[:, : self._input_count])

    def _compute_height(self, tree: Tree) -> int:
        if tree not in self._heights:
            if isinstance(tree, str):
                hint = suggest_alternative(tree, self._leaves)
                raise InputError(f"{tree!r} is not a terminal; {hint}")
            self._heights[tree] = 1 + max(map(self._compute_height, tree))
        return self._heights[tree]
