import numpy as np
import pytest

from neurosim import InputError
from neurosim.data.trees import Forest, format_tree, parse_tree

TREES = ["(a b)", "((a b) c)", "(c (b a))"]


def test_pair_sample_concatenates_child_codes():
    leaves = {"a": np.array([1.0]), "b": np.array([2.0]), "c": np.array([3.0])}
    forest = Forest(map(parse_tree, TREES), leaves, input_count=2)

    def join_digits(rows):
        return rows @ [[10], [1]]

    assert forest.build_samples(join_digits).inputs.tolist() == [[1, 2], [2, 1], [12, 3], [3, 21]]
    assert forest.encode_roots(join_digits).ravel().tolist() == [12, 123, 51]


def test_tree_text_round_trips():
    assert parse_tree("((a, b)c)") == (("a", "b"), "c")
    assert format_tree((("a", "b"), "c")) == "((a b) c)"


@pytest.mark.parametrize("text", ["", "(a)", "(a b c)", "(a b", "(a b))", "a b", "(" * 5000])
def test_malformed_tree_raises(text):
    with pytest.raises(InputError, match=r"not a tree|maximum depth"):
        parse_tree(text)
