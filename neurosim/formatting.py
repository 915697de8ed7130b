"""Plain-text formatting of counts, user input and mathematical symbols."""

import unicodedata
from collections.abc import Iterable

ASCII_REPLACEMENTS = {
    "·": "*", "×": "x", "−": "-", "–": "-", "…": "...", "²": "^2", "³": "^3", "′": "'", "±": "+-",
    "≥": ">=", "≤": "<=", "→": "->", "←": "<-", "Δ": "d", "Σ": "sum", "∂": "d", "½": "1/2",
    "λ": "lambda", "ũ": "bias", "✓": "ok", "✗": "FAILED", "₁": "1", "₂": "2",
    "⊙": ".*", "ᵀ": "^T", "⋮": ":", "⋱": ".",
    **dict.fromkeys("⎡⎢⎣", "["), **dict.fromkeys("⎤⎥⎦", "]"),
    # Box-drawing and block characters map to one character each, to preserve alignment.
    **dict.fromkeys("┌┐└┘╭╮╰╯├┤┬┴┼", "+"), **dict.fromkeys("┏┓┗┛┣┫┳┻╋┃", "#"),
    **dict(zip("─│━▶▷◀▁▂▃▄▅▆▇█░▒▓", "-|=>><_.,-=+*#:%#", strict=True)),
}  # fmt: skip


def format_count(count: int, noun: str) -> str:
    """Return text such as "1 epoch" or "2,000 epochs"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def join_words(words: Iterable[str], conjunction: str = "and") -> str:
    """Return text such as "a, b and c", or "" if there are no `words`."""
    items = list(words)
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def escape_control_characters(text: str) -> str:
    """Return `text` without characters that a terminal would interpret."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)


def escape_lines(text: str) -> str:
    """Return `text` with all control characters escaped except line breaks."""
    return "\n".join(map(escape_control_characters, text.split("\n")))


def transliterate_text(text: str) -> str:
    """Return `text` in ASCII: δ becomes delta, and an unknown character its escape sequence."""
    return text if text.isascii() else "".join(map(_transliterate_character, text))


def _transliterate_character(character: str) -> str:
    if character.isascii() or character in ASCII_REPLACEMENTS:
        return ASCII_REPLACEMENTS.get(character, character)
    name = unicodedata.name(character, "")
    return name.split()[-1].lower() if name.startswith("GREEK") else ascii(character)[1:-1]
