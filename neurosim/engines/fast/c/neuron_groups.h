/* The slot assignment of a sparse layer. */
#pragma once

#include "layout.h"

/* Compare the int64_t keys at `a` and `b`, for a descending `qsort`. */
static int compare_keys(const void *a, const void *b) {
    return (*(int64_t *)a < *(int64_t *)b) - (*(int64_t *)a > *(int64_t *)b);
}

/* Group the neurons by in-degree and interleave each group's slots. */
static void assign_sparse_slots(Network *network, const NetworkDescription *description,
                                Layer *layer) {
    const int32_t *bounds = network->edge_bounds + layer->first_neuron;
    Index size = network->lane_count, padding_offset = network->bias_offset + 1; /* o and δ are 0 */
    int64_t *keys = ALLOCATE(network, keys, layer->width); /* the in-degree, then the index */
    for (Index j = 0; j < layer->width; j++)
        keys[j] = (int64_t)(bounds[j + 1] - bounds[j]) << 32 | j;
    qsort(keys, layer->width, sizeof *keys, compare_keys);
    int32_t *group = ALLOCATE(network, layer->groups, layer->padded_width / size * (1 + size));
    for (Index first = 0; first < layer->width; first += size, group += 1 + size) {
        for (Index m = 0; m < size; m++) group[1 + m] = padding_offset;
        for (Index m = 0; m < min_index(size, layer->width - first); m++) {
            Index j = (int32_t)keys[first + m], slot = layer->first_slot + layer->slot_count + m;
            group[1 + m] = layer->offset + j;
            for (Index e = bounds[j]; e < bounds[j + 1]; e++, slot += size)
                network->edge_slots[e] = slot;
        }
        layer->slot_count += group[0] = size * (keys[first] >> 32);
    }
    if (network->rule.is_online) ALLOCATE(network, layer->slot_scaled_outputs, layer->slot_count);
    int32_t *sources = ALLOCATE(network, layer->slot_sources, layer->slot_count);
    int32_t *destinations = ALLOCATE(network, layer->slot_destinations, layer->slot_count);
    for (Index k = 0; k < layer->slot_count; k++) sources[k] = destinations[k] = padding_offset;
    FOR_EACH_EDGE (layer) {
        Index k = network->edge_slots[e] - layer->first_slot;
        sources[k] = network->neuron_offsets[description->sources[e]];
        destinations[k] = network->neuron_offsets[description->destinations[e]];
    }
}
