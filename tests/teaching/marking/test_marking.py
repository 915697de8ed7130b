"""Verdicts and scores for published examples, simulated students and free-form input."""

import json
import random
import tomllib
from contextlib import suppress
from itertools import product
from pathlib import Path

import pytest
from fixed_precision_student import FixedPrecisionStudent, TwoLayerProblem, format_lines

import neurosim
from neurosim.errors import InputError
from neurosim.sources.paths import BUNDLED_DIRECTORY
from neurosim.teaching.marking.marker import mark_sheet


def mark_to_json(text, scenario="mazur", overrides=None, **options):
    run = neurosim.load(scenario, overrides).start("objects")
    return mark_sheet(run, text, **options).to_json()


def list_verdicts(text, scenario="mazur", overrides=None):
    lines = mark_to_json(text, scenario, overrides, explain=False)["lines"]
    return [line["verdict"] for line in lines]


def list_published_lines(name):
    """Yield the published values of the first updates of scenario `name`, as sheet lines."""
    for expected in tomllib.loads((BUNDLED_DIRECTORY / f"{name}.toml").read_text("utf-8"))[
        "expect"
    ]:
        if (after := expected.pop("after", 99)) > 12:
            continue
        for quantity, value in expected.items():
            entry = value if isinstance(value, dict) else {"printed": value}
            if entry.get("scale", 1) == 1 or (entry["scale"], quantity[:5]) == (-1, "delta"):
                yield f"Update {after + (quantity[0] != 'W')}\n{quantity} = {entry['printed']}"


@pytest.mark.parametrize(
    ("name", "errors"),
    [
        *((name, []) for name in ("han-kamber", "hagan", "softmax", "aima-momentum", "mitchell")),
        ("updated-weights", []),
        ("sklearn-test-fit", ["W(x3,h1)", "W(x3,h2)"]),  # the source uses 0.6 for the input 0.7
        ("mazur", ["E"]),  # the published E after the update is from another program
    ],
)
def test_published_examples_are_penalized_only_for_known_errors(name, errors):
    result = mark_to_json("\n".join(list_published_lines(name)), name)
    assert result["wrong"] == errors
    assert not result["unread"]
    assert result["score"] == pytest.approx(1 - len(errors) / len(result["lines"]))


def list_rounding_cases():
    """Yield the rounding cases: a pairwise cover by default, and the rest marked exhaustive."""
    scopes = [("quantities", "named"), ("products", "product"), ("none", "nothing")]
    default_flags = ["00", "11", "01", "11", "00", "10", "10", "01", "11"]  # decimals, truncates
    for (digits, scope), flags in zip(product([2, 3, 4], scopes), default_flags, strict=True):
        for counts_decimals, truncates in product([False, True], repeat=2):
            is_default = flags == f"{counts_decimals:d}{truncates:d}"
            marks = [] if is_default else [pytest.mark.exhaustive]
            yield pytest.param(digits, counts_decimals, truncates, *scope, marks=marks)


@pytest.mark.parametrize(
    ("digits", "counts_decimals", "truncates", "rounding_scope", "seed"), [*list_rounding_cases()]
)
def test_correct_lines_pass_for_any_rounding_subset_order_and_sign(
    digits, counts_decimals, truncates, rounding_scope, seed
):
    generator = random.Random(f"{digits}{counts_decimals}{truncates}{seed}")
    for count in (25, 5):
        problem = TwoLayerProblem.from_random(generator)
        student = FixedPrecisionStudent(
            digits, counts_decimals, truncates, rounding_scope, generator.choice([1, -1])
        )
        lines = student.solve_problem(problem)
        result = mark_sheet(
            problem.start_run(), format_lines(dict(generator.sample(list(lines.items()), count)))
        )
        assert (result.incorrect_marks, result.max_credit) == ([], count)
        if digits == 4:  # with fewer digits, ΔW can round to 0, which is uncredited
            assert result.credit == count
        assert result.credit


