"""A sheet's report as blocks, and their rendering as text or HTML."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING, Literal, NamedTuple

from neurosim.formatting import escape_control_characters, format_count
from neurosim.render.text import wrap_derivation
from neurosim.teaching.marking.line_grader import LineMark, Verdict
from neurosim.tracing.formatter import DEFAULT_DIGITS, FormulaFormatter
from neurosim.variants import CATALOGUE

if TYPE_CHECKING:
    from neurosim.teaching.marking.result import MarkingResult

TEXT_WIDTH = 98
TextRole = Literal["plain", "heading", "success", "error", "note", "hint"]
CSS_BY_ROLE = {
    "heading": "font-weight:bold",
    "success": "color:#2e8b45",
    "error": "color:#d93636;font-weight:bold",
    "note": "color:#b352c4",
    "hint": "opacity:0.75",
}


class StyledText(NamedTuple):
    """A paragraph or a table cell. Each renderer has a style for `role`."""

    text: str = ""
    role: TextRole = "plain"


class FormulaBlock(NamedTuple):
    sides: Sequence[str]


class TableBlock(NamedTuple):
    header: list[str]
    rows: list[list[StyledText]]


type ReportBlock = StyledText | FormulaBlock | TableBlock

VERDICT_LABELS: dict[Verdict, StyledText] = {
    "right": StyledText("right", "success"),
    "rounded": StyledText("right within rounding", "success"),
    "follows": StyledText("follows from an earlier slip", "success"),
    "wrong": StyledText("wrong", "error"),
    "too few digits": StyledText("too few digits", "note"),
    "trivial": StyledText("shows no calculation", "note"),
    "blank": StyledText("not answered", "note"),
}


def generate_report(result: MarkingResult, digits: int = DEFAULT_DIGITS) -> Iterator[ReportBlock]:
    formatter = FormulaFormatter(result.notation, digits)
    if result.student_name:
        yield from (StyledText(result.student_name, "heading"), StyledText())
    if result.incorrect_marks:
        line = result.incorrect_marks[0].answer.line
        statement = f"{line.element or formatter.format_quantity(line.quantity)} = {line.text}"
        yield StyledText(
            f"Line {line.line_number} is the first that is wrong: {statement}", "error"
        )
        yield format_derivation(result.incorrect_marks[0], formatter)
        yield from generate_explanation(result)
        yield StyledText()
    if result.marks:
        yield from (_build_table(result, formatter), StyledText())
    for entry in result.skipped:
        yield StyledText(f"Line {entry.line_number} was not marked: {entry.text}", "note")
        yield StyledText(f"  {escape_control_characters(entry.reason)}")
    if sentences := " ".join(result.conventions.values()):
        yield StyledText(f"Read throughout as follows. {sentences}", "hint")
    yield from generate_score(result)


def format_derivation(mark: LineMark, formatter: FormulaFormatter) -> FormulaBlock:
    derivation = mark.derivation
    return FormulaBlock(formatter.format_sides(derivation.event.assigned, derivation.formula))


def generate_explanation(result: MarkingResult) -> Iterator[StyledText]:
    for variant in (CATALOGUE[name] for name in result.explanation):
        yield StyledText()
        yield StyledText(f"The method is {variant.id}. {variant.description}")
        yield StyledText(f"  used     {variant.formula}")
        yield StyledText(f"  correct  {variant.plain_formula}")
    if result.alternatives:
        yield StyledText(f"These lines fit {' or '.join(result.alternatives)} as well.", "hint")


def generate_score(result: MarkingResult) -> Iterator[StyledText]:
    verdicts = [mark.verdict for mark in result.marks if mark.is_scored]
    if count := verdicts.count("too few digits"):
        lines, instruction = format_count(count, "line"), result.precision_instruction
        yield StyledText(f"No credit for {lines} with too few digits. {instruction}", "hint")
    if count := verdicts.count("trivial"):
        yield StyledText(
            f"No credit for {format_count(count, 'line')} without a calculation: an unchanged"
            " value, the result of a wrong 0, or a chance match among wrong lines.",
            "hint",
        )
    yield StyledText(
        f"Score: {result.credit} of {result.max_credit} ({result.score:.0%})", "heading"
    )


def _build_table(result: MarkingResult, formatter: FormulaFormatter) -> TableBlock:
    lines = [mark.answer.line for mark in result.marks]
    columns = {"line": [str(line.line_number or "") for line in lines]}
    for key in ("update", "sample"):
        values = [str(getattr(mark.derivation.event, key) or "") for mark in result.marks]
        if len(set(values)) > 1:
            columns[key] = values
    if any(line.element for line in lines):
        columns["element"] = [line.element for line in lines]
    columns["quantity"] = [formatter.format_quantity(line.quantity) for line in lines]
    columns["written"] = [line.text for line in lines]
    columns["correct"] = [formatter.format_value(result.get_correct_value(m)) for m in result.marks]
    rows = [
        [*map(StyledText, cells), VERDICT_LABELS[mark.verdict]]
        for mark, *cells in zip(result.marks, *columns.values(), strict=True)
    ]
    return TableBlock([*columns, "verdict"], rows)


def render_text(blocks: Iterable[ReportBlock]) -> str:
    lines = []
    for block in blocks:
        match block:
            case StyledText(text):
                lines.append(text)
            case FormulaBlock(sides):
                lines += [f"  {line}" for line in wrap_derivation(sides, TEXT_WIDTH)]
            case TableBlock(header, rows):
                texts = [header, *([cell.text for cell in row] for row in rows)]
                widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
                lines += ["  ".join(map(str.ljust, row, widths, strict=True)) for row in texts]
    return "\n".join(escape_control_characters(line).rstrip() for line in lines)


def render_html(blocks: Iterable[ReportBlock]) -> str:
    """Return `blocks` as HTML, with CSS classes that disable MathJax for the sheet's text."""
    parts = []
    for block in blocks:
        match block:
            case StyledText():
                parts.append(_render_element("div", block._replace(text=block.text or " ")))
            case FormulaBlock():
                parts.append(f"<pre>{escape(render_text([block]))}</pre>")
            case TableBlock(header, rows):
                lines = ["".join(_render_element("th", StyledText(title)) for title in header)]
                lines += ["".join(_render_element("td", cell) for cell in row) for row in rows]
                parts.append(f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _render_element(tag: str, styled_text: StyledText) -> str:
    style = f"text-align:left;white-space:pre-wrap;{CSS_BY_ROLE.get(styled_text.role, '')}"
    return f'<{tag} style="{style}">{escape(styled_text.text)}</{tag}>'
