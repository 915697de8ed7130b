"""A RAAM that stores binary trees."""

from functools import partial
from typing import Annotated

from pydantic import AfterValidator, Field

from neurosim.data.trees import Forest, iterate_leaves, parse_tree
from neurosim.errors import ErrorCollector
from neurosim.sources.source import Dataset, SourceContext
from neurosim.sources.tasks.memory import MemoryTask, require_input_count
from neurosim.training.raam import TreeMemory, build_tree_leaves

MAX_TREES = 1000


def _validate_tree(text: str) -> str:
    if isinstance(parse_tree(text), str):
        raise ValueError(f"{text!r} is a terminal; expected a pair, as in (D N)")
    return text


TreeText = Annotated[str, Field(max_length=4000), AfterValidator(_validate_tree)]


class TreesTask(MemoryTask):
    trees: list[TreeText] = Field(min_length=1, max_length=MAX_TREES)
    new: list[TreeText] = Field(default=[], max_length=MAX_TREES)  # tested, but not trained on
    terminals: list[str] | None = None  # in the order of their units; by default, sorted

    def build_dataset(self, context: SourceContext) -> Dataset:
        width = require_input_count(context, "[20, 10, 20]") // 2
        trees = list(map(parse_tree, self.trees))
        all_trees = [*trees, *map(parse_tree, self.new)]
        terminals = self.terminals or sorted(set().union(*map(iterate_leaves, all_trees)))
        errors = ErrorCollector()
        with errors.collect_errors("data."):
            leaves = build_tree_leaves(terminals, width)
            with errors.collect_errors("data.terminals: "):
                Forest(all_trees, leaves, 2 * width)
        errors.raise_if_any()
        return self.build_memory_dataset(
            Forest(trees, leaves, 2 * width),
            width,
            partial(TreeMemory, terminals=terminals),
            {"recall": self.trees, "recall.new": self.new},
        )
