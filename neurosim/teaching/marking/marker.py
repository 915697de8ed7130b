"""Marks a sheet: a verdict for each line, the variants that explain the errors, and a score."""

import math
from dataclasses import replace
from functools import cached_property
from itertools import islice

from neurosim.errors import InputError
from neurosim.scenario.scenario import ExerciseConfig
from neurosim.teaching.marking.binding import bind_answers
from neurosim.teaching.marking.line_grader import (
    LineGrader,
    LineMark,
    is_fabricated,
    revoke_low_entropy_credit,
)
from neurosim.teaching.marking.parsing.number_literal import NumberLiteral
from neurosim.teaching.marking.parsing.sheet import ParsedSheet, SheetParser
from neurosim.teaching.marking.result import MarkingResult
from neurosim.teaching.marking.solution.answer_key import SheetAnswer
from neurosim.teaching.marking.variant_search import (
    MethodHypothesis,
    list_hypotheses,
    search_variants,
)
from neurosim.tracing.notation import NOTATIONS, Notation
from neurosim.training.run import Run

MATCH_TOLERANCE = 0.02  # a relative error; affects only the grading order of interpretations
DELTA_SIGN_DESCRIPTIONS = {1: "δ has the sign of −∂E/∂net.", -1: "δ has the sign of ∂E/∂net."}


def _compute_relative_error(number: NumberLiteral, correct_value: float) -> float:
    """Return the relative error of |`number`| to |`correct_value`|; the sign of δ is unknown."""
    return abs(abs(number.value) - abs(correct_value)) / (abs(correct_value) + number.unit)


class GradedInterpretation:
    """The marks of a sheet in one interpretation, before the search for variants."""

    def __init__(
        self, run: Run, sheet: ParsedSheet, is_complete: bool, exercise: ExerciseConfig | None
    ) -> None:
        self.sheet, self.is_complete, self.exercise = sheet, is_complete, exercise
        self.key, answers = bind_answers(run, sheet, exercise)
        self.required_steps = self._find_required_steps(answers) if is_complete else set()
        omitted_steps = sorted(self.required_steps - set(answers))
        blanks = [SheetAnswer.from_event(self.key.events[step]) for step in omitted_steps]
        self.answers = [*blanks, *answers.values()]
        sign, kinds = sheet.notation.delta_sign, {each.quantity.kind for each in answers.values()}
        self.signs = (sign, -sign) if "delta" in kinds else (sign,)
        self.skipped_count = sum(line.penalty for line in sheet.skipped)
        merged_count = len(sheet.lines) - len(answers)  # duplicates, such as dW and ΔW
        self.unmarked_count = self.skipped_count + merged_count
        self.errors = [
            (answer.quantity.kind, _compute_relative_error(number, self.key.values[step]))
            for step, answer in answers.items()
            if (number := answer.line.number)
        ]

    @cached_property
    def hypotheses(self) -> list[MethodHypothesis]:
        return list_hypotheses(self.key, self.answers, self.signs)

    @cached_property
    def failure_count(self) -> int:
        return self.unmarked_count + sum(not mark.has_credit for mark in self.hypotheses[0].marks)

    def compute_cost(self) -> tuple[int, int, float]:
        """Return a sort key. `distance` excludes dW, so an incorrect dW is still parsed as ΔW."""
        distance = sum(error for kind, error in self.errors if kind not in ("dW", "grad"))
        return self.failure_count, self.skipped_count, distance

    def estimate_failure_count(self) -> int:
        return self.unmarked_count + sum(error > MATCH_TOLERANCE for _, error in self.errors)

    def has_more_failures(self, limit: int) -> bool:
        """Whether `failure_count` exceeds `limit`. Grading stops at the first excess failure."""

        def exceeds_limit(sign: int) -> bool:
            marks = LineGrader(self.key, self.answers, sign).grade_lines()
            failures = (mark for mark in marks if not mark.has_credit)
            return any(islice(failures, allowed_count, None))

        allowed_count = limit - self.unmarked_count
        if 2 * allowed_count > len(self.answers):  # most lines would be graded twice
            return self.failure_count > limit
        return allowed_count < 0 or all(map(exceeds_limit, self.signs))

    def _find_required_steps(self, answers: dict[int, SheetAnswer]) -> set[int]:
        """Return the steps that a complete sheet requires. δ and ∂E/∂net are interchangeable."""
        events, exercise = self.key.events, self.exercise
        last_update = max(exercise.updates, events[0].update) if exercise else math.inf
        steps = {step for step in self.key.required_steps if events[step].update <= last_update}
        numeric_steps = {step for step, answer in answers.items() if answer.line.number}
        # Each ∂E/∂net directly follows its δ.
        pairs = ({k - 1, k} for k, event in enumerate(events) if event.assigned.kind == "dE/dnet")
        for pair in pairs:
            required_steps, optional_steps = pair & steps, pair - steps
            if required_steps - numeric_steps and optional_steps & answers.keys():
                steps ^= pair
        return steps

    def build_result(self, explain: bool) -> MarkingResult:
        key, sheet, marks = self.key, self.sheet, self.hypotheses[0].marks
        if self.is_complete:  # an optional line is scored only if its error can propagate
            verdicts = ["wrong", "too few digits"] if self.exercise else ["wrong"]
            steps = self.required_steps
            marks = [
                replace(m, is_scored=key.find_step(m.answer) in steps or m.verdict in verdicts)
                for m in marks
            ]
        result = build_marking_result(marks, self.hypotheses, sheet.notation, explain)
        conventions = sheet.conventions.describe_choices()
        if any(line.quantity.kind == "delta" and line.number for line in sheet.lines):
            conventions["delta"] = DELTA_SIGN_DESCRIPTIONS[result.notation.delta_sign]
        return replace(
            result,
            skipped=sorted(sheet.skipped),
            is_complete=self.is_complete,
            conventions=conventions,
            student_name=sheet.student_name,
        )


