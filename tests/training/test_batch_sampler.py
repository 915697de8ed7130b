"""The sample order, and the invariance of results to splitting an epoch into blocks."""

import numpy as np
import pytest

import neurosim
from neurosim import InputError, Network
from neurosim.data.samples import Samples, mark_sequence_starts
from neurosim.training.batch_sampler import BatchSampler
from neurosim.training.evaluator import Evaluator
from neurosim.training.random_streams import RandomStreams, argsort_rows
from neurosim.training.settings import Settings


@pytest.mark.parametrize("distinct_count", [2**53, 50], ids=["distinct", "ties"])
@pytest.mark.parametrize("shape", [(3, 500), (300, 1), (300, 2), (300, 3), (300, 4), (300, 5)])
def test_argsort_rows_is_stable(distinct_count, shape):
    keys = (
        np.random.RandomState(1).randint(distinct_count, size=shape, dtype=np.int64)
        / distinct_count
    )
    expected = [sorted(range(shape[1]), key=row.__getitem__) for row in keys]
    assert argsort_rows(keys).tolist() == expected


def get_epoch_order(samples, epoch):
    sampler = BatchSampler(len(samples), Settings(rate=1, shuffle=True, batch=1000), 5)
    updates = range(epoch * sampler.updates_per_epoch, (epoch + 1) * sampler.updates_per_epoch)
    return np.concatenate([sampler.get_chunk(samples, each, 1).order[0] for each in updates])


def test_long_epoch_presents_each_sample_once():
    order = get_epoch_order(Samples(np.zeros((300_001, 1))), epoch=3)
    assert (np.sort(order) == np.arange(300_001)).all()
    assert abs(np.corrcoef(order, np.arange(300_001))[0, 1]) < 0.01


@pytest.mark.parametrize("sequence_count", [1, 7, 2**14, 40_000])
def test_shuffle_permutes_whole_sequences(sequence_count):
    lengths = np.random.RandomState(1).randint(1, 6, sequence_count).tolist()
    sequences = np.split(np.arange(sum(lengths)), np.cumsum(lengths))
    expected = np.concatenate(
        [sequences[k] for k in RandomStreams(5).generate_permutations(sequence_count, 2)[0]]
    )
    samples = Samples(np.zeros((sum(lengths), 1)), None, mark_sequence_starts(lengths))
    assert (get_epoch_order(samples, epoch=2) == expected).all()


@pytest.mark.parametrize(
    ("engine", "shuffle", "row_count"),
    [
        ("auto", False, 70_001),  # more than one block
        ("auto", True, 70_001),
        ("objects", True, 2100),  # more than MAX_LISTED_ROWS
        pytest.param("objects", True, 70_001, marks=pytest.mark.exhaustive),
        pytest.param("objects", False, 70_001, marks=pytest.mark.exhaustive),
    ],
)
def test_large_batch_counts_each_sample_once(engine, shuffle, row_count):
    """From W = 0 the step is σ·Σ x·y, which is exact in small integers."""
    x, y = np.random.RandomState(1).randint(9, size=(2, row_count))
    network = Network.from_matrices([[[0.0]]], None, "linear")
    settings = {"batch": "all", "shuffle": shuffle, "variants": ["batch-mean"]}
    assert neurosim.train(network, x, y, rate=1, engine=engine, **settings).updates == 1
    assert network.weight("x1", "y1") == int(x @ y) / len(x)


@pytest.mark.parametrize(
    ("engine", "last_target"),
    [
        ("auto", [0, 1]),
        ("auto", [1, 1]),
        pytest.param("objects", [1, 1], marks=pytest.mark.exhaustive),
        pytest.param("objects", [0, 1], marks=pytest.mark.exhaustive),
    ],
)
def test_score_is_summed_over_all_blocks(engine, last_target):
    repeat_count = 10_000  # several blocks
    outputs = np.array([[1, 0], [0.25, 0], [1, 0], [0, 1], [0.75, 1]])
    targets = np.array([[1, 0], [1, 0], [0, 1], [0, 1], last_target])
    outputs, targets = (rows.repeat(repeat_count, axis=0) for rows in (outputs, targets))
    network = Network.from_matrices([np.eye(2)], None, "linear")
    result = neurosim.train(network, outputs, targets, rate=0, engine=engine)
    assert result.error == ((targets - outputs) ** 2).sum() / 2
    assert result.accuracy == (4 / 5 if last_target == [0, 1] else 3 / 5)


def test_object_engine_accumulates_the_error_over_blocks():
    network, samples = Network.from_matrices([[[1]]], None, "linear"), np.arange(5.0)[:, None]
    engine = Evaluator(network, engine="objects").engine
    blocks = list(engine.evaluate_blocks(Samples(samples, 0 * samples), "o", -1, block_size=2))
    assert [each.values.ravel().tolist() for each in blocks] == [[0, 1], [2, 3], [4]]
    assert [each.error for each in blocks] == [0.5, 7, 15]


def test_invalid_target_in_a_late_block_reports_its_row():
    targets = np.zeros(100_000)
    targets[77_776] = 2
    with pytest.raises(InputError, match="row 77777 has the target 2 for y1"):
        neurosim.train(Network.layered([1, 1], "logistic"), targets, targets, rate=1)
