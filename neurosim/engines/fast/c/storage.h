/* The allocation of a network's columns and scratch space, once its slots are assigned. */
#pragma once

#include "layout.h"

enum { MAX_TILE_VALUES = 1 << 18 }; /* doubles in a tile of more than one sample */

/* Return whether `column`, which is WEIGHT or later, is part of the state. */
static bool has_state_column(const NetworkDescription *description, Column column) {
    if (column == PREVIOUS) return description->rule.momentum != 0;
    return column < OPTIMIZER_STATE + description->state_count;
}

/* Allocate and initialize the edge columns, and the backup of the state columns. */
static void allocate_edge_columns(Network *network, const NetworkDescription *description) {
    Index slot_count = network->slot_count;
    if (!network->rule.is_online) ALLOCATE(network, network->columns[SUM], slot_count);
    for (Column column = WEIGHT; column < COLUMN_COUNT; column++)
        network->state_size += has_state_column(description, column) * slot_count;
    ALLOCATE(network, network->backup, network->state_size);
    double *next_column = ALLOCATE(network, network->state, network->state_size);
    for (Column column = WEIGHT; column < COLUMN_COUNT; column++)
        if (has_state_column(description, column))
            network->columns[column] = next_column, next_column += slot_count;
    for (Index k = 0; k < description->state_count; k++)
        for (Index slot = 0; slot < slot_count; slot++)
            network->columns[OPTIMIZER_STATE + k][slot] = description->initial_state[k];
    network->has_finite_weights = true;
}

/* Allocate the neuron columns as one row of values. */
static void allocate_neuron_columns(Network *network) {
    double **columns = network->columns;
    ALLOCATE(network, columns[O], get_row_length(network));
    Values values = get_row_values(network, columns[O]);
    columns[NET] = values.net, columns[DELTA] = values.delta, columns[Y] = values.y;
    values.o[network->bias_offset] = 1;
}

/* Fill `layer->rows`. Enable skipping for input sources, whose rows no backward pass reads. */
static void prepare_rows(Network *network, Layer *layer) {
    const Rule *rule = &network->rule;
    if (rule->is_online) ALLOCATE(network, layer->rows, layer->source_count + network->lane_count);
    for (Index row = 0; layer->rows && row < layer->source_count; row++) layer->rows[row] = row;
    if (layer->source_count < MIN_SKIPPING_SOURCES ||
        layer->source_offset + layer->source_count > network->layers[0].width)
        return;
    layer->can_skip_rows = true;
    /* With α ≤ 0.5 a step can underflow to 0, whose sign would depend on each skipped δ. */
    if (rule->is_online && rule->momentum > 0.5 && !rule->decay)
        ALLOCATE(network, layer->row_update_counts, layer->source_count);
}

/* Compute the tile size, and allocate the tiles. */
static void allocate_tiles(Network *network) {
    /* An odd number of cache lines, so that the rows of a tile map to different cache sets. */
    Index stride = network->stride =
        round_up(get_row_length(network) + network->scratch_count, 16) + 8;
    Index size = max_index(1, min_index(MAX_TILE_SIZE, MAX_TILE_VALUES / stride));
    /* With a context, each sample depends on the previous one. */
    if (network->context.layer) size = network->max_thread_count = 1;
    network->tile_size = size;
    Index row_count = network->max_thread_count * size;
    ALLOCATE(network, network->training_tile, (network->rule.is_online ? 2 : row_count) * stride);
    ALLOCATE(network, network->evaluation_tile, row_count * stride);
    ALLOCATE(network, network->sample_errors, network->max_thread_count * MAX_PART_SIZE);
}

/* Allocate the columns, the row lists and the tiles of `network`. */
static void allocate_buffers(Network *network, const NetworkDescription *description) {
    allocate_edge_columns(network, description);
    allocate_neuron_columns(network);
    FOR_EACH_LAYER (network) prepare_rows(network, layer);
    allocate_tiles(network);
}
