/* The conversion of an edge list to offsets, slots and matrices. */
#include "backward_layout.h"
#include "indirect_layout.h"
#include "neuron_groups.h"
#include "storage.h"

enum {
    MAX_MATRIX_OVERHEAD = 4, /* a matrix's slots, relative to those of a sparse layout */
    MAX_SLOTS = 1 << 30,     /* so that adding one more layer's slots cannot overflow int32_t */
};

/* Set bit `k` of a zeroed bit set to `value`. */
static void set_bit(uint8_t *bits, size_t k, bool value) { bits[k / 8] |= value << k % 8; }

/* Reserve the scratch values of each hidden layer under dropout. */
static void prepare_dropout(Network *network, const NetworkDescription *description) {
    for (Index k = 1; k < network->layer_count - 1; k++) {
        Layer *layer = &network->layers[k];
        if (!(layer->dropout = description->dropout[k])) continue;
        layer->mask_index = reserve_scratch_values(network, 2 * layer->padded_width);
        network->dropout_count += layer->width;
    }
}

/* Assign each layer's and each neuron's offset, and the indices of the scratch values. */
static void assign_offsets(Network *network, const NetworkDescription *description) {
    ALLOCATE(network, network->layers, network->layer_count);
    ALLOCATE(network, network->neuron_offsets, network->neuron_count + 1);
    int32_t *bounds = ALLOCATE(network, network->edge_bounds, network->neuron_count + 1);
    for (Index e = 0; e < network->edge_count; e++) bounds[description->destinations[e] + 1]++;
    for (Index u = 0; u < network->neuron_count; u++) bounds[u + 1] += bounds[u];
    const int32_t *widths = description->widths;
    Index offset = 0, copied_layer = network->context.layer;
    for (Index k = 0, u = 0; k < network->layer_count; k++) {
        Layer *layer = &network->layers[k];
        *layer = (Layer){offset, widths[k], round_up(widths[k], network->lane_count), u, bounds[u]};
        layer->edge_count = bounds[u + layer->width] - bounds[u];
        for (Index j = 0; j < layer->width; j++) network->neuron_offsets[u++] = offset + j;
        offset += layer->padded_width;
    }
    network->neuron_offsets[network->neuron_count] = network->bias_offset = offset;
    network->offset_count = offset + network->lane_count;
    ALLOCATE(network, network->offset_layers, network->offset_count);
    for (Layer *layer = network->layers; layer < network->layers + network->layer_count; layer++)
        for (Index u = layer->offset; u <= layer->offset + layer->padded_width; u++)
            network->offset_layers[u] = layer;
    network->computing_count = network->offset_count - network->layers[1].offset;
    network->input_count = widths[0] - (copied_layer ? widths[copied_layer] : 0);
    network->outputs_per_step = widths[network->layer_count - 1] / network->context.step_count;
    if (network->context.step_count > 1)
        network->target_count_index = reserve_scratch_values(network, 1);
    prepare_dropout(network, description);
}

/* Return the maximum slot count of the matrix of `layer`, with a floor for small layers. */
static double get_max_matrix_slots(const Network *network, const Layer *layer) {
    Index grouped_width = round_up(layer->width, min_index(GROUP_SIZE, network->lane_count));
    double sparse_slots = (double)layer->edge_count * grouped_width / layer->width;
    return fmax(MAX_MATRIX_OVERHEAD * sparse_slots,
                (MIN_SKIPPING_SOURCES + 1) * network->lane_count);
}

/* Make the layer dense and assign its slots, unless the matrix would exceed the maximum size. */
static void assign_dense_slots(Network *network, const NetworkDescription *description,
                               Layer *layer) {
    const int32_t *offsets = network->neuron_offsets, *sources = description->sources;
    Index min_source = network->neuron_count, max_source = -1;
    bool has_bias = false;
    FOR_EACH_EDGE (layer) {
        if (sources[e] == network->neuron_count) has_bias = true;
        else
            min_source = min_index(min_source, sources[e]),
            max_source = max_index(max_source, sources[e]);
    }
    if (max_source < 0) return;
    const Layer *first_layer = network->offset_layers[offsets[min_source]];
    const Layer *last_layer = network->offset_layers[offsets[max_source]];
    /* The backward pass and row skipping both read whole vectors of rows. */
    bool is_padded = last_layer > network->layers || last_layer->width >= MIN_SKIPPING_SOURCES;
    Index row_count = last_layer->offset +
                      (is_padded ? last_layer->padded_width : last_layer->width) -
                      first_layer->offset;
    Index slot_count = (row_count + has_bias) * layer->padded_width, max_in_degree = has_bias;
    if (slot_count > get_max_matrix_slots(network, layer)) return;

    for (const Layer *source = first_layer; source <= last_layer; source++)
        max_in_degree += source->width;
    layer->is_dense = true;
    layer->is_masked = layer->edge_count < max_in_degree * layer->width;
    layer->slot_count = slot_count;
    layer->source_offset = first_layer->offset;
    layer->source_count = last_layer->offset + last_layer->width - first_layer->offset;
    layer->bias_row = has_bias ? row_count : 0;
    FOR_EACH_EDGE (layer) {
        Index u = offsets[sources[e]],
              column = offsets[description->destinations[e]] - layer->offset;
        Index row = u == network->bias_offset ? row_count : u - layer->source_offset;
        network->edge_slots[e] = layer->first_slot + row * layer->padded_width + column;
    }
}

