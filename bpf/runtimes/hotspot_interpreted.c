/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Frames of HotSpot's template interpreter. rbp points to the frame, and r13 to the bytecode. While a frame is being
 * built, rbx holds the Method and r13 the caller's stack pointer; while it is being removed, rbx holds that. */
#include "hotspot.h"

/* How far below rbp each is, as in frame_x86.hpp. */
enum { CALLER_SP_SLOT = 1 * WORD, METHOD_SLOT = 3 * WORD, BYTECODE_SLOT = 8 * WORD };
/* A method has at most 65,535 locals, and as many words of operands. */
enum { MAX_FRAME_BYTES = 2 << 20 };

INLINE bool read_word(Unwinder *u, u64 address, u64 *word)
{
    if (!runtime_read(u, address, WORD))
        return false;
    *word = u->runtime.read.words[0];
    return true;
}

typedef struct {
    u64 fingerprint, code, code_size;
} MethodIdentity;

INLINE bool identify(Unwinder *u, u64 method, MethodIdentity *identity)
{
    const HotSpotFacts *jvm = JVM(u);
    u64 const_method, holder;
    if (!read_word(u, method + jvm->const_method, &const_method) ||
        !runtime_read(u, const_method, jvm->const_method_size))
        return false;
    identity->code = const_method + jvm->const_method_size;
    identity->code_size = READ_FIELD(u16, u, jvm->code_size);
    u64 pool = READ_FIELD(u64, u, jvm->pool);
    HotSpotSymbol name, class_name;
    if (!read_word(u, pool + jvm->pool_size + (u64)READ_FIELD(u16, u, jvm->name_index) * WORD, &name.address) ||
        !read_word(u, pool + jvm->pool_holder, &holder) ||
        !read_word(u, holder + jvm->class_name, &class_name.address) || !read_word(u, name.address, &name.first_word) ||
        !read_word(u, class_name.address, &class_name.first_word))
        return false;
    identity->fingerprint = hotspot_fingerprint(method, identity->code_size, name, class_name);
    return true;
}

/* saved is the frame's pointer to its bytecode, which is 0 in a native method and before the first. */
INLINE int record_method(Unwinder *u, u64 method, u64 saved)
{
    MethodIdentity identity;
    if (!identify(u, method, &identity))
        return WALK_UNREADABLE;
    u64 index = saved ? saved - identity.code : 0;
    if (index > identity.code_size)
        return WALK_NO_RULE;
    /* It is saved only before a call. */
    if (u->is_exact && u->reg[DWARF_R13] - identity.code < identity.code_size)
        index = u->reg[DWARF_R13] - identity.code;
    return runtime_record(u, RUNTIME_JAVA, HOTSPOT_DETAIL(HOTSPOT_INTERPRETED, method), identity.fingerprint + index)
               ? WALK_GOES_ON
               : WALK_TOO_DEEP;
}

INLINE bool is_just_above(u64 address, u64 sp)
{
    return address - sp < MAX_FRAME_BYTES;
}

/* For the few instructions at either end of a method in which rbp is not its frame, and may be that of one far above.
 * They count as the caller's. Returns WALK_NATIVE anywhere else. */
INLINE int leave_without_frame(Unwinder *u)
{
    u64 sp = u->reg[DWARF_RSP], rbx = u->reg[DWARF_RBX], r13 = u->reg[DWARF_R13];
    if (is_just_above(r13, sp)) {
        if (holds_return_address(u, sp))
            return return_keeping_rbp(u, sp, r13);
        /* The return address waits in rax while the locals are pushed. Then come push rax, push rbp, and push r13. */
        if (u->reg[DWARF_RBP] - sp <= WORD)
            return return_restoring_rbp(u, u->reg[DWARF_RBP], r13);
        if (!is_generated(JVM(u), u->reg[DWARF_RAX]))
            return WALK_NATIVE;
        return runtime_return_to(u, u->reg[DWARF_RAX], r13, u->reg[DWARF_RBP]);
    }
    if (!is_just_above(rbx, sp))
        return WALK_NATIVE;
    if (is_generated(JVM(u), r13))
        return runtime_return_to(u, r13, rbx, u->reg[DWARF_RBP]);
    return holds_return_address(u, sp) ? return_keeping_rbp(u, sp, rbx) : WALK_NATIVE;
}

GLOBAL int hotspot_step_interpreted(Unwinder *u)
{
    if (!u)
        return WALK_NO_RULE;
    int end = u->is_exact ? leave_without_frame(u) : WALK_NATIVE;
    if (end != WALK_NATIVE)
        return end;
    u64 frame = u->reg[DWARF_RBP], sp = u->reg[DWARF_RSP], method = u->reg[DWARF_RBX], bytecode = 0;
    if (!is_just_above(frame, sp))
        return WALK_NO_RULE;
    if (!u->is_exact || sp <= frame - BYTECODE_SLOT) {
        if (!unwind_read(u, frame - BYTECODE_SLOT))
            return WALK_UNREADABLE;
        bytecode = u->word;
        if (!unwind_read(u, frame - METHOD_SLOT))
            return WALK_UNREADABLE;
        method = u->word;
    }
    end = record_method(u, method, bytecode);
    if (end != WALK_GOES_ON)
        return end;
    return unwind_read(u, frame - CALLER_SP_SLOT) ? return_restoring_rbp(u, frame, u->word) : WALK_UNREADABLE;
}
