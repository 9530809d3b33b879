/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel's side of space.h. */
#pragma once

#include "groups.h"
#include "thread.h"

enum { WRITER_LOCKED = 1 };

INLINE u64 space_fingerprint(const struct mm_struct *mm)
{
    return mm->total_vm ^ mm->data_vm << 24 ^ (u64)mm->map_count << 46;
}

INLINE bool space_is_locked(const struct mm_struct *mm)
{
    /* Real-time kernels have another kind of lock. */
    return bpf_core_field_exists(mm->mmap_lock.count) && mm->mmap_lock.count.counter & WRITER_LOCKED;
}

/* Tells this state of these mappings from every other, or is 0 where the kernel does not say. */
INLINE u64 space_stamp(const struct mm_struct *mm)
{
    const struct mm_struct___until_6_13 *older = (const void *)mm;
    const struct mm_struct___since_6_14 *newer = (const void *)mm;
    u32 changes;
    if (space_is_locked(mm) || !bpf_core_field_exists(mm->context.ctx_id))
        return 0;
    if (bpf_core_field_exists(newer->mm_lock_seq))
        changes = newer->mm_lock_seq.sequence;
    else if (bpf_core_field_exists(older->mm_lock_seq))
        changes = older->mm_lock_seq;
    else
        return 0;
    return hash_in(hash_in(0, mm->context.ctx_id), (u64)controls.generation << 32 | changes);
}

/* Makes the place remember the mappings with that stamp, or none if it is 0. */
int space_use_recent(Space *space, u32 place, u64 stamp);
/* Keeps a region for later samples. */
int space_remember(const Space *space, const Region *region);

/* Starts a sample of the task. */
INLINE void space_begin(Space *space, const struct task_struct *task, u32 recent)
{
    const struct mm_struct *mm = task->mm;
    space->mm = (u64)mm;
    space->root = (u64)mm->mm_mt.ma_root;
    space->vdso = (u64)mm->context.vdso;
    space->fingerprint = space_fingerprint(mm);
    space->program = (u64)mm->exe_file;
    space->code_start = mm->start_code;
    space->code_end = mm->end_code;
    space->count = 0;
    space->recalls_code = true;
    space_use_recent(space, recent, space_stamp(mm));
}

/* The sampled process's pid as the sampler sees it, or 0. */
u32 files_visible_pid(void);

/* 0 if the address is not in executable code. */
Location space_locate(Space *space, u64 address);

/* Searches some more of the process's mappings for a device, if they have changed, and withdraws look-ahead on
 * finding one. */
int space_vet(Space *space, ProcessState *process);
