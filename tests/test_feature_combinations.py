"""Random combinations of features give bitwise identical results in every execution mode.

The reference is one uninterrupted run on the object engine, whose updates the tests in tests/core
compare with mpmath's derivatives.
"""

from random import Random

import pytest
import tomli_w

import neurosim
from neurosim.core.activations.registry import BUILT_IN_ACTIVATIONS
from neurosim.debugger.positions import Position
from neurosim.debugger.session import DebugSession
from neurosim.tracing.expressions import get_value

pytestmark = pytest.mark.filterwarnings("ignore:training diverged")

ENGINES = ["auto", "objects"]
HIDDEN_ACTIVATIONS = [
    each.name for each in BUILT_IN_ACTIVATIONS if not (each.is_threshold or each.is_softmax)
]
OPTIMIZERS = ["sgd", "sgd", "delta-bar-delta", "adam", "adamw", "rmsprop", "adagrad", "rprop"]
REGRESSION_LOSSES = ["half-sse", "sse", "sse-half-step", "mse", "mae", "huber", "output"]
OUTPUTS = [
    *(("logistic", "cross-entropy"), ("softmax", "cross-entropy"), ("softmax", "cross-entropy")),
    *((name, loss) for name in ("linear", "tanh") for loss in REGRESSION_LOSSES),
]
INPUT_COUNT, OUTPUT_COUNT, ROW_COUNT = 4, 2, 5


def generate_shared_network(random):
    """Return a graph with shortcuts, whose edges share a few parameters."""
    layers = [["a", "b", "c", "d"], ["h", "i"], ["j", "k"], ["y", "z"]]
    weights = {}
    for index, layer in enumerate(layers[1:], 1):
        sources = ["bias", *(u for earlier in layers[:index] for u in earlier)]
        for v in layer:
            weights[v] = {u: f"w{random.randrange(12)}" for u in random.sample(sources, 3)}
    names = sorted({name for row in weights.values() for name in row.values()})
    return {
        "layers": layers,
        "weights": weights,
        "parameters": {name: random.uniform(-1, 1) for name in names},
        "neurons": {"j": {"aggregation": random.choice(["sum", "sum", "max", "product"])}},
    }


def generate_network(random, output_activation):
    hidden_sizes = [random.randint(1, 3) for _ in range(random.randint(1, 2))]
    network = {
        "layers": [INPUT_COUNT, *hidden_sizes, OUTPUT_COUNT],
        "init": random.choice([0.5, "xavier", "he"]),
        "bias": random.random() < 0.8,
    }
    match random.choice(["dense", "shared", "convolution", "recurrent"]):
        case "dense":
            network["shortcuts"] = random.random() < 0.3
            network["frozen"] = ["x1->h1"] * random.randint(0, 1)
        case "shared":
            network = generate_shared_network(random)
        case "convolution":
            convolution = {"convolution": [2, 2], "channels": random.randint(1, 2), "padding": 1}
            pooling = [{"max_pool": [1, 2]}] * random.randint(0, 1)
            convolution["stride"] = random.randint(1, 2)
            network["layers"] = [{"shape": [1, 2, 2]}, convolution, *pooling, OUTPUT_COUNT]
        case "recurrent":
            copies = random.choice(["hidden", "output"][: 1 + (output_activation != "softmax")])
            network["context"] = {"copies": copies, "decay": random.choice([0, 0.5])}
    activations = random.choices(HIDDEN_ACTIVATIONS, k=len(network["layers"]) - 2)
    beta = random.choice([1, 0.7])
    return network | {"activation": [*activations, output_activation], "beta": beta}


def generate_training(random, loss, is_recurrent):
    training = {
        "loss": loss,
        "optimizer": random.choice(OPTIMIZERS),
        "rate": random.choice([0.01, 0.3]),
        "epochs": random.randint(2, 3),
        "batch": random.choice([1, 2, "all"]),
        "shuffle": random.random() < 0.5,
        "decay": random.choice([0, 0.05]),
        "dropout": random.choice([0, 0.3]),
        "noise": random.choice([0, 0, 0.1]),
        "variants": random.sample(["batch-mean", "decay-on-bias"], random.choice([0, 0, 1, 2])),
    }
    if training["optimizer"] in ("sgd", "delta-bar-delta"):
        training["momentum"] = random.choice([0, 0.8])
    if is_recurrent and random.random() < 0.7:
        training["bptt"] = random.choice([1, 2, "all"])
    return training


