"""Export small models from PyTorch and scikit-learn, for the tests of the ONNX reader.

Needs torch, onnxscript, scikit-learn and skl2onnx: python tools/export_onnx_fixtures.py
`predictions.json` records sample inputs of each model, and the exporting library's outputs.
"""

import json
from pathlib import Path

import numpy as np
import onnx
import torch
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

DIRECTORY = Path(__file__).parents[1] / "tests" / "core" / "exchange" / "models"


class ConvolutionalModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(2, 3, 3, padding=1), nn.Conv2d(3, 2, 2, stride=2)
        self.dropout, self.dense = nn.Dropout(0.5), nn.Linear(8, 3)

    def forward(self, x):
        x = torch.relu(torch.max_pool2d(self.first((x - 0.25) / 2), 2))
        x = self.dropout(torch.tanh(self.second(x)))
        return torch.softmax(self.dense(x.view(x.size(0), -1)), dim=1)


def build_dense_model():
    activations = [nn.ReLU(), nn.Tanh(), nn.LeakyReLU(0.1), nn.ELU(0.5), nn.GELU(), nn.SiLU()]
    activations += [nn.GELU("tanh"), nn.Softplus(), nn.Sigmoid()]
    layers = [layer for phi in activations for layer in (nn.Linear(4, 4), phi)]
    return nn.Sequential(nn.Flatten(), *layers, nn.Linear(4, 2, bias=False))


def export_pytorch_models():
    torch.manual_seed(1)
    exporters = {
        "dynamo": {"dynamic_shapes": [{0: "batch"}]},
        "torchscript": {"dynamo": False, "opset_version": 17, "dynamic_axes": {"x": {0: "batch"}}},
    }
    models = {"dense": (build_dense_model(), (2, 2)), "conv": (ConvolutionalModel(), (2, 8, 8))}
    for name, (model, shape) in models.items():
        inputs = torch.randn(2, *shape).round(decimals=1)
        for exporter, options in exporters.items():
            path = DIRECTORY / f"{exporter}-{name}.onnx"
            torch.onnx.export(
                model.eval(), (inputs,), path, input_names=["x"], external_data=False, **options
            )
            exported_model = onnx.load(path)
            for node in exported_model.graph.node:
                del node.metadata_props[:]  # stack traces, with local paths
            onnx.save(exported_model, path)
            yield path.name, inputs.flatten(1).double().round(decimals=1), model(inputs)


def export_sklearn_models():
    inputs = np.random.RandomState(1).normal(5, 3, (60, 3)).round(1)
    options = {"hidden_layer_sizes": (4,), "solver": "lbfgs", "random_state": 1, "alpha": 1}
    models = {
        "binary": (MLPClassifier(activation="tanh", **options), (inputs[:, 0] > 5).astype(int)),
        "pipeline": (
            make_pipeline(StandardScaler(), MLPClassifier(**options)),
            np.array(["ash", "elm", "oak"])[inputs.argmax(axis=1)],
        ),
        "regressor": (MLPRegressor(activation="logistic", **options), inputs[:, :2] / 3),
    }
    for name, (model, targets) in models.items():
        path = DIRECTORY / f"sklearn-{name}.onnx"
        example = inputs[:1].astype(np.float64 if name == "regressor" else np.float32)
        onnx.save(to_onnx(model.fit(inputs, targets), example, name=name), path)
        yield path.name, inputs[:3], getattr(model, "predict_proba", model.predict)(inputs[:3])


if __name__ == "__main__":
    predictions = {
        name: {"inputs": inputs.tolist(), "outputs": outputs.tolist()}
        for name, inputs, outputs in (*export_pytorch_models(), *export_sklearn_models())
    }
    (DIRECTORY / "predictions.json").write_text(json.dumps(predictions) + "\n")
