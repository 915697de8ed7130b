"""Text and formulas in TeX syntax. All user input is escaped."""

import re
import unicodedata
from collections.abc import Sequence
from typing import ClassVar

from neurosim.core.arithmetic import Number
from neurosim.core.quantities import Quantity
from neurosim.tracing.expressions import Expression
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.tracing.notation import TRANSPOSE

GREEK_COMMANDS = {
    character: "\\" + unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda")
    for character in "αβγδεζηθικλμνξπρστυφχψω"
}
GREEK_COMMANDS |= {c: "\\" + GREEK_COMMANDS[c.lower()][1:].title() for c in "ΓΔΘΛΞΠΣΥΦΨΩ"}
GREEK_COMMANDS["φ"] = r"\varphi"
MATH_COMMANDS = GREEK_COMMANDS | {
    "∂": r"\partial", "′": "{}'", "−": "-", "·": r"\cdot", "×": r"\times", "±": r"\pm",
    "≥": r"\geq", "≤": r"\leq", "→": r"\to", "²": "{}^2", "½": r"\frac12",
    "<": "<", ">": ">", "|": "|", "⊙": r"\odot",
}  # fmt: skip
TEXT_ESCAPES = {c: rf"\ensuremath{{{command}}}" for c, command in MATH_COMMANDS.items()}
TEXT_ESCAPES |= {c: "\\" + c for c in "#%&_{}"} | {c: f"{{{c}}}" for c in "-`'[]*"}
TEXT_ESCAPES |= {c: rf"\texttt{{\char{ord(c)}}}" for c in '\\^~"'}
TEXT_ESCAPES |= {"…": r"\dots{}", "–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''"}
TEXT_ESCAPES |= {"\n": " ", "$": r"{\char36}"} | {c: c for c in "ßæÆœŒøØłŁ"}
SYMBOL_CHARACTERS = {"′": "'", "/": "/", "(": "(", ")": ")", TRANSPOSE: r"^{\top}"}
SUBSCRIPTS = dict(zip("₀₁₂₃₄₅₆₇₈₉₊₋", "0123456789+-", strict=True))
# Matches names that need no TeX or Markdown escapes, such as leaky-relu, h1@2 and K1[1,1,2,2].
PLAIN_NAME = re.compile(r"[A-Za-z0-9]+([-@][A-Za-z0-9]+)*(\[[0-9,]+\])?")
ARRAY = re.compile(r"\\left\[.*?\\right\]", re.DOTALL)  # matches `TexFormatter.format_array`
LINE_BREAK = re.compile(" (?=[+-] )|(?<=,) ")  # a space before a sum's sign, or after an argument
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
                   "`'^~=u.\"rHvc", strict=True))  # fmt: skip


def escape_tex(text: str) -> str:
    """Return `text` for TeX's text mode. A character missing from its fonts becomes U+XXXX."""
    return "".join(map(_escape_character, unicodedata.normalize("NFC", text)))


def _escape_character(character: str) -> str:
    if character in TEXT_ESCAPES or (character.isascii() and character.isprintable()):
        return TEXT_ESCAPES.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in ACCENTS:
        return f"\\{ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"{{[U+{ord(character):04X}]}}"


def _convert_symbol(symbol: str) -> str:
    """Return `symbol` in TeX, with words in roman type and Greek letters as commands."""

    def convert_token(match: re.Match[str]) -> str:
        token = match[0]
        if subscript := SUBSCRIPTS.get(token[-1]):  # after a brace, Markdown reads _ as emphasis
            return f"{GREEK_COMMANDS.get(token[0]) or _convert_symbol(token[:-1])}_{subscript}"
        if token in GREEK_COMMANDS or token == "∂":
            return f"{{{MATH_COMMANDS[token]}}}"
        if token.isascii() and token.isalnum():
            return rf"\mathrm{{{token}}}" if len(token) > 1 else token
        return SYMBOL_CHARACTERS.get(token) or rf"\text{{{escape_tex(token)}}}"

    return re.sub("[a-z]{2,}|.[₀-₉₊₋]?", convert_token, symbol)


