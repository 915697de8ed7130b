/* The product of two matrices: the sums of a tile's forward or backward pass, or of its terms.
 *
 * The terms are split into blocks, so that each part of the right matrix is loaded once for all
 * sums. For groups of sums it is first packed into a contiguous panel that fits in the L1 cache; in
 * the backward pass, packing also transposes it. */
#pragma once

#include "products.h"
#include "values.h"

enum {
    BLOCK_SIZE = 64, /* terms in a block, so that their bit mask fits in one word */
    /* The vectors of each sum that fit in the registers: */
    MAX_SINGLE_STRIP = REGISTERS > 16 ? 16 : 13,
    MAX_GROUP_STRIP = REGISTERS / (GROUP_SIZE + 2)
};

/* output = values·matrix + bias */
typedef struct {
    Product product;
    Matrix output;                 /* a row for each sum */
    Index sum_count, padded_width; /* the rows and columns of `output` */
    bool is_transposed; /* if `matrix` is transposed, `sum_count` is a multiple of GROUP_SIZE */
} TileProduct;

/* Copy a strip of the block's matrix to panel[row_count][vector_count]. */
NOINLINE void pack_panel(Vector *panel, const TileProduct *block, Index column,
                         Index vector_count) {
    Matrix matrix = block->product.matrix;
    for (Index v = 0; block->is_transposed && v < vector_count; v++)
        for (Index i = 0; i < block->product.row_count; i += LANES) {
            Vector columns[LANES];
            load_columns(get_submatrix(matrix, column + v * LANES, i), columns);
            UNROLLED (int k = 0; k < LANES; k++) panel[(i + k) * vector_count + v] = columns[k];
        }
    for (Index i = 0; !block->is_transposed && i < block->product.row_count; i++)
        UNROLLED (int v = 0; v < MAX_GROUP_STRIP; v++)
            if (v < vector_count)
                *panel++ = VECTOR_AT(get_submatrix(matrix, i, column + v * LANES).data);
}

/* Compute one strip of the sums before `end`, GROUP_SIZE at a time. */
INLINE void multiply_groups(const TileProduct *block, Index end, Index column, int vector_count) {
    _Alignas(CACHE_LINE_BYTES) Vector panel[BLOCK_SIZE * MAX_GROUP_STRIP];
    pack_panel(panel, block, column, vector_count);
    Product product = block->product;
    product.matrix = (Matrix){(double *)panel, vector_count * LANES};
    if (product.bias) product.bias += column;
    for (Index s = 0; s < end; s += GROUP_SIZE) {
        multiply_strip(get_submatrix(block->output, s, column), GROUP_SIZE, product, 0,
                       vector_count);
        product.values.data += GROUP_SIZE * product.values.sum_stride;
    }
}

/* Compute one strip of each sum from `s`, with only the terms in its `row_bits`. */
INLINE void multiply_single_strips(const TileProduct *block, const uint64_t *row_bits, Index s,
                                   Index column, int vector_count) {
    Product product = block->product;
    product.matrix.data += column;
    if (product.bias) product.bias += column;
    for (; s < block->sum_count; s++) {
        product.values.data = block->product.values.data + s * product.values.sum_stride;
        if (row_bits[s] || product.bias || product.mode == STORE_OVERWRITE)
            multiply_strip(get_submatrix(block->output, s, column), 1, product, row_bits[s],
                           vector_count);
    }
}

/* Compute the sums from `s` one at a time. */
NOINLINE void multiply_sparse_sums(const TileProduct *block, const uint64_t *row_bits, Index s) {
    FOR_EACH_STRIP(block->padded_width, MAX_SINGLE_STRIP, multiply_single_strips, block, row_bits,
                   s);
}

/* Compute a product of at most BLOCK_SIZE terms. row_bits[sum_count] has a bit for each value that
 * may be nonzero. Grouped sums share each load of a row, but cannot skip zero terms. */
NOINLINE void multiply_block(const TileProduct *block, const uint64_t *row_bits) {
    Index grouped_count = block->sum_count - block->sum_count % GROUP_SIZE, nonzero_count = 0;
    FOR_EACH_SAMPLE (grouped_count) nonzero_count += __builtin_popcountll(row_bits[s]);
    if (10 * nonzero_count <= 7 * grouped_count * block->product.row_count) grouped_count = 0;
    if (grouped_count)
        FOR_EACH_STRIP(block->padded_width, MAX_GROUP_STRIP, multiply_groups, block, grouped_count);
    if (grouped_count < block->sum_count) multiply_sparse_sums(block, row_bits, grouped_count);
}

/* Compute a product with a sum for each sample, block by block. */
INLINE void multiply_tile(TileProduct block, bool has_sparse_values) {
    Product full_product = block.product, *product = &block.product;
    for (Index first = 0; first < full_product.row_count; first += BLOCK_SIZE) {
        product->values.data = full_product.values.data + first;
        product->matrix.data = full_product.matrix.data +
                               (block.is_transposed ? first : first * full_product.matrix.stride);
        product->row_count = min_index(BLOCK_SIZE, full_product.row_count - first);
        product->bias = first + BLOCK_SIZE < full_product.row_count ? NULL : full_product.bias;
        uint64_t row_bits[MAX_TILE_SIZE];
        FOR_EACH_SAMPLE (block.sum_count)
            row_bits[s] =
                has_sparse_values
                    ? find_nonzero_values(product->values.data + s * full_product.values.sum_stride,
                                          product->row_count)
                    : UINT64_MAX >> (BLOCK_SIZE - product->row_count);
        multiply_block(&block, row_bits);
        product->mode = STORE_CONTINUE;
    }
}
