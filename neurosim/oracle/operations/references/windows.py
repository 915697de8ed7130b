"""Convolution and max-pooling. Windows are square, and cover each image without a remainder."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from neurosim.core.aggregations import MAX
from neurosim.core.neuron import BIAS
from neurosim.oracle.operations.binding import Case
from neurosim.oracle.operations.builder import ReferenceBuilder
from neurosim.oracle.operations.definition import (
    Array,
    Operation,
    Terms,
    list_plain_terms,
    list_sum_terms,
)

# (input shape, output channel count, kernel size, stride, padding)
CONVOLUTION_SIZES = (
    ((1, 1, 3, 3), 1, 2, 1, 0),
    ((1, 2, 2, 3), 2, 1, 1, 0),
    ((2, 1, 4, 6), 2, 2, 2, 0),
    ((2, 2, 3, 3), 2, 3, 1, 1),
    ((1, 1, 5, 5), 1, 3, 3, 2),
    ((3, 2, 5, 3), 4, 3, 2, 1),
)
# (input shape, window size, stride)
POOLING_SIZES = (
    ((1, 1, 2, 4), 2, 2),
    ((1, 2, 3, 3), 2, 1),
    ((2, 2, 4, 4), 2, 2),
    ((2, 1, 3, 6), 3, 3),
    ((2, 3, 5, 7), 3, 2),
)


def extract_windows(images: NDArray[Any], size: int, stride: int, padding: int = 0) -> Any:
    """Return the windows of zero-padded `images`: [..., row, column, window row, window column]."""
    padded_images = np.pad(images, [(0, 0)] * (images.ndim - 2) + [(padding, padding)] * 2)
    windows = sliding_window_view(padded_images, (size, size), axis=(-2, -1))
    return windows[..., ::stride, ::stride, :, :]


def _build_window_symbols(case: Case, size: int, padding: int) -> dict[str, Any]:
    """Return `extract_windows`, its transpose `scatter_add`, and `scatter_assign` (= for +=)."""
    extract = partial(extract_windows, size=size, stride=case.stride, padding=padding)
    indices = extract(np.arange(1, case.inputs.size + 1).reshape(case.inputs.shape))

    def scatter_windows(assign: Any, windows: Array) -> Array:
        pixels = np.zeros(case.inputs.size + 1)  # index 0 represents the padding
        assign(pixels, indices.ravel(), np.broadcast_to(windows, indices.shape).ravel())
        return pixels[1:].reshape(case.inputs.shape)

    return {
        "extract_windows": extract,
        "scatter_add": partial(scatter_windows, np.add.at),
        "scatter_assign": partial(scatter_windows, np.put),
    }


class ConvolutionOperation(Operation):
    results = ("output", "input_gradient", "weight_gradient", "bias_gradient")
    conventions = ("batch-mean",)
    definitions = {"windows": "extract_windows(inputs)"}  # noqa: RUF012

    def generate_cases(self) -> Iterator[Case]:
        for shape, channel_count, size, stride, padding in CONVOLUTION_SIZES:
            inputs = self.sample_array(*shape)
            rows, columns = extract_windows(inputs, size, stride, padding).shape[2:4]
            yield Case(
                inputs=inputs,
                weights=self.sample_array(channel_count, shape[1], size, size),
                biases=self.sample_array(channel_count),
                stride=stride,
                padding=padding,
                output_gradient=self.sample_array(shape[0], channel_count, rows, columns),
            )

    def compute_reference(self, case: Case, builder: ReferenceBuilder) -> dict[str, Any]:
        inputs = builder.add_layer(case.inputs.shape[1:])
        outputs = builder.add_layer(case.output_gradient.shape[1:])
        weights = builder.add_parameters("weight_gradient", case.weights)
        biases = builder.add_parameters("bias_gradient", case.biases)
        windows = extract_windows(inputs, weights.shape[-1], case.stride, case.padding)
        targets = outputs[:, None, :, :, None, None]
        builder.connect_neurons(windows, targets, weights[:, :, None, None])
        builder.connect_neurons(BIAS, outputs, biases[:, None, None])
        return builder.compute_results(case.inputs, case.output_gradient)

    def get_constants(self, case: Case) -> dict[str, float]:
        return {"B": len(case.inputs), "C": case.inputs.shape[1], "K": len(case.biases)}

    def get_symbols(self, case: Case, key: str) -> dict[str, Any]:
        return _build_window_symbols(case, case.weights.shape[-1], case.padding)

    def list_terms(self, key: str) -> Terms:
        kernels = {
            "weights": "",
            "flip(weights, (2, 3))": "",
            "weights.swapaxes(2, 3)": "missing-transpose",
        }
        match key:
            case "output":
                terms = {f'einsum("ncijrs,ocrs->noij", windows, {k})': kernels[k] for k in kernels}
                return terms | list_plain_terms(
                    "biases[:, None, None]",
                    'einsum("nijrs,ors->noij", windows[:, -1], weights[:, -1])',
                )
            case "input_gradient":
                return {
                    f'{scatter}(einsum("noij,ocrs->ncijrs", output_gradient, {k}))': kernels[k]
                    for scatter in ("scatter_add", "scatter_assign")
                    for k in kernels
                }
            case "weight_gradient":
                return list_plain_terms(
                    'einsum("noij,ncijrs->ocrs", output_gradient, windows)',
                    'einsum("oij,cijrs->ocrs", output_gradient[-1], windows[-1])',
                    'einsum("no,ncrs->ocrs", output_gradient[..., -1, -1], windows[:, :, -1, -1])',
                    "flip(expected, (2, 3))",
                )
        terms = list_sum_terms("output_gradient", (0, 2, 3), (0, (2, 3), (1, 2, 3), (0, 1, 2)))
        return terms | list_plain_terms("output_gradient[-1].sum(axis=(1, 2))")


class MaxPoolingOperation(Operation):
    definitions = {  # noqa: RUF012
        "windows": "extract_windows(inputs)",
        "is_maximum": "windows == windows.max(axis=(4, 5), keepdims=True)",
    }

    def generate_cases(self) -> Iterator[Case]:
        """Yield cases with distinct inputs, to exclude ties. The first case's are all negative."""
        for index, (shape, size, stride) in enumerate(POOLING_SIZES):
            ranks = self.random.permutation(int(np.prod(shape))).reshape(shape)
            inputs = (2 * ranks - (ranks.size | 1) * (1 if index else 2)) / 20
            yield Case(
                inputs=inputs,
                size=size,
                stride=stride,
                output_gradient=self.sample_array(*extract_windows(inputs, size, stride).shape[:4]),
            )

    def compute_reference(self, case: Case, builder: ReferenceBuilder) -> dict[str, Any]:
        inputs = builder.add_layer(case.inputs.shape[1:])
        outputs = builder.add_layer(case.output_gradient.shape[1:], aggregation=MAX)
        windows = extract_windows(inputs, case.size, case.stride)
        builder.connect_neurons(windows, outputs[..., None, None])
        return builder.compute_results(case.inputs, case.output_gradient)

    def get_constants(self, case: Case) -> dict[str, float]:
        return {"B": len(case.inputs), "size": case.size}

    def get_symbols(self, case: Case, key: str) -> dict[str, Any]:
        return _build_window_symbols(case, case.size, 0)

    def list_terms(self, key: str) -> Terms:
        if key == "output":
            reductions = (f"windows.{name}(axis=(4, 5))" for name in ("max", "mean", "min"))
            return list_plain_terms(*reductions, "maximum(windows.max(axis=(4, 5)), 0)")
        gradient = "output_gradient[..., None, None]"
        return {
            f"{scatter}({windows})": ""
            for scatter in ("scatter_add", "scatter_assign")
            for windows in (f"is_maximum*{gradient}", gradient, "is_maximum", f"windows*{gradient}")
        }
