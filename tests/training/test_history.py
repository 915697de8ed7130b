"""`Result.history`, `Result.plot` and `callback`. Expected errors come from separate runs."""

import io
import pickle
import time

import numpy as np
import pytest

import neurosim
from neurosim import InputError, Network
from neurosim.scenario.in_memory import resolve_scenario
from neurosim.training.gradients import compute_gradient_norms

RANDOM = np.random.RandomState(0)
INPUTS = RANDOM.uniform(-1, 1, (3000, 2))
TARGETS = np.sin(3 * INPUTS[:, :1]) + RANDOM.normal(0, 0.3, (3000, 1))
VALIDATION = INPUTS[-50:], TARGETS[-50:]
KEYS = {"rate": 0.01, "momentum": 0.5, "shuffle": True, "noise": 0.01}


def build_network():
    return Network.layered([2, 6, 1], ["tanh", "linear"])


def list_weights(network):
    return [edge["weight"] for *_, edge in network.iterate_edges()]


def compute_error(network, inputs, targets):
    return np.square(neurosim.predict(network, inputs) - targets).sum() / 2


# With 3,000 rows the evaluation is deferred.
@pytest.mark.parametrize(("engine", "row_count"), [("fast", 3000), ("fast", 10), ("objects", 10)])
def test_history_records_errors_of_each_epoch(engine, row_count):
    data = INPUTS[:row_count], TARGETS[:row_count]
    network, reference_network = build_network(), build_network()
    result = neurosim.train(network, *data, validation=VALIDATION, epochs=6, engine=engine, **KEYS)
    final_weights = list_weights(network)
    network["h1"].beta = 2  # a later edit must not affect the history
    assert result.history.epoch.tolist() == list(range(7))
    for epoch in range(7):
        if epoch:
            neurosim.train(reference_network, *data, **KEYS)
        assert result.history.error[epoch] == pytest.approx(compute_error(reference_network, *data))
        expected = compute_error(reference_network, *VALIDATION)
        assert result.history.validation_error[epoch] == pytest.approx(expected)
    assert list_weights(network) == final_weights == list_weights(reference_network)


@pytest.mark.parametrize("keys", [{}, {"stop_error": 1e-300}])
def test_long_history_is_bounded_and_does_not_affect_weights(keys):
    overrides = {f"training.{key}": value for key, value in keys.items()}
    scenario = neurosim.load("mazur", {"training.epochs": 100_003, **overrides})
    run, network, samples = scenario.start(), scenario.network.copy(), scenario.dataset.samples
    run.advance()
    result = neurosim.train(
        network, samples.inputs, samples.targets, rate=0.5, epochs=100_003, **keys
    )
    history = pickle.loads(pickle.dumps(result)).history
    assert list_weights(network) == list_weights(run.network)
    assert 50 < len(history.epoch) <= 202 and history.validation_error is None
    assert (history.epoch[-1], history.error[-1]) == (100_003, result.error)
    assert history.error[0] == pytest.approx(0.298371109)


def test_history_with_early_stopping_includes_best_and_last_epoch():
    network = build_network()
    result = neurosim.train(
        network,
        INPUTS[:12],
        TARGETS[:12],
        validation=VALIDATION,
        rate=0.1,
        epochs=9999,
        patience=90,
    )
    errors, epochs = result.history.validation_error, result.history.epoch
    assert epochs[errors.argmin()] == result.epochs - 90 and epochs[-1] == result.epochs
    assert errors[-1] > errors.min() == pytest.approx(compute_error(network, *VALIDATION))


def test_bptt_history_ends_with_result_error():
    network = Network.layered([2, 6, 1], ["tanh", "linear"], context=neurosim.Context(decay=0.5))
    result = neurosim.train(network, INPUTS, TARGETS, rate=0.001, bptt=7, epochs=6, dropout=0.1)
    assert result.history.error[-1] == result.error


@pytest.mark.parametrize(
    ("engine", "row_count", "input_count", "expected_epochs"),
    [
        ("fast", 3000, 2, [0, 1, 2, 3, 4, 5]),
        ("objects", 30, 2, [0, 1, 2, 3, 4, 5]),
        ("fast", 8001, 1000, [0, 4, 5]),  # exceeds MAX_COPIED_BYTES
    ],
)
def test_history_is_unaffected_by_later_changes_to_the_arrays(
    engine, row_count, input_count, expected_epochs
):
    inputs, targets = np.full((row_count, input_count), 0.01), np.ones((row_count, 1))
    network = Network.layered([input_count, 2, 1], "tanh")
    initial_error = compute_error(network, inputs, targets)
    result = neurosim.train(network, inputs, targets, rate=0.01, epochs=5, engine=engine)
    inputs[:], targets[:] = 1, 0
    assert result.history.epoch.tolist() == expected_epochs
    assert result.history.error[[0, -1]] == pytest.approx([initial_error, result.error])


