/* The kernels for x86-64 processors with AVX2. */
#include "kernels.h"
#include "threads.h"

#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,bmi,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,bmi,fma")
#endif

#define LANES 4
#define REGISTERS 16
#include "training.h"

#ifdef __clang__
#pragma clang attribute pop
#endif

const Kernels AVX2_KERNELS = {"avx2", LANES, train_chunk, evaluate_samples};
#endif
