"""The rounding error of each activation's common implementations, in library errors (K·u).

Each function takes the largest |x| on the argument's interval and the activation's parameter, and
returns the factors for φ and for φ′. The errors are absolute, because of cancellation.
"""

from collections.abc import Callable

from neurosim.core.activations.modern import GELU_CUBIC

SOFTPLUS_THRESHOLD = 20  # for x above this, PyTorch returns x for φ and 1 for φ′

ERROR_FACTORS: dict[str, Callable[[float, float], tuple[float, float]]] = {
    # max(x, a·x), or ½(1 + a)·x + ½(1 − a)·|x|
    "leaky-relu": lambda x, a: (x * max(1, abs(a)), max(1, abs(a)) / 2),
    # a·(exp(x) − 1) or a·expm1(x); a·exp(x) or o + a
    "elu": lambda x, a: (max(1, abs(a)), 1.5 * max(1, abs(a))),
    # ½x·(1 + erf(x/√2)); Φ(x) + x·exp(−x²/2)/√(2π)
    "gelu": lambda x, a: (x, 1.5),
    # ½x·(1 + t), or x·logistic(2z); φ′ multiplies 1 − t² by a cubic in x
    "gelu-tanh": lambda x, a: (x, 1.5 + x * (1 + 3 * GELU_CUBIC * x * x) / 2),
    # x·s or x/(1 + exp(−x)); s·(1 + x·(1 − s)) or o + s·(1 − o)
    "silu": lambda x, a: (x, 1 + x),
    # ln(1 + exp(x)) or x + ln(1 + exp(−x)); logistic(x), 1 − exp(−o) or exp(x − o)
    "softplus": lambda x, a: (max(1, x), 1 + x),
}
