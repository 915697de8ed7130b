"""Lenient spellings of the quantities that `QuantityParser` accepts: net_h1, Δw(i1→h1)."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache

from neurosim.core.network import Network
from neurosim.core.neuron import BIAS
from neurosim.core.optimizers import Optimizer
from neurosim.core.parameters import EdgeIndex
from neurosim.core.quantities import SCALARS, Quantity
from neurosim.errors import InputError
from neurosim.formatting import transliterate_text
from neurosim.tracing.notation import GRAPH, HAYKIN, NIELSEN, Notation
from neurosim.tracing.parser import QuantityParser

ALIASES = {
    "net": ("z", "net input"),
    "o": ("out", "output", "a"),
    "delta": ("d",),
    "y": ("target", "t"),
    "E": (
        "E total",
        "loss",
        "total loss",
        "L",
        "L total",
        "J",
        "C",
        "cost",
        "error",
        "total error",
    ),
    "E_share": ("L", "loss"),
}
BIAS_ALIASES = {"W": ("b", "bias")}
RATE_ALIASES = ("rate", "learning rate", "lr", *SCALARS["rate"].symbols.values())
SEPARATORS = re.compile(r"->|[\s_(){}\[\],;→\\$^`]|\*\*|(?<=\w)-(?=\w)")


class LenientParser(QuantityParser):
    """Extends `QuantityParser` with a case- and punctuation-insensitive index of spellings."""

    def __init__(self, network: Network, optimizer: Optimizer, notation: Notation) -> None:
        super().__init__(network, optimizer, notation.bind_network(network))
        self._optimizer = optimizer
        self._kinds_by_symbol = {k.get_symbol(notation.name): k.name for k in self.kinds}

    @cached_property
    def _index(self) -> dict[str, set[Quantity]]:
        network = self.network
        index: dict[str, set[Quantity]] = defaultdict(set)
        for quantity in _list_quantities(QuantityParser(network, self._optimizer)):
            for spelling in self._list_lenient_spellings(quantity):
                index[_normalize_spelling(spelling)].add(quantity)
        bare_names: dict[str, set[Quantity]] = defaultdict(set)
        for u in (u for layer in network.layers for u in layer):
            bare_names[_normalize_spelling(u.name)].add(Quantity("o", u.names))
        for name in network.recurrent.named_parameters:
            weight = Quantity("W", network.recurrent.normalize_parameter_names(name))
            for spelling in (name, f"W({name})"):
                bare_names[_normalize_spelling(spelling)].add(weight)
        scalars = dict.fromkeys(RATE_ALIASES, "rate") | self.scalars
        constants = {_normalize_spelling(text): {Quantity(kind)} for text, kind in scalars.items()}
        return constants | index | bare_names

    def find_exact_quantity(self, text: str) -> Quantity | None:
        """Return the quantity that `parse_quantity` returns for `text`, or None."""
        if "(" not in text and (quantity := _try_parse(self.parse_parameter_symbol, text)):
            return quantity
        head = transliterate_text(text.partition("(")[0].strip())
        # Skip an unknown `head`: `parse_quantity` would run a slow search for a suggestion.
        is_known = head in self.scalars or any(s.head == head for s in self.syntaxes)
        return _try_parse(self.parse_quantity, text) if is_known else None

    def find_candidates(self, text: str) -> set[Quantity]:
        """Return the quantities that `text` may denote, ignoring case and punctuation."""
        return self._index.get(_normalize_spelling(text), set())

    def describe_error(self, text: str) -> str:
        """Return the error message for an ambiguous or unknown symbol `text`."""
        if candidates := self.find_candidates(text):
            return f"{text!r} is ambiguous; write {' or '.join(sorted(map(str, candidates)))}"
        if "(" in text:
            try:
                self.parse_quantity(text)
            except InputError as error:
                return str(error)
        u, v, _ = next(self.network.iterate_edges())
        return f"{text!r} is not a quantity; expected e.g. net({v}), delta({v}) or W({u},{v})"

    def _list_lenient_spellings(self, quantity: Quantity) -> Iterator[str]:
        """Yield the spellings of `quantity`, except aliases that conflict with `self.notation`."""
        (kind, names), notation = quantity, self.notation
        kinds_by_symbol = self._kinds_by_symbol
        yield notation.format_quantity(quantity)
        if kinds_by_symbol.get(kind, kind) == kind or not names:
            yield str(quantity)
        aliases = (BIAS_ALIASES if BIAS in names else ALIASES).get(kind, ())
        yield from (each + "".join(names[-1:]) for each in aliases if each not in kinds_by_symbol)
        if len(names) == 2:  # no edge has a reverse edge, so both orders are unambiguous
            symbols = [each.format_quantity(quantity) for each in (GRAPH, HAYKIN, NIELSEN)]
            yield from symbols
            for head in {kind, symbols[0].partition("(")[0]}:
                for u in (BIAS, "b") if names[0] == BIAS else names[:1]:
                    yield from (head + u + names[1], head + names[1] + u)


def _try_parse(parse: Callable[[str], Quantity | None], text: str) -> Quantity | None:
    with suppress(InputError):
        return parse(text)
    return None


def _list_quantities(parser: QuantityParser) -> Iterator[Quantity]:
    """Yield E, and each pair of a kind and a subject that `parser` accepts."""
    yield Quantity("E")
    neurons = [u for layer in parser.network.layers for u in layer]
    parameters = EdgeIndex(parser.network).parameters
    for kind in parser.kinds:
        if kind.subject == "parameter":
            yield from (Quantity.from_subject(kind.name, each) for each in parameters)
        else:
            quantities = (Quantity.from_subject(kind.name, u) for u in neurons)
            yield from (each for each in quantities if _try_parse(parser.parse_quantity, str(each)))


def fold_case(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@lru_cache(maxsize=2**14)  # spellings repeat across sheets
def _normalize_spelling(spelling: str) -> str:
    """Return `spelling` in lower-case ASCII, without brackets and separators."""
    return transliterate_text(SEPARATORS.sub("", fold_case(spelling)))
