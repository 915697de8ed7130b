/* The per-call resources of the kernels: threads, tiles and signal polling. */
#pragma once

#include "threads.h"
#include "values.h"

/* Costs, roughly in multiplications. */
enum {
    NEURON_COST = 64,
    MIN_PART_COST = 1 << 17,   /* of a thread's samples between two synchronizations */
    MIN_THREAD_COST = 1 << 23, /* of a thread's samples in the call: a fraction of a millisecond */
    POLL_INTERVAL_COST = 1 << 26, /* at most a few hundredths of a second */
};

/* The state of one call. */
typedef struct {
    Network *network;
    SignalPoller *poller;
    Index cost; /* accumulated since the last check for signals */
    ThreadPool pool;
} Call;

/* Return the cost of one sample. */
INLINE Index get_sample_cost(const Network *network) {
    return max_index(network->slot_count, network->edge_count) +
           NEURON_COST * network->neuron_count;
}

/* Start the threads whose overhead is amortized over `sample_count` samples, in groups of
 * `independent_count` independent samples. Each thread processes up to `part_size` at a time. */
static void start_call(Call *call, Network *network, SignalPoller *poller, Index sample_count,
                       Index independent_count, Index part_size) {
    Index cost = get_sample_cost(network),
          count = part_size * cost < MIN_PART_COST ? 1 : network->max_thread_count;
    count = min_index(count, min_index(independent_count / network->tile_size,
                                       sample_count * cost / MIN_THREAD_COST));
    call->network = network, call->poller = poller, call->cost = 0;
    start_workers(&call->pool, max_index(1, count));
}

/* Add the cost of `sample_count` samples, and check for signals. Return false if cancelled. */
INLINE bool poll_signals(Call *call, Index sample_count) {
    SignalPoller *poller = call->poller;
    call->cost += sample_count * get_sample_cost(call->network);
    if (call->cost > POLL_INTERVAL_COST && !poller->is_cancelled)
        call->cost = 0, poller->is_cancelled = poller->check_signals(poller->argument);
    return !poller->is_cancelled;
}

/* Copy the neuron columns to each row of `tile` that `sample_count` samples may use. */
static void initialize_tile(const Call *call, double *tile, Index sample_count) {
    const Network *network = call->network;
    Index thread_count = call->pool.count, size = network->tile_size;
    FOR_EACH_SAMPLE (thread_count > 1 ? thread_count * size : min_index(sample_count, size))
        copy_row(network, tile + s * network->stride, network->columns[O]);
}
