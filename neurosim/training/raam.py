"""Pollack's recursive auto-associative memory: stacks and trees as codes of one fixed width.

The hidden layer compresses two child codes into a parent code, recursively. The output layer
reconstructs the two child codes.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurosim.core.activations import LOGISTIC
from neurosim.core.network import Network
from neurosim.data.samples import Rows, Samples, to_rows
from neurosim.data.trees import MAX_TREE_DEPTH, Forest, Tree, format_tree, parse_tree
from neurosim.engines.selection import EngineChoice
from neurosim.errors import InputError, check_type, raise_if_errors
from neurosim.training.api import complete_run, predict
from neurosim.training.result import Result
from neurosim.training.run import Run
from neurosim.training.settings import parse_settings

EMPTY = "empty"
TOLERANCE = 0.2  # the maximum deviation of a terminal's unit from its 0 or 1
MAX_PAIRS = 1000  # per decoded tree, since an invalid code may expand indefinitely


class AutoAssociativeMemory[Item]:
    """The base class of `StackMemory` and `TreeMemory`. `bits` quantizes each unit of a code."""

    def __init__(self, network: Network, bits: int | None, engine: EngineChoice) -> None:
        check_type("network", network, Network, "a neurosim.Network")
        raise_if_errors(self._find_errors(network))
        self.network, self.bits, self.engine = network, bits, engine
        self.width = len(network.layers[1])
        self.leaves: dict[str, Rows] = {}

    def learn(self, items: Iterable[Item], seed: int = 1, **settings: Any) -> Result:
        """Train on each subtree of `items`. `settings` are the keys of a scenario's [training]."""
        forest = self.build_forest(items)
        run = Run(
            self.network,
            forest.build_samples(self._encode_rows),
            parse_settings(**settings),
            generate_samples=make_sample_generator(forest),
            seed=seed,
            engine=self.engine,
        )
        with run.hold_engine_state():
            return complete_run(run)

    def recall(self, items: Iterable[Item]) -> float:
        """Return the proportion of `items` that are decoded correctly from their codes."""
        raise NotImplementedError

    def build_forest(self, items: Iterable[Item]) -> Forest:
        return Forest(
            map(self._build_tree, _list_items(items)), self.leaves, len(self.network.inputs)
        )

    def _encode_rows(self, rows: Rows) -> Rows:
        return predict(self.network, rows, to_layer=1, bits=self.bits, engine=self.engine)

    def _decode_rows(self, codes: Rows) -> Rows:
        return predict(self.network, codes, from_layer=1, bits=self.bits, engine=self.engine)

    def _build_tree(self, item: Item) -> Tree:
        raise NotImplementedError

    @staticmethod
    def get_outer_width(width: int) -> int:
        """Return the size of the first and the last layer, for codes of `width` units."""
        raise NotImplementedError

    def _find_errors(self, network: Network) -> Iterator[str]:
        width = len(network.layers[1])
        shape = f"{self.get_outer_width(width)}-{width}-{self.get_outer_width(width)}"
        if network.shape != shape or network.context:
            yield f"layers: {network.shape} cannot take its own codes as inputs; use {shape}"
        if any(u.activation != LOGISTIC for u in network.computing_neurons):
            yield 'activation: codes must be in the range 0 to 1; use "logistic"'
        if any(network.graph.has_edge(x, y) for x in network.inputs for y in network.outputs):
            yield "shortcuts: edges from inputs to outputs bypass the code layer; remove them"


class StackMemory(AutoAssociativeMemory[Sequence[int]]):
    """Stacks of bits in a network such as 11-10-11. A stack is listed from its bottom."""

    def __init__(
        self, network: Network, *, bits: int | None = None, engine: EngineChoice = "auto"
    ) -> None:
        super().__init__(network, bits, engine)
        self.leaves = build_stack_leaves(self.width)
        self.empty = self.leaves[EMPTY]

    def push(self, code: ArrayLike, bit: int) -> Rows:
        """Return the code of the stack `code` with `bit` pushed onto it."""
        row = np.append(to_rows(code, "code", self.width), self.leaves[_get_leaf_name(bit)][0])
        return np.ravel(self._encode_rows(to_rows(row, "code", self.width + 1)))

    def pop(self, code: ArrayLike) -> tuple[Rows, int]:
        """Return the code of the stack without its top bit, and that bit."""
        remaining_codes, top_bits = self._pop_rows(to_rows(code, "code", self.width))
        return remaining_codes[0], int(top_bits[0])

    def recall(self, items: Iterable[Sequence[int]]) -> float:
        stacks = _list_items(items)
        codes = self.build_forest(stacks).encode_roots(self._encode_rows)
        is_correct = np.ones(len(stacks), dtype=bool)
        for k in range(1, max(map(len, stacks)) + 1):
            codes, top_bits = self._pop_rows(codes)
            is_correct &= [
                len(s) < k or s[-k] == top_bit for s, top_bit in zip(stacks, top_bits, strict=True)
            ]
        return float(is_correct.mean())

    def _pop_rows(self, codes: Rows) -> tuple[Rows, Rows]:
        parts = self._decode_rows(codes)
        return parts[:, :-1], parts[:, -1] > 0.5

    def _build_tree(self, item: Sequence[int]) -> Tree:
        return build_stack_tree(item)

    @staticmethod
    def get_outer_width(width: int) -> int:
        return width + 1