/* Assign the slots of each edge and each parameter. */
static void assign_slots(Network *network, const NetworkDescription *description) {
    ALLOCATE(network, network->edge_slots, network->edge_count);
    find_indirect_layers(network, description);
    FOR_EACH_LAYER (network) {
        if (layer->is_indirect) continue;
        layer->first_slot = network->slot_count;
        assign_dense_slots(network, description, layer);
        if (!layer->is_dense) assign_sparse_slots(network, description, layer);
        if ((network->slot_count += layer->slot_count) > MAX_SLOTS)
            longjmp(network->arena.on_failure, 1);
        FOR_EACH_EDGE (layer)
            network->parameter_slots[get_parameter_index(description, e)] = network->edge_slots[e];
    }
    assign_indirect_slots(network, description);
}

/* Fill the activations, β and their parameters. */
static void set_activations(Network *network, const NetworkDescription *description) {
    ALLOCATE(network, network->activations, network->offset_count);
    ALLOCATE(network, network->betas, network->offset_count);
    ALLOCATE(network, network->activation_parameters, network->offset_count);
    Index u = description->widths[0];
    FOR_EACH_LAYER (network) {
        for (Index offset = layer->offset; offset < layer->offset + layer->width; offset++, u++) {
            network->activations[offset] = 1 + description->activations[u];
            network->betas[offset] = description->betas[u];
            network->activation_parameters[offset] = description->activation_parameters[u];
            layer->activation_bits |= 1 << description->activations[u];
            network->has_beta |= description->betas[u] != 1;
        }
    }
}

/* Fill the bit sets of the slots. A parameter has weight decay if any of its edges has. */
static void set_slot_masks(Network *network, const NetworkDescription *description) {
    ALLOCATE(network, network->edge_mask, network->slot_count / 8 + 1);
    ALLOCATE(network, network->trainable_mask, network->slot_count / 8 + 1);
    ALLOCATE(network, network->decay_mask, network->slot_count / 8 + 1);
    FOR_EACH_LAYER (network) {
        Layer *owner = layer->is_indirect ? &network->parameter_block : layer;
        FOR_EACH_EDGE (layer) {
            Index slot = network->edge_slots[e];
            set_bit(network->edge_mask, slot, true);
            set_bit(network->trainable_mask, slot, !description->frozen_flags[e]);
            set_bit(network->decay_mask, slot,
                    network->rule.has_decay_on_bias ||
                        description->sources[e] != network->neuron_count);
            owner->is_masked |= description->frozen_flags[e] != 0;
            layer->is_trainable |= !description->frozen_flags[e];
        }
        network->is_masked |= layer->is_masked;
    }
}

/* Return whether the network is a chain of dense layers that each fit in registers. */
static bool is_narrow(const Network *network) {
    FOR_EACH_LAYER (network) {
        bool is_chained = layer->is_dense && layer->source_offset == layer[-1].offset;
        if (!is_chained || layer->source_count >= MIN_SKIPPING_SOURCES ||
            layer->padded_width > min_index(MAX_NARROW_WIDTH, 2 * network->lane_count))
            return false;
    }
    return !network->rule.is_perceptron && network->context.step_count == 1 &&
           !network->dropout_count;
}

Network *create_network(const NetworkDescription *description, const Kernels *kernels) {
    Network *network = malloc(sizeof *network);
    if (!network) return NULL;
    *network = (Network){
        description->rule,         description->context,          kernels,
        kernels->lane_count,       description->max_thread_count, description->layer_count,
        description->neuron_count, description->edge_count};
    if (setjmp(network->arena.on_failure)) return free_network(network), NULL;
    assign_offsets(network, description);
    assign_slots(network, description);
    allocate_buffers(network, description);
    prepare_backward_pass(network, description);
    set_activations(network, description);
    set_slot_masks(network, description);
    network->is_narrow = is_narrow(network);
    return network;
}

void free_network(Network *network) {
    for (void **block = network->arena.last_block, **previous; block; block = previous) {
        previous = *block;
        free(block);
    }
    free(network);
}
