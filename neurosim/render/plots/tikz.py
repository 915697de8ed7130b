"""A network as a TikZ diagram, scaled down if necessary to fit the page."""

from collections.abc import Iterator

from neurosim.core.network import Network
from neurosim.render.plots import shapes
from neurosim.render.plots.geometry import Point
from neurosim.render.plots.network_drawing import draw_network
from neurosim.render.plots.shapes import BLACK, Shape
from neurosim.render.tex_formatter import escape_tex

POINTS_PER_PIXEL = 0.7
MAX_WIDTH, MAX_HEIGHT = 450, 420  # in points
ANCHORS = {"start": "west", "middle": "center", "end": "east"}


def render_network_tikz(network: Network) -> Iterator[str]:
    drawing = draw_network(network)
    scale = min(POINTS_PER_PIXEL, MAX_WIDTH / drawing.size.real, MAX_HEIGHT / drawing.size.imag)
    yield r"\begin{tikzpicture}[x=1pt, y=-1pt, inner sep=0pt]"
    yield rf"\useasboundingbox (0,0) rectangle {_format_position(drawing.size * scale)};"
    for shape in drawing.shapes:
        yield from _render_commands(shape, scale)
    yield r"\end{tikzpicture}"


def _render_commands(shape: Shape, scale: float) -> Iterator[str]:
    match shape:
        case shapes.CircleShape(center, radius, fill, is_dashed):
            style = f"draw={_format_color(BLACK)}, fill={_format_color(fill)}"
            path = f"{_format_position(center * scale)} circle ({radius * scale:.2f}pt)"
            yield rf"\path[{style}{', dashed' * is_dashed}] {path};"
        case shapes.CurveShape(start, control, end, color, width, is_dashed):
            style = f"draw={_format_color(color)}, line width={width * scale:.2f}pt"
            cubic_points = (start, (start + 2 * control) / 3, (end + 2 * control) / 3, end)
            a, b, c, d = (_format_position(point * scale) for point in cubic_points)
            yield rf"\path[{style}{', dashed' * is_dashed}] {a} .. controls {b} and {c} .. {d};"
        case shapes.PolygonGroup(polygons, fill) if polygons:
            yield rf"\path[fill={_format_color(fill)}]"
            for polygon in polygons:
                yield (
                    " -- ".join(_format_position(point * scale) for point in polygon) + " -- cycle"
                )
            yield ";"
        case shapes.TextShape(position, text, size, color, anchor, is_vertical):
            style = f"text={_format_color(color)}, anchor={ANCHORS[anchor]}"
            style += f", rotate={90 * is_vertical}, scale={size * scale / 11:.3f}"
            content = rf"\strut {escape_tex(text)}"
            yield rf"\node[{style}] at {_format_position(position * scale)} {{{content}}};"


def _format_color(code: str) -> str:
    return "{{rgb,255:red,{};green,{};blue,{}}}".format(*bytes.fromhex(code[1:]))


def _format_position(point: Point) -> str:
    return f"({point.real:.2f},{point.imag:.2f})"
