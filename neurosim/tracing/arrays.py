"""A layer's vector or matrix as the name and the value of an expression."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from neurosim.core.arithmetic import Number
from neurosim.core.quantities import Quantity
lazy from neurosim.core.matrix_form import LayerArray

MAX_SHOWN_SIZE = 6  # rows or columns

type Indices = Sequence[int | None]  # None represents the elided indices


class ArrayQuantity(Quantity):
    """A quantity of a whole layer. A δ array is already in the notation's sign convention."""

    array: LayerArray
    is_transposed: bool

    @classmethod
    def from_array(cls, array: LayerArray, is_transposed: bool = False) -> ArrayQuantity:
        quantity = cls(array.kind, (str(array),))
        quantity.array, quantity.is_transposed = array, is_transposed
        return quantity

    def __str__(self) -> str:
        return self.names[0]


class ArrayValue(NamedTuple):
    """The shown elements of an array. An element of an elided row or column is None."""

    rows: list[list[Number | None]]
    shape: tuple[int, ...]  # of the whole array; a vector (n,) is a column

    @classmethod
    def from_elements(
        cls, shape: tuple[int, ...], get_element: Callable[[int, int], Number], is_full: bool
    ) -> ArrayValue:
        rows, columns = (list_shown_indices(size, is_full) for size in (*shape, 1)[:2])
        return cls(
            [
                [None if i is None or j is None else get_element(i, j) for j in columns]
                for i in rows
            ],
            shape,
        )

    def transpose(self) -> ArrayValue:
        rows = [list(column) for column in zip(*self.rows, strict=True)]
        return ArrayValue(rows, (*self.shape, 1)[1::-1])

    def to_list(self) -> list[Number]:
        """Return a vector as a flat list, and a matrix as a list of rows."""
        return self.rows if self.shape[1:] else [element for (element,) in self.rows]


def elide_items[T](items: Sequence[T], max_count: int = MAX_SHOWN_SIZE) -> list[T | None]:
    """Return `items` or, if longer than `max_count`, the first three, None and the last two."""
    return [*items] if len(items) <= max_count else [*items[:3], None, *items[-2:]]


def list_shown_indices(size: int, is_full: bool) -> Indices:
    return range(size) if is_full else elide_items(range(size))
