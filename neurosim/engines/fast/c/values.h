/* Access to the samples' values in a tile. */
#pragma once

#include "vectors.h"

/* Return the values in row `sample` of `tile`. */
INLINE Values get_tile_values(const Network *network, double *tile, Index sample) {
    return get_row_values(network, tile + sample * network->stride);
}

/* Return the values of the current sample in online training: row 0 of the training tile. */
INLINE Values get_online_values(const Network *network) {
    return get_tile_values(network, network->training_tile, 0);
}

/* Return σ·o of the previous sample in online training, stored in the o column of row 1. */
INLINE double *get_scaled_outputs(const Network *network) {
    return get_tile_values(network, network->training_tile, 1).o;
}

/* Return the last layer. */
INLINE const Layer *get_output_layer(const Network *network) {
    return &network->layers[network->layer_count - 1];
}

/* Return the number of outputs that are not padding in this sample. */
INLINE Index get_target_count(const Network *network, Values values) {
    return network->target_count_index ? (Index)values.o[network->target_count_index]
                                       : get_output_layer(network)->width;
}

/* Return `count` outputs from the index `first`, as a layer for the loops below. */
INLINE Layer get_output_range(const Network *network, Index first, Index count) {
    return (Layer){get_output_layer(network)->offset + first, count, count};
}

/* Return β·x for the vector of neurons at offset `u`. */
INLINE Vector multiply_by_beta(const Network *network, Index u, Vector x) {
    return __builtin_expect(network->has_beta, false) ? VECTOR_AT(network->betas + u) * x : x;
}

/* Loops over the sample index `s`, and over the offset `u` of a layer's neurons or vectors. */
#define FOR_EACH_SAMPLE(count) for (Index s = 0; s < (count); s++)
#define FOR_EACH_NEURON(layer)                                                                     \
    for (Index u = (layer)->offset, end = u + (layer)->width; u < end; u++)
#define FOR_EACH_VECTOR(layer)                                                                     \
    for (Index u = (layer)->offset, end = u + (layer)->padded_width; u < end; u += LANES)

/* Loop over each vector `u` of `layer`, and over its index `k` in `count` rows of a tile. */
#define FOR_EACH_VECTOR_AND_SAMPLE(layer, count)                                                   \
    FOR_EACH_VECTOR (layer)                                                                        \
        for (Index k = u, stride = network->stride; k < u + (count)*stride; k += stride)
