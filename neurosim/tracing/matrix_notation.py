"""Groups scalar derivations into one derivation for each vector or matrix of a layer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, product

from neurosim.core.arithmetic import Number
from neurosim.core.matrix_form import LayerArray, MatrixForm
from neurosim.core.parameters import Parameter
from neurosim.core.quantities import Quantity
from neurosim.core.scheduler import Scheduler
from neurosim.tracing.arrays import ArrayQuantity, ArrayValue, list_shown_indices
from neurosim.tracing.chain_rule import GradientRewriter
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.expressions import Expression, get_value
from neurosim.tracing.notation import MATRIX
from neurosim.tracing.signs import negate_deltas
from neurosim.tracing.vectorization import ElementIndex, FormulaVectorizer


def list_shown_quantities(form: MatrixForm) -> list[Quantity]:
    """Return the displayed elements of the arrays of `form` whose formulas depend on edges."""
    arrays = [LayerArray("grad_o", 0)]
    for layer in range(1, len(form.network.layers)):
        arrays += [LayerArray("net", layer), LayerArray("grad_o", layer)]
        arrays += form.list_weight_arrays(layer)
    return [quantity for array in arrays for quantity in list_shown_elements(form, array)]


def list_shown_elements(
    form: MatrixForm, array: LayerArray, is_full: bool = False
) -> list[Quantity]:
    """Return the elements of `array` that are not elided, row by row."""
    indices = _list_element_indices(form.get_shape(array), is_full)
    return [form.get_quantity(array, *index) for index in indices]


def _list_element_indices(shape: Sequence[int], is_full: bool) -> Iterator[tuple[int, ...]]:
    shown_indices = (list_shown_indices(size, is_full) for size in shape)
    return product(*([index for index in each if index is not None] for each in shown_indices))


class LayerGrouper:
    """Groups derivations by layer. Without `is_full`, `scheduler` needs only the shown edges."""

    def __init__(self, form: MatrixForm, scheduler: Scheduler, is_full: bool = False) -> None:
        self.form, self.scheduler, self.is_full = form, scheduler, is_full
        # The shown elements, keyed by their quantity's (`is_per_parameter`, `names`).
        self._elements: dict[tuple[bool, tuple[str, ...]], list[ElementIndex]] = defaultdict(list)
        self._frozen_siblings: dict[Parameter, list[Parameter]] = defaultdict(list)
        for layer, neurons in enumerate(form.network.layers):
            for element in self._list_elements(LayerArray("o", layer)):
                self._elements[False, neurons[element.row].names] = [element]
            for array in form.list_weight_arrays(layer):
                self._index_parameters(array)

    def group_derivations(
        self, derivations: Iterable[Derivation], has_factors: bool = False
    ) -> Iterator[Derivation]:
        """Yield a derivation for each array. `has_factors` is passed to `GradientRewriter`.

        An array without a matrix formula is preceded by the scalar derivations of its elements.
        """
        derivations = filter(self._is_shown, derivations)
        if not self.scheduler.rule.is_perceptron:
            rewriter = GradientRewriter(self.scheduler, has_factors, self._frozen_siblings)
            derivations = rewriter.rewrite_derivations(derivations)
        for _, step in groupby(derivations, lambda each: (each.event.sample, each.event.step)):
            yield from self._group_step(step)

    def _list_elements(self, array: LayerArray) -> list[ElementIndex]:
        indices = _list_element_indices(self.form.get_shape(array), self.is_full)
        return [ElementIndex(array.layer, *index) for index in indices]

    def _get_quantity(self, array: LayerArray, element: ElementIndex) -> Quantity:
        return self.form.get_quantity(array, element.row, element.column or 0)

    def _index_parameters(self, array: LayerArray) -> None:
        parameters = []
        for element in self._list_elements(array):
            quantity = self._get_quantity(array, element)
            self._elements[True, quantity.names].append(element)
            parameters.append(quantity.get_subject(self.scheduler))
        if key_parameter := next((each for each in parameters if not each.frozen), None):
            self._frozen_siblings[key_parameter] += [each for each in parameters if each.frozen]

    def _is_shown(self, derivation: Derivation) -> bool:
        quantity = derivation.event.assigned
        return not quantity.names or (quantity.is_per_parameter, quantity.names) in self._elements

    def _group_step(self, derivations: Iterable[Derivation]) -> Iterator[Derivation]:
        groups: dict[LayerArray | None, dict[ElementIndex | None, Derivation]] = defaultdict(dict)
        for derivation in derivations:
            quantity = derivation.event.assigned
            if not quantity.names:
                groups[None][None] = derivation
            for element in self._elements.get((quantity.is_per_parameter, quantity.names), ()):
                is_bias = quantity.is_per_parameter and element.column is None
                groups[LayerArray(quantity.kind, element.layer, is_bias)][element] = derivation
        for array, members in groups.items():
            if array:
                yield from self._derive_array(array, members)
                continue
            loss = members[None]
            if (formula := self._vectorize_members({None: loss})) is not None:
                formula.value = loss.event.value
            yield loss if formula is None else replace(loss, formula=formula)

    def _derive_array(
        self, array: LayerArray, members: dict[ElementIndex | None, Derivation]
    ) -> Iterator[Derivation]:
        elements, first_derivation = self._list_elements(array), next(iter(members.values()))
        is_complete = len(members) == len(elements)
        formula = self._vectorize_members(members) if is_complete else None
        if formula is None and array.kind != "mask":
            yield from {id(each): each for each in members.values()}.values()
        values = {}
        for element in elements:
            quantity = self._get_quantity(array, element)
            if element in members:
                value = MATRIX.convert_value(quantity, members[element].event.value)
            elif (value := self._read_frozen_value(quantity)) is None:
                return  # only the context units of layer 0 are assigned, or the run has diverged
            values[element.row, element.column or 0] = value
        shape = self.form.get_shape(array)
        result = ArrayValue.from_elements(shape, lambda i, j: values[i, j], self.is_full)
        operands = [] if formula is None or not _has_array(formula) else [formula]
        yield Derivation(
            replace(first_derivation.event, assigned=ArrayQuantity.from_array(array), value=result),
            Expression(result, "sum" if operands else "", operands),
            first_derivation.sample,
            all(each.is_optional for each in members.values()),
        )

    def _read_frozen_value(self, quantity: Quantity) -> Number | None:
        if not (quantity.is_per_parameter and quantity.get_subject(self.scheduler).frozen):
            return None
        if quantity.stage == "backward":
            return None
        return get_value(quantity.read_from(self.scheduler)) if quantity.stage == "stored" else 0

    def _vectorize_members(
        self, members: dict[ElementIndex | None, Derivation]
    ) -> Expression | None:
        formulas = {element: self._get_formula(each) for element, each in members.items()}
        vectorizer = FormulaVectorizer(self.form, self.scheduler.network, self.is_full)
        return vectorizer.vectorize_formulas(formulas)

    def _get_formula(self, derivation: Derivation) -> Expression:
        """Return the scalar formula of `derivation` with δ = +∂E/∂net and φ as a function call."""
        quantity, formula = derivation.event.assigned, derivation.formula
        equations = self.scheduler.equations
        if quantity.kind == "o" and not equations.is_overridden("compute_output"):
            u, operands = quantity.get_subject(self.scheduler), [*formula.find_named_operands()]
            if nets := [x for x in operands if x.name == Quantity("net", u.names)]:
                argument = equations.multiply_by_beta(u, nets[0])
                is_linear = u.activation.name == "linear"
                return argument if is_linear else Expression(None, u.activation.label, [argument])
        return negate_deltas(formula, quantity.kind == "delta")


def _has_array(formula: Expression) -> bool:
    leaves: Sequence[Expression] = [formula, *formula.find_named_operands()]
    return any(isinstance(leaf.name, ArrayQuantity) for leaf in leaves)
