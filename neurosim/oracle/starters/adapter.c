/* Implements neurosim's protocol. Fill in `train`, then run:

       cc THIS_FILE -o my-backprop -lm && neurosim check -- ./my-backprop */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_LAYERS = 8, MAX_WIDTH = 64, MAX_BATCH = 64 };
enum { LOGISTIC, TANH, LINEAR, RELU, SOFTMAX, SIGN, STEP,
       LEAKY_RELU, ELU, GELU, GELU_TANH, SILU, SOFTPLUS };

/* Layer 0 is the inputs. w[k][j][i] leads from neuron i of layer k-1 to neuron j of layer k,
   and w[k][j][size[k-1]] is that neuron's bias. */
int update; /* from 1 in each probe: reset momentum and any other state when it is 1 */
int layers, size[MAX_LAYERS], activation[MAX_LAYERS];
double beta[MAX_LAYERS], rate, momentum, decay, w[MAX_LAYERS][MAX_WIDTH][MAX_WIDTH + 1];
double inputs[MAX_BATCH][MAX_WIDTH], targets[MAX_BATCH][MAX_WIDTH];

/* Make one update of w from the first `samples` rows of inputs and targets. Until you add flags
   to the check, there is one hidden layer and one sample, every neuron is logistic, and momentum
   and decay are 0. */
void train(int samples) {
    /* ==== YOUR CODE HERE ==== */
    (void)samples;
    fputs("train() is not written yet: complete the section marked YOUR CODE HERE\n", stderr);
    exit(1);
    /* ==== END OF YOUR CODE ==== */
}

static double read_number(void) {
    double x;
    if (scanf("%lf", &x) == 1) return x;
    fputs("expected a number on standard input\n", stderr);
    exit(1);
}

/* Skip the probe if n exceeds `maximum`. With --persistent, the check starts the program again. */
static int limit_count(double count, int maximum) {
    int n = (int)count;
    if (n <= maximum) return n;
    puts("skip");
    exit(0);
}

#define EACH_WEIGHT                       \
    for (int k = 1; k < layers; k++)      \
        for (int j = 0; j < size[k]; j++) \
            for (int i = 0; i <= size[k - 1]; i++)

static void answer_probe(void) {
    for (int k = 0; k < layers; k++) size[k] = limit_count(read_number(), MAX_WIDTH);
    for (int k = 1; k < layers; k++) activation[k] = (int)read_number(), beta[k] = read_number();
    rate = read_number(), momentum = read_number(), decay = read_number();
    EACH_WEIGHT w[k][j][i] = read_number();
    int updates = (int)read_number();
    for (update = 1; update <= updates; update++) {
        int samples = limit_count(read_number(), MAX_BATCH);
        for (int s = 0; s < samples; s++) {
            for (int i = 0; i < size[0]; i++) inputs[s][i] = read_number();
            for (int j = 0; j < size[layers - 1]; j++) targets[s][j] = read_number();
        }
        train(samples);
        printf("W");
        EACH_WEIGHT printf(" %.17g", w[k][j][i]);
        printf("\n");
    }
}

int main(void) {
    double count;
    while (scanf("%lf", &count) == 1) { /* with --persistent, one probe follows another */
        layers = limit_count(count, MAX_LAYERS);
        answer_probe();
        puts("end");
        fflush(stdout);
    }
    return 0;
}
