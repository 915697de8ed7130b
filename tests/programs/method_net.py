"""Correct backpropagation in NumPy. A fault is a subclass that overrides some of the methods.

Layer k has the weights w[k] [to][from] and the biases b[k], reads o[k], and computes net[k] and
o[k + 1]. Arrays of neurons have a row for each sample.
"""

from typing import ClassVar

import numpy as np
from matrix_net import ACTIVATION_FUNCTIONS, DERIVATIVES
from probe_io import FULL_PRECISION_FORMAT, format_line, parse_probe


class Network:
    options: ClassVar = {}  # the keywords of the check
    expected: ClassVar = {}  # of a fault; see tests/oracle/inference/formula_scoring.py
    condition = None  # a required substring of the reported condition

    def __init__(self, probe):
        self.activations, self.betas = probe.activations, probe.betas
        self.rate, self.momentum, self.decay = probe.rate, probe.momentum, probe.decay
        layers = [np.array(layer) for layer in probe.weights]
        self.w, self.b = [m[:, :-1].copy() for m in layers], [m[:, -1].copy() for m in layers]
        self.w_steps, self.b_steps = [0 * w for w in self.w], [0 * b for b in self.b]
        self.last, self.t = len(layers) - 1, 0

    def compute_net(self, k):
        return self.o[k] @ self.w[k].T + self.b[k]

    def apply_activation(self, k, net):
        return ACTIVATION_FUNCTIONS[self.activations[k]](self.betas[k] * net)

    def compute_derivative(self, k):
        return self.betas[k] * DERIVATIVES[self.activations[k]](self.o[k + 1])

    def compute_error(self, y):
        return y - self.o[-1]

    def compute_output_delta(self, y):
        return self.compute_derivative(self.last) * self.compute_error(y)

    def compute_backward_sum(self, k):
        return self.delta[k + 1] @ self.w[k + 1]

    def compute_hidden_delta(self, k):
        return self.compute_derivative(k) * self.compute_backward_sum(k)

    def compute_weight_descent(self, k):
        return self.delta[k].T @ self.o[k]

    def compute_bias_descent(self, k):
        return self.delta[k].sum(axis=0)

    def compute_step(self, descent, previous, parameters, decay):
        return self.rate * (descent - decay * parameters) + self.momentum * previous

    def update_layer(self, k):
        weight_descent, bias_descent = self.compute_weight_descent(k), self.compute_bias_descent(k)
        self.w_steps[k] = self.compute_step(weight_descent, self.w_steps[k], self.w[k], self.decay)
        self.b_steps[k] = self.compute_step(bias_descent, self.b_steps[k], self.b[k], 0)
        self.w[k] += self.w_steps[k]
        self.b[k] += self.b_steps[k]

    def train(self, x, y):
        self.t, self.batch_size = self.t + 1, len(x)
        self.o, self.net = [x], []
        for k in range(self.last + 1):
            self.net.append(self.compute_net(k))
            self.o.append(self.apply_activation(k, self.net[k]))
        self.delta = {self.last: self.compute_output_delta(y)}
        for k in reversed(range(self.last)):
            self.delta[k] = self.compute_hidden_delta(k)
        for k in range(self.last + 1):
            self.update_layer(k)

    @classmethod
    @np.errstate(all="ignore")
    def compute_reply(cls, text, dtype="float64", fmt=FULL_PRECISION_FORMAT):
        probe = parse_probe(text, np.dtype(dtype).type)
        if not ACTIVATION_FUNCTIONS.keys() >= set(probe.activations):
            return "skip"
        network, reply = cls(probe), ""
        for batch in probe.updates:
            network.train(*(np.array(rows) for rows in zip(*batch, strict=True)))
            layers = zip(network.w, network.b, strict=True)
            reply += format_line("W", [np.column_stack(layer).tolist() for layer in layers], fmt)
        return reply
