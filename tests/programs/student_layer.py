"""One layer of the student's network: its state, its forward pass and its derivatives."""

import numpy as np

LEAKY_SLOPE = 0.01


class StudentLayer:
    def __init__(self, rows, name, beta, bugs):
        self.name, self.beta, self.bugs = name, beta, bugs
        self.real = type(beta)
        self.size, self.fan_in = len(rows), len(rows[0]) - 1
        self.bias_input = self.real(-1 if "bias-subtracted" in bugs else 1)
        self.w, self.gradient, self.previous_steps = (
            self.create_matrix(),
            self.create_matrix(),
            self.create_matrix(),
        )
        self.net, self.o, self.error, self.delta = ([self.real(0)] * self.size for _ in range(4))
        weights = [weight for row in rows for weight in row]
        for (j, i), weight in zip(self.list_weight_indices(), weights, strict=True):
            self.w[j][i] = weight

    def create_matrix(self):
        """Return a zero matrix [neuron][source]; the last column is the bias."""
        return [[self.real(0)] * (self.fan_in + 1) for _ in range(self.size)]

    def list_weight_indices(self):
        sources = list(range(self.fan_in + 1))
        if "bias-first" in self.bugs:
            sources.insert(0, sources.pop())
        if "source-major" in self.bugs:
            return [(j, i) for i in sources for j in range(self.size)]
        return [(j, i) for j in range(self.size) for i in sources]

    def serialize_weights(self):
        return [self.w[j][i] for j, i in self.list_weight_indices()]

    def forward(self, inputs):
        for j in range(self.size):
            if "stale-net" not in self.bugs:
                self.net[j] = self.real(0)
            for i in range(self.fan_in):
                self.net[j] += self.w[j][i] * inputs[i]
            if "bias-ignored" not in self.bugs:
                self.net[j] += self.w[j][-1] * self.bias_input
        if self.name == "softmax":
            exponentials = [np.exp(self.beta * (net - max(self.net))) for net in self.net]
            self.o = [exponential / sum(exponentials) for exponential in exponentials]
        else:
            self.o = [self.apply_activation(net) for net in self.net]
        return self.o

    def apply_activation(self, net):
        z = self.beta * net
        if self.name == "logistic":
            return 1 / (1 + (self.real(2.72) ** -z if "rough-e" in self.bugs else np.exp(-z)))
        if self.name == "tanh":
            return np.tanh(z)
        if self.name == "relu":
            return max(z, self.real(0))
        if self.name == "leaky-relu":
            return max(z, self.real(LEAKY_SLOPE) * z)
        if self.name == "linear":
            return z
        is_active = net >= 0 if "fires-at-zero" in self.bugs else net > 0
        return self.real(1 if is_active else -1 if self.name == "sign" else 0)

    def get_beta_factor(self):
        """Return the chain rule's factor β."""
        return 1 if "missing-beta" in self.bugs else self.beta

    def compute_derivative(self, j):
        net, o = self.net[j], self.o[j]
        if "slope-of-output" in self.bugs:  # derivative(x) expects net, but receives o
            net, o = o, self.apply_activation(o)
        if "output-form-on-net" in self.bugs:  # derivative(o) receives net
            o = net
        name = "logistic" if "logistic-slope-everywhere" in self.bugs else self.name
        if name == "linear":
            return self.get_beta_factor()
        if name in ("relu", "leaky-relu"):
            is_active = net >= 0 if "relu-slope-1" in self.bugs else net > 0
            negative_slope = (
                0 if name == "relu" or "leaky-slope-0" in self.bugs else self.real(LEAKY_SLOPE)
            )
            if "leaky-slope-times-net" in self.bugs:
                negative_slope *= self.beta * net
            return self.get_beta_factor() * (1 if is_active else negative_slope)
        if "clipped-slope" in self.bugs:
            low, high = (0.01, 0.99) if name == "logistic" else (-0.98, 0.98)
            o = min(max(o, self.real(low)), self.real(high))
        if "slope-sign-slip" in self.bugs:
            return self.get_beta_factor() * (o * (1 + o) if name == "logistic" else 1 + o * o)
        return self.get_beta_factor() * (o * (1 - o) if name == "logistic" else 1 - o * o)
