"""Fits observed values as a sum of a few named terms, by least squares."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product

import numpy as np
from numpy.typing import ArrayLike

from neurosim.oracle.inference.coefficients import MAX_FACTORS, Coefficient, identify_coefficient
from neurosim.oracle.inference.notation import format_quotient, format_sum
from neurosim.oracle.inference.trees import Array

MAX_TERMS = 3
BEAM_WIDTH = 48  # partial sums that the search extends by one more term
MAX_RELATIVE_UNCERTAINTY = 0.05  # of a coefficient; a term above this limit is rejected
MIN_RELATIVE_TOLERANCE = 1e-12  # relative to the largest value; covers the fit's rounding


class RegressionData:
    """`values`, with `tolerances` and each of `terms` broadcast to their shape, all flattened.

    Among equal `terms` or `constants`, a formula uses the first. A term named "1" is formatted as
    its coefficient alone. A name that is a sum must include its parentheses.
    """

    def __init__(
        self,
        values: Array,
        tolerances: ArrayLike,
        terms: Mapping[str, ArrayLike],
        constants: Mapping[str, float],
    ) -> None:
        def flatten_array(array: ArrayLike) -> Array:
            return np.broadcast_to(np.asarray(array, float), values.shape).ravel()

        scale = np.abs(values).max(initial=0.0) or 1.0
        self.values, self.constants = values.ravel(), constants
        self.tolerances = flatten_array(tolerances) + MIN_RELATIVE_TOLERANCE * scale
        self.terms = {name: flatten_array(term) for name, term in terms.items()}


@dataclass(frozen=True)
class LinearFormula:
    """A sum of (coefficient, name of a term); the empty sum is 0."""

    summands: tuple[tuple[Coefficient, str], ...] = ()

    def fits_observations(self, data: RegressionData) -> bool:
        """Return whether the formula's terms are in `data` and predict `data.values`."""
        predicted_values, tolerances = np.zeros_like(data.values), data.tolerances.copy()
        for coefficient, name in self.summands:
            if name not in data.terms:
                return False
            predicted_values += coefficient.compute_value(data.constants) * data.terms[name]
            tolerances += coefficient.uncertainty * np.abs(data.terms[name])
        return bool(np.all(np.abs(predicted_values - data.values) <= tolerances))

    def __str__(self) -> str:
        return format_sum((c.number, _format_product(c, term)) for c, term in self.summands)


def find_formulas(data: RegressionData) -> list[LinearFormula]:
    """Return the formulas with the fewest terms that fit `data`, the simplest first."""
    target = data.values / data.tolerances
    if not np.isfinite(target).all():
        return []
    if LinearFormula().fits_observations(data):
        return [LinearFormula()]
    columns = {name: term / data.tolerances for name, term in data.terms.items()}
    names = [name for name, column in columns.items() if 0 < np.abs(column).max() < 1e150]
    matrix = np.array([columns[name] for name in names]).reshape(len(names), len(target))
    if not _is_in_span(matrix, target):  # no subset of the rows can fit
        return []
    for subsets in islice(_search_subsets(matrix, target), min(MAX_TERMS, len(target) - 1)):
        formulas = [
            formula
            for subset in subsets
            for formula in _fit_terms(data, [names[i] for i in subset], matrix[subset], target)
        ]
        if formulas:
            return sorted(formulas, key=_compute_complexity)
    return []


def _is_in_span(matrix: Array, target: Array) -> bool:
    basis = np.linalg.qr(matrix.T).Q
    return not np.mean(np.square(target - basis @ (target @ basis))) > 2  # 1, plus rounding


def _search_subsets(matrix: Array, target: Array) -> Iterator[list[list[int]]]:
    """Yield, for 1, 2, … rows of `matrix`, the subsets whose span is nearest to `target`.

    The beam search is exhaustive for subsets of one row. Subsets are sorted by their indices.
    """
    rows = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    beam: list[list[int]] = [[]]
    while beam:
        errors = np.empty((len(beam), len(rows)))
        for index, subset in enumerate(beam):
            basis = np.linalg.qr(rows[subset].T).Q
            residual = target - basis @ (target @ basis)
            norms = 1 - np.square(rows @ basis).sum(axis=1)
            gains = np.square(rows @ residual) / np.maximum(norms, 1e-12)
            errors[index] = np.where(norms > 1e-12, residual @ residual - gains, np.inf)
        best_indices = np.argsort(errors, axis=None, kind="stable")[: MAX_TERMS * BEAM_WIDTH]
        extended_subsets = dict.fromkeys(
            tuple(sorted([*beam[index], int(row)]))
            for index, row in zip(*np.unravel_index(best_indices, errors.shape), strict=True)
            if errors[index, row] < np.inf
        )
        beam = sorted(map(list, islice(extended_subsets, BEAM_WIDTH)))
        yield beam


def _fit_terms(
    data: RegressionData, names: list[str], rows: Array, target: Array
) -> Iterable[LinearFormula]:
    """Return the sums of `names` that fit. `rows` and `target` are in units of the tolerance."""
    norms = np.linalg.norm(rows, axis=1)
    inverse = np.linalg.pinv(rows.T / norms) / norms[:, None]
    values, uncertainties = inverse @ target, np.abs(inverse).sum(axis=1)
    if np.mean(np.square(target - values @ rows)) > 1:
        return []
    if np.any(uncertainties > MAX_RELATIVE_UNCERTAINTY * np.abs(values)):
        return []
    candidates = [
        identify_coefficient(value, uncertainty, data.constants)
        for value, uncertainty in zip(values.tolist(), uncertainties.tolist(), strict=True)
    ]
    formulas = (
        LinearFormula(tuple(zip(each, names, strict=True))) for each in product(*candidates)
    )
    return [formula for formula in formulas if formula.fits_observations(data)]


def _compute_complexity(formula: LinearFormula) -> int:
    """Return the factor count of the coefficients; a fitted value counts as MAX_FACTORS + 2."""
    return sum(
        MAX_FACTORS + 2 if coefficient.uncertainty else coefficient.degree
        for coefficient, _ in formula.summands
    )


def _format_product(coefficient: Coefficient, term: str) -> str:
    """Return the unsigned product, as in `2·σ·term/B²`."""
    powers = sorted(coefficient.powers, key=lambda factor: not factor[0].isdigit())
    numerators = [_format_power(name, power) for name, power in powers if power > 0]
    denominators = [_format_power(name, -power) for name, power in powers if power < 0]
    factors = [f"{abs(coefficient.number):.6g}", *numerators, term]
    return format_quotient([factor for factor in factors if factor != "1"], denominators)


def _format_power(name: str, power: int) -> str:
    if name.isdigit():
        return str(int(name) ** power)
    return (f"({name})" if " " in name else name) + "²" * (power == 2)
