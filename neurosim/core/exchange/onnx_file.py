"""Loads an ONNX file: its graph, and the tensors that do not depend on the input's values."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
lazy from onnx.reference import ReferenceEvaluator

from neurosim.core.validation import check_size
from neurosim.errors import InputError
from neurosim.files import read_bytes

MAX_MODEL_BYTES = 100_000_000
MAX_SHAPE_VALUES = 16  # the maximum size of an operand of SHAPE_OPERATORS
WEIGHT_OPERATORS = {"Cast", "Identity", "Reshape", "Transpose"}  # none increases the tensor size
SHAPE_OPERATORS = {"Concat", "Gather", "Slice", "Squeeze", "Unsqueeze"}

type Tensors = dict[str, NDArray[Any]]


def load_model(path: Path, *, validate: bool = True) -> onnx.ModelProto:
    """Return the model at `path`, without reading its external data."""
    content = read_bytes(path, MAX_MODEL_BYTES)
    try:
        model = onnx.load_model_from_string(content)
        if validate:
            onnx.checker.check_model(path)
    except (DecodeError, onnx.checker.ValidationError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: is not a valid ONNX model: {error}") from None
    return model


def list_external_files(path: Path) -> set[Path]:
    """Return the files that hold the values of the model's initializers and constants."""
    graph = load_model(path, validate=False).graph
    tensors = [*graph.initializer, *(each.t for node in graph.node for each in node.attribute)]
    return {path.parent / location for tensor in tensors for location in _list_locations(tensor)}


def _list_locations(tensor: TensorProto) -> list[str]:
    return [entry.value for entry in tensor.external_data if entry.key == "location"]


def read_tensor(tensor: TensorProto, directory: Path) -> NDArray[Any]:
    """Return the values of `tensor`. External data must be a file in `directory`."""
    check_size(int(np.prod(tensor.dims, dtype=object)), f"values in {tensor.name!r}")
    for location in _list_locations(tensor):
        file = (directory / location).resolve()
        if file.parent != directory.resolve() or file.stat().st_size > MAX_MODEL_BYTES:
            raise InputError(
                f"the external data {location!r} must be a file in the model's directory, of at"
                f" most {MAX_MODEL_BYTES / 1e6:g} MB"
            )
    return _widen_floats(numpy_helper.to_array(tensor, str(directory)))


def _widen_floats(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "c":
        raise InputError(f"expected real numbers, got a tensor of {array.dtype}")
    return array.astype(np.float64) if "float" in array.dtype.name else array


def get_attributes(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def compute_constant(
    node: NodeProto, constants: Tensors, opset: int, directory: Path
) -> NDArray[Any]:
    """Return the output of `node`, whose inputs are all in `constants`."""
    if node.op_type == "Constant":
        (value,) = get_attributes(node).values()
        return read_tensor(value, directory) if isinstance(value, TensorProto) else np.array(value)
    is_small = all(constants[name].size <= MAX_SHAPE_VALUES for name in filter(None, node.input))
    if node.op_type not in WEIGHT_OPERATORS | (SHAPE_OPERATORS if is_small else set()):
        raise InputError("the operator is not supported on weights; export with constant folding")
    return _widen_floats(evaluate_nodes([node], constants, opset))


def evaluate_nodes(nodes: list[NodeProto], tensors: Tensors, opset: int) -> NDArray[Any]:
    """Return the output of the last of `nodes`, computed by ONNX's reference evaluator."""
    feeds = {name: tensors[name] for node in nodes for name in node.input if name in tensors}
    inputs = list(map(helper.make_empty_tensor_value_info, feeds))
    output = helper.make_empty_tensor_value_info(nodes[-1].output[0])
    graph = helper.make_graph(nodes, "nodes", inputs, [output])
    results: Any = ReferenceEvaluator(graph, opsets={"": opset}).run(None, feeds)
    return np.asarray(results[0])
