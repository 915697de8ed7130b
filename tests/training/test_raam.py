from itertools import product

import numpy as np
import pytest

from neurosim import InputError, Network
from neurosim.training.raam import StackMemory, TreeMemory

TREES = ["(a b)", "((a b) c)", "(c (b a))"]


@pytest.fixture(scope="module")
def stack_memory():
    memory = StackMemory(Network.layered([7, 6, 7], "logistic"))
    memory.learn(product([0, 1], repeat=4), rate=0.1, momentum=0.5, epochs=2000, shuffle=True)
    return memory


def test_pop_returns_bits_in_lifo_order(stack_memory):
    for bits in product([0, 1], repeat=4):
        code, popped_bits = stack_memory.empty, []
        for bit in bits:
            code = stack_memory.push(code, bit)
        for _ in bits:
            code, top_bit = stack_memory.pop(code)
            popped_bits.append(top_bit)
        assert popped_bits == list(reversed(bits))


def test_push_returns_hidden_layer_output_for_code_and_bit(stack_memory):
    (w, _), (b, _) = stack_memory.network.to_matrices()
    expected = 1 / (1 + np.exp(-(w @ [*[0.5] * 6, 1] + b)))
    assert stack_memory.push(stack_memory.empty, 1) == pytest.approx(expected, abs=1e-14)
    rounded_code = StackMemory(stack_memory.network, bits=2).push(stack_memory.empty, 1)
    assert rounded_code == pytest.approx(np.round(expected * 3) / 3)


def test_recall_requires_training_and_sufficient_bits(stack_memory):
    stacks = [*product([0, 1], repeat=4), (1,), (0, 1)]
    assert stack_memory.recall(stacks) == 1
    assert StackMemory(stack_memory.network, bits=1).recall(stacks) < 0.8
    assert StackMemory(Network.layered([7, 6, 7], "logistic")).recall(stacks) < 0.3


def test_trees_decode_only_after_training():
    memory = TreeMemory(Network.layered([12, 6, 12], "logistic"), ["a", "b", "c"])
    assert memory.decode(memory.encode("(a b)")) is None
    memory.learn(TREES, rate=0.1, momentum=0.9, epochs=20000, stop_within=0.05)
    assert [memory.decode(memory.encode(tree)) for tree in [*TREES, "c"]] == [*TREES, "c"]
    assert memory.recall(["( a  b )", "(((c c) c) (a a))"]) == 0.5


def test_incompatible_network_or_symbol_raises(stack_memory):
    with pytest.raises(InputError, match="use 6-3-6"):
        TreeMemory(Network.layered([8, 3, 8], "logistic"), "ab")
    with pytest.raises(InputError, match="'d' is not a terminal"):
        TreeMemory(Network.layered([6, 3, 6], "logistic"), "ab").encode("(a d)")
    with pytest.raises(InputError, match="2 is not a bit"):
        stack_memory.push(stack_memory.empty, 2)
