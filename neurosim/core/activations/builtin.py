"""The activations of the lecture notes, and their derivatives.

φ and φ′ are module-level functions, not lambdas, so that a pickled copy equals the original.
"""

from dataclasses import replace

from neurosim.core.activations.definition import Activation
from neurosim.core.portable_math import logistic, tanh


def differentiate_logistic(x: float) -> float:
    return logistic(x) * logistic(-x)


def differentiate_logistic_at_output(o: float) -> float:
    return o * (1 - o)


LOGISTIC = Activation(
    "logistic",
    logistic,
    differentiate_logistic,
    differentiate_logistic_at_output,
    low=0,
    high=1,
    turning_points=(0,),
)
# Softmax is a function of a whole layer, so `Arithmetic.softmax` computes it.
SOFTMAX = replace(LOGISTIC, name="softmax", is_softmax=True)


def differentiate_tanh(x: float) -> float:
    return differentiate_tanh_at_output(tanh(x))


def differentiate_tanh_at_output(o: float) -> float:
    return 1 - o * o


TANH = Activation(
    "tanh",
    tanh,
    differentiate_tanh,
    differentiate_tanh_at_output,
    low=-1,
    high=1,
    turning_points=(0,),
)


def apply_linear(x: float) -> float:
    return x


def differentiate_linear(x: float) -> float:
    return 1.0


LINEAR = Activation("linear", apply_linear, differentiate_linear, rounding_error="none")


def apply_relu(x: float) -> float:
    return 0.0 if x <= 0 else x


def differentiate_relu(x: float) -> float:
    return float(x > 0)


RELU = Activation(
    "relu", apply_relu, differentiate_relu, low=0, rounding_error="none", is_rectifier=True
)


def apply_step(x: float) -> float:
    return 1.0 if x > 0 else 0.0


def apply_step_at_zero(x: float) -> float:
    return 1.0 if x >= 0 else 0.0


def apply_sign(x: float) -> float:
    return 1.0 if x > 0 else -1.0


def apply_sign_at_zero(x: float) -> float:
    return 1.0 if x >= 0 else -1.0


STEP = Activation("step", apply_step, low=0.0, high=1, rounding_error="none")
SIGN = Activation("sign", apply_sign, low=-1.0, high=1, rounding_error="none")
_FIRING_AT_ZERO = {
    STEP: replace(STEP, function=apply_step_at_zero, fires_at_zero=True),
    SIGN: replace(SIGN, function=apply_sign_at_zero, fires_at_zero=True),
}


def make_fire_at_zero(activation: Activation) -> Activation:
    """Return `activation` with ≥ instead of > if it is a threshold, and otherwise unchanged."""
    return _FIRING_AT_ZERO.get(activation, activation)


CLASSIC_ACTIVATIONS = (LOGISTIC, TANH, LINEAR, RELU, SOFTMAX, SIGN, STEP)
