/* The array representation of a network.
 *
 * Each neuron has an offset in a row of values, and each edge has a slot in the edge columns.
 * Layers are padded to whole vectors with offsets and slots whose values are always 0.
 */
#pragma once

#include "arena.h"
#include "rule.h"

enum {
    MAX_TILE_SIZE = 64,        /* samples that are propagated together */
    MAX_PART_SIZE = 1024,      /* samples that a thread evaluates between two checks for signals */
    GROUP_SIZE = 4,            /* sums or rows that share one load */
    MAX_NARROW_WIDTH = 8,      /* neurons in a layer that fits in registers */
    MIN_SKIPPING_SOURCES = 16, /* the source count from which skipping zero sources is faster */
};

/* An edge's slot in the upper 32 bits, and its destination's offset in the lower 32. */
typedef uint64_t OutgoingEdge;

/* The edges from one source to an IndirectGroup. Their parameters have consecutive slots. */
typedef struct {
    int32_t source, slot; /* the source's offset, and the row's first slot */
} IndirectRow;

/* Neurons of an indirect layer that have the same sources: the channels at one position of a
 * convolution, a layer at one step of an unrolled network, or else a single neuron. */
typedef struct {
    int32_t offset, row_count; /* the first neuron's offset, and the number of sources */
    int32_t partials_index; /* for a max neuron, of each δ·∂net/∂(o·W) in `Values.delta`; or 0 */
    IndirectRow *rows;      /* [row_count] */
} IndirectGroup;

/* A matrix of weights that has a row for each neuron of some earlier layer. */
typedef struct Successor {
    Index offset, width, slot; /* the columns' first offset and count, and the first row's slot */
    struct Successor *next;
} Successor;

/* A dense layer's slots form a matrix, with a row for each source and a column for each neuron.
 * A sparse layer's are interleaved within groups of neurons that have similar in-degrees. */
typedef struct {
    Index offset, width, padded_width; /* the offsets of its neurons */
    Index first_neuron;                /* the index of its first neuron */
    Index first_edge, edge_count;      /* its incoming edges */
    Index first_slot, slot_count;      /* the slots of its incoming edges, including padding */
    unsigned activation_bits;          /* a bit for each Activation among its neurons */
    bool is_masked; /* whether some slots are frozen or represent a missing edge */
    bool is_dense;  /* whether its slots form a matrix */

    /* Layers under dropout only: */
    double dropout;   /* p; 0 in any other layer */
    Index mask_index; /* of its scratch values: [padded_width] masks, then the unmasked o */

    /* Dense layers only: */
    Index source_offset, source_count; /* the offsets that the matrix has rows for */
    Index bias_row;     /* the row after the sources and any padding; 0 without bias edges */
    bool can_skip_rows; /* whether to skip the rows of sources that are 0 */
    int32_t *rows;      /* [source_count + lane_count]: the rows of an online update */
    int64_t *row_update_counts; /* [source_count]; NULL unless momentum steps are deferred */

    /* Sparse layers only: */
    int32_t *groups; /* [padded_width / lane_count]: each a NeuronGroup of sparse.h */
    int32_t *slot_sources, *slot_destinations; /* [slot_count]: the offsets of each edge's ends */
    double *slot_scaled_outputs; /* [slot_count]: σ·o of each source, for a pending update */

    /* Indirect layers only. Such a layer has a shared parameter or a max neuron; its slots are
     * in `Network.parameter_block`: */
    bool is_indirect, is_trainable;  /* `is_trainable`: whether any parameter is not frozen */
    IndirectGroup *indirect_groups;  /* [width / group_width] */
    Index group_width, group_stride; /* the neurons in a group, and the distance between them */
    int32_t *column_offsets; /* [group_width, padded]: multiples of `group_stride`, then 0; NULL if
                                each group is one neuron, whose slots are not padded */
    Index partials_index;    /* of the first edge, as in IndirectGroup; 0 without max neurons */

    /* For the backward pass: */
    Index outgoing_count, unlisted_count; /* out-degree in total, and outside `successors` */
    Successor *successors;        /* a list in edge order; NULL unless it covers all out-edges */
    OutgoingEdge *outgoing_edges; /* otherwise a 0-terminated list for each neuron */
} Layer;

/* The layout of `FastEngine._counters` in engine.py. */
typedef struct {
    int64_t update_count, mistake_count, correct_streak; /* t, and the perceptron's counters */
} Counters;

