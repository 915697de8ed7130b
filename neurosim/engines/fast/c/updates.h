/* The weight update, with momentum and decay. */
#pragma once

#include "values.h"

/* The operands of an update, copied so that the compiler knows that no store aliases them. */
typedef struct {
    double *weight, *previous; /* [slot_count]; `previous` is NULL without momentum */
    const uint8_t *trainable_mask, *decay_mask; /* as in Network */
    double momentum, decay;                     /* α, λ */
    bool is_masked;                             /* whether to apply `trainable_mask` */
} Updater;

/* Return the updater for the network's rule. */
INLINE Updater create_updater(const Network *network, bool is_masked) {
    return (Updater){network->columns[WEIGHT],
                     network->columns[PREVIOUS],
                     network->trainable_mask,
                     network->decay_mask,
                     network->rule.momentum,
                     network->rule.decay,
                     is_masked};
}

/* Return whether `updater` has no momentum, decay or mask, so that ΔW equals the change. */
INLINE bool is_plain_update(Updater updater) {
    return !updater.previous && !updater.decay && !updater.is_masked;
}

/* Call function(updater, …), with branch-free specializations for the common rules. */
#define DISPATCH_BY_RULE(network, has_mask, function, ...)                                         \
    do {                                                                                           \
        Updater updater = create_updater(network, has_mask);                                       \
        if (is_plain_update(updater)) function((Updater){updater.weight}, __VA_ARGS__);            \
        else if (updater.decay || updater.is_masked) function(updater, __VA_ARGS__);               \
        else                                                                                       \
            function((Updater){updater.weight, updater.previous, .momentum = updater.momentum},    \
                     __VA_ARGS__);                                                                 \
    } while (false)

/* Add ΔW = change − σ·λ·W + α·(previous ΔW) to the vector of weights at `slot`, and return the
 * new weights. A term whose constant is 0 is omitted. */
INLINE Vector update_weights(const Updater *updater, Index slot, Vector change, Vector rate) {
    Vector weight = VECTOR_AT(updater->weight + slot), step = change;
    if (updater->decay)
        step = select_lanes(load_mask(updater->decay_mask, slot),
                            step - rate * updater->decay * weight, step);
    if (updater->previous) step += updater->momentum * VECTOR_AT(updater->previous + slot);
    if (updater->is_masked)
        step = select_lanes(load_mask(updater->trainable_mask, slot), step, broadcast_scalar(-0.0));
    if (updater->previous) VECTOR_AT(updater->previous + slot) = step;
    return VECTOR_AT(updater->weight + slot) = weight + step;
}
