/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Walks a thread's user stack by the tables that the sampler compiles. */
#pragma once

#include "mappings.h"
#include "runtimes/walk.h"

enum { BLOCK_WORDS = 128, SAVED_WORDS = 21 };
/* Beside a WalkEnd, a runtime's step can say that the frame is not its own. */
enum { WALK_NATIVE = WALK_GOES_ON + 1 };

typedef struct Unwinder {
    u64 reg[DWARF_REGISTERS];
    u32 known;         /* a bit for each register that holds this frame's value */
    u32 is_exact;      /* the frame was interrupted, so its address is not a return address */
    Location location; /* of this frame */
    UnwindRule rule;
    u32 region;                            /* the last frame's, which is often the next one's too */
    u64 word;                              /* the last one read */
    u64 block_address, block[BLOCK_WORDS]; /* a read costs about the same for all of these as for one */
    u64 saved[SAVED_WORDS];                /* registers as the kernel stores them */
    u32 recent;
    Space space;
    RuntimeWalk runtime;
    StackRecord record;
} Unwinder;

/* Walks from the registers in u->saved. */
int unwind_user_stack(Unwinder *u);

/* Appends the task's user frames to u->record, hashes them into its id, and sets its end. */
INLINE void unwind_task(Unwinder *u, struct task_struct *task, u32 recent)
{
    u->record.end = WALK_COMPLETE;
    /* There is no user stack in the kernel's own threads, late in an exit, or in the middle of an exec. */
    if (task->flags & PF_KTHREAD || !task->mm->end_code ||
        bpf_probe_read_kernel(u->saved, sizeof u->saved, (void *)bpf_task_pt_regs(task)))
        return;
    u->recent = recent;
    u->runtime.process = hash_in(hash_in(hash_in(0, task->tgid), task->group_leader->start_time), task->self_exec_id);
    u->runtime.thread_pointer = task->thread.fsbase;
    space_begin(&u->space, task, recent);
    unwind_user_stack(u);
}

/* Whether the table of u->location's file is loaded, and says nothing of that code. */
int unwind_lacks_rule(Unwinder *u);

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
