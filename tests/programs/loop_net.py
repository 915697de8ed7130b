"""Correct backpropagation in plain loops, in many styles that differ only in their rounding."""

import functools
import itertools
import math
import operator

from probe_io import FULL_PRECISION_FORMAT, THRESHOLDS, format_line, parse_probe, run_program


def sum_pairwise(terms):
    half = len(terms) // 2
    return sum_pairwise(terms[:half]) + sum_pairwise(terms[half:]) if half else terms[0]


SUMS = {
    "forward": lambda terms: functools.reduce(operator.add, terms),
    "reversed": lambda terms: functools.reduce(operator.add, reversed(terms)),
    "pairwise": sum_pairwise,
    "exact": math.fsum,
}
PRODUCTS = {
    "rate-input": lambda rate, o, delta: (rate * o) * delta,
    "rate-delta": lambda rate, o, delta: (rate * delta) * o,
    "input-delta": lambda rate, o, delta: rate * (o * delta),
}
# Each style is a pair: the logistic function and tanh.
SIGMOID_FORMS = {
    "library": (lambda z: 1 / (1 + math.exp(-z)), math.tanh),
    "from-tanh": (lambda z: 0.5 + 0.5 * math.tanh(z / 2), math.tanh),
    "from-exp": (
        lambda z: math.exp(z) / (1 + math.exp(z)),
        lambda z: 2 / (1 + math.exp(-2 * z)) - 1,
    ),
}
# Each style is a pair: the derivatives of logistic and tanh, in terms of z = β·net and o.
DERIVATIVE_FORMS = {
    "output": (lambda z, o: o * (1 - o), lambda z, o: 1 - o * o),
    "expanded": (lambda z, o: o - o * o, lambda z, o: (1 - o) * (1 + o)),
    "net": (
        lambda z, o: math.exp(-z) / (1 + math.exp(-z)) ** 2,
        lambda z, o: 1 / math.cosh(z) ** 2,
    ),
}
MOMENTUM_FORMS = ("step", "velocity", "old-weight", "shrink")
CHOICES = {
    "sums": SUMS,
    "products": PRODUCTS,
    "sigmoids": SIGMOID_FORMS,
    "derivatives": DERIVATIVE_FORMS,
    "momentum_form": MOMENTUM_FORMS,
}
STYLES = [
    dict(zip(CHOICES, choice, strict=True)) for choice in itertools.product(*CHOICES.values())
]


class LoopTrainer:
    def __init__(self, probe, sums, products, sigmoids, derivatives, momentum_form):
        self.probe, self.momentum_form = probe, momentum_form
        self.sum_terms, self.product = SUMS[sums], PRODUCTS[products]
        self.sigmoids, self.derivatives = SIGMOID_FORMS[sigmoids], DERIVATIVE_FORMS[derivatives]
        self.momentum_state = {}  # by weight index

    def apply_activation(self, name, zs):
        if name == "softmax":
            max_z = max(zs)
            log_total = max_z + math.log(self.sum_terms([math.exp(z - max_z) for z in zs]))
            return [math.exp(z - log_total) for z in zs]
        function = {
            "logistic": self.sigmoids[0],
            "tanh": self.sigmoids[1],
            "linear": lambda z: z,
            "relu": lambda z: max(z, 0.0),
            "sign": lambda z: 1.0 if z > 0 else -1.0,
            "step": lambda z: 1.0 if z > 0 else 0.0,
        }[name]
        return [function(z) for z in zs]

    def compute_delta(self, k, net, o, error):
        name, beta = self.probe.activations[k], self.probe.betas[k]
        if name in THRESHOLDS:
            return (error > 0) - (error < 0)
        if name == "relu":
            return error * beta if net > 0 else 0.0
        if name in ("linear", "softmax"):
            return error * beta
        return error * beta * self.derivatives[name == "tanh"](beta * net, o)

    def propagate_sample(self, inputs, targets):
        """Return each layer's net, o and δ for one sample; `outputs[0]` is `inputs`."""
        probe, nets, outputs, deltas = self.probe, [], [inputs], []
        for layer, name, beta in zip(probe.weights, probe.activations, probe.betas, strict=True):
            layer_inputs = [*outputs[-1], 1.0]
            nets.append(
                [
                    self.sum_terms(list(map(operator.mul, row, layer_inputs, strict=True)))
                    for row in layer
                ]
            )
            outputs.append(self.apply_activation(name, [beta * net for net in nets[-1]]))
        errors = list(map(operator.sub, targets, outputs[-1], strict=True))
        for k in reversed(range(len(nets))):
            neurons = zip(nets[k], outputs[k + 1], errors, strict=True)
            deltas.insert(0, [self.compute_delta(k, *neuron) for neuron in neurons])
            columns = list(zip(*probe.weights[k], strict=True))[:-1]
            errors = [
                self.sum_terms(list(map(operator.mul, column, deltas[0], strict=True)))
                for column in columns
            ]
        return nets, outputs, deltas

    def compute_weight(self, key, w, pairs, decay):
        """Return the updated value of `w`, given the batch's `pairs` of o and δ."""
        rate, alpha = self.probe.rate, self.probe.momentum
        if self.momentum_form == "velocity":
            gradient = decay * w - self.sum_terms([o * delta for o, delta in pairs])
            self.momentum_state[key] = alpha * self.momentum_state.get(key, 0.0) + gradient
            return w - rate * self.momentum_state[key]
        terms = [self.product(rate, o, delta) for o, delta in pairs]
        if self.momentum_form == "step":
            terms += [-rate * decay * w, alpha * self.momentum_state.get(key, 0.0)]
            self.momentum_state[key] = self.sum_terms(terms)
            return w + self.momentum_state[key]
        previous_weight, self.momentum_state[key] = self.momentum_state.get(key, w), w
        if self.momentum_form == "shrink":
            return (1 - rate * decay) * w + self.sum_terms(terms) + alpha * (w - previous_weight)
        return self.sum_terms([w, *terms, -rate * (decay * w), alpha * (w - previous_weight)])

    def update_weights(self, samples):
        for k, layer in enumerate(self.probe.weights):
            for j, row in enumerate(layer):
                for i, w in enumerate(row):
                    is_bias = i == len(row) - 1
                    pairs = [(1.0 if is_bias else o[k][i], delta[k][j]) for _, o, delta in samples]
                    row[i] = self.compute_weight(
                        (k, j, i), w, pairs, 0.0 if is_bias else self.probe.decay
                    )


def compute_reply(
    text,
    sums="reversed",
    products="rate-delta",
    sigmoids="library",
    derivatives="net",
    momentum_form="velocity",
    fmt=FULL_PRECISION_FORMAT,
    prints_intermediates=False,
):
    probe = parse_probe(text)
    trainer = LoopTrainer(probe, sums, products, sigmoids, derivatives, momentum_form)
    reply = ""
    for batch in probe.updates:
        samples = [trainer.propagate_sample(*sample) for sample in batch]
        for nets, outputs, deltas in samples if prints_intermediates else ():
            reply += format_line("net", nets, fmt) + format_line("o", outputs[1:], fmt)
            reply += format_line("delta", deltas, fmt)
        trainer.update_weights(samples)
        reply += format_line("W", probe.weights, fmt)
    return reply


if __name__ == "__main__":
    run_program(compute_reply)
