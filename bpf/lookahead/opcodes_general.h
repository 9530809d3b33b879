/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The integer instructions. Each row is: operation, dst, left, right, size, source size, immediate, traits. */
#pragma once

#include "opcodes.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// clang-format off
/* An opcode for bytes, followed by the one for larger sizes. */
#define PAIR(opcode, op, dst, left, right, ...) \
    [opcode] = {op, dst, left, right, 1, SAME, __VA_ARGS__}, \
    [(opcode) + 1] = {op, dst, left, right, NATURAL, SAME, __VA_ARGS__}
#define ARITHMETIC(opcode, op) \
    PAIR(opcode, op, E, E, G), PAIR((opcode) + 2, op, G, G, E), PAIR((opcode) + 4, op, A, A, IMM, IMM_32)

/* By map (one-byte, 0F) and opcode: legacy instructions that no prefix changes into others. */
static const OpcodeRow general_opcodes[2][256] = {{
    ARITHMETIC(0x00, OP_ADD), ARITHMETIC(0x08, OP_OR), ARITHMETIC(0x10, OP_ADC), ARITHMETIC(0x18, OP_SBB),
    ARITHMETIC(0x20, OP_AND), ARITHMETIC(0x28, OP_SUB), ARITHMETIC(0x30, OP_XOR),
    PAIR(0x38, OP_SUB, NO, E, G), PAIR(0x3a, OP_SUB, NO, G, E), PAIR(0x3c, OP_SUB, NO, A, IMM, IMM_32), /* cmp */
    [0x50 ... 0x57] = {OP_PUSH, STACK, NO, Z, POINTER},
    [0x58 ... 0x5f] = {OP_POP, Z, NO, STACK, POINTER},
    [0x63] = {OP_SIGN_EXTEND, G, NO, E, NATURAL, 4},
    [0x68] = {OP_PUSH, STACK, NO, IMM, POINTER, SAME, IMM_32},
    [0x69] = {OP_IMUL, G, E, IMM, NATURAL, SAME, IMM_32},
    [0x6a] = {OP_PUSH, STACK, NO, IMM, POINTER, SAME, IMM_8},
    [0x6b] = {OP_IMUL, G, E, IMM, NATURAL, SAME, IMM_8},
    [0x70 ... 0x7f] = {OP_JUMP_IF, NO, NO, NO, POINTER, SAME, IMM_8},
    PAIR(0x80, GROUP_ARITHMETIC, NO, NO, IMM, IMM_32, GROUP),
    [0x83] = {GROUP_ARITHMETIC, NO, NO, IMM, NATURAL, SAME, IMM_8, GROUP},
    PAIR(0x84, OP_AND, NO, E, G), /* test */
    PAIR(0x86, OP_XCHG, E, E, G),
    PAIR(0x88, OP_MOVE, E, NO, G), PAIR(0x8a, OP_MOVE, G, NO, E),
    [0x8d] = {OP_LEA, G, NO, M, NATURAL, SAME, IMM_NONE, MEMORY_ONLY},
    [0x90 ... 0x97] = {OP_XCHG, A, A, Z, NATURAL},
    [0x98] = {OP_SIGN_EXTEND, A, NO, A, NATURAL, HALF},
    [0x99] = {OP_SIGN_FILL, D, NO, A, NATURAL},
    [0x9b] = {OP_NOP, NO, NO, NO, 1}, /* fwait */
    PAIR(0xa4, OP_MOVS, NO, NO, NO), PAIR(0xa6, OP_CMPS, NO, NO, NO),
    PAIR(0xa8, OP_AND, NO, A, IMM, IMM_32),
    PAIR(0xaa, OP_STOS, NO, NO, NO), PAIR(0xac, OP_LODS, NO, NO, NO), PAIR(0xae, OP_SCAS, NO, NO, NO),
    [0xb0 ... 0xb7] = {OP_MOVE, Z, NO, IMM, 1, SAME, IMM_FULL},
    [0xb8 ... 0xbf] = {OP_MOVE, Z, NO, IMM, NATURAL, SAME, IMM_FULL},
    PAIR(0xc0, GROUP_SHIFT, NO, NO, IMM, IMM_8, GROUP),
    [0xc2] = {OP_RETURN, NO, NO, STACK, POINTER, SAME, IMM_16},
    [0xc3] = {OP_RETURN, NO, NO, STACK, POINTER},
    PAIR(0xc6, GROUP_MOVE, NO, NO, IMM, IMM_32, GROUP),
    [0xc9] = {OP_LEAVE, NO, NO, FRAME, POINTER},
    [0xcd] = {OP_SYSTEM_CALL, NO, NO, NO, 1, SAME, IMM_8},
    PAIR(0xd0, GROUP_SHIFT, NO, NO, IMM, IMM_ONE, GROUP),
    PAIR(0xd2, GROUP_SHIFT, NO, NO, C, IMM_NONE, GROUP),
    [0xd8 ... 0xdf] = {GROUP_X87, NO, NO, NO, 1, SAME, IMM_NONE, GROUP},
    [0xe3] = {OP_JUMP_IF_RCX_ZERO, NO, NO, NO, POINTER, SAME, IMM_8},
    [0xe8] = {OP_CALL, STACK, IP, IMM, POINTER, SAME, IMM_32},
    [0xe9] = {OP_JUMP, NO, IP, IMM, POINTER, SAME, IMM_32},
    [0xeb] = {OP_JUMP, NO, IP, IMM, POINTER, SAME, IMM_8},
    PAIR(0xf6, GROUP_UNARY, NO, NO, E, IMM_NONE, GROUP),
    [0xf8 ... 0xf9] = {OP_SET_CARRY, NO, NO, NO, 1},
    [0xfc ... 0xfd] = {OP_SET_DIRECTION, NO, NO, NO, 1},
    PAIR(0xfe, GROUP_INDIRECT, NO, NO, E, IMM_NONE, GROUP),
}, {
    [0x05] = {OP_SYSTEM_CALL, NO, NO, NO, 1},
    [0x0d] = {OP_NOP, NO, NO, M, 1}, [0x18] = {OP_NOP, NO, NO, M, 1}, /* prefetches */
    [0x1e ... 0x1f] = {OP_NOP, NO, NO, M, 1},
    [0x31] = {OP_UNKNOWN_OUTPUTS, NO, NO, NO, 1}, /* rdtsc */
    [0x40 ... 0x4f] = {OP_MOVE_IF, G, G, E, NATURAL},
    [0x80 ... 0x8f] = {OP_JUMP_IF, NO, NO, NO, POINTER, SAME, IMM_32},
    [0x90 ... 0x9f] = {OP_SET_IF, E, NO, NO, 1},
    [0xa2] = {OP_UNKNOWN_OUTPUTS, NO, NO, NO, 1}, /* cpuid */
    /* With a register for its bit number, a bit test can reach far beyond its memory operand. */
    [0xa3] = {OP_BT, NO, E, G, NATURAL, SAME, IMM_NONE, REGISTER_ONLY},
    [0xab] = {OP_BTS, E, E, G, NATURAL, SAME, IMM_NONE, REGISTER_ONLY},
    [0xb3] = {OP_BTR, E, E, G, NATURAL, SAME, IMM_NONE, REGISTER_ONLY},
    [0xbb] = {OP_BTC, E, E, G, NATURAL, SAME, IMM_NONE, REGISTER_ONLY},
    [0xba] = {GROUP_BIT_TEST, NO, NO, IMM, NATURAL, SAME, IMM_8, GROUP},
    [0xa4] = {OP_SHLD, E, E, G, NATURAL, SAME, IMM_8}, [0xa5] = {OP_SHLD, E, E, G, NATURAL},
    [0xac] = {OP_SHRD, E, E, G, NATURAL, SAME, IMM_8}, [0xad] = {OP_SHRD, E, E, G, NATURAL},
    [0xaf] = {OP_IMUL, G, G, E, NATURAL},
    PAIR(0xb0, OP_CMPXCHG, E, E, G, IMM_NONE, MEMORY_ONLY),
    [0xb6] = {OP_MOVE, G, NO, E, NATURAL, 1}, [0xb7] = {OP_MOVE, G, NO, E, NATURAL, 2},
    [0xbc] = {OP_BSF, G, NO, E, NATURAL}, [0xbd] = {OP_BSR, G, NO, E, NATURAL},
    [0xbe] = {OP_SIGN_EXTEND, G, NO, E, NATURAL, 1}, [0xbf] = {OP_SIGN_EXTEND, G, NO, E, NATURAL, 2},
    PAIR(0xc0, OP_XADD, E, E, G),
    [0xc3] = {OP_MOVE, E, NO, G, BY_W}, /* movnti */
    [0xc8 ... 0xcf] = {OP_BYTE_SWAP, Z, NO, Z, NATURAL},
}};

