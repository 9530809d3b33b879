/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Exchanges, and instructions that touch the CPU's own state. */
#include "execute.h"
#include "flags.h"

INLINE Word compare_and_exchange(Machine *m, const Instruction *in, Word old, Word new)
{
    add_with_flags(m, in, m->reg[RAX], old, 0, true);
    if (m->unknown_flags & ZF) {
        m->reg[RAX].unknown = ~0ULL;
        return (Word){0, ~0ULL};
    }
    if (m->flags & ZF)
        return new;
    word_assign(&m->reg[RAX], old, in->size);
    return old;
}

GLOBAL int execute_special(Machine *m, const Instruction *in)
{
    if (!m || !in)
        return 0;
    Word a = operand_left(m, in), b = operand_right(m, in);
    switch (in->op) {
    case OP_XCHG:
    case OP_XADD:
        m->result = in->op == OP_XADD ? add_with_flags(m, in, a, b, 0, false) : b;
        word_assign(machine_reg(m, in->right), a, in->size);
        return 0;
    case OP_CMPXCHG:
        m->result = compare_and_exchange(m, in, a, b);
        return 0;
    case OP_LEAVE:
        m->reg[RSP] = (Word){m->address + 8, all_if_any(m->address_unknown)};
        m->reg[RBP] = b;
        return 0;
    case OP_SET_CARRY:
        flags_write(m, in, 0, in->condition & CF, 0);
        return 0;
    case OP_SET_DIRECTION:
        m->direction = in->condition & 1;
        return 0;
    case OP_UNKNOWN_OUTPUTS:
        for (int i = 0; i < 4; i++)
            m->reg[i].unknown |= -(u64)(in->imm >> i & 1);
        __attribute__((fallthrough));
    case OP_UNKNOWN:
        m->result = (Word){0, ~0ULL};
        m->unknown_flags |= in->flags;
        return 0;
    case OP_SET_FLOAT_MODE:
        m->odd_float_mode |= (u8)is_nonzero(((b.value ^ FLOAT_MODE_DEFAULT) | b.unknown) & FLOAT_MODE_BITS);
        return 0;
    case OP_SYSTEM_CALL:
        return machine_stop(m, END_SYSTEM_CALL);
    case OP_PAUSE:
        return machine_stop(m, END_WAITING);
    default:
        return machine_stop(m, END_INSTRUCTION);
    }
}
