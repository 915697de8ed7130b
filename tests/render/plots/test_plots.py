import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import neurosim
from neurosim.formatting import transliterate_text
from neurosim.render.plots.charts import LineChart, build_output_chart
from neurosim.render.plots.learning_curve import record_curve
from neurosim.render.plots.terminal import render_chart, render_sparkline


def test_learning_curve_matches_published_errors():
    errors = record_curve(neurosim.load("mazur").start(), 10_000).get_errors_until(10_000)
    assert [errors[0], errors[10_000]] == pytest.approx([0.298371109, 0.0000351], abs=1e-8)
    assert 64 <= len(errors) <= 256


def test_surface_maps_first_input_to_x_axis():
    run = neurosim.load("goodfellow-xor", {"network.activation": "linear"}).start()
    run.network.graph.succ[run.network.inputs[0]][run.network.layers[1][0]]["weight"] = 3
    surface = build_output_chart(run, (7, 5))
    x, y = np.meshgrid(surface.x, surface.y)
    assert surface.z == pytest.approx((3 * x + y) - 2 * (x + y - 1))


def test_terminal_plot_shows_xor_decision_regions(cli):
    out = cli("run", "xor", "--plot").out
    assert "error by epoch" in out
    top, bottom = (line for line in out.splitlines() if line.startswith("│") and "X" in line)
    assert "▓X▓" in top and " O " in top and top.index("X") < top.index("O")
    assert bottom.index("O") < bottom.index("X")


def test_surface_of_one_hot_targets_shows_the_predicted_class(cli):
    Path("classes.toml").write_text("""
        network.layers = [2, ["left", "right"]]
        network.activation = "linear"
        network.weights = { left.x1 = -1, left.x2 = 0, right.x1 = 1 }
        data = { inputs = [[-1, 0], [1, 1]], targets = [[1, 0], [0, 1]] }
    """)
    out = cli("run", "classes.toml", "--plot").out
    rows = [line.split("│")[1] for line in out.splitlines() if line.startswith("│")]
    assert rows and all(re.fullmatch("a+b+", row.lower()) for row in rows)
    assert "a left, b right" in out
    assert cli("run", "classes.toml", "--plot", "classes.png").status == 0


def test_single_input_network_plots_function_with_targets(cli):
    assert "with the targets" in cli("run", "--plot", "hagan").out


def test_plot_file_does_not_affect_json_output(cli):
    assert cli("run", "perceptron-and", "--plot", "run.png", "--json").json["accuracy"] == 1
    width, height = Image.open("run.png").size
    assert width > 2 * height  # the curve and the surface


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["xor", "--plot", "run.jpeg"], "must end in"),
        (["xor", "--json", "--plot"], "requires a file"),
        (["xor", "mazur", "--plot"], "one scenario"),
    ],
)
def test_invalid_plot_arguments_fail_before_training(cli, arguments, expected_message):
    result = cli("run", *arguments)
    assert (result.status, result.out) == (2, "") and expected_message in result.err


def test_sparkline_interpolates_at_even_intervals():
    assert render_sparkline({0: 7.0, 1: 6.0, 7: 0.0}, 20) == "█▇▆▅▄▃▂▁"


@pytest.mark.parametrize(
    ("values", "title"),
    [
        ([1e30, 1e30], "W (in units of 1e30) by update"),
        ([0, -2e-200], "W (in units of 1e-200) by update"),
        ([-3, -3 + 1e-15], "W by update"),
    ],
)
def test_flat_or_extreme_curve_fits_terminal_width(values, title):
    lines = render_chart(LineChart("W", "update", np.array([0.0, 1.0]), np.array(values)), 80, 24)
    assert lines[0].plain == title and max(line.cell_len for line in lines) <= 80


@pytest.mark.parametrize("name", ["hagan", "xor"])
def test_transliteration_preserves_chart_alignment(name):
    lines = render_chart(
        build_output_chart(neurosim.load(name).start(), (21, 10)), 80, 24, has_unicode=False
    )
    assert len(lines) > 10
    ascii_lines = [transliterate_text(line.plain) for line in lines]
    assert all(map(str.isascii, ascii_lines))
    assert list(map(len, ascii_lines)) == list(map(len, lines))


def test_output_chart_applies_variants_in_exact_arithmetic():
    overrides = {"training.arithmetic": "exact", "training.variants": ["bias-ignored"]}
    run = neurosim.load("hagan", overrides | {"network.activation": "linear"}).start()
    chart = build_output_chart(run, (7, 5))
    assert chart.y == pytest.approx((0.27 * -0.09 + 0.41 * 0.17) * chart.x)  # Hagan's weights
