/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel half of a runtime's module is one function, listed in dispatch.h:
 *
 *     GLOBAL int NAME_step(Unwinder *u);
 *
 * It is offered every frame of a process that its sampler half has attached to, or every frame from the first in a
 * file that it has facts for. u->reg, u->known, u->is_exact and u->location describe the frame, and
 * u->record.time_ns is now. It returns:
 *
 *     WALK_NATIVE    the frame is not its own; the next module is asked, and at last the unwind tables
 *     WALK_GOES_ON   it has recorded any frames and moved to the caller, or wants to be offered this frame again
 *     another end    the stack ends here
 *
 * On Linux 6.1 a step is the fourth of eight call frames. runtime_read, runtime_send_note, unwind_read and space_locate
 * take three more, which leaves one for a function or loop callback of the module's own that calls them. Large values
 * belong in the module's state, not on the stack. */
#pragma once

#include "../unwind.h"

#define FACTS_OF(Type, u, kind) RUNTIME_OVERLAY(const Type, (u)->runtime.facts[kind].words)
/* All zeros when a sample's first frame is offered. */
#define STATE_OF(Type, u, kind) RUNTIME_OVERLAY(Type, (u)->runtime.state[kind])

/* Copies at most RUNTIME_READ_BYTES of the process's memory to u->runtime.read. It fails on a device's memory, on a
 * page that is not resident, and across the end of a mapping. For the stack's words, unwind_read is quicker. */
int runtime_read(Unwinder *u, u64 address, u32 size);

/* The field at that offset in what was last read. */
#define READ_FIELD(Type, u, offset) (*(const Type *)((u)->runtime.read.bytes + wrap(offset, RUNTIME_READ_BYTES)))

/* Records a frame for the sampler half to name. It has 56 bits of detail. Stacks whose frames are equal are counted
 * together and named once, so the two numbers should change whenever the name would. False if the stack is full. */
INLINE bool runtime_record(Unwinder *u, RuntimeKind kind, u64 detail, u64 value)
{
    if (unwind_is_full(u))
        return false;
    u->runtime.frames++;
    u->record.process = u->runtime.process;
    unwind_append(u, RUNTIME_WORD(kind, detail));
    unwind_append(u, value);
    return true;
}

/* Moves to a caller's frame, of which only these registers are known. */
INLINE int runtime_return_to(Unwinder *u, u64 rip, u64 rsp, u64 rbp)
{
    u->reg[DWARF_RIP] = rip;
    u->reg[DWARF_RSP] = rsp;
    u->reg[DWARF_RBP] = rbp;
    u->known = 1 << DWARF_RSP | 1 << DWARF_RBP;
    u->is_exact = false;
    return WALK_GOES_ON;
}

/* Moves to the caller of a frame that has pushed rbp and points it there. */
INLINE int runtime_follow_frame_pointer(Unwinder *u)
{
    u64 frame = u->reg[DWARF_RBP];
    if (!(u->known >> DWARF_RBP & 1) || frame < u->reg[DWARF_RSP])
        return WALK_NO_RULE;
    if (!unwind_read(u, frame))
        return WALK_UNREADABLE;
    u64 rbp = u->word;
    return unwind_read(u, frame + sizeof(u64)) ? runtime_return_to(u, u->word, frame + 2 * sizeof(u64), rbp)
                                               : WALK_UNREADABLE;
}

/* A note is sent once for all the frames that need it. Its key must be a hash that starts from u->runtime.process.
 * Ask whether it is known, send it if not, and then mark it as known. */
int runtime_is_known(u64 key);
int runtime_mark_known(u64 key);
/* Sends at most NOTE_MAX_BYTES of the process's memory. It fails once a sample has sent a few times that. */
int runtime_send_note(Unwinder *u, u64 key, u64 address, u64 size);

/* Has this stack named at once, and not within a second, unless the key is known. */
int runtime_hurry(u64 key);
