/* Loading a sample into the input neurons, the context units and the targets. */
#pragma once

#include "equations.h"

/* Convert elements[count] to doubles in `output`. The vectorized loop is too long to inline. */
NOINLINE void convert_bytes(const uint8_t *elements, Index count, double *restrict output) {
    for (Index k = 0; k < count; k++) output[k] = elements[k];
}

/* Convert the first `count` elements of each of rows[row_count] of a table of `width` columns, and
 * write them `stride` apart from `output`. */
INLINE void read_rows(Table table, Index width, Index count, const int64_t *rows, Index row_count,
                      double *restrict output, Index stride) {
    Index tail = (size_t)(count - 1) / LANES * LANES;
    for (Index s = 0; s < row_count; s++, output += stride) {
        if (table.is_uint8) {
            convert_bytes((const uint8_t *)table.data + rows[s] * width, count, output);
        } else {
            const double *elements = (const double *)table.data + rows[s] * width;
            for (Index k = 0; k < tail; k += LANES) VECTOR_AT(output + k) = VECTOR_AT(elements + k);
            merge_lanes(output + tail, load_lanes(elements + tail, count - tail), count - tail);
        }
    }
}

/* Prefetch `row` of a table of `width` columns into the L2 cache. */
INLINE void prefetch_row(Table table, Index width, Index row) {
    Index byte_count = width * (table.is_uint8 ? 1 : sizeof(double));
    for (Index k = 0; k < byte_count; k += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)table.data + row * byte_count + k, 0, 2);
}

/* Copy the previous step into the context units, or reset them if `is_start`. */
static void update_context_units(const Network *network, Values values, bool is_start,
                                 bool is_training) {
    const Context *context = &network->context;
    const Layer *layer = &network->layers[context->layer];
    const double *sources =
        (context->is_forced && is_training ? values.y : values.o) + layer->offset;
    double *units = values.o + network->input_count;
    for (Index j = 0; j < layer->width; j++) {
        if (is_start) units[j] = context->start;
        else units[j] = context->decay ? sources[j] + context->decay * units[j] : sources[j];
    }
}

/* Assign mask = (1 or 0) / (1 − p) for sample `row`, or 1 if `masks` is absent. */
NOINLINE void load_masks(const Network *network, Values values, Table masks, Index row) {
    Index k = row * network->dropout_count;
    FOR_EACH_LAYER (network) {
        if (!layer->dropout) continue;
        double *mask = get_dropout_values(layer, values).mask, scale = 1 / (1 - layer->dropout);
        FOR_EACH_NEURON (layer)
            mask[u] = !masks.data ? 1
                                  : scale * (masks.is_uint8 ? ((uint8_t *)masks.data)[k++]
                                                            : ((double *)masks.data)[k++]);
    }
}

/* Assign the context units, the masks, the inputs and the targets of the samples rows[count] in
 * `tile`. With a context, `count` is 1. */
INLINE void load_samples(const Network *network, double *tile, const Samples *samples,
                         const int64_t *rows, Index count, bool is_training) {
    const Layer *outputs = get_output_layer(network);
    Values first = get_tile_values(network, tile, 0);
    Index target_count = outputs->width, input_count = network->input_count,
          stride = network->stride;
    if (network->context.layer) {
        update_context_units(network, first,
                             samples->start_flags ? samples->start_flags[*rows] : *rows == 0,
                             is_training);
        if (samples->target_counts) target_count = samples->target_counts[*rows];
        if (network->target_count_index) first.o[network->target_count_index] = target_count;
    }
    FOR_EACH_SAMPLE (is_training && network->dropout_count ? count : 0)
        load_masks(network, get_tile_values(network, tile, s), samples->masks, rows[s]);
    if (input_count)
        read_rows(samples->inputs, input_count, input_count, rows, count, first.o, stride);
    if (samples->targets.data)
        read_rows(samples->targets, outputs->width, target_count, rows, count,
                  first.y + outputs->offset, stride);
}
