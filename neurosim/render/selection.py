"""The view of a trace: the notation, the update count, and the quantities that `only` selects."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from neurosim.core.matrix_form import LayerArray
from neurosim.core.network import Network
from neurosim.core.quantities import KINDS, Quantity, QuantityKind
from neurosim.core.rule import Rule
from neurosim.errors import InputError, format_key, locate_errors, suggest_alternative
from neurosim.scenario.scenario import Scenario
from neurosim.tracing.arrays import ArrayQuantity
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.tracing.notation import GRAPH, NOTATIONS, Notation
from neurosim.tracing.parser import QuantityParser
from neurosim.tracing.views import derive_view
from neurosim.training.run import Run

CHAIN_RULE_KINDS = ("E_share", "grad_o", "do/dnet", "dE/dnet", "dnet/dW", "grad")
# The formulas of these kinds cover every edge that the formulas of the other kinds require.
KINDS_WITH_EDGES = ("net", "grad_o", "W")
SELECTOR = re.compile(r"(?:\[[\d, ]*\]|[^,])+")  # matches commas only inside an index list

type Subjects = set[tuple[str, ...]]  # the `names` of quantities


class QuantityFilter:
    """A predicate for selectors of names (h1, w), kinds (delta), quantities and arrays (W2).

    Names and kinds intersect: `h1,delta` selects δ(h1). An empty `only` selects everything. An
    array is selected if any of its elements is.
    """

    def __init__(self, only: Iterable[str], scenario: Scenario, notation: Notation = GRAPH) -> None:
        self.network = scenario.scheduled_network
        self.rule = scenario.settings.build_rule(self.network)
        self.is_by_layer = notation.is_by_layer
        parser_notation = notation if notation.is_by_layer else GRAPH
        self.parser = QuantityParser(self.network, self.rule.optimizer, parser_notation)
        self.subjects: Subjects = set()
        self.kinds: set[str] = set()
        self.quantities: set[Quantity] = set()
        self.needs_gradients = False  # whether a selected kind requires the chain rule
        self._selected_arrays: dict[LayerArray, bool] = {}  # caches `_is_array_selected`
        with locate_errors(format_key("only")):
            for selector in _split_selectors(only, self.network):
                self._add_selector(selector)
        self.requested_kinds = self.kinds | {quantity.kind for quantity in self.quantities}

    def __call__(self, quantity: Quantity) -> bool:
        if not (self.subjects or self.requested_kinds):
            return True
        if isinstance(quantity, ArrayQuantity):
            return self._is_array_selected(quantity.array)
        if quantity in self.quantities:
            return True
        has_kind = not self.kinds or quantity.kind in self.kinds
        return bool(self.subjects or self.kinds) and has_kind and self._has_subject(quantity)

    def _is_array_selected(self, array: LayerArray) -> bool:
        has_any_kind = self.subjects and not self.kinds
        if not (has_any_kind or array.kind in self.requested_kinds):
            return False
        if array not in self._selected_arrays:
            form = self.parser.matrix_form
            elements = (form.get_quantity(array, *i) for i in np.ndindex(form.get_shape(array)))
            self._selected_arrays[array] = any(map(self, elements))
        return self._selected_arrays[array]

    def is_shown(self, derivation: Derivation) -> bool:
        """Return whether `derivation` is selected. If optional, its kind must be requested."""
        quantity = derivation.event.assigned
        is_omitted = derivation.is_optional and quantity.kind not in self.requested_kinds
        return not is_omitted and self(quantity)

    def list_quantities(self) -> list[Quantity] | None:
        """Return the quantities for `derive_view`, or None if every parameter is selected."""
        if not (self.subjects or self.kinds):
            return list(self.quantities) or None
        network, quantities = self.network, list(self.quantities)
        for kind in self.kinds or KINDS_WITH_EDGES:
            if KINDS[kind].subject == "neuron":  # input neurons have only ∂E/∂o
                neurons = network.neurons if kind == "grad_o" else network.computing_neurons
                quantities += filter(self._has_subject, (Quantity(kind, u.names) for u in neurons))
            elif self.subjects:
                parameters = self.subjects - {u.names for u in network.neurons}
                quantities += (Quantity(kind, names) for names in parameters)
            else:
                return None
        return quantities

    def _has_subject(self, quantity: Quantity) -> bool:
        return not self.subjects or quantity.names in self.subjects

    def _add_selector(self, selector: str) -> None:
        parser = self.parser
        if array := parser.parse_array(selector):
            self._check_assigned(array.kind, selector)
            self.quantities.update(*parser.matrix_form.list_quantities(array))
        elif subjects := _find_subjects(selector, self.network):
            self.subjects |= subjects
        elif "(" in selector or selector in ("E", "L") or parser.parse_parameter_symbol(selector):
            quantity = parser.parse_quantity("E" if selector == "L" else selector)
            if quantity.names:
                self._check_assigned(quantity.kind, selector)
            self.quantities.add(quantity)
        elif kind := parser.find_kind(selector):
            self._check_assigned(kind.name, selector)
            self.kinds |= {kind.name, "grad_o"} if selector == "grad" else {kind.name}
        else:
            parameters = self.network.recurrent.named_parameters
            names = [*self._list_kinds(), "E", *self.network, *parameters]
            raise InputError(
                f"{selector!r} is not a neuron, a parameter or a quantity;"
                f" {suggest_alternative(selector, names)}"
            )

    def _list_kinds(self) -> list[str]:
        kinds = (kind for kind in self.parser.kinds if _is_assigned(kind, self.rule))
        return [kind.name for kind in kinds if kind.name not in ("grad_o", "E_share")]

    def _check_assigned(self, kind: str, selector: str) -> None:
        if not _is_assigned(KINDS[kind], self.rule):
            choices = ", ".join(self._list_kinds())
            raise InputError(f"no step assigns {selector}; expected one of {choices}")
        if self.is_by_layer and kind in ("dnet/dW", "E_share"):
            raise InputError(f"matrix notation does not support {selector}; use another notation")
        plain_kinds = ["grad", "grad_o"] * self.rule.is_gradient_only
        plain_kinds += ["grad", "do/dnet"] * self.is_by_layer
        self.needs_gradients |= kind in CHAIN_RULE_KINDS and kind not in plain_kinds


class TraceView(NamedTuple):
    formatter: FormulaFormatter
    selection: QuantityFilter
    update_count: int
    gradients: bool  # whether each update is derived by the chain rule

    def generate_derivations(self, run: Run) -> Iterator[Derivation]:
        """Return an iterator over the selected derivations, which advances `run`."""
        quantities = self.selection.list_quantities()
        derivations = derive_view(
            run, self.update_count, self.formatter, self.gradients, quantities
        )
        return filter(self.selection.is_shown, derivations)


def build_trace_view(
    scenario: Scenario,
    updates: int,
    only: Iterable[str],
    gradients: bool,
    notation: str,
    digits: int,
    full: bool,
) -> TraceView:
    """Return the view for these arguments of `neurosim.worked`, or flags of `neurosim trace`."""
    formatter = FormulaFormatter(NOTATIONS[notation].bind_network(scenario.network), digits, full)
    selection = QuantityFilter(only, scenario, formatter.notation)
    return TraceView(formatter, selection, updates, gradients or selection.needs_gradients)


def _is_assigned(kind: QuantityKind, rule: Rule) -> bool:
    if kind.name == "mask":
        return bool(rule.dropout)
    if kind.name in CHAIN_RULE_KINDS:
        return not rule.is_perceptron
    if kind.subject == "parameter" and rule.is_gradient_only:
        return False
    return not kind.is_derived and kind.name != "y"


def _find_subjects(selector: str, network: Network) -> Subjects:
    """Return the `names` of the neurons or parameters that match `selector`, and of their edges.

    h1 matches each unrolled copy, such as h1@2, and K1 matches each K1[…].
    """
    is_unrolled = network is not network.recurrent
    neurons = [
        u
        for u in network.neurons
        if u.name == selector or (is_unrolled and u.name.rpartition("@")[0] == selector)
    ]
    shared_names = network.map_shared_names()
    edges = [*network.graph.in_edges(neurons, data=True), *network.graph.edges(neurons, data=True)]
    return {
        *(u.names for u in neurons),
        *(shared_names.get(id(attributes), (u.name, v.name)) for u, v, attributes in edges),
        *(
            network.recurrent.normalize_parameter_names(name)
            for name in network.recurrent.named_parameters
            if selector == name or selector.replace(" ", "") in (name, name.partition("[")[0])
        ),
    }


def _split_selectors(only: Iterable[str], network: Network) -> Iterator[str]:
    """Yield the selectors in `only`, split at commas outside names and argument lists."""
    for text in only:
        is_single = text in network or text in network.recurrent or "(" in text
        is_single = is_single or network.recurrent.has_parameter(text)
        yield from map(str.strip, [text] if is_single else SELECTOR.findall(text) or [text])
