"""Headings and derivations as terminal text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from neurosim.errors import format_key
from neurosim.render.matrix_text import has_array, lay_out_arrays
from neurosim.render.outline import Heading
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.formatter import FormulaFormatter

HEADING_STYLES = {0: "bold", 1: "bold underline", 2: "bold", 3: "cyan"}
LINE_BREAK = re.compile(r"(?= [+−/] )|(?<=,)(?= )")


def render_trace(
    items: Iterable[Heading | Derivation], formatter: FormulaFormatter, width: int
) -> Iterator[Text]:
    """Yield the lines of `items`, and then a hint for each kind of abbreviation in them."""
    heading_level = 0  # the previous item's level; 0 after a derivation
    follows_array = is_elided = is_abbreviated = False
    for item in items:
        if isinstance(item, Heading):
            if (heading_level, item.level) != (1, 2):
                yield Text()
            yield render_heading(item)
            heading_level = item.level
            continue
        sides = formatter.format_sides(item.event.assigned, item.formula)
        is_array = has_array(sides)
        if not heading_level and (is_array or follows_array):
            yield Text()
        yield render_derivation(sides, width)
        heading_level, follows_array = 0, is_array
        is_elided |= is_array and any("⋮" in side or "…" in side for side in sides)
        is_abbreviated |= " more…" in sides[1]
    if is_elided:
        yield Text(
            f"\nLarge matrices are elided; {format_key('full', True)} prints every element.", "dim"
        )
    if is_abbreviated:
        yield Text(
            f"\nLong sums are abbreviated; {format_key('full', True)} prints every term.", "dim"
        )


def render_heading(heading: Heading) -> Text:
    return Text(heading.text, HEADING_STYLES[heading.level])


def render_derivation(sides: Sequence[str], width: int, indent: int = 2) -> Text:
    """Return `symbol = formula = numbers = result`, with the result in bold."""
    text = Text("\n".join(" " * indent + line for line in wrap_derivation(sides, width - indent)))
    if not has_array(sides):
        text.stylize("bold", len(text) - len(sides[-1]))
    return text


def wrap_derivation(sides: Sequence[str], width: int) -> list[str]:
    """Return one line if `sides` fit `width`; otherwise align on `=` and wrap long sums."""
    if has_array(sides):
        return lay_out_arrays(sides, width)
    symbol, *steps = sides
    if len(line := " = ".join(sides)) <= width:
        return [line]
    indent = min(len(symbol), width // 3)
    lines = [] if indent == len(symbol) else [symbol]
    for side in steps:
        if side is steps[-1] and len(steps) > 1 and len(lines[-1]) + 3 + len(side) <= width:
            lines[-1] += f" = {side}"
            break
        first_line, *continuations = _wrap_side(side, width - indent - 3)
        lines.append(f"{' ' * indent if lines else symbol} = {first_line}")
        lines += [" " * (indent + 3) + line for line in continuations]
    return lines


def _wrap_side(side: str, width: int) -> Iterator[str]:
    """Yield the lines of `side`, split at LINE_BREAK, and within terms that exceed `width`."""
    line, *segments = (
        part
        for term in LINE_BREAK.split(side)
        for part in (re.split("(?=·)", term) if len(term.lstrip()) > width else [term])
    )
    for segment in segments:
        if len(line) + len(segment) > width:
            yield line
            line = segment.lstrip()
        else:
            line += segment
    yield line
