/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The parts of the vector unit. Each computes m->out from m->left, m->right and m->third. */
#pragma once

#include "machine.h"

/* One 64-bit word of an instruction before OP_FIRST_SHUFFLE. */
int vector_compute_word(Machine *m, const Instruction *in, u32 index);
/* One element of a later one. */
int vector_shuffle_element(Machine *m, const Instruction *in, u32 index);
int vector_float_element(Machine *m, const Instruction *in, u32 index);
/* All of pcmpistri. */
int vector_find_in_string(Machine *m, const Instruction *in);

INLINE Word vector_word(const Vector *vector, u32 index)
{
    u64 at = wrap(index, VECTOR_WORDS);
    return (Word){vector->value[at], vector->unknown[at]};
}

INLINE void vector_set_word(Vector *vector, u32 index, Word word)
{
    u64 at = wrap(index, VECTOR_WORDS);
    vector->value[at] = word.value;
    vector->unknown[at] = word.unknown;
}

INLINE Word vector_element(const Vector *vector, u32 index, u32 size)
{
    u32 offset = index * size, shift = offset % 8 * 8;
    Word word = vector_word(vector, offset / 8);
    return word_cut((Word){word.value >> shift, word.unknown >> shift}, size);
}

INLINE void vector_set_element(Vector *vector, u32 index, u32 size, Word element)
{
    u32 offset = index * size, shift = offset % 8 * 8;
    Word place = {size_mask(size) << shift, 0}, moved = {element.value << shift, element.unknown << shift};
    vector_set_word(vector, offset / 8, word_select(place, moved, vector_word(vector, offset / 8)));
}

/* How elements of one size lie in a word, for working on all of them at once. */
typedef struct {
    u64 lowest, highest; /* one bit in each element */
    u32 bits;
} Lanes;

INLINE Lanes lanes_of(u32 size)
{
    u64 lowest = ~0ULL / size_mask(size);
    return (Lanes){lowest, lowest << ((size * 8 - 1) & 63), size * 8};
}

/* All ones in each element whose highest bit is set. */
INLINE u64 lanes_spread(Lanes lanes, u64 word)
{
    word &= lanes.highest;
    return word | (word - (word >> ((lanes.bits - 1) & 63)));
}

/* All ones in each element that is not 0. */
INLINE u64 lanes_nonzero(Lanes lanes, u64 word)
{
    return lanes_spread(lanes, ((word & ~lanes.highest) + ~lanes.highest) | word);
}

/* The highest bits of a word's elements, side by side: one multiplication moves them all to the top. */
INLINE u64 lanes_signs(u32 element, u64 word)
{
    u64 movers = element == 1 ? 0x0002040810204081 : element == 2 ? 0x0000200040008001 : element == 4 ? 0x80000001 : 1;
    return (word & lanes_of(element).highest) * movers >> ((64 - 8 / element) & 63);
}

/* The reverse, filling each element. */
INLINE u64 lanes_from_bits(u32 element, u64 bits)
{
    u64 own_bits = element == 1   ? 0x8040201008040201
                   : element == 2 ? 0x0008000400020001
                   : element == 4 ? 0x200000001
                                  : 1;
    Lanes lanes = lanes_of(element);
    return lanes_nonzero(lanes, (u8)bits * lanes.lowest & own_bits);
}
