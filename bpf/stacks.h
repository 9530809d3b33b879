/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the programs in stacks.c and waits.c share. */
#pragma once

#include "groups.h"
#include "unwind.h"

/* An event's program can interrupt the scheduler's, so each has its own scratch space. */
enum { FOR_EVENTS, FOR_SCHEDULER, SCRATCH_USERS };

typedef struct {
    Admission admission;
    u64 start_ns;
    s64 kernel_bytes; /* of the kernel's frames in the record, or an error */
    Unwinder unwinder;
} StackScratch;

struct stack_scratch_map {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, SCRATCH_USERS);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(StackScratch));
};

struct stack_count_map {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_COUNTED_STACKS);
    __type(key, u64);
    __type(value, StackCount);
};

struct stack_scratch_map stack_scratch __weak SEC(".maps");
struct stack_count_map stack_counts __weak SEC(".maps");

INLINE StackScratch *scratch_for(u32 user)
{
    return bpf_map_lookup_elem(&stack_scratch, &user);
}

/* Adds to the stack's entry, which it makes and announces if need be. Returns the entry's born_ns, or 0. */
u64 stacks_count(StackRecord *record, u64 value, u64 now_ns);

INLINE bool stacks_admit(StackScratch *own, struct task_struct *task, u32 slot)
{
    own->start_ns = bpf_ktime_get_ns();
    u32 recent = slot == SLOT_OFF_CPU ? recent_for_scheduler(task) : recent_for_events(task);
    return groups_admit(&own->admission, task, recent, 1 << slot, &totals.stacks_lost[wrap(slot, SLOTS)]);
}

/* Fills the record, in which the kernel's frames already are. */
INLINE void stacks_walk(StackScratch *own, struct task_struct *task, u32 slot)
{
    StackRecord *record = &own->unwinder.record;
    record->kind = RECORD_STACK;
    record->depth = record->kernel_depth = (u64)(own->kernel_bytes & ~(own->kernel_bytes >> 63)) / sizeof(u64);
    record->group = own->admission.group;
    record->slot = slot;
    record->id = record->process = 0;
    record->time_ns = own->start_ns;
    own->unwinder.runtime.wanted = own->admission.plan.wants >> WANT_FIRST_RUNTIME;
    unwind_task(&own->unwinder, task, own->admission.recent);
}

enum { KERNEL_STACK_BYTES = WALK_MAX_KERNEL_FRAMES * sizeof(u64) };

/* Walks and counts the current task's stack, and returns as stacks_count does. */
INLINE u64 stacks_take(void *ctx, StackScratch *own, u32 slot, bool in_kernel, u64 value)
{
    StackRecord *record = &own->unwinder.record;
    own->kernel_bytes = in_kernel ? bpf_get_stack(ctx, record->frames, KERNEL_STACK_BYTES, 0) : 0;
    stacks_walk(own, bpf_get_current_task_btf(), slot);
    u64 born_ns = stacks_count(record, value, own->start_ns);
    __sync_fetch_and_add(&totals.stack_cost_ns, bpf_ktime_get_ns() - own->start_ns);
    return born_ns;
}
