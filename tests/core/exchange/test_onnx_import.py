import json
import random

import numpy as np
import onnx
import pytest
from onnx_helpers import MODELS, evaluate_reference, write_model

from neurosim import InputError, Network, predict

PREDICTIONS = json.loads((MODELS / "predictions.json").read_text())
IMAGE = "[N, 2, 5, 5]"


def generate_normal(*shape):
    return np.random.RandomState(sum(shape)).normal(size=shape)


CONSTANTS = {
    "w": generate_normal(3, 3),
    "v": generate_normal(3, 2),
    "b": generate_normal(3),
    "k": generate_normal(2, 2, 3, 3),
    "c": generate_normal(2),
    "channel": generate_normal(2, 1, 1),
    "wide": generate_normal(8, 3),
    "variance": [0.5, 2.0],
    "low": -0.5,
    "high": 0.7,
    "flat": [0, -1],
    "axes": [1],
    "image": [-1, 2, 5, 5],
}


@pytest.mark.parametrize("name", PREDICTIONS)
def test_imported_model_matches_source_library_predictions(name):
    outputs = predict(Network.from_onnx(MODELS / name), PREDICTIONS[name]["inputs"])
    np.testing.assert_allclose(outputs, PREDICTIONS[name]["outputs"], rtol=0, atol=2e-6)


@pytest.mark.parametrize("exporter", ["dynamo", "torchscript"])
def test_import_maps_pytorch_layers_one_to_one(exporter):
    network = Network.from_onnx(MODELS / f"{exporter}-dense.onnx")
    assert [layer[0].activation.name for layer in network.layers[1:]] == [
        *("relu", "tanh", "leaky-relu", "elu", "gelu", "silu", "gelu-tanh", "softplus"),
        *("logistic", "linear"),
    ]
    assert not network.graph.has_edge(network.bias, network.outputs[0])


def test_classifier_import_preserves_shape_and_class_labels():
    network = Network.from_onnx(MODELS / "sklearn-pipeline.onnx")
    assert network.shape == "3-4-3"
    assert [u.name for u in network.outputs] == ["p_ash", "p_elm", "p_oak"]


def test_import_omits_argmax_branch_before_softmax(tmp_path):
    body = "n = Gemm(x, w) label = ArgMax(n) y = Softmax(n)"
    path = write_model(tmp_path / "model.onnx", body, "[N, 3]", **CONSTANTS)
    assert Network.from_onnx(path).outputs[0].activation.name == "softmax"


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        ("y = Gemm<alpha=0.5, beta=2.0, transB=1>(x, w, b)", "[N, 3]"),
        ("t = Transpose(w) n = MatMul(x, t) m = Add(b, n) y = Softmax(m)", "[N, 3]"),
        ("r = Relu(x) t = Tanh(r) n = MatMul(t, w) y = MatMul(n, v)", "[N, 3]"),
        ("s = Sub(b, x) d = Div(s, b) n = Gemm(d, w) e = Elu(n) y = Mul(e, b)", "[N, 3]"),
        ("n = Gemm(x, w, b) m = Mul(n, b) l = LeakyRelu(m) y = Clip(l, low, high)", "[N, 3]"),
        ("u = Unsqueeze(x, axes) n = MatMul(u, w) y = Squeeze(n, axes)", "[N, 3]"),
        ("n = Gemm(x, w) s = Sin(n) p = PRelu(s, high) y = Dropout(p)", "[N, 3]"),
        ("n = Gemm(x, v) y = BatchNormalization(n, c, variance, c, variance)", "[N, 3]"),
        (
            "n = Conv(x, k) r = Relu(n)"
            " m = BatchNormalization<epsilon=0.25>(r, variance, c, c, variance) y = Flatten(m)",
            IMAGE,
        ),
        ("n = Conv<strides=[2, 2], pads=[1, 1, 1, 1]>(x, k, c) y = Flatten(n)", IMAGE),
        ('m = Add(x, channel) n = Conv<auto_pad="SAME_UPPER">(m, k) y = Flatten(n)', IMAGE),
        ("n = Conv(x, k) m = Add(n, channel) s = Sigmoid(m) y = Reshape(s, flat)", IMAGE),
        (
            "i = Reshape(x, image) p = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(i)"
            " f = Flatten(p) r = Relu(f) y = Gemm(r, wide, b)",
            "[N, 50]",
        ),
    ],
)
def test_imported_chain_matches_reference_evaluator(tmp_path, body, shape):
    path = write_model(tmp_path / "model.onnx", body, shape, **CONSTANTS)
    network = Network.from_onnx(path)
    rows = generate_normal(4, len(network.inputs))
    expected = evaluate_reference(path, rows)
    np.testing.assert_allclose(predict(network, rows), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("body", "shape", "message"),
    [
        ("n = Gemm(x, w) y = LogSoftmax(n)", "[N, 3]", "unsupported operators: LogSoftmax"),
        ("y = ArgMax(x)", "[N, 3]", "unsupported operators: ArgMax"),
        ("y = custom.Relu(x)", "[N, 3]", "unsupported operators: custom.Relu"),
        ("n = Gemm(x, w) y = Add(n, x)", "[N, 3]", "Gemm .* 'x' is the input of several nodes"),
        ("t = Tanh(x) y = Mul(t, x)", "[N, 3]", "Tanh, Mul .* known activation"),
        ("y = Transpose(x)", "[N, 3]", "Transpose"),
        ("y = MatMul(w, x)", "[N, 3]", "MatMul .* first input"),
        ("y = Div(b, x)", "[N, 3]", "Div .* first input"),
        ("y = MatMul(x, w)", "[N, 2, 3]", "must have 6 inputs"),
        ("n = Gemm(x, w) y = Softmax<axis=0>(n)", "[N, 3]", "axis 0"),
        ("y = Cast<to=7>(x)", "[N, 3]", "Cast .* to = 7"),
        ("y = Gemm(x, w) z = Relu(x)", "[N, 3]", "without branches"),
        ("y = Gemm(x, w) z = Relu(y)", "[N, 3]", "is not the chain's last tensor"),
        ("y = Conv<group=2>(x, k)", IMAGE, "group = 2"),
        ("y = Conv<dilations=[2, 2]>(x, k)", IMAGE, "dilations"),
        ("y = Conv<pads=[1, 0, 1, 0]>(x, k)", IMAGE, "pads"),
        ("y = Conv<strides=[1, 2]>(x, k)", IMAGE, "strides"),
        ("y = MaxPool<kernel_shape=[2, 2]>(x)", IMAGE, "strides"),
        ("y = MaxPool<kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1>(x)", IMAGE, "ceil_mode"),
        ("y = Conv(x, k)", "[N, 2, H, W]", "fixed size"),
        ("y = Conv(x, k)", "[N, 2, 900, 900]", "exceed the limit"),
        ("y = Relu(x)", "[N, 1000000]", "exceed the limit"),
    ],
)
def test_unsupported_graph_error_includes_cause(tmp_path, body, shape, message):
    path = write_model(tmp_path / "model.onnx", body, shape, **CONSTANTS)
    with pytest.raises(InputError, match=message):
        Network.from_onnx(path)


