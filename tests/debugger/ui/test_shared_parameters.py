"""Shared parameters, unrolled networks and neurons' gradients, against analytic values."""

from pathlib import Path

import pytest

# h = x + w·h′ from h′ = 0 with w = 1/2, and y = h. For x = 1, 0, 0: h = 1, 1/2, 1/4.
# With targets of 0, δ(h) is −21/16, −5/8 and −1/4, and ∂E/∂w = 5/8·1 + 1/4·1/2 = 3/4.
RECURRENT_SCENARIO = """
[network]
layers = [1, 1, 1]
activation = "linear"
context = {copies = "hidden", start = 0}
weights = {h1 = {x1 = 1, c1 = 0.5}, y1 = {h1 = 1}}
[data]
inputs = [[1], [0], [0], [0]]
targets = [[0], [0], [0], [0]]
[training]
rate = 0.5
bptt = 3
"""
CONVOLUTION_SCENARIO = f"""
[network]
layers = [{{shape = [1, 1, 11]}}, {{convolution = [1, 2]}}, {{max_pool = [1, 10]}}]
activation = "linear"
matrices = [{{weights = [[[[1, 2]]]], biases = [0.5]}}, {{}}]
[data]
inputs = [{list(range(11))}]
[training]
loss = "output"
rate = 0.1
optimizer = "adam"
"""


@pytest.fixture(autouse=True)
def write_scenarios(cli):
    Path("recurrent.toml").write_text(RECURRENT_SCENARIO)
    Path("convolution.toml").write_text(CONVOLUTION_SCENARIO)


def test_why_expands_delta_across_time_steps(debug):
    lines = debug("recurrent.toml", "why delta(h1@1) 3").out.splitlines()
    for step, value in enumerate(["-1.3125", "-0.625", "-0.25"], 1):
        line = next(line for line in lines if f"δ(h1@{step}) = " in line)
        assert (line.index("δ"), line.rpartition(" = ")[2]) == (3 * (step - 1), value)


def test_why_flattens_running_sum(debug):
    assert (
        "ΔW(c1,h1) = σ·o(c1@1)·δ(h1@1) + σ·o(h1@1)·δ(h1@2) + σ·o(h1@2)·δ(h1@3)"
        " = 0.5·0·(-1.3125) + 0.5·1·(-0.625) + 0.5·0.5·(-0.25) = -0.375"
    ) in debug("recurrent.toml", "why dW(c1,h1)").out


@pytest.mark.parametrize("kind", ["grad", "g"])
def test_why_does_not_abbreviate_a_shared_gradient(debug, kind):
    formula = debug("convolution.toml", f"why {kind}(K1[1, 1, 1, 2]) 1").out.splitlines()[1]
    assert all(f"o(x{k + 1})·δ(h{k})" in formula for k in range(1, 11))
    assert formula.endswith(" = 10")  # the last window has the maximum


def test_gradients_are_unchanged_by_weight_update(debug):
    print_commands = "print grad(x1@1); print grad(h1@2); print grad(c1,h1)"
    result = debug("recurrent.toml", f"{print_commands}; sample; {print_commands}; print W(c1,h1)")
    assert result.values == [*[1.3125, 0.625, 0.75] * 2, 0.125]


def test_set_rejects_padding_target(debug):
    result = debug("recurrent.toml", "goto update 1; step; set y(y1@2) = 1; print delta(y1@2)")
    assert "is a padding target" in result.err
    assert result.values == [0]


def test_unrolled_neuron_name_requires_step_suffix(debug):
    assert "such as h1@1" in debug("recurrent.toml", "print delta(h1)").err


def test_why_error_lists_one_term_per_sample_under_bptt(debug):
    assert "└─ E of sample 4 = 0.0078125" in debug("recurrent.toml", "why error").out  # (1/8)² / 2


def test_weights_command_prints_each_kernel_once(debug):
    lines = debug("convolution.toml", "weights; set W(b1[1]) = 3; weights K1").out.splitlines()
    assert lines[::2] == ["  K1[1,1] = [1  2]  b1[1] = 0.5", "  K1[1,1] = [1  2]  b1[1] = 3"]


def test_unknown_parameter_error_includes_suggestion(debug):
    assert "did you mean 'K1[" in debug("convolution.toml", "print W(K1[1,1,1,3])").err


def test_rate_edit_cannot_enable_or_disable_weight_updates(debug):
    assert "must be positive" in debug("convolution.toml", "set rate = 0").err
    options = ("--set", "training.rate=0", "--set", "training.loss=output")
    assert "no training" in debug("recurrent.toml", "set rate = 1", *options).err
