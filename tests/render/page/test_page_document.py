"""The page's data and limits, without a browser."""

import json
import re
import zlib
from base64 import b64decode
from html import unescape
from pathlib import Path

import pytest

import neurosim

DIVERGING_ARGUMENTS = ["xor", "--set", "training.rate=1e6", "--set", "network.activation=linear"]
LINK = re.compile(r'<a data-source="(\d+)">(.*?)</a>')


def read_data(html):
    return json.loads(zlib.decompress(b64decode(re.search(r'id="data">([^<]+)', html)[1])))


def parse_number(text):
    return float(text.replace("−", "-"))


def list_trace_events(cli, *arguments):
    return list(map(json.loads, cli("trace", *arguments, "--json").out.splitlines()))


@pytest.mark.parametrize(
    "arguments",
    [
        ["perceptron-and", "--updates", 6, "--after", 2],
        ["adam-by-hand", "--updates", 2],
        pytest.param(["aima-momentum", "--gradients"], marks=pytest.mark.exhaustive),
        ["dropout-by-hand", "--gradients", "--only", "W"],
        ["convolution-by-hand"],
        ["bptt-by-hand"],
        ["product-gate"],
        ["xor-threshold"],
        ["updated-weights"],
        pytest.param(
            ["jordan", "--updates", 3, "--set", "training.epochs=2"], marks=pytest.mark.exhaustive
        ),
        pytest.param(
            ["pdp-xor", "--only", "W", "--set", "training.epochs=2"], marks=pytest.mark.exhaustive
        ),
        ["hagan", "--set", "training.arithmetic=exact", "--set", "network.activation=relu"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_lines_match_trace_and_operands_match_sources(cli, arguments):
    result = cli("trace", *arguments, "--format", "html", "--digits", 17)
    assert result.status == 0, result.err
    views = read_data(result.out)["views"]
    actual = [
        {key: line[key] for key in ("update", "sample", "step", "quantity")}
        | {"value": parse_number(LINK.sub(r"\2", line["sides"][-1]))}
        for line in views[0]["lines"][1 : views[0]["end"] + 1]
    ]
    assert actual == list_trace_events(cli, *arguments)
    for lines in (view["lines"] for view in views if view["notation"] != "matrix"):
        operands = LINK.findall("".join(side for line in lines[1:] for side in line["sides"]))
        assert operands
        for index, text in operands:
            symbol, *_, value = lines[int(index)]["sides"]
            assert text in (symbol, LINK.sub(r"\2", value))


def test_formula_does_not_repeat_its_result():
    lines = read_data(neurosim.worked("adam-by-hand", only="o").html())["views"][0]["lines"]
    assert [LINK.sub(r"\2", side) for side in lines[1]["sides"]] == ["o(f)", "net(f)", "0.7"]


def test_mazur_page_includes_all_views_within_300_kb_of_ascii(cli):
    html = cli("trace", "mazur", "--format", "html", "--notation", "nielsen").out
    views = [(view["notation"], view["gradients"]) for view in read_data(html)["views"]]
    assert len(html.encode("ascii")) < 300_000
    assert views[0] == ("nielsen", False)
    notations = ("graph", "haykin", "matrix", "names", "nielsen")
    assert sorted(views) == [(name, flag) for name in notations for flag in (False, True)]


def test_last_frame_error_matches_run(cli):
    arguments = [
        "hagan",
        "--set",
        "training.epochs=130",
        "--set",
        "training.rate=0.001",
    ]  # more epochs than frames
    frames = read_data(cli("trace", *arguments, "--format", "html", "--digits", 17).out)["frames"]
    expected = cli("run", *arguments, "--json").json
    assert parse_number(frames[-1]["errors"][0]) == expected["error"]
    assert frames[-1]["label"].startswith(f"Update {expected['updates']:,} ")


def test_frames_report_training_and_validation_error():
    network = neurosim.Network.from_matrices([[[2.0]]], [[0.0]], activation="linear")
    solution = neurosim.worked(network, [[1]], [[1]], validation=([[2]], [[1]]), rate=0.5, epochs=1)
    frames = read_data(solution.html())["frames"]
    # W = 2 and b = 0, then W = 1.5 and b = −0.5; E = (y − o)²/2.
    assert [frame["errors"] for frame in frames] == [["0.5", "4.5"], ["0", "1.125"]]


@pytest.mark.parametrize("flags", [["--updates", 30], ["--after", 30]])
def test_divergence_outputs_page_and_exits_with_status_1(cli, flags):
    result = cli("trace", *DIVERGING_ARGUMENTS, *flags, "--format", "html")
    assert result.status == 1
    assert "diverged in update 5" in result.err
    assert result.out.count("diverged in update 5") == 2  # in each panel
    assert read_data(result.out)["frames"][-1]["label"] == "Update 4 (epoch 1)"


@pytest.mark.parametrize(("inputs", "has_plot"), [([[1e17]], True), ([[1e308], [-1e308]], False)])
def test_page_renders_for_extreme_input_magnitudes(inputs, has_plot):
    html = neurosim.worked(neurosim.Network.layered([1, 1], "tanh"), inputs).html()
    assert ('id="output"' in html) == has_plot


def test_large_network_is_summarized_by_layer():
    network = neurosim.Network.layered([64, 2], "tanh")
    solution = neurosim.worked(
        network, [[0.5] * 64], [[0, 1]], rate=0.1, epochs=1, notation="matrix"
    )
    html = unescape(solution.html())
    assert all(text in html for text in ("inputs (64)", "59 more", "root mean square"))
    assert len(html) < 200_000


def test_forward_only_page_reports_sample_truncation():
    solution = neurosim.worked(neurosim.Network.layered([1, 1], "tanh"), [[0.5]] * 40)
    assert "the first 32 of 40 samples" in solution.html()


def test_edge_visit_limit_applies_to_forward_only_page(cli):
    Path("wide.toml").write_text(f"""
        network = {{ layers = [99, 100], activation = "tanh" }}
        data.inputs = {[[0] * 99] * 31}
    """)
    assert "got 10,000 × 31" in cli("trace", "wide.toml", "--format", "html").err


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            ["mazur", "--updates", 5000],
            "1,000 updates, got 5,000; reduce the trace with fewer --updates",
        ),
        (
            ["digits", "--updates", 900],
            "2,410 × 900; reduce the trace with fewer --updates or --notation",
        ),
        (["digits-convolution"], "--only (for example, the neuron y1) or --set training.batch=1"),
    ],
)
def test_page_size_error_suggests_flags(cli, arguments, expected):
    result = cli("trace", *arguments, "--format", "html")
    assert (result.status, result.out) == (2, "")
    assert expected in " ".join(result.err.split())


def test_page_size_error_suggests_python_keywords():
    network = neurosim.Network.layered([1, 1], "tanh")
    solution = neurosim.worked(network, [[1]], [[0]], rate=0.1, epochs=1001, updates=1001)
    with pytest.raises(neurosim.InputError, match="fewer updates or notation='matrix'"):
        solution.html()


def test_worked_html_equals_cli_output(cli):
    flags = ["--only", "delta", "--notation", "haykin", "--updates", 2, "--after", 1]
    solution = neurosim.worked(
        "cornell-perceptron", only="delta", notation="haykin", updates=2, after=1
    )
    assert solution.html() == cli("trace", "cornell-perceptron", *flags, "--format", "html").out


@pytest.mark.parametrize(("name", "has_masks"), [("dropout-by-hand", True), ("mazur", False)])
def test_forward_only_page_has_mask_rows_only_for_explicit_masks(cli, name, has_masks):
    keys = "--set=training.epochs=0", "--set=training.dropout=0.5"
    html = cli("trace", name, "--format", "html", *keys).out
    assert "<svg" in html and ('data-kind="mask"' in html) == has_masks
