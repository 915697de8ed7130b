"""Faults outside the catalogue that were known while the formula inference was written."""

# ruff: noqa: RUF012
import numpy as np
from matrix_net import softmax
from method_net import Network

BATCH, MOMENTUM, DECAY = ({"features": name} for name in ("batch", "momentum", "decay"))
ALL_FEATURES = {"features": "deep,batch,momentum,decay"}
RELU_SOFTMAX = {"hidden": "relu", "output": "softmax"}
BACKWARD_SUM = "Σ_w(δ(w)·W(v,w))"


class TanhDerivativeIsTanh(Network):
    options = {"hidden": "logistic,tanh"}
    expected, condition = {"all": "φ′(v) = o(v)"}, "tanh"

    def compute_derivative(self, k):
        is_tanh = self.activations[k] == "tanh"
        return np.tanh(self.net[k]) if is_tanh else super().compute_derivative(k)


class BiasGradientSummedOverNeurons(Network):
    options = BATCH
    expected = {"biases": "Δb(v) = σ·Σ_v(Σ_batch(δ(v)))"}

    def compute_bias_descent(self, k):
        return np.sum(self.delta[k])


class BatchMeanTwice(Network):
    options = BATCH | {"allow": "batch-mean"}
    expected = {
        "weights": "ΔW(u,v) = σ·Σ_batch(o(u)·δ(v))/B²",
        "biases": "Δb(v) = σ·Σ_batch(δ(v))/B²",
    }
    condition = "batch above 1"

    def compute_error(self, y):
        return (y - self.o[-1]) / len(y)

    def compute_step(self, descent, *arguments):
        return super().compute_step(descent / self.batch_size, *arguments)


class BiasMeanTwice(BatchMeanTwice):
    expected = {"biases": "Δb(v) = σ·Σ_batch(δ(v))/B²"}
    compute_error = Network.compute_error

    def compute_bias_descent(self, k):
        return self.delta[k].mean(axis=0)


class BackwardSumAddedTwice(Network):
    options = {"features": "deep"}
    expected = {"hidden": f"δ(v) = 2·φ′(v)·{BACKWARD_SUM}"}

    def compute_backward_sum(self, k):
        total = self.delta[k + 1] @ self.w[k + 1]
        for j, row in enumerate(self.w[k + 1]):
            total += np.outer(self.delta[k + 1][:, j], row)
        return total


class TransposedSquareGradient(Network):
    expected, condition = {"weights": "ΔW(u,v) = σ·transpose(o(u)·δ(v))"}, "square"

    def compute_weight_descent(self, k):
        descent = self.o[k].T @ self.delta[k]
        return descent if descent.shape == self.w[k].shape else descent.T


class DampenedTwice(Network):
    options = MOMENTUM | {"allow": "damped-momentum"}
    expected = {
        "weights": "ΔW(u,v) = (1 − α)²·σ·o(u)·δ(v) + α·previous_t(ΔW(u,v))",
        "biases": "Δb(v) = (1 − α)²·σ·δ(v) + α·previous_t(Δb(v))",
    }

    def compute_step(self, descent, previous, *_):
        descent = (1 - self.momentum) * descent
        return self.momentum * previous + (1 - self.momentum) * self.rate * descent


class DecayWithoutRate(Network):
    options = ALL_FEATURES
    expected = {"weights": "ΔW(u,v) = σ·Σ_batch(o(u)·δ(v)) − λ·W(u,v) + α·previous_t(ΔW(u,v))"}
    condition = "decay"

    def compute_step(self, descent, previous, parameters, decay):
        return self.rate * descent - decay * parameters + self.momentum * previous


class LossAppliesSoftmaxAgain(Network):
    options = RELU_SOFTMAX
    expected = {"output": "δ(v) = o(v)·(y(v) − softmax(o(v)) − Σ_v(o(v)·(y(v) − softmax(o(v)))))"}

    def compute_output_delta(self, y):
        o = self.o[-1]
        upstream = y - softmax(o)
        return np.array(
            [(np.diag(p) - np.outer(p, p)) @ row for p, row in zip(o, upstream, strict=True)]
        )


