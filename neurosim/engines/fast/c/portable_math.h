/* exp, expm1, logistic and tanh, with the roundings of core/portable_math.py.
 *
 * Saturation is applied to the result, so that it does not delay the polynomials. */
#pragma once

#include "vectors.h"

static const double MIN_ARGUMENT = -744.5, SATURATION_ARGUMENT = 40;

/* exp x = s·(P + Q)/(P − Q) */
typedef struct {
    Vector s, p, q;
} ExpTerms;

/* Return the terms of exp(scale·x), with `constant_term` in place of the 1 in P. */
INLINE ExpTerms expand_exp(Vector x, double scale, double constant_term) {
    const double shift = 0x1.8p52, ln2_head = 0x1.62e42feep-1, ln2_excess = -0x1.a39ef35793c76p-33;
    Vector shifted_exponent = FMA(x, scale * M_LOG2E, shift), k = shifted_exponent - shift;
    Vector r = FMA(k, ln2_excess, FMA(k, -ln2_head, scale * x)), r2 = r * r;
    /* The low bits of `shifted_exponent` hold k. The second factor allows a subnormal 2^k. */
    return (ExpTerms){(Vector)(((UnsignedVector)shifted_exponent + 1023 + 64) << 52) * 0x1p-64,
                      FMA(r2 * r2, FMA(r2, 1 / 665280., 1 / 792.), FMA(r2, 5 / 44., constant_term)),
                      FMA(r * r2, FMA(r2, 1 / 15840., 1 / 66.), 0.5 * r)};
}

/* Return (P − Q)·(exp x − 1), given terms whose `constant_term` is 0. */
INLINE Vector compute_expm1_numerator(ExpTerms t) {
    return FMA(t.s - 1, t.p, FMA(t.s + 1, t.q, t.s - 1));
}

/* Return exp x, for x ≤ 0. */
INLINE Vector compute_exp(Vector x) {
    ExpTerms t = expand_exp(x, 1, 1);
    return SELECT(x < MIN_ARGUMENT, 0, (t.p + t.q) / (t.p - t.q) * t.s);
}

/* Return exp x − 1, for x ≤ 0. */
INLINE Vector compute_expm1(Vector x) {
    ExpTerms t = expand_exp(x, 1, 0);
    Vector quotient = compute_expm1_numerator(t) / (t.p - t.q + 1);
    return SELECT(x < -SATURATION_ARGUMENT, -1, copy_sign(quotient, x));
}

INLINE Vector compute_logistic(Vector x) {
    ExpTerms t = expand_exp(x, 1, 1);
    Vector quotient = t.s * (t.p + t.q) / FMA(t.s, t.p + t.q, t.p - t.q);
    return SELECT(x < MIN_ARGUMENT, 0, SELECT(x > SATURATION_ARGUMENT, 1, quotient));
}

INLINE Vector compute_tanh(Vector x) {
    ExpTerms t = expand_exp(compute_abs(x), 2, 0);
    Vector numerator = compute_expm1_numerator(t);
    Vector quotient = numerator / FMA(2, t.p - t.q + 1, numerator);
    return copy_sign(SELECT(compute_abs(x) > SATURATION_ARGUMENT / 2, 1, quotient), x);
}
