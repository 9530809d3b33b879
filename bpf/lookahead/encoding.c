/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The layout of an x86-64 instruction, whatever it does (Intel's manual, volume 2, chapter 2). */
#include "decode.h"

INLINE u32 read_byte(Encoded *code)
{
    return (u8)encoding_read_signed(code, 1);
}

/* Returns false, consuming nothing, if the next byte is no legacy prefix. */
GLOBAL int encoding_read_prefix(Encoded *code)
{
    if (!code)
        return false;
    switch (encoding_peek(code)) {
    case 0x66:
        code->operand_16 = true;
        code->prefix = code->prefix ? code->prefix : PREFIX_66;
        break;
    case 0xf2:
        code->prefix = PREFIX_F2;
        break;
    case 0xf3:
        code->prefix = PREFIX_F3;
        break;
    case 0x64:
        code->access |= ACCESS_FS;
        break;
    case 0x65:
        code->unsupported = true;
        break;
    case 0x67:
        code->access |= ACCESS_ADDRESS_32;
        break;
    /* The other segments mean nothing in 64-bit code, and on a private copy every access is atomic. */
    case 0x26:
    case 0x2e:
    case 0x36:
    case 0x3e:
    case 0xf0:
        break;
    default:
        return false;
    }
    code->at++;
    return true;
}

/* Spares most instructions the call. */
INLINE bool may_be_prefix(u32 byte)
{
    return (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 || (byte & 0xfc) == 0xf0;
}

/* bits holds R, X and B, from bit 2 down. */
INLINE void extend_registers(Encoded *code, u32 bits)
{
    code->reg = (bits & 4) << 1;
    code->index = (bits & 2) << 2;
    code->rm = (bits & 1) << 3;
}

/* The byte that VEX and EVEX share: W, a register inverted, the length, and a prefix. */
INLINE void read_vex_fields(Encoded *code, u32 fields)
{
    code->encoding = ENCODING_VEX;
    code->w = fields >> 7;
    code->vvvv = ~fields >> 3 & 15;
    code->vector_bytes = 16 << (fields >> 2 & 1);
    code->prefix = fields & 3;
}

INLINE void read_evex(Encoded *code)
{
    u32 first = read_byte(code), second = read_byte(code), third = read_byte(code);
    extend_registers(code, ~first >> 5);
    read_vex_fields(code, second);
    code->encoding = ENCODING_EVEX;
    code->map = first & 15;
    code->reg |= ~first & 16;
    code->rm_high = ~first >> 2 & 16;
    code->vvvv |= (~third & 8) << 1;
    code->vector_bytes = 16 << (third >> 5 & 3);
    code->zeroing = third >> 7;
    code->broadcast = third >> 4 & 1;
    code->mask = third & 7;
    code->unsupported |= !(second & 4) || code->vector_bytes > VECTOR_BYTES;
}

GLOBAL int encoding_read_opcode(Encoded *code)
{
    if (!code)
        return 0;
    for (int i = 0; i < 14 && may_be_prefix(encoding_peek(code)) && encoding_read_prefix(code); i++) {
    }
    code->encoding = ENCODING_LEGACY;
    code->vector_bytes = 16;
    u32 byte = read_byte(code);
    if ((byte & 0xf0) == 0x40) {
        code->has_rex = true;
        code->w = byte >> 3 & 1;
        extend_registers(code, byte);
        byte = read_byte(code);
    }
    if (byte == 0x0f) {
        u32 escape = encoding_peek(code);
        code->map = escape == 0x38 ? 2 : escape == 0x3a ? 3 : 1;
        code->at += code->map > 1;
    } else if (byte == 0xc5) {
        byte = read_byte(code);
        extend_registers(code, ~byte >> 5 & 4);
        read_vex_fields(code, byte & 0x7f);
        code->map = 1;
    } else if (byte == 0xc4) {
        byte = read_byte(code);
        extend_registers(code, ~byte >> 5);
        read_vex_fields(code, read_byte(code));
        code->map = byte & 31;
    } else if (byte == 0x62) {
        read_evex(code);
    } else {
        code->at--;
    }
    code->opcode = read_byte(code);
    code->unsupported |= code->map > 3;
    return 0;
}

GLOBAL int encoding_read_address(Encoded *code, Instruction *in, u32 scale)
{
    if (!code || !in)
        return 0;
    u32 modrm = read_byte(code), low = modrm & 7;
    code->mod = modrm >> 6;
    code->reg |= modrm >> 3 & 7;
    if (code->mod == 3) {
        code->rm |= low;
        return 0;
    }
    bool indexed = low == RSP;
    if (indexed) {
        u32 sib = read_byte(code), index = code->index | (sib >> 3 & 7);
        in->index = index == RSP ? REG_ZERO : index;
        in->scale = sib >> 6;
        low = sib & 7;
    }
    bool has_no_base = code->mod == 0 && low == RBP;
    in->base = !has_no_base ? code->rm | low : indexed ? REG_ZERO : REG_IP;
    if (code->mod == 1)
        in->displacement = (s32)(encoding_read_signed(code, 1) * scale);
    else if (code->mod == 2 || has_no_base)
        in->displacement = (s32)encoding_read_signed(code, 4);
    return 0;
}
