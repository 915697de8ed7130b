/* Backpropagation in C: correct unless arguments enable faults.

       cc -O2 [-DREAL=float] [-ffast-math] backprop.c -o backprop -lm
       ./backprop [FORMAT] [OPTIMIZER] [--FAULT ...]    such as: ./backprop %f --bias-frozen */
#include <string.h>
#include <tgmath.h>

#ifndef REAL
#define REAL double
#endif
#include "probe_io.h"

enum { UPDATED_WEIGHTS, BIAS_FROZEN, RAW_ERROR_BACK, SLOPE_OF_OUTPUT, ONE_STEP_MOMENTUM,
       LAST_TERM_ONLY, STALE_GRADIENT, UPHILL, FAULT_COUNT };
static const char *flags[FAULT_COUNT] = {
    "--updated-weights",   "--bias-frozen",    "--raw-error-back", "--slope-of-output",
    "--one-step-momentum", "--last-term-only", "--stale-gradient", "--uphill"};
static int has_fault[FAULT_COUNT];

static REAL o[MAX_LAYERS][MAX_WIDTH + 1], error[MAX_LAYERS][MAX_WIDTH], delta[MAX_LAYERS][MAX_WIDTH];
static REAL gradient[MAX_LAYERS][MAX_WIDTH][MAX_WIDTH + 1];
static REAL previous[MAX_LAYERS][MAX_WIDTH][MAX_WIDTH + 1];

static REAL scaled_net[MAX_LAYERS][MAX_WIDTH];
static REAL moment1[MAX_LAYERS][MAX_WIDTH][MAX_WIDTH + 1], moment2[MAX_LAYERS][MAX_WIDTH][MAX_WIDTH + 1];
static const char *optimizer = "sgd"; /* or adam, rmsprop or adagrad */
static const REAL HALF = 0.5, LEAKY_SLOPE = 0.01, SCALE = 0.7978845608028654, CUBIC = 0.044715;

static REAL logistic(REAL z) { return z > 0 ? 1 / (1 + exp(-z)) : exp(z) / (1 + exp(z)); }
static REAL normal_cdf(REAL z) { return HALF * (1 + erf(z * sqrt(HALF))); }
static REAL compute_gelu_gate(REAL z) { return tanh(SCALE * (z + CUBIC * z * z * z)); }

static REAL apply_activation(int k, REAL net) {
    REAL z = beta[k] * net;
    switch (activation[k]) {
    case LOGISTIC: return logistic(z);
    case TANH: return tanh(z);
    case RELU: return z > 0 ? z : 0;
    case SIGN: return z > 0 ? 1 : -1;
    case STEP: return z > 0;
    case LEAKY_RELU: return fmax(z, LEAKY_SLOPE * z);
    case ELU: return z > 0 ? z : exp(z) - 1;
    case GELU: return z * normal_cdf(z);
    case GELU_TANH: return HALF * z * (1 + compute_gelu_gate(z));
    case SILU: return z * logistic(z);
    case SOFTPLUS: return z > 20 ? z : log(1 + exp(z));
    default: return z;
    }
}

static void softmax(REAL *z, int count) {
    REAL max_z = z[0], total = 0;
    for (int j = 1; j < count; j++) max_z = fmax(max_z, z[j]);
    for (int j = 0; j < count; j++) total += z[j] = exp(z[j] - max_z);
    for (int j = 0; j < count; j++) z[j] /= total;
}

static REAL compute_delta(int k, REAL z, REAL out, REAL err) {
    if (has_fault[SLOPE_OF_OUTPUT]) out = apply_activation(k, out);
    switch (activation[k]) {
    case LOGISTIC: return err * out * (1 - out) * beta[k];
    case TANH: return err * (1 - out * out) * beta[k];
    case RELU: return out > 0 ? err * beta[k] : 0;
    case SIGN:
    case STEP: return (err > 0) - (err < 0);
    case LEAKY_RELU: return err * beta[k] * (z > 0 ? 1 : LEAKY_SLOPE);
    case ELU: return err * beta[k] * (z > 0 ? 1 : out + 1);
    case GELU: return err * beta[k] * (normal_cdf(z) + z * HALF * SCALE * exp(-HALF * z * z));
    case GELU_TANH: {
        REAL t = compute_gelu_gate(z), inner_derivative = SCALE * (1 + 3 * CUBIC * z * z);
        return err * beta[k] * HALF * (1 + t + z * (1 - t * t) * inner_derivative);
    }
    case SILU: return err * beta[k] * (out + logistic(z) * (1 - out));
    case SOFTPLUS: return err * beta[k] * logistic(z);
    default: return err * beta[k];
    }
}

