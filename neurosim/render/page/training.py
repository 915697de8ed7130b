"""A scenario's complete training as frames: the errors, the weights and the surfaces."""

import math
from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np

from neurosim.core.arithmetic import to_float
from neurosim.core.parameters import EdgeIndex
from neurosim.core.quantities import Quantity
from neurosim.data.samples import Rows
from neurosim.render.outline import describe_update
from neurosim.render.page.diagram import PageDiagram, compute_edge_strength
from neurosim.render.page.html_charts import (
    ChartAxis,
    list_category_classes,
    render_curve,
    render_figure,
    render_legend_entry,
    render_plot_area,
)
from neurosim.render.page.html_formatter import format_signed
from neurosim.render.page.surfaces import Frames, SurfaceRecorder
from neurosim.render.plots.charts import build_time_axis, has_output_chart
from neurosim.render.plots.learning_curve import evaluate_error, is_evaluation_cheap
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.training.progress import Checkpoint, Progress
from neurosim.training.run import Run

MAX_FRAMES, MIN_FRAMES = 120, 8  # bounds on the capacity for evenly spaced checkpoints
MAX_STORED_WEIGHTS = 4_000_000  # total over all checkpoints
MAX_WEIGHT_CURVES = 100  # above this count, each layer's root mean square is plotted
CURSOR = '<div class="cursor"></div>'


def record_checkpoints(run: Run, on_progress: Callable[[Run], None] | None) -> list[Checkpoint]:
    """Train `run`, and return checkpoints at even intervals and at earlier powers of 2."""
    max_count = MAX_STORED_WEIGHTS // len(run.engine.frozen_flags)
    max_count = min(max(max_count, MIN_FRAMES), MAX_FRAMES)
    is_short = run.rule.is_perceptron or run.settings.max_epochs < MAX_FRAMES // 2
    updates_per_unit = 1 if is_short and is_evaluation_cheap(run) else run.sampler.updates_per_epoch
    even_count = max_count - max_count % 2  # doubling then retains the last checkpoint
    checkpoints, interval = {0: run.create_checkpoint()}, 1
    with run.hold_engine_state():
        while not (run.stopped or run.rule.is_gradient_only):
            run.advance(interval * updates_per_unit, on_progress)
            if run.progress.divergence:
                break
            checkpoints[math.ceil(run.updates / updates_per_unit)] = run.create_checkpoint()
            if run.updates // updates_per_unit >= even_count * interval and not run.stopped:
                interval *= 2
                checkpoints = {
                    k: checkpoint
                    for k, checkpoint in checkpoints.items()
                    if k % interval == 0 or (k.bit_count() == 1 and max_count == MAX_FRAMES)
                }
    return list(checkpoints.values())


def build_training_panel(
    run: Run, formatter: FormulaFormatter, on_progress: Callable[[Run], None] | None = None
) -> tuple[str, Frames]:
    """Train the unstarted `run`. Return the panel's HTML and frames; both may be empty."""
    checkpoints, network = record_checkpoints(run, on_progress), run.network
    final_progress = run.progress
    surface_recorder = SurfaceRecorder(run, len(checkpoints)) if has_output_chart(network) else None
    if not (surface_recorder or checkpoints[1:]):
        return "", []
    neurons = surface_recorder.neurons if surface_recorder else []
    diagram = PageDiagram(network, [()] * len(network.layers), formatter.shows_all_terms, neurons)
    parameters = EdgeIndex(network).parameters
    frames, errors, weights = [], [], []
    for checkpoint in checkpoints:
        run.restore_checkpoint(checkpoint)
        errors.append([to_float(evaluate_error(run, x)) for x in (run.samples, run.validation)])
        weights.append(np.array([to_float(parameter.weight) for parameter in parameters]))
        frames.append(_build_frame(run, diagram, errors[-1], formatter.digits))
        if surface_recorder:
            surface_recorder.record_frame()
    viewport = f'<div class="viewport">{diagram.render_html()}</div>'
    figures = [render_figure("trained", "Network", "", viewport)]
    if surface_recorder:
        html, surface_frames = surface_recorder.build_output(bool(final_progress.divergence))
        frames = [frame | data for frame, data in zip(frames, surface_frames, strict=True)]
        figures.append(html)
        if any(None in column for column in diagram.columns[1:-1]):
            figures.append(_render_gallery([u.name for u in neurons if u not in network.outputs]))
    if checkpoints[1:]:
        unit, times = build_time_axis(run, [each.progress.updates for each in checkpoints])
        axis = ChartAxis(0, times[-1], unit)
        x = axis.scale_values(times)
        frames = [frame | {"cursor": k} for frame, k in zip(frames, x.tolist(), strict=True)]
        figures.append(
            _render_errors(run, axis, x, np.array(errors), _describe_outcome(final_progress))
        )
        figures.append(_render_weights(run, axis, x, np.array(weights), formatter))
    return "".join(figures), frames


