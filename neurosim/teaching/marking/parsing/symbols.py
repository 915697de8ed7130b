"""Compound symbols: ∂E/∂w5, ΔW2, w5⁺ and φ′(z1), each an operator on a scalar or an array."""

import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from neurosim.core.network import Network
from neurosim.core.optimizers import Optimizer
from neurosim.core.quantities import Quantity
from neurosim.errors import InputError
from neurosim.formatting import transliterate_text
from neurosim.teaching.marking.parsing.array_symbols import (
    KINDS_BY_HEAD,
    ArraySymbol,
    parse_array_symbol,
)
from neurosim.teaching.marking.parsing.spelling import LenientParser, fold_case
from neurosim.tracing.notation import Notation

MAX_SYMBOL_LENGTH = 200  # does not apply to exact spellings
SYMBOL_PREFIX = re.compile(
    r"^(?:-\s+|[+*•∴→⇒;]\s*|\(?(?:[0-9]{1,2}|[a-z])[.)]\s+|.*:\s+"
    r"|(?:so|then|thus|hence|therefore|and|now|finally|similarly|we get|we have|the),?\s+)+",
    re.I,
)
NEW_MARKER = re.compile(
    r"[_^]?\((?:new|updated)\)|[_^,]?(?:new|updated)(?:weights?(?=w))?_?|\^?(?:['*]|\+(?=[(_^]|$))"
)
OLD_MARKER = re.compile(r"[_^]?\(old\)|[_^,]?(?:old|initial)_?")
INCREMENT_OPERATOR = re.compile(r"[\w)\]] [-−+]$")  # the start of += or -=; w5+ is the new weight
DERIVATIVE = re.compile(r"\(?(?:d|partial)(.+?)\)?/(?:d|partial)(.+)")
GRADIENTS = {"W": "grad", "o": "grad_o", "net": "dE/dnet"}
ACTIVATION = "(?:sigma|sigmoid|phi|f|g|tanh|relu)"
# Each operator's pattern, and its mapping from operand kind to result kind.
OPERATORS = [
    (re.compile(pattern), kinds)
    for pattern, kinds in (
        (r"(?:gradient|grad)_?(.+?)(?:\(?[elcj]\)?)?", GRADIENTS),
        (r"(.+)[._]grad", GRADIENTS),
        (r"delta_?(.+)", {"W": "dW"}),
        (r"d(.+)", GRADIENTS | {"W": "dW"}),
        (rf"{ACTIVATION}\^?'(\(.+\))", {"net": "do/dnet"}),
        (rf"{ACTIVATION}(\(.+\))", {"net": "o"}),
    )
]


class UnmarkedSymbol(NamedTuple):
    """A valid symbol that has no step in the calculation."""

    kind: str  # completes "it is …"


OLD_WEIGHT = UnmarkedSymbol("a weight before the update")
NEGATED = UnmarkedSymbol("negated; write the quantity itself, or a space after a list's dash")
INCREMENT = UnmarkedSymbol("an increment; write the new weight or its step ΔW")
INTERMEDIATE = UnmarkedSymbol("an intermediate result")

type SheetSymbol = Quantity | ArraySymbol | UnmarkedSymbol


def is_differential(text: str) -> bool:
    """Whether `text` has the form dW, which unlike ΔW may denote the gradient."""
    return bool(re.match("d(?!elta)", _normalize_symbol(SYMBOL_PREFIX.sub("", text))))


