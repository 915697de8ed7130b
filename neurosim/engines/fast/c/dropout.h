/* Dropout. From the forward pass to the end of a sample's terms, `o` holds o·mask, the value on the
 * outgoing edges, so the other kernels need no dropout branch. */
#pragma once

#include "values.h"

/* The scratch values of a layer under dropout. */
typedef struct {
    double *mask, *unmasked_o; /* indexed by offset */
} DropoutValues;

/* Return the scratch values of `layer` for one sample. */
INLINE DropoutValues get_dropout_values(const Layer *layer, Values values) {
    double *mask = values.o + layer->mask_index - layer->offset;
    return (DropoutValues){mask, mask + layer->padded_width};
}

/* Save o of a layer, and multiply it by the mask, in `count` samples of `tile`. */
NOINLINE void apply_masks(const Network *network, const Layer *layer, double *tile, Index count) {
    Values first = get_tile_values(network, tile, 0);
    DropoutValues dropout = get_dropout_values(layer, first);
    FOR_EACH_VECTOR_AND_SAMPLE (layer, count) {
        VECTOR_AT(dropout.unmasked_o + k) = VECTOR_AT(first.o + k);
        VECTOR_AT(first.o + k) *= VECTOR_AT(dropout.mask + k);
    }
}

/* Undo `apply_masks` in each layer of one sample. */
NOINLINE void restore_unmasked_outputs(const Network *network, Values values) {
    FOR_EACH_LAYER (network)
        if (layer->dropout)
            FOR_EACH_VECTOR (layer)
                VECTOR_AT(values.o + u) =
                    VECTOR_AT(get_dropout_values(layer, values).unmasked_o + u);
}
