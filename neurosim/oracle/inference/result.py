"""The result of the inference: the equations that differ, for each group of parameters."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from neurosim.oracle.inference.conditions import PROBE_CONDITIONS
from neurosim.oracle.inference.evaluation import ModelEvaluator
from neurosim.oracle.inference.model import EquationModel
from neurosim.oracle.inference.notation import format_node, list_descriptions
from neurosim.oracle.inference.operands import DERIVATIVE
from neurosim.oracle.inference.operators import ACTIVATE, DIFFERENTIATE, SHORT_DERIVATIVES, SUM
from neurosim.oracle.inference.recording import LayerData
from neurosim.oracle.inference.tester import ModelTester
from neurosim.oracle.inference.trees import (
    NEURON_EQUATIONS,
    SAMPLE,
    Operator,
    TreeNode,
    make_symbol,
    to_node,
)

type Equations = tuple[tuple[str, TreeNode], ...]  # the name of each quantity, and its tree

GROUPS = ("output weights", "output biases", "hidden weights", "hidden biases")
INDEX_LEGEND = "v is a neuron, u one in the layer before it and w one in the layer after it"


class InferredFormula(NamedTuple):
    parameters: str  # one of GROUPS
    expected: str  # equations, separated by "; "
    found: str
    condition: str | None  # completes "only …"
    legend: tuple[str, ...] = ()  # descriptions of the nonstandard symbols

    def as_json(self) -> dict[str, str | None]:
        return {key: getattr(self, key) for key in ("parameters", "expected", "found", "condition")}


class ModelDescriber:
    """Describes the differences between `model` and `correct_model` that change a value."""

    def __init__(
        self, model: EquationModel, correct_model: EquationModel, tester: ModelTester
    ) -> None:
        self.model, self.correct_model, self.layers = model, correct_model, tester.layers
        self.evaluator = ModelEvaluator(model)
        for layer in self.layers:
            self.evaluator.predict_parameters(layer)
        self.probe_conditions = _find_probe_conditions(correct_model, tester)

    def list_formulas(self) -> list[InferredFormula]:
        return [formula for group in GROUPS for formula in self._describe_group(group)]

    def _describe_group(self, group: str) -> Iterator[InferredFormula]:
        """Yield a formula for each distinct difference in the layers of `group`."""
        layers = [layer for layer in self.layers if layer.group == group]
        effective_names = {name for layer in layers for name in self._list_effective_names(layer)}
        all_activations = {layer.activation.name for layer in layers}
        activations_by_difference = defaultdict(set)
        for layer in layers:
            names = {name for name in effective_names if self._is_used(name, layer)}
            expected, actual = self._find_difference(names, layer, len(all_activations) == 1)
            if actual:
                difference = expected, actual, self._list_conditions(names, layer)
                activations_by_difference[difference].add(layer.activation.name)
        for (expected, actual, edit_conditions), activations in activations_by_difference.items():
            conditions = list(edit_conditions or self.probe_conditions)
            if activations != all_activations:
                conditions.insert(0, f"with {' or '.join(sorted(activations))}")
            yield InferredFormula(
                group,
                _format_equations(expected, layers[0].is_bias),
                _format_equations(actual, layers[0].is_bias),
                " and ".join(conditions).replace(" and with ", " and ") or None,
                tuple(text for _, tree in (*expected, *actual) for text in list_descriptions(tree)),
            )

    def _find_difference(
        self, names: set[str], layer: LayerData, expands_activation: bool
    ) -> tuple[Equations, Equations]:
        """Return the expected and the found equations of `names` that differ."""

        def expand_activation(node: TreeNode) -> TreeNode | None:
            if node == DERIVATIVE and layer.activation.is_softmax:  # softmax has no elementwise φ′
                return self.model.get_tree("φ′", layer, has_masks=False)
            if expands_activation and node.head in (ACTIVATE, DIFFERENTIATE, SHORT_DERIVATIVES[0]):
                assert isinstance(node.head, Operator)
                return to_node(node.head.function(layer, *node.operands))
            return None

        expected, actual = (
            _list_equations(x, names, layer) for x in (self.correct_model, self.model)
        )
        expanded_equations = tuple(
            (name, tree.rewrite_subtrees(expand_activation))
            for name, tree in actual
            if (name, tree) not in expected
        )
        return tuple(item for item in expected if item not in actual), expanded_equations

    def _list_conditions(self, names: set[str], layer: LayerData) -> tuple[str, ...]:
        """Return the descriptions of the conditions of the edits that apply to `names`."""
        edits = (x for x in self.model.edits if any(x.applies_to(name, layer) for name in names))
        descriptions = (condition.description for edit in edits for condition in edit.conditions)
        return tuple(filter(None, dict.fromkeys(descriptions)))

    def _is_used(self, name: str, layer: LayerData) -> bool:
        return (name, layer.get_owner(name)) in self.evaluator.values

    def _list_effective_names(self, layer: LayerData) -> Iterator[str]:
        """Yield each quantity of `layer` that has a different value in `correct_model`."""
        for name in layer.get_trees(self.model.conventions):
            owner, evaluate_tree = layer.get_owner(name), self.evaluator.evaluate_tree
            tree = self.correct_model.get_tree(name, owner)
            if self._is_used(name, layer) and tree != self.model.get_tree(name, owner):
                value = self.evaluator.get_quantity(name, owner)
                if not (tree and np.allclose(evaluate_tree(tree, owner), value, 1e-9, 1e-12)):
                    yield name


def _format_equations(equations: Equations, is_bias: bool) -> str:
    return "; ".join(
        " = ".join(
            format_node(side, is_bias and name not in NEURON_EQUATIONS)
            for side in (make_symbol(name), tree)
        )
        for name, tree in equations
    )


def _list_equations(model: EquationModel, names: set[str], layer: LayerData) -> Equations:
    """Return the equations of `names`, with G substituted into each equation that reads G."""
    gradient_symbol, trees = make_symbol("G"), {}
    gradient = model.get_tree("G", layer, has_masks=False)
    assert gradient
    if "batch" not in layer.recording.features:
        gradient = gradient.rewrite_subtrees(
            lambda node: node.operands[0] if node.head is SUM[SAMPLE] else None
        )
    for name in layer.get_trees(model.conventions):
        tree = model.get_tree(name, layer, has_masks=False)
        assert tree
        if name != "G" and (
            name in names or ("G" in names and gradient_symbol in tree.iterate_subtrees())
        ):
            trees[name] = tree.replace_subtree(gradient_symbol, gradient)
    return tuple(trees.items())


def _find_probe_conditions(correct_model: EquationModel, tester: ModelTester) -> list[str]:
    """Return the fewest conditions that select exactly the probes that `correct_model` fails."""
    failing_recordings = {layer.recording for layer in tester.find_failures(correct_model)}
    for count in range(3):
        for conditions in combinations(PROBE_CONDITIONS, count):
            if failing_recordings == {
                layer.recording
                for layer in tester.layers
                if all(condition.predicate(layer) for condition in conditions)
            }:
                return [condition.description for condition in conditions]
    return []


def list_report_rows(formulas: list[InferredFormula]) -> Iterator[list[tuple[str, str]]]:
    """Yield a paragraph of (text, label) for each distinct formula, and then the legend."""
    groups = defaultdict(list)
    for formula in formulas:
        sides = formula.expected.split("; "), formula.found.split("; ")
        pairs = zip(*sides, strict=True) if len(sides[0]) == len(sides[1]) else [formula[1:3]]
        for expected, found in pairs:
            groups[expected, found, formula.condition].append(formula.parameters)
    for (expected, found, condition), names in groups.items():
        has_all_groups = len(names) == len(GROUPS)
        rows = [("all weights and biases" if has_all_groups else ", ".join(names), "for")]
        rows += [(condition, "only")] if condition else []
        for label, equations in (("expected", expected), ("found", found)):
            rows += [(equation, label) for equation in equations.split("; ")]
        yield rows
    legend = dict.fromkeys(text for formula in formulas for text in formula.legend)
    yield [("; ".join([INDEX_LEGEND, *legend]) + ".", "notation")]
