/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#include "soft_float.h"
#include "bits.h"

/* digits * 2^scale. Unless the number is 0, the top bit of digits is set. */
typedef struct {
    u64 digits;
    s64 scale;
    u64 negative;
} Real;

INLINE s64 exponent_bias(u32 size)
{
    return size == 8 ? 1023 : 127;
}

INLINE u64 magnitude_of(u32 size, u64 bits)
{
    return bits & (float_sign_bit(size) - 1);
}

/* Zero, or a normal number. */
INLINE bool float_is_ordinary(u32 size, u64 bits)
{
    u64 magnitude = magnitude_of(size, bits);
    return ((is_nonzero(magnitude) ^ 1) | is_nonzero(magnitude >> float_fraction_bits(size))) &
           (magnitude - float_infinity(size)) >> 63;
}

INLINE Real unpack(u32 size, u64 bits)
{
    u64 magnitude = magnitude_of(size, bits);
    u32 fraction = float_fraction_bits(size);
    return (Real){(magnitude << (63 - fraction) | 1ULL << 63) & all_if_any(magnitude),
                  (s64)(magnitude >> fraction) - exponent_bias(size) - 63, is_nonzero(bits & float_sign_bit(size))};
}

INLINE int give(Machine *m, u64 value)
{
    m->result = (Word){value, 0};
    return 0;
}

INLINE int give_up(Machine *m)
{
    m->result = (Word){0, ~0ULL};
    return 0;
}

/* Rounds to nearest, ties to even. digits need not be normalized; its lowest bit stands for any that were lost. */
GLOBAL int float_pack(Machine *m, u32 size, u64 digits, s64 scale, u64 negative)
{
    if (!m)
        return 0;
    u64 sign = float_sign_bit(size) & -negative;
    if (digits == 0)
        return give(m, sign);
    u32 fraction = float_fraction_bits(size), unused = leading_zeros(digits) & 63;
    digits <<= unused;
    s64 exponent = scale - unused + 63 + exponent_bias(size);
    u64 kept = digits >> (63 - fraction), lost = digits << (fraction + 1);
    if (exponent <= 0 || exponent > 2 * exponent_bias(size) || (lost && m->odd_float_mode))
        return give_up(m);
    /* The leading 1 of kept adds to the exponent, as does a carry out of rounding. */
    u64 rounds_up = lost >> 63 & (is_nonzero(lost << 1) | kept);
    return give(m, sign | (((u64)(exponent - 1) << fraction) + kept + rounds_up));
}

INLINE Wide shift_right_sticky(Wide value, u64 by)
{
    if (by == 0)
        return value;
    if (by >= 127)
        return (Wide){0, is_nonzero(value.high | value.low)};
    if (by >= 64)
        return (Wide){0, value.high >> (by - 64) | is_nonzero(value.low | value.high << (127 - by) << 1)};
    return (Wide){value.high >> by, value.high << (64 - by) | value.low >> by | is_nonzero(value.low << (64 - by))};
}

GLOBAL int float_multiply_add(Machine *m, u32 size, u64 a, u64 b, u64 c)
{
    if (!m)
        return 0;
    if (!float_is_ordinary(size, a) || !float_is_ordinary(size, b) || !float_is_ordinary(size, c))
        return give_up(m);
    Real x = unpack(size, a), y = unpack(size, b), z = unpack(size, c);
    u64 negative = x.negative ^ y.negative;
    if (x.digits == 0 || y.digits == 0) {
        if (z.digits || negative == z.negative)
            return give(m, c);
        return m->odd_float_mode ? give_up(m) : give(m, 0);
    }

    /* Both terms stay below 2^126, so that their sum or difference fits with its sign. */
    Wide product = wide_multiply(x.digits >> 1, y.digits >> 1), addend = {z.digits >> 2, 0};
    s64 scale = x.scale + y.scale + 2, addend_scale = z.digits ? z.scale - 62 : scale;
    if (addend_scale > scale) {
        product = shift_right_sticky(product, addend_scale - scale);
        scale = addend_scale;
    } else {
        addend = shift_right_sticky(addend, scale - addend_scale);
    }
    if (negative != z.negative)
        addend = wide_negate(addend);
    u64 low = product.low + addend.low;
    Wide sum = {product.high + addend.high + (carries(product.low, addend.low, low) >> 63), low};
    if (sum.high >> 63) {
        sum = wide_negate(sum);
        negative ^= 1;
    }
    if (!(sum.high | sum.low))
        return m->odd_float_mode ? give_up(m) : give(m, 0);
    u32 excess = 64 - leading_zeros(sum.high);
    return float_pack(m, size, shift_right_sticky(sum, excess).low, scale + excess, negative);
}

