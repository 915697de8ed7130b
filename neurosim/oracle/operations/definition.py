"""The base class of operations: their cases, references and formula terms."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from neurosim.oracle.inference.trees import Array as Array
from neurosim.oracle.operations.binding import Case
from neurosim.oracle.operations.builder import ReferenceBuilder
from neurosim.oracle.options import CheckOptions
from neurosim.variants import FORMS

type Terms = dict[str, str]  # maps a NumPy expression to its fault id, or to ""


class ArrayBounds(NamedTuple):
    values: Array
    radii: Array


# By key: a result's name, `name[index]` for an item of a list, or a symbol for formulas.
type Reference = dict[str, ArrayBounds]


class Operation:
    """An operation that can be checked. A subclass implements its cases, reference and terms.

    Attributes:
        results: The names that a binding may yield.
        layer_results: The results that are lists, with an array for each layer.
        is_repeated: Whether the result is yielded once for each update.
        allows_mutation: Whether the function may change the arrays of a case.
        conventions: The ids of the applicable variants, which may be combined.
        variant_methods: A variant that overrides one of these methods is also applicable.
        activation_error: The minimum activation error that the bounds include.
        subject: The left side of the formulas, or "" for the result's name.
        definitions: The symbols that terms use; each may refer to the preceding symbols.
    """

    results: tuple[str, ...] = ("output", "input_gradient")
    layer_results: ClassVar[tuple[str, ...]] = ()
    is_repeated: ClassVar[bool] = False
    allows_mutation: ClassVar[bool] = False
    conventions: ClassVar[tuple[str, ...]] = ()
    variant_methods: ClassVar[tuple[str, ...]] = ()
    subject: ClassVar[str] = ""
    activation_error = 0.0
    definitions: Mapping[str, str] = {}

    def __init__(self, label: str, options: CheckOptions) -> None:
        self.label, self.options = label, options
        self.random = np.random.RandomState(options.seed)
        self.apply_options()

    def apply_options(self) -> None:
        """Set the attributes that depend on `label` and `options`."""

    def generate_cases(self) -> Iterator[Case]:
        """Yield the cases, the smallest first."""
        raise NotImplementedError

    def compute_reference(self, case: Case, builder: ReferenceBuilder) -> dict[str, Any]:
        """Return an array of bounded values for each key of a `Reference`."""
        raise NotImplementedError

    def list_terms(self, key: str) -> Terms:
        """Return the candidate terms of a formula for `key`, the most plausible first."""
        raise NotImplementedError

    def get_symbols(self, case: Case, key: str) -> dict[str, Any]:
        """Return symbols for the terms of `key`, in addition to NumPy, `case` and references."""
        return {}

    def get_constants(self, case: Case) -> dict[str, float]:
        """Return the named constants of `case` that may be factors of a coefficient."""
        return {"B": len(case.inputs), "K": case.inputs.shape[1]}

    def compute_left_side(self, case: Case, values: Array) -> Array:
        """Return the values of `subject`, given the `values` of a result."""
        return values

    def list_library_variants(self) -> list[str]:
        """Return the conventions that `options.like` requires."""
        return []

    def adapt_reference(self, reference: Reference, arrays: Mapping[str, Array]) -> Reference:
        """Return `reference` conditioned on the random mask that is inferred from `arrays`."""
        return reference

    def find_random_fault(
        self, case: Case, key: str, actual: Array, expected: Array
    ) -> tuple[str, str] | None:
        """Return a fault id and a predicate if the random mask in `actual` is incorrect."""
        return None

    def format_element(self, key: str, index: tuple[int, ...]) -> str:
        return f"{key}[{', '.join(map(str, index))}]" if index else key

    def list_variant_keys(self) -> list[str]:
        """Return the key of each form of the variants that apply."""
        return [
            key
            for key, form in FORMS.items()
            if key in self.conventions or any(name in vars(form) for name in self.variant_methods)
        ]

    def sample_array(self, *shape: int, scale: float = 1.0) -> Array:
        """Return a random array of `shape`, with elements in ±[0.25, 1)·`scale`, rounded."""
        hundredths = self.random.choice([-1, 1], shape) * self.random.randint(25, 100, shape)
        return np.asarray(np.round(hundredths * scale / 100, 6), float)


def list_plain_terms(*expressions: str) -> Terms:
    """Return `expressions` as terms that indicate no named fault."""
    return dict.fromkeys(expressions, "")


def list_sum_terms(
    operand: str, axis: object = 0, incorrect_axes: tuple[object, ...] = (1,)
) -> Terms:
    """Return the sum of `operand` over `axis`, and the faulty sums over `incorrect_axes`."""
    return {
        f"{operand}.sum(axis={axis})": "",
        **{f"{operand}.sum(axis={other})": "wrong-axis" for other in incorrect_axes},
        f"{operand}.sum()": "all-axes",
    }
