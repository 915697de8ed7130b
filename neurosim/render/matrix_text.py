"""Lays out the arrays in a formatted derivation as rows of text."""

import re
from collections.abc import Iterator, Sequence

# Matches the output of `FormulaFormatter.format_array`.
ARRAY = re.compile(r"⟦([-+.\d einfa;…⋮⋱]+)⟧")
# Matches before a sign, or before the operator of a product with an array.
LINE_BREAK = re.compile(r"(?= [+−/⊙] )|(?<=⟧)(?=·)")

type TextBlock = list[str]  # lines of equal length


def has_array(sides: Sequence[str]) -> bool:
    """Return whether a numeric element of `sides` has an array. Symbolic sides are ignored."""
    return any(map(ARRAY.search, [*sides[2:-1], sides[-1]]))


def lay_out_arrays(sides: Sequence[str], width: int) -> list[str]:
    """Return the lines of `symbol = … = result`, aligned on `=` if they do not fit `width`."""
    symbol, *right_sides = sides
    blocks = [_build_block(" = ".join(sides))]
    if len(blocks[0][0]) > width:
        blocks = list(_wrap_sides(symbol, right_sides, width))
    lines: list[str] = []
    for previous_block, block in zip([[], *blocks], blocks, strict=False):
        lines += [""] * (len(previous_block) > 1) + block
    return [line.rstrip() for line in lines]


def _wrap_sides(symbol: str, sides: Sequence[str], width: int) -> Iterator[TextBlock]:
    line, indent = symbol, " " * len(symbol)
    for index, side in enumerate(sides):
        for position, segment in enumerate(LINE_BREAK.split(side)):
            segment = segment if position else f" = {segment}"
            starts_side = not position and 0 < index < len(sides) - 1
            if line != symbol and (starts_side or len(_build_block(line + segment)[0]) > width):
                yield _build_block(line)
                line = indent + "  " * bool(position)
            line += segment
    yield _build_block(line)


def _build_block(line: str) -> TextBlock:
    """Return the text and arrays of `line`, concatenated horizontally and centered vertically."""
    parts = ARRAY.split(line)
    blocks = [_format_array(part) if index % 2 else [part] for index, part in enumerate(parts)]
    height = max(map(len, blocks))
    lines = [""] * height
    for block in blocks:
        top = (height - 1) // 2 - (len(block) - 1) // 2
        for index in range(height):
            lines[index] += (
                block[index - top] if 0 <= index - top < len(block) else " " * len(block[0])
            )
    return lines


def _format_array(text: str) -> TextBlock:
    """Return the array `text` as bracketed rows, with each column aligned on its minus signs."""
    columns = []
    for cells in zip(*map(str.split, text.split(";")), strict=True):
        has_sign = any(cell.startswith("-") for cell in cells)
        padded_cells = [" " * (has_sign and not cell.startswith("-")) + cell for cell in cells]
        width = max(map(len, padded_cells))
        columns.append([cell.ljust(width) for cell in padded_cells])
    rows = list(map("  ".join, zip(*columns, strict=True)))
    brackets = ["⎡⎤", *["⎢⎥"] * (len(rows) - 2), "⎣⎦"] if rows[1:] else ["[]"]
    return [pair[0] + row + pair[1] for pair, row in zip(brackets, rows, strict=True)]
