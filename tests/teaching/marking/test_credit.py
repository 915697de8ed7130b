"""Credit rules: only calculated values at the required precision are credited."""

import tomllib
from pathlib import Path
from random import Random

import pytest
from class_simulation import simulate_class, write_exercises
from fixed_precision_student import FixedPrecisionStudent, TwoLayerProblem
from simulated_students import (
    FABRICATION_STRATEGIES,
    CalculatingStudent,
    fabricate_sheet,
    format_sheet,
)

DATA_DIRECTORY = Path(__file__).parent / "data"
EXERCISE = DATA_DIRECTORY / "exercise.toml"
TEMPLATE = """
network = { layers = [2, 2, 2], activation = "logistic" }
data = { inputs = [[0, 0]], targets = [[0, 0]] }
training = { rate = 0.5 }
"""
FOUR_DECIMALS = ("--set", "exercise.decimals=4")


@pytest.fixture
def mark_text(cli):
    def mark_text(scenario, text, *flags):
        Path("sheet.txt").write_text(text, "utf-8")
        return cli("mark", scenario, "sheet.txt", "--json", *flags).json

    return mark_text


def get_verdicts(result):
    return [line["verdict"] for line in result["lines"] if line["line"]]


def read_results(name):
    return [line.rpartition("= ")[2] for line in (DATA_DIRECTORY / name).read_text().splitlines()]


@pytest.mark.parametrize(
    ("name", "credit", "flags"),
    [
        ("no_backward_pass", 9, ("--complete",)),
        ("placeholders", 1, FOUR_DECIMALS),
        pytest.param("no_backward_pass", 9, FOUR_DECIMALS, marks=pytest.mark.exhaustive),
        pytest.param("placeholders", 1, ("--complete",), marks=pytest.mark.exhaustive),
    ],
)
def test_skipped_calculations_are_uncredited_in_text_and_json(cli, name, credit, flags):
    command = ("mark", EXERCISE, DATA_DIRECTORY / f"{name}.txt", *flags)
    result, output = cli(*command, "--json").json, cli(*command)
    assert (result["credit"], result["out_of"], result["score"]) == (credit, 21, credit / 21)
    assert (result["explanation"], output.status) == ([], 1)
    assert f"Score: {credit} of 21" in output.out


@pytest.mark.parametrize(
    ("name", "credit"),
    [("placeholders", 1), pytest.param("no_backward_pass", 9, marks=pytest.mark.exhaustive)],
)
def test_skipped_calculations_are_uncredited_in_quiz(cli, monkeypatch, name, credit):
    results = read_results(f"{name}.txt")
    responses = iter([*results[:13], *(text for weight in results[13:] for text in ("0", weight))])
    monkeypatch.setattr("builtins.input", lambda prompt: next(responses))
    assert f"Score: {credit} of 29" in cli("trace", EXERCISE, "--quiz").out


@pytest.mark.parametrize(
    ("sheet", "expected"),
    [
        ("o(h1) = 0\no(h2) = 0\nnet(o1) = -0.1", ["wrong", "wrong", "trivial"]),  # only the bias
        ("o(o1) = 1\ndelta(o1) = 0", ["wrong", "trivial"]),
        ("dW(h1,o1) = 0\nW(h1,o1) = -0.4", ["wrong", "trivial"]),
        ("delta(o1) = 0.0001\nW(h1,o1) = -0.4000", ["wrong", "trivial"]),
        ("delta(o1) = 0\ndelta(h1) = -0.0065", ["wrong", "follows"]),  # 0.1539·0.1410·(−0.3)
        ("delta(o1) = 0.2338\nW(h1,o1) = -0.3778", ["wrong", "follows"]),  # 0.5·0.19·0.2338
    ],
)
def test_propagated_error_is_credited_only_if_nontrivial(mark_text, sheet, expected):
    assert get_verdicts(mark_text(EXERCISE, sheet, *FOUR_DECIMALS)) == expected


def test_forward_pass_copied_from_previous_update_is_uncredited(mark_text):
    first_update = (DATA_DIRECTORY / "no_backward_pass.txt").read_text()
    result = mark_text(EXERCISE, f"{first_update}Update 2\n{first_update}", "--complete")
    assert (result["credit"], result["out_of"]) == (9, 42)


