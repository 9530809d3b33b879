/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Integer arithmetic that is too rare for the main loop. */
#include "execute.h"
#include "flags.h"

/* The two halves of a double-size value go to RDX and RAX, or for bytes to AH and AL. */
INLINE void write_pair(Machine *m, u32 size, Wide pair, u64 unknown)
{
    if (size == 1) {
        word_assign(&m->reg[RAX], (Word){pair.high << 8 | (u8)pair.low, unknown}, 2);
    } else {
        word_assign(&m->reg[RAX], (Word){pair.low, unknown}, size);
        word_assign(&m->reg[RDX], (Word){pair.high, unknown}, size);
    }
}

INLINE Word multiply(Machine *m, const Instruction *in, Word a, Word b)
{
    u32 size = in->size;
    bool is_signed = in->op == OP_IMUL || in->op == OP_IMUL_WIDE;
    u64 x = is_signed ? (u64)sign_extend(a.value, size) : a.value;
    u64 y = is_signed ? (u64)sign_extend(b.value, size) : b.value;
    u64 unknown = all_if_any(a.unknown | b.unknown);
    Wide product = wide_multiply(x, y);
    if (size < 8)
        product.high = product.low >> (size * 8 & 63);
    else if (is_signed)
        product.high -= (y & (u64)((s64)x >> 63)) + (x & (u64)((s64)y >> 63));

    u64 high_if_it_fits = is_signed ? (u64)(sign_extend(product.low, size) >> 63) : 0;
    u64 overflowed = all_if_any((product.high ^ high_if_it_fits) & size_mask(size));
    flags_write(m, in, 0, (u32)overflowed, (u32)unknown | ZF | SF | PF);
    if (in->op == OP_MULX) {
        word_assign(machine_reg(m, in->condition), (Word){product.low, unknown}, size);
        return (Word){product.high, unknown};
    }
    if (in->op != OP_IMUL)
        write_pair(m, size, product, unknown);
    return (Word){product.low, unknown};
}

/* Long division, a bit at a time. high must be below divisor. */
GLOBAL u64 arithmetic_divide_wide(u64 high, u64 low, u64 divisor)
{
    for (int bit = 0; bit < 64; bit++) {
        u64 spilled = high >> 63;
        high = high << 1 | low >> 63;
        u64 fits = spilled | (~borrows(high, divisor, high - divisor) >> 63);
        high -= divisor & -fits;
        low = low << 1 | fits;
    }
    return low;
}

GLOBAL int arithmetic_divide(Machine *m, const Instruction *in)
{
    if (!m || !in)
        return 0;
    u32 size = in->size;
    Word low = word_cut(m->reg[RAX], size), divisor = operand_right(m, in);
    Word high = word_cut(size == 1 ? (Word){m->reg[RAX].value >> 8, m->reg[RAX].unknown >> 8} : m->reg[RDX], size);
    m->unknown_flags = ALL_FLAGS;
    if (low.unknown | high.unknown | divisor.unknown) {
        write_pair(m, size, (Wide){0, 0}, ~0ULL);
        return 0;
    }

    /* Divide the magnitudes. Each sign is 0 or all ones. */
    bool is_signed = in->op == OP_IDIV;
    u64 sign = is_signed ? (u64)(sign_extend(high.value, size) >> 63) : 0;
    u64 divisor_sign = is_signed ? (u64)(sign_extend(divisor.value, size) >> 63) : 0;
    u64 by = ((divisor.value ^ divisor_sign) - divisor_sign) & size_mask(size);
    Wide dividend = {high.value, low.value};
    if (size < 8)
        dividend = (Wide){sign, (high.value | (sign & ~size_mask(size))) << (size * 8 & 63) | low.value};
    if (sign)
        dividend = wide_negate(dividend);
    if (dividend.high >= by)
        return machine_stop(m, END_FAULT);
    u64 quotient = dividend.high ? arithmetic_divide_wide(dividend.high, dividend.low, by) : dividend.low / by;
    u64 remainder = dividend.low - quotient * by, quotient_sign = sign ^ divisor_sign;
    if (quotient > (is_signed ? size_mask(size) / 2 - quotient_sign : size_mask(size)))
        return machine_stop(m, END_FAULT);
    write_pair(m, size, (Wide){(remainder ^ sign) - sign, (quotient ^ quotient_sign) - quotient_sign}, 0);
    return 0;
}

