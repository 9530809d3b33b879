/* Arithmetic on counts, which stop at the largest value and never wrap. */
#pragma once

#include <stdint.h>

static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

static inline uint64_t saturating_multiply(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

/* Exact for a factor of 1. A count that was not 0 stays so, since compilers take 0 to mean "never ran". */
static inline uint64_t saturating_scale(uint64_t count, double factor)
{
    if (factor == 1 || count == 0)
        return count;
    double scaled = (double)count * factor + 0.5;
    return scaled >= 0x1p64 ? UINT64_MAX : scaled >= 1 ? (uint64_t)scaled : 1;
}
