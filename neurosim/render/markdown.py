"""A handout as Markdown, with the `$` math delimiters of GitHub and Jupyter."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence

from neurosim.core.network import Network
from neurosim.core.quantities import Quantity
from neurosim.render.handout import Block, LabeledValues
from neurosim.render.outline import Heading
from neurosim.render.plots.svg import render_network_svg
from neurosim.render.tex_formatter import ARRAY, LINE_BREAK, PLAIN_NAME, TexFormatter
from neurosim.render.text import wrap_derivation
from neurosim.tracing.arrays import ArrayQuantity, ArrayValue
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.formatter import FormulaFormatter
from neurosim.tracing.notation import Notation

MAX_LINE_WIDTH = 80  # characters of a rendered formula


def render_markdown(
    blocks: Iterable[Block], formatter: FormulaFormatter, diagram_url: str = ""
) -> Iterator[str]:
    """Yield the paragraphs of the document. Without `diagram_url` the diagram is embedded."""
    tex = TexFormatter(**vars(formatter))
    references = []
    for block in blocks:
        match block:
            case Heading(level, text):
                yield f"{'#' * (level + 1)} {_escape_markdown(text)}\n"
            case str():
                yield re.sub(r"^(\d*)([-+.)=])", r"\1\\\2", _escape_markdown(block)) + "\n"
            case Network():
                yield "![The network][network]\n"
                references.append(f"[network]: {diagram_url or _build_data_url(block)}")
            case LabeledValues(values, label) if isinstance(values[0][1], ArrayValue):
                if label:
                    yield _escape_markdown(label) + "\n"
                body = ",\\quad\n".join(tex.format_equality(*pair) for pair in values)
                yield f"$$\n{body}\n$$\n"
            case LabeledValues(values, label) if _has_plain_names(
                (quantity for quantity, _ in values), tex.notation
            ):
                equalities = ", ".join(f"${tex.format_equality(*pair)}$" for pair in values)
                yield f"{label} {equalities}\n".lstrip()
            case LabeledValues(values, label):
                lines = [formatter.format_equality(*pair) for pair in values]
                yield _format_code_block([label, *lines] if label else lines)
            case Derivation(event, formula):
                operands = (each.name for each in formula.find_named_operands() if each.name)
                if _has_plain_names([event.assigned, *operands], tex.notation):
                    yield _format_math_block(tex.format_sides(event.assigned, formula))
                else:
                    sides = formatter.format_sides(event.assigned, formula)
                    yield _format_code_block(wrap_derivation(sides, MAX_LINE_WIDTH))
    yield from references


def _has_plain_names(quantities: Iterable[Quantity], notation: Notation) -> bool:
    """Return whether no name in `quantities` needs TeX escapes, which are not portable."""
    scalars = [quantity for quantity in quantities if not isinstance(quantity, ArrayQuantity)]
    symbols = filter(None, map(notation.split_indexed_symbol, scalars))
    names = [*(name for each in scalars for name in each.names), *(each.name for each in symbols)]
    return all(map(PLAIN_NAME.fullmatch, names))


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#$&|~]", r"\\\g<0>", " ".join(text.split()))


def _format_code_block(lines: Iterable[str]) -> str:
    return "".join(f"    {line}\n" for line in lines)


def _build_data_url(network: Network) -> str:
    return "data:image/svg+xml;base64," + b64encode(render_network_svg(network).encode()).decode()


def _format_math_block(sides: Sequence[str]) -> str:
    """Return one line if `sides` fit; otherwise align on `=` and break sums before a sign."""
    symbol, *steps, result = sides
    suffix = f" = {result}" if ARRAY.match(result) else rf" = \mathbf{{{result}}}"
    if not steps or _estimate_width(" = ".join(sides)) <= MAX_LINE_WIDTH:
        return f"$$\n{' = '.join([symbol, *steps])}{suffix}\n$$\n"
    rows = []
    for step in steps:
        first_summand, *summands = LINE_BREAK.split(step)
        rows.append(f"&= {first_summand}")
        for summand in summands:
            if _estimate_width(f"{symbol}{rows[-1]} {summand}") > MAX_LINE_WIDTH:
                rows.append(r"&\qquad{}")
            rows[-1] += f" {summand}"
    if ARRAY.match(result) and _estimate_width(symbol + rows[-1] + suffix) > MAX_LINE_WIDTH:
        rows.append("&")
    body = " \\\\\n".join(rows)
    return f"$$\n\\begin{{aligned}}\n{symbol} {body}{suffix}\n\\end{{aligned}}\n$$\n"


def _estimate_width(formula: str) -> int:
    """Return the approximate character count of the rendered TeX `formula`."""
    formula = ARRAY.sub(lambda array: max(array[0].split("\n"), key=len), formula)
    formula = re.sub(r"\\(begin|end)\{array\}(\{r+\})?", "", formula)
    formula = re.sub(r"\\text|\\mathrm|\\dfrac|\\bigg[lr]|[{}]", "", formula)  # zero-width markup
    return len(re.sub(r"\\[A-Za-z]+", "x", formula))
