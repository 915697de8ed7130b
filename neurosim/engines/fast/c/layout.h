/* The construction of a network. */
#pragma once

#include "kernels.h"

/* The input of `create_network`. Neurons are indexed layer by layer; the bias is `neuron_count`. */
typedef struct {
    Index layer_count, neuron_count, edge_count; /* the lengths of the arrays */
    const int32_t *widths;                       /* [layer_count] */
    const uint8_t *activations;                  /* [neuron_count] */
    const double *betas, *activation_parameters; /* [neuron_count] */
    const int32_t *sources, *destinations; /* [edge_count], sorted by destination, then source */
    const uint8_t *frozen_flags;           /* [edge_count] */
    const int32_t
        *parameter_indices;   /* [edge_count], numbered by first use; NULL if none is shared */
    const uint8_t *max_flags; /* [neuron_count]: whether net is the maximum of the terms */
    const double *dropout;    /* [layer_count]: the probability p of each layer */
    Index constant_count, state_count; /* the optimizer's constants and columns */
    const double *initial_state;       /* [state_count]: the initial value of each column */
    Index max_thread_count;            /* this and the next two fields are copied to Network */
    Rule rule;
    Context context;
} NetworkDescription;

/* Return an error message if the description is invalid, and otherwise NULL. */
const char *validate_description(const NetworkDescription *);

/* Return the network for a valid description, with weights of 0; NULL if out of memory. */
Network *create_network(const NetworkDescription *, const Kernels *);

/* Free a network and all its arrays. */
void free_network(Network *);
