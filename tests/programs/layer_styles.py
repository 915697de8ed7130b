"""Correct bindings of the layers, each in several styles. They keep the dtype of the case."""

from functools import partial

import functions_solution as solution
import numpy as np

AFFINE_RESULTS = ("output", "input_gradient", "weight_gradient", "bias_gradient")


def multiply_reversed(a, b):
    return sum(np.outer(a[:, k], b[k]) for k in reversed(range(len(b))))


def multiply_lists(a, b):
    return np.array([[sum(x * y for x, y in zip(r, c, strict=True)) for c in b.T] for r in a])


def bind_affine(multiply, case):
    x, w, dout = case.inputs, case.weights, case.output_gradient
    yield "output", (case.biases + multiply(x, w.T)).tolist()
    yield "input_gradient", multiply(dout, w)
    yield "weight_gradient", multiply(x.T, dout).T
    yield "bias_gradient", multiply(np.ones_like(dout[:, :1].T), dout)  # of shape (1, K)


def bind_affine_with_bias_column(case):
    x = np.column_stack([np.ones_like(case.inputs[:, 0]), case.inputs])
    w, dout = np.column_stack([case.biases, case.weights]), case.output_gradient
    results = x @ w.T, (dout @ w)[:, 1:], (dout.T @ x)[:, 1:], (dout.T @ x)[:, 0]
    return zip(AFFINE_RESULTS, results, strict=True)


def bind_convolution_loops(case):
    out, cache = solution.conv_forward(
        case.inputs, case.weights, case.biases, case.stride, case.padding
    )
    gradients = solution.conv_backward(case.output_gradient, cache)
    return zip(AFFINE_RESULTS, (out, *gradients), strict=True)


def list_offsets(size, stride, dout):
    """Return the image slice for each offset within a window of `size`."""
    rows, columns = (stride * length for length in dout.shape[2:])
    return [
        np.s_[:, :, r : r + rows : stride, s : s + columns : stride]
        for r, s in np.ndindex(size, size)
    ]


