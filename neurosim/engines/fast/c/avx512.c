/* The kernels for x86-64 processors with AVX-512. */
#include "kernels.h"
#include "threads.h"

#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(                                                                      \
    __attribute__((target("avx512f,avx512dq,avx512vl,avx512bw,bmi,fma"))), apply_to = function)
#else
#pragma GCC target("avx512f,avx512dq,avx512vl,avx512bw,bmi,fma")
#endif

#define LANES 8
#define REGISTERS 32
#include "training.h"

#ifdef __clang__
#pragma clang attribute pop
#endif

const Kernels AVX512_KERNELS = {"avx512", LANES, train_chunk, evaluate_samples};
#endif
