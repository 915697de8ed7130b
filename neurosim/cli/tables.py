"""Tables, in one style for all commands."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from neurosim.cli.console import get_line_width, print_line, stdout_console


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str | Text]], text_column_count: int = 0
) -> None:
    """Left-align the first `text_column_count` columns, right-align the rest, and wrap cells."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for index, title in enumerate(header):
        table.add_column(
            Text(title), justify="left" if index < text_column_count else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    options = stdout_console.options.update(width=min(get_line_width(), 10_000))
    for segments in stdout_console.render_lines(table, options, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        print_line(line)
