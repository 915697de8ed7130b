"""Binds the lines of a parsed sheet to the steps of an answer key."""

from neurosim.core.neuron import BIAS
from neurosim.core.quantities import Quantity
from neurosim.scenario.scenario import ExerciseConfig
from neurosim.teaching.marking.parsing.headings import SheetPosition
from neurosim.teaching.marking.parsing.sheet import ParsedSheet, SheetLine, SkippedLine
from neurosim.teaching.marking.solution.answer_key import AnswerKey, SheetAnswer, is_update_result
from neurosim.teaching.marking.solution.calculation import HandCalculation, ProblemDataEvent
from neurosim.teaching.marking.solution.requirements import resolve_selectors
from neurosim.training.run import Run

MAX_SEARCHED_UPDATES = 1000  # the maximum scanned to find a heading's sample in a batch


def bind_answers(
    run: Run, sheet: ParsedSheet, exercise: ExerciseConfig | None
) -> tuple[AnswerKey, dict[int, SheetAnswer]]:
    """Return the answer key and the answers by step. Unbound lines go to `sheet.skipped`."""

    def reject_line(line: SheetLine, reason: str, penalty: int = 1) -> None:
        skipped_line = SkippedLine(line.line_number, line.source, reason, penalty)
        if penalty or skipped_line not in sheet.skipped[-1:]:
            sheet.skipped.append(skipped_line)

    answers = [_resolve_line(run, line) for line in sheet.lines]
    last_update = max([exercise.updates if exercise else 0, *(each.update for each in answers)])
    update_count = max(1, last_update - run.updates)
    optional_quantities = frozenset(answer.quantity for answer in answers)
    required_quantities = resolve_selectors(run, exercise.ask if exercise else ())
    decimals = exercise.decimals if exercise else None
    key = AnswerKey(
        HandCalculation(run, update_count, decimals, required_quantities, optional_quantities)
    )
    restated_answers = _find_restated_weights(key, answers)
    answers_by_step: dict[int, SheetAnswer] = {}
    for answer in answers:
        line = answer.line
        if (step := key.find_step(answer)) is None:
            prefix = f"sample {answer.sample} of " if answer.sample else ""
            reject_line(line, f"{prefix}update {answer.update} has no {line.quantity}")
            continue
        if answer in restated_answers:
            reject_line(line, "it gives weights from before the update", penalty=0)
            continue
        previous_line = answers_by_step.setdefault(step, answer).line
        if line.number:
            answers_by_step[step] = answer
            if previous_line.number not in (None, line.number):
                reject_line(previous_line, f"line {line.line_number} replaces it", penalty=0)
    return key, answers_by_step


def _find_restated_weights(key: AnswerKey, answers: list[SheetAnswer]) -> set[SheetAnswer]:
    """Return the `answers` that restate an initial weight before the forward pass."""
    restated_answers: set[SheetAnswer] = set()
    for answer in answers:
        step, number = key.find_step(answer), answer.line.number
        if step is None or not number or isinstance(key.events[step], ProblemDataEvent):
            continue
        old_weight = key.get_old_weight(step)
        if old_weight is None or not number.is_equal_to(answer.sign * old_weight):
            return restated_answers if answer.quantity.kind in ("net", "o") else set()
        if not key.is_unchanged(step):
            restated_answers.add(answer)
    return set()


def _resolve_line(run: Run, line: SheetLine) -> SheetAnswer:
    quantity, sign, position = line.quantity, 1, line.position
    if quantity.kind == "theta":
        quantity, sign = Quantity("W", (BIAS, *quantity.names)), -1
    update, sample = _find_update(run, position), position.sample
    if position.is_after and not is_update_result(quantity):
        update, sample = update + 1, sample if position.update else None
    return SheetAnswer(line, update, sample, quantity, sign)


def _find_update(run: Run, position: SheetPosition) -> int:
    """Return `position.update`, or else the epoch's first update with `position.sample`."""
    if position.update is not None:
        return position.update
    epoch_length = run.sampler.updates_per_epoch
    start = run.updates if position.epoch is None else (position.epoch - 1) * epoch_length
    if position.is_after and position.epoch and not position.sample:
        return start + epoch_length
    if position.sample and start >= 0 and run.is_training:
        samples = run.convert_samples(run.samples)
        for index in range(start, start + min(epoch_length, MAX_SEARCHED_UPDATES)):
            batch = run.sampler.get_batch(samples, index)
            if any(sample.row + 1 == position.sample for sample in batch):
                return index + 1
    return start + 1
