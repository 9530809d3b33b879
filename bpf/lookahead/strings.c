/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* movs, stos, lods, cmps and scas, with or without a repeat prefix. */
#include "execute.h"
#include "flags.h"
#include "memory.h"

/* One element, or eight bytes of them where that gives the same. Returns true when there is no more to do. */
INLINE bool string_step(Machine *m, const Instruction *in)
{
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
    if (op != OP_CMPS && op != OP_SCAS)
        return false;
    if (m->unknown_flags & ZF)
        return !machine_stop(m, END_UNKNOWN_CONDITION);
    return in->condition == (m->flags & ZF ? REPEAT_WHILE_UNEQUAL : REPEAT_WHILE_EQUAL);
}

GLOBAL int execute_string(Machine *m, const Instruction *in)
{
    if (!m || !in)
        return 0;
    u64 unknown = in->condition ? m->reg[RCX].unknown : 0;
    unknown |= in->op == OP_STOS || in->op == OP_SCAS ? 0 : m->reg[RSI].unknown;
    unknown |= in->op == OP_LODS ? 0 : m->reg[RDI].unknown;
    if (unknown)
        return machine_stop(m, END_UNKNOWN_ADDRESS);
    /* As the CPU does, it stays on the instruction until that is finished. */
    if (!string_step(m, in)) {
        m->reg[REG_IP].value -= in->length;
        m->slot--;
    }
    return 0;
}