@pytest.mark.parametrize(
    ("body", "constants", "message"),
    [
        ("y = Clip(x, low, high)", {"low": -3.4e38, "high": 6.0}, "expected a min within"),
        ("y = Clip(x, low, high)", {"low": 2.0, "high": 1.0}, "at most max"),
        ("y = Mul(x, factor)", {"factor": 1j}, "expected real numbers"),
    ],
)
def test_invalid_constant_is_rejected(tmp_path, body, constants, message):
    with pytest.raises(InputError, match=message):
        Network.from_onnx(write_model(tmp_path / "model.onnx", body, **constants))


def test_deeply_nested_metadata_is_rejected(tmp_path):
    path = tmp_path / "model.onnx"
    Network.layered([2, 1], "tanh").to_onnx(path)
    model = onnx.load(path)
    model.metadata_props[0].value = "[" * 1_000_000
    onnx.save(model, path)
    with pytest.raises(InputError, match="is not a valid ONNX model"):
        Network.from_onnx(path)


@pytest.fixture
def external_model(tmp_path):
    (tmp_path / "model").mkdir()
    path = write_model(tmp_path / "model" / "m.onnx", "y = MatMul(x, w)", w=CONSTANTS["w"])
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="w.bin", size_threshold=0)
    return path


def test_external_data_is_read_from_model_directory(external_model):
    (weights,), _ = Network.from_onnx(external_model).to_matrices()
    assert (weights == CONSTANTS["w"].T).all()


@pytest.mark.parametrize("location", ["../w.bin", "{parent}/w.bin", "link.bin", "missing.bin"])
def test_external_data_outside_model_directory_is_rejected(tmp_path, external_model, location):
    moved_path = external_model.with_name("w.bin").rename(tmp_path / "w.bin")
    external_model.with_name("link.bin").symlink_to(moved_path)
    model = onnx.load(external_model, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location.format(parent=tmp_path)
    external_model.write_bytes(model.SerializeToString())
    with pytest.raises(InputError, match=r"\.bin"):
        Network.from_onnx(external_model)


@pytest.mark.parametrize("name", ["torchscript-dense", "dynamo-conv", "sklearn-binary"])
def test_corrupted_or_truncated_file_is_read_or_raises_input_error(tmp_path, name):
    content, generator, rejection_count = (
        (MODELS / f"{name}.onnx").read_bytes(),
        random.Random(1),
        0,
    )
    for _ in range(40):
        corrupted_content = bytearray(content)
        corrupted_content[generator.randrange(len(content))] = generator.randrange(256)
        length = generator.randrange(len(content)) if generator.random() < 0.1 else None
        (tmp_path / "model.onnx").write_bytes(corrupted_content[:length])
        try:
            Network.from_onnx(tmp_path / "model.onnx")
        except InputError:
            rejection_count += 1
    assert 0 < rejection_count < 40
