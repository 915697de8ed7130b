"""Matrices, the chain rule's factors and parameter names in the debugger."""

import pytest


def test_step_and_back_move_by_layers(debug):
    stops = debug("mazur", "step; step 3; back", "--notation", "matrix").out.split("Update 1")[1:]
    assert "z1 = W1·a0 + b1" in stops[0]
    assert "z2" not in stops[0]
    assert "δ1 = (W2ᵀ·δ2) ⊙ φ′(z1)" in stops[1]
    assert "δ2 = (a2 − y) ⊙ φ′(z2)" in stops[2]


def test_breakpoint_within_layer_prints_scalar_assignment(debug):
    assert "z(h1) = " in debug("mazur", "break net(h1); continue", "--notation", "matrix").out


def test_print_formats_weight_matrix_with_one_row_per_neuron(debug):
    assert debug("mazur", "print W2").out.splitlines() == ["W2 = ⎡0.4  0.45⎤", "     ⎣0.5  0.55⎦"]


@pytest.mark.parametrize(
    ("notation", "expected"), [("graph", "⎡-0.138499"), ("matrix", "⎡ 0.138499")]
)
def test_printed_delta_uses_notation_sign_convention(debug, notation, expected):
    assert expected in debug("mazur", "delta2", "--notation", notation).out


def test_print_rejects_weight_matrix_of_shortcut_network(debug):
    assert "skips a layer" in debug("xor-shortcut", "print W1").err


def test_chain_rule_factors_match_mazur_after_update(debug):
    script = "sample; print dE/do(o1); print do/dnet(o1); print dnet/dw5; print E(o1); print w5"
    values = [float(line.split()[-1]) for line in debug("mazur", script).out.splitlines()[-5:]]
    expected = [0.74136507, 0.186815602, 0.593269992, 0.274811083, 0.35891648]
    assert values == pytest.approx(expected, abs=5e-9)
