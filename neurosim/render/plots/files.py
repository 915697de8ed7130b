"""Writes diagrams, charts and graphs. The file extension selects the format."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from rich.console import Console
from rich.text import Text

from neurosim.core.network import Network
from neurosim.errors import InputError
from neurosim.files import check_replaceable, check_writable, match_header, write_atomically
from neurosim.render.plots.annotations import NO_ANNOTATIONS, DiagramAnnotations
from neurosim.render.plots.charts import Chart
from neurosim.render.plots.network_drawing import draw_network
from neurosim.render.plots.svg import render_network_svg
from neurosim.scenario.saving import list_input_files
from neurosim.scenario.scenario import Scenario
lazy from neurosim.core.graphml import format_graphml
lazy from neurosim.render.plots.matplotlib_backend import render_charts, render_drawing
lazy from neurosim.render.plots.terminal import compute_grid_size, render_chart

IMAGE_EXTENSIONS = (".svg", ".png", ".pdf")
IMAGE_GRID_SIZE = (200, 200)  # columns and rows of a surface in an image
# Matches files written by `svg`, Matplotlib and networkx, but not files saved by an editor.
IMAGE_HEADER = (
    rb'<svg xmlns="[^"]+" width="\d+" height="\d+" viewBox="[^"]+" font-family="Helvetica, Arial'
    rb'|<\?xml version="1.0" encoding="utf-8" standalone="no"\?>.{,1000}<dc:title>Matplotlib'
    rb"|\x89PNG.{,100}Software\0Matplotlib"
    rb"|%PDF-1\.4\n%\xac\xdc \xab\xba"
)
GRAPHML_HEADER = rb"<\?xml version='1.0' encoding='utf-8'\?>\s*<graphml .*<key id=\"layer\""


class ChartPlotter:
    """Plots charts to the image `path` or, if that is None, as text that fits standard output.

    `path` is validated on construction, so that an error is raised before any training.
    """

    def __init__(self, path: Path | None, force: bool, scenario: Scenario | None = None) -> None:
        if path:
            _check_image_support(path, "omit the file to plot in the terminal")
            _check_output_path(path, scenario, force)
        self.path, self.console = path, Console(force_jupyter=False)
        self.grid_size = IMAGE_GRID_SIZE if path else compute_grid_size(*self.console.size)

    def plot_charts(self, charts: Sequence[Chart]) -> list[Text]:
        """Return the text lines of `charts`, or write `path` and return a status line."""
        if self.path:
            write_atomically(self.path, render_charts(charts, self.path.suffix[1:].lower()))
            return [Text(f"Plotted to {self.path}")]
        size, has_unicode = self.console.size, not self.console.options.ascii_only
        blocks = ([Text(), *render_chart(chart, *size, has_unicode)] for chart in charts)
        return [line for block in blocks for line in block][1:]


def export_network(
    scenario: Scenario,
    diagram_path: Path | None,
    graphml_path: Path | None,
    force: bool,
    annotations: DiagramAnnotations = NO_ANNOTATIONS,
) -> None:
    """Validate `diagram_path` and `graphml_path`, and write the network to each unless None."""
    if graphml_path:
        _check_output_path(graphml_path, scenario, force, GRAPHML_HEADER, "GraphML")
    if diagram_path:
        _check_output_path(diagram_path, scenario, force)
        save_diagram(scenario.network, diagram_path, annotations)
    if graphml_path:
        write_atomically(graphml_path, format_graphml(scenario.network))


def save_diagram(
    network: Network, path: Path, annotations: DiagramAnnotations = NO_ANNOTATIONS
) -> None:
    if (format := path.suffix[1:].lower()) == "svg":
        return write_atomically(path, render_network_svg(network, annotations))
    _check_image_support(path, "use .svg")
    return write_atomically(path, render_drawing(draw_network(network, annotations), format))


def _check_image_support(path: Path, alternative: str) -> None:
    """Raise InputError unless Matplotlib can write `path`. The message suggests `alternative`."""
    if path.suffix.lower() not in IMAGE_EXTENSIONS:
        raise InputError(f"{path}: the file name must end in .svg, .png or .pdf")
    if not find_spec("matplotlib"):
        raise InputError(f"{path}: requires matplotlib; `pip install matplotlib`, or {alternative}")


def _check_output_path(
    path: Path,
    scenario: Scenario | None,
    force: bool,
    header: bytes = IMAGE_HEADER,
    description: str = "an image",
) -> None:
    """Reject an input of `scenario` and, without `force`, an existing file without `header`."""
    check_writable(path, list_input_files(scenario.document, scenario.path) if scenario else ())
    check_replaceable(path, match_header(header), f"{description} that neurosim wrote", force)
