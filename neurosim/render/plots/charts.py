"""Chart data: a quantity over a run, and the network's output over one or two inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurosim.core.arithmetic import FLOAT64, Number, to_float
from neurosim.core.network import Network
from neurosim.data.samples import Rows, Samples
from neurosim.errors import InputError
from neurosim.render.plots.learning_curve import LearningCurve, record_curve
from neurosim.training.gradients import compute_gradient_norms
from neurosim.training.history import History, count_samples
from neurosim.training.run import Run
from neurosim.training.scoring import build_prediction, has_one_hot_rows
from neurosim.training.settings import NO_TRAINING
lazy from neurosim.scenario.runner import Outcome

MAX_MAGNITUDE = 1e150  # larger values overflow in the plotting libraries


@dataclass(frozen=True, eq=False)
class LineChart:
    title: str
    x_label: str
    x: Rows
    y: Rows
    samples: tuple[Rows, Rows] | None = None  # inputs and targets, drawn as markers
    validation: tuple[Rows, Rows] | None = None  # x and y of a second curve
    validation_label: str = "validation"

    @property
    def is_logarithmic(self) -> bool:
        y = np.r_[self.y, self.validation[1] if self.validation else ()]
        return not self.samples and bool(0 < y.min() < y.max() / 100)


@dataclass(frozen=True, eq=False)
class SurfaceChart:
    title: str
    axis_labels: list[str]
    x: Rows
    y: Rows
    z: Rows  # [y][x]: the first output or, with `classes`, the index of the predicted class
    inputs: Rows
    targets: Rows | None  # the expected z for each row of `inputs`
    z_limits: tuple[float, float]
    classes: list[str]


Chart = LineChart | SurfaceChart


def build_run_charts(
    outcome: Outcome, initial_run: Run, curve: LearningCurve, grid_size: tuple[int, int]
) -> list[Chart]:
    """Return the error and output charts that apply to `outcome`.

    Unless `curve.is_dense`, the curve is recorded again by training `initial_run`.
    """
    run = outcome.run
    charts: list[Chart] = []
    if run.is_training:
        curve = curve if curve.is_dense(run.updates) else record_curve(initial_run, run.updates)
        errors = curve.get_errors_until(run.updates)
        charts.append(build_history_chart("error", run, errors, curve.validation_errors))
    if has_output_chart(run.network) and not outcome.result.divergence:
        charts.append(build_output_chart(run, grid_size))
    return charts


def build_time_axis(run: Run, update_counts: Sequence[int]) -> tuple[str, Rows]:
    """Return a unit ("epoch" from 10 epochs, else "update") and `update_counts` in that unit."""
    x, updates_per_epoch = np.array(update_counts, float), run.sampler.updates_per_epoch
    return ("epoch", x / updates_per_epoch) if x[-1] >= 10 * updates_per_epoch else ("update", x)


def build_history_chart(
    title: str, run: Run, values: Mapping[int, Number], validation_errors: Mapping[int, Number]
) -> LineChart:
    """Return a chart of `values` and any `validation_errors`, both keyed by update count."""
    updates = sorted(values)
    unit, x = build_time_axis(run, updates)
    y, validation_y = (
        np.array([to_float(each.get(k, np.nan)) for k in updates])
        for each in (values, validation_errors)
    )
    chart = _build_line_chart(title, unit, x, y)
    return _add_validation_curve(chart, x, validation_y, count_samples(run))


def build_error_chart(history: History) -> LineChart:
    x = history.epoch.astype(float)
    chart = _build_line_chart("error", "epoch", x, history.error)
    return _add_validation_curve(chart, x, history.validation_error, history.sample_counts)


def build_gradient_chart(run: Run) -> LineChart:
    norms = np.array(compute_gradient_norms(run))
    return _build_line_chart("gradient norm", "layer", np.arange(1.0, len(norms) + 1), norms)


def _build_line_chart(title: str, x_label: str, x: Rows, y: Rows) -> LineChart:
    is_plottable = np.abs(y) < MAX_MAGNITUDE
    if not is_plottable.any():
        raise InputError(f"cannot plot {title}: every magnitude exceeds {MAX_MAGNITUDE:g}")
    return LineChart(title, x_label, x[is_plottable], y[is_plottable])


def _add_validation_curve(
    chart: LineChart, x: Rows, y: Rows | None, sample_counts: tuple[int, int]
) -> LineChart:
    """Return `chart` with any validation errors `y`, scaled to the training set's size."""
    if y is None or not (is_plottable := np.abs(y) < MAX_MAGNITUDE).any():
        return chart
    scale = sample_counts[0] / sample_counts[1]
    label = "validation" + (f", scaled by {scale:.3g} for its size" if scale != 1 else "")
    curve = x[is_plottable], y[is_plottable] * scale
    return replace(chart, validation=curve, validation_label=label)


