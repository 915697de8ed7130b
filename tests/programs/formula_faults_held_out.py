"""Model-written faults outside the catalogue, written without reading the inference's source.

Some equivalent formulas in `expected` were added after the first run; the programs are unchanged.
"""

from typing import ClassVar

import numpy as np
from method_net import Network


class BiasAddedAfterActivation(Network):
    options: ClassVar = {"hidden": "tanh"}
    expected: ClassVar = [
        {"all": "net(v) = Σ_u(o(u)·W(u,v)); o(v) = tanh(net(v)) + b(v)"},
        {"all": "o(v) = tanh(net(v) − b(v)) + b(v)"},
    ]

    def compute_net(self, k):
        return self.o[k] @ self.w[k].T

    def apply_activation(self, k, net):
        return super().apply_activation(k, net) + self.b[k]


class ForwardLoopOmitsLastInput(Network):
    expected: ClassVar = {"all": "net(v) = Σ_u([#u ≠ n_in]·o(u)·W(u,v)) + b(v)"}

    def compute_net(self, k):
        return self.o[k][:, :-1] @ self.w[k][:, :-1].T + self.b[k]


class ForwardSumAssigned(Network):
    expected: ClassVar = {"all": "net(v) = last_u(o(u)·W(u,v)) + b(v)"}

    def compute_net(self, k):
        return self.o[k][:, -1:] @ self.w[k][:, -1:].T + self.b[k]


class LogisticWithoutParentheses(Network):
    expected: ClassVar = {"all": "o(v) = 1 + exp(−net(v))"}

    def apply_activation(self, k, net):
        return 1 / 1 + np.exp(-net)


class FirstBiasForEveryNeuron(Network):
    expected: ClassVar = {"all": "net(v) = Σ_u(o(u)·W(u,v)) + first_v(b(v))"}

    def compute_net(self, k):
        return self.o[k] @ self.w[k].T + self.b[k][0]


class LogisticDerivativeWithPlus(Network):
    expected: ClassVar = {"all": "φ′(v) = o(v)·(1 + o(v))"}

    def compute_derivative(self, k):
        return self.o[k + 1] * (1 + self.o[k + 1])


class LossInsteadOfItsDerivative(Network):
    expected: ClassVar = {"output": "δ(v) = φ′(v)·(y(v) − o(v))²/2"}

    def compute_error(self, y):
        return 0.5 * (y - self.o[-1]) ** 2


class ErrorSummedOverOutputs(Network):
    options: ClassVar = {"hidden": "tanh", "output": "linear"}
    expected: ClassVar = {"output": "δ(v) = φ′(v)·Σ_v(y(v) − o(v))"}

    def compute_error(self, y):
        return (y - self.o[-1]).sum(axis=1, keepdims=True)


class DerivativeOfNextLayer(Network):
    expected: ClassVar = [
        {"hidden": "δ(v) = Σ_w(δ(w)·W(v,w)·o(w)·(1 − o(w)))"},
        {"hidden": "δ(v) = Σ_w(δ(w)·W(v,w)·φ′(w))"},
    ]

    def compute_hidden_delta(self, k):
        return (self.delta[k + 1] * self.compute_derivative(k + 1)) @ self.w[k + 1]


class ReluDerivativeKeepsPositiveValues(Network):
    options: ClassVar = {"hidden": "relu", "output": "softmax"}
    expected: ClassVar = {"hidden": "φ′(v) = o(v)"}

    def compute_hidden_delta(self, k):
        return np.where(self.net[k] > 0, self.net[k], 0) * self.compute_backward_sum(k)


class BackwardSumWithoutWeights(Network):
    options: ClassVar = {"features": "deep"}
    expected: ClassVar = {"hidden": "δ(v) = φ′(v)·Σ_w(δ(w))"}

    def compute_backward_sum(self, k):
        return self.delta[k + 1].sum(axis=1, keepdims=True)


class BackwardSumNotClearedBetweenNeurons(Network):
    options: ClassVar = {"hidden": "tanh"}
    expected: ClassVar = {"hidden": "δ(v) = φ′(v)·cumsum_v(Σ_w(δ(w)·W(v,w)))"}

    def compute_backward_sum(self, k):
        return super().compute_backward_sum(k).cumsum(axis=1)


class SoftmaxJacobianOmitted(Network):
    options: ClassVar = {"hidden": "relu", "output": "softmax", "features": "batch"}
    expected: ClassVar = {"output": "δ(v) = y(v)/o(v)"}

    def compute_output_delta(self, y):
        return y / self.o[-1]


class ReluMaskFromGradient(Network):
    options: ClassVar = {"hidden": "relu", "output": "linear", "features": "batch"}
    expected: ClassVar = {"hidden": "δ(v) = relu′(−Σ_w(δ(w)·W(v,w)))·Σ_w(δ(w)·W(v,w))"}

    def compute_hidden_delta(self, k):
        gradient = -self.compute_backward_sum(k)
        return -(gradient * (gradient > 0))


