/* In online training, the update skips the matrix row of an input that is 0.
 *
 * The momentum steps of such a row are deferred until the row is next read, and then applied
 * sequentially in registers, so that the rounding equals that of immediate steps. */
#pragma once

#include "values.h"

/* Apply `update_count` momentum steps to one strip of a row. */
INLINE void apply_momentum_to_strip(double *weights, double *previous, double momentum,
                                    int64_t update_count, Index column, int vector_count) {
    Vector weight[REGISTERS], step[REGISTERS];
    weights += column, previous += column;
    UNROLLED (int v = 0; v < vector_count; v++)
        weight[v] = VECTOR_AT(weights + v * LANES), step[v] = VECTOR_AT(previous + v * LANES);
    for (int64_t k = 0; k < update_count; k++)
        UNROLLED (int v = 0; v < vector_count; v++) weight[v] += step[v] *= momentum;
    UNROLLED (int v = 0; v < vector_count; v++)
        VECTOR_AT(weights + v * LANES) = weight[v], VECTOR_AT(previous + v * LANES) = step[v];
}

/* Return whether a momentum step is a no-op. Steps decay to a constant subnormal number, on
 * which some processors are very slow. */
INLINE bool is_fixed_point(const double *weights, const double *previous, Index padded_width,
                           double momentum) {
    Mask is_changing = {0};
    for (Index j = 0; j < padded_width; j += LANES) {
        Vector weight = VECTOR_AT(weights + j), step = VECTOR_AT(previous + j);
        is_changing |= (step * momentum != step) | (weight + step != weight);
    }
    return !is_any_set(is_changing);
}

/* Apply `deferred_count` momentum steps to a row. */
NOINLINE void apply_deferred_momentum(const Network *network, const Layer *layer, Index row,
                                      int64_t deferred_count) {
    enum { CHECK_INTERVAL = 256 };
    Index slot = layer->first_slot + row * layer->padded_width;
    double *weights = network->columns[WEIGHT] + slot,
           *previous = network->columns[PREVIOUS] + slot;
    double momentum = network->rule.momentum;
    for (; deferred_count > 0; deferred_count -= CHECK_INTERVAL) {
        if (deferred_count > CHECK_INTERVAL &&
            is_fixed_point(weights, previous, layer->padded_width, momentum))
            return;
        int64_t update_count = min_index(deferred_count, CHECK_INTERVAL);
        FOR_EACH_STRIP(layer->padded_width, REGISTERS / 2 - 1, apply_momentum_to_strip, weights,
                       previous, momentum, update_count);
    }
}

/* List in `layer->rows` the rows that an update must process, and return their count. With
 * `can_skip_rows`, these are the rows whose current o or previous σ·o is nonzero. Apply their
 * deferred momentum steps, up to the update with index `update_count`. */
INLINE Index select_rows(const Network *network, const Layer *layer, int64_t update_count) {
    if (!layer->can_skip_rows) return layer->source_count;
    const double *o = get_online_values(network).o, *scaled_outputs = get_scaled_outputs(network);
    /* Decay would change a skipped row, and so would adding +0 to −0. */
    bool is_exact = !network->has_negative_zero &&
                    (layer->row_update_counts || (!network->rule.momentum && !network->rule.decay));
    int32_t *rows = layer->rows;
    Index count = 0, source_count = layer->source_count;
    for (; !is_exact && count < source_count; count++) rows[count] = count;
    for (Index k = 0; is_exact && k < source_count; k += LANES) {
        Vector bits = (Vector)((Mask)VECTOR_AT(o + k) | (Mask)VECTOR_AT(scaled_outputs + k));
        count += list_set_bits(pack_mask(bits != 0), k, rows + count);
    }
    for (Index k = 0; layer->row_update_counts && k < count; k++) {
        int64_t *row_update_count = layer->row_update_counts + rows[k];
        if (*row_update_count < update_count)
            apply_deferred_momentum(network, layer, rows[k], update_count - *row_update_count);
        *row_update_count = update_count + 1;
    }
    return count;
}
