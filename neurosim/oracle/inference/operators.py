"""The functions, reductions and index operations that a formula may contain."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from neurosim.core.activations import LINEAR, Activation
from neurosim.oracle.inference.trees import (
    AXIS_NAMES,
    NEURON,
    SAMPLE,
    SOURCE,
    UPDATE,
    Array,
    Operator,
    TreeNode,
)

EXP = Operator("exp({})", np.exp)
LOG = Operator("ln({})", np.log)
SQRT = Operator("√({})", np.sqrt)
ABS = Operator("|{}|", np.abs)
SIGN = Operator("sign({})", np.sign)
ROUND = Operator("round({})", np.round)
TRUNCATE = Operator("int({})", np.trunc, "int(x) drops the fraction, as integer arithmetic does")
MAXIMUM = Operator("max({}, {})", np.maximum)
MINIMUM = Operator("min({}, {})", np.minimum)
CLIP = Operator("clip({}, ±{})", lambda x, limit: np.minimum(np.maximum(x, -limit), limit))
_BRACKET = "[…] is 1 where the condition holds, and else 0"
GREATER = Operator("[{} > {}]", lambda a, b: (a > b) * 1.0, _BRACKET)
AT_LEAST = Operator("[{} ≥ {}]", lambda a, b: (a >= b) * 1.0, _BRACKET)
EQUAL = Operator("[{} = {}]", lambda a, b: (a == b) * 1.0, _BRACKET)
UNEQUAL = Operator("[{} ≠ {}]", lambda a, b: (a != b) * 1.0, _BRACKET)
SELECT = Operator("({1} if {0} else {2})", np.where)


def _shift_forward(x: Array, axis: int) -> Array:
    result = np.zeros(x.shape)
    result.swapaxes(0, axis)[1:] = x.swapaxes(0, axis)[:-1]
    return result


def _define_family(
    name: str, function: Callable[..., Any], description: str
) -> tuple[Operator, ...]:
    """Return an operator of `function` for each axis. {} in `description` is the index."""
    indices = ("update", "sample of the batch", "w", "v", "u")
    return tuple(
        Operator(
            f"{name}_{axis_name}({{}})",
            partial(function, axis=axis),
            description and f"{name}_{axis_name}(x) is {description.format(indices[axis])}",
            (axis,),
        )
        for axis, axis_name in enumerate(AXIS_NAMES)
    )


SUM = _define_family("Σ", partial(np.add.reduce, keepdims=True), "")
MEAN = _define_family("mean", partial(np.mean, keepdims=True), "the mean of x over every {}")
MAX = _define_family("max", partial(np.max, keepdims=True), "the largest x over every {}")
FIRST = _define_family("first", partial(np.take, indices=[0]), "x of the first {}")
LAST = _define_family("last", partial(np.take, indices=[-1]), "x of the last {}")
CUMULATIVE = _define_family("cumsum", np.cumsum, "the sum of x up to and including this {}")
PREVIOUS = _define_family("previous", _shift_forward, "x of the previous {}, and 0 for the first")
LAGGED = _define_family(
    "lagged",
    lambda x, axis: x.take(np.maximum(np.arange(x.shape[axis]) - 1, 0), axis),
    "x of the previous {}, and its own x for the first",
)
COMMON_FAMILIES = (SUM, MEAN, FIRST, LAST, PREVIOUS, CUMULATIVE)
RARE_FAMILIES = (
    MAX,
    LAGGED,
    _define_family(
        "next",
        lambda x, axis: np.flip(_shift_forward(np.flip(x, axis), axis), axis),
        "x of the next {}, and 0 for the last",
    ),
    _define_family(
        "leading",
        lambda x, axis: x.take(np.arange(x.shape[axis]) + 1, axis, mode="clip"),
        "x of the next {}, and its own x for the last",
    ),
    _define_family(
        "cyclic_previous", partial(np.roll, shift=1), "x of the previous {}, cyclically"
    ),
    _define_family("cyclic_next", partial(np.roll, shift=-1), "x of the next {}, cyclically"),
    _define_family("reversed", np.flip, "x with each {} counted from the other end"),
    _define_family("argmax", partial(np.argmax, keepdims=True), "the {} of the largest x, from 0"),
)


def _define_stream(name: str, function: Callable[..., Array], description: str) -> Operator:
    """Return an operator that applies `function` along the flattened update and sample axes."""

    def apply_to_stream(x: Array) -> Array:
        return function(x.reshape(-1, *x.shape[2:]), axis=0).reshape(x.shape)

    return Operator(
        f"{name}({{}})", apply_to_stream, f"{name}(x) is {description}", (UPDATE, SAMPLE)
    )


PREVIOUS_SAMPLE = _define_stream(
    "previous_sample", _shift_forward, "x of the previous sample, or 0"
)
CUMULATIVE_SAMPLES = _define_stream(
    "cumsum_samples", np.cumsum, "the sum of x over all samples so far"
)


@cache
def define_matrix_operators(row_axis: int) -> list[Operator]:
    """Return the operators that interchange the indices of `row_axis` and of the next axis."""
    axes = row_axis, row_axis + 1

    def transpose(x: Array) -> Array:
        return x.swapaxes(*axes)

    return [
        Operator("transpose({})", transpose, "transpose(x) swaps the two indices of x", axes),
        Operator(
            "reshape({})",
            lambda x: transpose(x.reshape(transpose(x).shape)),
            "reshape(x) is x, stored [to][from], read as if it were stored [from][to]",
            axes,
        ),
        Operator(
            "reshape_back({})",
            lambda x: transpose(x).reshape(x.shape),
            "reshape_back(x) is x, stored [from][to], read as if it were stored [to][from]",
            axes,
        ),
    ]


_define_macro = partial(Operator, is_macro=True)
SOFTMAX = _define_macro("softmax({})", lambda _, x: EXP(x) / SUM[NEURON](EXP(x)))
NORM = _define_macro(
    "‖{}‖",
    lambda layer, x: SQRT(SUM[NEURON](x * x if layer.is_bias else SUM[SOURCE](x * x))),
    "‖x‖ is the Euclidean norm over the layer",
)


@cache
def wrap_function(name: str, function: Callable[[float], float]) -> Operator:
    vectorized_function: Any = np.frompyfunc(function, 1, 1)
    return Operator(f"{name}({{}})", lambda x: vectorized_function(x).astype(float))


def apply_activation(activation: Activation, x: TreeNode) -> TreeNode:
    if activation.is_softmax:
        return SOFTMAX(x)
    return x if activation == LINEAR else wrap_function(activation.name, activation.phi)(x)


def apply_derivative(activation: Activation, x: TreeNode) -> TreeNode:
    if activation == LINEAR:
        return TreeNode(1.0)
    return wrap_function(f"{activation.name}′", activation.phi_prime)(x)


def apply_short_derivative(activation: Activation, o: TreeNode) -> TreeNode:
    """Return φ′ in terms of the output `o`; without `derivative_from_output`, return φ′(`o`)."""
    short_form = activation.derivative_from_output
    return short_form(o) if short_form else apply_derivative(activation, o)


ACTIVATE = _define_macro(
    "φ({})", lambda layer, x: apply_activation(layer.activation, x), "φ is the layer's activation"
)
DIFFERENTIATE = _define_macro(
    "φ′_at({})",
    lambda layer, x: apply_derivative(layer.activation, x),
    "φ′_at(x) is the activation's derivative at x",
)
SHORT_DERIVATIVES = [
    _define_macro(
        f"φ′_{name}({{}})",
        lambda layer, x, offset=offset: apply_short_derivative(
            layer.get_relative_layer(offset).activation, x
        ),
        f"φ′_{name}(x) is the derivative of {owner} activation, given x as its output",
    )
    for name, offset, owner in (
        ("from_output", 0, "the layer's"),
        ("next", 1, "the next layer's"),
        ("previous", -1, "the previous layer's"),
    )
]
