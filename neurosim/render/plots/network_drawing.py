"""A network as shapes: its neurons and edges, and a Hinton diagram for each large layer."""

from collections.abc import Iterator

from neurosim.core.network import Network
from neurosim.core.neuron import Neuron
from neurosim.core.quantities import Stage
from neurosim.render.plots.annotations import NO_ANNOTATIONS, DiagramAnnotations
from neurosim.render.plots.edge_layout import BIAS_LABEL_FRACTION, RADIUS, RoutedEdge
from neurosim.render.plots.geometry import Point
from neurosim.render.plots.hinton import draw_hinton_diagram, list_weight_grids
from neurosim.render.plots.network_layout import (
    MAX_INNER_NAME_LENGTH,
    NetworkLayout,
)
from neurosim.render.plots.shapes import (
    ANNOTATION_HEIGHT,
    GRAY,
    LIGHT_GRAY,
    LINE_HEIGHT,
    NEGATIVE_COLOR,
    POSITIVE_COLOR,
    WHITE,
    CircleShape,
    CurveShape,
    PolygonGroup,
    Shape,
    TextShape,
    VectorDrawing,
    make_rectangle,
    measure_annotation,
)
from neurosim.tracing.notation import GRAPH

STAGE_COLORS = {"forward": "#116329", "backward": "#8250df"}
OUTPUT_FILL = "#fff3c4"


def draw_network(
    network: Network, annotations: DiagramAnnotations = NO_ANNOTATIONS
) -> VectorDrawing:
    """Return a drawing of `network`: color encodes sign, and width or area encodes magnitude."""
    layout = NetworkLayout(network, annotations)
    shapes, size = list(_draw_graph(layout)), layout.size
    notes = {
        annotations.legend: annotations.legend,
        "green is forward, purple is backward": annotations.edges,
        "dashed edges are frozen": any(edge.is_frozen for edge in layout.edges),
        "dashed neurons hold the step before": network.context,
    }
    if legend := "; ".join(note for note, applies in notes.items() if applies):
        shapes.append(TextShape(complex(size.real / 2, size.imag + 8), legend, 11, GRAY))
        size += 26j
    for grid in list_weight_grids(network, layout.is_labeled):
        diagram = draw_hinton_diagram(grid, size.imag)
        shapes += diagram.shapes
        size = complex(max(size.real, diagram.size.real), diagram.size.imag)
    return VectorDrawing(shapes, size)


def _draw_graph(layout: NetworkLayout) -> Iterator[Shape]:
    max_weight = max((abs(edge.weight) for edge in layout.edges), default=0) or 1
    for edge in layout.edges:
        yield from _draw_arrow(
            edge, 0.8 + 2 * (abs(edge.weight) / max_weight) if edge.label else 0.7
        )
    for edge in layout.edges:
        if edge.label:
            yield from _draw_edge_label(edge)
    for column in layout.columns:
        for u, center in column.items():
            if u:
                yield from _draw_neuron(layout, u, center)
    for column, caption in zip(layout.columns, layout.captions, strict=True):
        x = next(iter(column.values())).real
        yield TextShape(complex(x, layout.caption_y), caption, 13, GRAY)
        if point := column.get(None):
            yield PolygonGroup([make_rectangle(point + k * 9j, 3 + 3j) for k in (-1, 0, 1)], GRAY)


def _draw_edge_label(edge: RoutedEdge) -> Iterator[Shape]:
    if edge.is_bias:
        yield TextShape(edge.get_point(BIAS_LABEL_FRACTION) - 11, GRAPH.bias_name, 12, GRAY)
    center = edge.label_center - bool(edge.annotation) * ANNOTATION_HEIGHT / 2 * 1j
    size = complex(edge.measure_label(2), LINE_HEIGHT - 2)
    yield PolygonGroup([make_rectangle(center, size)], WHITE)
    yield TextShape(center, edge.label, 12, _get_color(edge))
    if edge.annotation:
        yield from _draw_annotation(edge.annotation, "backward", center + ANNOTATION_HEIGHT * 1j)


def _draw_neuron(layout: NetworkLayout, u: Neuron, center: Point) -> Iterator[Shape]:
    network, note = layout.network, layout.notes.get(u)
    fill = WHITE if u in network.layers[0] else OUTPUT_FILL if u in network.outputs else LIGHT_GRAY
    yield CircleShape(center, RADIUS, fill, is_dashed=u in network.context_units)
    label_center, has_long_name = center + (RADIUS + 9) * 1j, len(u.name) > MAX_INNER_NAME_LENGTH
    if has_long_name:
        yield TextShape(label_center, u.name, 12)
    else:
        yield TextShape(center, u.name, 15 if len(u.name) <= 4 else 11)
    if note:
        yield TextShape(label_center + 13j * has_long_name, note, 11, GRAY)
    annotations = layout.annotations.neurons.get(u.name, ())
    for row, (text, stage) in enumerate(annotations, bool(note) + has_long_name):
        yield from _draw_annotation(text, stage, label_center + (2 + row * ANNOTATION_HEIGHT) * 1j)


def _draw_annotation(text: str, stage: Stage, center: Point) -> Iterator[Shape]:
    size = complex(measure_annotation(text), ANNOTATION_HEIGHT)
    yield PolygonGroup([make_rectangle(center, size)], WHITE)
    yield TextShape(center, text, 11, STAGE_COLORS[stage])


def _get_color(edge: RoutedEdge) -> str:
    weight = edge.weight if edge.label else 0
    return POSITIVE_COLOR if weight > 0 else NEGATIVE_COLOR if weight < 0 else GRAY


def _draw_arrow(edge: RoutedEdge, width: float) -> Iterator[Shape]:
    (start, control, end), color = edge.control_points, _get_color(edge)
    head = (end - control) / abs(end - control) * (6 + 1.5 * width)
    head_base = end - head
    yield CurveShape(start, control, head_base, color, width, edge.is_frozen)
    yield PolygonGroup([[end, head_base + head * 0.4j, head_base - head * 0.4j]], color)
