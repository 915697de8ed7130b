/* The stateful optimizers. The batch sum is the gradient g, or −g for delta-bar-delta. */
#pragma once

#include "optimizers.h"

/* Return base^exponent, rounded as by `Arithmetic.compute_power`. */
static double compute_power(double base, uint64_t exponent) {
    double result = 1;
    for (int bit = 63 - __builtin_clzll(exponent | 1); bit >= 0; bit--)
        result = exponent >> bit & 1 ? result * result * base : result * result;
    return result;
}

/* Increment t for the next batch, and set the bias corrections that depend on it. */
INLINE void increment_update_count(Network *network) {
    const Rule *rule = &network->rule;
    network->counters.update_count++;
    if (rule->optimizer != ADAM && rule->optimizer != ADAMW) return;
    for (int k = 0; k < 2; k++)
        network->bias_corrections[k] =
            1 - compute_power(rule->constants[k], network->counters.update_count);
}

/* Return √v + ε, or √(v + ε) if `rule->has_epsilon_inside_root`. */
INLINE Vector compute_root(const Rule *rule, Vector moment2, double epsilon) {
    return rule->has_epsilon_inside_root ? compute_sqrt(moment2 + epsilon)
                                         : compute_sqrt(moment2) + epsilon;
}

/* Update m and v in state[2], and return ΔW = −σ·m̂ / (√v̂ + ε). */
INLINE Vector compute_adam_change(const Rule *rule, const double *corrections, Vector g,
                                  Vector *state) {
    double beta1 = rule->constants[0], beta2 = rule->constants[1], epsilon = rule->constants[2];
    Vector m = state[0] = beta1 * state[0] + (1 - beta1) * g;
    Vector v = state[1] = beta2 * state[1] + (1 - beta2) * (g * g);
    if (rule->has_epsilon_before_correction)
        return -rule->rate *
               (sqrt(corrections[1]) / corrections[0] * m / compute_root(rule, v, epsilon));
    /* The divisions dominate the time. m is 0 for an input that has always been 0, and the
     * corrections reach 1 as t grows. */
    if (!pack_mask(m != 0)) return -rule->rate * m;
    if (corrections[0] < 1) m /= corrections[0];
    if (corrections[1] < 1) v /= corrections[1];
    return -rule->rate * (m / compute_root(rule, v, epsilon));
}

/* Update the step size and the last gradient p in state[2], and return ΔW = −step size·sign(p). */
INLINE Vector compute_rprop_change(const Rule *rule, Vector g, Vector *state) {
    double increase = rule->constants[0], decrease = rule->constants[1];
    Vector min_step = broadcast_scalar(rule->constants[2]),
           max_step = broadcast_scalar(rule->constants[3]);
    Vector gradient_product = g * state[1], rate = state[0];
    rate = select_lanes(gradient_product > 0, increase * rate,
                        select_lanes(gradient_product < 0, decrease * rate, rate));
    rate = select_lanes(rate < min_step, min_step, rate);
    /* g − g is 0 unless g is not finite. The state must then stay NaN, to be detected. */
    state[0] = select_lanes(rate > max_step, max_step, rate) + (g - g);
    state[1] = select_lanes(gradient_product < 0, broadcast_scalar(0), g);
    return -state[0] * compute_sign(state[1]);
}

/* Delta-bar-delta, with σ and the trend in state[2]: σ := σ + κ where the sum and its trend have
 * the same sign, and (1 − φ)·σ where their signs differ. Return the change, σ·sum. */
INLINE Vector compute_delta_bar_delta_change(const Rule *rule, Vector sum, Vector *state) {
    double kappa = rule->constants[0], phi = rule->constants[1], theta = rule->constants[2];
    Vector product = sum * state[1], rate = state[0];
    state[0] = SELECT(product > 0, rate + kappa, SELECT(product < 0, (1 - phi) * rate, rate));
    state[1] = (1 - theta) * sum + theta * state[1];
    return state[0] * sum;
}