def mark_sheet(
    run: Run,
    text: str,
    notation: Notation | None = None,
    is_complete: bool | None = None,
    exercise: ExerciseConfig | None = None,
    explain: bool = True,
) -> MarkingResult:
    """Mark the sheet `text` against the next updates of `run`, in its best interpretation.

    With `is_complete`, the default for an `exercise`, an omitted line is marked as blank.
    Without `explain`, the search for variants is skipped; the verdicts are unaffected.
    """
    is_complete = exercise is not None if is_complete is None else is_complete
    parser = SheetParser(text, run, [notation] if notation else NOTATIONS.values())
    sheets = parser.list_interpretations()
    if not sheets[0].lines and not sheets[0].skipped:
        u = run.scheduled_network.computing_neurons[0]
        raise InputError(f"the sheet has no answers; expected lines such as `net({u}) = 0.38`")
    candidates = [GradedInterpretation(run, sheet, is_complete, exercise) for sheet in sheets]
    return _select_interpretation(candidates).build_result(explain)


def _select_interpretation(candidates: list[GradedInterpretation]) -> GradedInterpretation:
    """Return the element of `candidates` with the fewest failed lines; the default is index 0."""
    fallback = candidates[0]
    selection, *alternatives = sorted(candidates, key=GradedInterpretation.estimate_failure_count)
    for candidate in alternatives:
        if selection.failure_count and not candidate.has_more_failures(selection.failure_count):
            selection = min(selection, candidate, key=GradedInterpretation.compute_cost)
    # On a fabricated sheet, a non-default interpretation would only add coincidental matches.
    if (
        is_fabricated(selection.hypotheses[0].marks)
        and selection.failure_count < fallback.failure_count
    ):
        return fallback
    return selection


def build_marking_result(
    marks: list[LineMark], hypotheses: list[MethodHypothesis], notation: Notation, explain: bool
) -> MarkingResult:
    """Return the result for `marks` and, with `explain`, the variants that extend `hypotheses`."""
    best_hypothesis, calculation = hypotheses[0], hypotheses[0].key.calculation
    method = search_variants(hypotheses) if explain else best_hypothesis
    return MarkingResult(
        revoke_low_entropy_credit(marks),
        replace(notation, delta_sign=best_hypothesis.delta_sign),
        method.variant_ids,
        method.alternatives,
        calculation.required_decimals,
        calculation.precision_instruction,
    )
