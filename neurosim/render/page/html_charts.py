"""Charts as HTML. Coordinates are in [0, RESOLUTION], and CSS scales them to the element size."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from neurosim.data.samples import Rows
from neurosim.render.page.html_formatter import format_signed
from neurosim.render.plots.charts import MAX_MAGNITUDE

RESOLUTION = 1000
MAX_TICKS = 6
CATEGORY_COLOR_COUNT = 8  # as in page.css


@dataclass(frozen=True)
class ChartAxis:
    low: float
    high: float
    label: str = ""
    is_logarithmic: bool = False  # if True, `low` and `high` are exponents of 10

    @classmethod
    def from_values(cls, values: ArrayLike, allows_logarithm: bool = False) -> ChartAxis:
        """Return an axis that covers the plottable `values`, with a margin."""
        array = np.asarray(values, float)
        array = array[np.abs(array) < MAX_MAGNITUDE]
        low, high = (float(array.min()), float(array.max())) if array.size else (0, 1)
        if is_logarithmic := allows_logarithm and 0 < low < high / 100:
            low, high = math.log10(low), math.log10(high)
        margin = max((high - low) / 16, abs(high) * 1e-3) or 1
        return cls(low - margin, high + margin, "", is_logarithmic)

    def scale_values(self, values: ArrayLike) -> Rows:
        """Return the coordinates of `values`, clipped to [−1, 2] × RESOLUTION. NaN is preserved."""
        with np.errstate(all="ignore"):
            array = np.asarray(values, float)
            array = np.log10(array) if self.is_logarithmic else array
            fractions = np.clip((array - self.low) / (self.high - self.low), -1, 2)
            coordinates: Rows = np.round(fractions * RESOLUTION)
        return coordinates

    def list_ticks(self, min_step: float = 0) -> list[float]:
        """Return ticks at multiples of {1, 2, 5} × 10ⁿ, or at powers of 10 if `is_logarithmic`."""
        span = max((self.high - self.low) / MAX_TICKS, min_step, self.is_logarithmic)
        power = 10.0 ** math.floor(math.log10(span))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= span)
        indices = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [10 ** (k * step) if self.is_logarithmic else k * step for k in indices]


def format_points(x: Rows, y: Rows) -> str:
    """Return the `points` of an SVG polyline through scaled coordinates."""
    pairs = zip(x.tolist(), y.tolist(), strict=True)
    return " ".join(f"{a:.0f},{RESOLUTION - b:.0f}" for a, b in pairs if not math.isnan(b))


def render_curve(x: Rows, y: Rows, css_class: str, title: str = "") -> str:
    points = format_points(x, y)
    return (
        f'<polyline class="{css_class}" points="{points}"><title>{escape(title)}</title></polyline>'
    )


def render_plot_area(
    x_axis: ChartAxis,
    y_axis: ChartAxis,
    curves: Iterable[str],
    overlay: str = "",
    min_x_step: float = 0,
) -> str:
    """Return the axes around `curves`, which are SVG elements, and the HTML `overlay`."""
    ticks = (
        f'<span class="tick {name}" style="--at:{axis.scale_values(tick):.0f}">'
        f"{format_signed(tick, 6 if abs(tick) < 1e6 else 4)}</span>"
        for name, axis, min_step in (("x", x_axis, min_x_step), ("y", y_axis, 0))
        for tick in axis.list_ticks(min_step)
    )
    return (
        f'<div class="chart"><div class="plot">{"".join(ticks)}'
        f'<svg viewBox="0 0 {RESOLUTION} {RESOLUTION}" preserveAspectRatio="none"'
        f' aria-hidden="true">{"".join(curves)}</svg>{overlay}</div>'
        f'<span class="axis x">{escape(x_axis.label)}</span>'
        f'<span class="axis y">{escape(y_axis.label)}</span></div>'
    )


def render_legend_entry(css_class: str, html: str) -> str:
    return f'<span><i class="{css_class}"></i>{html}</span>'


def list_category_classes(count: int) -> list[str]:
    """Return a CSS class with a color for each of `count` categories."""
    return [f"class-{index % CATEGORY_COLOR_COUNT}" for index in range(count)]


def render_figure(element_id: str, title: str, legend: str, content: str) -> str:
    """Return a figure with the plain text `title`; `legend` and `content` are HTML."""
    return (
        f'<figure class="card" id="{element_id}"><figcaption><h2>{escape(title)}</h2>{legend}'
        f"</figcaption>{content}</figure>"
    )
