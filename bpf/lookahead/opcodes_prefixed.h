/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The vector, mask and BMI instructions. Each row is: operation, dst, left, right, size, source size, immediate,
 * traits. A vector instruction's size is that of its result's elements. */
#pragma once

#include "opcodes.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

enum {
    SSE = ENCODING_LEGACY,
    AVX = ENCODING_VEX,
    AVX512 = ENCODING_EVEX,
    TO_AVX = SSE | AVX,
    FROM_AVX = AVX | AVX512,
    ANY = SSE | AVX | AVX512,
    PLAIN = ANY | NO_MASKING,
};

// clang-format off
#define BINARY(op, size, traits) {op, V, HV, W, size, SAME, IMM_NONE, traits}
#define BINARY_IMM(op, size, traits) {op, V, HV, W, size, SAME, IMM_8, traits}
#define UNARY(op, size, source, traits) {op, V, NO, W, size, source, IMM_NONE, traits}
#define UNARY_IMM(op, size, traits) {op, V, NO, W, size, SAME, IMM_8, traits}
#define LOAD(size) {OP_V_MOVE, V, NO, W, size, SAME, IMM_NONE, ANY}
#define STORE(size) {OP_V_MOVE, W, NO, V, size, SAME, IMM_NONE, ANY}
#define ONE(op, size) {op, V, HV, W, size, SCALAR, IMM_NONE, PLAIN}
/* Not modelled, but known to write nothing except its vector register. */
#define OPAQUE {OP_V_UNKNOWN, V, NO, W, 1, SAME, IMM_NONE, ANY}
#define OPAQUE_IMM {OP_V_UNKNOWN, V, NO, W, 1, SAME, IMM_8, ANY}
#define MASKS(op) {op, KG, KB, KE, MASK, SAME, IMM_NONE, AVX | KEEPS_FLAGS}
#define BMI(op, left, right, traits) {op, G, left, right, BY_W, SAME, IMM_NONE, AVX | (traits)}

/* What packed single and packed double numbers have in common. */
#define PACKED_FLOATS(size) \
    [0x10] = LOAD(size), [0x11] = STORE(size), [0x28] = LOAD(size), [0x29] = STORE(size), [0x2b] = STORE(size), \
    [0x12] = {OP_V_HIGH_TO_LOW, V, HV, W, 8, 8, IMM_NONE, PLAIN}, \
    [0x13] = {OP_V_MOVE, W, NO, V, 8, 8, IMM_NONE, PLAIN}, \
    [0x14] = BINARY(OP_V_UNPACK_LOW, size, ANY), [0x15] = BINARY(OP_V_UNPACK_HIGH, size, ANY), \
    [0x16] = {OP_V_INSERT, V, HV, W, 8, 8, IMM_ONE, PLAIN}, \
    [0x17] = {OP_V_EXTRACT, W, NO, V, 8, 8, IMM_ONE, PLAIN}, \
    [0x2e ... 0x2f] = {OP_F_COMPARE_FLAGS, NO, V, W, size, SCALAR, IMM_NONE, PLAIN}, \
    [0x50] = {OP_V_SIGNS, G, NO, W, size, SAME, IMM_NONE, TO_AVX}, \
    [0x51] = UNARY(OP_F_SQRT, size, SAME, ANY), \
    [0x54] = BINARY(OP_V_AND, size, ANY), [0x55] = BINARY(OP_V_AND_NOT, size, ANY), \
    [0x56] = BINARY(OP_V_OR, size, ANY), [0x57] = BINARY(OP_V_XOR, size, ANY), \
    [0x58] = BINARY(OP_F_ADD, size, ANY), [0x59] = BINARY(OP_F_MUL, size, ANY), \
    [0x5c] = BINARY(OP_F_SUB, size, ANY), [0x5d] = BINARY(OP_F_MIN, size, ANY), \
    [0x5e] = BINARY(OP_F_DIV, size, ANY), [0x5f] = BINARY(OP_F_MAX, size, ANY), \
    [0xc2] = BINARY_IMM(OP_F_COMPARE, size, ANY), [0xc6] = BINARY_IMM(OP_V_SHUFFLE_TWO, size, ANY)

