"""The ONNX operators of each activation."""

from typing import Any

import numpy as np
from onnx import NodeProto

from neurosim.core.activations import get_activation
from neurosim.core.exchange.onnx_file import Tensors, evaluate_nodes

OPERATORS = {
    "relu": "Relu",
    "logistic": "Sigmoid",
    "tanh": "Tanh",
    "softmax": "Softmax",
    "softplus": "Softplus",
    "leaky-relu": "LeakyRelu",
    "elu": "Elu",
    "gelu": "Gelu",
    "sin": "Sin",
    "cos": "Cos",
    "exp": "Exp",
}
ACTIVATION_NAMES = {operator: name for name, operator in OPERATORS.items()}

# Exporters decompose these activations into elementwise operators, in exporter-specific ways.
COMPOSITE_ACTIVATIONS = ("silu", "gelu", "gelu-tanh", "softplus", "step", "sign")
COMPOSITE_OPERATORS = {
    *("Add", "Sub", "Mul", "Div", "Pow", "Greater", "Where", "Concat"),
    *("Erf", "Sigmoid", "Softplus", "Tanh"),
}
COMPLEMENT = "complement"  # not an activation: the output [1 − p, p] of a binary classifier
TOLERANCE = 1e-6  # the constants of a composite activation are rounded to float32
MAGNITUDES = np.concatenate([np.arange(0, 6, 0.25), np.logspace(-6, 12, 19)])
TEST_ARGUMENTS = np.concatenate([MAGNITUDES, -MAGNITUDES])[:, None]


def get_activation_label(operator: str, attributes: dict[str, Any]) -> str:
    """Return the label of the activation that `operator` computes with `attributes`."""
    name = ACTIVATION_NAMES[operator]
    if attributes.get("approximate") == b"tanh":
        return "gelu-tanh"
    parameter = get_activation(name).parameter
    return f"{name}:{attributes.get('alpha', float(np.float32(parameter)))}" if parameter else name


def identify_composite(
    nodes: list[NodeProto], input_name: str, constants: Tensors, opset: int
) -> str | None:
    """Return the activation that `nodes` compute from the tensor `input_name`, or None."""
    actual = evaluate_nodes(nodes, constants | {input_name: TEST_ARGUMENTS}, opset)
    if np.array_equal(actual, np.hstack([1 - TEST_ARGUMENTS, TEST_ARGUMENTS])):
        return COMPLEMENT
    if (actual.shape, actual.dtype) != (TEST_ARGUMENTS.shape, TEST_ARGUMENTS.dtype):
        return None
    for name in COMPOSITE_ACTIVATIONS:
        expected = np.vectorize(get_activation(name).phi)(TEST_ARGUMENTS)
        if np.allclose(actual, expected, TOLERANCE, TOLERANCE):
            return name
    return None
