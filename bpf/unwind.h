/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Walks the current thread's user stack by the tables that the sampler compiles. */
#pragma once

#include "mappings.h"
#include "runtimes/walk.h"

enum { BLOCK_WORDS = 64, SAVED_WORDS = 21 };
/* Beside a WalkEnd, a runtime's step can say that the frame is not its own. */
enum { WALK_NATIVE = WALK_GOES_ON + 1 };

typedef struct Unwinder {
    Space space;
    StackRecord record;
    u64 reg[DWARF_REGISTERS];
    u32 known;         /* a bit for each register that holds this frame's value */
    u32 is_exact;      /* the frame was interrupted, so its address is not a return address */
    Location location; /* of this frame */
    UnwindRule rule;
    u32 region;                            /* the last frame's, which is often the next one's too */
    u64 word;                              /* the last one read */
    u64 block_address, block[BLOCK_WORDS]; /* a read costs the same for all of these as for one */
    u64 saved[SAVED_WORDS];                /* registers as the kernel stores them */
    RuntimeWalk runtime;
} Unwinder;

/* Appends the user frames to u->record, hashes them into its id, and sets its end. */
int unwind_user_stack(Unwinder *u);

int unwind_read_block(Unwinder *u, u64 block);

/* Fills u->word from the stack. */
INLINE bool unwind_read(Unwinder *u, u64 address)
{
    u64 block = address & -sizeof u->block;
    if (address % sizeof(u64) || (block != u->block_address && !unwind_read_block(u, block)))
        return false;
    u->word = u->block[wrap(address / sizeof(u64), BLOCK_WORDS)];
    return true;
}

INLINE bool unwind_is_full(const Unwinder *u)
{
    return u->record.depth - u->runtime.frames >= WALK_MAX_FRAMES;
}

/* Adds a word to the record, and returns its place. */
INLINE u64 *unwind_append(Unwinder *u, u64 word)
{
    u64 *place = &u->record.frames[wrap(u->record.depth++, WALK_MAX_WORDS)];
    *place = word;
    u->record.id = hash_in(u->record.id, word);
    return place;
}
