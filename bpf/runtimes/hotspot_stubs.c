/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Frames of the code that HotSpot generates for itself: intrinsics, dispatch tables, adapters and calls to the JVM.
 * Few say how large their frames are, so a return address is mostly believed because the call before it leads here. */
#include "hotspot.h"

enum { MOV_R10 = 0xba49, CALL_R10 = 0xd2ff41, FAR_CALL_BYTES = 13 };
enum { PUSH_RAX = 0x50, AND_RSP = 0xe48348, STORE_RAX = 0x048948, MOV_R13_RSP = 0xec8b4c, LEA_R13_RSP = 0x246c8d4c };
enum { MAX_PUSHES = 24, MAX_ENTRY_FRAME_BYTES = 1024, ADAPTER_BYTES = 192 };

INLINE bool holds_return_from_blob(Unwinder *u, u64 place)
{
    if (!holds_return_address(u, place) || !read_code_cache(u, u->word - FAR_CALL_BYTES, FAR_CALL_BYTES))
        return false;
    u64 target = 0;
    if (READ_FIELD(u16, u, 0) == MOV_R10 && READ_FIELD(u32, u, FAR_CALL_BYTES - 4) >> 8 == CALL_R10)
        target = READ_FIELD(u64, u, 2);
    else if (byte_at(u, FAR_CALL_BYTES - CALL_BYTES) == CALL)
        target = u->word + READ_FIELD(s32, u, FAR_CALL_BYTES - 4);
    return target - JVM_STATE(u)->blob.address < JVM_STATE(u)->blob.size;
}

/* Returns WALK_NATIVE if it finds no caller. */
INLINE int leave_called_stub(Unwinder *u)
{
    u64 sp = u->reg[DWARF_RSP], frame = u->reg[DWARF_RBP];
    s64 size = JVM_STATE(u)->blob.frame_size;
    if (!u->is_exact && size > 0 && holds_return_address(u, sp + size - WORD))
        return return_restoring_rbp(u, sp + size - TWO_WORDS, sp + size);
    if (frame >= sp && holds_return_from_blob(u, frame + WORD))
        return runtime_follow_frame_pointer(u);
    /* The barrier at a method's entry pushes -1 before rbp. */
    if (frame >= sp && u->word == ~0ULL && holds_return_from_blob(u, frame + TWO_WORDS) && unwind_read(u, frame)) {
        u->reg[DWARF_RBP] = u->word;
        return return_keeping_rbp(u, frame + TWO_WORDS, frame + TWO_WORDS + WORD);
    }
    if (!u->is_exact)
        return WALK_NATIVE;
    if (size > 0 && !holds_return_from_blob(u, sp) && holds_return_from_blob(u, sp + size - WORD))
        return return_restoring_rbp(u, sp + size - TWO_WORDS, sp + size);
    for (u64 pushed = 0; pushed < (u64)MAX_PUSHES * WORD; pushed += WORD) {
        if (holds_return_from_blob(u, sp + pushed))
            return return_keeping_rbp(u, sp + pushed, sp + pushed + WORD);
    }
    return WALK_NATIVE;
}

/* An adapter moves the return address to make room for arguments. One that leads to the interpreter, which comes last
 * in the blob, first puts the caller's stack pointer in r13. */
INLINE int leave_adapter(Unwinder *u)
{
    u64 sp = u->reg[DWARF_RSP], start = u->reg[DWARF_RIP] - ADAPTER_BYTES;
    if (!read_code_cache(u, start, ADAPTER_BYTES + WORD))
        return WALK_UNREADABLE;
    u32 opcode = opcode_at(u, ADAPTER_BYTES);
    if ((u8)opcode == PUSH_RAX || opcode == SUB_RSP_8 || opcode == SUB_RSP_32 || opcode == AND_RSP ||
        opcode == STORE_RAX || opcode == MOV_R13_RSP)
        return WALK_NO_RULE;
    for (u64 at = ADAPTER_BYTES - 1; at && start + at >= JVM_STATE(u)->blob.code; at--) {
        if (opcode_at(u, at) == MOV_R13_RSP || READ_FIELD(u32, u, at) == LEA_R13_RSP)
            return return_keeping_rbp(u, sp, u->reg[DWARF_R13]);
    }
    return return_keeping_rbp(u, sp, sp + WORD);
}

INLINE bool name_starts_with(Unwinder *u, const char start[4])
{
    return READ_FIELD(u32, u, 0) == (start[0] | start[1] << 8 | start[2] << 16 | (u32)start[3] << 24);
}

GLOBAL int hotspot_step_stub(Unwinder *u)
{
    if (!u)
        return WALK_NO_RULE;
    u64 name = JVM_STATE(u)->blob.name, sp = u->reg[DWARF_RSP], frame = u->reg[DWARF_RBP];
    if (!runtime_record(u, RUNTIME_JAVA, HOTSPOT_DETAIL(HOTSPOT_STUB, name), 0))
        return WALK_TOO_DEEP;
    if (!runtime_read(u, name, sizeof(u32)))
        return WALK_UNREADABLE;
    /* These only pass a call on, so the calls of many frames above lead to them too: "I2C/C2I adapters", and with no
     * frames "vtable chunks", "InlineCacheBuffer" and "native signature handlers". */
    if (name_starts_with(u, "I2C/"))
        return u->is_exact ? leave_adapter(u) : WALK_NO_RULE;
    if (name_starts_with(u, "vtab") || name_starts_with(u, "Inli") || name_starts_with(u, "nati"))
        return u->is_exact ? return_keeping_rbp(u, sp, sp + WORD) : WALK_NO_RULE;
    int end = leave_called_stub(u);
    if (end != WALK_NATIVE)
        return end;
    /* Native code has called it. */
    if (frame - sp < MAX_ENTRY_FRAME_BYTES && !holds_return_address(u, frame + WORD))
        return runtime_follow_frame_pointer(u);
    return WALK_NO_RULE;
}
