import io
import random
import re
from pathlib import Path

import pytest

import neurosim

PRINTED_VALUE = re.compile(r"^[^\W\d]\S* = (\S+)$", re.MULTILINE)  # the output of `print`
# Pairs of [network] keys and input count. Each network has one output.
NETWORKS = [
    ("layers = [2, 3, 1]", 2),
    ("layers = [{shape = [1, 2, 3]}, {convolution = [1, 2]}, {max_pool = [2, 1]}, 1]", 6),
    ('layers = [1, 2, 1]\ncontext = {copies = "hidden"}', 1),
    ('layers = [1, 2, 1]\ncontext = {copies = "output", decay = 0.5}', 1),
    (
        """layers = [2, 2, 1]
        parameters = {w = 0.5, w5 = -0.3}
        weights = {h1 = {x1 = "w", x2 = "w"}, h2 = {x1 = "w5", x2 = 1}, y1 = {h1 = "w", h2 = 1}}
        neurons = {h1.aggregation = "product", h2 = {aggregation = "max", activation = "sin"}}""",
        2,
    ),
]
OPTIMIZERS = ["sgd", "adam", "adamw", "rmsprop", "adagrad", "rprop", None]  # None: gradients only


@pytest.fixture(
    params=[*range(7), *(pytest.param(k, marks=pytest.mark.exhaustive) for k in range(7, 35))]
)
def mixed_feature_scenario(request):
    """Load a seeded feature mix. 7 seeds cover NETWORKS and OPTIMIZERS; 35 cover all pairs."""
    seed, rng = request.param, random.Random(request.param)
    (network, input_count), optimizer = NETWORKS[seed % 5], OPTIMIZERS[seed % 7]
    loss = rng.choice(["mse", "mae", "huber"])
    rule = f'rate = 0.125\noptimizer = "{optimizer}"\nloss = "{loss}"'
    Path("scenario.toml").write_text(f"""
        [network]
        {network}
        activation = "{rng.choice(["tanh", "gelu", "elu", "leaky-relu:0.1", "silu", "softplus"])}"
        [data]
        inputs = {[[rng.uniform(-1, 1) for _ in range(input_count)] for _ in range(7)]}
        targets = {[[rng.random()] for _ in range(7)]}
        [training]
        {rule if optimizer else 'loss = "output"'}
        {f"bptt = {rng.choice([2, 3])}" if "context" in network else ""}
        batch = {rng.choice([1, 3]) if seed else 1}
        dropout = {rng.choice([0, 0.5]) if seed else 0.5}
        epochs = 3
    """)
    return neurosim.load("scenario.toml")


@pytest.fixture
def debug(cli, monkeypatch):
    """Return a function that pipes commands to the debugger: debug("xor", "step; print E")"""

    def run_script(scenario, script, *options):
        script_bytes = script if isinstance(script, bytes) else script.replace("; ", "\n").encode()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(script_bytes)))
        result = cli("debug", scenario, *options)
        assert result.status == 0, result.err
        result.values = [float(value) for value in PRINTED_VALUE.findall(result.out)]
        return result

    return run_script