class SymbolParser(LenientParser):
    """Extends the lenient spellings with arrays, operators and the markers `new` and `old`."""

    def __init__(self, network: Network, optimizer: Optimizer, notation: Notation) -> None:
        super().__init__(network, optimizer, notation)
        self.find_symbol = cache(self._find_symbol)
        self._operators = OPERATORS + [  # the optimizer's state, as in m(W2)
            (re.compile(f"{re.escape(_normalize_symbol(head))}_?(.+)"), {"W": kind.name})
            for kind in self.kinds
            if kind.subject == "parameter" and not kind.is_derived and kind.name not in ("W", "dW")
            for head in (kind.name, kind.get_symbol(notation.name))
        ]

    def _find_symbol(self, text: str, prefers_array: bool) -> SheetSymbol | None:
        """Resolve `text`. With `prefers_array`, W1 is the matrix and not a parameter named w1."""
        prefers_array = prefers_array or self._is_single_element(text)
        if not prefers_array and (quantity := self.find_exact_quantity(text)):
            return quantity
        if len(text) > MAX_SYMBOL_LENGTH:
            return None
        text = SYMBOL_PREFIX.sub("", re.sub(r"^([*_])(\S.*)\1$", r"\2", text))
        if not prefers_array and (quantity := self.find_exact_quantity(text)):
            return quantity
        if text.startswith(("-", "−")):
            return NEGATED if self.find_symbol(text.lstrip("-−"), prefers_array) else None
        if INCREMENT_OPERATOR.search(text):
            return INCREMENT if self.find_symbol(text.rstrip("-−+ "), prefers_array) else None
        text = _normalize_symbol(text)
        if symbol := self._find_compound(text, prefers_array):
            return symbol
        for marker in (NEW_MARKER, OLD_MARKER):
            symbol = self._find_operand(marker.sub("", text), prefers_array)
            if symbol and symbol.kind == "W":
                return symbol if marker is NEW_MARKER else OLD_WEIGHT
        return None

    def _is_single_element(self, text: str) -> bool:
        """Whether `text` is a one-element array in matrix notation, which overrides a name (b2)."""
        with suppress(InputError):
            if self.notation.is_by_layer and (array := self.parse_array(text)):
                return set(self.matrix_form.get_shape(array)) == {1}
        return False

    def _find_operand(self, text: str, prefers_array: bool) -> Quantity | ArraySymbol | None:
        if text[:1] + text[-1:] == "()":
            text = text[1:-1]
        array = parse_array_symbol(text, self.network)
        if array and (prefers_array or (array.indices and "^" in text)):
            return array
        candidates = self.find_candidates(text)
        if len(candidates) > 1:
            return None
        return next(iter(candidates), array)

    def _find_compound(self, text: str, prefers_array: bool) -> SheetSymbol | None:
        symbol = self._find_operand(text, prefers_array)
        if symbol and (isinstance(symbol, ArraySymbol) or not prefers_array):
            return symbol
        if match := DERIVATIVE.fullmatch(text):
            return self._find_derivative(match[1], match[2], prefers_array) or symbol
        for pattern, kinds in self._operators:
            if match := pattern.fullmatch(text):
                operand = self._find_operand(match[1], prefers_array)
                if operand and operand.kind in kinds:
                    return operand._replace(kind=kinds[operand.kind])
        return symbol

    def _find_derivative(
        self, numerator: str, denominator: str, prefers_array: bool
    ) -> SheetSymbol | None:
        """Return the symbol of ∂`numerator`/∂`denominator`; `numerator` may omit its neuron."""
        function = self._find_operand(numerator, prefers_array)
        variable = self._find_operand(denominator, prefers_array)
        function_kind = KINDS_BY_HEAD.get(numerator) or (function and function.kind)
        if not (function_kind and variable):
            return None
        kinds = {
            "E": GRADIENTS,
            "E_share": GRADIENTS,
            "o": {"net": "do/dnet"},
            "net": {"W": "dnet/dW"} if isinstance(variable, Quantity) else {},
        }.get(function_kind, {})
        if isinstance(function, Quantity) and isinstance(variable, Quantity) and function.names:
            is_total = function_kind == "E_share" and not self.network.outputs[1:]
            is_bare_head = numerator in KINDS_BY_HEAD
            if not is_total and not is_bare_head and function.names != variable.names[-1:]:
                return INTERMEDIATE
        return (
            variable._replace(kind=kinds[variable.kind]) if variable.kind in kinds else INTERMEDIATE
        )


def _normalize_symbol(text: str) -> str:
    """Return `text` in lower-case ASCII without spaces. Δ becomes `delta`, and ∂ becomes `d`."""
    folded_text = fold_case(text).replace("∇", "grad").replace("ŷ", "yhat")
    return transliterate_text("".join(folded_text.split()))
