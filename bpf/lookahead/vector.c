/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Brings a vector instruction's operands in, and takes its result out. SSE, AVX and AVX-512 differ only here. */
#include "vector.h"
#include "execute.h"
#include "flags.h"
#include "memory.h"

typedef struct {
    Machine *m;
    const Instruction *in;
} ElementLoop;

INLINE u32 words_in(u32 bytes)
{
    return (bytes + 7) / 8;
}

INLINE void vector_fill(Vector *vector, u64 unknown)
{
    for (int i = 0; i < VECTOR_WORDS; i++) {
        vector->value[i] = 0;
        vector->unknown[i] = unknown;
    }
}

GLOBAL int vector_load(Machine *m, const Instruction *in)
{
    if (!m || !in || (in->right != REG_MEMORY && !in->vector.mask) || in->op == OP_V_UNKNOWN)
        return 0;
    vector_fill(&m->in_memory, m->address_unknown ? ~0ULL : 0);
    for (u32 i = 0; i < VECTOR_WORDS && i < words_in(in->source_size) && !m->address_unknown; i++) {
        u32 part = in->source_size < 8 ? in->source_size : 8;
        vector_set_word(&m->in_memory, i, word_cut(memory_load(m, m->address + i * 8, part), part));
    }
    return 0;
}

/* Memory, and the low size bytes of a scalar register, are extended with zeros. */
INLINE void vector_read(Machine *m, Vector *to, u32 operand, u32 size)
{
    if (operand == REG_MEMORY) {
        *to = m->in_memory;
    } else if (operand < REG_V0) {
        vector_fill(to, 0);
        vector_set_word(to, 0, word_cut(*machine_reg(m, operand), size < 8 ? size : 8));
    } else if (m->written_vectors >> (operand % VECTOR_REGS) & 1) {
        *to = m->vectors[wrap(operand, VECTOR_REGS)];
    } else {
        vector_fill(to, ~0ULL);
    }
}

/* For a mask register, or for pmovmskb and its kin. */
GLOBAL int vector_write_signs(Machine *m, const Instruction *in)
{
    if (!m || !in || !in->vector.element)
        return 0;
    u32 element = in->vector.element;
    Word signs = {0, 0};
    for (u32 i = 0; i < VECTOR_WORDS && i < words_in(in->size); i++) {
        signs.value |= lanes_signs(element, m->out.value[i]) << (i * 8 / element & 63);
        signs.unknown |= lanes_signs(element, m->out.unknown[i]) << (i * 8 / element & 63);
    }
    *machine_reg(m, in->dst) = in->vector.mask ? word_and(signs, *machine_reg(m, REG_K0 + in->vector.mask)) : signs;
    return 0;
}

/* AVX-512: elements that the mask leaves out become 0, or stay as they were. */
GLOBAL int vector_apply_mask(Machine *m, const Instruction *in)
{
    if (!m || !in || !in->vector.element)
        return 0;
    u32 element = in->vector.element;
    vector_read(m, &m->third, in->vector.traits & VECTOR_ZEROING ? REG_ZERO : in->dst, in->size);
    Word mask = *machine_reg(m, REG_K0 + in->vector.mask);
    for (u32 i = 0; i < VECTOR_WORDS && i < words_in(in->size); i++) {
        u32 first = i * 8 / element & 63;
        Word taken = {lanes_from_bits(element, mask.value >> first), lanes_from_bits(element, mask.unknown >> first)};
        vector_set_word(&m->out, i, word_select(taken, vector_word(&m->out, i), vector_word(&m->third, i)));
    }
    return 0;
}

INLINE int vector_store(Machine *m, const Instruction *in)
{
    if (m->address_unknown)
        return machine_stop(m, END_UNKNOWN_ADDRESS);
    for (u32 i = 0; i < VECTOR_WORDS && i < words_in(in->source_size); i++) {
        u32 rest = in->source_size - i * 8;
        memory_store(m, m->address + i * 8, rest < 8 ? rest : 8, vector_word(&m->out, i));
    }
    return 0;
}

INLINE Vector *register_to_write(Machine *m, u32 operand)
{
    Vector *vector = &m->vectors[wrap(operand, VECTOR_REGS)];
    u32 bit = 1U << operand % VECTOR_REGS;
    if (!(m->written_vectors & bit))
        vector_fill(vector, ~0ULL);
    m->written_vectors |= bit;
    return vector;
}

