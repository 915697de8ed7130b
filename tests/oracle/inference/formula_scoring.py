"""Scores the formula inference on the faults in tests/programs/formula_faults_*.py.

A fault is a subclass of `method_net.Network` whose `expected` maps groups ("all", "hidden",
"biases", "output weights", …) to the equations that differ from the correct ones, in the notation
of docs/inference.md and separated by "; ". `expected` may be a list of such mappings if a program
has several equivalent formulas. Equations are compared algebraically.
"""

import importlib
import math
import re
import time
import zlib
from functools import partial
from pathlib import Path
from typing import NamedTuple

import method_net
from oracle_helpers import PRECISION_MODES, check_reply_function

GROUPS = ("output weights", "output biases", "hidden weights", "hidden biases")
LINEAR_OPERATORS = ("Σ", "first", "last", "previous", "cumsum", "transpose", "reshape")
AXIS_SIZES = {"batch": "B", "u": "n_in", "v": "n", "w": "n_next"}
SYNTAX = {"·": "*", "−": "-", "²": "**2", "³": "**3", "ᵗ": "**t", "^": "**", "±": "", "′": "_prime"}
SYNTAX |= {"#": "index_", "√": "sqrt", "₁": "1", "₂": "2", "₀": "0", "new ": "new_", " in ": ","}
SYNTAX |= {"[": "bracket(", "]": ")", " ≠ ": ",ne,", " = ": ",eq,", " > ": ",gt,", " ≥ ": ",ge,"}


class InferenceScore(NamedTuple):
    outcome: str  # "correct", "none" or "incorrect"; without inference, "named" or the verdict
    seconds: float  # of CPU, for the whole check
    report: object


class OpaqueSymbol(float):
    """A callable float whose value and function are derived from a hash of `name`."""

    def __new__(cls, name):
        symbol = super().__new__(cls, 0.5 + zlib.crc32(name.encode()) / 2**32)
        symbol.is_linear = name.startswith(LINEAR_OPERATORS)
        return symbol

    def __call__(self, *arguments):
        total = sum(x * position**0.5 for position, x in enumerate(arguments, 1))
        return self * total if self.is_linear else 2 + math.sin(7 * self + total)


class SymbolTable(dict):
    __missing__ = staticmethod(OpaqueSymbol)


def evaluate_text(text):
    text = re.sub(r"‖(.*?)‖", r"norm(\1)", re.sub(r"\|(.*?)\|", r"abs(\1)", text))
    text = re.sub(r"the ([\w ]+) layer", lambda match: match[1].replace(" ", "_"), text)
    for axis, size in AXIS_SIZES.items():
        text = text.replace(f"mean_{axis}(", f"(1/{size})·Σ_{axis}(")
    for old, new in SYNTAX.items():
        text = text.replace(old, new)
    return eval(text, {"__builtins__": {}}, SymbolTable())


def evaluate_equations(pairs):
    """Return a set of (group, left side, value of the right side) for (groups, equations)."""
    return {
        (group, left, f"{evaluate_text(right) + 0.0:.9g}")
        for selector, equations in pairs
        for group in GROUPS
        if selector == "all" or selector in group
        for left, right in (equation.split(" = ", 1) for equation in equations.split("; "))
    }


def list_fault_files():
    directory = Path(method_net.__file__).parent
    return sorted(path.stem for path in directory.glob("formula_faults_*.py"))


def list_faults(module_name):
    members = vars(importlib.import_module(module_name)).values()
    classes = [x for x in members if isinstance(x, type) and x.__module__ == module_name]
    return [fault for fault in classes if getattr(fault, "expected", None)]


def score_fault(fault, mode="float64", search_budget=1, **options):
    """Return the score of `fault`. `search_budget` 1 skips most variants, 0 inference too."""
    start = time.process_time()
    compute_reply = partial(fault.compute_reply, **PRECISION_MODES[mode])
    report = check_reply_function(compute_reply, search_budget, **fault.options | options)
    return InferenceScore(classify_report(fault, report), time.process_time() - start, report)


def classify_report(fault, report):
    if report.verdict != "fail" or report.explanation:
        return "named" if report.verdict == "fail" else report.verdict
    if not report.inferred:
        return "named" if report.suggested_options else "none"
    found_equations = evaluate_equations((each.parameters, each.found) for each in report.inferred)
    expected_alternatives = fault.expected if isinstance(fault.expected, list) else [fault.expected]
    has_condition = all((fault.condition or "") in (x.condition or "") for x in report.inferred)
    is_equal = any(
        evaluate_equations(each.items()) == found_equations for each in expected_alternatives
    )
    return "correct" if is_equal and has_condition else "incorrect"
