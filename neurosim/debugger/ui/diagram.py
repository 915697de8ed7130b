"""The network in box-drawing characters, with the active neuron and edges in heavy lines."""

from functools import lru_cache
from itertools import count, islice, pairwise
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from neurosim.core.arithmetic import Number
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.core.quantities import KINDS, Quantity
from neurosim.debugger.frame import UpdateFrame
from neurosim.debugger.ui.canvas import HEAVY_JUNCTIONS, LIGHT_JUNCTIONS, TextCanvas
from neurosim.debugger.ui.highlight import find_highlight
from neurosim.tracing.expressions import get_value
from neurosim.tracing.formatter import FormulaFormatter, format_number

BOX_ROWS = ("net", "o", "delta")  # the quantity in each row of a neuron's box


class CellWidths(NamedTuple):
    max_name: int
    value: int
    gap: int  # between layers


DEFAULT_WIDTHS, MIN_WIDTHS = CellWidths(14, 8, 14), CellWidths(5, 7, 11)
WIDTH_CHOICES = [
    CellWidths(24, 11, 24),
    CellWidths(18, 10, 18),
    DEFAULT_WIDTHS,
    CellWidths(14, 7, 12),
]


class LayerColumn(NamedTuple):
    layer_index: int
    x: int
    width: int
    rows: dict[Neuron, int]  # the center row of each visible neuron


@lru_cache(maxsize=1)
def _measure_name_widths(network: Network) -> list[int]:
    """Return the width of each layer's longest name."""
    return [max(cell_len(u.name) for u in layer) for layer in network.layers]


