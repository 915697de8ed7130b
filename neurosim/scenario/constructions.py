"""Weights that are computed directly from the samples, as in the universality proofs."""

from collections.abc import Sequence

import numpy as np

from neurosim.core.activations import LINEAR, LOGISTIC, TANH, Activation
from neurosim.core.validation import check_size
from neurosim.data.samples import Rows
from neurosim.errors import InputError

LayerMatrices = tuple[list[Rows], list[Rows]]  # the weights [to][from] and the biases of two layers

GAINS = {LOGISTIC: 4.0, TANH: 2.0}  # equate a step's slope at its centre with the curve's slope


def construct_true_rows(
    inputs: Rows, targets: Rows, hidden: Activation, output: Activation
) -> LayerMatrices:
    """Return weights for one hidden unit per true row, and for outputs that OR those units."""
    if not (hidden.is_threshold and output.is_threshold):
        raise InputError(
            'construction: "true-rows" requires threshold units; set activation = "step" or "sign"'
        )
    false_value = -1 if (inputs == -1).any() else 0
    if not np.isin(inputs, (false_value, 1)).all():
        raise InputError('construction: "true-rows" requires inputs that are all 0 or 1, or all ±1')
    is_true = (targets == 1).any(axis=1)
    if not is_true.any():
        raise InputError("construction: no row is true; expected at least one target of 1")
    check_size(int(is_true.sum()) * (inputs.shape[1] + targets.shape[1] + 1))
    hidden_weights = np.where(inputs[is_true] == 1, 1.0, -1.0)
    # A unit's sum is maximal only for its true row; each differing bit subtracts at least 1.
    max_sums = (hidden_weights * inputs[is_true]).sum(axis=1)
    output_weights = (targets[is_true] == 1).T.astype(float)
    inactive_sums = hidden.low * output_weights.sum(axis=1)
    return [hidden_weights, output_weights], [0.5 - max_sums, -0.5 - inactive_sums]


def construct_staircase(
    inputs: Rows, targets: Rows, hidden: Activation, output: Activation, hidden_sizes: Sequence[int]
) -> LayerMatrices:
    """Return weights for one hidden unit per interval of x, adding that interval's increment."""
    if output != LINEAR or not (hidden in GAINS or hidden.is_threshold):
        raise InputError(
            'construction: "staircase" requires bounded hidden units and linear outputs, as in'
            ' activation = ["logistic", "linear"]'
        )
    if len(hidden_sizes) != 1:
        raise InputError('hidden: "staircase" requires the size of one layer, as in hidden = 10')
    (step_count,) = hidden_sizes
    check_size(step_count * (2 + targets.shape[1]))
    xs, rows = np.unique(inputs[:, 0].astype(float), return_index=True)
    if inputs.shape[1] != 1 or len(xs) < 2:
        raise InputError('construction: "staircase" requires one input, with two or more values')
    bounds, width = np.linspace(xs[0], xs[-1], step_count + 1, retstep=True)
    ys = np.array([np.interp(bounds, xs, column) for column in targets[rows].T])
    increments = np.diff(ys) / (hidden.high - hidden.low)
    slope, midpoints = GAINS.get(hidden, 1.0) / width, bounds[:-1] + width / 2
    output_biases = ys[:, 0] - hidden.low * increments.sum(axis=1)
    return [np.full((step_count, 1), slope), increments], [-slope * midpoints, output_biases]
