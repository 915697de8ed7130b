"""Worked solutions in Markdown and LaTeX, and in a notebook."""

import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import neurosim

SPECIAL_CHARACTER_SCENARIO = r"""
title = '50% of $x & \input{secret} <b>é</b> *中*'
[network]
layers = [['a_b', '$x^2$', '\end{document}', 'ü + é'], ['h#1', '{~}%`'], ['<i>y</i>', 'σ|"']]
activation = ["relu", "softmax"]
[data]
inputs = [[1, 0.5, -1, 1e-7]]
targets = [[1, 0]]
[training]
rate = 0.5
momentum = 0.9
"""
LONG_SUM_SCENARIO = f"""
network = {{ layers = [60, 1], activation = "tanh" }}
data = {{ inputs = [{[k / 7 for k in range(60)]}], targets = [[1]] }}
training = {{ rate = 0.1 }}
"""
CONVOLUTION_SCENARIO = f"""
[network]
layers = [{{shape = [1, 2, 5]}}, {{convolution = [1, 2]}}, {{max_pool = [2, 4]}}, 1]
activation = "leaky-relu"
[data]
inputs = [{[k / 7 for k in range(10)]}]
targets = [[1]]
[training]
rate = 0.1
optimizer = "adam"
dropout = [0.5, 0]
"""
GRAPH_SCENARIO = """
[network]
layers = [1, 3, 1]
activation = "tanh"
context = {copies = "output"}
parameters = {w = 0.5}
weights = {h1 = {x1 = "w", c1 = 1}, h2.x1 = "w", h3.x1 = 1, y1 = {h1 = 1, h2 = 1, h3 = 1}}
neurons = {h1.aggregation = "product", h2.activation = "sin"}
[data]
inputs = [[1], [2]]
targets = [[1], [0]]
[training]
rate = 0.1
optimizer = "rprop"
bptt = 2
"""
PARAMETER_SCENARIO = r"""
network.layers = [1, 1]
network.activation = "tanh"
network.parameters = { '\input{x}$<b>' = 0.5, w1 = 1 }
network.weights.y1 = { x1 = '\input{x}$<b>', bias = "w1" }
data = { inputs = [[1]], targets = [[0]] }
training.rate = 0.1
"""
requires_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX and Poppler"
)
BEGIN_DOCUMENT, END_DOCUMENT = "\\begin{document}", "\\end{document}\n"
LATEX_CASES = {
    "special characters": (
        SPECIAL_CHARACTER_SCENARIO,
        {"notation": "nielsen", "only": ["h#1", 'σ|"']},
    ),
    "parameter names": (PARAMETER_SCENARIO, {"notation": "names", "gradients": True}),
    "long sum": (LONG_SUM_SCENARIO, {"full": True, "only": "net"}),
    "large matrix": (LONG_SUM_SCENARIO, {"notation": "matrix", "digits": 17}),
    "convolution": (CONVOLUTION_SCENARIO, {}),
    "graph": (GRAPH_SCENARIO, {}),
}


@requires_tex
def test_latex_compiles_without_overflow_and_preserves_user_text(tmp_path):
    """LATEX_CASES are concatenated, because pdflatex startup dominates the run time."""
    bodies = []
    for case, (scenario, keywords) in LATEX_CASES.items():
        (path := tmp_path / "scenario.toml").write_text(scenario, "utf-8")
        preamble, _, body = neurosim.worked(path, **keywords).latex().partition(BEGIN_DOCUMENT)
        if case not in ("special characters", "parameter names", "convolution"):
            body = re.sub(r"(?s)\\begin{tikzpicture}.*\\end{tikzpicture}", "", body)  # TikZ is slow
        bodies.append(body.removesuffix(END_DOCUMENT))
    document = preamble + BEGIN_DOCUMENT + "\nNEXTCASE\n\n".join(bodies) + END_DOCUMENT
    (tmp_path / "page.tex").write_text(document, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "page.tex"]
    assert b"Overfull" not in subprocess.check_output(command, cwd=tmp_path)
    text = subprocess.check_output(["pdftotext", tmp_path / "page.pdf", "-"]).decode()
    texts = dict(zip(LATEX_CASES, text.split("NEXTCASE"), strict=True))
    expected = {
        "special characters": [
            r"\input{secret}",
            r"\end{document}",
            "$x^2$",
            "<i>y</i>",
            "[U+4E2D]",
        ],
        "convolution": ["K1[1,1,1,2]", "max(", "√", "β2"],
        "graph": ["h1@2", "η+"],
    }
    assert [part for case in expected for part in expected[case] if part not in texts[case]] == []
    assert "U+" not in texts["convolution"] + texts["graph"]
    assert "Update each weight" in texts["special characters"]
    assert texts["parameter names"].count(r"\input{x}$<b>") > 5
    assert "x37" in texts["long sum"].partition("Update 1")[2]
    assert texts["large matrix"].index("1. Given") < texts["large matrix"].index("2. Propagate")


