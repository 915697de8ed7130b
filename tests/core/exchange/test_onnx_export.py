import numpy as np
import onnx
import pytest
from onnx_helpers import MODELS, evaluate_reference

from neurosim import Activation, Context, InputError, Network, predict
from neurosim.core.activations.registry import BUILT_IN_ACTIVATIONS

IMAGE_LAYERS = [
    {"shape": [2, 6, 5]},
    {"convolution": [3, 2], "channels": 3, "padding": 1},
    {"max_pool": [2, 3]},
    {"convolution": [2, 2], "channels": 2, "stride": 2},
]
LABELS = [each.name for each in BUILT_IN_ACTIVATIONS] + ["leaky-relu:0.25", "elu:0.3"]
NETWORKS = {
    **{label: {"layers": [3, 4], "activation": label} for label in LABELS},
    "beta": {"layers": [3, 4, 2], "activation": "tanh", "beta": [0.3, 2], "bias": False},
    "dense after images": {"layers": [*IMAGE_LAYERS, 3], "activation": "tanh"},
    "image output": {"layers": IMAGE_LAYERS, "activation": ["elu", "tanh", "softmax"]},
}


@pytest.mark.parametrize("name", NETWORKS)
def test_exported_model_matches_reference_evaluator_and_round_trips(tmp_path, name):
    network, path = Network.layered(**NETWORKS[name]), tmp_path / "model.onnx"
    network.to_onnx(path)
    onnx.checker.check_model(path, full_check=True)
    rows = np.random.RandomState(1).normal(0, 2, (5, len(network.inputs)))
    outputs = predict(network, rows)
    np.testing.assert_allclose(evaluate_reference(path, rows), outputs, rtol=0, atol=1e-12)
    np.testing.assert_allclose(predict(Network.from_onnx(path), rows), outputs, rtol=0, atol=1e-12)


def test_export_preserves_fires_at_zero(tmp_path):
    network = Network.layered([1, 1], "step", weights=[("x1", "y1", 1)], fires_at_zero=True)
    network.to_onnx(tmp_path / "model.onnx")
    assert evaluate_reference(tmp_path / "model.onnx", [[-1], [0]]).tolist() == [[0], [1]]


def test_float32_export_preserves_neuron_names(tmp_path):
    network = Network.layered([["a", "b"], 3, ["sum"]], "leaky-relu")
    network.to_onnx(tmp_path / "model.onnx", precision="float32")
    outputs = evaluate_reference(tmp_path / "model.onnx", [[1, -2]])
    assert outputs.dtype == np.float32
    np.testing.assert_allclose(outputs, predict(network, [[1, -2]]), atol=1e-6)
    assert list(Network.from_onnx(tmp_path / "model.onnx")) == list(network)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"shortcuts": True}, "skips a layer"),
        ({"context": Context()}, "context units"),
        ({"neurons": {"h2": {"activation": "relu"}}}, "h2 cannot be written"),
        ({"neurons": {"y1": {"aggregation": "product"}}}, "y1 cannot be written"),
        ({"activation": Activation("tanh", abs, abs)}, "no operator for 'tanh'"),
    ],
)
def test_export_rejects_unsupported_network(tmp_path, keys, message):
    network = Network.layered([2, 2, 1], **{"activation": "tanh"} | keys)
    with pytest.raises(InputError, match=message):
        network.to_onnx(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_edited_convolution_is_rejected(tmp_path):
    network = Network.layered(IMAGE_LAYERS, "tanh")
    network.graph.remove_edge(network["x1"], network["h1"])
    with pytest.raises(InputError, match="x1->h1 differs"):
        network.to_onnx(tmp_path / "model.onnx")


def test_overwriting_foreign_model_requires_force(tmp_path):
    network, path = Network.layered([2, 1], "tanh"), tmp_path / "model.onnx"
    path.write_bytes((MODELS / "sklearn-binary.onnx").read_bytes())
    with pytest.raises(InputError, match="force"):
        network.to_onnx(path)
    network.to_onnx(path, force=True)
    network.to_onnx(path)
    assert Network.from_onnx(path).shape == "2-1"
