"""Notations for quantities. The symbols are defined in the quantity registry."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from neurosim.core.arithmetic import Number
from neurosim.core.network import Network
from neurosim.core.neuron import BIAS
from neurosim.core.quantities import Quantity, QuantityKind
from neurosim.tracing.arrays import ArrayQuantity

NotationName = Literal["graph", "haykin", "nielsen", "matrix", "names"]
WEIGHT_LETTER = re.compile("(?<![a-z])[Ww](?=′?$)")  # in W, ΔW′ and ∂E/∂W
TRANSPOSE = "ᵀ"


class IndexedSymbol(NamedTuple):
    """The symbol of an array or a named parameter, in parts: ∂L/∂, W2 and ᵀ."""

    prefix: str
    name: str
    suffix: str = ""


@dataclass(frozen=True)
class Notation:
    name: str
    bias_name: str = BIAS
    is_target_first: bool = False  # w(j,i) is the weight from i to j, and b(j) the bias of j
    delta_sign: int = 1  # −1 where δ is +∂E/∂net
    is_by_layer: bool = False  # whether a trace shows vectors and matrices
    # Parameter names keyed by `Quantity.names`; None if the notation does not use them.
    parameter_names: Mapping[tuple[str, ...], str] | None = field(default=None, compare=False)

    def bind_network(self, network: Network) -> Notation:
        """Return this notation with the parameter names of `network`, if it uses names."""
        if self.parameter_names is None:
            return self
        network = network.recurrent
        names = {network.normalize_parameter_names(k): k for k in network.named_parameters}
        return replace(self, parameter_names=names)

    def get_bias_symbol(self, kind: QuantityKind) -> str | None:
        """Return the symbol that replaces that of `kind` on a bias edge, as Δb replaces Δw."""
        symbol, count = re.subn("(?<![a-z])w(?=′?$)", "b", kind.get_symbol(self.name))
        return symbol if count and self.is_target_first else None

    def split_symbol(self, quantity: Quantity) -> tuple[str, list[str]]:
        """Return the symbol of the quantity's kind, and its arguments in this notation's order."""
        if not (kind := quantity.definition):
            return quantity.kind, []
        names = [self.bias_name if name == BIAS else name for name in quantity.names]
        if len(names) == 2 and self.is_target_first:
            if names[0] == BIAS and (symbol := self.get_bias_symbol(kind)):
                return symbol, names[1:]
            names.reverse()
        return kind.get_symbol(self.name), names

    def split_indexed_symbol(self, quantity: Quantity) -> IndexedSymbol | None:
        """Return the symbol's parts if `quantity` is an array or a named parameter, else None."""
        if not (quantity.names and (kind := quantity.definition)):
            return None
        symbol, transpose = kind.get_symbol(self.name), ""
        if isinstance(quantity, ArrayQuantity):
            array, transpose = quantity.array, TRANSPOSE * quantity.is_transposed
            if kind.name == "do/dnet":
                return IndexedSymbol("φ′(", f"z{array.layer}", ")")
            if kind.subject == "neuron":
                head, slash, name = symbol.rpartition("∂")
                return IndexedSymbol(
                    head + slash, f"{name}{array.layer}" if name != "y" else name, transpose
                )
            name = f"{'b' if array.is_bias else 'W'}{array.layer}"
        elif kind.subject == "parameter" and quantity.names in (
            names := self.parameter_names or {}
        ):
            name = names[quantity.names]
        else:
            return None
        prefix, *suffix = WEIGHT_LETTER.split(symbol)
        if suffix:
            return IndexedSymbol(prefix, name, suffix[0] + transpose)
        return IndexedSymbol(f"{symbol}(", name, ")")

    def format_quantity(self, quantity: Quantity) -> str:
        if parts := self.split_indexed_symbol(quantity):
            return "".join(parts)
        symbol, names = self.split_symbol(quantity)
        return f"{symbol}({','.join(names)})" if names else symbol

    def convert_value(self, quantity: Quantity, value: Number) -> Number:
        """Return `value` of `quantity` in this notation's sign convention."""
        is_scalar_delta = quantity.kind == "delta" and not isinstance(quantity, ArrayQuantity)
        return 0 - value if is_scalar_delta and self.delta_sign < 0 else value


GRAPH = Notation("graph", bias_name="ũ")
HAYKIN = Notation("haykin", is_target_first=True)
NIELSEN = Notation("nielsen", is_target_first=True, delta_sign=-1)
MATRIX = Notation("matrix", is_target_first=True, delta_sign=-1, is_by_layer=True)
NAMES = Notation("names", bias_name="ũ", parameter_names={})
NOTATIONS = {notation.name: notation for notation in (GRAPH, HAYKIN, NIELSEN, MATRIX, NAMES)}
