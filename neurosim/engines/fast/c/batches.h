/* The sums of a batch's terms, and the update of the weights.
 *
 * Each thread owns a range of slots, and accumulates the samples' terms in sample order. */
#pragma once

#include "adaptive_optimizers.h"
#include "indirect_layers.h"
#include "threads.h"
#include "tile_products.h"

enum { ROW_BLOCK_SIZE = 32 }; /* rows of a matrix whose terms are summed together */

/* The samples of a batch that are in the training tile. */
typedef struct {
    Network *network;
    const Samples *samples;
    const int64_t *rows;            /* [sample_count]: indices into `samples` */
    Index sample_count, batch_size; /* the samples in the tile, and in the whole batch */
    bool is_last;                   /* whether the weights are updated after these samples */
    atomic_bool is_finite;          /* whether each net, o and δ is finite */
} BatchTile;

/* Return whether the update is only W := W + Σ σ·o·δ, so that a sum of 0 is a no-op. */
INLINE bool is_direct_update(const Network *network, const Layer *layer) {
    return is_plain_update(create_updater(network, layer->is_masked)) &&
           network->rule.optimizer == GRADIENT_DESCENT && !network->rule.has_batch_mean &&
           !network->has_negative_zero;
}

/* Update `slot_count` slots from `slot` by sums[slot_count], and reset those sums to 0. */
NOINLINE void apply_sums(const Network *network, const Layer *layer, Index slot, Index slot_count,
                         double *sums, Index batch_size) {
    Rule rule = network->rule;
    Updater updater = create_updater(network, layer->is_masked);
    if (rule.optimizer == ADAM && is_plain_update(updater) && !rule.has_epsilon_before_correction &&
        !rule.has_epsilon_inside_root) {
        /* Specialization of the call below, with its branches resolved at compile time. */
        Rule plain_rule = {rule.rate,
                           .has_batch_mean = rule.has_batch_mean,
                           .optimizer = ADAM,
                           {rule.constants[0], rule.constants[1], rule.constants[2]}};
        return apply_gradients(network, plain_rule, (Updater){updater.weight}, slot, slot_count,
                               sums, batch_size);
    }
    if (rule.optimizer != GRADIENT_DESCENT)
        return apply_gradients(network, rule, updater, slot, slot_count, sums, batch_size);
    for (Index k = 0; k < slot_count; k += LANES) {
        update_weights(&updater, slot + k, reduce_batch(&rule, VECTOR_AT(sums + k), batch_size),
                       broadcast_scalar(rule.rate));
        VECTOR_AT(sums + k) = broadcast_scalar(0);
    }
}

/* Write factor·o of `count` samples to `scaled_outputs`, for one vector of sources. Return a bit
 * for each nonzero product in its source's lane. */
INLINE UnsignedVector scale_outputs(const Network *network, const double *o, Index count,
                                    double *scaled_outputs) {
    double factor = get_term_factor(&network->rule);
    UnsignedVector nonzero_bits = {0}, bit = nonzero_bits + 1;
    for (Index s = 0, stride = network->stride; s < count; s++, bit += bit) {
        Vector product = VECTOR_AT(scaled_outputs + s * ROW_BLOCK_SIZE) =
            factor * VECTOR_AT(o + s * stride);
        nonzero_bits |= (UnsignedVector)(product != 0) & bit;
    }
    return nonzero_bits;
}

/* Sum the terms (factor·o)·δ of the matrix's `rows`, whose first source is at `source_offset`. */
NOINLINE void accumulate_rows(const BatchTile *tile, const Layer *layer, Range rows,
                              Index source_offset) {
    const Network *network = tile->network;
    /* The sums of a whole batch are consumed at once, so all blocks reuse one cached buffer. A
     * direct update adds them to the weights instead. */
    bool is_whole_batch = tile->is_last && tile->sample_count == tile->batch_size;
    bool is_direct =
        is_whole_batch && tile->batch_size <= BLOCK_SIZE && is_direct_update(network, layer);
    _Alignas(CACHE_LINE_BYTES) double scaled_outputs[BLOCK_SIZE * ROW_BLOCK_SIZE];
    _Alignas(CACHE_LINE_BYTES) uint64_t sample_bits[ROW_BLOCK_SIZE];
    for (Index row = rows.start, width = layer->padded_width; row < rows.end;
         row += ROW_BLOCK_SIZE) {
        Index row_count = min_index(ROW_BLOCK_SIZE, rows.end - row),
              slot = layer->first_slot + row * width;
        double *sums =
            is_direct ? network->columns[WEIGHT] + slot
                      : network->columns[SUM] + slot - is_whole_batch * (row - rows.start) * width;
        for (Index first = 0; first < tile->sample_count; first += BLOCK_SIZE) {
            Values values = get_tile_values(network, network->training_tile, first);
            Product product = {{scaled_outputs, ROW_BLOCK_SIZE, 1},
                               {values.delta + layer->offset, network->stride},
                               min_index(BLOCK_SIZE, tile->sample_count - first),
                               is_direct ? STORE_ADD : STORE_CONTINUE};
            for (Index k = 0; k < row_count; k += LANES) {
                const double *o = values.o + source_offset + row - rows.start + k;
                UnsignedVector bits =
                    scale_outputs(network, o, product.row_count, scaled_outputs + k);
                memcpy(sample_bits + k, &bits, sizeof bits);
            }
            multiply_block(&(TileProduct){product, {sums, width}, row_count, width}, sample_bits);
        }
        if (tile->is_last && !is_direct)
            apply_sums(network, layer, slot, row_count * width, sums, tile->batch_size);
    }
}

/* Sum the terms of a sparse layer's `slots`, or of all slots of the indirect layers. */
NOINLINE void accumulate_slots(const BatchTile *tile, const Layer *layer, Range slots) {
    const Network *network = tile->network;
    double *sums = network->columns[SUM] + layer->first_slot,
           factor = get_term_factor(&network->rule);
    FOR_EACH_SAMPLE (tile->sample_count) {
        Values values = get_tile_values(network, network->training_tile, s);
        if (layer == &network->parameter_block) accumulate_indirect_layers(network, values, factor);
        else
            for (Index k = slots.start; k < slots.end; k += LANES)
                VECTOR_AT(sums + k) += factor * gather_vector(values.o, layer->slot_sources + k) *
                                       gather_vector(values.delta, layer->slot_destinations + k);
    }
    if (tile->is_last)
        apply_sums(network, layer, layer->first_slot + slots.start, slots.end - slots.start,
                   sums + slots.start, tile->batch_size);
}

/* Add the terms of `tile` to the sums of `part`. After the last tile, update their weights. */
static void accumulate_part(void *tile, Part part) {
    const Network *network = ((BatchTile *)tile)->network;
    const Layer *block = &network->parameter_block;
    for (const Layer *layer = get_output_layer(network); layer > network->layers; layer--) {
        Range rows = split_range(layer->source_count, LANES, part),
              bias = {layer->bias_row, layer->bias_row + 1};
        if (layer->is_dense) accumulate_rows(tile, layer, rows, layer->source_offset + rows.start);
        else if (!layer->is_indirect)
            accumulate_slots(tile, layer, split_range(layer->slot_count, LANES, part));
        if (layer->bias_row && part.index == part.count - 1)
            accumulate_rows(tile, layer, bias, network->bias_offset);
    }
    if (block->slot_count && !part.index)
        accumulate_slots(tile, block, (Range){0, block->slot_count});
}
