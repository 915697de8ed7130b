"""The network as HTML: a box for each neuron, over an SVG of the edges. All lengths are in em."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import count

from neurosim.core.aggregations import SUM
from neurosim.core.arithmetic import Number, to_float
from neurosim.core.network import Network
from neurosim.core.neuron import BIAS, Neuron
from neurosim.core.quantities import Quantity
from neurosim.render.page.diagram_layout import DiagramEdge, DiagramLayout
from neurosim.render.plots.geometry import Point
from neurosim.tracing.arrays import MAX_SHOWN_SIZE, elide_items

MAX_FULL_LAYER_SIZE = 16  # a larger layer is elided even with `is_full`
ROW_HEIGHT = 1.25
THUMBNAIL_ROWS = 4
TALL_DIAGRAM_HEIGHT, WIDE_DIAGRAM_WIDTH = 26, 54


def compute_edge_strength(weight: Number) -> float:
    """Return `weight` mapped to [−1, 1], which determines an edge's color and width."""
    strength = math.tanh(to_float(weight) / 3)
    return 0 if math.isnan(strength) else round(strength, 3)


class PageDiagram:
    """A box per neuron or elided group. `slots` maps each displayed quantity to an index.

    Args:
        layer_kinds: For each layer, the kinds of quantity that a neuron's box has a row for.
        thumbnails: The neurons whose boxes have a canvas, in the order of the canvas indices.
    """

    def __init__(
        self,
        network: Network,
        layer_kinds: Sequence[Sequence[str]],
        is_full: bool,
        thumbnails: Sequence[Neuron] = (),
    ) -> None:
        self.network, self._thumbnails = network, thumbnails
        self._shared_names = network.map_shared_names()
        self.slots: dict[Quantity, int] = {}
        # MAX_SHOWN_SIZE elides the same neurons as the matrix notation does.
        max_size = MAX_FULL_LAYER_SIZE if is_full or network.layer_specs else MAX_SHOWN_SIZE
        self.columns = [elide_items(layer, max_size) for layer in network.layers]
        self._box_indices: dict[str, int] = {}  # by neuron name, including elided neurons
        offset = 0
        for layer, column in zip(network.layers, self.columns, strict=True):
            for u in layer:
                self._box_indices[u.name] = offset + column.index(u if u in column else None)
            offset += len(column)
        depths = {u: index for index, column in enumerate(self.columns) for u in column if u}
        sources = network.graph.pred
        self.edges = [self._build_edge(u, v) for v in depths for u in sources[v] if u in depths]
        self._rows = {u: [Quantity(k, u.names) for k in layer_kinds[i]] for u, i in depths.items()}
        for v in depths:
            if network.bias in sources[v]:
                self._rows[v].insert(0, self._build_edge(network.bias, v).weight)
        rows = (quantity for each in self._rows.values() for quantity in each)
        for quantity in (*rows, *(edge.weight for edge in self.edges)):
            self.slots.setdefault(quantity, len(self.slots))
        self._box_width = 8 if any(layer_kinds) else 7
        self._edge_indices: dict[tuple[str, ...], list[int]] = defaultdict(list)  # keyed by `names`
        for index, edge in enumerate(self.edges):
            for names in {edge.weight.names, (edge.u.name, edge.v.name)}:
                self._edge_indices[names].append(index)
        heights = [{u: self._get_box_height(u) for u in column} for column in self.columns]
        self._layout = DiagramLayout(heights, self._box_width, self.edges)

    def _build_edge(self, u: Neuron, v: Neuron) -> DiagramEdge:
        attributes = self.network.graph.pred[v][u]
        weight = Quantity("W", self._shared_names.get(id(attributes), (u.name, v.name)))
        label = attributes.get("parameter", "")
        return DiagramEdge(u, v, weight, label, bool(attributes.get("frozen")))

    def _get_box_height(self, u: Neuron | None) -> float:
        row_count = len(self._rows[u]) + THUMBNAIL_ROWS * (u in self._thumbnails) if u else 0
        return (1 + row_count) * ROW_HEIGHT + 0.5

    def find_active_elements(
        self, assigned_quantities: set[Quantity], operands: set[Quantity]
    ) -> dict[str, list[int]]:
        """Return the active boxes and edges, and the slots written and read by an assignment."""
        parameters = {each.names for each in assigned_quantities if each.is_per_parameter}
        if parameters:
            edges = self._find_edges(parameters)
            names = {each[1] for each in parameters if each[1:]}
            names |= {self.edges[index].v.name for index in edges}
            operands = operands | {Quantity("W", each) for each in parameters}
        else:
            names = {name for each in assigned_quantities for name in each.names}
            # Of a shared parameter's edges, only those between the formula's neurons are active.
            neuron_operands = (each for each in operands if not each.is_per_parameter)
            endpoints = names | {name for each in neuron_operands for name in each.names}
            edges = [
                index
                for index in self._find_edges(each.names for each in operands if each.kind == "W")
                if {self.edges[index].u.name, self.edges[index].v.name} <= endpoints
            ]
        return {
            "boxes": sorted({self._box_indices[x] for x in names if x in self._box_indices}),
            "edges": edges,
            "writes": sorted(self.slots[q] for q in assigned_quantities if q in self.slots),
            "reads": sorted(self.slots[each] for each in operands if each in self.slots),
        }

    def _find_edges(self, keys: Iterable[tuple[str, ...]]) -> list[int]:
        """Return the edge indices for `keys`, which are parameter names or endpoint names."""
        return sorted({index for names in keys for index in self._edge_indices.get(names, ())})

    def render_html(self) -> str:
        width, height = self._layout.size.real, self._layout.size.imag
        # steps.css and training.css select the panel layout by these classes.
        classes = "tall" * (height > TALL_DIAGRAM_HEIGHT) + " wide" * (width > WIDE_DIAGRAM_WIDTH)
        return (
            f'<div class="diagram {classes}" style="--width:{width:.2f};--height:{height:.2f};'
            f'--box-width:{self._box_width}"><svg viewBox="0 0 {width:.2f} {height:.2f}"'
            f' aria-hidden="true">{"".join(self._render_edges())}</svg>'
            f"{''.join([*self._render_boxes(), *self._render_edge_labels()])}</div>"
        )

    def _format_position(self, point: Point) -> str:
        return f'style="left:{point.real:.2f}em;top:{point.imag - self._layout.top:.2f}em"'

    def _render_edges(self) -> Iterator[str]:
        for index, (edge, curve) in enumerate(zip(self.edges, self._layout.curves, strict=True)):
            start, *other_points = (f"{p.real:.2f},{p.imag - self._layout.top:.2f}" for p in curve)
            yield (
                f'<path class="edge{" frozen" * edge.is_frozen}" data-edge="{index}"'
                f' data-weight="{self.slots[edge.weight]}" d="M{start}C{" ".join(other_points)}"/>'
            )

    def _render_boxes(self) -> Iterator[str]:
        indices = count()
        for layer, column in zip(self.network.layers, self._layout.columns, strict=True):
            for u, center in column.items():
                name = escape(u.name) if u else f"{len(layer) - len(column) + 1:,} more"
                content = "".join(map(self._render_row, self._rows[u])) if u else ""
                if u in self._thumbnails:
                    content += f'<canvas data-thumbnail="{self._thumbnails.index(u)}"></canvas>'
                yield (
                    f'<div class="box{" elided" * (not u)}" data-box="{next(indices)}"'
                    f' {self._format_position(center)}><b title="{name}">{name}</b>{content}</div>'
                )
            position = self._format_position(complex(center.real, self._layout.top + 1))
            yield f'<div class="caption" {position}>{escape(self._describe_layer(layer))}</div>'

    def _describe_layer(self, layer: list[Neuron]) -> str:
        kinds = (
            f"{u.aggregation.name} " * (u.aggregation != SUM) + u.activation.name for u in layer
        )
        text = ", ".join(dict.fromkeys(kinds))
        if layer is self.network.layers[0]:
            text = "inputs, context" if self.network.context else "inputs"
        return f"{text} ({len(layer):,})" if len(layer) > 3 else text

    def _render_row(self, quantity: Quantity) -> str:
        label = BIAS if quantity.is_per_parameter else ""
        if label and self.network.get_parameter(*quantity.names).get("frozen"):
            label = f'<span class="frozen" title="frozen">{label}</span>'
        return (
            f'<button data-slot="{self.slots[quantity]}"><i data-kind="{quantity.kind}">{label}</i>'
            "<span></span></button>"
        )

    def _render_edge_labels(self) -> Iterator[str]:
        labels = zip(self.edges, self._layout.label_centers, self._layout.is_labeled, strict=True)
        for index, (edge, center, is_labeled) in enumerate(labels):
            yield (
                f'<button class="weight{" on-demand" * (not is_labeled)}" data-edge="{index}"'
                f' data-slot="{self.slots[edge.weight]}" {self._format_position(center)}'
                f' title="{escape(f"{edge.u} → {edge.v}")}"><i>{escape(edge.label)}</i>'
                "<span></span></button>"
            )