def test_latex_omits_diagram_above_layer_limit():
    network = neurosim.Network.layered([1] * 41, "tanh")
    latex = neurosim.worked(network, [[1]], only="y1").latex()
    assert r"o(\text{y1})" in latex and "tikzpicture" not in latex


def test_latex_cli_output_equals_worked_latex(cli):
    assert cli("trace", "hagan", "--format=latex").out == neurosim.worked("hagan").latex()


def test_markdown_wraps_long_sums(cli):
    Path("scenario.toml").write_text(LONG_SUM_SCENARIO)
    lines = cli("trace", "scenario.toml", "--format=markdown", "--full").out.splitlines()
    assert max(line.count(" + ") for line in lines) <= 8


def test_markdown_contains_diagram_and_published_values(cli):
    text = cli("trace", "mazur", "--format=markdown", "--notation=nielsen", "--digits=9").out
    assert "[network]: data:image/svg+xml;base64," in text
    assert r"z(\text{h1})" in text
    assert r"\mathbf{0.138498562}" in text


def test_network_and_solution_have_notebook_representations():
    diagram = ElementTree.fromstring(neurosim.load("mazur").network._repr_svg_())
    assert "h1" in diagram.itertext()
    solution = neurosim.worked("mazur", only="net(h1)")
    assert r"\mathbf{0.3775}" in solution._repr_markdown_()
    assert repr(solution).endswith("= 0.3775")


def test_json_and_format_are_mutually_exclusive(cli):
    assert cli("trace", "mazur", "--json", "--format=latex").status == 2


@pytest.mark.parametrize(
    ("scenario", "statements", "weight_count"),
    [
        (
            CONVOLUTION_SCENARIO,
            ["optimizer is adam", "p = 0.5, then 0", "1×2 convolution", "h9 is the largest"],
            5,  # the kernel is one matrix
        ),
        (
            GRAPH_SCENARIO,
            ["h1 is the product", "h2 is sin", "W(x1,h1) and W(x1,h2) share", "h1@1 is h1"],
            6,
        ),
    ],
    ids=["convolution", "graph"],
)
def test_markdown_describes_each_feature_once_and_typesets_all_formulas(
    scenario, statements, weight_count
):
    Path("scenario.toml").write_text(scenario)
    text = neurosim.worked("scenario.toml").markdown()
    assert [text.count(statement) for statement in statements] == [1] * len(statements)
    assert not re.search("<(code|em)>", MarkdownIt().render(text))
    weights = re.findall(r"\$\n?(W\(.*?\)) =", text.partition("Update 1")[0])
    assert len(weights) == len(set(weights)) == weight_count


@pytest.mark.parametrize("only", ["K1,W", "K1[1,1,1,1],K1[1, 1, 1, 2],W"])
def test_only_selects_kernel_weights(only):
    Path("scenario.toml").write_text(CONVOLUTION_SCENARIO)
    symbols = re.findall(r"^  (\S+) = ", repr(neurosim.worked("scenario.toml", only=only)), re.M)
    assert symbols == ["W(K1[1,1,1,1])", "W(K1[1,1,1,2])"]


def test_convolution_handout_shows_the_kernel_and_the_image_as_matrices(cli):
    text = cli("trace", "convolution-by-hand", "--format", "markdown").out
    assert "0.5 & -0.5 \\\\\n0.25 & 1" in text
    assert "1 & 2 & 0 \\\\\n0 & 1 & 3 \\\\\n2 & 1 & 1" in text


def test_kernel_with_padding_only_elements_is_listed_elementwise(cli):
    Path("padded.toml").write_text("""
        network.layers = [{ shape = [1, 1, 2] }, { convolution = [3, 3], padding = 1 }]
        network.activation = "tanh"
        data.inputs = [[1, 2]]
    """)
    assert r"$W(\text{K1[1,1,2,2]}) = " in cli("trace", "padded.toml", "--format", "markdown").out
