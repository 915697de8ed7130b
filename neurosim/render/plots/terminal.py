"""Charts as lines of text that are legible without color."""

from collections.abc import Iterator, Mapping
from functools import partial
from string import ascii_lowercase

import numpy as np
from rich.text import Text
lazy from uniplot import plot_to_string

from neurosim.data.samples import Rows
from neurosim.render.plots.charts import Chart, LineChart, SurfaceChart
from neurosim.render.plots.shapes import format_label

BARS, SHADES = "▁▂▃▄▅▆▇█", " ·░▒▓"
CLASS_COLORS = ("blue", "red", "green", "magenta", "cyan", "yellow")
AXIS_WIDTH = 14  # in terminal columns


def compute_grid_size(width: int, height: int) -> tuple[int, int]:
    """Return the (columns, rows) of a visually square surface within `width` × `height`."""
    row_count = max(5, min(height - 6, (width - AXIS_WIDTH) // 2, 30))
    return 2 * row_count + 1, row_count


def render_chart(chart: Chart, width: int, height: int, has_unicode: bool = True) -> list[Text]:
    """Return the lines of `chart`. Without `has_unicode`, curves consist of ASCII characters."""
    if isinstance(chart, SurfaceChart):
        return list(_render_surface(chart))
    return list(_render_line_chart(chart, width, height, "block" if has_unicode else "ascii"))


def render_sparkline(values: Mapping[int, float], width: int) -> str:
    """Return at most `width` bars for `values`, keyed by time and scaled from 0 to the maximum."""
    times = sorted(time for time, value in values.items() if np.isfinite(value))
    if len(times) < 2:
        return ""
    bar_times = np.linspace(times[0], times[-1], min(width, times[-1] - times[0] + 1))
    heights = np.interp(bar_times, times, [values[time] for time in times]).clip(0)
    return "".join(BARS[round(height / (heights.max() or 1) * 7)] for height in heights)


def _render_line_chart(
    chart: LineChart, width: int, height: int, character_set: str
) -> Iterator[Text]:
    xs, ys = [chart.x], [chart.y]
    if second_series := chart.samples or chart.validation:
        xs, ys = [*xs, second_series[0]], [*ys, second_series[1]]
    xs, x_unit = _rescale_series(xs)
    ys, y_unit = (ys, "") if chart.is_logarithmic else _rescale_series(ys)
    plot_series = partial(
        plot_to_string,
        y_as_log=chart.is_logarithmic,
        width=max(20, min(width - AXIS_WIDTH, 100)),
        height=max(5, min(height - 8, 20)),
        color=False,
        character_set=character_set,
        x_gridlines=[],
        y_gridlines=[],
    )
    if chart.validation:  # uniplot has one character set for a plot, so overlay two plots
        limits = _compute_limits("x", xs, False) | _compute_limits("y", ys, chart.is_logarithmic)
        plot_line = partial(plot_series, lines=True, **limits)
        overlay = plot_line(ys[1], xs[1], character_set="ascii", force_ascii_characters=["v"])
        cells = enumerate(zip(plot_line(ys[0], xs[0]), overlay, strict=True))
        # Where the curves coincide, alternate their characters.
        plot = "".join(b if b == "v" and (a == " " or k % 2) else a for k, (a, b) in cells)
        legend = f"; v is {chart.validation_label}"
    else:
        plot = plot_series(ys, xs, lines=[True, False][: len(xs)])
        legend = ", with the targets as dots" if chart.samples else ""
    yield Text.assemble((chart.title, "bold"), f"{y_unit} by {chart.x_label}{x_unit}{legend}")
    for line in plot.splitlines():
        text = Text(line.rstrip())
        text.highlight_regex("v+", "red")
        yield text


def _compute_limits(axis: str, series: list[Rows], is_logarithmic: bool) -> dict[str, float]:
    """Return uniplot's keywords for a range that includes every value of `series`."""
    values = np.log10(np.concat(series)) if is_logarithmic else np.concat(series)
    margin = np.ptp(values) / 1000
    limits = np.array([values.min() - margin, values.max() + margin])
    low, high = (10**limits if is_logarithmic else limits).tolist()
    return {f"{axis}_min": low, f"{axis}_max": high}


def _rescale_series(series: list[Rows]) -> tuple[list[Rows], str]:
    """Return `series` scaled by a power of 10 for short tick labels, and a unit suffix."""
    exponent = int(np.floor(np.log10(max(np.abs(each).max() for each in series) or 1)))
    shift = 0 if -4 <= exponent < 9 else max(exponent, -300)
    scaled_series = [np.round(each / 10.0**shift, 8 - max(exponent - shift, -4)) for each in series]
    return scaled_series, f" (in units of 1e{shift})" if shift else ""


def _render_surface(chart: SurfaceChart) -> Iterator[Text]:
    (low, high), classes = chart.z_limits, chart.classes

    def get_cell(z: float) -> tuple[str, str]:
        """Return the character and the style for the value `z`."""
        if classes:
            return ascii_lowercase[int(z) % 26], CLASS_COLORS[int(z) % len(CLASS_COLORS)]
        return SHADES[min(int((z - low) / (high - low) * len(SHADES)), len(SHADES) - 1)], "blue"

    def get_marker(target: float | None) -> str:
        if target is None:
            return "@"
        return get_cell(target)[0].upper() if classes else "X" if target > (low + high) / 2 else "O"

    cells = [[get_cell(z) for z in row] for row in chart.z]
    targets = [None] * len(chart.inputs) if chart.targets is None else chart.targets.tolist()
    for (x, y), target in zip(chart.inputs, targets, strict=True):
        marker = (get_marker(target), "bold reverse")
        cells[_find_nearest_index(chart.y, y)][_find_nearest_index(chart.x, x)] = marker
    xs, ys = chart.inputs.T
    y_ticks = {_find_nearest_index(chart.y, y): format_label(y) for y in (ys.min(), ys.max())}
    x_ticks = Text()
    for x in sorted({xs.min(), xs.max()}):
        x_ticks.append(
            " " * max(1, _find_nearest_index(chart.x, x) + 1 - len(x_ticks)) + format_label(x)
        )

    yield Text.assemble((chart.title, "bold"), " by {} (across) and {}".format(*chart.axis_labels))
    yield Text("┌" + "─" * len(chart.x) + "┐")
    for index, row in reversed(list(enumerate(cells))):
        yield Text.assemble("│", *row, f"│ {y_ticks.get(index, '')}".rstrip())
    yield Text("└" + "─" * len(chart.x) + "┘")
    yield x_ticks
    if classes:
        entries = [Text.assemble(get_cell(index), f" {name}") for index, name in enumerate(classes)]
        yield Text(", ").join(entries).append("; capitals are samples")
    else:
        legend = "@ a sample" if chart.targets is None else "targets: O low, X high"
        low_label, high_label = format_label(low), format_label(high)
        yield Text.assemble(f"{low_label} [", (SHADES, "blue"), f"] {high_label}; {legend}")


def _find_nearest_index(axis: Rows, value: float) -> int:
    return int(np.abs(axis - value).argmin())
