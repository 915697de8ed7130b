"""Points, curves and rectangles for the layout of static and interactive network diagrams."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Point = complex  # x + iy, for vector arithmetic; a size is width + i·height
type Points = NDArray[np.complex128]


def evaluate_bezier(control_points: Sequence[Point], t: Any) -> Any:
    """Return the curve's point at `t` in [0, 1], or an array of points if `t` is an array."""
    degree = len(control_points) - 1
    return sum(
        math.comb(degree, k) * t**k * (1 - t) ** (degree - k) * point
        for k, point in enumerate(control_points)
    )


class RectangleSet:
    """Axis-aligned rectangles. `sizes` has one size for each center, or one for all."""

    def __init__(self, centers: ArrayLike = (), sizes: ArrayLike = 0) -> None:
        self.centers = np.asarray(centers, complex)
        self.sizes = np.zeros_like(self.centers) + np.asarray(sizes, complex)

    def add_rectangle(self, center: Point, size: Point) -> None:
        self.centers, self.sizes = np.append(self.centers, center), np.append(self.sizes, size)

    def select_between(self, left: float, right: float) -> RectangleSet:
        """Return the rectangles whose center has `left` < x < `right`."""
        is_between = (left < self.centers.real) & (self.centers.real < right)
        return RectangleSet(self.centers[is_between], self.sizes[is_between])

    def count_overlaps(self, centers: Points, size: Point) -> NDArray[np.int_]:
        """Return the overlap count of a rectangle of `size` at each of `centers`."""
        margin = (size.real + self.sizes.real.max(initial=0)) / 2
        subset = self.select_between(centers.real.min() - margin, centers.real.max() + margin)
        distances, limits = centers[:, None] - subset.centers, (size + subset.sizes) / 2
        overlaps = (abs(distances.real) < limits.real) & (abs(distances.imag) < limits.imag)
        return np.asarray(overlaps.sum(axis=1))