GLOBAL int float_divide(Machine *m, u32 size, u64 a, u64 b)
{
    if (!m)
        return 0;
    Real x = unpack(size, a), y = unpack(size, b);
    u64 rest = x.digits >> 11, divisor = y.digits >> 11, quotient = 0;
    if (!float_is_ordinary(size, a) || !float_is_ordinary(size, b) || divisor == 0)
        return give_up(m);
    for (int round = 0; round < 6; round++) {
        quotient = (quotient << 10) + (rest << 10) / divisor;
        rest = (rest << 10) % divisor;
    }
    return float_pack(m, size, quotient | is_nonzero(rest), x.scale - y.scale - 60, x.negative ^ y.negative);
}

GLOBAL int float_square_root(Machine *m, u32 size, u64 a)
{
    if (!m)
        return 0;
    Real x = unpack(size, a);
    if (!float_is_ordinary(size, a) || (x.negative && x.digits))
        return give_up(m);
    /* Each round brings down two bits of the operand and gives one bit of the root. */
    u64 odd = x.scale & 1, digits = x.digits >> odd, root = 0, rest = 0;
    for (int bit = 0; bit < 58; bit++) {
        rest = rest << 2 | digits >> 62;
        digits <<= 2;
        u64 trial = root << 2 | 1, fits = ~(rest - trial) >> 63;
        rest -= trial & -fits;
        root = root << 1 | fits;
    }
    return float_pack(m, size, root | is_nonzero(rest), ((x.scale + (s64)odd) >> 1) - 26, x.negative);
}

GLOBAL int float_resize(Machine *m, u32 size, u64 a, u32 new_size)
{
    if (!m)
        return 0;
    Real x = unpack(size, a);
    return float_is_ordinary(size, a) ? float_pack(m, new_size, x.digits, x.scale, x.negative) : give_up(m);
}

GLOBAL int float_from_integer(Machine *m, u32 size, s64 integer)
{
    u64 sign = (u64)(integer >> 63);
    return float_pack(m, size, ((u64)integer ^ sign) - sign, 0, sign & 1);
}

/* Sets m->result to the rounded magnitude of a number below 2^64. */
GLOBAL int float_whole_part(Machine *m, u32 size, u64 a, u32 rounding)
{
    if (!m)
        return 0;
    Real x = unpack(size, a);
    Wide parts = shift_right_sticky((Wide){x.digits, 0}, -x.scale);
    if (!float_is_ordinary(size, a) || (rounding >= ROUND_AS_SET && parts.low && m->odd_float_mode))
        return give_up(m);
    if (rounding == ROUND_NEAREST || rounding >= ROUND_AS_SET)
        return give(m, parts.high + (parts.low >> 63 & (is_nonzero(parts.low << 1) | parts.high)));
    return give(m, parts.high + (parts.low && rounding == (x.negative ? ROUND_DOWN : ROUND_UP)));
}

GLOBAL int float_to_integer(Machine *m, u32 size, u64 a, u32 rounding, u32 integer_size)
{
    if (!m)
        return 0;
    /* What does not fit, NaN included, becomes the most negative integer. */
    u64 limit = float_sign_bit(integer_size);
    Real x = unpack(size, a);
    if (x.scale >= 0)
        return give(m, limit);
    float_whole_part(m, size, a, rounding);
    u64 whole = m->result.value;
    m->result.value = whole >= limit ? limit : (whole ^ -x.negative) + x.negative;
    return 0;
}

GLOBAL int float_round(Machine *m, u32 size, u64 a, u32 rounding)
{
    if (!m)
        return 0;
    Real x = unpack(size, a);
    if (x.scale >= 0)
        return float_is_ordinary(size, a) ? give(m, a) : give_up(m);
    float_whole_part(m, size, a, rounding);
    return m->result.unknown ? 0 : float_pack(m, size, m->result.value, 0, x.negative);
}
