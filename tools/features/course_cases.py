"""Exercises, marking, the quiz and grading."""

import sys
import tomllib
from pathlib import Path
from random import Random

from registry import create_command_job, register_case, write_scenario

import neurosim
from neurosim.teaching.exercises.writer import ExerciseWriter

TESTS_DIRECTORY = Path(__file__).parents[2] / "tests"
sys.path.append(str(TESTS_DIRECTORY / "teaching/marking"))

from simulated_students import CalculatingStudent, format_matrix_sheet, format_sheet  # noqa: E402

TEMPLATE_PATH = TESTS_DIRECTORY / "teaching/marking/data/exercise.toml"
FAULTS = ["updated-weights", "no-hidden-slope", "uphill", "slope-of-output"]
C_FAULT_DECLARATION = "static int has_fault[FAULT_COUNT]"


def list_faulty_events(line_count):
    """Return the path and faulty events of a scenario with about `line_count` assignments."""
    path = write_scenario([3, line_count // 15, 2], sample_count=1, training="epochs = 1")
    path.write_text(path.read_text().replace("init = 0.05", "init = 0.9"))
    return path, list(neurosim.load(path, {"training.variants": ["no-hidden-slope"]}).steps())


def format_answers(path, index):
    """Return sheet `index`; `index` % 3 selects correct, an arithmetic error or a faulty method."""
    document, random = tomllib.loads(path.read_text()), Random(index)
    sheet = CalculatingStudent(document, random).solve_exercise()
    if index % 3 == 1:
        sheet = CalculatingStudent(document, random, random.choice([*sheet]), 300).solve_exercise()
    elif index % 3 == 2:
        events = neurosim.load(path, {"training.variants": [random.choice(FAULTS)]}).steps()
        values = {(event.update, event.quantity): event.value for event in events}
        sheet = {key: f"{values[key]:.{document['exercise']['decimals']}f}" for key in sheet}
    return format_matrix_sheet(document, sheet, random) if index % 2 else format_sheet(sheet)


@register_case("`exercise`", "command", 20, "versions")
def prepare_exercise(version_count):
    return create_command_job("exercise", "han-kamber", "--count", version_count, "--out", "set")


@register_case("`mark`, a sheet with a faulty method", "Python", 45, "lines")
def prepare_sheet(line_count):
    path, events = list_faulty_events(line_count)
    text = "\n".join(f"{event.quantity} = {event.value:.4f}" for event in events)
    return lambda: neurosim.mark(path, text)


@register_case("`mark`, a class", "command", 30, "sheets")
def prepare_class(sheet_count):
    writer = ExerciseWriter(neurosim.load(TEMPLATE_PATH), seed=1)
    path = writer.write_versions(1, Path("set"), lambda *_: None)[0] / "scenario.toml"
    Path("class").mkdir()
    for index in range(sheet_count):
        Path(f"class/{index}.txt").write_text(format_answers(path, index))
    return create_command_job("mark", path, "class")


@register_case("`trace --quiz`, with a faulty method", "command", 30, "answers")
def prepare_quiz(answer_count):
    path, events = list_faulty_events(answer_count)
    answers = "".join(f"{event.value:.4f}\n" for event in events)
    return create_command_job("trace", path, "--quiz", status=1, stdin=answers)


@register_case("`grade`, C programs with their builds", "command", 5, "submissions")
def prepare_grading(submission_count):
    """Return a job that grades `submission_count` programs; odd indices have a fault."""
    source = (TESTS_DIRECTORY / "programs/backprop.c").read_text()
    assert C_FAULT_DECLARATION in source
    Path("probe_io.h").write_text((TESTS_DIRECTORY / "programs/probe_io.h").read_text())
    Path("class").mkdir()
    for index in range(submission_count):
        declaration = f"{C_FAULT_DECLARATION} = {{[{index // 2}] = {index % 2}}}"
        Path(f"class/{index}.c").write_text(source.replace(C_FAULT_DECLARATION, declaration))
    flags = "--build", "cc -I. {} -o {}.bin -lm"
    return create_command_job("grade", "class", *flags, "--", "{}.bin")