def test_copied_weights_of_dead_unit_are_uncredited(mark_text):
    # net(h1) = 0.8 and net(h2) = −0.35, so under ReLU no weight of h2 changes.
    flags = (
        "--set",
        'network.activation=["relu", "logistic"]',
        "--set",
        "data.inputs=[[-0.25, -0.25]]",
    )
    weights = tomllib.loads(EXERCISE.read_text())["network"]["weights"]
    sheet = "".join(f"W({u},{v}) = {w}\n" for v, row in weights.items() for u, w in row.items())
    assert mark_text(EXERCISE, sheet, *flags, *FOUR_DECIMALS)["credit"] == 0


def test_single_error_among_one_digit_values_fails_one_line(mark_text):
    sheet = "Sample 3\nnet(y) = 0.1\no(y) = 1\nδ(y) = -1\nW(x1,y) = 0.7"
    assert get_verdicts(mark_text("perceptron-and", sheet)) == ["right", "right", "right", "wrong"]


def test_max_credit_includes_lines_with_too_few_digits(cli):
    result = cli(
        "mark", "mazur", DATA_DIRECTORY / "mazur_two_decimals.txt", "--complete", "--json"
    ).json
    uncredited_quantities = [
        line["quantity"] for line in result["lines"] if line["verdict"] == "too few digits"
    ]
    assert uncredited_quantities == [
        "delta(h1)",
        "delta(h2)",
        "W(i1,h1)",
        "W(i2,h1)",
        "W(i1,h2)",
        "W(i2,h2)",
    ]
    assert (result["credit"], result["out_of"]) == (15, 21)


