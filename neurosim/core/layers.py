"""Layer specs. Each computes its output shape, and lists the edges of its weight array."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Annotated, Any

from pydantic import Field

from neurosim.config import ConfigModel, PositiveInt, parse_config, to_builtin
from neurosim.errors import InputError

type Shape = tuple[int, ...]  # (size,) or (channels, rows, columns)
Pair = Annotated[list[PositiveInt], Field(min_length=2, max_length=2)]


class ImageInput(ConfigModel):
    shape: list[PositiveInt] = Field(
        min_length=3, max_length=3, description="[channels, rows, columns]"
    )


class Convolution(ConfigModel):
    convolution: Pair = Field(description="the kernel's [rows, columns]")
    channels: PositiveInt = 1
    stride: PositiveInt = 1
    padding: int = Field(default=0, ge=0)

    def compute_shape(self, source: Shape) -> Shape:
        if self.padding >= min(self.convolution):
            raise InputError(
                f"padding: {self.padding} must be smaller than the kernel, convolution ="
                f" {self.convolution}"
            )
        extents = [size + 2 * self.padding for size in source[1:]]
        strides = self.stride, self.stride
        return self.channels, *_count_windows("convolution", self.convolution, extents, strides)

    def list_edges(self, source: Shape) -> Iterator[tuple[int, int, tuple[int, ...]]]:
        """Yield the indices of each edge's source, target and [out, in, row, column] weight."""
        channel_count, height, width = source
        offsets = list(product(range(channel_count), *map(range, self.convolution)))
        for v, (kernel, row, column) in enumerate(product(*map(range, self.compute_shape(source)))):
            top, left = row * self.stride - self.padding, column * self.stride - self.padding
            for channel, i, j in offsets:
                if 0 <= top + i < height and 0 <= left + j < width:
                    u = (channel * height + top + i) * width + left + j
                    yield u, v, (kernel, channel, i, j)


class MaxPooling(ConfigModel):
    max_pool: Pair = Field(description="the window's [rows, columns]")

    def compute_shape(self, source: Shape) -> Shape:
        return source[0], *_count_windows("max_pool", self.max_pool, source[1:], self.max_pool)

    def list_edges(self, source: Shape) -> Iterator[tuple[int, int]]:
        """Yield the indices of each edge's source and target. Windows do not overlap."""
        (_, height, width), (rows, columns) = source, self.max_pool
        targets = product(*map(range, self.compute_shape(source)))
        for v, (channel, row, column) in enumerate(targets):
            for i, j in product(range(rows), range(columns)):
                yield (channel * height + row * rows + i) * width + column * columns + j, v


type LayerSpec = ImageInput | Convolution | MaxPooling | None  # None: a flat input or a dense layer


def _count_windows(
    key: str, window: list[int], sizes: Sequence[int], strides: Sequence[int]
) -> list[int]:
    if any(extent > size for extent, size in zip(window, sizes, strict=True)):
        raise InputError(f"{key}: {window} is larger than the input size {list(sizes)}; reduce it")
    return [
        (size - extent) // stride + 1
        for extent, size, stride in zip(window, sizes, strides, strict=True)
    ]


def parse_layer_specs(layers: Sequence[Any]) -> list[LayerSpec]:
    """Return the spec of each table in `layers`, and None for every other entry."""
    specs: list[LayerSpec] = []
    for index, layer in enumerate(layers):
        if not isinstance(layer, Mapping):
            specs.append(None)
            continue
        model = ImageInput if not index else MaxPooling if "max_pool" in layer else Convolution
        spec: Any = parse_config(model, to_builtin(dict(layer)), f"layers[{index + 1}]")
        if index and specs[-1] is None:
            raise InputError(
                f"layers[{index + 1}]: the previous layer has no rows and columns; begin with"
                " { shape = [channels, rows, columns] }, and put dense layers last"
            )
        specs.append(spec)
    return specs


def compute_shapes(specs: Sequence[LayerSpec]) -> list[Shape]:
    """Return the output shape for each of `specs` that is not None; these form a prefix."""
    shapes: list[Shape] = []
    for index, spec in enumerate(filter(None, specs)):
        try:
            if isinstance(spec, ImageInput):
                shapes.append(tuple(spec.shape))
            else:
                shapes.append(spec.compute_shape(shapes[-1]))
        except InputError as error:
            raise InputError(f"layers[{index + 1}].{error}") from None
    return shapes


def count_neurons(layers: Sequence[Any]) -> list[Any]:
    """Return `layers` with each table replaced by its number of neurons."""
    shapes = compute_shapes(parse_layer_specs(layers))
    return [*map(math.prod, shapes), *layers[len(shapes) :]]
