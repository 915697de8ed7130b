"""The activations of current courses and libraries, and their derivatives."""

import math

from neurosim.core.activations.definition import Activation
from neurosim.core.portable_math import exp, expm1, logistic, tanh


def apply_leaky_relu(x: float, a: float) -> float:
    return x if x > 0 else a * x


def differentiate_leaky_relu(x: float, a: float) -> float:
    return 1.0 if x > 0 else a


LEAKY_RELU = Activation(
    "leaky-relu",
    apply_leaky_relu,
    differentiate_leaky_relu,
    parameter=0.01,
    turning_points=(0,),
    rounding_error="relative",
    is_rectifier=True,
)


def apply_elu(x: float, a: float) -> float:
    return x if x > 0 else a * expm1(x)


def differentiate_elu(x: float, a: float) -> float:
    return 1.0 if x > 0 else a * exp(x)


ELU = Activation("elu", apply_elu, differentiate_elu, parameter=1.0, turning_points=(0,))

SQRT_HALF = 0.7071067811865476  # √½
NORMAL_PEAK = 0.3989422804014327  # 1/√(2π)


def compute_normal_cdf(x: float) -> float:
    return 0.5 * math.erfc(-x * SQRT_HALF)  # 1 + erf would cancel in the lower tail


def apply_gelu(x: float) -> float:
    return x * compute_normal_cdf(x)


def differentiate_gelu(x: float) -> float:
    return compute_normal_cdf(x) + x * (NORMAL_PEAK * exp(-0.5 * x * x))


GELU = Activation(
    "gelu",
    apply_gelu,
    differentiate_gelu,
    turning_points=(-math.sqrt(2), -0.751791524693564, math.sqrt(2)),
)

GELU_SCALE = 0.7978845608028654  # √(2/π)
GELU_CUBIC = 0.044715


def compute_gelu_tanh(x: float) -> float:
    return tanh(GELU_SCALE * (x + GELU_CUBIC * x * x * x))


def apply_gelu_tanh(x: float) -> float:
    return 0.5 * x * (1 + compute_gelu_tanh(x))


def differentiate_gelu_tanh(x: float) -> float:
    t = compute_gelu_tanh(x)
    if t * t == 1:  # the second term is 0, but its factors may overflow
        return 0.5 * (1 + t)
    return 0.5 * (1 + t) + 0.5 * x * (1 - t * t) * GELU_SCALE * (1 + 3 * GELU_CUBIC * x * x)


GELU_TANH = Activation(
    "gelu-tanh",
    apply_gelu_tanh,
    differentiate_gelu_tanh,
    turning_points=(-1.4185040087908283, -0.7524614220710163, 1.4185040087908283),
)


def apply_silu(x: float) -> float:
    return x * logistic(x)


def differentiate_silu(x: float) -> float:
    s = logistic(x)
    return s * (1 + x * (1 - s))


SILU = Activation(
    "silu",
    apply_silu,
    differentiate_silu,
    turning_points=(-2.3993572805154675, -1.278464542761074, 2.3993572805154675),
)


def apply_softplus(x: float) -> float:
    return (x if x > 0 else 0.0) + math.log1p(exp(-abs(x)))


SOFTPLUS = Activation("softplus", apply_softplus, logistic, low=0)


def apply_sin(x: float) -> float:
    return math.sin(x) if math.isfinite(x) else math.nan


def apply_cos(x: float) -> float:
    return math.cos(x) if math.isfinite(x) else math.nan


def differentiate_cos(x: float) -> float:
    return -apply_sin(x)


SIN = Activation("sin", apply_sin, apply_cos, low=-1, high=1, turning_period=math.pi / 2)
COS = Activation("cos", apply_cos, differentiate_cos, low=-1, high=1, turning_period=math.pi / 2)


def differentiate_exp_at_output(o: float) -> float:
    return o


EXP = Activation("exp", exp, exp, differentiate_exp_at_output, low=0, rounding_error="relative")

MODERN_ACTIVATIONS = (LEAKY_RELU, ELU, GELU, GELU_TANH, SILU, SOFTPLUS, SIN, COS, EXP)
