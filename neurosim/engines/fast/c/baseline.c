/* The kernels for any processor: two lanes are SSE2 on x86-64 and NEON on Arm. */
#define LANES 2
#define REGISTERS 16
#include "training.h"

const Kernels BASELINE_KERNELS = {"baseline", LANES, train_chunk, evaluate_samples};