class IntegerTwoOverK(Network):
    options = {"loss": "mse"}
    expected = {"output": "δ(v) = φ′(v)·int(2/K)·(y(v) − o(v))"}
    condition = "three or more outputs"

    def compute_error(self, y):
        return 2 // y.shape[1] * (y - self.o[-1])


class ReluTestedOnOutput(Network):
    options = {"hidden": "relu", "output": "relu"}
    expected = {"all": "φ′(v) = 1"}

    def compute_derivative(self, k):
        return (self.o[k + 1] >= 0).astype(self.o[0].dtype)


class BiasInsideInputLoop(Network):
    expected = {"all": "net(v) = Σ_u(o(u)·W(u,v)) + n_in·b(v)"}

    def compute_net(self, k):
        return sum(
            np.outer(x, w) + self.b[k] for x, w in zip(self.o[k].T, self.w[k].T, strict=True)
        )


class NetNotClearedBetweenNeurons(Network):
    options = {"hidden": "tanh"}
    expected = {"all": "net(v) = cumsum_v(Σ_u(o(u)·W(u,v))) + b(v)"}

    def compute_net(self, k):
        total, columns = 0, []
        for row, bias in zip(self.w[k], self.b[k], strict=True):
            total = total + self.o[k] @ row
            columns.append(total + bias)
        return np.column_stack(columns)


class LogisticWithoutMinus(Network):
    expected = {"all": "o(v) = 1/(1 + exp(net(v)))"}

    def apply_activation(self, k, net):
        return 1 / (1 + np.exp(net))


class SoftmaxOverBatch(Network):
    options = RELU_SOFTMAX | BATCH
    expected = {"output": "o(v) = exp(net(v))/Σ_batch(exp(net(v)))"}

    def apply_activation(self, k, net):
        return softmax(net.T).T if k == self.last else super().apply_activation(k, net)


class TanhDerivativeMisparenthesized(Network):
    options = {"hidden": "tanh", "output": "linear"} | ALL_FEATURES
    expected = {"hidden": "φ′(v) = (1 − o(v))²"}

    def compute_derivative(self, k):
        return 1 if k == self.last else (1 - self.o[k + 1]) ** 2


class ErrorWithoutParentheses(Network):
    expected = {"output": "δ(v) = y(v) − o(v)·φ′(v)"}

    def compute_output_delta(self, y):
        return y - self.o[-1] * self.compute_derivative(self.last)


class BackwardLoopStartsAtOne(Network):
    expected = {"hidden": "δ(v) = φ′(v)·Σ_w([#w ≠ 1]·δ(w)·W(v,w))"}

    def compute_backward_sum(self, k):
        return self.delta[k + 1][:, 1:] @ self.w[k + 1][1:]


class ReshapeForTranspose(Network):
    options = {"hidden": "tanh", "features": "deep"}
    expected = {"hidden": "δ(v) = φ′(v)·Σ_w(δ(w)·reshape(W(v,w)))"}

    def compute_backward_sum(self, k):
        w = self.w[k + 1]
        return (w.reshape(w.shape[::-1]) @ self.delta[k + 1].T).T


class GradientUsesLastSamplesInput(Network):
    options = BATCH
    expected = {"weights": "ΔW(u,v) = σ·Σ_batch(last_batch(o(u))·δ(v))"}

    def compute_weight_descent(self, k):
        return sum(np.outer(delta, self.o[k][-1]) for delta in self.delta[k])


class BiasGradientNeverCleared(Network):
    expected = {"biases": "Δb(v) = σ·cumsum_t(δ(v))"}

    def compute_bias_descent(self, k):
        totals = vars(self).setdefault("totals", {})
        totals[k] = totals.get(k, 0) + self.delta[k].sum(axis=0)
        return totals[k]


class MomentumSubtracted(Network):
    options = MOMENTUM
    expected = {
        "weights": "ΔW(u,v) = σ·o(u)·δ(v) − α·previous_t(ΔW(u,v))",
        "biases": "Δb(v) = σ·δ(v) − α·previous_t(Δb(v))",
    }

    def compute_step(self, descent, previous, *_):
        return self.rate * descent - self.momentum * previous


