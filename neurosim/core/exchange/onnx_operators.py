"""Converts each ONNX operator to a layer, a scaling or an activation in a `LayerStack`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from neurosim.core.exchange.layer_stack import Floats, LayerStack
from neurosim.core.exchange.onnx_activations import ACTIVATION_NAMES, get_activation_label
from neurosim.core.layers import Convolution, MaxPooling, Shape
from neurosim.errors import InputError

MAX_CLIP_MINIMUM = 1e6  # the layers subtract and re-add min, which loses precision


@dataclass
class ChainNode:
    """A node whose input is the output of `stack`. Its reader updates `stack` and `shape`."""

    operator: str
    attributes: dict[str, Any]
    operands: list[NDArray[Any]]  # the node's constant inputs
    is_data_first: bool  # whether the output of `stack` is the node's first input
    shape: Shape  # of the output of `stack`, including any batch axis
    stack: LayerStack

    def require_attribute(self, name: str, default: Any, *alternatives: Any) -> None:
        if (value := self.attributes.get(name, default)) not in (default, *alternatives):
            raise InputError(f"{name} = {value!r} is not supported; expected {default!r}")

    def broadcast_over_sample(self, values: Any) -> Floats:
        """Return `values` broadcast to one element per output of `stack`."""
        rows = np.broadcast_to(values, self.shape).reshape(-1, self.stack.size)
        if (rows != rows[0]).any():
            raise InputError("the constant operand differs between the samples of a batch")
        return np.array(rows[0], dtype=np.float64)

    def rescale_values(self, scale: Any, offset: Any) -> None:
        self.stack.rescale_values(
            self.broadcast_over_sample(scale), self.broadcast_over_sample(offset)
        )

    def get_image_shape(self) -> Shape:
        if len(self.shape) != 4 or math.prod(self.shape[1:]) != self.stack.size:
            raise InputError(f"expected [batch, channels, rows, columns], got {list(self.shape)}")
        return self.shape[1:]


def read_matmul(node: ChainNode) -> None:
    attributes, (matrix, *biases) = node.attributes, node.operands
    node.require_attribute("transA", 0)
    weights = matrix if attributes.get("transB") else matrix.T
    if weights.shape[1:] != (node.stack.size,) or node.shape[-1] != weights.shape[1]:
        raise InputError(
            f"the weights {list(matrix.shape)} must have {node.stack.size} inputs for a whole"
            f" sample; the input shape is {list(node.shape)}"
        )
    node.shape = *node.shape[:-1], len(weights)
    node.stack.add_dense(weights * attributes.get("alpha", 1))
    if biases:
        read_bias(node, biases[0] * attributes.get("beta", 1))


def read_bias(node: ChainNode, biases: Any) -> None:
    """Add `biases` to the current tensor. A dense layer gets bias edges even if all are 0."""
    layer = node.stack.layers[-1]
    if layer.weights is not None and layer.biases is None and layer.activation == "linear":
        layer.biases = np.zeros(len(layer.weights))
    node.rescale_values(1, biases)


def read_subtraction(node: ChainNode) -> None:
    sign = 1 if node.is_data_first else -1
    node.rescale_values(sign, -sign * node.operands[0])


def read_scaler(node: ChainNode) -> None:
    scale, offset = (np.array(node.attributes[key]) for key in ("scale", "offset"))
    node.rescale_values(scale, -offset * scale)


def read_batch_normalization(node: ChainNode) -> None:
    node.require_attribute("training_mode", 0)
    channel_shape = -1, *[1] * (len(node.shape) - 2)
    gain, bias, mean, variance = (each.reshape(channel_shape) for each in node.operands)
    scale = gain / np.sqrt(variance + node.attributes.get("epsilon", float(np.float32(1e-5))))
    node.rescale_values(scale, bias - mean * scale)


def read_clip(node: ChainNode) -> None:
    if len(node.operands) != 2:
        raise InputError(f"expected 2 constant inputs, min and max, got {len(node.operands)}")
    low, high = (limit.item() for limit in node.operands)
    if not (abs(low) <= MAX_CLIP_MINIMUM and low <= high):
        raise InputError(
            f"expected a min within ±{MAX_CLIP_MINIMUM:g} and at most max, got {low:g} and {high:g}"
        )
    node.stack.add_clipping(low, high)


def read_convolution(node: ChainNode) -> None:
    source, (weights, *biases) = node.get_image_shape(), node.operands
    node.require_attribute("group", 1)
    node.require_attribute("dilations", [1, 1])
    stride = node.attributes.get("strides", [1])[0]
    padding = node.attributes.get("pads", [0])[0]
    node.require_attribute("strides", [stride] * 2)
    node.require_attribute("pads", [padding] * 4)
    kernel = list(weights.shape[2:])
    if node.attributes.get("auto_pad", b"").startswith(b"SAME") and stride == 1:
        padding = kernel[0] // 2
        if kernel != [2 * padding + 1] * 2:
            raise InputError(f"auto_pad requires a square kernel of odd size, got {kernel}")
    else:
        node.require_attribute("auto_pad", b"NOTSET", b"VALID")
    spec = Convolution(convolution=kernel, channels=len(weights), stride=stride, padding=padding)
    node.stack.add_image_layer(spec, source, weights, *biases)
    node.shape = node.shape[0], *spec.compute_shape(source)


def read_max_pooling(node: ChainNode) -> None:
    source, window = node.get_image_shape(), node.attributes["kernel_shape"]
    node.attributes.setdefault("strides", [1, 1])
    node.require_attribute("strides", window)
    node.require_attribute("dilations", [1, 1])
    node.require_attribute("pads", [0] * 4)
    if np.mod(source[1:], window).any():
        node.require_attribute("ceil_mode", 0)
        node.require_attribute("auto_pad", b"NOTSET", b"VALID")
    spec = MaxPooling(max_pool=window)
    node.stack.add_image_layer(spec, source)
    node.shape = node.shape[0], *spec.compute_shape(source)


def read_activation(node: ChainNode) -> None:
    if node.operator == "Softmax":
        axis = node.attributes.get("axis", -1) % len(node.shape)
        if not node.shape[axis] == math.prod(node.shape[axis:]) == node.stack.size:
            raise InputError(f"axis {axis} of {list(node.shape)} must span a whole sample")
    node.stack.apply_activation(get_activation_label(node.operator, node.attributes))


def read_parametric_relu(node: ChainNode) -> None:
    if len(slopes := np.unique(node.operands[0])) != 1:
        raise InputError(f"expected one slope, got {len(slopes)}")
    node.stack.apply_activation(f"leaky-relu:{slopes[0]}")


def read_flatten(node: ChainNode) -> None:
    axis = node.attributes.get("axis", 1)
    node.shape = math.prod(node.shape[:axis]), math.prod(node.shape[axis:])


def read_reshape(node: ChainNode) -> None:
    """Update only `node.shape`. The next layer validates the new shape."""
    sizes = [size or node.shape[axis] for axis, size in enumerate(node.operands[0])]
    node.shape = np.broadcast_to(False, node.shape).reshape(sizes).shape


def read_squeeze(node: ChainNode) -> None:
    function: Any = np.squeeze if node.operator == "Squeeze" else np.expand_dims
    axes = node.operands[0].tolist() if node.operands else node.attributes.get("axes")
    node.shape = function(np.broadcast_to(False, node.shape), axes and tuple(axes)).shape


def read_dropout(node: ChainNode) -> None:
    if any(node.operands[1:]):
        raise InputError("training_mode is set; export the model in evaluation mode")


READERS: dict[str, Callable[[ChainNode], None]] = {
    "Gemm": read_matmul,
    "MatMul": read_matmul,
    "Conv": read_convolution,
    "MaxPool": read_max_pooling,
    "Add": lambda node: read_bias(node, node.operands[0]),
    "Sub": read_subtraction,
    "Mul": lambda node: node.rescale_values(node.operands[0], 0),
    "Div": lambda node: node.rescale_values(1 / node.operands[0], 0),
    "Scaler": read_scaler,
    "BatchNormalization": read_batch_normalization,
    "Clip": read_clip,
    **dict.fromkeys(ACTIVATION_NAMES, read_activation),
    "PRelu": read_parametric_relu,
    "Flatten": read_flatten,
    "Reshape": read_reshape,
    "Squeeze": read_squeeze,
    "Unsqueeze": read_squeeze,
    "Cast": lambda node: node.require_attribute("to", TensorProto.FLOAT, TensorProto.DOUBLE),
    "Dropout": read_dropout,
    "Identity": lambda node: None,
    "ZipMap": lambda node: None,  # only attaches the class labels
}
OPERATORS_WITH_DATA_SECOND = {"Add", "Sub", "Mul"}
