/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs that take stacks, on a timer, on a counter and as a thread leaves its CPU, and count them in a map. */
#include "groups.h"
#include "records.h"
#include "unwind.h"

#include <asm/ptrace.h>
#include <linux/bpf_perf_event.h>

/* An event's program can interrupt the scheduler's, so each has its own scratch space. */
enum { FOR_EVENTS, FOR_SCHEDULER, SCRATCH_USERS };

typedef struct {
    u64 cookie; /* of the event that was read */
    struct bpf_perf_event_value value;
} CounterReading;

typedef struct {
    Unwinder unwinder;
    Admission admission;
    u64 start_ns;
    CounterReading readings[SLOTS];
} StackScratch;

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, SCRATCH_USERS);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(StackScratch));
} stack_scratch SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_COUNTED_STACKS);
    __type(key, u64);
    __type(value, StackCount);
} stack_counts SEC(".maps");

/* The program for branch records, when it shares the timer. */
struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, u32);
} after_stack SEC(".maps");

typedef struct {
    u64 stack, born_ns;
    u64 runtime_ns; /* its CPU time when it left */
    u64 weight;     /* 0 while the thread is not being timed */
} Wait;

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, Wait);
} waits SEC(".maps");

INLINE StackScratch *scratch_for(u32 user)
{
    return bpf_map_lookup_elem(&stack_scratch, &user);
}

static long hash_frame(u64 index, void *context)
{
    StackRecord *record = *(StackRecord **)context;
    record->id = hash_in(record->id, record->frames[wrap(index, WALK_MAX_FRAMES)]);
    return 0;
}

/* Adds to the stack's entry, which it makes and announces if need be. Returns the entry's born_ns, or 0. */
GLOBAL u64 stacks_count(StackRecord *record, u64 value, u64 now_ns)
{
    if (!record)
        return 0;
    record->id = hash_in(hash_in(record->id, record->group ^ record->process), record->slot << 8 | record->end);
    StackRecord *hashed = record;
    repeat(record->kernel_depth, hash_frame, &hashed);
    u64 id = record->id; /* Linux 6.1 wants a key on the stack */
    StackCount *count = bpf_map_lookup_elem(&stack_counts, &id);
    if (!count) {
        StackCount first = {1, value, now_ns};
        if (bpf_map_update_elem(&stack_counts, &id, &first, BPF_NOEXIST) == 0) {
            if (records_send(record, offsetof(StackRecord, frames) + record->depth * sizeof(u64), sizeof *record))
                return now_ns;
            bpf_map_delete_elem(&stack_counts, &id);
        }
        count = bpf_map_lookup_elem(&stack_counts, &id);
    }
    if (!count) {
        __sync_fetch_and_add(&totals.stacks_lost[wrap(record->slot, SLOTS)], 1);
        return 0;
    }
    __sync_fetch_and_add(&count->samples, 1);
    __sync_fetch_and_add(&count->value, value);
    return count->born_ns;
}

INLINE bool admit(StackScratch *own, u32 slot)
{
    own->start_ns = bpf_ktime_get_ns();
    return groups_admit(&own->admission, 1 << slot, &totals.stacks_lost[wrap(slot, SLOTS)]);
}

INLINE u64 take_stack(void *ctx, StackScratch *own, u32 slot, bool in_kernel, u64 value)
{
    StackRecord *record = &own->unwinder.record;
    long size = in_kernel ? bpf_get_stack(ctx, record->frames, WALK_MAX_KERNEL_FRAMES * sizeof(u64), 0) : 0;
    record->kind = RECORD_STACK;
    record->depth = record->kernel_depth = size > 0 ? (u64)size / sizeof(u64) : 0;
    record->group = own->admission.group;
    record->slot = slot;
    record->id = record->process = 0;
    record->time_ns = own->start_ns;
    own->unwinder.runtime.wanted = own->admission.plan.wants >> WANT_FIRST_RUNTIME;
    unwind_user_stack(&own->unwinder);
    u64 born_ns = stacks_count(record, value, own->start_ns);
    __sync_fetch_and_add(&totals.stack_cost_ns, bpf_ktime_get_ns() - own->start_ns);
    return born_ns;
}

