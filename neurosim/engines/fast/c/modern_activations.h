/* φ and φ′ as in core/activations/modern.py. `a` is the activation's parameter. */
#pragma once

#include "portable_math.h"
#include "values.h"

static const double SQRT_HALF = 0.7071067811865476, NORMAL_PEAK = 0.3989422804014327;
static const double GELU_SCALE = 0.7978845608028654, GELU_CUBIC = 0.044715;

/* Return `function` of the C library in each lane. */
INLINE Vector map_lanes(double (*function)(double), Vector x) {
    for (int k = 0; k < LANES; k++) x[k] = function(x[k]);
    return x;
}

/* Return the CDF of the standard normal distribution at `x`. */
INLINE Vector compute_normal_cdf(Vector x) { return 0.5 * map_lanes(erfc, -x * SQRT_HALF); }

/* Return the tanh term of gelu-tanh. */
INLINE Vector compute_gelu_tanh(Vector x) {
    return compute_tanh(GELU_SCALE * (x + GELU_CUBIC * x * x * x));
}

/* Return φ(x). */
NOINLINE Vector apply_modern_activation(Activation activation, Vector x, Vector a) {
    switch (activation) {
    case LEAKY_RELU: return SELECT(x > 0, x, a * x);
    case ELU: return SELECT(x > 0, x, a * compute_expm1(x));
    case GELU: return x * compute_normal_cdf(x);
    case GELU_TANH: return 0.5 * x * (1 + compute_gelu_tanh(x));
    case SILU: return x * compute_logistic(x);
    default: /* SOFTPLUS */
        return SELECT(x > 0, x, 0) + map_lanes(log1p, compute_exp(-compute_abs(x)));
    }
}

/* Return φ′(x). */
NOINLINE Vector differentiate_modern_activation(Activation activation, Vector x, Vector a) {
    switch (activation) {
    case LEAKY_RELU: return SELECT(x > 0, 1, a);
    case ELU: return SELECT(x > 0, 1, a * compute_exp(x));
    case GELU: return compute_normal_cdf(x) + x * (NORMAL_PEAK * compute_exp(-0.5 * x * x));
    case GELU_TANH: {
        Vector t = compute_gelu_tanh(x), first_term = 0.5 * (1 + t);
        Vector second_term = 0.5 * x * (1 - t * t) * GELU_SCALE * (1 + 3 * GELU_CUBIC * x * x);
        return SELECT(t * t == 1, first_term, first_term + second_term);
    }
    case SILU: {
        Vector s = compute_logistic(x);
        return s * (1 + x * (1 - s));
    }
    default: return compute_logistic(x); /* SOFTPLUS */
    }
}
