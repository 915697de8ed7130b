import sys
from importlib import import_module
from pathlib import Path

import pytest


@pytest.fixture
def classics(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools")
    return import_module("classics")


@pytest.mark.parametrize(
    "experiment", ["approximation", pytest.param("parity", marks=pytest.mark.exhaustive)]
)
def test_exit_status_is_0_if_all_targets_are_met(classics, capsys, monkeypatch, experiment):
    monkeypatch.setattr(sys, "argv", ["classics.py", experiment, "--jobs", "1"])
    assert classics.main() == 0
    assert capsys.readouterr().out.count("| yes |") == 1


def test_exit_status_is_1_if_a_target_is_missed(classics, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["classics.py", "parity", "--jobs", "1"])
    run_seeds = classics.ExperimentRunner.run_seeds

    def run_10_epochs(runner, scenario, seeds, overrides=None):
        return run_seeds(runner, scenario, seeds, overrides or {"training.epochs": 10})

    monkeypatch.setattr(classics.ExperimentRunner, "run_seeds", run_10_epochs)
    assert classics.main() == 1
    assert "| 4-bit parity | 0 of 30 seeds | 25 of 30 | NO |" in capsys.readouterr().out
