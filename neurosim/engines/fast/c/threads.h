/* Worker threads. They exist only during one call, so `fork` between calls is safe. */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "arena.h"

enum { MAX_THREAD_COUNT = 64 };
enum { MAX_SPIN_COUNT = 1 << 18 }; /* polls before a yield, which may cost a whole time slice */

/* One of `count` parts of a task, and a range of indices. */
typedef struct {
    Index index, count;
} Part;
typedef struct {
    Index start, end;
} Range;

/* Return the range of `part` in `count` indices. It starts at a multiple of `unit`, or is empty. */
static inline Range split_range(Index count, Index unit, Part part) {
    Index size = round_up(count, unit * part.count) / part.count;
    return (Range){min_index(count, part.index * size), min_index(count, (part.index + 1) * size)};
}

/* The threads of one call. The caller counts as worker 0. */
typedef struct ThreadPool {
    Index count;                /* of workers */
    void (*task)(void *, Part); /* the current task */
    void *argument;             /* passed to `task` */
    struct Worker {
        _Alignas(CACHE_LINE_BYTES) atomic_int state; /* one of the constants below */
        struct ThreadPool *pool;                     /* NULL if its thread could not start */
        pthread_t thread;
    } workers[MAX_THREAD_COUNT];
} ThreadPool;
enum { PART_DONE, PART_PENDING, PART_RUNNING, WORKER_STOPPED };

/* Run the worker's part of the task, unless another thread has claimed it. */
static inline void claim_part(ThreadPool *pool, struct Worker *worker) {
    int expected = PART_PENDING;
    if (!atomic_compare_exchange_strong(&worker->state, &expected, PART_RUNNING)) return;
    pool->task(pool->argument, (Part){worker - pool->workers, pool->count});
    worker->state = PART_DONE;
}

/* Run a worker's loop. It polls, because a part can be shorter than a thread's wake-up latency. */
static inline void *run_worker(void *argument) {
    for (struct Worker *worker = argument; worker->state != WORKER_STOPPED; sched_yield())
        claim_part(worker->pool, worker);
    return NULL;
}

/* Initialize `pool` with `count` workers. */
static inline void start_workers(ThreadPool *pool, Index count) {
    pool->count = count;
    for (struct Worker *worker = pool->workers + 1; worker < pool->workers + count; worker++) {
        *worker = (struct Worker){PART_DONE, pool};
        if (pthread_create(&worker->thread, NULL, run_worker, worker)) worker->pool = NULL;
    }
}

/* Call task(argument, part) for each worker's part. The caller runs any part that has not started
 * when its own part ends, so it does not wait for a descheduled thread. */
static inline void run_in_parallel(ThreadPool *pool, void (*task)(void *, Part), void *argument) {
    pool->task = task, pool->argument = argument;
    for (Index k = 1; k < pool->count; k++) pool->workers[k].state = PART_PENDING;
    task(argument, (Part){0, pool->count});
    for (Index k = 1; k < pool->count; k++) claim_part(pool, &pool->workers[k]);
    for (Index k = 1, spin_count = 0; k < pool->count; k++)
        while (pool->workers[k].state != PART_DONE)
            if (++spin_count > MAX_SPIN_COUNT) sched_yield();
}

/* Stop and join the threads. */
static inline void stop_workers(ThreadPool *pool) {
    for (Index k = 1; k < pool->count; k++) pool->workers[k].state = WORKER_STOPPED;
    for (Index k = 1; k < pool->count; k++)
        if (pool->workers[k].pool) pthread_join(pool->workers[k].thread, NULL);
}
