/* An allocator for arrays that are freed together. */
#pragma once

#include <setjmp.h>

#include "common.h"

enum { CACHE_LINE_BYTES = 64 };

typedef struct {
    void **last_block;  /* a linked list: each block starts with a pointer to the previous one */
    jmp_buf on_failure; /* the `longjmp` target if an allocation fails */
} Arena;

/* Return a zeroed array that starts on a cache line. */
static inline void *allocate_zeros(Arena *arena, size_t count, size_t item_size) {
    void **block = calloc(1, sizeof *block + CACHE_LINE_BYTES + count * item_size);
    if (!block) longjmp(arena->on_failure, 1);
    *block = arena->last_block;
    arena->last_block = block;
    char *start = (char *)(block + 1);
    return start + -(uintptr_t)start % CACHE_LINE_BYTES;
}

/* Assign `count` zeroed items from the arena of `network` to the pointer `array`. */
#define ALLOCATE(network, array, count)                                                            \
    ((array) = allocate_zeros(&(network)->arena, count, sizeof *(array)))
