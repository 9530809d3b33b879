/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Times each thread's waits, by the stack with which it left its CPU. */
#include "stacks.h"

typedef struct {
    u64 stack, born_ns;
    u64 runtime_ns; /* the thread's CPU time when it left */
    u64 weight;     /* 0 unless it is open */
} Wait;

typedef struct {
    Wait seen;  /* by the scheduler's program */
    Wait found; /* among the sleepers, by a program that may race with that one */
    Admission admission;
    u32 round;     /* controls.wait_round, while the thread's present wait is accounted for */
    u32 is_chosen; /* as a sleeper, and it has not run since */
} Waits;

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, Waits);
} waits SEC(".maps");

/* What going to sleep now adds to an off-CPU value, and waking now takes from it. */
INLINE u64 sleep_mark(u64 now_ns, u64 weight)
{
    return (1 - (now_ns / 1000 << WAITER_BITS)) * weight;
}

INLINE void open_wait(Wait *wait, const struct task_struct *task, const StackRecord *record, u64 born_ns, u64 weight)
{
    wait->born_ns = born_ns;
    wait->stack = record->id;
    wait->runtime_ns = task->se.sum_exec_runtime;
    __sync_lock_test_and_set(&wait->weight, weight);
}

/* Whatever CPU time the thread has had since it left is no part of the wait. */
INLINE void close_wait(Wait *wait, const struct task_struct *task)
{
    u64 weight = wait->weight ? __sync_lock_test_and_set(&wait->weight, 0) : 0, stack = wait->stack;
    if (!weight)
        return;
    u64 woke_ns = bpf_ktime_get_ns() - (task->se.sum_exec_runtime - wait->runtime_ns);
    StackCount *count = bpf_map_lookup_elem(&stack_counts, &stack);
    if (count && count->born_ns == wait->born_ns)
        __sync_fetch_and_add(&count->value, -sleep_mark(woke_ns, weight));
}

INLINE void end_waits(struct task_struct *task)
{
    Waits *own = bpf_task_storage_get(&waits, task, NULL, 0);
    if (!own)
        return;
    own->round = 0;
    close_wait(&own->seen, task);
    if (own->is_chosen && __sync_lock_test_and_set(&own->is_chosen, 0))
        close_wait(&own->found, task);
}

INLINE Waits *waits_of(struct task_struct *task)
{
    Waits *own = bpf_task_storage_get(&waits, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!own)
        __sync_fetch_and_add(&totals.stacks_lost[SLOT_OFF_CPU], 1);
    return own;
}

/* The current task is still the one that leaves. Waiting for a CPU counts too. */
SEC("tp_btf/sched_switch")
int stack_on_switch(u64 *arguments)
{
    struct task_struct *leaving = (struct task_struct *)arguments[1];
    StackScratch *scratch = scratch_for(FOR_SCHEDULER);
    u32 weight = controls.off_cpu_divisor;
    /* Its arrival may have gone unseen, and a wait left open would grow for ever. */
    end_waits(leaving);
    Waits *own =
        scratch && !leaving->exit_state && stacks_admit(scratch, leaving, SLOT_OFF_CPU) ? waits_of(leaving) : NULL;
    if (own) {
        own->round = controls.wait_round;
        if (one_in(weight)) {
            u64 born_ns = stacks_take(arguments, scratch, SLOT_OFF_CPU, true, sleep_mark(scratch->start_ns, weight));
            open_wait(&own->seen, leaving, &scratch->unwinder.record, born_ns, weight);
        }
    }
    end_waits((struct task_struct *)arguments[2]);
    return 0;
}

/* Threads that were asleep before the scheduler was watched. The sampler runs these two over all tasks. */

const volatile bool for_sleepers;
Sleeper sleeper;
Sweep sweep;

enum { MAX_PAGES_A_STACK = 200 };

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(PageCopy));
} sleeper_staging SEC(".maps");

INLINE bool is_unaccounted(const Waits *own, const struct task_struct *task)
{
    return !task->on_cpu && !task->exit_state && own->round != controls.wait_round;
}

SEC("iter/task")
int choose_sleeper(struct bpf_iter__task *ctx)
{
    struct task_struct *task = ctx->task;
    StackScratch *scratch = scratch_for(FOR_EVENTS);
    if (!task || !scratch)
        return 0;
    bool is_wanted =
        groups_admit(&scratch->admission, task, NOT_RECENT, 1 << SLOT_OFF_CPU, &totals.stacks_lost[SLOT_OFF_CPU]);
    Waits *own = is_wanted ? waits_of(task) : bpf_task_storage_get(&waits, task, NULL, 0);
    if (own && is_unaccounted(own, task)) {
        own->admission = scratch->admission;
        own->is_chosen = is_wanted;
    }
    return 0;
}

/* Only a program that may sleep can read another process, and only here, where the verifier knows the task. So the
 * walk says which page it lacks, and starts over once that has been copied. */
INLINE bool copy_missed_page(struct task_struct *task)
{
    u32 only = 0;
    PageCopy *copy = bpf_map_lookup_elem(&sleeper_staging, &only);
    if (!copy || !sleeper.missed.address)
        return false;
    u64 size = PAGE_BYTES + wrap(sleeper.missed.address, 2) * PAGE_BYTES;
    copy->size =
        bpf_copy_from_user_task(copy->bytes, size, (void *)(sleeper.missed.address & ~1ULL), task, 0) ? 0 : size;
    return bpf_map_update_elem(&sleeper_pages, &sleeper.missed, copy, BPF_ANY) == 0;
}

SEC("iter.s/task")
int walk_sleeper(struct bpf_iter__task *ctx)
{
    struct task_struct *task = ctx->task;
    StackScratch *scratch = scratch_for(FOR_EVENTS);
    Waits *own = task ? bpf_task_storage_get(&waits, task, NULL, 0) : NULL;
    if (!scratch || !own || !own->is_chosen || !is_unaccounted(own, task))
        return 0;
    scratch->admission = own->admission;
    scratch->start_ns = bpf_ktime_get_ns();
    sleeper.task = (u64)task;
    sleeper.sought.owner = hash_in(sweep.pass, task->tgid);
    StackRecord *record = &scratch->unwinder.record;
    scratch->kernel_bytes = bpf_get_task_stack(task, record->frames, KERNEL_STACK_BYTES, 0);
    for (int pages = 0; pages < MAX_PAGES_A_STACK; pages++) {
        sleeper.missed.address = 0;
        stacks_walk(scratch, task, SLOT_OFF_CPU);
        if (!copy_missed_page(task))
            break;
    }
    if (!sweep.counts || !own->is_chosen)
        return 0;
    open_wait(&own->found, task, record, stacks_count(record, sleep_mark(sweep.since_ns, 1), scratch->start_ns), 1);
    if (own->is_chosen)
        own->round = controls.wait_round;
    else
        close_wait(&own->found, task);
    return 0;
}
