/* Online training of a chain of layers that each fit in one or two vectors.
 *
 * Such a network is limited by latency, so o and δ pass between layers in registers. */
#pragma once

#include "products.h"
#include "samples.h"
#include "updates.h"

enum { MAX_LAYER_VECTORS = LANES < MAX_NARROW_WIDTH ? 2 : 1 };

/* One value for each neuron of a layer. */
typedef struct {
    Vector vectors[MAX_LAYER_VECTORS]; /* only the first `vector_count` are used */
} LayerVectors;

/* Call function(…, vector_count), specialized for the number of vectors in `layer`. */
#define DISPATCH_BY_WIDTH(layer, function, ...)                                                    \
    (MAX_LAYER_VECTORS > 1 && (layer)->padded_width > LANES                                        \
         ? function(__VA_ARGS__, MAX_LAYER_VECTORS)                                                \
         : function(__VA_ARGS__, 1))
#define FOR_EACH_LAYER_VECTOR UNROLLED (int v = 0; v < vector_count; v++)

/* Return the value of neuron `k` in each lane. */
INLINE Vector broadcast_neuron(LayerVectors values, int k) {
    Vector vector = values.vectors[k / LANES];
    return shuffle_lanes(vector, vector, (Mask){0} + k % LANES);
}

/* Assign net and o, and return o. An all-logistic or all-tanh layer is computed in registers. */
INLINE LayerVectors activate_narrow(const Network *network, const Layer *layer, Values values,
                                    LayerVectors net, Mask *non_finite, int vector_count) {
    Index first = layer->offset;
    bool is_tanh = layer->activation_bits == 1 << TANH;
    LayerVectors o = {0};
    FOR_EACH_LAYER_VECTOR *non_finite |=
        find_non_finite(VECTOR_AT(values.net + first + v * LANES) = net.vectors[v]);
    if (is_tanh || layer->activation_bits == 1 << LOGISTIC) {
        FOR_EACH_LAYER_VECTOR {
            Index u = first + v * LANES;
            Vector value = activate_vector(network, is_tanh ? TANH : LOGISTIC, u, net.vectors[v]);
            o.vectors[v] = VECTOR_AT(values.o + u) =
                SELECT(get_first_lanes(layer->width - v * LANES), value, 0);
        }
        return o;
    }
    activate_layer(network, layer, network->training_tile, 1);
    FOR_EACH_LAYER_VECTOR *non_finite |=
        find_non_finite(o.vectors[v] = VECTOR_AT(values.o + first + v * LANES));
    return o;
}

/* Return o of `layer`, given `o` of the previous layer. The inputs' o is read from memory. */
INLINE LayerVectors run_forward_narrow(const Network *network, const Layer *layer, Values values,
                                       LayerVectors o, Mask *non_finite, int vector_count) {
    const Vector *weights = (Vector *)get_weight_matrix(network, layer).data;
    LayerVectors net = {0};
    FOR_EACH_LAYER_VECTOR net.vectors[v] = broadcast_scalar(-0.0); /* adding to −0 is a no-op */
    if (layer > network->layers + 1) {
        UNROLLED (int k = 0; k < MAX_LAYER_VECTORS * LANES; k++) {
            if (k && k == layer->source_count) break;
            FOR_EACH_LAYER_VECTOR net.vectors[v] +=
                broadcast_neuron(o, k) * weights[k * vector_count + v];
        }
    } else {
        FOR_EACH_LAYER_VECTOR net.vectors[v] = values.o[0] * weights[v];
        for (Index k = 1; k < layer->source_count; k++)
            FOR_EACH_LAYER_VECTOR net.vectors[v] += values.o[k] * weights[k * vector_count + v];
    }
    /* The initial +0 only converts −0 to +0, so it is added to the bias, off the critical path. */
    FOR_EACH_LAYER_VECTOR net.vectors[v] +=
        layer->bias_row ? weights[layer->bias_row * vector_count + v] + 0 : (Vector){0};
    return activate_narrow(network, layer, values, net, non_finite, vector_count);
}

/* Return δ of the output layer, given its `o`. */
INLINE LayerVectors compute_output_deltas_narrow(const Network *network, Values values,
                                                 LayerVectors o, int vector_count) {
    Index u = get_output_layer(network)->offset;
    FOR_EACH_LAYER_VECTOR o.vectors[v] =
        compute_output_delta(network, u + v * LANES, o.vectors[v], values);
    return o;
}

