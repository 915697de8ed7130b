"""Writes a layered network as an ONNX model, from `input` to `output`."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from neurosim.core.activations import Activation, make_fire_at_zero
from neurosim.core.activations.modern import GELU_CUBIC, GELU_SCALE
from neurosim.core.activations.registry import BUILT_IN_ACTIVATIONS
from neurosim.core.aggregations import MAX, SUM
from neurosim.core.exchange import ScaledColumn
from neurosim.core.exchange.onnx_activations import OPERATORS
from neurosim.core.layers import Convolution, ImageInput, LayerSpec, MaxPooling, compute_shapes
from neurosim.core.matrices import LayerArrays, LayerConnector, read_arrays
from neurosim.core.neuron import Neuron
from neurosim.core.validation import check_edges, check_nodes
from neurosim.errors import InputError, check_choice

if TYPE_CHECKING:
    from neurosim.core.network import Network

OPSET, IR_VERSION = 20, 9  # the first versions with Gelu, for compatibility with older runtimes
PRECISIONS = {"float64": TensorProto.DOUBLE, "float32": TensorProto.FLOAT}
BUILT_IN_FUNCTIONS = {
    phi.function for each in BUILT_IN_ACTIVATIONS for phi in (each, make_fire_at_zero(each))
}


def format_onnx(
    network: Network,
    precision: str = "float64",
    inputs: Sequence[ScaledColumn] = (),
    outputs: Sequence[ScaledColumn] = (),
) -> bytes:
    """Return the serialized model. `inputs` and `outputs` default to the unscaled neurons."""
    check_choice("precision", precision, PRECISIONS)
    if network.context:
        raise InputError("network: context units cannot be written as ONNX; remove the context")
    check_nodes(network)
    check_edges(network)
    inputs = inputs or [ScaledColumn(u.name) for u in network.inputs]
    outputs = outputs or [ScaledColumn(u.name) for u in network.outputs]
    input_spec = network.layer_specs[0] if network.layer_specs else None
    input_shape = input_spec.shape if isinstance(input_spec, ImageInput) else [len(inputs)]

    chain = NodeChain(precision)
    chain.append_input_scaling(inputs, input_shape)
    chain.append_network(network)
    chain.append_unless_neutral("Mul", [column.spread for column in outputs], 1)
    chain.append_unless_neutral("Add", [column.center for column in outputs], 0)
    model = chain.build_model(input_shape, len(outputs))
    for key, columns in (("inputs", inputs), ("outputs", outputs)):
        model.metadata_props.add(key=key, value=json.dumps([column.name for column in columns]))
    return bytes(model.SerializeToString())


def _check_image_edges(network: Network, arrays: list[LayerArrays]) -> None:
    """Raise InputError if a convolution or pooling layer's edges differ from its spec."""
    image_layer_count = len(compute_shapes(network.layer_specs))
    if not image_layer_count:
        return
    names = [[u.name for u in layer] for layer in network.layers[:image_layer_count]]
    connector = LayerConnector(names, network.layer_specs[:image_layer_count])
    connector.connect_layers(arrays[: image_layer_count - 1])
    expected = {
        (u, v, weight) for u, v, key in connector.edges if (weight := connector.parameters[key])
    }
    neurons = [*layer for layer in network.layers[:image_layer_count]]
    edges: Any = network.graph.in_edges(neurons, "weight")
    if difference := expected ^ {(u.name, v.name, weight) for u, v, weight in edges if weight}:
        u, v, _ = min(difference)
        raise InputError(f"network: the edge {u}->{v} differs from its convolution or pooling")