class TerminalDiagram:
    """A diagram within `width` × `max_height`, cropped to the highlighted part if necessary."""

    def __init__(
        self,
        frame: UpdateFrame,
        network: Network,
        formatter: FormulaFormatter,
        width: int,
        max_height: int,
    ) -> None:
        """Lay out `network`, which has every edge, whereas `frame.network` may be pruned."""
        self.frame, self.network, self.formatter = frame, network, formatter
        self.layers, self.highlight = frame.network.layers, find_highlight(frame)
        self.labels = [KINDS[kind].get_symbol(formatter.notation.name) for kind in BOX_ROWS]
        if not frame.is_training:
            self.labels[-1] = ""  # δ is undefined without training
        self.canvas = TextCanvas(width, self._choose_height(max_height))
        self._choose_widths()

    def render_lines(self) -> list[Text]:
        canvas, columns, (start, stop) = self.canvas, [], self._select_layers()
        x = max(0, canvas.width - self._measure_span(start, stop)) // 2
        for index in range(start, stop):
            rows = self._assign_rows(index, canvas.height - 1)
            columns.append(column := LayerColumn(index, x, self._measure_layer(index), rows))
            self._draw_layer(column)
            x += column.width + self.widths.gap
        for left, right in pairwise(columns):
            self._draw_edges(left, right)
        if start:
            canvas.draw_text(columns[0].x - 2, (canvas.height - 2) // 2, "…")
        if stop < len(self.layers):
            canvas.draw_text(x - self.widths.gap + 1, (canvas.height - 2) // 2, "…")
        return canvas.render_lines()

    def _choose_height(self, max_height: int) -> int:
        """Return the canvas height, with gaps between boxes if those fit `max_height`."""
        input_count, max_size = len(self.layers[0]), max(map(len, self.layers[1:]))
        padded_height = max(4 * max_size, min(4 * input_count - 2, 12), 2 * input_count)
        heights = (padded_height, max(3 * max_size, input_count) + 1)
        return next((each for each in heights if each <= max_height), max(max_height, 4))

    def _choose_widths(self) -> None:
        """Set `widths` to the largest choice that fits all layers, or else each adjacent pair."""
        layer_count = len(self.layers)
        for widths in WIDTH_CHOICES:
            self.widths = widths
            if self._fits_canvas(0, layer_count):
                return
        self.widths = DEFAULT_WIDTHS
        if not all(self._fits_canvas(index, index + 2) for index in range(layer_count - 1)):
            self.widths = MIN_WIDTHS

    def _measure_names(self, layer_index: int) -> int:
        return min(self.widths.max_name, _measure_name_widths(self.network)[layer_index])

    def _measure_layer(self, layer_index: int) -> int:
        padding = max(map(len, self.labels)) + 6 if layer_index else 1
        return self._measure_names(layer_index) + self.widths.value + padding

    def _measure_span(self, start: int, stop: int) -> int:
        return sum(map(self._measure_layer, range(start, stop))) + self.widths.gap * (
            stop - start - 1
        )

    def _fits_canvas(self, start: int, stop: int) -> bool:
        return self._measure_span(start, stop) <= self.canvas.width

    def _select_layers(self) -> tuple[int, int]:
        """Return the start and stop indices of the layers that fit around the active layer."""
        layers, neuron = self.layers, self.highlight.neuron
        default_index = len(layers) - 1 if self.highlight.kind else 1
        active_index = next((i for i, layer in enumerate(layers) if neuron in layer), default_index)
        start = active_index if self.highlight.is_backward or not active_index else active_index - 1
        stop = start + 2
        while start and self._fits_canvas(start - 1, stop):
            start -= 1
        while stop < len(layers) and self._fits_canvas(start, stop + 1):
            stop += 1
        return start, stop

    def _assign_rows(self, layer_index: int, height: int) -> dict[Neuron, int]:
        layer, box_height = self.layers[layer_index], 3 if layer_index else 1
        visible_count = min(len(layer), height // box_height)
        pitch = next(p for p in (4, 3, 2, 1) if p * (visible_count - 1) + box_height <= height)
        neuron, weights = self.highlight.neuron, self.highlight.weights
        active_neurons = [u for u in layer if u is neuron or u in weights]
        if not layer_index:  # most inputs of a one-hot code are 0
            nonzero_inputs = (u for u in active_neurons if self._format_quantity("o", u, 9) != "0")
            active_neurons = list(islice(nonzero_inputs, 1)) or active_neurons
        center = layer.index(active_neurons[0]) if active_neurons else 0
        start = max(0, min(center - visible_count // 2, len(layer) - visible_count))
        top = (height - pitch * (visible_count - 1) - 1) // 2
        return {u: top + pitch * row for row, u in enumerate(layer[start : start + visible_count])}

    def _format_number(self, value: Number, max_width: int) -> str:
        max_digits = min(self.formatter.digits, max_width)
        texts = (format_number(value, digits) for digits in range(max_digits, 0, -1))
        return next((text for text in texts if len(text) <= max_width), format_number(value, 1))

    def _format_quantity(self, kind: str, u: Neuron, max_width: int) -> str:
        quantity, notation = Quantity.from_subject(kind, u), self.formatter.notation
        if (expression := self.frame.get_expression(quantity)) is None:
            return ""
        return self._format_number(notation.convert_value(quantity, expression.value), max_width)

    def _draw_layer(self, column: LayerColumn) -> None:
        if column.layer_index:
            self._draw_boxes(column)
        else:
            self._draw_inputs(column)
        if omitted_count := len(self.layers[column.layer_index]) - len(column.rows):
            text = f"+{omitted_count:,} more".center(column.width)
            self.canvas.draw_text(column.x, self.canvas.height - 1, text)

    def _draw_inputs(self, column: LayerColumn) -> None:
        draw_text, max_width = self.canvas.draw_text, self.widths.value - 2
        values = {u: self._format_quantity("o", u, max_width) for u in column.rows}
        left = column.x + max_width - max(map(len, values.values()))  # fits the longest value
        right = column.x + column.width - 1
        for u, y in column.rows.items():
            self._draw_name(u, left + 1, y, self._measure_names(0))
            draw_text(left, y, "(", self._get_border_style(u))
            draw_text(right, y, ")", self._get_border_style(u))
            draw_text(right - len(values[u]), y, values[u], self._get_value_style(u, "o"))

    def _draw_boxes(self, column: LayerColumn) -> None:
        """Draw the name, borders, labels and values of each neuron."""
        draw_text, name_width = self.canvas.draw_text, self._measure_names(column.layer_index)
        left, right = column.x, column.x + column.width - 1
        for u, center in column.rows.items():
            self._draw_name(u, left + 2, center, name_width)
            borders = ["┏┓", "┃┃", "┗┛"] if u is self.highlight.neuron else ["╭╮", "││", "╰╯"]
            for y, kind, label, border in zip(count(center - 1), BOX_ROWS, self.labels, borders):
                value = self._format_quantity(kind, u, self.widths.value)
                draw_text(left, y, border[0], self._get_border_style(u))
                draw_text(right, y, border[1], self._get_border_style(u))
                draw_text(left + name_width + 3, y, label)
                draw_text(right - 1 - len(value), y, value, self._get_value_style(u, kind))

    def _draw_name(self, u: Neuron, x: int, y: int, max_width: int) -> None:
        name, is_active = u.name, u is self.highlight.neuron
        if cell_len(name) > max_width:  # numbered names differ in their last characters
            name = set_cell_size(name, max_width - 3) + "…" + name[-2:]
        self.canvas.draw_text(
            x, y, name, f"{self.highlight.style} reverse" if is_active else "bold"
        )

    def _get_border_style(self, u: Neuron) -> str:
        return self.highlight.style if u is self.highlight.neuron else "dim"

    def _get_value_style(self, u: Neuron, kind: str) -> str:
        is_assigned = u is self.highlight.neuron and kind == self.highlight.kind
        return self.highlight.style if is_assigned else ""

    def _draw_edges(self, left: LayerColumn, right: LayerColumn) -> None:
        canvas, (_, neuron, weights, style, is_backward) = self.canvas, self.highlight
        start, stop = left.x + left.width, right.x
        near_column, far_column = (left, right) if is_backward else (right, left)
        is_active = weights and neuron in near_column.rows
        bus_x = (start + 1 if is_backward else stop - 2) if is_active else (start + stop) // 2
        successors = self.network.graph.succ
        source_rows = [y for u, y in left.rows.items() if successors[self.network[u.name]]]
        for y in source_rows:
            canvas.draw_text(start, y, "─" * (bus_x - start))
        for y in right.rows.values():
            canvas.draw_text(bus_x, y, "─" * (stop - bus_x))
        canvas.draw_bus(bus_x, source_rows, right.rows.values(), LIGHT_JUNCTIONS, "dim")
        if not (is_active and neuron):
            return
        rows, center = self._draw_weights(start, stop, far_column), near_column.rows[neuron]
        if is_backward:
            canvas.draw_text(start, center, "◀", style)
            canvas.draw_bus(bus_x, [center], rows, HEAVY_JUNCTIONS, style)
        else:
            canvas.draw_text(stop - 1, center, "▶", style)
            canvas.draw_bus(bus_x, rows, [center], HEAVY_JUNCTIONS, style)

    def _draw_weights(self, start: int, stop: int, far_column: LayerColumn) -> list[int]:
        """Draw the active edges and return their rows. Bias and skip edges use unoccupied rows."""
        canvas, (*_, weights, style, is_backward) = self.canvas, self.highlight
        width = stop - start - 2
        rows = {far_column.rows[u]: u for u in weights if u in far_column.rows}
        free_rows = [y for y in reversed(range(canvas.height)) if y not in far_column.rows.values()]
        adjacent_neurons = set(self.layers[far_column.layer_index])
        non_adjacent_neurons = [u for u in reversed(weights) if u not in adjacent_neurons]
        rows |= zip(free_rows, non_adjacent_neurons, strict=False)
        for y, u in rows.items():
            name = self.formatter.notation.bias_name if u is self.frame.network.bias else u.name[:4]
            name = "" if u in far_column.rows else f"{name} "
            weight = self._format_number(get_value(weights[u]), width - max(cell_len(name), 1) - 3)
            label = f" {weight} ".center(width - cell_len(name), "━")
            if is_backward:
                canvas.draw_text(start + 2, y, label + name.rstrip().rjust(len(name)), style)
            else:
                canvas.draw_text(start, y, name + label, style)
        return list(rows)