/* The layout, the state and the scratch space of one network. */
typedef struct {
    Rule rule; /* `rule` and `context` are copied from the NetworkDescription */
    Context context;
    const struct Kernels *kernels;      /* for the instruction set that the layers are padded for */
    Index lane_count, max_thread_count; /* doubles in a vector; the threads that have a tile */
    Index layer_count, neuron_count, edge_count; /* as in the NetworkDescription */
    Index input_count;                           /* without the context units */
    Index dropout_count;                         /* the neurons under dropout */
    Index outputs_per_step;                      /* the size of a group of outputs */
    Index offset_count, slot_count;              /* including padding */
    Index computing_count;                       /* the offsets after the input layer */
    Index bias_offset;                           /* the offset after the output layer */
    Layer *layers;                               /* [layer_count] */
    Layer **offset_layers;   /* [offset_count]: each offset's layer; the last layer for the bias */
    int32_t *neuron_offsets; /* [neuron_count + 1] */
    int32_t *edge_bounds; /* [neuron_count + 1]: the index of each neuron's first incoming edge */
    int32_t *edge_slots;  /* [edge_count] */
    Index parameter_count;
    int32_t *parameter_slots; /* [parameter_count] */
    Layer parameter_block;    /* the last slots: one for each parameter of the indirect layers */
    double *activations;      /* indexed by offset: 1 + an Activation, or 0 for padding */
    double *betas;            /* indexed by offset */
    double *activation_parameters;                    /* indexed by offset */
    uint8_t *edge_mask, *trainable_mask, *decay_mask; /* [slot_count] bits each */
    bool is_masked;                                   /* whether any layer is masked */
    bool has_beta;                                    /* whether any β is not 1 */
    bool is_narrow;                                   /* whether the kernels of narrow.h apply */

    double *state, *backup; /* [state_size]: the columns from WEIGHT on, and a copy for rollback */
    Index state_size;       /* `slot_count` times the number of state columns */
    double *columns[COLUMN_COUNT];              /* NULL if the rule does not use the column */
    Counters counters;                          /* including the batch in progress */
    double bias_corrections[2];                 /* Adam's 1 − β₁ᵗ and 1 − β₂ᵗ */
    bool has_finite_weights, has_negative_zero; /* all weights are finite; some weight is −0 */

    Index scratch_count;      /* the values that follow y in each row of a tile */
    Index target_count_index; /* the target count's scratch index, if `context.step_count` > 1 */
    Index tile_size, stride;  /* the rows of a tile, and the distance between them */
    double *training_tile, *evaluation_tile; /* [max_thread_count·tile_size][stride] */
    double (*sample_errors)[2]; /* [max_thread_count·MAX_PART_SIZE]: E and the largest |y − o| */
    bool has_partial_sums;      /* whether the SUM column may be nonzero */

    Arena arena;         /* owns all arrays of the network */
    atomic_bool is_busy; /* whether a call is using the network */
} Network;

/* Loop over each `layer` after the input layer. */
#define FOR_EACH_LAYER(network)                                                                    \
    for (Layer *layer = (network)->layers + 1; layer < (network)->layers + (network)->layer_count; \
         layer++)

/* Loop over the index `e` of each incoming edge of `layer`. */
#define FOR_EACH_EDGE(layer)                                                                       \
    for (Index e = (layer)->first_edge; e < (layer)->first_edge + (layer)->edge_count; e++)

/* One sample's values. */
typedef struct {
    double *net, *o, *delta, *y; /* indexed by offset; the input layer has only `o` */
} Values;

/* Return the columns of a row, which holds o for all offsets and then net, δ and y. */
static inline Values get_row_values(const Network *network, double *row) {
    Index count = network->computing_count;
    return (Values){row + count, row, row + 2 * count, row + 3 * count};
}

/* Return the number of doubles in a row of values. */
static inline Index get_row_length(const Network *network) {
    return network->offset_count + 3 * network->computing_count;
}

/* Copy one row of values. */
static inline void copy_row(const Network *network, double *destination, const double *source) {
    memcpy(destination, source, get_row_length(network) * sizeof *destination);
}

/* Reserve `count` scratch values in each row of a tile, and return the index of the first. */
static inline Index reserve_scratch_values(Network *network, Index count) {
    Index index = get_row_length(network) + network->scratch_count;
    network->scratch_count += round_up(count, network->lane_count);
    return index;
}
