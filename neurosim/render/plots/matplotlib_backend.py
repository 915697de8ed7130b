"""Renders drawings and charts. Matplotlib is optional, so import this module lazily."""

import io
import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, PathPatch
from matplotlib.path import Path

from neurosim.render.plots import shapes
from neurosim.render.plots.charts import Chart, LineChart, SurfaceChart
from neurosim.render.plots.geometry import Point
from neurosim.render.plots.shapes import (
    BLACK,
    NEGATIVE_COLOR,
    POSITIVE_COLOR,
    WHITE,
    Shape,
    VectorDrawing,
)

MAX_PIXELS = 8000  # along each axis
DIVERGING_COLORMAP = LinearSegmentedColormap.from_list("", [NEGATIVE_COLOR, WHITE, POSITIVE_COLOR])


def render_drawing(drawing: VectorDrawing, format: str) -> bytes:
    width, height = _to_pair(drawing.size)
    figure = Figure((width / 72, height / 72), dpi=72 * min(2, MAX_PIXELS / max(width, height)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    for z_order, shape in enumerate(drawing.shapes):
        _add_shape(axes, shape).set_zorder(z_order)
    return _encode_figure(figure, format)


class NotebookFigure(Figure):
    """A Figure that a notebook displays even if pyplot's inline backend is inactive."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return _encode_figure(self, "png"), {"width": round(100 * self.get_figwidth())}


def render_charts(charts: Sequence[Chart], format: str) -> bytes:
    return _encode_figure(draw_charts(charts), format)


def draw_charts(charts: Sequence[Chart]) -> Figure:
    figure = NotebookFigure((5.4 * len(charts), 4.2), dpi=150, layout="constrained")
    for chart, axes in zip(charts, figure.subplots(1, len(charts), squeeze=False)[0], strict=True):
        axes.set_title(chart.title, parse_math=False)
        if isinstance(chart, LineChart):
            _plot_line_chart(axes, chart)
        else:
            _plot_surface(axes, chart)
    return figure


def _encode_figure(figure: Figure, format: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # warns of characters missing from the font
        figure.savefig(buffer, format=format)
    return buffer.getvalue()


def _to_pair(point: Point) -> tuple[float, float]:
    return point.real, point.imag


def _add_shape(axes: Axes, shape: Shape) -> Artist:
    match shape:
        case shapes.CircleShape(center, radius, fill, is_dashed):
            circle = Circle(_to_pair(center), radius, ls="--" if is_dashed else "-")
            circle.set(facecolor=fill, edgecolor=BLACK, linewidth=1.3)
            return axes.add_artist(circle)
        case shapes.CurveShape(start, control, end, color, width, is_dashed):
            points = list(map(_to_pair, (start, control, end)))
            path = Path(points, [Path.MOVETO, Path.CURVE3, Path.CURVE3])
            style = "--" if is_dashed else "-"
            return axes.add_artist(PathPatch(path, fc="none", ec=color, lw=width, ls=style))
        case shapes.PolygonGroup(polygons, fill):
            vertices = [list(map(_to_pair, polygon)) for polygon in polygons]
            return axes.add_artist(PolyCollection(vertices, facecolors=fill, linewidths=0))
        case shapes.TextShape(position, text, size, color, anchor, is_vertical):
            alignment = {"start": "left", "middle": "center", "end": "right"}[anchor]
            label = axes.text(*_to_pair(position), text, size=size, c=color, parse_math=False)
            label.set(ha=alignment, va="center_baseline")
            label.set(rotation=90 * is_vertical, rotation_mode="anchor")
            return label


def _plot_line_chart(axes: Axes, chart: LineChart) -> None:
    marker = "." if len(chart.x) < 20 else ""
    axes.plot(chart.x, chart.y, color=POSITIVE_COLOR, marker=marker)
    if chart.validation:
        axes.plot(*chart.validation, "--", color=NEGATIVE_COLOR, marker=marker)
        axes.legend(["training", chart.validation_label], frameon=False)
    if chart.samples:
        axes.plot(*chart.samples, "o", color=NEGATIVE_COLOR, ms=4, label="targets", zorder=1)
        axes.legend(frameon=False)
    if not chart.samples and (chart.x % 1 == 0).all():
        axes.locator_params("x", integer=True)
    axes.set_xlabel(chart.x_label, parse_math=False)
    axes.set_yscale("log" if chart.is_logarithmic else "linear")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def _plot_surface(axes: Axes, chart: SurfaceChart) -> None:
    x, y, z, classes = chart.x, chart.y, chart.z, chart.classes
    colormap = (
        colormaps["tab10" if len(classes) <= 10 else "turbo"] if classes else DIVERGING_COLORMAP
    )
    norm = Normalize(-0.5, max(len(classes), 10) - 0.5) if classes else Normalize(*chart.z_limits)
    mesh = axes.pcolormesh(x, y, z, cmap=colormap, norm=norm, alpha=0.6, rasterized=True)
    fills = WHITE if chart.targets is None else colormap(norm(chart.targets))
    size = 70 if len(chart.inputs) <= 20 else 18
    xs, ys = chart.inputs.T
    axes.scatter(xs, ys, s=size, facecolors=fills, edgecolors=BLACK, lw=0.7, zorder=3)
    axes.set_xlabel(chart.axis_labels[0], parse_math=False)
    axes.set_ylabel(chart.axis_labels[1], parse_math=False)
    if classes:
        patches = [Patch(color=colormap(norm(k))) for k in range(len(classes))]
        for text in axes.legend(patches, classes, fontsize="small").get_texts():
            text.set_parse_math(False)
        return
    axes.figure.colorbar(mesh, ax=axes)
    if z.min() < (midpoint := np.mean(chart.z_limits)) < z.max():
        axes.contour(x, y, z, [midpoint], colors=BLACK, linewidths=1)