class DecayAfterStep(Network):
    options = DECAY
    expected = {"weights": "ΔW(u,v) = σ·o(u)·δ(v) − σ·λ·(W(u,v) + σ·o(u)·δ(v))"}

    def update_layer(self, k):
        self.w[k] += self.rate * self.compute_weight_descent(k)
        self.w[k] *= 1 - self.rate * self.decay
        self.b[k] += self.rate * self.compute_bias_descent(k)


class DecayOfSign(Network):
    options = DECAY | RELU_SOFTMAX
    expected = {"weights": "ΔW(u,v) = σ·o(u)·δ(v) − σ·λ·sign(W(u,v))"}

    def compute_step(self, descent, previous, parameters, decay):
        return self.rate * (descent - decay * np.sign(parameters))


class HardCodedRate(Network):
    expected = {"weights": "ΔW(u,v) = 0.1·o(u)·δ(v)", "biases": "Δb(v) = 0.1·δ(v)"}

    def compute_step(self, descent, *_):
        return 0.1 * descent


class ClippedGradient(Network):
    expected = {
        "weights": "ΔW(u,v) = σ·clip(o(u)·δ(v), ±0.05)",
        "biases": "Δb(v) = σ·clip(δ(v), ±0.05)",
    }

    def compute_step(self, descent, *_):
        return self.rate * np.clip(descent, -0.05, 0.05)


class FirstUpdateSkipped(Network):
    expected = {"weights": "ΔW(u,v) = 0", "biases": "Δb(v) = 0"}
    condition = "first update"

    def update_layer(self, k):
        if self.t > 1:
            super().update_layer(k)


class FirstLayerNeverUpdated(Network):
    options = {"features": "deep"}
    expected = {"hidden weights": "ΔW(u,v) = 0", "hidden biases": "Δb(v) = 0"}
    condition = "first layer"

    def update_layer(self, k):
        if k > 0:
            super().update_layer(k)


class DerivativeFaultUnderConventions(Network):
    options = BATCH | {"allow": "factor-2,mean-over-outputs,batch-mean"}
    expected = {"all": "φ′(v) = o(v)·(1 + o(v))"}

    def compute_error(self, y):
        return 2 * (y - self.o[-1]) / y.size

    def compute_derivative(self, k):
        return self.o[k + 1] * (1 + self.o[k + 1])


class BackwardSumAndDecayFaults(BackwardSumAddedTwice, DecayWithoutRate):
    options = DECAY
    expected = {
        "weights": "ΔW(u,v) = σ·o(u)·δ(v) − λ·W(u,v)",
        "hidden": f"δ(v) = 2·φ′(v)·{BACKWARD_SUM}",
    }
    condition = None


class AdamNetwork(Network):
    options = {"optimizer": "adam"}

    def update_layer(self, k):
        moments = vars(self).setdefault("moments", {})
        descents = self.compute_weight_descent(k), self.compute_bias_descent(k)
        for index, (parameters, descent) in enumerate(
            zip((self.w[k], self.b[k]), descents, strict=True)
        ):
            m, v = moments.get((k, index), (0, 0))
            m, v = moments[k, index] = self.update_moments(m, v, -descent)
            parameters -= self.rate * self.compute_direction(m, v)

    def update_moments(self, m, v, g):
        return 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2

    def compute_direction(self, m, v):
        return m / (1 - 0.9**self.t) / (np.sqrt(v / (1 - 0.999**self.t)) + 1e-8)


class AdamCorrectsBothWithBeta1(AdamNetwork):
    expected = {
        "weights": "ΔW(u,v) = −σ·m/(1 − β₁ᵗ)/(√(v/(1 − β₁ᵗ)) + ε)",
        "biases": "Δb(v) = −σ·m/(1 − β₁ᵗ)/(√(v/(1 − β₁ᵗ)) + ε)",
    }

    def compute_direction(self, m, v):
        return m / (1 - 0.9**self.t) / (np.sqrt(v / (1 - 0.9**self.t)) + 1e-8)


class AdamSquaresTheMoment(AdamNetwork):
    expected = {"all": "v = β₂·previous_t(v) + (1 − β₂)·m²"}

    def update_moments(self, m, v, g):
        m = 0.9 * m + 0.1 * g
        return m, 0.999 * v + 0.001 * m**2


class AdamWithBackwardFault(AdamNetwork, BackwardLoopStartsAtOne):
    expected = BackwardLoopStartsAtOne.expected
