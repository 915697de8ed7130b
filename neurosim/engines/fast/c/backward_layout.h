/* The backward pass's adjacency lists: of matrices where possible, and otherwise of edges. */
#pragma once

#include "layout.h"

/* Fill each allocated `outgoing_edges`. */
static void list_outgoing_edges(Network *network, const NetworkDescription *description) {
    const int32_t *offsets = network->neuron_offsets;
    /* For each neuron: at first its out-degree, then the index of its next list entry. */
    int32_t *cursors = ALLOCATE(network, cursors, network->offset_count);
    for (Index e = 0; e < network->edge_count; e++) cursors[offsets[description->sources[e]]]++;
    FOR_EACH_LAYER (network) {
        for (Index u = layer->offset, start = 0; u < layer->offset + layer->width; u++) {
            Index out_degree = cursors[u];
            cursors[u] = start;
            start += out_degree + 1;
        }
    }
    FOR_EACH_LAYER (network)
        FOR_EACH_EDGE (layer) {
            Index u = offsets[description->sources[e]], v = offsets[description->destinations[e]];
            if (description->max_flags[description->destinations[e]])
                v = layer->partials_index + e - layer->first_edge;
            Layer *source = network->offset_layers[u];
            if (source->outgoing_edges)
                source->outgoing_edges[cursors[u]++] =
                    (OutgoingEdge)network->edge_slots[e] << 32 | v;
        }
}

/* Prepend `successor` to the list of `source`. */
static void link_successor(Network *network, Layer *source, Successor successor) {
    successor.next = source->successors;
    *ALLOCATE(network, source->successors, 1) = successor;
}

/* Link `group` of `layer` to each source layer for which its rows form a matrix. */
static void link_group(Network *network, const Layer *layer, const IndirectGroup *group) {
    Index padded_width = round_up(layer->group_width, network->lane_count);
    for (Index row = 0, count; row < group->row_count; row += count) {
        const IndirectRow *rows = group->rows + row;
        Layer *source = network->offset_layers[rows->source];
        for (count = 1; count < min_index(source->width, group->row_count - row); count++)
            if (rows[count].source != rows->source + count ||
                rows[count].slot != rows->slot + count * padded_width)
                break;
        if (rows->source != source->offset || count < source->width) continue;
        link_successor(network, source, (Successor){group->offset, layer->group_width, rows->slot});
        source->unlisted_count -= count * layer->group_width;
    }
}

/* Assign either `successors` or `outgoing_edges` of each hidden layer. */
static void prepare_backward_pass(Network *network, const NetworkDescription *description) {
    Layer *outputs = network->layers + network->layer_count - 1, *source;
    bool has_lists = false;
    for (Layer *layer = outputs; layer > network->layers; layer--) {
        if (layer < outputs && (layer->unlisted_count || !layer->successors)) {
            ALLOCATE(network, layer->outgoing_edges, layer->outgoing_count + layer->width);
            layer->successors = NULL, has_lists = true;
        }
        FOR_EACH_EDGE (layer) {
            if (description->sources[e] == network->neuron_count) continue;
            source = network->offset_layers[network->neuron_offsets[description->sources[e]]];
            source->outgoing_count++, source->unlisted_count += !layer->is_dense;
        }
        source = network->offset_layers[layer->source_offset];
        for (Index row; (row = source->offset - layer->source_offset) < layer->source_count;
             source++)
            link_successor(network, source,
                           (Successor){layer->offset, layer->width,
                                       layer->first_slot + row * layer->padded_width});
        if (layer->column_offsets && layer->group_stride == 1)
            for (Index g = layer->width / layer->group_width - 1; g >= 0; g--)
                link_group(network, layer, &layer->indirect_groups[g]);
    }
    if (has_lists) list_outgoing_edges(network, description);
}
