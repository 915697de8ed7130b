"""The positions of a network's layers and neurons, in pixels with y pointing down."""

from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping

from neurosim.core.aggregations import SUM
from neurosim.core.arithmetic import to_float
from neurosim.core.layers import Convolution, compute_shapes
from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.errors import InputError, format_key
from neurosim.render.plots.annotations import NO_ANNOTATIONS, DiagramAnnotations
from neurosim.render.plots.edge_layout import (
    BIAS_ARROW_LENGTH,
    RADIUS,
    RoutedEdge,
    lay_out_edges,
)
from neurosim.render.plots.geometry import Point
from neurosim.render.plots.shapes import (
    ANNOTATION_HEIGHT,
    CHARACTER_WIDTH,
    LINE_HEIGHT,
    format_label,
)
from neurosim.tracing.arrays import elide_items
from neurosim.tracing.formatter import format_shape

ROW_HEIGHT, MARGIN = 112, 85
WIDE_MARGIN = 180  # the right margin if an output's bias gradient is annotated
MAX_INNER_NAME_LENGTH = 6  # a longer name is drawn under its neuron
MAX_DRAWN_NEURONS = 8  # a larger layer is drawn with an ellipsis
MAX_LABELS_PER_LAYER = 16
MAX_LAYERS = 40


class NetworkLayout:
    """One column for each layer, from left to right.

    Attributes:
        columns: For each layer, the center of each drawn neuron; the key None is the ellipsis.
        is_labeled: For each layer, whether every incoming edge is drawn with its weight.
        captions: The text under each column, at y = `caption_y`.
        notes: A neuron's aggregation and activation, if the layer is heterogeneous.
    """

    def __init__(self, network: Network, annotations: DiagramAnnotations = NO_ANNOTATIONS) -> None:
        if len(network.layers) > MAX_LAYERS:
            raise InputError(
                f"{format_key('picture')}: expected at most {MAX_LAYERS} layers,"
                f" got {len(network.layers):,}; export the network as GraphML instead"
            )
        self.network, self.annotations = network, annotations
        self._layers = [elide_items(layer, MAX_DRAWN_NEURONS) for layer in network.layers]
        self._layer_indices = {u: k for k, layer in enumerate(self._layers) for u in layer if u}
        indices = range(len(network.layers))
        self.captions, notes = zip(*(_describe_layer(network, k) for k in indices), strict=True)
        self.notes = ChainMap(*notes)
        self.is_labeled = list(map(self._can_label_edges, indices))
        self.edges = list(self._generate_edges())
        text_height = self._measure_neuron_text()
        self.columns = list(self._position_columns(text_height))
        centers = {u: center for column in self.columns for u, center in column.items() if u}
        lay_out_edges(self.edges, centers, text_height)
        self._add_margins(centers, text_height)

    def _can_label_edges(self, index: int) -> bool:
        network, layer = self.network, self._layers[index]
        sources = [u for v in layer if v for u in network.graph.pred[v] if u is not network.bias]
        return (
            None not in layer
            and not any(network.layer_specs[index : index + 1])
            and len(sources) <= MAX_LABELS_PER_LAYER
            and all(u in self._layer_indices for u in sources)
        )

    def _generate_edges(self) -> Iterator[RoutedEdge]:
        """Yield the edges between drawn neurons, and the bias edges into labeled layers."""
        for v, index in self._layer_indices.items():
            is_labeled = self.is_labeled[index]
            for u, attributes in self.network.graph.pred[v].items():
                if not (is_labeled or u in self._layer_indices):
                    continue
                label = format_label(attributes["weight"]).replace("-", "−")
                if "parameter" in attributes:
                    label = f"{attributes['parameter']} = {label}"
                yield RoutedEdge(
                    u,
                    v,
                    to_float(attributes["weight"]),
                    is_frozen=bool(attributes.get("frozen")),
                    is_shortcut=self._layer_indices.get(u, index) < index - 1,
                    label=label * is_labeled,
                    annotation=self.annotations.edges.get((u.name, v.name), "") * is_labeled,
                )

    def _measure_neuron_text(self) -> float:
        """Return the height under each neuron for its annotations, after any name and note."""
        line_count = max(map(len, self.annotations.neurons.values()), default=0)
        has_long_name = any(len(u.name) > MAX_INNER_NAME_LENGTH for u in self._layer_indices)
        if line_count and (has_long_name or self.notes):
            line_count += 2
        return line_count * ANNOTATION_HEIGHT

    def _position_columns(self, text_height: float) -> Iterator[dict[Neuron | None, Point]]:
        """Yield the centers of each column's neurons. The tallest column starts at y = 0."""
        label_counts = Counter(self._layer_indices[edge.v] for edge in self.edges if edge.label)
        row_count = max(map(len, self._layers))
        has_tall_rows = row_count <= 4 or any(self._layers[k][1:] for k in label_counts)
        row_height = (ROW_HEIGHT if has_tall_rows else ROW_HEIGHT / 2) + text_height
        x = 0.0
        for index, layer in enumerate(self._layers):
            if index:
                x += (190 + 11 * label_counts[index]) * (1.6 if self.annotations.edges else 1)
            first_row = (row_count - len(layer)) / 2
            yield {u: complex(x, (first_row + k) * row_height) for k, u in enumerate(layer)}

    def _add_margins(self, centers: Mapping[Neuron, Point], text_height: float) -> None:
        """Set `size` and `caption_y`, and translate `columns` and `edges` to within `size`."""
        ys = [edge.get_point(0.5).imag for edge in self.edges]
        top = min([-RADIUS, *ys]) - BIAS_ARROW_LENGTH
        bottom = max([max(p.imag for p in centers.values()) + RADIUS + text_height, *ys]) + 36
        left_margin = max(MARGIN, *(len(u.name) * CHARACTER_WIDTH / 2 + 10 for u in centers))
        has_bias_gradient = any(edge.is_bias and edge.annotation for edge in self.edges)
        right_margin = max(left_margin, WIDE_MARGIN * has_bias_gradient)
        width = centers[self.network.outputs[0]].real + left_margin + right_margin
        self.caption_y, self.size = bottom - top, complex(width, bottom - top + LINE_HEIGHT)
        offset = complex(left_margin, -top)
        self.columns = [{u: p + offset for u, p in column.items()} for column in self.columns]
        for edge in self.edges:
            edge.translate_by(offset)


def _describe_layer(network: Network, index: int) -> tuple[str, dict[Neuron, str]]:
    """Return the caption of layer `index`, and per-neuron notes if the layer is heterogeneous."""
    layer, shapes = network.layers[index], compute_shapes(network.layer_specs)
    notes = {
        u: f"{u.aggregation.name}, " * (u.aggregation != SUM) + u.activation.name for u in layer
    }
    kinds = set(notes.values()) if index else {"inputs, context" if network.context else "inputs"}
    kind, notes = (kinds.pop(), {}) if len(kinds) == 1 else ("", notes)
    if index < len(shapes):
        is_convolution = isinstance(network.layer_specs[index], Convolution)
        return f"{format_shape(shapes[index])} {'convolution, ' * is_convolution}{kind}", notes
    return f"{len(layer):,} {kind or 'neurons'}" if len(layer) > MAX_DRAWN_NEURONS else kind, notes
