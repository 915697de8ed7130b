"""Adam, RMSprop, Adagrad and Rprop for one array or scalar, in several styles and with bugs."""

import numpy as np

DEFAULTS = {
    "adam": {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8},
    "adamw": {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8},
    "rmsprop": {"rho": 0.99, "epsilon": 1e-8},
    "adagrad": {"epsilon": 1e-10, "initial": 0.0},
    "rprop": {"increase": 1.2, "decrease": 0.5},
}
# Each form returns the updated running mean from `mean`, the sample `x` and the decay `beta`.
MEAN_FORMS = [
    lambda mean, x, beta: beta * mean + (1 - beta) * x,
    lambda mean, x, beta: mean + (x - mean) * (1 - beta),
    lambda mean, x, beta: x + beta * (mean - x),
]
# Each form returns Adam's step from σ, m, v, 1 − β₁ᵗ, 1 − β₂ᵗ and ε.
ADAM_FORMS = [
    lambda rate, m, v, c1, c2, epsilon: rate * (m / c1) / (np.sqrt(v / c2) + epsilon),
    lambda rate, m, v, c1, c2, epsilon: rate / c1 * (m / (np.sqrt(v) / np.sqrt(c2) + epsilon)),
    lambda rate, m, v, c1, c2, epsilon: (
        rate * np.sqrt(c2) / c1 * m / (np.sqrt(v) + epsilon * np.sqrt(c2))
    ),
]


class AdaptiveOptimizer:
    """The state of one parameter or one array. `label` is as in `adam:beta2=0.99`."""

    def __init__(self, label, number_type, style=0, bugs=()):
        self.name, _, text = label.partition(":")
        constants = DEFAULTS[self.name] | dict(item.split("=") for item in text.split(",") if item)
        self.constants = {key: number_type(float(value)) for key, value in constants.items()}
        self.update_mean, self.compute_adam_quotient = (
            MEAN_FORMS[style % 3],
            ADAM_FORMS[style // 3 % 3],
        )
        self.bugs, self.t = bugs, 0
        self.reset_state()

    def reset_state(self):
        self.m, self.v, self.last_gradient = 0, self.constants.get("initial", 0), 0
        self.step_size, self.last_step = None, 0

    def compute_step(self, gradient, weight_decay, rate):
        """Return the step to subtract from the weight. `weight_decay` is λ·W."""
        self.t += 1
        if "optimizer-state-reset" in self.bugs:
            self.reset_state()
        is_decoupled = self.name == "adamw" or "decoupled-decay" in self.bugs
        compute_optimizer_step = getattr(self, f"compute_{self.name.removesuffix('w')}_step")
        if is_decoupled and "coupled-decay" not in self.bugs:
            return compute_optimizer_step(gradient, rate, **self.constants) + rate * weight_decay
        return compute_optimizer_step(gradient + weight_decay, rate, **self.constants)

    def compute_root(self, v, epsilon):
        if "missing-root" in self.bugs:
            return v + epsilon
        return np.sqrt(v + epsilon) if "epsilon-inside-root" in self.bugs else np.sqrt(v) + epsilon

    def compute_adam_step(self, g, rate, beta1, beta2, epsilon):
        bugs = self.bugs
        if "swapped-betas" in bugs:
            beta1, beta2 = beta2, beta1
        m, v = self.m, self.v = (
            self.update_mean(self.m, g, beta1),
            self.update_mean(self.v, g * g, beta2),
        )
        t = (
            1
            if "constant-bias-correction" in bugs
            else self.t + ("update-count-off-by-one" in bugs)
        )
        c1 = 1 if {"no-bias-correction", "first-moment-uncorrected"} & {*bugs} else 1 - beta1**t
        c2 = 1 if {"no-bias-correction", "second-moment-uncorrected"} & {*bugs} else 1 - beta2**t
        if "corrected-moments-stored" in bugs:
            self.m, self.v = m / c1, v / c2
        if "epsilon-before-correction" in bugs:
            return rate * c2**0.5 / c1 * m / self.compute_root(v, epsilon)
        if bugs:
            return rate * (m / c1) / self.compute_root(v / c2, epsilon)
        return self.compute_adam_quotient(rate, m, v, c1, c2, epsilon)

    def compute_rmsprop_step(self, g, rate, rho, epsilon):
        if "unweighted-square" in self.bugs:
            self.v = rho * self.v + g * g
        else:
            self.v = self.update_mean(self.v, g * g, 1 - rho if "swapped-rho" in self.bugs else rho)
        return rate * g / self.compute_root(self.v, epsilon)

    def compute_adagrad_step(self, g, rate, epsilon, initial):
        self.v = self.v + g * g
        return rate * (g / self.compute_root(self.v, epsilon))

    def compute_rprop_step(self, g, rate, increase, decrease):
        """Return Rprop's step for `g`, unclipped: no probe reaches the step size limits."""
        gradient_product = g * self.last_gradient
        factor = (
            increase * (gradient_product > 0)
            + decrease * (gradient_product < 0)
            + (gradient_product == 0)
        )
        self.step_size = factor * (rate if self.step_size is None else self.step_size)
        self.last_gradient = g * (gradient_product >= 0)
        step, self.last_step = self.last_step, self.step_size * np.sign(self.last_gradient)
        return (
            step * (gradient_product >= 0) if "delayed-rprop-step" in self.bugs else self.last_step
        )
