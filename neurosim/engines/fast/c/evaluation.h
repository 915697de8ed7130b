/* Forward passes over a data set: for predictions, errors and the stopping criteria. */
#pragma once

#include "calls.h"
#include "passes.h"
#include "samples.h"

/* The samples that the threads evaluate between two synchronizations. */
typedef struct {
    const Network *network;
    const Samples *samples;
    const Evaluation *evaluation; /* selects the values to store */
    Index start, count;           /* the rows of `samples` */
} EvaluationTask;

/* Run the forward pass in `tile` on `count` samples from the row `first`. */
INLINE void evaluate_tile(const Network *network, const Samples *samples, double *tile, Index first,
                          Index count) {
    int64_t rows[MAX_TILE_SIZE];
    FOR_EACH_SAMPLE (count) rows[s] = first + s;
    load_samples(network, tile, samples, rows, count, false);
    run_forward_pass(network, tile, count, EVALUATION_PASS);
    const double *nets = tile + network->offset_count;
    if (!network->has_finite_weights ||
        is_any_set(
            find_any_non_finite(nets, network->computing_count - LANES, count, network->stride)))
        run_forward_pass(network, tile, count, STRICT_PASS);
}

/* Return the maximum of `a` and `b`, or NaN if either is NaN. */
INLINE double select_max_deviation(double a, double b) { return b > a || isnan(b) ? b : a; }

/* Write one sample's E and its largest |y − o| to errors[2], over the steps that are not padding.
 */
NOINLINE void compute_errors(const Network *network, Values values, double *errors) {
    double loss = 0, deviation = 0;
    for (Index k = 0; k < get_target_count(network, values); k += network->outputs_per_step) {
        Layer group = get_output_range(network, k, network->outputs_per_step);
        loss += compute_loss(network, &group, values);
        FOR_EACH_NEURON (&group)
            deviation = select_max_deviation(deviation, fabs(values.y[u] - values.o[u]));
    }
    errors[0] = loss, errors[1] = deviation;
}

/* Store the values and the `sample_errors` of a part of an EvaluationTask. */
static void evaluate_part(void *argument, Part part) {
    EvaluationTask task = *(EvaluationTask *)argument;
    const Network *network = task.network;
    const Layer *layer = &network->layers[task.evaluation->layer];
    double *tile = network->evaluation_tile + part.index * network->tile_size * network->stride;
    Values values = get_tile_values(network, tile, 0);
    const double *source = (task.evaluation->column == NET ? values.net : values.o) + layer->offset;
    Index width = layer->width;
    Range range = split_range(task.count, 1, part);
    for (Index first = range.start, count; first < range.end; first += count) {
        count = min_index(network->tile_size, range.end - first);
        evaluate_tile(network, task.samples, tile, task.start + first, count);
        FOR_EACH_SAMPLE (task.samples->targets.data ? count : 0)
            compute_errors(network, get_tile_values(network, tile, s),
                           network->sample_errors[first + s]);
        for (Index k = 0, stride = network->stride; task.evaluation->values && k < width;
             k += LANES) {
            double *output =
                task.evaluation->values + (task.start + first - task.evaluation->start) * width + k;
            FOR_EACH_SAMPLE (count)
                store_lanes(output + s * width, VECTOR_AT(source + s * stride + k),
                            min_index(LANES, width - k));
        }
    }
}

/* Evaluate up to `max_count` samples from the row `start`, and add their errors to `result` in
 * order. Return the number of samples evaluated. */
static Index evaluate_rows(Call *call, const Samples *samples, Index start, Index max_count,
                           Evaluation *result) {
    const Network *network = call->network;
    Index tile_count = 1 + POLL_INTERVAL_COST / (network->tile_size * get_sample_cost(network));
    Index part_size = min_index(MAX_PART_SIZE, tile_count * network->tile_size);
    Index count =
        min_index(min_index(max_count, result->end - start), call->pool.count * part_size);
    run_in_parallel(&call->pool, evaluate_part,
                    &(EvaluationTask){network, samples, result, start, count});
    FOR_EACH_SAMPLE (samples->targets.data ? count : 0) {
        result->error += network->sample_errors[s][0];
        result->max_deviation =
            select_max_deviation(result->max_deviation, network->sample_errors[s][1]);
    }
    poll_signals(call, count);
    return count;
}

/* Evaluate the samples that `result` selects, and fill in its values and errors. */
static void evaluate_samples(Network *network, const Samples *samples, Evaluation *result,
                             SignalPoller *poller) {
    Index count = result->end - result->start;
    Call call;
    start_call(&call, network, poller, count, count, MAX_PART_SIZE);
    if (!result->start || !network->context.layer)
        initialize_tile(&call, network->evaluation_tile, count);
    for (Index row = result->start; row < result->end && !poller->is_cancelled;)
        row += evaluate_rows(&call, samples, row, count, result);
    stop_workers(&call.pool);
}

/* Return whether a stopping criterion is met. E ≥ 0, so the loop usually exits after few samples.
 */
static bool is_criterion_met(Call *call, const StoppingCriteria *criteria) {
    const Network *network = call->network;
    if (criteria->has_no_mistakes && network->counters.correct_streak >= criteria->samples.count)
        return true;
    if (network->rule.loss == OUTPUT_LOSS) return true; /* E may be negative: the caller decides */
    if (network->context.layer) copy_row(network, network->evaluation_tile, network->training_tile);
    Evaluation total = {.end = criteria->samples.count};
    for (Index row = 0;
         total.error < criteria->max_error || total.max_deviation <= criteria->max_deviation;) {
        if (row == total.end || call->poller->is_cancelled) return true;
        row += evaluate_rows(call, &criteria->samples, row, row + 1, &total);
    }
    return false;
}
