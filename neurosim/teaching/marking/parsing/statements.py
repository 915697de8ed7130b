"""Splits a sheet into statements, each a symbol and a result. It does not resolve symbols."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from neurosim.errors import InputError
from neurosim.teaching.marking.parsing.headings import SheetPosition
from neurosim.teaching.marking.parsing.logical_lines import LogicalLine, join_lines
from neurosim.teaching.marking.parsing.result_literal import (
    EQUALS,
    PARENTHESIZED_REMARK,
    ResultLiteral,
    is_placeholder,
    parse_result,
)

MAX_DELIMITER_COUNT = 20_000
MAX_SYMBOL_LENGTH = 80  # of a symbol that follows another statement on the same line
DELIMITER = re.compile(r"[=≈≃≅|&\t]")
TITLE = re.compile(
    r"[-=_*~|:;()\s]*|[^=≈(_]*(?<![0-9]):"
    r"|\W*(?:(?:forward|backward)(?: pass)?|(?:hidden|output) layer|layer \d+)\W*",
    re.I,
)
STUDENT_NAME = re.compile(r"\W*(?:student(?:'s)? |full |your )?(?:name|student)[* ]*[:=](.*)", re.I)
ASSIGNMENT_ARROW = re.compile(r"^([^=≈\d]*\S{0,20}) ?(?:←|<-)")
SEPARATOR = re.compile(r"(?P<strong>\s?(?:;|->|[→⇒]|,(?=\s)|\n)\s*)|\s+")
SYMBOL_START = re.compile(r"(?:[-+*] |[-−])?(?:[^\W\d]|[∂∇])")
WORDS = re.compile(r"(?: +[^\W\d_]+)+\.?")
CLAUSE = re.compile(r"[,;]?\s+(?:since|because|where|with|using|as|for|given|if|when)\s")
# A substitute for an equals sign, as in a row of a CSV file or in the output of `print("z1", z1)`.
IMPLICIT_EQUALS = re.compile(
    r":(?=[^:]*$)"
    r"|(?:[\s~]+|(?<=\))[,;] ?)(?=[-−+]?[0-9.,]+(?:[eE][-+]?\d+)?;?$)"  # before a final number
    r"|(?<=\w)[,;](?=[-−+]?\d*\.\d+(?:[eE][-+]?\d+)?$)"  # the point excludes a decimal comma
    r"|\s(?=[\[(]+\s*[-−+]?\d*\.\d)"  # before an array
    r"|$"
)


class SheetStatement(NamedTuple):
    line_number: int
    source: str  # the physical line, before the conversion of markup
    position: SheetPosition
    symbol: str
    result: ResultLiteral


@dataclass
class StatementParser:
    find_kind: Callable[[str], str | None]  # of the quantity that a text denotes
    is_exact: Callable[[str], bool]
    ignored_lines: Collection[str] = ()
    student_name: str = ""
    _header: list[str] = field(default_factory=list)  # of the current table

    def is_symbol(self, text: str) -> bool:
        return self.find_kind(text) is not None

    def parse_statements(self, text: str) -> Iterator[SheetStatement]:
        """Yield the statements of `text`, and set `student_name` from the first name line."""
        if (count := len(DELIMITER.findall(text))) > MAX_DELIMITER_COUNT:
            raise InputError(
                f"expected a sheet with at most {MAX_DELIMITER_COUNT:,} equals signs and table"
                f" cells, got {count:,}; check the sheet's path"
            )
        for line in join_lines(text, self.is_exact):
            if name := STUDENT_NAME.fullmatch(line.source) or STUDENT_NAME.match(line.parts[0]):
                self.student_name = self.student_name or name[1].strip("*_ ")
            elif line.source.strip("| ") not in self.ignored_lines:
                for symbol, result in self._split_line(line):
                    yield SheetStatement(
                        line.line_number, line.source, line.position, symbol.strip(), result
                    )

    def _split_line(self, line: LogicalLine) -> Iterator[tuple[str, ResultLiteral]]:
        text = "\n".join(line.parts)
        if not line.symbol:
            if TITLE.fullmatch(text) and not self.is_symbol(text.rstrip(":")):
                return
            cells = [cell.strip() for cell in re.split(r"[|\t]", _strip_borders(text))]
            is_row = "|" in line.parts[0] or not (line.has_equals or "[" in text)
            if cells[1:] and is_row and not any(map(EQUALS.search, cells[:1])):
                yield from self._split_row(cells)
                return
            text = ASSIGNMENT_ARROW.sub(r"\1=", text.strip("| "))
            if not EQUALS.search(text):
                text = IMPLICIT_EQUALS.sub("=", text, count=1)
        self._header = []
        symbol, *segments = EQUALS.split(PARENTHESIZED_REMARK.sub("", text))
        yield from self._split_chain(line.symbol or symbol, segments or [""])

    def _split_chain(self, symbol: str, segments: list[str]) -> Iterator[tuple[str, ResultLiteral]]:
        """Yield the statements in `segments`, the texts between a line's equals signs."""
        if segments[1:] and WORDS.fullmatch(segments[-1]) and parse_result(segments[-2]).is_numeric:
            segments = segments[:-1]  # as in `E = 0.2984 = total error`
        for segment in segments[:-1]:
            clause = CLAUSE.search(segment)
            if clause and (result := parse_result(segment[: clause.start()])).is_numeric:
                yield symbol, result
                return
            if boundary := self._find_boundary(symbol.strip(), segment):
                yield symbol, boundary[0]
                symbol = boundary[1]
        yield symbol, parse_result(segments[-1])

    def _find_boundary(self, subject: str, segment: str) -> tuple[ResultLiteral, str] | None:
        """Return the result at the start of `segment` and the symbol at its end, or None."""
        start = max(0, len(segment) - MAX_SYMBOL_LENGTH)
        start = max(start, segment.rfind("]", 0, segment.rfind(";")))
        for separator in SEPARATOR.finditer(segment, start):
            head, symbol = segment[: separator.start()], segment[separator.end() :].strip()
            if not SYMBOL_START.match(symbol) or self._is_operand(subject, separator[0], symbol):
                continue
            result = parse_result(head)
            if separator["strong"] and result.is_numeric:
                return result, symbol
            is_factor = separator[0] == " " and re.fullmatch(r"[-−]?\d(?:\.\d|/\d)?", result.text)
            is_end = ";" in separator[0] or (result.is_numeric and not is_factor)
            if is_end and self.is_symbol(symbol):
                return result, symbol
        return None

    def _is_operand(self, subject: str, separator: str, symbol: str) -> bool:
        """Whether `symbol` ends the derivation of `subject`, as in `w6 = 0.45 + Δw6 = 0.4087`."""
        if separator.strip():
            return False
        if symbol[0] in "-−+*":  # in a list, each line starts with the same bullet
            return not ("\n" in separator and symbol[:2] == subject[:2])
        is_gradient = separator == " " and self.find_kind(subject) in ("grad", "dW")
        return is_gradient and self.find_kind(symbol) == "o"  # δ·o without a multiplication sign

    def _split_row(self, cells: list[str]) -> Iterator[tuple[str, ResultLiteral]]:
        """Yield the statements in `cells`. A symbol is the column title, the row label, or both."""
        label, results = cells[0], [parse_result(EQUALS.split(cell)[-1]) for cell in cells]
        has_result = any(result.is_numeric or result.is_blank for result in results[1:])
        is_answer = self.is_symbol(label) and not self.is_symbol(cells[-1])
        if not has_result and not (is_answer and re.search(r"\d", cells[-1])):
            self._header = cells
            return
        header = self._header if len(self._header) == len(cells) else []
        statements = []
        for title, result in zip(header, results, strict=False):
            candidates = [f"{title}({label})", f"{label}({title})", f"{header[0]}({label},{title})"]
            if results[0].is_numeric or is_placeholder(label):
                candidates = [title]
            symbol = next(filter(self.is_symbol, candidates), None)
            if symbol and title and (result.is_numeric or result.is_blank):
                statements.append((symbol, result))
        if not statements:
            symbol = next(filter(self.is_symbol, cells), label)
            numeric_results = [result for result in results[1:] if result.is_numeric]
            statements = [(symbol, (numeric_results or results)[-1])]
        yield from statements


def _strip_borders(row: str) -> str:
    return row.removesuffix(";").strip().removeprefix("|").removesuffix("|")
