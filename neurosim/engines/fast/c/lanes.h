/* Vectors of LANES doubles, and the operations that differ between instruction sets. */
#pragma once

#include "kernels.h"

/* An INLINE function called with constant sizes has its loops unrolled and arrays in registers. */
#ifdef __OPTIMIZE__
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif

/* A NOINLINE function's inner loop can use all registers. */
#define NOINLINE static __attribute__((noinline, aligned(CACHE_LINE_BYTES)))

/* A `for` loop that is fully unrolled. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)") for
#else
#define UNROLLED _Pragma("GCC unroll 16") for
#endif

typedef double Vector __attribute__((vector_size(8 * LANES), aligned(8)));
typedef int64_t Mask __attribute__((vector_size(8 * LANES)));
typedef uint64_t UnsignedVector __attribute__((vector_size(8 * LANES)));

/* The vector at `address`, as an lvalue. `address` may be unaligned. */
#define VECTOR_AT(address) (*(Vector *)(address))

/* Return a bit for each lane that is set in `mask`. */
INLINE unsigned pack_mask(Mask mask) {
#if LANES == 8
    return _mm512_movepi64_mask((__m512i)mask);
#elif LANES == 4
    return _mm256_movemask_pd((__m256d)mask);
#else
    unsigned bits = 0;
    UNROLLED (int k = 0; k < LANES; k++) bits |= mask[k] & 1 << k;
    return bits;
#endif
}

/* Return the lanes of `if_true` where `mask` is set, and of `if_false` elsewhere. */
INLINE Vector select_lanes(Mask mask, Vector if_true, Vector if_false) {
#if LANES == 8
    return (Vector)_mm512_ternarylogic_epi64((__m512i)mask, (__m512i)if_true, (__m512i)if_false,
                                             0xca);
#else
    return (Vector)((mask & (Mask)if_true) | (~mask & (Mask)if_false));
#endif
}

/* Return a·b + c, rounded once. */
INLINE Vector compute_fma(Vector a, Vector b, Vector c) {
#if LANES == 8
    return _mm512_fmadd_pd(a, b, c);
#elif LANES == 4
    return _mm256_fmadd_pd(a, b, c);
#else
    UNROLLED (int k = 0; k < LANES; k++) c[k] = fma(a[k], b[k], c[k]);
    return c;
#endif
}

/* Return the first `count` doubles at `address`, 0 < count ≤ LANES, without reading past them. */
INLINE Vector load_lanes(const double *address, Index count) {
#if LANES == 8
    return _mm512_maskz_loadu_pd((1 << count) - 1, address);
#elif LANES == 4
    return _mm256_maskload_pd(address, (__m256i)((Mask){0, 1, 2, 3} < count));
#else
    return (Vector){address[0], address[count - 1]};
#endif
}

/* Write the first `count` lanes of `x` to `address`, 0 < count ≤ LANES, and no other memory. */
INLINE void store_lanes(double *address, Vector x, Index count) {
#if LANES == 8
    _mm512_mask_storeu_pd(address, (1 << count) - 1, x);
#else
    UNROLLED (int k = 0; k < LANES; k++)
        if (k < count) address[k] = x[k];
#endif
}

/* Return √x in each lane. */
INLINE Vector compute_sqrt(Vector x) {
    UNROLLED (int k = 0; k < LANES; k++) x[k] = sqrt(x[k]);
    return x;
}

/* Write first + k to output[LANES] for each set bit k, and return their count. */
INLINE Index list_set_bits(unsigned bits, int32_t first, int32_t *output) {
#if LANES == 8
    __m256i indices =
        _mm256_add_epi32(_mm256_set1_epi32(first), _mm256_set_epi32(7, 6, 5, 4, 3, 2, 1, 0));
    _mm256_storeu_si256((__m256i *)output, _mm256_mask_compress_epi32(indices, bits, indices));
    return __builtin_popcount(bits);
#elif LANES == 4
    static const int32_t lists[16][4] = {
        {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3},
    };
    __m128i list = _mm_loadu_si128((const __m128i *)lists[bits]);
    _mm_storeu_si128((__m128i *)output, _mm_add_epi32(_mm_set1_epi32(first), list));
    return __builtin_popcount(bits);
#else
    Index count = 0;
    UNROLLED (int k = 0; k < LANES; k++) output[count] = first + k, count += bits >> k & 1;
    return count;
#endif
}

/* Return the lanes at `indices` in the concatenation of `a` and `b`. */
INLINE Vector shuffle_lanes(Vector a, Vector b, Mask indices) {
#ifdef __clang__
    Vector operands[2] = {a, b};
    UNROLLED (int k = 0; k < LANES; k++) a[k] = operands[indices[k] / LANES][indices[k] % LANES];
    return a;
#else
    return __builtin_shuffle(a, b, indices);
#endif
}
