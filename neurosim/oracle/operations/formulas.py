"""Infers the formula of an incorrect result from one case, and validates it on the other cases.

A term is a NumPy expression from `Operation.list_terms`, which is both displayed and evaluated.
"""

import re
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from types import CodeType
from typing import Any

import numpy as np

from neurosim.oracle.number_formats import get_format
from neurosim.oracle.operations.comparison import CaseResults
from neurosim.oracle.operations.definition import Array, Reference
from neurosim.oracle.operations.fitting import LinearFormula, RegressionData, find_formulas
from neurosim.oracle.operations.suite import ReferenceSettings

GENERAL_TERMS = {"expected": "", "expected.T": "missing-transpose"}
CONSTANT_DESCRIPTIONS = {
    "B": "the number of samples",
    "K": "the number of outputs",
    "D": "the number of inputs",
    "C": "the number of input channels",
    "T": "the number of steps",
    "expected": "the correct value",
    "t": "the number of the update, from 1",
}
TOLERANCE_ROUNDINGS = 16  # the radii exclude the rounding errors of a different formula
EVALUATION_ERRORS = (ValueError, NameError, LookupError, ArithmeticError)


@dataclass(frozen=True)
class ResultFormula:
    key: str
    subject: str  # the left side of the equation
    expected: str  # "" if the operation's terms cannot express the reference
    found: str
    legend: list[str]
    faults: list[str]


def _evaluate_terms(
    terms: Iterable[str],
    reply: CaseResults,
    key: str,
    settings: ReferenceSettings,
    is_expected: bool,
) -> RegressionData:
    """Evaluate `terms` on the case of `reply`. With `is_expected`, the targets are the reference.

    Terms that are undefined or have an incompatible shape are omitted.
    """
    operation, case, reference = reply.suite.operation, reply.case, reply.get_reference(settings)
    expected, radii = reference[key]
    result = expected if is_expected else reply.arrays[key]
    values, arrays = operation.compute_left_side(case, result), {}
    symbols = {operation.subject: values, "expected": operation.compute_left_side(case, expected)}
    symbols |= _group_layer_values(reference) | vars(case) | operation.get_symbols(case, key)
    namespace = ChainMap(symbols, vars(np))
    for name, expression in operation.definitions.items():
        with suppress(*EVALUATION_ERRORS):
            symbols[name] = eval(_compile_term(expression), {}, namespace)
    for term in terms:
        with suppress(*EVALUATION_ERRORS):
            array = _match_shape(np.asarray(eval(_compile_term(term), {}, namespace)), values)
            if np.isfinite(array).all():
                arrays[term] = array
    if values.size == 1:  # a fit needs more equations than terms
        values = np.stack([values, values])
    tolerance = _compute_tolerance(result, radii, settings.precision)
    return RegressionData(values, tolerance, arrays, operation.get_constants(case) | {"2": 2})


def _match_shape(array: Array, values: Array) -> Array:
    if array.squeeze().shape == values.squeeze().shape:
        return array.reshape(values.shape)
    return np.broadcast_to(array, values.shape)


def _compute_tolerance(values: Array, radii: Array, precision: str) -> Any:
    rounding = TOLERANCE_ROUNDINGS * get_format(precision).roundoff * abs(values).max(initial=0)
    tolerance = 2 * np.median(radii) + rounding
    return tolerance + 2 * radii if values.shape == radii.shape else tolerance


def _group_layer_values(reference: Reference) -> dict[str, Any]:
    """Return the values of `reference` by name, with `name[0]`, `name[1]`, … as one list."""
    symbols: dict[str, Any] = {}
    for key, bounds in reference.items():
        name, bracket, _ = key.partition("[")
        symbols[name] = [*symbols.get(name, []), bounds.values] if bracket else bounds.values
    return symbols


@cache
def _compile_term(expression: str) -> CodeType:
    return compile(expression, "<term>", "eval")


@np.errstate(all="ignore")
def infer_result_formula(
    replies: Sequence[CaseResults], key: str, settings: ReferenceSettings
) -> ResultFormula | None:
    """Return the formula that fits `key` in all `replies`; None if correct or not found."""
    suite, operation = replies[0].suite, replies[0].suite.operation
    replies = [x for x in replies if key in x.arrays and key in x.get_reference(settings)]
    if len(replies) < 2 or not all(np.isfinite(reply.arrays[key]).all() for reply in replies):
        return None
    max_reply, *other_replies = sorted(replies, key=lambda reply: reply.arrays[key].size)[::-1]

    def fit_terms(terms: Iterable[str], is_expected: bool = False) -> LinearFormula | None:
        """Return the simplest sum of `terms` that fits `max_reply` and `other_replies`."""
        try:
            formulas = find_formulas(_evaluate_terms(terms, max_reply, key, settings, is_expected))
            for reply in other_replies:
                if formulas:
                    used_terms = {term for formula in formulas for _, term in formula.summands}
                    data = _evaluate_terms(used_terms, reply, key, settings, is_expected)
                    formulas = [formula for formula in formulas if formula.fits_observations(data)]
        except ValueError:  # an optimizer's weights have an incorrect shape
            return None
        return formulas[0] if formulas else None

    specific_terms = operation.list_terms(key)
    if not (actual := fit_terms(specific_terms) or fit_terms(GENERAL_TERMS)):
        return None
    cache_key = key, settings, *(reply.case_index for reply in (max_reply, *other_replies))
    if cache_key not in suite.expected_formulas:
        plain_terms = [term for term, fault in specific_terms.items() if not fault]
        suite.expected_formulas[cache_key] = str(fit_terms(plain_terms, is_expected=True) or "")
    expected_text = suite.expected_formulas[cache_key]
    if str(actual) in (expected_text, "expected"):
        return None
    terms = specific_terms | GENERAL_TERMS
    faults = list(dict.fromkeys(filter(None, (terms[term] for _, term in actual.summands))))
    legend = _build_legend(f"{expected_text} {actual}", operation.definitions)
    return ResultFormula(key, operation.subject or key, expected_text, str(actual), legend, faults)


def _build_legend(text: str, definitions: Mapping[str, str]) -> list[str]:
    """Return a line for each symbol that `text` uses, directly or through a definition."""
    lines: list[str] = []
    for name, meaning in [*reversed([*definitions.items()]), *CONSTANT_DESCRIPTIONS.items()]:
        if re.search(rf"(?<![\w.]){name}(?![\w\"])", text):
            lines.append(f"{name} = {meaning}")
            text += f" {meaning}"
    return lines
