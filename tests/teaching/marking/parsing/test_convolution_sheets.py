"""Sheets for `convolution-by-hand`. The expected values are calculated by hand."""

import numpy as np
import pytest

import neurosim

GRADIENT = np.array([[-0.875, 0.875], [1.3125, -0.4375]])


def mark_sheet(text):
    return neurosim.mark("convolution-by-hand", text + "\n")


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (f"grad(K1[1,1]) = {GRADIENT.tolist()}", 4),
        (f"dE/dK1 = {GRADIENT[None, None]}", 4),
        ("K1 = [0.5875 -0.5875; 0.11875 1.04375]\nb1 = [-0.04375]", 5),
        ("a1 = [[0.5, 4.25], [1, 0.25]]\na2 = [4.25, 1]", 6),
        ("W3 = [0.871875, -0.9125]", 2),
    ],
)
def test_each_element_of_an_array_is_marked(text, count):
    marks = mark_sheet(text)
    assert (marks.credit, marks.max_credit) == (count, count)


def test_transposed_kernel_is_credited_only_on_diagonal():
    marks = mark_sheet(f"grad(K1) = {GRADIENT.T.tolist()}")
    assert (marks.credit, marks.max_credit) == (2, 4)


def test_kernel_shape_mismatch_is_reported(cli, tmp_path):
    (tmp_path / "sheet.txt").write_text("o(h2) = 4.25\nK1 = [0.1, 0.2, 0.3]\n")
    assert "expected 4 elements in rows of 2" in cli("mark", "convolution-by-hand", "sheet.txt").out


def test_relu_derivative_is_inferred_from_incorrect_output(cli, tmp_path):
    (tmp_path / "relu.toml").write_text("""
        network.layers = [1, 1, 1]
        network.activation = ["relu", "linear"]
        network.matrices = [{ weights = [[-0.7]] }, { weights = [[0.5]] }]
        data = { inputs = [[1.5]], targets = [[1]] }
        training.rate = 0.1
    """)
    sheet = "o(h1) = 1.05\no(y1) = 0.525\ngrad(x1,h1) = -0.35625\n"  # net(h1) is −1.05
    marks = neurosim.mark("relu.toml", sheet)
    assert (marks.credit, marks.max_credit) == (2, 3)
