"""Alternative implementations of each activation, on NumPy arrays of any precision.

A function takes (x, a), and a derivative (x, o, a), where a is the activation's parameter.
"""

import math

import numpy as np

GELU_SCALE, GELU_CUBIC_COEFFICIENT = math.sqrt(2 / math.pi), 0.044715


def logistic(x):
    return 1 / (1 + np.exp(-x))


def erf(x):
    return np.frompyfunc(lambda z: type(z)(math.erf(z)), 1, 1)(x).astype(x.dtype)


def compute_cdf(x):
    return 0.5 * (1 + erf(x / math.sqrt(2)))


def compute_tanh_argument(x):
    return GELU_SCALE * (x + GELU_CUBIC_COEFFICIENT * x**3)


def differentiate_gelu_tanh(x, sech_squared):
    inner_derivative = GELU_SCALE * (1 + 3 * GELU_CUBIC_COEFFICIENT * x * x)
    return 0.5 * (1 + np.tanh(compute_tanh_argument(x))) + 0.5 * x * sech_squared * inner_derivative


def select_values(condition, x, if_true, if_false):
    return np.where(condition, if_true, if_false).astype(x.dtype)


FUNCTION_FORMS = {
    "leaky-relu": [
        lambda x, a: np.where(x > 0, x, a * x),
        lambda x, a: np.maximum(x, a * x),
        lambda x, a: 0.5 * (1 + a) * x + 0.5 * (1 - a) * abs(x),
    ],
    "elu": [
        lambda x, a: np.where(x > 0, x, a * (np.exp(np.minimum(x, 0 * x)) - 1)),
        lambda x, a: np.where(x > 0, x, a * np.expm1(np.minimum(x, 0 * x))),
        lambda x, a: np.maximum(x, 0 * x) + (a * np.exp(np.minimum(x, 0 * x)) - a),
    ],
    "gelu": [
        lambda x, a: x * compute_cdf(x),
        lambda x, a: 0.5 * x + 0.5 * x * erf(x * math.sqrt(0.5)),
    ],
    "gelu-tanh": [
        lambda x, a: 0.5 * x * (1 + np.tanh(compute_tanh_argument(x))),
        lambda x, a: x * logistic(2 * compute_tanh_argument(x)),
    ],
    "silu": [
        lambda x, a: x * logistic(x),
        lambda x, a: x / (1 + np.exp(-x)),
        lambda x, a: 0.5 * x * (1 + np.tanh(x / 2)),
    ],
    "softplus": [
        lambda x, a: np.maximum(x, 0 * x) + np.log1p(np.exp(-abs(x))),
        lambda x, a: np.logaddexp(0, x),
        lambda x, a: np.log(1 + np.exp(x)),
        lambda x, a: x + np.log(1 + np.exp(-x)),
    ],
}
DERIVATIVE_FORMS = {
    "leaky-relu": [
        lambda x, o, a: select_values(x > 0, x, 1, a),
        lambda x, o, a: select_values(o > 0, x, 1, a),
        lambda x, o, a: a + (1 - a) * (x > 0).astype(x.dtype),
    ],
    "elu": [
        lambda x, o, a: select_values(x > 0, x, 1, a * np.exp(np.minimum(x, 0 * x))),
        lambda x, o, a: select_values(o > 0, x, 1, o + a),
        lambda x, o, a: select_values(o < 0, x, o + a, 1),
    ],
    "gelu": [lambda x, o, a: compute_cdf(x) + x * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)],
    "gelu-tanh": [
        lambda x, o, a: differentiate_gelu_tanh(x, 1 - np.tanh(compute_tanh_argument(x)) ** 2),
        lambda x, o, a: differentiate_gelu_tanh(
            x, 4 * logistic(2 * compute_tanh_argument(x)) * logistic(-2 * compute_tanh_argument(x))
        ),
    ],
    "silu": [
        lambda x, o, a: logistic(x) * (1 + x * (1 - logistic(x))),
        lambda x, o, a: o + logistic(x) * (1 - o),
    ],
    "softplus": [
        lambda x, o, a: logistic(x),
        lambda x, o, a: 1 - np.exp(-o),
        lambda x, o, a: np.exp(x - o),
    ],
}
