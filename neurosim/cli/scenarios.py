"""`neurosim list`, `show` and `new`."""

from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from rich.text import Text

from neurosim.cli.console import (
    DIM_STYLE,
    HEADING_STYLE,
    get_line_width,
    print_json,
    print_labeled_text,
    print_line,
)
from neurosim.cli.flags import substitute_flags
from neurosim.cli.options import (
    Digits,
    Force,
    Json,
    NotationOption,
    Overrides,
    ScenarioName,
    complete_scenario,
    open_scenario,
)
from neurosim.cli.report import print_samples
from neurosim.cli.summary import (
    describe_network,
    describe_training,
    list_part_sizes,
    print_field,
    print_notes_to_stderr,
    print_title,
)
from neurosim.core.arithmetic import Number
from neurosim.errors import InputError
from neurosim.files import check_distinct_outputs, write_atomically
from neurosim.formatting import format_count
from neurosim.render.plots.annotations import NO_ANNOTATIONS, compute_annotations
from neurosim.render.weights import render_network_weights
from neurosim.scenario.saving import is_saved_model
from neurosim.scenario.scenario import Scenario
from neurosim.scenario.serialization import serialize_scenario
from neurosim.scenario.templates import list_bundled_headers, read_template
from neurosim.scenario.weights import serialize_weight
from neurosim.tracing.formatter import DEFAULT_DIGITS, FormulaFormatter, format_number
from neurosim.tracing.notation import NOTATIONS
lazy from neurosim.model.export import export_onnx
lazy from neurosim.render.plots.files import export_network

TemplateName = Annotated[str | None, Parameter(completer=complete_scenario)]


def list_bundled(*, json: Json = False) -> None:
    """List the bundled scenarios.

    Example: `neurosim list`
    """
    entries = list_bundled_headers()
    if json:
        print_json(entries)
        return
    name_width = max(len(entry["name"]) for entry in entries)
    for group, members in groupby(entries, key=lambda entry: entry["group"]):
        print_line(group, HEADING_STYLE)
        for entry in members:
            print_labeled_text(
                Text(f"  {entry['name']:<{name_width}}  ", "cyan"), Text(entry["title"])
            )
        print_line()
    print_line("Try `neurosim show NAME`, `neurosim run NAME` or `neurosim trace NAME`.", DIM_STYLE)


@substitute_flags({"picture": "--picture", "values": "--values"})
def show_scenario(
    name: ScenarioName,
    /,
    *,
    picture: Path | None = None,
    values: bool = False,
    graphml: Path | None = None,
    onnx: Path | None = None,
    precision: Literal["float64", "float32"] = "float64",
    notation: NotationOption = "graph",
    force: Force = False,
    digits: Digits = DEFAULT_DIGITS,
    overrides: Overrides = (),
    json: Json = False,
) -> None:
    """Show a scenario's network, weights and data.

    Example: `neurosim show mazur --picture mazur.svg`

    Parameters
    ----------
    picture
        Draw the network with its weights, to a .svg, .png or .pdf file.
    values
        Add the first sample's forward and backward values to the picture.
    graphml
        Export the graph to this file, for networkx, Gephi or yEd.
    onnx
        Export the network to this ONNX file, with its table's scaling.
    precision
        The number format of the ONNX file.
    """
    if values and not picture:
        raise InputError("--values: requires --picture FILE")
    scenario, shows_names = open_scenario(name, overrides), notation == "names"
    check_distinct_outputs({"--picture": picture, "--graphml": graphml, "--onnx": onnx})
    if onnx:
        export_onnx(scenario, onnx, precision, force)
        if scenario.is_training and not is_saved_model(scenario.path):
            note = f"{onnx} has the initial weights; `run --save` writes trained ones"
            print_notes_to_stderr([note])
    if picture or graphml:
        annotations = NO_ANNOTATIONS
        if values:
            formatter = FormulaFormatter(NOTATIONS[notation], digits)
            annotations = compute_annotations(scenario.start("objects"), formatter)
        export_network(scenario, picture, graphml, force, annotations)
    if json:
        print_json(serialize_scenario(scenario, shows_names))
    elif written_paths := [str(path) for path in (picture, graphml, onnx) if path]:
        print_line("Wrote " + " and ".join(written_paths))
    else:
        _print_scenario(scenario, digits, shows_names)


def _print_scenario(scenario: Scenario, digits: int, shows_names: bool) -> None:
    dataset = scenario.dataset
    print_title(scenario)
    for paragraph in filter(None, scenario.header.about.strip().split("\n\n")):
        print_line()
        print_line(paragraph if get_line_width() > 10_000 else paragraph.replace("\n", " "))
    print_line()
    print_field("network", describe_network(scenario.network))
    print_field("training", describe_training(scenario))
    _, *sizes = list_part_sizes(dataset)
    print_field("data", ", ".join([format_count(len(dataset.samples), "sample"), *sizes]))
    print_line("\nThe weights into each neuron", HEADING_STYLE)
    format_weight = partial(_format_weight, digits=digits)
    hint = "--json has them all"
    for line in render_network_weights(scenario.network, format_weight, hint, shows_names):
        print_line(line)
    print_samples(dataset.samples, digits)


def _format_weight(weight: Number, digits: int) -> str:
    """Format `weight` to `digits` significant digits, or as p/q if no float represents it."""
    saved_value = serialize_weight(weight)
    return saved_value if isinstance(saved_value, str) else format_number(weight, digits)


def create_scenario(file: Path | None = None, /, *, like: TemplateName = None) -> None:
    """Write a commented scenario file to start from.

    Example: `neurosim new mine.toml --like mazur`

    Parameters
    ----------
    file
        The file to write. Without one, it is printed.
    like
        Start from a copy of this scenario.
    """
    text = read_template(like, file.parent if file else Path())
    if file is None:
        print(text, end="")
        return
    if file.exists():
        raise InputError(f"{file}: already exists; choose another name, or remove it first")
    write_atomically(file, text)
    print_line(f"Wrote {file}. Edit it, then try `neurosim run {file}`.")
