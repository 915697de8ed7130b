"""Scalar types for the formats that NumPy lacks. They round after every operation."""

import functools
import math
import operator

import numpy as np


def round_to_bfloat16(x):
    if not abs(x) < 3.39e38:
        return x * math.inf
    mantissa, exponent = math.frexp(x)
    return math.ldexp(round(mantissa * 256), exponent - 8) if abs(x) > 2**-126 else 0.0


def create_fixed_point_rounding(name):
    """Return the rounding function of `name`: q16.16 rounds and saturates, q16.16t truncates."""
    integer_bits, fraction_bits = map(int, name.strip("qt").split("."))
    scale, limit = 2**fraction_bits, 2 ** (integer_bits + fraction_bits - 1)
    to_integer = math.floor if name.endswith("t") else round
    return lambda x: to_integer(max(-limit, min(limit - 1, x * scale))) / scale


@functools.cache
def get_number_type(name):
    if name.startswith("float"):
        return np.dtype(name).type
    quantize = round_to_bfloat16 if name == "bfloat16" else create_fixed_point_rounding(name)

    class QuantizedNumber:
        __slots__ = ("value",)

        def __init__(self, value):
            self.value = quantize(float(value))

        def __float__(self):
            return self.value

    def define_method(name, function, convert=QuantizedNumber):
        def apply_operation(self, *operands):
            if operands and isinstance(operands[0], np.ndarray):
                return NotImplemented
            return convert(function(self.value, *map(float, operands)))

        setattr(QuantizedNumber, name, apply_operation)

    functions = {name: getattr(operator, name) for name in ("add", "sub", "mul", "pow")}
    functions["truediv"] = lambda a, b: a / b if b else a * math.inf
    for name, function in functions.items():
        define_method(f"__{name}__", function)
        define_method(f"__r{name}__", lambda a, b, function=function: function(b, a))
    for name in ("neg", "abs"):
        define_method(f"__{name}__", getattr(operator, name))
    for name in ("lt", "le", "eq", "ge", "gt"):
        define_method(f"__{name}__", getattr(operator, name), bool)
    for name in ("exp", "expm1", "log", "log1p", "sqrt", "tanh"):  # called by NumPy's ufuncs
        define_method(name, getattr(np, name))
    return QuantizedNumber
