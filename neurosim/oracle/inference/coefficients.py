"""Identifies a fitted coefficient as a product of named constants."""

import math
from collections.abc import Mapping
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_FACTORS = 4  # named constants in one coefficient
MAX_MATCHES = 6  # alternative products kept for one coefficient


class Coefficient(NamedTuple):
    """The coefficient (`number` ± `uncertainty`)·Π constant^power, over `powers`."""

    number: float = 1.0
    powers: tuple[tuple[str, int], ...] = ()
    uncertainty: float = 0.0

    @property
    def degree(self) -> int:
        return sum(abs(power) for _, power in self.powers)

    def compute_value(self, constants: Mapping[str, float]) -> float:
        return self.number * math.prod(constants[name] ** power for name, power in self.powers)


def identify_coefficient(
    value: float, uncertainty: float, constants: Mapping[str, float]
) -> list[Coefficient]:
    """Return the products of `constants` in `value` ± `uncertainty`, then `value` rounded."""
    bases = {name: x for name, x in constants.items() if x > 0 and x != 1}
    exponents = _list_exponents(len(bases))
    products = np.exp(exponents @ np.log(list(bases.values())))
    is_match = np.abs(products - abs(value)) <= uncertainty
    matches = [
        Coefficient(
            math.copysign(1, value),
            tuple((name, int(power)) for name, power in zip(bases, row, strict=True) if power),
        )
        for row in exponents[is_match][:MAX_MATCHES]
    ]
    roundings = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    rounded_value = next(x for x in roundings if abs(x - value) <= uncertainty)
    return [*matches, Coefficient(rounded_value, (), 2 * uncertainty)]


@cache
def _list_exponents(constant_count: int) -> NDArray[np.int64]:
    """Return a row of exponents for each product of constants, the lowest degree first."""
    blocks, identity = [], np.eye(constant_count, dtype=int)
    for count in range(MAX_FACTORS + 1):
        powers = np.array(list(product((1, -1, 2, -2), repeat=count)), int)
        powers = powers[np.abs(powers).sum(axis=1) <= MAX_FACTORS + 1]
        subsets = combinations(range(constant_count), count)
        blocks += [powers @ identity[list(indices)] for indices in subsets]
    rows = np.vstack(blocks)
    degrees = np.abs(rows).sum(axis=1)
    return np.asarray(rows[np.argsort(degrees, kind="stable")], np.int64)
