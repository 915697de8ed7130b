"""The cases of one operation under one set of options, with their cached references."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from neurosim.core.activations import ACTIVATIONS, LINEAR
from neurosim.core.activations.registry import BUILT_IN_ACTIVATIONS
from neurosim.errors import check_type
from neurosim.oracle.bounds import BoundedArithmetic
from neurosim.oracle.number_formats import get_format
from neurosim.oracle.operations.builder import ReferenceBuilder, Variants
from neurosim.oracle.operations.definition import ArrayBounds, Reference
from neurosim.oracle.operations.faults import INPUT_MUTATION
from neurosim.oracle.operations.references.optimizers import OptimizerOperation
from neurosim.oracle.operations.references.registry import get_operation_class
from neurosim.oracle.options import CheckOptions


class ReferenceSettings(NamedTuple):
    precision: str
    variants: Variants


class CaseSuite:
    def __init__(self, label: str, options: CheckOptions, allows_mutation: bool) -> None:
        self.options = options
        self.operation = operation = get_operation_class(label)(label, options)
        self.allows_mutation = allows_mutation or operation.allows_mutation
        self.cases = list(operation.generate_cases())
        self.variant_keys = operation.list_variant_keys()
        library_variants = operation.list_library_variants() if options.like else []
        self.required_keys = frozenset(self.variant_keys) & {*options.require, *library_variants}
        self.expected_formulas: dict[tuple[object, ...], str] = {}  # a cache for formulas.py
        self._references: dict[tuple[int, ReferenceSettings], Reference] = {}

    def list_accepted_variants(self) -> Iterator[Variants]:
        """Yield `required_keys` combined with each subset of the allowed ids, smallest first."""
        allowed_ids = [id for id in self.options.allow if id in self.variant_keys]
        return map(self.required_keys.union, list_subsets(allowed_ids))

    def get_reference(self, case_index: int, settings: ReferenceSettings) -> Reference:
        key = case_index, settings
        if key not in self._references:
            case, number_format = self.cases[case_index], get_format(settings.precision)
            error = max(self.options.activation_error, self.operation.activation_error)
            arithmetic = BoundedArithmetic(number_format, getattr(case, "rate", 1), error)
            builder = ReferenceBuilder(arithmetic, settings.variants)
            results = self.operation.compute_reference(case, builder)
            self._references[key] = {
                name: _convert_to_bounds(numbers, arithmetic) for name, numbers in results.items()
            }
        return self._references[key]


def list_subsets(items: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return (subset for size in range(len(items) + 1) for subset in combinations(items, size))


def _convert_to_bounds(numbers: Any, arithmetic: BoundedArithmetic) -> ArrayBounds:
    bounded_values = list(map(arithmetic.make_number, np.ravel(numbers)))
    values, radii = [x.value for x in bounded_values], [x.radius for x in bounded_values]
    shape = np.shape(numbers)
    return ArrayBounds(
        np.reshape(values, shape), np.nan_to_num(np.reshape(radii, shape), nan=np.inf)
    )


def to_id_list(value: Any) -> list[Any]:
    """Return the value of `allow`, `require` or `features` as a list, without validating it."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def get_suite(label: str, keywords: Mapping[str, Any]) -> CaseSuite:
    """Return the cached suite of the operation `label`. `keywords` are the options of `check`."""
    check_type("operation", label, str, "the name of an operation")
    keywords = dict(keywords)
    allowed_ids = keywords.get("allow")
    if allows_mutation := INPUT_MUTATION in str(allowed_ids):  # INPUT_MUTATION is not a variant
        keywords["allow"] = [str(id).replace(INPUT_MUTATION, "") for id in to_id_list(allowed_ids)]
    if get_operation_class(label) is OptimizerOperation:
        optimizer = keywords.get("optimizer")
        keywords["optimizer"] = optimizer if str(optimizer).startswith(f"{label}:") else label
    options = CheckOptions.from_keywords(**keywords)
    # Scenario files and user-registered activations can change, so their suites are not cached.
    is_cacheable = not options.scenario and ACTIVATIONS.get(label, LINEAR) in BUILT_IN_ACTIVATIONS
    return (_get_cached_suite if is_cacheable else CaseSuite)(label, options, allows_mutation)


_get_cached_suite = lru_cache(maxsize=128)(CaseSuite)
