/* The conversion of the module's arguments to the kernels' structures. */
#pragma once

#include "buffers.h"

/* `acquire_array` for a read-only table of `row_count` samples, or None. */
static Table acquire_table(BufferViews *views, PyObject *object, const char *name, Index row_count,
                           Index width) {
    if (object == Py_None) return (Table){0};
    Array array = acquire_array(views, object, name, "dB", row_count, width, false);
    return (Table){array.data, array.type_code == 'B'};
}

/* Return a view of `_Samples` in _kernels.pyi. */
static Samples acquire_samples(BufferViews *views, PyObject *tuple) {
    const Network *network = views->network;
    PyObject *inputs, *targets, *starts, *counts, *masks;
    if (views->has_error ||
        !PyArg_ParseTuple(tuple, "OOOOO", &inputs, &targets, &starts, &counts, &masks)) {
        views->has_error = true;
        return (Samples){0};
    }
    Array array =
        acquire_array(views, inputs, "inputs", "dB", ANY_LENGTH, network->input_count, false);
    Index count = array.row_count, output_count = network->layers[network->layer_count - 1].width;
    Samples samples = {count, {array.data, array.type_code == 'B'}};
    samples.targets = acquire_table(views, targets, "targets", count, output_count);
    if (network->dropout_count)
        samples.masks = acquire_table(views, masks, "masks", count, network->dropout_count);
    if (starts != Py_None)
        samples.start_flags = acquire_vector(views, starts, "starts", "?", &count);
    if (counts != Py_None)
        samples.target_counts = acquire_vector(views, counts, "target_counts", "q", &count);
    for (Index row = 0; samples.target_counts && row < count; row++) {
        int64_t target_count = samples.target_counts[row];
        if (target_count < 1 || target_count > output_count ||
            target_count % network->outputs_per_step)
            set_error(views, "target_counts: %lld is not the number of outputs in 1 to %zd steps",
                      (long long)target_count, network->context.step_count);
    }
    return samples;
}

/* Fill `description` from `args` of `create_network`. Return false if parsing fails. */
static bool acquire_description(BufferViews *views, PyObject *args, Index *instruction_set,
                                NetworkDescription *description) {
    PyObject *widths, *activations, *betas, *activation_parameters, *max_flags, *sources,
        *destinations, *frozen_flags, *parameter_indices, *dropout, *constants, *initial_state;
    Rule *rule = &description->rule;
    Context *context = &description->context;
    if (!PyArg_ParseTuple(args, "nn(OOOOO)(OOOO)(dddipp(pppppp))(iOO)(nddpn)O", instruction_set,
                          &description->max_thread_count, &widths, &activations, &betas,
                          &activation_parameters, &max_flags, &sources, &destinations,
                          &frozen_flags, &parameter_indices, &rule->rate, &rule->momentum,
                          &rule->decay, &rule->loss, &rule->is_perceptron, &rule->is_online,
                          &rule->has_batch_mean, &rule->has_factor_2, &rule->has_flat_spot,
                          &rule->has_decay_on_bias, &rule->has_epsilon_before_correction,
                          &rule->has_epsilon_inside_root, &rule->optimizer, &constants,
                          &initial_state, &context->layer, &context->decay, &context->start,
                          &context->is_forced, &context->step_count, &dropout))
        return false;
    Index *layer_count = &description->layer_count, *neuron_count = &description->neuron_count,
          *edge_count = &description->edge_count;
    *layer_count = *neuron_count = *edge_count = description->constant_count =
        description->state_count = ANY_LENGTH;
#define ACQUIRE(field, type_code, length)                                                          \
    description->field = acquire_vector(views, field, #field, type_code, length)
    ACQUIRE(widths, "i", layer_count), ACQUIRE(dropout, "d", layer_count);
    ACQUIRE(activations, "B", neuron_count), ACQUIRE(activation_parameters, "d", neuron_count);
    ACQUIRE(betas, "d", neuron_count), ACQUIRE(max_flags, "?", neuron_count);
    ACQUIRE(sources, "i", edge_count), ACQUIRE(destinations, "i", edge_count);
    ACQUIRE(frozen_flags, "?", edge_count), ACQUIRE(initial_state, "d", &description->state_count);
    if (parameter_indices != Py_None) ACQUIRE(parameter_indices, "i", edge_count);
    const double *values =
        acquire_vector(views, constants, "constants", "d", &description->constant_count);
    for (Index k = 0; k < min_index(description->constant_count, MAX_CONSTANTS); k++)
        rule->constants[k] = values[k];
    return true;
}

/* Set an error if `chunk` is invalid for `views->network`. */
static void validate_chunk(BufferViews *views, const TrainingChunk *chunk) {
    const Samples *criteria_samples = &chunk->criteria.samples;
    if (chunk->batch_size < 1 || (views->network->rule.is_online && chunk->batch_size > 1))
        set_error(views, "batch_size: expected 1 online and at least 1 otherwise, got %zd",
                  chunk->batch_size);
    if (chunk->max_updates < 1)
        set_error(views, "max_updates: expected at least 1, got %zd", chunk->max_updates);
    if (chunk->is_sum_only && views->network->rule.is_online)
        set_error(views, "is_sum_only: the online variant has no sums");
    if (!chunk->samples.targets.data ||
        (criteria_samples->count && !criteria_samples->targets.data))
        set_error(views, "targets: expected an array, got None");
    if (!chunk->epoch_count || !chunk->epoch_size) set_error(views, "order: the array is empty");
    for (Index k = 0; k < chunk->epoch_count * chunk->epoch_size; k++)
        if (chunk->order[k] < 0 || chunk->order[k] >= chunk->samples.count)
            set_error(views, "order: the index %lld is out of range", (long long)chunk->order[k]);
}

/* Fill `chunk` from the arguments of `train_chunk`, and return its counters; NULL after an error.
 */
static Counters *acquire_chunk(BufferViews *views, PyObject *args, TrainingChunk *chunk) {
    PyObject *capsule, *samples, *criteria_samples = NULL, *order, *counters;
    StoppingCriteria *criteria = &chunk->criteria;
    if (!PyArg_ParseTuple(args, "OO!OnnpO|O!ddp", &capsule, &PyTuple_Type, &samples, &order,
                          &chunk->batch_size, &chunk->max_updates, &chunk->is_sum_only, &counters,
                          &PyTuple_Type, &criteria_samples, &criteria->max_error,
                          &criteria->max_deviation, &criteria->has_no_mistakes) ||
        !acquire_network(views, capsule))
        return NULL;
    chunk->samples = acquire_samples(views, samples);
    if (criteria_samples) criteria->samples = acquire_samples(views, criteria_samples);
    Array rows = acquire_array(views, order, "order", "q", ANY_LENGTH, ANY_LENGTH, false);
    chunk->order = rows.data, chunk->epoch_count = rows.row_count,
    chunk->epoch_size = rows.column_count;
    validate_chunk(views, chunk);
    return acquire_array(views, counters, "counters", "q", sizeof(Counters) / 8, NO_AXIS, true)
        .data;
}
