"""A public function either raises InputError for an argument of an invalid type, or accepts it."""

from contextlib import suppress

import networkx as nx
import pytest

import neurosim
from neurosim import Context, InputError, Network, StackMemory, TreeMemory

INVALID_VALUES = [None, 3, 0.2, "text", "a\0b", [], [None], [[None]], {}, {1: 2}, object()]
ROWS = {"inputs": [[0, 1]], "targets": [[1]]}


def make_network(layers=(2, 2, 1)):
    return Network.layered(layers, "logistic")


def make_stack_memory():
    return StackMemory(make_network([3, 2, 3]))


def make_tree_memory():
    return TreeMemory(make_network([4, 2, 4]), ["A", "B"])


# name: (function, valid arguments, names of further keyword parameters)
CALLS = {
    "load": lambda: (neurosim.load, {"scenario": "mazur"}, "overrides"),
    "train": lambda: (
        neurosim.train,
        {"network": make_network(), **ROWS, "rate": 1},
        "validation sequences seed engine epochs batch variants delta_bar_delta",
    ),
    "predict": lambda: (
        neurosim.predict,
        {"network": make_network(), "inputs": [[0, 1]]},
        "to_layer from_layer bits sequences engine arithmetic",
    ),
    "worked": lambda: (neurosim.worked, {"scenario": "mazur"}, "after only notation digits full"),
    "advance": lambda: (neurosim.load("and").start().advance, {}, "updates"),
    "layered": lambda: (
        Network.layered,
        {"layers": [2, 1], "activation": "tanh"},
        "weights beta fires_at_zero init bias shortcuts context seed",
    ),
    "from_matrices": lambda: (
        Network.from_matrices,
        {"weights": [[[1]]]},
        "biases activation beta",
    ),
    "from_graph": lambda: (
        Network.from_graph,
        {"graph": nx.DiGraph([("x", "y", {"weight": 1})])},
        "activation",
    ),
    "freeze": lambda: (make_network().freeze, {"u": "x1"}, "v"),
    "Context": lambda: (Context, {}, "layer decay start forced"),
    "StackMemory": lambda: (StackMemory, {"network": make_network([3, 2, 3])}, "bits engine"),
    "TreeMemory": lambda: (
        TreeMemory,
        {"network": make_network([4, 2, 4]), "terminals": ["A"]},
        "",
    ),
    "learn_stacks": lambda: (make_stack_memory().learn, {"items": [[1]], "rate": 1}, "seed"),
    "recall_stacks": lambda: (make_stack_memory().recall, {"items": [[1]]}, ""),
    "push": lambda: (make_stack_memory().push, {"code": [0, 0], "bit": 1}, ""),
    "learn_trees": lambda: (make_tree_memory().learn, {"items": ["(A B)"], "rate": 1}, ""),
    "recall_trees": lambda: (make_tree_memory().recall, {"items": ["(A B)"]}, ""),
    "encode": lambda: (make_tree_memory().encode, {"tree": "(A B)"}, ""),
    "decode": lambda: (make_tree_memory().decode, {"code": [0, 0]}, ""),
}


@pytest.mark.parametrize("name", CALLS)
def test_invalid_argument_raises_only_input_error(name):
    function, arguments, other_names = CALLS[name]()
    function(**arguments)
    failures = []
    for parameter in [*arguments, *other_names.split()]:
        for value in INVALID_VALUES:
            try:
                with suppress(InputError):
                    function(**arguments | {parameter: value})
            except Exception as error:
                failures.append(f"{parameter}={value!r}: {error!r}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: neurosim.load(3), "scenario: expected a path"),
        (lambda: neurosim.train(make_network(), **ROWS, rate=1, validation=0.2), "validation: "),
        (lambda: neurosim.load("iris", {"data.file": "a\0b"}), "NUL"),
    ],
)
def test_error_includes_argument_name(call, message):
    with pytest.raises(InputError, match=message):
        call()
