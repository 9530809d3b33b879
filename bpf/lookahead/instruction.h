/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A decoded x86-64 instruction: dst = op(left, right), where each operand is a slot in the machine's register file. */
#pragma once

#include "../platform.h"

// clang-format off
enum {
    RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
    REG_ZERO = 16,
    REG_IP,        /* while an instruction runs, the address of the next one */
    REG_IMMEDIATE, /* the running instruction's */
    REG_MEMORY,    /* its memory operand, loaded before and stored after */
    REG_DISCARD,
    REG_AH = 24, /* to BH: copies, made only for an instruction that names one */
    REG_K0 = 32, /* to K7 */
    SCALAR_REGS = 64,
    REG_V0 = 64, /* to V31: the vector registers */
};

typedef enum {
    OP_UNSUPPORTED,

    /* Common enough to be in the main loop. */
    OP_MOVE, OP_JUMP_IF, OP_SUB, OP_AND, OP_ADD, OP_LEA, OP_PUSH, OP_POP, OP_XOR, OP_OR, OP_JUMP, OP_CALL, OP_RETURN,
    OP_SIGN_EXTEND, OP_SHL, OP_SHR, OP_SAR, OP_MOVE_IF, OP_SET_IF, OP_NOP, OP_JUMP_IF_RCX_ZERO,

    OP_ADC, OP_SBB, OP_NOT, OP_AND_NOT, OP_XNOR, OP_ROL, OP_ROR, OP_SHLD, OP_SHRD,
    OP_IMUL, OP_MUL_WIDE, OP_IMUL_WIDE, OP_MULX, OP_DIV, OP_IDIV, OP_SIGN_FILL, OP_BYTE_SWAP, OP_CRC32,

    OP_FIRST_BITS,
    OP_BT = OP_FIRST_BITS, OP_BTS, OP_BTR, OP_BTC, OP_BSF, OP_BSR, OP_TZCNT, OP_LZCNT, OP_POPCNT, OP_BLSR, OP_BLSMSK,
    OP_BLSI, OP_BZHI, OP_BEXTR, OP_PDEP, OP_PEXT, OP_KORTEST, OP_KTEST, OP_KUNPACK,

    OP_FIRST_SPECIAL,
    OP_XCHG = OP_FIRST_SPECIAL, OP_XADD, OP_CMPXCHG, OP_LEAVE, OP_SET_CARRY, OP_SET_DIRECTION,
    OP_MOVS, OP_STOS, OP_LODS, OP_CMPS, OP_SCAS,
    OP_UNKNOWN,         /* its result is unknown, and so are the flags it writes */
    OP_UNKNOWN_OUTPUTS, /* the same for each register in the bit set imm */
    OP_SET_FLOAT_MODE, OP_SYSTEM_CALL, OP_PAUSE,

    /* Vector instructions that work on 64 bits at a time. */
    OP_FIRST_VECTOR,
    OP_V_MOVE = OP_FIRST_VECTOR, OP_V_AND, OP_V_AND_NOT, OP_V_OR, OP_V_XOR, OP_V_TERNARY, OP_V_ADD, OP_V_SUB,
    OP_V_ADD_UNSIGNED, OP_V_SUB_UNSIGNED, OP_V_MIN, OP_V_MAX, OP_V_MIN_UNSIGNED, OP_V_MAX_UNSIGNED, OP_V_SHL, OP_V_SHR,
    OP_V_SAR, OP_V_MUL_HALVES, OP_V_SELECT,
    OP_FIRST_PREDICATE, /* with EVEX, these write a mask register */
    OP_V_EQUAL = OP_FIRST_PREDICATE, OP_V_GREATER, OP_V_COMPARE, OP_V_COMPARE_UNSIGNED, OP_V_ANY_BITS, OP_V_NO_BITS,
    OP_V_SIGNS, OP_V_TEST, OP_V_FIND_IN_STRING, OP_V_UNKNOWN, OP_V_ZERO_UPPER,

    /* And those that work an element at a time. */
    OP_FIRST_SHUFFLE,
    OP_V_MERGE = OP_FIRST_SHUFFLE, OP_V_INSERT, OP_V_EXTRACT, OP_V_HIGH_TO_LOW, OP_V_UNPACK_LOW, OP_V_UNPACK_HIGH,
    OP_V_SHUFFLE, OP_V_SHUFFLE_LOW, OP_V_SHUFFLE_HIGH, OP_V_SHUFFLE_TWO, OP_V_SHUFFLE_BYTES, OP_V_ALIGN,
    OP_V_BYTES_LEFT, OP_V_BYTES_RIGHT, OP_V_BROADCAST, OP_V_DUPLICATE, OP_V_PERMUTE_HALVES, OP_V_BLEND,
    OP_V_ZERO_EXTEND, OP_V_SIGN_EXTEND, OP_V_PACK, OP_V_PACK_UNSIGNED, OP_V_MUL,

    OP_FIRST_FLOAT,
    OP_F_ADD = OP_FIRST_FLOAT, OP_F_SUB, OP_F_MUL, OP_F_DIV, OP_F_FUSED,
    OP_F_MIN, OP_F_MAX, OP_F_COMPARE, OP_F_COMPARE_FLAGS,
    OP_F_SQRT, OP_F_ROUND, OP_F_FROM_INT, OP_F_TO_INT, OP_F_TRUNCATE_TO_INT, OP_F_RESIZE,
} Operation;
// clang-format on

/* In this order, the first four index the truth tables of the conditions. */
enum { CF = 1, ZF = 2, SF = 4, OF = 8, PF = 16, ALL_FLAGS = 31 };

enum {
    ACCESS_ADDRESS = 1, /* it has a memory operand */
    ACCESS_LOAD = 2,
    ACCESS_STORE = 4,
    ACCESS_FS = 8,
    ACCESS_ADDRESS_32 = 16,
    ACCESS_ODD_REGISTER = 32, /* it names AH, CH, DH or BH, or writes a mask register */
};

enum { VECTOR_LEGACY = 1, VECTOR_ZEROING = 2, VECTOR_BROADCAST = 4, VECTOR_SCALAR = 8 };
enum { REPEAT_NONE, REPEAT_WHILE_EQUAL, REPEAT_WHILE_UNEQUAL };

typedef struct {
    u8 imm;
    u8 element; /* bytes */
    u8 third;   /* a further source register */
    u8 mask;    /* 1 to 7 for K1 to K7, or 0 */
    u8 traits;  /* VECTOR_* */
    u8 opcode;
} VectorFields;

/* Holds no run-time address, so it serves every process that maps the same file. */
typedef struct {
    u64 key; /* the Location it was decoded from, or 0 if it must not be used again */
    union {
        s64 imm;
        VectorFields vector;
    };
    s32 displacement;
    u8 op, length, access;
    u8 size;        /* bytes in the result; for a vector instruction, in the whole vector */
    u8 source_size; /* bytes in right, and in the memory operand */
    u8 dst, left, right;
    u8 base, index;
    u8 scale : 3;
    u8 flags : 5; /* those it writes */
    u8 condition; /* or REPEAT_*, or a further register: a double shift's count, mulx's low half */
} Instruction;

_Static_assert(sizeof(Instruction) == 32, "two to a cache line");
