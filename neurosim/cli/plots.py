"""`neurosim run --plot`."""

from pathlib import Path

from neurosim.cli.console import print_line
from neurosim.engines.selection import EngineChoice
from neurosim.errors import InputError
from neurosim.render.plots.charts import build_run_charts, has_output_chart
from neurosim.render.plots.files import ChartPlotter
from neurosim.render.plots.learning_curve import LearningCurve
from neurosim.scenario.runner import Outcome
from neurosim.scenario.scenario import Scenario


class RunPlotter:
    """Validates `--plot` before training, and prints or saves the charts after training."""

    def __init__(
        self, scenario: Scenario, engine: EngineChoice, path: Path | None, json: bool, force: bool
    ):
        self._plotter = ChartPlotter(path, force, scenario)
        if json and not path:
            raise InputError("--plot: requires a file path, such as run.png, when --json is set")
        if not scenario.is_training and not has_output_chart(scenario.network):
            raise InputError(
                f"--plot: {scenario.name} has no training, and a surface requires 1 or 2 inputs"
                f" and no context units, got {len(scenario.network.inputs):,} and"
                f" {len(scenario.network.context_units):,}; use `neurosim show --picture`"
            )
        self._is_quiet, self._initial_run = json, scenario.start(engine)
        self.curve = LearningCurve(self._initial_run)
        self.curve.record_error(self._initial_run)

    def output_charts(self, outcome: Outcome) -> None:
        charts = build_run_charts(outcome, self._initial_run, self.curve, self._plotter.grid_size)
        if (lines := self._plotter.plot_charts(charts)) and not self._is_quiet:
            print_line()
            for line in lines:
                print_line(line)
