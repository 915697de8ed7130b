"""`check` and `probe_tests` on Python functions."""

import random
import subprocess
import sys

import numpy as np
import pytest
from oracle_helpers import check_without_search, check_without_wide_probes

from neurosim.errors import InputError
from neurosim.oracle import check, probe_tests
from neurosim.oracle.options import CheckOptions


def create_training_function(phi, derivative):
    """Return a training function with hidden activation `phi` and logistic outputs."""

    def train(probe):
        (w, v), (b, c) = probe.weights, probe.biases
        for (x,), (y,) in probe.updates:
            h = phi(w @ x + b)
            o = 1 / (1 + np.exp(-(v @ h + c)))
            output_delta = probe.rate * o * (1 - o) * (y - o)
            hidden_delta = v.T @ output_delta * derivative(h)
            w, v = w + np.outer(hidden_delta, x), v + np.outer(output_delta, h)
            b, c = b + hidden_delta, c + output_delta
            yield [w, v], [b, c]

    return train


train_logistic = create_training_function(lambda z: 1 / (1 + np.exp(-z)), lambda o: o * (1 - o))


def test_report_suggests_the_matching_activations():
    train_tanh = create_training_function(np.tanh, lambda o: 1 - o**2)
    assert (
        " ".join(check_without_search(train_tanh).suggested_flags)
        == "--hidden tanh --output logistic"
    )
    assert check(train_tanh, hidden="tanh", output="logistic")


def test_cancelling_fault_pair_is_excluded_from_explanations():
    train_faulty_relu = create_training_function(lambda z: np.maximum(z, 0), lambda o: o >= 0)

    def train(probe):
        return (train_faulty_relu if probe.activations[0] == "relu" else train_logistic)(probe)

    report = check_without_wide_probes(train, hidden="logistic,relu", output="logistic")
    assert (report.verdict, report.explanation) == ("fail", [])
    assert "It shows only in probes with relu." in report.clues


def test_unchanged_weights_fail():
    report = check_without_search(
        lambda probe: [(probe.weights, probe.biases) for _ in probe.updates]
    )
    assert report.verdict == "fail"
    assert "The wrong weights never change." in report.clues


def test_save_requires_force_to_overwrite_unrelated_file(tmp_path):
    report, path = check_without_search(scale_weights(2)), tmp_path / "notes.toml"
    path.write_text("# notes\n")
    with pytest.raises(InputError, match="force"):
        report.save(path)
    assert path.read_text() == "# notes\n"
    report.save(path, force=True)
    report.save(path)
    assert "[network]" in path.read_text()


def scale_weights(factor):
    return lambda probe: (([w * factor for w in ws], bs) for ws, bs in train_logistic(probe))


def test_nan_fails_and_infinity_is_reported_as_overflow():
    nan_report, overflow_report = map(check_without_search, map(scale_weights, (np.nan, np.inf)))
    assert (nan_report.verdict, nan_report.explanation, nan_report.first_difference.overflow) == (
        "fail",
        [],
        False,
    )
    assert overflow_report.verdict == "fail" and "overflowed" in str(overflow_report)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda probe: None, "returned None"),
        (lambda probe: 1 / 0, "ZeroDivisionError"),
        (lambda probe: [], "0 sets of weights"),
        (lambda probe: iter(lambda: (probe.weights, probe.biases), None), "yielded more than 1"),
        (lambda probe: [([w.T for w in probe.weights], probe.biases)], "[to][from]"),
        (lambda probe: [(probe.weights, probe.biases)] * len(probe.updates), "same arrays"),
    ],
)
def test_invalid_function_result_is_an_error(function, cause):
    report = check_without_search(function)
    assert report.verdict == "error" and cause in report.error


def test_unknown_option_raises_input_error():
    with pytest.raises(InputError, match="did you mean 'hidden'"):
        check(train_logistic, hiden="tanh")


@pytest.mark.parametrize("function", [check, probe_tests])
@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        *(("program", value) for value in (3, None, b"net", [1], {"a": 1}, "net 'x", ["a\0"])),
        *(("layers", value) for value in (3, [2.0, 1.0], {2, 3}, b"2-1")),
        ("cwd", 3),
        ("hidden", 3),
        ("features", [1]),
        ("allow", {"factor-2": False}),
        ("scenario", 3),
        ("like", ["pytorch"]),
        ("precision", np.float32),
        ("activation_error", "1e-3"),
        ("timeout", "10"),
        ("time_limit", [1]),
        ("seed", True),
    ],
)
def test_invalid_argument_type_raises_input_error(function, parameter, value):
    with pytest.raises(InputError, match=f"^{parameter}: "):
        function(**{"program": train_logistic, parameter: value})


def test_options_accept_numpy_values_and_collections():
    options = CheckOptions.from_keywords(
        layers=np.array([2, 3, 1]), features={"batch"}, timeout=np.float32(2), loss=None
    )
    assert options == CheckOptions.from_keywords(layers="2-3-1", features="batch", timeout=2)


@pytest.mark.parametrize(
    ("key", "label"),
    [
        ("layers", "2-3-1"),
        ("optimizer", "adam:beta2=0.99,epsilon=1e-7"),
        ("hidden", "tanh,leaky-relu:0.1"),
        ("precision", "q16.16"),
    ],
)
def test_mutated_label_is_accepted_or_error_includes_key(key, label):
    generator, messages = random.Random(1), []
    for _ in range(100):
        characters = list(label)
        characters[generator.randrange(len(label))] = generator.choice([*":,=- .9e\0٣", "", "nan"])
        try:
            CheckOptions.from_keywords(**{key: "".join(characters)})
        except InputError as error:
            messages += error.faults
    assert 0 < len(messages) < 100 and all(each.startswith(f"{key}: ") for each in messages)


def test_distribution_registers_no_pytest_plugin():
    script = "from importlib.metadata import *; print(distribution('neurosim').entry_points.groups)"
    groups = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "console_scripts" in groups and "pytest11" not in groups
