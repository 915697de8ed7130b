"""Console output. Markup is disabled, so user input is printed literally."""

import codecs
import io
import math
import os
import sys
from fractions import Fraction
from typing import Any
lazy import json

from rich.console import Console
from rich.text import Text

from neurosim.formatting import escape_lines, transliterate_text

SUCCESS_STYLE = "green"
ERROR_STYLE = "red"
NOTE_STYLE = "magenta"
DIM_STYLE = "dim"
HEADING_STYLE = "bold"
MAX_PRINTED_ERRORS = 30

stdout_console = Console(markup=False, highlight=False, emoji=False)
stderr_console = Console(markup=False, highlight=False, emoji=False, stderr=True)


def get_line_width() -> int:
    """Return the wrap width, which is unlimited in a pipe (for grep) unless COLUMNS is set."""
    is_wrapped = stdout_console.is_terminal or "COLUMNS" in os.environ
    return stdout_console.width if is_wrapped else sys.maxsize


def print_line(text: str | Text = "", style: str = "") -> None:
    """Print `text`, bypassing the slower Rich console where no style or wrapping applies."""
    if stdout_console.is_terminal or (len(text) > get_line_width() and "\n" not in text):
        stdout_console.print(text, style=style)
    else:
        print(text)


def print_labeled_text(label: Text, text: Text) -> None:
    """Print `label`, then `text` wrapped with a hanging indent."""
    width = max(20, min(get_line_width(), 10_000) - len(label))
    for index, line in enumerate(text.wrap(stdout_console, width)):
        line.rstrip()
        print_line(Text.assemble(" " * len(label) if index else label, line))


def print_errors(*messages: str) -> None:
    if (omitted_count := len(messages) - MAX_PRINTED_ERRORS) > 0:
        messages = (*messages[:MAX_PRINTED_ERRORS], f"… and {omitted_count:,} more")
    for message in messages:
        text = Text.assemble(("error: ", ERROR_STYLE), escape_lines(message))
        stderr_console.print(text, soft_wrap=not stderr_console.is_terminal)


def print_json(report: object) -> None:
    print(format_json(report))


def format_json(report: object) -> str:
    """Serialize `report` as one line of strict JSON at full precision; NaN and ±inf are null."""
    try:
        return json.dumps(report, allow_nan=False, default=_to_json_value)
    except ValueError:
        non_strict_json = json.dumps(report, default=_to_json_value)
        return json.dumps(json.loads(non_strict_json, parse_constant=lambda _: None))


def _to_json_value(value: Any) -> object:
    if isinstance(value, Fraction):
        return float(value) if abs(value) <= sys.float_info.max else math.inf
    return value.tolist()  # NumPy's arrays and scalars


def enable_transliteration() -> None:
    """Transliterate characters that a standard stream cannot encode: δ becomes delta."""
    codecs.register_error("transliterate", _transliterate_unencodable)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="transliterate")


def _transliterate_unencodable(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return transliterate_text(error.object[error.start : error.end]), error.end
