import numpy as np
import pytest

import neurosim

INPUTS = np.random.RandomState(1).randn(10_000, 10)
TARGETS = np.where(INPUTS[:, :1] > 0, 1, -1)

pytestmark = pytest.mark.filterwarnings("error")


def test_long_exact_perceptron_warns_before_its_first_update():
    network = neurosim.Network.layered([10, 1], "sign")
    initial_weight = network.weight("x1", "y1")
    with pytest.raises(RuntimeWarning, match=r'slow object engine.*set arithmetic = "float64"'):
        neurosim.train(network, INPUTS, TARGETS, rule="perceptron", rate=0.1)
    assert float(network.weight("x1", "y1")) == initial_weight
    result = neurosim.train(
        network, INPUTS, TARGETS, rule="perceptron", rate=0.1, epochs=1, arithmetic="float64"
    )
    assert result.engine == "fast"


def test_slow_run_warning_is_issued_once_with_caller_location_and_variant():
    overrides = {"training.variants": ["online-in-batch"], "training.epochs": 10**9}
    run = neurosim.load("mazur", overrides).start()
    run.engine.samples_per_chunk = 10

    def interrupt_run(run):
        raise KeyboardInterrupt

    with pytest.warns(RuntimeWarning, match="variants = online-in-batch") as caught_warnings:
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                run.advance(on_progress=interrupt_run)
    assert [each.filename for each in caught_warnings] == [__file__]


def test_explicit_object_engine_does_not_warn():
    run = neurosim.load("mazur", {"training.epochs": 10**9}).start("objects")
    run.engine.samples_per_chunk = 10
    with pytest.raises(ZeroDivisionError):
        run.advance(on_progress=lambda run: 1 / 0)
    assert run.updates > 0


def test_early_convergence_does_not_warn_despite_large_epoch_limit():
    run = neurosim.load("perceptron-and", {"training.epochs": 10**9}).start()
    run.advance()
    assert (run.engine.name, run.stopped) == ("objects", "converged")


def test_callback_does_not_delay_the_warning():
    network = neurosim.Network.layered([10, 1], "sin")
    with pytest.raises(RuntimeWarning, match="'sin'"):
        neurosim.train(
            network, INPUTS[:5], TARGETS[:5], rate=0.1, epochs=10**6, callback=lambda *_: True
        )


def test_sweep_of_many_short_runs_warns_after_first_run():
    with pytest.raises(RuntimeWarning, match="slow object engine"):
        neurosim.sweep("perceptron-and", seeds=20_000, jobs=1)
    assert len(neurosim.sweep("perceptron-and", seeds=2, jobs=1).rows) == 2
