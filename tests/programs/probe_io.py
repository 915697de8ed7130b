"""The checked program's side of the text protocol (version 1), and its command line."""

import argparse
import inspect
import sys
from dataclasses import dataclass

ACTIVATIONS = ("logistic", "tanh", "linear", "relu", "softmax", "sign", "step")
ACTIVATIONS += ("leaky-relu", "elu", "gelu", "gelu-tanh", "silu", "softplus")
THRESHOLDS = ("sign", "step")
SKIP_REPLY = "skip\n"
FULL_PRECISION_FORMAT = "%.17g"


@dataclass
class ParsedProbe:
    sizes: list
    activations: list  # names, one for each non-input layer
    betas: list
    rate: float
    momentum: float
    decay: float
    weights: list  # [layer][neuron][source], the bias last
    updates: list  # batches of (inputs, targets)


def replace_activations(text, hidden, output):
    """Return the request `text` with its activations replaced by `hidden` and `output`."""
    lines = text.splitlines()
    layer_count = int(lines[0].split()[0])
    for k, name in enumerate([hidden] * (layer_count - 2) + [output], 1):
        lines[k] = f"{ACTIVATIONS.index(name)} {lines[k].split()[1]}"
    return "\n".join(lines)


def parse_probe(text, real=float):
    """Return the probe in `text`, with every real number converted by `real`."""
    tokens = iter(text.split())

    def read_integer():
        return int(next(tokens))

    def read_reals(count):
        return [real(float(next(tokens))) for _ in range(count)]

    sizes = [read_integer() for _ in range(read_integer())]
    activations, betas = [], []
    for _ in sizes[1:]:
        activations.append(ACTIVATIONS[read_integer()])
        betas += read_reals(1)
    rate, momentum, decay = read_reals(3)
    weights = [[read_reals(sizes[k] + 1) for _ in range(size)] for k, size in enumerate(sizes[1:])]
    updates = [
        [(read_reals(sizes[0]), read_reals(sizes[-1])) for _ in range(read_integer())]
        for _ in range(read_integer())
    ]
    return ParsedProbe(sizes, activations, betas, rate, momentum, decay, weights, updates)


def flatten_list(nested_values):
    """Return the scalars of the nested lists `nested_values`, in order."""
    if not isinstance(nested_values, list):
        return [nested_values]
    if not (nested_values and isinstance(nested_values[0], list)):
        return nested_values
    return [number for item in nested_values for number in flatten_list(item)]


def format_line(label, nested_values, fmt=FULL_PRECISION_FORMAT):
    """Return a reply line: `label`, followed by the flattened `nested_values`."""
    return " ".join([label, *(fmt % number for number in flatten_list(nested_values))]) + "\n"


def run_program(compute_reply):
    """Reply to the probe on standard input. Each keyword of `compute_reply` becomes a flag."""
    parser = argparse.ArgumentParser(description=inspect.getmodule(compute_reply).__doc__)
    for option in list(inspect.signature(compute_reply).parameters.values())[1:]:
        action = "store_true" if option.default is False else "store"
        parser.add_argument(
            "--" + option.name.replace("_", "-"), action=action, default=option.default
        )
    options = vars(parser.parse_args())
    sys.stdout.write(compute_reply(sys.stdin.read(), **options))
