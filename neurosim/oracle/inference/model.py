"""A model of a program: the correct equations, and edits that apply to some layers."""

from collections.abc import Callable
from typing import NamedTuple

from neurosim.oracle.inference.operators import SELECT
from neurosim.oracle.inference.recording import Conventions, LayerData
from neurosim.oracle.inference.trees import TreeNode


class Condition(NamedTuple):
    description: str  # completes "only …"; empty if the name of a group implies it
    predicate: Callable[[LayerData], object] = lambda _: True
    update_mask: TreeNode | None = None


class Edit(NamedTuple):
    names: tuple[str, ...]  # of the equations that `rewrite` changes
    rewrite: Callable[[str, TreeNode], TreeNode]
    cost: float
    conditions: tuple[Condition, ...] = ()

    def add_conditions(self, *conditions: Condition) -> Edit:
        return self._replace(conditions=(*self.conditions, *conditions))

    def applies_to(self, name: str, layer: LayerData) -> bool:
        return name in self.names and all(each.predicate(layer) for each in self.conditions)


class EquationModel(NamedTuple):
    conventions: Conventions
    edits: tuple[Edit, ...] = ()

    def add_edits(self, *edits: Edit) -> EquationModel:
        return EquationModel(self.conventions, (*self.edits, *edits))

    def get_tree(self, name: str, layer: LayerData, has_masks: bool = True) -> TreeNode | None:
        """Return the edited equation `name`. Without `has_masks`, `update_mask` is ignored."""
        tree = layer.get_trees(self.conventions).get(name)
        for edit in self.edits:
            if tree and edit.applies_to(name, layer):
                edited_tree = edit.rewrite(name, tree)
                for condition in edit.conditions:
                    if condition.update_mask and has_masks:
                        edited_tree = SELECT(condition.update_mask, edited_tree, tree)
                tree = edited_tree
        return tree
