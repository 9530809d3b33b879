/* Random instructions, and random machine states in which they can run. */
#pragma once

#include <Zydis/Zydis.h>
#include <glib.h>

#include "real_cpu.h"

typedef struct {
    uint8_t bytes[32];
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} RandomInstruction;

/* Fills bytes with anything that starts like an instruction: every encoding, map, prefix and opcode comes up. */
void random_instruction_bytes(GRand *random, RandomInstruction *instruction);
/* Fills in the rest; false if the bytes are no instruction. */
bool random_instruction_decode(RandomInstruction *instruction);

/* Edge cases of integers, floats and text, among plain noise. */
uint64_t random_word(GRand *random);
/* Also aims the instruction's memory operands at the data page and its target at the code page, and puts it there. */
void random_state(GRand *random, const RealCpu *cpu, RandomInstruction *instruction, CpuState *state);
