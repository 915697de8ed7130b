"""`neurosim analyse`."""

import math
from dataclasses import asdict
from typing import Annotated, Any

from cyclopts import Parameter, validators

from neurosim.cli.console import DIM_STYLE, HEADING_STYLE, print_errors, print_json, print_line
from neurosim.cli.options import (
    NON_NEGATIVE,
    POSITIVE,
    Digits,
    Json,
    Overrides,
    ScenarioName,
    open_scenario,
)
from neurosim.cli.progress import show_progress, show_training_progress
from neurosim.cli.summary import (
    describe_network,
    print_field,
    print_notes,
    print_notes_to_stderr,
    print_title,
)
from neurosim.cli.tables import print_table
from neurosim.errors import InputError
from neurosim.formatting import escape_control_characters, format_count
from neurosim.render.outline import format_row
from neurosim.scenario.scenario import Scenario
from neurosim.studies import analysis
from neurosim.studies.lesions import (
    DEFAULT_TRIALS,
    MAX_TRIALS,
    LesionAnalysis,
    LesionScore,
    lesions,
)
from neurosim.studies.representations import HiddenRepresentations, representations
from neurosim.studies.sensitivity import SensitivityAnalysis, SensitivityEntry, sensitivities
from neurosim.tracing.formatter import format_number
from neurosim.training.run import Run
lazy from neurosim.cli.diagnosis import print_diagnosis
lazy from neurosim.studies.diagnosis.api import diagnose_run

MAX_LINE_WIDTH = 80
TrialCount = Annotated[int, Parameter(validator=validators.Number(gte=1, lte=MAX_TRIALS))]


def analyse_scenario(
    name: ScenarioName,
    /,
    *,
    hidden: bool = False,
    sensitivity: bool = False,
    show_lesions: Annotated[bool, Parameter(name="--lesions")] = False,
    diagnose: bool = False,
    layer: Annotated[int | None, POSITIVE] = None,
    of: str | None = None,
    sample: Annotated[int, POSITIVE] = 1,
    trials: TrialCount = DEFAULT_TRIALS,
    after: Annotated[int | None, NON_NEGATIVE] = None,
    rows: Annotated[int, POSITIVE] = 16,
    digits: Digits = 3,
    overrides: Overrides = (),
    json: Json = False,
) -> int:
    """Train, then analyse hidden codes, sensitivity and lesions: all that apply, or those named.

    Example: `neurosim analyse encoder-8-3-8 --hidden`

    Parameters
    ----------
    hidden
        A hidden layer's outputs for each sample.
    sensitivity
        (∂F/F)/(∂w/w) for each weight and input, from one backward pass.
    show_lesions
        The error as neurons or edges are removed, or noise is added to the weights.
    diagnose
        Why training fails: the cause, the evidence, and a fix that a trial run has confirmed.
    layer
        Which hidden layer, from 1. By default the narrowest.
    of
        F: an output neuron, E (one sample's error, the default), or error (the set's).
    sample
        The row of the data for the sensitivity, from 1.
    trials
        The number of random lesions of each kind and amount.
    after
        Stop training after this many updates. Default: all, or 0 for a saved model.
    rows
        The maximum number of rows in a table. JSON has them all.
    """
    scenario = open_scenario(name, overrides)
    flags = {"hidden": hidden, "sensitivity": sensitivity, "lesions": show_lesions}
    selected_analyses = [key for key in flags if flags[key]]
    if not (selected_analyses or diagnose):
        selected_analyses = analysis.list_applicable_analyses(scenario)
    if diagnose and after is not None:
        raise InputError("--after: --diagnose requires a complete run; use --set training.epochs=N")
    with show_training_progress(scenario.name, after) as on_training_progress:
        run = analysis.subject(scenario, after, on_training_progress)
        if diagnose:  # a saved model resumes training, as in `run`
            run.advance(on_progress=on_training_progress)
    if run.progress.divergence and diagnose:
        selected_analyses = []
    elif run.progress.divergence:
        print_errors(f"{scenario.name}: {run.progress.divergence}")
        return 1
    results: dict[str, Any] = {}
    if "hidden" in selected_analyses:
        results["hidden"] = representations(run, layer)
    if "sensitivity" in selected_analyses:
        results["sensitivity"] = sensitivities(run, of, sample)
    if "lesions" in selected_analyses:
        test_samples, seed = scenario.dataset.test, scenario.header.seed
        with show_progress("lesions") as on_progress:
            results["lesions"] = lesions(
                run, test_samples, trials=trials, seed=seed, on_progress=on_progress
            )
    if diagnose:
        with show_progress("trials") as on_progress:
            results["diagnosis"] = diagnose_run(scenario, run, on_progress)
    if json:
        _print_json_report(scenario, run, results)
    else:
        _print_text_report(scenario, run, results, rows, digits)
    return 0


def _get_lesion_part(scenario: Scenario) -> str:
    return "test" if scenario.dataset.test else "training"


def _print_json_report(scenario: Scenario, run: Run, results: dict[str, Any]) -> None:
    report: dict[str, Any] = {"scenario": scenario.name, "updates": run.updates}
    for key, result in results.items():
        report[key] = list(map(asdict, result)) if key == "diagnosis" else asdict(result)
    if "lesions" in report:
        report["lesions"]["part"] = _get_lesion_part(scenario)
    print_notes_to_stderr(scenario.dataset.notes)
    print_json(report)


