"""The result of a sweep: its rows, their ranking and the best model."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from neurosim.core.arithmetic import to_float
from neurosim.engines.selection import EngineChoice
from neurosim.scenario.runner import Outcome, run_scenario
from neurosim.sources.source import Part
from neurosim.sources.tabular.metrics import compute_rms
from neurosim.studies.sweep.plan import SweepPlan
from neurosim.studies.sweep.ranking import SettingSummary, TrialRow, get_ranked_part, rank_settings

SCORE_COLUMNS = ("rows", "error", "accuracy", "rmse")  # of each part


@dataclass(frozen=True, eq=False)
class SweepResult:
    plan: SweepPlan
    rows: list[TrialRow]  # in the order of the plan, for any number of workers
    engine: EngineChoice
    failure: BaseException | None  # the exception that ended the sweep early

    @property
    def interrupted(self) -> bool:
        return len(self.rows) < len(self.plan.trials)

    @cached_property
    def ranking(self) -> list[SettingSummary]:
        return rank_settings(self.rows, list(self.plan.trials[0].setting.values))

    @cached_property
    def best(self) -> Outcome:
        """The best setting retrained with its best seed; after cross-validation, on all folds."""
        trial = self.plan.trials[self._best_index]._replace(fold=None)
        return run_scenario(trial.build_scenario(), self.engine)

    @property
    def test(self) -> TrialRow | None:
        """The best model's scores on the test set. None if the sweep was interrupted."""
        if self.interrupted or not self.plan.first_scenario.dataset.test:
            return None
        if self.plan.trials[0].fold:
            return compute_part_scores(self.best, "test") if self.best.test else None
        row = self.rows[self._best_index]
        return {name: row[f"test.{name}"] for name in SCORE_COLUMNS} if "test.rows" in row else None

    @property
    def _best_index(self) -> int:
        keys = [(repr(trial.setting.values), trial.seed) for trial in self.plan.trials]
        return keys.index((repr(self.ranking[0].setting), self.ranking[0].best_seed))

    def to_json(self) -> dict[str, Any]:
        best = self.ranking[0]
        return {
            "scenario": self.plan.first_scenario.name,
            "ranked_by": get_ranked_part(self.rows),
            "interrupted": self.interrupted,
            "best": {"setting": best.setting, "seed": best.best_seed, "test": self.test},
            "ranking": list(map(asdict, self.ranking)),
            "rows": self.rows,
        }

    def to_table(self) -> list[list[object]]:
        """Return a header, followed by one row for each run."""
        header = list(dict.fromkeys(key for row in self.rows for key in row))
        return [list(header), *([row.get(key) for key in header] for row in self.rows)]


def compute_part_scores(outcome: Outcome, part: Part) -> TrialRow:
    """Return the SCORE_COLUMNS of `part`. The RMSE is in a table's units, or else the outputs'."""
    run = outcome.run
    samples = run.samples if part == "training" else outcome.scenario.dataset.parts[part]
    if outcome.result.divergence or samples.targets is None:
        return dict.fromkeys(SCORE_COLUMNS) | {"rows": len(samples)}
    known_scores: dict[Part, Any] = {"training": outcome.result, "test": outcome.test}
    score = known_scores.get(part) or run.compute_score(samples)
    assessment = outcome.assess_part(part)
    accuracy, rmse = score.accuracy, compute_rms(outcome.compute_outputs(samples) - samples.targets)
    if assessment and assessment.regression_metrics:
        accuracy, rmse = None, assessment.pooled_regression.rmse
    values = len(samples), to_float(score.error), accuracy, rmse
    return dict(zip(SCORE_COLUMNS, values, strict=True))
