/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The status flags. One that the manuals leave undefined is unknown. AF is not kept: nothing we model reads it. */
#pragma once

#include "bits.h"
#include "machine.h"

/* Changes only the flags that the instruction writes. PF comes from the low byte of result. */
INLINE void flags_write(Machine *m, const Instruction *in, u64 result, u32 flags, u32 unknown)
{
    u32 written = in->flags;
    m->flags = (m->flags & ~written) | (flags & written);
    m->unknown_flags = (m->unknown_flags & ~written) | (unknown & written);
    if (written & PF)
        m->parity_of = result;
}

/* ZF and SF, of a result that has been shifted to the top of the word. */
INLINE u32 flags_of_result(u64 top)
{
    return (u32)((is_nonzero(top) ^ 1) * ZF | (top >> 63) * SF);
}

/* Which of ZF, SF and PF a partly unknown result leaves unknown. One known 1 is enough to settle ZF. */
INLINE u32 flags_unknown_of_result(Word result, u32 size)
{
    result = word_cut(result, size);
    if (!result.unknown)
        return 0;
    u64 zero_is_open = is_nonzero(result.value & ~result.unknown) ^ 1;
    return (u32)(zero_is_open * ZF | (result.unknown << top_shift(size) >> 63) * SF | PF);
}

INLINE Word flags_for_logic(Machine *m, const Instruction *in, Word result)
{
    flags_write(m, in, result.value, flags_of_result(result.value << top_shift(in->size)),
                flags_unknown_of_result(result, in->size));
    return result;
}

/* The vector and mask tests: ZF and CF tell whether each of two words is 0, and the other flags are cleared. */
INLINE void flags_for_test(Machine *m, const Instruction *in, Word for_zero, Word for_carry)
{
    u32 flags = (u32)((is_nonzero(for_zero.value) ^ 1) * ZF | (is_nonzero(for_carry.value) ^ 1) * CF);
    flags_write(m, in, 1, flags,
                (flags_unknown_of_result(for_zero, 8) & ZF) | (flags_unknown_of_result(for_carry, 8) & ZF) / ZF * CF);
}

/* a + b + carry, or with subtract a - b - carry. */
INLINE Word add_with_flags(Machine *m, const Instruction *in, Word a, Word b, u64 carry, bool subtract)
{
    u32 shift = top_shift(in->size);
    u64 value = subtract ? a.value - b.value - carry : a.value + b.value + carry;
    u64 x = a.value << shift, y = b.value << shift, top = value << shift;
    u64 carried = subtract ? borrows(x, y, top) : carries(x, y, top);
    u64 overflowed = (x ^ top) & (subtract ? x ^ y : y ^ top);
    u64 unknown = all_if_any((a.unknown | b.unknown) << shift);
    flags_write(m, in, value, (u32)(flags_of_result(top) | (carried >> 63) * CF | (overflowed >> 63) * OF),
                (u32)unknown);
    return (Word){value, unknown};
}

/* All ones if the condition, numbered as in Jcc's opcode, holds. */
INLINE Word flags_test(const Machine *m, u32 condition)
{
    /* For each pair of conditions: its truth for the sixteen values of CF, ZF, SF and OF, and the flags it reads. */
    static const struct {
        u16 truth, reads;
    } conditions[8] = {
        {0xff00, OF}, {0xaaaa, CF}, {0xcccc, ZF},      {0xeeee, CF | ZF},
        {0xf0f0, SF}, {0, PF},      {0x0ff0, SF | OF}, {0xcffc, ZF | SF | OF},
    };
    u64 pair = wrap(condition >> 1, 8), holds = conditions[pair].truth >> (m->flags & 15);
    u32 reads = conditions[pair].reads;
    if (RARELY(reads == PF))
        holds = 0x9669 >> ((m->parity_of ^ m->parity_of >> 4) & 15);
    return (Word){-((holds ^ condition) & 1), all_if_any(m->unknown_flags & reads)};
}
