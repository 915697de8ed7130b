"""Reads quantities at the session's position or over the run so far, and saves the weights."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from neurosim.core.arithmetic import Number, to_float
from neurosim.core.quantities import Quantity
from neurosim.debugger.frame import RATE, UpdateFrame
from neurosim.debugger.positions import Position
from neurosim.debugger.session import DebugSession
from neurosim.errors import InputError
from neurosim.render.plots.learning_curve import (
    compute_point_interval,
    evaluate_error,
    is_evaluation_cheap,
)
from neurosim.scenario import saving
from neurosim.scenario.document import apply_overrides
from neurosim.tracing.expressions import Expression
from neurosim.training.quantity_reader import QuantityReader
from neurosim.training.run import Run

ERROR = Quantity("error")
MIN_CURVE_POINTS = 16
COARSE_CURVE_FACTOR = 8  # multiplies the point interval if evaluation is expensive


class InspectedValue(NamedTuple):
    expression: Expression
    frame: UpdateFrame  # the frame that computed `expression`
    is_pending: bool = False  # whether `expression` is computed after the current position


class ValueInspector:
    def __init__(self, session: DebugSession) -> None:
        self.session, self.timeline, self.schedule = session, session.timeline, session.schedule
        self.measures = session.timeline.measures

    @contextmanager
    def open_current_run(self) -> Iterator[Run]:
        """Yield a run with the current weights, even in the middle of an update."""
        frame, updates = self.session.frame, self.session.updates
        counts_mistakes = frame.scheduler.rule.is_perceptron
        is_modified = frame.has_updated_weights or frame.edited_expressions or counts_mistakes
        run = self.timeline.get_run_at(updates)
        if updates > frame.position.updates or not is_modified:
            yield run
            return
        checkpoint = run.create_checkpoint()
        run.restore_checkpoint(checkpoint._replace(state=frame.get_state()))
        run.engine.store_to_graph()
        try:
            yield run
        finally:
            run.restore_checkpoint(checkpoint)

    def read_value(
        self, quantity: Quantity, later_frame: UpdateFrame | None = None
    ) -> InspectedValue:
        """Return the value of `quantity`; if pending, from `later_frame` or from a new frame."""
        frame = self.session.require_formulas([quantity])
        if not quantity.definition:
            with self.open_current_run() as run:
                return InspectedValue(Expression(self.measures[quantity.kind](run)), frame)
        self.check_exists(quantity)
        if (expression := frame.get_expression(quantity)) is not None:
            return InspectedValue(expression, frame)
        if quantity.kind == "dW" and quantity not in self.schedule.assigned_quantities:
            return InspectedValue(Expression(0), frame)  # the parameter is frozen
        if later_frame and (expression := later_frame.get_expression(quantity)) is not None:
            return InspectedValue(expression, later_frame, is_pending=True)
        return self._compute_pending_value(quantity)

    def _compute_pending_value(self, quantity: Quantity) -> InspectedValue:
        session, (updates, assignments) = self.session, self.session.position
        # A batch assigns ΔW repeatedly; ΔW is final once W is assigned.
        weight_quantity = quantity._replace(kind="W") if quantity.stage == "update" else None
        if weight_quantity:
            assignments = max(assignments, session.get_last_sample_start())
        frame = session.create_frame(Position(updates, assignments))

        def is_final() -> bool:
            if weight_quantity:
                return frame.has_assigned(weight_quantity)
            return frame.get_expression(quantity) is not None

        while not is_final() and frame.step():
            self.timeline.on_progress(0, 1)
        if (expression := frame.get_expression(quantity)) is None:
            raise InputError(f"{quantity} is never computed: update {updates + 1:,} diverges")
        return InspectedValue(expression, frame, is_pending=True)

    def check_exists(self, quantity: Quantity) -> None:
        """Raise InputError if this scenario never has a value for `quantity`."""
        is_unlabeled = self.session.scenario.dataset.samples.targets is None
        if is_unlabeled and quantity.kind in ("E", "E_share", "y"):
            raise InputError(f"{quantity}: requires targets, but the dataset has none")
        if quantity.kind == "mask" and quantity not in self.schedule.assigned_quantities:
            raise InputError(f"{quantity}: training.dropout does not apply to {quantity.names[0]}")
        needs_training = quantity.stage in ("backward", "update") and quantity.kind != "dW"
        dependencies = self.session.require_formulas([quantity]).list_dependencies(quantity)
        if needs_training and not self.schedule.assigned_quantities.issuperset(dependencies):
            reason = "by this learning rule" if self.schedule.is_training else "without training"
            raise InputError(f"{quantity} is never computed {reason}")

    def find_origin(self, quantity: Quantity) -> InspectedValue:
        """Return the value of `quantity` with the frame that assigned it, or the current frame."""
        current_value, updates = self.read_value(quantity), self.session.position.updates
        expression, frame, _ = current_value
        is_scheduled = quantity in self.schedule.assigned_quantities
        is_inherited = is_scheduled and not frame.has_assigned(quantity)
        if not (updates and is_inherited) or expression in frame.edited_expressions:
            return current_value
        assignment_count = self.schedule.count_assignments(updates - 1)
        frame = self.session.create_frame(Position(updates - 1, assignment_count))
        previous_expression = frame.get_expression(quantity)
        if previous_expression is None or previous_expression.value != expression.value:
            return current_value  # early stopping has restored older weights
        return InspectedValue(previous_expression, frame)

    def get_error_curve(self) -> dict[int, Number]:
        """Return the recorded errors by update count, plus the current error if inexpensive."""
        updates = self.session.updates
        errors = self.timeline.curve.get_errors_until(updates)
        if errors and is_evaluation_cheap(self.timeline.get_run_at(updates)):
            errors[updates] = self.read_value(ERROR).expression.value
        return errors

    def compute_curve(self, quantity: Quantity) -> dict[int, Number]:
        """Return `quantity` by update count; a per-sample quantity uses the current sample."""
        timeline, update_count, frame = self.timeline, self.session.updates, self.session.frame
        self.check_exists(quantity)
        is_stored = quantity.stage == "stored"
        if quantity.kind in ("y", "previous", "mask") or (is_stored and not quantity.names):
            raise InputError(f"cannot plot {quantity}; expected a weight, a neuron value or error")
        if not frame.is_training:
            raise InputError(f"{quantity}: the scenario has no training; use `plot surface`")
        if not update_count:
            raise InputError("a curve requires at least 1 update, got 0; run `epoch` or `continue`")
        values = self.get_error_curve() if quantity == ERROR else {}
        if len(values) < min(update_count, MIN_CURVE_POINTS):
            row = None if quantity.stage == "update" else frame.sample.row + 1
            is_cheap = is_evaluation_cheap(timeline.get_run_at(update_count))
            stride = compute_point_interval(update_count * (1 if is_cheap else COARSE_CURVE_FACTOR))
            for updates in [*range(0, update_count, stride), update_count]:
                timeline.on_progress(updates, update_count)
                run = timeline.get_run_at(updates)
                values[updates] = QuantityReader(run, self.measures, row)[quantity]
        if is_stored or not quantity.definition:
            values[update_count] = self.read_value(quantity).expression.value
        return values

    def compute_validation_curve(self, update_counts: Iterable[int]) -> dict[int, Number]:
        """Return the validation error at each of `update_counts`, if there is a validation set."""
        if not (samples := self.session.scenario.dataset.validation):
            return {}
        errors = dict(self.timeline.curve.validation_errors)
        for updates in sorted(set(update_counts) - errors.keys()):
            errors[updates] = evaluate_error(self.timeline.get_run_at(updates), samples)
        with self.open_current_run() as run:
            return errors | {self.session.updates: evaluate_error(run, samples)}

    def save_scenario(self, path: Path, force: bool) -> None:
        """Write the scenario to `path`, with the current weights and learning rate."""
        scenario, frame = self.session.scenario, self.session.frame
        if frame.has_diverged:
            raise InputError(f"{path}: not saved; {frame.describe_divergence()}")
        if any(edit.quantity == RATE for edit in self.timeline.edits):
            overrides = {"training.rate": to_float(frame.rate)}
            scenario = replace(scenario, document=apply_overrides(scenario.document, overrides))
        with self.open_current_run() as run:
            saving.save(scenario, run.network, path, force=force)
