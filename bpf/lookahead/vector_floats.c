/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Floating-point instructions, scalar and packed. */
#include "flags.h"
#include "soft_float.h"
#include "vector.h"

/* Numbered as the bits of a predicate's truth table. */
enum { IS_LESS, IS_EQUAL, IS_GREATER, IS_UNORDERED, IS_UNKNOWN };

GLOBAL int float_order(const Machine *m, u32 size, u64 a, u64 b)
{
    u64 sign = float_sign_bit(size), least_normal = 1ULL << float_fraction_bits(size);
    s64 x = (s64)(a & (sign - 1)), y = (s64)(b & (sign - 1));
    /* In one mode, subnormal numbers count as 0. */
    if (!m || (m->odd_float_mode && ((u64)x - 1 < least_normal - 1 || (u64)y - 1 < least_normal - 1)))
        return IS_UNKNOWN;
    if ((u64)x > float_infinity(size) || (u64)y > float_infinity(size))
        return IS_UNORDERED;
    x = a & sign ? -x : x;
    y = b & sign ? -y : y;
    return x < y ? IS_LESS : x == y ? IS_EQUAL : IS_GREATER;
}

INLINE Word compare(Machine *m, const Instruction *in, Word a, Word b)
{
    /* The sixteen predicates of cmpps, four bits each. */
    const u64 truth_tables = 0xf4650b9a7ced8312;
    u32 order = a.unknown | b.unknown ? IS_UNKNOWN : (u32)float_order(m, in->vector.element, a.value, b.value);
    u64 unknown = all_if_any(order & IS_UNKNOWN);
    switch (in->op) {
    case OP_F_MIN:
        return word_select((Word){-(u64)(order == IS_LESS), unknown}, a, b);
    case OP_F_MAX:
        return word_select((Word){-(u64)(order == IS_GREATER), unknown}, a, b);
    case OP_F_COMPARE:
        return (Word){-(truth_tables >> (in->vector.imm % 16 * 4 + order % 4) & 1), unknown};
    default:
        flags_write(m, in, order != IS_UNORDERED,
                    order == IS_UNORDERED ? ZF | CF : (order == IS_EQUAL) * ZF | (order == IS_LESS) * CF,
                    (u32)unknown & (ZF | CF | PF));
        return a;
    }
}

/* The opcode tells which operands multiply (132, 213 or 231), and which terms are negated. */
INLINE void fused(Machine *m, u32 size, u32 opcode, u64 first, u64 second, u64 third)
{
    u64 negate_product = opcode & 4 ? float_sign_bit(size) : 0, negate_addend = opcode & 2 ? float_sign_bit(size) : 0;
    u32 form = opcode >> 4;
    u64 factor = form == 0xb ? second : first, other = form == 0xa ? second : third;
    u64 addend = form == 0x9 ? second : form == 0xa ? third : first;
    float_multiply_add(m, size, factor ^ negate_product, other, addend ^ negate_addend);
}

/* The binary operations leave m->result as unknown as their operands are. */
INLINE Word calculate(Machine *m, const Instruction *in, u32 index, Word a, Word b)
{
    u32 size = in->vector.element;
    u64 sign = float_sign_bit(size), unknown = a.unknown | b.unknown;
    switch (in->op) {
    case OP_F_ADD:
    case OP_F_SUB:
        float_multiply_add(m, size, a.value, float_one(size), in->op == OP_F_SUB ? b.value ^ sign : b.value);
        break;
    case OP_F_MUL:
        float_multiply_add(m, size, a.value, b.value, sign);
        break;
    case OP_F_DIV:
        float_divide(m, size, a.value, b.value);
        break;
    default: {
        Word c = vector_element(&m->third, index, size);
        fused(m, size, in->vector.opcode, c.value, a.value, b.value);
        unknown |= c.unknown;
    }
    }
    return (Word){m->result.value, m->result.unknown | all_if_any(unknown)};
}

/* The operations on right alone. Its elements may have another size than the result's. */
INLINE Word convert(Machine *m, const Instruction *in, u32 index)
{
    u32 size = in->vector.element;
    u32 from_size =
        in->vector.traits & (VECTOR_SCALAR | VECTOR_BROADCAST) ? in->source_size : size * in->source_size / in->size;
    Word b = vector_element(&m->right, index, from_size);
    if (in->op == OP_F_SQRT)
        float_square_root(m, size, b.value);
    else if (in->op == OP_F_ROUND)
        float_round(m, size, b.value, in->vector.imm & 7);
    else if (in->op == OP_F_RESIZE)
        float_resize(m, from_size, b.value, size);
    else if (in->op == OP_F_FROM_INT)
        float_from_integer(m, size, sign_extend(b.value, from_size));
    else
        float_to_integer(m, from_size, b.value, in->op == OP_F_TO_INT ? ROUND_AS_SET : ROUND_TO_ZERO, size);
    return (Word){m->result.value, m->result.unknown | all_if_any(b.unknown)};
}

GLOBAL int vector_float_element(Machine *m, const Instruction *in, u32 index)
{
    if (!m || !in)
        return 0;
    u32 size = in->vector.element;
    Word a = vector_element(&m->left, index, size), b = vector_element(&m->right, index, size);
    m->budget -= COST_VECTOR;
    Word result = in->op >= OP_F_SQRT  ? convert(m, in, index)
                  : in->op >= OP_F_MIN ? compare(m, in, a, b)
                                       : calculate(m, in, index, a, b);
    vector_set_element(&m->out, index, size, result);
    return 0;
}
