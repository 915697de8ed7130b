"""Joins continuation lines, such as those of a long formula or the rows of a matrix."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice

from neurosim.errors import InputError
from neurosim.teaching.marking.parsing.headings import SheetPosition, parse_heading
from neurosim.teaching.marking.parsing.markup import convert_markup, strip_comment
from neurosim.teaching.marking.parsing.result_literal import EQUALS, NUMERIC_ROW

MAX_LINE_COUNT, MAX_LINE_LENGTH = 5000, 2000
MAX_SYMBOL_CANDIDATES = 5  # the number of equals signs tested as the end of an exact symbol
CONTINUATION = re.compile(r"[=≈](?!=)|:=|[+−/·×⊙] |[\])]")
ARRAY_START = re.compile(r"[\[(][\[(\s]*(?:[-−+]?\.?\d[^\])]*[.,\s]|[-−+]?\d*\.\d|$)")
PROSE_AFTER_ARRAY = re.compile(r"[\])] [^\W\d]{2,} [^\W\d]")
COLOR_CODE = re.compile(r"\x1b\[[\d;]*m")
LEADING_DASH = re.compile(r"(?m)^[ \t]*-(?=[^\W\d]|[∂∇$])")
FACTOR_LINE = re.compile(r"1\.0e[-+]\d+ \*")  # MATLAB's scale factor above a matrix


@dataclass
class LogicalLine:
    line_number: int  # of the first physical line
    source: str  # the first physical line, before the conversion of markup
    position: SheetPosition
    symbol: str  # the leading exact symbol, if any; `parts` then begins with the equals sign
    parts: list[str] = field(default_factory=list)  # plain text, one element per physical line
    depth: int = 0  # of the open square brackets
    has_equals: bool = False

    def append_part(self, part: str) -> None:
        self.parts.append(part)
        self.depth += part.count("[") - part.count("]")
        self.has_equals |= bool(EQUALS.search(part))

    def is_continued_by(self, part: str) -> bool:
        """Whether `part` continues an open bracket, a formula, or rows of bare numbers."""
        head, *results = EQUALS.split(part)
        if self.depth > 0 and (not results or "]" in head or CONTINUATION.match(part)):
            return True
        is_row = ARRAY_START.match(part) and not PROSE_AFTER_ARRAY.search(part)
        if CONTINUATION.match(part) or is_row:
            return self.has_equals or not (results and head)
        tail = EQUALS.split(self.parts[-1])[-1].strip("| \t")
        is_open = self.has_equals and not tail
        if is_open and results and re.match(r"[-−(]*\d*\.\d", head):  # a formula below `symbol =`
            return True
        if not (NUMERIC_ROW.fullmatch(part.strip("| \t")) or FACTOR_LINE.fullmatch(part)):
            return False
        is_in_rows = NUMERIC_ROW.fullmatch(tail) and (len(self.parts) > 1 or tail.split()[1:])
        return bool(is_open or is_in_rows or FACTOR_LINE.fullmatch(tail))


def join_lines(text: str, is_exact: Callable[[str], bool]) -> list[LogicalLine]:
    """Return the logical lines of `text`, without its headings and comments."""
    lines: list[LogicalLine] = []
    position = SheetPosition()
    text = _separate_bullets(COLOR_CODE.sub("", text))
    for line_number, raw_line in enumerate(text.splitlines(), 1):
        length = len(unicodedata.normalize("NFKC", raw_line.strip()))  # a ligature may expand
        if line_number > MAX_LINE_COUNT or length > MAX_LINE_LENGTH:
            raise InputError(
                f"line {line_number:,}: expected at most {MAX_LINE_COUNT:,} lines of at most"
                f" {MAX_LINE_LENGTH:,} characters, got {length:,} in this line; check the file path"
            )
        line = _remove_unprintable(raw_line).strip()
        symbol = _find_exact_symbol(line, is_exact)
        part = convert_markup(line[len(symbol) :])
        if not symbol and (new_position := parse_heading(part, position)):
            position = new_position
            continue
        if not (part := strip_comment(part).strip()):
            continue
        is_in_section = lines and lines[-1].position == position
        if symbol or not (is_in_section and lines[-1].is_continued_by(part)):
            lines.append(LogicalLine(line_number, line.replace("\t", " "), position, symbol))
        lines[-1].append_part(part)
    return lines


def _remove_unprintable(line: str) -> str:
    """Return `line` without unprintable characters. White space except a tab becomes a space."""
    line = re.sub(r"[^\S\t]", " ", line)
    return "".join(c for c in line if c.isprintable() or c == "\t")


def _separate_bullets(text: str) -> str:
    """Return `text` with a space after each leading dash, if most equations start with a dash."""
    equation_count = sum(bool(EQUALS.search(line)) for line in text.splitlines())
    separated_text, dash_count = LEADING_DASH.subn("- ", text)
    return separated_text if dash_count > max(1, equation_count / 2) else text


def _find_exact_symbol(line: str, is_exact: Callable[[str], bool]) -> str:
    """Return the exact symbol that starts `line`, or "". Neuron names may contain = or markup."""
    signs = islice(EQUALS.finditer(line), MAX_SYMBOL_CANDIDATES)
    return next(filter(is_exact, (line[: sign.start()].rstrip() for sign in signs)), "")
