"""Formats a report as text. `failure_formatter.py` adds the diagnosis of a failure."""

from collections.abc import Iterator

from neurosim.errors import format_key
from neurosim.formatting import escape_control_characters, format_count, join_words
from neurosim.oracle.diagnosis.report import CheckReport
from neurosim.oracle.diagnosis.values import VALUE_DESCRIPTIONS
from neurosim.oracle.number_formats import get_format
from neurosim.oracle.options import FEATURES
from neurosim.oracle.probes.probe import STRESS_DESCRIPTIONS, Probe
from neurosim.oracle.reporting import MIN_WIDTH, wrap_text
from neurosim.oracle.support import PROTOCOL_ACTIVATIONS

MAX_STDERR_LINES, MAX_STDERR_LINE_LENGTH = 12, 300
MAX_REQUEST_LINES = 30

type Paragraph = str | list[str]  # text to wrap, or preformatted lines


class ReportFormatter:
    """Formats `report` at `width` columns. Each `describe_…` method produces paragraphs."""

    def __init__(self, report: CheckReport, width: int) -> None:
        self.report, self.width = report, max(width, MIN_WIDTH)
        self.answered_count = len(report.list_probes("right", "wrong"))
        self.answered_probes = format_count(self.answered_count, "probe")
        self.value_name = (
            join_words(VALUE_DESCRIPTIONS[kind] for kind in report.checked_kinds) or "weight"
        )

    def format_report(self) -> str:
        paragraphs = list(self.describe_verdict())
        if self.answered_count:
            paragraphs.append([wrap_text(x, self.width) for x in self.generate_coverage_lines()])
        return "\n\n".join(
            wrap_text(each, self.width) if isinstance(each, str) else "\n".join(each)
            for each in paragraphs
            if each
        )

    def describe_verdict(self) -> Iterator[Paragraph]:
        if self.report.verdict == "pass":
            yield from self.describe_pass()
        elif self.report.verdict == "inconclusive":
            yield f"INCONCLUSIVE  {self.format_inconclusive_reason()}"
        else:
            yield from self.describe_error("ERROR  ")
            yield from self.describe_error_probe()

    def describe_pass(self) -> Iterator[Paragraph]:
        report = self.report
        rules = f"{report.options.like}'s conventions" if report.options.like else "the equations"
        if report.accepted:
            rules += f" with {join_words(report.accepted)}"
        if report.options.optimizer and not report.checked_kinds:
            rules += f" for {report.options.optimizer}"
        yield (
            f"PASS  Every {self.value_name} follows {rules}, on {self.answered_probes}, to"
            f" within {self.format_rounding()}."
        )
        if report.precision == "bfloat16":
            yield (
                f"In bfloat16 that rules out only errors above {self.format_detectable_error()} of"
                " a step. Check the code in float32 too, if you can."
            )

    def format_detectable_error(self) -> str:
        return f"{get_format(self.report.precision or 'float64').detectable_error:.0%}"

    def format_rounding(self) -> str:
        output_precision = self.report.printing
        suffix = f" and of printing {output_precision}" if output_precision.is_coarse else ""
        return f"the rounding of {self.report.precision}{suffix}"

    def format_inconclusive_reason(self) -> str:
        report, output_precision = self.report, self.report.printing
        if not self.answered_count:
            keys = join_words(map(format_key, ("hidden", "output", "layers", "loss")), "or")
            return f"The program skipped every probe. Declare its network with {keys}."
        if report.unexposed:
            return self.format_unexposed_faults()
        if report.precision not in ("float64", "float32"):
            advice = f"{report.precision} is too coarse; check the code in a wider format."
        elif (
            min(output_precision.decimals + 1, output_precision.digits) > 6
            or report.options.scenario
        ):
            key = format_key("activation_error")
            advice = f"Print every digit, and check with larger steps or a smaller {key}."
        else:
            advice = "Print the weights with more digits, as %.17g does."
        return (
            f"No {self.value_name} is wrong, but the steps are so small relative to"
            f" {self.format_rounding()} that an error of {self.format_detectable_error()} would"
            f" pass too. {advice}"
        )

    def format_unexposed_faults(self) -> str:
        report, fixes = self.report, []
        if report.skipped_required_probes or not report.printing.is_coarse:
            fixes.append("answer the skipped probes, or remove the options that select them")
        if report.printing.is_coarse:
            fixes.append("print the weights with more digits, as %.17g does")
        return (
            f"No {self.value_name} is wrong on {self.answered_probes} of {len(report.outcomes)},"
            f" to within {self.format_rounding()}, but a program with any of these faults could do"
            f" as well: {', '.join(report.unexposed)}. To get a verdict, {', and '.join(fixes)}."
        )

    def describe_optional_probes(self) -> str:
        reply = '{"skip": true}' if self.report.options.format == "json" else "the line `skip`"
        return (
            "The wide and large-batch probes are optional. If the program's arrays have a fixed"
            f" size, enlarge them, or make it print {reply} and exit with status 0 when a layer"
            ' or a batch does not fit. A Python function returns "skip".'
        )

    def describe_error(self, prefix: str = "") -> Iterator[Paragraph]:
        report = self.report
        assert report.error
        name = report.list_probes("error")[0]
        yield f"{prefix}On probe {name}, {escape_control_characters(report.error)}."
        if lines := report.stderr.rstrip().splitlines()[-MAX_STDERR_LINES:]:
            escaped_lines = (
                f"  {escape_control_characters(line.expandtabs())[:MAX_STDERR_LINE_LENGTH]}"
                for line in lines
            )
            yield ["Its standard error ended with:", *escaped_lines]

    def describe_error_probe(self) -> Iterator[Paragraph]:
        report = self.report
        assert report.probe and report.program_error
        summary = f"That probe is {describe_probe(report.probe)}."
        if report.probe.is_optional:
            if self.answered_count:
                other_probes = format_count(self.answered_count, "other probe")
                summary += f" No weight is wrong on {other_probes}."
            yield summary
            yield self.describe_optional_probes()
        elif report.program_error.has_started:
            summary += " The arithmetic was not checked."
            if not (report.options.layers or report.options.scenario):
                example = format_key("layers", "2-3-1")
                summary += f" If the program has one fixed shape, give it, as in {example}."
            yield summary
            lines = (report.request or "").splitlines()
            if len(lines) <= MAX_REQUEST_LINES and not report.probe.is_json:
                yield ["Its input was:", *(f"  {line}" for line in lines)]

    def generate_coverage_lines(self) -> Iterator[str]:
        report = self.report
        if skipped_names := report.list_probes("skipped"):
            yield f"Skipped by the program: {', '.join(skipped_names)}."
        if report.unexposed and report.verdict != "inconclusive":
            yield f"Not ruled out: {', '.join(report.unexposed)}."
        if phrases := list(self.generate_untested_phrases()):
            yield f"Not tested: {'; '.join(phrases)}."

    def generate_untested_phrases(self) -> Iterator[str]:
        untested_names = self.report.untested
        if omissions := [x for x in ("updates", "gradients", "losses") if x in untested_names]:
            yield f"{', '.join(omissions)} (not printed)"
        if self.report.options.scenario:
            yield "anything but this scenario"
            return
        yield from (text for name, text in STRESS_DESCRIPTIONS.items() if name in untested_names)
        if activations := [name for name in untested_names if name in PROTOCOL_ACTIVATIONS]:
            yield f"{', '.join(activations)} ({format_key('hidden')}, {format_key('output')})"
        if features := [name for name in untested_names if name in FEATURES]:
            yield f"{', '.join(features)} ({format_key('features')})"


def describe_probe(probe: Probe) -> str:
    settings = {"σ": probe.rate, "α": probe.momentum, "λ": probe.decay}
    words = [f"a {probe.network.shape} network", "/".join(dict.fromkeys(probe.activation_labels))]
    if probe.rule.optimizer.sums_gradient:
        words.append(probe.rule.optimizer.name)
    words += [f"{symbol}={value:g}" for symbol, value in settings.items() if value]
    if "beta" in probe.features:
        words.append("β=" + "/".join(f"{beta:g}" for beta in probe.betas))
    if "batch" in probe.features:
        words.append(f"batches of {len(probe.batches[0])}")
    return ", ".join(words)
