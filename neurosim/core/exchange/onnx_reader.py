"""Reads an ONNX graph that is a chain of layers."""

import json
import math
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, ValueInfoProto
from onnx.checker import ValidationError

from neurosim.core.builders import name_layers
from neurosim.core.exchange import onnx_file
from neurosim.core.exchange.layer_stack import LayerStack
from neurosim.core.exchange.onnx_activations import (
    COMPLEMENT,
    COMPOSITE_OPERATORS,
    identify_composite,
)
from neurosim.core.exchange.onnx_operators import OPERATORS_WITH_DATA_SECOND, READERS, ChainNode
from neurosim.core.layers import Shape
from neurosim.core.neuron import Neuron
from neurosim.core.validation import check_size, find_layer_errors
from neurosim.errors import InputError, locate_errors

DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
LABEL_OPERATORS = {"ArrayFeatureExtractor", "Reshape", "Cast", "Identity"}  # after an ArgMax
ORDER_PRESERVING_OPERATORS = {"ZipMap", "Identity", "Softmax"}
KNOWN_OPERATORS = {
    *READERS,
    *COMPOSITE_OPERATORS,
    *onnx_file.WEIGHT_OPERATORS,
    *onnx_file.SHAPE_OPERATORS,
    *("Constant", "Shape"),
}
MAX_COMPOSITE_NODES = 12
MAX_NODES = 10_000
# The exceptions that NumPy, json and onnx raise for malformed tensors, attributes and metadata.
INVALID_MODEL_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    ArithmeticError,
    RuntimeError,
    ValidationError,
)


def read_keys(path: Path) -> dict[str, Any]:
    model = onnx_file.load_model(path)
    with locate_errors(path), np.errstate(all="ignore"):  # `Network` reports non-finite weights
        try:
            return ChainReader(model, path.parent).read_keys()
        except InputError:
            raise
        except INVALID_MODEL_ERRORS as error:
            raise InputError(f"is not a valid ONNX model: {error}") from None


class ChainReader:
    """Traverses the graph along its single data tensor, from the input to the output."""

    def __init__(self, model: ModelProto, directory: Path) -> None:
        self.model, self.directory = model, directory
        self.opset = max(each.version for each in model.opset_import if each.domain in DOMAINS)
        self.nodes, self.output_names = _remove_label_branch(model)
        _check_operators(self.nodes)
        self.constants = {
            tensor.name: onnx_file.read_tensor(tensor, directory)
            for tensor in model.graph.initializer
        }
        inputs = [each for each in model.graph.input if each.name not in self.constants]
        if (len(inputs), len(self.output_names)) != (1, 1):
            raise InputError(
                f"expected one input and one output, got {[each.name for each in inputs]} and"
                f" {self.output_names}"
            )
        self.current_name, shape = inputs[0].name, _get_input_shape(inputs[0])
        self.shapes = {self.current_name: shape}
        self.stack = LayerStack(math.prod(shape[1:] or shape))
        self.pending_use_counts = Counter(
            name for node in self.nodes if node.op_type != "Shape" for name in node.input
        )
        self.composite_nodes: list[NodeProto] = []  # the pending nodes of a composite activation

    def read_keys(self) -> dict[str, Any]:
        for node in self.nodes:
            try:
                self._read_node(node)
            except INVALID_MODEL_ERRORS as error:
                name = node.name or node.output[0]
                raise InputError(f"{node.op_type} {name!r}: {error}") from None
        if self.composite_nodes:
            raise InputError(self._describe_composite())
        if self.output_names != [self.current_name]:
            raise InputError(f"the output {self.output_names[0]!r} is not the chain's last tensor")
        keys = self.stack.build_keys()
        for index, names in self._read_neuron_names().items():
            keys["layers"] = _apply_names(keys["layers"], index, names)
        return keys

    def _read_node(self, node: NodeProto) -> None:
        if node.op_type == "Shape":
            attributes, shape = onnx_file.get_attributes(node), self.shapes[node.input[0]]
            axis_slice = slice(attributes.get("start"), attributes.get("end"))
            self.constants[node.output[0]] = np.array(shape[axis_slice])
            return
        data_names = [name for name in node.input if name and name not in self.constants]
        self.pending_use_counts.subtract(data_names)
        if not data_names:
            self.constants[node.output[0]] = onnx_file.compute_constant(
                node, self.constants, self.opset, self.directory
            )
        elif (
            self.composite_nodes
            or self.pending_use_counts[self.current_name]
            or data_names != [self.current_name]
            or node.op_type not in READERS
        ):
            self._extend_composite(node)
        else:
            self._read_chain_node(node)

    def _read_chain_node(self, node: NodeProto) -> None:
        chain_node = ChainNode(
            node.op_type,
            onnx_file.get_attributes(node),
            [self.constants[name] for name in node.input if name in self.constants],
            node.input[0] == self.current_name,
            self.shapes[self.current_name],
            self.stack,
        )
        if not (chain_node.is_data_first or node.op_type in OPERATORS_WITH_DATA_SECOND):
            raise InputError("the data tensor must be the operator's first input")
        READERS[node.op_type](chain_node)
        self._advance_to(node, chain_node.shape)

    def _extend_composite(self, node: NodeProto) -> None:
        """Append `node` to `composite_nodes`, and apply them once they compute an activation."""
        self.composite_nodes.append(node)
        operands = [self.constants[name] for name in node.input if name in self.constants]
        if (
            node.op_type not in COMPOSITE_OPERATORS
            or any(operand.size != 1 for operand in operands)
            or len(node.input) > 3
            or len(self.composite_nodes) > MAX_COMPOSITE_NODES
        ):
            raise InputError(self._describe_composite())
        earlier_names = [self.current_name, *(each.output[0] for each in self.composite_nodes[:-1])]
        if any(self.pending_use_counts[name] for name in earlier_names):
            return
        shape = self.shapes[self.current_name]
        match identify_composite(
            self.composite_nodes, self.current_name, self.constants, self.opset
        ):
            case None:
                return
            case name if name == COMPLEMENT:
                self.stack.prepend_complement()
                shape = *shape[:-1], 2
            case name:
                self.stack.apply_activation(name)
        self.composite_nodes = []
        self._advance_to(node, shape)

    def _advance_to(self, node: NodeProto, shape: Shape) -> None:
        self.current_name = node.output[0]
        self.shapes[self.current_name] = shape

    def _describe_composite(self) -> str:
        operators = ", ".join(node.op_type for node in self.composite_nodes)
        if self.pending_use_counts[self.current_name]:
            return (
                f"{self.current_name!r} is the input of several nodes, as in a residual connection;"
                " the graph must be a chain without branches"
            )
        return (
            f"the operators {operators} after {self.current_name!r} are neither a layer nor a known"
            " activation; the graph must be a chain without branches"
        )

    def _read_neuron_names(self) -> dict[int, Any]:
        """Return the names in the first and the last layer, from metadata or class labels."""
        metadata = {entry.key: entry.value for entry in self.model.metadata_props}
        if self.model.producer_name == "neurosim":
            keys = {0: "inputs", -1: "outputs"}
            return {index: json.loads(metadata.get(key, "[]")) for index, key in keys.items()}
        lookups = [
            each for each in self.model.graph.node if each.op_type == "ArrayFeatureExtractor"
        ]
        labels: Any = self.constants.get(lookups[0].input[0], []) if lookups else []
        return {-1: [f"p_{label}" for label in labels]}


