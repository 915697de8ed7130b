"""Faults that only wide layers, large batches or large steps expose."""

from functools import partial

import numpy as np
import pytest
import student_net
from oracle_helpers import check_reply_function, check_without_search, mark_exhaustive

from neurosim.oracle import check, probe_tests

ACTIVATIONS = {"logistic": lambda z: 1 / (1 + np.exp(-z)), "tanh": np.tanh}
DERIVATIVES = {"logistic": lambda o: o * (1 - o), "tanh": lambda o: 1 - o**2}


def train(probe, multiply=np.matmul, filter_step=lambda step: step):
    """Yield each update's parameters. `multiply` and `filter_step` can inject a fault."""
    (w, v), (b, c) = probe.weights, probe.biases
    activate, derivative = ACTIVATIONS[probe.activations[0]], DERIVATIVES[probe.activations[0]]
    for x, y in probe.updates:
        h = activate(multiply(x, w.T) + b)
        o = activate(multiply(h, v.T) + c)
        output_delta = probe.rate * derivative(o) * (y - o)
        hidden_delta = multiply(output_delta, v) * derivative(h)
        w, v = (
            w + filter_step(multiply(hidden_delta.T, x)),
            v + filter_step(multiply(output_delta.T, h)),
        )
        b, c = b + hidden_delta.sum(axis=0), c + output_delta.sum(axis=0)
        yield [w, v], [b, c]


def multiply_without_remainder(a, b, vector_size):
    count = len(b) - len(b) % vector_size if len(b) > vector_size else len(b)
    return a[:, :count] @ b[:count]


def list_probes(report, outcome):
    return [name[3:] for name in report.outcomes if report.outcomes[name] == outcome]


def test_fault_free_program_passes():
    assert check(train, hidden="logistic,tanh", features="batch")


@pytest.mark.parametrize("vector_size", [mark_exhaustive(4), mark_exhaustive(8), 16])
def test_dot_product_without_remainder_loop_fails(vector_size):
    multiply = partial(multiply_without_remainder, vector_size=vector_size)
    report = check_without_search(partial(train, multiply=multiply), features="batch")
    assert (report.verdict, list_probes(report, "wrong")) == ("fail", ["large-batch", "wide"])


@pytest.mark.parametrize("neuron_count", [mark_exhaustive(8), 16])
def test_updating_only_leading_neurons_fails_wide_probe(neuron_count):
    def filter_step(step):
        return step * (np.arange(len(step)) < neuron_count)[:, None]

    report = check_without_search(partial(train, filter_step=filter_step))
    assert (report.verdict, list_probes(report, "wrong")) == ("fail", ["wide"])
    assert "It shows only in probes with layers wider than 16." in report.clues
    assert report.parts["output layer"] and "Already right" not in str(report)


@pytest.mark.parametrize("limit", [mark_exhaustive(0.5), mark_exhaustive(1), 4])
@pytest.mark.parametrize("seed", [1, mark_exhaustive(2), mark_exhaustive(3)])
@pytest.mark.parametrize("layers", [None, "2-3-1"])
def test_step_clipping_fails_large_steps_probe(limit, seed, layers):
    train_with_clipping = partial(train, filter_step=lambda step: step.clip(-limit, limit))
    report = check_without_search(train_with_clipping, seed=seed, layers=layers)
    assert report.verdict == "fail" and "large-steps" in list_probes(report, "wrong")


def test_skipped_wide_probe_is_reported_as_untested():
    report = check(lambda probe: "skip" if max(probe.sizes) > 8 else train(probe))
    assert report and "wide" in report.untested and report.skipped_required_probes == []
    assert "Not tested: layers wider than 16" in str(report)
    assert "wide" not in check(train).untested


def train_with_fixed_arrays(probe):
    np.zeros(8)[max(probe.sizes) - 1]
    return train(probe)


def test_wide_probe_crash_report_includes_skip_hint():
    report = check(train_with_fixed_arrays)
    assert (report.verdict, list_probes(report, "error")) == ("error", ["wide"])
    assert "print the line `skip`" in report.text(500) and "IndexError" in report.error
    assert [report.parts[part] for part in ("output layer", "hidden layers", "biases")] == [1, 1, 1]


def test_wide_probe_crash_fails_only_corresponding_pytest_case():
    run_case = probe_tests(train_with_fixed_arrays)
    run_case("01-smallest")
    with pytest.raises(pytest.fail.Exception, match="optional"):
        run_case("11-wide")


def test_wide_probe_crash_preserves_diagnosis():
    def compute_reply(text):
        return "" if text.startswith("3 17") else student_net.compute_reply(text, "updated-weights")

    report = check_reply_function(compute_reply, has_wide_probes=True)
    assert (report.verdict, report.explanation) == ("fail", ["updated-weights"])
    assert "On probe 11-wide, the program printed nothing" in report.text(500)


def test_first_fault_is_reported_despite_second_fault_on_wide_probe():
    def compute_reply(text):
        return student_net.compute_reply(text, "bias-frozen" + ",rough-e" * text.startswith("3 17"))

    assert (
        "bias-frozen explains every probe but 11-wide."
        in check_reply_function(compute_reply, search_budget=8_000, has_wide_probes=True).clues
    )