@pytest.mark.parametrize(
    "error_quantity", ["net(h1)", "o(h2)", "o(y1)", "E", "delta(y2)", "dW(h1,y1)"]
)
@pytest.mark.parametrize("digits", [pytest.param(3, marks=pytest.mark.exhaustive), 4])
def test_single_error_fails_one_line(error_quantity, digits):
    problem = TwoLayerProblem.from_random(random.Random(error_quantity))
    lines = FixedPrecisionStudent(digits).solve_problem(
        problem, error_quantity, apply_error=lambda x: 0.8 * x
    )
    result = mark_sheet(problem.start_run(), format_lines(lines), explain=False)
    assert result.to_json()["wrong"] == [error_quantity]
    imprecise_marks = [m for m in result.marks if m.verdict in ("too few digits", "trivial")]
    assert all(m.answer.quantity.kind == "W" for m in imprecise_marks)
    assert digits == 3 or result.credit == len(lines) - 1


def test_transcription_and_propagated_errors_are_detected():
    problem = TwoLayerProblem.from_random(random.Random(1))
    lines = FixedPrecisionStudent(4).solve_problem(
        problem, "net(h1)", apply_error=lambda x: x + 0.3
    )
    lines["o(h2)"] *= 10
    result = mark_sheet(problem.start_run(), format_lines(lines), explain=False)
    assert result.to_json()["wrong"] == ["net(h1)", "o(h2)"]


def test_gradient_error_propagates_to_weight():
    assert list_verdicts("grad(h1,o1) = 0.0922\nW(h1,o1) = 0.3539") == ["wrong", "follows"]


def test_error_propagates_to_the_next_update():
    sheet = "W(i1,h1) = 1.15\n## Second update\nnet(h1) = 0.4275"  # 0.0575 + 0.01996 + 0.35
    assert list_verdicts(sheet) == ["wrong", "follows"]


@pytest.mark.parametrize(
    "line",
    ["net(h1) = 0.3785", "o(h1) = 0.61", "o(h1) = -0.5933", "W(i1,h1) = 0.149817", "E = 0.5967"],
)
def test_error_above_rounding_tolerance_is_incorrect(line):
    assert list_verdicts(line) == ["wrong"]


@pytest.mark.parametrize("line", ["o(h1) = 1", "delta(h1) = 0", "W(i1,h1) = 0.15", "net(h1) = 0.4"])
def test_insufficient_precision_is_uncredited(line):
    assert (list_verdicts(line), mark_to_json(line)["score"]) == (["too few digits"], 0)


def test_unchanged_weight_is_scored_without_credit():
    assert mark_to_json("o(h1) = 0.59\nW(i1,h1) = 0.15")["score"] == 1 / 2
    assert mark_to_json("o(h1) = 0.59327\no(h2) = 0.59688\nW(i1,h1) = 0.15")["score"] == 2 / 3


def test_inconsistent_delta_sign_is_incorrect():
    sheet = "delta(o1) = 0.1385\ndelta(o2) = {}0.0381\ndelta(h1) = 0.00877"
    assert mark_to_json(sheet.format("-"))["score"] == 1
    assert mark_to_json(sheet.format(""))["wrong"] == ["delta(o2)"]


def test_explanation_reports_one_variant():
    # With the updated weights, δ(h1) = 0.2413·(−0.1385·0.3589 + 0.0381·0.5113); δ(h2) likewise.
    result = mark_to_json("delta(o1) = -0.1385\ndelta(h2) = -0.008473\ndelta(h1) = -0.007294")
    assert (result["wrong"], result["explanation"]) == (
        ["delta(h1)", "delta(h2)"],
        ["updated-weights"],
    )


def test_explanation_reports_two_variants():
    # δ(h) without φ′ is −0.03635 and −0.04137, and each step has the opposite sign.
    sheet = "δ(o1) = -0.1385\nδ(h1) = -0.03635\nδ(h2) = -0.04137\nW(h1,o1) = 0.4411\n"
    result = mark_to_json(sheet + "W(h2,o1) = 0.4913\nW(i2,h1) = 0.2018")
    assert sorted(result["explanation"]) == ["no-hidden-slope", "uphill"]


def test_no_variant_is_reported_for_a_single_error():
    assert mark_to_json("delta(h1) = -0.007294\ndelta(h2) = -0.009954")["explanation"] == []


