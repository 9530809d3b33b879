/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Walks the current thread's user stack by the tables that the sampler compiles. Only Locations come out. */
#pragma once

#include "mappings.h"

enum { BLOCK_WORDS = 64, SAVED_WORDS = 21 };

typedef struct Unwinder {
    Space space;
    StackRecord record;
    u64 reg[DWARF_REGISTERS];
    u32 known;    /* a bit for each register that holds this frame's value */
    u32 is_exact; /* the frame was interrupted, so its address is not a return address */
    UnwindRule rule;
    u32 region;                            /* the last frame's, which is often the next one's too */
    u64 word;                              /* the last one read */
    u64 block_address, block[BLOCK_WORDS]; /* a read costs the same for all of these as for one */
    u64 saved[SAVED_WORDS];                /* registers as the kernel stores them */
} Unwinder;

/* Appends the user frames to u->record, hashes them into its id, and sets its end. */
int unwind_user_stack(Unwinder *u);