def test_required_decimals_are_enforced_on_sheets_and_in_the_quiz(cli, mark_text, monkeypatch):
    result = mark_text("mazur", "net(h1) = 0.38\no(h2) = 0.5969", *FOUR_DECIMALS)
    assert (get_verdicts(result), result["decimals"]) == (["too few digits", "right"], 4)
    responses = iter(["0.38", "q"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(responses))
    out = cli("trace", "mazur", "--quiz", *FOUR_DECIMALS).out
    assert "Carry 4 decimal places." in out
    assert "Score: 0 of 1" in out


def test_mixed_precision_sheet_has_full_score(cli):
    output = cli("mark", "mazur", DATA_DIRECTORY / "mazur_mixed_precision.txt")
    assert (output.status, "Score: 3 of 3" in output.out) == (0, True)


@pytest.mark.parametrize("flags", [(), FOUR_DECIMALS])
def test_trailing_zeros_are_optional(mark_text, flags):
    # δ(o2) = 0.772928·0.227072·(0.602 − 0.772928) = −0.0299996
    targets = ("--set", "data.targets=[[0.01, 0.602]]")
    result = mark_text("mazur", "o(o2) = 0.7729\ndelta(o2) = -0.03", *targets, *flags)
    assert get_verdicts(result) == ["right", "right"]


@pytest.mark.parametrize("flags", [(), FOUR_DECIMALS])
@pytest.mark.parametrize("literal", ["0.3550", "0.3579", "0.3599", "0.3600", "0.3570"])
def test_single_weight_is_checked_at_literal_precision(mark_text, literal, flags):
    result = mark_text("mazur", f"W(h1,o1) = {literal}", *flags)  # Mazur prints 0.35891648
    assert get_verdicts(result) == ["wrong"]


@pytest.mark.parametrize(
    "header",
    ["", "Student ID = 1234567", "Ada (group B) 2027-01-08", "Date = 8.1.2027", "8/1/2027"],
)
def test_exit_status_is_0_with_name_and_date_lines(cli, header):
    Path("sheet.txt").write_text(
        f"{header}\n{(DATA_DIRECTORY / 'mazur_with_name.txt').read_text()}"
    )
    output = cli("mark", "mazur", "sheet.txt")
    assert (output.status, "Score: 2 of 2" in output.out) == (0, True)


def test_exit_status_is_1_with_unparsable_optional_answer(cli):
    trace = cli("trace", "mazur").out
    Path("sheet.txt").write_text(trace[trace.index("Update 1") :] + "dW(h9,o1) = 0.1", "utf-8")
    output = cli("mark", "mazur", "sheet.txt", "--complete")
    assert (output.status, "Score: 21 of 21" in output.out) == (1, True)


def test_exercise_records_required_decimals_and_updates(cli):
    decimals = cli("exercise", "mazur", "--updates", 2, "--out", "set", "--json").json["decimals"]
    document = tomllib.loads(Path("set/001/scenario.toml").read_text())
    assert document["exercise"] == {"decimals": decimals, "updates": 2}
    assert f"Carry {decimals} decimal places" in Path("set/001/question.md").read_text("utf-8")


@pytest.mark.parametrize(("flags", "out_of"), [((), 42), (("--no-complete",), 1)])
def test_exercise_max_credit_includes_omitted_lines_by_default(cli, mark_text, flags, out_of):
    cli("exercise", "mazur", "--updates", 2, "--out", "set")
    assert mark_text("set/001/scenario.toml", "E = 0.1", *flags)["out_of"] == out_of


def test_missing_exercise_table_defaults_to_four_decimals_and_one_epoch(mark_text):
    result = mark_text(DATA_DIRECTORY / "exercise_without_table.toml", "E = 0.1")
    assert (result["decimals"], {line["update"] for line in result["lines"]}) == (4, {1, 2})


@pytest.mark.parametrize("setting", ["decimals=0", "decimals=2.5", "updates=0", "digits=4"])
def test_invalid_exercise_setting_error_includes_key(cli, setting):
    output = cli("show", "mazur", "--set", f"exercise.{setting}")
    assert (output.status, f"exercise.{setting.partition('=')[0]}" in output.err) == (2, True)


def test_correctly_completed_sheet_has_full_score(cli, mark_text):
    Path("template.toml").write_text(TEMPLATE)
    report = cli("exercise", "template.toml", "--count", 4, "--out", "set", "--json").json
    student = FixedPrecisionStudent(report["decimals"], counts_decimals=True)
    for directory in map(Path, report["versions"]):
        document = tomllib.loads((directory / "scenario.toml").read_text())
        (inputs,), (targets,) = document["data"].values()
        weights, rate = document["network"]["weights"], document["training"]["rate"]
        answers = student.solve_problem(TwoLayerProblem(weights, inputs, targets, rate, "logistic"))
        blank_lines = (directory / "sheet.txt").read_text().splitlines()
        filled_lines = (
            f"{line}{answers[line[:-3]]}" if line.endswith("= ") else line for line in blank_lines
        )
        result = mark_text(directory / "scenario.toml", "\n".join(filled_lines), "--complete")
        assert {line["verdict"] for line in result["lines"]} <= {"right", "rounded"}
        assert "mathbf" not in (directory / "question.md").read_text("utf-8")


@pytest.fixture(scope="module")
def exercise_paths(tmp_path_factory):
    return write_exercises(tmp_path_factory.mktemp("exercises"), version_count=2, seed=1)


@pytest.mark.parametrize(
    ("uses_matrices", "student_count", "version_stride"),
    [
        (False, 6, 2),  # one version of each template
        (True, 6, 2),
        pytest.param(False, 60, 1, marks=pytest.mark.exhaustive),
        pytest.param(True, 12, 1, marks=pytest.mark.exhaustive),
    ],
)
def test_simulated_sheets_have_no_false_positives_or_negatives(
    exercise_paths, uses_matrices, student_count, version_stride
):
    paths = exercise_paths[::version_stride]
    outcomes = simulate_class(paths, student_count, seed=1, uses_matrices=uses_matrices)
    assert outcomes.error_counts.total() == student_count
    assert outcomes.correct_line_counts.total() > 10 * student_count
    assert (outcomes.uncredited_line_counts.total(), outcomes.credited_error_counts.total()) == (
        0,
        0,
    )
    assert max(outcomes.fabricated_scores) <= 0.2


@pytest.mark.parametrize("strategy", FABRICATION_STRATEGIES)
def test_no_variant_is_reported_for_a_fabricated_sheet(exercise_paths, mark_text, strategy):
    path, random = exercise_paths[0], Random(strategy)
    document = tomllib.loads(path.read_text())
    keys = CalculatingStudent(document, random).solve_exercise()
    result = mark_text(path, format_sheet(fabricate_sheet(document, keys, strategy, random)))
    assert (result["explanation"], result["out_of"]) == ([], 21)