def _apply_names(layers: list[Any], index: int, names: list[str]) -> list[Any]:
    """Return `layers` with `names` at `index`, or unchanged if `names` are invalid there."""
    if layers[index] != len(names):
        return layers
    named_layers = list(layers)
    named_layers[index] = names
    neurons = [list(map(Neuron, layer)) for layer in name_layers(named_layers)]
    return layers if any(find_layer_errors(neurons)) else named_layers


def _remove_label_branch(model: ModelProto) -> tuple[list[NodeProto], list[str]]:
    """Return the nodes and outputs of `model`, without a classifier's ArgMax label branch."""
    graph, label_names, nodes = model.graph, set[str](), []
    outputs = [each.name for each in graph.output]
    sources = [node.input[0] for node in graph.node if node.op_type in ORDER_PRESERVING_OPERATORS]
    score_names = {*outputs, *sources}
    for node in graph.node:
        is_arg_max = node.op_type == "ArgMax" and node.input[0] in score_names
        if is_arg_max or (node.op_type in LABEL_OPERATORS and label_names & set(node.input)):
            label_names.update(node.output)
        else:
            nodes.append(node)
    return nodes, [name for name in outputs if name not in label_names]


def _check_operators(nodes: list[NodeProto]) -> None:
    if len(nodes) > MAX_NODES:
        raise InputError(f"{len(nodes):,} nodes exceed the limit of {MAX_NODES:,}")
    names = {n.op_type if n.domain in DOMAINS else f"{n.domain}.{n.op_type}" for n in nodes}
    if unknown_operators := sorted(names - KNOWN_OPERATORS):
        hint = "; export the model with Softmax" if "LogSoftmax" in unknown_operators else ""
        raise InputError(
            f"unsupported operators: {', '.join(unknown_operators)}; expected a chain of"
            f" Gemm, MatMul, Add, Conv, MaxPool, Flatten, Reshape and activations{hint}"
        )


def _get_input_shape(value: ValueInfoProto) -> Shape:
    """Return the shape of `value`. A variable batch axis gets the size 1."""
    sizes = [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]
    if min(sizes[1:] or sizes, default=0) < 1:
        raise InputError(f"the input {value.name!r} requires a fixed size on each non-batch axis")
    shape = max(sizes[0], 1), *sizes[1:]
    check_size(math.prod(shape), f"values in the input {value.name!r}")
    return shape
