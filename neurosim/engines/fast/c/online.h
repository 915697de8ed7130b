/* Online training.
 *
 * A wide layer is limited by memory bandwidth, so each update is deferred to the next forward
 * pass, which updates and sums each weight with one load. δ and σ·o are stored until then. */
#pragma once

#include "passes.h"
#include "skipped_rows.h"

enum { MAX_ONLINE_STRIP = REGISTERS / 2 }; /* vectors, each with a δ and a net in registers */

/* Apply the pending update to rows[count] at full width, and add their terms to `nets`. */
INLINE void update_and_add_rows(Updater updater, const Network *network, const Layer *layer,
                                const int32_t *rows, int count, double *nets) {
    Values values = get_online_values(network);
    Vector scaled_output[GROUP_SIZE], value[GROUP_SIZE],
        rate = broadcast_scalar(network->rule.rate);
    Index slot_shift[GROUP_SIZE]; /* from a neuron's offset to its slot in the row */
    UNROLLED (int k = 0; k < count; k++) {
        Index source = count > 1 || rows[k] < layer->source_count ? layer->source_offset + rows[k]
                                                                  : network->bias_offset;
        scaled_output[k] = broadcast_scalar(get_scaled_outputs(network)[source]);
        value[k] = broadcast_scalar(values.o[source]);
        slot_shift[k] = layer->first_slot + rows[k] * layer->padded_width - layer->offset;
    }
    FOR_EACH_VECTOR (layer) {
        Vector total = VECTOR_AT(nets + u), delta = VECTOR_AT(values.delta + u);
        UNROLLED (int k = 0; k < count; k++)
            total += value[k] *
                     update_weights(&updater, u + slot_shift[k], scaled_output[k] * delta, rate);
        VECTOR_AT(nets + u) = total;
    }
}

/* `update_and_sum` for a plain update of one strip, with δ and the nets in registers. */
INLINE void update_and_sum_strip(const Network *network, const Layer *layer, Index row_count,
                                 double *nets, Index column, int vector_count) {
    Values values = get_online_values(network);
    Matrix weights = get_submatrix(get_weight_matrix(network, layer), 0, column);
    const double *o = values.o + layer->source_offset,
                 *scaled_outputs = get_scaled_outputs(network) + layer->source_offset;
    Index u = layer->offset + column;
    Vector delta[REGISTERS], total[REGISTERS];
    UNROLLED (int v = 0; v < vector_count; v++)
        delta[v] = VECTOR_AT(values.delta + u + v * LANES), total[v] = broadcast_scalar(0);
    for (const int32_t *row = layer->rows, *end = row + row_count; row < end; row++) {
        Vector *weight = (Vector *)get_submatrix(weights, *row, 0).data;
        double value = o[*row], scaled_output = scaled_outputs[*row];
        UNROLLED (int v = 0; v < vector_count; v++)
            total[v] += value * (weight[v] += scaled_output * delta[v]);
    }
    Vector *bias = (Vector *)get_submatrix(weights, layer->bias_row, 0).data;
    double rate = network->rule.rate;
    if (layer->bias_row)
        UNROLLED (int v = 0; v < vector_count; v++) total[v] += bias[v] += rate * delta[v];
    UNROLLED (int v = 0; v < vector_count; v++) VECTOR_AT(nets + u + v * LANES) = total[v];
}

/* Apply the pending update to a dense layer's `rows` and bias, or to a sparse layer. Assign `nets`
 * with the new weights. */
INLINE void update_and_sum(Updater updater, const Network *network, const Layer *layer,
                           Index row_count, double *nets) {
    if (!layer->is_dense)
        return sum_incoming_edges(&updater, network, layer, get_online_values(network), nets);
    FOR_EACH_VECTOR (layer) VECTOR_AT(nets + u) = broadcast_scalar(0);
    Index k = 0;
    for (; k + GROUP_SIZE <= row_count; k += GROUP_SIZE)
        update_and_add_rows(updater, network, layer, layer->rows + k, GROUP_SIZE, nets);
    for (; k < row_count + (layer->bias_row > 0); k++)
        update_and_add_rows(updater, network, layer,
                            k < row_count ? layer->rows + k : &(int32_t){layer->bias_row}, 1, nets);
}

/* `update_and_sum` for the pending update, whose index is `update_count`. */
NOINLINE void update_and_sum_layer(const Network *network, const Layer *layer, int64_t update_count,
                                   double *nets) {
    for (Index k = 0; !update_count && !layer->is_dense && k < layer->slot_count; k++)
        layer->slot_scaled_outputs[k] = get_scaled_outputs(network)[layer->slot_sources[k]];
    Index row_count = select_rows(network, layer, update_count);
    if (layer->is_dense && layer->padded_width <= MAX_ONLINE_STRIP * LANES &&
        is_plain_update(create_updater(network, layer->is_masked))) {
        FOR_EACH_STRIP(layer->padded_width, MAX_ONLINE_STRIP, update_and_sum_strip, network, layer,
                       row_count, nets);
    } else {
        DISPATCH_BY_RULE(network, layer->is_masked, update_and_sum, network, layer, row_count,
                         nets);
    }
}

/* Train on the loaded sample, `update_count` updates after the last flush. The update is left
 * pending. */
NOINLINE void train_sample(Network *network, int64_t update_count) {
    Values values = get_online_values(network);
    if (!update_count) run_forward_pass(network, network->training_tile, 1, TRAINING_PASS);
    else
        FOR_EACH_LAYER (network) {
            update_and_sum_layer(network, layer, update_count - 1, values.net);
            activate_layer(network, layer, network->training_tile, 1);
            if (layer->dropout) apply_masks(network, layer, network->training_tile, 1);
        }
    run_backward_pass(network, network->training_tile, 1);
    double rate = network->rule.rate, *scaled_outputs = get_scaled_outputs(network);
    for (Index u = 0, end = network->offset_count; u < end; u += LANES)
        VECTOR_AT(scaled_outputs + u) = rate * VECTOR_AT(values.o + u);
    if (network->dropout_count) restore_unmasked_outputs(network, values);
}

/* Apply the pending update and all deferred momentum, `update_count` updates after the last
 * flush. */
static void flush_updates(const Network *network, int64_t update_count) {
    if (!update_count) return;
    double *discarded_nets = get_tile_values(network, network->training_tile, 1).net;
    FOR_EACH_LAYER (network) {
        update_and_sum_layer(network, layer, update_count - 1, discarded_nets);
        int64_t *counts = layer->row_update_counts;
        for (Index row = 0; counts && row < layer->source_count; counts[row++] = 0)
            apply_deferred_momentum(network, layer, row, update_count - counts[row]);
    }
}
