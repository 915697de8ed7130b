/* Index arithmetic, and the requirements on the compiler. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__FAST_MATH__) || FLT_EVAL_METHOD == 2
#error "-ffast-math and x87 arithmetic round differently from Python's floats"
#endif

typedef ptrdiff_t Index;

/* Return the smaller of `a` and `b`. */
static inline Index min_index(Index a, Index b) { return a < b ? a : b; }

/* Return the larger of `a` and `b`. */
static inline Index max_index(Index a, Index b) { return a > b ? a : b; }

/* Return the smallest multiple of `unit` that is at least `count`. */
static inline Index round_up(Index count, Index unit) { return (count + unit - 1) / unit * unit; }