@pytest.mark.parametrize(
    "line",
    [
        "net_h1 = 0.38",
        "NET(H1)=0,3775",
        "net_{h1} ≈ .378  # rounded",
        "1. net h1 = 151/400",
        "z(h1) = 3.775e-1",
        "v(h1): 3.775×10^-1",
        "net(h1)\t0.3775",
        "net(h1) = 0.05*0.15 + 0.1*0.2 + 0.35 = 0.3775.",
        "net(h1) = 0.05·0.15 + 0.1·0.2\n  + 0.35\n  = 0.3775 (exact)",
        "Forward pass:\nnet(h1) = 0.3775, out_h1 = 0.5933; o(h2) = 0.5969",
        "net(o1) = 1.1059 -> o(o1) = 0.7514 and net(o2) = 1.2249 => o(o2) = 0.7729",
        "| net(h1) | 0.3775 |\n|---|---|\no(h1),0.5933\no(h2);0,5969\nnet(h2) ~ 0.39",
        "learning rate = 0.5\nη = 0.5\ni1 = 0.05\ny(o1) = 0.01",
        'E,0.2984\nnet_h1;0.3775\no(h1),5.933E-01\n"W(h1,o1)",0.3589\n"o(h2)","0,5969"',
        "δ_o1 = −0.1385",
        "Δw(h1→o1) = -0.04108",
        "w(o1,h1) = 0.3589",
        "W_new(h1, o1) = 0.3589",
        "theta(h1) = -0.35",
        "y(h1) = 0.5933\ny(o1) = 0.7514",
    ],
)
def test_lenient_spellings_and_layouts_are_parsed(line):
    result = mark_to_json(line)
    assert (result["score"], result["unread"]) == (1, [])


@pytest.mark.parametrize(
    "line",
    ["net(h3) = 0.4", "o(h1) = about 0.6", "W(h1,o1) = 0.4 - 0.04", "E = 1/0", "E = 1e999", "0.59"],
)
def test_unparsable_answer_is_reported_and_penalized(line):
    result = mark_to_json(f"net(h1) = 0.3775\n{line}")
    assert ([each["line"] for each in result["unread"]], result["score"]) == ([2], 0.5)


@pytest.mark.parametrize("heading", ["After update 1", "After the update:", "# after epoch 1"])
def test_loss_under_after_update_heading_uses_new_weights(heading):
    assert list_verdicts(f"E = 0.2984\n{heading}\nW(h1,o1) = 0.3589\nE = 0.2910") == ["right"] * 3


def test_optimizer_state_under_after_update_heading_binds_to_that_update():
    # pull = o(h1)·δ(o1) = −0.08217, and trend = (1 − 0.7)·pull
    overrides = {"training.optimizer": "delta-bar-delta"}
    sheet = "After update 1\ntrend_h1_o1 = -0.02465\nrate h1 o1 = 0.5"
    lines = mark_to_json(sheet, overrides=overrides)["lines"]
    assert [(line["update"], line["verdict"]) for line in lines] == [(1, "right")] * 2


def test_constant_matches_configured_value_under_variant():
    overrides = {"training.momentum": 0.9, "training.variants": ["momentum-times-rate"]}
    assert list_verdicts("momentum = 0.9", overrides=overrides) == ["right"]


def test_last_duplicate_line_takes_precedence():
    result = mark_to_json("W(h1,o1) = 0.4\nW(h1,o1) = 0.3589")
    assert (result["score"], [each["line"] for each in result["unread"]]) == (1, [1])


def test_blank_and_omitted_lines_are_uncredited():
    assert mark_to_json("net(h1) = 0.3775\no(h1) = ____")["score"] == 0.5
    assert mark_to_json("net(h1) = 0.3775", is_complete=True)["score"] == 1 / 21


def test_complete_sheet_max_credit_counts_required_and_incorrect_lines():
    sheet = "net(h1) = 0.3775\nrate = 0.5\no(i1) = 0.05\no(h1) = about 0.6\n"
    assert mark_to_json(sheet, is_complete=True)["score"] == 1 / 21
    assert mark_to_json(sheet + "dW(h1,o1) = 0.9", is_complete=True)["score"] == 1 / 22


def test_name_and_date_are_reported_without_penalty():
    result = mark_to_json("Ada, exercise 3.2\nDate: 02/01/2027\nnet(h1) = 0.3775")
    assert (len(result["unread"]), result["score"]) == (2, 1)


