import sys
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import pytest
from PIL import Image

import neurosim
from neurosim.core.network import Network
from neurosim.render.plots.edge_layout import RADIUS
from neurosim.render.plots.files import save_diagram
from neurosim.render.plots.network_drawing import draw_network
from neurosim.render.plots.network_layout import NetworkLayout
from neurosim.render.plots.shapes import NEGATIVE_COLOR, POSITIVE_COLOR, PolygonGroup
from neurosim.render.plots.svg import render_network_svg


def extract_svg_texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).iterfind("{*}text")]


def test_diagram_contains_names_and_weights(cli):
    assert cli("show", "mazur", "--picture", "net.svg").status == 0
    weights = ["w1 = 0.15", "w2 = 0.2", "w3 = 0.25", "w4 = 0.3", "0.35"]
    weights += ["w5 = 0.4", "w6 = 0.45", "w7 = 0.5", "w8 = 0.55", "0.6"]
    assert {"i1", "h2", "o2", *weights} <= set(
        extract_svg_texts(Path("net.svg").read_text("utf-8"))
    )


def test_annotated_diagram_contains_published_mazur_values(cli):
    cli("show", "mazur", "--picture", "net.svg", "--values", "--digits", 9)
    expected = {"net = 0.3775", "o = 0.75136507", "∂E/∂o = 0.74136507", "δ = −0.138498562"}
    assert expected <= set(extract_svg_texts(Path("net.svg").read_text("utf-8")))


@pytest.mark.parametrize("name", ["nielsen-adder", "xor-shortcut", "han-kamber"])
def test_edges_avoid_neurons_and_labels_do_not_overlap(name):
    layout = NetworkLayout(neurosim.load(name).network)
    centers = [center for column in layout.columns for center in column.values()]
    for edge in layout.edges:
        points = [edge.get_point(k / 100) for k in range(1, 100)]
        assert min(abs(p - center) for p in points for center in centers) > RADIUS
        assert all(0 < p.imag < layout.size.imag for p in points)
    assert min(abs(a.label_center - b.label_center) for a, b in combinations(layout.edges, 2)) > 15


def test_unlabeled_edges_are_straight_above_shortcut_limit():
    edges = NetworkLayout(Network.layered([5] * 8, "tanh", shortcuts=True)).edges
    curves = [edge.control_points for edge in edges if not edge.label]
    assert len(curves) > 300
    assert all(control == pytest.approx((start + end) / 2) for start, control, end in curves)


def test_hinton_square_area_is_proportional_to_weight():
    network = Network.from_matrices([[[4.0] * 19 + [-1.0]]])
    groups = [shape for shape in draw_network(network).shapes if isinstance(shape, PolygonGroup)]
    positive_squares, negative_squares = (
        next(g.polygons for g in groups if g.fill == c) for c in (POSITIVE_COLOR, NEGATIVE_COLOR)
    )
    assert (len(positive_squares), len(negative_squares)) == (19, 1)
    assert positive_squares[0][2] - positive_squares[0][0] == pytest.approx(
        2 * (negative_squares[0][2] - negative_squares[0][0])
    )


def test_diagram_escapes_neuron_names(tmp_path):
    names = ["<b>&", r"$\nonsense$", "年齢"]
    network = Network.layered([names, 1], "linear")
    assert set(names) <= set(extract_svg_texts(render_network_svg(network)))
    save_diagram(network, tmp_path / "net.png")
    assert len(Image.open(tmp_path / "net.png").getcolors(2**24)) > 10


def test_graphml_round_trips_the_network(cli):
    cli("show", "mazur", "--graphml", "net.graphml")
    graph = nx.read_graphml("net.graphml")
    assert graph.edges["bias", "h1"] == {"weight": 0.35, "frozen": True}
    assert (len(graph.edges), graph.nodes["o1"]["activation"]) == (12, "logistic")
    assert Network.from_graph(graph).weight("h2", "o1") == 0.45


def test_image_formats_other_than_svg_require_matplotlib(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert cli("show", "xor", "--picture", "net.svg").status == 0
    for command in (["show", "xor", "--picture"], ["run", "xor", "--plot"]):
        result = cli(*command, "net.png")
        assert (result.status, result.out) == (2, "") and "requires matplotlib" in result.err


def test_export_rejects_scenario_path_as_output(cli):
    cli("run", "xor", "--save", "model.toml")
    original_bytes = Path("model.toml").read_bytes()
    assert cli("show", "model.toml", "--graphml", "model.toml").status == 2
    assert Path("model.toml").read_bytes() == original_bytes


def test_diagram_labels_parameters_and_heterogeneous_layers():
    network = Network.layered(
        [1, 2],
        "linear",
        weights=[("x1", "y1", "w"), ("x1", "y2", "w")],
        parameters={"w": -2},
        neurons={"y1": {"aggregation": "max"}, "y2": {"activation": "sin"}},
    )
    texts = extract_svg_texts(render_network_svg(network))
    assert texts.count("w = −2") == 2
    assert {"max, linear", "sin"} <= set(texts)


def test_diagram_draws_each_kernel_weight_once():
    layers = [{"shape": [2, 6, 6]}, {"convolution": [3, 3], "channels": 4}, {"max_pool": [2, 2]}]
    network = Network.layered(layers, "relu")
    groups = [each for each in draw_network(network).shapes if isinstance(each, PolygonGroup)]
    counts = [
        sum(len(group.polygons) for group in groups if group.fill == color)
        for color in (POSITIVE_COLOR, NEGATIVE_COLOR)
    ]
    kernels = network.to_matrices()[0][0]
    assert counts == [(kernels > 0).sum(), (kernels < 0).sum()]
    assert "4×4×4 convolution, relu" in extract_svg_texts(render_network_svg(network))
