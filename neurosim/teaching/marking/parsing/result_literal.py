"""The result of a statement: a number, or the elements of a vector or a matrix, and any remark."""

import re
from typing import NamedTuple

from neurosim.errors import InputError
from neurosim.teaching.marking.parsing.markup import convert_markup, strip_comment
from neurosim.teaching.marking.parsing.number_literal import NumberLiteral, parse_number_literal

EQUALS = re.compile(":=|[=≈≃≅]")
WORD = r"(?:[^\W\d_]{2,}(?![\w(])|d\.p|s\.f)"
PARENTHESIZED_REMARK = re.compile(rf"\s\((?:\d+ ?)?{WORD}[^()]*\)[\s.,;✓]*$")
REMARK = re.compile(  # excludes text with operators, which is part of a formula
    r"\s*[✓✔✗✅☑!?]|[,;.]?\s+(?:(?:<-|->|[←→—–]|--?)\s*|[(\[](?:\d+ ?)?)?"
    rf"{WORD}(?!.{{0,80}}[*·×+^])"
)
POWER = r"(?:1(?:\.0*)?e|10\^\(?)([-+−]?\d{1,2})\)?"
LEADING_FACTOR = re.compile(rf"{POWER}\s*(?:[*×·]\s*(?=[\[(])|\*\s*\n|(?=\[))")  # as in MATLAB
TRAILING_FACTOR = re.compile(rf"\s*[*×·x]\s*{POWER}")
TRANSPOSITION = re.compile(r"\s*(?:\^\(?[Tt]\)?|\.T|\.?['′]|T)(?!\w)")
NEXT_ROW = re.compile(r"[,;]?\s*\n\s*[\[(]")
INNER_ROW_BREAK = re.compile(r"[\])][\s,;]*[\[(]")
DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
NUMERIC_ROW = re.compile(r"[-−+.\d][-−+.\deE,;/\s]*")


class ResultLiteral(NamedTuple):
    text: str
    rows: list[list[str]]  # a number is one row of one element

    @property
    def elements(self) -> list[str]:
        return [element for row in self.rows for element in row]

    @property
    def is_array(self) -> bool:
        return len(self.rows) > 1 or len(self.rows[0]) > 1

    @property
    def is_blank(self) -> bool:
        return not self.is_array and is_placeholder(self.rows[0][0])

    @property
    def is_numeric(self) -> bool:
        return all(map(is_number, self.elements))


def is_placeholder(text: str) -> bool:
    return not text.strip("_?.… ")


def is_number(text: str) -> bool:
    try:
        parse_number_literal(text)
    except InputError:
        return False
    return True


def parse_element(text: str) -> tuple[str, NumberLiteral | None]:
    """Return `text` and its number, or ("", None) for a placeholder."""
    return ("", None) if is_placeholder(text) else (text, parse_number_literal(text))


def parse_typed_answer(line: str) -> tuple[str, NumberLiteral | None]:
    """Return the text after the last equals sign of `line`, and its number."""
    plain_text = PARENTHESIZED_REMARK.sub("", strip_comment(convert_markup(line)))
    return parse_element(parse_result(EQUALS.split(plain_text)[-1]).text)


def parse_result(text: str) -> ResultLiteral:
    """Split `text` into elements. Non-array text, even if invalid, is a single element."""
    text = text.strip("~*,;| \t\n")
    factor = LEADING_FACTOR.match(text)
    body = text[factor.end() :].lstrip() if factor else text
    if body[:1] in ("[", "("):
        rows, suffix = _split_bracketed_array(body)
        if not factor and (factor := TRAILING_FACTOR.match(suffix)):
            suffix = suffix[factor.end() :]
        if suffix.strip(".,; ") and not REMARK.match(suffix):
            rows = []
    else:
        rows = _split_bare_numbers(body)
    if not rows:
        return ResultLiteral(text, [[text]])
    if factor:
        exponent = int(factor[1].replace("−", "-"))
        rows = [[f"{element}e{exponent}" for element in row] for row in rows]
    result = ResultLiteral(text, rows)
    return result if result.is_array else ResultLiteral(rows[0][0], rows)


def _split_bracketed_array(text: str) -> tuple[list[list[str]], str]:
    """Return the rows of the array at the start of `text`, and the text after the array."""
    end = _find_array_end(text)
    rows, suffix = _split_rows(text[:end]), text[end:]
    if transposition := TRANSPOSITION.match(suffix):
        suffix = suffix[transposition.end() :]
        if len(set(map(len, rows))) == 1:
            rows = [list(column) for column in zip(*rows, strict=True)]
    return rows, suffix


def _split_bare_numbers(text: str) -> list[list[str]]:
    """Return the rows of `text` without its remark, or no rows if an element is not a number."""
    if (remark := REMARK.search(text)) and text[: remark.start()].strip():
        text = text[: remark.start()]
    if is_number(text):
        return [[text]]
    rows = _split_rows(text) if NUMERIC_ROW.fullmatch(text) else []
    return rows if ResultLiteral(text, rows).is_numeric else []


def _find_array_end(text: str) -> int:
    """Return the index in `text` after the array's last bracket, or 0. Rows may be bracketed."""
    depth = 0
    for bracket in re.finditer(r"[\[\]()]", text):
        depth += 1 if bracket[0] in "[(" else -1
        if not depth and not NEXT_ROW.match(text, bracket.end()):
            return bracket.end()
    return 0


def _split_rows(text: str) -> list[list[str]]:
    """Return the elements of `text` by row. A bracketed row may span lines, as in NumPy output."""
    rows = INNER_ROW_BREAK.split(text)
    if len(rows) == 1:
        rows = re.split(r"[;\n]", text)
    has_decimal_commas = (
        "." not in text
        and re.search(r"\d,\d\d|\b0,\d", text)
        and re.search(r"\d(?:,?\s+|\s?;\s*)[-−+]?\d", text)
        and not re.search(r"\d,\d+,\d|\d,[-−]", text)
    )
    if has_decimal_commas:
        rows = [DECIMAL_COMMA.sub(".", row) for row in rows]
    return [elements for row in rows if (elements := _split_elements(row))]


def _split_elements(row: str) -> list[str]:
    row = re.sub(r"[\[\]()|]", " ", row).strip()
    elements = re.split(r"[,;\t]", row) if re.search(r"[,\t]", row) else row.split()
    return [element.strip() for element in elements if element.strip()]
