/* The settings of training, as marshalling.py passes them. */
#pragma once

#include "common.h"

enum { MAX_CONSTANTS = 8, MAX_STATE_COLUMNS = 2 }; /* of an optimizer */

/* support.py lists the members of these three enumerations in the same order. */
typedef enum {
    LOGISTIC,
    TANH,
    LINEAR,
    RELU,
    SOFTMAX,
    SIGN,
    STEP,
    SIGN_AT_ZERO,
    STEP_AT_ZERO,
    LEAKY_RELU, /* this and the later members are in modern_activations.h */
    ELU,
    GELU,
    GELU_TANH,
    SILU,
    SOFTPLUS,
    ACTIVATION_COUNT
} Activation;
typedef enum {
    HALF_SSE,
    SSE,
    SSE_HALF_STEP,
    MSE,
    CROSS_ENTROPY,
    MAE,
    HUBER,
    OUTPUT_LOSS,
    LOSS_COUNT
} Loss;
typedef enum {
    NET, /* the neuron columns, indexed by offset */
    O,
    DELTA,
    Y,
    SUM, /* the edge columns, indexed by slot; this is the sum of the current batch's terms */
    WEIGHT,
    PREVIOUS,
    OPTIMIZER_STATE, /* the first of the optimizer's columns */
    COLUMN_COUNT = OPTIMIZER_STATE + MAX_STATE_COLUMNS
} Column;

/* The learning rule. Flags are `int`, which PyArg_ParseTuple requires. */
typedef struct {
    double rate, momentum, decay;                    /* σ, α, λ */
    int loss;                                        /* a Loss */
    int is_perceptron, is_online;                    /* as in core/rule.py */
    int has_batch_mean, has_factor_2, has_flat_spot; /* the variants */
    int has_decay_on_bias, has_epsilon_before_correction, has_epsilon_inside_root;
    int optimizer;                   /* an Optimizer of optimizers.h */
    double constants[MAX_CONSTANTS]; /* the optimizer's, in the order of its fields */
} Rule;

/* The context units, which are the last neurons of the input layer. */
typedef struct {
    Index layer;         /* the index of the copied layer, or 0 without context units */
    double decay, start; /* the factor on a unit's previous value, and its initial value */
    int is_forced;       /* whether the units copy the targets during training */
    Index step_count;    /* of an unrolled network: each step has a group of outputs */
} Context;
