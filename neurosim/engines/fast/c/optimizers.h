/* The optimizers' batch updates, as in core/optimizers/.
 *
 * To add an optimizer, add a member of `Optimizer`, a row of OPTIMIZER_TRAITS and a case in
 * `compute_adaptive_change`, and list its class in support.py. Its constants are `rule->constants`,
 * in the order of the class's fields, and its columns start at OPTIMIZER_STATE, in the order of
 * `state`.
 */
#pragma once

#include "updates.h"

/* In the order of OPTIMIZERS in support.py. */
typedef enum {
    GRADIENT_DESCENT,
    DELTA_BAR_DELTA,
    ADAM,
    ADAMW,
    RMSPROP,
    ADAGRAD,
    RPROP,
    OPTIMIZER_COUNT
} Optimizer;

/* The properties of each optimizer that the rest of the extension uses. */
static const struct {
    Index constant_count, state_count; /* at most MAX_CONSTANTS and MAX_STATE_COLUMNS */
    double term_sign; /* a term is (term_sign·o)·δ, so −1 gives the gradient; if 0, (σ·o)·δ */
} OPTIMIZER_TRAITS[OPTIMIZER_COUNT] = {
    [GRADIENT_DESCENT] = {0},
    [DELTA_BAR_DELTA] = {.constant_count = 3, .state_count = 2, .term_sign = 1},
    [ADAM] = {.constant_count = 3, .state_count = 2, .term_sign = -1},
    [ADAMW] = {.constant_count = 3, .state_count = 2, .term_sign = -1},
    [RMSPROP] = {.constant_count = 2, .state_count = 1, .term_sign = -1},
    [ADAGRAD] = {.constant_count = 2, .state_count = 1, .term_sign = -1},
    [RPROP] = {.constant_count = 4, .state_count = 2, .term_sign = -1},
};

/* Return the factor of o in each term (factor·o)·δ of a batch's sum. */
INLINE double get_term_factor(const Rule *rule) {
    double sign = OPTIMIZER_TRAITS[rule->optimizer].term_sign;
    return sign ? sign : rule->rate;
}

/* Return `change`, divided by `batch_size` under the batch-mean variant. */
INLINE Vector reduce_batch(const Rule *rule, Vector change, Index batch_size) {
    return rule->has_batch_mean ? change / (double)batch_size : change;
}
