"""Each layer's gradient norm, and the validation curve, in the debugger."""

import math

import pytest


def test_gradient_norms_match_published_weight_changes(debug):
    """Mazur's first update changes each weight by −0.5 times its gradient."""
    hidden_changes = [0.15 - 0.149780716, 0.2 - 0.19956143, 0.25 - 0.24975114, 0.3 - 0.29950229]
    output_changes = [0.4 - 0.35891648, 0.45 - 0.408666186, 0.5 - 0.511301270, 0.55 - 0.561370121]
    expected = [
        2 * math.hypot(*changes) for changes in (hidden_changes, output_changes, output_changes)
    ]
    values = debug("mazur", "print gradients; gradient.2").values
    assert values == pytest.approx(expected, rel=1e-4)


def test_plots_show_gradients_and_validation_error(debug):
    out = debug("overfitting", "epoch 3; plot gradients; plot gradient.1; plot error").out
    assert "gradient norm by layer" in out and "gradient.1 by update" in out
    assert out.partition("v is validation")[2].count("v") > 20
