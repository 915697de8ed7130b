"""A quiz: prompts for each value in step order, and grades the input with `LineGrader`."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace

from neurosim.core.events import Event
from neurosim.core.quantities import Quantity
from neurosim.errors import InputError
from neurosim.formatting import format_count
from neurosim.render.outline import Heading, insert_headings
from neurosim.teaching.marking.line_grader import LineGrader, LineMark
from neurosim.teaching.marking.marker import build_marking_result
from neurosim.teaching.marking.parsing.result_literal import parse_typed_answer
from neurosim.teaching.marking.report import (
    VERDICT_LABELS,
    ReportBlock,
    StyledText,
    format_derivation,
    generate_explanation,
    generate_score,
)
from neurosim.teaching.marking.solution.answer_key import AnswerKey, SheetAnswer
from neurosim.teaching.marking.solution.calculation import (
    HandCalculation,
    PaddingEvent,
    ProblemDataEvent,
)
from neurosim.teaching.marking.variant_search import list_hypotheses
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.training.run import Run

QUIT_COMMANDS = ("q", "quit", "exit")


class Quiz:
    def __init__(
        self,
        run: Run,
        update_count: int,
        is_selected: Callable[[Quantity], bool],
        formatter: FormulaFormatter,
        required_decimals: int | None,
    ) -> None:
        self.key = AnswerKey(HandCalculation(run, update_count, required_decimals))
        self.formatter, events = formatter, self.key.events
        self.steps = [
            step
            for step, event in enumerate(events)
            if self._is_question(step) and is_selected(event.assigned)
        ]
        if any(events[step].step == "gradient" for step in self.steps):  # gradients replace δ
            self.steps = [step for step in self.steps if events[step].assigned.kind != "delta"]
        self.marks: list[LineMark] = []
        self.has_passed = False
        # One grader for each sign of δ that is consistent with the answers.
        sign = formatter.notation.delta_sign
        self._graders = [LineGrader(self.key, [], each) for each in (sign, -sign)]

    def _is_question(self, step: int) -> bool:
        """Whether `step` is required, or is neither problem data nor a partial sum."""
        event = self.key.events[step]
        is_skipped = isinstance(event, ProblemDataEvent) or event.step in ("clear", "accumulate")
        return not is_skipped or self.key.is_required(step)

    def generate_dialog(self, read_line: Callable[[str], str]) -> Iterator[ReportBlock | Heading]:
        """Yield the output between the calls of `read_line(prompt)`, and then the score."""
        key, formatter = self.key, self.formatter
        masks = defaultdict(list)
        for event in key.events:
            if event.assigned.kind == "mask" and not isinstance(event, PaddingEvent):
                masks[event.update, event.sample].append(event)
        derivations = (key.derivations[step] for step in self.steps)
        for item in insert_headings(key.calculation.run, derivations, formatter.digits):
            if isinstance(item, Heading):
                yield from (StyledText(), item)
                continue
            for mask in masks.pop((item.event.update, item.event.sample), ()):
                yield StyledText(f"  Given: {formatter.format_equality(mask.assigned, mask.value)}")
            if not (answer := (yield from self._read_answer(read_line, item.event))):
                break
            self.marks.append(mark := self._grade_answer(self.steps[len(self.marks)], answer))
            label, role = VERDICT_LABELS[mark.verdict]
            yield StyledText(f"  {label}", role)
            if mark.verdict != "right":
                notation = replace(formatter.notation, delta_sign=self._graders[0].delta_sign)
                yield format_derivation(mark, replace(formatter, notation=notation))
        yield from self._generate_summary()

    def _generate_summary(self) -> Iterator[StyledText]:
        """Yield the explanation and the score, and set `has_passed`."""
        answers = [mark.answer for mark in self.marks]
        hypotheses = list_hypotheses(self.key, answers, [each.delta_sign for each in self._graders])
        result = build_marking_result(self.marks, hypotheses, self.formatter.notation, explain=True)
        yield from (*generate_explanation(result), StyledText(), *generate_score(result))
        if remaining_count := len(self.steps) - len(self.marks):
            count_text = format_count(remaining_count, "question")
            yield StyledText(f"Stopped with {count_text} to go.", "hint")
        self.has_passed = result.has_passed and not remaining_count

    def _read_answer(
        self, read_line: Callable[[str], str], event: Event
    ) -> Generator[StyledText, None, SheetAnswer | None]:
        """Yield an error for each invalid input. Return the answer, or None on a quit or EOF."""
        while True:
            try:
                text = read_line(f"  {self.formatter.format_quantity(event.assigned)} = ")
                if text.strip().lower() in QUIT_COMMANDS:
                    return None
                return SheetAnswer.from_event(event, len(self.marks) + 1, *parse_typed_answer(text))
            except EOFError:
                return None
            except InputError as error:
                yield StyledText(f"  {error}", "note")

    def _grade_answer(self, step: int, answer: SheetAnswer) -> LineMark:
        """Return the mark of `answer`. The first δ that is not a correct 0 sets the sign of δ."""
        marks = {}
        for grader in self._graders:
            grader.add_answers({step: answer})
            marks[grader] = grader.grade_line(step)
        best_grader = min(marks, key=lambda grader: marks[grader].verdict == "wrong")
        is_correct_zero = not self.key.values[step] and marks[best_grader].has_credit
        if answer.quantity.kind == "delta" and not is_correct_zero:
            self._graders = [best_grader]
        return marks[best_grader]
