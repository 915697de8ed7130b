"""Evaluates a model on a recording, for all updates at once."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from neurosim.oracle.inference.model import EquationModel
from neurosim.oracle.inference.operators import PREVIOUS, PREVIOUS_SAMPLE
from neurosim.oracle.inference.recording import (
    ZERO,
    BoundedArray,
    LayerData,
    UndefinedValueError,
    to_array,
)
from neurosim.oracle.inference.trees import (
    MULTIPLY,
    NEURON,
    NEURON_EQUATIONS,
    SAMPLE,
    SOURCE,
    UPDATE,
    Array,
    FoldedConstant,
    Operator,
    Symbol,
    TreeNode,
)

type QuantityKey = tuple[str, LayerData]

EVALUATION_ERRORS = (ValueError, ArithmeticError)  # also from shapes that do not broadcast
RECURRENCES = (PREVIOUS[UPDATE], PREVIOUS_SAMPLE)


class ModelEvaluator:
    """Computes and caches each quantity of `model` on demand.

    Attributes:
        values: The cache of quantities, which the caller may prepopulate.
        trees: Equations that take precedence over those of `model`.
        update_count: The number of updates for which recurrences are solved, or 0 for all.
        estimates: The current iterate of each quantity that depends on its own previous value.
    """

    def __init__(
        self,
        model: EquationModel,
        values: dict[QuantityKey, Any] | None = None,
        trees: dict[QuantityKey, TreeNode] | None = None,
        update_count: int = 0,
    ) -> None:
        self.model, self.update_count = model, update_count
        self.values, self.trees = values or {}, trees or {}
        self.estimates: dict[QuantityKey, Any] = {}
        self.node_count = 0
        self._stack: list[QuantityKey] = []

    def load_value(self, measurement: BoundedArray) -> Any:
        return measurement.value

    def apply_function(self, function: Callable[..., Array], *operands: Any) -> Any:
        return function(*operands)

    def predict_parameters(self, layer: LayerData) -> Any:
        """Return the parameters of `layer` after each update."""
        return self.get_quantity("new W", layer)

    def get_quantity(self, name: str, layer: LayerData) -> Any:
        key = name, layer.get_owner(name)
        if (value := self.values.get(key)) is None:
            data = layer.data.get(name)
            value = self.values[key] = self.load_value(data) if data else self._solve_equation(key)
        return value

    def _solve_equation(self, key: QuantityKey) -> Any:
        name, layer = key
        tree = self.trees.get(key) or self.model.get_tree(name, layer)
        if key in self._stack or not tree:
            raise UndefinedValueError(f"{name} has a circular dependency or no equation")
        self._stack.append(key)
        try:
            value = self.evaluate_tree(tree, layer)
            return self._iterate_recurrence(key, tree, value) if key in self.estimates else value
        finally:
            self._stack.pop()

    def _iterate_recurrence(self, key: QuantityKey, tree: TreeNode, value: Any) -> Any:
        """Solve the recurrence `tree` by fixed-point iteration, from the first iterate `value`."""
        name, layer = key
        sample_count = layer.get_size(SAMPLE) if name in NEURON_EQUATIONS else 1
        iteration_count = (self.update_count or layer.get_size(UPDATE)) * sample_count - 1
        if iteration_count > 2:
            tree = self.fold_constants(tree, layer, [name])
        for _ in range(iteration_count):
            self.estimates[key] = value
            value = self.evaluate_tree(tree, layer)
        return value

    def evaluate_tree(self, node: TreeNode, layer: LayerData) -> Any:
        head = node.head
        self.node_count += 1
        if isinstance(head, Operator):
            return self._apply_operator(head, node.operands, layer)
        if isinstance(head, FoldedConstant):
            return head.value
        if isinstance(head, Symbol):
            return self._evaluate_symbol(head, layer)
        return self.load_value(BoundedArray(to_array(head)))

    def fold_constants(
        self, tree: TreeNode, layer: LayerData, variables: Collection[str]
    ) -> TreeNode:
        """Return `tree` with each subtree that reads none of `variables` replaced by its value."""

        def fold_subtree(node: TreeNode) -> TreeNode | None:
            if node.collect_names().isdisjoint(variables):
                return TreeNode(FoldedConstant(self.evaluate_tree(node, layer)))
            return None

        return tree.rewrite_subtrees(fold_subtree)

    def _apply_operator(
        self, operator: Operator, operands: tuple[TreeNode, ...], layer: LayerData
    ) -> Any:
        if operator.is_macro:
            return self.evaluate_tree(operator.function(layer, *operands), layer)
        if operator in RECURRENCES and self._is_being_solved(operands[0]):
            first_value = self._get_estimate(self._stack[-1])
        else:
            first_value = self.evaluate_tree(operands[0], layer)
        if len(operands) == 2:
            if first_value is ZERO and operator is MULTIPLY:  # skips a recurrence where α is 0
                return ZERO
            second_value = self.evaluate_tree(operands[1], layer)
            return self.apply_function(operator.function, first_value, second_value)
        if operator.axes:
            return self.apply_function(partial(_apply_along_axes, operator, layer), first_value)
        other_values = [self.evaluate_tree(operand, layer) for operand in operands[1:]]
        return self.apply_function(operator.function, first_value, *other_values)

    def _is_being_solved(self, node: TreeNode) -> bool:
        return bool(self._stack) and node.head == Symbol(self._stack[-1][0])

    def _get_estimate(self, key: QuantityKey) -> Any:
        if key not in self.estimates:
            self.estimates[key] = self.load_value(BoundedArray(ZERO))
        return self.estimates[key]

    def _evaluate_symbol(self, symbol: Symbol, layer: LayerData) -> Any:
        name, offset, axis = symbol
        value = self.get_quantity(name, layer.get_relative_layer(offset) if offset else layer)
        if axis != NEURON - offset:  # an index of another layer is taken modulo its size
            indices = np.arange(layer.get_size(axis))
            value = self.apply_function(lambda x: x.take(indices, NEURON, mode="wrap"), value)
            if name == "W":
                sources = np.arange(layer.get_size(NEURON))
                value = self.apply_function(lambda x: x.take(sources, SOURCE, mode="wrap"), value)
        if axis == NEURON:
            return value
        order = (0, 1, 4, 2, 3) if axis == SOURCE else (0, 1, 3, 4, 2)
        return self.apply_function(lambda x: x.transpose(order), value)


def _apply_along_axes(operator: Operator, layer: LayerData, x: Array) -> Any:
    """Apply `operator` to `x`, broadcast to the full size of the operator's axes."""
    for axis in operator.axes:
        if x.shape[axis] == 1 and (size := layer.get_size(axis)) > 1:
            x = x.repeat(size, axis)
    return operator.function(x)