INLINE bool interrupted_kernel(struct bpf_perf_event_data *ctx)
{
    return (*(volatile u64 *)&ctx->regs.cs & 3) == 0;
}

SEC("perf_event")
int stack_on_timer(struct bpf_perf_event_data *ctx)
{
    StackScratch *own = scratch_for(FOR_EVENTS);
    bool in_kernel = interrupted_kernel(ctx);
    if (own && admit(own, SLOT_CPU) && one_in(own->admission.plan.stack_divisor))
        take_stack(ctx, own, SLOT_CPU, in_kernel, controls.stack_period_ns * own->admission.plan.stack_divisor);
    if (!in_kernel)
        bpf_tail_call(ctx, &after_stack, 0);
    return 0;
}

/* A sample stands for all that its CPU has counted since the last. The cookie's low bits are the slot. */
SEC("perf_event")
int stack_on_counter(struct bpf_perf_event_data *ctx)
{
    StackScratch *own = scratch_for(FOR_EVENTS);
    CounterReading now = {.cookie = bpf_get_attach_cookie(ctx)};
    if (!own || bpf_perf_prog_read_value(ctx, &now.value, sizeof now.value))
        return 0;
    u64 slot = wrap(now.cookie, SLOTS);
    CounterReading *last = &own->readings[slot];
    if (last->cookie != now.cookie)
        *last = (CounterReading){0};
    u64 events =
        scale_for_multiplexing(now.value.counter - last->value.counter, now.value.enabled - last->value.enabled,
                               now.value.running - last->value.running);
    *last = now;
    if (events && admit(own, slot))
        take_stack(ctx, own, slot, interrupted_kernel(ctx), events);
    return 0;
}

/* What going to sleep now adds to an off-CPU value, and waking now takes from it. */
INLINE u64 sleep_mark(u64 now_ns, u64 weight)
{
    return (1 - (now_ns / 1000 << WAITER_BITS)) * weight;
}

/* Whatever CPU time the thread has had since it left is no part of the wait. */
INLINE void end_wait(struct task_struct *task)
{
    Wait *wait = bpf_task_storage_get(&waits, task, NULL, 0);
    if (!wait || !wait->weight)
        return;
    u64 stack = wait->stack;
    u64 woke_ns = bpf_ktime_get_ns() - (task->se.sum_exec_runtime - wait->runtime_ns);
    StackCount *count = bpf_map_lookup_elem(&stack_counts, &stack);
    if (count && count->born_ns == wait->born_ns)
        __sync_fetch_and_add(&count->value, -sleep_mark(woke_ns, wait->weight));
    wait->weight = 0;
}

/* The current task is still the one that leaves. Waiting for a CPU counts too. */
SEC("tp_btf/sched_switch")
int stack_on_switch(u64 *arguments)
{
    struct task_struct *leaving = (struct task_struct *)arguments[1];
    StackScratch *own = scratch_for(FOR_SCHEDULER);
    u32 weight = controls.off_cpu_divisor;
    /* Its arrival may have gone unseen, and a wait left open would grow for ever. */
    end_wait(leaving);
    if (own && !leaving->exit_state && one_in(weight) && admit(own, SLOT_OFF_CPU)) {
        Wait *wait = bpf_task_storage_get(&waits, leaving, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
        if (wait) {
            wait->born_ns = take_stack(arguments, own, SLOT_OFF_CPU, true, sleep_mark(own->start_ns, weight));
            wait->stack = own->unwinder.record.id;
            wait->runtime_ns = leaving->se.sum_exec_runtime;
            wait->weight = weight;
        } else {
            __sync_fetch_and_add(&totals.stacks_lost[SLOT_OFF_CPU], 1);
        }
    }
    end_wait((struct task_struct *)arguments[2]);
    return 0;
}
