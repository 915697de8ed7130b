"""exp, expm1, logistic and tanh, with bitwise identical results on every platform.

The C library's versions differ between platforms. This module uses only correctly rounded
IEEE 754 operations, and is accurate to 4 ulp. engines/fast/c/portable_math.h is the C equivalent.

With k the integer nearest x/ln 2, r = x − k·ln 2 and s = 2ᵏ, the [6/6] Padé approximant is

    exp x = s·(P + Q)/(P − Q)    P = 1 + 5r²/44 + r⁴/792 + r⁶/665280    Q = r/2 + r³/66 + r⁵/15840

so each function is a quotient of two linear combinations of P and Q.
"""

from math import copysign, exp2, fma, inf

LOG2_E = 1.4426950408889634
LN2_HEAD = 0.6931471803691238  # 32 bits of ln 2, so that k·LN2_HEAD is exact
LN2_EXCESS = -1.9082149292705877e-10  # LN2_HEAD − ln 2
ROUNDING_SHIFT = 1.5 * 2**52  # adding this constant rounds to an integer
MIN_ARGUMENT = -744.5  # for a smaller x, exp x is less than the smallest subnormal number
MAX_ARGUMENT = 709.782712893384  # for a larger x, exp x overflows
SATURATION_ARGUMENT = 40.0  # for a larger x, 1 ± exp −x rounds to 1


def _expand_exp(x: float, constant_term: float) -> tuple[float, float, float]:
    """Return k, P and Q, with `constant_term` in place of the 1 in P."""
    k = fma(x, LOG2_E, ROUNDING_SHIFT) - ROUNDING_SHIFT
    r = fma(k, LN2_EXCESS, x - k * LN2_HEAD)
    r2 = r * r
    p = fma(r2 * r2, fma(r2, 1 / 665280, 1 / 792), fma(r2, 5 / 44, constant_term))
    return k, p, fma(r * r2, fma(r2, 1 / 15840, 1 / 66), 0.5 * r)


def exp(x: float) -> float:
    """Return eˣ, which is infinite above `MAX_ARGUMENT`."""
    if x < MIN_ARGUMENT:
        return 0.0
    if x > MAX_ARGUMENT:
        return inf
    k, p, q = _expand_exp(x, 1.0)
    quotient = (p + q) / (p - q)
    return quotient * exp2(k) if k < 1024.0 else 2.0 * quotient * exp2(k - 1.0)


def expm1(x: float) -> float:
    """Return eˣ − 1 for x ≤ 0, without cancellation near 0."""
    if x < -SATURATION_ARGUMENT:
        return -1.0
    k, p, q = _expand_exp(x, 0.0)
    s = exp2(k)
    return copysign(fma(s - 1.0, p, fma(s + 1.0, q, s - 1.0)) / (p - q + 1.0), x)


def logistic(x: float) -> float:
    """Return 1/(1 + exp −x)."""
    if x < MIN_ARGUMENT:
        return 0.0
    if x > SATURATION_ARGUMENT:
        return 1.0
    k, p, q = _expand_exp(x, 1.0)
    numerator = exp2(k) * (p + q)
    return numerator / (numerator + (p - q))


def tanh(x: float) -> float:
    """Return t/(t + 2) with the sign of x, where t = exp 2|x| − 1."""
    argument = x * (2.0 if x > 0.0 else -2.0)
    if argument > SATURATION_ARGUMENT:
        return copysign(1.0, x)
    k, p, q = _expand_exp(argument, 0.0)
    s = exp2(k)
    numerator = fma(s - 1.0, p, fma(s + 1.0, q, s - 1.0))
    magnitude = numerator / (numerator + 2.0 * (p - q + 1.0))
    return magnitude if x > 0.0 else -magnitude if x else x
