"""Names and titles that contain markup are escaped in each output format."""

import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import neurosim
from neurosim.render.tex_formatter import escape_tex

NAMES = [
    "⟦1 2; 3⟧",
    "</script><img src=x>",
    "]]> & <!--",
    "[a](b) ![c](d) <e@f.g>",
    "$$ ``` **x** # {0} $title",
    r"\end{document} ) % ^^5c",
    "a b, c",
]


def load_scenario(directory, name):
    """Return a scenario that uses `name` in its title and input, parameter and output names."""
    text, output = (json.dumps(each, ensure_ascii=False) for each in (name, f"{name}'"))
    (path := directory / "names.toml").write_text(f"""
        title = {text}
        network.layers = [[{text}], [{output}]]
        network.activation = "tanh"
        network.parameters = {{ {text[:-1]}w" = 0.5 }}
        network.weights.{output} = {{ {text} = {text[:-1]}w" }}
        data = {{ inputs = [[1]], targets = [[0]] }}
        training = {{ rate = 0.1, epochs = 1 }}
    """)
    return neurosim.load(path)


def list_tags(html):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, *dict(attributes)))
    parser.feed(html)
    return tags


@pytest.mark.parametrize("name", NAMES)
def test_name_is_escaped_in_trace_svg_and_markdown(tmp_path, name):
    scenario = load_scenario(tmp_path, name)
    solution = neurosim.worked(scenario, notation="names", gradients=True)
    assert f"o({name})" in repr(solution)
    assert name in ElementTree.fromstring(scenario.network._repr_svg_()).itertext()
    renderer = MarkdownIt()
    renderer.validateLink = lambda url: True  # the default validator rejects SVG data URLs
    html = renderer.render(solution.markdown())
    tags = [tag for tag, *_ in list_tags(html) if not re.fullmatch(r"h\d|p|pre|code", tag)]
    assert tags == ["img"]  # the network diagram
    assert ElementTree.fromstring(html.partition("\n")[0]).text == name


def test_markup_in_names_does_not_alter_page_elements(tmp_path):
    plain_html, markup_html = (
        neurosim.worked(load_scenario(tmp_path, name)).html()
        for name in ("x", "\" a='b' ".join(NAMES))
    )
    assert list_tags(markup_html) == list_tags(plain_html)


def test_only_accepts_parameter_name_with_comma_and_space(tmp_path):
    solution = neurosim.worked(load_scenario(tmp_path, "a b, c"), only="a b, cw", notation="names")
    assert re.findall(r"^  (.+?) = ", repr(solution), re.M) == ["Δa b, cw", "a b, cw"]


def test_escape_tex_replaces_control_characters():
    """The default title is a file name, which may contain control characters."""
    assert escape_tex("a\x1b\x7f") == "a{[U+001B]}{[U+007F]}"
