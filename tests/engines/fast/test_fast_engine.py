"""The fast engine within a run: its selection, and its synchronization with the graph."""

import os
import signal
import threading
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from engine_comparison import assert_engines_agree, create_run, summarize_run

import neurosim
from neurosim import Activation, InputError, Network
from neurosim.data.samples import Samples
from neurosim.engines.fast import _kernels, marshalling, support
from neurosim.engines.protocol import TrainingChunk
from neurosim.training.run import Run
from neurosim.training.settings import Settings

XOR = Samples(np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0.0], [1], [1], [0]]))
SQUARE = Activation("square", lambda x: x * x, lambda x: 2 * x)


def create_network(activation="logistic"):
    return Network.layered([2, 3, 1], activation)


def test_auto_selects_the_fast_engine():
    run = Run(create_network(), XOR, Settings(rate=0.5))
    assert (run.engine.name, run.fallback_reason) == ("fast", None)


@pytest.mark.parametrize(
    ("network", "settings", "reason"),
    [
        (create_network("linear"), {"arithmetic": "exact"}, "the arithmetic is exact"),
        (create_network(SQUARE), {}, "h1 has an activation written in Python, 'square'"),
        (create_network(replace(SQUARE, name="tanh")), {}, "an activation written in Python"),
        (
            create_network(),
            {"variants": ["factor-2", "updated-weights"]},
            "variants = factor-2, updated-weights",
        ),
    ],
)
def test_fallback_reason_includes_unsupported_feature(network, settings, reason):
    settings = Settings(rate=0.5, **settings)
    run = Run(network, XOR, settings)
    assert run.engine.name == "objects"
    assert reason in run.fallback_reason
    with pytest.raises(InputError, match=reason):
        Run(network, XOR, settings, engine="fast")


def test_auto_falls_back_without_the_extension(monkeypatch):
    monkeypatch.setattr(support, "is_extension_built", lambda: False)
    run = Run(create_network(), XOR, Settings(rate=0.5))
    assert run.engine.name == "objects"
    assert "not built" in run.fallback_reason


def test_unknown_instruction_set_raises_input_error(monkeypatch):
    monkeypatch.setenv("NEUROSIM_INSTRUCTION_SET", "avx3")
    with pytest.raises(InputError, match=r"NEUROSIM_INSTRUCTION_SET: .*baseline.* got 'avx3'"):
        Run(create_network(), XOR, Settings(rate=0.5))


def test_marshalled_edges_are_in_network_order():
    weights = [
        ("bias", "y1", 1),
        ("h1", "y1", 2),
        ("x2", "h1", 3),
        ("x1", "y1", 4),
        ("x1", "h1", 5),
    ]
    network = Network.layered([2, 1, 1], "tanh", weights=weights)
    _, attributes = marshalling.marshal_edges(network)
    assert [edge["weight"] for edge in attributes] == [5, 3, 4, 2, 1]
    assert list(attributes) == [edge for _, _, edge in network.iterate_edges()]


def test_edge_order_is_independent_of_node_insertion_order():
    network = create_network()
    graph, h1 = network.graph, network["h1"]
    edges = [*graph.in_edges(h1, data=True), *graph.out_edges(h1, data=True)]
    graph.remove_node(h1)
    graph.add_edges_from(edges)
    _, attributes = marshalling.marshal_edges(network)
    assert list(attributes) == [edge for _, _, edge in network.iterate_edges()]


def test_graph_weight_edit_affects_next_call():
    def train_with_edit(engine):
        run = create_run(engine, create_network(), XOR, rate=0.5, momentum=0.9, epochs=5)
        run.advance(6)
        run.network.get_edge("x1", "h2")["weight"] = 3
        run.advance()
        return summarize_run(run)

    assert train_with_edit("fast") == train_with_edit("objects")


def test_events_continue_after_fast_updates():
    def collect_events(engine):
        run = create_run(
            engine, create_network(), XOR, rate=0.5, momentum=0.9, epochs=3, shuffle=True
        )
        run.advance(7)
        preview = [
            (event.quantity, event.value) for event in run.generate_events(run.clone_scheduler())
        ]
        return preview, [(event.quantity, event.value) for event in run.steps()], summarize_run(run)

    assert collect_events("fast") == collect_events("objects")


def test_engines_match_after_early_stopping():
    validation = Samples(XOR.inputs, np.array([[0.4], [0.6], [0.3], [0.6]]))
    run = assert_engines_agree(
        create_network(), XOR, rate=2, momentum=0.5, epochs=999, patience=3, validation=validation
    )
    assert run.stopped == "patience"


def test_engines_match_on_samples_generated_per_epoch():
    def generate_samples(run):
        return Samples(XOR.inputs + run.evaluate_samples(XOR).values, XOR.targets)

    assert_engines_agree(
        create_network(), XOR, rate=0.5, epochs=5, generate_samples=generate_samples
    )


def test_arrays_of_any_dtype_and_stride_are_accepted():
    inputs = np.asfortranarray(XOR.inputs.astype(np.float32))
    assert_engines_agree(
        create_network(), Samples(inputs, XOR.targets.astype(int)[::-1]), rate=0.5, epochs=2
    )


def test_predict_preserves_the_types_of_weights():
    network = Network.layered([1, 1], "linear", weights=[("x1", "y1", 2)])
    assert neurosim.predict(network, [4], engine="fast").tolist() == [[8]]
    assert repr(network.weight("x1", "y1")) == "2"


def test_engines_match_on_1000_layers():
    assert_engines_agree(
        Network.layered([2] * 1000 + [1], "tanh", init=1.5), XOR, rate=0.01, batch=2
    )


@pytest.mark.parametrize("batch_size", [1, 10**6])
def test_interrupt_rolls_back_the_call(batch_size, monkeypatch):
    """The timer's thread can only send the signal if the GIL has been released."""
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    network = Network.layered([2, 200, 200, 1], "tanh", init=0.05)
    interrupted_run, reference_run = (
        create_run("fast", network, XOR, rate=1e-9, batch=min(batch_size, 4)) for _ in "12"
    )
    long_chunk = TrainingChunk(XOR, np.zeros((5, 10**6), np.int64), batch_size)
    with interrupted_run.hold_engine_state(), pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        interrupted_run.engine.train_chunk(long_chunk)
    interrupted_run.advance()
    reference_run.advance()
    assert summarize_run(interrupted_run) == summarize_run(reference_run)


@pytest.mark.parametrize("call_index", [0, 1, 2])
def test_interrupt_after_call_commits_each_update_exactly_once(call_index, monkeypatch):
    settings = {"rate": 0.5, "batch": 3, "epochs": 2}
    interrupted_run, reference_run = (
        create_run(engine, create_network(), XOR, **settings) for engine in ("fast", "objects")
    )
    interrupted_run.engine.samples_per_chunk = 1
    train_chunk, call_counter = _kernels.train_chunk, count()

    def train_then_interrupt(*arguments):
        result = train_chunk(*arguments)
        if next(call_counter) == call_index:
            raise KeyboardInterrupt
        return result

    monkeypatch.setattr(_kernels, "train_chunk", train_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        interrupted_run.advance()
    assert interrupted_run.updates == call_index + 1
    interrupted_run.advance()
    reference_run.advance()
    assert summarize_run(interrupted_run) == summarize_run(reference_run)
