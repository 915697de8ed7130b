"""Backpropagation in NumPy, with each batch as one matrix."""

import activation_forms
import numpy as np
from number_types import get_number_type
from optimizer_forms import AdaptiveOptimizer
from probe_io import FULL_PRECISION_FORMAT, THRESHOLDS, format_line, parse_probe, run_program


def softmax(z):
    e = np.exp(z - z.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


ACTIVATION_FUNCTIONS = {
    "logistic": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "linear": lambda z: z,
    "relu": lambda z: z * (z > 0),
    "softmax": softmax,
    "sign": lambda z: np.where(z > 0, 1, -1).astype(z.dtype),
    "step": lambda z: (z > 0).astype(z.dtype),
}
DERIVATIVES = {
    "logistic": lambda a: a * (1 - a),
    "tanh": lambda a: 1 - a**2,
    "linear": np.ones_like,
    "relu": lambda a: (a > 0).astype(a.dtype),
    "softmax": np.ones_like,  # cross-entropy cancels the Jacobian
}
DEFAULT_PARAMETERS = {"leaky-relu": 0.01, "elu": 1.0}


class MatrixNetwork:
    def __init__(self, probe, parameters, style):
        self.probe, self.parameters, self.style = probe, parameters, style
        self.layers = [np.array(layer) for layer in probe.weights]  # the bias is the last column

    def apply_activation(self, name, z):
        """Return φ(z) and φ′(z)."""
        if name in ACTIVATION_FUNCTIONS:
            o = ACTIVATION_FUNCTIONS[name](z)
            return o, None if name in THRESHOLDS else DERIVATIVES[name](o)
        functions = activation_forms.FUNCTION_FORMS[name]
        derivatives = activation_forms.DERIVATIVE_FORMS[name]
        # Only the first form of softplus supports a large `z` and the quantized types.
        is_restricted = name == "softplus" and (z.dtype == object or abs(z).max() > 10)
        o = functions[0 if is_restricted else self.style % len(functions)](
            z, a := self.parameters.get(name)
        )
        return o, derivatives[self.style % len(derivatives)](z, o, a)

    def propagate_batch(self, x, y):
        """Return each layer's outputs and weight gradients for the inputs `x` and targets `y`."""
        probe, outputs, derivatives, gradients = self.probe, [x], [], []
        for m, name, beta in zip(self.layers, probe.activations, probe.betas, strict=True):
            o, derivative = self.apply_activation(
                name, beta * (outputs[-1] @ m[:, :-1].T + m[:, -1])
            )
            outputs.append(o)
            derivatives.append(derivative)
        upstream = outputs[-1] - y
        for k in reversed(range(len(self.layers))):
            if probe.activations[k] in THRESHOLDS:
                dz = np.sign(upstream)
            else:
                dz = upstream * derivatives[k] * probe.betas[k]
            gradients.insert(0, np.column_stack([dz.T @ outputs[k], dz.sum(axis=0)]))
            upstream = dz @ self.layers[k][:, :-1]
        return outputs[1:], gradients


def format_values(network, x, y, kinds, fmt):
    """Return the reply lines of a non-training program for `kinds`, a subset of G, E and o."""
    outputs, gradients = network.propagate_batch(x, y)
    is_softmax = network.probe.activations[-1] == "softmax"
    losses = -y * np.log(outputs[-1]) if is_softmax else (y - outputs[-1]) ** 2 / 2
    rows = {"o": np.hstack(outputs).tolist(), "E": [losses.sum()]}
    rows["G"] = [[gradient.tolist() for gradient in gradients]]
    return "".join(format_line(kind, row, fmt) for kind in kinds for row in rows[kind])


@np.errstate(all="ignore")  # exp(12) overflows float16, and 1/inf is 0
def compute_reply(
    text,
    dtype="float64",
    fmt=FULL_PRECISION_FORMAT,
    optimizer="sgd",
    style=0,
    parameters=DEFAULT_PARAMETERS,
    values="",
):
    number_type, style = get_number_type(dtype), int(style)
    probe = parse_probe(text, number_type)
    network = MatrixNetwork(probe, parameters, style)
    is_adaptive = optimizer != "sgd" and probe.activations[-1] not in THRESHOLDS
    states = [
        AdaptiveOptimizer(optimizer, number_type, style) if is_adaptive else 0
        for _ in probe.weights
    ]
    reply = ""
    for batch in probe.updates:
        x, y = (np.array(rows) for rows in zip(*batch, strict=True))
        if values:
            reply += format_values(network, x, y, values, fmt)
            continue
        for k, gradient in enumerate(network.propagate_batch(x, y)[1]):
            decay = probe.decay * network.layers[k]
            decay[:, -1] = 0
            if is_adaptive:
                network.layers[k] -= states[k].compute_step(gradient, decay, probe.rate)
            else:
                states[k] = probe.momentum * states[k] - probe.rate * (gradient + decay)
                network.layers[k] += states[k]
        reply += format_line("W", [m.tolist() for m in network.layers], fmt)
    return reply


if __name__ == "__main__":
    run_program(compute_reply)
