"""Interprets the statements of a sheet as lines, one for each number, under each convention."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from neurosim.core.matrix_form import MatrixForm
from neurosim.core.quantities import Quantity
from neurosim.errors import InputError
from neurosim.teaching.marking.parsing.array_symbols import ArraySymbol
from neurosim.teaching.marking.parsing.conventions import (
    ArrayElement,
    SheetConventions,
    list_conventions,
    list_elements,
)
from neurosim.teaching.marking.parsing.headings import SheetPosition
from neurosim.teaching.marking.parsing.image_arrays import (
    ImageMatrixForm,
    expand_kernel,
    list_kernel_symbols,
)
from neurosim.teaching.marking.parsing.number_literal import NumberLiteral
from neurosim.teaching.marking.parsing.result_literal import parse_element
from neurosim.teaching.marking.parsing.statements import SheetStatement, StatementParser
from neurosim.teaching.marking.parsing.symbols import (
    SheetSymbol,
    SymbolParser,
    UnmarkedSymbol,
    is_differential,
)
from neurosim.tracing.notation import Notation
from neurosim.tracing.pseudocode import ONLINE, PERCEPTRON, get_pseudocode
from neurosim.training.run import Run

MAX_ELEMENT_COUNT = 20_000
# Matches an unparsable answer; excludes dates, titles and formulas without numbers.
ANSWER = re.compile(r"[=≈][^=≈]*\d[.,]\d|[=≈]\W*\d+\W*$|\w\([^()]*\)\W*\d|^\W*\d*[.,/]\d+$")
SIDE_CALCULATION = re.compile(r"\d\.\d|\S [-−+*·×] ")  # on the left of an equals sign
METADATA = re.compile(  # a label such as `Student ID =`, which identifies the sheet
    r"[^=≈]*\b(?:name|student|id|matri[ck]\w*|date|course|class|group|section|version)\b", re.I
)
AMBIGUOUS_HEAD = re.compile(r"(?<![a-z])[yd][(_ ]")  # y, d: o, y in Haykin, else y, δ
SYNTAX_MESSAGE = "expected `quantity = result` or a heading; start a comment with #"


class SheetLine(NamedTuple):
    line_number: int  # from 1; 0 for a required line that the sheet omits
    position: SheetPosition
    quantity: Quantity
    text: str  # of the result
    number: NumberLiteral | None  # None if the result is blank
    element: str = ""  # the array symbol and index, such as W2[1,2]
    source: str = ""  # the text of the whole line


class SkippedLine(NamedTuple):
    line_number: int
    text: str
    reason: str
    penalty: int = 1  # the estimated number of answers in the line


@dataclass
class ParsedSheet:
    notation: Notation
    conventions: SheetConventions
    student_name: str
    lines: list[SheetLine] = field(default_factory=list)
    skipped: list[SkippedLine] = field(default_factory=list)


class SheetParser:
    def __init__(self, text: str, run: Run, notations: Iterable[Notation]) -> None:
        self.network = run.scheduled_network
        self.parsers = [SymbolParser(self.network, run.rule.optimizer, each) for each in notations]
        pseudocode = [*ONLINE, *PERCEPTRON, *get_pseudocode(replace(run.rule, is_online=False))]
        parser = StatementParser(
            self._find_kind,
            lambda text: any(each.find_exact_quantity(text) for each in self.parsers),
            {f"{line.label} {line.text}" for line in pseudocode},
        )
        self.statements = [
            each
            for statement in parser.parse_statements(text)
            for each in expand_kernel(statement, self.network)
        ]
        self.student_name = parser.student_name

    def _find_kind(self, text: str) -> str | None:
        symbols = (each.find_symbol(text, False) for each in self.parsers)
        return next((symbol.kind for symbol in symbols if symbol), None)

    @cached_property
    def _matrix_form(self) -> MatrixForm:
        return (ImageMatrixForm if self.network.layer_specs else MatrixForm)(self.network)

    def list_interpretations(self) -> list[ParsedSheet]:
        """Return the distinct interpretations, those with the fewest skipped statements first."""
        sheets: dict[object, ParsedSheet] = {}
        for symbols, parser in self._select_notations().items():
            pairs = list(zip(symbols, self.statements, strict=True))
            arrays = [(s, each.result) for s, each in pairs if isinstance(s, ArraySymbol)]
            has_differential = any(_is_differential(*pair) for pair in pairs)
            for conventions in list_conventions(arrays, has_differential):
                sheet = self._interpret_statements(pairs, parser, conventions)
                sheets.setdefault(tuple(line[:3] for line in sheet.lines), sheet)
        ranking = sorted(sheets.values(), key=lambda sheet: len(sheet.skipped))
        # Allow one more skipped line, so that one mistyped layer number excludes no numbering.
        return [sheet for sheet in ranking if len(sheet.skipped) <= len(ranking[0].skipped) + 1]

    def _select_notations(self) -> dict[tuple[SheetSymbol | None, ...], SymbolParser]:
        """Return the parsers with the fewest unresolved statements, keyed by their symbols."""
        is_ambiguous = any(AMBIGUOUS_HEAD.search(each.symbol) for each in self.statements)
        parsers: dict[tuple[SheetSymbol | None, ...], SymbolParser] = {}
        for parser in sorted(self.parsers, key=self._count_exact_symbols, reverse=True):
            symbols = tuple(
                parser.find_symbol(symbol, result.is_array or (result.is_blank and "W" in symbol))
                for *_, symbol, result in self.statements
            )
            parsers.setdefault(symbols, parser)
            if None not in symbols and not is_ambiguous:
                break
        min_count = min(symbols.count(None) for symbols in parsers)
        return {key: each for key, each in parsers.items() if key.count(None) == min_count}

    def _count_exact_symbols(self, parser: SymbolParser) -> int:
        """Return the number of statements whose symbol is exact in the notation of `parser`."""
        notation, count = parser.notation, 0
        for *_, symbol, result in self.statements:
            if result.is_array:
                count += notation.is_by_layer
            elif quantity := parser.find_exact_quantity(symbol):
                is_name = quantity.is_per_parameter and "(" not in symbol
                count += not is_name or notation.parameter_names is not None
        return count

    def _interpret_statements(
        self,
        pairs: list[tuple[SheetSymbol | None, SheetStatement]],
        parser: SymbolParser,
        conventions: SheetConventions,
    ) -> ParsedSheet:
        sheet = ParsedSheet(parser.notation, conventions, self.student_name)
        failures: list[tuple[object, SkippedLine]] = []
        answered_keys: set[object] = set()
        for symbol, statement in pairs:
            line_number, source, position, text, result = statement
            if not symbol:
                sheet.skipped.append(_reject_statement(statement, parser))
            elif isinstance(symbol, UnmarkedSymbol):
                sheet.skipped.append(
                    SkippedLine(line_number, source, f"{text} is {symbol.kind}", 0)
                )
            else:
                if conventions.is_dw_gradient and _is_differential(symbol, statement):
                    symbol = symbol._replace(kind="grad")
                for line in self._generate_lines(symbol, statement, conventions):
                    if isinstance(line, SheetLine):
                        sheet.lines.append(line)
                        if line.number:
                            answered_keys.add((position, symbol))
                    elif result.is_array:
                        sheet.skipped.append(line)
                    else:
                        failures.append(((position, symbol), line))
            if len(sheet.lines) > MAX_ELEMENT_COUNT:
                raise InputError(
                    f"line {line_number}: expected at most {MAX_ELEMENT_COUNT:,} answers,"
                    f" got {len(sheet.lines):,}"
                )
        # A formula without a result is not an error if another line has the symbol's result.
        sheet.skipped += [line for key, line in failures if key not in answered_keys]
        return sheet

    def _generate_lines(
        self,
        symbol: Quantity | ArraySymbol,
        statement: SheetStatement,
        conventions: SheetConventions,
    ) -> Iterator[SheetLine | SkippedLine]:
        line_number, source, position, text, result = statement
        try:
            if isinstance(symbol, ArraySymbol):
                elements = list_elements(self._matrix_form, symbol, result, conventions)
            else:
                elements = [ArrayElement(symbol, result.text)]
        except InputError as error:
            penalty = sum(bool(re.search(r"\d", each)) for each in result.elements)
            yield SkippedLine(line_number, source, f"{text}: {error}", penalty)
            return
        for quantity, literal, index in elements:
            element = f"{text}[{','.join(map(str, index))}]" if index else ""
            try:
                yield SheetLine(
                    line_number, position, quantity, *parse_element(literal), element, source
                )
            except InputError as error:
                penalty = int(bool(index or re.search(r"\d", literal)))
                reason = f"{element}: {error}" if element else str(error)
                yield SkippedLine(line_number, source, reason, penalty)


def _is_differential(symbol: SheetSymbol | None, statement: SheetStatement) -> bool:
    return bool(symbol and symbol.kind == "dW") and is_differential(statement.symbol)


def _reject_statement(statement: SheetStatement, parser: SymbolParser) -> SkippedLine:
    line_number, source, _, symbol, result = statement
    is_side_calculation = SIDE_CALCULATION.search(symbol) and result.text
    is_answer = (result.is_array and result.is_numeric) or ANSWER.search(source)
    is_penalized = is_answer and not is_side_calculation and not METADATA.match(source)
    reason = parser.describe_error(symbol) if is_penalized or "(" in source else SYNTAX_MESSAGE
    try:
        if is_penalized:
            list_kernel_symbols(statement, parser.network)
    except InputError as error:
        reason = str(error)
    return SkippedLine(line_number, source, reason, len(result.elements) if is_penalized else 0)