#define SCALAR_FLOATS(size) \
    [0x10] = ONE(OP_V_MERGE, size), [0x11] = {OP_V_MERGE, W, HW, V, size, SCALAR, IMM_NONE, PLAIN}, \
    [0x2a] = {OP_F_FROM_INT, V, HV, E, size, BY_W, IMM_NONE, PLAIN}, \
    [0x2c] = {OP_F_TRUNCATE_TO_INT, G, NO, W, BY_W, size, IMM_NONE, PLAIN}, \
    [0x2d] = {OP_F_TO_INT, G, NO, W, BY_W, size, IMM_NONE, PLAIN}, \
    [0x51] = ONE(OP_F_SQRT, size), [0x58] = ONE(OP_F_ADD, size), [0x59] = ONE(OP_F_MUL, size), \
    [0x5a] = {OP_F_RESIZE, V, HV, W, 12 - (size), size, IMM_NONE, PLAIN}, \
    [0x5c] = ONE(OP_F_SUB, size), [0x5d] = ONE(OP_F_MIN, size), [0x5e] = ONE(OP_F_DIV, size), \
    [0x5f] = ONE(OP_F_MAX, size), [0xc2] = {OP_F_COMPARE, V, HV, W, size, SCALAR, IMM_8, TO_AVX}

#define MASK_INSTRUCTIONS \
    [0x41] = MASKS(OP_AND), [0x42] = MASKS(OP_AND_NOT), [0x44] = MASKS(OP_NOT), [0x45] = MASKS(OP_OR), \
    [0x46] = MASKS(OP_XNOR), [0x47] = MASKS(OP_XOR), [0x4a] = MASKS(OP_ADD), [0x90] = MASKS(OP_MOVE), \
    [0x91] = {OP_MOVE, KE, NO, KG, MASK, SAME, IMM_NONE, AVX}, \
    [0x98] = {OP_KORTEST, NO, KG, KE, MASK, SAME, IMM_NONE, AVX}, \
    [0x99] = {OP_KTEST, NO, KG, KE, MASK, SAME, IMM_NONE, AVX}
#define MASK_MOVES(size) \
    [0x92] = {OP_MOVE, KG, NO, E, 8, size, IMM_NONE, AVX}, [0x93] = {OP_MOVE, G, NO, KE, 8, size, IMM_NONE, AVX}

#define EXTENSIONS(opcode, op) \
    [opcode] = UNARY(op, 2, HALF, ANY), UNARY(op, 4, QUARTER, ANY), UNARY(op, 8, EIGHTH, ANY), \
    UNARY(op, 4, HALF, ANY), UNARY(op, 8, QUARTER, ANY), UNARY(op, 8, HALF, ANY)
#define FUSED_PAIR BINARY(OP_F_FUSED, BY_W, FROM_AVX), {OP_F_FUSED, V, HV, W, BY_W, SCALAR, IMM_NONE, FROM_AVX | NO_MASKING}
#define FUSED(opcode) [opcode] = OPAQUE, OPAQUE, FUSED_PAIR, FUSED_PAIR, FUSED_PAIR, FUSED_PAIR
#define BLOCK_MOVES(opcode, bytes, traits) \
    [opcode] = {OP_V_INSERT, V, HV, W, 8, bytes, IMM_8, (traits) | NO_MASKING}, \
    {OP_V_EXTRACT, W, NO, V, 8, bytes, IMM_8, (traits) | NO_MASKING}
#define BYTE_SWAPS \
    [0xf0] = {OP_BYTE_SWAP, G, NO, E, NATURAL, SAME, IMM_NONE, SSE}, \
    [0xf1] = {OP_BYTE_SWAP, E, NO, G, NATURAL, SAME, IMM_NONE, SSE}

