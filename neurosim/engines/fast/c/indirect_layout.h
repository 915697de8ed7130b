/* The layout of indirect layers, which have a shared parameter or a max neuron. */
#pragma once

#include "layout.h"

/* Return the index of the parameter of edge `e`. */
static Index get_parameter_index(const NetworkDescription *description, Index e) {
    return description->parameter_indices ? description->parameter_indices[e] : e;
}

/* Set each layer's `is_indirect`, and allocate `parameter_slots`. */
static void find_indirect_layers(Network *network, const NetworkDescription *description) {
    network->parameter_count = network->edge_count;
    network->parameter_slots = network->edge_slots;
    FOR_EACH_LAYER (network) {
        layer->is_indirect =
            memchr(description->max_flags + layer->first_neuron, true, layer->width);
        if (layer->is_indirect) /* δ starts at 2·computing_count in a row */
            layer->partials_index =
                reserve_scratch_values(network, layer->edge_count) - 2 * network->computing_count;
    }
    const int32_t *indices = description->parameter_indices;
    if (!indices) return;
    int32_t *use_counts = ALLOCATE(network, network->parameter_slots, network->edge_count);
    network->parameter_count = 0;
    for (Index e = 0; e < network->edge_count; e++)
        network->parameter_count += !use_counts[indices[e]]++;
    FOR_EACH_LAYER (network)
        FOR_EACH_EDGE (layer) layer->is_indirect |= use_counts[indices[e]] > 1;
    memset(use_counts, 0, network->parameter_count * sizeof *use_counts);
}

/* Return whether the neurons `u` and `v` have the same sources. */
static bool has_same_sources(const Network *network, const NetworkDescription *description, Index u,
                             Index v) {
    const int32_t *bounds = network->edge_bounds, *sources = description->sources;
    Index count = bounds[u + 1] - bounds[u];
    return count == bounds[v + 1] - bounds[v] &&
           !memcmp(sources + bounds[u], sources + bounds[v], count * sizeof *sources);
}

/* Set `group_width` and `group_stride` from the neurons with the same sources as the first. */
static void find_group_shape(const Network *network, const NetworkDescription *description,
                             Layer *layer) {
    Index u = layer->first_neuron, stride = 1, width = 1;
    while (stride < layer->width && !has_same_sources(network, description, u, u + stride))
        stride++;
    while (width * stride < layer->width &&
           has_same_sources(network, description, u, u + width * stride))
        width++;
    layer->group_width = width, layer->group_stride = width > 1 ? stride : 1;
}

/* Fill the layer's groups, and append a row of slots for each source with new parameters.
 * With `is_padded`, return false unless the parameters of each row are all new, or are exactly
 * those of an earlier row. row_widths[parameter_count] has the width of the padded row that starts
 * at each parameter. */
static bool assign_groups(Network *network, const NetworkDescription *description, Layer *layer,
                          bool is_padded, IndirectRow *rows, int32_t *row_widths) {
    const int32_t *bounds = network->edge_bounds;
    Index width = layer->group_width, stride = layer->group_stride;
    if (layer->width % (width * stride)) return false;
    for (Index g = 0; g < layer->width / width; g++) {
        Index u = layer->first_neuron + g / stride * stride * width + g % stride;
        Index row_count = bounds[u + 1] - bounds[u],
              partials_index = layer->partials_index + bounds[u] - layer->first_edge;
        layer->indirect_groups[g] =
            (IndirectGroup){network->neuron_offsets[u], row_count,
                            description->max_flags[u] && row_count ? partials_index : 0, rows};
        for (Index column = 1; column < width; column++)
            if (!has_same_sources(network, description, u, u + column * stride)) return false;
        for (Index k = 0; k < row_count; k++) {
            Index first_parameter = get_parameter_index(description, bounds[u] + k),
                  slot = network->parameter_slots[first_parameter];
            bool is_new = !slot;
            if (is_new) {
                slot = network->slot_count, row_widths[first_parameter] = is_padded * width;
                network->slot_count += is_padded ? round_up(width, network->lane_count) : 1;
            }
            if (is_padded && row_widths[first_parameter] != width) return false;
            *rows++ =
                (IndirectRow){network->neuron_offsets[description->sources[bounds[u] + k]], slot};
            for (Index column = 0; column < width; column++) {
                Index e = bounds[u + column * stride] + k;
                int32_t *parameter_slot =
                    &network->parameter_slots[get_parameter_index(description, e)];
                if (*parameter_slot != (is_new ? 0 : slot + column)) return false;
                network->edge_slots[e] = *parameter_slot = slot + column;
            }
        }
    }
    return true;
}

/* Lay out an indirect layer in vectorized groups if possible, and otherwise neuron by neuron. */
static void assign_layer_groups(Network *network, const NetworkDescription *description,
                                Layer *layer, int32_t *row_widths) {
    IndirectRow *rows = ALLOCATE(network, rows, layer->edge_count);
    ALLOCATE(network, layer->indirect_groups, layer->width);
    Index first_slot = network->slot_count;
    find_group_shape(network, description, layer);
    if (!layer->partials_index && (layer->group_width > 1 || network->context.step_count > 1) &&
        assign_groups(network, description, layer, true, rows, row_widths)) {
        ALLOCATE(network, layer->column_offsets, layer->group_width + network->lane_count);
        for (Index column = 0; column < layer->group_width; column++)
            layer->column_offsets[column] = column * layer->group_stride;
        return;
    }
    FOR_EACH_EDGE (layer) {
        int32_t *slot = &network->parameter_slots[get_parameter_index(description, e)];
        if (*slot >= first_slot) *slot = 0;
    }
    network->slot_count = first_slot, layer->group_width = layer->group_stride = 1;
    assign_groups(network, description, layer, false, rows, row_widths);
}

/* Append `parameter_block` to the slots, if there is an indirect layer. */
static void assign_indirect_slots(Network *network, const NetworkDescription *description) {
    Layer *block = &network->parameter_block;
    Index lane_count = network->lane_count, max_width = 0;
    int32_t *row_widths = NULL;
    FOR_EACH_LAYER (network) {
        if (!layer->is_indirect) continue;
        if (!row_widths) {
            ALLOCATE(network, row_widths, network->parameter_count);
            block->first_slot = network->slot_count += lane_count; /* slot 0 means unassigned */
        }
        assign_layer_groups(network, description, layer, row_widths);
        network->slot_count = round_up(network->slot_count, lane_count);
        block->slot_count = network->slot_count - block->first_slot;
        max_width = max_index(max_width, layer->group_width);
    }
    /* The backward pass reads whole vectors of rows, which may extend past the last matrix. */
    network->slot_count += lane_count * round_up(max_width, lane_count);
}
