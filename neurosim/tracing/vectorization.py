"""Derives a matrix formula from the scalar formulas of an array's elements."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, Literal, NamedTuple

from neurosim.core.arithmetic import Number
from neurosim.core.matrix_form import LayerArray, MatrixForm
from neurosim.core.network import Network
from neurosim.core.quantities import Quantity
from neurosim.tracing.arrays import ArrayQuantity, ArrayValue
from neurosim.tracing.expressions import Expression

type Rank = Literal["scalar", "column", "row", "matrix"]


class ElementIndex(NamedTuple):
    """The neuron at `row` of `layer` and its bias or, with `column`, an edge into it."""

    layer: int
    row: int
    column: int | None = None


class MatrixNode(NamedTuple):
    """A matrix formula without the arrays' values, which is hashable and comparable."""

    operator: str  # as in `Expression`, or "array", "scalar", "@", "⊙" or "Σ"
    operands: tuple[Any, ...]  # nodes; (array, is transposed) or (name, value) in a leaf
    rank: Rank


class NotVectorizableError(Exception):
    """A scalar formula is not an element of a matrix formula."""


class FormulaVectorizer:
    """Vectorizes one equation. `network` has the edges that its scalar formulas sum over."""

    def __init__(self, form: MatrixForm, network: Network, is_full: bool) -> None:
        self.form, self.network, self.is_full = form, network, is_full
        self._values: dict[LayerArray, dict[tuple[int, int], Number]] = defaultdict(dict)

    def vectorize_formulas(
        self, formulas: Mapping[ElementIndex | None, Expression]
    ) -> Expression | None:
        """Return the matrix formula for the scalar `formulas`, or None. The key of E is None."""
        try:
            node, *conflicts = {
                self._convert_expression(each, element) for element, each in formulas.items()
            }
        except NotVectorizableError:
            return None
        element = next(iter(formulas))
        rank = "column" if element and element.column is None else "matrix"
        return (
            None if conflicts or node.rank not in (rank, "scalar") else self._build_expression(node)
        )

    def _build_expression(self, node: MatrixNode) -> Expression:
        if node.operator == "scalar":
            return Expression(node.operands[1], name=node.operands[0])
        if node.operator != "array":
            return Expression(None, node.operator, list(map(self._build_expression, node.operands)))
        array, is_transposed = node.operands
        values, shape = self._values[array], self.form.get_shape(array)
        value = ArrayValue.from_elements(shape, lambda i, j: values[i, j], self.is_full)
        name = ArrayQuantity.from_array(array, is_transposed)
        return Expression(value.transpose() if is_transposed else value, name=name)

    def _convert_expression(
        self, expression: Expression, element: ElementIndex | None
    ) -> MatrixNode:
        operator, operands = expression.operator, expression.operands
        if expression.name and expression.name.names:
            return self._convert_leaf(expression.name, expression.value, element)
        if expression.name or not operator:
            return _make_scalar(expression.value, expression.name)
        if operator == "sum":
            return self._convert_sum(operands, element)
        nodes = [self._convert_expression(operand, element) for operand in operands]
        if operator == "*" and operands[0] is operands[1]:
            return _combine_nodes("^", [nodes[0], _make_scalar(2)])
        return _multiply_nodes(*nodes) if operator == "*" else _combine_nodes(operator, nodes)

    def _convert_leaf(
        self, quantity: Quantity, value: Number, element: ElementIndex | None
    ) -> MatrixNode:
        if element is None:
            raise NotVectorizableError
        layer, row, column = element
        rank: Rank = "column"
        if quantity.is_per_parameter:
            array = LayerArray(quantity.kind, layer, is_bias=column is None)
            rank = "column" if column is None else "matrix"
        elif column is not None and self.form.positions[quantity.names[0]] == (layer - 1, column):
            array, row, rank = LayerArray(quantity.kind, layer - 1), column, "row"
        else:
            array = LayerArray(quantity.kind, layer)
        index = row, (column or 0) * array.is_matrix
        is_missing = array.is_bias and not self.form.has_biases(layer)
        if is_missing or self.form.get_quantity(array, *index) != quantity:
            raise NotVectorizableError
        recorded_value = self._values[array].setdefault(index, value)
        if recorded_value is not value and recorded_value != value:  # a variant changed the value
            raise NotVectorizableError
        return MatrixNode("array", (array, rank == "row"), rank)

    def _convert_sum(self, terms: Sequence[Expression], element: ElementIndex | None) -> MatrixNode:
        """Return the sum of `terms`, grouped into matrix products or sums over a layer."""
        groups: dict[MatrixNode, list[ElementIndex | None]] = defaultdict(list)
        for term in terms:
            neighbor = next((each for each in self._find_neurons(term) if each != element), None)
            if neighbor and element and element.column is None:
                groups[self._convert_product(term, element, neighbor)].append(neighbor)
            elif neighbor and not element:
                groups[
                    MatrixNode("Σ", (self._convert_expression(term, neighbor),), "scalar")
                ].append(neighbor)
            else:
                groups[self._convert_expression(term, element)].append(None)
        nodes = []
        for node, neighbors in groups.items():
            if neighbors[0] and len(set(neighbors)) != self._count_neighbors(
                element, neighbors[0].layer
            ):
                raise NotVectorizableError
            nodes += [node] * (1 if neighbors[0] else len(neighbors))
        return _combine_nodes("sum", nodes) if len(nodes) != 1 else nodes[0]

    def _convert_product(
        self, term: Expression, element: ElementIndex, neighbor: ElementIndex
    ) -> MatrixNode:
        """Return W·a if `term` is o·W, or Wᵀ·δ if it is δ·W, with o or δ of `neighbor`."""
        if term.name or term.operator != "*" or abs(neighbor.layer - element.layer) != 1:
            raise NotVectorizableError
        source, target = sorted([element, neighbor])
        factor, weight = term.operands
        matrix = self._convert_expression(weight, target._replace(column=source.row))
        if matrix.operator != "array" or matrix.rank != "matrix":
            raise NotVectorizableError
        matrix = matrix._replace(operands=(matrix.operands[0], source is element))
        return MatrixNode("@", (matrix, self._convert_expression(factor, neighbor)), "column")

    def _find_neurons(self, term: Expression) -> Iterator[ElementIndex]:
        for leaf in [term] if term.name else term.find_named_operands():
            if leaf.name and leaf.name.names and not leaf.name.is_per_parameter:
                yield ElementIndex(*self.form.positions[leaf.name.names[0]])

    def _count_neighbors(self, element: ElementIndex | None, layer: int) -> int:
        network = self.network
        if element is None:
            return len(network.layers[layer])
        edges = network.graph.pred if layer < element.layer else network.graph.succ
        return len(edges[network.layers[element.layer][element.row]].keys() - {network.bias})


