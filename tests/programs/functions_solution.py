"""A correct submission for the bundled assignment `functions`. It keeps its arguments' dtype."""

import numpy as np


def affine_forward(x, w, b):
    return x @ w + b, (x, w)


def affine_backward(dout, cache):
    x, w = cache
    return dout @ w.T, x.T @ dout, dout.sum(axis=0)


def relu_forward(x):
    return np.maximum(x, 0), x


def relu_backward(dout, cache):
    return dout * (cache > 0)


def softmax_loss(x, y):
    shifted = x - x.max(axis=1, keepdims=True)
    log_p = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    dx = np.exp(log_p)
    dx[np.arange(len(x)), y] -= 1
    return -log_p[np.arange(len(x)), y].mean(), dx / len(x)


def dropout_forward(x, p):
    mask = (np.random.rand(*x.shape) >= p).astype(x.dtype) / (1 - p)
    return x * mask, mask


def dropout_backward(dout, cache):
    return dout * cache


def batchnorm_forward(x, gamma, beta, eps):
    std = np.sqrt(x.var(axis=0) + eps)
    x_hat = (x - x.mean(axis=0)) / std
    return gamma * x_hat + beta, (x_hat, std, gamma)


def batchnorm_backward(dout, cache):
    x_hat, std, gamma = cache
    dgamma, dbeta = (dout * x_hat).sum(axis=0), dout.sum(axis=0)
    return gamma / std / len(dout) * (len(dout) * dout - dbeta - x_hat * dgamma), dgamma, dbeta


def count_windows(x, size, stride):
    return [(length - size) // stride + 1 for length in x.shape[2:]]


def select_window(i, j, size, stride):
    return np.s_[:, :, i * stride : i * stride + size, j * stride : j * stride + size]


def conv_forward(x, w, b, stride, pad):
    x = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    out = np.zeros((len(x), len(w), *count_windows(x, w.shape[2], stride)), x.dtype)
    for i, j in np.ndindex(out.shape[2:]):
        patch = x[select_window(i, j, w.shape[2], stride)]
        out[:, :, i, j] = (patch[:, None] * w).sum(axis=(2, 3, 4)) + b
    return out, (x, w, stride, pad)


def conv_backward(dout, cache):
    x, w, stride, pad = cache
    dx, dw = np.zeros_like(x), np.zeros_like(w)
    for i, j in np.ndindex(dout.shape[2:]):
        window = select_window(i, j, w.shape[2], stride)
        dx[window] += np.tensordot(dout[:, :, i, j], w, 1)
        dw += np.tensordot(dout[:, :, i, j].T, x[window], 1)
    return dx[:, :, pad : x.shape[2] - pad, pad : x.shape[3] - pad], dw, dout.sum(axis=(0, 2, 3))


def max_pool_forward(x, size, stride):
    out = np.zeros((*x.shape[:2], *count_windows(x, size, stride)), x.dtype)
    for i, j in np.ndindex(out.shape[2:]):
        out[:, :, i, j] = x[select_window(i, j, size, stride)].max(axis=(2, 3))
    return out, (x, out, size, stride)


def max_pool_backward(dout, cache):
    x, out, size, stride = cache
    dx = np.zeros_like(x)
    for i, j in np.ndindex(out.shape[2:]):
        window = select_window(i, j, size, stride)
        dx[window] += (x[window] == out[:, :, i, j, None, None]) * dout[:, :, i, j, None, None]
    return dx


def rnn_forward(x, h0, wx, wh, b):
    h = [h0]
    for t in range(x.shape[1]):
        h.append(np.tanh(x[:, t] @ wx + h[-1] @ wh + b))
    return np.stack(h[1:], axis=1), (x, h, wx, wh)


def rnn_backward(dout, cache):
    x, h, wx, wh = cache
    dx, dh, dwx, dwh, db = np.zeros_like(x), 0, 0, 0, 0
    for t in reversed(range(x.shape[1])):
        da = (dout[:, t] + dh) * (1 - h[t + 1] ** 2)
        dx[:, t], dh = da @ wx.T, da @ wh.T
        dwx, dwh, db = dwx + x[:, t].T @ da, dwh + h[t].T @ da, db + da.sum(axis=0)
    return dx, dh, dwx, dwh, db


def sgd_momentum(w, dw, config):
    config["v"] = config["momentum"] * config.get("v", 0) - config["learning_rate"] * dw
    return w + config["v"], config


def adam(w, dw, config):
    beta1, beta2 = config["beta1"], config["beta2"]
    t = config["t"] = config.get("t", 0) + 1
    m = config["m"] = beta1 * config.get("m", 0) + (1 - beta1) * dw
    v = config["v"] = beta2 * config.get("v", 0) + (1 - beta2) * dw**2
    m_hat, v_hat = m / (1 - beta1**t), v / (1 - beta2**t)
    w -= config["learning_rate"] * m_hat / (np.sqrt(v_hat) + config["epsilon"])
    return w, config
