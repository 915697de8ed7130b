"""The oracle for programs: `check`, `probe_tests` and `vectors`."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from registry import create_command_job, register_case

import neurosim
from neurosim.oracle.options import HIDDEN_ACTIVATIONS

PROGRAM_DIRECTORY = Path(__file__).parents[2] / "tests" / "programs"
PERSISTENT_PROGRAM = """
import sys, time
sys.path.append({directory!r})
start = time.monotonic()
import matrix_net
time.sleep(max(0, {start_seconds} - (time.monotonic() - start)))
lines = iter(sys.stdin)
for first_line in lines:
    count, *sizes = map(int, first_line.split())
    request = [first_line, *(next(lines) for _ in range(count + sum(sizes[1:]) + 1))]
    for _ in range(int(request[-1])):
        request.append(next(lines))
        request += [next(lines) for _ in range(int(request[-1]))]
    print(matrix_net.compute_reply("".join(request)) + "end", flush=True)
"""
TEST_FILE = """
import sys
sys.path.append({directory!r})
import neurosim
from oracle_cases import create_training_function
test_train = neurosim.probe_tests(create_training_function(), layers={layers!r})
"""


def format_layers(weight_count):
    """Return the layer sizes for `weight_count` ± 10 weights."""
    return f"6-{weight_count // 10}-3"


def compile_program():
    subprocess.run(["cc", "-O2", PROGRAM_DIRECTORY / "backprop.c", "-o", "net", "-lm"], check=True)
    return "./net"


def create_training_function(compute_hidden_derivative=lambda h: h * (1 - h)):
    def train(probe):
        (w, v), (b, c) = probe.weights, probe.biases
        for x, y in probe.updates:
            h = 1 / (1 + np.exp(-(x @ w.T + b)))
            o = 1 / (1 + np.exp(-(h @ v.T + c)))
            output_delta = probe.rate * o * (1 - o) * (y - o)
            hidden_delta = output_delta @ v * compute_hidden_derivative(h)
            w, v, b, c = (
                w + hidden_delta.T @ x,
                v + output_delta.T @ h,
                b + hidden_delta[0],
                c + output_delta[0],
            )
            yield [w, v], [b, c]

    return train


@register_case("`check`, a catalogued fault in C", "command", 50, "weights")
def prepare_catalogued_fault(weight_count):
    program = compile_program(), "--updated-weights"
    return create_command_job(
        "check", "--layers", format_layers(weight_count), "--", *program, status=1
    )


@register_case(
    "`check --persistent`, every flag, 2 s to start the program", "command", 98, "probes (fixed)"
)
def prepare_persistent_check(_probe_count):
    """The suite has a fixed size, so both columns measure the same job."""
    script = PERSISTENT_PROGRAM.format(directory=str(PROGRAM_DIRECTORY), start_seconds=2)
    hidden_activations = ",".join(HIDDEN_ACTIVATIONS)
    flags = "--hidden", hidden_activations, "--output", f"{hidden_activations},softmax", "--with"
    features = "deep,batch,momentum,decay,beta,perceptron,large-logits"
    return create_command_job(
        "check", "--persistent", *flags, features, "--", sys.executable, "-c", script
    )


def create_check_job(train, weight_count, verdict):
    def run_check():
        assert neurosim.check(train, layers=format_layers(weight_count)).verdict == verdict

    return run_check


@register_case("`check`, a correct function", "Python", 50, "weights")
def prepare_correct_function(weight_count):
    return create_check_job(create_training_function(), weight_count, "pass")


@register_case("`check`, a fault outside the catalogue", "Python", 30, "weights")
def prepare_uncatalogued_fault(weight_count):
    return create_check_job(create_training_function(lambda h: 1 - h), weight_count, "fail")


@register_case("`probe_tests`", "pytest", 50, "weights")
def prepare_probe_tests(weight_count):
    source = TEST_FILE.format(
        directory=str(Path(__file__).parent), layers=format_layers(weight_count)
    )
    Path("test_train.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "test_train.py"]
    return lambda: subprocess.run(command, check=True, capture_output=True)


@register_case("`vectors --out`", "command", 50, "weights")
def prepare_vectors(weight_count):
    return create_command_job("vectors", "--layers", format_layers(weight_count), "--out", "probes")
