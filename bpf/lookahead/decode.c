/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Turns an encoded instruction and its row in the opcode tables into an Instruction. */
#include "bits.h"
#include "memory.h"
#include "opcodes_general.h"
#include "opcodes_prefixed.h"

enum { MAX_LENGTH = 15, X87_LONG_DOUBLE_BYTES = 10 };

INLINE bool has_memory_operand(const Encoded *code)
{
    return encoding_peek(code) < 0xc0;
}

GLOBAL int decode_find_row(const Encoded *code, OpcodeRow *row)
{
    if (!code || !row)
        return false;
    u32 map = code->map;
    *row = (OpcodeRow){0};
    if (map != 0)
        *row = prefixed_opcodes[wrap(map, 4)][wrap(code->prefix, 4)][code->opcode];
    if (!(row->traits & code->encoding)) {
        if (code->encoding != ENCODING_LEGACY || map > 1)
            return false;
        *row = general_opcodes[wrap(map, 2)][code->opcode];
    }
    if (row->traits & GROUP) {
        u32 group = row->op;
        if (group == GROUP_X87)
            group += code->opcode % 8 + (has_memory_operand(code) ? 0 : 8);
        const OpcodeRow *member = &opcode_groups[wrap(group, OPCODE_GROUPS)][wrap(encoding_peek(code) >> 3, 8)];
        *row = (OpcodeRow){member->op,
                           member->dst,
                           member->left,
                           member->right ? member->right : row->right,
                           member->size ? member->size : row->size,
                           SAME,
                           member->immediate ? member->immediate : row->immediate,
                           member->traits};
    }
    return row->op != OP_UNSUPPORTED && !(row->traits & (has_memory_operand(code) ? REGISTER_ONLY : MEMORY_ONLY));
}

/* whole is the size that SAME and its fractions refer to. Returns 0 for a size that we do not support. */
INLINE int decode_size(const Encoded *code, u32 kind, u32 whole)
{
    switch (kind) {
    case SAME:
        return (int)whole;
    case NATURAL:
        return code->w ? 8 : code->operand_16 ? 2 : 4;
    case BY_W:
        return code->w ? 8 : 4;
    case BY_EVEX_W:
        return code->w && code->encoding == ENCODING_EVEX ? 8 : 4;
    case SMALL_BY_W:
        return code->w ? 2 : 1;
    case POINTER:
        return code->operand_16 && !code->w ? 0 : 8;
    case MASK:
        return (code->prefix == PREFIX_66 ? 1 : 2) * (code->w ? 4 : 1);
    case HALF ... EIGHTH:
        return (int)(whole >> (kind - HALF + 1));
    default:
        return (int)kind;
    }
}

/* Without a REX prefix, the byte registers 4 to 7 are AH to BH. */
INLINE u32 general_register(const Encoded *code, Instruction *in, u32 number, u32 size)
{
    if (size != 1 || code->has_rex || number < 4 || code->encoding != ENCODING_LEGACY || in->op >= OP_FIRST_VECTOR)
        return number % 16;
    in->access |= ACCESS_ODD_REGISTER;
    return REG_AH + number % 4;
}

/* The slot in the register file of an operand of size bytes, which is read or written as access says. */
GLOBAL int decode_operand(const Encoded *code, Instruction *in, u32 kind, u32 size, u32 access)
{
    if (!code || !in)
        return 0;
    if (code->encoding == ENCODING_LEGACY && kind >= HV)
        kind = kind == HV ? V : W;
    if (kind == M || (code->mod != 3 && (kind == E || kind == KE || kind == W))) {
        /* The vector unit loads and stores for itself. */
        in->access |= ACCESS_ADDRESS | code->access | (kind == M || in->op >= OP_FIRST_VECTOR ? 0 : access);
        return kind == M ? REG_ZERO : REG_MEMORY;
    }
    switch (kind) {
    case A ... D:
        return (int)(RAX + kind - A);
    case Z:
        return (int)general_register(code, in, code->rm | code->opcode % 8, size);
    case G:
    case E:
        return (int)general_register(code, in, kind == G ? code->reg : code->rm, size);
    case B:
        return code->vvvv % 16;
    case IMM:
        return REG_IMMEDIATE;
    case IP:
        return REG_IP;
    case STACK:
    case FRAME:
        /* A push works out its own address, after it has read its operand. */
        if (access == ACCESS_LOAD)
            in->base = kind == STACK ? RSP : RBP;
        in->access |= ACCESS_ADDRESS | access;
        return REG_MEMORY;
    case KG:
    case KE:
    case KB:
        return REG_K0 + (kind == KG ? code->reg : kind == KE ? code->rm : code->vvvv) % 8;
    default:
        return REG_V0 + (kind == V ? code->reg : kind == W ? code->rm | code->rm_high : code->vvvv);
    }
}