class RoundingBound(NamedTuple):
    """The maximum rounding error of one operation."""

    relative: float
    absolute: float


class BoundedEvaluator(ModelEvaluator):
    """Computes BoundedArrays, whose radii bound rounding and printing errors to first order."""

    def __init__(self, model: EquationModel, rounding: RoundingBound) -> None:
        super().__init__(model)
        self.rounding = rounding

    def load_value(self, measurement: BoundedArray) -> BoundedArray:
        """Return `measurement` with one rounding error added to each non-integer's radius."""
        value, radius = measurement
        is_inexact = value != np.rint(value)
        return BoundedArray(value, radius + self.rounding.relative * np.abs(value) * is_inexact)

    def apply_function(self, function: Callable[..., Array], *operands: Any) -> BoundedArray:
        result = function(*[operand.value for operand in operands])
        radius = _propagate_radii(function, operands, result)
        return self.load_value(BoundedArray(result, radius + self.rounding.absolute * (radius > 0)))

    def compare_parameters(self, layer: LayerData) -> BoundedArray:
        """Return observed − predicted parameters of `layer`, with the error bound."""
        actual, expected = (
            self.load_value(layer.observed_parameters),
            self.predict_parameters(layer),
        )
        difference = self.apply_function(np.subtract, actual, expected)
        if difference.value.shape != actual.value.shape:
            raise UndefinedValueError(f"shape {difference.value.shape} ≠ {actual.value.shape}")
        return difference


def _propagate_radii(
    function: Callable[..., Array], operands: tuple[BoundedArray, ...], result: Array
) -> Any:
    """Return the sum, over `operands`, of the change in `result` that the radius can cause."""
    if function in (np.add, np.subtract):
        return operands[0].radius + operands[1].radius
    if function is np.multiply:
        left, right = operands
        return left.radius * np.abs(right.value) + right.radius * np.abs(left.value)
    values = [operand.value for operand in operands]
    total: Array | float = 0.0
    for index, (value, radius) in enumerate(operands):
        low_deviation, high_deviation = (
            np.abs(function(*values[:index], endpoint, *values[index + 1 :]) - result)
            for endpoint in (value - radius, value + radius)
        )
        total = total + np.fmax(low_deviation, high_deviation)
    return total
