"""The extension rejects arguments that would cause an out-of-bounds access."""

import numpy as np
import pytest

from neurosim.core.rule import Rule
from neurosim.engines.fast import _kernels, hardware, marshalling, support

WEIGHT, PREVIOUS, NET, OUTPUT = map(support.COLUMNS.index, ["weight", "previous", "net", "o"])
OPTIMIZER_STATE = len(support.COLUMNS)
INPUTS, TARGETS = np.ones((3, 2)), np.ones((3, 1))


def create_network(
    instruction_set=0,
    thread_count=1,
    widths=(2, 1),
    activation=0,
    sources=(0, 1, 3),
    destinations=(2, 2, 2),
    optimizer=0,
    constant_count=0,
    state_count=0,
    context_layer=0,
    parameter_indices=None,
    is_max=False,
    step_count=1,
):
    """Return a network handle; by default with two inputs, the bias and one output."""
    return _kernels.create_network(
        instruction_set,
        thread_count,
        (np.int32(widths), np.full(3, activation, np.uint8), *np.ones((2, 3)), np.full(3, is_max)),
        (np.int32(sources), np.int32(destinations), np.zeros(3, bool), parameter_indices),
        marshalling.marshal_rule(Rule(rate=0.5)),
        (optimizer, np.ones(constant_count), np.ones(state_count)),
        (context_layer, 0.0, 0.0, False, step_count),
        np.zeros(len(widths)),
    )


def train_chunk(
    inputs=INPUTS,
    targets=TARGETS,
    starts=None,
    target_counts=None,
    order=((0, 2),),
    batch_size=1,
    max_updates=99,
    is_sum_only=False,
    counter_count=3,
    criteria=(),
):
    samples, counters = (
        (inputs, targets, starts, target_counts, None),
        np.zeros(counter_count, np.int64),
    )
    options = batch_size, max_updates, is_sum_only, counters, *criteria
    return _kernels.train_chunk(create_network(), samples, np.array(order), *options)


def evaluate_samples(rows=(0, 3), layer=1, column=OUTPUT, output=None):
    samples = INPUTS, *[None] * 4
    return _kernels.evaluate_samples(create_network(), samples, rows, (0, 0), layer, column, output)


def test_valid_arguments_are_accepted():
    assert train_chunk() == (2, True)
    assert evaluate_samples() == (0, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"instruction_set": 3}, "3 is not supported"),
        *(({"thread_count": n}, "thread_count") for n in (0, hardware.MAX_THREAD_COUNT + 1)),
        ({"widths": (3,)}, "at least 2 layers"),
        ({"widths": (2, 1, 0)}, "empty"),
        ({"widths": (2, 2)}, "sum is not the number of neurons"),
        ({"activation": len(support.ACTIVATIONS)}, "activations: an index is out of range"),
        ({"sources": (-1, 1, 3)}, "later layer"),
        ({"sources": (0, 1, 2)}, "later layer"),
        ({"sources": (0, 1, 4)}, "later layer"),
        ({"sources": (0, 0, 1)}, "not sorted"),
        ({"destinations": (-1, 2, 2)}, "later layer"),
        ({"destinations": (2, 2, 3)}, "destinations: an index is out of range"),
        ({"destinations": (2, 2)}, r"expected shape\[0\] = 3, got 2"),
        ({"optimizer": -1}, "optimizer: the index"),
        ({"optimizer": len(support.OPTIMIZERS)}, "optimizer: the index"),
        ({"constant_count": 99}, "number of constants"),
        ({"state_count": 99}, "state columns"),
        ({"parameter_indices": np.int32([0, 2, 1])}, "order of first use"),
        ({"parameter_indices": np.int32([0, -1, 1])}, "order of first use"),
        ({"parameter_indices": np.int32([0, 0])}, "parameter_indices: expected shape"),
        ({"parameter_indices": np.int32([0, 0, 1])}, "is_online: .* batch variant"),
        ({"is_max": True}, "is_online: .* batch variant"),
        ({"step_count": 0}, "step_count"),
        ({"step_count": 2, "context_layer": 1}, "step_count"),
        ({"context_layer": 2}, "context"),
        ({"context_layer": -1}, "context"),
    ],
)
def test_invalid_network_is_rejected(arguments, message):
    with pytest.raises(ValueError, match=message):
        create_network(**arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"inputs": np.ones((3, 3))}, r"inputs: expected shape\[1\] = 2, got 3"),
        ({"inputs": np.ones(6)}, "inputs: expected ndim 2, got 1"),
        ({"inputs": INPUTS.astype(np.float32)}, "inputs: .* type code in 'dB', got 'f'"),
        ({"inputs": INPUTS.astype(INPUTS.dtype.newbyteorder())}, "inputs: .* type code"),
        ({"inputs": np.zeros(49, np.uint8)[1:].view(float).reshape(3, 2)}, "inputs: .* aligned"),
        ({"inputs": np.ones((3, 4))[:, ::2]}, "contiguous"),
        ({"targets": np.ones((2, 1))}, "targets: expected shape"),
        ({"targets": None}, "targets: expected an array"),
        ({"starts": np.ones(2, bool)}, "starts: expected shape"),
        *(({"target_counts": np.int64([1, n, 1])}, f"target_counts: {n} is") for n in (-1, 2)),
        ({"order": [[3]]}, "order: the index 3 is out of range"),
        ({"order": [[-1]]}, "order: the index -1 is out of range"),
        ({"order": np.zeros((1, 0), np.int64)}, "empty"),
        ({"order": np.zeros((1, 1), np.int32)}, "order: .* type code"),
        ({"batch_size": 0}, "batch_size: .* got 0"),
        ({"batch_size": 2}, "batch_size: .* got 2"),
        ({"max_updates": 0}, "max_updates"),
        ({"is_sum_only": True}, "online variant has no sums"),
        ({"counter_count": 2}, "counters: expected shape"),
        ({"criteria": ((INPUTS, *[None] * 4), 1.0, 1.0, False)}, "targets: expected an array"),
    ],
)
def test_invalid_chunk_is_rejected(arguments, message):
    with pytest.raises(ValueError, match=message):
        train_chunk(**arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"layer": 2}, "no output column"),
        ({"layer": -1}, "no output column"),
        ({"column": WEIGHT}, "no output column"),
        ({"layer": 0, "column": NET}, "no output column"),
        ({"output": np.ones((2, 1))}, "shape"),
        ({"layer": 0, "output": np.ones((3, 1))}, "shape"),
        ({"output": np.frombuffer(bytes(24)).reshape(3, 1)}, "read-only"),
        *(({"rows": rows}, "rows: .* out of range") for rows in [(-1, 2), (2, 1), (0, 4)]),
    ],
)
def test_invalid_evaluation_is_rejected(arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate_samples(**arguments)


@pytest.mark.parametrize("is_write", [False, True])
@pytest.mark.parametrize(
    ("column", "length"),
    [(WEIGHT, 2), (OUTPUT, 4), (PREVIOUS, 3), (OPTIMIZER_STATE, 3), (-1, 3), (99, 3)],
)
def test_invalid_column_is_rejected(is_write, column, length):
    with pytest.raises(ValueError, match=r"shape|no column"):
        _kernels.copy_column(create_network(), column, np.ones(length), is_write)


def test_non_capsule_handle_is_rejected():
    with pytest.raises(ValueError, match="PyCapsule"):
        _kernels.copy_column(object(), WEIGHT, np.ones(3), False)