def _build_frame(
    run: Run, diagram: PageDiagram, errors: list[float], digits: int
) -> dict[str, Any]:
    weights = (run.network.weight(*quantity.names) for quantity in diagram.slots)
    return {
        "label": describe_update(run, run.updates) if run.updates else "The initial weights",
        "errors": [format_signed(error, digits) for error in errors],
        "weights": [[format_signed(x, 3), None, compute_edge_strength(x)] for x in weights],
    }


def _describe_outcome(progress: Progress) -> str:
    if progress.divergence:
        return f"Then {progress.divergence}."
    return f"It ends on the weights of epoch {progress.best.epoch:,}." if progress.best else ""


def _render_gallery(names: list[str]) -> str:
    items = "".join(
        f'<div><canvas data-thumbnail="{index}"></canvas>{escape(name)}</div>'
        for index, name in enumerate(names)
    )
    return render_figure("gallery", "Hidden neurons", "", f'<div class="thumbnails">{items}</div>')


def _render_errors(run: Run, x_axis: ChartAxis, x: Rows, errors: Rows, note: str) -> str:
    """Return the figure of `errors`. Validation errors are scaled to the training set's size."""
    scale = len(run.samples) / len(run.validation) if run.validation else 1
    errors = errors * [1, scale]
    y_axis = ChartAxis.from_values(errors, allows_logarithm=True)
    curves, legend = [], ""
    for index, name in enumerate(["training", "validation"][: 1 + bool(run.validation)]):
        curves.append(render_curve(x, y_axis.scale_values(errors[:, index]), name))
        remark = f" (drawn × {scale:.3g} for its size)" if index and scale != 1 else ""
        legend += render_legend_entry(
            f"swatch {name}", f'{name} <b data-error="{index}"></b>{remark}'
        )
    legend += f"<span>{escape(note)}</span>" * bool(note)
    return render_figure(
        "errors", "Error", legend, render_plot_area(x_axis, y_axis, curves, CURSOR, 1)
    )


def _render_weights(
    run: Run, x_axis: ChartAxis, x: Rows, weights: Rows, formatter: FormulaFormatter
) -> str:
    parameters, title, legend = EdgeIndex(run.network).parameters, "Weights", ""
    if len(parameters) <= MAX_WEIGHT_CURVES:
        names = [formatter.format_quantity(Quantity("W", each.names)) for each in parameters]
        styles = ["negative" if weight < 0 else "positive" for weight in weights[-1]]
    else:
        indices = {u: index for index, layer in enumerate(run.network.layers) for u in layer}
        layers = np.array([0 if each.frozen else indices[each.edges[0].v] for each in parameters])
        layer_ids = sorted(set(layers.tolist()) - {0})
        with np.errstate(over="ignore"):
            columns = [np.sqrt((weights[:, layers == k] ** 2).mean(axis=1)) for k in layer_ids]
        weights = np.column_stack(columns or [x * np.nan])
        title = "Weights: root mean square of layer"
        names = list(map(str, layer_ids))
        styles = list_category_classes(len(layer_ids))
        pairs = zip(styles, names, strict=True)
        legend = "".join(render_legend_entry(f"swatch {style}", name) for style, name in pairs)
    y_axis = ChartAxis.from_values(weights)
    curves = [
        render_curve(x, y_axis.scale_values(column), style, name)
        for column, style, name in zip(weights.T, styles, names, strict=False)
    ]
    return render_figure(
        "weights", title, legend, render_plot_area(x_axis, y_axis, curves, CURSOR, 1)
    )
