"""Notational conventions that vary between textbooks. Each is constant within a sheet."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from neurosim.core.matrix_form import LayerArray, MatrixForm
from neurosim.core.quantities import KINDS, Quantity
from neurosim.errors import InputError
from neurosim.teaching.marking.parsing.array_symbols import ArraySymbol
from neurosim.teaching.marking.parsing.result_literal import ResultLiteral

# The numbers of the first computing layer, and of the weights into it.
LAYER_NUMBERINGS = ((1, 1), (2, 2), (2, 1), (1, 0), (0, 0))
INPUT_LAYER_KINDS = ("o", "grad_o")  # the only kinds with an array in layer 0


class SheetConventions(NamedTuple):
    """A sheet's conventions. A field is None if no line depends on that convention."""

    first_numbers: tuple[int, int] | None = None
    is_source_first: bool | None = None  # a square matrix, or an element, is indexed [from][to]
    is_dw_gradient: bool | None = None
    first_index: int | None = None  # of an element in square brackets

    def describe_choices(self) -> dict[str, str]:
        """Return a description of each convention that is not None, by name."""
        choices = {}
        if self.first_numbers:
            neurons, weights = self.first_numbers
            choices["layers"] = f"The first layer after the inputs has z{neurons} and W{weights}."
        if self.is_source_first is not None:
            row = "leave one neuron" if self.is_source_first else "enter one neuron"
            choices["matrices"] = f"A row of a matrix holds the weights that {row}."
        if self.first_index is not None:
            choices["indices"] = f"Indices in square brackets count from {self.first_index}."
        if self.is_dw_gradient is not None:
            meaning = "gradient ∂E/∂W" if self.is_dw_gradient else "step ΔW"
            choices["dW"] = f"dW is the {meaning}."
        return choices


class ArrayElement(NamedTuple):
    quantity: Quantity
    text: str
    indices: tuple[int, ...] = ()  # in the sheet's orientation of the array, from 1


def list_conventions(
    arrays: list[tuple[ArraySymbol, ResultLiteral]], has_differential: bool
) -> Iterator[SheetConventions]:
    """Return the distinct candidate conventions for `arrays`, the most common first."""
    is_numbered = any(symbol.is_numbered for symbol, _ in arrays)
    has_orientation = any(
        len(symbol.indices) == 2 or (_is_matrix(symbol) and 1 < len(rows) == len(rows[0]))
        for symbol, (_, rows) in arrays
    )
    indices = [k for symbol, _ in arrays if not symbol.is_subscripted for k in symbol.indices]
    choices = product(
        LAYER_NUMBERINGS if is_numbered else [None],
        (False, True) if has_orientation else [None],
        (False, True) if has_differential else [None],
        [min(1, *indices) if indices else None],
    )
    return map(SheetConventions._make, choices)


def list_elements(
    form: MatrixForm, symbol: ArraySymbol, result: ResultLiteral, conventions: SheetConventions
) -> list[ArrayElement]:
    """Return the quantity of each element of `result`, or raise InputError on a shape mismatch."""
    array = LayerArray(symbol.kind, _resolve_layer(form, symbol, conventions), symbol.is_bias)
    grid = form.list_quantities(array)
    columns = [list(column) for column in zip(*grid, strict=True)]
    grids = [grid, columns]
    if array.is_matrix and bool(conventions.is_source_first) != symbol.is_transposed:
        grids.reverse()
    if symbol.indices:
        first_index = 1 if symbol.is_subscripted else conventions.first_index or 0
        return [ArrayElement(_select_element(grids[0], symbol.indices, first_index), result.text)]
    quantities = [quantity for row in grid for quantity in row]
    is_common_bias = symbol.is_bias and symbol.kind == "W" and not result.is_array
    if result.is_blank or is_common_bias:
        return [ArrayElement(quantity, result.text) for quantity in quantities]
    if min(len(grid), len(columns)) == 1 and len(result.elements) == len(quantities):
        pairs = enumerate(zip(quantities, result.elements, strict=True), 1)
        return [ArrayElement(*pair, (k,) if result.is_array else ()) for k, pair in pairs]
    for candidate in grids:
        if list(map(len, candidate)) == list(map(len, result.rows)):
            return [
                ArrayElement(candidate[i][j], text, (i + 1, j + 1))
                for i, row in enumerate(result.rows)
                for j, text in enumerate(row)
            ]
    expected = (
        f"a {len(grid)}×{len(columns)} matrix" if array.is_matrix else f"{len(grid)} elements"
    )
    lengths = ", ".join(str(len(row)) for row in result.rows[:10])
    actual = f"rows of {lengths}" if result.rows[1:] else lengths
    raise InputError(f"expected {expected}, got {actual if result.is_array else repr(result.text)}")


def _resolve_layer(form: MatrixForm, symbol: ArraySymbol, conventions: SheetConventions) -> int:
    """Return the index in `network.layers` of the layer that `symbol` denotes in `conventions`."""
    if not (symbol.is_numbered and conventions.first_numbers):
        return symbol.layer
    neuron_number, weight_number = conventions.first_numbers
    first_number = weight_number if KINDS[symbol.kind].subject == "parameter" else neuron_number
    layer, layer_count = symbol.layer - first_number + 1, len(form.network.layers)
    if layer not in range(0 if symbol.kind in INPUT_LAYER_KINDS else 1, layer_count):
        last_number = first_number + layer_count - 2
        raise InputError(
            f"expected a layer from {first_number} to {last_number}, got {symbol.layer}"
        )
    return layer


def _is_matrix(symbol: ArraySymbol) -> bool:
    return LayerArray(symbol.kind, symbol.layer, symbol.is_bias).is_matrix


def _select_element(
    grid: list[list[Quantity]], index: tuple[int, ...], first_index: int
) -> Quantity:
    if len(index) == 1 and len(grid) == 1:
        index = (first_index, *index)
    elif len(index) == 1 and len(grid[0]) == 1:
        index = (*index, first_index)
    shape = len(grid), len(grid[0])
    if len(index) != 2 or not all(
        0 <= k - first_index < n for k, n in zip(index, shape, strict=True)
    ):
        raise InputError(
            f"expected an index from {first_index} into {shape[0]}×{shape[1]} values, got {index}"
        )
    return grid[index[0] - first_index][index[1] - first_index]
