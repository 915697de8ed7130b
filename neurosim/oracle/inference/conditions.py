"""The conditions to which a fault may be limited."""

import math
from collections.abc import Callable, Iterator
from itertools import product
from operator import eq, ge, gt, le, lt, ne
from typing import Any

from neurosim.oracle.inference.model import Condition, Edit
from neurosim.oracle.inference.operators import EQUAL, GREATER
from neurosim.oracle.inference.recording import LayerData
from neurosim.oracle.inference.trees import NEURON_EQUATIONS, UPDATE_NUMBER


def _compare_constants(
    description: str, left: str, relation: Callable[[Any, Any], bool], right: str | float
) -> Condition:
    """Return the condition `relation(left, right)`. A string operand names a layer's constant."""

    def test_layer(layer: LayerData) -> bool:
        # An output layer has no `n_next`, and NaN equals nothing.
        value = layer.constants.get(right, math.nan) if isinstance(right, str) else right
        return relation(layer.constants[left], value)

    return Condition(description, test_layer)


IS_OUTPUT = Condition("", lambda layer: not layer.depth)
IS_HIDDEN = Condition("", lambda layer: layer.depth)
IS_WEIGHT = Condition("", lambda layer: not layer.is_bias)
IS_BIAS = Condition("", lambda layer: layer.is_bias)
FIRST_UPDATE = Condition("in the first update", update_mask=EQUAL(UPDATE_NUMBER, 1))
LATER_UPDATES = Condition("after the first update", update_mask=GREATER(UPDATE_NUMBER, 1))
PROBE_CONDITIONS = (
    _compare_constants("with a batch above 1", "B", gt, 1),
    _compare_constants("with momentum", "α", ne, 0),
    _compare_constants("with decay", "λ", ne, 0),
    _compare_constants("where β is not 1", "β", ne, 1),
    _compare_constants("with two or more outputs", "K", gt, 1),
    _compare_constants("with three or more outputs", "K", gt, 2),
    _compare_constants("with two or more hidden layers", "L", gt, 2),
)
OTHER_CONDITIONS = (
    Condition("in the first layer", lambda layer: layer.number == 1),
    Condition("after the first layer", lambda layer: layer.number > 1),
    Condition("in the last hidden layer", lambda layer: layer.depth == 1),
    Condition("before the last hidden layer", lambda layer: layer.depth > 1),
    _compare_constants("in square layers", "n", eq, "n_in"),
    _compare_constants("where the next layer has the same size", "n", eq, "n_next"),
    _compare_constants("in layers with more neurons than inputs", "n", gt, "n_in"),
    _compare_constants("in layers with fewer neurons than inputs", "n", lt, "n_in"),
    _compare_constants("in layers with at least as many neurons as inputs", "n", ge, "n_in"),
    _compare_constants("in layers with at most as many neurons as inputs", "n", le, "n_in"),
    _compare_constants("with one output", "K", eq, 1),
    _compare_constants("with a batch of 1", "B", eq, 1),
    _compare_constants("without momentum", "α", eq, 0),
    _compare_constants("without decay", "λ", eq, 0),
)


def iterate_scopes(edit: Edit, layer: LayerData) -> Iterator[Edit]:
    """Yield `edit` for each set of groups and activations that includes `layer`, widest first."""
    role_conditions: list[Condition | None] = [None]
    if IS_OUTPUT not in edit.conditions and IS_HIDDEN not in edit.conditions:
        role_conditions.append(IS_HIDDEN if layer.depth else IS_OUTPUT)
    if set(edit.names) <= set(NEURON_EQUATIONS):
        scope_conditions = [
            Condition("", lambda other: other.activation == layer.activation),
            Condition("", lambda other: not other.activation.is_softmax),
        ]
    else:
        scope_conditions = [IS_BIAS if layer.is_bias else IS_WEIGHT]
    for choice in product(role_conditions, [None, *scope_conditions]):
        conditions = list(filter(None, choice))
        yield edit._replace(cost=edit.cost + 0.001 * len(conditions)).add_conditions(*conditions)
