"""The student's backward pass: δ at the output, δ in a hidden layer, and the gradient."""

import numpy as np
from probe_io import THRESHOLDS


def compute_output_deltas(layer, targets, bugs):
    for j in range(layer.size):
        y = targets[0 if "first-target-only" in bugs else j]
        if layer.name in THRESHOLDS:
            error = compute_perceptron_error(layer, j, y, bugs)
        else:
            error = y - layer.o[j]
            if "squared-error" in bugs:
                error = error**2
            if "factor-2" in bugs:
                error = 2 * error
        if "mean-over-outputs" in bugs:
            error = error / layer.size
        layer.error[j] = error
        layer.delta[j] = error * compute_output_derivative(layer, j, bugs)


def compute_perceptron_error(layer, j, y, bugs):
    o = layer.o[j]
    if "tie-is-mistake" in bugs:
        target_sign = 1 if y > 0 else -1
        other_class = -y if layer.name == "sign" else 1 - y
        o = other_class if target_sign * layer.net[j] <= 0 else y
    return y - o if "factor-2" in bugs else np.sign(y - o)


def compute_output_derivative(layer, j, bugs):
    if layer.name in THRESHOLDS:
        return 1
    if layer.name == "softmax" and "softmax-diagonal" in bugs:
        return layer.get_beta_factor() * layer.o[j] * (1 - layer.o[j])
    if layer.name == "softmax" or "cross-entropy" in bugs:
        return layer.get_beta_factor()
    return (
        layer.compute_derivative(j) + layer.real(0.1)
        if "flat-spot" in bugs
        else layer.compute_derivative(j)
    )


def compute_hidden_deltas(layer, next_layer, weights, bugs):
    """Set the δ of `layer` from `next_layer` and the `weights` between the two."""
    next_errors = next_layer.error if "raw-error-back" in bugs else next_layer.delta
    # Swapped indices would raise an error unless the matrix is square.
    is_transposed = "transposed-backward" in bugs and next_layer.size == layer.size
    for i in range(layer.size):
        if "stale-delta" not in bugs:
            layer.delta[i] = layer.real(0)
        for j in range(1 if "first-term-skipped" in bugs else 0, next_layer.size):
            weight = weights[i][j] if is_transposed else weights[j][i]
            if "last-term-only" in bugs:
                layer.delta[i] = weight * next_errors[j]
            else:
                layer.delta[i] += weight * next_errors[j]
        if "backward-mean" in bugs:
            layer.delta[i] /= next_layer.size
        layer.error[i] = layer.delta[i]
        if "no-hidden-slope" not in bugs:
            layer.delta[i] *= layer.compute_derivative(i)


def add_gradient(gradient, layer, inputs, bugs):
    """Add this sample's o·δ to `gradient`."""
    for j, row in enumerate(gradient):
        delta = layer.delta[j]
        if "slope-twice" in bugs and layer.name not in (*THRESHOLDS, "softmax"):
            delta = delta * layer.compute_derivative(j)
        if "batch-last-only" in bugs:  # `=` for `+=`
            row[:] = [layer.real(0)] * len(row)
        for i in range(layer.fan_in - 1 if "last-input-skipped" in bugs else layer.fan_in):
            if "missing-input-factor" in bugs:
                row[i] += delta
            elif "own-output-in-step" in bugs:
                row[i] += delta * layer.o[j]
            else:
                row[i] += delta * inputs[i]
            if "bias-per-input" in bugs:  # the statement is inside the input loop
                row[-1] += delta * layer.bias_input
        if "shared-bias-step" in bugs:
            row[-1] += sum(layer.delta) * layer.bias_input
        elif "bias-per-input" not in bugs:
            row[-1] += delta * layer.bias_input
