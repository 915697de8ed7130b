/* Matrix-vector products, over the rows of a matrix and over its columns.
 *
 * A sum starts at +0 and so is never −0. Adding ±0 to it changes no bit, so a term whose factor
 * is 0 may be skipped, and a missing edge may be stored as a weight of 0. Both hold only while
 * all values are finite. */
#pragma once

#include "vectors.h"

/* The scalar factors of several sums. */
typedef struct {
    const double *data;            /* the first factor of the first sum */
    Index term_stride, sum_stride; /* the distance between terms, and between sums */
} StridedValues;

/* A view of a row-major matrix. */
typedef struct {
    double *data; /* element (0, 0) */
    Index stride; /* the distance between rows */
} Matrix;

/* Return the weights of a dense layer, with a row for each source. */
INLINE Matrix get_weight_matrix(const Network *network, const Layer *layer) {
    return (Matrix){network->columns[WEIGHT] + layer->first_slot, layer->padded_width};
}

/* Return the view that starts at (`row`, `column`). */
INLINE Matrix get_submatrix(Matrix matrix, Index row, Index column) {
    return (Matrix){matrix.data + row * matrix.stride + column, matrix.stride};
}

/* Whether a sum overwrites its destination, is initialized from it, or is added to it. */
typedef enum { STORE_OVERWRITE, STORE_CONTINUE, STORE_ADD } StoreMode;

/* Sums Σ value·(row of the matrix), over the same rows. */
typedef struct {
    StridedValues values; /* a factor for each sum and row */
    Matrix matrix;        /* the rows */
    Index row_count;      /* the terms in each sum */
    StoreMode mode;       /* how the sums are stored */
    const double *bias;   /* a last row, whose factor is 1, or NULL */
} Product;

#define FOR_EACH_TOTAL                                                                             \
    UNROLLED (int s = 0; s < sum_count; s++)                                                       \
        UNROLLED (int v = 0; v < vector_count; v++)

/* Add row `i` of the product to each of total[sum_count][vector_count]. */
INLINE void add_row(Vector total[GROUP_SIZE][REGISTERS], int sum_count, Product product, Index i,
                    int vector_count) {
    const double *values = product.values.data + i * product.values.term_stride;
    const Vector *element = (Vector *)get_submatrix(product.matrix, i, 0).data;
    UNROLLED (int v = 0; v < vector_count; v++, element++)
        UNROLLED (int s = 0; s < sum_count; s++)
            total[s][v] += values[s * product.values.sum_stride] * *element;
}

/* Compute `vector_count` vectors of GROUP_SIZE sums, or of one sum over the rows in `row_bits`. */
INLINE void multiply_strip(Matrix output, int sum_count, Product product, uint64_t row_bits,
                           int vector_count) {
    Vector total[GROUP_SIZE][REGISTERS];
    if (product.mode == STORE_CONTINUE)
        FOR_EACH_TOTAL total[s][v] = VECTOR_AT(output.data + s * output.stride + v * LANES);
    else FOR_EACH_TOTAL total[s][v] = broadcast_scalar(0);
    for (Index i = 0; sum_count > 1 && i < product.row_count; i++)
        add_row(total, sum_count, product, i, vector_count);
    for (; row_bits; row_bits &= row_bits - 1)
        add_row(total, sum_count, product, (unsigned)__builtin_ctzll(row_bits), vector_count);
    if (product.bias) FOR_EACH_TOTAL total[s][v] += VECTOR_AT(product.bias + v * LANES);
    if (product.mode == STORE_ADD)
        FOR_EACH_TOTAL total[s][v] += VECTOR_AT(output.data + s * output.stride + v * LANES);
    FOR_EACH_TOTAL VECTOR_AT(output.data + s * output.stride + v * LANES) = total[s][v];
}

/* Return a bit for each nonzero element of values[count], where count ≤ 64. */
INLINE uint64_t find_nonzero_values(const double *values, Index count) {
    uint64_t nonzero_bits = 0;
    for (Index k = 0; k < count; k += LANES)
        nonzero_bits |= (uint64_t)pack_mask(VECTOR_AT(values + k) != 0) << k;
    return nonzero_bits;
}

/* Load a block of LANES × LANES elements, transposed. */
INLINE void load_columns(Matrix block, Vector columns[LANES]) {
    UNROLLED (int k = 0; k < LANES; k++) columns[k] = VECTOR_AT(block.data + k * block.stride);
    transpose_block(columns);
}

/* Compute one sum with the matrix transposed, for `vector_count` vectors of `output` from `row`. */
INLINE void multiply_transposed(double *output, Product product, Index row, int vector_count) {
    Vector total[REGISTERS], columns[LANES], *results = (Vector *)(output + row);
    const double *values = product.values.data;
    UNROLLED (int v = 0; v < vector_count; v++)
        total[v] = product.mode == STORE_CONTINUE ? results[v] : broadcast_scalar(0);
    for (Index j = 0; j < product.row_count; j += LANES)
        UNROLLED (int v = 0; v < vector_count; v++) {
            load_columns(get_submatrix(product.matrix, row + v * LANES, j), columns);
            /* Half a block requires fewer shuffles. */
            UNROLLED (int k = 0; k < LANES / 2; k++) total[v] += values[j + k] * columns[k];
            if (j + LANES / 2 < product.row_count)
                UNROLLED (int k = LANES / 2; k < LANES; k++) total[v] += values[j + k] * columns[k];
        }
    UNROLLED (int v = 0; v < vector_count; v++) results[v] = total[v];
}