/* SSE keeps the register's upper part, and AVX clears it. */
INLINE int vector_write_register(Machine *m, u32 operand, u32 size, u32 traits)
{
    Vector *to = register_to_write(m, operand);
    if (!(traits & VECTOR_LEGACY))
        vector_fill(to, 0);
    for (u32 i = 0; i < VECTOR_WORDS && i < words_in(size); i++)
        vector_set_word(to, i, vector_word(&m->out, i));
    return 0;
}

static long zero_upper(u64 index, void *context)
{
    Vector *vector = register_to_write(((ElementLoop *)context)->m, (u32)index);
    for (int i = 2; i < VECTOR_WORDS; i++)
        vector->value[i] = vector->unknown[i] = 0;
    return 0;
}

static long compute_part(u64 index, void *context)
{
    const ElementLoop *loop = context;
    u32 op = loop->in->op;
    if (op < OP_FIRST_SHUFFLE)
        vector_compute_word(loop->m, loop->in, (u32)index);
    else if (op < OP_FIRST_FLOAT)
        vector_shuffle_element(loop->m, loop->in, (u32)index);
    else
        vector_float_element(loop->m, loop->in, (u32)index);
    return 0;
}

/* ptest: ZF and CF from the whole of two vectors. */
GLOBAL int vector_test(Machine *m, const Instruction *in)
{
    if (!m || !in)
        return 0;
    Word both = {0, 0}, only_right = {0, 0};
    for (u32 i = 0; i < VECTOR_WORDS && i < words_in(in->size); i++) {
        Word a = vector_word(&m->left, i), b = vector_word(&m->right, i);
        both = word_or(both, word_and(a, b));
        only_right = word_or(only_right, word_and(word_not(a), b));
    }
    flags_for_test(m, in, both, only_right);
    return 0;
}

/* Moves are most of what programs do with vector registers, so they skip the rest. */
INLINE void compute_move(Machine *m, const Instruction *in)
{
    vector_read(m, &m->out, in->right, in->source_size);
    if (in->source_size < 16) {
        vector_set_word(&m->out, 0, word_cut(vector_word(&m->out, 0), in->source_size));
        vector_set_word(&m->out, 1, (Word){0, 0});
    }
}

GLOBAL int vector_compute(Machine *m, const Instruction *in)
{
    if (!m || !in || !in->vector.element)
        return 0;
    ElementLoop loop = {m, in};
    m->budget -= COST_VECTOR;
    if (in->op == OP_V_ZERO_UPPER) {
        repeat(16, zero_upper, &loop);
        return 0;
    }
    if (in->op == OP_V_UNKNOWN) {
        vector_fill(&m->out, ~0ULL);
        return 0;
    }
    u32 element = in->vector.element, traits = in->vector.traits;
    vector_read(m, &m->left, in->left, in->size);
    vector_read(m, &m->right, in->right, in->source_size);
    if (in->vector.third)
        vector_read(m, &m->third, in->vector.third, in->size);
    if (traits & VECTOR_BROADCAST) {
        Word one = vector_element(&m->right, 0, element);
        u64 copies = lanes_of(element).lowest;
        for (u32 i = 0; i < VECTOR_WORDS; i++)
            vector_set_word(&m->right, i, (Word){one.value * copies, one.unknown * copies});
    }
    if (in->op == OP_V_TEST)
        return vector_test(m, in);
    if (in->op == OP_V_FIND_IN_STRING)
        return vector_find_in_string(m, in);

    /* A scalar instruction passes on the rest of its first source. */
    if (traits & VECTOR_SCALAR)
        m->out = in->op == OP_F_FUSED ? m->third : m->left;
    u32 parts = traits & VECTOR_SCALAR ? 1 : in->op < OP_FIRST_SHUFFLE ? words_in(in->size) : in->size / element;
    m->budget -= (s32)parts * COST_ELEMENT;
    repeat(parts, compute_part, &loop);
    return 0;
}

GLOBAL int vector_finish(Machine *m, const Instruction *in)
{
    if (!m || !in)
        return 0;
    if (in->op == OP_V_MOVE)
        compute_move(m, in);
    u32 dst = in->dst;
    if (in->op == OP_V_SIGNS || dst - REG_K0 < 8)
        return vector_write_signs(m, in);
    if (in->vector.mask && in->op != OP_V_UNKNOWN)
        vector_apply_mask(m, in);
    if (dst >= REG_V0)
        return vector_write_register(m, dst, in->size, in->vector.traits);
    if (dst == REG_MEMORY)
        return vector_store(m, in);
    *machine_reg(m, dst) = vector_word(&m->out, 0);
    return 0;
}
