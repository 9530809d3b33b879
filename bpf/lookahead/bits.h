/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Arithmetic that BPF has no instruction for. */
#pragma once

#include "../platform.h"

typedef struct {
    u64 high, low;
} Wide;

INLINE Wide wide_multiply(u64 a, u64 b)
{
    u64 low = (u64)(u32)a * (u32)b;
    u64 middle = (a >> 32) * (u32)b + (low >> 32);
    u64 other_middle = (u64)(u32)a * (b >> 32) + (u32)middle;
    return (Wide){(a >> 32) * (b >> 32) + (middle >> 32) + (other_middle >> 32), a * b};
}

INLINE Wide wide_negate(Wide a)
{
    return (Wide){~a.high + (a.low == 0), -a.low};
}

/* Bit n of each is the carry or borrow out of bit n of a + b or a - b, given the result. */
INLINE u64 carries(u64 a, u64 b, u64 sum)
{
    return (a & b) | ((a | b) & ~sum);
}

INLINE u64 borrows(u64 a, u64 b, u64 difference)
{
    return (~a & b) | ((~a | b) & difference);
}

/* Both give 64 for 0. */
INLINE u32 trailing_zeros(u64 value)
{
    return (u32)__builtin_popcountll(~value & (value - 1));
}

INLINE u32 leading_zeros(u64 value)
{
    for (int shift = 1; shift < 64; shift *= 2)
        value |= value >> shift;
    return (u32)__builtin_popcountll(~value);
}
