"""Collects a chain of array operations into the keys `layers`, `activation` and `matrices`."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosim.core.layers import Convolution, MaxPooling, Shape
from neurosim.core.validation import check_size
from neurosim.errors import InputError

type Floats = NDArray[np.float64]


@dataclass
class ImportedLayer:
    shape: Shape
    spec: Convolution | MaxPooling | None = None
    weights: Floats | None = None  # None for the inputs and for pooling
    biases: Floats | None = None
    activation: str = "linear"


class LayerStack:
    """The imported layers. The current tensor is the last layer's output·`_scale` + `_offset`.

    A scaling is folded into the adjacent weights, and becomes a separate layer only between two
    operations that cannot absorb it.
    """

    _scale: Floats
    _offset: Floats

    def __init__(self, input_count: int) -> None:
        self.layers: list[ImportedLayer] = []
        self._edge_count = 0
        self._append_layer(ImportedLayer((input_count,)))

    @property
    def size(self) -> int:
        return math.prod(self.layers[-1].shape)

    def rescale_values(self, scale: Floats, offset: Floats) -> None:
        """Multiply the current tensor elementwise by `scale`, and add `offset`."""
        self._scale, self._offset = self._scale * scale, self._offset * scale + offset
        layer = self.layers[-1]
        if layer.weights is None or layer.activation != "linear":
            return
        if scaling := self._get_scaling_by_row():
            scale, offset = scaling
            layer.weights = (layer.weights.T * scale).T
            layer.biases = _add_biases(layer.biases, offset, scale)
            self._reset_scaling()

    def add_dense(self, weights: Floats, biases: Floats | None = None) -> None:
        """Append a dense layer whose `weights` are [to][from]."""
        biases = _add_biases(biases, weights @ self._offset)
        self._append_layer(ImportedLayer((len(weights),), None, weights * self._scale, biases))

    def add_image_layer(
        self,
        spec: Convolution | MaxPooling,
        source: Shape,
        weights: Floats | None = None,
        biases: Floats | None = None,
    ) -> None:
        """Append `spec`. `source` is the [channels, rows, columns] of the current values."""
        if len(self.layers) == 1:
            self.layers[0].shape = source
        if self._is_scaled:
            self._add_scaling_layer()
        if self.layers[-1].shape != source:
            raise InputError("must directly follow the inputs, a convolution or a pooling layer")
        self._append_layer(ImportedLayer(spec.compute_shape(source), spec, weights, biases))

    def apply_activation(self, activation: str) -> None:
        if self._is_scaled or len(self.layers) == 1 or self.layers[-1].activation != "linear":
            self._add_scaling_layer()
        self.layers[-1].activation = activation

    def add_clipping(self, low: float, high: float) -> None:
        """Append two layers that compute clip(x) = low + relu(x − low) − relu(x − high)."""
        check_size(4 * self.size**2)
        identity = np.eye(self.size)
        self.add_dense(np.vstack([identity, identity]), np.repeat([-low, -high], len(identity)))
        self.apply_activation("relu")
        self.add_dense(np.hstack([identity, 0 - identity]), np.full(len(identity), low))

    def prepend_complement(self) -> None:
        """Replace a single logistic output p by the two outputs 1 − p and p."""
        layer = self.layers[-1]
        if (layer.shape, layer.activation) != ((1,), "logistic") or self._is_scaled:
            raise InputError("[1 − p, p] is supported only for one Sigmoid output")
        assert layer.weights is not None
        biases = None if layer.biases is None else np.concatenate([-layer.biases, layer.biases])
        self.layers.pop()
        self._append_layer(
            ImportedLayer((2,), None, np.vstack([-layer.weights, layer.weights]), biases)
        )
        self.apply_activation("logistic")

    def build_keys(self) -> dict[str, Any]:
        """Return keys of [network], which are also keywords of `Network.layered`."""
        if self._is_scaled or len(self.layers) == 1:
            self._add_scaling_layer()
        inputs, *layers = self.layers
        entries = [each.spec.model_dump() if each.spec else each.shape[0] for each in layers]
        arrays = [{"weights": layer.weights, "biases": layer.biases} for layer in layers]
        return {
            "layers": [
                {"shape": list(inputs.shape)} if inputs.shape[1:] else inputs.shape[0],
                *entries,
            ],
            "activation": [layer.activation for layer in layers],
            "matrices": [
                {key: array.tolist() for key, array in table.items() if array is not None}
                for table in arrays
            ],
        }

    @property
    def _is_scaled(self) -> bool:
        return bool((self._scale != 1).any() or self._offset.any())

    def _reset_scaling(self) -> None:
        self._scale, self._offset = np.ones(self.size), np.zeros(self.size)

    def _get_scaling_by_row(self) -> tuple[Floats, Floats] | None:
        """Return the scale and offset per neuron or channel; None if they vary in a channel."""
        rows = np.reshape([self._scale, self._offset], (2, self.layers[-1].shape[0], -1))
        return (rows[0, :, 0], rows[1, :, 0]) if (rows == rows[:, :, :1]).all() else None

    def _append_layer(self, layer: ImportedLayer) -> None:
        fan_in = 1 if layer.weights is None else layer.weights[0].size
        self._edge_count += math.prod(layer.shape) * fan_in if self.layers else 0
        check_size(max(self._edge_count, math.prod(layer.shape)))
        self.layers.append(layer)
        self._reset_scaling()

    def _add_scaling_layer(self) -> None:
        """Append the pending scaling: as a 1 × 1 convolution if possible, else as a dense layer."""
        shape = self.layers[-1].shape
        if shape[1:] and (scaling := self._get_scaling_by_row()):
            check_size(shape[0] * self.size)
            spec = Convolution(convolution=[1, 1], channels=shape[0])
            self._append_layer(
                ImportedLayer(shape, spec, np.diag(scaling[0])[..., None, None], scaling[1])
            )
        else:
            check_size(self.size**2)
            self.add_dense(np.eye(self.size))


def _add_biases(biases: Floats | None, offset: Floats, scale: Floats | int = 1) -> Floats | None:
    """Return biases·scale + offset, or None if `biases` is None and `offset` is all 0."""
    if biases is None:
        return offset if offset.any() else None
    return biases * scale + offset