def _make_scalar(value: Number, name: Quantity | None = None) -> MatrixNode:
    return MatrixNode("scalar", (name, value), "scalar")


def _combine_nodes(operator: str, nodes: Sequence[MatrixNode]) -> MatrixNode:
    """Return the elementwise `operator` applied to `nodes`. Only scalars are broadcast."""
    ranks: set[Rank] = {node.rank for node in nodes if node.rank != "scalar"}
    if len(ranks) > 1:
        raise NotVectorizableError
    return MatrixNode(operator, tuple(nodes), ranks.pop() if ranks else "scalar")


def _multiply_nodes(left: MatrixNode, right: MatrixNode) -> MatrixNode:
    if (scalar_one := _make_scalar(1)) in (left, right):
        return right if left == scalar_one else left
    if {left.rank, right.rank} == {"column", "row"}:  # outer product; scalar factors come first
        column, row = (left, right) if left.rank == "column" else (right, left)
        *scalars, row = row.operands if _has_scalar_factor(row) else [row]
        return reduce(_multiply_nodes, [*scalars, MatrixNode("@", (column, row), "matrix")])
    return _combine_nodes("*" if "scalar" in (left.rank, right.rank) else "⊙", [left, right])


def _has_scalar_factor(node: MatrixNode) -> bool:
    return node.operator == "*" and node.operands[0].rank == "scalar"
