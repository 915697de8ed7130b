/* δ and E, as in core/equations.py. */
#pragma once

#include "activations.h"
#include "dropout.h"

/* Return log(1/(1 + exp −x)) without overflow. */
INLINE double compute_log_logistic(double x) {
    return (x > 0 ? 0 : x) - log1p(compute_exp(broadcast_scalar(-fabs(x)))[0]);
}

/* Return φ′(net), including the factor β, for the vector of neurons at offset `u`. */
INLINE Vector compute_derivative(const Network *network, const Layer *layer, Index u, Vector o,
                                 const double *net) {
    if (layer->activation_bits == 1 << LOGISTIC) return multiply_by_beta(network, u, o * (1 - o));
    if (layer->activation_bits == 1 << TANH) return multiply_by_beta(network, u, 1 - o * o);
    if (layer->activation_bits == 1 << RELU)
        return multiply_by_beta(network, u, SELECT(o > 0, 1, 0));
    Vector derivative = {0}, x = multiply_by_beta(network, u, VECTOR_AT(net));
    for (unsigned bits = layer->activation_bits; bits; bits &= bits - 1) {
        Activation activation = __builtin_ctz(bits);
        Vector value = differentiate_vector(network, activation, u, x, o);
        derivative = SELECT(load_activation_mask(network, u, activation), value, derivative);
    }
    return multiply_by_beta(network, u, derivative);
}

/* Assign δ = (φ′(net)·mask)·Σ δ·W for `count` samples from `first`. δ holds that sum on entry. */
INLINE void assign_hidden_deltas(const Network *network, const Layer *layer, Values first,
                                 Index count) {
    DropoutValues dropout = get_dropout_values(layer, first);
    const double *o = layer->dropout ? dropout.unmasked_o : first.o;
    FOR_EACH_VECTOR_AND_SAMPLE (layer, count) {
        Vector factor = compute_derivative(network, layer, u, VECTOR_AT(o + k), first.net + k);
        VECTOR_AT(first.delta + k) *=
            layer->dropout ? factor * VECTOR_AT(dropout.mask + k) : factor;
    }
}

/* Return δ = φ′(net)·(y − o), with the factors of the loss and the variants. */
INLINE Vector compute_output_delta(const Network *network, Index u, Vector o, Values values) {
    const Rule *rule = &network->rule;
    Vector error = VECTOR_AT(values.y + u) - o;
    if (__builtin_expect(rule->loss != HALF_SSE && rule->loss != CROSS_ENTROPY, false)) {
        double output_count = network->outputs_per_step;
        if (rule->loss == SSE) error = 2 * error;
        if (rule->loss == MSE) error = 2 * error / output_count;
        if (rule->loss == MAE) error = compute_sign(error) / output_count;
        if (rule->loss == HUBER)
            error = SELECT(compute_abs(error) > 1, compute_sign(error), error) / output_count;
        if (rule->loss == OUTPUT_LOSS) error = -VECTOR_AT(values.y + u);
    }
    if (rule->has_factor_2) error = 2 * error;
    if (rule->loss == CROSS_ENTROPY) return multiply_by_beta(network, u, error);
    Vector factor = compute_derivative(network, get_output_layer(network), u, o, values.net + u);
    return (rule->has_flat_spot ? factor + 0.1 : factor) * error;
}

/* Assign δ of the output layer for one sample. δ is 0 where the target is padding. */
INLINE void assign_output_deltas(const Network *network, Values values) {
    const Layer *outputs = get_output_layer(network);
    FOR_EACH_VECTOR (outputs)
        VECTOR_AT(values.delta + u) =
            compute_output_delta(network, u, VECTOR_AT(values.o + u), values);
    for (Index k = get_target_count(network, values); k < outputs->width; k++)
        values.delta[outputs->offset + k] = 0;
}

/* Assign δ = sign(y − o) for one sample, and update the mistake counters. */
INLINE void assign_perceptron_deltas(Network *network, Values values) {
    const Layer *outputs = get_output_layer(network);
    bool is_mistake = false;
    FOR_EACH_NEURON (outputs) {
        int sign = (values.y[u] > values.o[u]) - (values.y[u] < values.o[u]);
        values.delta[u] = network->rule.has_factor_2 ? 2 * sign : sign;
        is_mistake |= sign != 0;
    }
    network->counters.mistake_count += is_mistake;
    network->counters.correct_streak = is_mistake ? 0 : network->counters.correct_streak + 1;
}

/* Return E of `outputs` for one sample of the evaluation tile, whose δ is used as scratch space. */
static double compute_loss(const Network *network, const Layer *outputs, Values values) {
    const double *beta = network->betas, *net = values.net, *o = values.o, *y = values.y;
    Loss loss = network->rule.loss;
    bool is_softmax = get_output_layer(network)->activation_bits & 1 << SOFTMAX;
    SoftmaxSums sums = {0};
    if (is_softmax) sums = compute_softmax_exponentials(network, outputs, net, values.delta);
    double sum = 0, log_total = is_softmax ? log(sums.total) : 0;
    FOR_EACH_NEURON (outputs) {
        double error = y[u] - o[u], x = beta[u] * net[u],
               clipped_error = fabs(error) > 1 ? copysign(1, error) : error;
        if (loss == OUTPUT_LOSS) sum += y[u] * o[u];
        else if (loss == MAE) sum += fabs(error);
        else if (loss == HUBER) sum += clipped_error * (error - clipped_error / 2);
        else if (loss != CROSS_ENTROPY) sum += error * error;
        else if (is_softmax) sum -= y[u] * (x - sums.max_argument - log_total);
        else sum = sum - y[u] * compute_log_logistic(x) - (1 - y[u]) * compute_log_logistic(-x);
    }
    if (loss == MSE || loss == MAE || loss == HUBER) return sum / outputs->width;
    return loss == HALF_SSE ? sum / 2 : sum;
}