def has_output_chart(network: Network) -> bool:
    return len(network.inputs) <= 2 and not network.context


def build_output_chart(run: Run, grid_size: tuple[int, int]) -> Chart:
    """Return the network's output on a grid of (columns, rows) that covers the samples."""
    network, samples = run.network, run.samples
    if not has_output_chart(network):
        raise InputError(
            "a surface requires 1 or 2 inputs and no context units,"
            f" got {len(network.inputs):,} and {len(network.context_units):,}"
        )
    point_counts = grid_size if len(network.inputs) == 2 else (200,)
    axes = [_build_axis(*each) for each in zip(samples.inputs.T, point_counts, strict=True)]
    grid = build_grid_samples(axes)
    labels, title = [u.name for u in network.inputs], f"o({network.outputs[0]})"
    classes = [u.name for u in network.outputs] if _has_classes(samples.targets) else []
    run = run if run.arithmetic is FLOAT64 else create_float_run(run)
    with run.hold_engine_state():
        outputs = run.evaluate_samples(grid).values
        z: Rows = outputs[:, 0]
        targets = None if samples.targets is None else samples.targets[:, 0].astype(float)
        if len(axes) == 1:
            markers = None if targets is None else (samples.inputs[:, 0].astype(float), targets)
            return LineChart(title, labels[0], axes[0], z, markers)
        if classes and samples.targets is not None:
            z = build_prediction(run.engine, network, grid, outputs).ranking_values.argmax(axis=1)
            title, targets = "the winning output", samples.targets.argmax(axis=1)
    phi = network.outputs[0].activation
    low, high = (0, len(classes) - 1) if classes else (phi.low, phi.high)
    if not np.isfinite(high - low):
        values = np.r_[z, () if targets is None else targets]
        low, high = values.min(), max(values.max(), values.min() + 1e-9)
    if not np.isfinite([low, high, z.sum()]).all():
        raise InputError(f"cannot plot {title}: the outputs overflow float64")
    (x, y), z = axes, z.reshape(grid_size[::-1])
    return SurfaceChart(title, labels, x, y, z, samples.inputs, targets, (low, high), classes)


def build_grid_samples(axes: Sequence[Rows]) -> Samples:
    """Return a sample for each point of the grid; the first axis varies fastest."""
    return Samples(np.column_stack([each.ravel() for each in np.meshgrid(*axes)]))


def create_float_run(run: Run) -> Run:
    """Return an evaluation-only float64 run of `run.network`; exact arithmetic is slower."""
    overrides = {"arithmetic": "float64", "variants": run.settings.variants}
    settings = NO_TRAINING.model_copy(update=overrides)
    return Run(run.network, replace(run.samples, masks=None), settings)


def _build_axis(values: Rows, point_count: int) -> Rows:
    low, high = float(values.min()), float(values.max())
    if (magnitude := max(-low, high)) >= MAX_MAGNITUDE:
        raise InputError(f"cannot plot inputs of magnitude {magnitude:g} ≥ {MAX_MAGNITUDE:g}")
    margin = max((high - low) / 8 or 1, magnitude * 1e-9)  # exceeds the rounding error
    return np.linspace(low - margin, high + margin, point_count)


def _has_classes(targets: Rows | None) -> bool:
    return targets is not None and targets.shape[1] > 1 and has_one_hot_rows(targets)