class TreeMemory(AutoAssociativeMemory[str]):
    """Binary trees, written as in "(D (A N))", in a network such as 20-10-20."""

    def __init__(
        self,
        network: Network,
        terminals: Sequence[str],
        *,
        bits: int | None = None,
        engine: EngineChoice = "auto",
    ) -> None:
        super().__init__(network, bits, engine)
        self.leaves = build_tree_leaves(terminals, self.width)

    def encode(self, tree: str) -> Rows:
        check_type("tree", tree, str, 'text such as "(D (A N))"')
        if tree.strip() in self.leaves:
            return self.leaves[tree.strip()].copy()
        return np.ravel(self.build_forest([tree]).encode_roots(self._encode_rows))

    def decode(self, code: ArrayLike) -> str | None:
        """Return the tree of `code`, or None if its branches do not end in terminals."""
        levels: list[list[str | None]] = []
        codes, pair_count = to_rows(code, "code", self.width), 0
        while len(levels) <= MAX_TREE_DEPTH and pair_count <= MAX_PAIRS:
            levels.append(list(map(self._find_terminal, codes)))
            pair_codes = codes[[name is None for name in levels[-1]]]
            if not len(pair_codes):
                return format_tree(_assemble_tree(levels))
            codes = self._decode_rows(pair_codes).reshape(-1, self.width)
            pair_count += len(pair_codes)
        return None

    def recall(self, items: Iterable[str]) -> float:
        items = _list_items(items)
        is_correct = [
            self.decode(self.encode(tree)) == format_tree(self._build_tree(tree)) for tree in items
        ]
        return float(np.mean(is_correct))

    def _find_terminal(self, code: Rows) -> str | None:
        for name, terminal_code in self.leaves.items():
            if np.abs(code - terminal_code).max() < TOLERANCE:
                return name
        return None

    def _build_tree(self, item: str) -> Tree:
        check_type("items", item, str, 'trees as text, such as "(D (A N))"')
        return parse_tree(item)

    @staticmethod
    def get_outer_width(width: int) -> int:
        return 2 * width


def make_sample_generator(forest: Forest) -> Callable[[Run], Samples]:
    """Return a function that builds an epoch's samples from the run's current codes."""
    return lambda run: forest.build_samples(
        lambda rows: run.evaluate_samples(Samples(rows), layer=1).values
    )


def build_stack_leaves(width: int) -> dict[str, Rows]:
    return {EMPTY: np.full(width, 0.5), "0": np.zeros(width), "1": np.ones(width)}


def build_stack_tree(stack: Sequence[int]) -> Tree:
    """Return `stack` as a tree that branches only to the left: ((empty 1) 0)."""
    check_type("stack", stack, Sequence | np.ndarray, "a list of bits")
    if len(stack) > MAX_TREE_DEPTH:
        raise InputError(f"a stack of {len(stack):,} bits exceeds the limit of {MAX_TREE_DEPTH}")
    bottom: Tree = EMPTY
    return reduce(lambda rest, bit: (rest, _get_leaf_name(bit)), stack, bottom)


def build_tree_leaves(terminals: Sequence[str], width: int) -> dict[str, Rows]:
    """Return a one-hot code of `width` units for each terminal."""
    check_type("terminals", terminals, Sequence, "a list of names")
    for terminal in terminals:
        check_type("terminals", terminal, str, "a list of names")
    if not len(set(terminals)) == len(terminals) <= width:
        raise InputError(
            f"terminals: expected up to {width} distinct names, one per hidden unit, got"
            f" {len(terminals)} names, {len(set(terminals))} distinct"
        )
    return dict(zip(terminals, np.eye(len(terminals), width), strict=True))


def _list_items[Item](items: Iterable[Item]) -> list[Item]:
    check_type("items", items, Iterable, "a list of stacks or trees")
    if not (item_list := list(items)):
        raise InputError("items: the list is empty; give at least one stack or tree")
    return item_list


def _get_leaf_name(bit: int) -> str:
    if bit not in (0, 1):
        raise InputError(f"{bit!r} is not a bit; a stack holds only 0 and 1")
    return str(int(bit))


def _assemble_tree(levels: list[list[str | None]]) -> Tree:
    """Return the tree of `levels`, in which None is a node with children in the next level."""
    trees: list[Tree] = []
    for level in reversed(levels):
        children = iter(trees)
        trees = [name or (next(children), next(children)) for name in level]
    return trees[0]