/* By map (1 to 3: 0F, 0F38, 0F3A), PREFIX_* and opcode. These are looked at before the general ones. */
static const OpcodeRow prefixed_opcodes[4][4][256] = {
    [1][PREFIX_NONE] = {
        PACKED_FLOATS(4), MASK_INSTRUCTIONS, MASK_MOVES(2),
        [0x01] = {OP_UNKNOWN_OUTPUTS, NO, NO, M, 1, SAME, IMM_NONE, SSE | REGISTER_ONLY}, /* rdtscp, xgetbv */
        [0x4b] = {OP_KUNPACK, KG, KB, KE, 8, BY_W, IMM_NONE, AVX},
        [0x52 ... 0x53] = OPAQUE,
        [0x5a] = UNARY(OP_F_RESIZE, 8, HALF, TO_AVX), [0x5b] = UNARY(OP_F_FROM_INT, 4, SAME, TO_AVX),
        [0x77] = {OP_V_ZERO_UPPER, NO, NO, NO, 8, SAME, IMM_NONE, AVX},
        [0xae] = {GROUP_STATE, NO, NO, NO, 4, SAME, IMM_NONE, TO_AVX | GROUP},
    },
    [1][PREFIX_66] = {
        PACKED_FLOATS(8), MASK_INSTRUCTIONS, MASK_MOVES(1),
        [0x4b] = {OP_KUNPACK, KG, KB, KE, 8, 2, IMM_NONE, AVX},
        [0x5a] = OPAQUE, [0x5b] = UNARY(OP_F_TO_INT, 4, SAME, TO_AVX),
        [0x60] = BINARY(OP_V_UNPACK_LOW, 1, ANY), BINARY(OP_V_UNPACK_LOW, 2, ANY), BINARY(OP_V_UNPACK_LOW, 4, ANY),
        [0x63] = BINARY(OP_V_PACK, 1, ANY),
        [0x64] = BINARY(OP_V_GREATER, 1, ANY), BINARY(OP_V_GREATER, 2, ANY), BINARY(OP_V_GREATER, 4, ANY),
        [0x67] = BINARY(OP_V_PACK_UNSIGNED, 1, ANY),
        [0x68] = BINARY(OP_V_UNPACK_HIGH, 1, ANY), BINARY(OP_V_UNPACK_HIGH, 2, ANY), BINARY(OP_V_UNPACK_HIGH, 4, ANY),
        [0x6b] = BINARY(OP_V_PACK, 2, TO_AVX),
        [0x6c] = BINARY(OP_V_UNPACK_LOW, 8, ANY), BINARY(OP_V_UNPACK_HIGH, 8, ANY),
        [0x6e] = {OP_V_MOVE, V, NO, E, BY_W, ELEMENT, IMM_NONE, PLAIN},
        [0x6f] = LOAD(BY_EVEX_W),
        [0x70] = UNARY_IMM(OP_V_SHUFFLE, 4, ANY),
        [0x71] = {GROUP_VECTOR_SHIFT, NO, NO, W, 2, SAME, IMM_8, ANY | GROUP},
        [0x72] = {GROUP_VECTOR_SHIFT, NO, NO, W, BY_EVEX_W, SAME, IMM_8, ANY | GROUP},
        [0x73] = {GROUP_VECTOR_SHIFT, NO, NO, W, 8, SAME, IMM_8, ANY | GROUP},
        [0x74] = BINARY(OP_V_EQUAL, 1, ANY), BINARY(OP_V_EQUAL, 2, ANY), BINARY(OP_V_EQUAL, 4, ANY),
        [0x7c ... 0x7d] = OPAQUE,
        [0x7e] = {OP_V_MOVE, E, NO, V, BY_W, ELEMENT, IMM_NONE, PLAIN},
        [0x7f] = STORE(BY_EVEX_W),
        [0xc4] = {OP_V_INSERT, V, HV, E, 2, ELEMENT, IMM_8, PLAIN},
        [0xc5] = {OP_V_EXTRACT, G, NO, W, 2, ELEMENT, IMM_8, PLAIN},
        [0xd0 ... 0xd3] = OPAQUE,
        [0xd4] = BINARY(OP_V_ADD, 8, ANY), BINARY(OP_V_MUL, 2, ANY),
        [0xd6] = {OP_V_MOVE, W, NO, V, 8, ELEMENT, IMM_NONE, PLAIN},
        [0xd7] = {OP_V_SIGNS, G, NO, W, 1, SAME, IMM_NONE, TO_AVX},
        [0xd8] = BINARY(OP_V_SUB_UNSIGNED, 1, ANY), BINARY(OP_V_SUB_UNSIGNED, 2, ANY),
        [0xda] = BINARY(OP_V_MIN_UNSIGNED, 1, ANY), BINARY(OP_V_AND, BY_EVEX_W, ANY),
        [0xdc] = BINARY(OP_V_ADD_UNSIGNED, 1, ANY), BINARY(OP_V_ADD_UNSIGNED, 2, ANY),
        [0xde] = BINARY(OP_V_MAX_UNSIGNED, 1, ANY), BINARY(OP_V_AND_NOT, BY_EVEX_W, ANY),
        [0xe0 ... 0xe6] = OPAQUE,
        [0xe7] = STORE(4),
        [0xe8 ... 0xe9] = OPAQUE,
        [0xea] = BINARY(OP_V_MIN, 2, ANY), BINARY(OP_V_OR, BY_EVEX_W, ANY), OPAQUE, OPAQUE,
        [0xee] = BINARY(OP_V_MAX, 2, ANY), BINARY(OP_V_XOR, BY_EVEX_W, ANY),
        [0xf1 ... 0xf3] = OPAQUE,
        [0xf4] = BINARY(OP_V_MUL_HALVES, 8, ANY), OPAQUE, OPAQUE,
        [0xf8] = BINARY(OP_V_SUB, 1, ANY), BINARY(OP_V_SUB, 2, ANY), BINARY(OP_V_SUB, 4, ANY), BINARY(OP_V_SUB, 8, ANY),
        [0xfc] = BINARY(OP_V_ADD, 1, ANY), BINARY(OP_V_ADD, 2, ANY), BINARY(OP_V_ADD, 4, ANY),
    },
    [1][PREFIX_F3] = {
        SCALAR_FLOATS(4),
        [0x12] = UNARY(OP_V_DUPLICATE, 4, SAME, ANY), [0x16] = UNARY(OP_V_DUPLICATE, 4, SAME, ANY),
        [0x52 ... 0x53] = OPAQUE,
        [0x5b] = UNARY(OP_F_TRUNCATE_TO_INT, 4, SAME, TO_AVX),
        [0x6f] = LOAD(BY_EVEX_W), [0x7f] = STORE(BY_EVEX_W),
        [0x70] = UNARY_IMM(OP_V_SHUFFLE_HIGH, 2, ANY),
        [0x7e] = UNARY(OP_V_MOVE, 8, ELEMENT, PLAIN),
        [0xb8] = {OP_POPCNT, G, NO, E, NATURAL, SAME, IMM_NONE, SSE},
        [0xbc] = {OP_TZCNT, G, NO, E, NATURAL, SAME, IMM_NONE, SSE},
        [0xbd] = {OP_LZCNT, G, NO, E, NATURAL, SAME, IMM_NONE, SSE},
        [0xe6] = UNARY(OP_F_FROM_INT, 8, HALF, TO_AVX),
    },
    [1][PREFIX_F2] = {
        SCALAR_FLOATS(8), MASK_MOVES(BY_W),
        [0x12] = UNARY(OP_V_DUPLICATE, 8, SAME, ANY),
        [0x6f] = LOAD(SMALL_BY_W), [0x7f] = STORE(SMALL_BY_W),
        [0x70] = UNARY_IMM(OP_V_SHUFFLE_LOW, 2, ANY),
        [0x7c ... 0x7d] = OPAQUE, [0xd0] = OPAQUE, [0xe6] = OPAQUE,
        [0xf0] = LOAD(1),
    },

    [2][PREFIX_NONE] = {
        BYTE_SWAPS,
        [0xc8 ... 0xcd] = OPAQUE, /* SHA */
        [0xf2] = BMI(OP_AND_NOT, B, E, 0),
        [0xf3] = {GROUP_LOWEST_BIT, NO, NO, E, BY_W, SAME, IMM_NONE, AVX | GROUP},
        [0xf5] = BMI(OP_BZHI, E, B, 0), [0xf7] = BMI(OP_BEXTR, E, B, 0),
    },
    [2][PREFIX_66] = {
        BYTE_SWAPS, EXTENSIONS(0x20, OP_V_SIGN_EXTEND), EXTENSIONS(0x30, OP_V_ZERO_EXTEND),
        FUSED(0x96), FUSED(0xa6), FUSED(0xb6),
        [0x00] = BINARY(OP_V_SHUFFLE_BYTES, 1, ANY),
        [0x01 ... 0x0d] = OPAQUE,
        [0x10] = BINARY(OP_V_SELECT, 1, SSE), [0x14] = BINARY(OP_V_SELECT, 4, SSE), BINARY(OP_V_SELECT, 8, SSE),
        [0x13] = OPAQUE, [0x16] = OPAQUE,
        [0x17] = {OP_V_TEST, NO, V, W, 8, SAME, IMM_NONE, TO_AVX},
        [0x18] = UNARY(OP_V_BROADCAST, 4, ELEMENT, FROM_AVX), UNARY(OP_V_BROADCAST, 8, ELEMENT, FROM_AVX | NO_MASKING),
        [0x1a] = UNARY(OP_V_BROADCAST, 8, 16, FROM_AVX | NO_MASKING),
        [0x1c ... 0x1f] = OPAQUE,
        [0x26] = BINARY(OP_V_ANY_BITS, SMALL_BY_W, AVX512), BINARY(OP_V_ANY_BITS, BY_W, AVX512), OPAQUE,
        [0x29] = BINARY(OP_V_EQUAL, 8, ANY), LOAD(4), BINARY(OP_V_PACK_UNSIGNED, 2, TO_AVX),
        [0x36] = OPAQUE, BINARY(OP_V_GREATER, 8, ANY),
        [0x38] = BINARY(OP_V_MIN, 1, ANY), BINARY(OP_V_MIN, BY_EVEX_W, ANY),
        [0x3a] = BINARY(OP_V_MIN_UNSIGNED, 2, ANY), BINARY(OP_V_MIN_UNSIGNED, BY_EVEX_W, ANY),
        [0x3c] = BINARY(OP_V_MAX, 1, ANY), BINARY(OP_V_MAX, BY_EVEX_W, ANY),
        [0x3e] = BINARY(OP_V_MAX_UNSIGNED, 2, ANY), BINARY(OP_V_MAX_UNSIGNED, BY_EVEX_W, ANY),
        [0x40] = BINARY(OP_V_MUL, BY_EVEX_W, ANY),
        [0x41 ... 0x47] = OPAQUE,
        [0x58] = UNARY(OP_V_BROADCAST, 4, ELEMENT, FROM_AVX), UNARY(OP_V_BROADCAST, 8, ELEMENT, FROM_AVX | NO_MASKING),
        [0x5a] = UNARY(OP_V_BROADCAST, 8, 16, FROM_AVX | NO_MASKING),
        [0x78] = UNARY(OP_V_BROADCAST, 1, ELEMENT, FROM_AVX), UNARY(OP_V_BROADCAST, 2, ELEMENT, FROM_AVX),
        [0x7a] = {OP_V_BROADCAST, V, NO, E, 1, ELEMENT, IMM_NONE, AVX512},
        [0x7b] = {OP_V_BROADCAST, V, NO, E, 2, ELEMENT, IMM_NONE, AVX512},
        [0x7c] = {OP_V_BROADCAST, V, NO, E, BY_W, ELEMENT, IMM_NONE, AVX512},
        [0xdb ... 0xdf] = OPAQUE, /* AES */
        [0xf7] = BMI(OP_SHL, E, B, KEEPS_FLAGS),
    },
    [2][PREFIX_F3] = {
        [0x26] = BINARY(OP_V_NO_BITS, SMALL_BY_W, AVX512), BINARY(OP_V_NO_BITS, BY_W, AVX512),
        [0x29] = {OP_V_SIGNS, KG, NO, W, SMALL_BY_W, SAME, IMM_NONE, AVX512},
        [0x39] = {OP_V_SIGNS, KG, NO, W, BY_W, SAME, IMM_NONE, AVX512},
        [0xf5] = BMI(OP_PEXT, B, E, 0), [0xf7] = BMI(OP_SAR, E, B, KEEPS_FLAGS),
    },
    [2][PREFIX_F2] = {
        [0xf0] = {OP_CRC32, G, G, E, 4, 1, IMM_NONE, SSE}, [0xf1] = {OP_CRC32, G, G, E, 4, NATURAL, IMM_NONE, SSE},
        [0xf5] = BMI(OP_PDEP, B, E, 0), BMI(OP_MULX, D, E, KEEPS_FLAGS), BMI(OP_SHR, E, B, KEEPS_FLAGS),
    },

    [3][PREFIX_66] = {
        BLOCK_MOVES(0x18, 16, FROM_AVX), BLOCK_MOVES(0x1a, 32, AVX512),
        BLOCK_MOVES(0x38, 16, FROM_AVX), BLOCK_MOVES(0x3a, 32, AVX512),
        [0x00 ... 0x01] = UNARY_IMM(OP_V_SHUFFLE, 8, FROM_AVX),
        [0x02] = BINARY_IMM(OP_V_BLEND, 4, AVX), OPAQUE_IMM, UNARY_IMM(OP_V_SHUFFLE, 4, FROM_AVX), OPAQUE_IMM,
        [0x06] = BINARY_IMM(OP_V_PERMUTE_HALVES, 8, AVX),
        [0x08] = UNARY_IMM(OP_F_ROUND, 4, TO_AVX), UNARY_IMM(OP_F_ROUND, 8, TO_AVX),
        [0x0a] = {OP_F_ROUND, V, HV, W, 4, SCALAR, IMM_8, TO_AVX}, {OP_F_ROUND, V, HV, W, 8, SCALAR, IMM_8, TO_AVX},
        [0x0c] = BINARY_IMM(OP_V_BLEND, 4, TO_AVX), BINARY_IMM(OP_V_BLEND, 8, TO_AVX), BINARY_IMM(OP_V_BLEND, 2, TO_AVX),
        [0x0f] = BINARY_IMM(OP_V_ALIGN, 1, ANY),
        [0x14] = {OP_V_EXTRACT, E, NO, V, 1, ELEMENT, IMM_8, PLAIN}, {OP_V_EXTRACT, E, NO, V, 2, ELEMENT, IMM_8, PLAIN},
        [0x16] = {OP_V_EXTRACT, E, NO, V, BY_W, ELEMENT, IMM_8, PLAIN}, {OP_V_EXTRACT, E, NO, V, 4, ELEMENT, IMM_8, PLAIN},
        [0x1e] = BINARY_IMM(OP_V_COMPARE_UNSIGNED, BY_W, AVX512), BINARY_IMM(OP_V_COMPARE, BY_W, AVX512),
        [0x20] = {OP_V_INSERT, V, HV, E, 1, ELEMENT, IMM_8, PLAIN}, OPAQUE_IMM,
        [0x22] = {OP_V_INSERT, V, HV, E, BY_W, ELEMENT, IMM_8, PLAIN}, OPAQUE_IMM,
        [0x25] = BINARY_IMM(OP_V_TERNARY, BY_W, AVX512),
        [0x3e] = BINARY_IMM(OP_V_COMPARE_UNSIGNED, SMALL_BY_W, AVX512), BINARY_IMM(OP_V_COMPARE, SMALL_BY_W, AVX512),
        [0x40 ... 0x44] = OPAQUE_IMM,
        [0x46] = BINARY_IMM(OP_V_PERMUTE_HALVES, 8, AVX),
        [0x4a] = BINARY_IMM(OP_V_SELECT, 4, AVX), BINARY_IMM(OP_V_SELECT, 8, AVX), BINARY_IMM(OP_V_SELECT, 1, AVX),
        [0x63] = {OP_V_FIND_IN_STRING, C, V, W, 1, SAME, IMM_8, TO_AVX},
        [0xdf] = OPAQUE_IMM,
    },
    [3][PREFIX_F2] = {
        [0xf0] = {OP_ROR, G, E, IMM, BY_W, SAME, IMM_8, AVX | KEEPS_FLAGS},
    },
};
// clang-format on

#pragma GCC diagnostic pop
