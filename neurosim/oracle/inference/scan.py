"""Tests every edit on one layer that a model mispredicts."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain

import numpy as np

from neurosim.oracle.inference.conditions import FIRST_UPDATE, IS_HIDDEN, IS_OUTPUT, LATER_UPDATES
from neurosim.oracle.inference.edits import TreeRewrite, generate_edits, generate_joint_edits
from neurosim.oracle.inference.evaluation import EVALUATION_ERRORS, ModelEvaluator, QuantityKey
from neurosim.oracle.inference.model import Edit, EquationModel
from neurosim.oracle.inference.operands import X
from neurosim.oracle.inference.recording import LayerData
from neurosim.oracle.inference.tester import ModelTester, is_within_tolerance
from neurosim.oracle.inference.trees import (
    FORWARD_EQUATIONS,
    NEURON_EQUATIONS,
    Array,
    TreeNode,
    to_node,
)
from neurosim.oracle.inference.unknowns import express_number, solve_unknown

type Patch = tuple[Edit, ...]  # edits under which the equations predict one layer

MAX_PATCHES = 60
MAX_RESCALED_EDITS = 2  # edits that fit up to a constant factor, which is then identified
# The minimum costs of a rare edit, an edit with UNKNOWN, and an edit with UNKNOWN raised to t.
RARE_COST, UNKNOWN_COST, UNKNOWN_BASE_COST = 2.0, 2.25, 2.55
NODE_COST = 0.04  # of each node that an edit adds to its equation


class LayerScan:
    def __init__(self, tester: ModelTester, model: EquationModel, layer: LayerData) -> None:
        self.tester, self.model, self.layer = tester, model, layer
        self.evaluator = ModelEvaluator(model)
        self.errors = tester.compute_errors(self.evaluator, layer)
        self.first_failed_update = int(np.argmin(np.abs(self.errors).max(axis=(1, 2, 3, 4)) <= 1))
        steps = (layer.observed_parameters.value - layer.data["W"].value) / tester.tolerances[layer]
        self.steps, self.max_step = steps.ravel(), np.abs(steps).max()
        self.names = list(layer.get_trees(model.conventions))
        # The equations of an adaptive optimizer follow the equation of the gradient g.
        self.optimizer_names = self.names[self.names.index("g") + 1 :] if "g" in self.names else []
        self.backward_names, self.forward_names = self._select_editable_names()
        self._get_invariants = cache(self._compute_invariants)

    def _select_editable_names(self) -> tuple[list[str], list[str]]:
        """Return the backward and the forward equations that no simpler layer has confirmed."""
        layer, update_names = self.layer, self.names[len(NEURON_EQUATIONS) :]
        if layer.has_momentum_or_decay and not self.tester.layers[0].has_momentum_or_decay:
            return [name for name in update_names if name != "G"], []
        if layer.is_bias:
            return update_names, []
        delta_names = [name for name in ("δ", "φ′") if (name, layer) in self.evaluator.values]
        return delta_names + update_names, [] if layer.depth else list(FORWARD_EQUATIONS)

    @cached_property
    def optimizer_edits(self) -> list[Edit]:
        return self._list_edits(self.optimizer_names, self.layer)

    @cached_property
    def backward_edits(self) -> list[Edit]:
        names = [name for name in self.backward_names if name not in self.optimizer_names]
        return self._list_edits(names, self.layer)

    @cached_property
    def joint_edits(self) -> list[Edit]:
        return list(generate_joint_edits(self.model, self.layer))

    @cached_property
    def forward_edits(self) -> list[Edit]:
        return self._list_edits(self.forward_names, self.layer)

    def generate_common_patches(self) -> Iterator[list[Patch]]:
        """Yield the patches from each class of edits, the likeliest class first."""
        # `optimizer_edits` are the fastest to evaluate. If `layer` is hidden, they are tested
        # later, because the optimizer was correct in the output layer.
        if not self.layer.depth:
            yield from self._scan_edits(self.optimizer_edits, 0, RARE_COST)
        yield from self._scan_edits(self.backward_edits + self.joint_edits, 0, RARE_COST)
        if self.layer.depth:
            yield from self._scan_edits(self.optimizer_edits, 0, RARE_COST)
        yield self._rescale_step((), self.errors)
        yield from self._scan_edits(self.forward_edits, 0, RARE_COST)

    def generate_rare_patches(self) -> Iterator[list[Patch]]:
        edits = self.backward_edits + self.optimizer_edits + self.joint_edits
        yield from self._scan_edits(edits, RARE_COST, UNKNOWN_COST)
        yield from self._scan_edits(edits, UNKNOWN_COST, np.inf)
        yield from self._scan_edits(self.forward_edits, RARE_COST, np.inf)
        scoped_edits = [edit.add_conditions(IS_OUTPUT) for edit in self.forward_edits]
        if self.layer.number > 1:
            hidden_edits = self._list_edits(self.forward_names, self.layer.get_relative_layer(-1))
            scoped_edits += [edit.add_conditions(IS_HIDDEN) for edit in hidden_edits]
        yield from self._scan_edits(scoped_edits, 0, RARE_COST)
        yield from self._scan_edits(scoped_edits, RARE_COST, np.inf)

    def _list_edits(self, names: Iterable[str], layer: LayerData) -> list[Edit]:
        return [edit for name in names for edit in generate_edits(self.model, layer, name)]

    def _scan_edits(
        self, edits: Iterable[Edit], min_cost: float, max_cost: float
    ) -> Iterator[list[Patch]]:
        """Yield the `edits` that fit: exactly, then with an update mask, then rescaled."""
        edits = (edit for edit in edits if min_cost <= edit.cost < max_cost)
        exact_edits, masked_edits, scaled_edits = [], [], []
        mask = LATER_UPDATES if self.first_failed_update else FIRST_UPDATE
        for edit in chain.from_iterable(map(self._resolve_unknown, edits)):
            if (errors := self._test_edit(edit)) is None:
                continue
            if not is_within_tolerance(errors[self.first_failed_update]):
                if self._find_factor(errors):
                    scaled_edits.append(edit)
            elif is_within_tolerance(errors):
                exact_edits.append(edit)
            elif is_within_tolerance(self._compute_errors(edit.add_conditions(mask))):
                masked_edits.append(edit.add_conditions(mask))
        for matching_edits in (exact_edits, masked_edits):
            yield [(edit,) for edit in sorted(matching_edits, key=self._rank_edit)[:MAX_PATCHES]]
        if not self._find_factor(self.errors):
            for edit in sorted(scaled_edits, key=self._rank_edit)[:MAX_RESCALED_EDITS]:
                if self.tester.alternatives:  # the factor may be an allowed convention
                    yield [(edit,)]
                yield self._rescale_step((edit,), self._compute_errors(edit))

    def _test_edit(self, edit: Edit) -> Array | None:
        """Return the errors under `edit`, or None if its recurrence fails `first_failed_update`."""
        evaluator = self._create_evaluator(edit, self.first_failed_update + 1)
        errors = self.tester.compute_errors(evaluator, self.layer)
        if not evaluator.estimates:
            return errors
        is_first_correct = is_within_tolerance(errors[self.first_failed_update])
        return self._compute_errors(edit) if is_first_correct else None

    def _compute_errors(self, edit: Edit) -> Array:
        return self.tester.compute_errors(self._create_evaluator(edit), self.layer)

    def _create_evaluator(self, edit: Edit, update_count: int = 0) -> ModelEvaluator:
        model, name = self.model.add_edits(edit), edit.names[0]
        if name in FORWARD_EQUATIONS or len(edit.names) > 1:  # `edit` affects every layer
            return ModelEvaluator(model, update_count=update_count)
        values, trees = self._get_invariants(name)
        return ModelEvaluator(model, values.copy(), trees, update_count)

    def _compute_invariants(
        self, name: str
    ) -> tuple[dict[QuantityKey, Array], dict[QuantityKey, TreeNode]]:
        """Return the values that precede `name`, and the later equations with constants folded."""
        layer, affected_names = self.layer, self.names[self.names.index(name) :]
        values = {
            key: value
            for key, value in self.evaluator.values.items()
            if key[1] is not layer or key[0] not in affected_names
        }
        evaluator, trees = ModelEvaluator(self.model, values.copy()), {}
        for later_name in affected_names[1:]:
            with suppress(*EVALUATION_ERRORS):
                if tree := self.model.get_tree(later_name, layer):
                    trees[later_name, layer] = evaluator.fold_constants(tree, layer, affected_names)
        return values, trees

    def _resolve_unknown(self, edit: Edit) -> Iterator[Edit]:
        """Yield `edit`, with UNKNOWN, if present, replaced by each expression that fits."""
        if edit.cost < UNKNOWN_COST:
            yield edit
            return
        start = 0.9 if edit.cost > UNKNOWN_BASE_COST else 0.02
        solution = solve_unknown(
            lambda x: self._compute_errors(_bind_unknown(edit, to_node(x))), start
        )
        for cost, tree in express_number(*solution, self.model, self.layer) if solution else ():
            yield _bind_unknown(edit, tree)._replace(cost=edit.cost + cost)

    def _find_factor(self, errors: Array) -> tuple[float, float] | None:
        """Return the least-squares ratio of observed to predicted steps, and its uncertainty."""
        predicted_steps = self.steps - errors.ravel()
        norm = predicted_steps @ predicted_steps
        factor = float(self.steps @ predicted_steps / norm)
        tolerance = max(1, abs(factor))
        is_significant = factor and tolerance < self.max_step / 10
        if is_significant and np.abs(self.steps - factor * predicted_steps).max() <= tolerance:
            return factor, float(tolerance * np.abs(predicted_steps).sum() / norm)
        return None

    def _rescale_step(self, edits: Patch, errors: Array) -> list[Patch]:
        """Return `edits` extended by each rescaling of the step that eliminates `errors`."""
        if not (factor := self._find_factor(errors)):
            return []
        patches = []
        for cost, tree in express_number(*factor, self.model, self.layer):
            if tree.collect_names() & {"σ", "B", "α", "λ"}:
                names = ["G", "δ"]
            else:
                names = ["G"] if self.layer.is_bias else ["δ", "G"]
            rewrite = TreeRewrite(None, 0, tree * X)
            patches += [(*edits, Edit((name,), rewrite, RARE_COST + cost)) for name in names]
        return sorted(patches, key=lambda patch: patch[-1].cost)[:MAX_PATCHES]

    def _rank_edit(self, edit: Edit) -> float:
        """Return the sort key of `edit`: its cost plus NODE_COST for each added node."""
        name = edit.names[0]
        tree = self.layer.get_trees(self.model.conventions)[name]
        return edit.cost + NODE_COST * (edit.rewrite(name, tree).count_nodes() - tree.count_nodes())


def _bind_unknown(edit: Edit, value: TreeNode) -> Edit:
    assert isinstance(edit.rewrite, TreeRewrite)
    return edit._replace(rewrite=edit.rewrite.bind_unknown(value))
