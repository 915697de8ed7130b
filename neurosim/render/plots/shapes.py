"""The drawing primitives, which each output format must render."""

from typing import Literal, NamedTuple

from neurosim.core.arithmetic import Number
from neurosim.render.plots.geometry import Point
from neurosim.tracing.formatter import format_number

CHARACTER_WIDTH, LINE_HEIGHT, ANNOTATION_HEIGHT = 7.6, 17, 14  # estimates, in pixels

BLACK, GRAY, LIGHT_GRAY, WHITE = "#1f2328", "#6e7781", "#f1f3f5", "#ffffff"
POSITIVE_COLOR, NEGATIVE_COLOR = "#1f6fb2", "#c9501c"  # distinguishable with color blindness


class CircleShape(NamedTuple):
    center: Point
    radius: float
    fill: str
    is_dashed: bool = False


class CurveShape(NamedTuple):
    """A quadratic Bézier curve."""

    start: Point
    control: Point
    end: Point
    color: str
    width: float
    is_dashed: bool = False


class PolygonGroup(NamedTuple):
    polygons: list[list[Point]]
    fill: str


class TextShape(NamedTuple):
    position: Point  # the anchor point; the text is centered vertically
    text: str
    size: float = 13
    color: str = BLACK
    anchor: Literal["start", "middle", "end"] = "middle"
    is_vertical: bool = False  # rotated 90° counterclockwise


Shape = CircleShape | CurveShape | PolygonGroup | TextShape


class VectorDrawing(NamedTuple):
    shapes: list[Shape]  # in ascending z-order
    size: Point


def make_rectangle(center: Point, size: Point) -> list[Point]:
    corner = size / 2
    return [center + p for p in (-corner, corner.conjugate(), corner, -corner.conjugate())]


def format_label(value: Number) -> str:
    return format_number(value, 3)


def measure_annotation(text: str) -> float:
    return len(text) * 6.9
