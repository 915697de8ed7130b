"""Formats the report of a failure: the fault, its fix, and the first incorrect value."""

import math
from collections.abc import Iterable, Iterator

from neurosim.errors import format_key
from neurosim.formatting import join_words
from neurosim.oracle.catalogue import ENTRIES_BY_KEY
from neurosim.oracle.diagnosis.findings import BIAS_PART, HIDDEN_PART, OUTPUT_PART
from neurosim.oracle.diagnosis.formatter import Paragraph, ReportFormatter, describe_probe
from neurosim.oracle.diagnosis.report import CheckReport
from neurosim.oracle.options import format_keywords
from neurosim.oracle.reporting import wrap_text
from neurosim.render.text import wrap_derivation
from neurosim.tracing.formatter import format_number
lazy from neurosim.oracle.inference.result import list_report_rows

MAX_ALTERNATIVES = 4
SUGGESTION_DESCRIPTIONS = {
    "hidden": "other activations",
    "output": "other activations",
    "bias": "another layout of biases",
    "loss": "another loss",
    "optimizer": "another optimizer",
    "precision": "another precision",
    "activation_error": "an approximate activation, such as a lookup table",
}


class FailureFormatter(ReportFormatter):
    def __init__(self, report: CheckReport, width: int) -> None:
        super().__init__(report, width)
        assert report.first_difference
        self.difference = report.first_difference
        self.ids = sorted(report.unexpected_ids, key=lambda id: ENTRIES_BY_KEY[id].kind != "fault")

    def format_rows(self, rows: Iterable[tuple[str, str]]) -> list[str]:
        """Return a line for each pair of a text and its label. The label may be empty."""
        return [wrap_text(text, self.width, label or None) for text, label in rows]

    def describe_verdict(self) -> Iterator[Paragraph]:
        report = self.report
        if report.suggested_options:
            yield from self.describe_suggestion()
            if not (self.ids or report.inferred):
                return
            yield self.format_headline()
        else:
            yield f"FAIL  {self.format_headline()}"
        yield from self.describe_explanation()
        if report.inferred:
            yield from map(self.format_rows, list_report_rows(report.inferred))
        else:
            yield [wrap_text(sentence, self.width, "-", 4) for sentence in report.clues]
        if report.shows_difference:
            yield from self.describe_difference()
        if report.error:
            yield from self.describe_error()
        if report.error or self.difference.probe.is_optional:
            yield self.describe_optional_probes()

    def describe_suggestion(self) -> Iterator[Paragraph]:
        report = self.report
        descriptions = {key: SUGGESTION_DESCRIPTIONS[key] for key in report.suggested_options}
        optimizer_name = report.suggested_options.get("optimizer", "").partition(":")[0]
        if report.options.optimizer and optimizer_name == report.options.optimizer_name:
            descriptions["optimizer"] = f"other constants of {optimizer_name}"
        causes = join_words(dict.fromkeys(descriptions.values()))
        if report.suggested_verdict == "fail":
            headline = f"The program has {causes}. Check it with these options:"
        elif "activation_error" in report.suggested_options:
            headline = f"The program is right if it has {causes}. It passes with:"
        elif report.suggested_verdict == "pass":
            headline = f"The program is right for {causes}. It passes with:"
        else:
            headline = f"The program has {causes}, too coarse for a verdict. Declare it with:"
        yield f"FAIL  The options do not describe this program. {headline}"
        yield [f"  {format_keywords(report.suggested_keywords)}"]

    def format_headline(self) -> str:
        report = self.report
        if report.missing:
            return f"The program does not follow {join_words(report.missing)}, as required."
        if report.inferred and report.suggested_verdict == "pass":
            return "If each neuron is meant to have its own bias, correct this formula instead:"
        if report.inferred:
            return (
                "Some weights are wrong. The program computes the formula below, which also"
                " predicted its replies to fresh probes."
            )
        return self.format_explained_headline() if self.ids else self.format_unexplained_headline()

    def format_unexplained_headline(self) -> str:
        difference = self.difference
        problem = f"{difference.quantity} became {difference.found}"
        if difference.overflow:
            return (
                f"A number overflowed, and {problem}. Keep the argument of exp at or below 0, and"
                " check that training does not diverge."
            )
        if math.isfinite(difference.found):
            problem = f"Some {'values' if self.report.checked_kinds else 'weights'} are wrong"
        return f"{problem}, and no known fault explains it."

    def format_explained_headline(self) -> str:
        if self.report.alternatives:
            return "More than one explanation fits the numbers. Here is the first."
        kinds = self.report.unexpected_kinds
        description = ENTRIES_BY_KEY[self.ids[0]].description if len(self.ids) == 1 else ""
        if "fault" in kinds:
            deviations = f"{len(self.ids)} deviations from the equations"
            return description or f"{deviations} together explain every number."
        causes = {
            "layout": "the adapter reads the weights in another layout",
            "convention": "it follows a convention that was not declared",
        }
        cause = join_words(text for kind, text in causes.items() if kind in kinds)
        return f"The arithmetic is correct, but {cause}. {description}".rstrip()

    def describe_explanation(self) -> Iterator[Paragraph]:
        report = self.report
        yield from map(self.describe_variant, self.ids)
        can_set_bias = not report.options.scenario and "bias" not in report.suggested_options
        if "bias-ignored" in self.ids and can_set_bias:
            yield f"If the program has no biases, add {format_key('bias', 'none')}"
        conventions = [id for id in self.ids if ENTRIES_BY_KEY[id].kind == "convention"]
        if conventions and not (report.suggested_options and conventions == self.ids):
            allow_option = format_keywords({"allow": (*report.options.allow, *conventions)})
            yield f"If {join_words(conventions)} is what you meant, add {allow_option}"
        if report.alternatives:
            alternatives = "; or ".join(map(" + ".join, report.alternatives[:MAX_ALTERNATIVES]))
            yield f"These probes cannot distinguish that from: {alternatives}."

    def describe_variant(self, id: str) -> Paragraph:
        entry = ENTRIES_BY_KEY[id]
        is_in_headline = len(self.ids) == 1 and not self.report.alternatives
        title = id if is_in_headline else f"{id}: {entry.description}"
        rows = [(title, entry.kind), (entry.plain_formula, "expected"), (entry.formula, "found")]
        if entry.kind != "layout":
            for other_id in self.difference.variants:
                rows.append((f"{other_id}: {ENTRIES_BY_KEY[other_id].formula}", "both with"))
        if id in self.report.remarks:
            rows.append((self.report.remarks[id], "here"))
        return self.format_rows([*rows, (entry.fix, "change")])

    def describe_difference(self) -> Iterator[Paragraph]:
        difference = self.difference
        sample = f", sample {difference.sample}" if difference.sample else ""
        is_derived = difference.working and not self.report.checked_kinds
        symbol = difference.working[-1][0] if is_derived else difference.quantity
        yield (
            f"The first wrong number is {symbol}, in update {difference.update}{sample} of probe"
            f" {difference.probe.name} ({describe_probe(difference.probe)})."
        )
        if difference.working:
            yield [
                f"  {line}"
                for sides in difference.working
                for line in wrap_derivation(sides, self.width - 2)
            ]
        elif not self.report.checked_kinds:
            yield ["  The edge is frozen, so its weight must not change."]
        rows = [(self.format_value(difference.expected), "expected")]
        if difference.variants:
            rows.append((join_words(difference.variants), "  with"))
        rows.append((self.format_value(difference.found), "found"))
        rows.append((f"can account for {difference.bound:.1g}", "rounding"))
        yield self.format_rows(rows)

    def format_value(self, value: float) -> str:
        """Format an expected or actual `value`, followed by its step if it is a weight."""
        digits, before = self.difference.digits, self.difference.before
        text = format_number(value, digits)
        if before is None or not math.isfinite(value):
            return text
        step = format_number(round(value - before, 15), max(3, digits - 2))
        return f"{text:<{digits + 4}} a step of {step}"

    def generate_coverage_lines(self) -> Iterator[str]:
        report = self.report
        if self.answered_count > 1 and not report.suggested_options:
            summary = f"Wrong on {len(report.list_probes('wrong'))} of {self.answered_probes}."
            yield summary + self.format_correct_parts()
        yield from super().generate_coverage_lines()

    def format_correct_parts(self) -> str:
        parts = self.report.parts
        correct_parts = [part for part, is_correct in parts.items() if is_correct]
        if any("biases" in formula.parameters for formula in self.report.inferred):
            correct_parts = [part for part in correct_parts if part != BIAS_PART]
        has_base_fault = any(parts[part] is False for part in (OUTPUT_PART, HIDDEN_PART, BIAS_PART))
        label = "Already right" if has_base_fault else "Right on the other probes"
        return f" {label}: {', '.join(correct_parts)}." if correct_parts else ""
