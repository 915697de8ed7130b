"""A network edit applies from the next update on both engines, or both engines reject it."""

import math

import pytest

from neurosim import Context, InputError, Network, load, predict, train

ENGINES = ["objects", "auto"]


def get_weights(network):
    return {(u.name, v.name): weight for u, v, weight in network.graph.edges(data="weight")}


def add_edge(network, u, v, **attributes):
    network.graph.add_edge(network[u], network[v], **attributes)


def replace_edge(network):
    network.graph.remove_edge(network["h1"], network["o1"])
    add_edge(network, "h1", "o1", weight=0.4)


EDITS = {
    "freeze": lambda network: network.freeze("h1", "o1"),
    "unfreeze": lambda network: network.get_edge("bias", "h1").update(frozen=False),
    "add_edge": lambda network: add_edge(network, "i1", "o1", weight=0.3),
    "remove_edge": lambda network: network.graph.remove_edge(network["h1"], network["o1"]),
    "replace_edge": replace_edge,
    "weight": lambda network: network.get_edge("h1", "o1").update(weight=2),
    "beta": lambda network: setattr(network["h1"], "beta", 2),
    "activation": lambda network: setattr(network["h1"], "activation", network["i1"].activation),
}
INVALID_EDITS = {
    "bias.o": lambda network: setattr(network.bias, "o", -1),
    "cycle": lambda network: add_edge(network, "o1", "h1", weight=1),
    "the weight is None": lambda network: add_edge(network, "i1", "o1"),
    "the weight is nan": lambda network: network.get_edge("h1", "o1").update(weight=math.nan),
    "the weight is 0.5": lambda network: network.get_edge("h1", "o1").update(weight="0.5"),
    "added or removed": lambda network: network.graph.remove_node(network["h1"]),
    "renamed": lambda network: setattr(network["h1"], "name", "h9"),
    "moved": lambda network: network.layers[1].reverse(),
    "beta": lambda network: setattr(network["h1"], "beta", -1),
    "neurosim.Activation": lambda network: setattr(network["h1"], "activation", "tanh"),
    "number of inputs": lambda network: setattr(network, "context", Context()),
    "h1": lambda network: network.graph.remove_edges_from([*network.graph.in_edges(network["h1"])]),
}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", EDITS)
def test_edit_between_updates_equals_training_the_edited_network(name, engine):
    run = load("mazur").start(engine)
    run.advance(1)
    EDITS[name](run.network)
    expected = run.network.copy()
    train(expected, [[0.05, 0.1]], [[0.01, 0.99]], rate=0.5, epochs=3, engine="objects")
    run.advance(3)
    assert get_weights(run.network) == get_weights(expected)


@pytest.mark.parametrize("optimizer", [{"momentum": 0.9}, {"delta_bar_delta": {}}])
@pytest.mark.parametrize("name", EDITS)
def test_engines_agree_on_optimizer_state_after_edit(name, optimizer):
    scenario = load("mazur", {f"training.{key}": value for key, value in optimizer.items()})
    runs = [scenario.start(engine) for engine in ENGINES]
    for run in runs:
        run.advance(2)
        EDITS[name](run.network)
        run.advance(2)
        run.network.get_edge("h1", "o2")["frozen"] = True
        run.advance(2)
        run.network.get_edge("h1", "o2")["frozen"] = False
        run.advance(2)
    assert get_weights(runs[0].network) == get_weights(runs[1].network)


@pytest.mark.parametrize("engine", ENGINES)
def test_freezing_edge_preserves_momentum_of_other_edges(engine):
    edited_run, unedited_run = (
        load("mazur", {"training.momentum": 0.9}).start(engine) for _ in range(2)
    )
    edited_run.advance(2)
    edited_run.network.freeze("h1", "o1")
    edited_run.advance(1)
    unedited_run.advance(3)
    assert edited_run.network.weight("h2", "o2") == unedited_run.network.weight("h2", "o2")
    assert edited_run.network.weight("h1", "o1") != unedited_run.network.weight("h1", "o1")


@pytest.mark.parametrize("engine", ENGINES)
def test_edge_added_during_steps_is_trained_from_next_update(engine):
    run = load("mazur", {"training.epochs": 2}).start(engine)
    update_numbers = []
    for event in run.steps():
        if (event.update, event.quantity) == (1, "delta(o1)"):
            add_edge(run.network, "i1", "o1", weight=0.3)
        if event.quantity == "W(i1,o1)":
            update_numbers.append(event.update)
    assert update_numbers == [2]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("message", INVALID_EDITS)
def test_invalid_edit_is_rejected(message, engine):
    run = load("mazur").start(engine)
    INVALID_EDITS[message](run.network)
    with pytest.raises(InputError, match=message):
        run.advance(1)
    assert run.updates == 0


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("weight", [math.inf, math.nan, None, "0.5"])
def test_predict_rejects_invalid_weight(weight, engine):
    network = Network.layered([1, 1], "linear")
    network.get_edge("x1", "y1")["weight"] = weight
    with pytest.raises(InputError, match="give a finite number"):
        predict(network, [[1]], engine=engine)
