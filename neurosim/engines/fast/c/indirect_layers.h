/* The kernels of indirect layers, for one sample: shared parameters and max neurons. */
#pragma once

#include "products.h"
#include "values.h"

enum { MAX_INDIRECT_STRIP = 4 }; /* vectors of a group's neurons that are summed together */

#define FOR_EACH_INDIRECT_GROUP(layer)                                                             \
    for (const IndirectGroup *group = (layer)->indirect_groups,                                    \
                             *end = group + (layer)->width / (layer)->group_width;                 \
         group < end; group++)
#define FOR_EACH_ROW(group)                                                                        \
    for (const IndirectRow *row = (group)->rows; row < (group)->rows + (group)->row_count; row++)

/* Assign net = Σ o·W in one strip of each group. */
INLINE void sum_group_strips(const double *weights, const Layer *layer, Values values, Index column,
                             int vector_count) {
    Index stride = layer->group_stride,
          count = min_index(vector_count * LANES, layer->group_width - column);
    FOR_EACH_INDIRECT_GROUP (layer) {
        Vector total[MAX_INDIRECT_STRIP] = {0};
        FOR_EACH_ROW (group)
            UNROLLED (int v = 0; v < vector_count; v++)
                total[v] +=
                    values.o[row->source] * VECTOR_AT(weights + row->slot + column + v * LANES);
        double *net = values.net + group->offset + column * stride;
        UNROLLED (int v = 0; v < vector_count; v++) {
            if (stride == 1) merge_lanes(net + v * LANES, total[v], count - v * LANES);
            else
                UNROLLED (int k = 0; k < LANES; k++)
                    if (v * LANES + k < count) net[(v * LANES + k) * stride] = total[v][k];
        }
    }
}

/* Return max o·W for a max neuron, and write each ∂net/∂(o·W) to `partials`: 1 for the first of the
 * largest terms, and 0 for every other term. */
INLINE double find_maximum(const double *weights, const IndirectGroup *group, const double *o,
                           double *partials) {
    const IndirectRow *rows = group->rows;
    double maximum = o[rows->source] * weights[rows->slot];
    Index max_position = 0;
    partials[0] = 0;
    for (Index k = 1; k < group->row_count; k++) {
        double term = o[rows[k].source] * weights[rows[k].slot];
        max_position += (k - max_position) * (term > maximum); /* a branch would be mispredicted */
        maximum = term > maximum ? term : maximum;
        partials[k] = 0;
    }
    partials[max_position] = 1;
    return maximum;
}

/* Assign net of an indirect layer. */
NOINLINE void sum_indirect_layer(const Network *network, const Layer *layer, Values values) {
    const double *weights = network->columns[WEIGHT];
    if (layer->column_offsets) {
        FOR_EACH_STRIP(round_up(layer->group_width, LANES), MAX_INDIRECT_STRIP, sum_group_strips,
                       weights, layer, values);
        return;
    }
    FOR_EACH_INDIRECT_GROUP (layer) {
        double net = 0;
        if (group->partials_index)
            net += find_maximum(weights, group, values.o, values.delta + group->partials_index);
        else
            FOR_EACH_ROW (group) net += values.o[row->source] * weights[row->slot];
        values.net[group->offset] = net;
    }
}

/* Multiply each ∂net/∂(o·W) that `find_maximum` stored by the δ of its neuron. */
NOINLINE void distribute_max_deltas(const Layer *layer, double *delta) {
    FOR_EACH_INDIRECT_GROUP (layer) {
        double factor = delta[group->offset], *partial = delta + group->partials_index;
        if (group->partials_index)
            FOR_EACH_ROW (group) *partial++ *= factor;
    }
}

/* Add the terms (factor·o)·δ to the sums of one strip of each group. */
INLINE void accumulate_group_strips(double *sums, const Layer *layer, Values values, double factor,
                                    Index column, int vector_count) {
    FOR_EACH_INDIRECT_GROUP (layer) {
        const double *deltas = values.delta + group->offset;
        Vector delta[MAX_INDIRECT_STRIP];
        UNROLLED (int v = 0; v < vector_count; v++) {
            Index first = column + v * LANES;
            Vector unmasked_delta = layer->group_stride == 1
                                        ? VECTOR_AT(deltas + first)
                                        : gather_vector(deltas, layer->column_offsets + first);
            delta[v] = SELECT(get_first_lanes(layer->group_width - first), unmasked_delta, 0);
        }
        FOR_EACH_ROW (group) {
            double scaled_output = factor * values.o[row->source], *sum = sums + row->slot + column;
            UNROLLED (int v = 0; v < vector_count; v++)
                VECTOR_AT(sum + v * LANES) += scaled_output * delta[v];
        }
    }
}

/* Add the terms (factor·o)·δ to the sums of `parameter_block`, in edge order. */
NOINLINE void accumulate_indirect_layers(const Network *network, Values values, double factor) {
    double *sums = network->columns[SUM];
    FOR_EACH_LAYER (network) {
        if (!layer->is_indirect || !layer->is_trainable) continue;
        if (layer->column_offsets) {
            FOR_EACH_STRIP(round_up(layer->group_width, LANES), MAX_INDIRECT_STRIP,
                           accumulate_group_strips, sums, layer, values, factor);
            continue;
        }
        FOR_EACH_INDIRECT_GROUP (layer)
            FOR_EACH_ROW (group) {
                Index k = group->partials_index ? group->partials_index + row - group->rows
                                                : group->offset;
                sums[row->slot] += factor * values.o[row->source] * values.delta[k];
            }
    }
}
