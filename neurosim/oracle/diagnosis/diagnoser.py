"""Derives the verdict and the diagnosis from a program's replies."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache

from neurosim.errors import format_key
from neurosim.oracle.catalogue import (
    ENTRIES_BY_ID,
    ENTRIES_BY_KEY,
    SharedBias,
    describe_forms,
    list_equivalent_ids,
    list_form_keys,
    list_ids,
)
from neurosim.oracle.diagnosis import findings
from neurosim.oracle.diagnosis.difference import find_first_difference
from neurosim.oracle.diagnosis.findings import are_errors_marginal, is_conclusive
from neurosim.oracle.diagnosis.localization import describe_fault_location, estimate_update_counts
from neurosim.oracle.diagnosis.output_precision import OutputPrecision, parse_printed_number
from neurosim.oracle.diagnosis.replay import (
    ParsedReply,
    ReplayResults,
    Tolerance,
    VariantKeys,
    are_correct,
    compare_replies,
    compare_until_mismatch,
    list_comparisons,
    list_mismatches,
)
from neurosim.oracle.diagnosis.report import CheckReport, ProbeOutcome
from neurosim.oracle.diagnosis.search import (
    SearchBudgetError,
    VariantSearch,
    explains_replies,
    extend_keys,
)
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.transport.protocol import RawReply

SEARCH_BUDGET = 350_000  # weights times samples that the search may replay in plain floats
MIN_REPLAY_COUNT = 200  # replays in addition to SEARCH_BUDGET, for large networks
LARGE_NETWORK_WEIGHTS = 200
UNDECLARED_OPTIMIZER_BUDGET_DIVISOR = 20  # a search under another optimizer rarely succeeds
MAX_AMBIGUOUS_DIGITS = 3  # a reply with so few digits may be exact instead of rounded


def diagnose_replies(
    replies: list[ParsedReply],
    options: CheckOptions,
    probe_names: Collection[str],
    search_budget: int,
) -> CheckReport:
    """Return the report on `replies`. Each of `probe_names` without a reply counts as skipped."""
    diagnoser = ReplyDiagnoser(replies, options, probe_names, search_budget)
    report = diagnoser.build_report()
    if report or report.explanation or not replies[0].weights:
        return report
    for output_precision in _generate_alternative_precisions(replies, report):
        new_replies = [reply.with_output_precision(output_precision) for reply in replies]
        diagnoser = ReplyDiagnoser(new_replies, options, probe_names, search_budget // 4)
        new_report = diagnoser.build_report()
        if new_report or new_report.explanation:
            return new_report
    return report


def _generate_alternative_precisions(
    replies: list[ParsedReply], report: CheckReport
) -> Iterator[OutputPrecision]:
    """Yield the other output precisions that are consistent with the printed digits."""
    output_precision = replies[0].output_precision
    if output_precision.digits <= MAX_AMBIGUOUS_DIGITS:
        yield OutputPrecision()
    if report.verdict != "fail":
        return
    if output_precision.is_coarse and output_precision.decimals <= output_precision.digits:
        yield output_precision._replace(is_truncated=True)
    rounded_precision = OutputPrecision.from_rounded(
        [x for reply in replies for row in reply.weights for x in row]
    )
    if rounded_precision.decimals < output_precision.decimals:
        yield rounded_precision


def parse_weights(replies: dict[Probe, RawReply]) -> Iterator[ParsedReply]:
    """Yield `replies` with float weights, and one output precision inferred from all weights."""
    output_precision = OutputPrecision.from_printed(
        token
        for probe, reply in replies.items()
        for row in reply.weights
        for slot, token in zip(probe.slots, row, strict=True)
        if slot in probe.edges
    )
    for probe, reply in replies.items():
        weights = [list(map(parse_printed_number, row)) for row in reply.weights]
        yield ParsedReply(probe, weights, output_precision, reply.intermediates)


@dataclass
class ReplyDiagnoser:
    """Builds the report on `replies` under one set of options and one output precision."""

    replies: list[ParsedReply]
    options: CheckOptions
    probe_names: Collection[str]
    search_budget: int

    def __post_init__(self) -> None:
        options = self.options
        self.tolerances = [Tolerance(name, options.activation_error) for name in options.precisions]
        self.max_tolerance, self.is_budget_exhausted = self.tolerances[-1], False
        self.required_ids = frozenset(options.require)
        self.allowed_ids = [*options.allow, *options.require]
        if options.bias == "shared":
            self.allowed_ids.append(SharedBias.id)
        self.allowed_keys = list_form_keys(self.allowed_ids)
        self.ordinary_sets: list[VariantKeys] = []  # the sets that fit the non-stress probes

    def build_report(self) -> CheckReport:
        for tolerance in self.tolerances:
            for keys in self._find_allowed_sets(tolerance):
                if results := compare_until_mismatch(self.replies, keys, tolerance):
                    return self._report_match(results, keys, tolerance)
        return self._report_failure()

    def _find_allowed_sets(self, tolerance: Tolerance) -> list[VariantKeys]:
        if not self.allowed_keys:
            return [frozenset()]
        search = VariantSearch(self.replies, tolerance, self.allowed_keys, self.allowed_keys)
        return search.find_minimal_sets(self.required_ids)

    def _report_match(
        self, results: ReplayResults, accepted_keys: VariantKeys, tolerance: Tolerance
    ) -> CheckReport:
        report = self._report_outcomes(results, accepted_keys, tolerance)
        if is_conclusive(results):
            return replace(report, verdict="pass", explanation=report.accepted)
        return replace(report, parts=dict.fromkeys(report.parts))

    def _report_outcomes(
        self, results: ReplayResults, accepted_keys: VariantKeys, tolerance: Tolerance
    ) -> CheckReport:
        outcomes: dict[str, ProbeOutcome] = dict.fromkeys(self.probe_names, "skipped")
        for reply, comparisons in results.items():
            outcomes[reply.probe.name] = "right" if are_correct(comparisons) else "wrong"
        return CheckReport(
            "inconclusive",
            self.options,
            outcomes,
            precision=tolerance.precision,
            printing=self.replies[0].output_precision,
            accepted=list_ids(accepted_keys),
            parts=findings.evaluate_parts(results, frozenset()),
            untested=findings.list_untested(results),
            checked_kinds=sorted({c.kind for c in list_comparisons(results)} - {"W"}),
        )

    def _report_failure(self) -> CheckReport:
        tolerance, key_sets = self._find_explanations()
        accepted_keys = (
            key_sets[0].intersection(self.allowed_keys)
            if key_sets
            else self._find_nearest_allowed_keys()
        )
        results = compare_replies(self.replies, accepted_keys, self.max_tolerance)
        if not list_mismatches(results):  # allowed variants effective only in combination
            return self._report_match(results, accepted_keys, self.max_tolerance)
        if are_errors_marginal(results) or accepted_keys in key_sets:
            tolerance, key_sets = self.max_tolerance, []
        reply = _select_simplest_failure(results)
        difference = find_first_difference(reply, results[reply], accepted_keys, self.max_tolerance)
        missing_ids, clues = ([], []) if key_sets else self._find_missing_variants()
        if is_unexplained := not (key_sets or clues):
            clues = [] if self._detect_adaptive_steps() else list(describe_fault_location(results))
            clues += self._generate_hints(results, accepted_keys)
        id_sets = list(
            dict.fromkeys(tuple(ids) for keys in key_sets for ids in list_equivalent_ids(keys))
        )
        return replace(
            self._report_outcomes(results, accepted_keys, tolerance),
            verdict="fail",
            explanation=list(id_sets[0]) if id_sets else [],
            alternatives=[list(ids) for ids in id_sets[1:]],
            remarks=describe_forms(key_sets),
            first_difference=difference,
            probe=reply.probe.truncate_after(difference.update),
            missing=missing_ids,
            clues=clues,
            has_update_count_fault=is_unexplained and bool(estimate_update_counts(results)),
            parts=findings.evaluate_parts(
                results, key_sets[0] - accepted_keys if key_sets else frozenset()
            ),
        )

    def _find_explanations(self) -> tuple[Tolerance, list[VariantKeys]]:
        """Return the finest tolerance at which any minimal variant set fits, and those sets."""
        required_ids = set.intersection(*({*reply.probe.rule.variants} for reply in self.replies))
        candidates = dict.fromkeys(
            [*list_form_keys(ENTRIES_BY_ID.keys() - required_ids), *self.allowed_keys]
        )
        budget = self.search_budget + MIN_REPLAY_COUNT * self.replies[0].probe.replay_cost
        if self._detect_adaptive_steps():
            budget //= UNDECLARED_OPTIMIZER_BUDGET_DIVISOR
        ordinary_replies = [x for x in self.replies if not x.probe.stress] or self.replies
        stress_replies = [reply for reply in self.replies if reply not in ordinary_replies]
        search = VariantSearch(
            ordinary_replies, self.max_tolerance, candidates, self.allowed_keys, budget
        )
        try:
            self.ordinary_sets = search.find_minimal_sets(self.required_ids)
            key_sets = [
                keys
                for keys in self.ordinary_sets
                if explains_replies(stress_replies, keys, self.max_tolerance)
            ]
            if self.ordinary_sets and not key_sets:
                search = replace(search, replies=ordinary_replies + stress_replies, budget=budget)
                key_sets = search.find_minimal_sets(self.required_ids)
        except SearchBudgetError:
            self.is_budget_exhausted, key_sets = True, []
        for tolerance in self.tolerances:
            results = {keys: compare_replies(self.replies, keys, tolerance) for keys in key_sets}
            matching_sets = [
                keys
                for keys, comparisons in results.items()
                if is_conclusive(comparisons)
                and (tolerance is self.max_tolerance or not list_mismatches(comparisons))
            ]
            if matching_sets:
                return tolerance, matching_sets
        return self.max_tolerance, []

    def _detect_adaptive_steps(self) -> bool:
        """Return whether the steps indicate an adaptive optimizer that `options` omit."""
        is_declared = self.replies[0].probe.rule.optimizer.sums_gradient
        return not is_declared and findings.has_uniform_steps(self.replies)

    def _find_nearest_allowed_keys(self) -> VariantKeys:
        """Return the allowed variants that minimize the mismatches with the replies."""
        if self.ordinary_sets:
            return self.ordinary_sets[0].intersection(self.allowed_keys)

        @cache
        def measure_distance(keys: VariantKeys) -> tuple[int, float]:
            mismatches = list_mismatches(compare_replies(self.replies, keys, self.max_tolerance))
            return len(mismatches), sum(comparison.relative_error for comparison in mismatches)

        keys = frozenset(self.allowed_ids)
        if keys:
            keys = min(keys, self.required_ids, key=measure_distance)
        for key in self.allowed_keys:
            is_removable = key in keys and ENTRIES_BY_KEY[key].id not in self.required_ids
            toggled_keys = keys - {key} if is_removable else extend_keys(keys, [key])
            keys = min(keys, toggled_keys, key=measure_distance)
        return keys

    def _find_missing_variants(self) -> tuple[list[str], list[str]]:
        """Return the required ids that the program lacks, and a hint that lists its variants."""
        options = self.options
        required_ids = list_ids(
            self.required_ids.union(*(each.probe.rule.variants for each in self.replies))
        )
        if not required_ids:
            return [], []
        replies = [
            replace(reply, probe=reply.probe.with_rule(variants=())) for reply in self.replies
        ]
        new_options = options.model_copy(update={"require": ()})
        report = diagnose_replies(replies, new_options, self.probe_names, self.search_budget // 4)
        if not (report or report.explanation):
            return [], []
        origins = ["The check"] if options.require else []
        if options.like:
            origins.append(format_key("like", options.like))
        origin = " with ".join(origins) or "The scenario"
        actual = " + ".join(report.explanation) or "the plain equations"
        hint = f"{origin} requires {' + '.join(required_ids)}. The program follows {actual}."
        return [id for id in required_ids if id not in report.explanation], [hint]

    def _generate_hints(self, results: ReplayResults, accepted_keys: VariantKeys) -> Iterator[str]:
        """Yield hints on why no set of variants explains the failure."""
        if self._detect_adaptive_steps():
            key = format_key("optimizer")
            yield f"Most first steps have one size, as under Adam or RMSprop. See {key}."
        if self.is_budget_exhausted and len(self.replies[0].probe.edges) > LARGE_NETWORK_WEIGHTS:
            yield "The network is too large to try many variants. Check a smaller one."
        if self.ordinary_sets and not are_errors_marginal(results):
            keys = self.ordinary_sets[0]
            names = [
                reply.probe.name
                for reply in self.replies
                if not explains_replies([reply], keys, self.max_tolerance)
            ]
            if names and keys - accepted_keys:
                yield f"{' + '.join(list_ids(keys))} explains every probe but {', '.join(names)}."
        if are_errors_marginal(results) and self.replies[0].output_precision.is_coarse:
            yield "The errors are near their bounds. Print the numbers with more digits."


def _select_simplest_failure(results: ReplayResults) -> ParsedReply:
    """Return the failing reply with the lowest replay cost, preferring significant errors."""

    def rank_failure(reply: ParsedReply) -> tuple[bool, int]:
        result = {reply: results[reply]}
        update = list_mismatches(result)[0].update
        return are_errors_marginal(result), reply.probe.truncate_after(update).replay_cost

    return min((reply for reply in results if not are_correct(results[reply])), key=rank_failure)
