"""The positions of the boxes, edges and weight labels in the page's diagram, in em."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from neurosim.core.neuron import Neuron
from neurosim.core.quantities import Quantity
from neurosim.render.plots.geometry import Point, RectangleSet, evaluate_bezier

MAX_LABELED_EDGES = 9  # per layer; above this count, only active edges show their weights
ROW_GAP, MARGIN, CAPTION_HEIGHT, LABEL_HEIGHT = 0.9, 0.6, 2.2, 1.3
EDGE_CLEARANCE = 1 + 1.6j  # the size of the box-free rectangle around each point of an edge
DEFLECTIONS = range(0, 40, 2)  # control point offsets, in order of preference
CURVE_FRACTIONS = np.arange(1, 16) / 16  # the values of t that are tested for collisions
LABEL_FRACTIONS = np.arange(4, 29) / 32

type BoxHeights = Mapping[Neuron | None, float]  # the box heights of one column


class DiagramEdge(NamedTuple):
    u: Neuron
    v: Neuron
    weight: Quantity
    label: str  # the parameter name, or ""
    is_frozen: bool

    @property
    def label_width(self) -> float:
        return 5.2 + 0.6 * len(self.label)


class DiagramLayout:
    """Columns of boxes, and the edges between them. The key None is the box of elided neurons.

    Attributes:
        columns: The center of each box, by neuron. The columns are centered on y = 0.
        curves: The control points of each edge's cubic Bézier curve.
        label_centers: The center of each edge's label.
        is_labeled: For each edge, whether its label is visible while the edge is inactive.
        top: The y of the diagram's upper border.
    """

    def __init__(
        self, box_heights: Sequence[BoxHeights], box_width: float, edges: Sequence[DiagramEdge]
    ) -> None:
        self._box_width, self._edges = box_width, edges
        indices = {u: index for index, column in enumerate(box_heights) for u in column}
        in_edges: list[list[DiagramEdge]] = [[] for _ in box_heights]
        for edge in edges:
            in_edges[indices[edge.v]].append(edge)
        self.is_labeled = [len(in_edges[indices[edge.v]]) <= MAX_LABELED_EDGES for edge in edges]
        self.columns = list(self._position_boxes(box_heights, in_edges))
        self._centers = {u: center for column in self.columns for u, center in column.items()}
        centers, heights = (
            np.array([x for column in each for x in column.values()])
            for each in (self.columns, box_heights)
        )
        self._boxes = RectangleSet(centers, box_width + 1j * heights)
        self.curves = list(map(self._route_edge, edges))
        self.label_centers = list(self._position_labels())
        ys = [evaluate_bezier(curve, 0.5).imag + side for curve in self.curves for side in (-1, 1)]
        ys += [*(centers.imag - heights / 2), *(centers.imag + heights / 2)]
        self.top = min(ys) - CAPTION_HEIGHT
        self.size = complex(centers[-1].real + box_width / 2 + MARGIN, max(ys) - self.top + MARGIN)

    def _position_boxes(
        self, box_heights: Sequence[BoxHeights], in_edges: Sequence[Sequence[DiagramEdge]]
    ) -> Iterator[dict[Neuron | None, Point]]:
        heights = [sum(height + ROW_GAP for height in column.values()) for column in box_heights]
        max_height = max(heights)
        min_pitch = 10 if max(map(len, box_heights)) <= 2 else 6.5  # includes label space
        x = MARGIN - self._box_width / 2
        for index, (column, height) in enumerate(zip(box_heights, heights, strict=True)):
            x += self._box_width + (_measure_column_gap(in_edges[index]) if index else 0)
            padded_height = max(height, min(max_height, len(column) * 9), len(column) * min_pitch)
            centers, y = {}, -padded_height / 2
            for u, box_height in column.items():
                pitch = box_height + ROW_GAP + (padded_height - height) / len(column)
                centers[u] = complex(x, y + pitch / 2)
                y += pitch
            yield centers

    def _route_edge(self, edge: DiagramEdge) -> list[Point]:
        """Return the minimally deflected curve of `edge` that overlaps no intermediate box."""
        start = self._centers[edge.u] + self._box_width / 2
        end = self._centers[edge.v] - self._box_width / 2
        intermediate_boxes = self._boxes.select_between(start.real, end.real)
        direction, inset = 1j if (start + end).imag >= 0 else -1j, (end - start).real / 4
        for deflection in DEFLECTIONS:
            offset = deflection * direction
            curve = [start, start + inset + offset, end - inset + offset, end]
            if not intermediate_boxes.centers.size:
                break
            points = evaluate_bezier(curve, CURVE_FRACTIONS)
            if not intermediate_boxes.count_overlaps(points, EDGE_CLEARANCE).any():
                break
        return curve

    def _position_labels(self) -> Iterator[Point]:
        """Yield each label's center with minimal overlap, preferring the lower-degree endpoint."""
        occupied_areas = RectangleSet(self._boxes.centers, self._boxes.sizes)
        hidden_labels: dict[Neuron, RectangleSet] = defaultdict(RectangleSet)  # by target
        fan_outs = Counter(edge.u for edge in self._edges)
        fan_ins = Counter(edge.v for edge in self._edges)
        for edge, curve, is_labeled in zip(self._edges, self.curves, self.is_labeled, strict=True):
            fan_in, fan_out = fan_ins[edge.v], fan_outs[edge.u]
            preferred_fraction = 0.25 if fan_in > fan_out else 0.75 if fan_out > 1 else 0.5
            order = abs(LABEL_FRACTIONS - preferred_fraction).argsort(stable=True)
            candidates = evaluate_bezier(curve, LABEL_FRACTIONS[order])
            size, sibling_labels = complex(edge.label_width, LABEL_HEIGHT), hidden_labels[edge.v]
            areas = occupied_areas, sibling_labels
            overlap_counts = sum(each.count_overlaps(candidates, size) for each in areas)
            center = complex(candidates[np.argmin(overlap_counts)])
            (occupied_areas if is_labeled else sibling_labels).add_rectangle(center, size)
            yield center


def _measure_column_gap(edges: Sequence[DiagramEdge]) -> float:
    """Return the horizontal gap before the target column of `edges`."""
    factor = 1.15 if len(edges) > MAX_LABELED_EDGES else 1.9 if len(edges) > 4 else 1.5
    return max(1 + max((edge.label_width for edge in edges), default=0) * factor, 4)
