"""Mutated scenarios produce a message and a documented exit status, never a traceback."""

import copy
import json
import random
from pathlib import Path

import pytest
import tomli_w

from neurosim import InputError, load
from neurosim.scenario.document import list_bundled_scenarios, parse_overrides, read_document
from neurosim.scenario.runner import run_scenario

BASE_SCENARIOS = [
    "mazur",
    "softmax",
    "perceptron-and",
    "nielsen-adder",
    "hagan",
    "jordan",
    "pdp-xor",
]
NETWORK_SCENARIOS = sorted(Path(__file__).with_name("networks").glob("*.toml"))
VALUES = [0, 1, -1, 2, 0.5, 1e308, -1e308, 1e-320, 2**63 - 1, float("nan"), float("inf"), True]
VALUES += ["", "x1", "bias", "all", "step", "relu", "softmax", "exact", "1/3", "1e999", "\x1b[2J"]
VALUES += [[], [[]], [1], [[1]], ["a"], [["a"], ["a"]], [2, 2], [[1, "a"]], {}, {"a": {}}, [{}]]
VALUES += ["he", "adam", "output", "huber", "leaky-relu:x", "w", [0.5, 0.5], {"name": "rprop"}]
VALUES += [{"w": 1}, {"max_pool": [2, 2]}, {"convolution": [9, 9]}, {"h1": {"aggregation": "max"}}]
KEYS = {
    "network": ["hidden", "beta", "context", "frozen", "fires_at_zero", "init", "construction"],
    "data": ["queries", "test", "validation", "sequences", "task", "file"],
    "training": ["batch", "noise", "patience", "arithmetic", "loss", "rule", "delta_bar_delta"],
}
KEYS["network"] += ["parameters", "matrices", "neurons"]
KEYS["data"] += ["masks"]
KEYS["training"] += ["optimizer", "dropout", "bptt"]
QUANTITIES = ["E", "error", "accuracy", "test.error", "mistakes", "W(", "W(,)", "o()", "o(bias)"]
QUANTITIES += [
    "delta(y)",
    "grad(x1,y)",
    "dW(bias,y)",
    "rate(i1,h1)",
    "theta(h1)",
    "delta(n)",
    "input",
]
QUANTITIES += ["grad(x1)", "grad(w)", "mask(h1)", "moment1(w)", "o(h1@2)", "dW(K1[1,1,1,1])"]


def iterate_entries(table):
    for key in list(table) if isinstance(table, dict) else range(len(table)):
        yield table, key
        if isinstance(table[key], dict | list):
            yield from iterate_entries(table[key])


def generate_mutated_scenario(generator):
    paths = [*map(list_bundled_scenarios().get, BASE_SCENARIOS), *NETWORK_SCENARIOS]
    document = read_document(generator.choice(paths))
    document["expect"] = [document["expect"][0] | {generator.choice(QUANTITIES): "1"}][
        : generator.randrange(2)
    ]
    for _ in range(generator.randint(0, 2)):
        table, key = generator.choice(list(iterate_entries(document)))
        section = generator.choice(list(KEYS))
        if generator.random() < 0.4 and isinstance(document.get(section), dict):
            table, key = document[section], generator.choice(KEYS[section])
        elif generator.random() < 0.2:
            del table[key]
            continue
        table[key] = copy.deepcopy(generator.choice(VALUES))
    if isinstance(document.get("training"), dict):
        document["training"]["epochs"] = 3
    return tomli_w.dumps(document)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(k, marks=pytest.mark.exhaustive) for k in (1, 2, 3))]
)
def test_mutated_scenario_never_raises_an_unhandled_exception(cli, seed):
    generator = random.Random(seed)
    for _ in range(55):
        Path("case.toml").write_text(generate_mutated_scenario(generator), "utf-8")
        command = generator.choice(["run", "run --json --save saved.toml", "trace", "show --json"])
        result = cli(*command.split(), "case.toml")
        assert result.status in (0, 1) or "case.toml" in result.err
        assert "\x1b" not in result.out + result.err
        if "--json" in command and result.status < 2:
            assert json.loads(result.out, parse_constant=pytest.fail)


def test_random_override_or_expectation_runs_or_raises_input_error():
    generator, rejection_count = random.Random(1), 0
    keys = [f"{table}.{key}" for table in KEYS for key in KEYS[table]] + ["seed", "", "network"]
    tokens = [
        *"[]{},=\"'#-1\0\n",
        ".5",
        "1e999",
        "nan",
        "true",
        "h1",
        "1/0",
        "07:32:00",
        "9" * 5000,
    ]
    for _ in range(150):
        text = "".join(generator.choices(tokens, k=generator.randint(1, 3)))
        expectation = f'expect=[{{"{generator.choice(QUANTITIES)}" = "{text}"}}]'
        assignment = generator.choice([f"{generator.choice(keys)}={text}", expectation])
        try:
            run_scenario(load("hagan", parse_overrides([assignment])))
        except InputError:
            rejection_count += 1
    assert 0 < rejection_count < 150
