/* Vector operations. Each lane holds a separate sum, so no sum is reordered. */
#pragma once

#include "lanes.h"

/* Split `padded_width` into strips of up to `max_vectors` vectors, and call function(…, column,
 * vector_count) on each. Each count is compiled separately, so a strip is held in registers. */
/* clang-format off */
#define FOR_EACH_STRIP(padded_width, max_vectors, function, ...)                                   \
    for (Index column = 0; column < (padded_width); column += (max_vectors) * LANES)               \
        switch (min_index(max_vectors, (size_t)((padded_width) - column) / LANES)) {               \
            REPEAT_1_TO_16(STRIP_CASE, max_vectors, function, __VA_ARGS__)                         \
        }
#define STRIP_CASE(vector_count, max_vectors, function, ...)                                       \
    case vector_count:                                                                             \
        if (vector_count <= (max_vectors)) function(__VA_ARGS__, column, vector_count);            \
        break;
#define REPEAT_1_TO_16(F, ...)                                                                     \
    F(1, __VA_ARGS__)  F(2, __VA_ARGS__)  F(3, __VA_ARGS__)  F(4, __VA_ARGS__)                     \
    F(5, __VA_ARGS__)  F(6, __VA_ARGS__)  F(7, __VA_ARGS__)  F(8, __VA_ARGS__)                     \
    F(9, __VA_ARGS__)  F(10, __VA_ARGS__) F(11, __VA_ARGS__) F(12, __VA_ARGS__)                    \
    F(13, __VA_ARGS__) F(14, __VA_ARGS__) F(15, __VA_ARGS__) F(16, __VA_ARGS__)
/* clang-format on */

/* Return a vector with `x` in each lane. */
INLINE Vector broadcast_scalar(double x) { return x - (Vector){0}; }

/* `select_lanes` and `compute_fma`, for any mix of vectors and scalars. */
#define SELECT(mask, a, b) select_lanes(mask, (a) - (Vector){0}, (b) - (Vector){0})
#define FMA(a, b, c) compute_fma((a) - (Vector){0}, (b) - (Vector){0}, (c) - (Vector){0})

/* Return |x| in each lane. */
INLINE Vector compute_abs(Vector x) { return (Vector)((Mask)x & INT64_MAX); }

/* Return `x` with the sign bit of `sign` added. */
INLINE Vector copy_sign(Vector x, Vector sign) {
    return (Vector)((Mask)x | ((Mask)sign & INT64_MIN));
}

/* Return −1, 0 or 1 in each lane; 0 for NaN. */
INLINE Vector compute_sign(Vector x) { return SELECT(x > 0, 1, SELECT(x < 0, -1, 0)); }

/* Return a mask of the first `count` lanes. */
INLINE Mask get_first_lanes(Index count) {
    Mask lanes = {0};
    UNROLLED (int k = 0; k < LANES; k++) lanes[k] = k;
    return lanes < count;
}

/* Store the first `count` lanes of `x` at `address`, and rewrite the other lanes unchanged. */
INLINE void merge_lanes(double *address, Vector x, Index count) {
    VECTOR_AT(address) = SELECT(get_first_lanes(count), x, VECTOR_AT(address));
}

/* Return whether any lane of `mask` is nonzero. */
INLINE bool is_any_set(Mask mask) { return pack_mask(mask != 0); }

/* Return LANES bits of the bit set `bits` from index `first`, one in each lane. */
INLINE Mask load_mask(const uint8_t *bits, size_t first) {
    Mask lane_bits = {0};
    UNROLLED (int lane = 0; lane < LANES; lane++) lane_bits[lane] = 1 << lane;
    return (lane_bits & (bits[first / 8] >> first % 8)) != 0;
}

/* Return a mask that is nonzero where `x` is not finite: elsewhere, x − x is +0. */
INLINE Mask find_non_finite(Vector x) { return (Mask)(x - x); }

/* `find_non_finite` for `row_count` rows of `width` values. `width` is a multiple of LANES. */
INLINE Mask find_any_non_finite(const double *values, Index width, Index row_count, Index stride) {
    Mask non_finite = {0};
    for (Index s = 0; s < row_count; s++, values += stride)
        for (Index k = 0; k < width; k += LANES)
            non_finite |= find_non_finite(VECTOR_AT(values + k));
    return non_finite;
}

/* Return the values at offsets[LANES]. */
INLINE Vector gather_vector(const double *values, const int32_t *offsets) {
    Vector result = {0};
    UNROLLED (int k = 0; k < LANES; k++) result[k] = values[offsets[k]];
    return result;
}

/* Transpose in place, by swapping the off-diagonal blocks, from the largest to the smallest. Then
 * the first half of the result depends on only half of the shuffles. */
INLINE void transpose_block(Vector square[LANES]) {
    UNROLLED (int size = LANES / 2; size; size /= 2) {
        Mask indices = {0};
        UNROLLED (int k = 0; k < LANES; k++) indices[k] = k & size ? LANES + k - size : k;
        UNROLLED (int i = 0; i < LANES; i++) {
            if (i & size) continue;
            Vector upper_row = square[i], lower_row = square[i + size];
            square[i] = shuffle_lanes(upper_row, lower_row, indices);
            square[i + size] = shuffle_lanes(upper_row, lower_row, indices + size);
        }
    }
}
