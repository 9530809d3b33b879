/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Instructions that test, find, count and gather bits, those on mask registers included. */
#include "execute.h"
#include "flags.h"

INLINE Word test_bit(Machine *m, const Instruction *in, Word a, Word b)
{
    u32 last = in->size * 8 - 1;
    Word bit = {1ULL << (b.value & last & 63), all_if_any(b.unknown & last)};
    u64 unknown = is_nonzero((a.unknown & bit.value) | bit.unknown);
    flags_write(m, in, 0, (u32)is_nonzero(a.value & bit.value) * CF, (u32)unknown * CF | OF | SF | PF);
    return in->op == OP_BTS ? word_or(a, bit) : in->op == OP_BTR ? word_and(a, word_not(bit)) : word_xor(a, bit);
}

/* Unknown bits beyond the first 1 do not matter, which is how string routines read past a string's end. */
INLINE Word find_bit(Machine *m, const Instruction *in, Word b)
{
    u32 bits = in->source_size * 8, top = top_shift(in->source_size);
    bool from_low = in->op == OP_BSF || in->op == OP_TZCNT;
    u64 may = b.value | b.unknown, must = b.value & ~b.unknown;
    u32 least = from_low ? trailing_zeros(may) : leading_zeros(may << top);
    u32 most = from_low ? trailing_zeros(must) : leading_zeros(must << top);
    u64 unknown = all_if_any(least ^ most), is_zero = is_nonzero(may) ^ 1;
    if (in->op == OP_TZCNT || in->op == OP_LZCNT) {
        u32 count = is_zero ? bits : least;
        flags_write(m, in, 0, (u32)(is_zero * CF | (is_nonzero(count) ^ 1) * ZF), (u32)unknown | OF | SF | PF);
        return (Word){count, unknown};
    }
    flags_write(m, in, 0, (u32)is_zero * ZF, (u32)unknown | CF | OF | SF | PF);
    /* For 0 the destination is undefined. CPUs leave all of it as it was, so the decoder makes this a 64-bit write. */
    return (Word){from_low ? least : bits - 1 - least, unknown | -is_zero};
}

GLOBAL u64 bit_ops_gather(u64 value, u64 mask, int deposit)
{
    u64 result = 0, next = 0, to_mask = all_if_any(deposit);
    for (int bit = 0; bit < 64; bit++) {
        u64 used = mask >> bit & 1;
        result |= ((value >> (next & 63) & used) << bit & to_mask) | ((value >> bit & used) << (next & 63) & ~to_mask);
        next += used;
    }
    return result;
}

/* All ones below bit number count, which may be 64 or more. */
INLINE u64 low_bits(u64 count)
{
    return count >= 64 ? ~0ULL : (1ULL << count) - 1;
}

/* BMI's instructions set ZF and SF from the result, and CF in their own ways. */
INLINE Word with_flags(Machine *m, const Instruction *in, Word result, u64 carry, u64 unknown_carry)
{
    flags_write(m, in, 0, (u32)(flags_of_result(result.value << top_shift(in->size)) | carry * CF),
                flags_unknown_of_result(result, in->size) | (u32)is_nonzero(unknown_carry) * CF | PF);
    return result;
}

INLINE Word field(Machine *m, const Instruction *in, Word a, Word control)
{
    u64 start = (u8)control.value, length = (u8)(control.value >> 8);
    if (in->op == OP_BZHI) {
        Word kept = {low_bits(start), all_if_any((u8)control.unknown)};
        return with_flags(m, in, word_and(a, kept), start >= in->size * 8U, kept.unknown);
    }
    u64 kept = start < 64 ? low_bits(length) : 0;
    Word result = {a.value >> (start & 63) & kept,
                   (a.unknown >> (start & 63) & kept) | all_if_any((u16)control.unknown)};
    with_flags(m, in, result, 0, 0);
    m->unknown_flags |= SF;
    return result;
}

GLOBAL int execute_bits(Machine *m, const Instruction *in)
{
    if (!m || !in)
        return 0;
    Word a = operand_left(m, in), b = operand_right(m, in);
    u64 unknown = all_if_any(b.unknown), nonzero = is_nonzero(b.value);
    switch (in->op) {
    case OP_BT ... OP_BTC:
        m->result = test_bit(m, in, a, b);
        break;
    case OP_BSF ... OP_LZCNT:
        m->result = find_bit(m, in, b);
        break;
    case OP_POPCNT:
        m->result = (Word){__builtin_popcountll(b.value), unknown};
        flags_write(m, in, 1, (u32)(nonzero ^ 1) * ZF, (u32)unknown);
        break;
    case OP_BLSR:
        m->result = with_flags(m, in, (Word){b.value & (b.value - 1), unknown}, nonzero ^ 1, unknown);
        break;
    case OP_BLSMSK:
        m->result = with_flags(m, in, (Word){b.value ^ (b.value - 1), unknown}, nonzero ^ 1, unknown);
        break;
    case OP_BLSI:
        m->result = with_flags(m, in, (Word){b.value & -b.value, unknown}, nonzero, unknown);
        break;
    case OP_BZHI:
    case OP_BEXTR:
        m->result = field(m, in, a, b);
        break;
    case OP_PDEP:
    case OP_PEXT:
        m->budget -= 16;
        m->result = (Word){bit_ops_gather(a.value, b.value, in->op == OP_PDEP), unknown | all_if_any(a.unknown)};
        break;
    case OP_KORTEST:
    case OP_KTEST: {
        Word for_zero = in->op == OP_KTEST ? word_and(a, b) : word_or(a, b);
        Word for_carry = in->op == OP_KTEST ? word_and(word_not(a), b) : word_not(for_zero);
        flags_for_test(m, in, for_zero, word_cut(for_carry, in->source_size));
        break;
    }
    case OP_KUNPACK: {
        u32 half = in->source_size / 2;
        a = word_cut(a, half), b = word_cut(b, half);
        m->result = (Word){a.value << (half * 8 & 63) | b.value, a.unknown << (half * 8 & 63) | b.unknown};
        break;
    }
    default:
        return machine_stop(m, END_INSTRUCTION);
    }
    return 0;
}
