"""Aggregations: how a neuron combines the terms o·W of its incoming edges into net."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from operator import mul

from neurosim.core.arithmetic import Arithmetic, Number
from neurosim.errors import InputError, check_choice

type Terms = Sequence[tuple[Number, Number]]  # o and W of each incoming edge

MAX_FACTORS = 256  # a traced product nests one expression for each factor


@dataclass(frozen=True)
class Aggregation:
    """The sum, and the base class of the other aggregations. Compared by value."""

    name: str
    description: str  # completes the sentence "The net input of u is …"

    def compute_net(self, terms: Terms, arithmetic: Arithmetic) -> Number:
        return arithmetic.dot(terms)

    def compute_partials(self, terms: Terms, arithmetic: Arithmetic) -> list[Number]:
        """Return ∂net/∂(o·W) for each term."""
        return [1] * len(terms)


class ProductAggregation(Aggregation):
    def compute_net(self, terms: Terms, arithmetic: Arithmetic) -> Number:
        if len(terms) > MAX_FACTORS:
            raise InputError(
                f"aggregation: a product neuron has {len(terms):,} incoming edges, above the limit"
                f" {MAX_FACTORS}; multiply the outputs of several product neurons"
            )
        return reduce(mul, _multiply_terms(terms, arithmetic))

    def compute_partials(self, terms: Terms, arithmetic: Arithmetic) -> list[Number]:
        """Return for each of `terms` the product of the other terms; net / term fails at 0."""
        factors = _multiply_terms(terms, arithmetic)
        prefixes = accumulate(factors[:-1], mul, initial=1)
        suffixes = list(accumulate(factors[:0:-1], lambda total, x: x * total, initial=1))
        return list(map(mul, prefixes, reversed(suffixes), strict=True))


class MaxAggregation(Aggregation):
    def compute_net(self, terms: Terms, arithmetic: Arithmetic) -> Number:
        return arithmetic.compute_maximum(_multiply_terms(terms, arithmetic))

    def compute_partials(self, terms: Terms, arithmetic: Arithmetic) -> list[Number]:
        """Return 1 for the first maximum of `terms`, and 0 for every other term."""
        max_index = arithmetic.find_maximum(_multiply_terms(terms, arithmetic))
        return [int(index == max_index) for index in range(len(terms))]


def _multiply_terms(terms: Terms, arithmetic: Arithmetic) -> list[Number]:
    return [arithmetic.dot([term]) for term in terms]


SUM = Aggregation("sum", "the sum of its weighted inputs")
PRODUCT = ProductAggregation("product", "the product of its weighted inputs")
MAX = MaxAggregation(
    "max", "the largest of its weighted inputs; δ goes back only to that one, the first in a tie"
)
AGGREGATIONS = {aggregation.name: aggregation for aggregation in (SUM, PRODUCT, MAX)}


def get_aggregation(name: str) -> Aggregation:
    check_choice("aggregation", name, AGGREGATIONS)
    return AGGREGATIONS[name]
