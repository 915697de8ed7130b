"""A greedy search for the variants of the algorithm that explain a sheet's incorrect lines."""

from collections.abc import Iterator, Sequence
from heapq import nlargest

from neurosim.teaching.marking.line_grader import LineGrader, is_fabricated
from neurosim.teaching.marking.solution.answer_key import AnswerKey, SheetAnswer
from neurosim.variants import FORMS, list_applicable_forms

MAX_VARIANTS = 3  # in one explanation
MAX_CANDIDATES = 5  # the number of variants fully graded per search iteration
MAX_RESIDUAL_RATIO = 0.7  # a line's residual with a candidate, divided by its base residual


class MethodHypothesis:
    """The marks of `answers` under the variants of `key` and one sign of δ."""

    def __init__(self, key: AnswerKey, answers: Sequence[SheetAnswer], delta_sign: int) -> None:
        self.key, self.answers, self.delta_sign = key, answers, delta_sign
        self.marks = list(LineGrader(key, answers, delta_sign).grade_lines())
        self.incorrect_answers = [mark.answer for mark in self.marks if mark.verdict == "wrong"]
        self.variant_ids = [FORMS[form].id for form in key.variants]
        self.alternatives: list[str] = []  # variants that fit as well as `variant_ids[-1]`
        incorrect_count = len(self.incorrect_answers)
        inexact_count = sum(mark.verdict != "right" for mark in self.marks)
        self.cost = incorrect_count + len(key.variants), incorrect_count, inexact_count


def list_hypotheses(
    key: AnswerKey, answers: Sequence[SheetAnswer], delta_signs: Sequence[int]
) -> list[MethodHypothesis]:
    """Return a hypothesis for each plausible sign in `delta_signs`, sorted by cost."""
    hypotheses = [MethodHypothesis(key, answers, delta_signs[0])]
    if any(answer.quantity.kind == "delta" for answer in hypotheses[0].incorrect_answers):
        hypotheses += [MethodHypothesis(key, answers, sign) for sign in delta_signs[1:]]
    return sorted(hypotheses, key=lambda hypothesis: hypothesis.cost)


def search_variants(hypotheses: Sequence[MethodHypothesis]) -> MethodHypothesis:
    """Extend `hypotheses`, sorted by cost, one variant at a time; return the lowest-cost result."""
    best_hypothesis = hypotheses[0]
    deltas = (mark for mark in best_hypothesis.marks if mark.answer.quantity.kind == "delta")
    marks = (mark for mark in deltas if (number := mark.answer.line.number) and number.value)
    is_sign_known = (first_delta := next(marks, None)) and first_delta.has_credit
    for hypothesis in hypotheses[:1] if is_sign_known else hypotheses:
        while len(hypothesis.variant_ids) < min(MAX_VARIANTS, best_hypothesis.cost[0]):
            extensions = sorted(_generate_extensions(hypothesis), key=lambda each: each.cost)
            if not extensions:
                break
            hypothesis = extensions[0]
            tied_ids = [each.variant_ids[-1] for each in extensions if each.cost == hypothesis.cost]
            hypothesis.alternatives = list(dict.fromkeys(tied_ids))[1:]
            best_hypothesis = min(best_hypothesis, hypothesis, key=lambda each: each.cost)
    return best_hypothesis


def _generate_extensions(base: MethodHypothesis) -> Iterator[MethodHypothesis]:
    """Yield each one-variant extension of `base` that explains the minimum number of errors."""
    if not (incorrect_answers := set(base.incorrect_answers)):
        return
    min_count = _compute_min_explained_count(len(incorrect_answers))
    for key in _select_candidates(base):
        hypothesis = MethodHypothesis(key, base.answers, base.delta_sign)
        credited_answers = {mark.answer for mark in hypothesis.marks if mark.has_credit}
        improvement = len(incorrect_answers) - len(hypothesis.incorrect_answers)
        explained_count = min(len(incorrect_answers & credited_answers), improvement)
        if explained_count >= min_count and not is_fabricated(hypothesis.marks):
            yield hypothesis


def _select_candidates(base: MethodHypothesis) -> list[AnswerKey]:
    """Return the answer keys that most reduce the residuals of `base`, in catalogue order."""
    key, answers, delta_sign = base.key, base.answers, base.delta_sign
    baseline = LineGrader(key, answers, delta_sign).compute_residuals(set(base.incorrect_answers))
    inexact_answers = [answer for answer in base.incorrect_answers if baseline[answer]]
    min_count = _compute_min_explained_count(len(inexact_answers))
    run = key.calculation.run
    used_ids = [*base.variant_ids, *run.rule.variants]
    step_count = 1 + max(key.find_step(answer) or 0 for answer in base.incorrect_answers)
    gains = {}
    seen_signatures: set[tuple[object, ...]] = set()
    for form in list_applicable_forms(run.network, run.rule):
        if (variant_id := FORMS[form].id) in used_ids:
            continue
        candidate = key.get_extension(form)
        if candidate.values[:step_count] == key.values[:step_count]:
            continue  # `form` has no effect up to the last incorrect line
        if (signature := (variant_id, *candidate.values)) in seen_signatures:
            continue  # another form of `variant_id` has identical values
        seen_signatures.add(signature)
        residuals = LineGrader(candidate, answers, delta_sign).compute_residuals(baseline)
        ratios = [residuals[each] / baseline[each] for each in inexact_answers if each in residuals]
        ratios = [ratio for ratio in ratios if ratio < MAX_RESIDUAL_RATIO]
        if len(ratios) >= min_count:
            gains[candidate] = sum((1 - ratio) ** 4 for ratio in ratios)
    best_candidates = nlargest(MAX_CANDIDATES, gains, key=gains.__getitem__)
    return [candidate for candidate in gains if candidate in best_candidates]


def _compute_min_explained_count(incorrect_count: int) -> int:
    """Return how many of `incorrect_count` lines a variant must explain to be significant."""
    return max(min(2, incorrect_count), incorrect_count // MAX_VARIANTS)
