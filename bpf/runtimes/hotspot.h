/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the walkers of HotSpot's three kinds of frame share: interpreted, compiled, and the JVM's own stubs. */
#pragma once

#include "hotspot_shared.h"
#include "runtime.h"

enum { WORD = 8, TWO_WORDS = 16, DWARF_RAX = 0, DWARF_R13 = 13 };

/* The piece of the code cache that the frame is in. */
typedef struct {
    u64 address, size, name;
    u64 code, frame_complete; /* where its code begins, and where the prologue has ended */
    u64 deopt_handler, deopt_mh_handler;
    s64 frame_size; /* in bytes, with the return address; not positive if it has no fixed size */
    u32 is_method;
} HotSpotBlob;

typedef struct {
    HotSpotBlob blob;
    u64 method_sp; /* the stack pointer with which the last frame of a Java method was left */
} HotSpotState;

#define JVM(u) FACTS_OF(HotSpotFacts, u, RUNTIME_JAVA)
#define JVM_STATE(u) STATE_OF(HotSpotState, u, RUNTIME_JAVA)

int hotspot_step_interpreted(Unwinder *u);
/* These two need the state's blob. */
int hotspot_step_compiled(Unwinder *u);
int hotspot_step_stub(Unwinder *u);

/* Like runtime_read, but quicker. It is for the code cache and its maps, which are no device's memory. */
INLINE bool read_code_cache(Unwinder *u, u64 address, u32 size)
{
    u64 checked = wrap(size, 2 * (u64)RUNTIME_READ_BYTES);
    return checked <= RUNTIME_READ_BYTES && thread_read(u->runtime.read.bytes, checked, address);
}

INLINE u8 byte_at(Unwinder *u, u64 offset)
{
    return READ_FIELD(u8, u, offset);
}

/* Instructions are told by their first three bytes, the first lowest. */
enum { CALL = 0xe8, CALL_BYTES = 5, SUB_RSP_8 = 0xec8348, SUB_RSP_32 = 0xec8148 };

INLINE u32 opcode_at(Unwinder *u, u64 offset)
{
    return READ_FIELD(u32, u, offset) & 0xffffff;
}

INLINE bool is_generated(const HotSpotFacts *jvm, u64 address)
{
    bool found = false;
    for (int i = 0; i < HOTSPOT_MAX_HEAPS; i++)
        found |= address - jvm->heaps[i].start < jvm->heaps[i].size;
    return found;
}

/* Whether the stack holds an address in the code cache there. If so, it is in u->word. */
INLINE bool holds_return_address(Unwinder *u, u64 place)
{
    return unwind_read(u, place) && is_generated(JVM(u), u->word);
}

/* Leaves a frame that has not changed rbp. */
INLINE int return_keeping_rbp(Unwinder *u, u64 place, u64 caller_sp)
{
    return holds_return_address(u, place) ? runtime_return_to(u, u->word, caller_sp, u->reg[DWARF_RBP]) : WALK_NO_RULE;
}

/* Leaves a frame that has the caller's rbp at that place, and the return address above it. */
INLINE int return_restoring_rbp(Unwinder *u, u64 place, u64 caller_sp)
{
    if (!unwind_read(u, place))
        return WALK_UNREADABLE;
    u->reg[DWARF_RBP] = u->word;
    return return_keeping_rbp(u, place + WORD, caller_sp);
}
