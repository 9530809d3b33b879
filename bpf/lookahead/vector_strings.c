/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* pcmpistri on unsigned bytes, as the C library's strspn, strcspn and strcmp use it. */
#include "flags.h"
#include "vector.h"

enum { MODE_BITS = 0x0f, EQUAL_ANY = 0, EQUAL_EACH = 8, NEGATE = 0x10, NEGATE_ONLY_VALID = 0x20, FIND_LAST = 0x40 };

/* A bit for each of the 16 bytes: those that are 0, after an exclusive or with low and high. */
INLINE u32 matching_bytes(const Vector *vector, u64 low, u64 high)
{
    Lanes bytes = lanes_of(1);
    return (u32)(lanes_signs(1, ~lanes_nonzero(bytes, vector->value[0] ^ low)) |
                 lanes_signs(1, ~lanes_nonzero(bytes, vector->value[1] ^ high)) << 8);
}

/* A bit for each byte before the first NUL; or -1 if one of those bytes, or the NUL, is unknown. */
GLOBAL int vector_string_bytes(const Vector *vector)
{
    if (!vector)
        return -1;
    Lanes bytes = lanes_of(1);
    u32 nuls = matching_bytes(vector, 0, 0);
    u64 unknown = lanes_signs(1, lanes_nonzero(bytes, vector->unknown[0])) |
                  lanes_signs(1, lanes_nonzero(bytes, vector->unknown[1])) << 8;
    return unknown & (nuls ^ (nuls - 1)) ? -1 : (u16)(~nuls & (nuls - 1));
}

GLOBAL int vector_find_in_string(Machine *m, const Instruction *in)
{
    if (!m || !in)
        return 0;
    u32 control = in->vector.imm, mode = control & MODE_BITS & ~2U, found = 0;
    int set = vector_string_bytes(&m->left), text = vector_string_bytes(&m->right);
    if (set < 0 || text < 0 || (mode != EQUAL_ANY && mode != EQUAL_EACH)) {
        vector_set_word(&m->out, 0, (Word){0, 31});
        m->unknown_flags = ALL_FLAGS;
        return 0;
    }
    if (mode == EQUAL_EACH) {
        found = (matching_bytes(&m->right, m->left.value[0], m->left.value[1]) & set & text) | (u16) ~(set | text);
    } else {
        for (u32 i = 0; i < 16; i++) {
            u64 wanted = vector_element(&m->left, i, 1).value * lanes_of(1).lowest;
            found |= matching_bytes(&m->right, wanted, wanted) & text & -(set >> i & 1);
        }
    }
    if (control & NEGATE)
        found ^= control & NEGATE_ONLY_VALID ? text : 0xffff;
    u32 index = !found ? 16 : control & FIND_LAST ? 63 - leading_zeros(found) : trailing_zeros(found);
    vector_set_word(&m->out, 0, (Word){index, 0});
    u64 flags =
        is_nonzero(found) * CF | is_nonzero(text ^ 0xffff) * ZF | is_nonzero(set ^ 0xffff) * SF | (found & 1) * OF;
    flags_write(m, in, 1, (u32)flags, 0);
    return 0;
}