/* Return δ of the layer before `layer`, which has `vector_count` vectors. */
INLINE LayerVectors compute_hidden_deltas_narrow(const Network *network, const Layer *layer,
                                                 Values values, LayerVectors delta,
                                                 int vector_count) {
    LayerVectors sum = {0};
    Vector columns[MAX_LAYER_VECTORS][LANES];
    UNROLLED (int k = 0; k < MAX_LAYER_VECTORS * LANES; k++) {
        if (k == layer->width) break;
        FOR_EACH_LAYER_VECTOR {
            if (k % LANES == 0)
                load_columns(get_submatrix(get_weight_matrix(network, layer), v * LANES, k),
                             columns[v]);
            sum.vectors[v] += broadcast_neuron(delta, k) * columns[v][k % LANES];
        }
    }
    FOR_EACH_LAYER_VECTOR {
        Index u = layer->source_offset + v * LANES;
        sum.vectors[v] *=
            compute_derivative(network, layer - 1, u, VECTOR_AT(values.o + u), values.net + u);
    }
    return sum;
}

/* Assign a layer's δ, and update its weights. */
INLINE void update_narrow(Updater updater, const Network *network, const Layer *layer,
                          Values values, LayerVectors delta, Mask *non_finite, int vector_count) {
    const double *o = values.o + layer->source_offset;
    Index slot = layer->first_slot, bias = slot + layer->bias_row * vector_count * LANES;
    Vector rate = broadcast_scalar(network->rule.rate);
    FOR_EACH_LAYER_VECTOR *non_finite |=
        find_non_finite(VECTOR_AT(values.delta + layer->offset + v * LANES) = delta.vectors[v]);
    for (Index k = 0, source_count = layer->source_count; k < source_count; k++) {
        Vector scaled_output = rate * o[k];
        FOR_EACH_LAYER_VECTOR update_weights(&updater, slot + (k * vector_count + v) * LANES,
                                             scaled_output * delta.vectors[v], rate);
    }
    if (layer->bias_row)
        FOR_EACH_LAYER_VECTOR update_weights(&updater, bias + v * LANES, rate * delta.vectors[v],
                                             rate);
}

/* Train on the samples rows[count]. A layer's weights are updated once δ is backpropagated through
 * it, so no update is pending. Set bits of `non_finite` unless each net, o and δ is finite. */
INLINE void train_layers_narrow(Updater updater, const Network *network, Index layer_count,
                                const Samples *samples, const int64_t *rows, Index count,
                                Mask *non_finite) {
    Values values = get_online_values(network);
    const Layer *layers = network->layers, *outputs = layers + layer_count - 1;
    FOR_EACH_SAMPLE (count) {
        load_samples(network, values.o, samples, rows + s, 1, true);
        LayerVectors o = {0};
        for (Index k = 1; k < layer_count; k++)
            o = DISPATCH_BY_WIDTH(layers + k, run_forward_narrow, network, layers + k, values, o,
                                  non_finite);
        LayerVectors delta =
            DISPATCH_BY_WIDTH(outputs, compute_output_deltas_narrow, network, values, o);
        for (Index k = layer_count - 1; k > 1; k--) {
            LayerVectors previous_delta = DISPATCH_BY_WIDTH(
                layers + k - 1, compute_hidden_deltas_narrow, network, layers + k, values, delta);
            DISPATCH_BY_WIDTH(layers + k, update_narrow, updater, network, layers + k, values,
                              delta, non_finite);
            delta = previous_delta;
        }
        DISPATCH_BY_WIDTH(layers + 1, update_narrow, updater, network, layers + 1, values, delta,
                          non_finite);
    }
}

/* `train_online` for a narrow network. For three layers and a plain update, the loops unroll. */
NOINLINE bool train_narrow(const Network *network, Samples samples, const int64_t *rows,
                           Index count) {
    Mask non_finite = {0};
    Updater plain_updater = {network->columns[WEIGHT]};
    if (network->layer_count == 3 && is_plain_update(create_updater(network, network->is_masked)))
        train_layers_narrow(plain_updater, network, 3, &samples, rows, count, &non_finite);
    else
        DISPATCH_BY_RULE(network, network->is_masked, train_layers_narrow, network,
                         network->layer_count, &samples, rows, count, &non_finite);
    return !is_any_set(non_finite);
}
