"""The output of a network with one or two inputs, and of each hidden neuron, frame by frame."""

import math
from collections.abc import Iterator
from html import escape
from typing import Any

import numpy as np

from neurosim.core.neuron import Neuron
from neurosim.data.samples import Rows
from neurosim.errors import InputError
from neurosim.render.page.html_charts import (
    ChartAxis,
    format_points,
    list_category_classes,
    render_figure,
    render_legend_entry,
    render_plot_area,
)
from neurosim.render.page.html_formatter import format_signed
from neurosim.render.plots.charts import (
    Chart,
    LineChart,
    SurfaceChart,
    build_grid_samples,
    build_output_chart,
    create_float_run,
)
from neurosim.training.run import Run

MAX_LEVEL = 100  # surface values are quantized to integers in [0, MAX_LEVEL]
MAX_THUMBNAILS, MAX_MARKERS = 64, 400
# Points per axis. A discontinuous surface requires a finer grid, but compresses better.
SMOOTH_GRID_SIZE, DISCRETE_GRID_SIZE, MIN_GRID_SIZE = 36, 120, 10
THUMBNAIL_GRID_SIZE, THUMBNAIL_CURVE_SIZE = 14, 40

type Frames = list[dict[str, Any]]  # the data that training.js shows at each position


class SurfaceRecorder:
    """Evaluates the network of `run` in float64, with the current weights at each call."""

    def __init__(self, run: Run, frame_count: int) -> None:
        self._run, network = create_float_run(run), run.network
        self.neurons = [u for layer in network.layers[1:-1] for u in layer][:MAX_THUMBNAILS]
        self.neurons += network.outputs[: MAX_THUMBNAILS - len(self.neurons)]
        is_threshold = any(u.activation.is_threshold for u in network.computing_neurons)
        # Limits the total evaluation time to about 0.5 s on either engine.
        max_size = math.isqrt(5 * self._run.engine.samples_per_chunk // frame_count)
        size = min(DISCRETE_GRID_SIZE, max(MIN_GRID_SIZE, max_size))
        self._thumbnail_size = min(size, THUMBNAIL_GRID_SIZE * (4 if is_threshold else 1))
        initial_chart = self._build_chart(MIN_GRID_SIZE)
        has_classes = isinstance(initial_chart, SurfaceChart) and initial_chart.classes
        self._size = size if is_threshold or has_classes else min(size, SMOOTH_GRID_SIZE)
        self._charts: list[Chart | None] = []
        self._thumbnails: list[list[list[int]]] = []

    def _build_chart(self, size: int) -> Chart | None:
        try:
            with np.errstate(all="ignore"):
                return build_output_chart(self._run, (size, size))
        except InputError:  # an input or output exceeds the plottable range
            return None

    def record_frame(self) -> None:
        self._charts.append(chart := self._build_chart(self._size))
        self._thumbnails.append(list(self._compute_thumbnails(chart)) if chart else [])

    def _compute_thumbnails(self, chart: Chart) -> Iterator[list[int]]:
        axes = [np.linspace(chart.x[0], chart.x[-1], THUMBNAIL_CURVE_SIZE)]
        if isinstance(chart, SurfaceChart):
            axes = [np.linspace(x[0], x[-1], self._thumbnail_size) for x in (chart.x, chart.y)]
        grid = build_grid_samples(axes)
        for index, layer in enumerate(self._run.network.layers):
            if layer[0] in self.neurons:
                outputs = self._run.evaluate_samples(grid, layer=index).values
                for u, values in zip(layer, outputs.T, strict=True):
                    if u in self.neurons:
                        yield _quantize_values(values, *_get_limits(u, values))

    def build_output(self, has_diverged: bool) -> tuple[str, Frames]:
        """Return the chart's HTML, and the data of each frame. All frames have the same scale."""
        charts = [chart for chart in self._charts if chart]
        if not charts:
            return "", [{} for _ in self._charts]
        reference = charts[0 if has_diverged else -1]
        if isinstance(reference, LineChart):
            legend, plot, frames = self._build_function(reference)
        else:
            legend, plot, frames = self._build_surface(reference)
        for frame, thumbnails in zip(frames, self._thumbnails, strict=True):
            frame["thumbnails"] = thumbnails
        return render_figure("output", f"Output: {reference.title}", legend, plot), frames

    def _build_function(self, reference: LineChart) -> tuple[str, str, Frames]:
        """Return the legend, the plot area and each frame's curve, on the scale of `reference`."""
        inputs, targets = reference.samples or (np.empty(0), np.empty(0))
        x_axis = ChartAxis(reference.x[0], reference.x[-1], reference.x_label)
        y_axis = ChartAxis.from_values(np.r_[reference.y, targets])
        x = x_axis.scale_values(reference.x)
        markers = _render_markers(
            x_axis.scale_values(inputs), y_axis.scale_values(targets), ["negative"] * len(inputs)
        )
        legend = render_legend_entry("swatch", "output")
        legend += render_legend_entry("marker negative", "targets") * bool(len(inputs))
        plot = render_plot_area(x_axis, y_axis, ['<polyline id="function"/>'], markers)
        frames = [
            {"curve": format_points(x, y_axis.scale_values(each.y)) if each else ""}
            for each in self._charts
        ]
        return legend, plot, frames

    def _build_surface(self, reference: SurfaceChart) -> tuple[str, str, Frames]:
        """Return the legend, the plot area and each frame's grid, on the scale of `reference`."""
        (low, high), classes, targets = reference.z_limits, reference.classes, reference.targets
        x_axis = ChartAxis(reference.x[0], reference.x[-1], reference.axis_labels[0])
        y_axis = ChartAxis(reference.y[0], reference.y[-1], reference.axis_labels[1])
        if classes and targets is not None:
            styles = list_category_classes(len(classes))
            marker_styles = [styles[int(target)] for target in targets]
            legend = "".join(
                render_legend_entry(f"marker {style}", escape(name))
                for style, name in zip(styles, classes, strict=True)
            )
        else:
            marker_styles = ["neutral"] * len(reference.inputs)
            if targets is not None:
                marker_styles = ["positive" if 2 * y > low + high else "negative" for y in targets]
            limits = format_signed(low, 3), format_signed(high, 3)
            legend = '<span>{}<i class="color-scale"></i>{}</span>'.format(*limits)
        xs, ys = reference.inputs.T
        markers = _render_markers(x_axis.scale_values(xs), y_axis.scale_values(ys), marker_styles)
        plot = render_plot_area(x_axis, y_axis, [], f'<canvas id="surface"></canvas>{markers}')
        key = "classes" if classes else "surface"
        frames = [
            {key: each.z.ravel().tolist() if classes else _quantize_values(each.z, low, high)}
            if isinstance(each, SurfaceChart)
            else {}
            for each in self._charts
        ]
        return legend, plot, frames


def _get_limits(u: Neuron, values: Rows) -> tuple[float, float]:
    """Return the activation range of `u` or, if that is unbounded, ±max|`values`|."""
    if math.isfinite(u.activation.high - u.activation.low):
        return u.activation.low, u.activation.high
    max_magnitude = float(np.abs(values).max()) or 1
    return -max_magnitude, max_magnitude


def _quantize_values(values: Rows, low: float, high: float) -> list[int]:
    with np.errstate(all="ignore"):
        fractions = np.nan_to_num((values.ravel() - low) / (high - low), nan=0.5).clip(0, 1)
    return list(np.rint(fractions * MAX_LEVEL).astype(int).tolist())


def _render_markers(x: Rows, y: Rows, styles: list[str]) -> str:
    stride = math.ceil(len(styles) / MAX_MARKERS) or 1
    markers = "".join(
        f'<i class="marker {styles[k]}" style="--x:{x[k]:.0f};--y:{y[k]:.0f}"></i>'
        for k in range(0, len(styles), stride)
    )
    return f'<div class="markers{" dense" * (len(styles) > 30)}">{markers}</div>'
