"""The student's weight update: rate, decay and momentum."""

from optimizer_forms import AdaptiveOptimizer


class StudentOptimizer:
    def __init__(self, probe, bugs, label="sgd"):
        self.rate, self.momentum, self.decay = probe.rate, probe.momentum, probe.decay
        self.bugs, self.label = bugs, label

    def update_weights(self, weights, previous_steps, gradient, batch_size, is_hidden):
        """Update one layer's `weights` and the momentum state `previous_steps` in place."""
        is_bias_frozen = "bias-frozen" in self.bugs or (
            is_hidden and "hidden-bias-frozen" in self.bugs
        )
        for j, row in enumerate(weights):
            for i in range(len(row) - 1 if is_bias_frozen else len(row)):
                is_bias = i == len(row) - 1
                if self.label != "sgd":  # `previous_steps` holds each weight's optimizer
                    state = previous_steps[j][i] or AdaptiveOptimizer(
                        self.label, type(row[i]), 0, self.bugs
                    )
                    previous_steps[j][i] = state
                    descent = self.compute_gradient_step(gradient[j][i], is_bias, batch_size, 1)
                    decay = self.compute_weight_decay(row[i], is_bias, batch_size, 1)
                    row[i] -= state.compute_step(-descent, decay, self.rate)
                    continue
                step = self.compute_gradient_step(gradient[j][i], is_bias, batch_size, self.rate)
                weight_decay = self.compute_weight_decay(row[i], is_bias, batch_size, self.rate)
                if "decoupled-decay" in self.bugs:
                    row[i] -= weight_decay
                else:
                    step -= weight_decay
                step, previous_steps[j][i] = self.apply_momentum(
                    step, previous_steps[j][i], is_bias
                )
                row[i] += step

    def compute_gradient_step(self, gradient, is_bias, batch_size, rate):
        if "batch-mean" in self.bugs:
            gradient = gradient / batch_size
        if "clipped-gradient" in self.bugs:
            limit = type(gradient)(0.05)
            gradient = min(max(gradient, -limit), limit)
        if "rate-twice" in self.bugs:
            gradient = self.rate * gradient
        if "uphill" in self.bugs:
            gradient = -gradient
        if is_bias and "bias-uphill" in self.bugs:
            gradient = -gradient
        return gradient if is_bias and "bias-without-rate" in self.bugs else rate * gradient

    def compute_weight_decay(self, weight, is_bias, batch_size, rate):
        if "decay-ignored" in self.bugs or (is_bias and "decay-on-bias" not in self.bugs):
            return 0
        decay = self.decay / batch_size if "decay-over-batch" in self.bugs else self.decay
        return (-1 if "decay-uphill" in self.bugs else 1) * rate * decay * weight

    def apply_momentum(self, step, previous_step, is_bias):
        """Return the step to apply, and the step to store for the next update."""
        if "momentum-ignored" in self.bugs or (is_bias and "momentum-skips-bias" in self.bugs):
            return step, step
        alpha = self.rate * self.momentum if "momentum-times-rate" in self.bugs else self.momentum
        if "damped-momentum" in self.bugs:
            step = (1 - self.momentum) * step
        velocity = step + alpha * previous_step
        stored_step = step if "one-step-momentum" in self.bugs else velocity
        return step + alpha * velocity if "nesterov" in self.bugs else velocity, stored_step
