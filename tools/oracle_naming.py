"""Compares the oracle's fault identification with two baselines: python tools/oracle_naming.py"""

import argparse
import sys
from collections import Counter
from itertools import combinations, product
from pathlib import Path

sys.path += [str(Path(__file__).parents[1] / "tests" / name) for name in ("programs", "oracle")]

import numpy as np
import student_net
from oracle_helpers import (
    ALL_FEATURE_OPTIONS,
    CATALOGUED,
    PRECISION_MODES,
    check_student,
    classify_diagnosis,
    get_suite,
)
from probe_io import parse_probe
from student_bugs import FAULTS, MODERN_BUGS, UNCATALOGUED

from neurosim.oracle.options import CheckOptions
from neurosim.oracle.transport.protocol import format_request

# The standard gradient check: central differences, and the relative error of the norms.
STEP, MAX_RELATIVE_ERROR = 1e-5, 1e-6


def measure_gradient_error(text, bugs, dtype):
    probe = parse_probe(text, np.dtype(dtype).type)
    inputs, targets = probe.updates[0][0]
    network = student_net.StudentNetwork(probe, frozenset(bugs))

    def compute_loss():
        o = inputs
        for layer in network.layers:
            o = layer.forward(o)
        if probe.activations[-1] == "softmax":
            return -np.dot(targets, np.log(o))
        return np.sum(np.subtract(targets, o) ** 2) / 2

    compute_loss()
    network.update_weights = lambda *_: None  # keep the gradient, and skip the update
    network.backward(inputs, targets, is_online=True, batch_size=1)
    analytic_gradient, numeric_gradient = [], []
    for layer in network.layers:
        for row, gradients in zip(layer.w, layer.gradient, strict=True):
            for i, weight in enumerate(row):
                row[i] = weight + layer.real(STEP)
                upper_loss = compute_loss()
                row[i] = weight - layer.real(STEP)
                numeric_gradient.append((compute_loss() - upper_loss) / (2 * STEP))
                row[i] = weight
            analytic_gradient += gradients
    norm_sum = np.linalg.norm(analytic_gradient) + np.linalg.norm(numeric_gradient)
    return np.linalg.norm(np.subtract(analytic_gradient, numeric_gradient)) / norm_sum


@np.errstate(all="ignore")
def fails_gradient_check(bugs, mode):
    dtype = PRECISION_MODES[mode].get("dtype", "float64")
    probes = get_suite(CheckOptions.from_keywords(**ALL_FEATURE_OPTIONS))
    smooth_probes = [
        probe
        for probe in probes
        if not probe.rule.is_perceptron and "relu-at-zero" not in probe.name
    ]
    # The optional probes are too large for two forward passes per weight.
    smooth_probes = [probe for probe in smooth_probes if not probe.is_optional]
    return any(
        not measure_gradient_error(format_request(probe), bugs, dtype) < MAX_RELATIVE_ERROR
        for probe in smooth_probes
    )


def fails_allclose(bugs, mode):
    """Compare with the bug-free float64 program, using the default tolerances of `allclose`."""
    for text in map(format_request, get_suite(CheckOptions.from_keywords(**ALL_FEATURE_OPTIONS))):
        replies = (
            student_net.compute_reply(text, bugs, **PRECISION_MODES[mode]),
            student_net.compute_reply(text),
        )
        if not np.allclose(*(np.array(reply.replace("W", "").split(), float) for reply in replies)):
            return True
    return False


def count_misdiagnoses(title, cases, mode, options):
    results = {bugs: classify_diagnosis(bugs, mode, **options) for bugs in cases}
    print(f"{title}, {mode}: {dict(Counter(results.values()))}", flush=True)
    for bugs, result in results.items():
        if not result.startswith("named") and (result != "unnamed" or set(bugs) <= set(CATALOGUED)):
            print(f"    {result}: {' + '.join(bugs)}")
    return sum(result in ("misnamed", "pass") for result in results.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="take only every nth pair")
    stride, misdiagnosis_count = parser.parse_args().every, 0
    for k, mode in enumerate(PRECISION_MODES):
        for title, ids in (("catalogued", CATALOGUED), ("uncatalogued", UNCATALOGUED)):
            misdiagnosis_count += count_misdiagnoses(
                title, [(id,) for id in ids], mode, ALL_FEATURE_OPTIONS
            )
        matches = [
            check_student([id], mode, **MODERN_BUGS[id]).explanation == [id] for id in MODERN_BUGS
        ]
        print(f"optimizers and leaky ReLU, {mode}: {sum(matches)} of {len(matches)} named")
        for method in (fails_gradient_check, fails_allclose):
            detection_summary = (
                f"{sum(method([id], mode) for id in FAULTS)} of {len(FAULTS)} faults"
            )
            print(f"    {method.__name__}: {detection_summary}; false positive: {method([], mode)}")
        # Each precision mode gets a third of the pairs.
        pairs = list(combinations(CATALOGUED, 2))[k :: 3 * stride]
        misdiagnosis_count += count_misdiagnoses("pairs", pairs, mode, ALL_FEATURE_OPTIONS)
        mixed_pairs = list(product(UNCATALOGUED, FAULTS))[k :: 9 * stride]
        misdiagnosis_count += count_misdiagnoses(
            "an uncatalogued and a catalogued fault", mixed_pairs, mode, {}
        )
    return misdiagnosis_count


if __name__ == "__main__":
    sys.exit(bool(main()))
