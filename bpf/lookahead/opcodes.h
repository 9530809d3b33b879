/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What each opcode does. One with no row is unsupported, and ends the trace. */
#pragma once

#include "decode.h"

/* Where an operand is. The letters are those of the opcode maps in Intel's manual, volume 2, appendix A. */
typedef enum {
    NO,    /* reads as 0; a result is discarded */
    A,     /* RAX */
    C,     /* RCX */
    D,     /* RDX */
    Z,     /* the register in the opcode's low bits */
    B,     /* the register in VEX.vvvv */
    IMM,   /* the immediate */
    IP,    /* the next instruction's address */
    STACK, /* the top of the stack */
    FRAME, /* the memory at RBP */
    KB,    /* the mask register in VEX.vvvv */
    /* From here on, the instruction has a ModRM byte. */
    G,  /* its register */
    E,  /* its register or memory */
    M,  /* its memory's address, which is not accessed */
    KG, /* as G and E, with mask registers */
    KE,
    V, /* as G and E, with vector registers */
    W,
    HV, /* the vector register in VEX.vvvv; in SSE, the same as V */
    HW, /* the same; in SSE, the same as W */
} OperandKind;

/* Bytes in an operand, or in a vector's element. 1, 2, 4, 8, 16 and 32 stand for themselves. */
enum {
    SAME = 0,    /* for a source: as the result, or as the whole vector */
    NATURAL = 3, /* 4, or 8 with W, or 2 with the prefix 66 */
    BY_W = 5,    /* 4, or 8 with W */
    BY_EVEX_W,   /* the same, but only EVEX's W counts */
    SMALL_BY_W,  /* 1, or 2 with W */
    POINTER = 9, /* 8; the 16-bit forms are unsupported */
    MASK,        /* 1, 2, 4 or 8, as mask instructions encode it */
    /* For a source only. */
    SCALAR, /* one element, and the other elements are not computed */
    ELEMENT,
    HALF,
    QUARTER,
    EIGHTH,
};

enum {
    IMM_NONE,
    IMM_8,
    IMM_16,
    IMM_32, /* or less, with a smaller operand */
    IMM_FULL,
    IMM_ONE, /* not in the bytes */
};

/* A row's traits: the ENCODING_* that it holds for, and these. */
enum {
    KEEPS_FLAGS = 8,
    GROUP = 16, /* op is a row of opcode_groups, where ModRM's register picks the instruction */
    MEMORY_ONLY = 32,
    REGISTER_ONLY = 64,
    NO_MASKING = 128, /* AVX-512 masks it in a way that we do not model */
};

typedef struct {
    u8 op, dst, left, right, size, source_size, immediate, traits;
} __attribute__((aligned(8))) OpcodeRow;

enum {
    GROUP_ARITHMETIC,
    GROUP_SHIFT,
    GROUP_UNARY,
    GROUP_INDIRECT,
    GROUP_MOVE,
    GROUP_BIT_TEST,
    GROUP_STATE,
    GROUP_LOWEST_BIT,
    GROUP_VECTOR_SHIFT,
    GROUP_X87,
    OPCODE_GROUPS = 32,
};
