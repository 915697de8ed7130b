/* Sums over the edge lists of sparse layers. */
#pragma once

#include "updates.h"

/* An element of `Layer.groups`: a neuron for each lane. */
typedef struct {
    int32_t slot_count;     /* including padding */
    int32_t offsets[LANES]; /* of its neurons */
} NeuronGroup;

/* Assign δ := Σ δ·W for each neuron of a layer with `outgoing_edges`. */
NOINLINE void sum_outgoing_edges(const Network *network, const Layer *layer, double *delta) {
    const double *weight = network->columns[WEIGHT];
    const OutgoingEdge *edges = layer->outgoing_edges;
    FOR_EACH_NEURON (layer) {
        double sum = 0;
#pragma GCC unroll 4
        for (OutgoingEdge edge; (edge = *edges++);)
            sum += delta[(uint32_t)edge] * weight[edge >> 32];
        delta[u] = sum;
    }
}

/* Assign net = Σ o·W for each neuron of a sparse layer. With an `updater`, first apply the pending
 * online update to each weight. */
INLINE void sum_incoming_edges(const Updater *updater, const Network *network, const Layer *layer,
                               Values values, double *nets) {
    const int32_t *sources = layer->slot_sources;
    double *scaled_outputs = layer->slot_scaled_outputs, *weights = network->columns[WEIGHT];
    Vector rate = broadcast_scalar(network->rule.rate);
    Index k = 0, first_slot = layer->first_slot;
    for (const NeuronGroup *group = (NeuronGroup *)layer->groups,
                           *end = group + layer->padded_width / LANES;
         group < end; group++) {
        Vector sum = {0}, delta = gather_vector(values.delta, group->offsets);
        for (Index end_slot = k + group->slot_count; k < end_slot; k += LANES) {
            Vector o = gather_vector(values.o, sources + k);
            sum += o * (updater ? update_weights(updater, first_slot + k,
                                                 VECTOR_AT(scaled_outputs + k) * delta, rate)
                                : VECTOR_AT(weights + first_slot + k));
            if (updater) VECTOR_AT(scaled_outputs + k) = rate * o;
        }
        UNROLLED (int m = 0; m < LANES; m++) nets[group->offsets[m]] = sum[m];
    }
}