static void forward(void) {
    for (int k = 1; k < layers; k++) {
        o[k - 1][size[k - 1]] = 1;
        for (int j = 0; j < size[k]; j++) {
            REAL net = 0;
            for (int i = 0; i <= size[k - 1]; i++) net += w[k][j][i] * o[k - 1][i];
            scaled_net[k][j] = beta[k] * net;
            o[k][j] = apply_activation(k, net);
        }
        if (activation[k] == SOFTMAX) softmax(o[k], size[k]);
    }
}

/* Returns the step without its momentum term. */
static REAL compute_plain_step(int k, int j, int i, REAL descent) {
    if (has_fault[UPHILL]) descent = -descent;
    return rate * (i < size[k - 1] ? descent - decay * w[k][j][i] : descent);
}

static void backward(const REAL *target) {
    int last = layers - 1;
    for (int j = 0; j < size[last]; j++) error[last][j] = target[j] - o[last][j];
    for (int k = last; k > 0; k--) {
        memset(error[k - 1], 0, sizeof error[k - 1]);
        for (int j = 0; j < size[k]; j++) {
            delta[k][j] = compute_delta(k, scaled_net[k][j], o[k][j], error[k][j]);
            gradient[k][j][size[k - 1]] += delta[k][j];
            for (int i = 0; i < size[k - 1]; i++) {
                REAL descent = delta[k][j] * o[k - 1][i], weight = w[k][j][i];
                gradient[k][j][i] += descent;
                if (has_fault[UPDATED_WEIGHTS])
                    weight += compute_plain_step(k, j, i, descent) + momentum * previous[k][j][i];
                REAL term = weight * (has_fault[RAW_ERROR_BACK] ? error[k][j] : delta[k][j]);
                error[k - 1][i] = has_fault[LAST_TERM_ONLY] ? term : error[k - 1][i] + term;
            }
        }
    }
}

/* Returns the step of an adaptive optimizer in update t. */
static REAL compute_adaptive_step(REAL descent, REAL *m, REAL *v, REAL t) {
    const REAL beta1 = 0.9, beta2 = 0.999, rho = 0.99, epsilon = 1e-8;
    if (strcmp(optimizer, "adagrad") == 0)
        return rate * descent / (sqrt(*v += descent * descent) + epsilon / 100);
    if (strcmp(optimizer, "rmsprop") == 0)
        return rate * descent / (sqrt(*v = rho * *v + (1 - rho) * descent * descent) + epsilon);
    *m = beta1 * *m + (1 - beta1) * descent;
    *v = beta2 * *v + (1 - beta2) * descent * descent;
    return rate * *m / (1 - pow(beta1, t)) / (sqrt(*v / (1 - pow(beta2, t))) + epsilon);
}

static void update_weights(int t) {
    int output = activation[layers - 1];
    int is_adaptive = strcmp(optimizer, "sgd") && output != SIGN && output != STEP;
    EACH_WEIGHT(k, j, i) {
        if (has_fault[BIAS_FROZEN] && i == size[k - 1]) continue;
        REAL plain_step = compute_plain_step(k, j, i, gradient[k][j][i]);
        REAL step = plain_step + momentum * previous[k][j][i];
        if (is_adaptive) {
            REAL descent = gradient[k][j][i] - (i < size[k - 1]) * decay * w[k][j][i];
            step = compute_adaptive_step(descent, &moment1[k][j][i], &moment2[k][j][i], t);
        }
        w[k][j][i] += step;
        previous[k][j][i] = has_fault[ONE_STEP_MOMENTUM] ? plain_step : step;
        if (!has_fault[STALE_GRADIENT]) gradient[k][j][i] = 0;
    }
}

static void enable_fault(const char *flag) {
    for (int f = 0; f < FAULT_COUNT; f++)
        if (strcmp(flag, flags[f]) == 0) {
            has_fault[f] = 1;
            return;
        }
    fprintf(stderr, "unknown fault: %s\n", flag);
    exit(2);
}

int main(int argc, char **argv) {
    const char *format = "%.17g";
    for (int a = 1; a < argc; a++) {
        if (argv[a][0] == '%') format = argv[a];
        else if (argv[a][0] == '-') enable_fault(argv[a]);
        else optimizer = argv[a];
    }
    read_network();
    for (int t = 1, update_count = read_number(); t <= update_count; t++) {
        for (int sample_count = read_number(); sample_count > 0; sample_count--) {
            REAL target[MAX_WIDTH];
            read_reals(o[0], size[0]);
            read_reals(target, size[layers - 1]);
            forward();
            backward(target);
        }
        update_weights(t);
        print_weights(format);
    }
    return 0;
}
