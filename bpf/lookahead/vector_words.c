/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Vector instructions whose elements do not cross 64-bit words, computed for a whole word at once. */
#include "bits.h"
#include "vector.h"

INLINE u64 lanes_add(Lanes lanes, u64 a, u64 b)
{
    return ((a & ~lanes.highest) + (b & ~lanes.highest)) ^ ((a ^ b) & lanes.highest);
}

INLINE u64 lanes_subtract(Lanes lanes, u64 a, u64 b)
{
    return ((a | lanes.highest) - (b & ~lanes.highest)) ^ ((a ^ ~b) & lanes.highest);
}

INLINE u64 lanes_less(Lanes lanes, u64 a, u64 b, bool is_signed)
{
    u64 flip = is_signed ? lanes.highest : 0;
    return lanes_spread(lanes, borrows(a ^ flip, b ^ flip, lanes_subtract(lanes, a, b)));
}

/* The predicates of vpcmp: equal, less, less or equal, false, then their opposites. */
INLINE u64 lanes_compare(Lanes lanes, u64 a, u64 b, u32 predicate, bool is_signed)
{
    u64 equal = ~lanes_nonzero(lanes, a ^ b) & -(u64)(~predicate & 1);
    u64 less = lanes_less(lanes, a, b, is_signed) & -(u64)((predicate ^ predicate >> 1) & 1);
    return (equal | less) ^ -(u64)(predicate >> 2 & 1);
}

INLINE u64 lanes_shift(Lanes lanes, u32 op, u64 word, u32 by)
{
    u64 signs = op == OP_V_SAR ? lanes_spread(lanes, word) : 0;
    if (by >= lanes.bits)
        return signs;
    u64 staying = (size_mask(lanes.bits / 8) >> (by & 63)) * lanes.lowest;
    return op == OP_V_SHL ? (word & staying) << (by & 63) : (word >> (by & 63) & staying) | (signs & ~staying);
}

/* vpternlog: the immediate is the truth table of three inputs. One that the table ignores may be unknown. */
INLINE Word ternary(u32 table, Word a, Word b, Word c)
{
    Word result = {0, 0};
    for (int row = 0; row < 8; row++) {
        u64 matches = (row & 4 ? a.value : ~a.value) & (row & 2 ? b.value : ~b.value) & (row & 1 ? c.value : ~c.value);
        result.value |= matches & -(u64)(table >> row & 1);
    }
    result.unknown = (a.unknown & all_if_any((table ^ table >> 4) & 0x0f)) |
                     (b.unknown & all_if_any((table ^ table >> 2) & 0x33)) |
                     (c.unknown & all_if_any((table ^ table >> 1) & 0x55));
    return result;
}

/* For the operations where one unknown bit makes its whole element unknown. */
INLINE u64 lanes_arithmetic(Lanes lanes, const Instruction *in, u64 a, u64 b)
{
    u32 op = in->op;
    switch (op) {
    case OP_V_ADD:
        return lanes_add(lanes, a, b);
    case OP_V_SUB:
        return lanes_subtract(lanes, a, b);
    case OP_V_ADD_UNSIGNED:
        return lanes_add(lanes, a, b) | lanes_less(lanes, ~a, b, false);
    case OP_V_SUB_UNSIGNED:
        return lanes_subtract(lanes, a, b) & ~lanes_less(lanes, a, b, false);
    case OP_V_MIN ... OP_V_MAX_UNSIGNED: {
        u64 less = lanes_less(lanes, a, b, op <= OP_V_MAX);
        return (op == OP_V_MIN || op == OP_V_MIN_UNSIGNED ? b : a) ^ ((a ^ b) & less);
    }
    case OP_V_MUL_HALVES:
        return (u64)(u32)a * (u32)b;
    case OP_V_EQUAL:
        return ~lanes_nonzero(lanes, a ^ b);
    case OP_V_GREATER:
        return lanes_less(lanes, b, a, true);
    case OP_V_ANY_BITS:
        return lanes_nonzero(lanes, a & b);
    case OP_V_NO_BITS:
        return ~lanes_nonzero(lanes, a & b);
    default:
        return lanes_compare(lanes, a, b, in->vector.imm, op == OP_V_COMPARE);
    }
}

INLINE Word compute(const Instruction *in, Word a, Word b, Word c)
{
    Lanes lanes = lanes_of(in->vector.element);
    switch (in->op) {
    case OP_V_AND:
        return word_and(a, b);
    case OP_V_AND_NOT:
        return word_and(word_not(a), b);
    case OP_V_OR:
        return word_or(a, b);
    case OP_V_XOR:
        return word_xor(a, b);
    case OP_V_TERNARY:
        return ternary(in->vector.imm, c, a, b);
    case OP_V_SHL ... OP_V_SAR:
        return (Word){lanes_shift(lanes, in->op, b.value, in->vector.imm),
                      lanes_shift(lanes, in->op, b.unknown, in->vector.imm)};
    case OP_V_SELECT:
        return word_select((Word){lanes_spread(lanes, c.value), lanes_spread(lanes, c.unknown)}, b, a);
    case OP_V_SIGNS:
        return b;
    default:
        return (Word){lanes_arithmetic(lanes, in, a.value, b.value), lanes_nonzero(lanes, a.unknown | b.unknown)};
    }
}

GLOBAL int vector_compute_word(Machine *m, const Instruction *in, u32 index)
{
    if (m && in) {
        Word a = vector_word(&m->left, index), b = vector_word(&m->right, index);
        vector_set_word(&m->out, index, compute(in, a, b, vector_word(&m->third, index)));
    }
    return 0;
}
