"""A grid of styled character cells."""

from collections.abc import Collection

from rich.cells import cell_len
from rich.text import Text

# Indexed by a bit mask of the connected sides: up 8, down 4, left 2 and right 1.
LIGHT_JUNCTIONS, HEAVY_JUNCTIONS = " ───│╭╮┬│╰╯┴│├┤┼", " ━━━┃┏┓┳┃┗┛┻┃┣┫╋"


class TextCanvas:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self._rows = [[(" ", "")] * width for _ in range(height)]

    def draw_text(self, x: int, y: int, text: str, style: str = "dim") -> None:
        """Write `text` from column `x` of row `y`, clipped to the canvas."""
        for character in text:
            cell_count = cell_len(character)
            if cell_count and 0 <= y < self.height and 0 <= x <= self.width - cell_count:
                self._rows[y][x : x + cell_count] = [(character, style), ("", "")][:cell_count]
            x += cell_count

    def draw_bus(
        self, x: int, left: Collection[int], right: Collection[int], junctions: str, style: str
    ) -> None:
        """Draw a vertical line that joins the horizontal lines in the rows `left` and `right`."""
        top, bottom = min([*left, *right]), max([*left, *right])
        for y in range(top, bottom + 1):
            mask = 8 * (y > top) + 4 * (y < bottom) + 2 * (y in left) + (y in right)
            self.draw_text(x, y, junctions[mask], style)

    def render_lines(self) -> list[Text]:
        lines = [Text.assemble(*row) for row in self._rows]
        for line in lines:
            line.rstrip()
        return lines
