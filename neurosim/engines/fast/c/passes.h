/* The forward and the backward pass, for the first `count` samples of a tile. */
#pragma once

#include "equations.h"
#include "indirect_layers.h"
#include "sparse.h"
#include "tile_products.h"

/* Assign net = Σ o·W for a dense layer. */
INLINE void sum_dense_layer(const Network *network, const Layer *layer, double *tile, Index count) {
    Values first = get_tile_values(network, tile, 0);
    Matrix weights = get_weight_matrix(network, layer),
           nets = {first.net + layer->offset, network->stride};
    StridedValues o = {first.o + layer->source_offset, 1, network->stride};
    const double *bias = layer->bias_row ? get_submatrix(weights, layer->bias_row, 0).data : NULL;
    Product product = {o, weights, layer->source_count, STORE_OVERWRITE, bias};
    multiply_tile((TileProduct){product, nets, count, layer->padded_width}, layer->can_skip_rows);
}

/* `sum_dense_layer` for one sample with non-finite values: each edge is included, even if o is
 * 0, and each missing edge is excluded. */
static void sum_dense_layer_strictly(const Network *network, const Layer *layer, Values values) {
    FOR_EACH_VECTOR (layer) {
        Vector sum = {0};
        for (Index row = 0; row < layer->slot_count / layer->padded_width; row++) {
            Index slot = layer->first_slot + row * layer->padded_width + u - layer->offset;
            double o = row < layer->source_count ? values.o[layer->source_offset + row] : 1;
            Vector term = o * VECTOR_AT(network->columns[WEIGHT] + slot);
            sum += SELECT(load_mask(network->edge_mask, slot), term, 0);
        }
        VECTOR_AT(values.net + u) = sum;
    }
}

/* Only TRAINING_PASS applies dropout, and only STRICT_PASS supports non-finite values. */
typedef enum { TRAINING_PASS, EVALUATION_PASS, STRICT_PASS } PassKind;

/* Assign net and o of each layer. */
NOINLINE void run_forward_pass(const Network *network, double *tile, Index count, PassKind kind) {
    FOR_EACH_LAYER (network) {
        if (layer->is_dense && kind != STRICT_PASS) sum_dense_layer(network, layer, tile, count);
        else
            FOR_EACH_SAMPLE (count) {
                Values values = get_tile_values(network, tile, s);
                if (layer->is_dense) sum_dense_layer_strictly(network, layer, values);
                else if (layer->is_indirect) sum_indirect_layer(network, layer, values);
                else sum_incoming_edges(NULL, network, layer, values, values.net);
            }
        activate_layer(network, layer, tile, count);
        if (layer->dropout && kind == TRAINING_PASS) apply_masks(network, layer, tile, count);
    }
}

/* Assign δ := Σ δ·W over the layer's `successors`. */
NOINLINE void sum_successors(const Network *network, const Layer *layer, double *tile,
                             Index count) {
    Matrix deltas = {get_tile_values(network, tile, 0).delta, network->stride};
    Matrix sums = get_submatrix(deltas, 0, layer->offset);
    Index grouped_count = count - count % GROUP_SIZE;
    for (const Successor *successor = layer->successors; successor; successor = successor->next) {
        Matrix weights = {network->columns[WEIGHT] + successor->slot,
                          round_up(successor->width, LANES)};
        StoreMode mode = successor == layer->successors ? STORE_OVERWRITE : STORE_CONTINUE;
        Product product = {
            {deltas.data + successor->offset, 1, deltas.stride}, weights, successor->width, mode};
        if (grouped_count)
            multiply_tile((TileProduct){product, sums, grouped_count, layer->padded_width, true},
                          false);
        /* Two vectors of rows are interleaved, to hide the latency of the additions. */
        for (Index s = grouped_count; s < count; s++) {
            product.values.data = get_submatrix(deltas, s, successor->offset).data;
            FOR_EACH_STRIP(layer->padded_width, 2, multiply_transposed,
                           get_submatrix(sums, s, 0).data, product);
        }
    }
    /* An indirect layer's matrix has other sources' rows in place of the padding. */
    FOR_EACH_SAMPLE (network->parameter_block.slot_count ? count : 0)
        for (Index k = layer->width; k < layer->padded_width; k++)
            sums.data[s * sums.stride + k] = 0;
}

/* Assign δ of the outputs, then of the hidden layers from the last to the first. */
NOINLINE void run_backward_pass(Network *network, double *tile, Index count) {
    for (const Layer *outputs = get_output_layer(network), *layer = outputs;
         layer > network->layers; layer--) {
        if (layer->successors) sum_successors(network, layer, tile, count);
        FOR_EACH_SAMPLE (layer->outgoing_edges ? count : 0)
            sum_outgoing_edges(network, layer, get_tile_values(network, tile, s).delta);
        if (layer < outputs)
            assign_hidden_deltas(network, layer, get_tile_values(network, tile, 0), count);
        FOR_EACH_SAMPLE (layer == outputs ? count : 0) {
            Values values = get_tile_values(network, tile, s);
            if (network->rule.is_perceptron) assign_perceptron_deltas(network, values);
            else assign_output_deltas(network, values);
        }
        FOR_EACH_SAMPLE (layer->partials_index ? count : 0)
            distribute_max_deltas(layer, get_tile_values(network, tile, s).delta);
        if (network->rule.is_perceptron) return;
    }
}