/* Update `state`, and return ΔW without decoupled decay. */
INLINE Vector compute_adaptive_change(const Rule *rule, const double *corrections, Vector g,
                                      Vector *state) {
    const double *constants = rule->constants;
    switch (rule->optimizer) {
    case RMSPROP: /* ρ, ε */
        state[0] = constants[0] * state[0] + (1 - constants[0]) * (g * g);
        return -rule->rate * g / compute_root(rule, state[0], constants[1]);
    case ADAGRAD: /* ε */
        state[0] += g * g;
        return -rule->rate * g / compute_root(rule, state[0], constants[0]);
    case DELTA_BAR_DELTA: return compute_delta_bar_delta_change(rule, g, state);
    case RPROP: return compute_rprop_change(rule, g, state);
    default: return compute_adam_change(rule, corrections, g, state);
    }
}

/* Return the largest k such that Adam's m = ±k·2⁻¹⁰⁷⁴ rounds to itself while g is 0, and gives a
 * ΔW below 2⁻¹⁰⁰⁰; or 0. A dead neuron's m converges to k, and subnormal products are slow. */
INLINE int64_t find_max_fixed_moment(const Network *network) {
    const Rule *rule = &network->rule;
    if ((rule->optimizer != ADAM && rule->optimizer != ADAMW) || network->bias_corrections[0] < 1 ||
        fabs(rule->rate) > 0x1p10 || rule->constants[2] < 0x1p-50 || rule->momentum)
        return 0;
    double beta1 = rule->constants[0], k = floor(fmin(0.5 / (1 - beta1), 0x1p10));
    return k - (fma(k, -beta1, k) >= 0.5);
}

/* Update `slot_count` slots from `slot` by the gradients sums[slot_count], and reset those to 0. */
INLINE void apply_gradients(const Network *network, Rule rule, Updater updater, Index slot,
                            Index slot_count, double *sums, Index batch_size) {
    double corrections[] = {network->bias_corrections[0], network->bias_corrections[1]};
    double *columns[MAX_STATE_COLUMNS];
    memcpy(columns, network->columns + OPTIMIZER_STATE, sizeof columns);
    bool has_per_weight_rates = rule.optimizer == DELTA_BAR_DELTA; /* batch-mean divides ΔW */
    double coupled_decay = rule.optimizer == ADAMW || has_per_weight_rates ? 0 : rule.decay;
    if (coupled_decay) updater.decay = 0;
    uint64_t max_fixed_moment = find_max_fixed_moment(network);
    for (Index end = slot + slot_count; slot < end; slot += LANES, sums += LANES) {
        Vector g = VECTOR_AT(sums), state[MAX_STATE_COLUMNS] = {0};
        if (!has_per_weight_rates) g = reduce_batch(&rule, g, batch_size);
        VECTOR_AT(sums) = broadcast_scalar(0);
        if (coupled_decay)
            g = select_lanes(load_mask(updater.decay_mask, slot),
                             g + coupled_decay * VECTOR_AT(updater.weight + slot), g);
        UNROLLED (int k = 0; k < MAX_STATE_COLUMNS; k++)
            if (columns[k]) state[k] = VECTOR_AT(columns[k] + slot);
        Vector m = state[0]; /* replacing a fixed m by 0 changes no weight above 2⁻⁸⁰⁰ */
        Mask is_fixed = (g == 0) & ((UnsignedVector)compute_abs(m) - 1 < max_fixed_moment) &
                        (compute_abs(VECTOR_AT(updater.weight + slot)) > 0x1p-800);
        state[0] = SELECT(is_fixed, 0, m);
        Vector change = compute_adaptive_change(&rule, corrections, g, state);
        state[0] = SELECT(is_fixed, m, state[0]);
        UNROLLED (int k = 0; k < MAX_STATE_COLUMNS; k++) {
            if (!columns[k]) continue;
            if (updater.is_masked)
                state[k] = select_lanes(load_mask(updater.trainable_mask, slot), state[k],
                                        VECTOR_AT(columns[k] + slot));
            VECTOR_AT(columns[k] + slot) = state[k];
        }
        if (has_per_weight_rates) change = reduce_batch(&rule, change, batch_size);
        update_weights(&updater, slot, change,
                       has_per_weight_rates ? state[0] : broadcast_scalar(rule.rate));
    }
}