def generate_document(random):
    output_activation, loss = random.choice(OUTPUTS)
    network = generate_network(random, output_activation)
    data = {
        "inputs": [[random.uniform(-1, 1) for _ in range(INPUT_COUNT)] for _ in range(ROW_COUNT)],
        "targets": random.choices([[0, 1], [1, 0]], k=ROW_COUNT),
    }
    if "context" in network:
        data["sequences"] = random.choice([[5], [3, 2], [1, 3, 1]])
    training = generate_training(random, loss, "context" in network)
    return {"seed": random.randrange(100), "network": network, "data": data, "training": training}


def list_weights(network):
    """Return each weight in hexadecimal, in which NaN equals itself and −0 differs from 0."""
    return [float(edge["weight"]).hex() for *_, edge in network.iterate_edges()]


def train_to_end(scenario, engine):
    run = scenario.start(engine)
    run.advance()
    return run


def train_in_python(network, document, **overrides):
    keywords = {**document["data"], **document["training"], "seed": document["seed"]}
    return neurosim.train(network, **keywords | overrides)


def check_paused_run(scenario, reference, random):
    """Assert that moving between engines by checkpoints reproduces the `reference` run."""
    run = scenario.start()
    while not run.stopped:
        run.advance(random.randint(1, 6))
        checkpoint, run = run.create_checkpoint(), scenario.start(random.choice(ENGINES))
        run.restore_checkpoint(checkpoint)
    assert (run.updates, run.stopped) == (reference.updates, reference.stopped)
    assert list_weights(run.network) == list_weights(reference.network)


def check_python_calls(scenario, document, reference, random):
    single_call_network, multi_call_network = scenario.network.copy(), scenario.network.copy()
    callback = random.choice([None, lambda *_: False])
    result = train_in_python(single_call_network, document, callback=callback)
    assert list_weights(single_call_network) == list_weights(reference.network)
    if result.stopped != "diverged":
        errors = [
            train_in_python(
                multi_call_network, document, epochs=1, engine=random.choice(ENGINES)
            ).error
            for _ in range(result.epochs)
        ]
        assert list_weights(multi_call_network) == list_weights(reference.network)
        assert errors[-1] == result.error == result.history.error[-1]


def check_saved_file(scenario, document, reference, path):
    """Assert that the saved file, which has no optimizer state, trains like a network copy."""
    neurosim.save(scenario, reference.network, path)
    saved_scenario = neurosim.load(path)
    assert list_weights(saved_scenario.network) == list_weights(reference.network)
    inputs = document["data"]["inputs"]
    expected_outputs = neurosim.predict(reference.network, inputs, engine="objects")
    assert (
        neurosim.Predictor(saved_scenario.network)(inputs).tobytes() == expected_outputs.tobytes()
    )
    train_in_python(network_copy := reference.network.copy(), document)
    assert list_weights(train_to_end(saved_scenario, "auto").network) == list_weights(network_copy)


def check_debugger(scenario, reference, random):
    """Assert that the debugger reproduces random events when seeking backward from the end."""
    run, events_by_update = scenario.start(random.choice(ENGINES)), {}
    for event in run.steps():
        events_by_update.setdefault(event.update - 1, []).append(event)
    assert list_weights(run.network) == list_weights(reference.network)
    limits = random.choice([{}, {"skip_threshold": 0}, {"min_pruned_edges": 0}])
    session = DebugSession(scenario, random.choice(ENGINES), **limits)
    session.move_to(Position(reference.updates))
    for update_index in random.choices(list(events_by_update), k=3):
        index, expected = random.choice(list(enumerate(events_by_update[update_index])))
        session.move_to(Position(update_index, index + 1))
        actual = session.frame.last_event
        assert actual.quantity == expected.quantity
        assert float(get_value(actual.value)).hex() == float(expected.value).hex()


def check_combination(seed, directory):
    random = Random(seed)
    document = generate_document(random)
    (path := directory / "scenario.toml").write_text(tomli_w.dumps(document))
    scenario = neurosim.load(path)
    reference = train_to_end(scenario, "objects")
    check_paused_run(scenario, reference, random)
    check_python_calls(scenario, document, reference, random)
    check_debugger(scenario, reference, random)
    if reference.stopped != "diverged":
        check_saved_file(scenario, document, reference, directory / "saved.toml")


@pytest.mark.parametrize("seed", range(30))
def test_execution_modes_match_bitwise(seed, tmp_path):
    check_combination(seed, tmp_path)


@pytest.mark.exhaustive
@pytest.mark.parametrize("first_seed", range(30, 1000, 50))
def test_execution_modes_match_bitwise_on_exhaustive_seeds(first_seed, tmp_path):
    for seed in range(first_seed, first_seed + 50):
        print(f"seed {seed}")
        check_combination(seed, tmp_path)
