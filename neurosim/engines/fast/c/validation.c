/* Bounds checks for every index of a NetworkDescription. */
#define LANES 2 /* optimizers.h needs a vector type */
#include "layout.h"
#include "optimizers.h"
#include "threads.h"

enum { MAX_COUNT = 1 << 24 }; /* neurons or edges, so that a padded offset fits in 32 bits */

/* Return an error message if the layers or the edges are invalid, and otherwise NULL. */
static const char *validate_graph(const NetworkDescription *description) {
    const int32_t *widths = description->widths, *sources = description->sources;
    const int32_t *destinations = description->destinations;
    if (description->layer_count < 2) return "widths: expected at least 2 layers";
    if (description->neuron_count > MAX_COUNT || description->edge_count > MAX_COUNT)
        return "expected at most 2^24 neurons and 2^24 edges";
    Index first = 0, e = 0;
    for (Index k = 0; k < description->layer_count; first += widths[k++]) {
        if (widths[k] < 1) return "widths: a layer is empty; expected at least 1 neuron";
        for (; e < description->edge_count && destinations[e] < first + widths[k]; e++) {
            Index u = sources[e], v = destinations[e];
            if (k == 0 || v < first || u < 0 || (u >= first && u != description->neuron_count))
                return "edges: a destination is not in a later layer than its source";
            if (e && (v == destinations[e - 1] ? u <= sources[e - 1] : v < destinations[e - 1]))
                return "edges: not sorted by destination and then by source";
        }
    }
    if (first != description->neuron_count) return "widths: the sum is not the number of neurons";
    return e < description->edge_count ? "destinations: an index is out of range" : NULL;
}

/* Return an error message if the indirect layers are invalid, and otherwise NULL. */
static const char *validate_indirect_layers(const NetworkDescription *description) {
    const int32_t *indices = description->parameter_indices;
    for (Index e = 0, parameter_count = 0; indices && e < description->edge_count; e++) {
        if (indices[e] < 0 || indices[e] > parameter_count)
            return "parameter_indices: not numbered in the order of first use";
        parameter_count += indices[e] == parameter_count;
    }
    bool has_max_neuron = false;
    for (Index u = 0; u < description->neuron_count; u++) {
        if (description->max_flags[u] > 1) return "max_flags: expected 0 or 1";
        has_max_neuron |= description->max_flags[u];
    }
    if (description->rule.is_online && (indices || has_max_neuron))
        return "is_online: shared parameters and max neurons require the batch variant";
    return NULL;
}

const char *validate_description(const NetworkDescription *description) {
    const Rule *rule = &description->rule;
    const char *error = validate_graph(description);
    if (error || (error = validate_indirect_layers(description))) return error;
    for (Index u = 0; u < description->neuron_count; u++)
        if (description->activations[u] >= ACTIVATION_COUNT)
            return "activations: an index is out of range";
    if (description->max_thread_count < 1 || description->max_thread_count > MAX_THREAD_COUNT)
        return "thread_count: expected 1 to MAX_THREAD_COUNT";
    if (rule->loss < 0 || rule->loss >= LOSS_COUNT) return "loss: the index is out of range";
    if (rule->optimizer < 0 || rule->optimizer >= OPTIMIZER_COUNT)
        return "optimizer: the index is out of range";
    if (description->constant_count != OPTIMIZER_TRAITS[rule->optimizer].constant_count ||
        description->state_count != OPTIMIZER_TRAITS[rule->optimizer].state_count)
        return "optimizer: the number of constants or state columns differs from OPTIMIZER_TRAITS";
    Index layer = description->context.layer;
    if (layer < 0 || layer >= description->layer_count ||
        description->widths[layer] > description->widths[0])
        return "context: the layer is out of range, or wider than the input layer";
    Index step_count = description->context.step_count;
    if (step_count < 1 || description->widths[description->layer_count - 1] % step_count ||
        (step_count > 1 && !layer))
        return "step_count: expected 1, or with a context a divisor of the number of outputs";
    return NULL;
}
