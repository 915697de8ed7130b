"""Assembles the page from its template, styles, scripts and data."""

import json
import zlib
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import replace
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from neurosim.render.outline import get_run_pseudocode, list_forward_kinds
from neurosim.render.page.diagram import PageDiagram
from neurosim.render.page.lines import LineBuilder
from neurosim.render.page.recording import (
    MAX_ALTERNATIVE_LINES,
    MAX_FORWARD_SAMPLES,
    RecordedView,
    check_page_size,
    record_views,
)
from neurosim.render.page.training import build_training_panel
from neurosim.render.selection import TraceView
from neurosim.render.statement import describe_problem, list_rule_constants
from neurosim.scenario.scenario import Scenario
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.tracing.notation import NOTATIONS, Notation
from neurosim.training.run import Run

SCRIPTS = ("diagram.js", "steps.js", "surfaces.js", "training.js", "main.js")
STYLES = ("page.css", "diagram.css", "steps.css", "training.css")


class HtmlPage(str):
    """An HTML document. Notebooks embed it in an iframe, which isolates key events and the URL."""

    def _repr_html_(self) -> str:
        return (
            f'<iframe srcdoc="{escape(self)}" sandbox="allow-scripts" allow="fullscreen"'
            ' title="neurosim trace" style="width:100%;height:680px;border:0"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<HtmlPage of {len(self):,} characters>"


def render_page(
    scenario: Scenario, run: Run, view: TraceView, on_progress: Callable[[Run], None] | None = None
) -> HtmlPage:
    """Return the ASCII page for the next updates of `run`, and advance `run` past those updates.

    `on_progress` is called during a second run, which records the complete training.
    """
    check_page_size(run, view)
    network, formatter = run.scheduled_network, view.formatter
    layer_kinds = list_forward_kinds(run)
    for kinds in layer_kinds[1:]:
        kinds += ["delta"] * run.is_training
    diagram = PageDiagram(network, layer_kinds, formatter.shows_all_terms)
    initial_weights = {
        each: network.get_parameter(*each.names)["weight"]
        for each in diagram.slots
        if each.is_per_parameter
    }
    recordings = record_views(run, view)  # updates the weights of `network`
    views: list[dict[str, Any]] = []
    for recording in recordings:
        for notation in _list_notations(scenario, recording, formatter.notation):
            builder = LineBuilder(run, recording, diagram, replace(formatter, notation=notation))
            description = _describe_view(run, builder.formatter)
            views.append(builder.build_view(initial_weights) | {"description": description})
    training_html, frames = build_training_panel(scenario.start(), formatter, on_progress)
    data = json.dumps({"views": views, "frames": frames}, separators=(",", ":"), allow_nan=False)
    html = Template(_read_static_files("page.html")).substitute(
        title=escape(scenario.header.title or scenario.path.stem),
        styles=_read_static_files(*STYLES),
        scripts=_read_static_files(*SCRIPTS),
        data=b64encode(zlib.compress(data.encode())).decode(),
        diagram=diagram.render_html(),
        pseudocode="".join(_render_pseudocode(run)),
        notice=escape(_describe_omissions(run)),
        training_title="Training" if frames[1:] else "Function",
        training=training_html,
    )
    return HtmlPage(html.encode("ascii", "xmlcharrefreplace").decode())


def _read_static_files(*names: str) -> str:
    return "\n".join((files(__package__) / "static" / name).read_text("ascii") for name in names)


def _list_notations(
    scenario: Scenario, recording: RecordedView, requested_notation: Notation
) -> list[Notation]:
    """Return the notations to render `recording` in, with `requested_notation` first."""
    notations = {requested_notation.name: requested_notation}
    is_by_layer = recording.view.formatter.notation.is_by_layer
    if is_by_layer or len(recording.derivations) <= MAX_ALTERNATIVE_LINES:
        for name, notation in NOTATIONS.items():
            if notation.parameter_names is None or scenario.network.named_parameters:
                notations.setdefault(name, notation.bind_network(scenario.network))
    return [each for each in notations.values() if each.is_by_layer == is_by_layer]


def _describe_view(run: Run, formatter: FormulaFormatter) -> str:
    sentences = [describe_problem(run, formatter.notation)]
    for quantity, value in list_rule_constants(run.rule):
        sentences.append(f"The {quantity} is {formatter.format_equality(quantity, value)}.")
    return " ".join(sentences)


def _describe_omissions(run: Run) -> str:
    if not run.is_training and len(run.samples) > MAX_FORWARD_SAMPLES:
        return f"These are the first {MAX_FORWARD_SAMPLES} of {len(run.samples):,} samples."
    return f"Note: {run.progress.divergence}." if run.progress.divergence else ""


def _render_pseudocode(run: Run) -> Iterator[str]:
    for index, (label, text, step) in enumerate(get_run_pseudocode(run)):
        key = step or ("" if index else "start")
        yield f'<li data-step="{key}"><b>{label}</b>{escape(text)}</li>'
