"""Parses quantities in the canonical syntax or in a notation's symbols."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from neurosim.core.matrix_form import LayerArray, MatrixForm, parse_array_name
from neurosim.core.network import Network
from neurosim.core.neuron import BIAS
from neurosim.core.optimizers import Optimizer
from neurosim.core.quantities import KINDS, SCALARS, Quantity, QuantityKind, get_kinds
from neurosim.errors import InputError, suggest_alternative
from neurosim.formatting import transliterate_text
from neurosim.tracing.notation import GRAPH, Notation

MAX_COMMAS = 100  # commas that are tested as the separator of two names
SINGLE_NAME = re.compile(r"[^,]+(\[[\d, ]*\])?")  # commas only between indices


class QuantitySyntax(NamedTuple):
    """The syntax `head(arguments)` of a kind of quantity, where v is an edge's target."""

    head: str
    kind: QuantityKind
    arguments: str  # "u", "u,v", "v,u", or "v" for a bias


def is_of_kind(quantity: Quantity, kind_name: str) -> bool:
    """Return whether `kind_name` is the kind of `quantity` or its alias, as `grad` of `grad_o`."""
    definition = quantity.definition
    return kind_name in (quantity.kind, definition and definition.spelling)


class QuantityParser:
    """Parses W(h1,o1), δ(h1), Haykin's w(o1,h1) and b(o1), E, constants and measures."""

    def __init__(
        self,
        network: Network,
        optimizer: Optimizer,
        notation: Notation = GRAPH,
        measures: Iterable[str] = (),
    ) -> None:
        self.network, self.notation, self.kinds = network, notation, get_kinds(optimizer)
        self._optimizer_name = optimizer.name
        self.syntaxes = list(self._list_syntaxes())
        scalars = [kind for kind in SCALARS.values() if kind.reader]
        self.scalars = {name: name for name in [*(kind.name for kind in scalars), *measures]}
        self.scalars |= {transliterate_text(k.get_symbol(notation.name)): k.name for k in scalars}

    def parse_quantity(self, text: str) -> Quantity:
        head, bracket, argument_text = (part.strip() for part in text.partition("("))
        head = transliterate_text(head)
        if not bracket and head in self.scalars:
            return Quantity(self.scalars[head])
        if not bracket and (quantity := self.parse_parameter_symbol(text.strip())):
            return quantity
        errors = []
        for syntax in self.syntaxes:
            if syntax.head == head:
                try:
                    return self._parse_arguments(syntax, argument_text, text)
                except InputError as error:
                    errors.append(error)
        if errors:  # grad(u,v) and Haykin's v(j,i) are parsed as neuron quantities first
            raise errors[-1 if "," in argument_text else 0]
        if self.parse_array(text):
            raise InputError(f"{text.strip()} is a vector or matrix; expected a scalar element")
        if head in KINDS:
            raise InputError(
                f"{text!r}: the optimizer {self._optimizer_name} does not define {head}"
            )
        names = [
            *(k.spelling or k.name for k in self.kinds),
            *([] if bracket else self.scalars.values()),
        ]
        raise InputError(f"{text!r} is not a quantity; {suggest_alternative(head, names)}")

    def parse_array(self, text: str) -> LayerArray | None:
        """Return the array that `text` names, as W2 and delta1 do, or None for any other text.

        A neuron's or parameter's name takes precedence, except in matrix notation.
        """
        name = text.strip()
        if not (array := parse_array_name(name, self.network)):
            return None
        inner_name = name.partition("(")[2].removesuffix(")")
        is_shadowed = self._is_neuron(inner_name or name) or self.network.has_parameter(inner_name)
        if not self.notation.is_by_layer and (is_shadowed or self.parse_parameter_symbol(name)):
            return None
        try:
            self.matrix_form.get_shape(array)
            if KINDS[array.kind] not in self.kinds:
                raise InputError(
                    f"the optimizer {self._optimizer_name} does not define {array.kind}"
                )
            if KINDS[array.kind].subject == "neuron":
                self._parse_neuron(array.kind, self.matrix_form.get_quantity(array, 0).names[0])
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        return array

    @cached_property
    def matrix_form(self) -> MatrixForm:
        return MatrixForm(self.network)

    def parse_parameter_symbol(self, text: str) -> Quantity | None:
        """Return the quantity for `text` with a parameter's name for W, as in Δw5, or None."""
        for kind in (KINDS[name] for name in ("W", "dW", "grad", "dnet/dW")):
            symbol = kind.get_symbol(GRAPH.name).removesuffix("W")
            for prefix in (symbol, transliterate_text(symbol)):
                if text.startswith(prefix) and self.network.has_parameter(text[len(prefix) :]):
                    return self._build_parameter_quantity(kind, text[len(prefix) :])
        return None

    def find_kind(self, text: str) -> QuantityKind | None:
        """Return the kind that `text` names without arguments, as `delta` and `δ` do."""
        head = transliterate_text(text)
        matches = (each for each in self.syntaxes if each.head == head and each.arguments != "v")
        kind = next((syntax.kind for syntax in matches), None)
        if kind and kind.name == "E_share":  # without arguments, E is the whole loss
            return None
        return KINDS[head] if kind and kind.spelling == head else kind

    def _list_syntaxes(self) -> Iterator[QuantitySyntax]:
        """Yield the notation's syntaxes, which take precedence, and then the canonical syntaxes."""
        notation = self.notation
        edge_arguments = "v,u" if notation.is_target_first else "u,v"
        for kind in self.kinds:
            head = transliterate_text(kind.get_symbol(notation.name))
            yield QuantitySyntax(head, kind, "u" if kind.subject == "neuron" else edge_arguments)
            if bias_symbol := notation.get_bias_symbol(kind):
                yield QuantitySyntax(transliterate_text(bias_symbol), kind, "v")
        for kind in self.kinds:
            yield QuantitySyntax(
                kind.spelling or kind.name, kind, "u" if kind.subject == "neuron" else "u,v"
            )

    def _parse_arguments(self, syntax: QuantitySyntax, argument_text: str, text: str) -> Quantity:
        """Return the quantity for `argument_text`, the part of `text` after the parenthesis."""
        head, kind, arguments = syntax
        name = argument_text.removesuffix(")").strip()
        if kind.subject == "parameter" and arguments != "v" and argument_text.endswith(")"):
            if self.network.has_parameter(compact_name := name.replace(" ", "")):
                name = compact_name  # as in K1[1, 1, 2, 2]
            if self._is_parameter_name(name):
                return self._build_parameter_quantity(kind, name)
        if not argument_text.endswith(")") or ("," in arguments and "," not in argument_text):
            hint = ", for the edge from u to v" if "v" in arguments else ""
            raise InputError(f"{text!r} is incomplete; write {head}({arguments}){hint}")
        if kind.subject == "neuron":
            return Quantity(kind.name, (self._parse_neuron(kind.name, argument_text[:-1]),))
        if arguments == "v":
            u, v = BIAS, self._normalize_name(argument_text[:-1])
        else:
            u, v = self._split_names(argument_text[:-1])[:: 1 if arguments == "u,v" else -1]
        return self._build_parameter_quantity(kind, u, v)

    def _build_parameter_quantity(self, kind: QuantityKind, *names: str) -> Quantity:
        """Return the quantity of `kind` for `names`: a parameter's name or an edge's endpoints."""
        network = self.network
        normalized_names = network.normalize_parameter_names(*names)
        if not kind.is_per_edge:
            return Quantity(kind.name, normalized_names)
        endpoints = names if names[1:] else normalized_names
        if not (endpoints[1:] and all(name in network for name in endpoints)):
            raise InputError(
                f"{kind.name}({','.join(names)}): the parameter is shared, and {kind.name} is"
                f" defined per edge; specify the edge's source and target"
            )
        network.get_edge(*endpoints)  # raises if the two neurons are in different steps of bptt
        return Quantity(kind.name, endpoints)

    def _is_parameter_name(self, name: str) -> bool:
        """Return whether `name` may be a parameter. Unknown names qualify, for a suggestion."""
        parameters = self.network.recurrent.named_parameters
        is_single_name = SINGLE_NAME.fullmatch(name) and not self._is_neuron(name)
        return name in parameters or bool(parameters and is_single_name)

    def _parse_neuron(self, kind: str, text: str) -> str:
        name = self._normalize_name(text)
        if name not in self.network and f"{name}@1" in self.network:
            raise InputError(f"{name} is unrolled by bptt; specify a time step, such as {name}@1")
        u = self.network[name]
        if kind in ("y", "E_share") and u not in self.network.outputs:
            raise InputError(f"{u} is not an output neuron, so it has no target value")
        if kind not in ("o", "grad_o") and u not in self.network.computing_neurons:
            raise InputError(f"{u} is an input, for which {kind} is undefined; use o({u})")
        if kind == "do/dnet" and u.activation.is_threshold:
            raise InputError(f"{u} is a threshold unit, whose activation has no derivative")
        return u.name

    def _split_names(self, text: str) -> tuple[str, str]:
        """Return the two neuron names in `text`, testing each comma: names may contain commas."""
        commas = [index for index, character in enumerate(text) if character == ","][:MAX_COMMAS]
        normalize = self._normalize_name
        pairs = [(normalize(text[:index]), normalize(text[index + 1 :])) for index in commas]
        return next((pair for pair in pairs if all(map(self._is_neuron, pair))), pairs[0])

    def _is_neuron(self, name: str) -> bool:
        return name in self.network or name in self.network.recurrent

    def _normalize_name(self, text: str) -> str:
        name = text.strip()
        return BIAS if name == GRAPH.bias_name and name not in self.network else name