class NodeChain:
    """Builds a model in which each node's input is the output of the previous node."""

    def __init__(self, precision: str) -> None:
        self.precision, self.current_name = precision, "input"
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def build_model(self, input_shape: list[int], output_count: int) -> ModelProto:
        self.nodes[-1].output[0] = "output"
        element_type = PRECISIONS[self.precision]
        inputs = [helper.make_tensor_value_info("input", element_type, ["batch", *input_shape])]
        outputs = [helper.make_tensor_value_info("output", element_type, ["batch", output_count])]
        return helper.make_model(
            helper.make_graph(self.nodes, "network", inputs, outputs, self.constants),
            producer_name="neurosim",
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
        )

    def append_node(self, operator: str, *operands: Any, **attributes: Any) -> None:
        """Append a node for `operator`. Each of `operands` is a tensor name or a constant."""
        name, input_names = f"{operator.lower()}{len(self.nodes) + 1}", [self.current_name]
        for index, operand in enumerate(operands, 1):
            input_names.append(operand if isinstance(operand, str) else f"{name}.{index}")
            if not isinstance(operand, str):
                array = np.array(operand, dtype=self.precision)
                self.constants.append(numpy_helper.from_array(array, input_names[-1]))
        self.nodes.append(helper.make_node(operator, input_names, [name], name, **attributes))
        self.current_name = name

    def append_unless_neutral(self, operator: str, operand: Any, neutral_element: int) -> None:
        if np.not_equal(operand, neutral_element).any():
            self.append_node(operator, operand)

    def append_input_scaling(self, columns: Sequence[ScaledColumn], shape: list[int]) -> None:
        limits = {column.limit for column in columns if column.spread}
        self.append_unless_neutral("Sub", np.reshape([c.center for c in columns], shape), 0)
        spreads = [column.spread or np.inf for column in columns]
        self.append_unless_neutral("Div", np.reshape(spreads, shape), 1)
        if len(limits) > 1:
            upper_limits = np.reshape([column.limit or np.inf for column in columns], shape)
            self.append_node("Min", upper_limits)
            self.append_node("Max", -upper_limits)
        elif limit := next(iter(limits), None):
            self.append_node("Clip", -limit, limit)

    def append_network(self, network: Network) -> None:
        """Append the layers of `network`, and a Flatten if the last layer is an image."""
        specs = network.layer_specs or [None] * len(network.layers)
        arrays = read_arrays(network)
        _check_image_edges(network, arrays)
        for index, layer in enumerate(network.layers[1:], 1):
            if specs[index - 1] and not specs[index]:
                self.append_node("Flatten")
            has_biases = any(network.graph.has_edge(network.bias, u) for u in layer)
            weights, biases = arrays[index - 1]
            self._append_layer(layer, specs[index], [weights, biases] if has_biases else [weights])
        if specs[-1]:
            self.append_node("Flatten")

    def _append_layer(self, layer: list[Neuron], spec: LayerSpec, arrays: list[Any]) -> None:
        neuron, aggregation = layer[0], MAX if isinstance(spec, MaxPooling) else SUM
        for u in layer:
            if (u.activation, u.beta, u.aggregation) != (
                neuron.activation,
                neuron.beta,
                aggregation,
            ):
                raise InputError(
                    f"network: {u} cannot be written as ONNX; its layer requires a single"
                    f" activation, a single beta, and the aggregation {aggregation.name!r}"
                )
        if isinstance(spec, MaxPooling):
            self.append_node("MaxPool", kernel_shape=spec.max_pool, strides=spec.max_pool)
        elif isinstance(spec, Convolution):
            self.append_node("Conv", *arrays, strides=[spec.stride] * 2, pads=[spec.padding] * 4)
        else:
            self.append_node("Gemm", *arrays, transB=1)
        self.append_unless_neutral("Mul", neuron.beta, 1)
        if spec and neuron.activation.is_softmax:
            self.append_node("Flatten")
        self._append_activation(neuron.activation)

    def _append_activation(self, phi: Activation) -> None:
        """Append `phi`. A parameter that float32 cannot represent becomes a PRelu slope."""
        argument_name, parameter = self.current_name, phi.parameter
        match phi.name if phi.function in BUILT_IN_FUNCTIONS else None:
            case "linear":
                pass
            case "step" | "sign":
                self.append_node("GreaterOrEqual" if phi.fires_at_zero else "Greater", 0)
                self.append_node("Where", phi.high, phi.low)
            case "silu":
                self.append_node("Sigmoid")
                self.append_node("Mul", argument_name)
            case "gelu-tanh":  # Gelu's constants are float32. ½(1 + tanh u) = logistic(2u)
                self.append_node("Mul", argument_name)
                self.append_node("Mul", 2 * GELU_SCALE * GELU_CUBIC)
                self.append_node("Add", 2 * GELU_SCALE)
                self.append_node("Mul", argument_name)
                self.append_node("Sigmoid")
                self.append_node("Mul", argument_name)
            case name if name is None or name not in OPERATORS:
                raise InputError(f"activation: ONNX has no operator for {phi.name!r}")
            case name if parameter is None:
                self.append_node(OPERATORS[name])
            case name if float(np.float32(parameter)) == parameter or self.precision == "float32":
                self.append_node(OPERATORS[name], alpha=parameter)
            case name:
                if name == "elu":
                    self.append_node("Elu")
                self.append_node("PRelu", parameter)