class GradientUsesTargetNeuronOutput(Network):
    expected: ClassVar = {"weights": "ΔW(u,v) = σ·o(v)·δ(v)"}

    def compute_weight_descent(self, k):
        return (self.delta[k] * self.o[k + 1]).sum(axis=0)[:, None] + 0 * self.w[k]


class BiasGradientTimesBias(Network):
    expected: ClassVar = {"biases": "Δb(v) = σ·δ(v)·b(v)"}

    def compute_bias_descent(self, k):
        return super().compute_bias_descent(k) * self.b[k]


class BatchReducedBeforeOuterProduct(Network):
    options: ClassVar = {"features": "batch"}
    expected: ClassVar = {"weights": "ΔW(u,v) = σ·mean_batch(o(u))·Σ_batch(δ(v))"}

    def compute_weight_descent(self, k):
        return np.outer(self.delta[k].sum(axis=0), self.o[k].mean(axis=0))


class MeanDividesByWrongDimension(Network):
    options: ClassVar = {"hidden": "tanh", "features": "batch", "allow": "batch-mean"}
    expected: ClassVar = {
        "weights": "ΔW(u,v) = σ·Σ_batch(o(u)·δ(v))/n_in",
        "biases": "Δb(v) = σ·Σ_batch(δ(v))/n_in",
    }

    def compute_weight_descent(self, k):
        return super().compute_weight_descent(k) / self.o[k].shape[1]

    def compute_bias_descent(self, k):
        return super().compute_bias_descent(k) / self.o[k].shape[1]


class MomentumOfParameters(Network):
    options: ClassVar = {"features": "momentum"}
    expected: ClassVar = {
        "weights": "ΔW(u,v) = σ·o(u)·δ(v) + α·W(u,v)",
        "biases": "Δb(v) = σ·δ(v) + α·b(v)",
    }

    def compute_step(self, descent, previous, parameters, decay):
        return super().compute_step(descent, parameters, parameters, decay)


class RateAndMomentumSwapped(Network):
    options: ClassVar = {"features": "momentum"}
    expected: ClassVar = {
        "weights": "ΔW(u,v) = α·o(u)·δ(v) + σ·previous_t(ΔW(u,v))",
        "biases": "Δb(v) = α·δ(v) + σ·previous_t(Δb(v))",
    }

    def compute_step(self, descent, previous, parameters, decay):
        return self.momentum * descent + self.rate * previous


class VelocityAppliedBeforeItsUpdate(Network):
    options: ClassVar = {"features": "momentum"}
    expected: ClassVar = {
        "weights": "ΔW(u,v) = σ·previous_t(o(u)·δ(v)) + α·previous_t(ΔW(u,v))",
        "biases": "Δb(v) = σ·previous_t(δ(v)) + α·previous_t(Δb(v))",
    }

    def update_layer(self, k):
        self.w[k] += self.w_steps[k]
        self.b[k] += self.b_steps[k]
        self.w_steps[k] = self.compute_step(self.compute_weight_descent(k), self.w_steps[k], 0, 0)
        self.b_steps[k] = self.compute_step(self.compute_bias_descent(k), self.b_steps[k], 0, 0)


class PenaltyInsteadOfItsGradient(Network):
    options: ClassVar = {"features": "decay"}
    expected: ClassVar = {"weights": "ΔW(u,v) = σ·o(u)·δ(v) − σ·λ·W(u,v)²/2"}

    def compute_step(self, descent, previous, parameters, decay):
        return super().compute_step(descent, previous, 0.5 * parameters**2, decay)


class DecayInsideSampleLoop(Network):
    options: ClassVar = {"features": "batch,decay"}
    expected: ClassVar = {"weights": "ΔW(u,v) = σ·Σ_batch(o(u)·δ(v)) − B·σ·λ·W(u,v)"}

    def compute_step(self, descent, previous, parameters, decay):
        return super().compute_step(descent, previous, parameters, decay * self.batch_size)


class BiasOverwrittenByStep(Network):
    expected: ClassVar = [
        {"biases": "new b(v) = Δb(v)"},
        {"biases": "Δb(v) = σ·δ(v) − b(v)"},
    ]

    def update_layer(self, k):
        super().update_layer(k)
        self.b[k] = self.b_steps[k].copy()


class HiddenDeltaComputedBeforeOutputDelta(Network):
    expected: ClassVar = {"hidden": "δ(v) = φ′(v)·Σ_w(previous_t(δ(w))·W(v,w))"}
    stale_delta = None

    def compute_backward_sum(self, k):
        stale_delta, self.stale_delta = self.stale_delta, self.delta[k + 1]
        return (0 * self.stale_delta if stale_delta is None else stale_delta[-1:]) @ self.w[k + 1]
