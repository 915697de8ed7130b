"""Losses: E of one sample, and the error term of each output neuron."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from neurosim.core.activations import LOGISTIC, SOFTMAX, Activation
from neurosim.core.arithmetic import Number
from neurosim.core.neuron import Neuron

if TYPE_CHECKING:
    from neurosim.core.equations import Equations


@dataclass(frozen=True)
class Loss:
    """A subclass defines `compute_value` and `compute_error`. Compared by value."""

    name: str
    description: str  # completes "E is …"
    gradient_scale: int = 1  # ∂E/∂net = −gradient_scale·δ
    is_mean: bool = False  # whether E is divided by the number of outputs

    includes_derivative: ClassVar[bool] = False  # whether `compute_error` includes the factor φ′
    has_targets: ClassVar[bool] = True  # if False, y is unrestricted and defaults to 1

    def compute_value(self, outputs: list[Neuron], equations: Equations) -> Number:
        """Return E from o and y of `outputs`."""
        raise NotImplementedError

    def compute_error(self, u: Neuron, equations: Equations) -> Number:
        """Return −∂E/∂o(u), divided by `gradient_scale`."""
        raise NotImplementedError

    def compute_output_gradient(self, u: Neuron, equations: Equations) -> Number:
        """Return ∂E/∂o(u)."""
        return -(self.gradient_scale * self.compute_error(u, equations))

    def find_errors(self, output_activations: set[Activation]) -> Iterator[str]:
        """Yield a message if the loss is incompatible with `output_activations`."""
        if SOFTMAX in output_activations:
            yield f"softmax outputs require cross-entropy, got {self.name}; remove the key"


@dataclass(frozen=True)
class SquaredError(Loss):
    is_halved: bool = False

    def compute_value(self, outputs: list[Neuron], equations: Equations) -> Number:
        total = equations.arithmetic.dot([(difference := u.y - u.o, difference) for u in outputs])
        if self.is_halved:
            return total / 2
        return total / len(outputs) if self.is_mean else total

    def compute_error(self, u: Neuron, equations: Equations) -> Number:
        if self.is_halved or self.gradient_scale == 2:
            return u.y - u.o
        error = 2 * (u.y - u.o)
        return error / equations.network.outputs_per_step if self.is_mean else error


class CrossEntropyLoss(Loss):
    includes_derivative = True

    def compute_value(self, outputs: list[Neuron], equations: Equations) -> Number:
        """Return −Σ y·ln o, and for logistic outputs also −Σ (1 − y)·ln(1 − o)."""
        arithmetic = equations.arithmetic
        xs = [equations.multiply_by_beta(u, u.net) for u in outputs]
        if outputs[0].activation.is_softmax:
            logs = arithmetic.log_softmax(xs, [u.o for u in outputs])
            return -arithmetic.dot([(u.y, log) for u, log in zip(outputs, logs, strict=True)])
        terms = []
        for u, x in zip(outputs, xs, strict=True):
            terms.append((u.y, arithmetic.log_logistic(x, u.o)))
            terms.append((1 - u.y, arithmetic.log_logistic(-x, 1 - u.o)))
        return -arithmetic.dot(terms)

    def compute_error(self, u: Neuron, equations: Equations) -> Number:
        return u.y - u.o

    def compute_output_gradient(self, u: Neuron, equations: Equations) -> Number:
        gradient = -_divide_target(u.y, u.o)
        return gradient if u.activation.is_softmax else gradient + _divide_target(1 - u.y, 1 - u.o)

    def find_errors(self, output_activations: set[Activation]) -> Iterator[str]:
        if output_activations not in ({LOGISTIC}, {SOFTMAX}):
            yield (
                "cross-entropy requires logistic or softmax outputs; change the last activation, or"
                " use a squared error"
            )


def _divide_target(target: Number, output: Number) -> Number:
    """Return `target` / `output`; if `output` is 0, ±inf, or 0 for a `target` of 0."""
    return target / output if output else target * math.inf if target else 0 * target


class AbsoluteError(Loss):
    def compute_value(self, outputs: list[Neuron], equations: Equations) -> Number:
        return equations.arithmetic.dot(
            (equations.arithmetic.apply_activation(ABS, u.y - u.o), 1) for u in outputs
        ) / len(outputs)

    def compute_error(self, u: Neuron, equations: Equations) -> Number:
        return equations.arithmetic.sign(u.y - u.o) / equations.network.outputs_per_step


class HuberLoss(Loss):
    """With d = y − o and c = d clipped to ±1, an output contributes c·(d − c/2)."""

    def compute_value(self, outputs: list[Neuron], equations: Equations) -> Number:
        arithmetic, differences = equations.arithmetic, [u.y - u.o for u in outputs]
        clipped_differences = [arithmetic.apply_activation(CLIP, d) for d in differences]
        terms = [(c, d - c / 2) for c, d in zip(clipped_differences, differences, strict=True)]
        return arithmetic.dot(terms) / len(outputs)

    def compute_error(self, u: Neuron, equations: Equations) -> Number:
        clipped_difference = equations.arithmetic.apply_activation(CLIP, u.y - u.o)
        return clipped_difference / equations.network.outputs_per_step


class OutputLoss(Loss):
    """E = Σ y·o, so that y is the upstream gradient."""

    has_targets = False

    def compute_value(self, outputs: list[Neuron], equations: Equations) -> Number:
        return equations.arithmetic.dot((u.y, u.o) for u in outputs)

    def compute_error(self, u: Neuron, equations: Equations) -> Number:
        return -u.y

    def compute_output_gradient(self, u: Neuron, equations: Equations) -> Number:
        return 1 * u.y


ABS = Activation("abs", abs, turning_points=(0,), rounding_error="none")
CLIP = Activation("clip", lambda x: 1.0 if x > 1 else -1.0 if x < -1 else x, rounding_error="none")
_DIFFERENCES = "differences between targets and outputs"
_SQUARES = f"of the squared {_DIFFERENCES}"
HALF_SSE = SquaredError("half-sse", f"half the sum {_SQUARES}", is_halved=True)
CROSS_ENTROPY = CrossEntropyLoss("cross-entropy", "the cross-entropy")
LOSSES: dict[str, Loss] = {
    loss.name: loss
    for loss in (
        HALF_SSE,
        SquaredError("sse", f"the sum {_SQUARES}"),
        SquaredError("sse-half-step", f"the sum {_SQUARES}", gradient_scale=2),
        SquaredError("mse", f"the mean {_SQUARES}", is_mean=True),
        CROSS_ENTROPY,
        AbsoluteError("mae", f"the mean of the absolute {_DIFFERENCES}", is_mean=True),
        HuberLoss("huber", "the mean of the Huber loss with the threshold 1", is_mean=True),
        OutputLoss("output", "the sum of each output times its target"),
    )
}
