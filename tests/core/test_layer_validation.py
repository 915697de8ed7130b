import pytest

from neurosim import Context, InputError, Network

IMAGE = {"shape": [1, 2, 2]}
EDGE = ("x1", "y1", 1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"layers": [1, 0]}, "at least one neuron"),
        ({"layers": [["bias"], 1]}, "the bias node's name"),
        ({"layers": [["a"], ["a"]]}, "'a' occurs 2 times"),
        ({"layers": [[" a"], 1]}, "not a valid name"),
        ({"activation": "softmax"}, "two or more"),
        ({"context": Context(2)}, "index of a non-input layer, got 2"),
        ({"neurons": {"y1": {"aggregation": "prod"}}}, r"y1\.aggregation: .* mean 'product'"),
        ({"weights": [EDGE], "matrices": []}, "conflicts with `weights`"),
        ({"parameters": {"w": 1}}, "requires `weights`"),
        ({"weights": [("x1", "y1", "w")]}, "'w', which is not in `parameters`"),
        ({"weights": [EDGE], "parameters": {"w": 1}}, "no edge uses it"),
        ({"layers": [1, 2], "weights": [EDGE]}, "y2 has no incoming edge"),
        ({"layers": [IMAGE, {"max_pool": [3, 1]}]}, r"layers\[2\]\.max_pool: .* larger"),
        ({"layers": [IMAGE, {"convolution": [1, 1], "padding": 1}]}, "smaller than the kernel"),
        ({"layers": [4, {"max_pool": [1, 1]}]}, "no rows and columns"),
        ({"layers": [IMAGE, {"max_pool": [1, 1]}], "shortcuts": True}, "cannot be combined"),
    ],
)
def test_invalid_key_error_includes_cause(keys, message):
    with pytest.raises(InputError, match=message):
        Network.layered(**{"layers": [1, 1], "activation": "tanh"} | keys)
