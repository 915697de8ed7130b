"""Solves for the unknown constant in an edit, and expresses it in named constants."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import mul

import numpy as np

from neurosim.oracle.inference.coefficients import Coefficient, identify_coefficient
from neurosim.oracle.inference.evaluation import ModelEvaluator
from neurosim.oracle.inference.model import EquationModel
from neurosim.oracle.inference.notation import format_node
from neurosim.oracle.inference.recording import LayerData
from neurosim.oracle.inference.trees import Array, TreeNode, make_symbol, to_node

MAX_ITERATIONS = 12
RATE, MOMENTUM, DECAY, BATCH_SIZE = map(make_symbol, "σαλB")
STEP_CONSTANTS = (RATE, MOMENTUM, 1 - MOMENTUM, DECAY, BATCH_SIZE, to_node(2))
LAYER_CONSTANTS = tuple(map(make_symbol, ("K", "n_next", "n_in", "n", "β")))


def solve_unknown(
    compute_errors: Callable[[float], Array], start: float
) -> tuple[float, float] | None:
    """Return the root of `compute_errors` and its uncertainty, by the secant method."""
    previous_x, current_x = start, start * 1.25
    previous_errors = compute_errors(previous_x).ravel()
    for _ in range(MAX_ITERATIONS):
        errors = compute_errors(current_x).ravel()
        slope = (errors - previous_errors) / (current_x - previous_x)
        if not (curvature := slope @ slope) > 0:
            return None
        change = -(slope @ errors) / curvature
        if np.abs(errors).max() <= 1:
            return float(current_x + change), float(np.abs(slope).sum() / curvature)
        if not change * change * curvature > 0.1 * (errors @ errors):  # stagnation
            return None
        previous_x, previous_errors, current_x = current_x, errors, current_x + change
    return None


def express_number(
    value: float, uncertainty: float, model: EquationModel, layer: LayerData
) -> Iterator[tuple[float, TreeNode]]:
    """Yield the trees that may represent `value`, each with its cost."""
    trees = {format_node(tree): tree for tree in (*STEP_CONSTANTS, *LAYER_CONSTANTS)}
    if "n_next" not in layer.constants:
        del trees["n_next"], trees["n"]  # n is K
    evaluator = ModelEvaluator(model)
    constants = {name: evaluator.evaluate_tree(tree, layer).item() for name, tree in trees.items()}
    *products, number = identify_coefficient(value, uncertainty, constants)
    for coefficient in products:
        yield 0.01 * coefficient.degree, _build_product(coefficient, trees)
    yield 0.025, to_node(number.number)
    yield 0.1, to_node(float(f"{value:.6g}"))


def _build_product(coefficient: Coefficient, trees: dict[str, TreeNode]) -> TreeNode:
    factors = (
        trees[name] if power > 0 else 1 / trees[name]
        for name, power in coefficient.powers
        for _ in range(abs(power))
    )
    return reduce(mul, factors, to_node(coefficient.number))
