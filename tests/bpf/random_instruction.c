#include "random_instruction.h"

#include <string.h>

#include "host.h"

enum { CODE_START = 2048, STATUS_FLAGS = 0x8d5, DIRECTION_FLAG = 0x400 };

static uint32_t below(GRand *random, uint32_t limit)
{
    return g_rand_int(random) % limit;
}

static uint8_t *legacy_start(GRand *random, uint8_t *at)
{
    static const uint8_t prefixes[] = {0x66, 0x66, 0x66, 0xf2, 0xf3, 0xf3, 0x64, 0x67, 0xf0, 0x3e};
    while (below(random, 5) < 2 && at[-1] != 0x3e)
        *at++ = prefixes[below(random, sizeof prefixes)];
    if (below(random, 2))
        *at++ = 0x40 | below(random, 16);
    uint32_t map = below(random, 8);
    if (map >= 3)
        *at++ = 0x0f;
    if (map >= 6)
        *at++ = map == 6 ? 0x38 : 0x3a;
    return at;
}

/* Instructions with no third register need the field for it to be all ones. */
static uint8_t *vex_start(GRand *random, uint8_t *at, uint32_t kind)
{
    uint8_t unused_register = below(random, 2) ? 0x78 : 0;
    at[0] = kind == 0 ? 0xc5 : kind == 1 ? 0xc4 : 0x62;
    at[kind ? 2 : 1] |= unused_register;
    if (kind == 0)
        return at + 2;
    at[1] = (at[1] & (kind == 1 ? 0xe0 : 0xf0)) | (1 + below(random, 3));
    if (kind == 1)
        return at + 3;
    at[2] |= 4;
    at[3] = (at[3] & (below(random, 2) ? 0xff : 0x68) & (below(random, 4) ? 0xef : 0xff)) | (unused_register & 8);
    return at + 4;
}

void random_instruction_bytes(GRand *random, RandomInstruction *instruction)
{
    uint8_t room[64] = {0}, *start = room + 1;
    for (size_t i = 1; i < 32; i++)
        room[i] = g_rand_int(random);
    uint32_t kind = below(random, 8);
    uint8_t *opcode = kind < 3 ? legacy_start(random, start) : vex_start(random, start, (kind - 2) / 2);
    opcode = MIN(opcode, start + 16);
    if (below(random, 3) == 0)
        opcode[1] |= 0xc0;
    /* One register as both operands, and small immediates. */
    if (below(random, 16) == 0)
        opcode[1] = 0xc0 | below(random, 8) * 9;
    if (below(random, 2))
        opcode[2] %= 18;
    memcpy(instruction->bytes, start, sizeof instruction->bytes);
}

bool random_instruction_decode(RandomInstruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, instruction->bytes, sizeof instruction->bytes,
                                               &instruction->decoded, instruction->operands));
}

static double random_number(GRand *random)
{
    static const double edges[] = {0.0,    -0.0,    1,       -1,        0.5,      1.5,      -2.5,    0x1p31,
                                   0x1p63, -0x1p31, -0x1p63, 0x1p-1022, 0x1p-126, 0x1p1023, 0x1p127, 2147483647.5};
    switch (below(random, 4)) {
    case 0:
        return edges[below(random, G_N_ELEMENTS(edges))];
    case 1:
        return g_rand_int_range(random, -8, 9);
    case 2:
        return 1 + g_rand_int_range(random, -8, 9) * 0x1p-52;
    default:
        return g_rand_double_range(random, -1, 1) * (double)(1ULL << below(random, 64)) / 1024;
    }
}

uint64_t random_word(GRand *random)
{
    uint64_t noise = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    union {
        uint64_t bits;
        double one;
        float two[2];
    } number;
    switch (below(random, 10)) {
    case 0:
        return below(random, 70);
    case 1:
        return (1ULL << (below(random, 8) * 8 + 7)) - below(random, 2);
    case 2:
        return -(uint64_t)below(random, 3);
    case 3:
        return (uint64_t)((int64_t)noise >> below(random, 64));
    case 4:
        return noise & (below(random, 2) ? 0x8181818181818181 : 0x0707070707070707);
    case 5:
    case 6:
        number.one = random_number(random);
        return number.bits;
    case 7:
        for (int i = 0; i < 2; i++)
            number.two[i] = (float)CLAMP(random_number(random), -0x1p127, 0x1p127);
        return number.bits;
    default:
        return noise;
    }
}

