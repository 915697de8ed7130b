"""The curve of each edge in a network diagram, and the position of its label, in pixels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from neurosim.core.neuron import BIAS, Neuron
from neurosim.render.plots.geometry import Point, Points, RectangleSet, evaluate_bezier
from neurosim.render.plots.shapes import (
    ANNOTATION_HEIGHT,
    CHARACTER_WIDTH,
    LINE_HEIGHT,
    measure_annotation,
)

RADIUS, BIAS_ARROW_LENGTH = 23, 32
BIAS_LABEL_FRACTION = 0.35  # the label's position t on the bias arrow
CLEARANCE = RADIUS + 8  # the minimum distance from an edge to an intermediate neuron's center
SAMPLE_SPACING = 8  # the distance between a curve's collision test points
DEFLECTIONS = range(0, 3000, 30)  # control point offsets, in order of preference
LABEL_FRACTIONS = np.array(sorted(range(5, 35), key=lambda step: abs(step - 13))) / 40  # best first
LABEL_OVERLAP_COST = 100  # overlapping one sampled point of another edge costs 1
MAX_ROUTED_SHORTCUTS = 300  # above this count, unlabeled shortcut edges are straight


@dataclass(eq=False)
class RoutedEdge:
    """A quadratic Bézier curve between two circles. A bias edge starts above its target."""

    u: Neuron
    v: Neuron
    weight: float
    is_frozen: bool
    is_shortcut: bool  # whether the edge skips a layer
    label: str  # empty in an unlabeled layer
    annotation: str  # the text below `label`
    control_points: list[Point] = field(default_factory=list)
    label_center: Point = 0j

    @property
    def is_bias(self) -> bool:
        return self.u.name == BIAS

    def get_point(self, t: float) -> Point:
        return complex(evaluate_bezier(self.control_points, t))

    def sample_points(self) -> Points:
        start, _, end = self.control_points
        step_count = math.ceil(abs(end - start) / SAMPLE_SPACING)
        return np.asarray(
            evaluate_bezier(self.control_points, np.arange(step_count + 1) / step_count)
        )

    def set_curve(self, source: Point, target: Point, deflection: int = 0) -> None:
        """Set the curve from `source` to `target`, with a vertical offset of `deflection`."""
        control = (source + target) / 2 + deflection * 1j
        start, end = (p + RADIUS * (control - p) / abs(control - p) for p in (source, target))
        self.control_points = [start, control, end]

    def translate_by(self, offset: Point) -> None:
        self.control_points = [point + offset for point in self.control_points]
        self.label_center += offset

    def measure_label(self, padding: float) -> float:
        """Return the width of the label and its annotation."""
        return max(len(self.label) * CHARACTER_WIDTH + padding, measure_annotation(self.annotation))


def lay_out_edges(
    edges: Sequence[RoutedEdge], centers: Mapping[Neuron, Point], text_height: float
) -> None:
    """Set each edge's curve and label center. `text_height` is reserved under each neuron."""
    neuron_centers = np.array(list(centers.values()))
    shortcuts = {edge for edge in edges if edge.is_shortcut and not edge.label}
    straight_edges = shortcuts if len(shortcuts) > MAX_ROUTED_SHORTCUTS else set()
    for edge in edges:
        target = centers[edge.v]
        source = centers.get(edge.u, target - (2 * RADIUS + BIAS_ARROW_LENGTH) * 1j)
        if edge.is_shortcut and edge not in straight_edges:
            _route_shortcut(edge, source, target, neuron_centers)
        else:
            edge.set_curve(source, target)
    paths = [edge.sample_points() for edge in edges if edge not in straight_edges]
    all_paths = RectangleSet(np.concat([[], *paths]), 4j)
    obstacles = RectangleSet(neuron_centers, complex(2 * RADIUS, 2 * RADIUS))
    for center in neuron_centers if text_height else ():
        obstacles.add_rectangle(center + (RADIUS + text_height / 2) * 1j, complex(120, text_height))
    for edge in sorted(edges, key=lambda edge: not edge.is_bias):
        if edge.label:
            _position_label(edge, obstacles, all_paths)


def _route_shortcut(edge: RoutedEdge, source: Point, target: Point, neuron_centers: Points) -> None:
    """Set the minimally deflected curve of `edge` that avoids neurons and bias arrows."""
    xs = neuron_centers.real
    obstacles = neuron_centers[(source.real < xs) & (xs < target.real)]
    obstacles = np.concat([obstacles, obstacles - (RADIUS + BIAS_ARROW_LENGTH / 2) * 1j])
    direction = 1 if (source + target).imag >= 2 * neuron_centers.imag.mean() - 1 else -1
    for deflection in DEFLECTIONS:
        edge.set_curve(source, target, direction * deflection)
        points = edge.sample_points()
        # x is monotonic along the curve, so test only the 12 points nearest each obstacle's x.
        indices = points.real.searchsorted(obstacles.real)[:, None] + np.arange(-6, 6)
        if (abs(points.take(indices, mode="clip") - obstacles[:, None]) > CLEARANCE).all():
            return
    edge.set_curve(source, target)


def _position_label(edge: RoutedEdge, obstacles: RectangleSet, all_paths: RectangleSet) -> None:
    """Position the label of `edge` with minimal overlap, and add it to `obstacles`."""
    size = complex(edge.measure_label(6), LINE_HEIGHT + ANNOTATION_HEIGHT * bool(edge.annotation))
    if edge.is_bias:
        edge.label_center = edge.get_point(BIAS_LABEL_FRACTION) + size.real / 2 + 5
    else:
        candidates = evaluate_bezier(edge.control_points, LABEL_FRACTIONS)
        costs = LABEL_OVERLAP_COST * obstacles.count_overlaps(candidates, size)
        costs += all_paths.count_overlaps(candidates, size)
        costs -= RectangleSet(edge.sample_points(), 4j).count_overlaps(candidates, size)
        edge.label_center = complex(candidates[costs.argmin()])
    obstacles.add_rectangle(edge.label_center, size)
