import pytest

from neurosim import Context, InputError, Network, train


@pytest.mark.parametrize(
    ("network_keys", "training_keys", "message"),
    [
        ({}, {"patience": 2}, "requires validation samples"),
        ({}, {"dropout": 0.5}, "requires a hidden layer"),
        ({}, {"masks": [[1]]}, "requires the probability"),
        ({}, {"loss": "output", "stop_error": 0.1}, '"output" has no targets'),
        ({}, {"bptt": 2}, "requires context units"),
        ({"context": Context(-1, forced=True)}, {"bptt": 2}, "the context holds targets"),
        ({"context": Context(-1)}, {"bptt": 2, "patience": 2}, "requires validation samples"),
        ({"activation": "softmax", "context": Context(-1)}, {"bptt": 2}, "through softmax"),
        ({"activation": "softmax"}, {"loss": "mse"}, "require cross-entropy"),
        ({"activation": "softmax"}, {"targets": [[1, 1]]}, "row 1 sums to 2"),
    ],
)
def test_incompatible_settings_are_rejected(network_keys, training_keys, message):
    network = Network.layered([1, 2], **{"activation": "logistic"} | network_keys)
    with pytest.raises(InputError, match=message):
        train(network, [[1]], rate=0.1, **{"targets": [[0, 1]]} | training_keys)
