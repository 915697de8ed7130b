/* o = φ(β·net) and φ′, as in core/activations/. */
#pragma once

#include "modern_activations.h"

/* Return φ(β·net) for the vector of neurons at offset `u`. */
INLINE Vector activate_vector(const Network *network, Activation activation, Index u, Vector net) {
    Vector x = multiply_by_beta(network, u, net);
    switch (activation) {
    case LOGISTIC: return compute_logistic(x);
    case TANH: return compute_tanh(x);
    case LINEAR: return x;
    case RELU: return SELECT(x <= 0, 0, x);
    case SIGN: return SELECT(x > 0, 1, -1);
    case STEP: return SELECT(x > 0, 1, 0);
    case SIGN_AT_ZERO: return SELECT(x >= 0, 1, -1);
    case STEP_AT_ZERO: return SELECT(x >= 0, 1, 0);
    default:
        return apply_modern_activation(activation, x,
                                       VECTOR_AT(network->activation_parameters + u));
    }
}

/* Return φ′(x) for the vector of neurons at offset `u`, where `o` is φ(x). */
INLINE Vector differentiate_vector(const Network *network, Activation activation, Index u, Vector x,
                                   Vector o) {
    if (activation == RELU) return SELECT(o > 0, 1, 0);
    if (activation == LOGISTIC) return o * (1 - o);
    if (activation == TANH) return 1 - o * o;
    if (activation < LEAKY_RELU) return broadcast_scalar(1);
    return differentiate_modern_activation(activation, x,
                                           VECTOR_AT(network->activation_parameters + u));
}

/* Return a mask of the neurons in the vector at offset `u` that have `activation`. */
INLINE Mask load_activation_mask(const Network *network, Index u, Activation activation) {
    return VECTOR_AT(network->activations + u) == 1.0 + activation;
}

/* Assign o of the layer's neurons that have `activation`, for `count` samples from `first`. */
INLINE void apply_activation(const Network *network, const Layer *layer, Activation activation,
                             Values first, Index count) {
    FOR_EACH_VECTOR_AND_SAMPLE (layer, count) {
        Vector o = activate_vector(network, activation, u, VECTOR_AT(first.net + k));
        VECTOR_AT(first.o + k) =
            SELECT(load_activation_mask(network, u, activation), o, VECTOR_AT(first.o + k));
    }
}

/* The reductions over a softmax layer. */
typedef struct {
    double max_argument, total; /* the maximum of x = β·net, and Σ exp(x − max_argument) */
} SoftmaxSums;

/* Write each exp(x − max_argument), which cannot overflow, to `output`. `group` is a result of
 * `get_output_range`, and need not start a vector. */
INLINE SoftmaxSums compute_softmax_exponentials(const Network *network, const Layer *group,
                                                const double *net, double *output) {
    const double *beta = network->betas;
    double maximum = beta[group->offset] * net[group->offset], total = 0;
    FOR_EACH_NEURON (group) maximum = beta[u] * net[u] > maximum ? beta[u] * net[u] : maximum;
    FOR_EACH_VECTOR (group) {
        Vector x = multiply_by_beta(network, u, VECTOR_AT(net + u));
        Vector power = compute_exp(SELECT(x == maximum, 0, x - maximum));
        merge_lanes(output + u, power, group->offset + group->width - u);
    }
    FOR_EACH_NEURON (group) total += output[u];
    return (SoftmaxSums){maximum, total};
}

/* Assign o of each step's group of softmax outputs, for one sample. */
INLINE void activate_softmax(const Network *network, Values values) {
    for (Index k = 0; k < get_output_layer(network)->width; k += network->outputs_per_step) {
        Layer group = get_output_range(network, k, network->outputs_per_step);
        double total = compute_softmax_exponentials(network, &group, values.net, values.o).total;
        FOR_EACH_VECTOR (&group)
            merge_lanes(values.o + u, VECTOR_AT(values.o + u) / total,
                        group.offset + group.width - u);
    }
}

/* Assign o of a layer for the first `count` samples of `tile`. */
NOINLINE void activate_layer(const Network *network, const Layer *layer, double *tile,
                             Index count) {
    Values first = get_tile_values(network, tile, 0);
    for (unsigned bits = layer->activation_bits; bits; bits &= bits - 1) {
        Activation activation = __builtin_ctz(bits);
        if (activation == LOGISTIC) apply_activation(network, layer, LOGISTIC, first, count);
        else if (activation == TANH) apply_activation(network, layer, TANH, first, count);
        else if (activation == RELU) apply_activation(network, layer, RELU, first, count);
        else if (activation != SOFTMAX) apply_activation(network, layer, activation, first, count);
        else
            FOR_EACH_SAMPLE (count) activate_softmax(network, get_tile_values(network, tile, s));
    }
}
