/* FANN 2.2, set up for textbook training: the linear error function and the exact sigmoid.

       cc -O2 fann_adapter.c -o fann_adapter -lfloatfann -lm
       neurosim check --hidden logistic,tanh,linear --output logistic,linear \
           --with deep,batch,momentum,beta --allow clipped-slope,batch-mean -- ./fann_adapter

   This should pass in float32. Without --allow it should fail, with conventions alone as the
   explanation:

   - fann_activation_derived clips o to [0.01, 0.99], or to ±0.98 for tanh: `clipped-slope`,
     which affects only a saturated neuron.
   - fann_update_weights_batch divides the rate by the number of samples: `batch-mean`.

   With --output tanh it should fail, and no variant explains it: fann_update_MSE halves the error
   of a symmetric output. With the argument --tanh-error it keeps FANN's default error function,
   ln((1+e)/(1−e)) for e, and should also fail without an explanation.

   Skipped: ReLU, softmax, threshold units, decay, and momentum in batches, which FANN ignores. */
#include <floatfann.h>
#include <string.h>

#define REAL fann_type
#include "../../tests/programs/probe_io.h"

static struct fann *create_network(void) {
    static const enum fann_activationfunc_enum functions[] = {
        [LOGISTIC] = FANN_SIGMOID, [TANH] = FANN_SIGMOID_SYMMETRIC, [LINEAR] = FANN_LINEAR};
    struct fann *net = fann_create_standard_array(layers, (unsigned *)size);
    for (int k = 1; k < layers; k++) {
        if (activation[k] > LINEAR) skip_probe();
        fann_set_activation_function_layer(net, functions[activation[k]], k);
        /* FANN's sigmoid is 1/(1 + exp(−2·steepness·net)). */
        fann_set_activation_steepness_layer(net, beta[k] / (activation[k] == LOGISTIC ? 2 : 1), k);
    }
    fann_set_learning_rate(net, rate);
    fann_set_learning_momentum(net, momentum);
    return net;
}

static struct fann_train_data *read_batch(void) {
    int sample_count = read_number();
    struct fann_train_data *batch = fann_create_train(sample_count, size[0], size[layers - 1]);
    for (int s = 0; s < sample_count; s++) {
        read_reals(batch->input[s], size[0]);
        read_reals(batch->output[s], size[layers - 1]);
    }
    return batch;
}

int main(int argc, char **argv) {
    read_network();
    if (decay) skip_probe();
    /* All batches are read first, because `skip` must come before any weights. */
    int update_count = read_number();
    struct fann_train_data *batches[update_count];
    for (int t = 0; t < update_count; t++) {
        batches[t] = read_batch();
        if (momentum && batches[t]->num_data > 1) skip_probe();
    }

    struct fann *net = create_network();
    if (argc < 2 || strcmp(argv[1], "--tanh-error") != 0)
        fann_set_train_error_function(net, FANN_ERRORFUNC_LINEAR);
    /* FANN lists its connections in the protocol's order. */
    unsigned count = fann_get_total_connections(net);
    struct fann_connection connections[count], *next = connections;
    fann_get_connection_array(net, connections);
    EACH_WEIGHT(k, j, i) (next++)->weight = w[k][j][i];
    fann_set_weight_array(net, connections, count);

    for (int t = 0; t < update_count; t++) {
        int is_online = batches[t]->num_data == 1;
        fann_set_training_algorithm(net, is_online ? FANN_TRAIN_INCREMENTAL : FANN_TRAIN_BATCH);
        fann_train_epoch(net, batches[t]);
        fann_destroy_train(batches[t]);
        fann_get_connection_array(net, next = connections);
        EACH_WEIGHT(k, j, i) w[k][j][i] = (next++)->weight;
        print_weights("%.9g");
    }
    fann_destroy(net);
    return 0;
}