/* Rotations, and the double shifts: a rotation is a double shift that takes its new bits from the operand itself. */
GLOBAL int arithmetic_funnel_shift(Machine *m, const Instruction *in)
{
    if (!m || !in)
        return 0;
    bool rotates = in->op == OP_ROL || in->op == OP_ROR, leftward = in->op == OP_ROL || in->op == OP_SHLD;
    u32 bits = in->size * 8, top = top_shift(in->size);
    Word a = operand_left(m, in), b = rotates ? a : operand_right(m, in);
    Word count = shift_count(in, *machine_reg(m, rotates ? in->right : in->condition));
    u32 by = (u32)count.value & (bits - 1), rest = (bits - by) & 63;
    u64 unknown = all_if_any(a.unknown | b.unknown | count.unknown | (rotates ? 0 : count.value - by));

    u64 value = leftward ? a.value << (by & 63) | b.value >> rest : a.value >> (by & 63) | b.value << rest;
    m->result = (Word){by ? value : a.value, unknown};
    if (count.value == 0 && !count.unknown)
        return 0;
    u64 carry = (leftward ? a.value >> (rest & (bits - 1)) : a.value >> ((by - 1) & (bits - 1) & 63)) & 1;
    u64 overflow = (a.value ^ m->result.value) << top >> 63;
    flags_write(m, in, value, (u32)(flags_of_result(value << top) | carry * CF | overflow * OF),
                (u32)(unknown | is_nonzero(count.value - 1) * OF));
    return 0;
}

/* CRC-32C, as SSE 4.2 has it. */
GLOBAL u64 arithmetic_crc32(u64 crc, u64 data, u32 size)
{
    crc = (u32)crc ^ data;
    for (u32 bit = 0; bit < 64 && bit < size * 8; bit++)
        crc = crc >> 1 ^ (0x82f63b78 & -(crc & 1));
    return crc;
}

GLOBAL int execute_arithmetic(Machine *m, const Instruction *in)
{
    if (!m || !in)
        return 0;
    Word a = operand_left(m, in), b = operand_right(m, in);
    u32 top = top_shift(in->size);
    switch (in->op) {
    case OP_ADC:
    case OP_SBB:
        a.unknown |= m->unknown_flags & CF;
        m->result = add_with_flags(m, in, a, b, m->flags & CF, in->op == OP_SBB);
        break;
    case OP_NOT:
        m->result = word_not(b);
        break;
    case OP_AND_NOT:
        m->result = flags_for_logic(m, in, word_and(word_not(a), b));
        m->unknown_flags |= in->flags & PF;
        break;
    case OP_XNOR:
        m->result = word_not(word_xor(a, b));
        break;
    case OP_ROL ... OP_SHRD:
        return arithmetic_funnel_shift(m, in);
    case OP_IMUL ... OP_MULX:
        m->result = multiply(m, in, a, b);
        break;
    case OP_DIV:
    case OP_IDIV:
        return arithmetic_divide(m, in);
    case OP_SIGN_FILL:
        m->result = (Word){(s64)(b.value << top) >> 63, (s64)(b.unknown << top) >> 63};
        break;
    case OP_BYTE_SWAP:
        m->result = (Word){__builtin_bswap64(b.value) >> top, __builtin_bswap64(b.unknown) >> top};
        break;
    case OP_CRC32:
        m->budget -= 2 * in->source_size;
        m->result = (Word){arithmetic_crc32(a.value, b.value, in->source_size), (u32)all_if_any(a.unknown | b.unknown)};
        break;
    default:
        return machine_stop(m, END_INSTRUCTION);
    }
    return 0;
}
