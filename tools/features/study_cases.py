"""Sweeps, the analyses of a trained network, and the diagnosis of training."""

import numpy as np
from registry import create_command_job, register_case, write_scenario

import neurosim
from neurosim.studies.analysis import subject
from neurosim.studies.lesions import lesions
from neurosim.studies.sensitivity import sensitivities


@register_case("`sweep xor --seeds N --jobs 1`", "command", 10, "runs")
def prepare_seed_sweep(run_count):
    return create_command_job("sweep", "xor", "--seeds", run_count, "--jobs", 1)


@register_case("`sweep` over rates, in 3 folds of a table", "Python", 6, "runs")
def prepare_grid_sweep(run_count):
    rates = {"training.rate": np.linspace(0.005, 0.05, run_count // 3)}
    options = {"folds": 3, "overrides": {"training.epochs": 30}, "jobs": 1}
    return lambda: neurosim.sweep("bundled:iris.csv", rates, **options)


@register_case("`analyse`, all three analyses", "command", 1000, "edges")
def prepare_analyse(edge_count):
    return create_command_job("analyse", write_scenario([43, edge_count // 50, 6], 40))


@register_case("`sensitivities` of the summed error, on 500 edges", "Python", 50, "samples")
def prepare_sensitivities(sample_count):
    run = subject(neurosim.load(write_scenario([21, 19, 4], sample_count)))
    return lambda: sensitivities(run, of="error")


@register_case("`lesions` of a network with 200 hidden neurons", "Python", 3000, "edges")
def prepare_lesions(edge_count):
    run = subject(neurosim.load(write_scenario([edge_count // 200 - 3, 200, 2], 30)))
    return lambda: lesions(run)


@register_case("`diagnose` a rate that is too low", "Python", 100, "samples")
def prepare_diagnosis(sample_count):
    inputs = np.random.default_rng(1).normal(size=(sample_count, 9))
    targets = (inputs[:, :1] * inputs[:, 1:2] > 0).astype(float)
    network = neurosim.Network.layered([9, 13, 1], ["tanh", "logistic"])
    return lambda: neurosim.diagnose(network, inputs, targets, rate=1e-5, epochs=40)
