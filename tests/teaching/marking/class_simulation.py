"""Marks the sheets of simulated students on generated exercises, and counts the outcomes."""

import tomllib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from simulated_students import (
    FABRICATION_STRATEGIES,
    CalculatingStudent,
    fabricate_sheet,
    format_matrix_sheet,
    format_sheet,
)

import neurosim
from neurosim.scenario.scenario import build_scenario
from neurosim.teaching.exercises.writer import ExerciseWriter
from neurosim.teaching.marking.line_grader import CREDITED_VERDICTS
from neurosim.teaching.marking.marker import mark_sheet

TEMPLATES = [
    ({"layers": [2, 2, 2], "activation": "logistic", "frozen": ["bias"]}, {"rate": 0.5}),
    ({"layers": [3, 2, 1], "activation": "logistic"}, {"rate": 0.9}),
    ({"layers": [2, 2, 2], "activation": "tanh"}, {"rate": 0.1}),
    ({"layers": [1, 2, 1], "activation": ["logistic", "linear"]}, {"rate": 0.1}),
    ({"layers": [2, 2, 1], "activation": ["relu", "logistic"]}, {"rate": 0.5}),
    ({"layers": [2, 2, 1], "activation": "logistic"}, {"rate": 0.5, "momentum": 0.9}),
]
ERROR_UNITS = 10


@dataclass
class SimulationOutcomes:
    """Counts by the kind of sheet: all lines, a random subset, or only the weights."""

    correct_line_counts: Counter = field(default_factory=Counter)
    uncredited_line_counts: Counter = field(default_factory=Counter)
    error_counts: Counter = field(default_factory=Counter)
    credited_error_counts: Counter = field(default_factory=Counter)
    fabricated_scores: list = field(default_factory=list)


def write_exercises(directory, version_count, seed):
    """Generate `version_count` versions of each template, and return their scenario paths."""
    paths = []
    for index, (network, training) in enumerate(TEMPLATES):
        input_count, *_, output_count = network["layers"]
        data = {"inputs": [[0] * input_count], "targets": [[0] * output_count]}
        document = {"network": network, "data": data, "training": training}
        writer = ExerciseWriter(build_scenario(document, Path("template.toml")), seed)
        versions = writer.write_versions(version_count, directory / str(index), lambda *_: None)
        paths += [version / "scenario.toml" for version in versions]
    return paths


def simulate_class(paths, student_count, seed, is_precision_recorded=True, uses_matrices=False):
    """Return the outcomes of a correct, a single-error and a fabricated sheet per student."""
    outcomes = SimulationOutcomes()
    for index in range(student_count):
        path, random = paths[index % len(paths)], Random(f"{seed}/{index}")
        _simulate_student(path, random, is_precision_recorded, uses_matrices, outcomes)
    return outcomes


def _simulate_student(path, random, is_precision_recorded, uses_matrices, outcomes):
    document, scenario = tomllib.loads(path.read_text("utf-8")), neurosim.load(path)
    run = scenario.start("objects")
    exercise = scenario.header.exercise if is_precision_recorded else None

    def mark_lines(sheet, keys, is_complete=False):
        lines = {key: sheet[key] for key in keys}
        text = (
            format_matrix_sheet(document, lines, random) if uses_matrices else format_sheet(lines)
        )
        return mark_sheet(run, text, is_complete=is_complete, exercise=exercise, explain=False)

    sheet = CalculatingStudent(document, random).solve_exercise()
    selections = {
        "all lines": list(sheet),
        "subset": random.sample(list(sheet), len(sheet) // 2),
        "weights": [key for key in sheet if key[1].startswith("W")],
    }
    kind = random.choice(["all lines", *selections])
    keys = selections[kind]
    outcomes.correct_line_counts[kind] += len(keys)
    outcomes.uncredited_line_counts[kind] += len(keys) - mark_lines(sheet, keys).credit

    error_key, error_units = random.choice(keys), random.choice([-1, 1]) * ERROR_UNITS
    erroneous_sheet = CalculatingStudent(document, random, error_key, error_units).solve_exercise()
    verdicts = {
        (each.answer.update, str(each.answer.quantity)): each.verdict
        for each in mark_lines(erroneous_sheet, keys).marks
    }
    outcomes.error_counts[kind] += 1
    outcomes.credited_error_counts[kind] += verdicts.get(error_key) in CREDITED_VERDICTS

    fabricated_sheet = fabricate_sheet(
        document, sheet, random.choice(FABRICATION_STRATEGIES), random
    )
    outcomes.fabricated_scores.append(mark_lines(fabricated_sheet, sheet, is_complete=True).score)
