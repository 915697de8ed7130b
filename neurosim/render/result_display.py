"""A result of `train` as an HTML table and as a plot."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

from rich.text import Text
lazy from matplotlib.figure import Figure

from neurosim.errors import check_type
from neurosim.formatting import format_count, transliterate_text
from neurosim.render.plots.charts import build_error_chart
from neurosim.render.plots.files import ChartPlotter
from neurosim.tracing.formatter import format_number
from neurosim.training.history import History
from neurosim.training.progress_bar import is_notebook
lazy from neurosim.render.plots.matplotlib_backend import draw_charts
lazy from neurosim.training.result import Result


def format_html_table(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> str:
    """Return a left-aligned table in which every cell is escaped."""

    def format_row(tag: str, cells: Sequence[str]) -> str:
        tags = (f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(tags)}</tr>" if cells else ""

    body = "".join(format_row("td", row) for row in rows)
    # These classes stop MathJax 2 and 3 from typesetting a name with dollar signs.
    return f'<table class="tex2jax_ignore mathjax_ignore">{format_row("th", header)}{body}</table>'


def format_result_html(result: Result) -> str:
    epochs, updates = format_count(result.epochs, "epoch"), format_count(result.updates, "update")
    fields = {
        "trained": f"{epochs} ({updates})",
        "stopped": str(result.divergence or result.stopped),
        "error": result.error is not None and format_number(result.error, 4),
        "accuracy": result.accuracy is not None and f"{result.accuracy:.1%}",
        "mistakes": result.mistakes and f"{result.mistakes:,}",
        "engine": result.engine,
    }
    return format_html_table((label, str(text)) for label, text in fields.items() if text)


def plot_history(history: History, path: str | Path | None, force: bool) -> Figure | None:
    check_type("path", path, str | PathLike | None, "a file name that ends in .svg, .png or .pdf")
    charts, has_matplotlib = [build_error_chart(history)], bool(find_spec("matplotlib"))
    plotter = ChartPlotter(None if path is None else Path(path), force)
    if plotter.path:
        plotter.plot_charts(charts)
    elif not (has_matplotlib and is_notebook()):
        console, text = plotter.console, Text("\n").join(plotter.plot_charts(charts))
        if console.options.ascii_only:
            text.plain = transliterate_text(text.plain)
        console.print(text, soft_wrap=True)
    return draw_charts(charts) if has_matplotlib else None