static unsigned long long *general_register(CpuState *state, ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    bool is_general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
    return is_general ? host_register(&state->regs, whole - ZYDIS_REGISTER_RAX) : NULL;
}

static uint8_t *aim_at_data(GRand *random, const RealCpu *cpu, RandomInstruction *instruction,
                            const ZydisDecodedOperandMem *memory, CpuState *state)
{
    uint32_t offset = (CPU_DATA_BYTES / 4 + below(random, CPU_DATA_BYTES / 2)) & (below(random, 2) ? ~63U : ~0U);
    uint64_t rest = (uint64_t)cpu->data + offset - (memory->segment == ZYDIS_REGISTER_FS ? state->regs.fs_base : 0);
    unsigned long long *base = general_register(state, memory->base), *index = general_register(state, memory->index);
    if (index)
        *index = below(random, 9);
    rest -= index ? *index * memory->scale : 0;
    if (base) {
        *base = rest - memory->disp.value;
    } else if (instruction->decoded.raw.disp.size == 32) {
        rest -= memory->base ? state->regs.rip + instruction->decoded.length : 0;
        memcpy(instruction->bytes + instruction->decoded.raw.disp.offset, &rest, 4);
    }
    return state->data + offset;
}

void random_state(GRand *random, const RealCpu *cpu, RandomInstruction *instruction, CpuState *state)
{
    /* A small pool makes equal operands common. */
    uint64_t pool[24];
    for (size_t i = 0; i < G_N_ELEMENTS(pool); i++)
        pool[i] = random_word(random);
    size_t spread = below(random, 2) ? G_N_ELEMENTS(pool) : 3;
    uint64_t noise = g_rand_int(random);
    for (size_t at = 0; at + 8 <= sizeof *state; at += 8) {
        noise = noise * 6364136223846793005 + 1;
        memcpy((uint8_t *)state + at, &pool[(noise >> 33) % spread], 8);
    }
    state->regs = cpu->first_regs;
    for (unsigned i = 0; i < 16; i++)
        *host_register(&state->regs, i) = pool[below(random, spread)];
    state->regs.eflags = 0x202 | (g_rand_int(random) & (STATUS_FLAGS | DIRECTION_FLAG));
    state->regs.fs_base = 64;
    state->regs.rip = (uint64_t)cpu->code + CODE_START - below(random, 16);
    /* One time in four: any rounding, and any treatment of subnormal numbers. */
    state->mxcsr = 0x1f80 | (below(random, 4) ? 0 : g_rand_int(random) & 0xe040);

    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    uint64_t target = (uint64_t)cpu->code + below(random, CODE_START / 2);
    bool branches = decoded->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE;
    if (decoded->meta.category == ZYDIS_CATEGORY_STRINGOP)
        state->regs.rcx = below(random, 24);
    if (branches && decoded->raw.imm[0].size == 32)
        memcpy(instruction->bytes + decoded->raw.imm[0].offset, &(int32_t){g_rand_int_range(random, -999, 999)}, 4);
    for (int i = 0; i < decoded->operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type == ZYDIS_MEMOP_TYPE_MEM) {
            uint8_t *place = aim_at_data(random, cpu, instruction, &operand->mem, state);
            if (branches)
                memcpy(place, &target, sizeof target);
        } else if (branches && i == 0 && decoded->operand_count_visible &&
                   operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            *general_register(state, operand->reg.value) = target;
        }
    }
    uint8_t *code = (uint8_t *)state->regs.rip;
    memcpy(code, instruction->bytes, decoded->length);
    code[decoded->length] = 0xcc;
}
