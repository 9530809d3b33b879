/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The instructions that the main loop hands on. Each leaves a scalar result in m->result, for the loop to write. */
#pragma once

#include "machine.h"

int execute_arithmetic(Machine *m, const Instruction *in);
int execute_bits(Machine *m, const Instruction *in);
int execute_string(Machine *m, const Instruction *in);
int execute_special(Machine *m, const Instruction *in);

/* A vector instruction's stages, which read and write its operands themselves. A move needs no computing. */
int vector_load(Machine *m, const Instruction *in);
int vector_compute(Machine *m, const Instruction *in);
int vector_finish(Machine *m, const Instruction *in);

INLINE Word operand_left(Machine *m, const Instruction *in)
{
    return word_cut(*machine_reg(m, in->left), in->size);
}

INLINE Word operand_right(Machine *m, const Instruction *in)
{
    return word_cut(*machine_reg(m, in->right), in->source_size);
}

/* Shifts and rotations use only the low bits of their count. */
INLINE Word shift_count(const Instruction *in, Word count)
{
    u64 used = in->size == 8 ? 63 : 31;
    return (Word){count.value & used, count.unknown & used};
}
