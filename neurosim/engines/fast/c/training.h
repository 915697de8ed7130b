/* The training loop. Each instruction set's source file includes this header. */
#pragma once

#include "batches.h"
#include "evaluation.h"
#include "narrow.h"
#include "online.h"

/* Return a mask that is nonzero unless each net, o and δ of `count` samples of `tile` is finite. */
INLINE Mask find_non_finite_values(const Network *network, const double *tile, Index count) {
    /* A row stores o, net and δ contiguously, after the inputs and the context units. */
    Index start = network->context.layer ? 0 : network->layers[1].offset;
    return find_any_non_finite(tile + start,
                               get_row_length(network) - network->computing_count - start, count,
                               network->stride);
}

/* Run an online update on each of the samples rows[count], `update_count` updates after the last
 * flush. Return whether all values were finite. */
NOINLINE bool train_online(Network *network, const Samples *samples, const int64_t *rows,
                           Index count, int64_t update_count) {
    if (network->is_narrow) return train_narrow(network, *samples, rows, count);
    Mask non_finite = {0};
    FOR_EACH_SAMPLE (count) {
        load_samples(network, network->training_tile, samples, rows + s, 1, true);
        Index next_row = rows[min_index(s + 1, count - 1)];
        prefetch_row(samples->inputs, network->input_count, next_row);
        prefetch_row(samples->targets, get_output_layer(network)->width, next_row);
        train_sample(network, update_count + s);
        non_finite |= find_non_finite_values(network, network->training_tile, 1);
    }
    return !is_any_set(non_finite);
}

/* Run both passes for a part of the samples of a BatchTile. */
static void propagate_part(void *argument, Part part) {
    BatchTile *batch = argument;
    Network *network = batch->network;
    Range range = split_range(batch->sample_count, 1, part);
    double *tile = network->training_tile + range.start * network->stride;
    Index count = range.end - range.start;
    load_samples(network, tile, batch->samples, batch->rows + range.start, count, true);
    run_forward_pass(network, tile, count, TRAINING_PASS);
    run_backward_pass(network, tile, count);
    if (is_any_set(find_non_finite_values(network, tile, count))) batch->is_finite = false;
}

/* Sum the terms of the samples rows[size], and update the weights unless `is_sum_only`. */
NOINLINE void train_batch(Call *call, const TrainingChunk *chunk, const int64_t *rows, Index size,
                          TrainingResult *result) {
    Network *network = call->network;
    increment_update_count(network);
    if (network->has_partial_sums)
        memset(network->columns[SUM], 0, network->slot_count * sizeof(double));
    for (Index start = 0, count; start < size; start += count) {
        count = min_index(call->pool.count * network->tile_size, size - start);
        BatchTile tile = {network,      &chunk->samples,
                          rows + start, count,
                          size,         start + count == size && !chunk->is_sum_only,
                          true};
        run_in_parallel(&call->pool, propagate_part, &tile);
        if (!(result->is_finite = tile.is_finite) || !poll_signals(call, count)) return;
        network->has_partial_sums = !tile.is_last;
        run_in_parallel(&call->pool, accumulate_part, &tile);
        result->last_row = network->training_tile + (count - 1) * network->stride;
        if (network->dropout_count)
            restore_unmasked_outputs(network,
                                     get_tile_values(network, network->training_tile, count - 1));
    }
}

/* Train on rows[count], and leave no update pending. Return whether more updates may follow. */
static bool train_rows(Call *call, const TrainingChunk *chunk, const int64_t *rows, Index count,
                       TrainingResult *result) {
    Network *network = call->network;
    Index start = 0, online_size = 1 + POLL_INTERVAL_COST / 64 / get_sample_cost(network);
    bool can_continue = true;
    for (Index size; can_continue && start < count; start += size) {
        if (network->rule.is_online) {
            size = min_index(min_index(online_size, count - start),
                             chunk->max_updates - result->update_count);
            result->is_finite = train_online(network, &chunk->samples, rows + start, size, start);
            result->update_count += size;
        } else {
            size = min_index(chunk->batch_size, chunk->epoch_size - start % chunk->epoch_size);
            train_batch(call, chunk, rows + start, size, result);
            result->update_count++;
        }
        can_continue = result->is_finite && result->update_count < chunk->max_updates &&
                       poll_signals(call, network->rule.is_online ? size : 1);
    }
    if (network->rule.is_online && !network->is_narrow) flush_updates(network, start);
    return can_continue;
}

/* Run the updates of `chunk`. Non-finite weights persist, so one final check detects them. */
static TrainingResult train_chunk(Network *network, const TrainingChunk *chunk,
                                  SignalPoller *poller) {
    const StoppingCriteria *criteria = &chunk->criteria;
    Index row_count = chunk->epoch_count * chunk->epoch_size;
    Call call;
    /* The perceptron's counters depend on the order of the samples. */
    start_call(&call, network, poller, row_count,
               network->rule.is_perceptron ? 1 : chunk->batch_size, network->tile_size);
    initialize_tile(&call, network->training_tile, chunk->batch_size);
    initialize_tile(&call, network->evaluation_tile, criteria->samples.count);
    TrainingResult result = {.is_finite = true, .last_row = network->training_tile};
    Index step = criteria->samples.count ? chunk->epoch_size : row_count;
    for (Index start = 0; start < row_count && !(start && is_criterion_met(&call, criteria));
         start += step)
        if (!train_rows(&call, chunk, chunk->order + start, step, &result)) break;
    stop_workers(&call.pool);
    result.is_finite &= !is_any_set(find_any_non_finite(network->state, network->state_size, 1, 0));
    return result;
}
