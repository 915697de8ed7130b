"""The oracle rejects features that its protocol does not support, and reports the key."""

import sys
from pathlib import Path

import pytest
from oracle_helpers import PROGRAM_DIRECTORY
from probe_io import ACTIVATIONS

import neurosim
from neurosim import oracle

PROGRAM = [sys.executable, str(PROGRAM_DIRECTORY / "student_net.py")]
DATA_TOML = "data = { inputs = [[1, 0.5, -1, 2]], targets = [[1]] }\ntraining.rate = 0.5\n"
DENSE_TOML = 'network.activation = "tanh"\nnetwork.layers = [4, 2, 1]\n'
NAMED_TEMPLATE = """
network.activation = "tanh"
network.layers = [["a", "b", "c", "d"], ["y"]]
network.parameters = { w = 0.3 }
network.weights.y = { a = "w", b = %s, c = 0.1, d = -0.2, bias = 0.1 }
"""
IMAGE_TEMPLATE = 'network.activation = "tanh"\nnetwork.layers = [{ shape = [1, 2, 2] }, %s, 1]\n'


def write_scenario(directory, text):
    path = Path(directory, "scenario.toml")
    path.write_text(DATA_TOML + text)
    return path


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("training.optimizer", DENSE_TOML + 'training.optimizer = "delta-bar-delta"'),
        ("training.loss", DENSE_TOML + 'training.loss = "huber"'),
        ("training.loss", DENSE_TOML + 'training.loss = "output"'),
        ("training.dropout", DENSE_TOML + "training.dropout = 0.5"),
        ("training.variants", DENSE_TOML + 'training.variants = ["no-backward-mask"]'),
        ("training.bptt", DENSE_TOML + "network.context = {}\ntraining.bptt = 2"),
        ("network.activation", DENSE_TOML.replace("tanh", "sin")),
        ("network.neurons", DENSE_TOML + 'network.neurons.h2.aggregation = "product"'),
        ("network.neurons", DENSE_TOML + 'network.neurons.h2.activation = "relu"'),
        ("network.neurons", DENSE_TOML + "network.neurons.h2.beta = 2"),
        ("network.parameters", NAMED_TEMPLATE % '"w"'),
        ("network.layers", IMAGE_TEMPLATE % "{ convolution = [1, 2] }"),
        ("network.layers", IMAGE_TEMPLATE % "{ max_pool = [2, 2] }"),
    ],
)
def test_unsupported_scenario_error_includes_key(cli, key, text):
    path = write_scenario(".", text)
    for result in (cli("check", "--scenario", path, "--", "true"), cli("vectors", path)):
        assert result.status == 2
        assert f"{key}: the protocol does not support" in " ".join(result.err.split())


@pytest.mark.parametrize(
    "text", [NAMED_TEMPLATE % 0.4, DENSE_TOML + 'network.init = "he"', IMAGE_TEMPLATE % 2]
)
def test_aliases_initializations_and_input_shapes_are_supported(tmp_path, text):
    assert oracle.check(PROGRAM, scenario=write_scenario(tmp_path, text)).verdict == "pass"


@pytest.mark.parametrize(
    "options", [{"loss": "mae"}, {"output": "sin"}, {"allow": "no-backward-mask"}]
)
def test_options_reject_names_unsupported_by_protocol(options):
    with pytest.raises(neurosim.InputError, match="of the protocol"):
        oracle.check(PROGRAM, **options)


def test_untested_activations_match_protocol_activations():
    untested = oracle.check(lambda probe: "skip").untested
    assert untested[: untested.index("deep")] == [*ACTIVATIONS[:5], *ACTIVATIONS[7:]]


def test_variants_lists_the_conventions_of_optimizers(cli):
    assert "√(v + ε)" in cli("variants", "epsilon-inside-root").out