@pytest.mark.parametrize("engine", ["fast", "objects"])
def test_callback_receives_each_epoch_and_stops_training(engine):
    data, epochs = (INPUTS[:9], TARGETS[:9]), []
    network, reference_network = build_network(), build_network()

    def check_epoch(epoch, errors, current_network):
        expected = (
            compute_error(current_network, *data),
            compute_error(current_network, *VALIDATION),
        )
        assert errors == pytest.approx(expected)
        epochs.append(epoch)
        return epoch == 3

    result = neurosim.train(
        network, *data, validation=VALIDATION, epochs=9, callback=check_epoch, engine=engine, **KEYS
    )
    neurosim.train(reference_network, *data, epochs=3, **KEYS)
    assert (epochs, result.epochs, result.stopped) == ([1, 2, 3], 3, "callback")
    assert list_weights(network) == list_weights(reference_network)


def test_callback_can_edit_network():
    network, weights = build_network(), []

    def freeze_edge(epoch, errors, network):
        weights.append(network.weight("x1", "h1"))
        network.freeze("x1", "h1")

    neurosim.train(network, INPUTS[:9], TARGETS[:9], rate=0.1, epochs=3, callback=freeze_edge)
    assert set(weights) == {network.weight("x1", "h1")} != {build_network().weight("x1", "h1")}


@pytest.mark.parametrize("callback", [3, lambda epoch: None])
def test_invalid_callback_fails_before_training(callback):
    network = build_network()
    with pytest.raises(InputError, match=r"callback: expected .*\(epoch, errors, network\)"):
        neurosim.train(network, INPUTS, TARGETS, rate=0.1, callback=callback)
    assert list_weights(network) == list_weights(build_network())


def test_plot_draws_both_curves_and_requires_force_to_overwrite(tmp_path, capsys):
    data = INPUTS[:100], TARGETS[:100]
    result = neurosim.train(build_network(), *data, validation=VALIDATION, rate=0.1, epochs=5)
    training_line, validation_line = result.plot().axes[0].lines
    assert training_line.get_ydata().tolist() == result.history.error.tolist()
    assert validation_line.get_ydata() == pytest.approx(2 * result.history.validation_error)
    assert capsys.readouterr().out.partition("\n")[2].count("v") > 20
    (path := tmp_path / "notes.svg").write_text("mine")
    with pytest.raises(InputError):
        result.plot(path)
    result.plot(path, force=True)
    assert "<svg" in path.read_text()


class FakeTerminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stdout_class", [FakeTerminal, io.StringIO])
def test_progress_bar_is_shown_only_without_redirection(stdout_class, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stdout", stdout := stdout_class())
    monkeypatch.setattr("sys.stderr", stderr := FakeTerminal())
    neurosim.train(
        build_network(), *VALIDATION, rate=0.01, epochs=3, callback=lambda *_: time.sleep(0.3)
    )
    assert ("100%" in stderr.getvalue()) == (stdout_class is FakeTerminal) and not stdout.getvalue()
    assert stdout_class is FakeTerminal or not stderr.getvalue()


@pytest.mark.parametrize("activation", ["tanh", neurosim.Activation("s", np.sin, np.cos)])
def test_gradient_norms_match_finite_differences(activation):
    network = Network.layered([2, 3, 1], [activation, "linear"])
    network.freeze("x1", "h1")
    squared_norms = [0, 0]
    for _, v, edge in network.iterate_edges():
        errors = []
        for step in (1e-6, -2e-6, 1e-6):
            edge["weight"] += step
            errors.append(2 * compute_error(network, *VALIDATION))
        gradient = 0 if edge.get("frozen") else (errors[0] - errors[1]) / 2e-6
        squared_norms[v in network.outputs] += gradient**2
    keys = {"rate": 0.1, "loss": "sse-half-step", "decay": 0.1}
    run = resolve_scenario(network, *VALIDATION, keys).start()
    assert compute_gradient_norms(run) == pytest.approx(np.sqrt(squared_norms))
