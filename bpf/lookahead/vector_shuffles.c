/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Vector instructions that move elements or change their size. Most repeat in each 128-bit block. */
#include "vector.h"

/* Where an element of the result comes from: an element's number in left, plus one of these. */
enum { FROM_RIGHT = 64, FROM_ZERO = 128, FROM_UNKNOWN = 256 };

INLINE u32 pick_of_four(u32 imm, u32 index)
{
    return imm >> (index % 4 * 2) & 3;
}

INLINE u32 shuffled_byte(const Machine *m, u32 index)
{
    Word control = vector_element(&m->right, index, 1);
    return control.unknown ? FROM_UNKNOWN : control.value & 0x80 ? FROM_ZERO : (index & ~15U) + (control.value & 15);
}

GLOBAL u32 vector_source_of(const Machine *m, const Instruction *in, u32 index)
{
    if (!m || !in || !in->vector.element)
        return FROM_UNKNOWN;
    u32 imm = in->vector.imm, size = in->vector.element;
    u32 per_block = 16 / size, within = index & (per_block - 1), block = index - within;
    /* For insertion and extraction: the elements that move, and where they lie in the whole. */
    u32 moved = in->source_size / size, place = imm * moved & (in->size / size - 1);
    switch (in->op) {
    case OP_V_MERGE:
        return FROM_RIGHT;
    case OP_V_INSERT:
        return index - place < moved ? FROM_RIGHT + index - place : index;
    case OP_V_EXTRACT:
        return index < moved ? FROM_RIGHT + place + index : FROM_ZERO;
    case OP_V_HIGH_TO_LOW:
        return index ? index : FROM_RIGHT + (in->right != REG_MEMORY);
    case OP_V_UNPACK_LOW:
        return index % 2 * FROM_RIGHT + block + within / 2;
    case OP_V_UNPACK_HIGH:
        return index % 2 * FROM_RIGHT + block + (per_block + within) / 2;
    case OP_V_SHUFFLE:
        return FROM_RIGHT + (index & ~3U) + pick_of_four(imm, index);
    case OP_V_SHUFFLE_LOW:
    case OP_V_SHUFFLE_HIGH:
        return FROM_RIGHT +
               (within / 4 == (in->op == OP_V_SHUFFLE_HIGH) ? (index & ~3U) + pick_of_four(imm, index) : index);
    case OP_V_SHUFFLE_TWO:
        return (within >= per_block / 2) * FROM_RIGHT + block +
               (size == 4 ? pick_of_four(imm, index) : imm >> (index & 7) & 1);
    case OP_V_SHUFFLE_BYTES:
        return shuffled_byte(m, index);
    case OP_V_ALIGN:
        return within + imm >= 32 ? FROM_ZERO : (within + imm < 16) * FROM_RIGHT + block + (within + imm) % 16;
    case OP_V_BYTES_LEFT:
        return within >= imm ? FROM_RIGHT + index - imm : FROM_ZERO;
    case OP_V_BYTES_RIGHT:
        return within + imm < 16 ? FROM_RIGHT + index + imm : FROM_ZERO;
    case OP_V_BROADCAST:
        return FROM_RIGHT + (index & (moved - 1));
    case OP_V_DUPLICATE:
        return FROM_RIGHT + (index & ~1U) + (in->vector.opcode == 0x16);
    case OP_V_PERMUTE_HALVES:
        imm >>= index / 2 % 2 * 4;
        return imm & 8 ? FROM_ZERO : imm / 2 % 2 * FROM_RIGHT + imm % 2 * 2 + within;
    case OP_V_BLEND:
        return (imm >> index % 8 & 1) * FROM_RIGHT + index;
    default:
        return FROM_UNKNOWN;
    }
}

/* Narrows with saturation. Each block takes its first half from left and its second from right. */
INLINE Word pack(const Machine *m, const Instruction *in, u32 index, u32 size)
{
    u32 half = 8 / size, within = index & (2 * half - 1);
    u32 number = (index - within) / 2 + (within & (half - 1));
    Word wide = vector_element(within < half ? &m->left : &m->right, number, 2 * size);
    bool is_signed = in->op == OP_V_PACK;
    s64 value = sign_extend(wide.value, 2 * size), most = (s64)(size_mask(size) >> is_signed);
    s64 least = is_signed ? -most - 1 : 0;
    return (Word){value > most ? most : value < least ? least : value, all_if_any(wide.unknown)};
}

INLINE Word compute(const Machine *m, const Instruction *in, u32 index, u32 size)
{
    if (in->op == OP_V_PACK || in->op == OP_V_PACK_UNSIGNED)
        return pack(m, in, index, size);
    if (in->op == OP_V_MUL) {
        Word a = vector_element(&m->left, index, size), b = vector_element(&m->right, index, size);
        return (Word){a.value * b.value, all_if_any(a.unknown | b.unknown)};
    }
    if (in->op == OP_V_ZERO_EXTEND || in->op == OP_V_SIGN_EXTEND) {
        u32 narrow = size * in->source_size / in->size;
        Word part = vector_element(&m->right, index, narrow);
        return in->op == OP_V_ZERO_EXTEND ? part
                                          : (Word){sign_extend(part.value, narrow), sign_extend(part.unknown, narrow)};
    }
    u32 source = vector_source_of(m, in, index);
    if (source >= FROM_ZERO)
        return (Word){0, all_if_any(source & FROM_UNKNOWN)};
    return vector_element(source & FROM_RIGHT ? &m->right : &m->left, source % FROM_RIGHT, size);
}

GLOBAL int vector_shuffle_element(Machine *m, const Instruction *in, u32 index)
{
    if (m && in && in->vector.element)
        vector_set_element(&m->out, index, in->vector.element, compute(m, in, index, in->vector.element));
    return 0;
}
