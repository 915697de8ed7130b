"""Checks of functions and assignments, and formula inference."""

import json
import subprocess
import sys
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from registry import create_command_job, register_case

import neurosim

PROGRAM_DIRECTORY = Path(__file__).parents[2] / "tests/programs"
sys.path.append(str(PROGRAM_DIRECTORY))
from function_faults import FAULTS, SOLUTION, inject_faults  # noqa: E402
from function_styles import bind_network, scale_results  # noqa: E402

SEEDS = count(2)  # a new seed for each repetition, so that no reference is cached


def format_layers(weight_count):
    """Return the layer sizes for 4 inputs, 2 outputs and about `weight_count` weights."""
    return f"4-{weight_count // 7}-2"


@register_case("`check_operation`, a wrong `network`", "Python", 70, "weights")
def prepare_wrong_network(weight_count):
    binding = scale_results(partial(bind_network, 0, False), 1.1)
    options = {"layers": format_layers(weight_count), "seed": next(SEEDS)}

    def check_network():
        assert neurosim.check_operation("network", binding, **options).verdict == "fail"

    return check_network


@register_case("`operation_tests`", "pytest", 3, "operations")
def prepare_operation_tests(operation_count):
    lines = ["import neurosim", "from function_styles import STYLES"]
    lines += [
        f"name, options, bindings = STYLES[{index}]\n"
        f"test_{index} = neurosim.operation_tests(name, bindings[0], **options)"
        for index in range(operation_count)
    ]
    Path("test_functions.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "pytest", "-o", f"pythonpath={PROGRAM_DIRECTORY}"]
    return partial(subprocess.run, command, check=True, capture_output=True)


@register_case("`check --assignment`, a notebook", "command", 100, "cells")
def prepare_notebook_check(cell_count):
    sources = [SOLUTION, *(f"%time pass\nx{k} = np.arange({k})" for k in range(cell_count - 1))]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    Path("mine.ipynb").write_text(json.dumps({"cells": cells}))
    return create_command_job("check", "--assignment", "functions", "mine.ipynb")


@register_case("`grade --assignment`, half of them wrong", "command", 10, "submissions")
def prepare_grading(submission_count):
    Path("class").mkdir()
    for index in range(submission_count):
        faults = [] if index % 2 else [FAULTS[k % len(FAULTS)] for k in (index, index + 13)]
        Path(f"class/s{index}.py").write_text(inject_faults(*faults))
    return create_command_job("grade", "class", "--assignment", "functions", "--out", "grades")


def train_with_squared_derivative(probe):
    """Train a logistic network with φ′ squared in the hidden δ, which matches no known variant."""
    weights, biases = probe.weights, probe.biases
    for inputs, targets in probe.updates:
        outputs = [inputs]
        for matrix, bias in zip(weights, biases, strict=True):
            outputs.append(1 / (1 + np.exp(-(outputs[-1] @ matrix.T + bias))))
        delta = (targets - outputs[-1]) * outputs[-1] * (1 - outputs[-1])
        for k, source in reversed(list(enumerate(outputs[:-1]))):
            hidden_delta = delta @ weights[k] * (source * (1 - source)) ** 2
            weights[k] = weights[k] + probe.rate * delta.T @ source
            biases[k] = biases[k] + probe.rate * delta.sum(axis=0)
            delta = hidden_delta
        yield weights, biases


@register_case("`check` with formula inference", "Python", 35, "weights")
def prepare_inference(weight_count):
    def check_program():
        report = neurosim.check(train_with_squared_derivative, layers=format_layers(weight_count))
        assert report.inferred

    return check_program
