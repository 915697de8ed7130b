"""The report of a run."""

from collections.abc import Sequence

from rich.text import Text

from neurosim.cli.console import (
    DIM_STYLE,
    ERROR_STYLE,
    NOTE_STYLE,
    SUCCESS_STYLE,
    print_labeled_text,
    print_line,
)
from neurosim.cli.summary import (
    describe_network,
    describe_training,
    list_part_sizes,
    print_field,
    print_notes,
    print_title,
)
from neurosim.cli.tables import print_table
from neurosim.data.samples import Samples
from neurosim.formatting import escape_control_characters, format_count
from neurosim.render.outline import format_row
from neurosim.scenario.expectations import EvaluationPoint
from neurosim.scenario.runner import ExpectationResult, Outcome
from neurosim.tracing.formatter import format_number
from neurosim.training.scoring import Score
from neurosim.training.slow_runs import estimate_object_seconds
lazy from neurosim.cli.assessment import print_assessment

MAX_ROWS, MAX_COLUMNS = 16, 24
MAX_GRADIENT_ROWS, MAX_GRADIENT_COLUMNS = 40, 6
SLOW_RUN_SECONDS = 1  # above this estimated duration, the report includes `fallback_reason`


def print_run_report(outcome: Outcome, digits: int) -> None:
    scenario, result = outcome.scenario, outcome.result
    print_title(scenario)
    print_line()
    dataset = scenario.dataset
    if dataset.description:
        print_field("task", escape_control_characters(dataset.description))
    if dataset.assess_part:
        print_field("rows", ", ".join(list_part_sizes(dataset)))
    print_field("network", describe_network(outcome.run.network))
    print_field("training", describe_training(scenario))
    print_field("engine", _describe_engine(outcome))
    if scenario.is_training and not outcome.is_gradient_only:
        print_field("stopped", _describe_stop_reason(outcome))
    if dataset.assess_part:
        print_assessment(outcome, digits)
    elif not result.divergence:
        _print_scores(outcome, digits)
        print_notes(dataset.notes)
        print_samples(outcome.run.samples, digits, outcome)
        if dataset.queries:
            print_samples(dataset.queries, digits, outcome, "query")
        if outcome.is_gradient_only:
            _print_gradients(outcome, digits)
    if outcome.checks:
        print_line()
        _print_checks(outcome.checks)
        print_line()
        print_line(_summarize_checks(outcome))


def _describe_engine(outcome: Outcome) -> str:
    run = outcome.run
    text = run.engine.name + (", in exact fractions" if run.arithmetic.name == "exact" else "")
    sample_count = run.updates * run.sampler.batch_size
    if run.fallback_reason and estimate_object_seconds(run, sample_count) > SLOW_RUN_SECONDS:
        text += f" (the fast path is not used, because {run.fallback_reason})"
    return text


def _describe_stop_reason(outcome: Outcome) -> Text:
    result, settings = outcome.result, outcome.scenario.settings
    if result.divergence:
        return Text(f"diverged in update {result.divergence.update:,}", ERROR_STYLE)
    text = Text(
        f"after {format_count(result.epochs, 'epoch')} ({format_count(result.updates, 'update')})"
    )
    reasons = {
        "converged": "an epoch without a mistake",
        "stop_error": f"the error fell below {settings.stop_error}",
        "stop_within": f"every output is within {settings.stop_within} of its target",
        "patience": "the validation error stopped falling",
    }
    if result.stopped in reasons:
        text.append(f": {reasons[result.stopped]}")
    elif settings.rule == "perceptron":
        text.append(": it did not converge, and still makes mistakes. ", NOTE_STYLE)
        text.append("It needs more epochs, or the classes are not linearly separable")
    elif settings.stop_error or settings.stop_within is not None:
        text.append(": the stopping criterion was not met", NOTE_STYLE)
    checkpoint = outcome.run.progress.best
    return text.append(f"; kept the weights of epoch {checkpoint.epoch:,}") if checkpoint else text


def _print_scores(outcome: Outcome, digits: int) -> None:
    result, test = outcome.result, outcome.scenario.dataset.test
    if result.error is not None:
        score = Score(result.error, result.accuracy)
        print_field("result", _format_score(score, outcome.run.samples, digits))
    if outcome.test and test:
        print_field("test", _format_score(outcome.test, test, digits))
    for index, (name, value) in enumerate(outcome.measures.items()):
        print_field("" if index else "measures", f"{name} {format_number(value, digits)}")


def _format_score(score: Score, samples: Samples, digits: int) -> str:
    accuracy = "" if score.accuracy is None else f", accuracy {score.accuracy:.1%}"
    sample_count = format_count(len(samples), "sample")
    return f"error {format_number(score.error, digits)}{accuracy} on {sample_count}"


