"""The reports on a NumPy classifier with Adam, the mean loss and one fault."""

from functools import partial

import numpy as np
import pytest

import neurosim
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.suite import build_probes
from neurosim.oracle.runner import run_probes
from neurosim.oracle.transport.clients import call_function

OPTIONS = {"hidden": "relu", "output": "softmax", "loss": "cross-entropy", "allow": "batch-mean"}


def compute_gradients(parameters, inputs, targets, fault):
    w1, w2, b1, b2 = parameters
    hidden = np.maximum(inputs @ w1.T + b1, 0)
    exponentials = np.exp(hidden @ w2.T + b2)
    d2 = (exponentials / exponentials.sum(axis=1, keepdims=True) - targets) / len(inputs)
    d1 = d2 @ w2 * ((d2 @ w2 if fault == "relu-mask" else hidden) > 0)
    reduce_batch = np.mean if fault == "bias-mean" else np.sum
    return [d1.T @ inputs, d2.T @ hidden, reduce_batch(d1, axis=0), reduce_batch(d2, axis=0)]


def train_network(fault, probe):
    parameters, m, v, t = [*probe.weights, *probe.biases], [0] * 4, [0] * 4, 0
    for inputs, targets in probe.updates:
        gradients = compute_gradients(parameters, inputs, targets, fault)
        for index in (0, 2, 1, 3):  # each layer's weights, then its biases
            g = gradients[index]
            t += index == 0 or fault == "t-per-array"
            m[index], v[index] = 0.9 * m[index] + 0.1 * g, 0.999 * v[index] + 0.001 * g**2
            step = m[index] / (1 - 0.9**t) / (np.sqrt(v[index] / (1 - 0.999**t)) + 1e-8)
            parameters[index] = parameters[index] - probe.rate * step
        yield parameters[:2], parameters[2:]


def get_report_text(fault, probe_name):
    options = CheckOptions.from_keywords(**OPTIONS, features="batch", optimizer="adam")
    probes = [probe for probe in build_probes(options) if probe.name.endswith(probe_name)]
    get_reply = partial(call_function, partial(train_network, fault))
    return run_probes(get_reply, probes, options, search_budget=0).text(500)


def test_per_array_update_count_increment_is_identified():
    text = get_report_text("t-per-array", "smallest")
    assert "uses t = 1, 2, 3, 4 for different parameter arrays" in text
    assert "forward pass" not in text
    assert text.count("g(h1,y1) = g(h1,y1)") == 1  # the sum, without the mean of one sample


@pytest.mark.exhaustive
def test_undeclared_adam_is_suggested_despite_incorrect_update_count():
    report = neurosim.check(partial(train_network, "t-per-array"), **OPTIONS)
    assert report.suggested_options["optimizer"] == "adam"


def test_mismatch_in_second_update_reports_gradient_magnitude_hint():
    text = get_report_text("bias-mean", "uneven-batches")
    assert "gradient's magnitude may be wrong" in text and "parameter arrays" not in text


def test_formula_is_inferred_for_relu_mask_computed_from_gradient():
    def bind_network(case):
        parameters = [*case.weights, *case.biases]
        gradients = compute_gradients(parameters, case.inputs, case.targets, "relu-mask")
        yield "bias_gradients", gradients[2:]

    report = neurosim.check_operation("network", bind_network, **OPTIONS)
    assert "(upstream[0] > 0)" in report.inferred[0]["found"]


def test_only_first_failing_pytest_case_includes_report():
    run_case = neurosim.probe_tests(lambda probe: 1 / 0, layers="2-1")
    first_name, second_name, *_ = run_case.__func__.pytestmark[0].args[1]
    with pytest.raises(pytest.fail.Exception, match="ZeroDivisionError"):
        run_case(first_name)
    with pytest.raises(pytest.fail.Exception, match=f"see the report of case {first_name}"):
        run_case(second_name)
