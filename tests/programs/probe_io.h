/* Reads the text protocol (version 1) for the C programs. Define REAL before including this. */
#include <stdio.h>
#include <stdlib.h>

enum { LOGISTIC, TANH, LINEAR, RELU, SOFTMAX, SIGN, STEP,
       LEAKY_RELU, ELU, GELU, GELU_TANH, SILU, SOFTPLUS };
enum { MAX_LAYERS = 16, MAX_WIDTH = 128 };

/* Layer 0 is the input layer. w[k][j][i] leads from neuron i of layer k-1 to neuron j of layer k;
   i = size[k-1] is the bias. */
static int layers, size[MAX_LAYERS], activation[MAX_LAYERS];
static REAL beta[MAX_LAYERS], rate, momentum, decay, w[MAX_LAYERS][MAX_WIDTH][MAX_WIDTH + 1];

#define EACH_WEIGHT(k, j, i)              \
    for (int k = 1; k < layers; k++)      \
        for (int j = 0; j < size[k]; j++) \
            for (int i = 0; i <= size[k - 1]; i++)

static void skip_probe(void) {
    puts("skip");
    exit(0);
}

static double read_number(void) {
    double number;
    if (scanf("%lf", &number) != 1) {
        fputs("expected a number on standard input\n", stderr);
        exit(1);
    }
    return number;
}

static void read_reals(REAL *values, int count) {
    for (int i = 0; i < count; i++) values[i] = read_number();
}

/* Reads the layer sizes, activations, hyperparameters and initial weights. */
static void read_network(void) {
    if ((layers = read_number()) > MAX_LAYERS) skip_probe();
    for (int k = 0; k < layers; k++)
        if ((size[k] = read_number()) > MAX_WIDTH) skip_probe();
    for (int k = 1; k < layers; k++) {
        activation[k] = read_number();
        beta[k] = read_number();
    }
    rate = read_number();
    momentum = read_number();
    decay = read_number();
    EACH_WEIGHT(k, j, i) w[k][j][i] = read_number();
}

static void print_weights(const char *format) {
    putchar('W');
    EACH_WEIGHT(k, j, i) {
        putchar(' ');
        printf(format, (double)w[k][j][i]);
    }
    putchar('\n');
}