def print_samples(
    samples: Samples, digits: int, outcome: Outcome | None = None, label: str = "sample"
) -> None:
    """Print a row for each sample, unless the table would exceed `MAX_ROWS` or `MAX_COLUMNS`."""
    if len(samples) > MAX_ROWS:
        return
    outputs = outcome.compute_outputs(samples) if outcome else None
    target_title = "upstream" if outcome and not outcome.run.settings.has_targets else "targets"
    arrays_by_title = {"inputs": samples.inputs, target_title: samples.targets, "outputs": outputs}
    arrays = {title: array for title, array in arrays_by_title.items() if array is not None}
    if sum(array.shape[1] for array in arrays.values()) <= MAX_COLUMNS:
        print_line()
        rows = [
            [str(i + 1), *(format_row(array[i].tolist(), digits) for array in arrays.values())]
            for i in range(len(samples))
        ]
        print_table([label, *arrays], rows, text_column_count=4)


def _print_gradients(outcome: Outcome, digits: int) -> None:
    """Print a row for each gradient, with up to `MAX_GRADIENT_COLUMNS` samples as columns."""
    samples = outcome.compute_gradients()
    columns, quantities = samples[:MAX_GRADIENT_COLUMNS], list(samples[0])[:MAX_GRADIENT_ROWS]
    print_line()
    print_table(
        ["gradient", *(f"sample {number}" for number in range(1, len(columns) + 1))],
        [[key, *(format_number(each[key], digits) for each in columns)] for key in quantities],
        text_column_count=1,
    )
    if omitted_count := len(samples) * len(samples[0]) - len(columns) * len(quantities):
        print_line(f"… and {omitted_count:,} more; --json has them all", DIM_STYLE)


def _print_checks(checks: Sequence[ExpectationResult]) -> None:
    """Print a row for each expected value, with the `why` of corrections as footnotes."""
    footnotes = list(dict.fromkeys(check.expected.why for check in checks if check.expected.why))
    rows: list[list[str | Text]] = []
    for check in checks:
        status = Text("✓", SUCCESS_STYLE) if check.is_passed else Text("✗", ERROR_STYLE)
        correction = Text(check.expected.corrected or "", NOTE_STYLE)
        if check.expected.why:
            correction.append(f" [{footnotes.index(check.expected.why) + 1}]")
        subject = _format_evaluation_point(check.point), _format_quantity(check)
        rows.append([status, *subject, check.expected.printed, _format_actual(check), correction])
    header = ["", "after", "quantity", "expected", "found", "corrected" if footnotes else ""]
    print_table(header, rows, text_column_count=6)
    if footnotes:
        print_line()
    for number, footnote in enumerate(footnotes, 1):
        print_labeled_text(Text(f"[{number}] ", NOTE_STYLE), Text(footnote))


def _format_evaluation_point(point: EvaluationPoint) -> str:
    updates = "the end" if point.after is None else f"{point.after:,}"
    if point.input:
        return f"{updates}, input {format_row(point.input)}"
    return f"{updates}, sample {point.sample}" if point.sample else updates


def _format_quantity(check: ExpectationResult) -> str:
    scale = check.expected.scale
    factor = "" if scale == 1 else "−" if scale == -1 else f"{format_number(scale)}·"
    return f"{factor}{check.quantity}"


def _format_actual(check: ExpectationResult) -> Text:
    """Format the actual value with two more significant digits than the expected value."""
    if check.actual is None:
        return Text("never reached", ERROR_STYLE)
    mantissa = check.expected.printed.lower().split("e")[0]
    digit_count = len(mantissa.lstrip("<>=+- 0.").replace(".", ""))
    text = format_number(check.actual * check.expected.scale, max(digit_count + 2, 4))
    return Text(text, "" if check.is_passed else ERROR_STYLE)


def _summarize_checks(outcome: Outcome) -> Text:
    total_text = format_count(len(outcome.checks), "expectation")
    if outcome.failures:
        return Text(f"{len(outcome.failures)} of {total_text} failed", ERROR_STYLE)
    return Text(f"{total_text} held", SUCCESS_STYLE)


def print_summary_line(outcome: Outcome, name_width: int) -> None:
    """Print one line for the scenario, followed by its failed expectations."""
    result, epochs = outcome.result, format_count(outcome.result.epochs, "epoch")
    line = Text.assemble(("✓ ", SUCCESS_STYLE) if outcome.is_successful else ("✗ ", ERROR_STYLE))
    error = "" if result.error is None else f"error {format_number(result.error, 3)}"
    line.append(f"{outcome.scenario.name:<{name_width}} {epochs:>14}  {error:<15}")
    print_line(line + _summarize_checks(outcome) if outcome.checks else line)
    if outcome.failures:
        _print_checks(outcome.failures)
