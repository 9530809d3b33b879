/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Exchanges, string instructions, and those that touch the CPU's own state. */
#include "execute.h"
#include "flags.h"
#include "memory.h"

enum { MAX_STRING_STEPS = 4096 };

typedef struct {
    Machine *m;
    const Instruction *in;
} StringLoop;

/* One element, or eight bytes of them where that gives the same. Returns true when there is no more to do. */
GLOBAL int special_string_step(Machine *m, const Instruction *in)
{
    if (!m || !in)
        return true;
    u32 op = in->op, size = in->size;
    u64 *from = &m->reg[RSI].value, *to = &m->reg[RDI].value, *left = &m->reg[RCX].value, elements = 1;
    Word value = word_cut(m->reg[RAX], size);
    if (in->condition && *left == 0)
        return true;
    if (in->condition && !m->direction && *left >= 8 && (op == OP_STOS || (op == OP_MOVS && *to - *from >= 8))) {
        u64 copies = ~0ULL / size_mask(size);
        value = (Word){value.value * copies, value.unknown * copies};
        elements = 8 / size;
        size = 8;
    }
    u64 stride = m->direction ? -(u64)size : size;
    if (op != OP_STOS && op != OP_SCAS) {
        value = memory_load(m, *from, size);
        *from += stride;
    }
    if (op == OP_LODS) {
        word_assign(&m->reg[RAX], value, size);
    } else {
        if (op == OP_CMPS || op == OP_SCAS)
            add_with_flags(m, in, value, memory_load(m, *to, size), 0, true);
        else
            memory_store(m, *to, size, value);
        *to += stride;
    }
    if (!in->condition || m->end)
        return true;
    *left -= elements;
    if (--m->budget <= 0)
        return !machine_stop(m, END_COMPLETE);
    if (op != OP_CMPS && op != OP_SCAS)
        return false;
    if (m->unknown_flags & ZF)
        return !machine_stop(m, END_UNKNOWN_CONDITION);
    return in->condition == (m->flags & ZF ? REPEAT_WHILE_UNEQUAL : REPEAT_WHILE_EQUAL);
}

static long string_step(u64 index, void *context)
{
    const StringLoop *loop = context;
    if (index == MAX_STRING_STEPS - 1)
        return !machine_stop(loop->m, END_COMPLETE);
    return (long)wrap(special_string_step(loop->m, loop->in), 2);
}

INLINE int execute_string(Machine *m, const Instruction *in)
{
    u64 unknown = in->condition ? m->reg[RCX].unknown : 0;
    unknown |= in->op == OP_STOS || in->op == OP_SCAS ? 0 : m->reg[RSI].unknown;
    unknown |= in->op == OP_LODS ? 0 : m->reg[RDI].unknown;
    if (unknown)
        return machine_stop(m, END_UNKNOWN_ADDRESS);
    StringLoop loop = {m, in};
    repeat(MAX_STRING_STEPS, string_step, &loop);
    return 0;
}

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
    case OP_MOVS ... OP_SCAS:
        return execute_string(m, in);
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
