from fractions import Fraction
from pathlib import Path

import pytest

SCENARIO_TEMPLATE = """
[network]
layers = [1, 1]
activation = "step"
weights.y1 = {{ x1 = {}, bias = {} }}
[data]
inputs = [{}]
targets = [0]
test = {{ inputs = [{}], targets = [0] }}
"""


@pytest.mark.parametrize(
    ("weight", "bias", "x"),
    [
        ("0.30000000000000000001", "-0.3", "1"),
        ("3", "-1", "0.33333333333333333334"),
        ("9007199254740993", "-9007199254740992", "1"),
        ("1e-400", "0", "1"),
    ],
)
def test_exact_arithmetic_uses_digits_beyond_float64(cli, weight, bias, x):
    assert Fraction(weight) * Fraction(x) + Fraction(bias) > 0
    Path("unit.toml").write_text(SCENARIO_TEMPLATE.format(weight, bias, x, x))
    assert cli("run", "unit.toml", "--save", "saved.toml").status == 0
    for file in ("unit.toml", "saved.toml"):
        report = cli("run", file, "--json").json
        assert (report["outputs"], report["test"]["accuracy"]) == ([[1]], 0)
    float64_overrides = ["training={rate=0,epochs=0}", "training.arithmetic=float64"]
    report = cli("run", "unit.toml", "--json", *(f"--set={key}" for key in float64_overrides)).json
    assert report["outputs"] == [[0]]


def test_exact_arithmetic_uses_all_digits_of_the_rate(cli):
    expect = '[[expect]]\nafter = 1\n"W(x1,y1)" = "0.89999999999999999999"'
    Path("unit.toml").write_text(SCENARIO_TEMPLATE.format(1, 0, 1, 1) + expect)
    overrides = ["training.rule=perceptron", "training.rate=0.10000000000000000001"]
    assert cli("run", "unit.toml", *(f"--set={key}" for key in overrides)).status == 0


@pytest.mark.parametrize("weight", ["1e-999999999", "0." + "3" * 5000, f'"{10**400}/3"'])
def test_oversized_number_is_rejected(cli, weight):
    Path("unit.toml").write_text(SCENARIO_TEMPLATE.format(weight, 0, 1, 1))
    result = cli("run", "unit.toml")
    assert result.status == 2
    assert "exceeds 1,000 digits" in result.err or "give a finite number" in result.err