/* Nothing is known of the x87 stack, so its loads and arithmetic change nothing that we keep. */
#define X87 {OP_NOP, NO, NO, M}
#define X87_STORE(size) {OP_UNKNOWN, E, NO, NO, size, SAME, IMM_NONE, KEEPS_FLAGS}
#define X87_STORE_80 {OP_V_UNKNOWN, W, NO, NO, 1}
#define X87_ALL {X87, X87, X87, X87, X87, X87, X87, X87}

/* A right, size or immediate that is 0 comes from the row that led to the group. */
static const OpcodeRow opcode_groups[OPCODE_GROUPS][8] = {
    [GROUP_ARITHMETIC] = {{OP_ADD, E, E}, {OP_OR, E, E}, {OP_ADC, E, E}, {OP_SBB, E, E},
                          {OP_AND, E, E}, {OP_SUB, E, E}, {OP_XOR, E, E}, {OP_SUB, NO, E}},
    [GROUP_SHIFT] = {{OP_ROL, E, E}, {OP_ROR, E, E}, [4] = {OP_SHL, E, E}, {OP_SHR, E, E}, [7] = {OP_SAR, E, E}},
    [GROUP_UNARY] = {{OP_AND, NO, E, IMM, 0, SAME, IMM_32}, [2] = {OP_NOT, E}, {OP_SUB, E, NO},
                     {OP_MUL_WIDE, NO, A}, {OP_IMUL_WIDE, NO, A}, {OP_DIV}, {OP_IDIV}},
    [GROUP_INDIRECT] = {{OP_ADD, E, E, IMM, 0, SAME, IMM_ONE}, {OP_SUB, E, E, IMM, 0, SAME, IMM_ONE},
                        {OP_CALL, STACK, NO, E, POINTER}, [4] = {OP_JUMP, NO, NO, E, POINTER},
                        [6] = {OP_PUSH, STACK, NO, E, POINTER}},
    [GROUP_MOVE] = {{OP_MOVE, E}},
    [GROUP_BIT_TEST] = {[4] = {OP_BT, NO, E}, {OP_BTS, E, E}, {OP_BTR, E, E}, {OP_BTC, E, E}},
    /* ldmxcsr, stmxcsr, and the three fences. */
    [GROUP_STATE] = {[2] = {OP_SET_FLOAT_MODE, NO, NO, E, 4, SAME, IMM_NONE, MEMORY_ONLY},
                     {OP_UNKNOWN, E, NO, NO, 4, SAME, IMM_NONE, MEMORY_ONLY | KEEPS_FLAGS},
                     [5 ... 7] = {OP_NOP, NO, NO, M, 1, SAME, IMM_NONE, REGISTER_ONLY}},
    [GROUP_LOWEST_BIT] = {[1] = {OP_BLSR, B}, {OP_BLSMSK, B}, {OP_BLSI, B}},
    [GROUP_VECTOR_SHIFT] = {[2] = {OP_V_SHR, HW}, {OP_V_BYTES_RIGHT, HW, NO, W, 1}, {OP_V_SAR, HW},
                            [6] = {OP_V_SHL, HW}, {OP_V_BYTES_LEFT, HW, NO, W, 1}},

    /* D8 to DF with a memory operand, then with a register. */
    [GROUP_X87] = X87_ALL,
    {X87, {0}, X87_STORE(4), X87_STORE(4), {0}, X87, {0}, X87_STORE(2)},
    X87_ALL,
    {X87, X87_STORE(4), X87_STORE(4), X87_STORE(4), {0}, X87, {0}, X87_STORE_80},
    X87_ALL,
    {X87, X87_STORE(8), X87_STORE(8), X87_STORE(8), {0}, {0}, {0}, X87_STORE(2)},
    X87_ALL,
    {X87, X87_STORE(2), X87_STORE(2), X87_STORE(2), X87, X87, {0}, X87_STORE(8)},
    X87_ALL, X87_ALL, X87_ALL,
    {X87, X87, X87, X87, X87, {OP_UNKNOWN, NO, NO, M}, {OP_UNKNOWN, NO, NO, M}}, /* fucomi, fcomi */
    X87_ALL, X87_ALL, X87_ALL,
    {[4] = {OP_UNKNOWN, A, NO, M, 2, SAME, IMM_NONE, KEEPS_FLAGS}, {OP_UNKNOWN, NO, NO, M}, {OP_UNKNOWN, NO, NO, M}},
};
// clang-format on

#pragma GCC diagnostic pop