def bind_convolution_im2col(multiply, case):
    w, dout, pad = case.weights, case.output_gradient, case.padding
    x = np.pad(case.inputs, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    offsets = list_offsets(w.shape[2], case.stride, dout)
    patches = np.stack([x[offset] for offset in offsets], axis=-1).transpose(0, 2, 3, 1, 4)
    columns, kernel = patches.reshape(-1, w[0].size), w.reshape(len(w), -1)
    out = multiply(columns, kernel.T) + case.biases
    yield "output", out.reshape(*patches.shape[:3], -1).transpose(0, 3, 1, 2)
    dout = dout.transpose(0, 2, 3, 1).reshape(-1, len(w))
    dpatches = multiply(dout, kernel).reshape(patches.shape).transpose(4, 0, 3, 1, 2)
    dx = np.zeros_like(x)
    for offset, values in zip(offsets, dpatches, strict=True):
        dx[offset] += values
    yield "input_gradient", dx[:, :, pad : -pad or None, pad : -pad or None]
    yield "weight_gradient", multiply(dout.T, columns).reshape(w.shape)
    yield "bias_gradient", dout[::-1].sum(axis=0)


def bind_pooling_loops(case):
    out, cache = solution.max_pool_forward(case.inputs, case.size, case.stride)
    yield "output", out
    yield "input_gradient", solution.max_pool_backward(case.output_gradient, cache)


def bind_pooling_argmax(case):
    offsets = list_offsets(case.size, case.stride, case.output_gradient)
    stack, dx = np.stack([case.inputs[each] for each in offsets]), np.zeros_like(case.inputs)
    yield "output", stack.max(axis=0)
    for index, offset in enumerate(offsets):
        dx[offset] += np.where(stack.argmax(axis=0) == index, case.output_gradient, 0)
    yield "input_gradient", dx


def bind_rnn_steps(case):
    weights = case.input_weights.T, case.hidden_weights.T
    out, cache = solution.rnn_forward(case.inputs, case.initial_state, *weights, case.biases)
    dx, dh0, dwx, dwh, db = solution.rnn_backward(case.output_gradient, cache)
    names = ["input", "initial_state", "input_weight", "hidden_weight", "bias"]
    yield "output", out
    yield from zip([f"{x}_gradient" for x in names], (dx, dh0, dwx.T, dwh.T, db), strict=True)


def bind_rnn_concatenated(case):
    w, hidden_count = np.hstack([case.hidden_weights, case.input_weights]), len(case.biases)
    h, sources, nets = case.initial_state, [], []
    for x in case.inputs.swapaxes(0, 1):
        sources.append(np.hstack([h, x]))
        nets.append(case.biases + sources[-1] @ w.T)
        h = 2 / (1 + np.exp(-2 * nets[-1])) - 1
    yield "output", np.tanh(nets).swapaxes(0, 1)
    deltas, source_gradients = [], [np.zeros_like(sources[0])]
    for net, dout in zip(nets[::-1], case.output_gradient.swapaxes(0, 1)[::-1], strict=True):
        deltas.insert(
            0, dout / np.cosh(net) ** 2 + source_gradients[0][:, :hidden_count] / np.cosh(net) ** 2
        )
        source_gradients.insert(0, deltas[0] @ w)
    dw = np.einsum("tni,tnj->ij", deltas, sources)
    yield "input_gradient", np.stack(source_gradients[:-1], axis=1)[:, :, hidden_count:]
    yield "initial_state_gradient", source_gradients[0][:, :hidden_count]
    yield "input_weight_gradient", dw[:, hidden_count:]
    yield "hidden_weight_gradient", dw[:, :hidden_count]
    yield "bias_gradient", np.sum(deltas, axis=(0, 1))


def bind_normalization(axis, has_raw_moments, form, case):
    x, dout, n = case.inputs, case.output_gradient, case.inputs.shape[axis]
    sum_axis = partial(np.sum, axis=axis, keepdims=True)
    mean = sum_axis(x) / n
    variance = sum_axis(x * x) / n - mean**2 if has_raw_moments else sum_axis((x - mean) ** 2) / n
    std = np.sqrt(variance + case.epsilon)
    z, dz = (x - mean) / std, dout * case.gamma
    if form == "folded":
        yield "output", x * (case.gamma / std) + (case.beta - mean * case.gamma / std)
        input_coefficient = sum_axis(dz * (x - mean)) / n / std**3
        dx = dz / std - input_coefficient * x + (input_coefficient * mean - sum_axis(dz) / n / std)
    else:
        yield "output", case.gamma * z + case.beta
        dx = (n * dz - sum_axis(dz) - z * sum_axis(dz * z)) / (n * std)
    if form == "staged":
        dvariance = sum_axis(dz * (x - mean) * -0.5 * (variance + case.epsilon) ** -1.5)
        dmean = sum_axis(-dz / std) + dvariance * sum_axis(-2 * (x - mean)) / n
        dx = dz / std + dvariance * 2 * (x - mean) / n + dmean / n
    yield "input_gradient", dx
    yield "gamma_gradient", np.einsum("nk,nk->k", dout, z)
    yield "beta_gradient", dout.sum(axis=0)


def bind_dropout_mask(case):
    out, mask = solution.dropout_forward(case.inputs, case.drop_probability)
    return [("output", out), ("input_gradient", case.output_gradient * mask)]


def bind_dropout_where(case):
    keep_probability = 1 - case.drop_probability
    is_kept = np.random.rand(*case.inputs.shape) < keep_probability
    yield "output", np.where(is_kept, case.inputs / keep_probability, 0)
    yield "input_gradient", np.where(is_kept, case.output_gradient * (1 / keep_probability), 0)


PRODUCTS = [np.matmul, partial(np.einsum, "ij,jk->ik"), multiply_reversed]
LAYER_STYLES = {
    "affine": [
        *(partial(bind_affine, multiply) for multiply in (*PRODUCTS, multiply_lists)),
        bind_affine_with_bias_column,
    ],
    "convolution": [
        bind_convolution_loops,
        *(partial(bind_convolution_im2col, multiply) for multiply in PRODUCTS),
    ],
    "max-pool": [bind_pooling_loops, bind_pooling_argmax],
    "rnn": [bind_rnn_steps, bind_rnn_concatenated],
    "dropout": [bind_dropout_mask, bind_dropout_where],
    **{
        name: [
            partial(bind_normalization, axis, has_raw_moments, form)
            for has_raw_moments in (False, True)
            for form in ("compact", "staged", "folded")
        ]
        for axis, name in enumerate(["batch-norm", "layer-norm"])
    },
}
