"""Assigns each line a verdict by replaying the calculation with the student's values."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

from neurosim.core.quantities import Quantity
from neurosim.teaching.marking.intervals import RoundingMode, is_exact_to_digits
from neurosim.teaching.marking.parsing.number_literal import MIN_DIGITS, NumberLiteral
from neurosim.teaching.marking.precision import DEFAULT_DECIMALS, PrecisionPolicy
from neurosim.teaching.marking.replay import ALL_ERRORS, IntervalReplay, SheetValues
from neurosim.teaching.marking.solution.answer_key import AnswerKey, SheetAnswer
from neurosim.tracing.derivations import Derivation

Verdict = Literal["right", "rounded", "follows", "wrong", "too few digits", "trivial", "blank"]
CREDITED_VERDICTS = ("right", "rounded", "follows")
MAX_RELATIVE_ERROR = 0.25  # of a coarsely rounded value or weight change that earns credit
NEGLIGIBLE_UNITS = 2  # units in the last digit; a smaller value can be rounded to 0
RECENT_ERROR_COUNT = 3  # the number of latest errors that are tested for non-propagation
MAX_ERROR_COUNT = 20  # above this count, the non-propagation tests (one replay each) are skipped
MIN_FAILED_LINES = 3  # the minimum for `is_fabricated`
MIN_CALCULATED_FRACTION = 0.25  # of the answered lines; the threshold of `is_fabricated`


@dataclass(frozen=True)
class LineMark:
    answer: SheetAnswer
    derivation: Derivation  # of the correct value
    verdict: Verdict
    is_low_entropy: bool = False  # one significant digit, or a repeat of an earlier line's number
    is_scored: bool = True  # False for an optional line in a complete sheet

    @property
    def has_credit(self) -> bool:
        return self.verdict in CREDITED_VERDICTS


def is_fabricated(marks: Sequence[LineMark]) -> bool:
    """Whether `marks` has errors and under MIN_CALCULATED_FRACTION credited high-entropy lines."""
    calculated_count = sum(mark.has_credit and not mark.is_low_entropy for mark in marks)
    failed_count = sum(mark.verdict not in (*CREDITED_VERDICTS, "blank") for mark in marks)
    has_errors = failed_count >= MIN_FAILED_LINES and any(m.verdict == "wrong" for m in marks)
    min_count = MIN_CALCULATED_FRACTION * (calculated_count + failed_count)
    return has_errors and calculated_count < min_count


def revoke_low_entropy_credit(marks: list[LineMark]) -> list[LineMark]:
    """Return `marks`, with each credited low-entropy line `trivial` if the sheet is fabricated."""
    if not is_fabricated(marks):
        return marks
    return [
        replace(m, verdict="trivial") if m.is_low_entropy and m.has_credit else m for m in marks
    ]


class LineGrader:
    """Grades lines in step order. Each verdict depends on the earlier verdicts."""

    def __init__(self, key: AnswerKey, answers: Sequence[SheetAnswer], delta_sign: int) -> None:
        self.key, self.delta_sign = key, delta_sign
        self.answers: dict[int, SheetAnswer] = {}  # by step
        self.sheet = SheetValues({})
        self._inexact_numbers: list[NumberLiteral] = []
        self._first_steps: dict[float, int] = {}  # by the magnitude of a number on the sheet
        self._replays: dict[tuple[RoundingMode, int | None], IntervalReplay] = {}
        # Adaptive optimizers divide by √v, which underflows to 0 at a fixed number of decimals.
        optimizer = key.calculation.run.rule.optimizer
        self._state_kinds = set(optimizer.state) if optimizer.sums_gradient else set()
        state_steps = (k for k, e in enumerate(key.events) if self._is_state(e.assigned))
        self._first_state_step = next(state_steps, len(key.events))
        self.add_answers(
            {step: answer for answer in answers if (step := key.find_step(answer)) is not None}
        )

    def add_answers(self, answers: dict[int, SheetAnswer]) -> None:
        """Add `answers`, keyed by step. Each step must exceed all previously added steps."""
        for step, answer in sorted(answers.items()):
            self.answers[step] = answer
            if number := answer.line.number:
                sign = answer.sign * (self.delta_sign if answer.quantity.kind == "delta" else 1)
                number = self.sheet.numbers[step] = number._replace(value=sign * number.value)
                self._first_steps.setdefault(abs(number.value), step)
                if not number.is_equal_to(self.key.values[step]):
                    self._inexact_numbers.append(number)
        required_decimals = self.key.calculation.required_decimals
        self.precision = PrecisionPolicy.from_numbers(self._inexact_numbers, required_decimals)

    def grade_lines(self) -> Iterator[LineMark]:
        """Yield a mark for each answer. This method must be called only once."""
        return map(self.grade_line, self.answers)

    def grade_line(self, step: int) -> LineMark:
        """Return the mark of the answer at `step`, which must increase between calls."""
        answer, derivation = self.answers[step], self.key.derivations[step]
        if step not in self.sheet.numbers:
            return LineMark(answer, derivation, "blank")
        is_low_entropy, verdict = self._is_low_entropy(step), self._compute_verdict(step)
        if verdict in ("wrong", "too few digits"):
            self.sheet.error_steps.append(step)
        if verdict not in ("right", "rounded"):
            self.sheet.affected_steps.add(step)
        return LineMark(answer, derivation, verdict, is_low_entropy)

    def compute_residuals(self, answers: Collection[SheetAnswer]) -> dict[SheetAnswer, float]:
        """Return the absolute difference between each of `answers` and its replayed value.

        `grade_line` must not have been called.
        """
        replay = self._get_replay(None, None)
        return {
            self.answers[step]: abs(float(replay.advance_to(step)) - number.value)
            for step, number in self.sheet.numbers.items()
            if self.answers[step] in answers
        }

    def _is_state(self, quantity: Quantity) -> bool:
        return quantity.kind in self._state_kinds and quantity.is_per_parameter

    def _get_precision(self, step: int, number: NumberLiteral) -> PrecisionPolicy:
        is_state = self._is_state(self.key.events[step].assigned)
        return self.precision.scale_to(number) if is_state else self.precision

    def _compute_verdict(self, step: int) -> Verdict:
        literal, correct_value = self.sheet.numbers[step], self.key.values[step]
        numbers = self._get_precision(step, literal).list_interpretations(literal)
        for number in numbers:
            is_rounded = number.is_rounding_of(correct_value, truncate=False)
            if number.is_equal_to(correct_value) or (
                is_rounded and self._is_change_visible(step, number)
            ):
                self.sheet.numbers[step] = number
                return "right"
        if verdict := self._find_replayed_verdict(step, numbers):
            return verdict
        is_old_weight = literal.value == self.key.get_old_weight(step)
        is_coarse = not is_old_weight and _is_coarse_rounding(literal, correct_value)
        return "too few digits" if is_coarse else "wrong"

    def _find_replayed_verdict(self, step: int, numbers: list[NumberLiteral]) -> Verdict | None:
        """Return the verdict if a replay up to `step` can produce one of `numbers`, or None."""
        verdict: Verdict | None = None
        unreachable_trials: set[tuple[NumberLiteral, float, float]] = set()
        for ignored_step, number in product(self._list_ignored_steps(), numbers):
            replay = self._get_replay(None, ignored_step)
            unrounded_interval = replay.advance_to(step)
            # Ignoring an error that `step` does not depend on produces a duplicate `trial`.
            trial = number, unrounded_interval.low, unrounded_interval.high
            if trial in unreachable_trials or not self._is_reachable(step, number, ignored_step):
                unreachable_trials.add(trial)
                continue
            ignores_errors = ignored_step == ALL_ERRORS
            nearest_value = min(max(number.value, unrounded_interval.low), unrounded_interval.high)
            if not ignores_errors and self._is_trivial(step, number, replay):
                verdict = verdict or "trivial"
            elif not self._is_significant(step, number, nearest_value, ignores_errors):
                verdict = "too few digits"
            else:
                self.sheet.numbers[step] = number
                if not number.is_rounding_of(unrounded_interval.low, unrounded_interval.high):
                    self.sheet.rounded_steps.add(step)
                return "rounded" if ignores_errors else "follows"
        return verdict

    def _list_ignored_steps(self) -> list[int | None]:
        """Return the candidates for `ignored_step`: ALL_ERRORS, None, and each recent error."""
        steps = self.sheet.error_steps
        recent_steps = steps[-RECENT_ERROR_COUNT:] if 1 < len(steps) <= MAX_ERROR_COUNT else []
        return [ALL_ERRORS, None, *recent_steps] if steps else [ALL_ERRORS]

    def _get_replay(self, rounding: RoundingMode, ignored_step: int | None) -> IntervalReplay:
        if (rounding, ignored_step) not in self._replays:
            replay = IntervalReplay(self.key, self.sheet, rounding, ignored_step)
            self._replays[rounding, ignored_step] = replay
        return self._replays[rounding, ignored_step]

    def _is_reachable(self, step: int, number: NumberLiteral, ignored_step: int | None) -> bool:
        """Whether any permitted rounding of intermediate results can produce `number`."""
        for rounding in self.precision.list_rounding_modes(number, step >= self._first_state_step):
            interval = self._get_replay(rounding, ignored_step).advance_to(step)
            is_exact = interval.high - interval.low < 1e-12
            margin = 0 if is_exact else self._get_precision(step, number).get_margin(number)
            if number.is_rounding_of(interval.low - margin, interval.high + margin):
                return True
        return False

    def _is_change_visible(self, step: int, number: NumberLiteral) -> bool:
        """Whether `number` differs from 0 or the old weight, or the true change is negligible."""
        baseline = self.key.get_old_weight(step) or 0.0
        change = abs(self.key.values[step] - baseline)
        if change < 1e-12 or not number.is_rounding_of(baseline, truncate=False):
            return True
        return self.precision.is_sufficient(number) and change < NEGLIGIBLE_UNITS * number.unit

    def _is_significant(
        self, step: int, number: NumberLiteral, expected: float, ignores_errors: bool
    ) -> bool:
        """Whether `number` approximates `expected` with enough precision to earn credit."""
        if ignores_errors and not self._is_change_visible(step, number):
            return False
        change = expected - (self.key.get_old_weight(step) or 0.0)
        is_near = abs(number.value - expected) <= MAX_RELATIVE_ERROR * abs(change)
        return is_near or number.is_equal_to(expected) or self.precision.is_sufficient(number)

    def _is_trivial(self, step: int, number: NumberLiteral, replay: IntervalReplay) -> bool:
        """Whether `number`, a propagated error, is unchanged, 0, or computed from zeros."""
        derivation = self.key.derivations[step]
        if self._permits_zero_change(step, replay):
            return False
        previous_value = replay.computed_values.get(derivation.event.assigned)
        baseline = self.key.get_old_weight(step)
        if baseline is not None and previous_value is not None:
            baseline = float(previous_value)  # the old weight in the replay
        change = abs(float(replay.advance_to(step)) - (baseline or 0.0))
        is_unchanged = number.is_rounding_of(baseline or 0.0, truncate=False)
        is_forward = derivation.event.assigned.kind in ("net", "o")  # 0 is a valid net or o
        if not is_forward and (is_unchanged or change < NEGLIGIBLE_UNITS * number.unit):
            return True
        if baseline is not None:
            return False
        if (
            previous_value is not None
            and not number.is_single_digit
            and number.is_rounding_of(float(previous_value))
        ):
            return True
        operands = [
            float(replay.computed_values[operand.name])
            for operand in derivation.formula.find_named_operands()
            if operand.name in replay.computed_values and operand.name.kind != "W"
        ]
        return bool(operands) and max(map(abs, operands)) < number.unit / 2

    def _permits_zero_change(self, step: int, replay: IntervalReplay) -> bool:
        """Whether a mask, a maximum, a shared sum or the optimizer permits ΔW = 0 at `step`."""
        replay.advance_to(step)
        quantity = self.key.events[step].assigned
        edges = quantity.get_subject(replay.scheduler).edges if quantity.is_per_parameter else []
        if edges[1:] or (edges and self._state_kinds):  # terms cancel, and Rprop skips steps
            unit = 10.0 ** -(self.precision.required_decimals or DEFAULT_DECIMALS)
            has_delta = any(abs(float(edge.target.delta)) >= unit for edge in edges)
            if has_delta or self.key.is_unchanged(step):
                return True
        return replay.is_gated()

    def _is_low_entropy(self, step: int) -> bool:
        """Whether the value or ΔW at `step` has one significant digit, or is a duplicate."""
        value = self.sheet.numbers[step].value
        change = round(value - (self.key.get_old_weight(step) or 0.0), 12)
        return is_exact_to_digits(change, 1) or self._first_steps[abs(value)] < step


def _is_coarse_rounding(literal: NumberLiteral, correct_value: float) -> bool:
    """Whether `literal` is `correct_value` rounded, and that has more than MIN_DIGITS digits."""
    number = literal if literal.value else literal.pad_to_decimals(MIN_DIGITS)
    has_few_digits = is_exact_to_digits(correct_value, MIN_DIGITS)
    return number.is_rounding_of(correct_value, truncate=False) and not has_few_digits
