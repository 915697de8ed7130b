/* The arguments and the entry points of the kernels. */
#pragma once

#include "network.h"

/* A row-major table with a row for each sample. */
typedef struct {
    const void *data; /* NULL if the table is absent */
    bool is_uint8;    /* otherwise float64 */
} Table;

/* A data set. */
typedef struct {
    Index count;                  /* the number of samples */
    Table inputs, targets;        /* [count][input_count] and [count][width of the output layer] */
    const uint8_t *start_flags;   /* [count]: which rows start a sequence; NULL: only the first */
    const int64_t *target_counts; /* [count]: the targets that are not padding; NULL: all */
    Table masks; /* [count][dropout_count] of 1 or 0; if absent, no neuron is dropped */
} Samples;

/* The periodic check for signals during a long call. */
typedef struct {
    bool (*check_signals)(void *); /* returns true to cancel the call */
    void *argument;                /* passed to `check_signals` */
    bool is_cancelled;             /* the result of the last check */
} SignalPoller;

/* The C equivalent of `StoppingCriteria` in engines/protocol.py. */
typedef struct {
    Samples samples;                 /* empty if there are no criteria */
    double max_error, max_deviation; /* −∞ disables a criterion */
    int has_no_mistakes; /* whether to stop after an epoch without perceptron mistakes */
} StoppingCriteria;

/* The updates that one call makes. */
typedef struct {
    Samples samples;               /* with targets */
    const int64_t *order;          /* [epoch_count][epoch_size]: sample indices */
    Index epoch_count, epoch_size; /* the shape of `order` */
    Index batch_size, max_updates; /* the samples in an update, and the updates in the call */
    int is_sum_only; /* whether to leave a batch's sums in the SUM column, and not apply them */
    StoppingCriteria criteria; /* tested between epochs */
} TrainingChunk;

/* The result of a training call. */
typedef struct {
    Index update_count;     /* including any non-finite update */
    bool is_finite;         /* whether all values were finite */
    const double *last_row; /* the last sample's row of values */
} TrainingResult;

/* The parameters and the results of an evaluation. */
typedef struct {
    Index start, end;            /* the sample range; `start` > 0 continues the previous call */
    double *values;              /* [end − start][width of `layer`], or NULL */
    Index layer;                 /* the index of the layer that `values` receives */
    int column;                  /* NET or O */
    double error, max_deviation; /* the cumulative Σ E and largest |y − o| */
} Evaluation;

/* The entry points of training.h and evaluation.h, compiled for one instruction set. */
typedef struct Kernels {
    const char *name; /* of the instruction set */
    Index lane_count; /* doubles in a vector */
    TrainingResult (*train_chunk)(Network *, const TrainingChunk *, SignalPoller *);
    void (*evaluate_samples)(Network *, const Samples *, Evaluation *, SignalPoller *);
} Kernels;

extern const Kernels BASELINE_KERNELS, AVX2_KERNELS, AVX512_KERNELS;