class TexFormatter(FormulaFormatter):
    """Formats TeX's math mode. A line may break wherever LINE_BREAK matches."""

    TOKENS: ClassVar = {
        "+": " + ", "-": " - ", "*": r"\cdot{}", "/": "/", "neg": "-", "square": "^2",
    }  # fmt: skip
    ARRAY_TOKENS: ClassVar = {
        "@": r"\cdot{}", "⊙": r"\odot{}",
        "rows": r"\vdots", "columns": r"\cdots", "both": r"\ddots",
    }  # fmt: skip

    def format_sides(self, quantity: Quantity, formula: Expression) -> list[str]:
        return list(map(_enlarge_parentheses, super().format_sides(quantity, formula)))

    def format_quantity(self, quantity: Quantity) -> str:
        """Return the symbol of `quantity`, as a fraction if it is a partial derivative."""
        text = self._format_inline_quantity(quantity)
        numerator, slash, denominator = text.partition(r"/{\partial}")
        return rf"\dfrac{{{numerator}}}{{{{\partial}}{denominator}}}" if slash else text

    def _format_inline_quantity(self, quantity: Quantity) -> str:
        if parts := self.notation.split_indexed_symbol(quantity):
            prefix, name, suffix = parts
            return _convert_symbol(prefix) + _format_indexed_name(name) + _convert_symbol(suffix)
        symbol, names = self.notation.split_symbol(quantity)
        return _convert_symbol(symbol) + (
            f"({','.join(map(_format_name, names))})" if names else ""
        )

    def format_array(self, rows: Sequence[Sequence[str]]) -> str:
        """Return `rows` as an array, one per line: Markdown preserves \\\\ only at a line end."""
        body = " \\\\\n".join(map(" & ".join, rows))
        return rf"\left[\begin{{array}}{{{'r' * len(rows[0])}}}{body}\end{{array}}\right]"

    def format_scalar(self, value: Number) -> str:
        mantissa, _, exponent = super().format_scalar(value).partition("e")
        if exponent:
            return rf"{mantissa}{{\times}}10^{{{int(exponent)}}}{{}}"
        return mantissa.replace("inf", r"\infty{}").replace("nan", r"\mathrm{NaN}")

    def format_call(self, function: str, argument: str) -> str:
        if function == "sqrt":
            return rf"{{\surd}}({argument})"  # a line cannot break inside \sqrt
        if function == "Σ":
            return rf"{{\textstyle\sum}}({argument})"
        name = function.removesuffix("′")
        return _format_name(name) + "'" * (name != function) + f"({argument})"

    def format_power(self, base: str, exponent: str) -> str:
        return f"{base}^{{{exponent}}}"

    def format_ellipsis(self, term_count: int) -> str:
        return rf"\ldots\text{{{term_count:,}~more}}\ldots{{}}"


def _enlarge_parentheses(formula: str) -> str:
    """Enlarge the parentheses around arrays in `formula`; \\biggl permits line breaks."""
    if not ARRAY.search(formula):
        return formula
    tokens, stack = re.split("([()])", formula), []
    for index, token in enumerate(tokens):
        if token == "(":
            stack.append(index)
        elif token == ")" and ARRAY.search("".join(tokens[(start := stack.pop()) : index])):
            tokens[start], tokens[index] = r"\biggl(", r"\biggr)"
    return "".join(tokens)


def _format_indexed_name(name: str) -> str:
    """Return `name` with subscript digits if it is like w5 or δ1, or else in text mode."""
    letter, digits = GREEK_COMMANDS.get(name[0], name[0]), name[1:]
    if not re.fullmatch(r"\\?[A-Za-z]+ [0-9]*", f"{letter} {digits}"):
        return _format_name(name)
    return f"{letter}_{{{digits}}}" if digits else f"{{{letter}}}"


def _format_name(name: str) -> str:
    if PLAIN_NAME.fullmatch(name):
        return rf"\text{{{name}}}"
    return r"\tilde{u}" if name == "ũ" else rf"\text{{{escape_tex(name).replace(' ', '~')}}}"
