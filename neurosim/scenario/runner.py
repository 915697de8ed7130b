"""Runs a scenario and evaluates its expectations."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

from neurosim.core.arithmetic import to_float
from neurosim.core.quantities import Quantity
from neurosim.data.samples import Rows, Samples
from neurosim.engines.selection import EngineChoice
from neurosim.errors import locate_errors
from neurosim.scenario.expectations import EvaluationPoint, Expectation
from neurosim.scenario.expected_value import ExpectedValue
from neurosim.scenario.network import get_weight_rows
from neurosim.scenario.scenario import Scenario
from neurosim.scenario.weights import Matrices, extract_matrices
from neurosim.sources.source import Dataset, Part
from neurosim.training.quantity_reader import QuantityReader
from neurosim.training.result import Result, summarize_run
from neurosim.training.run import Run
from neurosim.training.scoring import Score
lazy from neurosim.sources.tabular.diagnostics import find_model_warnings
lazy from neurosim.sources.tabular.metrics import Assessment


@dataclass(frozen=True)
class ExpectationResult:
    point: EvaluationPoint
    quantity: Quantity
    expected: ExpectedValue
    actual: float | None  # None: the run stopped before `point`
    is_passed: bool


@dataclass(frozen=True, eq=False)
class Outcome:
    scenario: Scenario
    run: Run  # holds the trained network
    result: Result
    checks: list[ExpectationResult]
    test: Score | None
    measures: dict[str, float]

    def compute_outputs(self, samples: Samples | None = None) -> Rows:
        """Return the trained network's outputs for `samples`, by default the training samples."""
        return self.run.evaluate_samples(samples or self.run.samples).values

    def assess_part(self, part: Part) -> Assessment | None:
        """Return the metrics of a table's `part`, in the table's labels and units."""
        dataset = self.scenario.dataset
        if part == "validation" and not dataset.is_validation_held_out:
            return None
        if dataset.assess_part and dataset.parts.get(part) and not self.result.divergence:
            return dataset.assess_part(self.run, part)
        return None

    @cached_property
    def assessments(self) -> dict[Part, Assessment]:
        """The metrics of each part of a table, shared by the text and JSON reports."""
        with self.run.hold_engine_state():
            parts = self.scenario.dataset.parts
            return {part: metrics for part in parts if (metrics := self.assess_part(part))}

    @property
    def notes(self) -> list[str]:
        """The notes on the data, then the diagnostics of the last part that is assessed."""
        dataset, assessments = self.scenario.dataset, list(self.assessments.values())
        diagnostics = find_model_warnings(assessments[-1], dataset, self.run) if assessments else ()
        return [*dataset.notes, *diagnostics]

    @property
    def is_gradient_only(self) -> bool:
        return self.run.is_training and self.run.rule.is_gradient_only

    def compute_gradients(self) -> list[dict[str, float]]:
        """Return each sample's gradients by quantity. Requires a gradient-only run."""
        run, rows = self.scenario.start("objects"), defaultdict[Any, dict[str, float]](dict)
        for event in takewhile(lambda _: not run.epochs, run.steps()):
            if event.step == "gradient":
                rows[event.sample][event.quantity] = to_float(event.value) + 0.0  # not −0.0
        return [rows[sample] for sample in sorted(rows)]

    @property
    def failures(self) -> list[ExpectationResult]:
        return [check for check in self.checks if not check.is_passed]

    @property
    def is_successful(self) -> bool:
        return not self.failures and not self.result.divergence

    def as_json(self) -> dict[str, Any]:
        result, failure_count, dataset = self.result, len(self.failures), self.scenario.dataset
        report: dict[str, Any] = {
            "scenario": self.scenario.name,
            **{key: getattr(result, key) for key in ("engine", "epochs", "updates", "stopped")},
            "error": result.error,
            "accuracy": result.accuracy,
            "outputs": self.compute_outputs(),
            "weights": get_weight_rows(self.run.network),
            "expectations": {"passed": len(self.checks) - failure_count, "failed": failure_count},
        }
        network = self.run.network
        optional_fields = {
            "matrices": self._serialize_matrices(),
            "parameters": {name: network.weight(name) for name in network.named_parameters},
            "gradients": self.is_gradient_only and self.compute_gradients(),
            "training": self._serialize_part("training"),
            "validation": self._serialize_part("validation"),
            "test": self.test and asdict(self.test) | self._serialize_part("test"),
            "task": dataset.fitted_keys.get("task"),
            "notes": self.notes,
            "queries": dataset.queries and self.compute_outputs(dataset.queries).tolist(),
            "measures": self.measures,
            "divergence": result.divergence and result.divergence._asdict(),
        }
        return report | {key: value for key, value in optional_fields.items() if value}

    def _serialize_matrices(self) -> Matrices | None:
        network, keys = self.run.network, self.scenario.document["network"]
        if "matrices" in keys or network.layer_specs:
            return extract_matrices(network, to_float, keys.get("shortcuts", False))
        return None

    def _serialize_part(self, part: Part) -> dict[str, Any]:
        if part not in self.assessments:
            return {}
        return {"rows": len(self.scenario.dataset.parts[part]), **self.assessments[part].as_json()}


def run_scenario(
    scenario: Scenario,
    engine: EngineChoice = "auto",
    on_progress: Callable[[Run], None] | None = None,
) -> Outcome:
    """Train `scenario` to completion, evaluating each expectation at its update count."""
    run, dataset = scenario.start(engine), scenario.dataset
    checks: list[ExpectationResult] = []
    for expectation in sorted(scenario.expectations, key=_get_update_count):
        after = expectation.point.after
        run.advance(None if after is None else after - run.updates, on_progress)
        with locate_errors(f"{scenario.name}: expect"):
            checks += _evaluate_expectation(expectation, run, dataset)
    with run.hold_engine_state():
        run.advance(on_progress=on_progress)
        result = summarize_run(run)
        test = run.compute_score(dataset.test) if dataset.test else None
    measures = {
        name: measure(run) for name, measure in dataset.measures.items() if not result.divergence
    }
    return Outcome(scenario, run, result, checks, test, measures)


def _get_update_count(expectation: Expectation) -> float:
    return math.inf if expectation.point.after is None else expectation.point.after


def _evaluate_expectation(
    expectation: Expectation, run: Run, dataset: Dataset
) -> Iterator[ExpectationResult]:
    point = expectation.point
    is_reached = run.stopped != "diverged" and point.after in (None, run.updates)
    reader = QuantityReader(run, dataset.all_measures, point.get_sample())
    for quantity, expected in expectation.expected_values:
        actual, is_passed = None, False
        if is_reached:
            value = reader[quantity]
            actual, is_passed = to_float(value), expected.is_satisfied_by(value)
        yield ExpectationResult(point, quantity, expected, actual, is_passed)