def _print_text_report(
    scenario: Scenario, run: Run, results: dict[str, Any], max_rows: int, digits: int
) -> None:
    print_title(scenario)
    print_line()
    print_field("network", describe_network(run.network))
    print_field(
        "weights", f"after {format_count(run.updates, 'update')}" if run.updates else "as given"
    )
    print_notes(scenario.dataset.notes)
    if "hidden" in results:
        _print_codes(results["hidden"], max_rows, digits)
    if "sensitivity" in results:
        columns = analysis.get_input_columns(scenario)
        _print_sensitivities(results["sensitivity"], columns, max_rows, digits)
    if "lesions" in results:
        _print_lesions(results["lesions"], _get_lesion_part(scenario), max_rows, digits)
    if "diagnosis" in results:
        print_diagnosis(results["diagnosis"])


def _print_codes(codes: HiddenRepresentations, max_rows: int, digits: int) -> None:
    print_line(f"\nHidden layer {codes.layer}", HEADING_STYLE)
    inputs = [format_row(row, digits) for row in codes.inputs[:max_rows].tolist()]
    input_width = max(map(len, inputs)) + 2
    if input_width > MAX_LINE_WIDTH // 2:  # show only the sample's number
        input_width = 0
    neuron_width = len(f"  -{0:.{digits}f}1")
    max_neurons = max(1, (MAX_LINE_WIDTH - len(" sample   ") - input_width) // neuron_width)
    rows = [
        [
            str(index + 1),
            *([input_text] if input_width else []),
            *(f"{value:.{digits}f}" for value in codes.values[index, :max_neurons]),
            "".join("01"[is_on] for is_on in codes.on[index, :max_neurons].tolist()),
        ]
        for index, input_text in enumerate(inputs)
    ]
    labels = ["sample", "inputs"] if input_width else ["sample"]
    print_table([*labels, *codes.neurons[:max_neurons], "on"], rows, text_column_count=len(labels))
    _print_omitted_count(len(codes.values) - max_rows, "sample")
    _print_omitted_count(len(codes.neurons) - max_neurons, "neuron")
    print_line(
        f"{format_count(codes.distinct, 'different code')} for"
        f" {format_count(len(codes.values), 'sample')}, with each neuron rounded to off or on."
    )


def _print_sensitivities(
    result: SensitivityAnalysis, columns: dict[str, str], max_rows: int, digits: int
) -> None:
    scope = f"on sample {result.sample}" if result.sample else "over the set"
    f_value = format_number(result.value, digits)
    print_line(f"\nSensitivity of {result.of} = {f_value} {scope}", HEADING_STYLE)
    print_line(f"S = (∂F/F)/(∂w/w): 1% more of w gives S% more of F = {result.of}.", DIM_STYLE)

    def format_entry(entry: SensitivityEntry) -> list[str]:
        label = f"{entry.quantity} {columns.get(entry.quantity, '')}".rstrip()
        numbers = entry.value, entry.derivative, entry.sensitivity
        cells = ("–" if math.isnan(x) else format_number(x, digits) for x in numbers)
        return [escape_control_characters(label), *cells]

    for title, entries in (("weight", result.weights), ("input", result.inputs)):
        ranking = sorted(entries, key=lambda entry: entry.sort_key, reverse=True)
        print_line()
        print_table(
            [title, "w", "∂F/∂w", "S"], map(format_entry, ranking[:max_rows]), text_column_count=1
        )
        _print_omitted_count(len(ranking) - max_rows, title)


def _print_lesions(result: LesionAnalysis, part: str, max_rows: int, digits: int) -> None:
    print_line(f"\nLesions, on {format_count(result.samples, f'{part} sample')}", HEADING_STYLE)
    trials = format_count(result.trials, "trial")
    print_line(f"Means of {trials}. Noise is a share of the weights' RMS.", DIM_STYLE)
    header = ["error"] if result.intact.accuracy is None else ["error", "accuracy"]

    def format_score(score: LesionScore) -> list[str]:
        accuracy = [] if score.accuracy is None else [f"{score.accuracy:.1%}"]
        return [format_number(score.error, digits), *accuracy]

    rows = [["none", *format_score(result.intact), ""]]
    for score in result.damage:
        label = (
            f"{score.amount:.0%} noise"
            if score.kind == "noise"
            else f"{format_count(int(score.amount), score.kind[:-1])} removed"
        )
        rows.append([label, *format_score(score), format_number(score.worst_error, digits)])
    print_line()
    print_table(["damage", *header, "worst error"], rows, text_column_count=1)
    if ranking := sorted(result.without.items(), key=lambda item: item[1].error, reverse=True):
        rows = [[name, *format_score(score)] for name, score in ranking[:max_rows]]
        print_line()
        print_table(["without", *header], rows, text_column_count=1)
        _print_omitted_count(len(ranking) - max_rows, "neuron")


def _print_omitted_count(count: int, noun: str) -> None:
    if count > 0:
        print_line(f"… and {format_count(count, f'more {noun}')}; --json has them all", DIM_STYLE)
