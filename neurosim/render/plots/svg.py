"""A network as SVG, with a white background for legibility on dark pages."""

from html import escape

from neurosim.core.network import Network
from neurosim.render.plots import shapes
from neurosim.render.plots.annotations import NO_ANNOTATIONS, DiagramAnnotations
from neurosim.render.plots.geometry import Point
from neurosim.render.plots.network_drawing import draw_network
from neurosim.render.plots.shapes import BLACK, WHITE, Shape

DASH_ATTRIBUTE = ' stroke-dasharray="5 3"'


def render_network_svg(network: Network, annotations: DiagramAnnotations = NO_ANNOTATIONS) -> str:
    drawing = draw_network(network, annotations)
    width, height = round(drawing.size.real), round(drawing.size.imag)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, DejaVu Sans, sans-serif">',
        f'<rect width="{width}" height="{height}" fill="{WHITE}"/>',
        *map(_render_element, drawing.shapes),
        "</svg>\n",
    ]
    return "\n".join(lines)


def _render_element(shape: Shape) -> str:
    match shape:
        case shapes.CircleShape(center, radius, fill, is_dashed):
            return (
                f'<circle cx="{center.real:.1f}" cy="{center.imag:.1f}" r="{radius}" fill="{fill}"'
                f' stroke="{BLACK}" stroke-width="1.3"{DASH_ATTRIBUTE * is_dashed}/>'
            )
        case shapes.CurveShape(start, control, end, color, width, is_dashed):
            a, b, c = map(_format_coordinates, (start, control, end))
            return (
                f'<path d="M{a} Q{b} {c}" fill="none"'
                f' stroke="{color}" stroke-width="{width:.1f}"{DASH_ATTRIBUTE * is_dashed}/>'
            )
        case shapes.PolygonGroup(polygons, fill):
            path = "".join(f"M{' '.join(map(_format_coordinates, each))}Z" for each in polygons)
            return f'<path d="{path}" fill="{fill}"/>'
        case shapes.TextShape(position, text, size, color, anchor, is_vertical):
            rotation = " rotate(-90)" * is_vertical
            return (
                f'<text transform="translate({_format_coordinates(position)}){rotation}"'
                f' y="{0.35 * size:.1f}" font-size="{size}" fill="{color}"'
                f' text-anchor="{anchor}">{escape(text)}</text>'
            )


def _format_coordinates(point: Point) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"
