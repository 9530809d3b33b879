/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* IEEE 754 arithmetic on the bits of 4-byte and 8-byte numbers, since BPF has no floating point.
 *
 * Each function sets m->result. Where an operand or the result is infinite, NaN or subnormal, and where a result that
 * needs rounding meets an odd rounding mode, that result is unknown. */
#pragma once

#include "machine.h"

enum { ROUND_NEAREST, ROUND_DOWN, ROUND_UP, ROUND_TO_ZERO, ROUND_AS_SET };

INLINE u32 float_fraction_bits(u32 size)
{
    return size == 8 ? 52 : 23;
}

INLINE u64 float_sign_bit(u32 size)
{
    return 1ULL << ((size * 8 - 1) & 63);
}

INLINE u64 float_infinity(u32 size)
{
    return size == 8 ? 0x7ff0000000000000 : 0x7f800000;
}

INLINE u64 float_one(u32 size)
{
    return size == 8 ? 0x3ff0000000000000 : 0x3f800000;
}

/* a * b + c, rounded once. */
int float_multiply_add(Machine *m, u32 size, u64 a, u64 b, u64 c);
int float_divide(Machine *m, u32 size, u64 a, u64 b);
int float_square_root(Machine *m, u32 size, u64 a);
int float_resize(Machine *m, u32 size, u64 a, u32 new_size);
int float_from_integer(Machine *m, u32 size, s64 integer);
int float_to_integer(Machine *m, u32 size, u64 a, u32 rounding, u32 integer_size);
/* To a whole number, still as a float. */
int float_round(Machine *m, u32 size, u64 a, u32 rounding);
