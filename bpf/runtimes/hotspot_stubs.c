/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Frames of the code that HotSpot generates for itself: intrinsics, dispatch tables, adapters and calls to the JVM.
 * Few say how large their frames are, so a return address is mostly believed because the call before it leads here. */
#include "hotspot.h"

enum { CALL = 0xe8, MOV_R10 = 0xba49, CALL_R10 = 0xd2ff41, FAR_CALL_BYTES = 13 };
enum { MAX_PUSHES = 24, MAX_ADAPTER_BYTES = 128, MAX_ENTRY_FRAME_BYTES = 1024 };

INLINE bool holds_return_from_blob(Unwinder *u, u64 place)
{
    if (!holds_return_address(u, place) || !read_code_cache(u, u->word - FAR_CALL_BYTES, FAR_CALL_BYTES))
        return false;
    u64 target = 0;
    if (READ_FIELD(u16, u, 0) == MOV_R10 && READ_FIELD(u32, u, FAR_CALL_BYTES - 4) >> 8 == CALL_R10)
        target = READ_FIELD(u64, u, 2);
    else if (READ_FIELD(u8, u, FAR_CALL_BYTES - 5) == CALL)
        target = u->word + READ_FIELD(s32, u, FAR_CALL_BYTES - 4);
    return target - JVM_STATE(u)->blob.address < JVM_STATE(u)->blob.size;
}

/* Returns WALK_NATIVE if it finds no caller. */
INLINE int leave_interrupted(Unwinder *u)
{
    u64 sp = u->reg[DWARF_RSP];
    s64 frame_size = JVM_STATE(u)->blob.frame_size;
    if (holds_return_from_blob(u, sp))
        return return_keeping_rbp(u, sp, sp + WORD);
    if (frame_size > 0 && holds_return_from_blob(u, sp + frame_size - WORD))
        return return_restoring_rbp(u, sp + frame_size - 2 * (u64)WORD, sp + frame_size);
    for (u64 pushed = WORD; pushed < (u64)MAX_PUSHES * WORD; pushed += WORD) {
        if (holds_return_from_blob(u, sp + pushed))
            return return_keeping_rbp(u, sp + pushed, sp + pushed + WORD);
    }
    /* It was jumped to. An adapter that makes room for arguments leaves the caller's stack pointer in r13. */
    if (frame_size > 0 || !holds_return_address(u, sp))
        return WALK_NATIVE;
    u64 r13 = u->reg[DWARF_R13];
    return return_keeping_rbp(u, sp, r13 - (sp + WORD) < MAX_ADAPTER_BYTES ? r13 : sp + WORD);
}

GLOBAL int hotspot_step_stub(Unwinder *u)
{
    if (!u)
        return WALK_NO_RULE;
    const HotSpotBlob *blob = &JVM_STATE(u)->blob;
    if (!runtime_record(u, RUNTIME_JAVA, HOTSPOT_DETAIL(HOTSPOT_STUB, blob->name), 0))
        return WALK_TOO_DEEP;
    u64 sp = u->reg[DWARF_RSP], frame = u->reg[DWARF_RBP], caller_sp = sp + blob->frame_size;
    if (!u->is_exact && blob->frame_size > 0 && holds_return_address(u, caller_sp - WORD))
        return return_restoring_rbp(u, caller_sp - 2 * (u64)WORD, caller_sp);
    if (frame >= sp && holds_return_from_blob(u, frame + WORD))
        return runtime_follow_frame_pointer(u);
    int end = u->is_exact ? leave_interrupted(u) : WALK_NATIVE;
    if (end != WALK_NATIVE)
        return end;
    /* Native code has called it. */
    if (frame - sp < MAX_ENTRY_FRAME_BYTES && !holds_return_address(u, frame + WORD))
        return runtime_follow_frame_pointer(u);
    return WALK_NO_RULE;
}
