"""Compares the results in a reply with the bounds of a reference."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from neurosim.errors import suggest_alternative
from neurosim.formatting import format_count
from neurosim.oracle.operations.binding import BindingReply
from neurosim.oracle.operations.definition import Array, ArrayBounds, Reference
from neurosim.oracle.operations.faults import WRONG_SHAPE
from neurosim.oracle.operations.suite import CaseSuite, ReferenceSettings


@dataclass(frozen=True)
class ResultMismatch:
    """The first discrepancy in one result on one case."""

    case_index: int
    key: str  # the result's name, with the index of an item of a list
    predicate: str  # completes a sentence that starts with `quantity`
    fault: str = ""
    element: str = ""  # the incorrect element, as in bias_gradient[2]
    details: dict[str, float] = field(default_factory=dict)  # expected, found and bound

    @property
    def result(self) -> str:
        return self.key.partition("[")[0]

    @property
    def quantity(self) -> str:
        return self.element or self.key


class CaseResults:
    """The untrusted reply to one case, with its results converted to arrays.

    Attributes:
        keys: The keys of each yielded result; a list result has one key for each item.
        arrays: The numeric array of each valid key.
    """

    def __init__(self, suite: CaseSuite, case_index: int, reply: BindingReply) -> None:
        self.suite, self.case_index, self.case = suite, case_index, suite.cases[case_index]
        self.reply, self.error = reply, reply.error
        self.keys: dict[str, list[str]] = {}
        self.arrays: dict[str, Array] = {}
        for name, value in self._collect_values().items():
            items = {name: value}
            if name in suite.operation.layer_results and isinstance(value, list) and value:
                items = {f"{name}[{index}]": item for index, item in enumerate(value)}
            self.keys[name] = list(items)
            for key, item in items.items():
                if (array := _convert_to_array(item)) is not None:
                    self.arrays[key] = array

    def _collect_values(self) -> dict[str, Any]:
        """Return the yielded values by name. Set `error` if a name is unknown or duplicated."""
        operation = self.suite.operation
        values: dict[str, Any] = {}
        for name, value in self.reply.results:
            if name not in operation.results:
                hint = suggest_alternative(name, operation.results)
                self.error = f"the binding yielded {name!r:.40}, which is not a result; {hint}"
            elif operation.is_repeated:
                values.setdefault(name, []).append(value)
            elif name in values:
                self.error = f"the binding yielded {name} twice"
            else:
                values[name] = value
        if operation.is_repeated and self.error:  # omit an incomplete sequence of updates
            return {name: x for name, x in values.items() if len(x) >= len(self.case.gradients)}
        return values

    def get_reference(self, settings: ReferenceSettings) -> Reference:
        reference = self.suite.get_reference(self.case_index, settings)
        return self.suite.operation.adapt_reference(reference, self.arrays)

    def list_mismatches(self, name: str, settings: ReferenceSettings) -> Iterator[ResultMismatch]:
        """Yield a mismatch for each incorrect array of the result `name`, if it was yielded."""
        if name not in self.keys:
            return
        reference = self.get_reference(settings)
        keys = [key for key in reference if key.partition("[")[0] == name]
        if keys and keys != self.keys[name]:
            predicate = f"is not a list of {format_count(len(keys), 'array')}, one for each layer"
            yield ResultMismatch(self.case_index, name, predicate, WRONG_SHAPE)
        else:
            yield from filter(None, (self._compare_array(key, reference[key]) for key in keys))

    def _compare_array(self, key: str, bounds: ArrayBounds) -> ResultMismatch | None:
        operation, shape = self.suite.operation, bounds.values.shape
        if (actual := self.arrays.get(key)) is None:
            return ResultMismatch(self.case_index, key, "is not a number or an array of numbers")
        if _strip_leading_ones(actual.shape) != _strip_leading_ones(shape):
            subject = ", with an axis for the updates," if operation.is_repeated else ""
            predicate = f"has{subject} the shape {actual.shape}; expected {shape}"
            return ResultMismatch(self.case_index, key, predicate, WRONG_SHAPE)
        actual = actual.reshape(shape)
        if random_fault := operation.find_random_fault(self.case, key, actual, bounds.values):
            fault, predicate = random_fault
            return ResultMismatch(self.case_index, key, predicate, fault)
        with np.errstate(all="ignore"):
            is_correct = (abs(actual - bounds.values) <= bounds.radii) | (bounds.radii > 1e300)
        if is_correct.all():
            return None
        index = tuple(map(int, np.argwhere(~is_correct)[0]))
        found, expected, bound = (float(array[index]) for array in (actual, *bounds))
        digits = next((n for n in range(6, 17) if f"{found:.{n}g}" != f"{expected:.{n}g}"), 17)
        predicate = f"is {found:.{digits}g}; expected {expected:.{digits}g} ± {bound:.1g}"
        details = {"expected": expected, "found": found, "bound": bound}
        element = operation.format_element(key, index)
        return ResultMismatch(self.case_index, key, predicate, element=element, details=details)


def _strip_leading_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return `shape` without leading axes of length 1, which do not affect broadcasting."""
    return _strip_leading_ones(shape[1:]) if shape[:1] == (1,) else shape


def _convert_to_array(value: Any) -> Array | None:
    try:
        array = np.array(value)
    except ValueError:  # ragged
        return None
    return array.astype(float) if array.dtype.kind in "if" else None