@pytest.mark.parametrize(
    "scenario",
    [
        "perceptron-and",
        *(pytest.param(name, marks=pytest.mark.exhaustive) for name in ("hagan", "xor-threshold")),
    ],
)
def test_arbitrary_text_is_marked_or_raises_input_error(scenario):
    symbols = ["E", "net(h1)", "δ_a", "W(x1,y)", "o(y)", "theta(y)", "o(bias)", "grad(h1,a)", "("]
    numbers = ["0", "-0,5", "1e99", "1/0", "1/3", "", "9" * 30 + "e99", f"0.{1:040}e-99", "\0"]
    headings = ["Update 0", "Update 2", "Sample 9", "after epoch 0", "After update 1", "= 3", "#"]
    generator, run = random.Random(scenario), neurosim.load(scenario).start("objects")
    lines = [*map(" = ".join, product(symbols, numbers)), *headings * 3]
    for _ in range(15):
        with suppress(InputError):
            assert 0 <= mark_sheet(run, "\n".join(generator.sample(lines, 8))).score <= 1


def test_extreme_exponents_are_marked_without_overflow():
    sheet = """net(h1) = 1e-99; o(h1) = 1e-99; delta(o1) = 1e-99
    W2 = [1 1e99; 2e99 3e99]
    W1 = [1e-99 1e-99; 1e-99 1e-99]"""
    assert list_verdicts(sheet)[:2] == ["wrong", "wrong"]


def test_exact_values_are_serializable_as_json():
    result = mark_to_json("net(y) = -0.2", "perceptron-and")
    assert json.loads(json.dumps(result))["lines"][0]["correct"] == -0.2


def test_diverged_run_is_rejected(cli):
    Path("sheet.txt").write_text("E = 0.1")
    output = cli("mark", "hagan", "sheet.txt", "--after", 400, "--set", "training.rate=1e6")
    assert (output.status, "diverged" in output.err) == (2, True)


def test_perceptron_sheet_requires_exact_values():
    sheet = "Sample 3\nnet(y) = 0.1\no(y) = 1\nδ(y) = -1\nW(x1,y) = {}"
    assert list_verdicts(sheet.format(0.2), "perceptron-and") == ["right"] * 4
    assert mark_to_json(sheet.format(0), "perceptron-and")["wrong"] == ["W(x1,y)"]


@pytest.mark.parametrize("notation", ["graph", "haykin", "nielsen"])
@pytest.mark.parametrize("setting", ["training.momentum=0.5", "training.batch=2"])
def test_trace_output_has_full_score(cli, notation, setting):
    common_arguments = (
        "han-kamber",
        "--set",
        setting,
        "--set",
        "training.epochs=2",
        "--notation",
        notation,
    )
    trace = cli("trace", *common_arguments, "--updates", 2).out
    Path("sheet.txt").write_text(trace[trace.index("Update 1") :], "utf-8")
    result = cli(
        "mark", common_arguments[0], "sheet.txt", *common_arguments[1:], "--json", "--complete"
    ).json
    assert result["score"] == 1
    assert len(result["lines"]) > 50


def test_report_starts_with_the_first_incorrect_line(cli):
    Path("sheet.txt").write_text("o(o1) = 0.9\nnet(h1) = 0.5\nhello")
    output = cli("mark", "mazur", "sheet.txt")
    first_line, derivation, *_ = output.out.splitlines()
    assert first_line == "Line 2 is the first that is wrong: net(h1) = 0.5"
    assert derivation.endswith("0.05·0.15 + 0.1·0.2 + 0.35 = 0.3775")
    assert ("Line 3 was not marked: hello" in output.out, output.status) == (True, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("# nothing\n", "has no answers"), ("Update 9999\nE = 0.1", "with --after")],
)
def test_empty_or_oversized_sheet_is_rejected(cli, text, cause):
    Path("sheet.txt").write_text(text)
    output = cli("mark", "mazur", "sheet.txt")
    assert (output.status, cause in output.err) == (2, True)


def test_quiz_prints_verdict_per_answer_and_score(cli, monkeypatch):
    responses = iter(["0,38", "what?", "0.59", "0.5", "0.62", "", "q"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(responses))
    out = cli("trace", "mazur", "--quiz").out
    expected_messages = [
        "right",
        "is not a number",
        "wrong",
        "follows from",
        "not answered",
        "Score: 3 of 5",
    ]
    assert sorted(expected_messages, key=out.index) == expected_messages
