"""Hinton diagrams: a layer's weights or kernels as a grid of squares."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurosim.core.arithmetic import to_float
from neurosim.core.layers import Convolution
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.render.plots.geometry import Point
from neurosim.render.plots.shapes import (
    BLACK,
    CHARACTER_WIDTH,
    GRAY,
    LIGHT_GRAY,
    LINE_HEIGHT,
    NEGATIVE_COLOR,
    POSITIVE_COLOR,
    PolygonGroup,
    Shape,
    TextShape,
    VectorDrawing,
    format_label,
    make_rectangle,
)

MARGIN = 20
MAX_HINTON_CELLS = 400  # along each axis


class WeightGrid(NamedTuple):
    title: str
    row_labels: list[str]
    column_labels: list[str]
    blocks: NDArray[np.float64]  # [row][column] of the labels, then [row][column] in a kernel


def list_weight_grids(network: Network, is_labeled: Sequence[bool]) -> Iterator[WeightGrid]:
    """Yield a grid for each convolution, and each dense layer whose edges have no labels."""
    specs = network.layer_specs or [None] * len(network.layers)
    for index, layer in enumerate(network.layers[1:], 1):
        if isinstance(specs[index], Convolution):
            yield _build_kernel_grid(network, index)
        elif not (specs[index] or is_labeled[index]):
            yield _build_dense_grid(network, layer)


def _build_dense_grid(network: Network, layer: list[Neuron]) -> WeightGrid:
    """Return the weights into `layer`, with a row per neuron and a column per source."""
    rows = layer[:MAX_HINTON_CELLS]
    predecessors = {u for v in rows for u in network.graph.pred[v]}
    sources = [u for u in network.neurons if u in predecessors]
    columns = {u: index for index, u in enumerate(sources[:MAX_HINTON_CELLS])}
    blocks = np.zeros((len(rows), len(columns), 1, 1))
    for row, v in enumerate(rows):
        for u, edge in network.graph.pred[v].items():
            if u in columns:
                blocks[row, columns[u]] = to_float(edge["weight"])
    title = f"Weights into {layer[0]} … {layer[-1]}" if layer[1:] else f"Weights into {layer[0]}"
    title += _describe_truncation(blocks, len(layer), len(sources))
    return WeightGrid(title, [v.name for v in rows], [u.name for u in columns], blocks)


def _build_kernel_grid(network: Network, layer_index: int) -> WeightGrid:
    """Return a kernel for each input channel (row) and each output channel (column)."""
    kernels = network.to_matrices()[0][layer_index - 1].swapaxes(0, 1)
    row_count, column_count = (max(1, MAX_HINTON_CELLS // (n + 1)) for n in kernels.shape[2:])
    blocks = kernels[:row_count, :column_count]
    title = f"The kernels K{layer_index}" + _describe_truncation(blocks, *kernels.shape[:2])
    row_labels = [f"in {index + 1}" for index in range(blocks.shape[0])]
    column_labels = [f"out {index + 1}" for index in range(blocks.shape[1])]
    return WeightGrid(title, row_labels, column_labels, blocks)


def _describe_truncation(blocks: NDArray[np.float64], row_count: int, column_count: int) -> str:
    is_truncated = blocks.shape[:2] != (row_count, column_count)
    return " (the first {} rows and {} columns)".format(*blocks.shape) * is_truncated


def draw_hinton_diagram(grid: WeightGrid, top: float) -> VectorDrawing:
    """Return the diagram of `grid` below y = `top`, with a gap of one cell between kernels."""
    title, rows, columns, blocks = grid
    height, width = blocks.shape[2:]
    gap = int(height * width > 1)
    cell_size = min(
        26, max(5, 900 // max(len(rows) * (height + gap), len(columns) * (width + gap)))
    )
    max_magnitude, top = float(np.abs(blocks).max()), top + MARGIN
    max_label = format_label(max_magnitude)
    legend = f"blue +, orange −; a square's area is |W|, and the largest is {max_label}"
    x, y = (max(map(len, labels)) * CHARACTER_WIDTH + 8 for labels in (rows, columns))
    origin, block_size = complex(MARGIN + x, top + 2 * LINE_HEIGHT + y), complex(width, height)

    def locate_cell(row: int, column: int, offset: Point) -> Point:
        return origin + (complex(column * (width + gap), row * (height + gap)) + offset) * cell_size

    def make_squares(is_selected: NDArray[np.bool_]) -> Iterator[list[Point]]:
        for row, column, i, j in np.argwhere(is_selected).tolist():
            side = math.sqrt(abs(blocks[row, column, i, j]) / max_magnitude) * 0.92 * cell_size
            yield make_rectangle(
                locate_cell(row, column, complex(j + 0.5, i + 0.5)), side * (1 + 1j)
            )

    corner = locate_cell(len(rows) - 1, len(columns) - 1, block_size)
    backgrounds = [make_rectangle((origin + corner) / 2, corner - origin)]
    if gap:
        indices = np.ndindex(len(rows), len(columns))
        centers = (locate_cell(row, column, block_size / 2) for row, column in indices)
        backgrounds = [make_rectangle(center, block_size * cell_size) for center in centers]
    shapes: list[Shape] = [
        TextShape(complex(MARGIN, top), title, 14, BLACK, "start"),
        TextShape(complex(MARGIN, top + LINE_HEIGHT), legend, 11, GRAY, "start"),
        PolygonGroup(backgrounds, LIGHT_GRAY),
        PolygonGroup(list(make_squares(blocks > 0)), POSITIVE_COLOR),
        PolygonGroup(list(make_squares(blocks < 0)), NEGATIVE_COLOR),
    ]
    label_stride = math.ceil(13 / (cell_size * (min(height, width) + gap)))  # prevents overlap
    for index in range(len(rows) - 1, -1, -label_stride):
        position = locate_cell(index, 0, height * 0.5j) - 5
        shapes.append(TextShape(position, rows[index], 11, GRAY, "end"))
    for index in range(len(columns) - 1, -1, -label_stride):
        position = locate_cell(0, index, width / 2) - 5j
        shapes.append(TextShape(position, columns[index], 11, GRAY, "start", is_vertical=True))
    right = max(corner.real, len(title) * CHARACTER_WIDTH, 420)
    return VectorDrawing(shapes, complex(right + MARGIN, corner.imag + MARGIN))