GLOBAL int decode_sizes(const Encoded *code, const OpcodeRow *row, Instruction *in)
{
    if (!code || !row || !in)
        return false;
    u32 size = decode_size(code, row->size, 0), source = row->source_size;
    if (in->op < OP_FIRST_VECTOR) {
        in->size = size;
        in->source_size = decode_size(code, source, size);
        return size != 0;
    }
    /* A conversion with a fixed source size has just one element. */
    bool scalar = source == SCALAR || (in->op >= OP_FIRST_FLOAT && source != SAME && source < HALF);
    in->size = scalar ? 16 : code->vector_bytes;
    in->source_size =
        source == SCALAR || source == ELEMENT || code->broadcast ? size : (u32)decode_size(code, source, in->size);
    if (code->map == 0)
        in->source_size = X87_LONG_DOUBLE_BYTES;
    else if (in->op == OP_V_DUPLICATE && size == 8 && in->size == 16)
        in->source_size = 8;
    in->vector.element = size;
    in->vector.mask = code->mask;
    in->vector.opcode = code->opcode;
    in->vector.traits = (code->encoding == ENCODING_LEGACY) * VECTOR_LEGACY | code->zeroing * VECTOR_ZEROING |
                        code->broadcast * VECTOR_BROADCAST | scalar * VECTOR_SCALAR;
    /* With registers, the broadcast bit sets a rounding mode instead. */
    return !(code->broadcast && !has_memory_operand(code)) && !(code->mask && row->traits & NO_MASKING);
}

GLOBAL int decode_immediate(Encoded *code, Instruction *in, u32 kind)
{
    if (!code || !in)
        return 0;
    u32 size = kind == IMM_8 ? 1 : kind == IMM_16 ? 2 : kind == IMM_32 && in->size > 4 ? 4 : in->size;
    s64 value = kind == IMM_ONE ? 1 : encoding_read_signed(code, size);
    if (in->op < OP_FIRST_VECTOR)
        in->imm = value;
    else
        in->vector.imm = (u8)value;
    return 0;
}

INLINE u32 flags_written(const Encoded *code, u32 op)
{
    switch (op) {
    case OP_ADD:
    case OP_SUB:
        /* inc and dec keep CF. */
        return code->map == 0 && code->opcode >= 0xfe ? ALL_FLAGS & ~CF : ALL_FLAGS;
    case OP_ROL:
    case OP_ROR:
        return CF | OF;
    case OP_BT ... OP_BTC:
        return ALL_FLAGS & ~ZF;
    case OP_SET_CARRY:
        return CF;
    case OP_UNKNOWN_OUTPUTS:
        return 0;
    default:
        /* Operations that keep the flags never look. */
        return ALL_FLAGS;
    }
}

/* What the table's columns cannot say about some integer instructions. Returns false for one we do not support. */
GLOBAL int decode_integer_details(const Encoded *code, const OpcodeRow *row, Instruction *in)
{
    if (!code || !row || !in)
        return false;
    u32 modrm = 0xc0 | code->reg % 8 << 3 | code->rm % 8;
    in->condition = code->opcode % 16;
    in->flags = row->traits & KEEPS_FLAGS ? 0 : flags_written(code, in->op);
    if (in->dst >= REG_K0)
        in->access |= ACCESS_ODD_REGISTER;
    switch (in->op) {
    case OP_BYTE_SWAP:
        return code->map != 1 || in->size != 2;
    case OP_XCHG:
        if (code->opcode == 0x90 && in->right == RAX)
            in->op = code->prefix == PREFIX_F3 ? OP_PAUSE : OP_NOP;
        __attribute__((fallthrough));
    case OP_XADD:
        return !(in->access & ACCESS_ODD_REGISTER);
    case OP_NOP:
        /* Beside endbr, this opcode reads the shadow stack's pointer where there is one. */
        return !(code->opcode == 0x1e && code->prefix == PREFIX_F3 && code->reg % 8 == 1);
    case OP_LEA:
        in->access &= ~ACCESS_FS;
        return true;
    case OP_SHLD:
    case OP_SHRD:
        in->condition = row->immediate ? REG_IMMEDIATE : RCX;
        return true;
    case OP_MULX:
        in->condition = code->vvvv;
        return true;
    case OP_BSF:
    case OP_BSR:
        in->size = in->size == 4 ? 8 : in->size;
        return true;
    case OP_MOVS ... OP_SCAS:
        in->condition = code->prefix == PREFIX_F3   ? REPEAT_WHILE_EQUAL
                        : code->prefix == PREFIX_F2 ? REPEAT_WHILE_UNEQUAL
                                                    : REPEAT_NONE;
        __attribute__((fallthrough));
    case OP_JUMP_IF_RCX_ZERO:
        return code->access == 0;
    case OP_UNKNOWN_OUTPUTS:
        in->imm = 1 << RAX | 1 << RDX | (code->opcode == 0xa2 ? 1 << RCX | 1 << RBX : modrm == 0xf9 ? 1 << RCX : 0);
        return code->opcode != 0x01 || modrm == 0xf9 || modrm == 0xd0;
    default:
        return true;
    }
}

