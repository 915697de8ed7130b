import math
from pathlib import Path

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

MODELS = Path(__file__).parent / "models"


class Erf(OpRun):
    """A float64 Erf; the reference evaluator's Erf rounds to float32."""

    def _run(self, x):
        return (np.vectorize(math.erf)(x),)


def evaluate_reference(path, rows):
    model = onnx.load(path)
    graph_input = model.graph.input[0]
    shape = [dimension.dim_value for dimension in graph_input.type.tensor_type.shape.dim[1:]]
    dtype = onnx.helper.tensor_dtype_to_np_dtype(graph_input.type.tensor_type.elem_type)
    inputs = np.array(rows, dtype=dtype).reshape(len(rows), *shape)
    outputs = ReferenceEvaluator(model, new_ops=[Erf]).run(None, {graph_input.name: inputs})
    return outputs[-1].reshape(len(rows), -1)


def write_model(path, body, shape="[N, 3]", **constants):
    """Write a float64 model from `x` to `y`, whose nodes are `body` in ONNX's text syntax."""
    header = '<ir_version: 10, opset_import: ["": 20, "custom": 1]>'
    model = onnx.parser.parse_model(f"{header} g (double{shape} x) => (double[N, M] y) {{{body}}}")
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    )
    onnx.save(model, path)
    return path
