/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Decodes the live instruction bytes, so that cold code and short-lived processes need no tables made for them. */
#pragma once

#include "machine.h"

/* Fills in all of *in but its key from the bytes at the instruction pointer. False if the trace has ended instead. */
int decode_instruction(Machine *m, Instruction *in);
/* The same for code->bytes, with the rest of *code zeroed. False for an instruction that we do not support. */
int decode_bytes(Encoded *code, Instruction *in);

enum { ENCODING_LEGACY = 1, ENCODING_VEX = 2, ENCODING_EVEX = 4 };
enum { PREFIX_NONE, PREFIX_66, PREFIX_F3, PREFIX_F2 };

/* Reads the prefixes and the opcode from code->bytes. */
int encoding_read_opcode(Encoded *code);
/* Reads ModRM and what follows it into in's address. An 8-bit displacement is multiplied by scale. */
int encoding_read_address(Encoded *code, Instruction *in, u32 scale);

INLINE u32 encoding_peek(const Encoded *code)
{
    return code->bytes[wrap(code->at, 16)];
}

/* The next size bytes, 1 to 8, as a signed number. */
INLINE s64 encoding_read_signed(Encoded *code, u32 size)
{
    u64 bytes = *(const unaligned_u64 *)(code->bytes + wrap(code->at, 16));
    code->at += size;
    return sign_extend(bytes, size);
}