GLOBAL int decode_vector_details(const Encoded *code, Instruction *in)
{
    if (!code || !in)
        return false;
    u32 op = in->op;
    in->flags = ALL_FLAGS;
    if (code->encoding == ENCODING_EVEX && ((op >= OP_FIRST_PREDICATE && op < OP_V_SIGNS) || op == OP_F_COMPARE))
        in->dst = REG_K0 + code->reg % 8;
    if (op == OP_V_TERNARY || op == OP_F_FUSED)
        in->vector.third = in->dst;
    if (op == OP_F_COMPARE && code->encoding == ENCODING_LEGACY)
        in->vector.imm %= 8;
    if (op == OP_V_SELECT)
        in->vector.third = REG_V0 + (in->vector.imm >> 4);
    /* movss and movsd merge only between registers. */
    if (op == OP_V_MERGE && code->mod != 3)
        in->op = OP_V_MOVE;
    /* vzeroall shares its opcode with vzeroupper. */
    return op != OP_V_ZERO_UPPER || in->size == 16;
}

/* With one register as both operands, these give a result that does not depend on it, so it need not be known. */
INLINE bool cancels_itself(u32 op)
{
    return op == OP_XOR || op == OP_SUB || op == OP_SBB || op == OP_XNOR || op == OP_V_XOR || op == OP_V_SUB ||
           op == OP_V_EQUAL || op == OP_V_GREATER;
}

GLOBAL int decode_bytes(Encoded *code, Instruction *in)
{
    OpcodeRow row = {0};
    encoding_read_opcode(code);
    if (!code || !in || code->unsupported || !decode_find_row(code, &row))
        return false;
    *in = (Instruction){.op = row.op, .base = REG_ZERO, .index = REG_ZERO};
    if (!decode_sizes(code, &row, in))
        return false;
    if (row.dst >= G || row.left >= G || row.right >= G)
        encoding_read_address(code, in, code->encoding == ENCODING_EVEX ? in->source_size : 1);
    if (row.immediate)
        decode_immediate(code, in, row.immediate);
    in->length = code->at;
    in->left = row.left ? decode_operand(code, in, row.left, in->size, ACCESS_LOAD) : REG_ZERO;
    in->right = row.right ? decode_operand(code, in, row.right, in->source_size, ACCESS_LOAD) : REG_ZERO;
    in->dst = row.dst ? decode_operand(code, in, row.dst, in->size, ACCESS_STORE) : REG_DISCARD;
    if (in->left == in->right && cancels_itself(in->op))
        in->left = in->right = REG_ZERO;
    return in->op < OP_FIRST_VECTOR ? decode_integer_details(code, &row, in) : decode_vector_details(code, in);
}

/* Copies up to eight bytes of code, and returns how many of them are known. */
INLINE u32 fetch(Machine *m, u32 offset)
{
    u64 address = m->reg[REG_IP].value + offset, used = address - m->code.start;
    if (used >= m->code.size)
        return 0;
    u32 size = m->code.size - used < 8 ? (u32)(m->code.size - used) : 8;
    Word bytes = memory_load(m, address, size);
    *(unaligned_u64 *)(m->encoded.bytes + offset) = bytes.value;
    u32 known = bytes.unknown ? trailing_zeros(bytes.unknown) / 8 : 8;
    return known < size ? known : size;
}

GLOBAL int decode_instruction(Machine *m, Instruction *in)
{
    if (!m || !in)
        return false;
    m->budget -= COST_DECODE;
    m->encoded = (Encoded){0};
    u32 known = fetch(m, 0);
    if (known == 8)
        known += fetch(m, 8);
    in->key = 0;
    bool supported = decode_bytes(&m->encoded, in);
    if (m->encoded.at > known)
        return machine_stop(m, END_CODE_ABSENT);
    if (!supported || m->encoded.at > MAX_LENGTH)
        return machine_stop(m, END_INSTRUCTION);
    return !m->end;
}
